"""Reads the declared columns of a sheet as Arrow batches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.arrow.arrays import pyarrow_array
from foldc.runtime.arrow.types import arrow_schema
from foldc.runtime.io.formats.arrow_columns import stored_of_arrow
from foldc.runtime.io.formats.csv_header import ABSENT
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.tables.protocol import BoundTable
from foldc.runtime.io.tables.stream import fetched_source
from foldc.runtime.io.tables.xlsx.cells import cell_reader, column_letters
from foldc.runtime.io.tables.xlsx.sheet import Sheet, SheetCsv, bytes_as_read, open_sheet, rows_for_lines

_BATCH_ROWS = 8192


def sheet_source(spec: Input, table: BoundTable, name: str | None, shape: Mapping[str, Any]) -> FileSource | None:
    """`shape` has the options that it shares with CSV. As there, every declared cell is checked, used or not."""
    path = table.location
    content = bytes_as_read(table.run, path)
    sheet = content is not None and open_sheet(path, content, name, may_lack=table.format.missing == "empty")
    if not sheet:
        return None
    schema = list(map(stored_of_arrow, arrow_schema(spec.declared)))
    with rows_for_lines():
        return fetched_source(spec, table, schema, lambda _: _batches(spec, sheet, SheetCsv(separator=",", **shape)))


def _batches(spec: Input, sheet: Sheet, csv: SheetCsv) -> Iterator[Any]:
    import pyarrow

    assert isinstance(spec.format, Spelling)
    reader, records = csv.records(spec._replace(format=csv, base=sheet.path), sheet)
    columns = list(zip(spec.declared, reader.layout.positions, strict=True))
    _refuse_uncalculated(sheet, reader.head_lines, {column_letters(at) for _, at in columns if at != ABSENT})
    readers = {name: cell_reader(spec.format, type) for name, type in spec.declared}
    rows = enumerate(sheet.rows(), 1)
    data = (next(row for row in rows if row[0] == number) for number, _, _ in records)
    while batch := list(islice(data, _BATCH_ROWS)):
        arrays = []
        for (name, type), at in columns:
            values, read = [], readers[name]
            try:
                for _, row in batch:
                    values.append(read(row[at]) if 0 <= at < len(row) else reader.absent.get(name))
            except ValueError as error:
                cell = f"{column_letters(at)}{batch[len(values)][0]}"
                raise JobError(f"{sheet.path}, cell {cell}, column {name}: {error}") from None
            arrays.append(pyarrow_array(values, type))
        yield pyarrow.RecordBatch.from_arrays(arrays, schema=arrow_schema(spec.declared))


def _refuse_uncalculated(sheet: Sheet, head_rows: int, columns: set[str]) -> None:
    for letters, row in sheet.uncalculated_cells():
        if letters in columns and row > head_rows:
            raise JobError(
                f"{sheet.path}, cell {letters}{row}: its formula has yet to be calculated, so the file has no value; "
                "open the workbook in a spreadsheet and save it"
            )
