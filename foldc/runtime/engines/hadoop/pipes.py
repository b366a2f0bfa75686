"""Runs a job without Hadoop, as `map | sort | reduce`, with a process for each task."""

from __future__ import annotations

import io
import json
import os
import signal
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from foldc.model.errors import JobError, os_failure
from foldc.runtime.engines.hadoop.collecting import system_sort
from foldc.runtime.engines.hadoop.declarations import StreamingJob
from foldc.runtime.engines.hadoop.engine import (
    COUNTER_GROUP,
    JobResult,
    Submission,
    failure_of,
    raise_failure,
    saved_failure,
    task_sizes,
    usable_cores,
)
from foldc.runtime.engines.hadoop.inputs import MapFile
from foldc.runtime.engines.hadoop.options import HadoopOptions
from foldc.runtime.engines.hadoop.records import as_block, open_records
from foldc.runtime.engines.hadoop.running import BadSplit, TaskRunner
from foldc.runtime.engines.hadoop.splitting import input_bytes
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.formats.writing import compression_of
from foldc.runtime.program.signals import STOP_SIGNALS, stop_signals_deferred

# More files than this are joined before the sort, whose command line has a limit.
_MOST_SORTED_FILES = 200


class FileSplit(NamedTuple):
    file: MapFile
    # The LF before its first line, or 0.
    start: int = 0
    # The byte after its last line, or None for the end of the file.
    end: int | None = None


def _file_splits(file: MapFile, size: int) -> Iterator[FileSplit]:
    start = 0
    if not compression_of(file.path):
        with open(file.path, "rb") as stream:
            while stream.seek(start + size + 1) and stream.readline() and stream.peek(1):
                yield FileSplit(file, start, stream.tell())
                start = stream.tell() - 1
    yield FileSplit(file, start)


class _BytesUntil(io.RawIOBase):
    def __init__(self, stream: IO[bytes], end: int) -> None:
        self._stream = stream
        self._left = end - stream.tell()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(min(len(buffer), self._left))
        buffer[: len(chunk)] = chunk
        self._left -= len(chunk)
        return len(chunk)


class _Partitions:
    """The files that one task writes: one for each reducer, or one for its finished records."""

    def __init__(self, stack: ExitStack, paths: Sequence[str], fields: int) -> None:
        self._files = [stack.enter_context(open_records(path, "w")) for path in paths]
        self._fields = fields
        self.records = 0

    def emit(self, lines: list[str]) -> None:
        self.records += len(lines)
        shares: list[list[str]] = [lines] if len(self._files) == 1 else [[] for _ in self._files]
        for line in lines if len(shares) > 1 else ():
            key = line[: len(line) - len(line.split("\t", self._fields)[-1])]
            shares[zlib.crc32(key.encode()) % len(shares)].append(line)
        try:
            for file, share in zip(self._files, shares, strict=True):
                file.write(as_block(share))
        except OSError as error:
            # Or it would be blamed on the input that is open.
            raise os_failure(error) from None


def _as_child(work: Callable[[], Any], result: str) -> None:
    def leave(number: int, _: Any) -> None:
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            signal.signal(number, leave)
    # Standard output is for the pipeline's `print`, not for that of a Python function.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with suppress(KeyboardInterrupt):
        try:
            outcome, status = work(), 0
        except (JobError, BadSplit, OSError) as error:
            outcome, status, result = failure_of(error), 1, result + ".failure"
        with open(result, "w", encoding="utf-8") as file:
            json.dump(outcome, file)
        sys.exit(status)
    sys.exit(1)


def _run_in_parallel(tasks: Sequence[Callable[[], Any]], prefix: str) -> list[Any]:
    """The result of each task. If some fail, raises the failure of the first, whichever ended first."""
    import multiprocessing.connection

    fork = multiprocessing.get_context("fork")
    running: dict[Any, tuple[int, Any]] = {}
    failed: dict[int, int] = {}
    started = 0
    try:
        while not failed or any(number < min(failed) for number, _ in running.values()):
            while not failed and started < len(tasks) and len(running) < usable_cores():
                process = fork.Process(target=_as_child, args=(tasks[started], f"{prefix}{started}"))
                with stop_signals_deferred():
                    process.start()
                    running[process.sentinel] = (started, process)
                started += 1
            if not running:
                break
            for sentinel in multiprocessing.connection.wait(list(running)):
                number, process = running.pop(sentinel)
                process.join()
                if process.exitcode or not os.path.exists(f"{prefix}{number}"):
                    failed[number] = process.exitcode
    finally:
        for _, process in running.values():
            process.terminate()
            process.join(1)
            process.kill()
            process.join()
    if failed:
        if os.path.exists(failure := f"{prefix}{min(failed)}.failure"):
            raise_failure([saved_failure(failure)])
        raise JobError(f"a task ended early, with status {failed[min(failed)]}")
    results = []
    for number in range(len(tasks)):
        with open(f"{prefix}{number}", encoding="utf-8") as file:
            results.append(json.load(file))
    return results


