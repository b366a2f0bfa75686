"""A combiner whose rows come straight from a reducer runs there, so that only groups are stored between the jobs.

    [ / window by country, user] [partial sum / sum by country]
    becomes
    [ / window by country, user, partial sum] [ / sum by country]

It leaves a reduce that has a mapper of its own, whose steps may grow the rows or take long.
"""

from dataclasses import replace

from foldc.passes.notes import Log
from foldc.plan.dataflow import expressions_in
from foldc.plan.expressions import python_calls
from foldc.plan.nodes import Reduce
from foldc.plan.partial import can_split, split_reduce
from foldc.planner.planning import Planning
from foldc.planner.rules.combine import combine


def combine_in_reducers(planning: Planning, log: Log) -> None:
    """The other reduces get their combiners in the mappers."""
    with planning.editing() as draft:
        for reduce in draft.each(Reduce):
            before = draft.input_of(reduce)
            if not (planning.is_shuffle(reduce) and planning.is_reduce_side(before) and draft.is_private(before)):
                continue
            if not reduce.keys or not all(map(can_split, reduce.aggregates)) or python_calls(*expressions_in(reduce)):
                continue
            partial, merging = split_reduce(reduce, draft.new_id(), draft.new_column, may_be_empty=False)
            planning.tails.add(draft.put(replace(partial, partial=True)).id)
            draft.put(merging)
            message = f"`{reduce.origin.phase}` aggregates in the job of `{before.origin.phase}` too"
            log.fired(reduce.origin.span, message)
    combine(planning, log)
