"""Evaluates each kind of node over rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, assert_never

from foldc.functions.moving import Move, row_moves, time_moves
from foldc.functions.ordering import sort_key
from foldc.functions.regex import translate_pattern
from foldc.model.errors import JobError
from foldc.model.text_values import format_json
from foldc.plan.calls import evaluate_aggregate, evaluate_frames, evaluate_window
from foldc.plan.expressions import Column, Expression, SortKey
from foldc.plan.frames import Frame, TimeFrame
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopBoundary,
    Map,
    Node,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
)
from foldc.plan.orders import as_written
from foldc.plan.steps import (
    Aggregate,
    Compute,
    Exists,
    Explode,
    Filter,
    Lookup,
    MapStep,
    Origin,
    Parse,
    Take,
)
from foldc.reference.evaluation import Evaluator, Row
from foldc.reference.failures import CheckFailed
from foldc.reference.joins import joined
from foldc.reference.keys import Key, grouped, key_of

# A row, after its values of the `order by`.
Ordered = tuple[list[Any], Row]


class Phases:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._value = evaluator.value
        self._values = evaluator.values
        self._tables: dict[int, dict[Key, Row]] = {}

    def run(self, node: Node, inputs: Sequence[Sequence[Row]]) -> list[Row]:
        """The rows that a node hands on. A source has one input here: the rows that were read."""
        return [{column: row[column] for column in node.columns} for row in self._rows(node, inputs)]

    def _rows(self, node: Node, inputs: Sequence[Sequence[Row]]) -> Iterable[Row]:
        match node:
            case LoopBoundary():
                return ({ours: row[theirs] for ours, theirs in node.pairs} for row in inputs[0])
            case Source() | Barrier():
                return inputs[0]
            case Map():
                return self._map(node, inputs[0])
            case Reduce():
                return self._reduce(node, inputs[0])
            case Window():
                return self._window(node, inputs[0])
            case Join() | ConditionalJoin():
                return joined(self._evaluator, node, *inputs)
            case Union():
                return (
                    {column: self._value(values[side], row, node.origin) for column, values in node.merged}
                    for side, rows in enumerate(inputs)
                    for row in rows
                )
            case Table():
                self._tables[node.id] = self._table(node, inputs[0])
                return self._tables[node.id].values()
            case Sink():
                return self._sink(node, inputs[0])
            case _:
                assert_never(node)

    def _map(self, node: Map, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            results = [row]
            for step in node.steps:
                results = [after for before in results for after in self._step(step, before)]
            yield from results

    def _step(self, step: MapStep, row: Row) -> list[Row]:
        match step:
            case Filter():
                return [row] if self._value(step.condition, row, step.origin) else []
            case Compute():
                return [row | {step.column: self._value(step.value, row, step.origin)}]
            case Explode():
                return [row | {step.column: item} for item in self._value(step.items, row, step.origin) or []]
            case Exists():
                found = key_of(self._values(step.keys, row, step.origin)) in self._tables[step.table]
                return [row] if found != step.negated else []
            case Lookup():
                key = self._values(step.keys, row, step.origin)
                theirs = self._tables[step.table].get(key_of(key))
                if theirs is not None:
                    return [row | {ours: theirs[column] for ours, column in step.added}]
                if step.miss == "fail":
                    raise JobError(f"{_where(step.origin)}: lookup found no row for {_shown(key, step.keys)}")
                return [row | {ours: None for ours, _ in step.added}] if step.miss == "null" else []
            case Parse():
                text = self._value(step.text, row, step.origin)
                match = None if text is None else _compiled(step.pattern).search(text)
                if match is not None:
                    return [row | {column: match[group] for column, group in step.groups}]
                if step.miss == "fail":
                    raise JobError(f"{_where(step.origin)}: parse found no match in {_shown([text], [step.text])}")
                return [row | {column: None for column, _ in step.groups}] if step.miss == "null" else []
            case _:
                assert_never(step)

    def _reduce(self, node: Reduce, rows: Sequence[Row]) -> Iterator[Row]:
        keyed = [({key.column: self._value(key.value, row, key.origin) for key in node.keys}, row) for row in rows]
        groups = [
            (pairs[0][0], [row for _, row in pairs]) for pairs in grouped(keyed, lambda pair: pair[0].values()).values()
        ]
        for keys, group in groups if node.keys else [({}, list(rows))]:
            result = keys | {step.column: self._aggregate(step, group) for step in node.aggregates}
            for step in node.results:
                result[step.column] = self._value(step.value, result, step.origin)
            yield result

    def _operands(self, step: Aggregate, rows: Sequence[Row]) -> tuple[list[Any], list[list[Any]]]:
        """An aggregate's argument in each row, and what `collect` sorts that row by."""
        values = [step.argument and self._value(step.argument, row, step.origin) for row in rows]
        return values, [self._values((key.value for key in step.order), row, step.origin) for row in rows]

    def _aggregate(self, step: Aggregate, rows: Sequence[Row]) -> Any:
        values, order = self._operands(step, rows)
        return self._evaluator.attempt(lambda: evaluate_aggregate(step, values, order), step.column.type, step.origin)

    def _sorted(
        self, rows: Sequence[Row], order: Sequence[SortKey], ties: Sequence[Column], origin: Origin
    ) -> list[Ordered]:
        def row_key(pair: Ordered) -> Key:
            keys = (sort_key(value, key.value.type, key.descending) for key, value in zip(order, pair[0], strict=True))
            return (*keys, key_of(pair[1][column] for column in ties))

        return sorted(((self._values((key.value for key in order), row, origin), row) for row in rows), key=row_key)

    def _window(self, node: Window, rows: Sequence[Row]) -> Iterator[Row]:
        for group in grouped(rows, lambda row: [row[key] for key in node.keys]).values():
            ordered = self._sorted(group, node.order, node.ties, node.origin)
            for step in node.steps:
                match step:
                    case Filter() | Compute():
                        ordered = [(order, after) for order, row in ordered for after in self._step(step, row)]
                    case Take():
                        ordered = ordered[: self._count(step.count, step.origin)]
                    case Aggregate():
                        values = self._over(node, step, ordered)
                        ordered = [
                            (order, row | {step.column: value})
                            for (order, row), value in zip(ordered, values, strict=True)
                        ]
                    case _:
                        assert_never(step)
            yield from (row for _, row in ordered)

    def _over(self, node: Window, step: Aggregate, ordered: Sequence[Ordered]) -> Sequence[Any]:
        """A window function's value in each row of one key."""
        values, order = self._operands(step, [row for _, row in ordered])
        if step.frame:
            compute = partial(evaluate_frames, step, values, order, _moves(step.frame, node.order, ordered))
        else:
            compute = partial(
                evaluate_window, step, [keys for keys, _ in ordered] if step.compares_rows else values, order
            )
        results = self._evaluator.attempt(compute, step.column.type, step.origin)
        return results if isinstance(results, list) else [results] * len(ordered)

    def _table(self, node: Table, rows: Sequence[Row]) -> dict[Key, Row]:
        name = f"{node.origin.span}: lookup table {node.origin.phase}"
        if not node.keys and len(rows) != 1:
            raise CheckFailed(f"{name} has {len(rows)} rows, and without `on` it must have exactly one")
        table: dict[Key, Row] = {}
        for row in rows:
            key = self._values(node.keys, row, node.origin)
            values = {column: row[column] for column in node.columns}
            if None not in key and key_of(table.setdefault(key_of(key), values).values()) != key_of(values.values()):
                raise CheckFailed(f"{name} holds the key {_shown(key, node.keys)} twice, with different values")
        return table

    def _sink(self, node: Sink, rows: Sequence[Row]) -> Sequence[Row]:
        if node.order:
            rows = [row for _, row in self._sorted(rows, node.order, node.columns, node.origin)]
        return rows if node.limit is None else rows[: self._count(node.limit, node.origin)]

    def _count(self, expression: Expression, origin: Origin) -> int:
        count: int = self._value(expression, {}, origin)
        if count < 0:
            raise JobError(f"{_where(origin)}: cannot keep {count} rows")
        return count


def _moves(frame: Frame, order: Sequence[SortKey], ordered: Sequence[Ordered]) -> Iterator[Move]:
    if isinstance(frame, TimeFrame):
        time = int(as_written(order)[0].nulls_first)
        return time_moves([keys[time] for keys, _ in ordered], frame.microseconds)
    peers = [key_of(keys) for keys, _ in ordered] if frame.with_ties else None
    return row_moves(len(ordered), frame.before, frame.after, peers)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate_pattern(pattern, "python"))


def _where(origin: Origin) -> str:
    return f"{origin.span}: in {origin.phase}"


def _shown(values: Sequence[Any], expressions: Sequence[Expression]) -> str:
    return ", ".join(format_json(value, part.type) for value, part in zip(values, expressions, strict=True))
