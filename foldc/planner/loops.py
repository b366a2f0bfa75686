"""Readies loops for the rules: stores what no round changes, and adds the test of `until stable`.

    repeat { join (edges -> map) }      becomes      edges -> map -> stored;  repeat { join stored }

Barriers then stand on every way into and out of a loop, so that no job is partly in one.
"""

from dataclasses import replace

from foldc.model.types import INT
from foldc.passes.chains import new_map
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.loops import Nesting, loop_ends, nesting_after, nesting_of
from foldc.plan.nodes import (
    Barrier,
    Changes,
    Invariant,
    LoopEnd,
    LoopStart,
    Node,
    Plan,
    Reduce,
    Table,
    Union,
    tables_of,
)
from foldc.plan.operations import apply
from foldc.plan.steps import Aggregate, Compute, Filter
from foldc.planner.materialization import is_cheap_to_reread


def with_loops_prepared(plan: Plan) -> Plan:
    if not (ends := loop_ends(plan)):
        return plan
    draft, nesting = Draft(plan), nesting_of(plan)
    tables = tables_for_loops(plan)
    for node in plan.nodes:
        _store_if_invariant(draft, node, nesting, tables)
    for start in draft.each(LoopStart):
        if start.until_stable:
            _add_changes(draft, start, ends[start.id])
    return draft.finish()


def tables_for_loops(plan: Plan) -> set[int]:
    """The lookup tables that are built ahead of a loop that uses them."""
    nesting = nesting_of(plan)
    return {table for node in plan.nodes for table in tables_of(node) if nesting[table] != nesting[node.id]}


def _store_if_invariant(draft: Draft, node: Node, nesting: dict[int, Nesting], tables: set[int]) -> None:
    consumers = draft.plan.consumers[node.id]
    if isinstance(node, LoopEnd):
        # The job that stores a table's rows may build it too, and this one runs in every round.
        takers: list[Node] = [each for each in consumers if isinstance(each, Table)]
    elif isinstance(node, Barrier):
        return
    else:
        own = nesting_after(node, nesting[node.id])
        takers = [each for each in consumers if each.id in tables or nesting[each.id] != own]
        # One copy serves all, unless they are quicker to read the files themselves.
        takers = consumers if takers and not is_cheap_to_reread(node) else takers
    if takers:
        stored = draft.put(Invariant(id=draft.new_id(), origin=node.origin, inputs=(node.id,), columns=()))
        for taker in (draft.nodes[each.id] for each in takers):
            draft.put(replace(taker, inputs=tuple(stored.id if id == node.id else id for id in taker.inputs)))


def _add_changes(draft: Draft, start: LoopStart, end: LoopEnd) -> None:
    """Counts each row once up for the start and once down for the end, and keeps those that do not come to 0."""
    origin = replace(start.origin, phase=f"changes in {start.origin.phase}")
    columns = [draft.new_column(each.name, each.type) for each in start.columns]
    sign, balance = draft.new_column("sign", INT), draft.new_column("balance", INT)
    signs = (Literal(1, INT), Literal(-1, INT))
    merged: list[tuple[Column, tuple[Expression, ...]]] = [(sign, signs)]
    merged += zip(columns, zip(map(Ref, start.columns), map(Ref, end.columns), strict=True), strict=True)
    both = draft.put(
        Union(id=draft.new_id(), origin=origin, inputs=(start.id, end.id), columns=(), merged=tuple(merged))
    )
    keys = tuple(Compute(origin, column, Ref(column)) for column in columns)
    total = (Aggregate(origin, balance, "sum", Ref(sign)),)
    sums = draft.put(
        Reduce(id=draft.new_id(), origin=origin, inputs=(both.id,), columns=(), keys=keys, aggregates=total)
    )
    changed = draft.put(new_map(draft.new_id(), sums, [Filter(origin, apply("!=", [Ref(balance), Literal(0, INT)]))]))
    draft.put(Changes(id=draft.new_id(), origin=origin, inputs=(changed.id,), columns=()))
