"""The `xlsx` format: a sheet of a workbook."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar

from foldc.model.formats import Templated, Validator, option
from foldc.model.specs import Input
from foldc.model.types import TEXT
from foldc.runtime.io.formats.csv_options import CsvOptions
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.sink import DataSink, Destination
from foldc.runtime.io.tables.protocol import BoundTable, TableFormat


class Xlsx(TableFormat, Spelling):
    """The options of `Spelling` are for cells that hold text."""

    name = "xlsx"
    libraries: ClassVar[Mapping[str, str]] = {"python_calamine": "python-calamine>=0.12"}
    write_options: ClassVar[Mapping[str, Validator]] = {"sheet": Templated(TEXT)}
    refused_clauses: ClassVar[Mapping[str, str]] = {
        "append": 'read the sheet with missing = "empty", and write its `union` with the new rows',
        "merge on": "keep the rows in a table, and write the sheet from that",
        "bin by": "use `order by`, or write each sheet by itself",
    }

    # With None, the workbook's only sheet.
    sheet: str | None = option(None, Templated(TEXT))
    # As in CSV.
    header: bool = option(True, CsvOptions.read_options["header"])
    preamble: bool = option(False, CsvOptions.read_options["preamble"])
    skip: int = option(0, CsvOptions.read_options["skip"])
    footer: int | None = option(None, CsvOptions.read_options["footer"])

    @property
    def by_position(self) -> bool:
        return not self.header

    def open_source(self, spec: Input, table: BoundTable) -> FileSource | None:
        from foldc.runtime.io.tables.xlsx.source import sheet_source

        shape = {name: getattr(self, name) for name in ("header", "preamble", "skip", "footer", "null")}
        return sheet_source(spec, table, self.sheet, shape)

    def open_sink(self, destination: Destination, table: BoundTable) -> DataSink:
        from foldc.runtime.io.tables.xlsx.sink import SheetSink

        return SheetSink(destination, table, self.sheet)

    def identity(self, table: BoundTable) -> Hashable:
        return table.location, (self.sheet or "").casefold()

    def label(self, location: str) -> str:
        return f"sheet {self.sheet} of " * bool(self.sheet) + super().label(location)

    def table_name(self, location: str) -> str:
        return self.sheet or super().table_name(location)
