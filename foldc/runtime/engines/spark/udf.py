"""Makes the user's Python functions callable from Spark SQL, over Arrow batches, and sends their files along."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from foldc.model.calls import KEPT_FIELD, CallSite, CallStep, FilterStep, FusedRun, ItemCalls, PythonTask
from foldc.model.errors import JobError
from foldc.model.specs import PythonFunction
from foldc.model.types import Type
from foldc.runtime.driver.engine import RunContext
from foldc.runtime.engines.spark.closures import worker_closure, worker_folder
from foldc.runtime.engines.spark.failures import worker_failure
from foldc.runtime.engines.spark.session import Cluster
from foldc.runtime.engines.spark.sql_text import spark_type
from foldc.runtime.udf.binding import bind
from foldc.runtime.udf.calls import ArrowCalls
from foldc.runtime.udf.direct import Functions, over_lists
from foldc.runtime.udf.failures import HiddenParams, hidden_params
from foldc.runtime.udf.memo import RowMemo
from foldc.runtime.udf.modules import existing_module_path
from foldc.runtime.udf.pool import CallPool
from foldc.runtime.udf.sources import source_trees
from foldc.runtime.udf.values import holds_kind


class UserCode(NamedTuple):
    # Tells this run from others, whose modules a worker must not keep.
    run: str
    functions: tuple[PythonFunction, ...]
    base: str
    # By absolute path on the driver. Empty if the workers are on the driver's machine.
    files: Mapping[str, bytes]
    hidden: HiddenParams


class _WorkerState:
    """What a worker process keeps from one batch to the next."""

    def __init__(self, code: UserCode) -> None:
        self.sites: dict[str, Callable[..., Any]] = {}
        self.root = tempfile.mkdtemp(prefix="foldc-", dir=worker_folder()) if code.files else ""
        for path, content in code.files.items():
            os.makedirs(os.path.dirname(self.root + path), exist_ok=True)
            with open(self.root + path, "wb") as file:
                file.write(content)
        # Spark has a worker for each core already.
        self.pool = CallPool(Functions(code.functions, self.root + code.base, code.hidden), 1)


_WORKER_STATES: dict[str, _WorkerState] = {}


def _plain_value(value: Any, type: Type) -> Any:
    """Spark gives a record as a tuple, unless it comes straight from another call."""
    if value is None or isinstance(value, dict) or not holds_kind(type, "record"):
        return value
    if type.item:
        return [_plain_value(item, type.item) for item in value]
    return {name: _plain_value(field, of) for (name, of), field in zip(type.fields, value, strict=True)}


def _row_call(site: CallSite, functions: Functions) -> Callable[..., Any]:
    function = functions.declared[site.function]
    call = bind(function, functions.base, site.where, functions.modules, functions.hidden)
    if not (site.cached and function.pure):
        return call
    memo = RowMemo(function, call)
    return lambda *arguments: memo.call(*arguments)


def _row_run(run: FusedRun, functions: Functions) -> Callable[..., Any]:
    computes = [
        _row_call(step.site, functions) if isinstance(step, CallStep) else over_lists(step) for step in run.steps
    ]

    def call(*given: Any) -> dict[str, Any] | None:
        row = {name: value for (name, _), value in zip(run.takes, given, strict=True)}
        for step, compute in zip(run.steps, computes, strict=True):
            values = [row[name] for name in step.arguments]
            result = compute(*values) if isinstance(step, CallStep) else compute(1, [[each] for each in values])[0]
            if not isinstance(step, FilterStep):
                row[step.result] = result
            elif not result:
                return None
        return {KEPT_FIELD: True, **{name: row[name] for name, _ in run.gives}}

    return call


def _for_items(call: Callable[..., Any], given: Any) -> Any:
    if isinstance(given, list):
        return [_for_items(call, item) for item in given]
    return given and call(*list(given.values())[1:])


def row_calls(task: PythonTask, functions: Functions) -> Callable[..., Any]:
    """As ArrowCalls, for one row at a time."""
    if isinstance(task, ItemCalls):
        call: Callable[..., Any] = partial(_for_items, _row_call(task.site, functions))
    else:
        call = _row_run(task, functions) if isinstance(task, FusedRun) else _row_call(task, functions)
    types = functions.types_of(task)[0]
    return lambda guard, *given: call(*map(_plain_value, given, types)) if guard else None


def call_on_worker(code: UserCode, name: str, task: PythonTask, takes_batches: bool, *columns: Any) -> Any:
    if code.run not in _WORKER_STATES:
        _WORKER_STATES.clear()
        _WORKER_STATES[code.run] = _WorkerState(code)
    state = _WORKER_STATES[code.run]
    try:
        if name not in state.sites:
            pool = state.pool
            state.sites[name] = ArrowCalls(task, pool, {}) if takes_batches else row_calls(task, pool.functions)
        return state.sites[name](*columns)
    except JobError as error:
        raise worker_failure(JobError(str(error).replace(state.root, ""))) from None


class SparkCalls:
    """The call sites of one run."""

    def __init__(self, cluster: Cluster, run: RunContext) -> None:
        base, pipeline = run.paths.base, run.pipeline
        self._spark = cluster.spark
        self._names: list[str] = []
        files, declared = {}, []
        for function in pipeline.functions:
            module = existing_module_path(function, base)
            for path in () if cluster.is_local else source_trees(module):
                with open(path, "rb") as file:
                    files[path] = file.read()
            # The copies keep no links, so the path must hold none.
            declared.append(function if cluster.is_local else function._replace(module=os.path.relpath(module, base)))
        hidden = hidden_params(pipeline.parameters, run.values)
        self._code = UserCode(os.urandom(8).hex(), tuple(declared), base, files, hidden)
        self._pipeline = pipeline

    def add(self, name: str, task: PythonTask) -> None:
        from pyspark.sql import functions
        from pyspark.sql.pandas import functions as batched

        # Before 4.1, Spark has batches only by way of pandas, which changes values.
        takes_batches = hasattr(batched, "arrow_udf")
        call = worker_closure(call_on_worker, self._code, name, task, takes_batches)
        result = spark_type((self._pipeline.function(task.function) if isinstance(task, CallSite) else task).result)
        if takes_batches:
            # PySpark would rather read the kind of UDF from type hints, and tells the user so.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                udf = batched.arrow_udf(call, result, batched.ArrowUDFType.SCALAR)
        else:
            udf = functions.udf(call, result, useArrow=False)
        # Spark copies a deterministic call into each condition on its result, and moves it ahead of its guards.
        self._spark.udf.register(name, udf.asNondeterministic())
        self._names.append(name)

    def close(self) -> None:
        for name in self._names:
            self._spark.sql(f"DROP TEMPORARY FUNCTION IF EXISTS {name}")
