"""Shows what a pipeline prints: CSV for a pipe or file, an aligned table for a person."""

from __future__ import annotations

import codecs
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from foldc.model.errors import JobError
from foldc.model.formats import Columns
from foldc.model.specs import Output

# Beyond this many bytes, the rows would have to be held in memory only to scroll past.
LARGEST_TABLE = 1_000_000


def terminal_text(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return re.sub("[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def tell(message: str) -> None:
    with suppress(OSError):  # A terminal that has gone, or a full log, does not change how the run ended.
        print("\n".join(map(terminal_text, message.split("\n"))), file=sys.stderr, flush=True)


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _csv_cells(text: str) -> list[list[str]]:
    """Reads back foldc's own CSV for display, keeping `""` apart from null, which the csv module cannot."""
    rows: list[list[str]] = [[]]
    for field, end in re.findall(r'("[^"]*(?:""[^"]*)*"|[^,\n]*)([,\n])', text):
        quoted = field.startswith('"') and field != '""'
        rows[-1].append(terminal_text(field[1:-1].replace('""', '"') if quoted else field))
        if end == "\n":
            rows.append([])
    return rows[:-1]


def aligned(rows: Sequence[Sequence[str]], columns: Columns) -> list[str]:
    """Rows of cells as the lines of a table, with numbers to the right."""
    widths = [max(map(_display_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for cell, width, (_, type) in zip(row, widths, columns, strict=True):
            spaces = " " * (width - _display_width(cell))
            cells.append(spaces + cell if type.kind in ("int", "float", "decimal") else cell + spaces)
        lines.append("  ".join(cells).rstrip(" "))
    return lines


def table_text(output: Output, csv_text: str) -> str:
    header, *rows = _csv_cells(csv_text)
    rule = ["-" * max(map(_display_width, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(aligned([header, rule, *rows], output.columns)) + "\n"


def _show_file(output: Output, path: str) -> None:
    with open(path, "rb") as file:
        if sys.stdout.isatty():
            if os.path.getsize(path) <= LARGEST_TABLE:
                sys.stdout.write(table_text(output, file.read().decode()))
            else:
                sys.stdout.writelines(terminal_text(line.decode().removesuffix("\n")) + "\n" for line in file)
        elif hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            shutil.copyfileobj(file, sys.stdout.buffer)
        else:  # A notebook's stream takes only text.
            shutil.copyfileobj(codecs.getreader("utf-8")(file), sys.stdout)


def show_printed(printed: Sequence[tuple[Output, str]]) -> None:
    """Copies each `print` from its CSV file to standard output, with a blank line between them."""
    try:
        for number, (output, path) in enumerate(printed):
            if number:
                sys.stdout.write("\n")
            if output.title:
                sys.stdout.write(f"{terminal_text(output.title)}\n")
            _show_file(output, path)
            sys.stdout.flush()
    except OSError as error:
        # What is left in the buffer would fail again as Python exits.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` has all that it wants.
            raise JobError(f"cannot print: {error.strerror}") from None
