"""Default sizes. They choose between correct plans, and never decide whether a plan is correct."""

from collections.abc import Iterable
from math import prod

from foldc.model.types import Type
from foldc.plan.expressions import And, Call, Column, Expression, Or
from foldc.plan.steps import Exists, Explode, Filter, Lookup, MapStep, Parse

KEPT_BY_EQUALITY = 0.1
KEPT_BY_OTHER_TESTS = 0.5
KEPT_BY_ELSE_DROP = 0.9
LIST_ITEMS = 4
TEXT_BYTES = 24
OTHER_BYTES = 8


def row_bytes(columns: Iterable[Column]) -> int:
    return sum(_value_bytes(column.type) for column in columns) or 1


def rows_out_per_row(step: MapStep) -> float:
    if isinstance(step, Filter):
        return _kept_by(step.condition)
    if isinstance(step, Exists):
        return KEPT_BY_OTHER_TESTS
    if isinstance(step, Lookup | Parse) and step.miss == "drop":
        return KEPT_BY_ELSE_DROP
    return LIST_ITEMS if isinstance(step, Explode) else 1


def _kept_by(condition: Expression) -> float:
    if isinstance(condition, And):
        return prod(map(_kept_by, condition.arguments))
    if isinstance(condition, Or):
        return 1 - prod(1 - _kept_by(part) for part in condition.arguments)
    is_equality = isinstance(condition, Call) and condition.function.name == "=="
    return KEPT_BY_EQUALITY if is_equality else KEPT_BY_OTHER_TESTS


def _value_bytes(type: Type) -> int:
    if type.item is not None:
        return LIST_ITEMS * _value_bytes(type.item)
    if type.fields:
        return sum(_value_bytes(field) for _, field in type.fields)
    return TEXT_BYTES if type.kind == "text" else OTHER_BYTES
