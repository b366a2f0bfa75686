"""Two branches that begin with the same costly steps share them, and two reduces by the same keys become one.

    a = rows -> reduce by k { x };  b = rows -> reduce by k { y }      becomes      a, b = rows -> reduce by k { x, y }

It leaves cheap steps, whose shared rows would cost more to store than to compute again.
It also leaves a reduce whose shuffle a later phase may share, since a merged one's rows are stored and shuffled again.
"""

from dataclasses import replace
from itertools import combinations

from foldc.passes.chains import new_map
from foldc.passes.costs import is_costly
from foldc.passes.notes import Log
from foldc.plan.dataflow import expressions_in
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Ref, impure_call
from foldc.plan.nodes import Join, Map, Node, Reduce, Union, Window
from foldc.plan.steps import (
    Compute,
    Lookup,
    MapStep,
    S,
    defined_by,
    expressions_of,
    meaning_of,
    substitute_in,
)

# For each column of the second branch, the first's column that holds the same values.
Same = dict[Column, Expression]


def merge_branches(draft: Draft, log: Log) -> None:
    plan = draft.plan
    # merge-maps gives an assertion its own copy of the steps before it.
    asserted = plan.upstream(*(sink.id for sink in plan.assertions)) - plan.upstream(*(sink.id for sink in plan.sinks))
    for node in plan.nodes:
        for first, second in combinations((each for each in plan.consumers[node.id] if each.id not in asserted), 2):
            if _merge_maps(draft, first, second) or _merge_reduces(draft, first, second):
                message = f"`{second.origin.phase}` shares the work that `{first.origin.phase}` does on the same rows"
                log.fired(second.origin.span, message)
                return


def _merge_maps(draft: Draft, first: Node, second: Node) -> bool:
    if not isinstance(first, Map) or not isinstance(second, Map):
        return False
    same: Same = {}
    length = 0
    for ours, theirs in zip(first.steps, second.steps, strict=False):
        if not _is_same_step(ours, substitute_in(theirs, same)):
            break
        same.update(zip(defined_by(theirs), map(Ref, defined_by(ours)), strict=True))
        length += 1
    common = first.steps[:length]
    match draft.consumers(first), draft.consumers(second):
        case [Reduce() as one], [Reduce() as other] if length == len(first.steps) == len(second.steps):
            other = replace(other, keys=_reading(same, other.keys), aggregates=_reading(same, other.aggregates))
            if _merge_reduces(draft, one, other):
                draft.remove(second)
                return True
    # The engines probe a table faster than they store a row.
    if not any(is_costly(step) and not isinstance(step, Lookup) for step in common):
        return False
    shared = draft.put(new_map(draft.new_id(), draft.input_of(first), common))
    copies = [Compute(second.origin, column, same[column]) for column in second.columns if column in same]
    draft.feed(replace(first, steps=first.steps[length:]), 0, shared)
    draft.feed(replace(second, steps=(*_reading(same, second.steps[length:]), *copies)), 0, shared)
    return True


def _is_same_step(ours: MapStep, theirs: MapStep) -> bool:
    return meaning_of(ours) == meaning_of(theirs) and not impure_call(*expressions_of(ours))


def _reading(same: Same, steps: tuple[S, ...]) -> tuple[S, ...]:
    return tuple(substitute_in(step, same) for step in steps)


def _merge_reduces(draft: Draft, first: Node, second: Node) -> bool:
    """Each keeps its id, as a map that computes its own results from the groups."""
    if not isinstance(first, Reduce) or not isinstance(second, Reduce) or first.partial or second.partial:
        return False
    keys = {key.value: key.column for key in first.keys}
    if keys.keys() != {key.value for key in second.keys} or impure_call(
        *expressions_in(first), *expressions_in(second)
    ):
        return False
    if any(_may_share_shuffle(draft, reduce, len(keys)) for reduce in (first, second)):
        return False
    aggregates = (*first.aggregates, *second.aggregates)
    merged = draft.put(replace(first, id=draft.new_id(), columns=(), aggregates=aggregates, results=()))
    copies = [replace(key, value=Ref(keys[key.value])) for key in second.keys if key.column != keys[key.value]]
    for reduce, steps in ((first, first.results), (second, (*copies, *second.results))):
        phases = (reduce.origin.phase,)
        draft.put(
            Map(
                id=reduce.id,
                origin=reduce.origin,
                inputs=(merged.id,),
                columns=reduce.columns,
                steps=steps,
                phases=phases,
            )
        )
    return True


def _may_share_shuffle(draft: Draft, rows: Node, key_count: int) -> bool:
    """Whether the next shuffle of these rows has enough keys to include those that they were grouped by."""
    match draft.consumers(rows):
        case [Map() | Union() as consumer]:
            return _may_share_shuffle(draft, consumer, key_count)
        case [Reduce(keys=keys) | Window(keys=keys) | Join(left_keys=keys)]:
            return len(keys) >= key_count
    return False
