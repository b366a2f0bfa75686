"""Builds a translation's expressions, and keeps track of the rows in which it is in doubt."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from foldc.model.types import Type
from foldc.passes.inlining.values import FALSE, TRUE, Unsupported, Value, constant
from foldc.plan.expressions import (
    And,
    Call,
    Column,
    Comprehension,
    Expression,
    If,
    Literal,
    Or,
    Param,
    Ref,
    as_item,
    columns_in,
    is_item,
    is_larger_than,
    transform,
    walk,
)
from foldc.plan.operations import Mismatch, apply, is_present
from foldc.plan.partial import NewColumn

# Beyond these, an engine takes longer to plan the expressions than Python would to run the function.
_MOST_OPERATIONS = 1500
_MOST_PARTS_FOR_AN_ITEM = 60
# Loops over constants multiply, and may build no operation at all.
_MOST_STEPS = 50_000


def null_like(expression: Expression) -> Literal:
    return Literal(None, expression.type)


def negation(condition: Expression) -> Expression:
    return apply("not", [condition])


def chosen(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    """An `If`, in the simplest form that is the same wherever the condition is not null."""
    if then == otherwise or isinstance(condition, Literal):
        return then if then == otherwise or condition == TRUE else otherwise
    if then in (TRUE, FALSE) and otherwise in (TRUE, FALSE):
        return condition if then == TRUE else negation(condition)
    if otherwise == FALSE or then == TRUE:
        return And((condition, then)) if otherwise == FALSE else Or((condition, otherwise))
    if then == FALSE:
        return And((negation(condition), otherwise))
    return If((condition, then, otherwise), then.type)


class Builder:
    def __init__(self, new_column: NewColumn) -> None:
        # The expressions that are null in the rows that are in doubt so far. One stands for all that it follows from.
        self.doubts: tuple[Expression, ...] = ()
        # Whether Python may have caught an exception by now, in any function, and so hold other values.
        self.follows_handler = False
        self._new_column = new_column
        self._columns: dict[Expression, Column] = {}
        self._operations = count(1)
        self._steps = count(1)

    def count_step(self) -> None:
        """Bounds the time that a translation takes."""
        if next(self._steps) > _MOST_STEPS:
            raise Unsupported("so much code")

    def named(self, expression: Expression) -> Expression:
        """A column that holds the value, so that using it twice costs nothing. An item's values can have none."""
        if isinstance(expression, Ref | Literal | Param):
            return expression
        if next(self._operations) > _MOST_OPERATIONS:
            raise Unsupported("so much code")
        if any(map(is_item, columns_in(expression))):
            if is_larger_than(expression, _MOST_PARTS_FOR_AN_ITEM):
                raise Unsupported("so much code for each item of a list")
            return expression
        if expression not in self._columns:
            self._columns[expression] = self._new_column("part", expression.type)
        return Ref(self._columns[expression])

    def new_item(self, type: Type) -> Column:
        return as_item(self._new_column("item", type))

    def doubt_if_null(self, expression: Expression) -> None:
        if expression not in self.doubts and not (isinstance(expression, Literal) and expression.value is not None):
            self.doubts += (expression,)

    def present(self, value: Value) -> Value:
        """For a use that raises on None."""
        if value.is_optional:
            self.doubt_if_null(value.expression)
        return replace(value, is_none=FALSE)

    def call(self, name: str, *operands: Value | str | int | float, doubts: bool = False, **facts: Any) -> Value:
        """A built-in that gives null for any null, on operands for which it cannot fail.

        `doubts` says that it may give null for others too. `facts` are fields of the result.
        """
        values = [self.present(each) if isinstance(each, Value) else constant(each) for each in operands]
        try:
            result = apply(name, [value.expression for value in values])
        except Mismatch as mismatch:
            raise Unsupported(mismatch.message) from None
        if isinstance(result, Call):
            result = replace(result, function=replace(result.function, can_fail=False))
        return self.derived(result, values, doubts=doubts, **facts)

    def call_or_null(self, name: str, *operands: Value) -> Expression:
        """A built-in whose null is an answer, and no doubt."""
        return apply(name, [self.present(each).expression for each in operands])

    def derived(self, expression: Expression, strict: Iterable[Value], *, doubts: bool = False, **facts: Any) -> Value:
        """A value that is null if any of those that it is `strict` in is."""
        absorbed = {value.expression for value in strict}.intersection(self.doubts)
        self.doubts = tuple(each for each in self.doubts if each not in absorbed)
        result = Value(self.named(expression), **facts)
        if doubts or absorbed:
            self.doubt_if_null(result.expression)
        known = result.constant
        return constant(known) if known is not None and result.kind in ("int", "text") else result

    def only_if(self, condition: Value, value: Value) -> Value:
        """The value, which is in doubt unless the condition holds."""
        value = self.present(value)
        if condition.expression == TRUE:
            return value
        guarded = If((condition.expression, value.expression, null_like(value.expression)), value.type)
        result = null_like(guarded) if isinstance(condition.expression, Literal) else guarded
        return replace(value, expression=self.derived(result, [condition, value], doubts=True).expression)

    def guarded(self, expression: Expression, doubts: Sequence[Expression]) -> Expression:
        """The expression, or null if any of the doubts is."""
        tests = [is_present(each) for each in doubts if each != expression]
        if not tests:
            return expression
        condition = apply("and", tests)
        return If((condition, expression, null_like(expression)), expression.type)

    def all_of(self, *conditions: Value) -> Value:
        return Value(self.named(apply("and", [each.expression for each in conditions])))

    def any_of(self, *conditions: Value) -> Value:
        return Value(self.named(apply("or", [FALSE, *(each.expression for each in conditions)][len(conditions) > 0 :])))

    def either(self, condition: Value, then: Value, otherwise: Value, **facts: Any) -> Value:
        """A choice between two values of one type that are not None, and have both been computed."""
        return Value(self.named(chosen(condition.expression, then.expression, otherwise.expression)), **facts)

    @contextmanager
    def apart(self) -> Iterator[list[Expression]]:
        """For the code of one item of a list. The list that it gives then gets that item's doubts."""
        outer, self.doubts = self.doubts, ()
        own: list[Expression] = []
        try:
            yield own
            own += self.doubts
        finally:
            self.doubts = outer

    def finish(self, *results: Expression) -> tuple[list[tuple[Column, Expression]], list[Expression]]:
        """The columns that the results need, in order, and the results. One that is used once is written in place."""
        uses = _uses_in(results)
        for expression, column in reversed(self._columns.items()):
            if uses[column]:
                uses += _uses_in([expression])
        in_place: dict[Column, Expression] = {}

        def written_out(part: Expression) -> Expression:
            if isinstance(part, And | Or):
                return apply("and" if isinstance(part, And) else "or", part.arguments)
            return in_place.get(part.column, part) if isinstance(part, Ref) else part

        kept = []
        for expression, column in self._columns.items():
            if uses[column] == 1:
                in_place[column] = transform(expression, written_out)
            elif uses[column]:
                kept.append((column, transform(expression, written_out)))
        return kept, [transform(result, written_out) for result in results]


def _uses_in(expressions: Iterable[Expression]) -> Counter[Column]:
    """A use for each item of a list counts as two."""
    parts = list(walk(*expressions))
    for_items = (each for part in parts if isinstance(part, Comprehension) for each in walk(*part.arguments[1:]))
    return Counter(part.column for part in (*parts, *for_items) if isinstance(part, Ref))
