"""Names, text and types as DuckDB's SQL spells them, for the statements that are made at run time."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from typing import assert_never

from foldc.model.types import Type


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def create_view(name: str, query: str) -> str:
    # Binding a view binds all those under it again, and its first use does that anyway.
    return f"CREATE OR REPLACE TEMP VIEW {sql_name(name)} WITH (DEFER_BINDING) AS\n{query}"


def path_list(paths: Iterable[str]) -> str:
    # DuckDB's patterns cannot spell a backslash, but it takes one that matches nothing for a plain path.
    return "[" + ", ".join(sql_string(path if "\\" in path else glob.escape(path)) for path in paths) + "]"


def parquet_scan(paths: Iterable[str]) -> str:
    # A file's statistics leave NaN out, and DuckDB would trust them.
    return f"read_parquet({path_list(paths)}, hive_partitioning = false, can_have_nan = true)"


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
