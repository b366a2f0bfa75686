"""Partition pruning: finds the filters that rule out files of an input before any is opened.

    read jsonl("raw") { id: int, day: date from folder }
      -> map { filter id > 0 and day >= since }             # only files with day >= since are opened

    read jsonl("raw") { id: int, day: date from folder }
      -> map { set n = id * 2; filter day >= since }        # all are: `id * 2` may fail in any file

For a table with statistics, every scalar column counts as if it were `from folder`, but a step that may fail on one
still ends the search. The run finds out which files' bounds rule the condition out.

It works on the plan as written, so that the same files are read, and checked, under every set of passes.
`foldc.runtime.io.pruning` describes the form in which it hands a filter on, and applies it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any, assert_never

from foldc.functions.site import is_nested
from foldc.model.specs import Input, Output
from foldc.model.text_values import format_value
from foldc.model.types import BOOL
from foldc.plan.calls import python_form
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import (
    And,
    Call,
    Column,
    Comprehension,
    Expression,
    Literal,
    Or,
    Param,
    PythonCall,
    Ref,
    ShortCircuit,
    arguments_of,
    columns_in,
    impure_call,
    is_larger_than,
    substitute,
)
from foldc.plan.nodes import Map, Node, Plan, Source, Union
from foldc.plan.ranges import conjuncts
from foldc.plan.steps import Compute, Exists, Explode, Filter, Lookup, MapStep, Parse, expressions_of

_ALWAYS = Literal(True, BOOL)
# Written out, a value that is set from itself again and again doubles each time.
_MOST_PARTS = 2000
# The search recurses once for each phase, and branches that join again multiply. Filters further on prune no files.
_MOST_PHASES = 500

# The columns that a file's folders decide, each as an expression over the partition columns.
Known = Mapping[Column, Expression]


def all_of(conditions: Sequence[Expression]) -> Expression:
    parts = [part for each in conditions for part in conjuncts(each)]
    parts = [part for part in dict.fromkeys(parts) if part != _ALWAYS]
    return And(tuple(parts)) if len(parts) > 1 else parts[0] if parts else _ALWAYS


def _any_of(conditions: Sequence[Expression]) -> Expression:
    parts = tuple(dict.fromkeys(conditions))
    return _ALWAYS if not parts or _ALWAYS in parts else Or(parts) if len(parts) > 1 else parts[0]


def _is_large(expression: Expression) -> bool:
    return is_larger_than(expression, _MOST_PARTS)


def from_folders(expression: Expression, known: Known) -> Expression | None:
    """None unless its value is the same in all rows of a file."""
    if not columns_in(expression).keys() <= known.keys() or impure_call(expression):
        return None
    value = substitute(expression, known)
    return None if _is_large(value) else value


def _sees_the_row(expression: Expression, known: Known, varying: Set[Column]) -> bool:
    """Whether it could fail on, or hand to Python, what is inside a file. Of `varying`, only bounds are known."""
    if isinstance(expression, PythonCall) or (isinstance(expression, Call) and expression.function.can_fail):
        value = from_folders(expression, known)
        return value is None or not varying.isdisjoint(columns_in(value))
    return any(_sees_the_row(argument, known, varying) for argument in arguments_of(expression))


def _implied(condition: Expression, known: Known) -> Expression:
    """A condition on the folders that holds for every row that passes."""
    if (whole := from_folders(condition, known)) is not None:
        return whole
    if not isinstance(condition, And | Or):
        return _ALWAYS
    parts = [_implied(part, known) for part in condition.arguments]
    return all_of(parts) if isinstance(condition, And) else _any_of(parts)


def _is_unseen(step: MapStep, known: Known, varying: Set[Column]) -> bool:
    """Whether nothing can tell that a row did not reach the step, if a later filter drops it."""
    never_fails = isinstance(step, Filter | Compute | Exists | Explode)
    never_fails |= isinstance(step, Lookup | Parse) and step.miss != "fail"
    return never_fails and not any(_sees_the_row(each, known, varying) for each in expressions_of(step))


def _through_map(
    steps: Sequence[MapStep], known: dict[Column, Expression], varying: Set[Column]
) -> tuple[list[Expression], bool]:
    """The conditions that the steps apply first, and whether those after the steps count too. Adds to `known`."""
    conditions: list[Expression] = []
    for step in steps:
        if isinstance(step, Filter):
            for part in conjuncts(step.condition):
                if _sees_the_row(part, known, varying):
                    return conditions, False
                conditions.append(_implied(part, known))
        elif not _is_unseen(step, known, varying):
            return conditions, False
        elif isinstance(step, Compute) and (value := from_folders(step.value, known)) is not None:
            known[step.column] = value
    return conditions, True


def folder_columns(source: Source, names: Collection[str]) -> Known:
    return {field: Ref(replace(field, name=name)) for field, name in source.names.items() if name in names}


def _condition(plan: Plan, source: Source, names: Collection[str]) -> Expression:
    """What a file must pass for any use to need it, if the folders gave the columns with these names."""
    visits, columns = count(), folder_columns(source, names)
    varying = set(columns_in(*columns.values())) if source.spec.format.pruned_by != "folders" else set()

    @cache
    def after(id: int, known: tuple[tuple[Column, Expression], ...]) -> Expression:
        if next(visits) > _MOST_PHASES:
            return _ALWAYS
        needed = _any_of([in_use(use, plan.by_id[id], dict(known)) for use in plan.consumers[id]])
        return _ALWAYS if _is_large(needed) else needed

    def in_use(use: Node, input: Node, known: dict[Column, Expression]) -> Expression:
        if isinstance(use, Map):
            conditions, goes_on = _through_map(use.steps, known, varying)
            return all_of([*conditions, after(use.id, tuple(known.items())) if goes_on else _ALWAYS])
        if not isinstance(use, Union) or use.inputs.count(input.id) > 1:
            return _ALWAYS
        values = {column: sides[use.inputs.index(input.id)] for column, sides in use.merged}
        if any(_sees_the_row(value, known, varying) for value in values.values()):
            return _ALWAYS
        merged = ((column, from_folders(value, known)) for column, value in values.items())
        return after(use.id, (*known.items(), *((column, value) for column, value in merged if value is not None)))

    return after(source.id, tuple(columns.items()))


def encoded(expression: Expression) -> tuple[Any, ...]:
    arguments = tuple(map(encoded, arguments_of(expression)))
    match expression:
        case Ref(column):
            return "column", column.name
        case Param(name):
            return "param", name
        case Literal(value, type):
            return ("null",) if value is None else ("value", format_value(value, type), type)
        case Call():
            meaning, extras = python_form(expression)
            return "call", meaning.__module__, meaning.__name__, expression.function.strict, extras, arguments
        case PythonCall():
            return "python", expression.function.name, arguments
        case Comprehension():
            raise AssertionError("only inlining makes one, and files are pruned before that")
        case ShortCircuit():
            return expression.__class__.__name__.lower(), arguments
        case _:
            assert_never(expression)


def _scalar_columns(spec: Input) -> list[str]:
    return [name for name, type in filter(None, spec.columns) if not is_nested(type)]


def _prunable_columns(plan: Plan, source: Source) -> tuple[str, ...]:
    spec = source.spec
    if spec.format.is_table or re.fullmatch(r"[^*?\[{]*\.\w+", spec.path):  # The latter is one file.
        return ()

    def used(names: Collection[str]) -> set[str]:
        return {column.name for column in columns_in(_condition(plan, source, names))}

    scalars = _scalar_columns(spec)
    filtered = used(scalars).difference(spec.from_folder)
    return tuple(name for name in scalars if name in filtered and name in used([name, *spec.from_folder]))


def _with_file_filter(plan: Plan, source: Source) -> Source:
    file_filter: tuple[Any, ...] = ()
    names = _scalar_columns(source.spec) if source.spec.format.pruned_by != "folders" else source.spec.from_folder
    if names and columns_in(condition := _condition(plan, source, names)):
        file_filter = describe_expression(condition), encoded(condition)
    spec = source.spec._replace(file_filter=file_filter, prunable=_prunable_columns(plan, source))
    return replace(source, spec=spec)


def with_file_filters(plan: Plan) -> Plan:
    """For a plan that no pass has changed. Whatever filters its inputs had are found afresh."""
    nodes = (_with_file_filter(plan, node) if isinstance(node, Source) else node for node in plan.nodes)
    return replace(plan, nodes=tuple(nodes))


def file_filter_parts(ends: Sequence[Input | Output], kind: str) -> Iterator[tuple[Any, ...]]:
    """What follows the kind, in each part of that kind in the inputs' filters and the outputs' covered bins."""
    pending = [spec.file_filter[1] for spec in ends if isinstance(spec, Input) and spec.file_filter]
    for cover in (cover for spec in ends if isinstance(spec, Output) for cover in spec.covers):
        pending += [cover.condition, *(value for _, value in cover.bins)]
    while pending:
        part = pending.pop()
        if part[0] == kind:
            yield part[1:]
        if part[0] not in ("column", "param", "null", "value"):
            pending += part[-1]


def file_filter_imports(ends: Sequence[Input | Output]) -> list[str]:
    """What a standalone program must carry to apply the filters."""
    return sorted({f"from {module} import {name}" for module, name, *_ in file_filter_parts(ends, "call")})
