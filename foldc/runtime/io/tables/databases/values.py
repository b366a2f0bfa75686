"""Converts Arrow arrays on their way from and to a database. No value is changed: one that does not fit is refused."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import pyarrow
import pyarrow.compute

from foldc.model.text_values import format_value, value_parser
from foldc.model.types import MAX_PRECISION, Type
from foldc.runtime.arrow.arrays import pyarrow_array
from foldc.runtime.arrow.types import arrow_type
from foldc.runtime.io.formats.rejects import shown_value
from foldc.runtime.io.tables.databases.database import DatabaseColumn
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.exact import Conversion, first_misfit, longest, require


def bad_value(name: str, text: str, reason: str) -> TableError:
    return TableError(f"column `{name}`: {shown_value(text)} {reason}")


def for_items(convert: Conversion, array: Any) -> Any:
    """Converts an array, or the items of an array of lists."""
    if not pyarrow.types.is_list(array.type):
        return convert(array)
    lists = pyarrow.concat_arrays([array])  # A slice has other items too.
    return pyarrow.ListArray.from_arrays(lists.offsets, convert(lists.values), mask=lists.is_null())


def parsed(name: str, type: Type, texts: Any) -> Any:
    """Texts as values of a scalar type, by the rules for a field of a CSV file. An int may end in `.00`."""
    if type.kind == "int":
        texts = pyarrow.compute.replace_substring_regex(texts, r"^(-?\d+)\.0*$", r"\1")
    with suppress(ValueError):
        return _cast_texts(texts, type)
    parse, values = value_parser(type), []
    for text in texts.to_pylist():
        try:
            values.append(None if text is None else parse(text))
        except ValueError as error:
            raise bad_value(name, text, str(error)) from None
    return pyarrow_array(values, type)


def _cast_texts(texts: Any, type: Type) -> Any:
    """Raises ValueError unless Arrow's cast is sure to be right. It wraps long decimals around, and reads hex ints."""
    if type.kind in ("int", "decimal"):
        if (digits := longest(texts)) > MAX_PRECISION:
            raise ValueError
        for exponent in "eE":
            require(pyarrow.compute.invert(pyarrow.compute.match_substring(texts, exponent)))
        if type.kind == "int" or digits + type.scale > MAX_PRECISION:
            texts = texts.cast(pyarrow.decimal256(2 * MAX_PRECISION, type.scale))
    elif type.kind not in ("date", "timestamp"):
        raise ValueError
    return texts.cast(arrow_type(type))


def encoded(column: DatabaseColumn, type: Type, encode: Conversion, array: Any) -> Any:
    """Applies the encoder of a scalar type, and names the first value that it refuses."""
    with suppress(ValueError):
        return encode(array)
    text = format_value(first_misfit(encode, array), type)
    raise bad_value(column.name, text, f"cannot be stored unchanged as {column.label}")
