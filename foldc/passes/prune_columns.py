"""Columns and steps that no output needs are dropped, so that nothing computes, shuffles or stores them.

    set a = f(x), b = g(x) -> reduce by a      becomes      set a = f(x) -> reduce by a

It leaves group keys, impure calls, `else fail` checks, a lookup table's columns, and all that a barrier stores.
A loop carries what is needed after it or in its next round, and with `until stable` everything.
"""

from collections.abc import Sequence
from dataclasses import replace

from foldc.passes.legality import impure_obstacle
from foldc.passes.notes import Log
from foldc.plan.dataflow import Columns, is_needed, needed_before, needed_from_inputs
from foldc.plan.editing import Draft
from foldc.plan.expressions import columns_in, impure_call
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopEnd,
    LoopStart,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Table,
    Union,
    Window,
)
from foldc.plan.steps import Compute, Lookup, Parse, S, defined_by, expressions_of


def prune_columns(draft: Draft, log: Log) -> None:
    # For each loop, by its start, the positions of the columns that it carries. Each can make others needed.
    carried = {each.id: set(range(len(each.columns)) if each.until_stable else ()) for each in draft.each(LoopStart)}
    known = -1
    while carried and known != (known := sum(map(len, carried.values()))):
        _pruned_nodes(draft.plan, carried, Log("", draft.plan))
    for pruned in _pruned_nodes(draft.plan, carried, log):
        if pruned != draft.nodes[pruned.id]:
            draft.put(pruned)


def _pruned_nodes(plan: Plan, carried: dict[int, set[int]], log: Log) -> list[Node]:
    """Adds to `carried` the columns that turn out to be needed."""
    wanted: dict[int, Columns] = {id: {} for id in plan.by_id}
    found = []
    for node in reversed(plan.nodes):
        if isinstance(node, LoopStart | LoopEnd):
            node = _narrowed(node, wanted[node.id], carried[node.start if isinstance(node, LoopEnd) else node.id])
        elif not isinstance(node, Sink | Table | Barrier):
            node = _pruned(node, wanted[node.id], log)
        found.append(node)
        for source, needed in zip(node.inputs, needed_from_inputs(node, node.columns), strict=True):
            wanted[source].update(needed)
    return found


def _narrowed(node: LoopStart | LoopEnd, wanted: Columns, carried: set[int]) -> Node:
    carried.update(index for index, column in enumerate(node.columns) if column in wanted)
    kept = [pair for index, pair in enumerate(node.pairs) if index in carried]
    return replace(node, columns=tuple(ours for ours, _ in kept), taken=tuple(theirs for _, theirs in kept))


def _pruned(node: Node, wanted: Columns, log: Log) -> Node:
    if unused := [column.name for column in node.columns if column not in wanted]:
        listed = ", ".join(f"`{name}`" for name in unused[:8]) + (" and more" if len(unused) > 8 else "")
        name = node.phases[-1] if isinstance(node, Map) else node.origin.phase
        log.fired(node.origin.span, f"`{name}` no longer hands on {listed}")
        node = replace(node, columns=tuple(column for column in node.columns if column in wanted))
    match node:
        case Map():
            return replace(node, steps=_needed_steps(node.steps, wanted, log))
        case Window():
            return replace(node, steps=_needed_steps(node.steps, wanted, log))
        case Reduce():
            results = _needed_steps(node.results, wanted, log)
            aggregates = _needed_steps(node.aggregates, needed_before(results, wanted), log)
            return replace(node, aggregates=aggregates, results=results)
        case Join():
            return replace(node, added=tuple(pair for pair in node.added if pair[0] in wanted))
        case ConditionalJoin(as_of=False):
            needed = wanted | columns_in(node.condition)
            return replace(node, added=tuple(pair for pair in node.added if pair[0] in needed))
        case Union():
            return replace(node, merged=tuple(pair for pair in node.merged if pair[0] in wanted))
        case _:
            return node


def _needed_steps(steps: Sequence[S], wanted: Columns, log: Log) -> tuple[S, ...]:
    needed = dict(wanted)
    kept: list[S] = []
    for step in reversed(steps):
        if not is_needed(step, needed):
            log.fired(step.origin.span, f"dropped {log.quote(step)}, which no output needs")
            continue
        if isinstance(step, Compute) and step.column not in needed and (call := impure_call(step.value)):
            log.declined(step.origin.span, f"{log.quote(step)} is unused, but stays", impure_obstacle(call))
        if unused := [f"`{column.name}`" for column in defined_by(step) if column not in needed]:
            if isinstance(step, Lookup):
                log.fired(step.origin.span, f"the lookup no longer adds {', '.join(unused)}")
                step = replace(step, added=tuple(pair for pair in step.added if pair[0] in needed))
            elif isinstance(step, Parse):
                log.fired(step.origin.span, f"the regex no longer captures {', '.join(unused)}")
                step = replace(step, groups=tuple(pair for pair in step.groups if pair[0] in needed))
        needed.update(columns_in(*expressions_of(step)))
        kept.append(step)
    return tuple(reversed(kept))
