"""The values that a scan can give: columns, fields of records, and a few functions of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from foldc.model.pushdown import Path, ScanFunction, ScanRegex
from foldc.model.types import BOOL, INT, TEXT, TIMESTAMP, Type
from foldc.plan.expressions import Call, Column, Expression, Literal, Param, Ref, arguments_of
from foldc.plan.nodes import Source
from foldc.plan.partial import NewColumn
from foldc.plan.predicates import field_of

_DIVISIONS: dict[str, ScanFunction] = {"//": "quotient", "%": "remainder"}
# Each is fine enough for what those before it are.
_CUTS: tuple[ScanFunction, ...] = ("day", "hour", "minute", "")
_CUT_FOR: dict[str, ScanFunction] = {
    **dict.fromkeys(("date", "year", "quarter", "month", "week", "day", "weekday", "days_between"), "day"),
    "hour": "hour",
    "minute": "minute",
}
_CUT_FOR_DIRECTIVE: dict[str, ScanFunction] = {
    **dict.fromkeys("YymdjbBaA%", "day"),
    **dict.fromkeys("HIp", "hour"),
    "M": "minute",
}


class Value(NamedTuple):
    path: Path
    type: Type
    function: ScanFunction = ""
    argument: str = ""
    regex: ScanRegex | None = None

    def __str__(self) -> str:
        name = f"`{'.'.join(self.path)}`"
        if self.function == "split":
            return f"the matches in {name}" if self.regex else f"the pieces of {name}"
        if self.type == TIMESTAMP and self.function:
            return f"{name} cut to the {self.function.replace('_', ' ')}"
        if self.function in _DIVISIONS.values():
            return f"the {self.function} of {name} by {self.argument}"
        return f"a `{self.function}` test of {name}" if self.function else name


class Values:
    """The values that are asked of one scan, and the column of the plan that holds each."""

    def __init__(self, source: Source, new_column: NewColumn) -> None:
        self.source = source
        self._fields = {name: column for column, name in source.names.items()}
        self._new_column = new_column
        self._columns: dict[Value, Column] = {}

    def plain(self, expression: Expression) -> Value | None:
        """The column or field that an expression is."""
        return Value(*field) if (field := field_of(self.source, expression)) else None

    def told_apart_by(self, expression: Expression) -> Value | None:
        """A value of the scan's that is different wherever the expression is, and the other way round."""
        match expression:
            case Call(function, (time,)) if function.name in ("date", "hour") and time.type == TIMESTAMP:
                return self._value(time, _cut_needed_by(expression))
            case Call(function, (time, Literal(unit))) if function.name == "truncate" and unit in _CUTS:
                return self._value(time, unit)
        return self._value(expression, "")

    def column(self, value: Value) -> Column:
        if len(value.path) == 1 and not value.function:
            return self._fields[value.path[0]]
        if value not in self._columns:
            name = "_".join(filter(None, (*value.path, value.function)))
            self._columns[value] = self._new_column(name, value.type)
        return self._columns[value]

    def enough_for(self, expressions: Iterable[Expression], *, cuts_times: bool) -> dict[Value, Value]:
        """For each value that the expressions use, the one to take from the scan. None is taken beside its whole."""
        used = dict.fromkeys(value for expression in expressions for value in self._used_by(expression))
        functions: dict[Path, set[ScanFunction]] = defaultdict(set)
        for value in used:
            functions[value.path].add(value.function)
        wholes = {value.path: value for value in used if not value.function}

        def taken(value: Value) -> Value:
            outer = (value.path[:length] for length in range(1, len(value.path) + 1))
            if whole := next((wholes[path] for path in outer if path in wholes), None):
                return whole
            if value.type != TIMESTAMP:
                return value
            return value._replace(function=_finest(functions[value.path]) if cuts_times else "")

        return {value: taken(value) for value in used}

    def rewritten(self, expression: Expression, taken: dict[Value, Value], cut: ScanFunction = "") -> Expression:
        """The expression over the columns of the scan, with `taken` as `enough_for` gave it."""
        value = self._value(expression, cut)
        given = value and taken.get(value)
        # A timestamp may have been cut more finely than this use needs.
        if value and given and (given == value or (given.path, given.type) == (value.path, TIMESTAMP)):
            return Ref(self.column(given))
        if isinstance(expression, Ref | Literal | Param):
            return expression
        inner = _cut_needed_by(expression)
        return replace(expression, arguments=tuple(self.rewritten(part, taken, inner) for part in expression.arguments))

    def _used_by(self, expression: Expression, cut: ScanFunction = "") -> Iterator[Value]:
        if value := self._value(expression, cut):
            yield value
            return
        for part in arguments_of(expression):
            yield from self._used_by(part, _cut_needed_by(expression))

    def _value(self, expression: Expression, cut: ScanFunction) -> Value | None:
        """`cut` is how much of a timestamp the expression's parent needs."""
        if value := self.plain(expression):
            return value._replace(function=cut) if value.type == TIMESTAMP else value
        match expression:
            case Call(function, (text, Literal(str(part)))) if (
                part and text.type == TEXT and (value := self.plain(text))
            ):
                if function.name == "contains":
                    return Value(value.path, BOOL, "contains", part)
                if function.name == "starts_with":
                    return Value(value.path, BOOL, "starts_with", part)
            case Call(function, (number, Literal(int(divisor)))) if (
                function.name in _DIVISIONS and number.type == INT and divisor > 0 and (value := self.plain(number))
            ):
                return Value(value.path, INT, _DIVISIONS[function.name], str(divisor))
        return None


def _finest(cuts: set[ScanFunction]) -> ScanFunction:
    """The cut that is enough for all of these."""
    if len(cuts) == 1:
        return next(iter(cuts))
    return max(("hour" if cut == "hour_of_day" else cut for cut in cuts), key=_CUTS.index)


def _cut_needed_by(expression: Expression) -> ScanFunction:
    """The coarsest cut of its timestamps that leaves an expression's result the same."""
    match expression:
        case Call(function, (_, Literal(str(unit)))) if function.name == "truncate":
            return _CUT_FOR.get(unit, "")
        case Call(function, (_, Literal(str(format)))) if function.name == "format_time":
            cuts = (_CUT_FOR_DIRECTIVE.get(directive, "") for directive in re.findall("%(.)", format, re.DOTALL))
            return max(cuts, key=_CUTS.index, default=_CUTS[0])
        case Call(function):
            return "hour_of_day" if function.name == "hour" else _CUT_FOR.get(function.name, "")
    return ""
