"""Costly steps that only add columns go after a window or `limit` that drops rows without reading those columns.

    set f = family(agent) -> window order by n { take 3 }      becomes      window order by n { take 3 } -> set f = ...

It leaves a `lookup ... else drop` or `else fail`, which decides which rows there are to choose from.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from foldc.model.types import INT
from foldc.passes.chains import leave_steps, new_map
from foldc.passes.costs import is_costly, stays_python
from foldc.passes.estimates import row_bytes
from foldc.passes.legality import only_adds_columns
from foldc.passes.notes import Log
from foldc.plan.dataflow import introduced_by, needed_before, needed_from_inputs
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Ref, columns_in
from foldc.plan.nodes import Map, Node, Sink, Window, is_reducer
from foldc.plan.operations import apply
from foldc.plan.steps import Aggregate, Explode, Filter, MapStep, Take, WindowStep, defined_by, expressions_of
from foldc.plan.uniqueness import is_unique_on


def enrich_late(draft: Draft, log: Log) -> None:
    for phase in draft.each(Map):
        match draft.consumers(phase):
            case [Window() as window] if _drops_rows(draft, window):
                late = _after_window(draft, phase, window)
            case [Sink() as sink] if sink.limit and draft.input_of(phase).origin != sink.origin:
                late = _after_limit(draft, phase, sink)
            case _:
                continue
        for step in filter(is_costly, late):
            log.fired(step.origin.span, f"{log.quote(step)} runs only on the rows that are kept")
        if late:
            return


def _drops_rows(draft: Draft, window: Window) -> bool:
    """Itself, or by a filter on its results just after it."""
    match draft.consumers(window):
        case [Map(steps=(Filter(condition=condition), *_))] if columns_in(condition).keys() & introduced_by(window):
            return True
    return any(isinstance(step, Take | Filter) for step in window.steps)


def _split(steps: Sequence[MapStep], wanted: Iterable[Column]) -> tuple[list[MapStep], list[MapStep]]:
    """The steps that must run for the rows and the `wanted` columns to be known, and those that can wait."""
    needed, may_wait = set(wanted), True
    early: list[MapStep] = []
    late: list[MapStep] = []
    for step in reversed(steps):
        if may_wait and only_adds_columns(step) and needed.isdisjoint(defined_by(step)):
            late.insert(0, step)
        else:
            early.insert(0, step)
            needed.update(columns_in(*expressions_of(step)))
            may_wait &= not isinstance(step, Explode)
    return early, late


def _after_window(draft: Draft, phase: Map, window: Window) -> list[MapStep]:
    early, late = _split(phase.steps, needed_from_inputs(window, ())[0])
    # A window by keys may keep most rows, and then has only sorted more bytes.
    is_wider = row_bytes(needed_before(late, phase.columns)) > row_bytes(phase.columns)
    if not any(map(is_costly, late)) or (window.keys and is_wider and not any(map(stays_python, late))):
        return []
    chosen = draft.put(replace(window, id=draft.new_id()))
    draft.put(new_map(window.id, chosen, late))
    leave_steps(draft, phase, early)
    return late


def _after_limit(draft: Draft, phase: Map, sink: Sink) -> list[MapStep]:
    """A window chooses the rows first. The sink keeps its limit, since the late columns may break ties."""
    assert sink.limit
    early, late = _split(phase.steps, columns_in(*(key.value for key in sink.order)))
    before = draft.input_of(phase)
    # After a reducer the window is one more job, which only a call to Python is worth.
    if not any(map(stays_python if is_reducer(before) else is_costly, late)) or _has_few_rows(before):
        return []
    added = {column for step in late for column in defined_by(step)}
    ties = tuple(takewhile(lambda column: column not in added, dict.fromkeys(sink.columns)))
    steps: tuple[WindowStep, ...]
    if _decide_all(
        draft, phase, [*(key.value.column for key in sink.order if isinstance(key.value, Ref)), *ties], late
    ):
        steps = (Take(sink.origin, sink.limit),)
    elif any(map(stays_python, late)):
        rank = draft.new_column("rank", INT)
        steps = (Aggregate(sink.origin, rank, "rank"), Filter(sink.origin, apply("<=", [Ref(rank), sink.limit])))
        ties = ()
    else:
        return []
    chosen = Window(
        id=draft.new_id(),
        origin=sink.origin,
        inputs=(phase.id,),
        columns=(),
        keys=(),
        order=sink.order,
        steps=steps,
        ties=ties,
    )
    draft.feed(sink, 0, draft.put(new_map(draft.new_id(), draft.put(chosen), late)))
    leave_steps(draft, phase, early)
    return late


def _has_few_rows(node: Node) -> bool:
    return isinstance(node, Window) and not node.keys and any(isinstance(step, Take) for step in node.steps)


def _decide_all(draft: Draft, phase: Map, sorted_by: list[Column], late: list[MapStep]) -> bool:
    """Whether rows that agree in these columns are equal in the output."""
    is_decided = needed_before(late, phase.columns).keys() <= set(sorted_by)
    return is_decided or is_unique_on(draft.nodes, phase, map(Ref, sorted_by))
