"""Aggregates

Aggregates skip nulls. Over no values, counts are 0, `collect` is `[]`, and the rest are null. In a window, an
aggregate covers all the rows of the key, or [those that `over` says](language.md#moving-aggregates).

`min_by(x, key)` and `max_by(x, key)` give `x` in the row with the least or the greatest key that is not null. Among
ties they give the least `x`. The key is not a list or record. `first(x order by a, b desc)` and `last(...)` likewise
give `x` in the first or the last row of an order, even if `x` is null. They skip no row, and null keys sort last.

Any aggregate may be followed by [`where`](language.md#conditions-and-distinct-values), and `count`, `sum`,
`mean` and `collect` take `distinct`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

from foldc.functions.conversions import float_sql
from foldc.functions.correlation import POINT, Comoments, correlation_sql
from foldc.functions.definition import aggregator
from foldc.functions.formatting_sql import positive_zero_sql
from foldc.functions.limits import EXACT_DECIMALS, fit_decimal, fit_int
from foldc.functions.ordering import ascending_key, comparable_sql, spark_sortable, spark_sorted
from foldc.functions.site import Site, is_nested
from foldc.model.errors import JobError
from foldc.model.types import BOOL, FLOAT, INT, MAX_PRECISION, Type, decimal_type, list_type

# A float that a few steps of arithmetic have given is right in this many digits.
_SAFE_DIGITS = 13
_COUNT, _SUM = ("count", "sum"), ("sum", "sum")


def same_type(argument: Type | None) -> Type | None:
    return argument


def total_type(argument: Type | None) -> Type | None:
    if argument and argument.kind == "decimal":
        return decimal_type(MAX_PRECISION, argument.scale)
    return argument if argument in (INT, FLOAT) else None


def _statistic_type(argument: Type | None) -> Type | None:
    return FLOAT if total_type(argument) else None


@aggregator(
    "count(), count(x: T) -> int",
    lambda argument: INT,
    sql=lambda site: "AGGREGATE(count($0))" if site.types else "AGGREGATE(count(*))",
    parts=(_COUNT,),
    is_never_null=True,
)
def count_values(values: list[Any], type: Type) -> int:
    """The number of rows, or of values that are not null."""
    return len(values)


@aggregator(
    "count_if(condition: bool) -> int",
    lambda argument: INT if argument == BOOL else None,
    duckdb="RESULT(coalesce(AGGREGATE(count_if($0)), 0))",
    spark="AGGREGATE(count_if($0))",
    parts=(("count_if", "sum"),),
    is_never_null=True,
)
def count_true(values: list[bool], type: Type) -> int:
    """The number of rows where the condition is true."""
    return sum(values)


def spark_distinct_sql(site: Site) -> str:
    """The different values as a list. Spark has no DISTINCT over a window, and its collect_set keeps each NaN apart."""
    return f"array_distinct(AGGREGATE(collect_list({positive_zero_sql(site, '$0', site.types[0])})))"


def distinct_count_sql(site: Site) -> str:
    if site.dialect == "spark" and site.in_window:
        return f"RESULT(size({spark_distinct_sql(site)}))"
    return "AGGREGATE(count(DISTINCT $0))"


@aggregator(
    "count_distinct(x: T) -> int",
    lambda argument: INT if argument else None,
    sql=distinct_count_sql,
    ignores_repeats=True,
    is_never_null=True,
)
def count_distinct_values(values: list[Any], type: Type) -> int:
    """The number of different values."""
    return len(set(map(ascending_key, values)))


# Spark fails if a total of ints overflows on the way, and a decimal total is slow: it adds up 21 bits at a time.
_BITS = {"shiftright($0, 42)": 2**42, "shiftright($0, 21) & 2097151": 2**21, "$0 & 2097151": 1}


def _exact_total_sql(site: Site) -> str:
    type = site.types[0]
    if site.dialect == "duckdb":
        return "AGGREGATE(sum($0))"
    if type.kind == "decimal":
        # Spark's total has room for ten more digits, and is fastest up to 18.
        return "AGGREGATE(sum($0))" if type.precision >= 8 else f"AGGREGATE(sum(CAST($0 AS DECIMAL(8, {type.scale}))))"
    return " + ".join(f"CAST(AGGREGATE(sum({part})) AS DECIMAL(19, 0)) * {unit}" for part, unit in _BITS.items())


def float_total_sql(site: Site, total: str = "AGGREGATE(sum($0))") -> str:
    # An infinity or NaN among the values decides the total, whatever became of the others on the way.
    special = f"AGGREGATE(sum(CASE WHEN NOT {site.finite('$0')} THEN $0 END))"
    if site.has_frame and site.dialect == "duckdb":
        # A frame's segment tree skips the rows that a filter drops, but not nulls.
        special = f"AGGREGATE(sum($0) FILTER (WHERE NOT {site.finite('$0')}))"
    failure = "FAIL('overflow: the sum does not fit a float')"
    return f"CASE WHEN NOT {site.finite(total)} THEN coalesce({special}, {failure}) ELSE {total} END"


def _total_sql(site: Site) -> str:
    if site.types[0] == FLOAT:
        return float_total_sql(site)
    if site.is_running and site.dialect == "spark" and site.types[0] == INT:
        return "AGGREGATE(sum($0))"  # Each total on the way is a result, so Spark may well fail when one overflows.
    total = _exact_total_sql(site)
    if site.result != INT or site.in_window:
        return f"RESULT({total})"
    ways = [f"TRY_CAST({total} AS BIGINT)"]
    if site.dialect == "spark" and site.types[0] == INT:
        # Most totals need no decimal.
        high, middle, low = (f"try_multiply(AGGREGATE(sum({part})), {unit})" for part, unit in _BITS.items())
        ways.insert(0, f"try_add(try_add({high}, {middle}), {low})")
    # The engine's own error would name no phase. This costs a test for each group, but in a window one for each row.
    return f"coalesce({', '.join(ways)}, {int_overflow_sql(total)})"


def int_overflow_sql(total: str) -> str:
    return f"FAIL('overflow: ', {total}, ' does not fit an int')"


def float_total(values: list[float]) -> float:
    special = [value for value in values if not math.isfinite(value)]
    try:
        return sum(special) if special else math.fsum(values)
    except OverflowError:
        raise JobError("overflow: the sum does not fit a float") from None


def exact_total(values: list[Any]) -> Any:
    return sum(values) if isinstance(values[0], int) else reduce(EXACT_DECIMALS.add, values)


@aggregator("sum(x: number) -> number", total_type, sql=_total_sql, parts=(_SUM,), is_total=True, rounds=True)
def sum_values(values: list[Any], type: Type) -> Any:
    """The total: exact for ints and decimals. A total of decimals has 38 digits."""
    if not values:
        return None
    if type.kind == "float":
        return float_total(values)
    total = exact_total(values)
    return fit_int(int(total)) if type.kind == "int" else fit_decimal(Decimal(total), type.precision, type.scale)


def _extreme(function: str) -> Callable[[Site], str]:
    def sql(site: Site) -> str:
        if site.dialect == "spark" and is_nested(site.result):
            return f"AGGREGATE({function}_by($0, {comparable_sql(site, '$0', site.result)}))"
        return f"AGGREGATE({function}($0))"

    return sql


@aggregator("min(x: T) -> T", same_type, sql=_extreme("min"), parts=(("min", "min"),), ignores_repeats=True)
def smallest_value(values: list[Any], type: Type) -> Any:
    """The value that sorts first."""
    return min(values, key=ascending_key, default=None)


@aggregator("max(x: T) -> T", same_type, sql=_extreme("max"), parts=(("max", "max"),), ignores_repeats=True)
def largest_value(values: list[Any], type: Type) -> Any:
    """The value that sorts last."""
    return max(values, key=ascending_key, default=None)


def _mean_sql(site: Site) -> str:
    if site.types[0] == FLOAT and site.in_window and site.dialect == "duckdb":
        return float_total_sql(site, "AGGREGATE(avg($0))")  # Each aggregate of a window has a tree of its own.
    if site.types[0] == FLOAT:
        return f"{float_total_sql(site)} / AGGREGATE(count($0))"
    total = float_sql(site, _exact_total_sql(site), decimal_type(MAX_PRECISION, site.types[0].scale))
    return f"{total} / AGGREGATE(count($0))"


@aggregator("mean(x: number) -> float", _statistic_type, sql=_mean_sql, parts=(_SUM, _COUNT), rounds=True)
def mean_value(values: list[Any], type: Type) -> float | None:
    """The sum divided by the count. Ints are added without overflow."""
    if not values:
        return None
    total = float_total(values) if isinstance(values[0], float) else exact_total(values)
    if isinstance(total, Decimal):
        total = fit_decimal(total, MAX_PRECISION, -int(total.as_tuple().exponent))
    return float(total) / len(values)


def halfway_sql(low: str, high: str) -> str:
    return f"CASE WHEN {low} = {high} THEN {low} ELSE {low} / 2 + {high} / 2 END"


def _median_sql(site: Site) -> str:
    number = float_sql(site, "$0", site.types[0])
    if site.dialect == "duckdb":
        return f"AGGREGATE(median({number}))"
    if site.has_frame:
        # Spark's percentiles take no frame.
        low, high = (f"get(_sorted, (array_size(_sorted) - {less}) DIV 2)" for less in (1, 0))
        return site.let("_sorted", f"sort_array(AGGREGATE(collect_list({number})))", halfway_sql(low, high))
    # Spark's own median adds half the gap to the lower value, which rounds twice and makes NaN of an infinity.
    low, high = (f"AGGREGATE(percentile_disc(0.5) WITHIN GROUP (ORDER BY {number} {way}))" for way in ("ASC", "DESC"))
    return halfway_sql(low, high)


@aggregator(
    "median(x: number) -> float",
    _statistic_type,
    sql=_median_sql,
    of_counts="median of counts",
    of_neighbours="median between",
    keeps_values=True,
)
def median_value(values: list[Any], type: Type) -> float | None:
    """The middle value, or halfway between the two in the middle."""
    if not values:
        return None
    ordered = sorted(map(float, values), key=ascending_key)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return low if low == high else low / 2 + high / 2


def _exact_digits(type: Type, share: float) -> int | None:
    """The most decimal places that a quantile of ints or decimals can have. Rounding to them undoes a float's error."""
    digits = type.scale - int(Decimal(repr(share)).as_tuple().exponent)
    return digits if type != FLOAT and digits <= _SAFE_DIGITS else None


