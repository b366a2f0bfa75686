"""Lists and records"""

from __future__ import annotations

from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.formatting_sql import positive_zero_sql
from foldc.functions.ordering import ascending_key, comparable_sql, spark_sortable, spark_sorted
from foldc.functions.site import Site, is_nested, item_of, quoted
from foldc.functions.texts import slice_of, slice_sql

_MAX_INDEX = 2**31 - 2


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
