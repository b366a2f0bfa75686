"""Calls a function that takes NumPy or Arrow arrays, and returns a value for each of their rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import PythonFunction
from foldc.model.types import BOOL
from foldc.runtime.arrow.types import arrow_type
from foldc.runtime.udf.failures import HiddenParams, call_failure
from foldc.runtime.udf.modules import UserModules, load_function
from foldc.runtime.udf.values import WrongResult, result_converter
from foldc.runtime.udf.vectors import Vector, where_present, where_true


class BatchFunction:
    """The user's code runs inside `in_turn()`, by which several threads can share it."""

    def __init__(
        self,
        function: PythonFunction,
        base: str,
        where: str,
        modules: UserModules,
        hidden: HiddenParams,
        in_turn: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> None:
        self._function = function
        self._where = where
        self._hidden = hidden
        # The function may import from its folder when it is called.
        self._modules = modules
        self._in_turn = in_turn
        self._loaded = load_function(function, base, modules)
        try:
            self._type = arrow_type(function.result)
        except ImportError:
            raise JobError(f"`{function.attribute}` takes arrays, so the Python that runs it needs pyarrow") from None

    def __call__(self, columns: Sequence[Vector], count: int) -> Vector:
        return Vector(self._function.result, self._results([column.array for column in columns], count))

    def _failure(self, columns: Sequence[Any], error: BaseException) -> JobError:
        return call_failure(
            self._function, self._where, self._hidden, (each[:11].to_pylist() for each in columns), error
        )

    def _results(self, columns: Sequence[Any], rows: int) -> Any:
        arguments = list(map(_argument, columns, self._function.arrays))
        try:
            with self._in_turn():
                returned = self._loaded(*arguments)
        except (Exception, SystemExit) as error:
            raise self._failure(columns, error) from None
        try:
            return self._checked(returned, rows)
        except WrongResult as error:
            raise self._failure(columns, error) from None

    def _checked(self, returned: Any, rows: int) -> Any:
        import pyarrow

        shape = getattr(returned, "shape", None)
        if shape is None and isinstance(returned, pyarrow.Array | pyarrow.ChunkedArray | list | tuple):
            shape = (len(returned),)
        if shape != (rows,):
            raise WrongResult(
                returned, f"is not one value for each of the {rows} rows" + f": its shape is {shape}" * bool(shape)
            )
        results = returned.combine_chunks() if isinstance(returned, pyarrow.ChunkedArray) else returned
        if returned.__class__.__name__ == "ndarray" and returned.dtype.kind in "fiub":
            results = _from_numpy(returned)
        if isinstance(results, pyarrow.Array) and (converted := self._as_result(results)) is not None:
            return converted
        values = results.to_pylist() if isinstance(results, pyarrow.Array) else list(results)
        check = result_converter(self._function.result)
        return pyarrow.array([None if value is None else check(value) for value in values], self._type)

    def _as_result(self, results: Any) -> Any:
        """None if the values must be checked one by one."""
        import pyarrow
        from pyarrow import types

        kind, given = self._function.result.kind, results.type
        if given == self._type and kind not in ("date", "timestamp", "list"):
            return results
        tests = {
            "float": (types.is_floating, types.is_integer),
            "int": (types.is_integer,),
            "text": (types.is_string, types.is_large_string, types.is_string_view),
        }
        try:
            return results.cast(self._type) if any(test(given) for test in tests.get(kind, ())) else None
        except pyarrow.ArrowInvalid:
            return None


def _from_numpy(values: Any) -> Any:
    """A copy, since the function may fill the same array again. `pyarrow.array` would import pandas."""
    import numpy
    import pyarrow

    data = numpy.packbits(values, bitorder="little") if values.dtype.kind == "b" else values.astype(values.dtype.name)
    return pyarrow.Array.from_buffers(
        pyarrow.from_numpy_dtype(values.dtype), len(values), [None, pyarrow.py_buffer(data)]
    )


def _argument(column: Any, kind: str) -> Any:
    """The function's own copy if it can be changed, and with no -0.0, as for a single value."""
    import pyarrow

    is_float = pyarrow.types.is_floating(column.type)
    if kind == "arrow":
        import pyarrow.compute

        return pyarrow.compute.add(column, 0.0) if is_float else column
    import numpy

    if is_float or pyarrow.types.is_integer(column.type):
        return numpy.from_dlpack(column) + 0
    return numpy.array(column.to_pylist())


class OverRows:
    """A batch function, for code that holds Python values."""

    def __init__(
        self, function: PythonFunction, base: str, where: str, modules: UserModules, hidden: HiddenParams
    ) -> None:
        self._function = function
        calls = BatchFunction(function, base, where, modules, hidden)
        self._compute = where_present(function.optional, calls, function.result)

    def __call__(self, *arguments: Any) -> Any:
        return self.each([arguments])[0]

    def each(self, rows: Sequence[Sequence[Any] | None]) -> list[Any]:
        """A row that is None makes no call."""
        import pyarrow

        columns = [
            Vector(type, pyarrow.array([row and row[index] for row in rows], arrow_type(type)))
            for index, type in enumerate(self._function.parameters)
        ]
        guard = Vector(BOOL, values=[row is not None for row in rows])
        return where_true(guard, columns, self._compute, self._function.result).values
