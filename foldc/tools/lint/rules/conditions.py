"""Conditions whose outcome does not depend on the data."""

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from math import isfinite
from typing import Any, NamedTuple

from foldc.model.pushdown import MIRRORED
from foldc.plan.dataflow import steps_of
from foldc.plan.expressions import And, Call, Expression, Literal, Or, columns_in, impure_call
from foldc.plan.nodes import ConditionalJoin, Join
from foldc.plan.steps import Filter
from foldc.source import Diagnostic, Edit, Span
from foldc.syntax import tree
from foldc.tools.lint.rule import Subject, in_every_use, rule, seen_from

_COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_ARITHMETIC: dict[str, Callable[..., Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "negate": operator.neg,
}
_NEVER_TRUE = "is never true, so it drops every row"
_MOST_CASES = 200
# How many of the filters before it a filter is compared with, for each variable that it tests.
_MOST_EARLIER = 8


class _Other(NamedTuple):
    """A text that equals none of those written."""


class _Test(NamedTuple):
    """A variable compared with a literal, tested with `is null`, or asked whether it `differs` from itself."""

    variable: Hashable
    operator: str
    value: Any = None


class _Logic(NamedTuple):
    operator: str
    parts: Sequence["_Condition"]


# None stands for a condition that could be anything.
_Condition = _Test | _Logic | bool | None
# As written, which covers a stage that nothing uses, or from the plan, which tells one phase's columns from another's.
_Term = tree.Expression | Expression


def _operation(term: _Term) -> tuple[str, Sequence[_Term]]:
    """The operator and its operands, if it has one."""
    match term:
        case tree.Operation(_, "in", (value, tree.Operation(_, "list", items))):
            return "in", (value, *items)
        case tree.Operation(_, name, operands) if name != "in":
            return name, operands
        case And(arguments) | Or(arguments):
            return "and" if isinstance(term, And) else "or", arguments
        case Call(function, arguments):
            return function.name, arguments
    return "", ()


def _variable(term: _Term) -> Hashable | None:
    """A written name, or any expression of the plan that reads a column."""
    if isinstance(term, tree.Name):
        return term.text
    return term if isinstance(term, Expression) and columns_in(term) else None


def _literal(term: _Term) -> Decimal | str | bool | None:
    """The value of a literal that is not null, or of arithmetic on literals. A time is a number that sorts alike."""
    match term:
        case tree.Number():
            return Decimal(term.text)
        case tree.String(value=value) | tree.Constant(value=value) | Literal(str(value) | bool(value)):
            return value
        case Literal(datetime() as time):
            return Decimal((time - datetime.min) // timedelta.resolution)
        case Literal(date() as day):
            return Decimal(day.toordinal())
        case Literal(int(number) | float(number) | (Decimal() as number)) if isfinite(number):
            return Decimal(number)
        case tree.Operation(_, name, operands) if name in _ARITHMETIC:
            values = [_literal(operand) for operand in operands]
            with suppress(ArithmeticError):
                return _ARITHMETIC[name](*values) if all(isinstance(each, Decimal) for each in values) else None
    return None


def _comparison(name: str, left: _Term, right: _Term) -> _Condition:
    first, second = _literal(left), _literal(right)
    if first is not None and second is not None:
        return bool(_COMPARISONS[name](first, second)) if type(first) is type(second) else None
    if first is not None:
        return _comparison(MIRRORED[name], right, left)
    if not (variable := _variable(left)):
        return None
    if variable == _variable(right):
        differs = _Test(variable, "differs")
        return _Logic("not", [differs]) if name in ("==", "<=", ">=") else differs
    # A written text may stand for a date, whose order is not that of the text.
    is_known = isinstance(second, Decimal) or (second is not None and name in ("==", "!="))
    return _Test(variable, name, second) if is_known else None


def _condition(term: _Term) -> _Condition:
    # A lone literal of the plan decides nothing, since it may be a stage's argument.
    if isinstance(term, tree.Constant):
        return bool(term.value) if term.value is not None else _Logic("null", ())
    match _operation(term):
        case "and" | "or" | "not" as name, operands:
            return _Logic(name, list(map(_condition, operands)))
        case "is null", (value,) if variable := _variable(value):
            return _Test(variable, "is null")
        case "between", (value, low, high):
            return _Logic("and", [_comparison(">=", value, low), _comparison("<=", value, high)])
        case "in", (value, *items) if items or isinstance(term, tree.Operation):
            return _Logic("or", [_comparison("==", value, item) for item in items])
        case name, (left, right) if name in _COMPARISONS:
            return _comparison(name, left, right)
    return _Test(variable, "==", True) if (variable := _variable(term)) else None


def _tests(condition: _Condition) -> Iterator[_Test]:
    if isinstance(condition, _Test):
        yield condition
    elif isinstance(condition, _Logic):
        for part in condition.parts:
            yield from _tests(part)


def _outcomes(condition: _Condition, variable: Hashable, value: Any) -> set[bool | None]:
    """What the condition may come to when `variable` has this value."""
    if isinstance(condition, bool):
        return {condition}
    if isinstance(condition, _Logic):
        parts = [_outcomes(part, variable, value) for part in condition.parts]
        if condition.operator in ("not", "null"):
            return {None if outcome is None else not outcome for outcome in (parts[0] if parts else [None])}
        decisive = condition.operator == "or"
        outcomes: set[bool | None] = {not decisive}
        for part in parts:
            pairs = [(left, right) for left in outcomes for right in part]
            outcomes = {decisive if decisive in pair else None if None in pair else not decisive for pair in pairs}
        return outcomes
    if condition is None or condition.variable != variable:
        return {True, False, None}
    if condition.operator == "is null":
        return {value is None}
    if value is None:
        return {None}
    return {condition.operator != "differs" and _COMPARISONS[condition.operator](value, condition.value)}


def _telling_values(written: set[Any]) -> list[Any]:
    """One value from each range that comparisons with these literals can tell apart."""
    if written and all(isinstance(value, bool) for value in written):
        return [True, False]
    if not written or not all(isinstance(value, Decimal) for value in written):
        return [*written, _Other()]
    numbers = sorted(written)
    halfway = [(low + high) / 2 for low, high in pairwise(numbers)]
    return [Decimal("-inf"), *numbers, *halfway, Decimal("inf")]


def _possible_outcomes(condition: _Condition, variable: Hashable) -> Iterator[bool | None]:
    """What the condition may come to when `variable` is not null, with repeats."""
    tests = list(_tests(condition))
    literals = {test.value for test in tests if test.variable == variable and test.value is not None}
    if len(tests) > _MOST_CASES or len(set(map(type, literals))) > 1:
        return iter((True, False, None))
    return (outcome for value in _telling_values(literals) for outcome in _outcomes(condition, variable, value))


def _is_never_true(conditions: Sequence[_Condition], variable: Hashable) -> bool:
    together = _Logic("and", conditions)
    return True not in _possible_outcomes(together, variable) and True not in _outcomes(together, variable, None)


def _constant_outcome(condition: _Condition) -> str | None:
    tests = list(_tests(condition))
    for variable in [None, *dict.fromkeys(test.variable for test in tests)] if len(tests) <= _MOST_CASES else ():
        known = set(_possible_outcomes(condition, variable))
        with_null = known | _outcomes(condition, variable, None)
        if True not in with_null:
            return _NEVER_TRUE
        if with_null == {True}:
            return "is always true"
        if known == {True} and all(test.operator != "is null" for test in tests if test.variable == variable):
            return f"is always true, unless `{variable}` is null"
    return None


# For each variable, the latest filters that a node's rows have passed and that test it.
_Passed = dict[Hashable, tuple[tuple[Span, _Condition], ...]]


def _contradiction(step: Filter, passed: _Passed) -> str | None:
    """Why no row can pass the filter. Unless there is a reason, it joins `passed`."""
    span, condition = step.origin.span, None if impure_call(step.condition) else _condition(step.condition)
    tests = list(_tests(condition))
    variables = dict.fromkeys(test.variable for test in tests) if len(tests) <= _MOST_CASES else {}
    for variable in variables:
        together = [condition]
        if _is_never_true(together, variable):
            return _NEVER_TRUE
        for place, earlier in reversed(passed.get(variable, ())):
            together.append(earlier)
            if _is_never_true(together, variable):
                return f"contradicts the one {seen_from(span, place)}, so together they drop every row"
    passed.update((variable, (*passed.get(variable, ()), (span, condition))[-_MOST_EARLIER:]) for variable in variables)
    return None


def _contradictions(subject: Subject, written: dict[Span, tree.Filter]) -> Iterator[tuple[Span, list[Diagnostic]]]:
    """Each use of these filters. A column keeps its id for as long as it keeps its values, but for `else both`."""
    passed: dict[int, _Passed] = {}
    for node in subject.plan.nodes:
        has_new_rows = not node.inputs or (isinstance(node, Join | ConditionalJoin) and node.miss == "both")
        passed[node.id] = {} if has_new_rows else dict(passed[node.inputs[0]])
        for step in steps_of(node):
            if not isinstance(step, Filter):
                continue
            reason, span = _contradiction(step, passed[node.id]), step.origin.span
            if span in written:
                yield span, [_finding(written[span], reason)] if reason else []


def _finding(step: tree.Filter, outcome: str) -> Diagnostic:
    return Diagnostic(step.condition.span, f"this filter {outcome}", "correct the condition, or remove it")


@rule("W001")
def constant_filter(subject: Subject) -> Iterator[Diagnostic]:
    """A filter is always true or never true.

    The usual causes are `and` in place of `or`, `or` in place of `and`, and bounds in the wrong order. A filter that
    contradicts those that its rows have passed, in any earlier phase, is never true either.

    ```fold
    read csv("ems.csv") { type: text } -> map { filter type == "PTP" and type == "ETH" } -> print
    ```
    """
    others = {}
    for step in subject.written(tree.Filter):
        if outcome := _constant_outcome(_condition(step.condition)):
            yield _finding(step, outcome)
        else:
            others[step.span] = step
    yield from in_every_use(_contradictions(subject, others))


@rule("W002")
def null_comparison(subject: Subject) -> Iterator[Diagnostic]:
    """A value is compared with `null`.

    The result is null whatever the value is, and a filter takes that as false. A `null` in an `in` list matches
    nothing, and makes `not in` never true.

    ```fold
    read csv("orders.csv") { amount: int } -> map { filter amount == null } -> print
    ```
    """
    for operation in subject.written(tree.Operation):
        match operation:
            case tree.Operation(span, name, operands) if name in _COMPARISONS and any(map(tree.is_null, operands)):
                test, (value, null) = "is null" if name == "==" else "is not null", operands
                rest = replace(null.span, line=value.span.end_line, column=value.span.end_column)
                is_sure = tree.is_null(null) and subject.text_of(rest).split() in (["==", "null"], ["!=", "null"])
                fix = (Edit(rest, f" {test}"),) if is_sure else ()
                yield Diagnostic(span, f"`{name} null` is never true", f"write `{test}`", fix)
            case tree.Operation(span, "in", (_, tree.Operation(_, "list", items))) if any(map(tree.is_null, items)):
                yield Diagnostic(span, "a `null` in this list matches nothing", "test for it apart, with `is null`")
