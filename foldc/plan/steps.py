"""The steps inside phases.

`select`, `drop` and `rename` are not steps: they only change the `columns` that a node hands on.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar, assert_never

from foldc.plan.expressions import Column, Expression, Ref, SortKey, substitute
from foldc.plan.frames import Frame, RowFrame
from foldc.source import Span

Miss = Literal["drop", "null", "fail"]
# The window functions that look only at the written `order by`, and not at the order among rows that tie.
RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")
_LOOKING_BACK = ("previous", "fill_forward", "row_number", "rank", "dense_rank")
# The fields of steps that have no effect on rows.
_BOOKKEEPING = ("origin", "is_anticipated", "prefiltered")


@dataclass(frozen=True, slots=True)
class Origin:
    """Where something was written: its phase's name, which is unique in the plan, and its own span."""

    phase: str
    span: Span
    # The step computes a part of what `explain` shows as one inlined call.
    is_inside_call: bool = False
    # For one of the several nodes that a phase is lowered to, the name of that phase.
    part_of: str | None = None
    # What messages have for the line, in a program that keeps its lines in a table.
    line_placeholder: str = ""


@dataclass(frozen=True, slots=True)
class Filter:
    origin: Origin
    condition: Expression
    # Set by push-filters once a shared phase before it tests what it implies, so that this is added only once.
    is_anticipated: bool = False


@dataclass(frozen=True, slots=True)
class Compute:
    origin: Origin
    column: Column
    value: Expression


@dataclass(frozen=True, slots=True)
class Lookup:
    origin: Origin
    # The id of a Table node, whose keys match `keys` by position and type.
    table: int
    keys: tuple[Expression, ...]
    # Each new column, with the table's column that fills it.
    added: tuple[tuple[Column, Column], ...]
    miss: Miss


@dataclass(frozen=True, slots=True)
class Exists:
    origin: Origin
    table: int
    keys: tuple[Expression, ...]
    negated: bool


@dataclass(frozen=True, slots=True)
class Parse:
    """Search `text` for the first match. A null text is a miss; a group that took no part gives null."""

    origin: Origin
    text: Expression
    pattern: str
    # Each new column, with the number of its group.
    groups: tuple[tuple[Column, int], ...]
    miss: Miss
    # Set by prefilter, so that it adds its test only once.
    prefiltered: bool = False


@dataclass(frozen=True, slots=True)
class Explode:
    origin: Origin
    column: Column
    items: Expression


@dataclass(frozen=True, slots=True)
class Aggregate:
    """An aggregate of a reduce or, as a step of a window, an aggregate or window function.

    `count`, `row_number` and the ranks may have no argument, and only `collect` has an `order`.
    A `sum` is exact, and fails if the total does not fit the type of `column`.
    """

    origin: Origin
    column: Column
    function: str
    argument: Expression | None = None
    order: tuple[SortKey, ...] = ()
    # What is written after the argument, such as the share of a `quantile`.
    constants: tuple[int | float, ...] = ()
    frame: Frame | None = None
    # Whether it merges partial aggregates that leave it room, so that no part of it can overflow.
    merges_safely: bool = False

    @property
    def looks_ahead(self) -> bool:
        """Whether, in a window, its value in a row can depend on later rows."""
        if isinstance(self.frame, RowFrame):
            return self.frame.after != 0 or self.frame.with_ties
        return self.function not in _LOOKING_BACK

    @property
    def compares_rows(self) -> bool:
        """Whether it needs to know which rows tie on the window's written order. It gives those the same value."""
        return self.function in RANKS or (isinstance(self.frame, RowFrame) and self.frame.with_ties)


@dataclass(frozen=True, slots=True)
class Take:
    origin: Origin
    # An int literal or param or, before an `offset`, the `row total` of two such.
    count: Expression


MapStep = Filter | Compute | Lookup | Exists | Parse | Explode
WindowStep = Filter | Compute | Aggregate | Take
Step = MapStep | WindowStep
S = TypeVar("S", bound=Step)


def expressions_of(step: Step) -> tuple[Expression, ...]:
    match step:
        case Filter():
            return (step.condition,)
        case Compute():
            return (step.value,)
        case Lookup() | Exists():
            return step.keys
        case Parse():
            return (step.text,)
        case Explode():
            return (step.items,)
        case Aggregate():
            return (*([step.argument] if step.argument else []), *(key.value for key in step.order))
        case Take():
            return (step.count,)
        case _:
            assert_never(step)


def changes_rows(step: Step) -> bool:
    """Whether it may drop or repeat rows."""
    if isinstance(step, Lookup | Parse):
        return step.miss == "drop"
    return isinstance(step, Filter | Exists | Explode | Take)


def defined_by(step: Step) -> tuple[Column, ...]:
    match step:
        case Filter() | Exists() | Take():
            return ()
        case Compute() | Explode() | Aggregate():
            return (step.column,)
        case Lookup():
            return tuple(column for column, _ in step.added)
        case Parse():
            return tuple(column for column, _ in step.groups)
        case _:
            assert_never(step)


def with_expressions(step: S, change: Callable[[Expression], Expression]) -> S:
    """The step with each of its expressions changed, in the order of its fields."""

    def changed(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(changed, part))
        if isinstance(part, SortKey):
            return SortKey(change(part.value), part.descending)
        return change(part) if isinstance(part, Expression) else part

    return type(step)(*(changed(getattr(step, name)) for name in step.__match_args__))


def substitute_in(step: S, values: Mapping[Column, Expression]) -> S:
    return with_expressions(step, lambda expression: substitute(expression, values))


def meaning_of(step: Step) -> tuple[object, ...]:
    """A value that is equal for steps which compute the same, wherever they stand and whatever they call it."""
    defined = defined_by(step)

    def anonymous(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(anonymous, part))
        return part.type if isinstance(part, Column) and part in defined else part

    return type(step), *(anonymous(getattr(step, name)) for name in step.__match_args__ if name not in _BOOKKEEPING)


def is_plain_key(key: Compute) -> bool:
    """Whether a group key is just a column of the input."""
    return key.value == Ref(key.column)


def plain_key(key: Compute) -> Compute:
    return replace(key, value=Ref(key.column))
