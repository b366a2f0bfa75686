"""What the planner works on, and what a target tells it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from foldc.passes.notes import Log, Note, Obstacle
from foldc.plan.editing import Draft
from foldc.plan.nodes import Map, Node, Plan, Reduce, Union, is_reducer
from foldc.plan.steps import Exists, Lookup, MapStep
from foldc.plan.top_n import TopN
from foldc.planner.partitioning import Reducer, ShuffleInput, is_bottleneck, is_unbounded


@dataclass
class Planning:
    """A plan on its way to jobs, with what the rules have decided so far. Nodes are named by id."""

    plan: Plan
    notes: list[Note] = field(default_factory=list)
    # Nodes that run in the job of their inputs, after its reducers.
    tails: set[int] = field(default_factory=set)
    # For a reducer that may share its shuffle, all the inputs of that shuffle.
    shuffles: dict[int, tuple[ShuffleInput, ...]] = field(default_factory=dict)
    # Unions that run in one job with the mappers around them.
    streamed: set[int] = field(default_factory=set)
    # Inputs and mappers whose branches run in one job, as far as none waits for another.
    shared: set[int] = field(default_factory=set)
    # Reduces whose mappers aggregate too.
    combined: set[int] = field(default_factory=set)
    # Windows whose mappers keep only the first rows of each key.
    tops: dict[int, TopN] = field(default_factory=dict)
    # Maps and reduces whose neighbouring Python calls run as one.
    fused: set[int] = field(default_factory=set)
    # Joins that begin a nested reduce.
    unrolled: set[int] = field(default_factory=set)
    # Reduces and windows that have been given a semi-join.
    restricted: list[int] = field(default_factory=list)
    # The tables of those semi-joins, which only save work.
    key_tables: set[int] = field(default_factory=set)

    @contextmanager
    def editing(self) -> Iterator[Draft]:
        yield (draft := Draft(self.plan))
        self.plan = draft.finish()

    def is_shuffle(self, node: Node) -> bool:
        return is_reducer(node) and node.id not in self.tails

    def is_in_place(self, node: Node, side: int) -> bool:
        """Whether a node takes one of its inputs in the reducers that made those rows."""
        if node.id in self.shuffles:
            return not any((each.node, each.side) == (node.id, side) for each in self.shuffles[node.id])
        return node.id in self.tails

    def is_reduce_side(self, node: Node) -> bool:
        return is_reducer(node) or node.id in self.tails

    def is_mapper(self, node: Node) -> bool:
        """Whether a node runs before any reducer of its job."""
        return isinstance(node, Map | Union | Reduce) and not self.is_reduce_side(node)

    def why_not_in_reducer(self, draft: Draft, steps: Sequence[MapStep], after: Node) -> Obstacle | None:
        """Why steps may not run in the job of `after`, which is a reducer or runs after one."""
        path = [after]
        while not isinstance(reducer := path[-1], Reducer):
            path.append(draft.input_of(reducer))
        # A table must be complete before a job starts, so it may not come from that job's own rows.
        if any(isinstance(step, Lookup | Exists) for step in steps) and not all(map(draft.is_private, path)):
            return Obstacle("its table may have to wait for that reducer, whose rows also go elsewhere")
        if is_bottleneck(reducer) and any(map(is_unbounded, steps)):
            return Obstacle(f"`{reducer.origin.phase}` has few reducers, and mappers can share the work on its rows")
        return None


@dataclass(frozen=True)
class Rule:
    name: str
    apply: Callable[[Planning, Log], None]
    # What a pipeline must have for the rule to apply at all.
    needs: str
    # Whether it settles where a job begins. It then runs before the rules that put nodes together.
    cuts_jobs: bool = False


@dataclass(frozen=True)
class Target:
    """What an engine can do. The defaults are those of plain MapReduce."""

    name: str
    # Its own optimizations, which a user may disable.
    rules: tuple[Rule, ...] = ()
    skipped_passes: tuple[str, ...] = ()
    # Whether a row that makes no call stays out of Python.
    can_skip_calls: bool = True
    # What the engine always needs, or does by itself. These run last, and leave no notes.
    required: tuple[Callable[[Planning, Log], None], ...] = ()
    # Whether a job is queries. A query has one result, so rows with several consumers must be materialized;
    # but it can be left to a later job to run, and can compute grouping sets.
    runs_queries: bool = False
    # Whether it takes each consumer's filters and join keys down to the files, so that repeating a query may pay.
    pushes_join_keys: bool = False
    # Whether it hashes the smaller side of a semi-join, which then needs no lookup table.
    chooses_build_side: bool = False
    has_enums: bool = False
    has_checkpoints: bool = False
    # Whether it can hold all the values of a `median` or `collect` for any number of keys.
    spills_holistic_aggregates: bool = True
