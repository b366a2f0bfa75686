"""Incremental plans: the subplans of a folded plan that a rerun computes only for the files that changed.

    read -> map -> reduce by k { count() } -> write
    runs with a checkpoint as
    [read the new files -> map -> count by partition, k]  kept  [reduce by k { sum of those counts } -> write]

An input partition is a file, a group of small files, or all the files that share the values of partition columns.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from foldc.model.types import INT
from foldc.passes.notes import Note
from foldc.plan.editing import Draft
from foldc.plan.nodes import Plan, Reduce, Window
from foldc.plan.top_n import partial_window, top_n_of
from foldc.planner import Folding, apply_rules, plan_jobs
from foldc.planner.incremental.notes import notes_on
from foldc.planner.incremental.stages import Stage, cut_into_stages
from foldc.planner.incremental.subplans import Choice, choose_subplans
from foldc.planner.physical import PhysicalPlan
from foldc.planner.planning import Target
from foldc.planner.rules import JOB_RULES, RESTRICT_KEYS
from foldc.planner.rules.restrict_keys import add_semi_joins


def plan_stages(
    folded: Plan, full: PhysicalPlan, target: Target, folding: Folding
) -> Iterator[tuple[Stage, PhysicalPlan]]:
    """A second way to the outputs of `full`, in an order that can run. There is none if nothing is worth keeping."""
    choice = _choose(folded, full, folding)
    # A stage may not see the filters that led to a semi-join, but must skip the same keys, since those could fail.
    same_semi_joins = replace(RESTRICT_KEYS, apply=partial(add_semi_joins, full.restricted))
    target = replace(target, rules=tuple(same_semi_joins if rule is RESTRICT_KEYS else rule for rule in target.rules))
    for stage in cut_into_stages(choice.plan, choice.subplans) if choice.subplans else ():
        yield stage, plan_jobs(stage.plan, target, folding._replace(through_files=stage.is_last))


def rerun_notes(folded: Plan, full: PhysicalPlan, folding: Folding) -> list[Note]:
    return notes_on(_choose(folded, full, folding))


def _choose(folded: Plan, full: PhysicalPlan, folding: Folding) -> Choice:
    """Filters are hoisted first, so that what a full run never computes is not computed for keeping either."""
    return choose_subplans(_with_limits_ahead(apply_rules(folded, JOB_RULES, folding.disabled).plan), full.restricted)


def _with_limits_ahead(plan: Plan) -> Plan:
    """The `order by ... limit` of an output whose rows are never grouped becomes a window too, which can be kept."""
    draft = Draft(plan)
    for sink in plan.sinks:
        before = (plan.by_id[id] for id in plan.upstream(sink.id, through_tables=False))
        if (top := top_n_of(plan, sink)) and not any(isinstance(node, Reduce | Window) for node in before):
            draft.feed(sink, 0, draft.put(partial_window(sink, top, draft.new_id(), draft.new_column("position", INT))))
    return draft.finish()
