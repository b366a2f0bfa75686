"""The statements that the body of a DuckDB job can run."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from foldc.model.calls import PythonTask
from foldc.model.errors import JobError
from foldc.model.pushdown import Pushdown
from foldc.runtime.driver.engine import RunContext
from foldc.runtime.engines.duckdb.reader import Reader
from foldc.runtime.engines.duckdb.session import default_memory, engine_error, fitted_to_width, open_session
from foldc.runtime.engines.duckdb.sql_text import create_view, parquet_scan, sql_name, sql_string
from foldc.runtime.engines.duckdb.write import write_query
from foldc.runtime.machine import usable_cores

if TYPE_CHECKING:
    import duckdb

    from foldc.runtime.engines.duckdb.udf import PythonCalls
    from foldc.runtime.udf.kept import KeptResults

# A semi-join with fewer keys than this is cheap, and one with fewer than a key in so many rows may well drop most.
_FEW_KEYS = 50_000
_ROWS_FOR_A_KEY = 10
# The rows of a text input are only estimated, from its size and first lines.
_TEXT_ROWS_MARGIN = 4
# A sorted run on one thread, unless each thread would then have more than a few.
_RUN_BYTES = 2**27
_FEW_RUNS = 4


class TempRelation(NamedTuple):
    """A temporary table or view."""

    kind: str
    # Not counted for a stream.
    rows: int = 0
    # A file that is removed along with it.
    file: str | None = None


class DuckRun:
    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._datasets: dict[str, TempRelation] = {}
        # The file for each dataset that the job under way is to hand over through one.
        self._exports: Mapping[str, str] = {}
        # By input, whether the watching scans of earlier jobs, which closed it again, found that every row passes.
        self._passed: dict[str, bool] = {}
        self._threads = run.options.threads or usable_cores()
        # DuckDB's limit, in bytes.
        self.memory = run.options.memory or default_memory()
        self._engine_threads, self._group_rows = fitted_to_width(run.pipeline, self._threads, self.memory)
        self.reader = Reader(self._connect, self._threads, run.staging.scratch, run.options.memory)
        self._calls: PythonCalls | None = None
        self._kept_results: Mapping[str, KeptResults] = {}
        self._cancelled = False

    def _connect(self) -> duckdb.DuckDBPyConnection:
        pipeline, files = self._run.pipeline, self._run.paths.inputs
        db = open_session(self._run, self._engine_threads, self.memory)
        # A bin is written as soon as it has a row group. By default it would wait in memory for several.
        db.execute(f"SET partitioned_write_flush_threshold = {self._group_rows}")
        # Each view over a Parquet file parses its footer again. Those of many files would outgrow the memory limit.
        if all(len(files.get(spec.name, ())) <= 1 for spec in pipeline.inputs if spec.format.is_columnar):
            db.execute("SET parquet_metadata_cache = true")
        return db

    def execute(self, sql: str, as_arrow: bool = False) -> Any:
        if self._cancelled:
            raise JobError("the run was stopped")
        try:
            return self.reader.execute(sql, as_arrow)
        except engine_error():
            if self._calls and self._calls.failures:
                failure, self._calls.failures = self._calls.failures[0], []
                raise failure from None
            raise

    def scan(self, name: str, input_name: str, pushdown: Pushdown) -> None:
        """Lets queries select, as `name`, the pushdown's result on a text input."""
        self.reader.scan(name, input_name, pushdown, self._run.values)

    def unless_passed(self, name: str, input_name: str) -> None:
        """Lets queries select an input as `name`, which is empty if a scan found all rows to pass its watch."""
        rows = f"SELECT * FROM {sql_name(input_name)} WHERE {not self.all_passed(input_name)}"
        self.execute(create_view(name, rows))

    def all_passed(self, input_name: str) -> bool:
        """Whether a scan has watched all of the input's rows, and none failed a watched predicate."""
        text = self.reader.texts.get(input_name)
        return text.all_passed if text and text.all_passed is not None else self._passed.get(input_name, False)

    def materialize(self, name: str, sql: str) -> None:
        """Computes the query's rows now, once, and lets later ones select from `name`."""
        ((rows,),) = self.execute(f"CREATE OR REPLACE TEMP TABLE {sql_name(name)} AS\n{sql}")
        self._datasets[name] = TempRelation("TABLE", rows)

    def has_most_keys(self, dataset: str, inputs: Sequence[str], probing: Sequence[str]) -> bool:
        """Whether a semi-join with a dataset, which is what filters kept of `inputs`, would drop few probing rows."""
        kept = self._datasets[dataset].rows if dataset in self._datasets else 0
        return (
            kept >= _FEW_KEYS
            and all(self.reader.likely_rows(name) < 2 * kept for name in inputs)
            and all(self.reader.likely_rows(name) < _ROWS_FOR_A_KEY * kept for name in probing)
        )

    def fits_in_memory(self, input_name: str, row_bytes: int) -> bool:
        margin = _TEXT_ROWS_MARGIN if input_name in self.reader.texts else 1
        return self.reader.likely_rows(input_name) * margin * row_bytes < self.memory

    def enumerate(self, name: str, sql: str) -> None:
        """Makes `name` a type whose values are the query's texts, each held as a small number."""
        self.execute(f"CREATE OR REPLACE TYPE {sql_name(name)} AS ENUM (\n{sql}\n)")

    def drop(self, dataset: str) -> None:
        if relation := self._datasets.pop(dataset, None):
            self.reader.db.execute(f"DROP {relation.kind} IF EXISTS {sql_name(dataset)}")
            if relation.file:
                os.unlink(relation.file)

    def refuse(self, sql: str) -> None:
        """Fails the run with the text in the query's first row, if it has one."""
        if rows := self.execute(sql):
            raise JobError(str(rows[0][0]).removeprefix("foldc: "))

    def hand_over(self, name: str, sql: str, stream: bool = False) -> None:
        """Lets later jobs query the rows as `name`. A stream is computed only when one of them does."""
        if file := self._exports.get(name):
            self._view(name, f"FROM {parquet_scan([file])}", self._copy(sql, file))
        elif stream:
            self._view(name, sql)
        else:
            self.materialize(name, sql)

    def _copy(self, sql: str, file: str) -> int:
        """Writes the query's rows as Parquet, and gives their number."""
        options = f"FORMAT parquet, ROW_GROUP_SIZE {self._group_rows}, USE_TMP_FILE false"
        return int(self.execute(f"COPY (\n{sql}\n) TO {sql_string(file)} ({options})")[0][0])

    def _view(self, name: str, sql: str, rows: int = 0) -> None:
        self.execute(create_view(name, sql))
        self._datasets[name] = TempRelation("VIEW", rows)

    def write(self, output_name: str, sql: str, in_runs: bool = False) -> None:
        """`in_runs` is for a sort by texts, which compares keys that lie all over memory.

        With less memory for the sort, DuckDB sorts runs and lays each out in order. It spills no sooner for that.
        """
        output = self._run.pipeline.output(output_name)
        if in_runs:
            size = sum(text.size for text in self.reader.texts.values())
            self.execute(f"SET operator_memory_limit = '{max(_RUN_BYTES * self._engine_threads, size // _FEW_RUNS)}B'")
        write_query(self.execute, output, self._run.staging.outputs[output_name], sql, self._group_rows)
        if in_runs:
            self.execute("RESET operator_memory_limit")

    def function(self, sql_name: str, task: PythonTask) -> None:
        """Defines `sql_name(guard, arguments...)`, which computes the task where the guard is true."""
        if self._calls is None:
            from foldc.runtime.engines.duckdb.udf import PythonCalls

            self._calls = PythonCalls(self.reader.db, self._run, self._threads, self.memory)
        self._calls.add(sql_name, task, self._kept_results)
