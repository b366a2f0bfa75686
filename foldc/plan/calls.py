"""Builds a call of an overload, and evaluates calls and aggregates in Python."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.definition import Builtin
from foldc.functions.moving import Move, moving_aggregate
from foldc.functions.ordering import ascending_key, sort_key
from foldc.functions.site import Dialect, Site, is_nested
from foldc.model.errors import JobError
from foldc.model.types import BOOL, Type
from foldc.plan.expressions import Call, Expression, Literal
from foldc.plan.steps import Aggregate


def site_of(arguments: Sequence[Expression], result: Type, dialect: Dialect = "duckdb") -> Site:
    literals = {
        position: argument.value
        for position, argument in enumerate(arguments)
        if isinstance(argument, Literal) and argument.value is not None
    }
    return Site(tuple(argument.type for argument in arguments), literals, result, dialect)


def build_call(overload: Builtin, arguments: Sequence[Expression], result: Type) -> Expression:
    """The call, or its value if it has only literals and succeeds. Raises ValueError for a literal it cannot use."""
    site = site_of(arguments, result)
    if overload.rules.check:
        overload.rules.check(site)
    if overload.rules.result:
        site = replace(site, result=overload.rules.result(site))
    if overload.rules.extras:
        overload.rules.extras(site)
    call = Call(overload.at(site), tuple(arguments), site.result)
    values = [argument.value for argument in arguments if isinstance(argument, Literal)]
    if len(values) < len(arguments) or is_nested(call.type):
        return call
    try:
        value = evaluate(call, values)
    except JobError:
        return call
    if isinstance(value, float):
        # One NaN and one zero, so that equal plans compare equal.
        value = math.nan if math.isnan(value) else value + 0.0
    return Literal(value, call.type)


def python_form(call: Call) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The implementation, and the constants to pass after the arguments. A strict call takes no null."""
    extras = call.function.rules.extras
    return call.function.python, extras(site_of(call.arguments, call.type)) if extras else ()


def python_template(call: Call) -> str | None:
    """For a simple call, a format string over its arguments that does the implementation's work.

    It needs no import and mentions each argument once. A strict call's must not be given a null.
    """
    inline = call.function.rules.inline
    if inline is None or (callable(call.function.rules.strict) and not call.function.strict):
        return None
    return site_of(call.arguments, call.type).render(inline) or None


def evaluate(call: Call, values: Sequence[Any]) -> Any:
    if call.function.strict and any(value is None for value in values):
        return None
    python, extras = python_form(call)
    return python(*values, *extras)


def evaluate_aggregate(aggregate: Aggregate, values: Sequence[Any], order: Sequence[Sequence[Any]] = ()) -> Any:
    """An aggregate of each row's value, nulls too; for `count()` any will do. `order` has each row's sort keys."""
    if aggregate.function == "collect":

        def row_key(row: int) -> list[Any]:
            keys = zip(aggregate.order, order[row] if aggregate.order else (), strict=True)
            return [
                *(sort_key(value, key.value.type, key.descending) for key, value in keys),
                ascending_key(values[row]),
            ]

        values = [values[row] for row in sorted(range(len(values)), key=row_key)]
    present = [value for value in values if value is not None or aggregate.argument is None]
    return AGGREGATORS[aggregate.function].python(present, aggregate.column.type, *aggregate.constants)


def evaluate_window(aggregate: Aggregate, values: Sequence[Any], order: Sequence[Sequence[Any]] = ()) -> list[Any]:
    """The result for each row of a key, in order. For a rank, a row's value is the list of its `order by` values."""
    definition = AGGREGATORS[aggregate.function]
    if definition.needs_window:
        return list(definition.python(list(values), aggregate.column.type, *aggregate.constants))
    return [evaluate_aggregate(aggregate, values, order)] * len(values)


def moving_arguments(aggregate: Aggregate) -> tuple[str, Type, Type, tuple[Any, ...]]:
    """What `moving_aggregate` takes for an aggregate with a frame."""
    constants = (*aggregate.constants, *(key.descending for key in aggregate.order))
    return aggregate.function, aggregate.argument.type if aggregate.argument else BOOL, aggregate.column.type, constants


def evaluate_frames(
    aggregate: Aggregate, values: Sequence[Any], order: Sequence[Sequence[Any]], moves: Iterable[Move]
) -> list[Any]:
    """The aggregate over each row's frame."""
    if aggregate.function == "collect":
        values = [(value, *keys) for value, keys in zip(values, order, strict=True)]
    return moving_aggregate(*moving_arguments(aggregate)).over(
        values if aggregate.argument else [True] * len(values), moves
    )
