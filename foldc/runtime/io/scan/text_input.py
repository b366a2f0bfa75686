"""A text input that is read in this process, and its scans as Arrow streams."""

from __future__ import annotations

import ctypes
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, NamedTuple

from foldc.model.errors import JobError
from foldc.model.pushdown import Pushdown
from foldc.model.specs import Input
from foldc.runtime.arrow.stream import ExportedStream
from foldc.runtime.arrow.structures import ArrowArray
from foldc.runtime.io.formats.records import text_format
from foldc.runtime.io.formats.rejects import check_reject_count, write_rejects
from foldc.runtime.io.formats.rows import check_keys
from foldc.runtime.io.formats.streams import open_input_bytes, reading_errors
from foldc.runtime.io.scan.file_scan import ExactFileScan, FileScan, NativeFileScan
from foldc.runtime.io.scan.library import WORTH_BUILDING_BYTES, NoScanner, scanner_library
from foldc.runtime.io.scan.plan import suits_scanner
from foldc.runtime.io.scan.pushdown import BoundPushdown
from foldc.runtime.io.scan.ranges import FileRange
from foldc.runtime.io.scan.scan_log import ScanLog
from foldc.runtime.io.scan.sizes import likely_size
from foldc.runtime.io.storage.files import InputFile
from foldc.runtime.machine import usable_memory

_BYTES_FOR_EACH_THREAD = 2**18
# On a store, opening a small file is mostly waiting for a round trip, so each gets a thread.
_SMALL_FILE_BYTES = 2**20
_MOST_WAITING_THREADS = 16

# Held values take this many bytes each, and one part in so many of the memory. Finishing them takes twice that.
_HELD_VALUE_BYTES = 16
_HELD_SHARE = 12


class Resources(NamedTuple):
    threads: int
    # A private folder for temporary files.
    scratch: str
    # In bytes, if there is a limit.
    memory: int | None = None
    # Is told why a large input is read slowly.
    notify: Callable[[str], None] = lambda reason: None


# For an input with `rejects`, the file to write its bad rows to. Or else what takes the log of the first whole scan.
Rejects = str | Callable[[ScanLog], None] | None


