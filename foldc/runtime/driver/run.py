"""The driver: runs a workflow's jobs in order on its engine, and publishes the outputs."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from foldc.model.errors import JobError, os_failure
from foldc.model.specs import Input, source_digest
from foldc.runtime.driver.engine import Backend, Engine, Handover, RunContext, Workflow
from foldc.runtime.driver.jobs import Job, Loop, jobs_for, last_uses, single_jobs
from foldc.runtime.driver.loops import LoopRun
from foldc.runtime.driver.options import RunOptions, refuse_misused_options
from foldc.runtime.driver.overflows import EngineOverflow
from foldc.runtime.driver.parameters import bind_parameters
from foldc.runtime.driver.paths import Paths
from foldc.runtime.driver.progress import Progress
from foldc.runtime.driver.report import JobReport, RunReport
from foldc.runtime.driver.staging import Staging
from foldc.runtime.driver.supervision import supervise
from foldc.runtime.driver.terminal import tell

if TYPE_CHECKING:
    from foldc.runtime.incremental.reruns import Reruns


def execute(workflow: Workflow, options: RunOptions) -> RunReport:
    """Runs the jobs and publishes their outputs. Raises JobError or UsageError. Any thread may call it."""
    started, workflow = time.perf_counter(), _for_the_present_files(workflow, options)
    pipeline = workflow.pipeline
    values = bind_parameters(pipeline, options.settings)
    refuse_misused_options(options, workflow.backend.target)
    try:
        with closing(workflow.backend(workflow, options)) as backend, _translated(backend), ExitStack() as stack:
            progress, recorder = stack.enter_context(closing(Progress(options))), None
            if options.checkpoint is not None and pipeline.functions:
                from foldc.runtime.udf.recording import Recorder

                # Partition pruning may be the first to load them.
                recorder = stack.enter_context(closing(Recorder()))
            paths = Paths(pipeline, values, options, backend.storage_of, stack)
            staging = stack.enter_context(Staging(pipeline, paths, options))
            run, reruns = RunContext(paths.pipeline, options, values, paths, staging), None
            if options.checkpoint is not None:
                from foldc.runtime.incremental.reruns import Reruns

                reruns = stack.enter_context(Reruns(run, options.checkpoint, recorder))
            jobs = Driver(workflow, backend, run, reruns, progress).run()
            progress.start_stage("publishing the outputs")
            report = staging.report(time.perf_counter() - started, jobs)
            report = report._replace(inputs=reruns.input_reports(report.inputs)) if reruns else report
            report = staging.commit(report)
            if reruns:
                reruns.settle()
    except OSError as error:
        raise os_failure(error) from error
    return report


def _for_the_present_files(workflow: Workflow, options: RunOptions) -> Workflow:
    """A translation of a Python function holds only while its file is as it was compiled."""
    for function in workflow.pipeline.functions:
        if function.inlined_from and _digest_of(os.path.join(options.base, function.module)) != function.inlined_from:
            if workflow.after_edits is None:
                raise JobError(f"{function.module} was changed while the pipeline was being compiled; try again")
            if not options.quiet:
                tell(f"note: {function.module} has changed since this job was compiled; compile it again for speed")
            return workflow.after_edits()
    return workflow


def _digest_of(path: str) -> str | None:
    with suppress(OSError), open(path, "rb") as file:
        return source_digest(file.read())
    return None


@contextmanager
def _translated(backend: Backend, title: str = "") -> Iterator[None]:
    try:
        yield
    except JobError:
        raise
    except Exception as error:
        if failure := backend.failure(error, title):
            raise failure from None
        raise


class Driver:
    """The one job loop: it owns the order of jobs, the lifetimes of datasets, reuse and the check jobs."""

    def __init__(
        self, workflow: Workflow, backend: Backend, run: RunContext, reruns: Reruns | None, progress: Progress
    ) -> None:
        self._workflow = workflow
        self._backend = backend
        self._run = run
        self._reruns = reruns
        self._progress = progress
        self._reports: list[JobReport] = []
        self._unopened: dict[str, Input] = {}
        # The outputs of `assert` phases that no finished job has written.
        self._unchecked = {
            output.name for output in run.pipeline.outputs if output.assertion and output.assertion.word == "assert"
        }

    def run(self) -> tuple[JobReport, ...]:
        """A failed assertion is the likely cause of any other failure, so the rest are evaluated even after one.

        Leaving the staging then raises theirs instead.
        """
        try:
            self._on_new_engine(self._run_jobs)
        except JobError:
            self._progress.end_job("failed")
            self._run.paths.refuse_changed_inputs()
            if jobs := jobs_for(self._unchecked, self._workflow.check_jobs):
                with suppress(JobError, OSError):
                    self._on_new_engine(partial(self._run_check_jobs, jobs))
            raise
        return tuple(self._reports)

    @contextmanager
    def _in_job(self, job: Job) -> Iterator[None]:
        try:
            with _translated(self._backend, job.title):
                yield
        except EngineOverflow as overflow:
            raise overflow.located(job, single_jobs(self._workflow.jobs)) from None

    def _on_new_engine(self, work: Callable[[Engine], None]) -> None:
        self._unopened = {spec.name: spec for spec in self._run.pipeline.inputs}
        self._progress.start_stage(f"starting {self._backend.target}")
        with _translated(self._backend):
            supervise(self._backend.start(self._run), work, self._progress)

    def _run_jobs(self, engine: Engine) -> None:
        started, reruns = time.perf_counter(), self._reruns
        for index, job in self._in_order(engine, self._chosen_jobs(engine)):
            with self._in_job(job):
                reports = reruns.run_job(index, job) if reruns else self._run_job(engine, job)
            seconds = time.perf_counter() - started
            self._reports += (each if each.loop else each._replace(seconds=seconds) for each in reports)
            self._unchecked.difference_update(job.outputs)
            started = time.perf_counter()
        if reruns:
            reruns.finish_inputs()
        else:
            # An input is validated even if no job is left that reads it.
            self._open_inputs(engine, list(self._unopened))
            engine.finish_inputs()

    def _chosen_jobs(self, engine: Engine) -> Sequence[Job]:
        """The incremental jobs, if it pays to keep the results of any by partition, and otherwise the plain ones."""
        pays = False
        if self._reruns:
            self._reruns.start(engine, partial(self._run_job, engine))
            for index, job in enumerate(self._workflow.incremental_jobs):
                with self._in_job(job):
                    pays |= self._reruns.pays_by_partition(index, job)
        return self._workflow.incremental_jobs if pays else self._workflow.jobs

    def _run_check_jobs(self, jobs: Sequence[Job], engine: Engine) -> None:
        given: set[str] = set()
        for _, job in self._in_order(engine, jobs, "check"):
            if given.issuperset(job.needs):
                with suppress(JobError), _translated(self._backend):
                    self._run_job(engine, job)
                    given.update(job.gives)

    def _in_order(self, engine: Engine, jobs: Sequence[Job], noun: str = "job") -> Iterator[tuple[int, Job]]:
        """Each job in turn. After one, it drops the datasets that no later job needs."""
        last = last_uses(jobs)
        for index, job in enumerate(jobs):
            self._progress.start_job(noun, index, len(jobs), job.title)
            yield index, job
            self._progress.end_job("finished")
            for dataset in (name for name, until in last.items() if until == index):
                engine.drop(dataset)

    def _run_job(self, engine: Engine, job: Job) -> list[JobReport]:
        if isinstance(job.body, Loop):
            return LoopRun(job, engine, self._run, partial(self._run_in_round, engine)).run()
        self._open_inputs(engine, job.inputs)
        return [JobReport(job.title, 0.0, False, *engine.run_job(job))]

    def _run_in_round(self, engine: Engine, job: Job, number: int) -> Handover:
        self._progress.start_round(number, job.title)
        with self._in_job(job):
            return engine.run_job(job)

    def _open_inputs(self, engine: Engine, names: Iterable[str]) -> None:
        for name in names:
            if name in self._unopened:
                engine.open_input(self._unopened[name])
                del self._unopened[name]
