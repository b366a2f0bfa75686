"""The SQL that turns Parquet columns, as Spark reads them, into the declared types."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from foldc.model.types import DATE, NULL, TIMESTAMP, Type
from foldc.runtime.engines.spark.sql_text import spark_name, spark_string, spark_type
from foldc.runtime.io.formats.parquet_schema import CALENDARS_AGREE_FROM, TIME_BOUNDS, Stored, stored_field


def is_read_alike(stored: Stored, is_nested: bool = False) -> bool:
    """Whether Spark reads the column, and as the exact reader does."""
    if stored.form in ("uuid", "time") or stored.label == "halffloat" or (is_nested and stored.form == "ns"):
        return False
    return all(is_read_alike(part, True) for part in stored.parts)


def _fields(value: str, stored: Stored, declared: Type) -> Iterator[tuple[str, str, Stored, Type]]:
    """Each declared field of a record: its name, its SQL, and what it is stored and declared as."""
    for name, type in declared.fields:
        if field := stored_field(stored.parts, name):
            yield name, f"{value}.{spark_name(field.physical_name)}", field, type


def _items(value: str, stored: Stored) -> str:
    return f"map_entries({value})" if stored.form == "map" else value


def declared_value(value: str, stored: Stored, declared: Type, depth: int = 0) -> str:
    if stored.type == NULL:
        value = "NULL"
    elif declared.item:
        item = declared_value(f"item_{depth}", stored.parts[0], declared.item, depth + 1)
        value = f"transform({_items(value, stored)}, item_{depth} -> {item})"
    elif declared.kind == "record":
        members = (
            f"{spark_string(name)}, {declared_value(field, part, type, depth)}"
            for name, field, part, type in _fields(value, stored, declared)
        )
        value = f"CASE WHEN {value} IS NOT NULL THEN named_struct({', '.join(members)}) END"
    elif declared.kind == "float":
        # This keeps conditions from the file's statistics, which leave NaN out.
        value = f"CAST({value} AS DOUBLE) + 0D"
    elif stored.form == "ns":
        value = f"timestamp_micros({value} DIV 1000 - IF({value} % 1000 < 0, 1, 0))"
    return f"CAST({value} AS {spark_type(declared)})"


def value_faults(
    value: str, stored: Stored, declared: Type, old_kinds: Collection[str], depth: int = 0
) -> Iterator[str]:
    """Conditions under which a value that fits by the schema is one that the exact reader refuses."""
    if declared.kind in old_kinds and stored.type != NULL and stored.form != "ns":
        yield f"unix_date(CAST({value} AS DATE)) < {CALENDARS_AGREE_FROM[declared.kind]}"
    if stored.type == DATE:
        yield "unix_date({}) NOT BETWEEN {} AND {}".format(value, *TIME_BOUNDS[""])
    elif stored.type == TIMESTAMP and stored.form != "ns":
        yield "unix_micros(CAST({} AS TIMESTAMP)) NOT BETWEEN {} AND {}".format(value, *TIME_BOUNDS["us"])
    elif stored.form == "bytes":
        # Only UTF-8 comes back unchanged from a Java string.
        yield f"CAST(regexp_replace(CAST({value} AS STRING), '^', '') AS BINARY) <> {value}"
    elif declared.item and stored.parts:
        for fault in value_faults(f"item_{depth}", stored.parts[0], declared.item, old_kinds, depth + 1):
            yield f"exists({_items(value, stored)}, item_{depth} -> {fault})"
    else:
        for _, field, part, type in _fields(value, stored, declared):
            yield from value_faults(field, part, type, old_kinds, depth)