class TextInput:
    """It can be scanned any number of times. The first scan that ends has checked its rows."""

    def __init__(self, spec: Input, files: Sequence[InputFile], rejects: Rejects, resources: Resources) -> None:
        self.spec = spec
        self.files = files
        self.size = likely_size(spec, files)
        self.is_checked = False
        self.accepted = self.rejected = 0
        # The CPU time of the scans that have read it to its end.
        self.seconds = 0.0
        self.skipped: Counter[str] = Counter()
        # None until a scan with watched predicates has ended.
        self.all_passed: bool | None = None
        # What a scan raised, which cannot get through the engine.
        self.failure: BaseException | None = None
        self._rejects = rejects
        self._resources = resources
        self._library = self._scanner_library()
        self._scans: weakref.WeakSet[FileScan] = weakref.WeakSet()
        self._lock = threading.Lock()

    def _scanner_library(self) -> ctypes.CDLL | None:
        is_large = self.size >= WORTH_BUILDING_BYTES
        try:
            return scanner_library(may_build=is_large) if suits_scanner(self.spec) else None
        except NoScanner as reason:
            if is_large:
                self._resources.notify(str(reason))
            return None

    def new_scan(self, pushdown: BoundPushdown) -> FileScan:
        """It reads nothing until it is started, or its first batch is asked for."""
        threads, scratch, memory, _ = self._resources
        log = ScanLog(self.spec.rejects is not None, scratch)
        arguments = pushdown, [FileRange(file.path, file.open) for file in self.files], log
        scan: FileScan = ExactFileScan(*arguments)
        if self._library:
            threads = min(threads, 1 + self.size // _BYTES_FOR_EACH_THREAD)
            # A table's room doubles, and its groups are copied when they are flushed.
            share = memory // (16 * threads * max(len(pushdown.groupings), 1)) if memory else None
            waiting = sum(not file.is_local and file.size < _SMALL_FILE_BYTES for file in self.files)
            threads = max(threads, min(waiting, _MOST_WAITING_THREADS))
            held = self._room_to_hold(pushdown) // threads
            scan = NativeFileScan(self._library, *arguments, threads=threads, table_bytes=share, held_bytes=held)
        with self._lock:
            self._scans.add(scan)
        return scan

    def _room_to_hold(self, pushdown: BoundPushdown) -> int:
        """For the values of holistic aggregates, or 0 if those are unlikely to fit."""
        room = (self._resources.memory or usable_memory()) // _HELD_SHARE if pushdown.held and self.files else 0
        is_large = self.size * len(pushdown.held) > room // _HELD_VALUE_BYTES
        return 0 if room and is_large and self.likely_rows * len(pushdown.held) * _HELD_VALUE_BYTES > room else room

    def next_batch(self, scan: FileScan) -> ArrowArray | None:
        """None at the end of the scan, unless that raises the input's first fault."""
        try:
            if batch := scan.next_batch():
                return scan.as_arrow(batch)
            scan.log.raise_fault()
            if scan.is_stopped:
                raise JobError("the run was stopped")
            self._note_end(scan.log, scan.pushdown)
            return None
        except BaseException as error:
            self.failure = self.failure or error
            raise

    def _note_end(self, log: ScanLog, pushdown: BoundPushdown) -> None:
        with self._lock:
            if pushdown.watched:
                self.all_passed = self.all_passed is not False and not log.fails_watched
            if callable(self._rejects) and not self.is_checked:
                self._rejects(log)
            elif not self.is_checked:
                if isinstance(self._rejects, str):
                    bad, first = write_rejects(self._rejects, log.bad_rows())
                    check_reject_count(self.spec, log.good.total(), bad, first)
                check_keys(self.spec, self.files, log.good.total(), log.unseen_keys.values())
            self.is_checked, self.accepted, self.rejected = True, log.good.total(), log.bad.total()
            self.seconds += sum(log.seconds)
            self.skipped = sum(filter(None, log.skipped.values()), Counter())

    def check(self) -> None:
        """Reads it to its end, unless a scan has."""
        if not self.is_checked:
            with closing(self.new_scan(BoundPushdown(self.spec, Pushdown(()), {}))) as only_checking:
                self.next_batch(only_checking)

    def _running_scans(self) -> list[FileScan]:
        with self._lock:
            return [scan for scan in self._scans if scan.is_running]

    def progress(self) -> float | None:
        """The share that a scan under way has read."""
        return min((scan.progress(self.size) for scan in self._running_scans()), default=None)

    def stop(self) -> None:
        """Makes the scans under way fail soon. Any thread may call it."""
        for scan in self._running_scans():
            scan.is_stopped = True

    @cached_property
    def likely_rows(self) -> int:
        if self.spec.format.path_column:
            return len(self.files)
        file = max(self.files, key=lambda file: file.size)
        with reading_errors(file.path), open_input_bytes(file, text_format(self.spec).compression) as stream:
            sample = stream.read(2**16)
        return self.size * (1 + max(map(sample.count, (b"\n", b"\r", b"},")))) // (len(sample) + 1)


class ArrowScan:
    """A pushdown's result on an input, as an Arrow stream that an engine can open as often as it likes."""

    def __init__(self, input: TextInput, pushdown: Pushdown, parameters: Mapping[str, Any]) -> None:
        self.input = input
        self.pushdown = BoundPushdown(input.spec, pushdown, parameters)
        self._streams: list[ExportedStream] = []
        # At most one, which `pop` hands to a single thread.
        self._started: list[FileScan] = []

    def start(self) -> None:
        """Begins a scan, for the first stream that is read."""
        self._started.append(self.input.new_scan(self.pushdown))
        self._started[0].start()

    def abandon(self) -> None:
        """Ends that scan, if no stream took it."""
        while self._started:
            self._started.pop().close()

    def close(self) -> None:
        """Once the engine is done with it. Its streams would keep it alive, and with it the whole run."""
        self.abandon()
        self._streams.clear()

    def _next_scan(self) -> FileScan:
        with suppress(IndexError):
            return self._started.pop()
        return self.input.new_scan(self.pushdown)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._streams.append(stream := ExportedStream(self.pushdown.fields, _LazyBatches(self.input, self._next_scan)))
        return stream.capsule


class _LazyBatches:
    """Takes a scan only when it is read: an engine opens most streams for their schema alone."""

    def __init__(self, input: TextInput, next_scan: Callable[[], FileScan]) -> None:
        self._input = input
        self._next_scan = next_scan
        self._scan: FileScan | None = None

    def next_batch(self) -> ArrowArray | None:
        self._scan = self._scan or self._next_scan()
        return self._input.next_batch(self._scan)

    def close(self) -> None:
        if self._scan:
            self._scan.close()
