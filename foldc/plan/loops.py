"""Finds which nodes run in which loops.

A loop is a `LoopStart` and a `LoopEnd`. Its body is all that depends on the start, up to and including the end.
So the other side of a join in it, or a lookup's table, is no part of the body, and is computed once.
"""

from collections.abc import Iterable
from dataclasses import replace

from foldc.plan.expressions import Ref
from foldc.plan.nodes import LoopBoundary, LoopEnd, LoopStart, Map, Node, Plan, tables_of
from foldc.plan.steps import Compute

# The ids of the starts of the loops around a node, outermost first.
Nesting = tuple[int, ...]


def nesting_of(plan: Plan) -> dict[int, Nesting]:
    """For each node, the loops in whose every round it runs."""
    found: dict[int, Nesting] = {}
    for node in plan.nodes:
        sources = (plan.by_id[id] for id in (*node.inputs, *tables_of(node)) if id in found)
        found[node.id] = max((nesting_after(each, found[each.id]) for each in sources), key=len, default=())
    return found


def nesting_after(node: Node, own: Nesting) -> Nesting:
    """The loops in whose every round the node hands on other rows."""
    if isinstance(node, LoopStart):
        return (*own, node.id)
    return own[:-1] if isinstance(node, LoopEnd) else own


def loop_ends(plan: Plan) -> dict[int, LoopEnd]:
    """By the id of the start."""
    return {node.start: node for node in plan.nodes if isinstance(node, LoopEnd)}


def with_whole_loops(plan: Plan, ids: Iterable[int]) -> set[int]:
    """These nodes, and the ends of the loops that they are in, without which they would see only the first round."""
    found = set(ids)
    if ends := loop_ends(plan):
        nesting = nesting_of(plan)
        found.update([ends[start].id for id in found for start in nesting[id] if start in ends])
    return found


def without_open_loops(plan: Plan) -> Plan:
    """A plan that was cut inside a loop runs what is left of the body once."""
    whole = {id for start, end in loop_ends(plan).items() if start in plan.upstream(end.id) for id in (start, end.id)}
    nodes = (_as_map(node) if isinstance(node, LoopBoundary) and node.id not in whole else node for node in plan.nodes)
    return replace(plan, nodes=tuple(nodes))


def _as_map(node: LoopBoundary) -> Map:
    origin = node.origin
    steps = tuple(Compute(origin, ours, Ref(theirs)) for ours, theirs in node.pairs)
    return Map(id=node.id, origin=origin, inputs=node.inputs, columns=node.columns, steps=steps, phases=(origin.phase,))
