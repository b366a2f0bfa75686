"""Checks `write lines`, which takes one text column besides those that only bin or order the rows."""

from dataclasses import replace

from foldc.check.orders import hand_on_keys
from foldc.check.rows import ERROR_TYPE, Rows
from foldc.check.scope import Scope
from foldc.model.types import TEXT
from foldc.plan.dataflow import needed_before, steps_of
from foldc.plan.expressions import Column, Ref, SortKey, columns_in, substitute
from foldc.plan.nodes import Map
from foldc.plan.operations import apply
from foldc.plan.steps import Compute, Origin
from foldc.syntax import tree
from foldc.syntax.suggestions import quoted

Order = tuple[SortKey, ...]


def _candidates(scope: Scope, rows: Rows, bins: list[Column], order: Order) -> list[Column]:
    """The columns that are there to be written, rather than to bin or order the rows."""
    keys = columns_in(*(key.value for key in order))
    # `check_order` has just added a map for the keys that are no column of the rows.
    steps = steps_of(scope.state.nodes[rows.node]) if keys.keys() - rows.columns else ()
    in_keys = keys | needed_before(steps, keys)
    unbinned = [column for column in rows.columns if column not in bins] or bins
    unsorted = [column for column in unbinned if column not in keys] or unbinned
    texts = [column for column in unsorted if column.type == TEXT]
    return [column for column in unsorted if column not in in_keys] or texts or unsorted


def _written_column(scope: Scope, rows: Rows, sink: tree.Sink, bins: list[Column], order: Order) -> Column | None:
    """None after an error."""
    match _candidates(scope, rows, bins, order):
        case [column] if column.type == TEXT:
            return column
        case [column] if column.type != ERROR_TYPE:
            hint = "convert it with `text(...)` first"
            scope.state.error(sink.span, f"`lines` writes a text, and `{column.name}` is {column.type}", hint)
        case [_, _, *_] as columns:
            hint = "`select` one, or join them with `concat`; any others must be in `bin by` or `order by`"
            scope.state.error(
                sink.span, f"`lines` writes one column, not {quoted(each.name for each in columns)}", hint
            )
    return None


def as_lines(scope: Scope, rows: Rows, sink: tree.Sink, order: Order, name: str) -> tuple[Rows, Order]:
    """The rows to write, which are the text checked to be one line and then the bin columns, and their order."""
    state, bins = scope.state, [column for each in sink.bins if (column := rows.get(each.text))]
    if not (rows.complete and (text := _written_column(scope, rows, sink, bins, order))):
        return rows, order
    origin, line = Origin(state.phase_names.claim(f"lines of {name}"), sink.span), state.column(text.name, TEXT)
    step, checked = Compute(origin, line, apply("one line", [Ref(text)])), rows.copy()
    checked.put(line)
    node = state.add(Map, origin, (rows.node,), checked, steps=(step,), phases=(origin.phase,)).node
    keys = tuple(replace(key, value=substitute(key.value, {text: Ref(line)})) for key in order)
    written = Rows(node, [line, *(column for column in bins if column != text)])
    hand_on_keys(scope, written, keys)
    return written, keys
