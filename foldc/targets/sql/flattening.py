"""Rewrites an expression so that SQL keeps the language's guards and evaluates nothing twice.

Engines promise no order for AND, OR and COALESCE, so a guard becomes a CASE. A part that SQL would have to repeat, and
every Python call, is *hoisted*: computed beforehand, and only where its guard holds. For a row that makes a column.
Inside a comprehension it makes an earlier comprehension, whose items are records that hold the part too.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import assert_never

from foldc.functions.site import item_of
from foldc.model.types import Type, list_type
from foldc.plan.expressions import (
    TRUE,
    And,
    Call,
    Coalesce,
    Column,
    Comprehension,
    Expression,
    If,
    Literal,
    Or,
    Param,
    PythonCall,
    Ref,
    as_item,
    can_fail,
    columns_in,
    is_larger_than,
    substitute,
)
from foldc.plan.operations import apply, field, goes_past, is_untrue, record
from foldc.targets.sql.values import repeated_arguments

# Gives a condition that is true wherever a part is reached. It is only called when a part needs it.
Guard = Callable[[], Expression]

# For an item, repeating this many parts costs less than a list of records.
_MOST_REPEATED_PARTS = 8


def always() -> Expression:
    return TRUE


def _constantly(condition: Expression) -> Guard:
    return lambda: condition


def guarded_by(condition: Expression, value: Expression) -> Expression:
    return value if condition == TRUE else If((condition, value, Literal(None, value.type)), value.type)


class Flattener(ABC):
    """Flattens the expressions of one level: those of a row, or of the items of a comprehension."""

    def __init__(self, dialect: str, new_column: Callable[[str, Type], Column]) -> None:
        self._dialect = dialect
        self._new_column = new_column

    @abstractmethod
    def _held(self, flat: Expression) -> Expression:
        """The value in a form that costs little to repeat. It is computed wherever this level is."""

    @abstractmethod
    def _python_call(self, call: PythonCall, guard: Guard) -> Expression:
        """The result of the call."""

    @abstractmethod
    def _calls_for_items(self, call: PythonCall, arguments: Expression, result: Type, guard: Guard) -> Expression:
        """The results of the calls that an inner level makes, whose arguments are as `ItemCalls` takes them."""

    def _hoisted(self, flat: Expression, guard: Guard) -> Expression:
        if isinstance(flat, Ref | Literal | Param):
            return flat
        return self._held(guarded_by(guard(), flat) if can_fail(flat) else flat)

    def _repeatable(self, flat: Expression, guard: Guard) -> Expression:
        is_cheap = not can_fail(flat) and not is_larger_than(flat, 4)
        return flat if is_cheap else self._hoisted(flat, guard)

    def _within(self, guard: Guard, condition: Callable[[], Expression]) -> Guard:
        @cache
        def narrower() -> Expression:
            outer = guard()
            return self._repeatable(condition() if outer == TRUE else And((outer, condition())), always)

        return narrower

    def _flat(self, expression: Expression, guard: Guard) -> Expression:
        """An equal expression that SQL evaluates rightly as it stands."""
        match expression:
            case Ref() | Literal() | Param():
                return expression
            case Call():
                repeated = repeated_arguments(expression, self._dialect)
                flat = (self._flat(argument, guard) for argument in expression.arguments)
                kept = (self._hoisted(part, guard) if index in repeated else part for index, part in enumerate(flat))
                return replace(expression, arguments=tuple(kept))
            case PythonCall():
                return self._python_call(expression, guard)
            case Comprehension():
                return _Items(self, guard, expression).flat_whole()
            case If():
                return self._if(expression, guard)
            case And() | Or() | Coalesce():
                return self._in_turn(expression, guard)
            case _:
                assert_never(expression)

    def _if(self, expression: If, guard: Guard) -> Expression:
        written, then, otherwise = expression.arguments
        condition = self._flat(written, guard)

        def held() -> Expression:
            nonlocal condition
            condition = self._repeatable(condition, guard)
            return condition

        then = self._flat(then, self._within(guard, held))
        otherwise = self._flat(otherwise, self._within(guard, lambda: is_untrue(held())))
        return replace(expression, arguments=(condition, then, otherwise))

    def _in_turn(self, expression: And | Or | Coalesce, guard: Guard) -> Expression:
        done = [self._flat(expression.arguments[0], guard)]

        def joined(parts: list[Expression]) -> Expression:
            return parts[0] if len(parts) == 1 else replace(expression, arguments=tuple(parts))

        for operand in expression.arguments[1:]:
            if not can_fail(operand):
                done.append(self._flat(operand, guard))
                continue
            before = self._repeatable(joined(done), guard)
            undecided = goes_past(expression, before)
            flat = self._flat(operand, self._within(guard, _constantly(undecided)))
            rest = flat if isinstance(expression, Coalesce) else joined([before, flat])
            done = [If((undecided, rest, before), expression.type)]
        return joined(done)


class _Items(Flattener):
    """The level of a comprehension's items."""

    def __init__(self, outer: Flattener, guard: Guard, whole: Comprehension) -> None:
        super().__init__(outer._dialect, outer._new_column)
        self._outer, self._outer_guard, self._whole = outer, guard, whole
        # The list so far, as a value of the outer level, and the variable for its items.
        self._items, self._item = outer._flat(whole.arguments[0], guard), whole.item
        # The written variable and each hoisted part, in terms of that one.
        self._values: dict[Column, Expression] = {whole.item: Ref(whole.item)}

    def flat_whole(self) -> Expression:
        _, condition, value = self._whole.arguments
        if condition != TRUE:
            condition = self._flat(condition, always)
            self._items = self._each(Ref(self._item), condition)
        value = self._flat(value, always)
        return self._each(value)

    def _each(self, value: Expression, condition: Expression = TRUE) -> Comprehension:
        """The value for each item so far that passes the condition."""
        condition, value = (substitute(part, self._values) for part in (condition, value))
        return Comprehension((self._items, condition, value), list_type(value.type), self._item)

    def _go_on_with(self, items: Expression) -> Ref:
        self._items, self._item = items, as_item(self._new_column("item", item_of(items.type)))
        return Ref(self._item)

    def _flat(self, expression: Expression, guard: Guard) -> Expression:
        read = columns_in(expression)
        if read and read.keys().isdisjoint(self._values) and not can_fail(expression):
            # It is the same for all items.
            return self._outer._hoisted(self._outer._flat(expression, self._outer_guard), self._outer_guard)
        return super()._flat(expression, guard)

    def _held(self, flat: Expression) -> Expression:
        if not is_larger_than(flat, _MOST_REPEATED_PARTS):
            return flat
        part = as_item(self._new_column("part", flat.type))
        fields = {column: Ref(column) for column in self._values} | {part: flat}
        item = self._go_on_with(self._each(record({f"v{-column.id}": value for column, value in fields.items()})))
        self._values = {column: field(item, f"v{-column.id}") for column in fields}
        return Ref(part)

    def _python_call(self, call: PythonCall, guard: Guard) -> Expression:
        values = [TRUE, *(self._flat(argument, guard) for argument in call.arguments)]
        arguments = record({f"v{position}": value for position, value in enumerate(values)})
        return self._calls_for_items(call, arguments, call.type, guard)

    def _calls_for_items(self, call: PythonCall, arguments: Expression, result: Type, guard: Guard) -> Expression:
        """Spark calls no Python inside a lambda, so the outer level makes the calls for all items at once."""
        arguments = guarded_by(guard(), arguments)
        self._items = self._outer._hoisted(self._items, self._outer_guard)
        results = self._outer._calls_for_items(call, self._each(arguments), list_type(result), self._outer_guard)
        earlier, item = self._item, self._go_on_with(apply("numbered", [self._items]))
        self._values = {
            column: substitute(value, {earlier: field(item, "item")}) for column, value in self._values.items()
        }
        part = as_item(self._new_column(call.function.attribute, result))
        self._values[part] = apply("item_at", [results, field(item, "position")])
        return Ref(part)
