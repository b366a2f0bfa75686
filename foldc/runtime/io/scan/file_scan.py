"""One scan of an input's files, on threads that run ahead of whoever takes its batches."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from itertools import islice
from queue import Queue
from typing import TYPE_CHECKING, Any, NamedTuple

from foldc.model.errors import JobError
from foldc.runtime.arrow.structures import ArrowArray, release
from foldc.runtime.io.formats.csv_reader import BLANK_ROWS, CsvReader
from foldc.runtime.io.formats.records import RecordReader, text_format
from foldc.runtime.io.formats.rejects import BadRow, Reject
from foldc.runtime.io.formats.rows import Row, file_rows, with_file_hint
from foldc.runtime.io.formats.streams import reading_errors, source_name
from foldc.runtime.io.scan.blocks import Blocks, open_blocks
from foldc.runtime.io.scan.library import C
from foldc.runtime.io.scan.plan import NativeLayout, NativePlan
from foldc.runtime.io.scan.pushdown import BoundPushdown
from foldc.runtime.io.scan.ranges import FileRange, OpenRange
from foldc.runtime.io.scan.scan_log import BlockId, ScanLog
from foldc.runtime.io.scan.scanner import NativeScanner

if TYPE_CHECKING:
    from foldc.runtime.io.scan.exact_pushdown import ExactPushdown

BATCH_BYTES = 2**20
EXACT_BATCH_ROWS = 4096
# The most room for the groups of one grouping on one thread.
TABLE_BYTES = 2**26
# Groups that a join takes pay only while they are in the processor's cache.
JOINED_TABLE_BYTES = 2**22


class FileScan:
    """Gives batches in no order, and notes faults and bad rows in its log."""

    thread_count = 1

    def __init__(self, pushdown: BoundPushdown, files: Sequence[FileRange], log: ScanLog) -> None:
        self.pushdown = pushdown
        self.files = files
        self.log = log
        self.is_stopped = False
        # Each thread's last entry is None.
        self._batches: Queue[ArrowArray | list[Any] | None] | None = None
        self._running = 0

    def _read(self) -> None:
        """The whole life of a thread. It leaves its failures in the log."""
        raise NotImplementedError

    def progress(self, input_bytes: int) -> float:
        """The share that it has read."""
        raise NotImplementedError

    @cached_property
    def _exact(self) -> ExactPushdown:
        from foldc.runtime.io.scan.exact_pushdown import ExactPushdown

        return ExactPushdown(self.pushdown)

    def _put(self, batch: ArrowArray | list[Any]) -> None:
        assert self._batches
        if self.pushdown.fields and (len(batch) if isinstance(batch, list) else batch.length):
            self._batches.put(batch)
        else:
            _discard(batch)

    def _add_exact_rows(self, rows: Sequence[Row], file: FileRange, results: list[Any]) -> None:
        """Runs the pushdown on rows from the exact reader. `results` holds those that await a batch."""
        source = () if self.pushdown.spec.source is None else (source_name(file.path),)
        for row in rows:
            if not self._exact.passes(row + source, self.pushdown.watched):
                self.log.fails_watched = True
            results += self._exact.results(row + source)
        if len(results) >= EXACT_BATCH_ROWS:
            self._put(results.copy())
            results.clear()

    def _run_thread(self) -> None:
        assert self._batches
        try:
            self._read()
        except MemoryError:
            self.log.add_fault((-1, 0), JobError(f"out of memory while reading {self.pushdown.spec.path}"))
        except BaseException as error:
            self.log.add_fault((-1, 0), error)
        finally:
            self.log.seconds.append(time.thread_time())
            self._batches.put(None)

    def _take(self) -> ArrowArray | list[Any] | None:
        while self._batches and self._running:
            if batch := self._batches.get():
                return batch
            self._running -= 1
        return None

    def start(self) -> None:
        if self._batches is None:
            self._batches = Queue(2 * self.thread_count)
            for _ in range(self.thread_count):
                threading.Thread(target=self._run_thread, name="foldc scan", daemon=True).start()
                self._running += 1

    def next_batch(self) -> ArrowArray | list[Any] | None:
        """A batch from the scanner, or a list of rows from the exact reader. None once all threads have ended."""
        self.start()
        was_running = self.is_running
        while (batch := self._take()) and self.log.fault:
            _discard(batch)
        if was_running and not batch and self.log.fault and isinstance(row := self.log.fault[1], BadRow):
            block = self.log.fault[0]
            self.log.fault = block, with_file_hint(self.pushdown.spec, self.files[block[0]], row)
        return batch

    def as_arrow(self, batch: ArrowArray | list[Any]) -> ArrowArray:
        return self._exact.batch(batch) if isinstance(batch, list) else batch

    @property
    def is_running(self) -> bool:
        return self._running > 0

    def close(self) -> None:
        self.is_stopped = True
        while batch := self._take():
            _discard(batch)
        self.log.close()


def _discard(batch: ArrowArray | list[Any]) -> None:
    if not isinstance(batch, list):
        release(batch)


class ExactFileScan(FileScan):
    """A scan by the exact reader alone: of Parquet, of an input too small to build the scanner for, or without one."""

    _files_read = 0

    def progress(self, input_bytes: int) -> float:
        return self._files_read / (len(self.files) or 1)

    def _rows(self, index: int, reject: Reject) -> Iterator[Row]:
        spec, file = self.pushdown.spec, self.files[index]
        if not spec.format.is_scanned:
            yield from file_rows(spec, file, reject)
            return
        if file.is_whole:
            reader, records = text_format(spec).records(spec, file)
            self.log.follow(index, reader)
            yield from reader.good_rows(records, reject)
            return
        with reading_errors(file.path), file.open() as stored:
            opened = OpenRange(spec, file, stored)
            self.log.follow(index, opened.reader)
            yield from opened.exact_rows(reject)
        # Its bad rows have their lines already, so this comes after all its blocks.
        self.log.add_block((index, 2**62), opened.lines, 0, [])

    def _read(self) -> None:
        bad: list[BadRow] = []
        results: list[Any] = []
        for index, file in enumerate(self.files):
            self._files_read, block = index, 1
            reject: Reject = bad.append if self.log.sets_aside else _stop_at
            rows = self._rows(index, reject)
            try:
                while not self.is_stopped and ((some := list(islice(rows, EXACT_BATCH_ROWS))) or bad):
                    self.log.add_block((index, block), 0, len(some), bad)
                    block += 1
                    bad.clear()
                    self._add_exact_rows(some, file, results)
            except _FirstBadRow as found:
                return self.log.add_block((index, block), 0, 0, list(found.args))
            except JobError as error:
                return self.log.add_fault((index, block), error)
        self._put(results)


class _FirstBadRow(Exception):
    pass


def _stop_at(row: BadRow) -> None:
    raise _FirstBadRow(row)


class _Block(NamedTuple):
    id: BlockId
    # Zero once the file has ended or is not needed.
    size: int = 0
    lines_before: int = 0


class _SharedFile:
    def __init__(self, index: int) -> None:
        self.index = index
        self.lock = threading.Lock()
        self.blocks: Blocks | None = None
        self.blocks_given = 0
        # Counted only if the rows hold their line's number.
        self.lines_given = 0
        self.has_ended = False


class NativeFileScan(FileScan):
    """Each thread takes a file of its own while there are any, and then shares the blocks of another's."""

    def __init__(
        self,
        library: ctypes.CDLL,
        *arguments: Any,
        threads: int = 1,
        table_bytes: int | None = None,
        held_bytes: int = 0,
        divisor: int = 1,
    ) -> None:
        """Blocks and batches are smaller than usual by the factor `divisor`.

        `held_bytes` is each thread's room for the values of holistic aggregates, and only for a scan of a whole input.
        """
        super().__init__(*arguments)
        self._divisor = divisor
        self.thread_count = threads
        self._bytes_read = 0
        self._library = library
        most = JOINED_TABLE_BYTES if self.pushdown.is_joined else TABLE_BYTES
        table_bytes = most if table_bytes is None else min(table_bytes, most)
        self._plan = NativePlan(self.pushdown, table_bytes, held_bytes)
        # Where the threads meet at their ends. It is broken once the scanners cannot hold all rows between them.
        self._ends = threading.Barrier(threads, self._finish)
        self._scanners: list[NativeScanner] = []
        if not held_bytes:
            self._ends.abort()
        self._lock = threading.Lock()
        self._unopened = iter(range(len(self.files)))
        self._open: dict[int, _SharedFile] = {}
        self._layouts: dict[object, NativeLayout] = {}

    def progress(self, input_bytes: int) -> float:
        return min(1.0, self._bytes_read / (input_bytes or 1))

    def _is_needed(self, file: int) -> bool:
        fault = self.log.fault
        return not self.is_stopped and (fault is None or file < fault[0][0])

    def _next_file(self) -> _SharedFile | None:
        with self._lock:
            if (index := next(self._unopened, None)) is not None and self._is_needed(index):
                self._open[index] = _SharedFile(index)
                return self._open[index]
            return min(self._open.values(), key=lambda shared: shared.blocks_given, default=None)

    def _layout_of(self, reader: RecordReader) -> NativeLayout:
        """Thousands of small files mostly have one."""
        if self.pushdown.spec.source is not None:
            return NativeLayout(self.pushdown, reader, source_name(reader.name))
        key = getattr(reader, "layout", None), repr(reader.absent)
        return self._layouts.get(key) or self._layouts.setdefault(key, NativeLayout(self.pushdown, reader, ""))

    def _next_block(self, shared: _SharedFile, scanner: NativeScanner) -> _Block:
        file, size = self.files[shared.index], 0
        with shared.lock:
            shared.blocks_given += 1
            block, lines_before = (shared.index, shared.blocks_given), shared.lines_given
            if shared.has_ended:
                return _Block(block)
            try:
                if self._is_needed(shared.index):
                    with reading_errors(file.path):
                        if shared.blocks is None:
                            shared.blocks = open_blocks(self.pushdown.spec, file, self._layout_of, self._divisor)
                            self.log.add_block((shared.index, 0), shared.blocks.head_lines, 0, [])
                            self.log.follow(shared.index, shared.blocks.reader)
                        size = shared.blocks.next_block(scanner)
                    if self.pushdown.spec.format.line_number:
                        shared.lines_given += scanner.count_lines(size)
            except JobError as error:
                self.log.add_fault(block, error)
            finally:
                if not size:
                    shared.has_ended = True
                    if shared.blocks:
                        shared.blocks.close()
                    with self._lock:
                        del self._open[shared.index]
        self._bytes_read += size
        return _Block(block, size, lines_before)

    def _scan_block(self, blocks: Blocks, block: _Block, scanner: NativeScanner, results: list[Any]) -> None:
        id, size, lines_before = block
        result = scanner.read(blocks.layout, size, lines_before)
        if unseen := blocks.reader.unseen_keys:
            unseen.difference_update(self._plan.seen_marks(result))
        if result.blank_rows and isinstance(blocks.reader, CsvReader):
            blocks.reader.count_skipped(BLANK_ROWS, result.blank_rows)
        good: list[Row] = []
        bad: list[BadRow] = []
        for doubt in (C.Doubt * result.doubt_count).from_address(result.doubts) if result.doubt_count else ():
            row = blocks.read_exactly(scanner.buffer[doubt.start : doubt.end], lines_before + doubt.line + 1)
            if isinstance(row, BadRow):
                bad.append(row._replace(line=row.line - lines_before))
                if not self.log.sets_aside:
                    break
            elif row is not None:
                good.append(row)
        self.log.add_block(id, result.lines, result.rows + len(good), bad)
        if result.fails_watched:
            self.log.fails_watched = True
        if good:
            self._ends.abort()
            self._add_exact_rows(good, self.files[id[0]], results)
        if result.batch_bytes * self._divisor >= BATCH_BYTES:
            self._put(scanner.take(is_last=False))

    def _finish(self) -> None:
        try:
            if not (self.is_stopped or self.log.fault):
                self._scanners[0].finish(self._scanners[1:])
        except MemoryError:
            self.is_stopped = True  # Before the other threads go on.
            raise

    def _read(self) -> None:
        results: list[Any] = []
        with ExitStack() as stack:
            stack.callback(self._ends.abort)
            self._scanners.append(scanner := stack.enter_context(closing(NativeScanner(self._library, self._plan))))
            while shared := self._next_file():
                while (block := self._next_block(shared, scanner)).size:
                    assert shared.blocks
                    try:
                        self._scan_block(shared.blocks, block, scanner, results)
                    except JobError as error:
                        self.log.add_fault(block.id, error)
            with suppress(threading.BrokenBarrierError):
                self._ends.wait()
            if not (self.is_stopped or self.log.fault):
                self._put(scanner.take(is_last=True))
                self._put(results)
