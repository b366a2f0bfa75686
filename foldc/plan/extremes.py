"""`min_by`, `max_by`, `first` and `last` as the `min` of (sort key, value) pairs, which passes treat as any `min`."""

from collections.abc import Sequence
from typing import NamedTuple

from foldc.plan.expressions import TRUE, Call, Expression, SortKey, arguments_of
from foldc.plan.operations import apply, pair
from foldc.plan.steps import Aggregate


def keyed_pair(value: Expression, key: SortKey) -> Expression:
    """For `min_by` and `max_by`. It is null if the key is."""
    return pair(_ascending(key), value)


def ordered_pair(value: Expression, order: Sequence[SortKey], *, is_last: bool) -> Expression:
    """For `first` and `last`. It is never null."""
    if is_last:
        keys = [apply("nulls first", [_ascending(SortKey(key.value, not key.descending))]) for key in order]
    else:
        keys = list(map(_ascending, order))
    return pair(pair(TRUE, *keys), value)


def _ascending(key: SortKey) -> Expression:
    return apply("reversed order", [key.value]) if key.descending else key.value


class Extreme(NamedTuple):
    """The aggregate gives `value` in the row that comes first by `key`."""

    key: SortKey
    value: Expression

    @property
    def skips_null_keys(self) -> bool:
        return not _is_call(self.key.value, "pair")

    @property
    def is_last(self) -> bool:
        return not self.skips_null_keys and _is_call(arguments_of(self.key.value)[1], "nulls first")

    @property
    def order(self) -> tuple[SortKey, ...]:
        """As it was written."""
        if self.skips_null_keys:
            return (self.key,)
        parts = arguments_of(self.key.value)[1:]
        if not self.is_last:
            return tuple(map(_sort_key, parts))
        keys = (_sort_key(*arguments_of(part)) for part in parts)
        return tuple(SortKey(key.value, not key.descending) for key in keys)


def extreme_of(aggregate: Aggregate) -> Extreme | None:
    match aggregate:
        case Aggregate(function="min", argument=Call(function, (key, value))) if function.name == "pair":
            return Extreme(_sort_key(key), value)
    return None


def _sort_key(key: Expression) -> SortKey:
    return SortKey(arguments_of(key)[0], descending=True) if _is_call(key, "reversed order") else SortKey(key)


def _is_call(value: Expression, name: str) -> bool:
    return isinstance(value, Call) and value.function.name == name
