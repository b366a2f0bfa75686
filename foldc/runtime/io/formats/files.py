"""The `files` format: each file is one row, of its path and all its text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from foldc.model.formats import Columns
from foldc.model.specs import Input
from foldc.model.types import TEXT
from foldc.runtime.io.formats.records import Record, RecordReader, TextFormat
from foldc.runtime.io.formats.rejects import BadRow, RowFault
from foldc.runtime.io.formats.rows import Row
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.formats.streams import StoredFile
from foldc.runtime.io.formats.text import check_decoded, is_decoded


class Files(TextFormat, without=Spelling.read_options):
    name = "files"
    scanned_as = "WHOLE_FILE"
    has_lines = False
    path_column = "path"

    @property
    def own_columns(self) -> Columns:
        return (("path", TEXT), ("text", TEXT))

    def may_have_no_bytes(self, path: str) -> bool:
        return False

    def reader(self, spec: Input, name: str, layout: object = None) -> RecordReader:
        return WholeFileReader(spec, name, spec.from_folder)

    def records(self, spec: Input, file: StoredFile) -> tuple[RecordReader, Iterator[Record]]:
        return self.reader(spec, file.path), iter([(1, "".join(self.lines(file)), None)])


class WholeFileReader(RecordReader):
    def row(self, number: int, text: str, fields: list[str] | None = None) -> Row | BadRow:
        for line_number, line in enumerate(() if is_decoded(text) else re.split("\r\n|\r|\n", text), 1):
            try:
                check_decoded(line, self.format.encoding)
            except RowFault as fault:
                return BadRow(self.name, line_number, "", fault.reason, line)
        path, *from_folders = self.absent.values()
        return (path, text, *from_folders)
