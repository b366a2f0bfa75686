"""Derived columns: a mapper's regexes and conversions from text, as further columns of its scan.

    read -> parse line into size else drop -> set size = int(size)
    becomes
    scan [match line: found, size_text; convert size_text: size] -> filter found

The scan runs them on every row that passes its predicates, so it leaves those behind a step that drops or repeats rows.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from foldc.functions.conversions import text_to_value, text_to_value_or_null, why_not_converted
from foldc.functions.regex_program import CaseMapping, UnsuitableRegex, compile_regex
from foldc.functions.regex_syntax import parse_regex
from foldc.functions.texts import lower_case, upper_case
from foldc.model.pushdown import Path, ScanConversion, ScanFailure, ScanMatch
from foldc.model.types import BOOL, INT, TEXT, Type
from foldc.passes.legality import effects_of
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import needed_from_inputs, needed_steps
from foldc.plan.describe import describe_expression, describe_origin
from foldc.plan.editing import Draft
from foldc.plan.expressions import (
    Call,
    Column,
    Comprehension,
    Expression,
    Literal,
    Param,
    Ref,
    ShortCircuit,
    substitute,
)
from foldc.plan.messages import MISS_ADVICE, REGEX_MISS
from foldc.plan.nodes import Map, Node, Plan, Reduce, Sink, Source
from foldc.plan.operations import apply
from foldc.plan.predicates import field_of
from foldc.plan.steps import Compute, Filter, MapStep, Origin, Parse, S, is_plain_key, substitute_in, with_expressions
from foldc.planner.names import Names

CASE_MAPPINGS: dict[str, CaseMapping] = {"lower": lower_case, "upper": upper_case}
# `split(text, separator)[n]` runs as a regex with some instructions for each piece that it passes.
_LAST_PIECE = 32


@dataclass(frozen=True, slots=True, kw_only=True)
class DerivingSource(Source):
    """An input whose `fields` go on with derived columns. It lasts only until its scan has a pushdown."""

    field_names: tuple[str, ...]

    @property
    def names(self) -> dict[Column, str]:
        return dict(zip(self.fields, self.field_names, strict=True))


class Searched(NamedTuple):
    """A text that a scan can search: a column or field, perhaps under `lower` or `upper`."""

    path: Path
    mapping: str = ""

    def mapped(self, part: Expression) -> Expression:
        """A part of the text, from the same part of the column."""
        return apply(self.mapping, [part]) if self.mapping else part


def searched_text(source: Source, text: Expression) -> Searched | None:
    mapping = ""
    if isinstance(text, Call) and text.function.name in CASE_MAPPINGS:
        mapping, text = text.function.name, text.arguments[0]
    field = field_of(source, text)
    return Searched(field.path, mapping) if field else None


def extracted_group(call: Call) -> tuple[str, int]:
    """The regex and the group of an `extract` or `extract_all`."""
    pattern, *group = (each.value for each in call.arguments if isinstance(each, Literal))
    return pattern, group[0] if group else min(parse_regex(pattern).group_count, 1)


class Deriver:
    """Moves what it can from the maps and reduces after a source into `derived`."""

    def __init__(self, draft: Draft, source: Source, log: Log) -> None:
        self.source = source
        self.derived: list[ScanMatch | ScanConversion] = []
        self._draft = draft
        self._log = log
        self._names = Names(source.names.values())
        self._taken: dict[Expression, Expression] = {}
        self._columns: set[Expression] = set()
        self._predicates_before = 0
        # An assertion that fails is reported in place of a later failure, and needs the scan's rows for that.
        self._may_fail = not _is_asserted(draft.plan, source)

    def take_next(self, predicates_before: int) -> bool:
        """Takes from the first step that has anything, so that a filter on it can run before the rest."""
        self._predicates_before = predicates_before
        if any(self._take_from(node, {}, True) for node in self._draft.consumers(self.source)):
            return True
        if self.derived:
            self._prune_after(self.source)
        return False

    def _take_from(self, node: Node, texts: dict[Column, Expression], gets_all_rows: bool) -> bool:
        """`texts` has the columns that were set to one of the scan's, or to that in another case."""

        def rewritten(step: S) -> S:
            # Filters and totals are recognized by the scan's own columns.
            aliases = {column: value for column, value in texts.items() if value in self._columns}
            step = substitute_in(step, aliases)
            return (
                with_expressions(step, lambda each: self._rewritten(each, step.origin, texts))
                if gets_all_rows
                else step
            )

        if isinstance(node, Reduce):
            keys = tuple(key if is_plain_key(key) else rewritten(key) for key in node.keys)
            return self._put(node, replace(node, keys=keys, aggregates=tuple(map(rewritten, node.aggregates))))
        if not isinstance(node, Map):
            return False
        for index, step in enumerate(node.steps):
            steps = self._parsed(step, texts) if isinstance(step, Parse) and gets_all_rows else None
            steps = [rewritten(step)] if steps is None else steps
            if steps != [step]:
                return self._put(node, replace(node, steps=(*node.steps[:index], *steps, *node.steps[index + 1 :])))
            gets_all_rows = gets_all_rows and not effects_of(step).changes_rows
            if isinstance(step, Compute) and searched_text(self.source, value := substitute(step.value, texts)):
                texts = {**texts, step.column: value}
        return any(self._take_from(consumer, texts, gets_all_rows) for consumer in self._draft.consumers(node))

    def _prune_after(self, node: Node) -> None:
        """Drops the columns that only the steps now in the scan read, or the scan would have to build them."""
        for phase in self._draft.consumers(node):
            if not isinstance(phase, Map):
                continue
            self._prune_after(phase)
            needs = (needed_from_inputs(each, each.columns) for each in self._draft.consumers(phase))
            wanted = {column for sides in needs for side in sides for column in side}
            columns = tuple(column for column in phase.columns if column in wanted)
            self._draft.put(replace(phase, columns=columns, steps=needed_steps(phase.steps, wanted)))

    def _put(self, old: Node, new: Node) -> bool:
        if new != old:
            self._draft.put(new)
        return new != old

    def _parsed(self, step: Parse, texts: dict[Column, Expression]) -> list[MapStep] | None:
        text = searched_text(self.source, substitute(step.text, texts))
        # The message of a miss shows the text as the regex saw it.
        if not text or (step.miss == "fail" and (text.mapping or not self._may_fail)):
            return None
        failure = (
            ScanFailure(f"{describe_origin(step.origin)}: {REGEX_MISS}", MISS_ADVICE) if step.miss == "fail" else None
        )
        groups = {number: column.name for column, number in step.groups}
        if not (results := self._match(step.origin, "the regex of `parse`", text, step.pattern, groups, failure)):
            return None
        found, captures = results
        filters: list[MapStep] = [Filter(step.origin, found)] if step.miss == "drop" else []
        return [*filters, *(Compute(step.origin, column, captures[number]) for column, number in step.groups)]

    def _rewritten(
        self, expression: Expression, origin: Origin, texts: dict[Column, Expression], is_guarded: bool = False
    ) -> Expression:
        if isinstance(expression, Ref | Literal | Param | Comprehension):
            return expression
        guards = isinstance(expression, ShortCircuit)
        arguments = tuple(
            self._rewritten(part, origin, texts, is_guarded or (guards and index > 0))
            for index, part in enumerate(expression.arguments)
        )
        expression = replace(expression, arguments=arguments)
        if not isinstance(expression, Call) or (is_guarded and expression.function.can_fail):
            return expression
        call = replace(expression, arguments=tuple(substitute(part, texts) for part in arguments))
        if call not in self._taken and (value := self._called(call, origin)):
            self._taken[call] = value
        return self._taken.get(call, expression)

    def _called(self, call: Call, origin: Origin) -> Expression | None:
        """The call as derived columns, if the scan can compute it."""
        match call.function.name, call.arguments:
            case "matches", (text, Literal(pattern)):
                group = None
            case "extract", (text, *_):
                pattern, group = extracted_group(call)
            case "index", (Call(function, (text, Literal(str(separator)))), Literal(int(position))) if (
                function.name == "split" and len(separator) == 1 and 0 <= position <= _LAST_PIECE
            ):
                literal = re.sub(r"[ -/:-@\[-`{-~]", r"\\\g<0>", separator)
                pattern, group = f"^(?:[^{literal}]*{literal}){{{position}}}([^{literal}]*)", 1
            case _:
                return self._converted(call, origin)
        groups = {} if group is None else {group: "part"}
        searched = searched_text(self.source, text)
        if not searched or not (results := self._match(origin, _quoted(call), searched, pattern, groups)):
            return None
        return results[0] if group is None else results[1][group]

    def _converted(self, call: Call, origin: Origin) -> Expression | None:
        """Of other types than int, the scanner knows only some texts that are one, and so cannot give the nulls."""
        can_fail = call.function.python is text_to_value and call.type != BOOL and self._may_fail
        if not can_fail and not (call.function.python is text_to_value_or_null and call.type == INT):
            return None
        if not (field := field_of(self.source, call.arguments[0])):
            return None
        literals = [each.value for each in call.arguments if isinstance(each, Literal)]
        format = literals[0] if len(literals) == 1 else None
        if format == "":
            return None
        failure = (
            ScanFailure(f"{describe_origin(origin)}: ", why_not_converted(call.type, format)) if can_fail else None
        )
        name, value = self._new_column(f"{field.path[-1]}_{call.type.kind}", call.type)
        conversion = ScanConversion(field.path, name, call.type, format, failure, self._predicates_before)
        self._add(conversion, origin, _quoted(call))
        return value

    def _match(
        self,
        origin: Origin,
        subject: str,
        text: Searched,
        pattern: str,
        groups: dict[int, str],
        failure: ScanFailure | None = None,
    ) -> tuple[Expression, dict[int, Expression]] | None:
        """Whether the regex is found, and its groups. `groups` has a wish for the name of each."""
        numbers = tuple(sorted(groups))
        try:
            regex = compile_regex(pattern, numbers, CASE_MAPPINGS.get(text.mapping))
        except UnsuitableRegex as reason:
            self._log.declined(origin.span, f"{subject} runs after the scan", Obstacle(str(reason)))
            return None
        name, found = self._new_column(f"{text.path[-1]}_matches", BOOL)
        captures = {number: self._new_column(groups[number], TEXT) for number in numbers}
        names = tuple(own for own, _ in captures.values())
        self._add(ScanMatch(text.path, regex, name, names, failure, self._predicates_before), origin, subject)
        return found, {number: text.mapped(value) for number, (_, value) in captures.items()}

    def _add(self, derivation: ScanMatch | ScanConversion, origin: Origin, subject: str) -> None:
        self.derived.append(derivation)
        self._log.fired(origin.span, f"{subject} runs in the scan of `{self.source.origin.phase}`")

    def _new_column(self, wish: str, type: Type) -> tuple[str, Ref]:
        source, name = self.source, self._names.new(wish)
        column = self._draft.new_column(name, type)
        self._columns.add(Ref(column))
        self.source = self._draft.put(
            DerivingSource(
                id=source.id,
                origin=source.origin,
                inputs=(),
                columns=source.columns,
                spec=source.spec,
                fields=(*source.fields, column),
                field_names=(*source.names.values(), name),
            )
        )
        return name, Ref(column)


def _is_asserted(plan: Plan, source: Source) -> bool:
    after = {id for each in plan.sources if each.spec == source.spec for id in plan.downstream(each.id)}
    return any(isinstance(node, Sink) and node.spec.assertion and node.id in after for node in plan.nodes)


def _quoted(call: Call) -> str:
    return f"`{describe_expression(call)}`"