class PipesEngine:
    description = "as map | sort | reduce, without Hadoop (for Hadoop, give --streaming-jar or set HADOOP_HOME)"

    def __init__(self, context: TaskContext, options: HadoopOptions, scratch: str) -> None:
        self._context = context
        self._options = options
        self._scratch = scratch
        self._outputs: dict[int, list[str]] = {}

    def run(self, submission: Submission) -> JobResult:
        job, prefix = submission.job, os.path.join(self._scratch, f"job-{submission.number}")
        size, reducers = task_sizes(submission, self._options, usable_cores())
        assert size is not None
        files = [*submission.files, *(MapFile(path) for job in submission.earlier for path in self._outputs[job])]
        splits = [split for file in files for split in _file_splits(file, size)]
        mapped = [[f"{prefix}-map-{task}-{part}" for part in range(reducers or 1)] for task in range(len(splits))]
        maps = [partial(self._map, job, split, paths) for split, paths in zip(splits, mapped, strict=True)]
        results = last = _run_in_parallel(maps, f"{prefix}-mapped-")
        outputs = [paths[0] for paths in mapped]
        if reducers:
            outputs = [f"{prefix}-part-{part}" for part in range(reducers)]
            shares = zip(zip(*mapped, strict=True), outputs, strict=True)
            last = _run_in_parallel([partial(self._reduce, job, *share) for share in shares], f"{prefix}-reduced-")
            results = results + last
        self._outputs[submission.number] = outputs
        if self._options.verbose:
            _show_counters(submission.number, len(splits), reducers, [counters for counters, _ in results])
        return JobResult(sum(records for _, records in last), sum(map(os.path.getsize, outputs)))

    def _map(self, job: StreamingJob, split: FileSplit, paths: Sequence[str]) -> tuple[dict[str, int], int]:
        file, start, end = split
        with ExitStack() as stack:
            output = _Partitions(stack, paths, job.partition_fields)
            stream = stack.enter_context(input_bytes(file.path))
            if start:
                stream.seek(start + 1)
            if end is not None:
                stream = io.BufferedReader(_BytesUntil(stream, end), 1 << 16)
            runner = TaskRunner(self._context, job, output.emit)
            if file.lines:
                return runner.map_lines(file.lines, start, stream, file.keeps_rejects), output.records
            return runner.map_records(stream), output.records

    def _reduce(self, job: StreamingJob, mapped: Sequence[str], path: str) -> tuple[dict[str, int], int]:
        import shutil

        with open(mapped[0], "ab") as first:
            for other in mapped[_MOST_SORTED_FILES:]:
                with open(other, "rb") as file:
                    shutil.copyfileobj(file, first)
        with ExitStack() as stack:
            output = _Partitions(stack, [path], 0)
            stream = stack.enter_context(system_sort(mapped[:_MOST_SORTED_FILES], self._scratch))
            counters = TaskRunner(self._context, job, output.emit).reduce(stream)
        for other in mapped:
            os.unlink(other)
        return counters, output.records

    def output_files(self, number: int) -> list[str]:
        return self._outputs[number]

    def close(self) -> None:
        pass


def _show_counters(number: int, maps: int, reducers: int, counters: Sequence[dict[str, int]]) -> None:
    totals: Counter[str] = Counter()
    for each in counters:
        totals.update(each)
    lines = [f"job {number}: {maps} map and {reducers} reduce tasks", f"\t{COUNTER_GROUP}"]
    print(*lines, *(f"\t\t{phase}={rows}" for phase, rows in totals.items()), sep="\n", file=sys.stderr)
