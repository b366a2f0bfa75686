"""What all text formats share: their options, and the reader of one file's records."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, ClassVar

from foldc.model.formats import one_of, option, string
from foldc.model.specs import Input, Output
from foldc.runtime.io.formats.absent import absent_values
from foldc.runtime.io.formats.rejects import BadRow, Reject
from foldc.runtime.io.formats.rows import FileFormat, Row
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.formats.streams import (
    COMPRESSION_SUFFIXES,
    StoredFile,
    create_text_file,
    input_compression,
    open_input_bytes,
    reading_errors,
)
from foldc.runtime.io.formats.text import BYTE_ORDER_MARK, decoded_text, text_lines

# The number of its first line, its text without the ending, and in CSV its fields.
Record = tuple[int, str, list[str] | None]


def _encoding(value: Any) -> None:
    name = string(value)
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError('must name a text encoding, such as "utf-8", "utf-16", "latin-1" or "cp1252"') from None


class TextFormat(Spelling, FileFormat):
    is_scanned = True
    has_lines: ClassVar[bool] = True
    # The name of its constant in the scanner's header. Without one, the exact reader reads every record.
    scanned_as: ClassVar[str] = ""
    encoding: str = option("utf-8", _encoding)
    # With None, a file's name decides.
    compression: str | None = option(None, one_of("none", *COMPRESSION_SUFFIXES.values()))

    @contextmanager
    def open_text(self, file: StoredFile) -> Iterator[IO[str]]:
        with reading_errors(file.path), decoded_text(open_input_bytes(file, self.compression), self.encoding) as text:
            yield text

    def may_have_no_bytes(self, path: str) -> bool:
        return not input_compression(path, self.compression)

    def lines(self, file: StoredFile) -> Iterator[str]:
        with self.open_text(file) as text:
            lines = text_lines(text)
            if first := next(lines, "").removeprefix(BYTE_ORDER_MARK):
                yield first
            yield from lines

    def reader(self, spec: Input, name: str, layout: Any = None) -> RecordReader:
        """For a file whose head has been looked at. `name` is its whole path, for its folders' values."""
        raise NotImplementedError

    def read_head(self, spec: Input, name: str, lines: Iterator[str]) -> tuple[RecordReader, Iterator[str]]:
        """The reader of a file, and its lines after the header."""
        return self.reader(spec, name), lines

    def records(self, spec: Input, file: StoredFile) -> tuple[RecordReader, Iterator[Record]]:
        """The reader of a file, and all its records that are data."""
        reader, lines = self.read_head(spec, file.path, self.lines(file))
        return reader, reader.records(lines, reader.head_lines + 1)

    def check_end(self, reader: RecordReader, last: Collection[str], file: StoredFile) -> None:
        """Fails if a file must not end so. `last` has its last few records or lines that are not skipped."""

    def rows(self, spec: Input, file: StoredFile, reject: Reject, unseen_keys: set[str]) -> Iterator[Row]:
        reader, records = self.records(spec, file)
        yield from reader.good_rows(records, reject)
        unseen_keys &= reader.unseen_keys

    def write(self, output: Output, path: str, rows: Iterable[Sequence[Any]]) -> int:
        line, count = self.line_writer(output.columns), 0
        with create_text_file(path) as file:
            file.write(self.header_line(output.columns))
            for row in rows:
                file.write(line(row))
                count += 1
        return count

    def count_rows(self, part: IO[bytes]) -> int:
        return sum(block.count(b"\n") for block in iter(lambda: part.read(2**22), b""))


def text_format(spec: Input) -> TextFormat:
    """The format of an input that is scanned."""
    assert isinstance(spec.format, TextFormat)
    return spec.format


class RecordReader(ABC):
    """Reads any run of whole records that follows the header of one file."""

    # Title lines and the header.
    head_lines = 0

    def __init__(self, spec: Input, name: str, absent: Iterable[str]) -> None:
        self.spec = spec
        self.format = text_format(spec)
        self.name = name
        # The value of each column that the file lacks, or in JSON that a row may lack.
        self.absent = absent_values(spec, name, absent)
        # Those of the format's `required_keys` that no record so far has had.
        self.unseen_keys: set[str] = set()
        # How many records of each kind were skipped, for the report.
        self.skipped: Counter[str] = Counter()

    @abstractmethod
    def row(self, number: int, text: str, fields: list[str] | None = None) -> Row | BadRow:
        """The values of a record, one for each declared column."""

    def is_skipped(self, text: str) -> bool:
        """Whether a record is blank or a comment."""
        return False

    def records(self, lines: Iterable[str], start: int) -> Iterator[Record]:
        """Those that are not skipped. `start` is the number of the first line."""
        for number, line in enumerate(lines, start):
            if not self.is_skipped(text := line.rstrip("\r\n")):
                yield number, text, None

    def read(self, lines: Iterator[str], number: int) -> tuple[Row | BadRow | None, int]:
        """One record, or None if it is skipped, and how many lines it has.

        A line with an unclosed quote stands alone, so more lines than that may have been drawn from `lines`.
        """
        text = next(lines).rstrip("\r\n")
        return None if self.is_skipped(text) else self.row(number, text), 1

    def footer_start(self, last_lines: Sequence[str]) -> int | None:
        """How many of a file's last lines, which must start with a record, come before its footer.

        None if they do not hold the whole footer. If they are all the lines below the header, the file has no rows.
        """
        return len(last_lines)

    def good_rows(self, records: Iterable[Record], reject: Reject) -> Iterator[Row]:
        read = self.row
        for record in records:
            row = read(*record)
            if isinstance(row, BadRow):
                reject(row)
            else:
                yield row
