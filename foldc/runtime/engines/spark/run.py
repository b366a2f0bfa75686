"""What the job functions of an emitted Spark program work with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from foldc.model.calls import PythonTask
from foldc.model.errors import JobError
from foldc.model.pushdown import Pushdown
from foldc.model.specs import Input
from foldc.model.text_values import format_value
from foldc.runtime.driver.engine import RunContext
from foldc.runtime.engines.spark.failures import CONSTANT_RULES, is_from_constant, is_from_spark, is_unreadable
from foldc.runtime.engines.spark.java_functions import define_java_builtin
from foldc.runtime.engines.spark.materialization import Materialized, Materializer
from foldc.runtime.engines.spark.reader import SparkInput
from foldc.runtime.engines.spark.session import Cluster, spark_setting
from foldc.runtime.engines.spark.sql_text import spark_name
from foldc.runtime.engines.spark.storage import SparkFiles
from foldc.runtime.engines.spark.udf import SparkCalls
from foldc.runtime.engines.spark.write import OutputWriter
from foldc.runtime.io.scan.pushdown import BoundPushdown, all_columns
from foldc.runtime.io.scan.sizes import likely_size

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Result = TypeVar("Result")
EXCLUDED_RULES = "spark.sql.optimizer.excludedRules"


class SparkQuery(NamedTuple):
    """A query, with the names of what it uses."""

    sql: str
    relations: tuple[str, ...] = ()
    # Those of its relations that are lookup tables. Each is broadcast unless it is too large.
    broadcasts: tuple[str, ...] = ()
    # The indexes of the pipeline's params.
    params: tuple[int, ...] = ()
    java_functions: tuple[str, ...] = ()


def marker_name(index: int) -> str:
    """The parameter marker of the pipeline's param at this index. It stands for the value's text."""
    return f"param_{index}"


class SparkRun:
    def __init__(self, cluster: Cluster, run: RunContext) -> None:
        self.spark = cluster.spark
        self.materialized: dict[str, Materialized] = {}
        self._is_cancelled = False
        self._cluster = cluster
        self._run = run
        self._largest_table = cluster.largest_broadcast()
        self._storage = SparkFiles(cluster)
        self._materializer = Materializer(cluster, run.staging, self._storage)
        self.inputs: dict[str, SparkInput] = {}
        # The queries of datasets that are computed only as part of a later statement.
        self._streams: dict[str, SparkQuery] = {}
        # By the name of its view, each scan's input and pushdown.
        self._scans: dict[str, tuple[SparkInput, BoundPushdown]] = {}
        self._views: set[str] = set()
        self._keeps_constants = False
        self._param_texts = [format_value(run.values[param.name], param.type) for param in run.pipeline.parameters]
        self._calls = SparkCalls(cluster, run)

    def read(self, spec: Input) -> None:
        """Lets queries select from an input."""
        name = spec.name
        rejects = self._run.staging.rejects[name].work if name in self._run.staging.rejects else None
        self.inputs[name] = SparkInput(self.spark, self._storage, spec, self._run.paths.inputs[name], rejects)
        self._cluster.expect_input(likely_size(spec, self._run.paths.inputs[name]))
        self.scan(name, name, all_columns(spec))
        # An impure function must not see the rows of a statement that is then run again.
        if not all(function.pure for function in self._run.pipeline.functions):
            self.inputs[name].check()

    def scan(self, name: str, input_name: str, pushdown: Pushdown) -> None:
        """Lets queries select, as `name`, the pushdown's result on a text input."""
        opened = self.inputs[input_name]
        if not (pushdown.columns or pushdown.aggregates):  # Arrow's batches need a column.
            pushdown = pushdown._replace(columns=all_columns(opened.spec).columns[:1])
        self._scans[name] = opened, BoundPushdown(opened.spec, pushdown, self._run.values, text_as_views=False)

    def unless_passed(self, name: str, input_name: str) -> None:
        """Lets queries select an input as `name`, which is empty if a scan found all rows to pass its watch."""
        sql = f"SELECT * FROM {spark_name(input_name)} WHERE {not self.inputs[input_name].all_passed()}"
        self._streams[name] = SparkQuery(sql, (input_name,))

    def function(self, sql_name: str, task: PythonTask) -> None:
        """Defines `sql_name(guard, arguments...)`, which computes the task where the guard is true."""
        self._calls.add(sql_name, task)

    def materialize(self, name: str, query: SparkQuery) -> None:
        """Computes the query's rows now, once, and lets later ones select from `name`."""
        self.drop(name)  # That of the round before.
        self.materialized[name] = self._execute(query, self._materializer.materialize)

    def hand_over(self, name: str, query: SparkQuery, stream: bool = False) -> None:
        """Lets later jobs query the rows as `name`. A stream is computed only when one of them does."""
        if stream:
            self._streams[name] = query
        else:
            in_files = self._run.pipeline.through_files
            self.materialized[name] = self._execute(query, lambda rows: self._materializer.materialize(rows, in_files))

    def drop(self, name: str) -> None:
        if name in self.materialized:
            self._materializer.release(self.materialized.pop(name))

    def refuse(self, query: SparkQuery) -> None:
        """Fails the run with the text in the query's first row, if it has one."""
        if rows := self._execute(query, lambda rows: rows.collect()):
            raise JobError(str(rows[0][0]).removeprefix("foldc: "))

    def write(self, output_name: str, query: SparkQuery) -> None:
        output = self._run.pipeline.output(output_name)
        sink = self._run.staging.outputs[output_name]
        self._execute(
            query, lambda rows: OutputWriter(self._storage, output, rows, self._run.staging.scratch).write(sink)
        )

    def finish_inputs(self) -> None:
        """Checks whatever no query has read, and writes the rejected rows."""
        for name, opened in self.inputs.items():
            opened.check()
            self._run.staging.skipped[name] = opened.scanned.skipped
            if sink := self._run.staging.rejects.get(name):
                opened.scanned.write_rejects(sink, self._run.staging.scratch, self._storage.upload)

    def close(self) -> None:
        for name in self._views:
            self.spark.catalog.dropTempView(name)
        self._materializer.close()
        self._calls.close()

    def _dependencies(self, query: SparkQuery, found: dict[str, None]) -> dict[str, None]:
        """The relations that a query reads, directly or through streams, each after those that it needs."""
        for name in query.relations:
            if name not in found and name in self._streams:
                self._dependencies(self._streams[name], found)
            found[name] = None
        return found

    def _rows_of(self, name: str, known: Mapping[str, DataFrame]) -> DataFrame:
        if name in self._scans:
            opened, pushdown = self._scans[name]
            return opened.rows(pushdown)
        return self._analyzed(self._streams[name], known) if name in self._streams else self.materialized[name].rows

    def _analyzed(self, query: SparkQuery, known: Mapping[str, DataFrame]) -> DataFrame:
        for name in query.java_functions:
            define_java_builtin(self.spark, name)
        for name in query.relations:
            is_small = name not in self.materialized or self.materialized[name].memory_size <= self._largest_table
            rows = known[name].hint("broadcast") if name in query.broadcasts and is_small else known[name]
            self._views.add(name)
            rows.createOrReplaceTempView(spark_name(name))
        markers = {marker_name(index): self._param_texts[index] for index in query.params}
        return self.spark.sql(query.sql, markers or None)

    def _execute(self, query: SparkQuery, action: Callable[[DataFrame], Result]) -> Result:
        """Runs a statement, and runs it again if it turns out that a file must be read in another way."""
        names = self._dependencies(query, {})
        inputs = list(dict.fromkeys(self._scans[name][0] for name in names if name in self._scans))
        while True:
            self._refuse_if_cancelled()
            try:
                known: dict[str, DataFrame] = {}
                for name in names:
                    known[name] = self._rows_of(name, known)
                # Spark reports observations only for a plan that it has already resolved.
                result = action(self._analyzed(query, known).alias("result"))
            except Exception as error:
                self._refuse_if_cancelled()
                if not self._keeps_constants and is_from_constant(error):
                    return self._execute_keeping_constants(query, action)
                if not is_from_spark(error) or not self._recovers(inputs, error):
                    raise
                continue
            if not any([opened.check() for opened in inputs]):  # noqa: C419
                return result

    def _execute_keeping_constants(self, query: SparkQuery, action: Callable[[DataFrame], Result]) -> Result:
        """Has Spark work out constant expressions in each row that reaches them. That is slower, so it comes second."""
        excluded = ",".join([self.spark.conf.get(EXCLUDED_RULES, "") or "", *CONSTANT_RULES])
        self._keeps_constants = True
        try:
            with spark_setting(self.spark, EXCLUDED_RULES, excluded):
                return self._execute(query, action)
        finally:
            self._keeps_constants = False

    def _recovers(self, inputs: list[SparkInput], error: Exception) -> bool:
        """Any failure may be owed to a bad or misread row, which another task has not yet reached."""
        if is_unreadable(error) and any([opened.check_parquet(in_full=True) for opened in inputs]):  # noqa: C419
            return True
        return any([opened.check() for opened in inputs])  # noqa: C419

    def _refuse_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise JobError("the run was stopped")
