"""A reduce of a keyless join's pairs, by columns of one side, loops over the other side for each row.

    [ / join centres where true] [ / reduce by point]      becomes      [for each point, a loop over the centres]

It leaves `reduce by point, centre`, whose keys come from both sides.
"""

from dataclasses import replace

from foldc.model.types import list_type
from foldc.passes.chains import new_map
from foldc.passes.merge_maps import merge_maps
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import steps_of
from foldc.plan.editing import Draft
from foldc.plan.expressions import TRUE, Column, Comprehension, Expression, Literal, Ref, as_item, substitute
from foldc.plan.loops import loop_ends
from foldc.plan.nested import ZERO, NestedReduce, nested_reduce_of
from foldc.plan.nodes import Barrier, Invariant, LoopStart, Map, Plan, Reduce, Table, Window
from foldc.plan.operations import apply, field, is_present, pair
from foldc.plan.steps import Aggregate, Compute, Explode, Filter, Lookup, MapStep, substitute_in
from foldc.planner.planning import Planning


def unroll_joins(planning: Planning, log: Log) -> None:
    """Puts both in one job, which finds out as it runs whether the inner rows are few."""
    for node in planning.plan.nodes:
        if nested := nested_reduce_of(planning.plan, node):
            planning.tails.update(each.id for each in (*nested.maps, nested.reduce))
            planning.unrolled.add(node.id)
            reduce, inner = nested.reduce.origin, planning.plan.by_id[node.inputs[nested.inner]].origin
            log.fired(reduce.span, f"`{reduce.phase}` makes no pairs if `{inner.phase}` turns out to have few rows")


def broadcast_joins(planning: Planning, log: Log, *, holds_tables: bool = True) -> None:
    """Gives every mapper the inner rows as a list, if they are no more than the outer ones.

    An engine that `holds_tables` has a join's table in one reducer's memory, so a list of that size costs no more.
    """
    for id in [node.id for node in planning.plan.nodes]:
        plan = planning.plan
        if id not in plan.by_id or not (nested := nested_reduce_of(plan, plan.by_id[id])):
            continue
        reduce, inner = nested.reduce.origin, plan.by_id[nested.join.inputs[nested.inner]]
        bounds = [nested.join.inputs[nested.outer], *([nested.join.inputs[1]] if holds_tables else ())]
        if not any(_has_no_more_rows(plan, nested, inner.id, than=[bound]) for bound in bounds):
            advice = "if it has few rows, make it the table of the join" if holds_tables else None
            obstacle = Obstacle(f"`{inner.origin.phase}` may not fit in a task's memory", advice)
            log.declined(reduce.span, f"the pairs of `{nested.join.origin.phase}` are made", obstacle)
            continue
        with planning.editing() as draft:
            _broadcast(draft, nested)
        with planning.editing() as draft:
            merge_maps(draft, Log("", draft.plan))
        log.fired(reduce.span, f"`{reduce.phase}` loops over `{inner.origin.phase}`, which each mapper holds")


def _has_no_more_rows(plan: Plan, nested: NestedReduce, id: int, than: list[int]) -> bool:
    """The start of a loop has no more if it has none at first, and no round can change that."""
    than = [*than, *(bound.inputs[0] for each in than if isinstance(bound := plan.by_id[each], Invariant))]
    while id not in than:
        node = plan.by_id[id]
        if isinstance(node, LoopStart) and not _has_no_more_rows(plan, nested, loop_ends(plan)[id].id, [*than, id]):
            return False
        is_growing = any(isinstance(step, Explode) for step in steps_of(node))
        if is_growing or not isinstance(node, Map | Reduce | Window | Barrier):
            return False
        id = nested.join.inputs[nested.outer] if id == nested.reduce.id else node.inputs[0]
    return True


def _broadcast(draft: Draft, nested: NestedReduce) -> None:
    join, reduce = nested.join, nested.reduce
    origin, inner = join.origin, nested.columns_from(nested.inner)
    row = pair(TRUE, *map(Ref, inner.values()))
    held, rows = (draft.new_column("rows", list_type(row.type)) for _ in range(2))
    collect = Aggregate(origin, held, "collect", row)
    inputs = (join.inputs[nested.inner],)
    listed = Reduce(id=join.id, origin=origin, inputs=inputs, columns=(held,), keys=(), aggregates=(collect,))
    table = Table(id=draft.new_id(), origin=origin, inputs=(listed.id,), columns=(held,), keys=())

    item = as_item(Column(held.id, "row", row.type))
    values: dict[Column, Expression] = {ours: Ref(theirs) for ours, theirs in nested.columns_from(nested.outer).items()}
    values |= {ours: field(Ref(item), name) for ours, (name, _) in zip(inner, row.type.fields[1:], strict=True)}
    matches = draft.new_column("matches", rows.type)
    steps: list[MapStep] = [
        Lookup(origin, table.id, (), ((rows, held),), "drop"),
        Compute(origin, matches, _each(Ref(rows), item, substitute(nested.condition, values), Ref(item))),
        Filter(origin, apply(">", [apply("length", [Ref(matches)]), ZERO])),
        *(replace(key, value=substitute(key.value, values)) for key in nested.keys),
    ]
    partials = {
        each: each.column if nested.is_unique else draft.new_column(f"partial_{each.column.name}", each.column.type)
        for each in nested.aggregates
    }
    for aggregate, column in partials.items():
        looped = substitute_in(aggregate, values)
        steps.append(Compute(aggregate.origin, column, _over_list(looped, Ref(matches), item)))

    outer = draft.input_of(join, nested.outer)
    for node in (listed, table):
        draft.put(node)
    if nested.is_unique:
        draft.put(replace(new_map(reduce.id, outer, [*steps, *reduce.results]), columns=reduce.columns))
    else:
        draft.feed(nested.merging(partials.__getitem__), 0, draft.put(new_map(draft.new_id(), outer, steps)))
    for phase in nested.maps:
        draft.remove(phase)


def _over_list(aggregate: Aggregate, rows: Expression, item: Column) -> Expression:
    argument = aggregate.argument or TRUE
    value = Column(item.id - 1, "value", argument.type)
    counts = Ref(value) if aggregate.function == "count_if" else is_present(Ref(value))
    values = _each(_each(rows, item, TRUE, argument), value, counts, Ref(value))
    if aggregate.function in ("min", "max"):
        return apply("index", [apply("sort", [values]), Literal(0 if aggregate.function == "min" else -1, ZERO.type)])
    return apply("length", [values])


def _each(items: Expression, item: Column, condition: Expression, value: Expression) -> Expression:
    return Comprehension((items, condition, value), list_type(value.type), item)
