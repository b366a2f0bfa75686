"""The driver: builds the lookup tables, runs the jobs in order and stages their outputs."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable

from foldc.runtime.engines.hadoop.collecting import collect_rejects, deliver
from foldc.runtime.engines.hadoop.declarations import LookupTable, Scan, StreamingJob, Workflow
from foldc.runtime.engines.hadoop.engine import JobEngine, JobResult, Submission
from foldc.runtime.engines.hadoop.inputs import DriverInputs
from foldc.runtime.engines.hadoop.records import Batch, RecordFormat, as_block, open_records, stored_blocks
from foldc.runtime.engines.hadoop.tables import build_table
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.engines.hadoop.writers import limit_of
from foldc.runtime.program.report import JobReport
from foldc.runtime.program.staging import Staging
from foldc.runtime.storage.paths import Paths


class Driver:
    def __init__(self, context: TaskContext, workflow: Workflow, staging: Staging, engine: JobEngine) -> None:
        self._context = context
        self._workflow = workflow
        self._staging = staging
        self._engine = engine
        # The number and result of the job that wrote each store, by its tag.
        self._stored: dict[str, tuple[int, JobResult]] = {}
        # The files that may hold each input's bad rows.
        self._rejected: dict[str, list[str]] = {name: [] for name in staging.rejects}

    def run(self, paths: Paths, announce: Callable[[str], None]) -> tuple[JobReport, ...]:
        jobs, scratch = self._workflow.jobs, self._staging.scratch
        reports = []
        with open_records(rejected := os.path.join(scratch, "rejected"), "w") as rejects:

            def keep_rejected(lines: list[str]) -> None:
                rejects.write(as_block(lines))

            inputs = DriverInputs(self._context.pipeline, paths.inputs, scratch, keep_rejected)
            for table in self._workflow.tables:
                if isinstance(table.source, Scan):
                    self._build(table, inputs.batches(table.source.input, table.source.kept))
            inputs.check_unread({scan.input for job in jobs for scan in job.scans})
            for number, job in enumerate(jobs, 1):
                announce(f"job {number} of {len(jobs)}: {job.title}")
                reports.append(self._run_job(number, job, inputs))
        for name, staged in self._staging.rejects.items():
            collect_rejects(name, [rejected, *self._rejected[name]], staged, scratch)
        return tuple(reports)

    def _build(self, table: LookupTable, batches: Iterable[Batch]) -> None:
        build_table(self._context, table, batches, self._context.tables[table.name])

    def _run_job(self, number: int, job: StreamingJob, inputs: DriverInputs) -> JobReport:
        started = time.perf_counter()
        limits = [limit_of(delivery, self._context.values) for delivery in job.deliveries]
        files = [file for scan in job.scans for file in inputs.for_mappers(scan)]
        result = self._engine.run(Submission(number, job, files, dict(self._stored[each.tag] for each in job.loads)))
        self._stored |= {store.tag: (number, result) for store in job.stores}
        rejecting = {file.lines.input for file in files if file.lines and file.keeps_rejects} & self._rejected.keys()
        for name in rejecting:
            self._rejected[name] += self._engine.output_files(number)
        for table in self._workflow.tables:
            if not isinstance(table.source, Scan) and table.source in job.stores:
                blocks = stored_blocks(self._engine.output_files(number), table.source.tag)
                self._build(table, map(RecordFormat(table.source).batch, blocks))
        outputs = {output.name: output for output in self._context.pipeline.outputs}
        for delivery, limit in zip(job.deliveries, limits, strict=True):
            output, staged = outputs[delivery.output], self._staging.outputs[delivery.output]
            deliver(delivery, limit, output, self._engine.output_files(number), staged, self._staging.scratch)
        only_stores = job.stores and not job.deliveries and not rejecting
        rows, size = result if only_stores else self._stored_share(number, job)
        return JobReport(job.title, time.perf_counter() - started, rows_handed_over=rows, bytes_handed_over=size)

    def _stored_share(self, number: int, job: StreamingJob) -> JobResult:
        """An engine's own counts take in the job's outputs and rejects too."""
        records = size = 0
        for store in job.stores:
            for block in stored_blocks(self._engine.output_files(number), store.tag):
                records, size = records + block.count("\n"), size + len(block.encode())
        return JobResult(records, size)
