"""Records: the lines that go through a shuffle, and from one job to the next.

They are written and read a block at a time and column by column, which keeps the loops inside Python's built-ins.
"""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from itertools import compress, groupby, repeat
from typing import IO, Any

from foldc.model.errors import JobError
from foldc.model.text_values import format_json
from foldc.model.types import Type
from foldc.runtime.engines.hadoop.declarations import Channel, StreamingJob
from foldc.runtime.engines.hadoop.keys import decode_keys, encode_keys
from foldc.runtime.io.formats.json_values import field_parser
from foldc.runtime.io.formats.scalars import Spelling

# In characters: small enough that a block's fields stay in the processor's cache.
BLOCK_SIZE = 1 << 15
NULL_FIELD = "\\N"
_UNESCAPED = {"\\\\": "\\", "\\t": "\t", "\\n": "\n", "\\r": "\r"}

# A number of rows, and the rows.
Batch = tuple[int, Iterable[tuple[Any, ...]]]


def escaped_field(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")


def unescaped_field(field: str) -> str:
    return re.sub(r"\\[\\tnr]", lambda match: _UNESCAPED[match[0]], field) if "\\" in field else field


def encode_values(type: Type, values: Sequence[Any]) -> Sequence[str]:
    if type.kind in ("list", "record"):
        return [NULL_FIELD if value is None else escaped_field(format_json(value, type)) for value in values]
    if None in values:
        return [NULL_FIELD if value is None else escaped_field(str(value)) for value in values]
    if type.kind != "text":
        return list(map(str, values))
    joined = "".join(values)
    return list(map(escaped_field, values)) if any(mark in joined for mark in "\\\t\n\r") else values


@cache
def _value_decoder(type: Type) -> Callable[[str], Any]:
    decoders: dict[str, Callable[[str], Any]] = {
        "text": str,
        "int": int,
        "float": float,
        "decimal": Decimal,
        "bool": "True".__eq__,
        "date": date.fromisoformat,
        "timestamp": datetime.fromisoformat,
    }
    return decoders.get(type.kind) or field_parser(Spelling(), type)


def decode_values(type: Type, fields: Sequence[str]) -> Sequence[Any]:
    decode = _value_decoder(type)
    if "\\" in "".join(fields):
        return [None if field == NULL_FIELD else decode(unescaped_field(field)) for field in fields]
    return fields if type.kind == "text" else list(map(decode, fields))


def batch_of(count: int, columns: Sequence[Iterable[Any]]) -> Batch:
    return count, zip(*columns, strict=False) if columns else repeat((), count)


class RecordFormat:
    """A channel's records. Those of all the shuffles of one job have equally many key fields."""

    def __init__(self, channel: Channel, shuffled_in: StreamingJob | None = None) -> None:
        self._channel = channel
        self._key_indices = shuffled_in.key_indices(channel) if shuffled_in else []
        self._first_value = shuffled_in.key_fields if shuffled_in else 1
        # Hadoop puts a tab after the key, even if no value follows.
        self._width = self._first_value + max(1, len(channel.values))

    def lines(self, rows: Sequence[Sequence[Any]]) -> list[str]:
        """A row is its keys, then its values."""
        channel, columns = self._channel, zip(*rows, strict=True)
        fields: list[Iterable[str]] = [repeat(channel.tag, len(rows)), *[repeat("")] * (self._width - 1)]
        for index, key in zip(self._key_indices, channel.keys, strict=True):
            fields[index] = encode_keys(key, next(columns))
        for index, type in enumerate(channel.values, self._first_value):
            fields[index] = encode_values(type, next(columns))
        return list(map("\t".join, zip(*fields, strict=False)))

    def batch(self, block: str) -> Batch:
        channel, width, count = self._channel, self._width, block.count("\n")
        fields = block[:-1].replace("\n", "\t").split("\t")
        try:
            if len(fields) != count * width:
                raise ValueError(f"each should have {width} fields")
            keys = map(decode_keys, channel.keys, (fields[index::width] for index in self._key_indices))
            values = map(decode_values, channel.values, (fields[at::width] for at in range(self._first_value, width)))
            return batch_of(count, [*keys, *values])
        except (ValueError, ArithmeticError) as error:
            raise JobError(f"the records of {channel.name} are damaged: {error}") from None


class ShuffleFormat:
    """The records of one shuffle, which may have several inputs. Those have its tag, and each its own channel."""

    def __init__(self, tag: str, job: StreamingJob) -> None:
        channels = [channel for channel in job.shuffles if channel.tag == tag]
        # The first input's name stands for all.
        self.name = channels[0].name
        self._formats = [RecordFormat(channel, job) for channel in channels]
        self._number_field = job.partition_fields

    def batch(self, block: str) -> Batch:
        """The inputs' records are decoded apart, and their rows put back in order."""
        if len(self._formats) == 1:
            return self._formats[0].batch(block)
        lines, field = block_lines(block), self._number_field
        numbers = [line.split("\t", field + 1)[field] for line in lines]
        rows = {
            number: iter(self._formats[int(number)].batch(as_block(compress(lines, map(number.__eq__, numbers))))[1])
            for number in set(numbers)
        }
        return len(lines), map(next, map(rows.__getitem__, numbers))


def text_blocks(text: IO[str]) -> Iterator[str]:
    """Runs of whole lines, each with its LF."""
    while block := text.read(BLOCK_SIZE) + text.readline():
        yield block if block[-1] == "\n" else block + "\n"


def block_lines(block: str) -> list[str]:
    return block[:-1].split("\n")


def as_block(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])


def tagged_blocks(text: IO[str]) -> Iterator[tuple[str, str]]:
    """Runs of records that have one tag, each after that tag."""
    for block in text_blocks(text):
        tag = block.partition("\t")[0]
        if block.count(f"\n{tag}\t") + 1 == block.count("\n"):
            yield tag, block
        else:
            for tag, lines in groupby(block_lines(block), lambda line: line.partition("\t")[0]):
                yield tag, as_block(lines)


def open_records(path: str, mode: str = "r") -> IO[str]:
    return open(path, mode, encoding="utf-8", newline="\n")


def record_text(stream: IO[bytes]) -> IO[str]:
    return io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape", newline="\n")


def stored_blocks(streams: Iterable[IO[bytes]], wanted: str) -> Iterator[str]:
    for stream in streams:
        with record_text(stream) as text:
            yield from (block for tag, block in tagged_blocks(text) if tag == wanted)
