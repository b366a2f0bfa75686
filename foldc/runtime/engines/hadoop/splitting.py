"""Which input files may be split at line ends, and where a split's lines are in its file."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from foldc.model.specs import Input
from foldc.runtime.engines.hadoop.records import text_blocks
from foldc.runtime.engines.hadoop.scanning import LineFile, input_text
from foldc.runtime.formats.csv_layout import find_csv_layout
from foldc.runtime.formats.text import input_lines, open_input_bytes, reading_errors
from foldc.runtime.formats.writing import compression_of

_CHUNK_BYTES = 1 << 18


@contextmanager
def input_bytes(path: str) -> Iterator[IO[bytes]]:
    """Decompressed, and without the byte order mark that Hadoop too leaves out."""
    with reading_errors(path), open_input_bytes(Path(path)) as stream:
        if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            stream.seek(0)
        yield stream


def _has_plain_line_ends(spec: Input, path: str) -> bool:
    """Whether the bytes of LF and CR always end a line, and a line can be decoded without those before it."""
    encoding = codecs.lookup(spec.encoding).name
    if encoding == "utf-8":
        return True
    with reading_errors(path), open_input_bytes(Path(path)) as stream:
        is_one_byte = re.fullmatch(r"ascii|iso8859-\d+|cp125\d", encoding)
        return bool(is_one_byte) and stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8


def _quotes_close_on_their_line(spec: Input, path: str, separator: str) -> bool:
    with input_bytes(path) as stream:
        # Without its first byte, the quote is nowhere in the file.
        first_byte = spec.quote.encode(spec.encoding, "replace")[:1]
        if not any(first_byte in chunk for chunk in iter(lambda: stream.read(_CHUNK_BYTES), b"")):
            return True
    q, s = re.escape(spec.quote), re.escape(separator)
    quoted_field = re.compile(f"{q}(?<![^{s}\n]{q})[^{q}\n]*(?:{q}{q}[^{q}\n]*)*{q}(?=[{s}\n])")
    with input_bytes(path) as stream:
        return not any(spec.quote in quoted_field.sub("", block) for block in text_blocks(input_text(stream, spec)))


def as_line_file(spec: Input, path: str) -> LineFile | None:
    """None for a file whose rows Hadoop's line reader would not hand over whole and unchanged."""
    if spec.format == "parquet" or compression_of(path) == "zstd" or not _has_plain_line_ends(spec, path):
        return None
    if spec.format != "csv":
        with input_bytes(path):
            return LineFile(spec.name, path)
    layout, _ = find_csv_layout(spec, path, input_lines(Path(path), spec.encoding))
    if spec.quote and not _quotes_close_on_their_line(spec, path, layout.separator):
        return None
    return LineFile(spec.name, path, layout)


def head_size(spec: Input, file: LineFile) -> int:
    """A number of bytes that surely holds the file's title lines and header."""
    head = islice(input_lines(Path(file.path), spec.encoding), file.layout.head_lines if file.layout else 0)
    return len(codecs.BOM_UTF8) + len("".join(head).encode(spec.encoding, "surrogateescape"))


class LineCounter:
    """Finds how many lines of a file come before each of its splits, which must be asked for in order.

    A split that does not start the file leaves the line that its first byte is in to the split before.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._position = self._line_ends = self._lines = 0

    def lines_before(self, start: int) -> int:
        if start and self._position <= start:
            with open(self._path, "rb") as stream:
                stream.seek(self._position)
                while chunk := stream.read(min(_CHUNK_BYTES, start + 1 - self._position)):
                    self._position += len(chunk)
                    self._line_ends += self._newlines.decode(chunk.decode("latin-1")).count("\n")
                    self._lines = self._line_ends + (not chunk.endswith(b"\n"))
        return self._lines
