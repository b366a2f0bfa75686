"""Runs a loop's jobs round by round, on any engine."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

from foldc.model.errors import JobError
from foldc.model.wording import counted
from foldc.runtime.driver.assertions import read_findings, refuse_failures, reports_of, write_findings
from foldc.runtime.driver.engine import Engine, Handover, RunContext
from foldc.runtime.driver.jobs import Job, Loop, last_uses, single_jobs
from foldc.runtime.driver.report import JobReport

# Runs a job of a loop, given which round it is in.
RunJob = Callable[[Job, int], Handover]


def rounds_of(where: str, count: int | str, values: Mapping[str, Any]) -> int:
    """`count` is a number, or the name of the param that gives it."""
    rounds: int = values[count] if isinstance(count, str) else count
    if rounds < 0:
        raise JobError(f"{where}: `repeat` needs 0 or more rounds, but param `{count}` is {rounds}")
    return rounds


def unstable_text(where: str, rounds: int) -> str:
    return f"{where}: {counted(rounds, 'round')} {'was' if rounds == 1 else 'were'} not enough to become stable"


class LoopRun:
    """One run of a job whose body is a Loop, with any loops inside it. It leaves the dataset that the job gives."""

    def __init__(self, job: Job, engine: Engine, context: RunContext, run_job: RunJob) -> None:
        self._job = job
        self._engine = engine
        self._context = context
        self._run_job = run_job
        # By the identity of each job, its totals over all rounds.
        self._reports = {id(each): JobReport(each.title, 0.0, loop=job.title) for each in single_jobs([job])}
        outputs = map(context.pipeline.output, job.outputs)
        self._assertions = {output.name: output.assertion for output in outputs if output.assertion}
        self._findings: dict[str, list[list[str]]] = {name: [] for name in self._assertions}

    def run(self) -> list[JobReport]:
        try:
            self._run_rounds(self._job.body)
        finally:
            for name, findings in self._findings.items():
                write_findings(self._context.staging.outputs[name], findings)
        return list(self._reports.values())

    def _run_rounds(self, loop: Loop) -> None:
        rounds = rounds_of(loop.where, loop.rounds, self._context.values)
        if not rounds:
            self._engine.rename(loop.start, loop.end)
        for number in range(1, rounds + 1):
            if number > 1:
                self._engine.rename(loop.end, loop.start)
            if self._run_round(loop, number):
                return
        if loop.changes:
            raise JobError(unstable_text(loop.where, rounds))

    def _run_round(self, loop: Loop, number: int) -> bool:
        """Whether the round is known to have changed nothing."""
        own = {loop.start, *(name for job in loop.jobs for name in job.gives)} - {loop.end}
        last, is_stable = last_uses(loop.jobs), False
        for index, job in enumerate(loop.jobs):
            if isinstance(job.body, Loop):
                self._run_rounds(job.body)
            else:
                is_stable |= not self._run_single(job, number) and loop.changes in job.gives
            for dataset in (name for name in own if last[name] == index):
                self._engine.drop(dataset)
        return is_stable

    def _run_single(self, job: Job, number: int) -> int:
        """Gives the number of rows that it hands over."""
        started, total = time.perf_counter(), self._reports[id(job)]
        handover = self._run_job(job, number)
        self._reports[id(job)] = total._replace(
            seconds=total.seconds + time.perf_counter() - started,
            rows_handed_over=total.rows_handed_over + handover.rows,
            bytes_handed_over=total.bytes_handed_over + handover.bytes,
            rounds=total.rounds + 1,
        )
        for name in self._assertions.keys() & job.outputs:
            sink = self._context.staging.outputs[name]
            self._findings[name] += (found := read_findings(sink))
            sink.clear()
            refuse_failures(reports_of(self._assertions[name], found))
        return handover.rows
