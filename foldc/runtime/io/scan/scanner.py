"""One thread's native scanner, and the buffer that it reads."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Any

from foldc.runtime.arrow.structures import ArrowArray, release
from foldc.runtime.io.scan.library import C
from foldc.runtime.io.scan.plan import NativeLayout, NativePlan, NativeWalk


class NativeScanner:
    def __init__(self, library: ctypes.CDLL, plan: NativePlan) -> None:
        self._library = library
        self._plan = plan
        self._scanner = c_void_p()
        self._result = C.BlockResult()
        self.buffer = bytearray()
        self._address = 0
        self._check(library.scanner_start(plan.address, byref(self._scanner)))

    def _check(self, succeeded: bool) -> None:
        if not succeeded:
            self.close()
            raise MemoryError

    def make_room(self, size: int) -> None:
        """Keeps what the buffer holds."""
        if len(self.buffer) < size + C.PADDING:
            self.buffer += bytes(size + C.PADDING - len(self.buffer))
            self._address = ctypes.addressof(ctypes.c_char.from_buffer(self.buffer))

    def whole_records(self, layout: NativeLayout, start: int, end: int, wanted: int, is_whole: bool) -> int:
        """Where the buffer's records from `start` reach about `wanted`. That is `start` if none ends before `end`."""
        find = self._library.whole_records
        return start + int(find(layout.address, self._address + start, end - start, wanted - start, is_whole))

    def count_lines(self, size: int) -> int:
        return int(self._library.count_lines(self._address, size))

    def walk(self, walk: NativeWalk, size: int, is_whole: bool) -> int:
        """Makes a block of the buffer's whole JSON rows, and gives its size, or -1 if it starts with a fault."""
        taken = ctypes.c_long()
        self._check(
            self._library.scanner_walk(self._scanner, walk.address, self._address, size, is_whole, byref(taken))
        )
        return taken.value

    def read(self, layout: NativeLayout, size: int, lines_before: int) -> Any:
        """Gives a `BlockResult`, which holds until the next call."""
        read = self._library.scanner_read
        self._check(read(self._scanner, layout.address, self._address, size, lines_before, byref(self._result)))
        return self._result

    def finish(self, others: Sequence[NativeScanner]) -> None:
        """Computes the holistic aggregates, given that it and the others have read all the rows of an input."""
        scanners = [each._scanner for each in (self, *others)]
        self._check(self._library.scanner_finish((c_void_p * len(scanners))(*scanners), len(scanners)))

    def take(self, is_last: bool) -> ArrowArray:
        batch = ArrowArray()
        if not self._library.scanner_take(self._scanner, is_last, byref(batch)):
            release(batch)
            self._check(False)
        return batch

    def close(self) -> None:
        self._library.scanner_free(self._scanner)
        self._scanner = c_void_p()
