"""Checks `map`, `reduce`, `window`, `union`, `intersect`, `except` and `barrier` phases."""

from foldc.check.aggregates import AggregateGroup
from foldc.check.expressions import Expressions, reference
from foldc.check.joins import check_exists_where
from foldc.check.orders import check_order
from foldc.check.rollups import Rollup, keys_in
from foldc.check.rows import ERROR_TYPE, Rows, all_valid
from foldc.check.scope import Scope
from foldc.check.steps import Steps, define
from foldc.model.types import INT
from foldc.plan.expressions import Column, Expression, Ref
from foldc.plan.nodes import Barrier, Map, Reduce, Union, Window
from foldc.plan.operations import Mismatch, unify
from foldc.plan.set_operations import SIDE_AGGREGATES, SIDES, side_test
from foldc.plan.steps import Aggregate, Compute, Filter, Origin
from foldc.syntax import tree
from foldc.syntax.suggestions import quoted


def check_map(scope: Scope, rows: Rows, phase: tree.Map) -> Rows:
    """Adds a map, split around each `exists ... where`, which is a join node of its own."""
    state = scope.state
    origin = state.origin(phase.name, "map", phase.span)
    name, written = origin.phase, list(phase.steps)
    while True:
        joins = (index for index, step in enumerate(written) if isinstance(step, tree.Exists) and step.condition)
        end = next(joins, len(written))
        body = Steps(scope, rows, origin.phase)
        body.check(written[:end])
        rows = body.rows
        if end or end == len(written):
            rows = state.add(Map, origin, (rows.node,), rows, steps=tuple(body.steps), phases=(origin.phase,))
            rows.left_out = body.rows.left_out
        if end < len(written) and isinstance(step := written[end], tree.Exists):
            rows = check_exists_where(scope, rows, step, state.origin(None, "exists", step.span))
        if not (written := written[end + 1 :]):
            break
        origin = state.origin(phase.name, "map", phase.span) if end else origin
    if not state.is_dry_run:
        state.named[name] = rows.node
    return rows


def _plain_key(key: tree.Assignment) -> bool:
    return isinstance(key.value, tree.Name) and key.value.text == key.name.text


def check_reduce(scope: Scope, rows: Rows, phase: tree.Reduce) -> Rows:
    state = scope.state
    origin = state.origin(phase.name, "reduce", phase.span)
    grouped = Rows()
    if not phase.keys and not phase.results:
        state.error(phase.span, "a `reduce` needs keys or results", "for distinct rows, write `reduce by a, b {}`")
        grouped.complete = False
    keys: list[Compute] = []
    has_rollup = any(isinstance(key, tree.Rollup) for key in phase.keys)
    for key in (key for part in phase.keys for key in keys_in(part)):
        state.charge(key.span, parts=1)
        if _plain_key(key) and key.name.text not in scope.values:
            column = scope.column(rows, key.name)
            grouped.complete &= rows.get(column.name) is not None or not rows.complete
            keys.append(Compute(Origin(origin.phase, key.span), column, Ref(column)))
        else:
            column, steps = define(Expressions(scope, rows), key, origin.phase)
            keys += steps
        # A key that may be rolled up is another column afterwards, so no filter on it moves ahead of the grouping.
        scope.add(grouped, state.column(column.name, column.type) if has_rollup else column, key.name.span)
    rollup = Rollup(state, origin, phase, keys, grouped.columns) if has_rollup else None
    group = AggregateGroup(origin.phase, rows, is_window=False, groupings=rollup.groupings if rollup else {})
    expressions = Expressions(scope, grouped, group)
    results: list[Compute] = []
    for result in phase.results:
        column, steps = define(expressions, result, origin.phase)
        scope.add(grouped, column, result.name.span)
        results += steps
    aggregates = tuple(group.aggregates)
    if rollup and rollup.is_valid:
        return rollup.add(rows, aggregates, results, grouped)
    return state.add(
        Reduce, origin, (rows.node,), grouped, keys=tuple(keys), aggregates=aggregates, results=tuple(results)
    )


