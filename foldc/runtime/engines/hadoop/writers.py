"""Writers that batch a task's rows, and encode them as the records of a shuffle, a dataset or an output."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby, repeat
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.model.text_values import format_value
from foldc.model.types import TEXT, Type
from foldc.runtime.engines.hadoop.declarations import Channel, Delivery, KeyField
from foldc.runtime.engines.hadoop.grouping import MAPPER_GROUPS, rows_to_pass
from foldc.runtime.engines.hadoop.keys import encode_keys
from foldc.runtime.engines.hadoop.records import RecordFormat, encode_values
from foldc.runtime.io.formats.csv import Csv, csv_line_writer

BATCH_ROWS = 500
_FEWEST_SORTED = 10_000

# Takes some records, without their line ends.
Emit = Callable[[list[str]], None]


class RowWriter:
    """Gathers rows, and emits their records a batch at a time."""

    def __init__(self, encode: Callable[[list[Sequence[Any]]], list[str]], emit: Emit) -> None:
        self._encode = encode
        self._emit = emit
        self._rows: list[Sequence[Any]] = []

    def add(self, row: Sequence[Any]) -> None:
        rows = self._rows
        rows.append(row)
        if len(rows) >= BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            self._emit(self._encode(self._rows))
            self._rows = []


def row_count(count: int) -> int:
    if count < 0:
        raise JobError(f"cannot keep {count} rows")
    return count


def limit_of(delivery: Delivery, values: Mapping[str, Any]) -> int | None:
    limit = values[delivery.limit] if isinstance(delivery.limit, str) else delivery.limit
    try:
        return None if limit is None else row_count(limit)
    except JobError as error:
        raise JobError(f"the limit of {delivery.output}: {error}") from None


def _output_texts(type: Type, values: Sequence[Any]) -> Sequence[Any]:
    if type.kind == "text":
        return values
    if type.kind == "int" and None not in values:
        return list(map(str, values))
    return [None if value is None else format_value(value, type) for value in values]


@lru_cache(maxsize=4096)
def _bin_field(*texts: str | None) -> str:
    return json.dumps(texts)


def parquet_row_format(delivery: Delivery) -> RecordFormat:
    """Rows for a Parquet file are records inside records."""
    return RecordFormat(Channel(delivery.output, "", delivery.channel.values))


class DeliveryFormat:
    """An output's records: the tag, any sort keys, the row's bin, and the row's line as the file will hold it."""

    def __init__(self, delivery: Delivery, output: Output) -> None:
        self._delivery = delivery
        self._output = output
        self._csv_line = csv_line_writer(output.format.delimiter)
        channel = delivery.channel
        # Rows that tie are ordered by their columns.
        self._keys = (*channel.keys, *map(KeyField, channel.values)) if channel.keys else ()
        self._bins = [[name for name, _ in output.columns].index(name) for name in output.bins]

    def lines(self, rows: Sequence[Sequence[Any]]) -> list[str]:
        """A row is its sort keys, then its columns."""
        channel, everything = self._delivery.channel, list(zip(*rows, strict=True))
        columns = everything[len(channel.keys) :]
        bins = [_output_texts(channel.values[index], columns[index]) for index in self._bins]
        fields = (
            repeat(channel.tag),
            *map(encode_keys, self._keys, everything),
            map(_bin_field, *bins) if bins else repeat("[]"),
            encode_values(TEXT, self._file_lines(columns)),
        )
        return list(map("\t".join, zip(*fields, strict=False)))

    def _file_lines(self, columns: Sequence[Sequence[Any]]) -> list[str]:
        format = self._output.format
        if format.written_as == "columns":
            return parquet_row_format(self._delivery).lines(list(zip(*columns, strict=True)))
        if isinstance(format, Csv) and not format.spreadsheet:
            texts = list(map(_output_texts, self._delivery.channel.values, columns))
            if all(map(self._needs_no_quotes, texts)):
                return list(map(format.delimiter.join, zip(*texts, strict=True)))
        line = format.line_writer(self._output.columns)
        return [line(row)[:-1] for row in zip(*columns, strict=True)]

    def _needs_no_quotes(self, texts: Sequence[Any]) -> bool:
        return all(texts) and self._csv_line([joined := "".join(texts)]) == joined + "\n"


def _first_fields(count: int, line: str) -> list[str]:
    return line.split("\t", count)[:count]


class FirstRecords:
    """Drops records that have `count` others of their group before them. A group's first fields are equal."""

    def __init__(self, emit: Emit, count: int, group_fields: int = 1, tie_fields: int | None = None) -> None:
        """With `tie_fields`, records stay that have that many fields in common with the last that is kept."""
        self._emit = emit
        self._count = max(count, 1)
        self._group_fields = group_fields
        self._tie_fields = tie_fields
        self._lines: list[str] = []
        self._due = _FEWEST_SORTED
        self._left_to_pass = 0

    def add(self, lines: list[str]) -> None:
        if self._left_to_pass > 0:
            self._left_to_pass -= len(lines)
            self._emit(lines)
            return
        self._lines += lines
        if len(self._lines) < self._due:
            return
        tried, self._lines = len(self._lines), list(self._first())
        if len(self._lines) > MAPPER_GROUPS // 2:
            self._left_to_pass = rows_to_pass(tried, len(self._lines))
            self._emit(self._lines)
            self._lines = []
        self._due = max(3 * len(self._lines), _FEWEST_SORTED)

    def _first(self) -> Iterator[str]:
        for _, group in groupby(sorted(self._lines), partial(_first_fields, self._group_fields)):
            records = list(group)
            yield from records[: self._count]
            if self._tie_fields and len(records) > self._count:
                last = _first_fields(self._tie_fields, records[self._count - 1])
                yield from (line for line in records[self._count :] if _first_fields(self._tie_fields, line) == last)

    def flush(self) -> None:
        self._emit(list(self._first()))
