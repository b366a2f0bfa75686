"""The physical plan: the jobs that one target runs, each a list of operators.

Every operator names the node that it works for, and so the phases and lines that it came from.
"""

from dataclasses import dataclass
from typing import TypeVar

from foldc.model.pushdown import Pushdown
from foldc.passes.notes import Note
from foldc.plan.expressions import Column, Expression
from foldc.plan.nested import NestedReduce
from foldc.plan.nodes import ConditionalJoin, LoopStart, Map, Node, Plan, Reduce, Sink, Source, Table, Window, phases_of
from foldc.plan.steps import Compute, Filter
from foldc.plan.top_n import TopN
from foldc.planner.partitioning import Reducer, ShuffleInput

# The column that tells the groupings of a scan apart, if it has several.
GROUPING_COLUMN = "grouping"


@dataclass(frozen=True, slots=True, kw_only=True)
class PushdownSource(Source):
    """An input whose scan projects, filters or aggregates as it parses. Its `fields` are what the scan gives."""

    pushdown: Pushdown
    # What the pushdown's predicates were written as.
    conditions: tuple[Expression, ...] = ()

    @property
    def names(self) -> dict[Column, str]:
        given = [*(each.name for each in self.pushdown.columns), *(each.name for each in self.pushdown.aggregates)]
        return dict(zip(self.fields, given + [GROUPING_COLUMN] * (len(self.pushdown.groupings) > 1), strict=True))


@dataclass(frozen=True, slots=True, kw_only=True)
class RecheckSource(Source):
    """An input that is read again for an assertion, and only if a row failed the predicates that its scan watched."""


@dataclass(frozen=True)
class Scan:
    """Reads an input."""

    node: Source


@dataclass(frozen=True)
class Load:
    """Takes the rows that an earlier job materialized or streams."""

    node: Node


@dataclass(frozen=True)
class Broadcast:
    """Builds a lookup table, for this job and later ones, and checks that its keys are unique."""

    node: Table
    # Otherwise its rows go straight to the one `exists` that uses them, and the engine hashes the smaller side.
    is_held: bool = True
    # Whether its `exists` changes no result, so that the job may skip it.
    is_optional: bool = False


@dataclass(frozen=True)
class DictionaryEncode:
    """Looks up a small code beside each of these texts, for the next reduce to group by."""

    node: Map
    keys: frozenset[Column]


@dataclass(frozen=True)
class PartialAggregate:
    """Aggregates in the mapper, so that the shuffle carries one row for each key from it."""

    node: Reduce


@dataclass(frozen=True)
class PartialTopN:
    """Drops in the mapper the rows that cannot be among the first of their key."""

    node: Window
    top: TopN
    # An input and its columns that decide the keys. They show whether the keys repeat.
    keys_from: tuple[Source, tuple[Column, ...]] | None = None


@dataclass(frozen=True)
class Shuffle:
    """Brings the rows of each key together, from one input or several."""

    # The first reducer that it serves.
    node: Reducer
    # In the order in which a reducer takes the rows of each key.
    inputs: tuple[ShuffleInput, ...]
    # The other reducers, which need no shuffle of their own.
    reused_by: tuple[Reducer, ...] = ()


@dataclass(frozen=True)
class HashPartition:
    """Reduces a share of the keys at a time, since aggregates that hold all their values cannot spill."""

    node: Reduce
    # An input that has at least as many rows, and can estimate them without reading them. If all fit, nothing is split.
    bounded_by: Source | None = None


@dataclass(frozen=True)
class Unroll:
    """Computes a join and the reduce after it for one outer row at a time, if the inner rows turn out to be few."""

    node: ConditionalJoin
    nested: NestedReduce


@dataclass(frozen=True)
class Fuse:
    """Computes some steps of a map, or results of a reduce, in one trip to Python."""

    node: Node
    # From a call to a call.
    steps: tuple[Filter | Compute, ...]


@dataclass(frozen=True)
class Apply:
    """Computes a map, reduce, window, join or union."""

    node: Node


@dataclass(frozen=True)
class GroupingSets:
    """Aggregates a node's rows for all its consumers in one pass."""

    node: Node
    reduces: tuple[Reduce, ...]


@dataclass(frozen=True)
class Materialize:
    """Computes a node's rows in full, and keeps them in a table or in files."""

    node: Node
    # Why they are needed within the job. Without one, they are for later jobs.
    reason: str = ""
    # Whether the job finds out as it runs if it needs them.
    is_conditional: bool = False


@dataclass(frozen=True)
class Stream:
    """Hands a node's rows to later jobs without keeping them: each consumer computes them."""

    node: Node


@dataclass(frozen=True)
class Sort:
    """Puts an output in order. Without a limit, that moves every row, as a shuffle does."""

    node: Sink


@dataclass(frozen=True)
class Check:
    """Judges the findings of an `assert` or `warn`."""

    node: Sink


@dataclass(frozen=True)
class Write:
    node: Sink


Operator = (
    Scan
    | Load
    | Broadcast
    | DictionaryEncode
    | PartialAggregate
    | PartialTopN
    | Shuffle
    | HashPartition
    | Unroll
    | Fuse
    | Apply
    | GroupingSets
    | Materialize
    | Stream
    | Sort
    | Check
    | Write
)
T = TypeVar("T", bound=Operator)


@dataclass(frozen=True)
class Job:
    """Has the shape [MAP+ / REDUCE MAP*], or is maps alone."""

    number: int
    # Each after its inputs. Tables are never members, and a source is one only if its scan is shared.
    nodes: tuple[Node, ...]
    # The ids of the members that run in or after a reducer.
    reduce_side: frozenset[int]
    # Those that its steps look up. A table's input is a source or a member of an earlier job.
    tables: tuple[Table, ...]
    # In the order in which they run.
    operators: tuple[Operator, ...] = ()
    # Those in whose every round it runs, outermost first. The jobs of one loop follow each other.
    loops: tuple[LoopStart, ...] = ()

    def each(self, kind: type[T]) -> list[T]:
        return [operator for operator in self.operators if isinstance(operator, kind)]

    @property
    def shuffles(self) -> list[Node]:
        """The nodes for which all rows change hands: reducers, and outputs that are sorted in full."""
        sorts = [sort.node for sort in self.each(Sort) if sort.node.limit is None]
        return [*(shuffle.node for shuffle in self.each(Shuffle)), *sorts]

    @property
    def handed_over(self) -> list[Materialize | Stream]:
        """Its operators whose rows later jobs, or lookup tables, take."""
        return [
            operator
            for operator in self.operators
            if isinstance(operator, Stream) or (isinstance(operator, Materialize) and not operator.reason)
        ]

    @property
    def title(self) -> str:
        sides: tuple[dict[str, None], dict[str, None]] = ({}, {})
        for node in self.nodes:
            sides[node.id in self.reduce_side].update(dict.fromkeys(phases_of(node)))
        return " / ".join(" + ".join(names) for names in sides if names) or "copy"


@dataclass(frozen=True)
class PhysicalPlan:
    # The nodes that the operators name, after the planner's rewrites.
    plan: Plan
    jobs: tuple[Job, ...]
    notes: tuple[Note, ...] = ()
    # The ids of the reducers that compute only the keys that are matched later.
    restricted: tuple[int, ...] = ()
