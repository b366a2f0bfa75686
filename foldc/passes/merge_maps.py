"""Adjacent map phases become one.

    read -> map a -> map b -> reduce      becomes      read -> map a + b -> reduce

It leaves a map whose rows also go to another branch: that branch must not see the steps of `b`.
An assertion that a scan could watch takes a copy of the steps before it, so that it keeps no two maps apart.
"""

from dataclasses import replace

from foldc.passes.legality import barrier_obstacle
from foldc.passes.notes import Log, Obstacle
from foldc.plan.assertions import watch_for
from foldc.plan.dataflow import expressions_in
from foldc.plan.editing import Draft
from foldc.plan.expressions import python_calls
from foldc.plan.nodes import Barrier, Map, Source


def merge_maps(draft: Draft, log: Log) -> None:
    for phase in draft.each(Map):
        before = draft.input_of(phase)
        subject = f"`{phase.origin.phase}` stays apart from the map before it"
        if isinstance(before, Barrier) and isinstance(draft.input_of(before), Map):
            log.declined(before.origin.span, subject, barrier_obstacle(before))
        if not isinstance(before, Map):
            continue
        if not draft.is_private(before) and _can_be_watched(draft, phase):
            draft.put(replace(phase, inputs=before.inputs, steps=before.steps + phase.steps))
            message = f"`{phase.origin.phase}` repeats `{before.phases[0]}` for the rows that fail, and needs no others"
            log.fired(phase.origin.span, message)
            continue
        if not draft.is_private(before):
            log.declined(phase.origin.span, subject, Obstacle("other branches take that map's rows too"))
            continue
        phases = tuple(dict.fromkeys(before.phases + phase.phases))
        steps = before.steps + phase.steps
        draft.put(replace(phase, origin=before.origin, inputs=before.inputs, steps=steps, phases=phases))
        draft.remove(before)
        log.fired(phase.origin.span, f"merged `{phase.phases[0]}` into `{before.phases[0]}`")


def _can_be_watched(draft: Draft, phase: Map) -> bool:
    """Whether it picks the rows that fail an assertion, by tests that could be made on the input itself."""
    before = draft.input_of(phase)
    while isinstance(before, Map) and not python_calls(*expressions_in(before)):
        before = draft.input_of(before)
    return isinstance(before, Source) and watch_for(draft.plan, before, phase) is not None
