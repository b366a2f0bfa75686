"""What the job functions of an emitted program work with."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import duckdb

from foldc.model.errors import JobError
from foldc.model.specs import Input, Pipeline
from foldc.runtime.engines.duckdb.reader import Reader
from foldc.runtime.engines.duckdb.sql_text import sql_name, sql_string
from foldc.runtime.engines.duckdb.udf import PythonCalls
from foldc.runtime.engines.duckdb.write import write_query
from foldc.runtime.program.command_line import RunOptions
from foldc.runtime.storage.paths import Paths
from foldc.runtime.storage.staging import Staging


class Handed(NamedTuple):
    """A dataset that one job left for later ones."""

    # Not counted for a stream.
    rows: int = 0
    file: str | None = None
    is_stream: bool = False


class DuckRun:
    def __init__(
        self, db: duckdb.DuckDBPyConnection, pipeline: Pipeline, paths: Paths, staging: Staging, options: RunOptions
    ) -> None:
        self.db = db
        self.handed: dict[str, Handed] = {}
        self.opened: set[str] = set()
        # Gives the file for a dataset's name, when jobs hand over through files.
        self.handover_file: Callable[[str], str] | None = None
        self._pipeline = pipeline
        self._paths = paths
        self._staging = staging
        self._options = options
        self._reader = Reader(db, staging.scratch)
        self._calls = PythonCalls(db, paths.base, options.threads)
        self._cancelled = False

    def execute(self, sql: str, before_retry: Callable[[], None] | None = None) -> list[tuple[Any, ...]]:
        """Runs a statement, perhaps twice: the reader may find midway that an input needs more care."""

        def retry() -> None:
            self._calls.take_failure()
            self._refuse_if_cancelled()
            if before_retry:
                before_retry()

        self._refuse_if_cancelled()
        try:
            return self._reader.execute(sql, retry)
        except duckdb.Error:
            if failure := self._calls.take_failure():
                raise failure from None
            raise

    def store(self, name: str, sql: str) -> int:
        """Keeps the query's rows as a table, and gives their number."""
        return int(self.execute(f"CREATE OR REPLACE TEMP TABLE {sql_name(name)} AS\n{sql}")[0][0])

    def enumerate(self, name: str, sql: str) -> None:
        """Makes `name` a type whose values are the query's texts, each held as a small number."""
        self.execute(f"CREATE OR REPLACE TYPE {sql_name(name)} AS ENUM (\n{sql}\n)")

    def drop(self, name: str) -> None:
        """Frees a stored or handed-over dataset."""
        handed = self.handed.pop(name, Handed())
        self.db.execute(f"DROP {'VIEW' if handed.file or handed.is_stream else 'TABLE'} IF EXISTS {sql_name(name)}")
        if handed.file and self._options.checkpoint is None:
            os.unlink(handed.file)

    def refuse(self, sql: str) -> None:
        """Fails the run with the text in the query's first row, if it has one."""
        if rows := self.execute(sql):
            raise JobError(str(rows[0][0]).removeprefix("foldc: "))

    def hand_over(self, name: str, sql: str, stream: bool = False) -> None:
        """Lets later jobs query the rows as `name`. A stream is computed only when one of them does."""
        if self.handover_file:
            file = self.handover_file(name)
            options = "FORMAT parquet, USE_TMP_FILE false"
            self.take_over(name, file, self.execute(f"COPY (\n{sql}\n) TO {sql_string(file)} ({options})")[0][0])
        elif stream:
            self.execute(f"CREATE OR REPLACE TEMP VIEW {sql_name(name)} AS\n{sql}")
            self.handed[name] = Handed(is_stream=True)
        else:
            self.handed[name] = Handed(self.store(name, sql))

    def take_over(self, name: str, file: str, rows: int) -> None:
        # DuckDB's patterns cannot spell a backslash, but it takes one that matches nothing for a plain path.
        pattern = file if "\\" in file else glob.escape(file)
        # Parquet's statistics leave out NaN.
        source = f"read_parquet({sql_string(pattern)}, hive_partitioning = false, can_have_nan = true)"
        self.db.execute(f"CREATE OR REPLACE TEMP VIEW {sql_name(name)} AS SELECT * FROM {source}")
        self.handed[name] = Handed(rows, file)

    def write(self, output_name: str, sql: str) -> None:
        output = next(output for output in self._pipeline.outputs if output.name == output_name)
        write_query(self.execute, output, self._staging.outputs[output_name], sql)

    def function(self, sql_name: str, function_name: str, where: str, cached: bool = False) -> None:
        """Defines `sql_name(guard, arguments...)`, which calls the function where the guard is true."""
        function = next(function for function in self._pipeline.functions if function.name == function_name)
        self._calls.add(sql_name, function, where, cached)

    def open_inputs(self, names: Sequence[str]) -> None:
        # An impure function must not see rows of a statement that is then run again.
        upfront = not all(function.pure for function in self._pipeline.functions)
        for spec in self._pipeline.inputs:
            if spec.name in names and spec.name not in self.opened:
                self.opened.add(spec.name)
                if spec.name in self._options.tables:
                    self._open_table(spec)
                    continue
                rejects = self._staging.rejects.get(spec.name)
                self._reader.open(spec, self._paths.inputs[spec.name], rejects.path if rejects else None, upfront)

    def _open_table(self, spec: Input) -> None:
        """Goes through a Parquet file, so that a table is checked and widened exactly as one is."""
        import pyarrow.parquet

        file = os.path.join(self._staging.scratch, f"table-{len(self.opened)}.parquet")
        try:
            pyarrow.parquet.write_table(pyarrow.table(self._options.tables[spec.name]), file, compression="none")
            as_parquet = Input(spec.name, "parquet", spec.path, tuple(filter(None, spec.columns)), source=spec.source)
            self._reader.open(as_parquet, [file], None, False)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise JobError(f"what was given for `{spec.name}` is not a table that Arrow can hold: {error}") from None
        except JobError as error:
            raise JobError(str(error).replace(file, f"the table given for `{spec.name}`")) from None

    def finish_inputs(self) -> None:
        """Checks whatever no query has read to its end, and counts the rejected rows."""
        for name, rows in self._reader.finish().items():
            if name in self._staging.rejects:
                self._staging.rejects[name].rows = rows

    def progress(self) -> float:
        return self._reader.progress()

    def _refuse_if_cancelled(self) -> None:
        if self._cancelled:
            raise JobError("the run was stopped")

    def cancel(self) -> None:
        """Makes the statement under way fail soon, and all later ones. Any thread may call it."""
        self._cancelled = True
        self._calls.pool.cancel()
        self.db.interrupt()

    def close(self) -> None:
        self._calls.pool.close()
        self.db.close()
