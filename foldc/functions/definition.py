"""Declares a built-in, by a decorator on the Python function that is its reference implementation.

    @builtin("starts_with(text: text, prefix: text) -> bool", duckdb="starts_with($0, $1)", spark="startswith($0, $1)")
    def text_starts_with(text: str, prefix: str) -> bool:
        '''Whether the text begins with the prefix.'''

Besides the language's own types, a signature may use `T` (one type throughout), `D` (one decimal type
throughout), `decimal` (each of its own size), `number` (converted to float), `literal` before a type, and
`...` after the last. Overloads are tried in the order in which they are written.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from foldc.functions.site import Site, Template
from foldc.model.types import Type

Implementation = TypeVar("Implementation", bound=Callable[..., Any])


class ParameterSlot(NamedTuple):
    name: str
    kind: str
    must_be_literal: bool


@dataclass(frozen=True, slots=True)
class Rules:
    """The parts of a built-in's definition that depend on a call's types and literals."""

    duckdb: Template
    spark: Template
    # A Python expression over `{0}`, `{1}`, ... that equals the implementation when no argument is null.
    inline: Template | None = None
    # Raises ValueError for literal arguments that cannot be used.
    check: Callable[[Site], object] | None = None
    # The result's type, when the signature does not settle it.
    result: Callable[[Site], Type] | None = None
    # Constants that the implementation takes after the call's own arguments. It may raise, as `check` does.
    extras: Callable[[Site], tuple[Any, ...]] | None = None
    fails: bool | Callable[[Site], bool] = False
    strict: bool | Callable[[Site], bool] = True
    # For an implementation that serves several built-ins, this one's line in the manual.
    doc: str = ""


@dataclass(frozen=True, slots=True)
class Builtin:
    """One overload. In a call, `can_fail` and `strict` take account of that call's types and literals."""

    name: str
    signature: str
    can_fail: bool
    # Whether a null argument gives null, so that `python` never sees one.
    strict: bool
    python: Callable[..., Any] = field(compare=False, repr=False)
    slots: tuple[ParameterSlot, ...] = field(compare=False, repr=False)
    returns: str = field(compare=False, repr=False)
    rules: Rules = field(compare=False, repr=False)
    # Built by the compiler alone: a pipeline cannot name it.
    internal: bool = field(compare=False, repr=False)

    @property
    def doc(self) -> str:
        return self.rules.doc or self.python.__doc__ or ""

    @property
    def documented_signature(self) -> str:
        return self.signature.replace(": D", ": decimal").replace("-> D", "-> decimal")

    def slots_for(self, count: int) -> tuple[ParameterSlot, ...] | None:
        """The slot of each of `count` arguments, or None if it does not take that many."""
        if "..." in self.signature and count >= len(self.slots) - 1:
            return self.slots[:-1] + self.slots[-1:] * (count - len(self.slots) + 1)
        return self.slots if count == len(self.slots) else None

    def at(self, site: Site) -> Builtin:
        fails, strict = (rule(site) if callable(rule) else rule for rule in (self.rules.fails, self.rules.strict))
        return replace(self, can_fail=fails, strict=strict)


# Filled as the modules that `catalog` lists are imported.
DECLARED: list[Builtin] = []


def builtin(
    *signatures: str, sql: Template = "", internal: bool = False, **rules: Any
) -> Callable[[Implementation], Implementation]:
    """Declare overloads. `sql` serves each dialect that has no template of its own; the rest are `Rules`."""
    shared = Rules(**{"duckdb": sql, "spark": sql, **rules})

    def declare(python: Implementation) -> Implementation:
        # Stacked decorators run from the bottom up, but overloads count from the top down.
        first = next((index for index, other in enumerate(DECLARED) if other.python is python), len(DECLARED))
        DECLARED[first:first] = [_overload(signature, python, shared, internal) for signature in signatures]
        return python

    return declare


def _overload(signature: str, python: Callable[..., Any], rules: Rules, internal: bool) -> Builtin:
    head, returns = signature.split(") -> ")
    name, parameters = head.split("(")
    pairs = (parameter.removesuffix("...").split(": ") for parameter in parameters.split(", "))
    slots = tuple(
        ParameterSlot(slot, kind.removeprefix("literal "), kind.startswith("literal ")) for slot, kind in pairs
    )
    return Builtin(name, signature, bool(rules.fails), rules.strict is True, python, slots, returns, rules, internal)


class Aggregator(NamedTuple):
    """An aggregate or a window function.

    An aggregate's implementation takes the non-null values and the result's type. A window function's
    takes one value for each row of the key, in order, and the result's type, and gives one for each row.
    The literals that are written after the argument come last.
    """

    name: str
    # The result's type for an argument's type, or for no argument; None if it cannot take that.
    result: Callable[[Type | None], Type | None]
    signature: str
    python: Callable[..., Any]
    duckdb: Template
    spark: Template
    needs_window: bool = False
    # For each column of a partial aggregate: its function, and the aggregate that merges such columns.
    parts: tuple[tuple[str, str], ...] = ()
    # Whether a value seen twice counts as once. Then a partial aggregate may also be its distinct values.
    ignores_repeats: bool = False
    # The aggregate that gives the same from pairs of a value and its count. A partial aggregate may then be those.
    of_counts: str = ""
    # The built-in that gives the same from the sorted values on either side of its share, and the count of all.
    of_neighbours: str = ""
    # Whether there is a result even for no values.
    is_never_null: bool = False
    # Whether the result is the sum of the values, which is exact, and fails if it does not fit its type.
    is_total: bool = False
    # Whether the last digits of a float result depend on the order of the values.
    rounds: bool = False
    # Whether an engine holds all of a group's values at once.
    keeps_values: bool = False
    # Built by the compiler alone: a pipeline cannot name it.
    internal: bool = False


DECLARED_AGGREGATORS: list[Aggregator] = []


def aggregator(
    signature: str, result: Callable[[Type | None], Type | None], sql: Template = "", **rest: Any
) -> Callable[[Implementation], Implementation]:
    """Declares an `Aggregator`. `sql` serves each dialect that has no template of its own."""

    def declare(python: Implementation) -> Implementation:
        name, fields = signature.partition("(")[0], {"duckdb": sql, "spark": sql, **rest}
        DECLARED_AGGREGATORS.append(Aggregator(name, result, signature, python, **fields))
        return python

    return declare
