"""DuckDB under the driver."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from foldc.model.errors import JobError
from foldc.model.partitions import PARTITION_ID
from foldc.model.specs import Input
from foldc.runtime.driver.engine import Backend, Engine, Handover, RunContext, Workflow
from foldc.runtime.driver.jobs import Job
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.engines.duckdb.run import DuckRun
from foldc.runtime.engines.duckdb.session import engine_error, engine_failure
from foldc.runtime.engines.duckdb.sql_text import parquet_scan, sql_name
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.files import InputFile

if TYPE_CHECKING:
    from foldc.runtime.io.scan.scan_log import ScanLog
    from foldc.runtime.udf.kept import KeptResults


class DuckBackend(Backend):
    target = "duckdb"

    def __init__(self, workflow: Workflow, options: RunOptions) -> None:
        _refuse_undecodable([options.checkpoint])
        self._calls_python = any(job.functions for job in workflow.jobs)

    def start(self, run: RunContext) -> Engine:
        _refuse_undecodable(destination.path for destination in run.paths.outputs.values())
        if run.pipeline.functions and not self._calls_python:
            from foldc.runtime.udf.modules import UserModules, load_inlined

            with closing(UserModules()) as modules:
                load_inlined(run.pipeline.functions, run.paths.base, modules)
        return self.new_engine(run)

    def new_engine(self, run: RunContext) -> DuckEngine:
        return DuckEngine(run)

    def failure(self, error: Exception, title: str) -> JobError | None:
        return engine_failure(error, title) if isinstance(error, engine_error()) else None


def _refuse_undecodable(paths: Iterable[str | None]) -> None:
    for path in filter(None, paths):
        try:
            os.path.realpath(path).encode()
        except UnicodeError:
            raise JobError(f"cannot write {os.fsencode(path)!r}: DuckDB takes only paths that are UTF-8") from None


class DuckEngine(DuckRun, Engine):
    """A job's body is a function that takes a DuckRun. This is an IncrementalEngine too."""

    # A statement that is inside a Python function may never end.
    cancel_seconds = 2.0

    def open_input(self, spec: Input) -> None:
        rejects = self._run.staging.rejects.get(spec.name)
        self.reader.open(self._run.paths.sources[spec.name], rejects.path if rejects else None)

    def run_job(self, job: Job) -> Handover:
        names = job.gives if self._run.pipeline.through_files else ()
        files = {name: os.path.join(self._run.staging.scratch, f"{os.urandom(8).hex()}.parquet") for name in names}
        rows = self.run_exporting(job, files)
        for name, file in files.items():
            self._datasets[name] = self._datasets[name]._replace(file=file)
        return Handover(sum(rows), sum(map(os.path.getsize, files.values())))

    def rename(self, dataset: str, name: str) -> None:
        self._datasets[name] = relation = self._datasets.pop(dataset)
        self.execute(f"ALTER {relation.kind} {sql_name(dataset)} RENAME TO {sql_name(name)}")

    def finish_inputs(self) -> None:
        for name, rows in self.reader.finish().items():
            self._run.staging.skipped[name] = self.reader.texts[name].skipped
            if sink := self._run.staging.rejects.get(name):
                sink.rows = rows

    def progress(self) -> float:
        return self.reader.progress()

    def cancel(self) -> None:
        self._cancelled = True
        if self._calls:
            self._calls.pool.cancel()
        self.reader.stop()

    def close(self) -> None:
        if self._calls:
            self._calls.pool.close()
        self.reader.close()

    def version(self) -> str:
        import duckdb

        return duckdb.__version__

    def open_files(
        self,
        spec: Input,
        files: Sequence[InputFile],
        record: Callable[[ScanLog], None],
        is_validated: bool,
    ) -> None:
        from foldc.runtime.io.scan.scan_log import ScanLog

        self.reader.open(FileSource(spec, files), record)
        if text := self.reader.texts.get(spec.name):
            text.is_checked = is_validated
        else:
            record(ScanLog(sets_aside=False, folder=""))

    def keep_results(self, results: Mapping[str, KeptResults]) -> None:
        self._kept_results = results

    def count_rows(self, input: str) -> int:
        return int(self.execute(f"SELECT count(*) FROM {sql_name(input)}")[0][0])

    def import_dataset(self, name: str, files: Sequence[str], partitions: Iterable[int] | None = None) -> None:
        query = f"FROM {parquet_scan(files)}"
        if partitions is not None:
            ids = f"string_split(nullif('{','.join(map(str, partitions))}', ''), ',')"
            query += f" WHERE {PARTITION_ID} IN (SELECT unnest(CAST({ids} AS BIGINT[])))"
        self._view(name, query)

    def export_dataset(self, name: str, file: str) -> None:
        self._copy(f"FROM {sql_name(name)}", file)

    def run_exporting(self, job: Job, files: Mapping[str, str]) -> list[int]:
        self._exports = files
        # What a scan of some partitions finds says nothing of the others.
        if job.partitioning:
            self._passed.clear()
        job.body(self)
        if not job.partitioning:
            self._passed |= {name: self.all_passed(name) for name in job.inputs}
        return [self._datasets[name].rows for name in job.gives]

    def reset(self) -> None:
        for name in list(self._datasets):
            self.drop(name)
        self.reader.close_inputs()
