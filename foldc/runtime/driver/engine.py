"""The protocols under the driver, which DuckDB, Spark and Hadoop implement, and what the driver gives them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from foldc.model.errors import JobError
from foldc.model.specs import Input, Pipeline
from foldc.runtime.driver.jobs import Job
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.paths import Paths
from foldc.runtime.driver.staging import Staging
from foldc.runtime.io.storage.files import storage_of
from foldc.runtime.io.storage.protocol import Storage


class Workflow(NamedTuple):
    """All that a compiled program declares."""

    backend: type[Backend]
    pipeline: Pipeline
    # In the order in which they run.
    jobs: Sequence[Job]
    # Jobs that evaluate just the assertions, each apart from any step after it. They run only after a failure.
    check_jobs: Sequence[Job] = ()
    # Another way to the same outputs, for a run with a checkpoint.
    incremental_jobs: Sequence[Job] = ()
    # Gives the workflow that calls every Python function, for when the file of an inlined one has been edited.
    after_edits: Callable[[], Workflow] | None = None


class RunContext(NamedTuple):
    """One run, once its params are bound, its inputs listed and its outputs staged."""

    pipeline: Pipeline
    options: RunOptions
    # Of the params.
    values: Mapping[str, Any]
    paths: Paths
    staging: Staging


class Handover(NamedTuple):
    """How much a job has materialized for later jobs."""

    rows: int
    # Only those in files.
    bytes: int


class Backend(Protocol):
    """A target's resources for one run, such as a Spark session. Making one starts nothing slow."""

    target: ClassVar[str]

    def __init__(self, workflow: Workflow, options: RunOptions) -> None: ...

    def storage_of(self, path: str) -> Storage:
        return storage_of(path)

    def start(self, run: RunContext) -> Engine:
        """A new engine, which has no inputs or datasets."""

    def failure(self, error: Exception, title: str) -> JobError | None:
        """The engine's own error in foldc's words, or None for any other. `title` is the job's, or empty."""

    def close(self) -> None:
        return

    @staticmethod
    def run_task(workflow: Workflow, options: RunOptions) -> None:
        """Runs `--task`, on a target whose tasks are copies of the program."""
        raise NotImplementedError


class Engine(Protocol):
    """Runs one job at a time, and holds the datasets between them."""

    # For an engine whose jobs block in native code: how long a cancelled job is given to end. The driver then runs
    # the jobs on a thread, and calls `progress` and `cancel` from another. Other engines unwind on a signal.
    cancel_seconds: ClassVar[float] = 0.0

    def open_input(self, spec: Input) -> None:
        """Called once, before the first job that reads the input."""

    def run_job(self, job: Job) -> Handover: ...

    def drop(self, dataset: str) -> None:
        """Frees a dataset, if the engine holds it."""

    def rename(self, dataset: str, name: str) -> None:
        """Gives a materialized dataset a name that none has."""

    def finish_inputs(self) -> None:
        """Validates whatever no job has read to its end, and stages the rejected rows."""

    def progress(self) -> float:
        """The share of the statement under way that is done, or a negative number if that is unknown."""
        return -1.0

    def cancel(self) -> None:
        """Makes the statement under way fail soon, and all later ones."""
        return

    def close(self) -> None: ...
