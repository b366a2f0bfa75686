"""A reduce that only merges the groups of the one before it takes that one's rows instead.

    reduce by a, b { n = count() } -> reduce by a { sum(n) }      becomes      reduce by a { count() }

It leaves `reduce by a { max(n) }`, which needs the finer groups, and a sum that could overflow in one of those.
"""

from dataclasses import replace

from foldc.passes.notes import Log
from foldc.plan.dataflow import expressions_in
from foldc.plan.editing import Draft
from foldc.plan.expressions import Expression, Ref, impure_call
from foldc.plan.nodes import Map, Reduce
from foldc.plan.partial import aggregator_of, can_split
from foldc.plan.steps import Aggregate, Compute, MapStep


def collapse_reduces(draft: Draft, log: Log) -> None:
    for coarse in draft.each(Reduce):
        before = draft.input_of(coarse)
        between = before if isinstance(before, Map) and draft.is_private(before) else None
        fine = draft.input_of(between) if between else before
        if not isinstance(fine, Reduce) or fine.partial or coarse.partial or not draft.is_private(fine):
            continue
        if collapsed := _collapsed(fine, (*fine.results, *(between.steps if between else ())), coarse):
            draft.put(collapsed)
            if between:
                draft.remove(between)
            draft.remove(fine)
            log.fired(coarse.origin.span, f"`{coarse.origin.phase}` needs no groups from `{fine.origin.phase}`")


def _collapsed(fine: Reduce, between: tuple[MapStep, ...], coarse: Reduce) -> Reduce | None:
    made: dict[Expression | None, Compute | Aggregate] = {Ref(step.column): step for step in fine.keys}
    made |= {Ref(step.column): step for step in fine.aggregates}
    for step in between:
        if not isinstance(step, Compute) or step.value not in made:
            return None
        made[Ref(step.column)] = made[step.value]
    keys, aggregates = [], []
    for key in coarse.keys:
        if not isinstance(source := made.get(key.value), Compute):
            return None
        keys.append(replace(key, value=source.value))
    for whole in coarse.aggregates:
        if not isinstance(part := made.get(whole.argument), Aggregate) or not _is_merged_by(part, whole):
            return None
        # Over no groups a sum is null, where a count of no rows is 0.
        if not keys and aggregator_of(part).is_never_null:
            return None
        aggregates.append(replace(part, origin=whole.origin, column=whole.column))
    if not fine.keys or impure_call(*expressions_in(fine)):
        return None
    return replace(coarse, inputs=fine.inputs, keys=tuple(keys), aggregates=tuple(aggregates))


def _is_merged_by(part: Aggregate, whole: Aggregate) -> bool:
    definition = aggregator_of(part)
    may_overflow = definition.is_total and not (part.column.type.kind == "decimal" and can_split(part))
    return definition.parts == ((part.function, whole.function),) and not may_overflow
