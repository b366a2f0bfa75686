"""Checks calls of aggregates and window functions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from foldc.check.frames import check_frame
from foldc.check.rows import Rows, all_valid
from foldc.check.state import CheckState
from foldc.check.type_rules import check_size
from foldc.functions.aggregates import total_type
from foldc.functions.site import is_nested
from foldc.model.types import BOOL, FLOAT, INT, Type
from foldc.plan import operations
from foldc.plan.expressions import Column, Expression, Ref, SortKey, can_fail, impure_call
from foldc.plan.extremes import keyed_pair, ordered_pair
from foldc.plan.frames import RUNNING, Frame, RowFrame
from foldc.plan.operations import AGGREGATES, WINDOW_FUNCTIONS, Mismatch
from foldc.plan.orders import with_nulls_first
from foldc.plan.steps import Aggregate, Origin
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.limits import MAX_FRAME_SIZE
from foldc.syntax.suggestions import quoted

_BY_KEY, _BY_ORDER = ("min_by", "max_by"), ("first", "last")
_ANY_AGGREGATE = (*AGGREGATES, *_BY_KEY, *_BY_ORDER)
WINDOW_ONLY = (*WINDOW_FUNCTIONS, "running_sum")
OVER_ROWS = (*_ANY_AGGREGATE, *WINDOW_ONLY)
_NEEDS_TWO = {"quantile": "quantile(x, 0.95)", "min_by": "min_by(x, key)", "max_by": "max_by(x, key)"}
_NEEDS_TWO |= {"corr": "corr(x, y)"}
_TAKES_TWO = (*_NEEDS_TWO, "previous", "next")
_TAKES_ORDER = ("collect", *_BY_ORDER)
_TAKES_WHERE = (*_ANY_AGGREGATE, "running_sum", "fill_forward")
# What each aggregate that takes `distinct` then becomes.
_DISTINCT = {"count": "count_distinct", "sum": "sum distinct", "mean": "mean distinct", "collect": "collect distinct"}
# The constant that a function takes last: its name in an error, the least it may be, and the most.
_CONSTANTS = {
    "quantile": ("the share of `quantile`", 0, 1),
    "previous": ("the distance of `previous`", 0, MAX_FRAME_SIZE),
    "next": ("the distance of `next`", 0, MAX_FRAME_SIZE),
    "ntile": ("the count of `ntile`", 1, MAX_FRAME_SIZE),
}
_SIZE = "the size after `over`"

_NESTING_HINT = "use a second `reduce`; or, to end a `where`, write `(sum(x) where C) / count()`"

# Evaluates a compile-time constant of a type; the text names it in an error.
_Constant = Callable[[tree.Expression, Type, str], Any]


@dataclass
class AggregateGroup:
    """The rows that a reduce or a window aggregates over, and the aggregate calls found so far."""

    phase: str
    rows: Rows
    is_window: bool
    # Of a window.
    order: tuple[SortKey, ...] = ()
    aggregates: list[Aggregate] = field(default_factory=list)
    # Of a reduce with a rollup or a cube: the value of `grouping` for each key.
    groupings: dict[Column, Expression] = field(default_factory=dict)


def check_clauses(call: tree.Call, *, is_builtin: bool) -> None:
    """Raises Mismatch if the call has an `order by`, `distinct`, `over` or `where` that its function does not take."""
    name = call.function.text if is_builtin else ""
    if call.order and name not in _TAKES_ORDER:
        raise Mismatch(f"only {quoted(_TAKES_ORDER)} take `order by`", span=call.order[0].span)
    if call.is_distinct and name not in _DISTINCT:
        raise Mismatch(f"only {quoted(_DISTINCT)} take `distinct`")
    if call.frame and name not in _ANY_AGGREGATE:
        hint = "write `sum(x) over ...`" if name == "running_sum" else None
        raise Mismatch(f"`{call.function.text}` is not an aggregate, so it takes no `over`", hint, call.frame.span)
    if call.condition and name not in _TAKES_WHERE:
        hint = "put `where` straight after the aggregate" if name not in WINDOW_FUNCTIONS else "`filter` the rows first"
        raise Mismatch(f"`{call.function.text}` is not an aggregate, so it takes no `where`", hint, call.condition.span)


def group_for(call: tree.Call, group: AggregateGroup | None, in_aggregate: bool) -> AggregateGroup:
    """The group that takes the call. Raises Mismatch if the call is misplaced or has the wrong number of arguments."""
    name, count = call.function.text, len(call.arguments)
    other = {"min": "least", "max": "greatest"}.get(name) if count > 1 else None
    hint = f"for the values of one row, use `{other}`" if other else None
    if (name in WINDOW_ONLY or call.frame) and not (group and group.is_window):
        hint = "use `window by KEY order by COLUMN { ... }`"
        raise Mismatch(f"`{'over' if call.frame else name}` works only in a window", hint)
    if group is None and in_aggregate:
        raise Mismatch("an aggregate cannot be inside another", hint or _NESTING_HINT)
    if group is None:
        raise Mismatch(f"`{name}` works only in the body of a `reduce` or a `window`", hint)
    if name in _NEEDS_TWO and count != 2:
        raise Mismatch(f"`{name}` takes 2 arguments, not {count}", f"write `{_NEEDS_TWO[name]}`")
    if name == "ntile" and count != 1:
        raise Mismatch(f"`ntile` takes 1 argument, not {count}", "write the number of parts: `ntile(4)`")
    if name in _BY_ORDER and not (count and call.order):
        raise Mismatch(f"`{name}` needs a value and an order", f"write `{name}(x order by key)`")
    if count > 1 + (name in _TAKES_TWO):
        raise Mismatch(f"`{name}` cannot take {count} arguments", hint)
    return group


def add_aggregate(
    state: CheckState, group: AggregateGroup, call: tree.Call, per_row: Callable[..., Any], constant: _Constant
) -> Expression | None:
    """Adds the aggregate to the group, and returns a reference to its result. `per_row` types an operand."""
    name, origin = call.function.text, Origin(group.phase, call.span)
    operands = call.arguments if name in (*_BY_KEY, "corr") else call.arguments[: int(name != "ntile")]
    values = all_valid([per_row(each) for each in (*operands, *(key.value for key in call.order))])
    condition: Any = call.condition and per_row(call.condition)
    constants = tuple(_within(constant, each, *_CONSTANTS[name]) for each in call.arguments[len(operands) :])
    frame: Frame | None = RUNNING if name == "running_sum" else None
    if call.frame:
        frame = check_frame(call.frame, group.order, lambda size, least: _within(constant, size, _SIZE, least))
    if values is None or None in constants or (call.frame and not frame) or (call.condition and not condition):
        return None
    function, argument, order = _lowered(call, values[: len(operands)], _order(call, values[len(operands) :]))
    # A frame of all the rows is the whole key.
    frame = None if frame in (RowFrame(None, None), RowFrame(None, None, with_ties=True)) else frame
    check_size(type := operations.aggregate_type(function, argument.type if argument else None))
    aggregate = Aggregate(origin, state.column(name, type), function, argument, tuple(order), constants, frame)
    group.aggregates.append(_restricted(aggregate, condition, call.condition.span) if call.condition else aggregate)
    result = Ref(aggregate.column)
    if name in (*_BY_KEY, *_BY_ORDER):
        return operations.field(result, "value")
    return operations.apply("distinct", [result]) if call.is_distinct and order else result


def _order(call: tree.Call, values: list[Expression]) -> list[SortKey]:
    order: list[SortKey] = []
    for value, written in zip(values, call.order, strict=True):
        if written.nulls_first and impure_call(value):
            message = "`nulls first` uses its key twice, but this calls a function that is not `pure`"
            raise Mismatch(message, "compute it first, with `set`", written.span)
        key = SortKey(value, written.descending)
        order += with_nulls_first(key) if written.nulls_first else [key]
    return order


def _lowered(
    call: tree.Call, values: list[Expression], order: list[SortKey]
) -> tuple[str, Expression | None, list[SortKey]]:
    """The function, the one argument and the order of the aggregate that computes a call."""
    name = call.function.text
    if name in (*_BY_KEY, *_BY_ORDER):
        keys = order or [SortKey(values[1], descending=name == "max_by")]
        for key in keys:
            if is_nested(key.value.type):
                raise Mismatch(f"the key of `{name}` is a single value, not {key.value.type}")
        pair = ordered_pair(values[0], keys, is_last=name == "last") if order else keyed_pair(values[0], *keys)
        return "min", pair, []
    if name == "corr":
        if other := next((value for value in values if not total_type(value.type)), None):
            raise Mismatch(f"corr cannot take {other.type}", "it is corr(x: number, y: number) -> float")
        return name, operations.pair(*(operations.apply("float", [value]) for value in values)), []
    argument = values[0] if values else None
    if call.is_distinct and not order:
        # So that an error names the function as it was written.
        operations.aggregate_type(name, argument.type if argument else None)
        return _DISTINCT[name], argument, []
    return "sum" if name == "running_sum" else name, argument, order


def _restricted(aggregate: Aggregate, condition: Expression, span: Span) -> Aggregate:
    """The aggregate of the rows that meet a condition. It skips the others, in which its argument is null."""
    if condition.type != BOOL:
        raise Mismatch(f"the condition after `where` must be bool, not {condition.type}", span=span)
    if aggregate.argument is None:
        return replace(aggregate, function="count_if", argument=condition)
    order = tuple(
        replace(key, value=operations.only_if(condition, key.value)) if can_fail(key.value) else key
        for key in aggregate.order
    )
    if order != aggregate.order and impure_call(condition):
        message = "this condition guards the sort keys too, but it calls a function that is not `pure`"
        raise Mismatch(message, "compute it first, with `set`", span)
    return replace(aggregate, argument=operations.only_if(condition, aggregate.argument), order=order)


def _within(constant: _Constant, written: tree.Expression, what: str, least: int, most: int = MAX_FRAME_SIZE) -> Any:
    value = constant(written, FLOAT if most == 1 else INT, what)
    if value is not None and not least <= value <= most:
        raise Mismatch(f"{what} must be from {least} to {most:,}", span=written.span)
    return value
