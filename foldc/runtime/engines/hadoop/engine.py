"""Hadoop under the driver: builds a job's lookup tables, plans and submits its tasks, and stages its outputs."""

from __future__ import annotations

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.driver.engine import Engine, Handover, RunContext, Workflow
from foldc.runtime.driver.jobs import Job, single_jobs
from foldc.runtime.engines.hadoop.assignment import NOTE, Assignment, Note, side_suffix
from foldc.runtime.engines.hadoop.declarations import Delivery, InputScan, StreamingJob
from foldc.runtime.engines.hadoop.files import Files
from foldc.runtime.engines.hadoop.inputs import DriverInput
from foldc.runtime.engines.hadoop.outputs import OutputFolder, Written, write_output
from foldc.runtime.engines.hadoop.records import RecordFormat, stored_blocks
from foldc.runtime.engines.hadoop.runner import COUNTER_GROUP, JobRunner, TasksFailed
from foldc.runtime.engines.hadoop.tables import build_table
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.io.scan.library import ShippedLibrary
from foldc.runtime.io.splits.checking import SplitInput
from foldc.runtime.io.splits.planning import Split, TaskFile, file_splits, pack_splits
from foldc.runtime.io.splits.reading import SplitResult
from foldc.runtime.io.storage.bins import BinKey
from foldc.runtime.io.storage.names import is_data_name, is_uri
from foldc.runtime.io.storage.sink import DataSink

_SMALLEST_SPLIT = 16 << 20
_SPLIT_ON_A_CLUSTER = 128 << 20
_BYTES_PER_REDUCER = 64 << 20
_MOST_REDUCERS = 999


class _Result(NamedTuple):
    """The files and task notes of a finished Hadoop job."""

    folder: str
    files: list[TaskFile]
    notes: list[Note]

    def side_files(self, tag: str) -> list[TaskFile]:
        return [file for file in self.files if file.location.endswith(side_suffix(tag))]

    def results(self) -> dict[int, SplitResult]:
        found = (each for note in self.notes for each in note.results)
        return {each.split: each._replace(rejects=each.rejects and f"{self.folder}/{each.rejects}") for each in found}


