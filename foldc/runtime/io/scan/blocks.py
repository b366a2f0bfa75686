"""Cuts a file into blocks of whole records, and hands the exact reader those that the scanner doubts."""

from __future__ import annotations

from collections.abc import Callable
from itertools import filterfalse, islice

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.io.formats.csv_reader import CsvReader
from foldc.runtime.io.formats.csv_totals import CLOSING_LINES
from foldc.runtime.io.formats.records import RecordReader, text_format
from foldc.runtime.io.formats.rejects import BadRow, RowFault
from foldc.runtime.io.formats.rows import Row
from foldc.runtime.io.formats.streams import open_input_bytes
from foldc.runtime.io.formats.text import LONGEST_LINE, too_long
from foldc.runtime.io.scan.plan import NativeLayout, NativeWalk
from foldc.runtime.io.scan.ranges import FileRange, MisalignedRange, OpenRange, footer_of
from foldc.runtime.io.scan.scanner import NativeScanner
from foldc.runtime.io.scan.utf8 import Utf8Source

BLOCK_BYTES = 2**21

LayoutOf = Callable[[RecordReader], NativeLayout]


class Blocks:
    """The records below the header of a file of CSV, JSON Lines or lines. One thread at a time may ask for a block."""

    def __init__(self, spec: Input, file: FileRange, layout_of: LayoutOf, divisor: int) -> None:
        self._spec = spec
        self._file = file
        self._block_bytes = -(-BLOCK_BYTES // divisor)
        self._format = text_format(spec)
        self._stream = open_input_bytes(file, self._format.compression)
        try:
            self.reader, self.head_lines = self._read_head()
        except BaseException:
            self.close()
            raise
        self.layout = layout_of(self.reader)
        self._has_ended = False
        self._last_lines: list[str] = []

    def _read_head(self) -> tuple[RecordReader, int]:
        """Opens the source at the first record. Gives the file's exact reader, and the number of lines passed."""
        self._source = Utf8Source(self._stream, self._format.encoding)
        reader, _ = self._format.read_head(self._spec, self._file.path, self._source.peeked_lines())
        self._source.skip(sum(map(self._source.size_of, islice(self._source.peeked_lines(), reader.head_lines))))
        return reader, reader.head_lines

    def next_block(self, scanner: NativeScanner) -> int:
        """Puts it at the start of the scanner's buffer, and gives its size, which is zero after the last."""
        size, room = 0, self._block_bytes
        while not self._has_ended:
            scanner.make_room(room + 1)
            size += self._source.read_into(memoryview(scanner.buffer)[size:room])
            self._has_ended = size < room
            if end := self._block_end(scanner, size):
                self._end_block(scanner, end, size)
                return end
            room *= 2
            if room > LONGEST_LINE:
                raise too_long()
        self._check_end()
        return 0

    def _block_end(self, scanner: NativeScanner, size: int) -> int:
        """Gives zero if more must be read first."""
        if footer := footer_of(self.reader):
            return self._before_footer(scanner, size, footer)
        if self._has_ended and size <= self._block_bytes:
            return size
        return scanner.whole_records(self.layout, 0, size, self._block_bytes, self._has_ended) or size * self._has_ended

    def _end_block(self, scanner: NativeScanner, end: int, size: int) -> None:
        """Leaves what follows the block for the next."""
        if end < size:
            self._source.put_back(scanner.buffer[end:size])
            self._has_ended = False
        if isinstance(self.reader, CsvReader):
            self._note_last_lines(scanner.buffer, end)

    def _before_footer(self, scanner: NativeScanner, size: int, count: int) -> int:
        """The end of the records that are followed by enough others."""
        margin = 256 * count
        while True:
            start = scanner.whole_records(self.layout, 0, size, size - margin, self._has_ended) if margin < size else 0
            end = size if self._has_ended else scanner.whole_records(self.layout, start, size, size, False)
            lines = self._source.lines_of(scanner.buffer[start:end])
            if (before := self.reader.footer_start(lines)) is not None:
                return start + self._source.size_of("".join(lines[:before]))
            if not start:
                return 0
            margin *= 4

    def _note_last_lines(self, buffer: bytearray, end: int) -> None:
        size = 128
        while True:
            size *= 4
            # The first may be part of a line.
            tail = buffer[max(0, end - size) : end].splitlines()[size < end :]
            texts = map(self._source.text_of, filter(None, reversed(tail)))
            lines = list(islice(filterfalse(self.reader.is_skipped, texts), CLOSING_LINES))
            if len(lines) == CLOSING_LINES or size >= end:
                self._last_lines = [*self._last_lines, *reversed(lines)][-CLOSING_LINES:]
                return

    def _check_end(self) -> None:
        self._format.check_end(self.reader, self._last_lines, self._file)

    def read_exactly(self, record: bytearray, line: int) -> Row | BadRow | None:
        """Has the exact reader read a record that the scanner doubts. Any thread may ask."""
        return self.reader.read(iter(self._source.lines_of(record)), line)[0]

    def close(self) -> None:
        self._stream.close()


class DocumentBlocks(Blocks):
    """The rows of a run of JSON documents, with spaces in place of all that is around them."""

    def _read_head(self) -> tuple[RecordReader, int]:
        from foldc.model.json_paths import path_parts
        from foldc.runtime.io.formats.json import Json

        self._source = Utf8Source(self._stream, self._format.encoding)
        assert isinstance(self._format, Json)
        self._walk = NativeWalk(path_parts(self._format.at))
        return self._format.reader(self._spec, self._file.path), 0

    def _refuse(self) -> None:
        """Nothing can be read after broken JSON, so only its message is left to find."""
        for _ in self._format.records(self._spec, self._file)[1]:
            pass
        raise JobError(f"{self._file.path} changed while it was read")

    def _block_end(self, scanner: NativeScanner, size: int) -> int:
        if (end := scanner.walk(self._walk, size, self._has_ended)) < 0:
            self._refuse()
        return end

    def _check_end(self) -> None:
        if not self._walk.is_after_document:
            self._refuse()

    def read_exactly(self, record: bytearray, line: int) -> Row | BadRow | None:
        from foldc.runtime.io.formats.json_values import decode_json

        text = self._source.text_of(record)
        try:
            decode_json(text)
        except RowFault:
            self._refuse()
        return self.reader.row(line, text)


class WholeFileBlock(Blocks):
    """All of a file as one record. A line feed is added, so that an empty file is a block too."""

    def _block_end(self, scanner: NativeScanner, size: int) -> int:
        scanner.buffer[size] = ord("\n")
        return size + 1 if self._has_ended else 0

    def read_exactly(self, record: bytearray, line: int) -> Row | BadRow | None:
        return self.reader.row(line, self._source.text_of(record[:-1]))


class RangeBlocks(Blocks):
    """The records in a byte range of a file."""

    def _read_head(self) -> tuple[RecordReader, int]:
        self._range = OpenRange(self._spec, self._file, self._stream)
        self._source = Utf8Source(self._range.stream, self._format.encoding, may_have_bom=False)
        return self._range.reader, self._range.lines

    def _block_end(self, scanner: NativeScanner, size: int) -> int:
        if self._range.is_last:
            return super()._block_end(scanner, size)
        # The scanner would take a last CR for half of a CRLF, which no boundary divides.
        has_return = self._has_ended and scanner.buffer.endswith(b"\r", 0, size)
        scanner.buffer[size] = ord("\n")
        end = scanner.whole_records(self.layout, 0, size + has_return, self._block_bytes, False)
        if self._has_ended and size and not end:
            raise MisalignedRange
        return min(end, size)

    def _check_end(self) -> None:
        if self._range.is_last:
            self._range.check_end(self._last_lines)


def open_blocks(spec: Input, file: FileRange, layout_of: LayoutOf, divisor: int) -> Blocks:
    """The blocks are smaller than usual by the factor `divisor`."""
    kinds = {"JSON_DOCUMENTS": DocumentBlocks, "WHOLE_FILE": WholeFileBlock}
    kind = kinds.get(text_format(spec).scanned_as, Blocks if file.is_whole else RangeBlocks)
    return kind(spec, file, layout_of, divisor)
