"""The aggregates that `sum(distinct x)` and the like stand for. A partial aggregate of each is its different values."""

from __future__ import annotations

from typing import Any

from foldc.functions.aggregates import (
    distinct_count_sql,
    float_total_sql,
    int_overflow_sql,
    mean_value,
    spark_distinct_sql,
    sum_values,
    total_type,
)
from foldc.functions.conversions import float_sql
from foldc.functions.definition import aggregator
from foldc.functions.lists import distinct_items, sort_list
from foldc.functions.ordering import comparable_sql, spark_sortable, spark_sorted
from foldc.functions.site import Site, is_nested
from foldc.model.types import FLOAT, INT, MAX_PRECISION, Type, decimal_type, list_type

_DISTINCT: dict[str, Any] = {"ignores_repeats": True, "internal": True}


def _wide_type(site: Site) -> Type:
    return FLOAT if site.types[0] == FLOAT else decimal_type(MAX_PRECISION, site.types[0].scale)


def _total_sql(site: Site) -> str:
    wide = "DOUBLE" if site.types[0] == FLOAT else str(_wide_type(site))
    if site.dialect == "spark" and site.in_window:
        added = f"(_total, _value) -> CAST(coalesce(_total + _value, _value) AS {wide})"
        total = f"aggregate(CAST({spark_distinct_sql(site)} AS ARRAY<{wide}>), CAST(NULL AS {wide}), {added})"
    else:
        total = f"AGGREGATE(sum(DISTINCT {site.pick('$0', f'CAST($0 AS {wide})')}))"
    return float_total_sql(site, total) if site.types[0] == FLOAT else total


def _sum_sql(site: Site) -> str:
    total = _total_sql(site)
    if site.result != INT:
        return f"RESULT({total})"
    return f"coalesce(TRY_CAST({total} AS BIGINT), {int_overflow_sql(total)})"


@aggregator("sum distinct(x: number) -> number", total_type, sql=_sum_sql, rounds=True, **_DISTINCT)
def sum_of_distinct(values: list[Any], type: Type) -> Any:
    return sum_values(distinct_items(values), type)


def _mean_sql(site: Site) -> str:
    return f"{float_sql(site, _total_sql(site), _wide_type(site))} / {distinct_count_sql(site)}"


@aggregator("mean distinct(x: number) -> float", lambda argument: FLOAT, sql=_mean_sql, rounds=True, **_DISTINCT)
def mean_of_distinct(values: list[Any], type: Type) -> float | None:
    return mean_value(distinct_items(values), type)


def _spark_collect(site: Site) -> str:
    if not is_nested(site.types[0]):
        is_plain = site.types[0] != FLOAT
        return f"sort_array({'AGGREGATE(collect_set($0))' if is_plain else spark_distinct_sql(site)})"
    entry = spark_sortable("_item", [comparable_sql(site, "_item", site.types[0])])
    return spark_sorted(site.each(spark_distinct_sql(site), "_item", entry), [False])


@aggregator(
    "collect distinct(x: T) -> list<T>",
    lambda argument: list_type(argument) if argument else None,
    duckdb="coalesce(list_sort(AGGREGATE(list(DISTINCT $0) FILTER (WHERE $0 IS NOT NULL))), [])",
    spark=_spark_collect,
    keeps_values=True,
    is_never_null=True,
    **_DISTINCT,
)
def collect_distinct(values: list[Any], type: Type) -> list[Any]:
    return sort_list(distinct_items(values))
