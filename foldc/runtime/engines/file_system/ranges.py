"""A file that another process reads, as a stream."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import IO, Any

# From an offset and a size, both within the file, to exactly those bytes.
Fetch = Callable[[int, int], bytes]


class _Ranges(io.RawIOBase):
    def __init__(self, fetch: Fetch, size: int, close: Callable[[], None] | None) -> None:
        self._fetch = fetch
        self._size = size
        self._close = close
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._size - self._position)
        if size <= 0:
            return 0
        buffer[:size] = self._fetch(self._position, size)
        self._position += size
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("the file is too short")
        self._position = position
        return position

    def close(self) -> None:
        if self._close and not self.closed:
            self._close()
        super().close()


def ranged_stream(fetch: Fetch, size: int, buffer_size: int, close: Callable[[], None] | None = None) -> IO[bytes]:
    return io.BufferedReader(_Ranges(fetch, size, close), buffer_size)
