"""The shared state of an incremental run, which makes the jobs' cache keys and runs a job on chosen files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from foldc.model.partitions import Partitioning, with_partition_column
from foldc.model.specs import Input, PythonFunction
from foldc.runtime.driver.engine import RunContext
from foldc.runtime.driver.jobs import Job
from foldc.runtime.driver.report import JobReport
from foldc.runtime.incremental.calls import KeptCalls
from foldc.runtime.incremental.code import Dependencies, DependencyTracker, source_digests
from foldc.runtime.incremental.engine import IncrementalEngine
from foldc.runtime.incremental.entries import Checkpoint, CheckpointEntry
from foldc.runtime.incremental.fingerprints import ChangeDetector, fingerprint_of
from foldc.runtime.incremental.partitions import InputPartition
from foldc.runtime.incremental.stores import CheckpointStore
from foldc.runtime.incremental.validation import ValidationCache
from foldc.runtime.io.pruning import all_pass
from foldc.runtime.io.scan.scan_log import ScanLog
from foldc.runtime.io.storage.files import InputFile
from foldc.runtime.udf.modules import module_path
from foldc.runtime.udf.recording import Recorder


class CachedDataset(NamedTuple):
    """A dataset that a job has materialized in the checkpoint, or will if a later job needs it."""

    # Is the same in another run only if the rows are.
    identity: str
    # Gives the Parquet files that hold the rows. They may be computed only then.
    parts: Callable[[], Sequence[str]]
    # The input files that `parts` reads, if it does compute them.
    files: Sequence[InputFile] = ()
    # Of one that is given by partitions: is the same in another run only if the rows of each partition are.
    origin: str = ""


class JobCounts(NamedTuple):
    # For each dataset that the job gives.
    given: list[int]
    # Of the partitions, if the job must shrink them.
    read: int
    # Of the files that hold the datasets.
    bytes: int


def _meaning(spec: Input) -> Input:
    """Less what has no bearing on the rows of a file."""
    return spec._replace(name="", max_rejects=None, prunable=(), mapping=None)


class RerunContext:
    def __init__(
        self, engine: IncrementalEngine, run: RunContext, store: CheckpointStore, recorder: Recorder | None
    ) -> None:
        pipeline, paths = run.pipeline, run.paths
        self.engine = engine
        self.paths = paths
        self.staging = run.staging
        self.checkpoint = Checkpoint(store, f"{paths.base}/{pipeline.source}")
        self.specs = {spec.name: spec for spec in pipeline.inputs}
        self.datasets: dict[str, CachedDataset] = {}
        # By input, the paths of the files that this run has read.
        self.files_read: dict[str, set[str]] = {name: set() for name in self.specs}
        self.changes = ChangeDetector()
        self.pipeline = pipeline
        self._values = run.values
        modules = [module_path(function, paths.base) for function in pipeline.functions]
        texts = [value for value in run.values.values() if isinstance(value, str)]
        self._tracker = recorder and DependencyTracker(recorder, modules, texts)
        # Taken before any job loads them, since a module is loaded once for the whole run.
        self._sources = {function.name: self._digests(function) for function in pipeline.functions}
        self._validations = {name: self._validation_cache(spec) for name, spec in self.specs.items()}
        self._calls = self._tracker and KeptCalls(pipeline, self.checkpoint, self._tracker, self._sources)
        if self._calls:
            engine.keep_results(self._calls.results)

    def save_calls(self) -> None:
        if self._calls:
            self._calls.save({function.name: self._digests(function) for function in self.pipeline.functions})

    def _validation_cache(self, spec: Input) -> ValidationCache:
        facts = ["validation", self.pipeline.compiler, self.engine.version(), _meaning(spec)]
        entry = self.checkpoint.entry(f"validation of {spec.name}", facts)
        return ValidationCache(entry, spec, self.paths.inputs[spec.name], self.staging.scratch)

    def _digests(self, function: PythonFunction) -> dict[str, str]:
        return source_digests(module_path(function, self.paths.base))

    def _parameters(self, job: Job) -> Sequence[str]:
        """Those that its results depend on, given its files."""
        pruning = job.partitioning.pruning_parameters if job.partitioning else ()
        inputs = ((self.specs[name], self.paths.inputs[name]) for name in job.inputs)
        if pruning and all(all_pass(*each, self.pipeline, self._values, self.paths.base) for each in inputs):
            return [name for name in job.parameters if name not in pruning]
        return job.parameters

    def plan_facts(self, job: Job) -> list[object]:
        """All that the job's results depend on, but for data."""
        return [
            [self.pipeline.compiler, self.engine.version(), job.fingerprint],
            [(name, repr(self._values[name])) for name in self._parameters(job)],
            [_meaning(self.specs[name]) for name in job.inputs],
            list(map(self.pipeline.output, job.outputs)),
            [(self.pipeline.function(name), self._sources[name], sys.version) for name in job.functions],
        ]

    def fingerprints(self, inputs: Iterable[str]) -> list[list[str]]:
        return [list(map(fingerprint_of, self.paths.inputs[name])) for name in inputs]

    def entry(self, job: Job, label: str, whole: Iterable[str], facts: object) -> CheckpointEntry:
        """`whole` names the inputs whose files are part of the key."""
        entry = self.checkpoint.entry(label, [self.plan_facts(job), self.fingerprints(whole), facts])
        if self._tracker and not self._tracker.is_unchanged(entry.content.get("code", {})):
            entry.forget()
        return entry

    def code_used(self, job: Job, whole: Iterable[str]) -> Dependencies | None:
        """For a job that has run. None if something in its key changed under it, so that nothing may be kept."""
        files = [file for name in whole for file in self.paths.inputs[name]]
        files += [file for name in job.needs for file in self.datasets[name].files]
        is_edited = any(self._digests(self.pipeline.function(name)) != self._sources[name] for name in job.functions)
        if is_edited or not self.changes.trusts(files):
            return None
        in_key = {path for name in job.functions for path in self._sources[name]}
        return self._tracker.now(besides=in_key) if self._tracker and job.functions else {}

    def execute(self, job: Job, files: Sequence[str], partitions: Sequence[InputPartition] = ()) -> JobCounts:
        """Writes what the job gives to `files`. Of what it takes by partition, it reads only these `partitions`."""
        engine, by = self.engine, job.partitioning or Partitioning(())
        needed = {name: self.datasets[name].parts() for name in job.needs}
        specs = {name: self.specs[name] for name in job.inputs}
        read = {name: self.paths.inputs[name] for name in job.inputs}
        members = [(member, partition.id) for partition in partitions for member in partition.members.values()]
        partitioned = [name for name in job.inputs if name in by.inputs]
        for name in partitioned:
            ids = {member.file.path: id for member, id in members if by.inputs[member.input_index] == name}
            specs[name] = with_partition_column(specs[name], ids.__getitem__)
            read[name] = [file for file in read[name] if file.path in ids]
        self.changes.before_reading(file for each in read.values() for file in each)
        for name, parts in needed.items():
            engine.import_dataset(name, parts, [each.id for each in partitions] if name in by.follows else None)
        for name in job.inputs:
            self._open(specs[name], read[name])
        given = engine.run_exporting(job, dict(zip(job.gives, files, strict=True)))
        engine.finish_inputs()
        counted = partitioned if by.must_shrink else ()
        rows_read = sum(self._validations[name].good_rows(read[name]) or engine.count_rows(name) for name in counted)
        engine.reset()
        for name, each in read.items():
            self._after_reading(name, each)
        return JobCounts(given, rows_read, sum(map(os.path.getsize, files)))

    def execute_loop(self, job: Job, file: str, run_loop: Callable[[Job], list[JobReport]]) -> list[JobReport]:
        """Writes the rows of the last round to `file`. A loop reads no input."""
        for name, parts in {name: self.datasets[name].parts() for name in job.needs}.items():
            self.engine.import_dataset(name, parts)
        reports = run_loop(job)
        self.engine.export_dataset(job.gives[0], file)
        self.engine.reset()
        return reports

    def _open(self, spec: Input, files: Sequence[InputFile]) -> None:
        validations = self._validations[spec.name]

        def record(log: ScanLog) -> None:
            validations.record(files, log)
            validations.check()

        if is_validated := validations.covers(files):
            validations.check()
        self.engine.open_files(spec, files, record, is_validated)

    def _after_reading(self, name: str, files: Sequence[InputFile]) -> None:
        self.files_read[name].update(file.path for file in files)
        self.changes.after_reading(files)
        self._validations[name].save(self.changes)

    def finish_inputs(self) -> None:
        """Validates the files that no run has, and writes the rejects of all."""
        for name, validations in self._validations.items():
            if unread := validations.unread:
                self.changes.before_reading(unread)
                self._open(self.specs[name], unread)
                self.engine.finish_inputs()
                self.engine.reset()
            self._after_reading(name, unread)
            validations.check()
            self.staging.skipped[name] = validations.skipped
            if sink := self.staging.rejects.get(name):
                sink.rows = validations.write_rejects(sink.path)
