"""Aggregates that only the compiler uses, as the halves of others, and built-ins that finish them.

Spark runs none of the aggregates.
"""

from __future__ import annotations

import math
from typing import Any

from foldc.functions.aggregates import (
    exact_quantile_sql,
    halfway_sql,
    interpolated_sql,
    median_value,
    quantile_between,
    quantile_value,
    share_sql,
)
from foldc.functions.conversions import float_sql
from foldc.functions.definition import aggregator, builtin
from foldc.functions.site import Site
from foldc.model.errors import JobError
from foldc.model.types import FLOAT, INT, Type, record_type

# The mean is `origin + offset`, which keeps the digits of values that are large and close together.
# The origin is not finite if a value is not. The variance is that of the values themselves, not of a sample.
_MOMENTS = record_type(("count", INT), ("origin", FLOAT), ("offset", FLOAT), ("variance", FLOAT))
# Floats that are divided by this can be added up without overflow.
_SCALE = f"{2**64}e0"
_MERGING: dict[str, Any] = {"result": lambda argument: FLOAT, "keeps_values": True, "internal": True}


def _of_counts_sql(site: Site, low: str, high: str, body: str) -> str:
    """The body, of the sorted values `_low` and `_high` at two indexes. All three may use `_last`, the last index."""

    def value_at(index: str) -> str:
        # A binary search for the number of pairs whose values all come before the index.
        fits = f"list_sum(list_slice(_counts, 1, _found + _step)) <= {index}"
        steps = ", ".join(str(2**power) for power in reversed(range(31)))
        found = f"list_reduce([{steps}], lambda _found, _step: CASE WHEN {fits} THEN _found + _step ELSE _found END, 0)"
        return float_sql(site, f"FIELD(list_extract(_pairs, {found} + 1), 'key')", site.types[0].fields[0][1])

    value = site.let("_low", value_at(low), site.let("_high", value_at(high), body))
    value = site.let("_last", "list_sum(_counts) - 1", value)
    value = site.let("_counts", site.each("_pairs", "_pair", "FIELD(_pair, 'value')"), value)
    return site.let("_pairs", "list_sort(AGGREGATE(list($0) FILTER (WHERE $0 IS NOT NULL)))", value)


def _median_sql(site: Site) -> str:
    return _of_counts_sql(site, "_last // 2", "(_last + 1) // 2", halfway_sql("_low", "_high"))


def _quantile_sql(site: Site) -> str:
    position = f"_last * {share_sql(site)}"
    value = _of_counts_sql(site, f"floor({position})", f"ceil({position})", interpolated_sql("_low", "_high", position))
    return exact_quantile_sql(site, value, site.types[0].fields[0][1])


def _repeated(pairs: list[dict[str, Any]]) -> list[Any]:
    return [value for pair in pairs for value in [pair["key"]] * pair["value"]]


@aggregator("median of counts(pair: record) -> float", duckdb=_median_sql, **_MERGING)
def median_of_counts(pairs: list[dict[str, Any]], type: Type) -> float | None:
    return median_value(_repeated(pairs), type)


@aggregator("quantile of counts(pair: record, share: literal float) -> float", duckdb=_quantile_sql, **_MERGING)
def quantile_of_counts(pairs: list[dict[str, Any]], type: Type, share: float) -> float | None:
    return quantile_value(_repeated(pairs), type, share)


def _neighbours_sql(site: Site) -> tuple[str, str]:
    return float_sql(site, "$0", site.types[0]), float_sql(site, "$2", site.types[0])


def _quantile_between_sql(site: Site) -> str:
    value = interpolated_sql(*_neighbours_sql(site), f"($3 - 1) * {share_sql(site)}")
    return exact_quantile_sql(site, value, site.types[0])


_NEIGHBOURS = "(lower: T, share: literal float, upper: T, count: int) -> float"


@builtin(f"median between{_NEIGHBOURS}", sql=lambda site: halfway_sql(*_neighbours_sql(site)), internal=True)
def median_of_neighbours(lower: Any, share: float, upper: Any, count: int) -> float | None:
    return median_value([lower, upper], FLOAT)