def check_window(scope: Scope, rows: Rows, phase: tree.Window) -> Rows:
    state = scope.state
    origin = state.origin(phase.name, "window", phase.span)
    state.charge(phase.span, parts=len(phase.keys) + len(phase.order))
    rows, order = check_order(scope, rows, phase.order)
    body = Steps(scope, rows, origin.phase, window_order=order)
    for key in phase.keys:
        if not _plain_key(key):
            state.error(key.span, "the keys of a window are columns", "compute this in a `map` first")
            body.rows.complete = False
    keys = tuple(scope.columns(rows, [key.name for key in phase.keys if _plain_key(key)]))
    body.check(phase.steps)
    return state.add(Window, origin, (rows.node,), body.rows, keys=keys, order=order, steps=tuple(body.steps))


def column_difference(ours: Rows, theirs: Rows) -> str | None:
    """How the names of `theirs` differ, as the end of a sentence."""
    lacking = [name for name in ours.names if theirs.complete and not theirs.get(name)]
    extra = [name for name in theirs.names if ours.complete and not ours.get(name)]
    parts = [f"lacks {quoted(lacking)}"] * bool(lacking) + [f"also has {quoted(extra)}"] * bool(extra)
    return " and ".join(parts) or None


def check_union(scope: Scope, rows: Rows, phase: tree.Union) -> Rows:
    other, result, merged = _matched_columns(scope, rows, phase)
    origin = scope.state.origin(None, "union", phase.span)
    return scope.state.add(Union, origin, (rows.node, other.node), result, merged=tuple(merged))


def check_set_operation(scope: Scope, rows: Rows, phase: tree.SetOperation) -> Rows:
    """Groups the rows of both sides together, where nulls are equal, and keeps a group by the sides that it has."""
    state, origin = scope.state, scope.state.origin(None, phase.word, phase.span)
    other, result, merged = _matched_columns(scope, rows, phase)
    side = state.column("side", INT)
    merged.append((side, SIDES))
    sides = (rows.node, other.node)
    both = state.add_part(Union, state.part_of(origin, "both sides"), sides, merged=tuple(merged))
    functions = SIDE_AGGREGATES[phase.word]
    aggregates = tuple(Aggregate(origin, state.column(f"{each}_side", INT), each, Ref(side)) for each in functions)
    keys = tuple(Compute(origin, column, Ref(column)) for column in result.columns)
    groups = state.add_part(Reduce, state.part_of(origin, "groups"), (both.id,), keys=keys, aggregates=aggregates)
    test = Filter(origin, side_test(phase.word, aggregates))
    return state.add(Map, origin, (groups.id,), result, steps=(test,), phases=(origin.phase,))


def _matched_columns(
    scope: Scope, rows: Rows, phase: tree.Union | tree.SetOperation
) -> tuple[Rows, Rows, list[tuple[Column, tuple[Expression, ...]]]]:
    """The other side, the columns of the result, and the value of each in the rows of both sides."""
    state, name = scope.state, phase.dataset.text
    other = scope.dataset(phase.dataset)
    result = Rows(complete=rows.complete)
    if difference := column_difference(rows, other):
        hint = "give both sides the same columns, with `select`, `rename` or `set`"
        state.error(phase.span, f"`{name}` {difference}", hint)
        result.complete = False
    state.charge(phase.span, parts=len(rows.columns))
    merged = []
    for ours in rows.columns:
        theirs = other.get(ours.name)
        values = all_valid([reference(ours), reference(theirs) if theirs else None])
        try:
            values = values and unify(values)
        except Mismatch:
            assert theirs is not None
            message = f"`{ours.name}` is {ours.type} here, but {theirs.type} in `{name}`"
            state.error(phase.span, message, "convert one of them first, with `set`")
            values = None
        column = state.column(ours.name, values[0].type if values else ERROR_TYPE)
        state.host.on_definition(column, ours)
        if theirs:
            state.host.on_namesakes(ours, theirs)
        result.put(column)
        merged.append((column, tuple(values or ())))
    return other, result, merged


def check_barrier(scope: Scope, rows: Rows, phase: tree.Barrier) -> Rows:
    return scope.state.add(Barrier, scope.state.origin(phase.name, "barrier", phase.span), (rows.node,), rows)
