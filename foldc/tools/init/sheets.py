"""Finds the options and the columns of a sheet, by showing its cells to what does so for CSV."""

from __future__ import annotations

import re
from tempfile import TemporaryDirectory
from typing import Any

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.value_hints import AMBIGUOUS_NUMBER
from foldc.runtime.io.storage.files import file_at
from foldc.runtime.io.tables.xlsx import Xlsx
from foldc.runtime.io.tables.xlsx.cells import cell_text
from foldc.runtime.io.tables.xlsx.sheet import csv_line, open_sheet, workbook_bytes
from foldc.tools.init.guesses import Starter
from foldc.tools.init.tables import csv_starter


def sheet_starter(format: Xlsx, path: str, header: bool | None) -> Starter:
    from python_calamine import CellError

    content = workbook_bytes(path)
    if content is None or not (sheet := open_sheet(path, content, format.sheet)):
        raise JobError(f"{shown_path(path)} does not exist")
    errors: set[str] = set()

    def shown(cell: Any) -> Any:
        if isinstance(cell, CellError):
            errors.add(cell.value)
            return None
        # In a number cell, the point of 1.234 cannot stand between thousands.
        return f"{cell:.4f}" if isinstance(cell, float) and AMBIGUOUS_NUMBER.fullmatch(cell_text(cell)) else cell

    with TemporaryDirectory(prefix="foldc-init-") as folder:
        with open(copy := f"{folder}/sheet.csv", "w", encoding="utf-8", newline="") as file:
            file.writelines(csv_line(map(shown, row)) for row in sheet.rows())
        try:
            starter = csv_starter(Csv(), [file_at(copy)], header)
        except JobError as error:
            raise JobError(str(error).replace(shown_path(copy), sheet.path)) from None
    options = {name: value for name, value in vars(starter.spec.format).items() if name in format.read_options}
    starter.set(format=format.replace(**options))
    starter.notes = [re.sub("^Line ", "Row ", note) for note in starter.notes]
    if errors:
        starter.set_options(null=(*options.get("null", ()), *sorted(errors)))
        starter.notes.append("Some cells hold errors, which the null option reads as missing values.")
    return starter
