"""Runs a job's mapper or reducer, from batches of rows to records."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import IO

from foldc.model.errors import JobError
from foldc.runtime.engines.hadoop.declarations import Channel, Routine, StreamingJob
from foldc.runtime.engines.hadoop.records import (
    Batch,
    RecordFormat,
    ShuffleFormat,
    block_lines,
    record_text,
    tagged_blocks,
)
from foldc.runtime.engines.hadoop.task import Task, TaskContext, failures_located
from foldc.runtime.engines.hadoop.writers import DeliveryFormat, Emit, FirstRecords, RowWriter, limit_of
from foldc.runtime.io.formats.rejects import shown_value

# Starts the tag of a mapper's finished record, which the reducer only passes on.
_PASSING = ">"

# From a store's or output's channel, and the way into the job's own output, to where its records go.
Route = Callable[[Channel, Emit], Emit]


class TaskRunner:
    def __init__(self, context: TaskContext, job: StreamingJob, emit: Emit, route: Route = lambda _, own: own) -> None:
        # The records that a reducer has been given.
        self.received = 0
        self._context = context
        self._job = job
        self._emit = emit
        self._route = route
        self._passed = count()

    def record_batches(self, stream: IO[bytes], read_as: str | None = None) -> Iterator[tuple[str, Batch]]:
        """Of an earlier job's output, or of an input that the driver has turned into records."""
        channels = (*self._job.loads, *(scan.channel for scan in self._job.scans))
        formats = {channel.tag: (channel.name, RecordFormat(channel)) for channel in channels}
        tagged = ((read_as or tag, block) for tag, block in tagged_blocks(record_text(stream)))
        blocks = ((*formats[tag], block) for tag, block in tagged if tag in formats)
        return ((name, format.batch(block)) for name, format, block in blocks)

    def map(self, batches: Iterable[tuple[str, Batch]]) -> dict[str, int]:
        """Gives the counters, as `reduce` does."""
        return self._run(self._job.mapper, batches, self._job.shuffles, self._finished_in_mapper)

    def reduce(self, stream: IO[bytes]) -> dict[str, int]:
        assert self._job.reducer is not None
        return self._run(self._job.reducer, self._shuffled(stream), (), self._emit)

    def _finished_in_mapper(self, lines: list[str]) -> None:
        if self._job.reducer:
            # The number spreads the batches over the reducers.
            key = f"{_PASSING}{next(self._passed)}" + "\t" * self._job.key_fields
            lines = [key + line for line in lines]
        self._emit(lines)

    def _shuffled(self, stream: IO[bytes]) -> Iterator[tuple[str, Batch]]:
        formats = {channel.tag: ShuffleFormat(channel.tag, self._job) for channel in self._job.shuffles}
        for tag, block in tagged_blocks(record_text(stream)):
            self.received += block.count("\n")
            if tag in formats:
                yield formats[tag].name, formats[tag].batch(block)
            elif tag.startswith(_PASSING):
                self._emit([line.split("\t", self._job.key_fields)[-1] for line in block_lines(block)])
            else:
                raise JobError(f"{shown_value(block_lines(block)[0])} is not a record of this job's mapper")

    def _first_records(
        self, shuffle: Channel, rows: Sequence[int | str], group_keys: int, tie_keys: int | None
    ) -> FirstRecords:
        count = sum(self._context.values[term] if isinstance(term, str) else term for term in rows)
        # How many fields hold the tag and the first so many keys.
        fields = [1, *(index + 1 for index in self._job.key_indices(shuffle))]
        return FirstRecords(self._emit, count, fields[group_keys], None if tie_keys is None else fields[tie_keys])

    def _run(
        self, routine: Routine, batches: Iterable[tuple[str, Batch]], shuffles: Sequence[Channel], finished: Emit
    ) -> dict[str, int]:
        # Rows hold no cycles, so looking for them after every few hundred is wasted work.
        gc.set_threshold(100_000, 50, 50)
        # Each branch of a plan is a call.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
        writers: dict[str, RowWriter] = {}
        limited: list[FirstRecords] = []
        for shuffle in shuffles:
            emit = self._emit
            if shuffle.limit:
                limited.append(self._first_records(shuffle, *shuffle.limit))
                emit = limited[-1].add
            writers[shuffle.name] = RowWriter(RecordFormat(shuffle, self._job).lines, emit)
        for store in self._job.stores:
            writers[store.name] = RowWriter(RecordFormat(store).lines, self._route(store, finished))
        for delivery in self._job.deliveries:
            emit = self._route(delivery.channel, finished)
            if (limit := limit_of(delivery, self._context.values)) is not None:
                limited.append(FirstRecords(emit, limit))
                emit = limited[-1].add
            format = DeliveryFormat(delivery, self._context.pipeline.output(delivery.output))
            writers[delivery.channel.name] = RowWriter(format.lines, emit)
        task = Task(self._context, batches, writers)
        with failures_located(routine):
            routine.body(task)
        for writer in writers.values():
            writer.flush()
        for first in limited:
            first.flush()
        return task.counters
