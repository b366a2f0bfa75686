"""A pushdown bound to an input and to the params' values, which is the form that the scanner and exact reader share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from foldc.model.pushdown import HOLISTIC, ParamValue, Path, Pushdown, ScanAggregate, ScanColumn, ScanPredicate
from foldc.model.specs import Input
from foldc.model.text_values import parse_value
from foldc.model.types import BOOL, FLOAT, INT, MAX_PRECISION, Type, decimal_type, record_type

MICROSECONDS_IN = {"day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000}


def all_columns(spec: Input) -> Pushdown:
    return Pushdown(tuple(ScanColumn(name, (name,)) for name, _ in spec.fields))


class BoundPushdown:
    def __init__(
        self, spec: Input, pushdown: Pushdown, parameters: Mapping[str, Any], text_as_views: bool = True
    ) -> None:
        """`text_as_views` chooses between Arrow's string views and its plain strings."""
        self.spec = spec
        self.text_as_views = text_as_views
        self.row = record_type(*spec.fields)
        self.columns, self.groupings, self.aggregates = pushdown.columns, pushdown.groupings, pushdown.aggregates
        self.derived, self.is_joined = pushdown.derived, pushdown.is_joined
        self.derived_fields = [field for each in self.derived for field in each.fields]
        self.predicates = [(each, self._values(each, parameters)) for each in pushdown.predicates]
        self.watched = [(each, self._values(each, parameters)) for each in pushdown.watched]
        # The columns of the holistic aggregates, each with whether its values need only be told apart.
        self.held = {
            each.path: each.function == "count_distinct" for each in self.aggregates if each.function in HOLISTIC
        }
        self.top = pushdown.top and pushdown.top.with_values(parameters)
        # The name and type of each column of a batch.
        self.fields = [(column.name, self._column_type(column)) for column in self.columns]
        self.fields += [(aggregate.name, self._aggregate_type(aggregate)) for aggregate in self.aggregates]
        self.fields += [("grouping", INT)] * (len(self.groupings) > 1)

    def type_at(self, path: Path) -> Type:
        type = record_type(*self.row.fields, *self.derived_fields)
        for name in path:
            type = dict(type.fields)[name]
        return type

    def _values(self, predicate: ScanPredicate, parameters: Mapping[str, Any]) -> list[Any]:
        type = self.type_at(predicate.path)
        return [
            parameters[value.name] if isinstance(value, ParamValue) else parse_value(value, type)
            for value in predicate.values
        ]

    def _column_type(self, column: ScanColumn) -> Type:
        return BOOL if column.function in ("contains", "starts_with") else self.type_at(column.path)

    def _aggregate_type(self, aggregate: ScanAggregate) -> Type:
        type = INT if aggregate.function in ("count", "count_distinct") else self.type_at(aggregate.path)
        return decimal_type(MAX_PRECISION, type.scale) if aggregate.function == "sum" and type != FLOAT else type
