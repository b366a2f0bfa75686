"""From files to lines of text. A line ends at LF, CRLF or CR, and keeps its ending."""

from __future__ import annotations

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

from foldc.model.errors import JobError
from foldc.runtime.formats.rejects import BadRow, Reject, RowFault
from foldc.runtime.formats.writing import compression_of


def open_input_bytes(file: Path) -> IO[bytes]:
    """The file's bytes, decompressed if its name says so."""
    compression = compression_of(str(file))
    if compression and file.is_file() and not file.stat().st_size:
        raise EOFError("it is empty, which no whole compressed file is")
    if compression == "gzip":
        import gzip

        return cast(IO[bytes], gzip.open(file))
    if compression == "zstd":
        import pyarrow

        return io.BufferedReader(pyarrow.CompressedInputStream(open(file, "rb"), "zstd"))
    return open(file, "rb")


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Names the file in a failure to open, decompress or decode it."""
    try:
        yield
    except UnicodeError as error:
        raise JobError(f"cannot read {name}: {error}; check the encoding option") from None
    except (OSError, EOFError, zlib.error) as error:
        raise JobError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def decoded_text(stream: IO[bytes], encoding: str) -> io.TextIOWrapper:
    """Bytes that cannot be decoded become lone surrogates, so that `check_decoded` can blame their row."""
    return io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape", newline="")


def without_bom(lines: Iterator[str]) -> Iterator[str]:
    first = next(lines, "").removeprefix("\ufeff")
    return chain([first], lines) if first else lines


def input_lines(file: Path, encoding: str) -> Iterator[str]:
    with reading_errors(str(file)), decoded_text(open_input_bytes(file), encoding) as text:
        yield from without_bom(text)


def is_decoded(text: str) -> bool:
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def check_decoded(text: str, encoding: str) -> None:
    if not is_decoded(text):
        byte = next(ord(letter) & 0xFF for letter in text if not is_decoded(letter))
        example = "utf-16" if "\0" in text else "cp1252"
        advice = f'name the encoding of the file, as in encoding = "{example}"'
        raise RowFault("", f"byte 0x{byte:02x} is not valid {encoding}; {advice}")


def line_rows(name: str, encoding: str, lines: Iterable[str], reject: Reject, start: int = 1) -> Iterator[tuple[str]]:
    """The rows of `read lines`; `start` is the number of the first line."""
    for number, line in enumerate(lines, start):
        text = line.rstrip("\r\n")
        try:
            check_decoded(text, encoding)
        except RowFault as fault:
            reject(BadRow(name, number, fault.column, fault.reason, text))
        else:
            yield (text,)
