"""Terms: expressions as a pipeline will spell them, typed by the checker's own rules."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from foldc.model.types import Type
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.operations import apply

_column_ids = count(1)


@dataclass(frozen=True)
class Term:
    # A function, operator or aggregate of the language. Empty for a column or a literal.
    function: str
    arguments: tuple[Term, ...]
    # Only for a column or a literal.
    leaf: Column | Literal | None
    # What the checker will make of it, with its implicit conversions. Only its type stays right after `substituted`.
    checked: Expression = field(compare=False)

    @property
    def type(self) -> Type:
        return self.checked.type

    @property
    def column(self) -> Column | None:
        return self.leaf if isinstance(self.leaf, Column) else None


class SortTerm(NamedTuple):
    value: Term
    descending: bool = False
    nulls_first: bool = False


def new_column(name: str, type: Type) -> Column:
    """The name is a wish: a column gets another in the text if that one is taken."""
    return Column(next(_column_ids), name, type)


def reference(column: Column) -> Term:
    return Term("", (), column, Ref(column))


def literal(value: Literal) -> Term:
    return Term("", (), value, value)


def call(function: str, *arguments: Term) -> Term:
    """Takes the names that `foldc.plan.operations.apply` does, and raises its `Mismatch`."""
    return Term(function, arguments, None, apply(function, [argument.checked for argument in arguments]))


def parts(*terms: Term) -> Iterator[Term]:
    for term in terms:
        yield term
        yield from parts(*term.arguments)


def columns_in(*terms: Term) -> dict[Column, None]:
    """The columns read, as an ordered set."""
    return dict.fromkeys(part.column for part in parts(*terms) if part.column)


def substituted(term: Term, values: Mapping[Term, Term]) -> Term:
    """With the outermost parts that are in `values` replaced, each by a term of the same type."""
    if term in values:
        return values[term]
    return replace(term, arguments=tuple(substituted(argument, values) for argument in term.arguments))
