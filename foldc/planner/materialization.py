"""Decides how a node's rows reach their consumers: pipelined, streamed into a later job, or materialized."""

from collections.abc import Container, Sequence

from foldc.passes.branches import MOST_REDUCES
from foldc.passes.estimates import selections_before, share_kept
from foldc.plan.dataflow import expressions_in
from foldc.plan.expressions import impure_call, python_calls
from foldc.plan.nodes import Barrier, Join, Map, Node, Plan, Reduce, Source, Table
from foldc.plan.partial import can_split
from foldc.planner.physical import GroupingSets, Materialize, Stream
from foldc.planner.planning import Target

_MOST_GROUPING_KEYS = 24
# Of the rows that two consumers each compute again, the share that either may need.
_MOST_KEPT = 0.1


def outflow_of(
    plan: Plan, node: Node, job: Container[int], target: Target, *, through_files: bool
) -> Materialize | Stream | GroupingSets | None:
    """None if the rows just flow on, within the job that has these members."""
    consumers = plan.consumers[node.id]
    if isinstance(node, Barrier):
        return Materialize(node)
    if isinstance(node, Source):
        if is_cheap_to_reread(node) or not target.runs_queries:
            return None
        # A table reads a source for itself.
        consumers = [each for each in consumers if not isinstance(each, Table)]
    if any(each.id not in job for each in consumers):
        may_stream = target.runs_queries and not through_files
        is_cheap = len(consumers) == 1 or (target.pushes_join_keys and _is_cheaper_to_repeat(plan, node, consumers))
        return Stream(node) if may_stream and is_cheap else Materialize(node)
    if len(consumers) < 2 or not target.runs_queries:
        return None
    return _grouping_sets(node, consumers) or Materialize(node, f"for its {len(consumers)} consumers")


def is_cheap_to_reread(node: Node) -> bool:
    """Whether each consumer reads its own columns from the files faster than a copy could be made."""
    return isinstance(node, Source) and node.spec.format.is_columnar


def _grouping_sets(node: Node, consumers: Sequence[Node]) -> GroupingSets | None:
    """Every set computes every aggregate, so it suits only a few reduces."""
    reduces = tuple(
        each
        for each in consumers
        if isinstance(each, Reduce) and all(map(can_split, each.aggregates)) and not impure_call(*expressions_in(each))
    )
    fits = len(reduces) <= MOST_REDUCES and sum(len(each.keys) for each in reduces) <= _MOST_GROUPING_KEYS
    return GroupingSets(node, reduces) if fits and len(reduces) == len(consumers) else None


def _is_cheaper_to_repeat(plan: Plan, node: Node, consumers: Sequence[Node]) -> bool:
    """A materialized copy must hold every row, where two selective consumers would each read few."""

    def is_cheap(each: Node) -> bool:
        if isinstance(each, Source):
            return is_cheap_to_reread(each)
        # Repeats of repeats would multiply.
        is_shared = each is not node and len(plan.consumers[each.id]) > 1
        return isinstance(each, Map | Join) and not (is_shared or python_calls(*expressions_in(each)))

    if len(consumers) != 2 or not all(is_cheap(plan.by_id[id]) for id in plan.upstream(node.id, through_tables=False)):
        return False
    own = selections_before(plan.by_id, node)
    return all(share_kept(selections_before(plan.by_id, each) - own) <= _MOST_KEPT for each in consumers)
