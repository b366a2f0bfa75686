"""Iceberg's types, to and from the language's."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from pyiceberg import types
from pyiceberg.schema import Schema
from pyiceberg.table.name_mapping import MappedField, NameMapping

from foldc.model.types import BOOL, DATE, FLOAT, NULL, TEXT, TIMESTAMP, Type
from foldc.runtime.io.formats.parquet_schema import (
    Form,
    Stored,
    stored_decimal,
    stored_integer,
    stored_list,
    stored_map,
    stored_record,
)

_EPOCH = datetime(1970, 1, 1)
_READ_AS: dict[str, tuple[Type, Form]] = {
    "string": (TEXT, ""),
    "binary": (TEXT, "bytes"),
    "fixed": (TEXT, "bytes"),
    "uuid": (TEXT, "uuid"),
    "time": (TEXT, "time"),
    "float": (FLOAT, ""),
    "double": (FLOAT, ""),
    "boolean": (BOOL, ""),
    "date": (DATE, ""),
    "timestamp": (TIMESTAMP, "us"),
    "timestamptz": (TIMESTAMP, "us"),
    "timestamp_ns": (TIMESTAMP, "ns"),
    "timestamptz_ns": (TIMESTAMP, "ns"),
    "unknown": (NULL, ""),
}
_WRITTEN_AS: dict[str, types.IcebergType] = {
    "text": types.StringType(),
    "int": types.LongType(),
    "float": types.DoubleType(),
    "bool": types.BooleanType(),
    "date": types.DateType(),
    "timestamp": types.TimestampType(),
}


def table_columns(schema: Schema, name_mapping: NameMapping | None = None) -> list[Stored]:
    """`name_mapping` gives the names of the columns in files that have no field ids."""
    names = dict(_mapped_names(name_mapping.root if name_mapping else []))
    return [_stored(field, names) for field in schema.fields]


def _mapped_names(fields: list[MappedField]) -> Iterator[tuple[int | None, tuple[str, ...]]]:
    for field in fields:
        yield field.field_id, tuple(field.names)
        yield from _mapped_names(field.fields)


def _stored(field: types.NestedField, names: dict[int | None, tuple[str, ...]]) -> Stored:
    name, label = field.name, str(field.field_type)
    match field.field_type:
        case types.StructType() as record:
            stored, label = stored_record(name, [_stored(part, names) for part in record.fields]), "struct"
        case types.ListType() as items:
            stored, label = stored_list(name, _stored(items.element_field, names)), "list"
        case types.MapType() as pairs:
            stored, label = stored_map(name, _stored(pairs.key_field, names), _stored(pairs.value_field, names)), "map"
        case types.DecimalType() as decimal:
            stored = stored_decimal(name, decimal.precision, decimal.scale)
        case types.IntegerType() | types.LongType():
            stored = stored_integer(name, 32 if label == "int" else 64, signed=True)
        case _:
            stored = Stored(name, *_READ_AS.get(label.partition("[")[0], (None, "")))
    return stored._replace(label=label, id=field.field_id, file_names=names.get(field.field_id, ()))


def python_value(value: Any, column: Stored) -> Any:
    """Manifests have dates and times as counts, and a UUID as bytes."""
    if isinstance(value, bytes) and column.form == "uuid":
        return UUID(bytes=value)
    if not isinstance(value, int) or not (column.form or column.type == DATE):
        return value
    if column.type == DATE:
        return _EPOCH.date() + timedelta(days=value)
    time = _EPOCH + timedelta(microseconds=value // 1000 if column.form == "ns" else value)
    return time.time() if column.form == "time" else time


def iceberg_type(type: Type, ids: Iterator[int]) -> types.IcebergType:
    """As a new column has it, with `ids` for its parts. That of a record of all the columns holds a table's fields."""
    if type.kind == "record":
        return types.StructType(
            *(types.NestedField(next(ids), name, iceberg_type(of, ids)) for name, of in type.fields)
        )
    if type.item:
        return types.ListType(next(ids), iceberg_type(type.item, ids), element_required=False)
    return types.DecimalType(type.precision, type.scale) if type.kind == "decimal" else _WRITTEN_AS[type.kind]
