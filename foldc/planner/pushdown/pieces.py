"""An `explode` of `split` or `extract_all`, as a scan that gives a row for each piece of a text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from foldc.functions.regex_program import UnsuitableRegex, compile_regex
from foldc.functions.regex_syntax import can_be_empty, parse_regex
from foldc.model.types import TEXT
from foldc.passes.notes import Log
from foldc.plan.dataflow import needed_before, needed_steps
from foldc.plan.editing import Draft
from foldc.plan.expressions import Call, Column, Expression, Literal, Ref, substitute
from foldc.plan.nodes import Map, Source
from foldc.plan.steps import Compute, Explode, MapStep
from foldc.planner.pushdown.derived import CASE_MAPPINGS, extracted_group, searched_text
from foldc.planner.pushdown.values import Value, Values


class Pieces(NamedTuple):
    value: Value
    # Takes the place of the `explode`.
    step: Compute


def pieces_for(values: Values, explode: Explode, steps: Sequence[MapStep]) -> Pieces | None:
    """`steps` may set the columns that the `explode` reads."""
    items = _with_texts_inlined(values.source, explode.items, steps)
    if not isinstance(items, Call) or items.function.name not in ("split", "extract_all"):
        return None
    if not (text := searched_text(values.source, items.arguments[0])):
        return None
    value = None
    match items.function.name, items.arguments[1]:
        # A case mapping turns only letters into letters.
        case "split", Literal(str(separator)) if len(separator) == 1 and separator.isascii():
            value = None if text.mapping and separator.isalpha() else Value(text.path, TEXT, "split", separator)
        case "extract_all", Literal(str(pattern)) if not can_be_empty(parse_regex(pattern).root):
            with suppress(UnsuitableRegex):
                regex = compile_regex(pattern, (extracted_group(items)[1],), CASE_MAPPINGS.get(text.mapping))
                value = Value(text.path, TEXT, "split", regex=regex)
    if value is None:
        return None
    return Pieces(value, Compute(explode.origin, explode.column, text.mapped(Ref(values.column(value)))))


def take_explode(draft: Draft, log: Log, values: Values) -> list[Value]:
    """For a scan that gives rows: an `explode` of matches that opens its only mapper, unless texts would be copied."""
    match draft.consumers(values.source):
        case [Map() as phase] if explode := next((step for step in phase.steps if isinstance(step, Explode)), None):
            pieces, index = pieces_for(values, explode, phase.steps), phase.steps.index(explode)
        case _:
            return []
    if not pieces or not pieces.value.regex:
        return []
    later = phase.steps[index + 1 :]
    copied = [column for column in needed_before(later, phase.columns) if column != explode.column]
    if needed_steps(phase.steps[:index], copied) or any(
        each.type.kind in ("text", "list", "record") for each in copied
    ):
        return []
    draft.put(replace(phase, steps=(pieces.step, *later)))
    log.fired(explode.origin.span, f"{log.quote(explode)} runs in the scan of `{values.source.origin.phase}`")
    return [pieces.value]


def _with_texts_inlined(source: Source, items: Expression, steps: Sequence[MapStep]) -> Expression:
    """Puts the definitions of texts and lists in place of their columns."""
    defined: dict[Column, Expression] = {}
    for step in steps:
        if isinstance(step, Compute):
            value = substitute(step.value, defined)
            is_list = isinstance(value, Call) and value.function.name in ("split", "extract_all")
            if is_list or searched_text(source, value):
                defined[step.column] = value
    return substitute(items, defined)
