"""How SQLite's loose types meet the language's. A column's declared type is only a hint, so each value is checked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from types import NoneType
from typing import Any

import pyarrow
import pyarrow.compute

from foldc.model.text_values import FINITE_GRAMMAR
from foldc.model.types import BOOL, DATE, FLOAT, INT, MAX_PRECISION, TEXT, TIMESTAMP, Type, decimal_type
from foldc.runtime.arrow.types import arrow_type
from foldc.runtime.io.tables.databases.database import DatabaseColumn
from foldc.runtime.io.tables.databases.values import parsed
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.exact import Conversion, as_number, require

# SQLite's own rules, in their order. Any other declared type has the affinity NUMERIC.
_AFFINITIES = {"INT": "INTEGER", "CHAR|CLOB|TEXT": "TEXT", "BLOB|^$": "BLOB", "REAL|FLOA|DOUB": "REAL"}
_HINTS = {
    "^BOOL": BOOL,
    "^(DATETIME|TIMESTAMP)": TIMESTAMP,
    "^DATE": DATE,
    "INT": INT,
    "REAL|FLOA|DOUB|^NUM|^DEC": FLOAT,
}
# The kinds that each affinity stores without turning them into something else.
_STORED_KINDS = {
    "INTEGER": ("int", "bool"),
    "REAL": ("int", "float", "decimal"),
    "TEXT": ("text", "date", "timestamp", "decimal"),
    "NUMERIC": ("int", "float", "decimal"),
    "BLOB": (),
}
_NEW = {TEXT: "TEXT", INT: "INTEGER", FLOAT: "REAL", BOOL: "BOOLEAN", DATE: "DATE", TIMESTAMP: "TIMESTAMP"}
_PYTHON_TYPES = {TEXT: str, INT: int, FLOAT: float}


def column_of(name: str, label: str) -> DatabaseColumn:
    declared = label.upper()
    affinity = next((each for words, each in _AFFINITIES.items() if re.search(words, declared)), "NUMERIC")
    sizes = re.fullmatch(r"(?:DECIMAL|NUMERIC) *\( *(\d+) *(?:, *(\d+) *)?\)", declared)
    precision, scale = map(int, sizes.groups("0")) if sizes else (0, 0)
    if 0 < precision <= MAX_PRECISION and scale <= precision:
        return DatabaseColumn(name, label, decimal_type(precision, scale), affinity, scale)
    type = next((each for words, each in _HINTS.items() if re.search(words, declared)), TEXT)
    return DatabaseColumn(name, label or "untyped", type, affinity)


def type_name(type: Type) -> str | None:
    return f"DECIMAL({type.precision}, {type.scale})" if type.kind == "decimal" else _NEW.get(type)


def can_write(column: DatabaseColumn, type: Type) -> bool:
    if column.base == "NUMERIC" and column.type not in (FLOAT, TEXT):
        return False
    return type_name(type) is not None if column.base == "BLOB" else type.kind in _STORED_KINDS[column.base]


def array_of(name: str, type: Type, values: Sequence[Any]) -> Any:
    """A value that is not of the declared type is read by its text."""
    found = {value.__class__ for value in values} - {NoneType}
    if found <= {_PYTHON_TYPES.get(type)}:
        return pyarrow.array(values, arrow_type(type))
    if bytes in found:
        raise TableError(f"column `{name}`: a value is a BLOB, which {type} cannot hold; a view could give its hex")
    if type == BOOL and found == {int} and {*values} <= {0, 1, None}:
        return pyarrow.array(values, "int8").cast("bool")
    texts = pyarrow.array(values if found == {str} else list(map(_text_of, values)), "string")
    return texts if type == TEXT else parsed(name, type, texts)


def _text_of(value: Any) -> str | None:
    if value is None:
        return None
    text = str(value)
    return f"{Decimal(text):f}" if "e" in text and isinstance(value, float) else text


def encoder(column: DatabaseColumn, type: Type) -> Conversion:
    if type.kind in ("int", "decimal"):
        return partial(_exact_numbers, column)
    if type == FLOAT:
        return _without_nan
    if type == TEXT and column.base == "NUMERIC":
        return _without_numerals
    return _spelled if type in (DATE, TIMESTAMP) else lambda values: values


def _exact_numbers(column: DatabaseColumn, numbers: Any) -> Any:
    """SQLite has no decimals, so one is a float, which must give it back, unless the column keeps texts."""
    if column.limit is not None:
        as_number(numbers, arrow_type(column.type))
    if pyarrow.types.is_integer(numbers.type):
        return as_number(numbers, pyarrow.float64()) if column.base == "REAL" else numbers
    if column.base in ("TEXT", "BLOB"):
        return pyarrow.array([None if each is None else f"{each:f}" for each in numbers.to_pylist()], "string")
    floats = as_number(numbers, pyarrow.float64())
    # SQLite stores a whole float as the int that it is, which above 2 ** 53 may not be the one that it spells.
    large = pyarrow.compute.greater(pyarrow.compute.abs(floats), 2.0**53)
    if floats.filter(large).to_pylist() != numbers.filter(large).to_pylist():
        raise ValueError
    return floats


def _without_nan(floats: Any) -> Any:
    """It would be stored as null."""
    require(pyarrow.compute.invert(pyarrow.compute.is_nan(floats)))
    return floats


def _without_numerals(texts: Any) -> Any:
    """Such as `007`, which would be stored as 7."""
    is_numeral = pyarrow.compute.match_substring_regex(texts, rf"(?i)^[\s\v]*{FINITE_GRAMMAR}[\s\v]*$")
    require(pyarrow.compute.invert(is_numeral))
    return texts


def _spelled(times: Any) -> Any:
    """As SQLite's own functions spell them."""
    return pyarrow.compute.replace_substring(times.cast("string"), ".000000", "")
