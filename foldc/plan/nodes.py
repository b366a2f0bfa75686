"""The logical plan: a DAG of reads, phases and outputs, which says what is computed and not where.

A node names its inputs by id, sees the `columns` of those inputs, and hands on its own `columns`.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from foldc.model.specs import Input, Output, Parameter, PythonFunction
from foldc.plan.expressions import Column, Expression, SortKey
from foldc.plan.steps import Aggregate, Compute, Exists, Lookup, MapStep, Origin, WindowStep


@dataclass(frozen=True, slots=True, kw_only=True)
class _Node:
    id: int
    origin: Origin
    inputs: tuple[int, ...]
    columns: tuple[Column, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Source(_Node):
    """A read. It is always checked in full, even if nothing uses its rows."""

    spec: Input
    # One for each column that the spec declares, in order, then its `source` column.
    fields: tuple[Column, ...]

    @property
    def names(self) -> dict[Column, str]:
        """What the input calls each field."""
        declared = [*(name for name, _ in filter(None, self.spec.columns)), *filter(None, [self.spec.source])]
        return dict(zip(self.fields, declared, strict=True))


@dataclass(frozen=True, slots=True, kw_only=True)
class Map(_Node):
    steps: tuple[MapStep, ...]
    # The names of the phases that were merged into it.
    phases: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reduce(_Node):
    keys: tuple[Compute, ...]
    aggregates: tuple[Aggregate, ...]
    # Computed in order, from the keys and aggregates, once for each group.
    results: tuple[Compute, ...] = ()
    # An early aggregate, which runs in the mapper with no shuffle. A later reduce merges
    # its rows, so it may give any number of rows for a key. It always has keys.
    partial: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Window(_Node):
    keys: tuple[Column, ...]
    # As written. Only this decides `rank()`.
    order: tuple[SortKey, ...]
    steps: tuple[WindowStep, ...]
    # Ascending tie-breaks after `order`, which `foldc.plan.ties` fills in before any pass.
    ties: tuple[Column, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Join(_Node):
    """The left columns keep their ids. With `both`, each left key is a plain column of the
    right key's type, and takes the right key's value in a row that has no left side."""

    left_keys: tuple[Expression, ...]
    right_keys: tuple[Expression, ...]
    # Each new column, with the right input's column that fills it.
    added: tuple[tuple[Column, Column], ...]
    miss: Literal["drop", "null", "both"]

    def pads(self, side: int) -> bool:
        """Whether a row may have nulls in place of one side, 0 for left and 1 for right."""
        return self.miss == "both" or (self.miss == "null" and side == 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class ConditionalJoin(_Node):
    """A join, or an `exists`, in which a match has equal keys and also makes a condition true.

    The condition sees the left columns and the `added` ones, and only in pairs whose keys are equal.
    `semi` keeps the left rows that have a match and `anti` the others; neither hands on an added column.
    """

    left_keys: tuple[Expression, ...]
    right_keys: tuple[Expression, ...]
    added: tuple[tuple[Column, Column], ...]
    miss: Literal["drop", "null", "both", "semi", "anti"]
    condition: Expression
    # The condition compares a left value with a right one, and only the match whose value is nearest counts.
    # The right input may not hold the same keys and value twice with different `added` columns.
    as_of: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Union(_Node):
    # Each new column, with its value in the rows of each input.
    merged: tuple[tuple[Column, tuple[Expression, ...]], ...]
    # For the levels of a rollup: how many of its first columns, as written, tell its rows apart.
    key_count: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Barrier(_Node):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class LoopBoundary(Barrier):
    """Where rows pass from one round to the next. Its columns are new, since nothing known of them lasts a round."""

    # The input's column for each of its own.
    taken: tuple[Column, ...]

    @property
    def pairs(self) -> list[tuple[Column, Column]]:
        return list(zip(self.columns, self.taken, strict=True))


@dataclass(frozen=True, slots=True, kw_only=True)
class LoopStart(LoopBoundary):
    """Hands on the rows that a round takes: its input's at first, and then those of the loop's end."""

    # An int literal or param.
    rounds: Expression
    until_stable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class LoopEnd(LoopBoundary):
    """Takes the rows that a round gives, and hands on those of the last. Its columns match its start's by position."""

    start: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Invariant(Barrier):
    """Rows that no round changes, kept for a loop or for a lookup table after one. Only the planner adds it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Changes(Barrier):
    """The rows that a round has added or removed, for `until stable`. Only the planner adds it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Table(_Node):
    """A dataset held whole for `lookup` or `exists`, and the check that its keys are unique.

    `columns` are the values: none for `exists`. Rows with a null key are ignored, and a key held
    twice with different values fails the run, even if no step uses the table any more.
    Without keys it must have exactly one row. Its origin's phase is the dataset's name.
    """

    keys: tuple[Expression, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Sink(_Node):
    """An output. `columns` match those of the spec by position.

    Rows that tie on a non-empty `order` are ordered by `columns`, from left to right.
    """

    spec: Output
    order: tuple[SortKey, ...] = ()
    # An int literal or param.
    limit: Expression | None = None


Node = Source | Map | Reduce | Window | Join | ConditionalJoin | Union | Barrier | Table | Sink


def tables_of(node: Node) -> tuple[int, ...]:
    if not isinstance(node, Map):
        return ()
    return tuple(step.table for step in node.steps if isinstance(step, Lookup | Exists))


def phases_of(node: Node) -> tuple[str, ...]:
    if isinstance(node, Source | Sink | Table | LoopBoundary | Invariant | Changes):
        return ()
    return node.phases if isinstance(node, Map) else (node.origin.phase,)


def is_reducer(node: Node) -> bool:
    """Whether a node needs all the rows of a key together."""
    return isinstance(node, Window | Join | ConditionalJoin) or (isinstance(node, Reduce) and not node.partial)


def group_keys(node: Reduce | Window) -> tuple[Column, ...]:
    return tuple(dict.fromkeys([key.column for key in node.keys] if isinstance(node, Reduce) else node.keys))


@dataclass(frozen=True)
class Plan:
    # The pipeline's file, as the user named it.
    file: Path
    # Each node comes after its inputs and tables. As written, all lead to a sink.
    nodes: tuple[Node, ...]
    parameters: tuple[Parameter, ...] = ()
    functions: tuple[PythonFunction, ...] = ()
    compiled_in: tuple[tuple[str, str], ...] = ()
    # Of the inputs that the pipeline declares, and that none of the nodes read.
    unread_paths: tuple[str, ...] = ()
    # The source of each function's module.
    python_files: tuple[tuple[str, bytes], ...] = ()
    # Whether a row that makes no call stays out of Python, on the target that it is folded for.
    can_skip_calls: bool = True

    @cached_property
    def by_id(self) -> dict[int, Node]:
        return {node.id: node for node in self.nodes}

    @cached_property
    def consumers(self) -> dict[int, list[Node]]:
        """The nodes that take each node's rows, once for each time that they do."""
        found: dict[int, list[Node]] = {node.id: [] for node in self.nodes}
        for node in self.nodes:
            for source in node.inputs:
                found[source].append(node)
        return found

    def upstream(self, *ids: int, stop: Container[int] = (), through_tables: bool = True) -> set[int]:
        """The ids of these nodes and of their ancestors, up to and including those in `stop`."""
        found = set(ids)
        for node in reversed(self.nodes):
            if node.id in found and node.id not in stop:
                found.update(node.inputs, tables_of(node) if through_tables else ())
        return found

    def downstream(self, *ids: int) -> set[int]:
        """The ids of these nodes and of all that take their rows, directly or not, other than by a lookup."""
        found = set(ids)
        for node in self.nodes:
            if not found.isdisjoint(node.inputs):
                found.add(node.id)
        return found

    @property
    def sources(self) -> list[Source]:
        return [node for node in self.nodes if isinstance(node, Source)]

    @property
    def sinks(self) -> list[Sink]:
        """Those that are outputs."""
        return [node for node in self.nodes if isinstance(node, Sink) and not node.spec.assertion]

    @property
    def assertions(self) -> list[Sink]:
        """The sinks that take the findings of `assert` and `warn` phases."""
        return [node for node in self.nodes if isinstance(node, Sink) and node.spec.assertion]