def share_sql(site: Site) -> str:
    return f"CAST('{site.literals[1]!r}' AS DOUBLE)"


def interpolated_sql(low: str, high: str, position: str) -> str:
    """The value at a position, from 0, that lies between those of two sorted values."""
    part = f"({position} - floor({position}))"
    return f"CASE WHEN {low} = {high} THEN {low} ELSE {low} * (1 - {part}) + {high} * {part} END"


def _quantile_sql(site: Site) -> str:
    number = float_sql(site, "$0", site.types[0])
    if site.dialect == "duckdb":
        value = f"AGGREGATE(quantile_cont({number}, {share_sql(site)}))"
    else:
        # Spark's own percentile makes NaN of an infinity.
        position = f"(array_size(_sorted) - 1) * {share_sql(site)}"
        low, high = (f"get(_sorted, CAST({way}({position}) AS INT))" for way in ("floor", "ceil"))
        between = interpolated_sql(low, high, position)
        value = site.let("_sorted", f"sort_array(AGGREGATE(collect_list({number})))", between)
    return exact_quantile_sql(site, value, site.types[0])


def exact_quantile_sql(site: Site, value: str, type: Type) -> str:
    if (digits := _exact_digits(type, site.literals[1])) is None:
        return value
    rounded = f"floor(_value * 1e{digits} + 0.5) / 1e{digits}"
    return site.let(
        "_value", value, f"CASE WHEN abs(_value) < 1e{_SAFE_DIGITS - digits} THEN {rounded} ELSE _value END"
    )


