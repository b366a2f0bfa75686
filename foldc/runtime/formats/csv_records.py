"""Splits lines of CSV into records, and records into fields. Quoted fields keep their quotes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from foldc.runtime.formats.rejects import shown_value

# In characters. Without a limit, one unclosed quote would pull the rest of a file into memory.
LONGEST_RECORD = 2**27


def line_count(record: str) -> int:
    """The number of lines that a record's text, less its ending, spans."""
    return 1 + record.count("\n") + record.count("\r") - record.count("\r\n")


class CsvDialect:
    def __init__(self, separator: str, quote: str) -> None:
        self.separator = separator
        self.quote = quote

    @cached_property
    def _field(self) -> re.Pattern[str]:
        """The last branch takes all that is left after a fault, which leaves the fields short of the text."""
        s, q = re.escape(self.separator), re.escape(self.quote)
        return re.compile(f"({q}[^{q}]*(?:{q}{q}[^{q}]*)*{q}|[^{q}{s}\r\n]*){s}|(?s:.+)")

    def split(self, text: str) -> list[str] | None:
        """The fields of a record without its line ending, or None if its quotes are out of place."""
        if not self.quote or self.quote not in text:
            return text.split(self.separator)
        fields: list[str] = self._field.findall(text + self.separator)
        return fields if sum(map(len, fields)) + len(fields) == len(text) + 1 else None

    def unquote(self, field: str) -> str:
        if self.quote and field.startswith(self.quote):
            return field[1:-1].replace(self.quote * 2, self.quote)
        return field

    def ends_inside_quotes(self, text: str) -> bool:
        return self.split(text + self.quote) is not None

    def quote_fault(self, text: str) -> tuple[int, str]:
        """The position of the field that made `split` fail, and the reason."""
        *good, rest = self._field.finditer(text + self.separator)
        advice = 'if quotes mean nothing in this file, read it with quote = ""'
        if self.ends_inside_quotes(text):
            return len(good), f"{shown_value(rest[0][:-1])} has an unclosed quote; {advice}"
        rule = "a field is quoted as a whole, with its own quotes doubled"
        return len(good), f"{shown_value(rest[0].split(self.separator)[0])} has a stray quote ({rule}); {advice}"

    def records(self, lines: Iterable[str], start: int = 1) -> Iterator[tuple[int, str, list[str] | None]]:
        """Each record's first line number, text and fields.

        A line whose quotes lead to no proper record stands alone, without fields, and swallows no later line.
        """
        separator, quote = self.separator, self.quote
        unread = iter(lines)
        held: Iterator[str] = iter(())
        number = start
        while True:
            source = chain(held, unread)
            for line in source:
                text = line.rstrip("\r\n")
                fields = self.split(text) if quote and quote in text else text.split(separator)
                if fields is None and self.ends_inside_quotes(text):
                    break
                yield number, text, fields
                number += 1
            else:
                return
            more = self._rest_of_record(source)
            whole = "".join([line, *more]).rstrip("\r\n")
            fields = self.split(whole)
            if fields is None:
                yield number, text, None
                held = iter([*more, *held])
                number += 1
            else:
                yield number, whole, fields
                number += 1 + len(more)

    def _rest_of_record(self, lines: Iterator[str]) -> list[str]:
        """The lines up to the first that does not end inside quotes."""
        taken: list[str] = []
        size = 0
        for line in lines:
            taken.append(line)
            size += len(line)
            if size > LONGEST_RECORD or (self.quote in line and not self.ends_inside_quotes(self.quote + line)):
                break
        return taken
