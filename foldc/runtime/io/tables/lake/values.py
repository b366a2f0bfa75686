"""Turns the partition values, defaults and statistics that a library gives into values of the declared types."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from foldc.model.text_values import parse_value
from foldc.model.types import Type
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.tables.lake.snapshot import Bounds


def declared_scalar(value: Any, type: Type) -> Any:
    """Raises UnicodeError for bytes that are no text."""
    match value, type.kind:
        case None, _:
            return None
        case datetime(), _:
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        case date(), "timestamp":
            return datetime.combine(value, time())
        case time(), _:
            return value.isoformat().rstrip("0") if value.microsecond else value.isoformat()
        case bytes(), _:
            return value.decode()
        case _, "text":
            return str(value)
        case _, "float":
            return float(value)
        case _, "decimal":
            return parse_value(f"{Decimal(value):f}", type)
    return value


def declared_bounds(bounds: Bounds, column: Stored, type: Type) -> Bounds | None:
    """None if the value is null in all rows."""
    if bounds.is_all_null:
        return None
    # Writers leave NaN out of a float's bounds, and round them. Only plain text sorts as it is stored.
    if type.kind != "float" and not (type.kind == "text" and column.form):
        with suppress(ValueError, OverflowError):
            least, greatest = (declared_scalar(end, type) for end in bounds[:2])
            return bounds._replace(least=least, greatest=greatest)
    return Bounds(may_be_null=bounds.may_be_null)
