"""Names, text and types as Spark SQL, for the few queries that are put together while a program runs."""

from __future__ import annotations

import re
from typing import Any, assert_never

from foldc.model.text_values import format_value
from foldc.model.types import Type

# Always true. Spark moves no condition past a column or filter that holds it, and never copies one.
VOLATILE = "spark_partition_id() >= 0"


def spark_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def spark_string(text: str) -> str:
    return "'" + re.sub(r"[\x00-\x1f'\\$]", lambda match: f"\\u{ord(match[0]):04x}", text) + "'"


def spark_type(type: Type) -> str:
    match type.kind:
        case "text":
            return "STRING"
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
            return "TIMESTAMP_NTZ"
        case "list":
            assert type.item is not None
            return f"ARRAY<{spark_type(type.item)}>"
        case "record":
            return f"STRUCT<{', '.join(f'{spark_name(name)}: {spark_type(of)}' for name, of in type.fields)}>"
        case "null":
            return "VOID"
        case _:
            assert_never(type.kind)


def spark_literal(value: Any, type: Type) -> str:
    if value is None:
        text = "NULL"
    elif type.item:
        text = f"array({', '.join(spark_literal(item, type.item) for item in value)})"
    elif type.fields:
        text = f"struct({', '.join(spark_literal(value[name], of) for name, of in type.fields)})"
    else:
        text = spark_string(format_value(value, type))
    return f"CAST({text} AS {spark_type(type)})"
