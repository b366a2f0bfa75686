"""Calls of aggregates and window functions."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from foldc.check.rows import Rows, present
from foldc.check.types import fits
from foldc.model.types import DATE, FLOAT, INT, NULL, TIMESTAMP
from foldc.plan import operations
from foldc.plan.expressions import Expression, Ref, SortKey
from foldc.plan.operations import AGGREGATES, WINDOW_FUNCTIONS
from foldc.plan.steps import TIME_UNITS, Aggregate, Frame, Origin
from foldc.syntax import tree
from foldc.syntax.limits import MAX_REACH
from foldc.syntax.suggestions import suggest

if TYPE_CHECKING:
    from foldc.check.expressions import Expressions

_BY_KEY = ("min_by", "max_by")
OVER_ROWS = (*AGGREGATES, *_BY_KEY, *WINDOW_FUNCTIONS)
MOVING = ("count", "count_if", "sum", "mean", "min", "max")
_NEEDS_TWO = {"quantile": "quantile(x, 0.95)", "min_by": "min_by(x, key)", "max_by": "max_by(x, key)"}
_TAKES_TWO = (*_NEEDS_TWO, "previous", "next")


@dataclass
class Group:
    """The rows of one key, over which aggregates run, and the aggregates met so far."""

    phase: str
    rows: Rows
    is_window: bool
    # Of a window.
    order: tuple[SortKey, ...] = ()
    aggregates: list[Aggregate] = field(default_factory=list)


def _misuse(caller: Expressions, call: tree.Call) -> tuple[str, str | None] | None:
    name, group, count = call.function.text, caller.group, len(call.arguments)
    other = {"min": "least", "max": "greatest"}.get(name) if count > 1 else None
    hint = f"for the values of one row, use `{other}`" if other else None
    if (name in WINDOW_FUNCTIONS or call.frame) and not (group and group.is_window):
        return (
            f"`{'over' if call.frame else name}` works only in a window",
            "use `window by KEY order by COLUMN { ... }`",
        )
    if group is None and caller.in_aggregate:
        return "an aggregate cannot be inside another", hint or "use a second `reduce`"
    if group is None:
        return f"`{name}` works only in the body of a `reduce` or a `window`", hint
    if name in _NEEDS_TWO and count != 2:
        return f"`{name}` takes 2 arguments, not {count}", f"write `{_NEEDS_TWO[name]}`"
    return (f"`{name}` cannot take {count} arguments", hint) if count > 1 + (name in _TAKES_TWO) else None


def check_aggregate(caller: Expressions, call: tree.Call) -> Expression | None:
    """Add an aggregate to the group, and refer to its result."""
    draft, name, group = caller.scope.draft, call.function.text, caller.group
    if misuse := _misuse(caller, call):
        draft.error(call.span, *misuse)
        return None
    assert group is not None
    inside = replace(caller, rows=group.rows, group=group if group.is_window else None, in_aggregate=True)
    of_rows = call.arguments if name in _BY_KEY else call.arguments[:1]
    values = present([inside.settled(each) for each in (*of_rows, *(key.value for key in call.order))])
    constants = [_constant(caller, name, written) for written in call.arguments[len(of_rows) :]]
    frame = _frame(caller, group, call.frame) if call.frame else None
    if values is None or None in constants or (call.frame and not frame):
        return None
    origin = Origin(group.phase, call.span)
    if name in _BY_KEY:
        return _by_key(caller, group, call, *values)
    argument = values.pop(0) if call.arguments else None
    type = draft.attempt(call.span, operations.aggregate_type, name, argument.type if argument else None)
    if type is None or not fits(caller.scope, call.span, type):
        return None
    order = tuple(SortKey(value, key.descending) for value, key in zip(values, call.order, strict=True))
    column, given = draft.column(name, type), tuple(each for each in constants if each is not None)
    group.aggregates.append(Aggregate(origin, column, name, argument, order, given, frame))
    return Ref(column)


def _by_key(
    caller: Expressions, group: Group, call: tree.Call, value: Expression, key: Expression
) -> Expression | None:
    """The least pair of a key and a value, so that it merges and moves as any `min` does."""
    draft, name = caller.scope.draft, call.function.text
    if key.type.kind in ("list", "record"):
        draft.error(call.arguments[1].span, f"the key of `{name}` is a single value, not {key.type}")
        return None
    pair = operations.pair(operations.apply("reversed order", [key]) if name == "max_by" else key, value)
    column = draft.column(name, pair.type)
    group.aggregates.append(Aggregate(Origin(group.phase, call.span), column, "min", pair))
    return operations.field(Ref(column), "value")


def _within(caller: Expressions, written: tree.Expression, what: str, least: int, most: int) -> int | float | None:
    value: int | float | None = caller.constant(written, FLOAT if most == 1 else INT, what)
    if value is None or least <= value <= most:
        return value
    caller.scope.draft.error(written.span, f"{what} must be from {least} to {most:,}")
    return None


def _constant(caller: Expressions, name: str, written: tree.Expression) -> int | float | None:
    if name == "quantile":
        return _within(caller, written, "the share of `quantile`", 0, 1)
    return _within(caller, written, f"the distance of `{name}`", 0, MAX_REACH)


def _frame(caller: Expressions, group: Group, written: tree.Frame) -> Frame | None:
    draft, unit = caller.scope.draft, written.unit.text.removesuffix("s") + "s"
    first = group.order[0].value.type if group.order else None
    if unit != "rows" and unit not in TIME_UNITS:
        draft.error(written.unit.span, f"no unit `{written.unit.text}`", suggest(unit, ["rows", *TIME_UNITS], "units"))
    elif first is None:
        draft.error(written.span, "`over` needs a window with `order by`")
    elif unit != "rows" and first not in (DATE, TIMESTAMP, NULL):
        message = f"`over` in {unit} needs a date or a timestamp first in `order by`, not {first}"
        draft.error(written.span, message, "to count rows, write `over N rows`")
    elif size := _within(caller, written.size, "the size after `over`", 1, MAX_REACH):
        return Frame(int(size), unit)
    return None
