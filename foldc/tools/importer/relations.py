"""Relations: what a query means, as phases and steps of the language over columns with ids.

They say nothing of names, of unused columns or of where a chain ends. `writing` decides those.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from foldc.plan.expressions import Column
from foldc.tools.importer.terms import SortTerm, Term

Assignment = tuple[Column, Term]
Miss = Literal["drop", "null", "both", "semi", "anti"]


@dataclass(frozen=True, eq=False)
class Relation:
    """One that several others take is computed once."""

    inputs: tuple[Relation, ...]
    # All that it hands on.
    columns: tuple[Column, ...]
    # The SQL's comments on this part.
    comments: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True, eq=False)
class Read(Relation):
    table: str


@dataclass(frozen=True, eq=False)
class Values(Relation):
    rows: tuple[tuple[Term, ...], ...]


@dataclass(frozen=True, eq=False)
class Named(Relation):
    """Its input under a name that the SQL gave: a CTE, view, stored table or aliased subquery."""

    name: str


@dataclass(frozen=True, eq=False)
class Project(Relation):
    """Each column is a copy of one of the input's. So two uses of a relation can have different ids."""

    sources: tuple[Column, ...]
    # The alias of this use, which can tell its columns from others of the same names.
    alias: str = ""


@dataclass(frozen=True, eq=False)
class Filter(Relation):
    condition: Term


@dataclass(frozen=True, eq=False)
class Compute(Relation):
    """Adds columns. A term may read those before it."""

    values: tuple[Assignment, ...]


@dataclass(frozen=True, eq=False)
class Explode(Relation):
    items: Term
    item: Column
    position: Column | None = None
    keeps_empty: bool = False


@dataclass(frozen=True, eq=False)
class Join(Relation):
    """As in the language, the right side's keys are not handed on, and with "both" the left ones hold either side's."""

    # Left, then right.
    keys: tuple[tuple[Column, Column], ...]
    miss: Miss
    condition: Term | None = None
    as_of: bool = False


@dataclass(frozen=True, eq=False)
class Lookup(Relation):
    """A join with a side that must have each key once, or exactly one row if there are no keys."""

    keys: tuple[tuple[Column, Column], ...] = ()
    miss: Literal["drop", "null"] = "null"


@dataclass(frozen=True, eq=False)
class Reduce(Relation):
    """Without results, it gives the distinct keys."""

    keys: tuple[Assignment, ...]
    # Terms over keys, aggregates and earlier results.
    results: tuple[Assignment, ...] = ()
    # Runs of the keys' columns that are in a rollup or cube.
    subtotals: tuple[tuple[Literal["rollup", "cube"], tuple[Column, ...]], ...] = ()


@dataclass(frozen=True, eq=False)
class Window(Relation):
    keys: tuple[Column, ...]
    order: tuple[SortTerm, ...]
    values: tuple[Assignment, ...] = ()
    take: int | None = None


@dataclass(frozen=True, eq=False)
class SetOperation(Relation):
    """Matches the columns of its two inputs by position. They have the same types."""

    word: Literal["union", "intersect", "except"]


@dataclass(frozen=True, eq=False)
class Repeat(Relation):
    """Applies `round` until the rows are stable. It, `taken` and the input match their columns by position."""

    # Stands for a round's input. It has no inputs, and `round` leads down to it through first inputs.
    taken: Relation
    round: Relation
    most: int


@dataclass(frozen=True, eq=False)
class Assert(Relation):
    """Checks the rows of its first input, and hands them on."""

    conditions: tuple[Term, ...] = ()
    unique: tuple[Column, ...] = ()
    # For each further input, a column of the rows, and the column of that input which must hold its value.
    references: tuple[tuple[Column, Column], ...] = ()
    word: Literal["assert", "warn"] = "assert"
    name: str = ""


@dataclass(frozen=True, eq=False)
class Write(Relation):
    """An output of some of its input's columns. The order may read the others too."""

    # Below the folder `out`.
    path: str
    format: str = "csv"
    options: Mapping[str, str | bool] = field(default_factory=dict)
    bins: tuple[Column, ...] = ()
    order: tuple[SortTerm, ...] = ()
    limit: int | None = None
    offset: int = 0


@dataclass(frozen=True)
class Query:
    """A relation with the order and limit that only an output can keep."""

    relation: Relation
    # Those of the result, under their SQL names. The relation may have more, for the order.
    columns: tuple[Column, ...]
    order: tuple[SortTerm, ...] = ()
    limit: int | None = None
    offset: int = 0


def upstream(relation: Relation) -> tuple[Relation, ...]:
    """Its inputs, and the round of a `repeat`."""
    return (*relation.inputs, relation.round) if isinstance(relation, Repeat) else relation.inputs