@builtin(f"quantile between{_NEIGHBOURS}", sql=_quantile_between_sql, internal=True)
def quantile_of_neighbours(lower: Any, share: float, upper: Any, count: int) -> float:
    return quantile_between(lower, share, upper, count)


class Moments:
    """What `variance` needs of some values, by Welford's method."""

    __slots__ = ("count", "offset", "origin", "variance")

    def __init__(self) -> None:
        self.count = 0
        self.origin = self.offset = self.variance = 0.0

    def add(self, number: Any) -> None:
        value = float(number)
        if not self.count or not math.isfinite(value):
            self.origin = value
        self.count += 1
        distance = value - self.origin - self.offset
        self.offset += (step := distance / self.count)
        self.variance += step * (distance - step) - self.variance / self.count

    def record(self) -> dict[str, Any] | None:
        return {name: getattr(self, name) for name, _ in _MOMENTS.fields} if self.count else None


def _moments_sql(site: Site) -> str:
    number, count = float_sql(site, "$0", site.types[0]), "AGGREGATE(count($0))"
    mean, variance = f"AGGREGATE(favg({number} / {_SCALE})) * {_SCALE}", f"AGGREGATE(var_pop({number}))"
    record = f"RECORD('count', {count}, 'origin', {mean}, 'offset', 0, 'variance', {variance})"
    return f"CASE WHEN {count} > 0 THEN RESULT({record}) END"


@aggregator("moments(x: number) -> record", lambda argument: _MOMENTS, duckdb=_moments_sql, internal=True)
def moments_of(values: list[Any], type: Type) -> dict[str, Any] | None:
    moments = Moments()
    for value in values:
        moments.add(value)
    return moments.record()


def _variance_sql(site: Site) -> str:
    def weighted_mean(value: str) -> str:
        return f"list_sum(list_transform(_parts, lambda _part: FIELD(_part, 'count') / _count * ({value})))"

    mean = "FIELD(_part, 'origin') - FIELD(list_extract(_parts, 1), 'origin') + FIELD(_part, 'offset')"
    variance = weighted_mean(f"FIELD(_part, 'variance') + pow({mean} - _mean, 2)")
    checked = (
        "CASE WHEN _count < 2 THEN NULL "
        "WHEN NOT list_bool_and(list_transform(_parts, lambda _part: isfinite(FIELD(_part, 'origin')))) "
        "THEN CAST('nan' AS DOUBLE) WHEN isfinite(_variance) THEN _variance "
        "ELSE FAIL('overflow: the variance does not fit a float') END"
    )
    value = site.let(
        "_mean", weighted_mean(mean), site.let("_variance", f"{variance} * (_count / (_count - 1))", checked)
    )
    value = site.let(
        "_count", "coalesce(list_sum(list_transform(_parts, lambda _part: FIELD(_part, 'count'))), 0)", value
    )
    return site.let("_parts", "AGGREGATE(list($0) FILTER (WHERE $0 IS NOT NULL))", value)


@aggregator("variance of moments(moments: record) -> float", duckdb=_variance_sql, **_MERGING)
def variance_of_moments(parts: list[dict[str, Any]], type: Type) -> float | None:
    """The variance within the parts, and that between their means."""
    if (count := sum(part["count"] for part in parts)) < 2:
        return None
    if not all(math.isfinite(part["origin"]) for part in parts):
        return math.nan
    weighted = [(part["count"] / count, part["origin"] - parts[0]["origin"] + part["offset"]) for part in parts]
    mean = sum(weight * own for weight, own in weighted)
    within = sum(part["count"] / count * part["variance"] for part in parts)
    between = sum(weight * (own - mean) * (own - mean) for weight, own in weighted)
    if not math.isfinite(variance := (within + between) * (count / (count - 1))):
        raise JobError("overflow: the variance does not fit a float")
    return float(variance)


@aggregator(
    "stddev of moments(moments: record) -> float", duckdb=lambda site: f"sqrt({_variance_sql(site)})", **_MERGING
)
def deviation_of_moments(parts: list[dict[str, Any]], type: Type) -> float | None:
    variance = variance_of_moments(parts, type)
    return variance and math.sqrt(variance)
