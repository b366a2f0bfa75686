"""Makes the user's Python functions callable from Spark SQL, over Arrow batches, and sends their files along."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import PythonFunction
from foldc.runtime.calls.arrow import ArrowCalls
from foldc.runtime.calls.binding import bind, module_path
from foldc.runtime.calls.modules import UserModules
from foldc.runtime.calls.sources import source_trees
from foldc.runtime.engines.spark.session import Cluster
from foldc.runtime.engines.spark.shipping import shipped
from foldc.runtime.engines.spark.sql_text import spark_type


class UserCode(NamedTuple):
    # Tells this run from others, whose modules a worker must not keep.
    run: str
    base: str
    # By absolute path on the driver. Empty if the workers are on the driver's machine.
    files: Mapping[str, bytes]


class _WorkerState:
    """What a worker process keeps from one batch to the next."""

    def __init__(self, code: UserCode) -> None:
        self.modules = UserModules()
        self.sites: dict[str, ArrowCalls] = {}
        self.root = ""
        if code.files:
            # Spark removes its own folder for the application, however this process ends.
            self.root = tempfile.mkdtemp(
                prefix="foldc-", dir=os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or None
            )
        for path, content in code.files.items():
            os.makedirs(os.path.dirname(self.root + path), exist_ok=True)
            with open(self.root + path, "wb") as file:
                file.write(content)


_WORKER_STATES: dict[str, _WorkerState] = {}


def call_on_worker(code: UserCode, name: str, function: PythonFunction, where: str, cached: bool, *columns: Any) -> Any:
    if code.run not in _WORKER_STATES:
        _WORKER_STATES.clear()
        _WORKER_STATES[code.run] = _WorkerState(code)
    state = _WORKER_STATES[code.run]
    try:
        if name not in state.sites:
            call = bind(function, state.root + code.base, where, state.modules)
            state.sites[name] = ArrowCalls(function, lambda rows: [call(*row) for row in rows], cached)
        return state.sites[name](*columns)
    except JobError as error:
        raise JobError(str(error).replace(state.root, "")) from None


class SparkCalls:
    """The call sites of one run."""

    def __init__(self, cluster: Cluster, base: str, functions: Sequence[PythonFunction]) -> None:
        self._spark = cluster.spark
        self._names: list[str] = []
        files = {}
        for function in functions:
            module = module_path(function, base)
            if not os.path.isfile(module):
                raise JobError(f"{module} does not exist, but `{function.attribute}` is imported from it")
            for path in () if cluster.is_local else source_trees(module):
                with open(path, "rb") as file:
                    files[path] = file.read()
        self._code = UserCode(os.urandom(8).hex(), base, files)

    def add(self, name: str, function: PythonFunction, where: str, cached: bool) -> None:
        from pyspark.sql.pandas.functions import ArrowUDFType, arrow_udf

        if self._code.files:
            # The copies keep no links, so the path must hold none.
            real = os.path.relpath(module_path(function, self._code.base), self._code.base)
            function = function._replace(module=real)
        call = shipped(call_on_worker, self._code, name, function, where, cached)
        # PySpark would rather read the kind of UDF from type hints, and tells the user so.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            udf = arrow_udf(call, spark_type(function.result), ArrowUDFType.SCALAR)
        # Spark copies a deterministic call into each condition on its result, and moves it ahead of its guards.
        self._spark.udf.register(name, udf.asNondeterministic())
        self._names.append(name)

    def close(self) -> None:
        for name in self._names:
            self._spark.sql(f"DROP TEMPORARY FUNCTION IF EXISTS {name}")
