"""Comparisons that no result of a function can meet."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from math import inf
from typing import Any, NamedTuple

from foldc.check.state import WrittenCall
from foldc.model.errors import JobError
from foldc.model.pushdown import MIRRORED
from foldc.plan.calls import evaluate
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Call, Expression, Literal, columns_in
from foldc.plan.operations import apply
from foldc.source import Diagnostic, Edit
from foldc.syntax import tree
from foldc.tools.lint.rule import Subject, is_spelled_out, rule
from foldc.tools.lint.values import Definitions, Producer, bounds_of, function_of

_EQUALITIES = ("==", "!=", "in", "is distinct")
_SEARCHES = ("contains", "starts_with", "ends_with")
_RELATIONS = {"==": "equals", "<": "is below", ">": "is above", "<=": "is at most", ">=": "is at least"}
# The case of all the letters that each function gives.
_CASES = {"lower": "lower", "upper": "upper", "md5": "lower", "sha256": "lower"}
# These give pieces of their first argument.
_CUTTING = ("trim", "substring", "split", "split_regex", "extract", "extract_all", "index", "slice")
# These give back any value that they can give.
_IDEMPOTENT = ("trim", "truncate")


class _Test(NamedTuple):
    """A value, and one literal that it is compared with."""

    value: Expression
    # `==`, an order or a search.
    operator: str
    literal: Literal
    written_value: tree.Expression
    written_literal: tree.Expression


def _tests(written: WrittenCall) -> Iterator[_Test]:
    name, (first, *others) = written.call.function.name, zip(written.call.arguments, written.operands, strict=True)
    operators = [">=", "<="] if name == "between" else ["==" if name in _EQUALITIES else name] * len(others)
    for operator, other in zip(operators, others, strict=True):
        is_mirrored = isinstance(first[0], Literal) and operator in MIRRORED
        (value, written_value), (literal, written_literal) = (other, first) if is_mirrored else (first, other)
        if isinstance(literal, Literal) and literal.value is not None:
            yield _Test(value, MIRRORED[operator] if is_mirrored else operator, literal, written_value, written_literal)


def _is_out_of_bounds(operator: str, number: Any, low: float, high: float) -> bool:
    is_below, is_above = number < low, number > high
    outcomes = {"==": is_below or is_above, "<=": is_below, ">=": is_above, "<": number <= low, ">": number >= high}
    return bool(outcomes[operator])


def _obstacle(producer: Producer, test: _Test) -> str | None:
    """Why nothing that it gives can pass the test."""
    wanted, name = test.literal.value, function_of(producer)
    if (bounds := bounds_of(producer)) and isinstance(wanted, int | float | Decimal) and test.operator in MIRRORED:
        low, high = bounds
        reason = f"`{name}` gives {low} or more" if high == inf else f"`{name}` gives {low} to {high}"
        return reason if _is_out_of_bounds(test.operator, wanted, low, high) else None
    if test.operator != "==":
        return None
    match producer:
        case Literal(str(text)) if text != wanted:
            return "no `set` or `if` gives this text"
        case Call(function, (_, _, Literal(int(most)))) if function.name == "substring" and 0 <= most < len(wanted):
            return f"this `substring` has a length of at most {most}"
        case Call(function, (_, *rest)) if function.name in _IDEMPOTENT:
            constants = [each.value for each in rest if isinstance(each, Literal)]
            try:
                return None if evaluate(producer, [wanted, *constants]) == wanted else f"`{name}` never gives it"
            except JobError:
                return None
    return None


def _wrong_case(definitions: Definitions, test: _Test) -> str | None:
    """`lower` or `upper`, if all the value's letters have that case and some of the literal's have the other."""
    if not isinstance(test.literal.value, str) or test.operator not in ("==", *_SEARCHES):
        return None
    cases = (_CASES.get(function_of(each) or "") for each in definitions.producers(test.value, through=_CUTTING))
    case = next(cases, None)
    is_wrong = case and apply(case, [test.literal]) != test.literal and all(other == case for other in cases)
    return case if is_wrong else None


def _unmet(subject: Subject, written: WrittenCall) -> Iterator[Diagnostic]:
    for test in _tests(written):
        span, shown = test.written_literal.span, describe_expression(test.literal)
        # What is written for reuse may rightly allow for values that this use does not have.
        is_self_contained = is_spelled_out(test.written_literal) and not isinstance(test.written_value, tree.Name)
        if not columns_in(test.value) or (subject.in_stage(span) and not is_self_contained):
            continue
        if case := _wrong_case(subject.definitions, test):
            right = describe_expression(apply(case, [test.literal]))
            fix = (Edit(span, right),) if isinstance(test.written_literal, tree.String) else ()
            yield Diagnostic(span, f"{shown} matches nothing, since the text is in {case} case", f"write {right}", fix)
            continue
        reasons = (_obstacle(producer, test) for producer in subject.definitions.producers(test.value))
        if (reason := next(reasons, None)) and all(reasons):
            message = f"no value {_RELATIONS[test.operator]} {shown}: {reason}"
            yield Diagnostic(span, message, "correct the comparison, or remove it")


@rule("W012")
def impossible_comparison(subject: Subject) -> Iterator[Diagnostic]:
    """A value is compared with a literal that it can never meet.

    Examples are a capital letter after `lower`, `weekday(day) == 7`, `find(text, "x") == -1`, `row_number() == 0`, a
    day in mid-month after `truncate`, and a misspelt result of an `if`. Each item of an `in` counts, as do `contains`,
    `starts_with` and `ends_with`. Columns are followed back through `set`, joins and unions.

    ```fold
    read csv("ems.csv") { type: text } -> map { set type = lower(type); filter type == "PTP" } -> print
    ```
    """
    return subject.in_calls({*_EQUALITIES, *_SEARCHES, *MIRRORED, "between"}, partial(_unmet, subject))
