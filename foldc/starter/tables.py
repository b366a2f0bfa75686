"""Finds a CSV file's separator, header and column types."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from foldc.model.errors import JobError
from foldc.model.types import (
    TEXT,
    Type,
)
from foldc.runtime.formats.csv_layout import SEPARATORS, header_key, is_blank_row
from foldc.runtime.formats.csv_records import CsvDialect
from foldc.runtime.formats.rejects import shown_value
from foldc.runtime.formats.text import input_lines
from foldc.starter.guesses import ScalarGuess, Starter, can_name, check_encoding, string_literal

NULL_SPELLINGS = frozenset(["NA", "N/A", "n/a", "NULL", "null", "\\N"])
SAMPLE_RECORDS = 200
# Text that an option would read, if the user says what it means.
HINTS = (
    (r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2,4}", "as a date, it needs date_format"),
    (r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2,4} [0-9:]+.*", "as a timestamp, it needs timestamp_format"),
    (r"-?[0-9]+,[0-9]+", 'as a number with a decimal comma, it needs decimal_mark = ","'),
)


def _is_value(text: str) -> bool:
    guess = ScalarGuess()
    guess.see(text)
    return guess.type() != TEXT


def _csv_sample(file: Path, encoding: str) -> tuple[CsvDialect, list[tuple[int, list[str]]]]:
    """The dialect under which the most rows agree on a number of fields above one, and those rows by line."""
    lines = list(islice(input_lines(file, encoding), 5 * SAMPLE_RECORDS))
    samples = []
    for separator in SEPARATORS:
        dialect = CsvDialect(separator, '"')
        records = [
            (number, [dialect.unquote(cell) for cell in cells])
            for number, text, cells in islice(dialect.records(lines), SAMPLE_RECORDS)
            if cells and text.strip(separator + " \t")
        ]
        widths = Counter(len(cells) for _, cells in records)
        width = max(widths, key=lambda each: (widths[each], each), default=0)
        samples.append((dialect, [record for record in records if len(record[1]) == width], width))
    dialect, rows, _ = max(samples, key=lambda sample: (sample[2] > 1, len(sample[1]), sample[2]))
    return dialect, rows


def _header_of(rows: list[tuple[int, list[str]]], header: bool | None) -> tuple[int, list[str]] | None:
    """The first row that is not a title, unless it looks like the ones below it."""
    place = next((place for place, (_, cells) in enumerate(rows) if 2 * sum(map(bool, cells)) > len(cells)), 0)
    cells = rows[place][1]
    years_as_names = len(set(cells)) == len(cells) and sum(bool(re.fullmatch("(19|20)[0-9]{2}", c)) for c in cells) > 1
    is_data = any(_is_value(cell) for cell in cells) and not years_as_names
    return rows[place] if (not is_data if header is None else header) else None


def _csv_batches(
    starter: Starter, file: Path, encoding: str, dialect: CsvDialect, width: int, header_line: int
) -> Iterator[list[list[str]]]:
    batch = []
    lines = islice(input_lines(file, encoding), max(0, header_line - 1), None)
    for number, text, cells in dialect.records(lines, max(1, header_line)):
        check_encoding(file, number, text, encoding)
        if number == header_line or is_blank_row(text, dialect.separator, width):
            continue
        if cells is None or len(cells) != width:
            starter.count_bad(number)
        else:
            batch.append(cells)
        if len(batch) == 8192:
            yield batch
            batch = []
    yield batch


def csv_starter(file: Path, encoding: str, header: bool | None) -> Starter:
    dialect, rows = _csv_sample(file, encoding)
    if not rows:
        raise JobError(f"{file} has no rows to take columns from")
    width = len(rows[0][1])
    header_line, names = _header_of(rows, header) or (0, [f"column{number + 1}" for number in range(width)])
    starter = Starter("csv", options={} if header_line else {"header": "false"})
    if not header_line or width == 1:
        starter.options["separator"] = string_literal(dialect.separator)
    guesses = [ScalarGuess() for _ in names]
    spellings: list[set[str]] = [set() for _ in names]
    for batch in _csv_batches(starter, file, encoding, dialect, width, header_line):
        for guess, spelled, column in zip(guesses, spellings, zip(*batch, strict=True), strict=False):
            cells = set(column)
            spelled |= cells & NULL_SPELLINGS
            for cell in sorted(cells - NULL_SPELLINGS) if guess.kinds else ():
                guess.see(dialect.unquote(cell))
    types = _with_null_spellings(starter, guesses, spellings)
    keys = Counter(map(header_key, names))
    for number, (name, type, guess) in enumerate(zip(names, types, guesses, strict=True), 1):
        if not can_name(name.strip()) or keys[header_key(name)] > 1:
            starter.notes.append(
                f"Column {number}, {shown_value(name)}, is left out: it has no usable name of its own."
            )
            continue
        starter.columns.append((name.strip(), type))
        hints = (hint for pattern, hint in HINTS if type == TEXT and re.fullmatch(pattern, guess.example))
        starter.notes += [f"Column {shown_value(name)} holds {shown_value(guess.example)}: {hint}." for hint in hints]
    return starter


def _with_null_spellings(starter: Starter, guesses: list[ScalarGuess], spellings: list[set[str]]) -> list[Type]:
    """`NA` among numbers means null, unless a text column has it too, where it may be a real value."""
    columns = list(zip(guesses, spellings, strict=True))
    in_text = {word for guess, words in columns if guess.example and guess.type() == TEXT for word in words}
    types = [TEXT if words & in_text else guess.type() for guess, words in columns]
    nulls = {word for type, words in zip(types, spellings, strict=True) if type != TEXT for word in words}
    if nulls:
        starter.options["null"] = "[" + ", ".join(map(string_literal, sorted(nulls))) + "]"
    if in_text:
        starter.notes.append(
            f"If {string_literal(min(in_text))} stands for a missing value, add it to the null option."
        )
    return types


def is_table(file: Path, encoding: str) -> bool:
    _, rows = _csv_sample(file, encoding)
    filled = sum(bool(line.strip()) for line in islice(input_lines(file, encoding), SAMPLE_RECORDS))
    return len(rows) > 1 and len(rows[0][1]) > 1 and len(rows) >= 0.9 * filled
