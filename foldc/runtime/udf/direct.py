"""Calls and fused runs over vectors, in this process and with no memo."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from foldc.model.calls import CallSite, CallStep, ComputeStep, FilterStep, FusedRun, ItemCalls, PythonTask
from foldc.model.specs import PythonFunction
from foldc.model.types import BOOL, Type
from foldc.runtime.arrow.types import arrow_type
from foldc.runtime.udf.batch_size import BatchSizeLimit
from foldc.runtime.udf.binding import Binding
from foldc.runtime.udf.failures import HiddenParams
from foldc.runtime.udf.modules import UserModules, load_inlined
from foldc.runtime.udf.usage import Usage
from foldc.runtime.udf.values import WrongResult, snapshot_taker
from foldc.runtime.udf.vectors import Compute, Vector, concatenated, mask_of, scattered, vector_of, where_present


class Functions:
    """The Python functions of one run, in one process. Their modules are relative to `base`."""

    def __init__(self, declared: Iterable[PythonFunction], base: str, hidden: HiddenParams) -> None:
        self.declared = {function.name: function for function in declared}
        self.base = base
        self.hidden = hidden
        self.modules = UserModules()
        self.usage = Usage()

    def binding(self, site: CallSite) -> Binding:
        load_inlined(self.declared.values(), self.base, self.modules)
        return Binding(self.declared[site.function], self.base, site.where, self.modules, self.hidden)

    def types_of(self, task: PythonTask) -> tuple[Sequence[Type], Type]:
        """Those of its arguments, and that of its result."""
        if isinstance(task, FusedRun):
            return [type for _, type in task.takes], task.result
        if isinstance(task, ItemCalls):
            return [task.takes], task.result
        return self.declared[task.function].parameters, self.declared[task.function].result

    def direct(self, task: CallSite | FusedRun) -> Compute:
        """A single call is made for every row that it is given, nulls or not."""
        if isinstance(task, FusedRun):
            return FusedSteps(task, lambda site: self.skipping_nulls(site, self.direct(site)))
        return partial(_call_each, self.binding(task), partial(self.usage.timing, task))

    def skipping_nulls(self, site: CallSite, compute: Compute) -> Compute:
        function = self.declared[site.function]

        def counted(columns: Sequence[Vector], count: int) -> Vector:
            self.usage.add({(site, "rows"): count})
            return compute(columns, count)

        return where_present(function.optional, counted, function.result)


def _call_each(binding: Binding, timing: Callable[[int], Any], columns: Sequence[Vector], count: int) -> Vector:
    def row_at(position: int) -> list[Any]:
        return [column.slice(position, 1).values[0] for column in columns]

    arguments = [column.own_values() for column in columns]
    with timing(count):
        snapshots = binding.snapshots(arguments, count, row_at)
    try:
        return vector_of(snapshots, binding.function.result, checks=True)
    except (WrongResult, struct.error, UnicodeError):
        binding.refuse(snapshots, row_at)


def over_lists(step: ComputeStep | FilterStep) -> Callable[[int, Sequence[list[Any]]], list[Any]]:
    """Compiles a step to a function of the number of rows and a list for each argument."""
    count = len(step.arguments)
    rows = "zip(*_columns)" if count > 1 else "_columns[0]" if count else "range(_count)"
    value = f"True if ({step.code}) else False" if isinstance(step, FilterStep) else f"({step.code})"
    compiled: Callable[..., list[Any]] = eval(
        f"lambda _count, _columns: [{value} for {', '.join(step.arguments) or '_'} in {rows}]", {}
    )
    return compiled


def _evaluator(step: ComputeStep | FilterStep) -> Compute:
    evaluate, type = over_lists(step), step.type if isinstance(step, ComputeStep) else BOOL
    take = snapshot_taker(type)

    def compute(columns: Sequence[Vector], count: int) -> Vector:
        values = evaluate(count, [column.values for column in columns])
        if isinstance(step, FilterStep):
            return mask_of(values)
        return vector_of(list(map(take, values)) if take else values, type)

    return compute


class FusedSteps:
    """Runs a fused run's steps over a batch. Each is one loop, and hands its Python values to those after it.

    So a result is checked before any step reads it, and each call can have a memo of its own.
    """

    def __init__(self, run: FusedRun, caller_of: Callable[[CallSite], Compute]) -> None:
        self._run = run
        self._type = run.result
        self._limit = BatchSizeLimit()
        # After each step, the variables that are still needed.
        self._live = [
            {*dict(run.gives), *(name for later in run.steps[done:] for name in later.arguments)}
            for done in range(1, len(run.steps) + 1)
        ]
        self._computes = [
            caller_of(each.site) if isinstance(each, CallStep) else _evaluator(each) for each in run.steps
        ]

    def __call__(self, columns: Sequence[Vector], count: int) -> Vector:
        """It takes a few rows at a time if the results that stay inside it are large, which no engine can see."""
        parts, start = [], 0
        while start < count:
            size = min(count - start, self._limit.rows)
            parts.append(self._part(columns if size == count else [each.slice(start, size) for each in columns], size))
            start += size
        return concatenated(parts)

    def _part(self, columns: Sequence[Vector], rows: int) -> Vector:
        import pyarrow

        vectors = {name: column for (name, _), column in zip(self._run.takes, columns, strict=True)}
        # Which of all the rows are left, once a filter has dropped any.
        mask, count, size = None, rows, 0
        for step, compute, live in zip(self._run.steps, self._computes, self._live, strict=True):
            result = compute([vectors[name] for name in step.arguments], count)
            if not isinstance(step, FilterStep):
                vectors[step.result] = result
                size += result.array.get_total_buffer_size()
            elif (passed := result.array.true_count) < count:
                import pyarrow.compute

                mask = result.array if mask is None else pyarrow.compute.replace_with_mask(mask, mask, result.array)
                vectors, count = {name: vectors[name].filter(result) for name in live & vectors.keys()}, passed
                if not count:
                    break
        self._limit.note(rows, size)
        if not count:
            return Vector(self._type, pyarrow.nulls(rows, arrow_type(self._type)))
        all_true = pyarrow.py_buffer(b"\xff" * (count // 8 + 1))
        kept = pyarrow.Array.from_buffers(arrow_type(BOOL), count, [None, all_true])
        fields = [kept, *(vectors[name].array for name, _ in self._run.gives)]
        results = Vector(self._type, pyarrow.StructArray.from_arrays(fields, type=arrow_type(self._type)))
        return results if mask is None else scattered(results, mask)
