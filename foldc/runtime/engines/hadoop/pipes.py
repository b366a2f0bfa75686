"""Runs a job without Hadoop, as `map | sort | reduce`, with a process for each task."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import IO, Any

from foldc.model.errors import JobError
from foldc.runtime.driver.signals import STOP_SIGNALS, stop_signals_deferred
from foldc.runtime.engines.hadoop.assignment import AssignedTask, Assignment
from foldc.runtime.engines.hadoop.declarations import StreamingJob
from foldc.runtime.engines.hadoop.files import Files
from foldc.runtime.engines.hadoop.outputs import system_sort
from foldc.runtime.engines.hadoop.records import as_block, open_records
from foldc.runtime.engines.hadoop.runner import JobRunner, failure_saved, raise_saved_failures
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.machine import usable_cores

# More files than this are joined before the sort, whose command line has a limit.
_MOST_SORTED_FILES = 200


class _Partitions:
    """The files that one task writes: one for each reducer, or one for its finished records."""

    def __init__(self, stack: ExitStack, paths: Sequence[str], fields: int) -> None:
        self._files = [stack.enter_context(open_records(path, "w")) for path in paths]
        self._fields = fields

    def emit(self, lines: list[str]) -> None:
        shares: list[list[str]] = [lines] if len(self._files) == 1 else [[] for _ in self._files]
        for line in lines if len(shares) > 1 else ():
            key = line[: len(line) - len(line.split("\t", self._fields)[-1])]
            shares[zlib.crc32(key.encode()) % len(shares)].append(line)
        for file, share in zip(self._files, shares, strict=True):
            file.write(as_block(share))


def _as_child(work: Callable[[], None]) -> None:
    is_working = True

    def leave(number: int, _: Any) -> None:
        if is_working:
            raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            signal.signal(number, leave)
    # Standard output is for the pipeline's `print`, not for that of a Python function.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with suppress(KeyboardInterrupt, JobError):
        try:
            work()
        finally:
            # The process is about to end, and Python would print an interruption of that.
            is_working = False
        sys.exit(0)
    sys.exit(1)


def _run_in_parallel(tasks: Sequence[Callable[[], None]], cores: int) -> int:
    """Gives the exit status of the first task that fails, whichever ended first, or 0."""
    import multiprocessing.connection

    fork = multiprocessing.get_context("fork")
    running: dict[Any, tuple[int, Any]] = {}
    failed: dict[int, int] = {}
    started = 0
    try:
        while not failed or any(number < min(failed) for number, _ in running.values()):
            while not failed and started < len(tasks) and len(running) < cores:
                process = fork.Process(target=_as_child, args=(tasks[started],))
                with stop_signals_deferred():
                    process.start()
                    running[process.sentinel] = (started, process)
                started += 1
            if not running:
                break
            for sentinel in multiprocessing.connection.wait(list(running)):
                number, process = running.pop(sentinel)
                process.join()
                if process.exitcode:
                    failed[number] = process.exitcode
    finally:
        for _, process in running.values():
            process.terminate()
            process.join(1)
            process.kill()
            process.join()
    return failed[min(failed)] if failed else 0


class PipesRunner(JobRunner):
    description = "as map | sort | reduce, without Hadoop (for Hadoop, give --streaming-jar or set HADOOP_HOME)"
    shares_packages = True

    def __init__(self, context: TaskContext, files: Files, scratch: str) -> None:
        self.cores: int | None = usable_cores()
        self._context = context
        self._files = files
        self._scratch = scratch

    def run(self, job: StreamingJob, assignment: Assignment) -> str:
        folder, reducers = tempfile.mkdtemp(dir=self._scratch), range(assignment.reducers)
        mapped = [
            [f"{folder}-map-{task}-{part}" for part in reducers] or [f"{folder}/part-{task}"]
            for task in range(len(assignment.maps))
        ]

        def perform(side: str, number: int) -> None:
            outputs = mapped[number] if side == "map" else [f"{folder}/part-{number}"]
            with failure_saved(self._files, f"{folder}-failures/{number:09}", folder), ExitStack() as stack:
                emit = _Partitions(stack, outputs, job.partition_fields).emit
                task = AssignedTask(self._context, job, assignment, self._files, emit, f"{side}-{number}")
                shuffle = nullcontext() if side == "map" else self._shuffled([paths[number] for paths in mapped])
                task.perform(stack.enter_context(shuffle), folder, self._scratch)

        for side, count in (("map", len(mapped)), ("reduce", len(reducers))):
            if status := _run_in_parallel([partial(perform, side, number) for number in range(count)], self.cores or 1):
                raise_saved_failures(self._files, f"{folder}-failures")
                raise JobError(f"a task ended early, with status {status}")
        return folder

    @contextmanager
    def _shuffled(self, paths: Sequence[str]) -> Iterator[IO[bytes]]:
        for other in paths[_MOST_SORTED_FILES:]:
            with open(paths[0], "ab") as first, open(other, "rb") as file:
                shutil.copyfileobj(file, first)
        with system_sort(paths[:_MOST_SORTED_FILES], self._scratch) as stream:
            yield stream
        for path in paths:
            os.unlink(path)
