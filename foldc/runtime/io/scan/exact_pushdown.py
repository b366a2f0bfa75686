"""Runs a pushdown on rows from the exact reader. Each row that passes is a group of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from foldc.model.errors import JobError
from foldc.model.pushdown import HOLISTIC, Path, ScanColumn, ScanConversion, ScanMatch, ScanPredicate
from foldc.model.text_values import value_parser
from foldc.model.types import record_type
from foldc.model.wording import cut_short
from foldc.runtime.arrow.arrays import exported_array
from foldc.runtime.arrow.structures import ArrowArray
from foldc.runtime.io.formats.rows import Row
from foldc.runtime.io.scan.exact_regex import all_matches, first_match
from foldc.runtime.io.scan.pushdown import MICROSECONDS_IN, BoundPushdown

_PASSES: dict[str, Callable[[Any, list[Any]], bool]] = {
    "in": lambda value, others: value in others,
    "not in": lambda value, others: value not in others,
    "<": lambda value, others: value < others[0],
    "<=": lambda value, others: value <= others[0],
    ">": lambda value, others: value > others[0],
    ">=": lambda value, others: value >= others[0],
    "not null": lambda value, others: True,
    "contains": lambda value, others: any(part in value for part in others),
    "starts_with": lambda value, others: value.startswith(tuple(others)),
    "ends_with": lambda value, others: value.endswith(tuple(others)),
}


def _holds(predicate: ScanPredicate, value: Any, others: list[Any]) -> bool:
    if isinstance(value, float):
        # NaN equals itself, and is above all other floats.
        value, *others = ((0, each) if each == each else (1,) for each in (value, *others))
    return _PASSES[predicate.operator](value, others)


def _projected(column: ScanColumn, value: Any) -> Any:
    if value is None or column.function in ("", "split"):
        return value
    if column.function == "hour_of_day":
        return datetime(1970, 1, 1, value.hour)
    if column.function in MICROSECONDS_IN:
        return value - (value - datetime.min) % timedelta(microseconds=MICROSECONDS_IN[column.function])
    if column.function in ("quotient", "remainder"):
        return divmod(value, int(column.argument))[column.function == "remainder"]
    return _PASSES[column.function](value, [column.argument])


def _pieces(column: ScanColumn, text: str) -> list[str]:
    return all_matches(column.regex, text) if column.regex else text.split(column.argument)


def _derived(derivation: ScanMatch | ScanConversion, text: str | None) -> Row:
    """The values of the derivation's columns."""
    if isinstance(derivation, ScanMatch):
        if text is not None and (groups := first_match(derivation.regex, text)) is not None:
            return (True, *groups)
        results = (None if text is None else False, *[None] * len(derivation.captures))
    else:
        results = (None,)
        with suppress(ValueError):
            parse = value_parser(derivation.type, derivation.format, derivation.format)
            return results if text is None else (parse(text),)
    if failure := derivation.failure:
        raise JobError(failure.before + ("null" if text is None else f'"{cut_short(text)}"') + failure.after)
    return results


class ExactPushdown:
    def __init__(self, pushdown: BoundPushdown) -> None:
        self._pushdown = pushdown
        fields = (*pushdown.row.fields, *pushdown.derived_fields)
        self._indexes = {name: index for index, (name, _) in enumerate(fields)}

    def _value(self, row: Row, path: Path) -> Any:
        value = row[self._indexes[path[0]]]
        for name in path[1:]:
            value = value and value[name]
        return value

    def passes(self, row: Row, predicates: Sequence[tuple[ScanPredicate, list[Any]]]) -> bool:
        return all(
            (value := self._value(row, predicate.path)) is not None and _holds(predicate, value, others)
            for predicate, others in predicates
        )

    def _projections(self, row: Row) -> list[list[Any]]:
        values = [_projected(column, self._value(row, column.path)) for column in self._pushdown.columns]
        for index, column in enumerate(self._pushdown.columns):
            if column.function == "split":
                pieces = () if values[index] is None else _pieces(column, values[index])
                return [[*values[:index], piece, *values[index + 1 :]] for piece in pieces]
        return [values]

    def _aggregates(self, row: Row) -> Iterator[Any]:
        for aggregate in self._pushdown.aggregates:
            value = self._value(row, aggregate.path) if aggregate.path else True
            value = None if aggregate.function in HOLISTIC else value
            yield int(value is not None) if aggregate.function == "count" else value

    def results(self, row: Row) -> Iterator[list[Any]]:
        pushdown, applied = self._pushdown, 0
        for derivation in pushdown.derived:
            if not self.passes(row, pushdown.predicates[applied : (applied := derivation.predicates_before)]):
                return
            row += _derived(derivation, self._value(row, derivation.path))
        for values in self._projections(row) if self.passes(row, pushdown.predicates[applied:]) else ():
            if not pushdown.groupings:
                yield values
            for number, keys in enumerate(pushdown.groupings):
                kept = (
                    value if key.name in keys else None for key, value in zip(pushdown.columns, values, strict=True)
                )
                yield [*kept, *self._aggregates(row), *[number] * (len(pushdown.groupings) > 1)]

    def batch(self, results: Sequence[Sequence[Any]]) -> ArrowArray:
        names = [name for name, _ in self._pushdown.fields]
        records = [dict(zip(names, result, strict=True)) for result in results]
        return exported_array(records, record_type(*self._pushdown.fields), self._pushdown.text_as_views)
