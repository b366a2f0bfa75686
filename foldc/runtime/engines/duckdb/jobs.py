"""Runs a program's jobs in order, skipping those whose results a checkpoint holds."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import duckdb

from foldc.model.specs import Pipeline
from foldc.runtime.calls.binding import module_path
from foldc.runtime.engines.duckdb.run import DuckRun
from foldc.runtime.engines.duckdb.session import engine_failure
from foldc.runtime.formats.writing import compression_of
from foldc.runtime.program.checkpoint import Checkpoint, Entry, copy_path
from foldc.runtime.program.paths import Paths
from foldc.runtime.program.report import JobReport
from foldc.runtime.program.staging import Staging
from foldc.runtime.storage.staged import Printed, Staged


class Job(NamedTuple):
    body: Callable[[DuckRun], None]
    title: str
    # A hash of the job's plan. The names below must be complete too, or a checkpoint could be stale.
    fingerprint: str = ""
    inputs: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    # Datasets that earlier jobs hand over to this one, and that it hands over.
    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


class JobRunner:
    def __init__(
        self,
        run: DuckRun,
        pipeline: Pipeline,
        values: Mapping[str, Any],
        paths: Paths,
        staging: Staging,
        checkpoint: Checkpoint | None,
    ) -> None:
        self.reports: list[JobReport] = []
        self._run = run
        self._pipeline = pipeline
        self._values = values
        self._paths = paths
        self._staging = staging
        self._checkpoint = checkpoint
        # For each dataset in the checkpoint, the key of the job that gave it and the digest of its file.
        self._origins: dict[str, tuple[str, str]] = {}

    def run_all(self, jobs: Sequence[Job]) -> None:
        last_needed = {name: number for number, job in enumerate(jobs) for name in (*job.gives, *job.needs)}
        title = ""
        try:
            for number, job in enumerate(jobs):
                title = job.title
                self._run_job(job)
                self._release(job, number, last_needed)
            title = ""
            # An input is checked even if no job is left that reads it.
            read = {name for job in jobs for name in job.inputs}
            self._run.open_inputs([spec.name for spec in self._pipeline.inputs if spec.name not in read])
            self._run.finish_inputs()
        except duckdb.Error as error:
            raise engine_failure(error, title) from None

    def _release(self, job: Job, number: int, last_needed: dict[str, int]) -> None:
        streams = [name for name in job.gives if name in self._run.handed and self._run.handed[name].is_stream]
        if streams:
            # A stream is computed later, from what its job needed, and from what the streams among those needed.
            until = max(last_needed[name] for name in streams)
            for name in self._run.handed:
                if last_needed.get(name) == number or name in job.needs or name in job.gives:
                    last_needed[name] = max(last_needed[name], until)
        for name in [name for name in self._run.handed if last_needed.get(name) == number]:
            self._run.drop(name)

    def _run_job(self, job: Job) -> None:
        started = time.perf_counter()
        skipped = False
        if self._checkpoint:
            skipped = self._resume(job, self._checkpoint)
        else:
            if self._pipeline.through_files:
                prefix = os.path.join(self._staging.scratch, f"job-{len(self.reports)}")
                self._run.handover_file = lambda name: f"{prefix}-{job.gives.index(name)}.parquet"
            self._run.open_inputs(job.inputs)
            job.body(self._run)
        given = [self._run.handed[name] for name in job.gives if name in self._run.handed]
        rows = sum(handed.rows for handed in given)
        size = 0 if skipped else sum(os.path.getsize(handed.file) for handed in given if handed.file)
        self.reports.append(JobReport(job.title, time.perf_counter() - started, skipped, rows, size))

    def _entry(self, job: Job, checkpoint: Checkpoint) -> Entry:
        inputs = [spec for spec in self._pipeline.inputs if spec.name in job.inputs]
        functions = [function for function in self._pipeline.functions if function.name in job.functions]
        staged = [self._staging.outputs[name] for name in job.outputs]
        facts = {
            "plan": [duckdb.__version__, job.fingerprint, job.gives, job.outputs],
            "params": [(name, repr(self._values[name])) for name in job.parameters],
            "inputs": [(spec, [file.path for file in self._paths.inputs[spec.name]]) for spec in inputs],
            "functions": functions,
            "needs": [(name, self._origins[name]) for name in job.needs],
            "outputs": [output for output in self._pipeline.outputs if output.name in job.outputs],
            "layouts": [(each.is_folder, compression_of(each.path)) for each in staged],
        }
        return checkpoint.entry(
            facts,
            [file.path for spec in inputs for file in self._paths.inputs[spec.name]],
            [module_path(function, self._paths.base) for function in functions],
        )

    def _resume(self, job: Job, checkpoint: Checkpoint) -> bool:
        """Takes the job's results from the checkpoint and gives True, or else runs it and saves them there."""
        entry = self._entry(job, checkpoint)
        given = {name: f"gives-{number}.parquet" for number, name in enumerate(job.gives)}
        written: dict[str, Staged | Printed] = {
            f"output-{number}": self._staging.outputs[name] for number, name in enumerate(job.outputs)
        }
        for number, name in enumerate(sorted(self._staging.rejects.keys() & job.inputs)):
            written[f"rejects-{number}"] = self._staging.rejects[name]

        if restored := checkpoint.restore(entry):
            rows, digests = restored
            for name, file in given.items():
                self._run.take_over(name, os.path.join(entry.folder, file), rows[file])
            for file, staged in written.items():
                copy_path(os.path.join(entry.folder, file), staged.path)
                staged.rows = rows[file]
        else:
            checkpoint.begin(entry)
            self._run.handover_file = lambda name: os.path.join(entry.folder, given[name])
            self._run.open_inputs(job.inputs)
            job.body(self._run)
            self._run.finish_inputs()
            rows = {file: self._run.handed[name].rows for name, file in given.items()}
            for file, staged in written.items():
                copy_path(staged.path, os.path.join(entry.folder, file))
                rows[file] = staged.rows
            digests = checkpoint.save(entry, job.title, rows)
        self._origins.update({name: (entry.key, digests[file]) for name, file in given.items()})
        return restored is not None
