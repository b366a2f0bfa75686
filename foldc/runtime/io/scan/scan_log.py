"""What the threads of a scan find in each block, put back in the order of the files and given its line numbers."""

from __future__ import annotations

import marshal
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import IO, TYPE_CHECKING

from foldc.runtime.io.formats.rejects import BadRow, refuse_row

if TYPE_CHECKING:
    from foldc.runtime.io.formats.records import RecordReader

# The indexes of a file and of a block in it. Block 0 is the file's head.
BlockId = tuple[int, int]


class ScanLog:
    """Any thread may add to it. The line of a bad row that is added counts from the start of its block."""

    def __init__(self, sets_aside: bool, folder: str) -> None:
        self.sets_aside = sets_aside
        # Rows, by the index of a file.
        self.good: Counter[int] = Counter()
        self.bad: Counter[int] = Counter()
        # The required keys that no record of a file has, by its index.
        self.unseen_keys: dict[int, set[str]] = defaultdict(set)
        # The records of each kind that a file's reader skips, by its index.
        self.skipped: dict[int, Counter[str]] = defaultdict(Counter)
        self.fails_watched = False
        # The CPU time of each thread that has ended.
        self.seconds: list[float] = []
        # The earliest so far. No block after it need be read.
        self.fault: tuple[BlockId, BadRow | BaseException] | None = None
        self._folder = folder
        self._lock = threading.Lock()
        self._lines: dict[int, dict[int, int]] = defaultdict(dict)
        # Bad rows may be most of the input, so they wait in a file.
        self._spilled: IO[bytes] | None = None
        self._offsets: list[tuple[BlockId, int, int]] = []

    def follow(self, file: int, reader: RecordReader) -> None:
        """Shares what a file's reader notes as it goes."""
        self.unseen_keys[file], self.skipped[file] = reader.unseen_keys, reader.skipped

    def add_block(self, block: BlockId, lines: int, good: int, bad: list[BadRow]) -> None:
        if bad and not self.sets_aside:
            self.add_fault(block, bad[0])
        with self._lock:
            self._lines[block[0]][block[1]] = lines
            self.good[block[0]] += good
            self.bad[block[0]] += len(bad)
            if bad and self.sets_aside:
                import tempfile

                self._spilled = self._spilled or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                start = self._spilled.tell()
                self._offsets.append((block, start, self._spilled.write(marshal.dumps(list(map(tuple, bad))))))

    def add_fault(self, block: BlockId, fault: BadRow | BaseException) -> None:
        with self._lock:
            if self.fault is None or block < self.fault[0]:
                self.fault = block, fault

    def lines(self, file: int) -> int:
        return sum(self._lines[file].values())

    def _lines_before(self, file: int) -> dict[int, int]:
        blocks = sorted(self._lines[file])
        return dict(zip(blocks, accumulate(map(self._lines[file].__getitem__, blocks), initial=0), strict=False))

    def first_fault(self) -> BadRow | BaseException | None:
        """For when all threads have ended."""
        (file, block), fault = self.fault or ((0, 0), None)
        return fault._replace(line=fault.line + self._lines_before(file)[block]) if isinstance(fault, BadRow) else fault

    def raise_fault(self) -> None:
        if isinstance(fault := self.first_fault(), BadRow):
            refuse_row(fault)
        elif fault:
            raise fault

    def bad_rows(self, only_file: int | None = None) -> Iterator[BadRow]:
        lines_before = cache(self._lines_before)
        for (file, block), start, size in sorted(each for each in self._offsets if only_file in (None, each[0][0])):
            assert self._spilled
            self._spilled.seek(start)
            before = lines_before(file)[block]
            for name, line, *rest in marshal.loads(self._spilled.read(size)):
                yield BadRow(name, before + line, *rest)

    def close(self) -> None:
        if self._spilled:
            self._spilled.close()
