"""The declaration of a job, which is the same on every target, and what follows from the declarations alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from foldc.model.partitions import Partitioning


class Job(NamedTuple):
    # A Loop, or else the work in the form that the program's engine takes, into which the driver never looks.
    body: Any
    title: str
    # A hash of the job's plan. The names below must be complete too, or a checkpoint could be stale.
    fingerprint: str = ""
    inputs: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    # Datasets that earlier jobs hand over to this one, and that it hands over.
    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    # Those of `gives` that are not materialized, but computed by the job that needs them.
    streams: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # The kind of result, the operator and the phase of each operation whose overflow the engine detects.
    operations: tuple[tuple[str, str, str], ...] = ()
    # For a job that a run with a checkpoint takes only through the input partitions that changed.
    partitioning: Partitioning | None = None


class Loop(NamedTuple):
    """The body of a job that runs other jobs round by round."""

    # For messages.
    where: str
    # A number, or the name of the param that gives it.
    rounds: int | str
    # The datasets that a round takes and gives.
    start: str
    end: str
    # For `until stable`, a dataset that is empty after a round that changed nothing. Its job gives no other.
    changes: str | None
    jobs: tuple[Job, ...]


def single_jobs(jobs: Iterable[Job]) -> list[Job]:
    """The jobs, with those of each loop in its place."""
    return [each for job in jobs for each in (single_jobs(job.body.jobs) if isinstance(job.body, Loop) else [job])]


def last_uses(jobs: Sequence[Job]) -> dict[str, int]:
    """For each dataset, the index of the job after which it can be dropped."""
    last: dict[str, int] = {}
    for index, job in reversed(list(enumerate(jobs))):
        # A stream is computed later, from what its own job needed and gave.
        until = max([index, *(last.get(name, index) for name in job.streams)])
        for name in (*job.gives, *job.needs):
            last[name] = max(last.get(name, until), until)
    return last


def jobs_for(outputs: Collection[str], jobs: Sequence[Job]) -> list[Job]:
    """The jobs that write these outputs, and those that they depend on, in order."""
    found: list[Job] = []
    needed: set[str] = set()
    for job in reversed(jobs):
        if needed.intersection(job.gives) or any(name in outputs for name in job.outputs):
            found.append(job)
            needed.update(job.needs)
    return found[::-1]
