"""A map phase that ends a chain goes into the reducer before it.

    [ / reduce] [map] -> write      becomes      [ / reduce, map] -> write

It leaves a map that is the mapper of the next job: that costs no job, and may grow the rows.
"""

from foldc.passes.legality import barrier_obstacle
from foldc.passes.notes import Log
from foldc.plan.editing import Draft
from foldc.plan.nodes import Barrier, Map, Reduce, is_reducer
from foldc.planner.planning import Planning


def fold_tail(planning: Planning, log: Log) -> None:
    draft = Draft(planning.plan)
    for phase in draft.each(Map):
        if _is_mapper_of_next(planning, phase):
            continue
        before = draft.input_of(phase)
        name = " + ".join(phase.phases)
        if isinstance(before, Barrier) and planning.is_reduce_side(draft.input_of(before)):
            log.declined(before.origin.span, f"`{name}` stays a job of its own", barrier_obstacle(before))
        if not planning.is_reduce_side(before):
            continue
        if obstacle := planning.why_not_in_reducer(draft, phase.steps, before):
            log.declined(phase.origin.span, f"`{name}` stays a job of its own", obstacle)
            continue
        planning.tails.add(phase.id)
        log.fired(phase.origin.span, f"`{name}` runs in the reducer, after `{before.origin.phase}`")


def _is_mapper_of_next(planning: Planning, phase: Map) -> bool:
    match planning.plan.consumers[phase.id]:
        case [consumer]:
            return is_reducer(consumer) or isinstance(consumer, Reduce) or consumer.id in planning.streamed
    return False
