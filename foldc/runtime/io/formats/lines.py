"""The `lines` format: each line of a file is one row of one text column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from foldc.model.formats import Columns, column_name, option
from foldc.model.specs import Input
from foldc.model.types import INT, TEXT
from foldc.runtime.io.formats.records import RecordReader, TextFormat
from foldc.runtime.io.formats.rejects import BadRow, RowFault
from foldc.runtime.io.formats.rows import Row
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.formats.text import check_decoded


class Lines(TextFormat, without=Spelling.read_options):
    name = "lines"
    extension = ".txt"
    scanned_as = "LINES"
    written_as = "line"
    line_number: str | None = option(None, column_name)

    @property
    def own_columns(self) -> Columns:
        return (("line", TEXT), (self.line_number, INT)) if self.line_number else (("line", TEXT),)

    def line_writer(self, columns: Columns) -> Callable[[Sequence[Any]], str]:
        """Any columns after the first only name the row's bin."""
        return lambda row: f"{row[0]}\n"

    def reader(self, spec: Input, name: str, layout: Any = None) -> RecordReader:
        return LineReader(spec, name, spec.from_folder)


class LineReader(RecordReader):
    def row(self, number: int, text: str, fields: list[str] | None = None) -> Row | BadRow:
        try:
            check_decoded(text, self.format.encoding)
        except RowFault as fault:
            return BadRow(self.name, number, "", fault.reason, text)
        return (text, number, *self.absent.values()) if self.format.line_number else (text, *self.absent.values())
