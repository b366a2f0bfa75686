"""Checks `order by` and `offset`, and lowers them to existing nodes."""

from collections.abc import Sequence
from dataclasses import replace

from foldc.check.expressions import Expressions
from foldc.check.rows import ERROR_TYPE, Rows
from foldc.check.scope import Scope
from foldc.model.types import INT
from foldc.plan.expressions import Column, Expression, Literal, Ref, SortKey, columns_in
from foldc.plan.nodes import Map, Window
from foldc.plan.operations import apply
from foldc.plan.orders import ascending, with_nulls_first
from foldc.plan.steps import Aggregate, Compute, Filter, Origin, Take
from foldc.syntax import tree


def check_order(
    scope: Scope, rows: Rows, written: Sequence[tree.SortKey], left_out: Sequence[Column] = ()
) -> tuple[Rows, tuple[SortKey, ...]]:
    """The rows to sort, and their keys. A map computes each key that is no column, into one that no step can name.

    The keys may also read the columns that the rows' own map has `left_out`.
    """
    state, seen = scope.state, rows.copy()
    for column in left_out:
        if column.name not in scope.values:
            seen.put(column)
    keys: list[SortKey] = []
    computed: list[Compute] = []
    for key in written:
        value: Expression | None
        if isinstance(key.value, tree.Name):
            value = Ref(scope.column(seen, key.value))
        else:
            value = Expressions(scope, seen).settled(key.value)
        if isinstance(key.value, tree.Number | tree.String):
            state.error(key.span, "this sort key is the same in every row", "name a column, without quotes")
        if not isinstance(value, Ref):
            column = state.column("sort_key", value.type if value else ERROR_TYPE)
            origin = computed[0].origin if computed else state.origin(None, "order", key.span)
            computed.append(Compute(Origin(origin.phase, key.span), column, value or Literal(None, ERROR_TYPE)))
            value = Ref(column)
        plain = SortKey(value, key.descending)
        keys += with_nulls_first(plain) if key.nulls_first and value.type != ERROR_TYPE else [plain]
    read = columns_in(*(key.value for key in keys), *(step.value for step in computed))
    if hidden := [column for column in left_out if column in read]:
        hand_on_keys(scope, rows, ascending(hidden))
    if computed:
        origin = computed[0].origin
        rows = state.add(Map, origin, (rows.node,), rows, steps=tuple(computed), phases=(origin.phase,))
        hand_on_keys(scope, rows, keys)
    return rows, tuple(keys)


def check_offset(
    scope: Scope, rows: Rows, order: Sequence[SortKey], limit: Expression, written: tree.Expression
) -> Rows:
    """Adds a window that takes an output's first rows, those to skip among them, and then drops those."""
    state = scope.state
    if not (offset := Expressions(scope).row_count(written, "offset")):
        return rows
    origin, number = state.origin(None, "offset", written.span), state.column("position", INT)
    steps = (
        Take(origin, apply("row total", [limit, offset])),
        Aggregate(origin, number, "row_number"),
        Filter(origin, apply(">", [Ref(number), offset])),
    )
    ties = (key for key in ascending(rows.columns) if key.value not in [each.value for each in order])
    page = state.add(Window, origin, (rows.node,), rows, keys=(), order=(*order, *ties), steps=steps)
    hand_on_keys(scope, page, order)
    return page


def hand_on_keys(scope: Scope, rows: Rows, order: Sequence[SortKey]) -> None:
    """Has the node that gives the rows give their sort keys too."""
    node = scope.state.nodes[rows.node]
    columns = dict.fromkeys(node.columns) | columns_in(*(key.value for key in order))
    scope.state.nodes[node.id] = replace(node, columns=tuple(columns))
