"""Finds the table that a command line names, in a lake, a database or a workbook, and its columns."""

from __future__ import annotations

import os
import re
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from foldc.check import check_text
from foldc.model.errors import JobError, UsageError
from foldc.model.specs import Input, Pipeline
from foldc.model.wording import without_passwords
from foldc.runtime.io.registry import READ_FORMATS
from foldc.runtime.io.storage.files import file_at, storage_of
from foldc.runtime.io.storage.table_folders import ICEBERG_METADATA
from foldc.runtime.io.tables.delta import Delta
from foldc.runtime.io.tables.iceberg import Iceberg
from foldc.runtime.io.tables.protocol import BoundTable, TableFormat, TableRun
from foldc.runtime.io.tables.sqlite import Sqlite
from foldc.runtime.io.tables.xlsx import Xlsx
from foldc.source import CompileError
from foldc.tools.init.data import Data, path_from
from foldc.tools.init.guesses import Starter
from foldc.tools.init.nested import stored_starter

_SQLITE_SIGNATURE = b"SQLite format 3\0"


class FoundTable(NamedTuple):
    format: TableFormat
    # A name, or a resolved path.
    location: str

    def location_from(self, folder: Path) -> str:
        """As a pipeline in that folder would give it."""
        if not self.format.is_path(self.location):
            return self.location
        path = path_from(folder, Data(self.location, [], []))
        return path if self.format.is_path(path) else f"./{path}"


def find_table(
    text: str, *, sheet: str | None = None, table: str | None = None, default_table: str = ""
) -> FoundTable | None:
    """From a path that shows what it holds, or a table as a `read` spells it. None for anything else."""
    call = re.fullmatch(r"(\w+)\(.*\)", text, re.DOTALL)
    if call and call[1] in READ_FORMATS and READ_FORMATS[call[1]].is_table:
        format, location = _as_spelled(text)
    else:
        format, location = _format_at(text), text
    for option, value in {"sheet": sheet, "table": table}.items():
        if value is not None and not (format and option in format.read_options):
            raise UsageError(f"--{option} is not for {text}")
        if format and value:
            format = format.replace(**{option: value})
    if format is None:
        return None
    if isinstance(format, Sqlite) and not format.table and default_table:
        format = format.replace(table=default_table)
    if isinstance(format, Sqlite) and not format.table:
        raise UsageError(f'{text} is a SQLite database; name its table, as in \'sqlite("{text}", table = "NAME")\'')
    return FoundTable(format, storage_of(location).resolved(location) if format.is_path(location) else location)


def _as_spelled(text: str) -> tuple[TableFormat | None, str]:
    try:
        spec = check_text(f"read {text} {{ any: text }} -> print", Path("table.fold")).plan.sources[0].spec
    except CompileError as error:
        first = error.diagnostics[0]
        raise UsageError(f"{without_passwords(text)}: {'; '.join(filter(None, [first.message, first.hint]))}") from None
    assert isinstance(spec.format, TableFormat)
    # Without params, a template differs from its text only by its doubled braces.
    return spec.format.bound(str.format), spec.path.format()


def _format_at(path: str) -> TableFormat | None:
    storage = storage_of(path)
    if (entry := storage.entry(storage.resolved(path))) and entry.kind == "file":
        if path.lower().endswith((".xlsx", ".xlsm")):
            return Xlsx()
        if ICEBERG_METADATA.fullmatch(os.path.basename(path)):
            return Iceberg()
        with file_at(storage.resolved(path)).open() as stream:
            return Sqlite() if stream.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE else None
    log = entry and storage.entry(f"{storage.resolved(path)}/_delta_log/")
    return Delta() if log and log.kind == "folder" else None


def describe_table(found: FoundTable, header: bool | None = None) -> Starter:
    """A sheet's cells are all read, and `header` says whether it has one. Other tables know their columns."""
    format, location = found
    format.require_libraries()
    if isinstance(format, Xlsx):
        from foldc.tools.init.sheets import sheet_starter

        starter = sheet_starter(format, location, header)
    else:
        with closing(TableRun(Pipeline("", ".", (), (), ()), {}, os.getcwd(), storage_of)) as run:
            columns = format.table_columns(BoundTable(format, location, run))
        if columns is None:
            raise JobError(f"{format.label(location)} does not exist")
        starter = stored_starter(Input("", format, "", ()), [columns])
    if not starter.spec.declared:
        raise JobError(f"{format.label(location)} has no column that a pipeline could declare")
    return starter
