"""The side of a join that has all of a reduce's arguments is aggregated by its join keys first.

    sales -> join products on product -> reduce by aisle { sum(price) }
    runs as
    sales -> partial reduce by product { sum(price) } -> join products on product -> reduce by aisle { sum of those }

That only pays if keys repeat, so it is done where combining stops when they do not: in a Hadoop mapper, and in a scan.
It leaves `reduce by aisle, day`: there may be as many pairs of `product` and `day` as rows.
"""

from collections.abc import Iterable
from dataclasses import replace

from foldc.model.types import BOOL, INT
from foldc.passes.legality import may_begin_before_join
from foldc.passes.notes import Log
from foldc.plan.dataflow import Columns, needed_before, needed_steps
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Literal, Ref, columns_in
from foldc.plan.nodes import Join, Map, Plan, Reduce, Source
from foldc.plan.operations import apply
from foldc.plan.partial import aggregator_of, split_reduce
from foldc.plan.steps import Compute, expressions_of, substitute_in
from foldc.plan.uniqueness import is_unique_on
from foldc.planner.physical import PushdownSource
from foldc.planner.planning import Planning
from foldc.planner.rules.fold_scan import fold_scan_of


def aggregate_before_joins(planning: Planning, log: Log, *, only_in_scans: bool = False) -> None:
    for id, side in [(node.id, side) for node in planning.plan.nodes if isinstance(node, Join) for side in (0, 1)]:
        draft = Draft(planning.plan)
        join = draft.nodes[id]
        assert isinstance(join, Join)
        if planning.is_in_place(join, side) or not (early := _aggregate_side(draft, join, side)):
            continue
        plan = draft.finish()
        if only_in_scans and not _is_left_to_scan(plan, early):
            continue
        planning.plan = plan
        keys = ", ".join(f"`{key.column.name}`" for key in early.keys)
        log.fired(early.origin.span, f"`{early.origin.phase}` aggregates by {keys} before `{join.origin.phase}`")


def _aggregate_side(draft: Draft, join: Join, side: int) -> Reduce | None:
    """Gives the early reduce, if there may be one."""
    after = draft.consumers(join)
    mapper = after[0] if len(after) == 1 and isinstance(after[0], Map) else None
    after = draft.consumers(mapper) if mapper else after
    rows, join_keys = draft.input_of(join, side), (join.left_keys, join.right_keys)[side]
    if len(after) != 1 or not isinstance(reduce := after[0], Reduce) or is_unique_on(draft.nodes, rows, join_keys):
        return None
    if isinstance(other := draft.input_of(join, 1 - side), Reduce) and other.partial:
        return None
    steps = mapper.steps if mapper else ()
    reduce = _with_arguments(reduce, {step.column: step.value for step in steps if isinstance(step, Compute)})
    # The side's columns, as they are known after the join and before it.
    own = dict(join.added) if side else {column: column for column in rows.columns}
    arguments = columns_in(*(value for each in reduce.aggregates for value in expressions_of(each)))
    if not arguments.keys() <= own.keys() or not may_begin_before_join(reduce, steps, join, side):
        return None
    grouped_by, matched = columns_in(*(key.value for key in reduce.keys)), columns_in(*join_keys)
    steps = needed_steps(steps, grouped_by)
    keys = matched | {own[column]: None for column in needed_before(steps, grouped_by) if column in own}
    if not matched or _count_non_bool_keys(keys) > _count_non_bool_keys(matched):
        return None
    if mapper:
        draft.put(replace(mapper, steps=steps))
    reduce = _with_arguments(reduce, {ours: Ref(theirs) for ours, theirs in own.items()})
    return _split_around(draft, join, side, reduce, keys)


def _split_around(draft: Draft, join: Join, side: int, reduce: Reduce, keys: Columns) -> Reduce:
    """Puts the partial half of a reduce before the join, and gives it."""
    early, merging = split_reduce(reduce, draft.new_id(), draft.new_column, may_be_empty=not reduce.keys)
    early_keys = tuple(Compute(reduce.origin, key, Ref(key)) for key in keys)
    early = draft.put(replace(early, inputs=(join.inputs[side],), columns=(), keys=early_keys, partial=True))
    added = [(ours, theirs) for ours, theirs in join.added if not side or theirs in keys]
    joined: dict[Column, Expression] = {}
    for each in early.aggregates:
        column = draft.new_column(each.column.name, each.column.type) if side else each.column
        added += [(column, each.column)] if side else []
        joined[each.column] = Ref(column)
        if join.pads(side) and aggregator_of(each).is_never_null:
            # A padded row is one row, and has no values.
            joined[each.column] = apply("coalesce", [Ref(column), Literal(0 if each.argument else 1, INT)])
    draft.feed(replace(join, added=tuple(added)), side, early)
    draft.put(replace(_with_arguments(merging, joined), inputs=reduce.inputs, keys=reduce.keys))
    return early


def _with_arguments(reduce: Reduce, values: dict[Column, Expression]) -> Reduce:
    aggregates = (substitute_in(each, values) for each in reduce.aggregates)
    return replace(reduce, aggregates=tuple(aggregates))


def _is_left_to_scan(plan: Plan, early: Reduce) -> bool:
    """Whether fold-scan will do all the work of an early reduce, and group by no more than it does."""
    source = plan.by_id[early.inputs[0]]
    while isinstance(source, Map):
        source = plan.by_id[source.inputs[0]]
    if not isinstance(source, Source) or not source.spec.format.is_scanned:
        return False
    fold_scan_of(source, trial := Planning(plan), Log("", plan))
    scan = trial.plan.by_id[source.id]
    assert isinstance(scan, PushdownSource)
    scan_keys, keys = scan.fields[: len(scan.pushdown.columns)], (key.column for key in early.keys)
    return early.id not in trial.plan.by_id and _count_non_bool_keys(scan_keys) <= _count_non_bool_keys(keys)


def _count_non_bool_keys(keys: Iterable[Column]) -> int:
    return sum(key.type != BOOL for key in keys)
