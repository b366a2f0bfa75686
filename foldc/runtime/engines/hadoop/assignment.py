"""One task of a job, whichever engine started it.

A mapper reads its splits itself. Only shuffles and stores go to a task's standard output. All else, and last a note
for the driver, goes to side files in the folder that becomes the job's output if this attempt counts.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from typing import IO, Literal, NamedTuple

from foldc.runtime.engines.hadoop.declarations import Channel, StreamingJob
from foldc.runtime.engines.hadoop.files import Files
from foldc.runtime.engines.hadoop.outputs import OutputFolder, Written, write_output
from foldc.runtime.engines.hadoop.records import Batch, as_block, open_records
from foldc.runtime.engines.hadoop.running import TaskRunner
from foldc.runtime.engines.hadoop.scanning import row_batches, split_reader
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.engines.hadoop.writers import Emit
from foldc.runtime.io.scan.library import ShippedLibrary
from foldc.runtime.io.scan.ranges import boundary, bytes_between
from foldc.runtime.io.splits.planning import Split
from foldc.runtime.io.splits.reading import SplitResult

NOTE = "note"


class Assignment(NamedTuple):
    """What the tasks of one Hadoop job are to do for the job with this number."""

    number: int
    # A survey only checks the inputs. To finish is to write the outputs from records that the job left.
    purpose: Literal["run", "survey", "finish"]
    maps: Sequence[Sequence[Split]]
    reducers: int = 0
    # The outputs that the tasks write themselves.
    outputs: Mapping[str, OutputFolder] = {}
    scanner: ShippedLibrary = ShippedLibrary(is_needed=False)


class Note(NamedTuple):
    counters: dict[str, int]
    results: list[SplitResult]
    written: dict[str, Written]
    # Records on its standard output and input, and the rows and bytes of the stores among the first.
    sent: int
    received: int
    stored_rows: int
    stored_bytes: int


def side_suffix(tag: str) -> str:
    """How the name of a side file with these records ends."""
    return "." + hashlib.sha256(tag.encode()).hexdigest()[:16]


class AssignedTask:
    def __init__(
        self, context: TaskContext, job: StreamingJob, assignment: Assignment, files: Files, emit: Emit, name: str
    ) -> None:
        """`name` is `map-N` or `reduce-N`."""
        self._context = context
        self._job = job
        self._assignment = assignment
        self._files = files
        self._emit = emit
        self._name = name
        self._runner = TaskRunner(context, job, self._send, self._route)
        self._stack = ExitStack()
        self._sides: dict[str, IO[str]] = {}
        self._results: list[SplitResult] = []
        self._sent = self._stored_rows = self._stored_bytes = 0

    def perform(self, shuffled: IO[bytes] | None, folder: str, scratch: str) -> dict[str, int]:
        """A reducer is given its records. Raises JobError or OSError."""
        with tempfile.TemporaryDirectory(dir=scratch) as self._spool:
            with self._stack:
                counters = self._runner.reduce(shuffled) if shuffled else self._map()
            written = dict(self._write_outputs())
            counts = (self._sent, self._runner.received, self._stored_rows, self._stored_bytes)
            with open(self._side_path(NOTE), "wb") as file:
                pickle.dump(Note(counters, self._results, written, *counts), file)
            for name in os.listdir(self._spool):
                self._files.move(os.path.join(self._spool, name), f"{folder}/{name}")
        return counters

    def _send(self, lines: list[str]) -> None:
        self._sent += len(lines)
        self._emit(lines)

    def _side_path(self, tag: str) -> str:
        # Hadoop and foldc both take a name that starts with `_` for no data.
        return os.path.join(self._spool, f"_{self._name}{side_suffix(tag)}")

    def _set_aside(self, tag: str, lines: list[str]) -> None:
        if tag not in self._sides:
            self._sides[tag] = self._stack.enter_context(open_records(self._side_path(tag), "w"))
        self._sides[tag].write(as_block(lines))

    def _route(self, channel: Channel, own: Emit) -> Emit:
        feeds_table = any(channel == store for _, store in self._job.table_stores)

        def store(lines: list[str]) -> None:
            self._stored_rows += len(lines)
            self._stored_bytes += len(as_block(lines).encode(errors="surrogateescape"))
            if feeds_table or channel.has_own_files:
                self._set_aside(channel.tag, lines)
            if not channel.has_own_files:
                own(lines)

        return store if channel in self._job.stores else partial(self._set_aside, channel.tag)

    def _splits(self) -> Sequence[Split]:
        return self._assignment.maps[int(self._name.partition("-")[2])]

    def _map(self) -> dict[str, int]:
        batches = self._batches()
        if self._assignment.purpose == "run":
            return self._runner.map(batches)
        deque(batches if self._assignment.purpose == "survey" else (), maxlen=0)
        return {}

    def _batches(self) -> Iterator[tuple[str, Batch]]:
        for name, splits in groupby(self._splits(), lambda split: split.file.input):
            if name is None:
                yield from (batch for split in splits for batch in self._record_batches(split))
                continue
            spec = self._context.pipeline.input(name)
            scan = next(scan for scan in self._job.scans if scan.input == name)
            reader = split_reader(spec, self._files, self._assignment.scanner, self._spool)
            if self._assignment.purpose == "survey":
                reader.check(list(splits))
            else:
                yield from ((scan.channel.name, batch) for batch in row_batches(reader, list(splits), scan.kept))
            self._results += reader.results

    def _record_batches(self, split: Split) -> Iterator[tuple[str, Batch]]:
        with self._files.open(split.file.location, split.file.size) as stored:
            start, end = boundary(stored, split.start), split.end and boundary(stored, split.end)
            yield from self._runner.record_batches(bytes_between(stored, start, end), split.file.tag)

    def _write_outputs(self) -> Iterator[tuple[str, Written]]:
        for delivery in self._job.deliveries:
            own, folder = self._side_path(delivery.channel.tag), self._assignment.outputs.get(delivery.output)
            paths = [own] if os.path.exists(own) else []
            if self._assignment.purpose == "finish":
                paths = [split.file.location for split in self._splits()]
            if folder and paths:
                records = map(self._files.open, paths)
                yield delivery.output, write_output(self._context, delivery, records, folder, self._files, self._spool)
                if paths == [own]:
                    os.unlink(own)
