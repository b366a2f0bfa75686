"""Turns the records of a CSV file into checked rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from foldc.model.specs import Input
from foldc.model.types import Type
from foldc.runtime.formats.csv_layout import CsvLayout, is_blank_row
from foldc.runtime.formats.csv_records import CsvDialect
from foldc.runtime.formats.json_rows import field_parser
from foldc.runtime.formats.rejects import BadRow, Reject, RowFault, shown_value
from foldc.runtime.formats.text import check_decoded


def _csv_converter(spec: Input, type: Type, dialect: CsvDialect) -> Callable[[str], Any]:
    """From a field, with its quotes, to a value."""
    quote, unquote = spec.quote, dialect.unquote
    if type.kind == "text":
        nulls = {"", *spec.null}
        return lambda field: unquote(field) if field and field[0] == quote else None if field in nulls else field
    parse = field_parser(spec, type)
    return lambda field: parse(unquote(field) if field and field[0] == quote else field)


class CsvRowReader:
    """Reads any run of whole records that follows the header."""

    def __init__(self, spec: Input, layout: CsvLayout) -> None:
        self.spec = spec
        self.layout = layout
        self.dialect = CsvDialect(layout.separator, spec.quote)
        columns = list(zip(layout.positions, filter(None, spec.columns), strict=True))
        self._names = {position: name for position, (name, _) in columns}
        self._converters = [(position, _csv_converter(spec, type, self.dialect)) for position, (_, type) in columns]

    def rows(self, name: str, lines: Iterable[str], reject: Reject, start: int) -> Iterator[tuple[Any, ...]]:
        """`start` is the number of the first line."""
        separator, width, converters = self.layout.separator, self.layout.width, self._converters
        for number, text, fields in self.dialect.records(lines, start):
            if fields and not fields[0].strip() and is_blank_row(text, separator, width):
                continue
            try:
                if not text.isascii():
                    check_decoded(text, self.spec.encoding)
                if fields is None or len(fields) != width:
                    raise RowFault("", "")
                row = tuple([convert(fields[position]) for position, convert in converters])
            except (RowFault, ValueError):
                fault = self._fault(text, fields)
                reject(BadRow(name, number, fault.column, fault.reason, text))
            else:
                yield row

    def _fault(self, text: str, fields: list[str] | None) -> RowFault:
        """Goes through a bad row again, slowly, to say what is wrong with it."""
        for position, field in enumerate(fields or [text]):
            try:
                check_decoded(field, self.spec.encoding)
            except RowFault as fault:
                return RowFault(self._names.get(position, "") if fields else "", fault.reason)
        if fields is None:
            position, reason = self.dialect.quote_fault(text)
            return RowFault(self._names.get(position, ""), reason)
        if len(fields) != self.layout.width:
            return self._width_fault(len(fields))
        for position, convert in self._converters:
            try:
                convert(fields[position])
            except ValueError as error:
                return RowFault(self._names[position], f"{shown_value(self.dialect.unquote(fields[position]))} {error}")
        raise AssertionError("the row has no fault")

    def _width_fault(self, count: int) -> RowFault:
        width, separator = self.layout.width, shown_value(self.layout.separator)
        expected = f"the header has {width}" if self.spec.header else f"the pipeline declares {width}"
        if count < width:
            return RowFault(
                self._names.get(count, ""), f"too few fields: {count} where {expected} (separator = {separator})"
            )
        return RowFault(
            "",
            f"too many fields: {count} where {expected}; a value that holds the separator, {separator}, must be quoted",
        )
