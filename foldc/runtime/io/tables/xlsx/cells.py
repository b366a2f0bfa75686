"""The values of the language in cells, both ways. A cell holds a float, a text, a bool or an error."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from xml.sax.saxutils import escape

from foldc.model.text_values import format_value
from foldc.model.types import FLOAT, TEXT, Type
from foldc.runtime.io.formats.json_values import field_parser
from foldc.runtime.io.formats.rejects import shown_value
from foldc.runtime.io.formats.scalars import Spelling

# What a spreadsheet shows of a number, and keeps of one that is typed.
_DIGITS = 15
# Above this, a float no longer tells neighbouring whole numbers apart.
_EXACT_WHOLE = 2**53
# In UTF-16 code units.
_LONGEST_TEXT = 32_767
# By whether a workbook counts from 1904: day zero, and the first day on which all spreadsheets agree.
_CALENDARS = {
    False: (datetime(1899, 12, 30), datetime(1900, 3, 1)),
    True: (datetime(1904, 1, 1), datetime(1904, 1, 2)),
}
# What XML cannot hold or would change, and what would be read as the escape of that.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def column_letters(index: int) -> str:
    """`A` for 0."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def cell_text(cell: Any) -> str:
    """A value from calamine in the plain forms of CSV. A number has the digits that a spreadsheet shows."""
    match cell:
        case None:
            return ""
        case str():
            return cell
        case bool():
            return str(cell).lower()
        case int() | float():
            is_whole = abs(cell) <= _EXACT_WHOLE and cell == int(cell)
            return str(int(cell)) if is_whole else f"{cell:.{_DIGITS}g}"
        case date() | time():
            return str(cell)
        case timedelta():
            hours, rest = divmod(abs(cell), timedelta(hours=1))
            return f"{'-' * (cell < timedelta())}{hours:02}{str(rest)[1:]}"
        case _:
            return str(cell.value)


def cell_reader(spelling: Spelling, type: Type) -> Callable[[Any], Any]:
    """From calamine's value to one of the type. Raises ValueError with the whole reason."""
    from python_calamine import CellError

    as_typed, as_plain = (str if type == TEXT else field_parser(each, type) for each in (spelling, Spelling()))
    # A number may be a date only by the read's formats, as 20260301 is.
    as_number = as_typed if type.kind in ("date", "timestamp") else as_plain
    nulls = set(spelling.null)

    def read(cell: Any) -> Any:
        kind = cell.__class__
        if cell is None or (kind is float and type == FLOAT and not nulls):
            return cell
        if (text := cell if kind is str else cell_text(cell)) in nulls:
            return None
        if kind is CellError:
            raise ValueError(f'it holds the error {text}; to read that as null, add null = ["{text}"]')
        if kind is float and type == FLOAT:
            return cell
        if kind is float and abs(cell) > _EXACT_WHOLE:
            raise ValueError(f"{text} has lost its last digits in a number cell; enter it as text, or declare a float")
        try:
            return (as_typed if kind is str else as_number if kind is float else as_plain)(text)
        except ValueError as error:
            raise ValueError(f"{shown_value(text)} {error}") from None

    return read


def text_xml(text: str) -> str:
    """The rest of a cell's element after its reference and style. An inline string is never a formula."""
    if len(text) > _LONGEST_TEXT // 2 and (length := len(text.encode("utf-16-le")) // 2) > _LONGEST_TEXT:
        raise ValueError(f"its text has {length:,} characters, and a cell holds {_LONGEST_TEXT:,}")
    escaped = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(text))
    return f' t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is></c>'


def number_format(type: Type) -> str | None:
    """How a spreadsheet is to show a column. By default it would give a long int an exponent."""
    if type.kind in ("int", "decimal"):
        return "0." + "0" * min(type.scale, 30) if type.scale else "0"
    return {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}.get(type.kind)


def cell_writer(type: Type, from_1904: bool) -> Callable[[Any], str]:
    """From a value to what `text_xml` gives. One that a number cell would change is written as text."""
    zero, first = _CALENDARS[from_1904]

    def number_of(value: Any) -> object:
        match type.kind:
            case "float":
                return value if math.isfinite(value) else None
            case "int":
                return value if abs(value) < 10**_DIGITS else None
            case "decimal":
                is_held = abs(value) < 10**_DIGITS and Decimal(f"{float(value):.{_DIGITS}g}") == value
                return float(value) if is_held else None
            case "date":
                return (value - zero.date()).days if value >= first.date() else None
            case "timestamp":
                return (value - zero) / timedelta(days=1) if value >= first and not value.microsecond % 1000 else None
            case _:
                return None

    def write(value: Any) -> str:
        number = number_of(value)
        return text_xml(format_value(value, type)) if number is None else f"><v>{number!r}</v></c>"

    if type.kind == "bool":
        return lambda value: f' t="b"><v>{value:d}</v></c>'
    return text_xml if type == TEXT else write
