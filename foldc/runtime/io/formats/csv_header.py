"""Reads a record of a CSV file as its header, and words what is wrong if none fits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.io.formats.csv_records import CsvDialect
from foldc.runtime.io.formats.records import text_format
from foldc.runtime.io.formats.rejects import RowFault, shown_value
from foldc.runtime.io.formats.text import check_decoded, header_key

LONGEST_HEADER_LINES = 100
# The position of a declared column that the file does not hold.
ABSENT = -1


class Header(NamedTuple):
    """A record, read as a header."""

    text: str
    dialect: CsvDialect
    keys: list[str]
    # For each declared column.
    positions: tuple[int, ...]
    missing: frozenset[str]
    repeated: str | None

    @property
    def found(self) -> int:
        return len(self.positions) - len(self.missing)


def numbered_keys(keys: list[str]) -> list[str]:
    """The second of a name is `name_2`, and a nameless first field `column1`, unless the header has that too."""
    seen: Counter[str] = Counter()
    taken, numbered = set(keys), []
    for position, key in enumerate(keys, 1):
        seen[key] += 1
        own = f"column{position}" if not key else key if seen[key] == 1 else f"{key}_{seen[key]}"
        numbered.append(key if own in taken else own)
    return numbered


def _as_header(spec: Input, dialect: CsvDialect, text: str) -> Header:
    dialect = dialect.spaced_in([text])
    keys = [header_key(dialect.unquote(field)) for field in dialect.split(text) or ()]
    numbered = numbered_keys(keys) if any(keys) else keys
    wanted = {name: header_key(name) for name, _ in spec.declared}
    found = {
        name: numbered.index(key) for name, key in wanted.items() if key in numbered and name not in spec.from_folder
    }
    ambiguous = (
        name
        for name, key in wanted.items()
        if name in found and keys.count(key) > 1 and (f"{key}_2" in keys or f"{key}_2" not in wanted.values())
    )
    positions = tuple(found.get(name, ABSENT) for name in wanted)
    return Header(text, dialect, keys, positions, frozenset(wanted.keys() - found), next(ambiguous, None))


def _best(headers: list[Header]) -> Header:
    return max(headers, key=lambda header: (header.found, len(header.keys)))


@lru_cache(maxsize=256)
def _one_line_header(spec: Input, dialects: tuple[CsvDialect, ...], text: str) -> tuple[Header, bool]:
    """A line's best reading, and whether the lines below it could give a better one."""
    headers = [_as_header(spec, dialect, text) for dialect in dialects]
    best = _best(headers)
    return best, bool(best.missing.difference(spec.from_folder)) and not all(header.keys for header in headers)


def header_at(spec: Input, dialects: tuple[CsvDialect, ...], line: str, below: Iterator[str]) -> Header:
    header, may_go_on = _one_line_header(spec, dialects, line.rstrip("\r\n"))
    if not may_go_on:
        return header
    records = ((dialect, dialect.finish(line, islice(copy(below), LONGEST_HEADER_LINES))) for dialect in dialects)
    return _best([header, *(_as_header(spec, dialect, text) for dialect, (text, fields, _) in records if fields)])


def missing_header(spec: Input, name: str, optional: frozenset[str], nearest: tuple[int, Header] | None) -> JobError:
    """`nearest` is the line that holds the most declared names, with its number."""
    names = [column[0] for column in spec.file_columns if column]
    if nearest is None:
        return JobError(f"{name} is empty: it has no header with the columns {', '.join(names)}")
    number, header = nearest
    missing = [column for column in names if column in header.missing - optional] or names
    return JobError(
        f"{name}, line {number}: the header has no column {', '.join(missing)}\n"
        f"  header: {shown_value(header.text)}\n  {_header_advice(spec, header, missing)}"
    )


def _header_advice(spec: Input, header: Header, missing: list[str]) -> str:
    try:
        check_decoded(header.text, text_format(spec).encoding)
    except RowFault as fault:
        return fault.reason
    if "\0" in header.text:
        order = "le" if header.text.index("\0") % 2 else "be"
        return f'It holds zero bytes, as UTF-16 does; name the encoding of the file, as in encoding = "utf-16-{order}".'
    if re.match(r'\s*(\[\s*(\{|$)|\{\s*("|$))', header.text):
        return "It looks like JSON; read it with `read json`."
    if separator := _other_separator(header.text, missing):
        return f"Its names stand apart with separator = {shown_value(separator)}."
    if not header.keys:
        return 'Its quotes are out of place; if they mean nothing in this file, read it with quote = "".'
    if not header.found:
        other = ", and a separator other than , ; TAB or | needs separator" * (not vars(spec.format).get("separator"))
        return f"A file without one needs header = false{other}."
    return f"If some files lack a column, give it a default, as in `{missing[0]}: TYPE = null`."


def _other_separator(text: str, names: list[str]) -> str | None:
    wanted = set(map(header_key, names))
    for mark in dict.fromkeys(re.findall(r'[^\w"]+', text)):
        if mark in text.strip() and wanted <= {header_key(field.strip('"')) for field in text.split(mark)}:
            return mark.strip(" ") or mark  # type: ignore[no-any-return]
    return None
