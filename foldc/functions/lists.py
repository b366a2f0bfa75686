"""Lists and records"""

from __future__ import annotations

from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.formatting_sql import positive_zero_sql
from foldc.functions.ordering import ascending_key, comparable_sql, spark_sortable, spark_sorted
from foldc.functions.site import Site, is_nested, item_of, quoted
from foldc.functions.texts import slice_of, slice_sql
from foldc.functions.times import AnyTime, add_months_to, days_from_to, shifted_time
from foldc.model.errors import JobError
from foldc.model.types import INT_MAX

_MAX_INDEX = 2**31 - 2
MAX_RANGE = 1_000_000
_TOO_LONG = f"is longer than the limit of {MAX_RANGE:,} items"
_RANGE_STEPS = {"day": (1, "days"), "week": (7, "days"), "month": (1, "months"), "year": (12, "months")}


def _list_sql(site: Site) -> str:
    return site.list_of(*site.arguments()) if site.types else f"RESULT({site.list_of()})"


@builtin("list(items: T...) -> list<T>", sql=_list_sql, strict=False)
def make_list(*items: Any) -> list[Any]:
    """A list of the items, which may be null."""
    return list(items)


def _record_sql(site: Site) -> str:
    fields = (f"{quoted(name)}, ${index}" for index, (name, _) in enumerate(site.result.fields))
    return f"RESULT(RECORD({', '.join(fields)}))"


@builtin(
    "record(first: T, more: T...) -> record",
    sql=_record_sql,
    extras=lambda site: (tuple(name for name, _ in site.result.fields),),
    strict=False,
    internal=True,
)
def make_record(*values: Any) -> dict[str, Any]:
    return dict(zip(values[-1], values[:-1], strict=True))


def _index_sql(site: Site) -> str:
    element = site.pick("list_extract", "try_element_at")
    position = site.literals.get(1)
    if position is not None:
        position = max(-_MAX_INDEX, min(position, _MAX_INDEX))
        return f"{element}($0, {position + (position >= 0)})"
    if site.dialect == "duckdb":
        return f"{element}($0, $1 + CAST($1 BETWEEN 0 AND {_MAX_INDEX} AS BIGINT))"
    from_one = f"CASE WHEN $1 BETWEEN -{_MAX_INDEX} AND {_MAX_INDEX} THEN $1 + CAST($1 >= 0 AS INT) END"
    return f"{element}($0, TRY_CAST({from_one} AS INT))"


@builtin("index(items: list<T>, position: int) -> T", sql=_index_sql)
def list_item(items: list[Any], position: int) -> Any:
    """The item at a position from 0, or from the end if it is negative. Null when out of range."""
    return items[position] if -len(items) <= position < len(items) else None


@builtin(
    "field(record: T, name: literal text) -> field",
    sql=lambda site: f"FIELD($0, {quoted(site.literals[1])})",
    result=lambda site: dict(site.types[0].fields)[site.literals[1]],
    inline="{0}[{1}]",
)
def record_field(record: dict[str, Any], name: str) -> Any:
    """A field of a record."""
    return record[name]


@builtin("length(items: list<T>) -> int", duckdb="len($0)", spark="RESULT(array_size($0))", inline="len({0})")
def list_length(items: list[Any]) -> int:
    """The number of items, nulls too."""
    return len(items)


def _duckdb_contains(site: Site) -> str:
    # DuckDB may give false for a null item.
    found = "list_contains($0, $1)"
    return found if 1 in site.literals else site.unless_null(found, "$1")


@builtin(
    "contains(items: list<T>, item: T) -> bool",
    duckdb=_duckdb_contains,
    spark="array_position($0, $1) > 0",
)
def list_contains(items: list[Any], item: Any) -> bool:
    """Whether an item equals this one."""
    return ascending_key(item) in map(ascending_key, items)


def _concat_lists_sql(site: Site) -> str:
    lists = ", ".join(site.arguments())
    return site.pick(site.unless_null(f"list_concat({lists})"), f"concat({lists})")


@builtin("concat(first: list<T>, more: list<T>...) -> list<T>", sql=_concat_lists_sql)
def concat_lists(*lists: list[Any]) -> list[Any]:
    """The lists one after another, or null if any is null."""
    return [item for items in lists for item in items]


@builtin(
    "slice(items: list<T>, start: int) -> list<T>",
    "slice(items: list<T>, start: int, length: int) -> list<T>",
    duckdb=lambda site: slice_sql(site, "list_slice($0, {first}, {first} - 1 + {count})", "len($0)"),
    spark=lambda site: slice_sql(site, "slice($0, {first}, {count})", "array_size($0)"),
)
def list_slice(items: list[Any], start: int, length: int | None = None) -> Any:
    """Up to `length` items from `start`, which counts from 0, or from the end if it is negative."""
    return slice_of(items, start, length)


def _spark_sort(site: Site) -> str:
    item = item_of(site.result)
    if not is_nested(item):
        return "array_sort($0)"
    return spark_sorted(
        site.each("$0", "_item", spark_sortable("_item", [comparable_sql(site, "_item", item)])), [False]
    )


@builtin("sort(items: list<T>) -> list<T>", duckdb="list_sort($0, 'ASC', 'NULLS LAST')", spark=_spark_sort)
def sort_list(items: list[Any]) -> list[Any]:
    """The items in ascending order, nulls last."""
    return sorted(items, key=ascending_key)


