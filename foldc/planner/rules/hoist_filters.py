"""The steps of a mapper that shrink the data move into the reducer before it; those that grow it stay.

    [ / reduce] [lookup, filter / reduce]      becomes      [ / reduce, filter] [lookup / reduce]

A filter that needs an enrichment forms one unit with it, which moves only if it shrinks the data as a whole.
It leaves the first map phase of a chain, which has no reducer before it.
"""

from dataclasses import replace
from math import prod

from foldc.passes.chains import append_before, leave_steps
from foldc.passes.estimates import row_bytes, rows_out_per_row
from foldc.passes.filter_slices import backward_slice
from foldc.passes.legality import SHARED, Effects, barrier_obstacle, effects_of
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import needed_before
from foldc.plan.editing import Draft
from foldc.plan.nodes import Barrier, Map, Node, Source
from foldc.plan.steps import Exists, Filter, MapStep
from foldc.planner.planning import Planning

_FIRST_PHASE = Obstacle("the first map phase has no reducer before it")


def hoist_filters(planning: Planning, log: Log) -> None:
    with planning.editing() as draft:
        for phase in draft.each(Map):
            shrinking = [step for step in phase.steps if rows_out_per_row(step) < 1]
            if phase.id in planning.tails or not shrinking:
                continue
            before = draft.input_of(phase)
            subject = f"{log.quote(shrinking[0])} stays in the mapper"
            if isinstance(before, Source):
                log.declined(phase.origin.span, f"the filters of `{phase.phases[0]}` stay in the mapper", _FIRST_PHASE)
            elif isinstance(before, Barrier) and planning.is_reduce_side(draft.input_of(before)):
                log.declined(before.origin.span, subject, barrier_obstacle(before))
            elif planning.is_reduce_side(before) and not draft.is_private(before):
                log.declined(shrinking[0].origin.span, subject, SHARED)
            elif planning.is_reduce_side(before):
                _split(planning, draft, log, phase, before)


def _split(planning: Planning, draft: Draft, log: Log, phase: Map, reducer: Node) -> None:
    moved: list[MapStep] = []
    staying: list[Effects[MapStep]] = []
    for index, step in enumerate(phase.steps):
        staying.append(effects_of(step))
        if rows_out_per_row(step) >= 1:
            continue
        moving, rest, obstacle = backward_slice(staying)
        steps = [member.step for member in moving]
        later = [*(member.step for member in rest), *phase.steps[index + 1 :]]
        obstacle = obstacle or planning.why_not_in_reducer(draft, steps, reducer)
        if obstacle := obstacle or _why_not_cheaper(phase, reducer, steps, later):
            log.declined(step.origin.span, f"{log.quote(step)} stays in the mapper", obstacle)
            continue
        moved += steps
        staying = rest
        message = f"moved {log.quote(step)} into the reducer of `{reducer.origin.phase}`"
        if len(steps) > 1:
            message += f", as one unit with {', '.join(map(log.quote, steps[:-1]))}"
        if rest:
            message += f"; {log.quote(rest[-1].step)} stays behind"
        log.fired(step.origin.span, message)
    if moved:
        left = [member.step for member in staying]
        tail = append_before(draft, phase, 0, moved)
        draft.put(replace(tail, columns=tuple(needed_before(left, phase.columns))))
        planning.tails.add(tail.id)
        leave_steps(draft, phase, left)


def _why_not_cheaper(phase: Map, reducer: Node, moving: list[MapStep], later: list[MapStep]) -> Obstacle | None:
    if len(moving) == 1 and isinstance(moving[0], Filter | Exists):
        return None
    handed_on = needed_before(later, phase.columns)
    growth = prod(map(rows_out_per_row, moving)) * row_bytes(handed_on) / row_bytes(needed_before(moving, handed_on))
    if growth < 1:
        return None
    return Obstacle(
        f"with the columns that it needs or adds, `{reducer.origin.phase}` would hand on "
        f"an estimated {growth:.1f} times the bytes",
        "drop added columns that nothing uses later",
    )
