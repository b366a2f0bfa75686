"""Makes the user's Python functions callable from SQL, over Arrow batches."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from foldc.model.calls import CallSite, ItemCalls, PythonTask
from foldc.model.errors import JobError
from foldc.runtime.driver.engine import RunContext
from foldc.runtime.engines.duckdb.sql_text import sql_type
from foldc.runtime.udf.batch_size import BatchSizeLimit, has_large_results, limiter_name
from foldc.runtime.udf.calls import ArrowCalls
from foldc.runtime.udf.direct import Functions
from foldc.runtime.udf.failures import hidden_params
from foldc.runtime.udf.pool import CallPool

if TYPE_CHECKING:
    import duckdb

    from foldc.runtime.udf.kept import KeptResults

# With this much, a full batch of large results does no harm, and batches are not limited.
_AMPLE_MEMORY = 8 * 2**30


class PythonCalls:
    """The call sites of one run. Each is a SQL function whose arguments are a guard, then the function's own."""

    def __init__(self, db: duckdb.DuckDBPyConnection, run: RunContext, threads: int, memory: int) -> None:
        hidden = hidden_params(run.pipeline.parameters, run.values)
        self.pool = CallPool(Functions(run.pipeline.functions, run.paths.base, hidden), threads)
        # What calls have raised, of which DuckDB would pass on only a mangled copy.
        self.failures: list[JobError] = []
        # If it is a list, each trip to Python adds its task and the time for which it held up the engine's thread.
        self.trips: list[tuple[PythonTask, float]] | None = None
        self._db = db
        self._memory = memory
        self._names: set[str] = set()

    def add(self, name: str, task: PythonTask, kept: Mapping[str, KeptResults]) -> None:
        functions, calls = self.pool.functions, ArrowCalls(task, self.pool, kept)
        parameters, result = functions.types_of(task)
        called = functions.declared[task.function] if isinstance(task, CallSite) else task
        is_large = not isinstance(called, ItemCalls) and has_large_results(called)
        limit = self._batch_size_limit(limiter_name(name)) if is_large else None

        def call(*columns: Any) -> Any:
            started = time.perf_counter()
            guard, *arguments = (each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in columns)
            try:
                results = calls(guard, *arguments)
            except JobError as error:
                self.failures.append(error)
                raise
            if limit:
                # Less the offsets of the rows that made no call.
                limit.note(guard.true_count, results.nbytes - 4 * (len(guard) - guard.true_count))
            if self.trips is not None:
                self.trips.append((task, time.perf_counter() - started))
            return results

        types = ["BOOLEAN", *map(sql_type, parameters)]
        # DuckDB counts the parameters in the signature.
        call.__dict__["__signature__"] = inspect.Signature(
            [inspect.Parameter(f"column_{number}", inspect.Parameter.POSITIONAL_ONLY) for number in range(len(types))]
        )
        self._define(name, call, types, sql_type(result))

    def _batch_size_limit(self, name: str) -> BatchSizeLimit | None:
        db = self._db
        if self._memory > _AMPLE_MEMORY:
            db.execute(f'CREATE OR REPLACE TEMP MACRO "{name}"(is_real) AS [is_real]')
            return None
        # Otherwise the filter that drops the copies would gather the real rows into full batches again.
        db.execute("SET enable_caching_operators = false")
        self._define(name, (limit := BatchSizeLimit()).lists, ["BOOLEAN"], "BOOLEAN[]")
        return limit

    def _define(self, name: str, call: Callable[..., Any], parameters: list[str], result: str) -> None:
        from duckdb.func import ARROW, SPECIAL

        db = self._db
        if name in self._names:
            db.remove_function(name)
        self._names.add(name)
        types: list[Any] = list(map(db.sqltype, parameters))
        db.create_function(name, call, types, db.sqltype(result), type=ARROW, null_handling=SPECIAL, side_effects=True)
