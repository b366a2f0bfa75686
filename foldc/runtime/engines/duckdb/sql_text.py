"""Names, text and types as DuckDB's SQL spells them, for the statements that are made at run time."""

from __future__ import annotations

from typing import assert_never

from foldc.model.types import Type


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_type(type: Type) -> str:
    match type.kind:
        case "text":
            return "VARCHAR"
        case "int":
            return "BIGINT"
        case "float":
            return "DOUBLE"
        case "decimal":
            return f"DECIMAL({type.precision}, {type.scale})"
        case "bool":
            return "BOOLEAN"
        case "date":
            return "DATE"
        case "timestamp":
            return "TIMESTAMP"
        case "list":
            assert type.item is not None
            return sql_type(type.item) + "[]"
        case "record":
            return "STRUCT(" + ", ".join(f"{sql_name(name)} {sql_type(field)}" for name, field in type.fields) + ")"
        case "null":
            return "INTEGER"
        case _:
            assert_never(type.kind)
