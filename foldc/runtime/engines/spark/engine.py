"""Spark under the driver."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.driver.engine import Backend, Engine, Handover, RunContext, Workflow
from foldc.runtime.driver.jobs import Job
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.signals import stop_signals_deferred
from foldc.runtime.engines.spark.failures import is_from_spark, spark_failure
from foldc.runtime.engines.spark.run import SparkRun
from foldc.runtime.engines.spark.session import Cluster
from foldc.runtime.engines.spark.storage import SparkFiles
from foldc.runtime.io.storage.protocol import Storage


class SparkBackend(Backend):
    """Joins the session of this process, or else starts one and stops it again. A session takes one run at a time."""

    target = "spark"

    def __init__(self, workflow: Workflow, options: RunOptions) -> None:
        self._cluster = Cluster(workflow.pipeline, options.master)
        self._files = SparkFiles(self._cluster)
        self._cleanup = ExitStack()
        self._cleanup.callback(_quietly, self._cluster.close)

    def storage_of(self, path: str) -> Storage:
        return self._files.storage_of(path)

    def start(self, run: RunContext) -> Engine:
        engine = SparkEngine(self._cluster, run)
        # A job that ignores its cancellation must not leave files behind.
        self._cleanup.callback(engine.close)
        return engine

    def failure(self, error: Exception, title: str) -> JobError | None:
        return spark_failure(error, title)

    def close(self) -> None:
        self._cleanup.close()


class SparkEngine(SparkRun, Engine):
    """A job's body is a function that takes a SparkRun."""

    cancel_seconds = 5.0

    def __init__(self, cluster: Cluster, run: RunContext) -> None:
        super().__init__(cluster, run)
        self._context = self.spark.sparkContext
        self._group = f"foldc-{os.urandom(8).hex()}"
        self._is_closed = False

    def open_input(self, spec: Input) -> None:
        self._context.setJobGroup(self._group, f"read {spec.name}", interruptOnCancel=True)
        self.read(spec)

    def run_job(self, job: Job) -> Handover:
        self._context.setJobGroup(self._group, job.title, interruptOnCancel=True)
        job.body(self)
        given = [self.materialized[name] for name in job.gives if name not in job.streams]
        return Handover(sum(each.row_count for each in given), sum(each.size for each in given))

    def rename(self, dataset: str, name: str) -> None:
        self.materialized[name] = self.materialized.pop(dataset)

    def progress(self) -> float:
        with stop_signals_deferred():  # A call to Java that is cut short leaves its answer for the next.
            tracker = self._context.statusTracker()
            stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
        return sum(stage.numCompletedTasks for stage in stages) / max(1, sum(stage.numTasks for stage in stages))

    def cancel(self) -> None:
        self._is_cancelled = True
        _quietly(lambda: self._context.cancelJobGroup(self._group))

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            _quietly(super().close)


def _quietly(clean_up: Callable[[], None]) -> None:
    """If Spark has died, the failure that this caused says more than another from cleaning up."""
    try:
        clean_up()
    except Exception as error:
        if not is_from_spark(error) and not isinstance(error, JobError | OSError):
            raise
