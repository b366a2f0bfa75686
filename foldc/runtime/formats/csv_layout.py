"""Finds where a CSV file's rows start, what separates their fields, and where the declared columns are."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from itertools import islice, tee
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.formats.csv_records import CsvDialect, line_count
from foldc.runtime.formats.rejects import RowFault, shown_value
from foldc.runtime.formats.text import check_decoded

SEPARATORS = ",;\t|"
LAYOUT_SEARCH_LINES = 10_000


class CsvLayout(NamedTuple):
    separator: str
    # The number of fields in every row.
    width: int
    # The field of each declared column, `_` left out.
    positions: tuple[int, ...]
    # Title lines and the header.
    head_lines: int = 0


def csv_dialects(spec: Input) -> list[CsvDialect]:
    """The dialects to try. The decimal mark comes last, so that it loses ties."""
    separators = [spec.separator] if spec.separator else sorted(SEPARATORS, key=lambda mark: mark == spec.decimal_mark)
    return [CsvDialect(separator, spec.quote) for separator in separators if separator != spec.quote]


def header_key(name: str) -> str:
    return name.strip().casefold()


def is_blank_row(text: str, separator: str, width: int) -> bool:
    """In a file of one column, spaces alone are a value."""
    return not text.strip(separator) or (width > 1 and separator not in text and not text.strip(" \t"))


def find_csv_layout(spec: Input, name: str, lines: Iterator[str]) -> tuple[CsvLayout, Iterator[str]]:
    """The layout of the file called `name`, and its lines after the header."""
    lines, ahead = tee(lines)
    layout = _layout_by_header(spec, name, ahead) if spec.header else _layout_by_width(spec, name, ahead)
    return layout, islice(lines, layout.head_lines, None)


class _HeaderCandidate(NamedTuple):
    found: int
    width: int
    line: int
    text: str
    separator: str
    keys: list[str]


def _header_candidates(spec: Input, wanted: list[str], lines: Iterator[str]) -> Iterator[_HeaderCandidate]:
    """Each line's best reading as a header. Every line gets a turn, whatever quotes the ones above it hold."""
    dialects = csv_dialects(spec)
    for number in range(1, LAYOUT_SEARCH_LINES + 1):
        readings = []
        for dialect in dialects:
            for _, text, fields in islice(dialect.records(islice(copy(lines), 100)), 1):
                keys = [header_key(dialect.unquote(field)) for field in fields or ()]
                found = sum(key in keys for key in wanted)
                readings.append(_HeaderCandidate(found, len(keys), number, text, dialect.separator, keys))
        if next(lines, None) is None:
            return
        best = max(readings, key=lambda reading: reading[:2])
        if best.text.strip():
            yield best


def _layout_by_header(spec: Input, name: str, lines: Iterator[str]) -> CsvLayout:
    names = [column[0] for column in spec.columns if column]
    wanted = [header_key(column) for column in names]
    nearest = None
    for header in _header_candidates(spec, wanted, lines):
        if header.found == len(wanted) and header.keys:
            for column, key in zip(names, wanted, strict=True):
                if header.keys.count(key) > 1:
                    raise JobError(
                        f"{name}, line {header.line}: the header has column {column} more than once; "
                        "header = false reads columns by position"
                    )
            positions = tuple(map(header.keys.index, wanted))
            return CsvLayout(header.separator, header.width, positions, header.line - 1 + line_count(header.text))
        if nearest is None or header.found > nearest.found:
            nearest = header
    if nearest is None:
        raise JobError(f"{name} is empty: it has no header with the columns {', '.join(names)}")
    missing = [column for column, key in zip(names, wanted, strict=True) if key not in nearest.keys]
    raise JobError(
        f"{name}, line {nearest.line}: the header has no column {', '.join(missing)}\n"
        f"  header: {shown_value(nearest.text)}{_header_advice(spec, nearest)}"
    )


def _header_advice(spec: Input, nearest: _HeaderCandidate) -> str:
    try:
        check_decoded(nearest.text, spec.encoding)
    except RowFault as fault:
        return f"\n  {fault.reason}"
    if "\0" in nearest.text:
        return '\n  It holds zero bytes, as UTF-16 does; name the encoding of the file, as in encoding = "utf-16-le".'
    if not nearest.keys:
        return '\n  Its quotes are out of place; if they mean nothing in this file, read it with quote = "".'
    if nearest.found:
        return ""
    return "\n  A file without one needs header = false, and a separator other than , ; TAB or | needs separator."


def _layout_by_width(spec: Input, name: str, lines: Iterator[str]) -> CsvLayout:
    """Takes the separator that fits the earliest row, so that a bad first row can still be rejected."""
    width = len(spec.columns)
    positions = tuple(position for position, column in enumerate(spec.columns) if column)
    dialects = csv_dialects(spec)
    fits: dict[str, int] = {}
    most_fields: dict[str, int] = {}
    for dialect in dialects:
        for number, text, fields in dialect.records(islice(copy(lines), LAYOUT_SEARCH_LINES)):
            if number > min(fits.values(), default=number):
                break
            if fields is not None and not is_blank_row(text, dialect.separator, width):
                most_fields.setdefault(dialect.separator, len(fields))
                if len(fields) == width:
                    fits[dialect.separator] = number
                    break
    first = min(fits.values(), default=0)
    fitting = [separator for separator, number in fits.items() if number == first]
    rivals = [separator for separator in fitting if separator != spec.decimal_mark]
    if len(rivals) > 1 and width > 1:
        options = " or ".join(f"separator = {shown_value(separator)}" for separator in rivals)
        raise JobError(f"{name}, line {first}: more than one separator gives {width} fields; say which with {options}")
    likeliest = max(most_fields, key=most_fields.__getitem__, default=dialects[0].separator)
    return CsvLayout(fitting[0] if fitting else likeliest, width, positions)
