"""Delta's types, as the JSON of a table's schema has them, to and from the language's."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from foldc.model.types import BOOL, DATE, FLOAT, NULL, TEXT, TIMESTAMP, Type
from foldc.runtime.io.formats.parquet_schema import (
    Stored,
    stored_decimal,
    stored_integer,
    stored_list,
    stored_map,
    stored_record,
)

if TYPE_CHECKING:
    from deltalake import DeltaTable

# Of a decimal in the log's statistics, which many readers and writers pass through a float.
EXACT_DIGITS = 15
_INTEGER_BITS = {"byte": 8, "short": 16, "integer": 32, "long": 64}
_READ_AS = {
    "string": TEXT,
    "binary": TEXT,
    "float": FLOAT,
    "double": FLOAT,
    "boolean": BOOL,
    "date": DATE,
    "timestamp": TIMESTAMP,
    "timestamp_ntz": TIMESTAMP,
    "void": NULL,
}
_WRITTEN_AS = {"text": "string", "int": "long", "float": "double", "bool": "boolean", "timestamp": "timestamp_ntz"}


def table_columns(table: DeltaTable) -> list[Stored]:
    protocol, settings = table.protocol(), table.metadata().configuration
    can_map = protocol.min_reader_version == 2 or "columnMapping" in (protocol.reader_features or ())
    mapped_by = settings.get("delta.columnMapping.mode", "none").lower() if can_map else "none"
    return [_field(field, mapped_by) for field in json.loads(table.schema().to_json())["fields"]]


def _field(field: dict[str, Any], mapped_by: str) -> Stored:
    stored, notes = _stored(field["name"], field["type"], mapped_by), field.get("metadata") or {}
    physical_name = stored.name if mapped_by == "none" else notes["delta.columnMapping.physicalName"]
    return stored._replace(
        id=notes["delta.columnMapping.id"] if mapped_by == "id" else None, file_names=(physical_name,)
    )


def _stored(name: str, type: Any, mapped_by: str) -> Stored:
    match type:
        case {"type": "struct", "fields": fields}:
            stored = stored_record(name, [_field(field, mapped_by) for field in fields])
        case {"type": "array", "elementType": item}:
            stored = stored_list(name, _stored("", item, mapped_by))
        case {"type": "map", "keyType": key, "valueType": value}:
            stored = stored_map(name, _stored("", key, mapped_by), _stored("", value, mapped_by))
        case str() if type in _INTEGER_BITS:
            stored = stored_integer(name, _INTEGER_BITS[type], signed=True)
        case str() if type.startswith("decimal"):
            stored = stored_decimal(name, *map(int, re.findall(r"\d+", type)))
        case _:
            stored = Stored(name, _READ_AS.get(str(type)), "bytes" if type == "binary" else "")
    return stored._replace(label=type if isinstance(type, str) else type["type"])


def delta_type(type: Type) -> Any:
    """As a new column has it. That of a record of all the columns is a table's schema."""
    if type.kind == "record":
        fields = [{"name": name, "type": delta_type(of), "nullable": True, "metadata": {}} for name, of in type.fields]
        return {"type": "struct", "fields": fields}
    if type.item:
        return {"type": "array", "elementType": delta_type(type.item), "containsNull": True}
    return (
        f"decimal({type.precision},{type.scale})" if type.kind == "decimal" else _WRITTEN_AS.get(type.kind, type.kind)
    )
