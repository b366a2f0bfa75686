"""How PostgreSQL's types meet the language's: for a new column, for a read and for a write."""

from __future__ import annotations

from functools import partial
from typing import Any

import pyarrow
import pyarrow.compute

from foldc.model.types import BOOL, DATE, FLOAT, INT, MAX_PRECISION, TEXT, TIMESTAMP, Type, decimal_type, list_type
from foldc.runtime.arrow.types import arrow_type
from foldc.runtime.io.tables.databases.database import DatabaseColumn, quoted
from foldc.runtime.io.tables.exact import Conversion, as_number, longest, require

# The types whose binary form the driver writes. Any other is read and written as text.
_NATIVE = {
    **dict.fromkeys(("int2", "int4", "int8"), INT),
    **dict.fromkeys(("float4", "float8"), FLOAT),
    **dict.fromkeys(("text", "varchar", "bpchar"), TEXT),
    **dict.fromkeys(("timestamp", "timestamptz"), TIMESTAMP),
    "numeric": decimal_type(MAX_PRECISION, 9),
    "bool": BOOL,
    "date": DATE,
}
_NUMBERS = {"int2": "int16", "int4": "int32", "int8": "int64", "float4": "float32", "float8": "float64"}
_NEW = {TEXT: "text", INT: "bigint", FLOAT: "double precision", BOOL: "boolean", DATE: "date", TIMESTAMP: "timestamp"}
# A modifier of a text or a numeric counts its header too.
_HEADER = 4


def column_of(name: str, label: str, base: str, modifier: int, is_array: bool) -> DatabaseColumn:
    """`base` is empty for a type that is not built in, and `modifier` is as in pg_attribute."""
    type, limit = _NATIVE.get(base, TEXT), None
    if base in _NATIVE and modifier >= 0:
        limit = modifier if type == TIMESTAMP else modifier - _HEADER
    if base == "numeric" and limit is not None:
        # The scale has 11 bits, and may be negative or above the precision.
        precision, limit = limit >> 16, ((limit & 0x7FF) ^ 0x400) - 0x400
        scale = min(max(limit, 0), MAX_PRECISION)
        type = decimal_type(min(max(precision - limit, 0) + scale, MAX_PRECISION), scale)
    return DatabaseColumn(name, label, list_type(type) if is_array else type, base, limit)


def type_name(type: Type) -> str | None:
    if type.item:
        item = None if type.item.item else type_name(type.item)
        return item and f"{item}[]"
    return f"numeric({type.precision}, {type.scale})" if type.kind == "decimal" else _NEW.get(type)


def is_native(column: DatabaseColumn) -> bool:
    return column.base in _NATIVE


def sent_type(column: DatabaseColumn) -> str:
    """The type in which the driver sends a column's values."""
    return (column.base if is_native(column) else "text") + "[]" * bool(column.type.item)


def can_read(column: DatabaseColumn, type: Type) -> bool:
    if type == TEXT or bool(type.item) != bool(column.type.item):
        return type == TEXT
    stored, declared = (column.type.item or column.type).kind, (type.item or type).kind
    return declared in (stored, "text") or (stored in ("int", "decimal") and declared in ("int", "decimal", "float"))


def is_fetched_as_text(column: DatabaseColumn, type: Type) -> bool:
    """Whether it is a number that has yet to be parsed."""
    declared = type.item or type
    return declared.kind == "decimal" or (declared == INT and column.base == "numeric")


def fetched_value(column: DatabaseColumn, type: Type) -> str:
    item, brackets = type.item or type, "[]" * bool(type.item)
    target = "text" if is_fetched_as_text(column, type) else _NEW[item]
    # A slice starts at 1, as the driver needs. Through its text, 0.1 stays 0.1.
    value = quoted(column.name) + "[:]" * bool(type.item) + f"::text{brackets}" * (column.base == "float4")
    return f"{value}::{target}{brackets}"


def misread_when(column: DatabaseColumn, type: Type) -> dict[str, str]:
    """Conditions on the values that the driver would give wrongly, each with the reason for refusing them."""
    name, faults = quoted(column.name), {}
    if type.item:
        faults[f"array_ndims({name}) > 1"] = "has more than one dimension; a text column would read it"
    if (type.item or type) in (DATE, TIMESTAMP):
        values = f"ANY({name})" if type.item else name
        reason = "is outside the years 1 to 9999; a text column would read it"
        faults[f"'0001-01-01' > {values} OR '10000-01-01' <= {values}"] = reason
    return faults


def encoder(column: DatabaseColumn) -> Conversion:
    held = column.type.item or column.type
    if column.base in _NUMBERS:
        return partial(as_number, target=pyarrow.type_for_alias(_NUMBERS[column.base]))
    if column.base == "numeric":
        return partial(_as_numeric, held, column.limit)
    if column.limit is not None:
        return partial(_cut_nowhere if held == TEXT else _rounded_nowhere, column.limit)
    return lambda values: values


def _as_numeric(held: Type, places: int | None, numbers: Any) -> Any:
    if pyarrow.types.is_integer(numbers.type):
        numbers = as_number(numbers, pyarrow.decimal128(MAX_PRECISION, 0))
    if places is not None and places < numbers.type.scale:
        require(pyarrow.compute.equal(pyarrow.compute.round(numbers, places), numbers))
    # The column may be wider than `held`. Then it is the server that refuses a number which is too large.
    return numbers if held.precision == MAX_PRECISION else as_number(numbers, arrow_type(held))


def _cut_nowhere(characters: int, texts: Any) -> Any:
    if longest(texts) > characters:
        raise ValueError
    return texts


def _rounded_nowhere(places: int, times: Any) -> Any:
    require(pyarrow.compute.equal(pyarrow.compute.floor_temporal(times, 10 ** (6 - places), "microsecond"), times))
    return times
