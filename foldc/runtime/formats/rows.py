"""The exact readers: they define what an input file means, on every target."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, assert_never

from foldc.model.specs import Input
from foldc.model.types import TEXT, Type
from foldc.runtime.formats.csv_layout import find_csv_layout
from foldc.runtime.formats.csv_rows import CsvRowReader
from foldc.runtime.formats.json_rows import jsonl_rows
from foldc.runtime.formats.parquet import parquet_rows
from foldc.runtime.formats.rejects import Reject, refuse_row
from foldc.runtime.formats.text import input_lines, line_rows


def declared_columns(spec: Input) -> list[tuple[str, Type]]:
    """The columns that come from the file: neither `_` nor the source column."""
    columns = [column for column in spec.columns if column]
    return columns or ([("line", TEXT)] if spec.format == "lines" else [])


def source_name(file: Path) -> str:
    """The value of the source column."""
    return os.fsencode(file.name).decode(errors="backslashreplace")


def file_rows(spec: Input, file: Path, reject: Reject) -> Iterator[tuple[Any, ...]]:
    """One file's rows, without the source column. Text is read in one pass, so the file may be a pipe."""
    name = str(file)
    match spec.format:
        case "csv":
            layout, lines = find_csv_layout(spec, name, input_lines(file, spec.encoding))
            return CsvRowReader(spec, layout).rows(name, lines, reject, layout.head_lines + 1)
        case "jsonl":
            return jsonl_rows(spec, name, input_lines(file, spec.encoding), reject)
        case "lines":
            return line_rows(name, spec.encoding, input_lines(file, spec.encoding), reject)
        case "parquet":
            return parquet_rows(spec, file)
        case _:
            assert_never(spec.format)


def read_rows(spec: Input, files: Sequence[Path], reject: Reject | None = None) -> Iterator[tuple[Any, ...]]:
    """The checked rows of the files, in order. A bad row goes to `reject`, or without one raises JobError."""
    for file in map(Path, files):
        rows = file_rows(spec, file, reject or refuse_row)
        if spec.source is None:
            yield from rows
        else:
            source = (source_name(file),)
            yield from (row + source for row in rows)
