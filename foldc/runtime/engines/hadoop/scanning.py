"""Reads any run of whole lines of an input file in which each row is one line.

A block of plain lines is split and checked column by column. Any other goes to the exact reader, which also
words every fault.
"""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import islice, repeat
from pathlib import Path
from typing import IO, Any, NamedTuple

from foldc.model.specs import Input
from foldc.model.types import Type
from foldc.runtime.engines.hadoop.records import Batch, batch_of, block_lines, text_blocks
from foldc.runtime.formats.csv_layout import CsvLayout
from foldc.runtime.formats.csv_rows import CsvRowReader
from foldc.runtime.formats.json_rows import field_parser, jsonl_rows
from foldc.runtime.formats.rejects import Reject
from foldc.runtime.formats.rows import declared_columns, source_name
from foldc.runtime.formats.text import line_rows

_ISO_DAY = "[0-9]{4}-[0-9][0-9]-[0-9][0-9]"


class LineFile(NamedTuple):
    """An input file that may be split at any line."""

    input: str
    path: str
    # None unless it is CSV.
    layout: CsvLayout | None = None


def _plain_spelling(spec: Input, type: Type) -> tuple[str, Callable[[str], Any]] | None:
    """A grammar for the usual spellings of a type, and a built-in that reads those as the exact reader does."""
    if type.kind == "int":
        return "-?[0-9]{1,18}", int
    if type.kind == "float" and spec.decimal_mark == ".":
        return r"-?[0-9]{1,99}(?:\.[0-9]+)?", float
    if type.kind == "decimal" and spec.decimal_mark == "." and type.precision > type.scale:
        fraction = rf"\.[0-9]{{{type.scale}}}" if type.scale else ""
        return rf"(?:-(?=[0.]*[1-9]))?[0-9]{{1,{type.precision - type.scale}}}{fraction}", Decimal
    if type.kind == "date" and not spec.date_format:
        return _ISO_DAY, date.fromisoformat
    if type.kind == "timestamp" and not spec.timestamp_format:
        return _ISO_DAY + r"[ T](?:[01][0-9]|2[0-3]):[0-9][0-9]:[0-9][0-9](?:\.[0-9]{1,6})?", datetime.fromisoformat
    return None


def _column_reader(spec: Input, type: Type) -> Callable[[list[str]], Sequence[Any]]:
    """From a column's fields, none of them quoted, to its values. It raises ValueError for a bad one."""
    nulls = {"", *spec.null}

    def has_nulls(fields: list[str]) -> bool:
        return not (nulls.isdisjoint(fields) if spec.null else all(fields))

    if type.kind == "text":
        return lambda fields: [None if field in nulls else field for field in fields] if has_nulls(fields) else fields
    exact = field_parser(spec, type)
    grammar, plain = _plain_spelling(spec, type) or ("(?!)", exact)
    all_plain = re.compile(f"(?:{grammar}\n)*+").fullmatch

    def read(fields: list[str]) -> Sequence[Any]:
        present = [field for field in fields if field not in nulls] if has_nulls(fields) else fields
        values = map(plain if all_plain("\n".join(present) + "\n") else exact, present)
        return list(values) if present is fields else [None if field in nulls else next(values) for field in fields]

    return read


class _PlainCsv:
    def __init__(self, spec: Input, layout: CsvLayout) -> None:
        self._quote = spec.quote
        self._layout = layout
        self._readers = [_column_reader(spec, type) for _, type in declared_columns(spec)]

    def columns(self, block: str) -> list[Sequence[Any]] | None:
        """None unless each line is a good row without quotes."""
        separator, width, positions = self._layout.separator, self._layout.width, self._layout.positions
        if self._quote and self._quote in block:
            return None
        # Each LF becomes a field of its own, which is where it should be only if every line has the right width.
        marked = block.replace("\n", f"{separator}\n{separator}")
        fields, count = marked.split(separator), (len(marked) - len(block)) // 2
        step, end = width + 1, len(fields) - 1
        if end != count * step or fields[width::step].count("\n") != count:
            return None
        if not all(fields[0:end:step]) and f"\n{separator * (width - 1)}\n" in "\n" + block:
            return None
        try:
            return [read(fields[position:end:step]) for read, position in zip(self._readers, positions, strict=True)]
        except ValueError:
            return None


def kept_batch(path: str, kept: Sequence[int], count: int, columns: Sequence[Sequence[Any]]) -> Batch:
    """Chooses among the declared columns and the `source` column."""
    return batch_of(
        count, [columns[place] if place < len(columns) else repeat(source_name(Path(path)), count) for place in kept]
    )


def input_text(stream: IO[bytes], spec: Input) -> IO[str]:
    """As in Hadoop's line reader, CRLF and CR become LF."""
    return io.TextIOWrapper(stream, encoding=spec.encoding, errors="surrogateescape")


def scan_lines(
    spec: Input, file: LineFile, kept: Sequence[int], text: IO[str], at_start: bool, reject: Reject
) -> Iterator[Batch]:
    """The rows of `text`, which has no byte order mark. Lines are numbered from its start."""
    layout = file.layout
    plain, exact = (_PlainCsv(spec, layout), CsvRowReader(spec, layout)) if layout else (None, None)
    number = 1 + len(list(islice(text, layout.head_lines if layout and at_start else 0)))
    for block in text_blocks(text):
        columns: Sequence[Sequence[Any]] | None = None
        if block.isascii() or not re.search("[\ud800-\udfff]", block):
            if plain:
                columns = plain.columns(block)
            elif spec.format == "lines":
                columns = [block_lines(block)]
        if columns:
            lines = count = len(columns[0])
        else:
            if exact:
                rows = list(exact.rows(file.path, block_lines(block), reject, number))
            elif spec.format == "jsonl":
                rows = list(jsonl_rows(spec, file.path, block_lines(block), reject, number))
            else:
                rows = list(line_rows(file.path, spec.encoding, block_lines(block), reject, number))
            lines, count, columns = block.count("\n"), len(rows), list(zip(*rows, strict=True))
        yield kept_batch(file.path, kept, count, columns)
        number += lines
