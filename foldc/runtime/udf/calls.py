"""Puts together what an engine calls with Arrow batches: a guard, then nulls, the memo, kept results and workers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from foldc.model.calls import CallSite, FusedRun, ItemCalls, PythonTask
from foldc.model.types import BOOL
from foldc.runtime.udf.direct import FusedSteps
from foldc.runtime.udf.modules import load_inlined
from foldc.runtime.udf.pool import CallPool, Spreader
from foldc.runtime.udf.values import snapshot_taker
from foldc.runtime.udf.vector_memo import VectorMemo
from foldc.runtime.udf.vectors import Compute, OnDone, Vector, for_items, vector_of, where_true

if TYPE_CHECKING:
    from foldc.runtime.udf.kept import KeptResults


class ArrowCalls:
    """A call or a fused run over Arrow arrays: a guard, then its own arguments. Any thread may call it."""

    def __init__(self, task: PythonTask, pool: CallPool, kept: Mapping[str, KeptResults]) -> None:
        """`kept` has, by function, the results that a checkpoint keeps."""
        self._pool = pool
        self._kept = kept
        self._memos: list[VectorMemo] = []
        self._keeps: list[KeptResults] = []
        self._types, self._result = pool.functions.types_of(task)
        if isinstance(task, ItemCalls):
            self._compute = for_items(self._single(task.site), task.result)
        else:
            self._compute = self._fused(task) if isinstance(task, FusedRun) else self._single(task)

    def __call__(self, guard: Any, *arrays: Any) -> Any:
        columns = list(map(Vector, self._types, arrays))
        return where_true(Vector(BOOL, guard), columns, self._compute, self._result).array

    def _single(self, site: CallSite) -> Compute:
        pool, functions = self._pool, self._pool.functions
        function = functions.declared[site.function]
        if function.arrays:
            from foldc.runtime.udf.batches import BatchFunction

            load_inlined(functions.declared.values(), functions.base, functions.modules)
            in_turn = partial(functions.usage.timing, site, 1, pool.lock)
            batches = BatchFunction(function, functions.base, site.where, functions.modules, functions.hidden, in_turn)
            return functions.skipping_nulls(site, batches)
        calls: Callable[..., Vector] = self._waiting(site) if function.waits else Spreader(site, pool)
        if site.cached and function.pure:
            if kept := self._kept.get(function.name):
                self._keeps.append(kept)
                calls = partial(kept.compute, calls)
            self._memos.append(calls := VectorMemo(function, calls))
        return functions.skipping_nulls(site, calls)

    def _waiting(self, site: CallSite) -> Callable[..., Vector]:
        from foldc.runtime.udf.waiting import WaitingCalls

        binding = self._pool.functions.binding(site)
        function, take = binding.function, snapshot_taker(binding.function.result)
        calls = WaitingCalls(function, binding.call, binding.modules)

        def compute(columns: Sequence[Vector], count: int, on_done: OnDone | None = None) -> Vector:
            rows = list(zip(*(column.values for column in columns), strict=True)) if columns else [()] * count
            with self._pool.functions.usage.timing(site, count, self._pool.lock if function.concurrency == 1 else None):
                results = calls.each(rows, on_done)
            return vector_of(list(map(take, results)) if take else results, function.result)

        return compute

    def _fused(self, run: FusedRun) -> Compute:
        """The whole run can go to a worker only while none of its calls needs what this process remembers."""
        by_step, whole = FusedSteps(run, self._single), Spreader(run, self._pool)

        def compute(columns: Sequence[Vector], count: int) -> Vector:
            remembers = not all(memo.is_resting() for memo in self._memos) or any(each.is_used for each in self._keeps)
            if remembers or not whole.may_spread:
                return by_step(columns, count)
            for memo in self._memos:
                memo.pass_by(count)
            return whole(columns, count)

        return compute
