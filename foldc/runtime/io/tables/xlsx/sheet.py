"""Opens one sheet for reading, and shows it to the CSV reader, which finds its header and its rows of data."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.streams import reading_errors
from foldc.runtime.io.storage.files import file_at, storage_of
from foldc.runtime.io.tables.protocol import TableRun
from foldc.runtime.io.tables.xlsx.cells import cell_text
from foldc.runtime.io.tables.xlsx.package import workbook_errors
from foldc.runtime.io.tables.xlsx.workbook import Workbook

_NEEDS_QUOTES = re.compile(r"[^\w ./+\\-]|^ ")
_LINE_BREAKS = re.compile(r"[\r\n]+")


def workbook_bytes(path: str) -> bytes | None:
    """None if there is no such file."""
    if storage_of(path).entry(path) is None:
        return None
    with reading_errors(shown_path(path)), file_at(path).open() as stream:
        return stream.read()


def bytes_as_read(run: TableRun, path: str) -> bytes | None:
    """The one snapshot of a workbook that all the run's reads see."""
    return run.shared(("workbook to read", path), lambda: workbook_bytes(path))


def was_read_otherwise(run: TableRun, path: str, content: bytes | None) -> bool:
    """Whether the run has read a workbook, and found other bytes than these."""
    return run.has(("workbook to read", path)) and bytes_as_read(run, path) != content


def named_sheet(names: Iterable[str], wanted: str) -> str | None:
    """Spreadsheets ignore the case of a sheet's name."""
    return next((name for name in names if name.casefold() == wanted.casefold()), None)


def sheet_choices(path: str, names: Iterable[str]) -> str:
    return f"{shown_path(path)} has the sheets " + ", ".join(f'"{name}"' for name in names)


class Sheet:
    """To the CSV reader it is a `StoredFile` with one line for each row."""

    def __init__(self, file: str, content: bytes, name: str, cells: Any) -> None:
        self.path = f"sheet {name} of {shown_path(file)}"
        self._file, self._content, self._name, self._cells = file, content, name, cells

    def rows(self) -> Iterator[list[Any]]:
        """From row 1 and column A on."""
        margin = [None] * (self._cells.start or (0, 0))[1]
        return (margin + row for row in self._cells.iter_rows(preserve_errors=True, empty_as_none=True))

    def uncalculated_cells(self) -> list[tuple[str, int]]:
        """Calamine gives these as empty."""
        with workbook_errors(self._file):
            return list(Workbook(io.BytesIO(self._content)).uncalculated_cells(self._name))

    def open(self) -> IO[bytes]:
        return io.BytesIO("".join(map(csv_line, self.rows())).encode())


def csv_line(row: Iterable[Any]) -> str:
    return ",".join([_field(cell) if cell.__class__ is str else cell_text(cell) for cell in row]) + "\n"


def _field(text: str) -> str:
    return '"' + _LINE_BREAKS.sub(" ", text).replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


class SheetCsv(Csv):
    """Takes the lines of a `Sheet` as they are needed."""

    def lines(self, file: Any) -> Iterator[str]:
        return map(csv_line, file.rows())


@contextmanager
def rows_for_lines() -> Iterator[None]:
    """Rewords the CSV reader's errors."""
    try:
        yield
    except JobError as error:
        raise JobError(
            re.sub(r"(, |as on )line (?=[0-9])", r"\1row ", str(error)).replace("this line ", "this row ")
        ) from None


def open_sheet(path: str, content: bytes, name: str | None, *, may_lack: bool = False) -> Sheet | None:
    """Without a name, the only sheet that is not hidden. None only if it `may_lack` the sheet."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with workbook_errors(path), CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if name or sheet.visible == SheetVisibleEnum.Visible]
        if name is None and len(names) != 1:
            raise JobError(f'{sheet_choices(path, names)}; choose one, with sheet = "NAME"')
        if found := named_sheet(names, name or names[0]):
            return Sheet(path, content, found, book.get_sheet_by_name(found, load_merged_cells=False))
    if may_lack:
        return None
    raise JobError(f'{sheet_choices(path, names)}, and no sheet "{name}"')
