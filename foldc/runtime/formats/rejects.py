"""Bad input rows: how they are reported, and the file that collects them."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from foldc.model.errors import JobError

REJECTS_HEADER = ("file", "line", "column", "reason", "row")


class BadRow(NamedTuple):
    file: str
    # The line on which the row starts, from 1.
    line: int
    # Empty when the fault is not in one column.
    column: str
    reason: str
    text: str


Reject = Callable[[BadRow], None]


class RowFault(Exception):
    """What is wrong with a row, before its place is known."""

    def __init__(self, column: str, reason: str) -> None:
        self.column = column
        self.reason = reason


def shown_value(text: str) -> str:
    """Input text for a message: quoted, short, and with nothing that a terminal would obey or hide."""
    quoted = json.dumps(text[:200], ensure_ascii=False) + ("..." if len(text) > 200 else "")
    return "".join(letter if letter.isprintable() else _escaped_letter(letter) for letter in quoted)


def _escaped_letter(letter: str) -> str:
    return ascii(letter)[1:-1].replace("\\udc", "\\x")


def refuse_row(row: BadRow) -> None:
    """The `Reject` of an input without `rejects`."""
    column = f", column {row.column}" if row.column else ""
    shown = "" if row.text.count("\n") > 20 else f"\n  row: {shown_value(row.text)}"
    raise JobError(
        f"{row.file}, line {row.line}{column}: {row.reason}{shown}\n"
        '  To set bad rows aside and go on, read with rejects = "path".'
    )


class RejectsFile:
    """Writes bad rows as CSV. Bytes that could not be decoded are spelled `\\xe9`."""

    def __init__(self, path: Path | str, header: bool = True) -> None:
        self.count = 0
        self._file = open(path, "w", encoding="utf-8", newline="")  # noqa: SIM115
        self._writer = csv.writer(self._file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        if header:
            self._file.write(",".join(REJECTS_HEADER) + "\n")

    def add(self, row: BadRow) -> None:
        self.count += 1
        self._writer.writerow(
            re.sub("[\ud800-\udfff]", lambda match: _escaped_letter(match[0]), part) if isinstance(part, str) else part
            for part in row
        )

    def __enter__(self) -> RejectsFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
