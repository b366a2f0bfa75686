"""Terms: expressions as a pipeline will spell them, typed by the checker's own rules."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from foldc.functions.site import is_nested, item_of
from foldc.model.text_values import format_value
from foldc.model.types import BOOL, FLOAT, INT, NULL, TEXT, Type
from foldc.plan import operations
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.frames import Frame
from foldc.plan.literals import is_exact, is_long_int
from foldc.plan.operations import Mismatch

_column_ids = count(1)
# The aggregates that give a value of their first argument, and take other values to choose it by.
_CHOOSERS = ("min_by", "max_by", "first", "last")


class SortTerm(NamedTuple):
    value: Term
    descending: bool = False
    nulls_first: bool = False


class Clauses(NamedTuple):
    """How an aggregate or window function is called. Its arguments are its operands, sort keys and condition."""

    in_window: bool
    distinct: bool
    # For each sort key: whether it is descending, and whether nulls come first.
    directions: tuple[tuple[bool, bool], ...]
    has_condition: bool
    frame: Frame | None


@dataclass(frozen=True)
class Term:
    # A function, operator or aggregate of the language, or a `fn`. Empty for a column or a literal.
    function: str
    # Those of a record are each field's name and value in turn.
    arguments: tuple[Term, ...]
    # Only for a column or a literal.
    leaf: Column | Literal | None
    # What the checker will make of it, with its implicit conversions. Only its type stays right after `substituted`.
    checked: Expression = field(compare=False)
    # That of `checked`, but it may also know the type that SQL gives the value.
    type: Type = field(compare=False)
    clauses: Clauses | None = None
    # For a `fn`: its statement, after those of the fns that it calls.
    definitions: tuple[str, ...] = field(default=(), compare=False)

    @property
    def column(self) -> Column | None:
        return self.leaf if isinstance(self.leaf, Column) else None


def new_column(name: str, type: Type) -> Column:
    """The name is a wish: a column gets another in the text if that one is taken."""
    return Column(next(_column_ids), name, type)


def reference(column: Column) -> Term:
    return Term("", (), column, Ref(column), column.type)


def literal(value: Literal) -> Term:
    """A value of a type that has no literals is written as a conversion, such as `date("2026-03-01")`."""
    type = value.type
    if value.value is None and type != NULL:
        return null_of(type)
    if type in (NULL, BOOL, INT, TEXT) or is_exact(value) or is_long_int(value):
        return Term("", (), value, value, type)
    text = str(format_value(value.value, type))
    is_number = type.kind in ("float", "decimal") and text[-1].isdigit()
    return conversion(literal(operations.number_literal(text)) if is_number else constant(text), type)


def constant(value: bool | int | str | None) -> Term:
    types = {bool: BOOL, int: INT, str: TEXT}
    return literal(Literal(value, types.get(type(value), NULL)))


def null_of(type: Type) -> Term:
    if type.kind == "list":
        return call("if", constant(False), call("list", null_of(item_of(type))), constant(None))
    if type.kind == "record":
        fields = {name: null_of(each) for name, each in type.fields}
        return call("if", constant(False), record(fields), constant(None))
    return constant(None) if type == NULL else conversion(constant(None), type)


def call(function: str, *arguments: Term) -> Term:
    """Takes the names that `foldc.plan.operations.apply` does, and raises its `Mismatch`."""
    checked = operations.apply(function, [argument.checked for argument in arguments])
    return Term(function, arguments, None, checked, checked.type)


def conversion(term: Term, type: Type) -> Term:
    """The language's own conversion to a scalar type."""
    size = [constant(type.precision), constant(type.scale)] if type.kind == "decimal" else []
    return call(type.kind, term, *size)


def record(fields: Mapping[str, Term]) -> Term:
    checked = operations.record({name: value.checked for name, value in fields.items()})
    arguments = tuple(part for name, value in fields.items() for part in (constant(name), value))
    return Term("record", arguments, None, checked, checked.type)


def aggregate(
    function: str,
    *operands: Term,
    distinct: bool = False,
    order: Sequence[SortTerm] = (),
    where: Term | None = None,
    frame: Frame | None = None,
    in_window: bool = False,
) -> Term:
    """A call of an aggregate or a window function."""
    type = operations.settle(operands[0].checked).type if operands and function != "ntile" else None
    if distinct and type and type.kind == "list":
        raise Mismatch("`distinct` cannot take lists")
    keys = (*operands[1:], *(key.value for key in order))
    if function in _CHOOSERS and any(is_nested(key.type) for key in keys):
        raise Mismatch(f"the key of `{function}` cannot be a list or a record")
    if not (type and function in _CHOOSERS):
        type = FLOAT if function == "corr" else operations.aggregate_type(function, type)
    arguments = (*operands, *(key.value for key in order), *([where] if where else []))
    directions = tuple((key.descending, key.nulls_first) for key in order)
    clauses = Clauses(in_window, distinct, directions, where is not None, frame)
    return Term(function, arguments, None, Ref(new_column(function, type)), type, clauses)


def grouping(key: Term) -> Term:
    return Term("grouping", (key,), None, Ref(new_column("grouping", BOOL)), BOOL)


def is_aggregate(term: Term) -> bool:
    """Whether the term itself is a call of an aggregate of a reduce."""
    return term.clauses is not None and not term.clauses.in_window


def is_window_call(term: Term) -> bool:
    return term.clauses is not None and term.clauses.in_window


def parts(*terms: Term) -> Iterator[Term]:
    for term in terms:
        yield term
        yield from parts(*term.arguments)


def columns_in(*terms: Term) -> dict[Column, None]:
    """The columns read, as an ordered set."""
    return dict.fromkeys(part.column for part in parts(*terms) if part.column)


def definitions(*terms: Term) -> list[str]:
    """The `fn` statements that the terms need, each after its comment."""
    return list(dict.fromkeys(text for part in parts(*terms) for text in part.definitions))


def substituted(term: Term, values: Mapping[Term, Term]) -> Term:
    """With the outermost parts that are in `values` replaced, each by a term of the same type."""
    if term in values:
        return values[term]
    return replace(term, arguments=tuple(substituted(argument, values) for argument in term.arguments))
