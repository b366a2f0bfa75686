"""Sliding-window aggregates, which take in and give up one row at a time. Totals are exact, so nothing cancels."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from itertools import groupby
from operator import gt, itemgetter, lt
from typing import Any, NamedTuple

from foldc.functions.aggregates import mean_value, median_value, quantile_between, sum_values
from foldc.functions.correlation import Comoments
from foldc.functions.distinct_aggregates import collect_distinct, mean_of_distinct, sum_of_distinct
from foldc.functions.limits import EXACT_DECIMALS
from foldc.functions.ordering import ascending_key, sort_key
from foldc.model.errors import JobError
from foldc.model.types import NULL, Type

# Every finite float is a whole multiple of 2**-1074.
_FRACTION_BITS = 1074
_OF_DISTINCT = {
    "sum distinct": sum_of_distinct,
    "mean distinct": mean_of_distinct,
    "collect distinct": collect_distinct,
}


class Move(NamedTuple):
    """From one frame to the next. Rows are positions in their key."""

    entering: Iterable[int]
    # How many of the oldest rows then leave.
    leaving: int
    # The rows whose frame this is.
    rows: Iterable[int]


def row_moves(count: int, before: int | None, after: int | None, peers: Sequence[Any] | None) -> Iterator[Move]:
    """The frames of a key's rows. None stands for all. Neighbours that are equal in `peers` count as one row."""
    edges = [row for row in range(count) if not (peers and row and peers[row] == peers[row - 1])] + [count]
    start = end = 0
    for index in range(last := len(edges) - 1):
        new_start = 0 if before is None else edges[max(index - before, 0)]
        new_end = edges[last if after is None else min(index + 1 + after, last)]
        yield Move(range(end, new_end), new_start - start, range(edges[index], edges[index + 1]))
        start, end = new_start, new_end


def time_moves(times: Sequence[Any], microseconds: int) -> Iterator[Move]:
    """The frames of a key's rows, whose times rise or fall."""
    yield Move((), 0, [row for row, time in enumerate(times) if time is None])
    rows = sorted((row for row, time in enumerate(times) if time is not None), key=times.__getitem__)
    span, oldest = timedelta(microseconds=min(microseconds, 10**18)), 0
    for now, together in groupby(rows, times.__getitem__):
        start, peers = oldest, list(together)
        while now - times[rows[oldest]] >= span:
            oldest += 1
        yield Move(peers, oldest - start, peers)


class MovingAggregate:
    """An aggregate of the values in a queue. Each subclass keeps what its functions need of those that are not null."""

    def __init__(self, function: str, argument: Type, result: Type, constants: Sequence[Any]) -> None:
        self._function, self._argument, self._result, self._constants = function, argument, result, constants
        self._values: deque[Any] = deque()
        self._count = 0
        self._start()

    def _start(self) -> None:
        """Sets up the state for no values."""

    def _change(self, value: Any, sign: int) -> None:
        """Takes in a value if `sign` is 1, and gives up the oldest if it is -1."""

    def _value(self) -> Any:
        raise NotImplementedError

    def _add(self, value: Any) -> None:
        self._values.append(value)
        if value is not None:
            self._count += 1
            self._change(value, 1)

    def _drop_oldest(self) -> None:
        if (value := self._values.popleft()) is not None:
            self._count -= 1
            self._change(value, -1)

    def after(self, value: Any, before: int | None) -> Any:
        """The aggregate of this value and of so many before it."""
        self._add(value)
        if before is not None and len(self._values) > before + 1:
            self._drop_oldest()
        return self._value()

    def over(self, values: Sequence[Any], moves: Iterable[Move]) -> list[Any]:
        """The aggregate for each row of a key."""
        results = [None] * len(values)
        for entering, leaving, rows in moves:
            for row in entering:
                self._add(values[row])
            for _ in range(leaving):
                self._drop_oldest()
            result = self._value()
            for row in rows:
                results[row] = result
        return results


class _Count(MovingAggregate):
    def _add(self, value: Any) -> None:
        super()._add((value or None) if self._function == "count_if" else value)

    def _value(self) -> int:
        return self._count


class _Total(MovingAggregate):
    def _start(self) -> None:
        self._total: Any = 0

    def _change(self, value: int | Decimal, sign: int) -> None:
        is_int = isinstance(value, int)
        self._total = self._total + sign * value if is_int else EXACT_DECIMALS.fma(value, sign, self._total)

    def _value(self) -> Any:
        if not self._count:
            return None
        if self._function == "sum":
            return sum_values([self._total], self._result)
        return (mean_value([self._total], self._result) or 0.0) / self._count


def _whole(number: float) -> int:
    """A finite float in the smallest unit that floats have."""
    numerator, denominator = number.as_integer_ratio()
    return numerator << (_FRACTION_BITS + 1 - denominator.bit_length())


def _rounded(dividend: int, divisor: int) -> float:
    try:
        return dividend / divisor
    except OverflowError:
        return math.inf


