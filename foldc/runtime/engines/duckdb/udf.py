"""Makes the user's Python functions callable from SQL, over Arrow batches."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import duckdb

from foldc.model.errors import JobError
from foldc.model.specs import PythonFunction
from foldc.runtime.calls.arrow import ArrowCalls
from foldc.runtime.calls.pool import BatchCaller, CallPool
from foldc.runtime.engines.duckdb.sql_text import sql_type


class CallSite:
    """One place in the SQL that calls a function. Its arguments are a guard, then the function's own."""

    def __init__(self, pool: CallPool, function: PythonFunction, where: str, cached: bool) -> None:
        self.function = function
        # DuckDB would pass on only a mangled copy of it.
        self.failure: JobError | None = None
        self._calls: Callable[..., Any]
        if function.arrays:
            from foldc.runtime.calls.batches import BatchFunction

            self._calls = BatchFunction(function, pool.base, where, pool.modules, pool.lock)
        else:
            self._calls = ArrowCalls(function, BatchCaller(pool, function, where), cached)

    def register(self, db: duckdb.DuckDBPyConnection, name: str) -> None:
        from duckdb.func import ARROW, SPECIAL

        def call(*columns: Any) -> Any:
            try:
                return self._calls(*(column.combine_chunks() for column in columns))
            except JobError as error:
                self.failure = self.failure or error
                raise

        types = ["BOOLEAN", *map(sql_type, self.function.parameters)]
        # DuckDB counts the parameters in the signature.
        call.__dict__["__signature__"] = inspect.Signature(
            [inspect.Parameter(f"column_{number}", inspect.Parameter.POSITIONAL_ONLY) for number in range(len(types))]
        )
        db.create_function(
            name,
            call,
            [db.sqltype(type) for type in types],
            db.sqltype(sql_type(self.function.result)),
            type=ARROW,
            null_handling=SPECIAL,
            side_effects=True,
        )


class PythonCalls:
    """The call sites of one run."""

    def __init__(self, db: duckdb.DuckDBPyConnection, base: str, threads: int | None) -> None:
        self.pool = CallPool(base, threads)
        self._db = db
        self._sites: dict[str, CallSite] = {}

    def add(self, name: str, function: PythonFunction, where: str, cached: bool) -> None:
        if name in self._sites:
            self._db.remove_function(name)
        self._sites[name] = CallSite(self.pool, function, where, cached)
        self._sites[name].register(self._db, name)

    def take_failure(self) -> JobError | None:
        failures = [site.failure for site in self._sites.values() if site.failure]
        for site in self._sites.values():
            site.failure = None
        return failures[0] if failures else None
