"""Incremental runs: chooses the jobs of a run with a checkpoint, and whether and on which files each one runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from foldc.model.errors import JobError
from foldc.runtime.driver.engine import Engine, RunContext
from foldc.runtime.driver.jobs import Job
from foldc.runtime.driver.report import InputReport, JobReport
from foldc.runtime.incremental.context import RerunContext
from foldc.runtime.incremental.engine import IncrementalEngine
from foldc.runtime.incremental.entries import Checkpoint
from foldc.runtime.incremental.partitioned import PartitionedJob
from foldc.runtime.incremental.stores import checkpoint_store_at
from foldc.runtime.incremental.whole import run_whole
from foldc.runtime.udf.recording import Recorder


class Reruns:
    def __init__(self, run: RunContext, folder: str, recorder: Recorder | None) -> None:
        """A pipeline that calls no Python function needs no `recorder`."""
        self._run = run
        self._recorder = recorder
        self._store = checkpoint_store_at(folder, run.staging.scratch)
        self._checkpoint: Checkpoint | None = None
        self._tried: dict[int, PartitionedJob] = {}
        self._finished: list[PartitionedJob] = []

    def start(self, engine: Engine, run_loop: Callable[[Job], list[JobReport]]) -> None:
        assert isinstance(engine, IncrementalEngine)
        self._context = RerunContext(engine, self._run, self._store, self._recorder)
        self._checkpoint = self._context.checkpoint
        self._run_loop = run_loop

    def pays_by_partition(self, index: int, job: Job) -> bool:
        """Whether the job's results are worth keeping by input partition. To learn that, it may run on a few."""
        if not job.partitioning:
            return False
        tried = self._tried[index] = PartitionedJob(self._context, job, job.partitioning, _label(index, job))
        tried.try_out()
        return tried.pays

    def run_job(self, index: int, job: Job) -> list[JobReport]:
        if not job.partitioning:
            return run_whole(self._context, job, _label(index, job), self._run_loop)
        self._finished.append(self._tried[index])
        return [self._tried[index].run()]

    def finish_inputs(self) -> None:
        self._context.finish_inputs()

    def input_reports(self, reports: Iterable[InputReport]) -> tuple[InputReport, ...]:
        def with_reuse(report: InputReport) -> InputReport:
            read = len(self._context.files_read[report.name])
            return report._replace(files_read=read, files_reused=report.files_read - read)

        return tuple(map(with_reuse, reports))

    def settle(self) -> None:
        """After the outputs are published, so no failure here is the run's. The next one just has more to do."""
        with suppress(OSError, JobError):
            for job in self._finished:
                job.record_outputs()
            self._context.save_calls()
            self._context.checkpoint.settle()

    def __enter__(self) -> Reruns:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with closing(self._store):
            if error and self._checkpoint:
                with suppress(OSError, JobError):
                    self._context.save_calls()
            if isinstance(error, JobError) and self._checkpoint:
                # What an impure function answered may be the cause, and would then fail every later run too.
                is_refuted = any(check.failed and check.kind == "assert" for check in self._run.staging.checks())
                self._checkpoint.discard_temporary(only_resumed=not is_refuted)


def _label(index: int, job: Job) -> str:
    return f"{index + 1}: {job.title}"