@aggregator(
    "quantile(x: number, share: literal float) -> float",
    _statistic_type,
    sql=_quantile_sql,
    of_counts="quantile of counts",
    of_neighbours="quantile between",
    keeps_values=True,
    rounds=True,
)
def quantile_value(values: list[Any], type: Type, share: float) -> float | None:
    """The value that far along the sorted values, from 0 to 1. Between two it is interpolated, as in `median`."""
    if not values:
        return None
    ordered, position = sorted(values, key=ascending_key), (len(values) - 1) * share
    return quantile_between(ordered[math.floor(position)], share, ordered[math.ceil(position)], len(values))


def quantile_between(lower: Any, share: float, upper: Any, count: int) -> float:
    low, high, part = float(lower), float(upper), (count - 1) * share % 1
    value = low if low == high else low * (1 - part) + high * part
    if isinstance(lower, float):
        return value
    scale = -int(Decimal(lower).as_tuple().exponent)
    digits = _exact_digits(decimal_type(MAX_PRECISION, scale), share)
    if digits is None or abs(value) >= 10 ** (_SAFE_DIGITS - digits):
        return value
    return math.floor(value * 10.0**digits + 0.5) / 10.0**digits


def _spread_sql(function: str) -> Callable[[Site], str]:
    def sql(site: Site) -> str:
        spread = f"AGGREGATE({function}({float_sql(site, '$0', site.types[0])}))"
        if site.types[0] != FLOAT:
            return spread
        return (
            f"CASE WHEN AGGREGATE(count($0)) < 2 THEN NULL WHEN {site.finite(spread)} THEN {spread} "
            f"WHEN AGGREGATE(bool_and({site.finite('$0')})) THEN FAIL('overflow: the variance does not fit a float') "
            "ELSE CAST('nan' AS DOUBLE) END"
        )

    return sql


