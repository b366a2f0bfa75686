"""What the driver asks of the two ways to run a job: Hadoop, and pipes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn, Protocol

from foldc.model.errors import JobError, os_failure
from foldc.runtime.engines.hadoop.declarations import StreamingJob
from foldc.runtime.engines.hadoop.inputs import MapFile
from foldc.runtime.engines.hadoop.options import HadoopOptions
from foldc.runtime.engines.hadoop.running import BadSplit, TaskFailure
from foldc.runtime.engines.hadoop.splitting import LineCounter
from foldc.runtime.formats.rejects import BadRow, refuse_row

COUNTER_GROUP = "foldc rows out"
_SMALLEST_SPLIT = 16 << 20
_BYTES_PER_REDUCER = 64 << 20
_MOST_REDUCERS = 999


class JobResult(NamedTuple):
    records: int
    size: int


class Submission(NamedTuple):
    number: int
    job: StreamingJob
    files: Sequence[MapFile]
    # The results of the earlier jobs whose stores it reads, by their numbers.
    earlier: dict[int, JobResult]


class JobEngine(Protocol):
    # For the line that says how the jobs are run.
    description: str

    def run(self, submission: Submission) -> JobResult: ...

    def output_files(self, number: int) -> list[str]:
        """The records that a finished job wrote, as local files."""

    def close(self) -> None: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def task_sizes(submission: Submission, options: HadoopOptions, cores: int | None) -> tuple[int | None, int]:
    """The bytes in a split, and the number of reducers. A cluster, whose `cores` are None, splits by its blocks.

    On one machine splits are as large as keeps all cores busy, since a mapper then aggregates the most.
    """
    size = sum(os.path.getsize(file.path) for file in submission.files)
    size += sum(result.size for result in submission.earlier.values())
    split = options.split_size or (cores and max(_SMALLEST_SPLIT, size // cores + 1))
    if split:
        split = max([split, *(file.head_size for file in submission.files)])
    can_spread = any(shuffle.partition for shuffle in submission.job.shuffles)
    reducers = min(size // _BYTES_PER_REDUCER + 1, cores or _MOST_REDUCERS) if can_spread else 1
    return split, (options.reducers or reducers) if submission.job.reducer else 0


def failure_of(error: JobError | BadSplit | OSError) -> TaskFailure:
    if isinstance(error, BadSplit):
        return error.failure
    return TaskFailure(str(os_failure(error) if isinstance(error, OSError) else error))


def saved_failure(path: str) -> TaskFailure:
    with open(path, encoding="utf-8") as file:
        message, start, row = json.load(file)
    return TaskFailure(message, start, BadRow(*row) if row else None)


def raise_failure(failures: Iterable[TaskFailure]) -> NoReturn:
    """Raises JobError for the earliest bad row, or else for the first failure."""
    message, start, row = min(failures, key=lambda each: (0, each.row.file, each.start) if each.row else (1,))
    if row:
        refuse_row(row._replace(line=row.line + LineCounter(row.file).lines_before(start)))
    raise JobError(message)