class _FloatTotal(MovingAggregate):
    def _start(self) -> None:
        # A fraction, whose denominator is the largest power of two that a value has needed.
        self._total, self._denominator = 0, 1
        # The infinities and NaNs, by their names.
        self._special: Counter[str] = Counter()

    def _change(self, value: float, sign: int) -> None:
        if not math.isfinite(value):
            self._special[str(value)] += sign
            return
        numerator, denominator = value.as_integer_ratio()
        if denominator > self._denominator:
            self._total *= denominator // self._denominator
            self._denominator = denominator
        self._total += sign * numerator * (self._denominator // denominator)

    def _value(self) -> float | None:
        if not self._count:
            return None
        if self._special and (names := +self._special):
            return sum(map(float, names))
        try:
            total = self._total / self._denominator
        except OverflowError:
            raise JobError("overflow: the sum does not fit a float") from None
        return total if self._function == "sum" else total / self._count


class _Spread(MovingAggregate):
    """Keeps the sums of the coordinates of points, and of their products. A single value is both coordinates."""

    def _start(self) -> None:
        self._sums = [0] * 5
        self._special = 0

    def _add(self, value: Any) -> None:
        if self._function == "corr":
            super()._add(None if value is None or value["value"] is None else (value["key"], value["value"]))
        else:
            super()._add(None if value is None else (float(value),) * 2)

    def _change(self, value: tuple[float, float], sign: int) -> None:
        if all(map(math.isfinite, value)):
            x, y = map(_whole, value)
            terms = x, y, x * x, y * y, x * y
            self._sums = [total + sign * term for total, term in zip(self._sums, terms, strict=True)]
        else:
            self._special += sign

    def _value(self) -> float | None:
        if (count := self._count) < 2:
            return None
        if self._special:
            return math.nan
        x, y, xx, yy, xy = self._sums
        unit = count * (count - 1) << 2 * _FRACTION_BITS
        variance = _rounded(count * xx - x * x, unit)
        if self._function == "corr":
            moments = Comoments()
            moments.merge(count, 0, 0, variance, _rounded(count * yy - y * y, unit), _rounded(count * xy - x * y, unit))
            return moments.correlation()
        if math.isinf(variance):
            raise JobError("overflow: the variance does not fit a float")
        return math.sqrt(variance) if self._function == "stddev" else variance


class _Extreme(MovingAggregate):
    """A monotonic queue: of the values that no newer one beats, each after its sort key."""

    def _start(self) -> None:
        self._best: deque[tuple[Any, Any]] = deque()
        self._beats = lt if self._function == "min" else gt
        self._needs_key = self._argument.kind in ("float", "list", "record")

    def _change(self, value: Any, sign: int) -> None:
        best, key = self._best, ascending_key(value) if self._needs_key else value
        if sign > 0:
            while best and self._beats(key, best[-1][0]):
                best.pop()
            best.append((key, value))
        elif best[0][0] == key:
            best.popleft()

    def _value(self) -> Any:
        return self._best[0][1] if self._best else None


class _Quantile(MovingAggregate):
    def _start(self) -> None:
        # Each value after its sort key, in order.
        self._sorted: list[tuple[Any, Any]] = []

    def _entry(self, value: Any) -> tuple[Any, Any]:
        return ascending_key(value), value

    def _change(self, value: Any, sign: int) -> None:
        entry = self._entry(value)
        if sign > 0:
            insort(self._sorted, entry, key=itemgetter(0))
        else:
            del self._sorted[bisect_left(self._sorted, entry[0], key=itemgetter(0))]

    def _value(self) -> Any:
        if not self._count:
            return None
        share = self._constants[0] if self._constants else 0.5
        low, high = (self._sorted[way((self._count - 1) * share)][1] for way in (math.floor, math.ceil))
        if self._function == "median":
            return median_value([low, high], self._result)
        return quantile_between(low, share, high, self._count)


class _Collected(_Quantile):
    """A value comes with its sort keys after it, and the constants say which of those are descending."""

    def _add(self, value: Any) -> None:
        super()._add(None if value[0] is None else value)

    def _entry(self, value: Any) -> tuple[Any, Any]:
        item, *keys = value
        order = (sort_key(key, NULL, descending) for key, descending in zip(keys, self._constants, strict=True))
        return (*order, ascending_key(item)), item

    def _value(self) -> list[Any]:
        return [item for _, item in self._sorted]


class _Distinct(MovingAggregate):
    def _start(self) -> None:
        # By its key, each different value and how often it occurs.
        self._seen: dict[Hashable, list[Any]] = {}

    def _change(self, value: Any, sign: int) -> None:
        entry = self._seen.setdefault(key := ascending_key(value), [value, 0])
        entry[1] += sign
        if not entry[1]:
            del self._seen[key]

    def _value(self) -> Any:
        if self._function == "count_distinct":
            return len(self._seen)
        return _OF_DISTINCT[self._function]([value for value, _ in self._seen.values()], self._result)


_KINDS: dict[str, type[MovingAggregate]] = {
    **dict.fromkeys(("count", "count_if"), _Count),
    **dict.fromkeys(("sum", "mean"), _Total),
    **dict.fromkeys(("variance", "stddev", "corr"), _Spread),
    **dict.fromkeys(("min", "max"), _Extreme),
    **dict.fromkeys(("median", "quantile"), _Quantile),
    **dict.fromkeys(("count_distinct", *_OF_DISTINCT), _Distinct),
    "collect": _Collected,
}


def moving_aggregate(function: str, argument: Type, result: Type, constants: Sequence[Any]) -> MovingAggregate:
    kind = _KINDS[function]
    return (_FloatTotal if kind is _Total and argument.kind == "float" else kind)(function, argument, result, constants)
