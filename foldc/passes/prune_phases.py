"""Phases that give back the rows that they take are dropped, with all that only they needed.

    join (orders -> reduce by shop) on shop else null -> select item      becomes      select item

So is a window with no steps left. It leaves an outer join whose table may hold a key twice, which repeats rows.
"""

from foldc.model.types import BOOL
from foldc.passes.legality import effects_of
from foldc.passes.notes import Log
from foldc.plan.dataflow import expressions_in, steps_of
from foldc.plan.editing import Draft
from foldc.plan.expressions import Literal, impure_call
from foldc.plan.nodes import Barrier, ConditionalJoin, Join, Node, Plan, Source, Table, Window
from foldc.plan.uniqueness import matches_at_most_once


def prune_phases(draft: Draft, log: Log) -> None:
    for node in draft.plan.nodes:
        if isinstance(node, Window) and not node.steps and not impure_call(*expressions_in(node)):
            draft.bypass(node)
            log.fired(node.origin.span, f"dropped `{node.origin.phase}`, which has no steps left")
            return
        if isinstance(node, Join) and _is_idle(draft, node) and _drop_join(draft, node):
            log.fired(node.origin.span, f"dropped `{node.origin.phase}`, which adds no column and repeats no row")
            return


def _is_idle(draft: Draft, join: Join) -> bool:
    return join.miss == "null" and not join.added and matches_at_most_once(draft.nodes, join)


def _drop_join(draft: Draft, join: Join) -> bool:
    unneeded = _needed_only_by(draft.plan, join)
    if any(map(_has_effects, (join, *unneeded))):
        return False
    draft.bypass(join)
    for node in unneeded:
        if isinstance(node, Source):
            # An input is checked even so. A table stays without a use, and holds no row whose key is null.
            keys = (Literal(None, BOOL),)
            draft.put(Table(id=draft.new_id(), origin=node.origin, inputs=(node.id,), columns=(), keys=keys))
        else:
            draft.remove(node)
    return True


def _needed_only_by(plan: Plan, join: Join) -> list[Node]:
    """The nodes whose rows go nowhere but into the join's table, last first."""
    found: dict[int, Node] = {}
    for node in reversed(plan.nodes):
        consumers = plan.consumers[node.id]
        if consumers and node.id != join.inputs[0] and all(each is join or each.id in found for each in consumers):
            found[node.id] = node
    return list(found.values())


def _has_effects(node: Node) -> bool:
    checks = isinstance(node, ConditionalJoin) and node.as_of
    checks |= any(effects_of(step).fails_on_miss for step in steps_of(node))
    return checks or isinstance(node, Barrier) or impure_call(*expressions_in(node)) is not None
