"""Runs one map or reduce task, from a stream of input to records. It writes no file, so it is safe to retry."""

from __future__ import annotations

import gc
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import IO, NamedTuple

from foldc.model.errors import JobError
from foldc.runtime.engines.hadoop.declarations import Channel, Routine, StreamingJob
from foldc.runtime.engines.hadoop.records import Batch, RecordFormat, block_lines, tagged_blocks
from foldc.runtime.engines.hadoop.scanning import LineFile, input_text, scan_lines
from foldc.runtime.engines.hadoop.task import Task, TaskContext, failures_placed
from foldc.runtime.engines.hadoop.writers import (
    DeliveryFormat,
    Emit,
    FirstRecords,
    RowWriter,
    limit_of,
    rejected_record,
)
from foldc.runtime.formats.rejects import BadRow, shown_value

# Starts the tag of a mapper's finished record, which the reducer only passes on.
_PASSING = ">"


class TaskFailure(NamedTuple):
    """Why a task failed: a message, or a bad row whose line counts from the split that begins at byte `start`."""

    message: str = ""
    start: int = 0
    row: BadRow | None = None


class BadSplit(Exception):
    def __init__(self, start: int, row: BadRow) -> None:
        self.failure = TaskFailure("", start, row)


def _record_text(stream: IO[bytes]) -> IO[str]:
    return io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape", newline="\n")


class TaskRunner:
    def __init__(self, context: TaskContext, job: StreamingJob, emit: Emit) -> None:
        self._context = context
        self._job = job
        self._emit = emit
        self._passed = count()

    def map_lines(self, file: LineFile, start: int, stream: IO[bytes], keeps_rejects: bool) -> dict[str, int]:
        """Maps the split of a file that begins at byte `start`. Gives the counters, as the other tasks do."""
        spec = next(spec for spec in self._context.pipeline.inputs if spec.name == file.input)
        scan = next(scan for scan in self._job.scans if scan.input == file.input)

        def reject(row: BadRow) -> None:
            if spec.rejects is None:
                raise BadSplit(start, row)
            if keeps_rejects:
                self.finished_in_mapper([rejected_record(spec.name, start, row)])

        batches = scan_lines(spec, file, scan.kept, input_text(stream, spec), not start, reject)
        return self.map((scan.channel.name, batch) for batch in batches)

    def map_records(self, stream: IO[bytes]) -> dict[str, int]:
        """Maps an earlier job's output, or an input that the driver has turned into records."""
        channels = (*self._job.loads, *(scan.channel for scan in self._job.scans))
        formats = {channel.tag: (channel.name, RecordFormat(channel)) for channel in channels}
        blocks = ((*formats[tag], block) for tag, block in tagged_blocks(_record_text(stream)) if tag in formats)
        return self.map((name, format.batch(block)) for name, format, block in blocks)

    def map(self, batches: Iterable[tuple[str, Batch]]) -> dict[str, int]:
        return self._run(self._job.mapper, batches, self._job.shuffles, self.finished_in_mapper)

    def reduce(self, stream: IO[bytes]) -> dict[str, int]:
        assert self._job.reducer is not None
        return self._run(self._job.reducer, self._shuffled(stream), (), self._emit)

    def finished_in_mapper(self, lines: list[str]) -> None:
        if self._job.reducer:
            # The number spreads the batches over the reducers.
            key = f"{_PASSING}{next(self._passed)}" + "\t" * self._job.key_fields
            lines = [key + line for line in lines]
        self._emit(lines)

    def _shuffled(self, stream: IO[bytes]) -> Iterator[tuple[str, Batch]]:
        formats = {channel.tag: (channel.name, RecordFormat(channel, self._job)) for channel in self._job.shuffles}
        for tag, block in tagged_blocks(_record_text(stream)):
            if tag in formats:
                yield formats[tag][0], formats[tag][1].batch(block)
            elif tag.startswith(_PASSING):
                self._emit([line.split("\t", self._job.key_fields)[-1] for line in block_lines(block)])
            else:
                raise JobError(f"{shown_value(block_lines(block)[0])} is not a record of this job's mapper")

    def _run(
        self, routine: Routine, batches: Iterable[tuple[str, Batch]], shuffles: Sequence[Channel], finished: Emit
    ) -> dict[str, int]:
        # Rows hold no cycles, so looking for them after every few hundred is wasted work.
        gc.set_threshold(100_000, 50, 50)
        # Each branch of a plan is a call.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
        writers = {each.name: RowWriter(RecordFormat(each, self._job).lines, self._emit) for each in shuffles}
        writers |= {each.name: RowWriter(RecordFormat(each).lines, finished) for each in self._job.stores}
        outputs = {output.name: output for output in self._context.pipeline.outputs}
        limited: list[FirstRecords] = []
        for delivery in self._job.deliveries:
            emit = finished
            if (limit := limit_of(delivery, self._context.values)) is not None:
                limited.append(FirstRecords(limit, finished))
                emit = limited[-1].add
            writers[delivery.channel.name] = RowWriter(DeliveryFormat(delivery, outputs[delivery.output]).lines, emit)
        task = Task(self._context, batches, writers)
        with failures_placed(routine):
            routine.body(task)
        for writer in writers.values():
            writer.flush()
        for first in limited:
            first.flush()
        return task.counters