@aggregator(
    "variance(x: number) -> float",
    _statistic_type,
    sql=_spread_sql("var_samp"),
    parts=(("moments", "variance of moments"),),
    rounds=True,
)
def sample_variance(values: list[Any], type: Type) -> float | None:
    """The sample variance. Null for fewer than two values."""
    from statistics import variance

    numbers = [float(value) for value in values]
    if len(numbers) < 2:
        return None
    if not all(map(math.isfinite, numbers)):
        return math.nan
    try:
        return variance(numbers)
    except OverflowError:
        raise JobError("overflow: the variance does not fit a float") from None


@aggregator(
    "stddev(x: number) -> float",
    _statistic_type,
    sql=_spread_sql("stddev_samp"),
    parts=(("moments", "stddev of moments"),),
    rounds=True,
)
def standard_deviation(values: list[Any], type: Type) -> float | None:
    """The sample standard deviation. Null for fewer than two values."""
    variance = sample_variance(values, type)
    return variance and math.sqrt(variance)


@aggregator(
    "corr(x: number, y: number) -> float",
    lambda argument: FLOAT if argument == POINT else None,
    sql=correlation_sql,
    parts=(("comoments", "corr of comoments"),),
    rounds=True,
)
def correlation(points: list[dict[str, Any]], type: Type) -> float | None:
    """Pearson's correlation, over the rows that have both. Null for fewer than two, or if `x` or `y` never changes."""
    return Comoments(points).correlation()


def _duckdb_collect(site: Site) -> str:
    if not site.descending:
        return "coalesce(list_sort(AGGREGATE(list($0) FILTER (WHERE $0 IS NOT NULL))), [])"
    keys = (f"{key} {'DESC' if down else 'ASC'}" for key, down in zip(site.arguments(1), site.descending, strict=True))
    return f"coalesce(AGGREGATE(list($0 ORDER BY {', '.join(keys)}, $0) FILTER (WHERE $0 IS NOT NULL)), [])"


def _spark_collect(site: Site) -> str:
    if not site.descending and not is_nested(site.types[0]):
        return "sort_array(AGGREGATE(collect_list($0)))"
    keys = [*site.arguments(1), comparable_sql(site, "$0", site.types[0])]
    entry = site.unless_null(spark_sortable("$0", keys), "$0")
    return spark_sorted(f"AGGREGATE(collect_list({entry}))", [*site.descending, False])


@aggregator(
    "collect(x: T order by ...) -> list<T>",
    lambda argument: list_type(argument) if argument else None,
    duckdb=_duckdb_collect,
    spark=_spark_collect,
    keeps_values=True,
    is_never_null=True,
)
def collect_values(values: list[Any], type: Type) -> list[Any]:
    """The values as a list. Ties, or a missing `order by`, are ordered by `x`."""
    return list(values)
