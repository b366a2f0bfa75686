"""Sort orders. `nulls first` is a sort key of its own, `x is null desc`, before that of `x`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from foldc.plan.expressions import Call, Column, Expression, Ref, SortKey
from foldc.plan.operations import apply


class WrittenKey(NamedTuple):
    value: Expression
    descending: bool
    nulls_first: bool


def ascending(columns: Iterable[Column]) -> tuple[SortKey, ...]:
    return tuple(SortKey(Ref(column)) for column in dict.fromkeys(columns))


def with_nulls_first(key: SortKey) -> tuple[SortKey, SortKey]:
    return SortKey(apply("is null", [key.value]), descending=True), key


def as_written(order: Sequence[SortKey]) -> list[WrittenKey]:
    """Undoes `with_nulls_first`."""
    keys: list[WrittenKey] = []
    for key in order:
        match keys:
            case [*_, (Call(test, (tested,)), True, False)] if test.name == "is null" and tested == key.value:
                keys[-1] = WrittenKey(key.value, key.descending, nulls_first=True)
            case _:
                keys.append(WrittenKey(key.value, key.descending, nulls_first=False))
    return keys