@builtin("reverse(items: list<T>) -> list<T>", duckdb="list_reverse($0)", spark="reverse($0)", inline="{0}[::-1]")
def reverse_list(items: list[Any]) -> list[Any]:
    """The items from last to first."""
    return items[::-1]


@builtin(
    "distinct(items: list<T>) -> list<T>",
    duckdb="list_filter($0, lambda _item, _index: list_position($0, _item) = _index)",
    spark=lambda site: f"array_distinct({positive_zero_sql(site, '$0', site.result)})",
)
def distinct_items(items: list[Any]) -> list[Any]:
    """The first of each set of equal items, in their order."""
    return list({ascending_key(item): item for item in items}.values())


def _decided_by(value: str, otherwise: str) -> str:
    return f"CASE WHEN list_contains($0, {value}) THEN {value} WHEN list_count($0) = len($0) THEN {otherwise} END"


@builtin("any(conditions: list<bool>) -> bool", duckdb=_decided_by("true", "false"), spark="exists($0, _item -> _item)")
def any_is_true(conditions: list[bool | None]) -> bool | None:
    """As `or` over the items: true if one is, and otherwise null if one is null. False for an empty list."""
    return True if True in conditions else None if None in conditions else False


@builtin("all(conditions: list<bool>) -> bool", duckdb=_decided_by("false", "true"), spark="forall($0, _item -> _item)")
def all_are_true(conditions: list[bool | None]) -> bool | None:
    """As `and` over the items: false if one is, and otherwise null if one is null. True for an empty list."""
    return False if False in conditions else None if None in conditions else True


def _range_sql(site: Site) -> str:
    start = site.literals.get(0)
    last_start = INT_MAX - MAX_RANGE
    most = f"least($0, {last_start}) + {MAX_RANGE}" if start is None else str(min(start, last_start) + MAX_RANGE)
    # The test is inside the call, since engines compute a call on constants while they plan, wherever it stands.
    end = f"CASE WHEN $1 > {most} THEN FAIL('range(', $0, ', ', $1, {quoted(f') {_TOO_LONG}')}) ELSE $1 END"
    return site.pick(
        f"range($0, {end})", f"CASE WHEN $1 <= $0 THEN RESULT(array()) ELSE RESULT(sequence($0, {end} - 1, 1L)) END"
    )


@builtin("range(start: int, end: int) -> list<int>", sql=_range_sql, fails=True)
def int_range(start: int, end: int) -> list[int]:
    """The ints from `start` up to but not including `end`. More than 1,000,000 fail the run."""
    if end - start > MAX_RANGE:
        raise JobError(f"range({start}, {end}) {_TOO_LONG}")
    return list(range(start, end))


def _check_range_unit(site: Site) -> None:
    if site.literals[2] not in _RANGE_STEPS:
        raise ValueError(f"the unit must be one of {', '.join(_RANGE_STEPS)}")


def _date_range_sql(site: Site) -> str:
    size, unit = _RANGE_STEPS[site.literals[2]]
    if unit == "months":
        span = "(year($1) - year($0)) * 12 + month($1) - month($0)"
    else:
        span = site.pick("CAST($1 AS DATE) - CAST($0 AS DATE)", "datediff($1, $0)")
    steps = site.quotient(f"({span})", str(size))
    if site.literals[2] == "day":
        failure = f"FAIL('date_range(', $0, ', ', $1, {quoted(f') {_TOO_LONG}')})"
        steps = f"CASE WHEN {span} > {MAX_RANGE} THEN {failure} ELSE {span} END"
    count = f"CAST(_step * {size} AS INT)"
    if site.dialect == "duckdb":
        times = site.each(f"range({steps} + 1)", "_step", f"$0 + to_{unit}({count})")
        return f"RESULT(list_filter({times}, lambda _time: _time < $1))"
    interval = f"make_ym_interval(0, {count})" if unit == "months" else f"make_dt_interval({count})"
    times = site.each(f"sequence(0, greatest({steps}, 0))", "_step", f"$0 + {interval}")
    return site.unless_null(f"RESULT(filter({times}, _time -> _time < $1))")


@builtin(
    "date_range(start: date, end: date, unit: literal text) -> list<date>",
    "date_range(start: timestamp, end: timestamp, unit: literal text) -> list<timestamp>",
    sql=_date_range_sql,
    check=_check_range_unit,
    fails=lambda site: site.literals[2] == "day",
)
def time_range(start: AnyTime, end: AnyTime, unit: str) -> list[AnyTime]:
    """Each "day", "week", "month" or "year" from `start` up to but not including `end`. Months count from `start`, so
    31 January goes on to 28 February and 31 March. More than 1,000,000 days fail the run."""
    size, kind = _RANGE_STEPS[unit]
    span = (end.year - start.year) * 12 + end.month - start.month if kind == "months" else days_from_to(start, end)
    if span // size > MAX_RANGE:
        raise JobError(f"date_range({start}, {end}) {_TOO_LONG}")
    shifted = add_months_to if kind == "months" else shifted_time
    return [time for count in range(0, span + 1, size) if (time := shifted(start, count, kind)) < end]
