"""Writes sheets into a workbook, which is then replaced as one file. Its other sheets stay as they are."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.files import bucket_of, storage_of
from foldc.runtime.io.storage.sink import Destination
from foldc.runtime.io.tables.protocol import BoundTable
from foldc.runtime.io.tables.sink import OldTable, TableSink
from foldc.runtime.io.tables.xlsx.cells import cell_writer, column_letters, number_format, text_xml
from foldc.runtime.io.tables.xlsx.package import workbook_errors
from foldc.runtime.io.tables.xlsx.sheet import named_sheet, sheet_choices, was_read_otherwise, workbook_bytes
from foldc.runtime.io.tables.xlsx.workbook import Workbook

MOST_ROWS = 2**20
_MOST_COLUMNS = 2**14
_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\\x00-\x1f]{1,31}(?<!')")
# A spreadsheet that saves the file drops the comment, and the sheet is then no longer foldc's own.
_START = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<!-- Written by foldc -->'
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)
# A column is made as wide as the values in so many first rows, in characters, up to a limit.
_MEASURED_ROWS = 1000
_WIDEST = 60


class WorkbookFile:
    """The file that a run's sheets share. The first of their sinks takes it through each step."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.sink = storage_of(path).sink(Destination(path))
        self.sheets: list[SheetSink] = []
        self._bucket = bucket_of(path)
        self._loaded: bytes | None = None

    def load(self) -> Workbook:
        self._loaded = content = workbook_bytes(self.path)
        with workbook_errors(self.path):
            return Workbook(None if content is None else io.BytesIO(content))

    def prepare(self) -> None:
        # Someone may have saved it while the jobs ran.
        book = self.load()
        if was_read_otherwise(self.sheets[0].table.run, self.path, self._loaded):
            raise self._conflict()
        with workbook_errors(self.path):
            for sheet in self.sheets:
                sheet.check_against(sheet.found_in(book))
            for sheet in self.sheets:
                sheet.write_into(book)
            book.save(self.sink.path)
        if not self._bucket:
            self.sink.prepare()

    def commit(self) -> None:
        """Only in place of the file that was loaded, or another's sheets would be lost."""
        if self._bucket:
            content, version = self._bucket.read(self.path) or (None, None)
            new = Path(self.sink.path).read_bytes()
            if content != self._loaded or not self._bucket.commit_if(self.path, new, version):
                raise self._conflict()
        elif workbook_bytes(self.path) == self._loaded:
            self.sink.commit()
        else:
            raise self._conflict()

    def _conflict(self) -> JobError:
        return JobError(f"another run or writer changed {shown_path(self.path)} after this run had read it; try again")

    def close(self) -> None:
        self.sink.close()


class SheetSink(TableSink):
    def __init__(self, destination: Destination, table: BoundTable, name: str | None) -> None:
        super().__init__(destination, table)
        if name and not _SHEET_NAME.fullmatch(name):
            raise JobError(
                f"cannot write {self.target}: a sheet's name has at most 31 characters, none of [ ] : * ? / \\, "
                "and no apostrophe at either end"
            )
        self._wanted = name
        # As the workbook spells it.
        self._name = ""
        self._file = file = table.run.shared(
            ("workbook to write", table.location), lambda: WorkbookFile(table.location)
        )
        file.sheets.append(self)
        if len(file.sheets) > 1 and not all(sheet._wanted for sheet in file.sheets):
            raise JobError(f'several outputs write {shown_path(file.path)}; give each its own sheet = "NAME"')
        self._is_first = len(file.sheets) == 1
        self.can_roll_back = file.sink.can_roll_back

    def stage(self, scratch: str) -> None:
        if self._is_first:
            os.mkdir(folder := os.path.join(scratch, "workbook"))
            self._file.sink.stage(folder)
        super().stage(scratch)

    def old_table(self) -> OldTable | None:
        with workbook_errors(self._file.path):
            return self.found_in(self._file.load())

    def found_in(self, book: Workbook) -> OldTable | None:
        if not self._wanted and len(book.sheets) > 1:
            raise JobError(f'{sheet_choices(self._file.path, book.sheets)}; say which to write, with sheet = "NAME"')
        wanted = self._wanted or next(iter(book.sheets), "Sheet1")
        self._name = named_sheet(book.sheets, wanted) or wanted
        if not (part := book.sheets.get(self._name)):
            return None
        kinds = {link.kind for link in book.package.links(part)}
        if "worksheets/" not in part or (len(book.sheets) > 1 and kinds & {"table", "pivotTable"}):
            raise JobError(
                f"cannot replace {self.target}: it is a chart, or holds a table or pivot table that other sheets "
                "may refer to; write to a sheet of its own"
            )
        with book.package.open(part) as stream:
            return OldTable(None, stream.read(len(_START)) == _START.encode())

    def validate(self) -> None:
        super().validate()
        if self.rows >= MOST_ROWS or len(self.columns) > _MOST_COLUMNS:
            raise JobError(
                f"cannot write {self.target}: it would have {self.rows:,} rows of {len(self.columns):,} columns, and a "
                f"sheet holds {MOST_ROWS - 1:,} below its header, of {_MOST_COLUMNS:,}; write CSV or Parquet"
            )

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        for batch in self.batches():
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def write_into(self, book: Workbook) -> None:
        first = list(islice(rows := self._rows(), _MEASURED_ROWS))
        widths = (max(len(str(value)) for value in column) for column in zip(dict(self.columns), *first, strict=True))
        sizes = (
            f'<col min="{number}" max="{number}" width="{min(width, _WIDEST) + 2}" customWidth="1"/>'
            for number, width in enumerate(widths, 1)
        )
        area = f"A1:{column_letters(len(self.columns) - 1)}{self.rows + 1}"
        with open(path := os.path.join(self.work, "sheet.xml"), "w", encoding="utf-8", newline="") as file:
            file.write(f'{_START}<worksheet xmlns="{book.namespace}"><dimension ref="{area}"/>{_FROZEN_HEADER}')
            file.write(f"<cols>{''.join(sizes)}</cols><sheetData>")
            file.writelines(self._rows_xml(book, chain(first, rows)))
            file.write("</sheetData></worksheet>")
        book.put_sheet(self._name, path)

    def _rows_xml(self, book: Workbook, rows: Iterator[tuple[Any, ...]]) -> Iterator[str]:
        letters, bold = list(map(column_letters, range(len(self.columns)))), book.style(is_bold=True)
        names = (
            f'<c r="{at}1" s="{bold}"{text_xml(name)}' for at, (name, _) in zip(letters, self.columns, strict=True)
        )
        yield f'<row r="1">{"".join(names)}</row>'
        styles = [book.style(number_format(type)) for _, type in self.columns]
        writers = [cell_writer(type, book.counts_from_1904) for _, type in self.columns]
        for number, row in enumerate(rows, 2):
            cells = []
            for at, style, write, value in zip(letters, styles, writers, row, strict=True):
                try:
                    cells.append("" if value is None else f'<c r="{at}{number}" s="{style}"{write(value)}')
                except ValueError as error:
                    raise JobError(f"cannot write {self.target}, cell {at}{number}: {error}") from None
            yield f'<row r="{number}">{"".join(cells)}</row>'

    def prepare(self) -> None:
        if self._is_first:
            self._file.prepare()

    def commit(self) -> None:
        if self._is_first:
            self._file.commit()

    def roll_back(self) -> None:
        if self._is_first:
            self._file.sink.roll_back()

    def settle(self) -> None:
        if self._is_first:
            self._file.sink.settle()
