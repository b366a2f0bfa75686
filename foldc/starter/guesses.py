"""What is learned about a data file, and the narrowing of one column's type."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foldc.model.errors import JobError
from foldc.model.text_values import parse_date, parse_float, parse_int, parse_timestamp
from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    TEXT,
    TIMESTAMP,
    Type,
    decimal_type,
)
from foldc.runtime.formats.rejects import RowFault
from foldc.runtime.formats.text import check_decoded, is_decoded

PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:\.([0-9]+))?([eE][+-]?[0-9]+)?")


@dataclass
class Starter:
    format: str
    columns: list[tuple[str, Type]] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    # What the user should know, for comments in the pipeline.
    notes: list[str] = field(default_factory=list)
    bad_lines: int = 0
    first_bad_line: int = 0

    def count_bad(self, line: int) -> None:
        self.bad_lines += 1
        self.first_bad_line = self.first_bad_line or line


def _reads(parse: Callable[[str], Any], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


class ScalarGuess:
    """Narrows down the types that can hold every text it is shown."""

    def __init__(self) -> None:
        self.kinds = {"int", "decimal", "float", "bool", "date", "timestamp"}
        self.digits = self.scale = 0
        self.example = ""

    def see(self, text: str) -> None:
        text = text.strip(" ")
        if not text or not self.kinds:
            return
        self.example = text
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


def check_encoding(file: Path, number: int, text: str, encoding: str) -> None:
    """Rows in another encoding are not bad rows to set aside."""
    try:
        check_decoded(text, encoding)
    except RowFault as fault:
        raise JobError(f"{file}, line {number}: {fault.reason} (for this command, --encoding)") from None


def can_name(name: str) -> bool:
    return bool(name) and is_decoded(name) and not re.search("[\r\n\0]", name)


def string_literal(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\t": "\\t", "\n": "\\n", "\r": "\\r"}
    return '"' + "".join(escapes.get(letter, letter) for letter in text) + '"'
