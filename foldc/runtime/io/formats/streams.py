"""Opens files as streams, through their compression."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Protocol, cast

from foldc.model.errors import JobError

COMPRESSION_SUFFIXES = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
PARQUET_SIGNATURE = b"PAR1\x15"
_OLD_WORKBOOK_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_WORKBOOK = "it is a workbook; read its sheet with `read xlsx`, or save that as CSV"
_TAR_MARK = slice(257, 263)
_STORED_BYTES = 2**16
_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<zip>PK\x03\x04|PK\x05\x06)"
)


class StoredFile(Protocol):
    """Such as an `InputFile`."""

    @property
    def path(self) -> str: ...

    def open(self) -> IO[bytes]:
        """The bytes as they are stored, in a stream that can seek."""


def path_text(path: str) -> str:
    """As a value, in which a byte that is not UTF-8 is spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def source_name(path: str) -> str:
    """The value of the source column."""
    return path_text(os.path.basename(path))


def input_compression(path: str, compression: str | None = None) -> str | None:
    """`compression` is the input's option, which overrides the name."""
    if compression is None:
        return COMPRESSION_SUFFIXES.get(os.path.splitext(path)[1].lower())
    return None if compression == "none" else compression


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Names the file in a failure to open, decompress or decode it."""
    try:
        yield
    except UnicodeError as error:
        raise JobError(f"cannot read {name}: {error}; check the encoding option") from None
    except OSError as error:
        raise JobError(f"cannot read {name}: {error.strerror or error}") from None


def open_input_bytes(file: StoredFile, compression: str | None = None) -> IO[bytes]:
    """Opening and reading fail only with OSError, which `reading_errors` words."""
    stored: Any = file.open()
    if not hasattr(stored, "peek"):
        stored = io.BufferedReader(stored)
    try:
        method = input_compression(file.path, compression)
        _check_signature(stored, method)
        stream = _Decompressed(stored, method) if method else stored
        _check_content(stream.peek(_TAR_MARK.stop), method)
        return cast(IO[bytes], stream)
    except BaseException:
        stored.close()
        raise


def signed_as(head: bytes) -> str | None:
    """The compression that a file's first ten bytes show."""
    match = _SIGNATURE.match(head)
    return match.lastgroup if match else None


def _check_signature(stored: Any, method: str | None) -> None:
    head = stored.peek(10)
    if head.startswith(PARQUET_SIGNATURE):
        raise OSError("it is a Parquet file; read it with `read parquet`")
    if head.startswith(_OLD_WORKBOOK_SIGNATURE):
        raise OSError(_WORKBOOK)
    if (found := signed_as(head)) == method:
        return
    if found:
        # The option is advised only if it gets the file read.
        with _Decompressed(stored, found) as stream:
            _check_content(stream.peek(_TAR_MARK.stop), found)
        raise OSError(f'it is compressed with {found}; read it with compression = "{found}"')
    if not head:
        raise OSError("it is empty, which no whole compressed file is")
    raise OSError(f'it is not compressed with {method}; if it is plain text, read it with compression = "none"')


def _check_content(head: bytes, method: str | None) -> None:
    """For the first bytes after decompression."""
    if head[_TAR_MARK] in (b"ustar\0", b"ustar ") and b"\0" in head[:101]:
        raise OSError("it is a tar archive; unpack it, and read the folder")
    if method and (inner := signed_as(head)):
        raise OSError(f"it is compressed twice, with {inner} and then {method}; decompress it once")


class _JoinedStreams(io.RawIOBase):
    """The streams of a bz2 or xz file. Python's own readers take a damaged later one for the end of the file."""

    def __init__(self, stored: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._stored = stored
        self._new_decompressor = new_decompressor
        self._decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            given = b""
            if self._decompressor.eof:
                if not (given := self._after_padding(self._decompressor.unused_data)):
                    return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (given := self._stored.read(_STORED_BYTES)):
                raise OSError("it ends in the middle of a compressed stream")
            if data := self._decompressor.decompress(given, len(buffer)):
                buffer[: len(data)] = data
                return len(data)

    def _after_padding(self, data: bytes) -> bytes:
        while not (data := data.lstrip(b"\0")) and (data := self._stored.read(_STORED_BYTES)):
            pass
        return data


def _decompressor(stored: IO[bytes], method: str) -> Any:
    if method == "gzip":
        gzip: Any
        try:
            from isal import igzip as gzip
        except ImportError:  # A Hadoop task has only the standard library.
            import gzip
        return gzip.GzipFile(fileobj=stored, mode="rb")
    if method == "bz2":
        import bz2

        return io.BufferedReader(_JoinedStreams(stored, bz2.BZ2Decompressor))
    if method == "xz":
        import lzma

        return io.BufferedReader(_JoinedStreams(stored, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)))
    if method == "zip":
        return _only_member(stored)
    import pyarrow

    return io.BufferedReader(pyarrow.CompressedInputStream(stored, method))


def _only_member(stored: IO[bytes]) -> IO[bytes]:
    import zipfile

    archive = zipfile.ZipFile(stored)
    # macOS adds a hidden twin of each file.
    members = [member for member in archive.infolist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", member.filename)]
    if not {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}.isdisjoint(archive.namelist()):
        raise OSError(_WORKBOOK)
    if min((member.header_offset for member in archive.infolist()), default=0):
        raise OSError("it is several archives joined, of which zip finds only the last; read them as separate files")
    if len(members) != 1:
        raise OSError(f"the archive holds {len(members)} files, not one; unpack it, and read the folder")
    if members[0].flag_bits & 1:
        raise OSError("the archive is encrypted")
    return archive.open(members[0])


def _as_os_error(action: Callable[..., Any], *arguments: object) -> Any:
    """Each library has its own exceptions for a damaged archive."""
    try:
        return action(*arguments)
    except (OSError, JobError, MemoryError):
        raise
    except Exception as error:
        raise OSError(str(error)) from None


class _Decompressed(io.BufferedIOBase):
    def __init__(self, stored: IO[bytes], method: str) -> None:
        self._stored = stored
        self._stream = _as_os_error(_decompressor, stored, method)

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        return cast(bytes, _as_os_error(self._stream.read, size))

    def read1(self, size: int = -1) -> bytes:
        return cast(bytes, _as_os_error(self._stream.read1, size))

    def readinto(self, buffer: Any) -> int:
        return cast(int, _as_os_error(self._stream.readinto, buffer))

    def peek(self, size: int = 1) -> bytes:
        return cast(bytes, _as_os_error(self._stream.peek, size))

    def close(self) -> None:
        self._stored.close()
        super().close()


def compression_of(path: str) -> str | None:
    return {".gz": "gzip", ".zst": "zstd"}.get(os.path.splitext(path)[1].lower())


def create_text_file(path: str) -> IO[str]:
    """Opens a new UTF-8 file, compressed if its name says so."""
    if compression_of(path) == "gzip":
        import gzip

        return gzip.open(path, "wt", compresslevel=6, encoding="utf-8", newline="")
    if compression_of(path) == "zstd":
        import pyarrow

        return io.TextIOWrapper(pyarrow.CompressedOutputStream(path, "zstd"), encoding="utf-8", newline="")
    return open(path, "w", encoding="utf-8", newline="")
