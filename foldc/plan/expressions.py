"""Typed expressions. Every conversion is an explicit call, so operands always have the types that they need."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from foldc.model.specs import PythonFunction
from foldc.model.types import BOOL, Type

if TYPE_CHECKING:
    from foldc.functions.definition import Builtin


@dataclass(frozen=True, slots=True)
class Column:
    """One definition of a value. `set` makes a new id; `rename` keeps the id, and so does a plain group key."""

    id: int
    name: str = field(compare=False)
    type: Type = field(compare=False)


@dataclass(frozen=True, slots=True)
class Ref:
    column: Column

    @property
    def type(self) -> Type:
        return self.column.type


@dataclass(frozen=True, slots=True)
class Literal:
    """A scalar or a null of any type. Lists are built by a call."""

    value: Any
    type: Type


@dataclass(frozen=True, slots=True)
class Param:
    name: str
    type: Type


@dataclass(frozen=True, slots=True)
class Call:
    """A built-in function or operator. All of its arguments are evaluated."""

    function: Builtin
    arguments: tuple[Expression, ...]
    type: Type


@dataclass(frozen=True, slots=True)
class PythonCall:
    function: PythonFunction
    arguments: tuple[Expression, ...]
    # Set by defer-calls: call once for each distinct tuple of arguments.
    cached: bool = False

    @property
    def type(self) -> Type:
        return self.function.result


@dataclass(frozen=True, slots=True)
class ShortCircuit:
    """A form that evaluates only some of its arguments."""

    arguments: tuple[Expression, ...]
    type: Type = BOOL


class And(ShortCircuit):
    """An operand is evaluated unless one before it is false."""


class Or(ShortCircuit):
    """An operand is evaluated unless one before it is true."""


class If(ShortCircuit):
    """The arguments are the condition, the value when it is true, and the value otherwise."""


class Coalesce(ShortCircuit):
    """An operand is evaluated only if all before it are null."""


@dataclass(frozen=True, slots=True)
class Comprehension:
    """The arguments are a list, a condition on its `item`, and the value to give for each item that passes.

    The condition guards the value. A null list gives null.
    """

    arguments: tuple[Expression, ...]
    type: Type
    item: Column


Expression = Ref | Literal | Param | Call | PythonCall | And | Or | If | Coalesce | Comprehension


TRUE = Literal(True, BOOL)


def as_item(column: Column) -> Column:
    """The variable of a comprehension, made from a new column."""
    return replace(column, id=-column.id)


def is_item(column: Column) -> bool:
    """Whether it is the variable of a comprehension, and so no column of a row."""
    return column.id < 0


@dataclass(frozen=True, slots=True)
class SortKey:
    """Nulls sort last in either direction."""

    value: Expression
    descending: bool = False


def arguments_of(expression: Expression) -> tuple[Expression, ...]:
    return () if isinstance(expression, Ref | Literal | Param) else expression.arguments


def walk(*expressions: Expression) -> Iterator[Expression]:
    """Every part of the expressions, parents first, from left to right."""
    pending = list(reversed(expressions))
    while pending:
        part = pending.pop()
        yield part
        pending.extend(reversed(arguments_of(part)))


def is_larger_than(expression: Expression, parts: int) -> bool:
    """Whether it has more operators and operands. It looks at no more than that."""
    return any(islice(walk(expression), parts, None))


def transform(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Rebuild an expression from the leaves up."""
    if not isinstance(expression, Ref | Literal | Param):
        expression = replace(expression, arguments=tuple(transform(part, change) for part in expression.arguments))
    return change(expression)


def substitute(expression: Expression, values: Mapping[Column, Expression]) -> Expression:
    return transform(expression, lambda part: values.get(part.column, part) if isinstance(part, Ref) else part)


def columns_in(*expressions: Expression) -> dict[Column, None]:
    """The columns read, as an ordered set."""
    read: dict[Column, None] = {}
    items = set()
    for part in walk(*expressions):
        if isinstance(part, Comprehension):
            items.add(part.item)
        elif isinstance(part, Ref) and part.column not in items:
            read[part.column] = None
    return read


def python_calls(*expressions: Expression) -> list[PythonCall]:
    return [part for part in walk(*expressions) if isinstance(part, PythonCall)]


def impure_call(*expressions: Expression) -> PythonCall | None:
    return next((call for call in python_calls(*expressions) if not call.function.pure), None)


def can_fail(*expressions: Expression) -> bool:
    return any(
        isinstance(part, PythonCall) or (isinstance(part, Call) and part.function.can_fail)
        for part in walk(*expressions)
    )


def declared_count(count: Expression) -> int | str:
    """An int literal or param, as the runtime takes it: a number, or the name of the param that gives it."""
    assert isinstance(count, Literal | Param)
    return count.name if isinstance(count, Param) else int(count.value)
