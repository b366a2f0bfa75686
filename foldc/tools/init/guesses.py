"""What is learned about some data files, and the narrowing of one column's type."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.text_values import parse_date, parse_float, parse_int, parse_timestamp
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, Type, decimal_type
from foldc.model.wording import shown_path
from foldc.runtime.io.formats.rejects import RowFault, shown_value
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.formats.text import check_decoded, is_decoded
from foldc.runtime.io.formats.time_formats import formats_that_read
from foldc.runtime.io.formats.value_hints import AMBIGUOUS_NUMBER, mark_options, parses

PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:\.([0-9]+))?([eE][+-]?[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[. ][0-9]{3})+),[0-9]+")
# Each is a decimal mark, and a mark between thousands.
_NUMBER_MARKS = ((",", None), (".", ","), (",", "."), (",", " "), (".", "'"))


@dataclass
class Starter:
    # Its name and path are not set.
    spec: Input
    # What the user should know, for comments in the pipeline.
    notes: list[str] = field(default_factory=list)
    good_rows: int = 0
    bad_rows: int = 0
    first_bad_row: str = ""

    def set(self, **fields: Any) -> None:
        self.spec = self.spec._replace(**fields)

    def set_options(self, **options: Any) -> None:
        self.set(format=self.spec.format.replace(**options))

    def count_bad(self, path: str, line: int) -> None:
        self.bad_rows += 1
        self.first_bad_row = self.first_bad_row or f"line {line} of {shown_value(path.rpartition('/')[2])}"


def _reads(parse: Callable[[str], Any], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


class ScalarGuess:
    """Narrows down the types that can hold every text it is shown, and the options that would read them all."""

    def __init__(self) -> None:
        self.kinds = {"int", "decimal", "float", "bool", "date", "timestamp"}
        self.digits = self.scale = 0
        self.example = ""
        # A number such as `1.200`, and the decimal marks of those numbers that can be read only one way.
        self.ambiguous = ""
        self.decimal_marks: set[str] = set()
        self._marked = ""
        self._number_marks = list(_NUMBER_MARKS)
        self._time_formats: list[str] | None = None

    def see(self, text: str) -> None:
        text = text.strip(" ")
        if not text:
            return
        self.example = text
        if self.kinds:
            self._narrow_kinds(text)
        if self._time_formats is None:
            self._time_formats = formats_that_read(text, with_clock=True)
        elif self._time_formats:
            self._time_formats = [
                each for each in self._time_formats if _reads(partial(parse_timestamp, format=each), text)
            ]
        if not text.isdigit() and text[-1].isdigit():
            self._see_marks(text)
        elif not text.isdigit():
            self._number_marks = []

    def could_see(self, text: str) -> bool:
        """Whether it would still have a type other than text."""
        other = ScalarGuess()
        other.see(text)
        return bool(self.kinds & other.kinds)

    def _see_marks(self, text: str) -> None:
        self._number_marks = [marks for marks in self._number_marks if parses(FLOAT, *marks, text)]
        if AMBIGUOUS_NUMBER.fullmatch(text):
            self.ambiguous = text
        elif _DECIMAL_COMMA.fullmatch(text):
            self.decimal_marks.add(",")
        elif "." in text and PLAIN_NUMBER.fullmatch(text):
            self.decimal_marks.add(".")
        if not text.lstrip("+-").isdigit():
            self._marked = text

    def _narrow_kinds(self, text: str) -> None:
        if number := PLAIN_NUMBER.fullmatch(text):
            self.digits, self.scale = max(self.digits, len(number[1])), max(self.scale, len(number[2] or ""))
            if number[3] or len(number[1]) > 300:
                self.kinds &= {"float"} if _reads(parse_float, text) else set()
            elif number[2]:
                self.kinds &= {"decimal", "float"}
            elif len(number[1]) > 15:  # A float would drop its last digits.
                self.kinds &= {"int", "decimal"} if _reads(parse_int, text) else set()
            else:
                self.kinds &= {"int", "decimal", "float"}
        elif text.lower() in ("true", "false"):
            self.kinds &= {"bool"}
        elif "date" in self.kinds and _reads(parse_date, text):
            self.kinds &= {"date", "timestamp"}
        else:
            self.kinds &= {"timestamp"} if _reads(parse_timestamp, text) else set()

    def type(self) -> Type:
        if not self.example:
            return TEXT
        if "int" not in self.kinds and "decimal" in self.kinds and self.scale <= 4 and self.digits + self.scale <= 18:
            return decimal_type(18, self.scale)
        return next((type for type in (INT, FLOAT, BOOL, DATE, TIMESTAMP) if type.kind in self.kinds), TEXT)

    def hints(self) -> Iterator[str]:
        """For a column that stays text: a value, and what would read it and all the others."""
        if formats := self._time_formats:
            kind = "timestamp" if "%M" in formats[0] else "date"
            options = " or ".join(f"{kind}_format = {string_literal(format)}" for format in formats)
            yield f"{shown_value(self.example)}: as a {kind}, it needs {options}"
        elif self.ambiguous and "float" in self.kinds:
            grouped = 'decimal_mark = ",", thousands = "."'
            yield f"{shown_value(self.ambiguous)}: declare it as a decimal, or if it is thousands, use {grouped}"
        elif self._marked and self._number_marks:
            # Where a decimal comma is enough, a mark for groups beside it adds nothing.
            is_enough = (",", None) in self._number_marks
            useful = (marks for marks in self._number_marks if not (is_enough and marks[0] == "," and marks[1]))
            needed = (mark_options(Spelling(), *marks) for marks in useful)
            yield f"{shown_value(self._marked)}: as a number, it needs {', or else '.join(needed)}"


def check_encoding(path: str, number: int, text: str, encoding: str) -> None:
    """Rows in another encoding are not bad rows to set aside."""
    try:
        check_decoded(text, encoding)
    except RowFault as fault:
        raise JobError(f"{shown_path(path)}, line {number}: {fault.reason} (for this command, --encoding)") from None


def can_name(name: str) -> bool:
    """A name in backquotes has no escapes, and a terminal would obey a control character in it."""
    return bool(name) and is_decoded(name) and not re.search(r"[\x00-\x08\n-\x1f\x7f-\x9f]", name)


def string_literal(text: str) -> str:
    """The text in quotes, with an escape for each character that would not show."""
    shown = (each if each.isprintable() and each != "\\" else each.encode("unicode_escape").decode() for each in text)
    return '"' + "".join(shown).replace('"', '\\"') + '"'
