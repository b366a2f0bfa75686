"""The `xlsx` format: a sheet of a workbook."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar

from foldc.model.formats import Templated, Validator, option
from foldc.model.types import TEXT
from foldc.runtime.io.tables.protocol import TableFormat


class Xlsx(TableFormat):
    name = "xlsx"
    write_options: ClassVar[Mapping[str, Validator]] = {"sheet": Templated(TEXT)}
    refused_clauses: ClassVar[Mapping[str, str]] = {
        "append": 'read the sheet with missing = "empty", and write its `union` with the new rows',
        "merge on": "keep the rows in a table, and write the sheet from that",
        "bin by": "use `order by`, or write each sheet by itself",
    }

    sheet: str | None = option(None, Templated(TEXT))

    def identity(self, location: str) -> Hashable:
        return location, (self.sheet or "").casefold()

    def label(self, location: str) -> str:
        return f"sheet {self.sheet} of " * bool(self.sheet) + super().label(location)

    def table_name(self, location: str) -> str:
        return self.sheet or super().table_name(location)