class HadoopEngine(Engine):
    """A job's body is a StreamingJob."""

    def __init__(
        self,
        workflow: Workflow,
        run: RunContext,
        context: TaskContext,
        runner: JobRunner,
        files: Files,
        is_hadoops: Callable[[str], bool],
    ) -> None:
        # A task finds its job by its number among these.
        self._jobs = single_jobs([*workflow.jobs, *workflow.check_jobs])
        self._paths = run.paths
        self._staging = run.staging
        self._options = run.options
        self._context = context
        self._runner = runner
        self._files = files
        self._is_hadoops = is_hadoops
        self._inputs: dict[str, DriverInput] = {}
        self._numbers = count()
        # The files that hold each dataset. Those of one job share them.
        self._stored: dict[str, list[TaskFile]] = {}

    def open_input(self, spec: Input) -> None:
        found = self._paths.inputs[spec.name]
        self._inputs[spec.name] = DriverInput(spec, found, self._files, self._is_hadoops, self._context.tables)

    def run_job(self, job: Job) -> Handover:
        number, body = self._jobs.index(job) + 1, job.body
        for table in body.builds:
            if isinstance(table.source, InputScan):
                build_table(self._context, table, self._inputs[table.source.input].batches(table.source.kept))
        result = self._run_checked(number, body)
        parts = [file for file in result.files if is_data_name(file.location.rpartition("/")[2]) and file.size]
        self._stored |= {
            each.name: result.side_files(each.tag) if each.has_own_files else parts for each in body.stores
        }
        for table, store in body.table_stores:
            streams = (self._files.open(file.location, file.size) for file in result.side_files(store.tag))
            build_table(self._context, table, map(RecordFormat(store).batch, stored_blocks(streams, store.tag)))
        for delivery in body.deliveries:
            self._stage(self._staging.outputs[delivery.output], self._written(number, body, delivery, result))
        notes = result.notes
        return Handover(sum(note.stored_rows for note in notes), sum(note.stored_bytes for note in notes))

    def drop(self, dataset: str) -> None:
        parts = self._stored.pop(dataset, [])
        for file in () if parts in self._stored.values() else parts:
            (self._files.remote.remove_tree if is_uri(file.location) else os.unlink)(file.location)

    def rename(self, dataset: str, name: str) -> None:
        self._stored[name] = self._stored.pop(dataset)

    def finish_inputs(self) -> None:
        for name, opened in self._inputs.items():
            if not opened.scanned.is_checked:
                deque(opened.batches(()), maxlen=0)
            self._staging.skipped[name] = opened.scanned.skipped
        for name, sink in self._staging.rejects.items():
            self._inputs[name].scanned.write_rejects(sink, self._staging.scratch, self._files.move)

    def close(self) -> None:
        self._runner.close()

    def _assignment(self, number: int, job: StreamingJob) -> Assignment:
        """On one machine splits are as large as keeps all cores busy, since a mapper then aggregates the most."""
        cores = self._runner.cores
        tags = {load.name: load.tag if load.has_own_files else None for load in job.loads}
        loaded = dict.fromkeys(file._replace(tag=tag) for name, tag in tags.items() for file in self._stored[name])
        size = sum(self._inputs[scan.input].size for scan in job.scans) + sum(file.size for file in loaded)
        share = self._options.split_size or (max(_SMALLEST_SPLIT, size // cores + 1) if cores else _SPLIT_ON_A_CLUSTER)
        splits: list[Split] = []
        for scan in job.scans:
            splits += self._inputs[scan.input].splits(scan, self._runner, share, self._numbers)
        splits += [split for file in loaded for split in file_splits(file, share, self._numbers)]
        weight = sum(split.weight for split in splits)
        if cores and not self._options.split_size:
            share = max(share, weight // cores + 1)
        can_spread = any(shuffle.partition for shuffle in job.shuffles)
        reducers = min(weight // _BYTES_PER_REDUCER + 1, cores or _MOST_REDUCERS) if can_spread else 1
        # Tasks can write the parts of a folder side by side, unless its rows have an order or a limit.
        unordered = (each for each in job.deliveries if not each.channel.keys and each.limit is None)
        folders = {each.output: self._folder(each) for each in unordered}
        return Assignment(
            number,
            "run",
            pack_splits(splits, share),
            (self._options.reducers or reducers) if job.reducer else 0,
            {name: folder for name, folder in folders.items() if is_uri(folder.path) and folder.extension is None},
        )

    def _run_checked(self, number: int, job: StreamingJob) -> _Result:
        """Runs the job, and again if it turns out that a file was split inside a record."""
        while True:
            assignment = self._assignment(number, job)
            inputs = [self._inputs[scan.input].scanned for scan in job.scans]
            unchecked = [each for each in inputs if not each.is_checked]
            has_guesses = any(each.may_be_misaligned for each in unchecked)
            # An impure function must not see the rows of a job that is then run again.
            if has_guesses and not all(function.pure for function in self._context.pipeline.functions):
                self._survey(job, assignment, unchecked)
                continue
            try:
                result = self._submit(job, assignment)
            except TasksFailed as failed:
                # Any failure may be owed to a wrong guess, and only the splits before a bad row can tell its line.
                if unchecked and (has_guesses or any(failure.result for failure in failed.failures)):
                    self._survey(job, assignment, unchecked, [each.result for each in failed.failures if each.result])
                    if not all(each.is_checked for each in unchecked):
                        continue
                raise
            for each in unchecked:
                each.check(result.results())
            return result

    def _survey(
        self, job: StreamingJob, assignment: Assignment, inputs: Sequence[SplitInput], known: Sequence[SplitResult] = ()
    ) -> None:
        names, results = [each.spec.name for each in inputs], {each.split: each for each in known}
        maps = [
            [each for each in task if each.file.input in names and each.id not in results] for task in assignment.maps
        ]
        if any(maps):
            results |= self._submit(job, Assignment(assignment.number, "survey", list(filter(None, maps)))).results()
        for each in inputs:
            each.check(results)

    def _submit(self, job: StreamingJob, assignment: Assignment) -> _Result:
        scanner = ShippedLibrary.for_size(sum(self._inputs[scan.input].text_size for scan in job.scans))
        folder = self._runner.run(job, assignment._replace(scanner=scanner))
        files = [TaskFile(f"{folder}/{entry.name}", entry.size) for entry in self._files.listing(folder)]
        result = _Result(folder, files, [])
        result.notes.extend(self._files.unpickled(file.location, file.size) for file in result.side_files(NOTE))
        # In name order, so the mappers' come first.
        maps, reducers = result.notes[: len(assignment.maps)], result.notes[len(assignment.maps) :]
        if len(result.notes) != len(assignment.maps) + assignment.reducers:
            raise JobError(f"job {assignment.number}: a task ended early, and yet its job did not fail")
        sent, received = sum(note.sent for note in maps), sum(note.received for note in reducers)
        if reducers and sent != received:
            raise JobError(f"job {assignment.number}: the mappers sent {sent} records, but the reducers got {received}")
        if self._options.verbose and assignment.purpose == "run":
            _show_counters(assignment, result.notes)
        return result

    def _folder(self, delivery: Delivery) -> OutputFolder:
        sink = self._staging.outputs[delivery.output]
        return OutputFolder(sink.work, None if sink.is_folder else os.path.splitext(sink.path)[1])

    def _written(self, number: int, job: StreamingJob, delivery: Delivery, result: _Result) -> list[Written]:
        name, folder, left = delivery.output, self._folder(delivery), result.side_files(delivery.channel.tag)
        # For less than a small split, the driver is quicker than one more job.
        is_large = sum(file.size for file in left) > min(self._options.split_size or _SMALLEST_SPLIT, _SMALLEST_SPLIT)
        if is_uri(folder.path) and is_large:
            finishing = Assignment(number, "finish", [[Split(0, file) for file in left]], outputs={name: folder})
            result = self._submit(job, finishing)
        if by_tasks := [note.written[name] for note in result.notes if name in note.written]:
            return by_tasks
        records = (self._files.open(file.location, file.size) for file in left)
        return [write_output(self._context, delivery, records, folder, self._files, self._staging.scratch)]

    def _stage(self, sink: DataSink, written: Sequence[Written]) -> None:
        sink.rows = sum(each.rows for each in written)
        parts: dict[BinKey, list[str]] = {}
        for bin, part in (pair for each in written for pair in each.parts.items()):
            parts.setdefault(bin, []).append(part)
        if sink.is_folder:
            sink.add_parts(parts)
        else:
            self._files.move(parts[()][0], sink.path)


def _show_counters(assignment: Assignment, notes: Sequence[Note]) -> None:
    totals: Counter[str] = Counter()
    for note in notes:
        totals.update(note.counters)
    tasks = f"job {assignment.number}: {len(assignment.maps)} map and {assignment.reducers} reduce tasks"
    rows = (f"\t\t{phase}={rows}" for phase, rows in totals.items())
    print(tasks, f"\t{COUNTER_GROUP}", *rows, sep="\n", file=sys.stderr)
