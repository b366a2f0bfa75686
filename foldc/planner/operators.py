"""Chooses the operators of each job, by what the target can do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldc.model.types import TEXT
from foldc.passes.legality import effects_of
from foldc.plan.dataflow import expressions_in, row_steps, source_columns, steps_of
from foldc.plan.expressions import Column, impure_call
from foldc.plan.nested import nested_reduce_of
from foldc.plan.nodes import (
    ConditionalJoin,
    Map,
    Node,
    Reduce,
    Sink,
    Source,
    Table,
    Window,
    is_reducer,
)
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Exists, Explode, Lookup, defined_by, is_plain_key
from foldc.plan.tables import has_unique_keys, uses_of
from foldc.planner.loops import tables_for_loops
from foldc.planner.materialization import is_cheap_to_reread, outflow_of
from foldc.planner.partitioning import Reducer, shuffle_inputs
from foldc.planner.physical import (
    Apply,
    Broadcast,
    Check,
    DictionaryEncode,
    Fuse,
    HashPartition,
    Job,
    Load,
    Materialize,
    Operator,
    PartialAggregate,
    PartialTopN,
    PushdownSource,
    Scan,
    Shuffle,
    Sort,
    Unroll,
    Write,
)
from foldc.planner.planning import Planning, Target
from foldc.planner.rules.fuse_calls import runs_in


def with_operators(jobs: Sequence[Job], planning: Planning, target: Target, *, through_files: bool) -> list[Job]:
    chooser = _Chooser(planning, target, through_files)
    last = next((job for job in reversed(jobs) if not job.loops), None)
    return [replace(job, operators=tuple(chooser.operators(job, is_last=job is last))) for job in jobs]


class _Chooser:
    """Takes the jobs in order."""

    def __init__(self, planning: Planning, target: Target, through_files: bool) -> None:
        self._planning = planning
        self._plan = planning.plan
        self._target = target
        self._through_files = through_files
        self._materialized: set[int] = set()
        self._unbuilt = {node.id: node for node in self._plan.nodes if isinstance(node, Table)}
        self._for_loops = tables_for_loops(self._plan)

    def operators(self, job: Job, *, is_last: bool) -> Iterator[Operator]:
        members = {node.id for node in job.nodes}
        yield from self._broadcasts(job.tables)
        available = set(members)
        for node in job.nodes:
            for source in (self._plan.by_id[id] for id in node.inputs if id not in available):
                available.add(source.id)
                yield (
                    Scan(source) if isinstance(source, Source) and source.id not in self._materialized else Load(source)
                )
            yield from self._computing(job, node, members)
            if outflow := outflow_of(self._plan, node, members, self._target, through_files=self._through_files):
                self._materialized.update([node.id] if isinstance(outflow, Materialize) else ())
                yield outflow
            if isinstance(outflow, Materialize):
                # Tables are built from the job's files, before those may be removed, and once for all rounds.
                tables = (each for each in self._plan.consumers[node.id] if isinstance(each, Table))
                is_from_files = not self._target.runs_queries
                yield from self._broadcasts([each for each in tables if is_from_files or each.id in self._for_loops])
        if is_last:
            # A table's check stays after the lookups that used it are gone.
            yield from self._broadcasts(list(self._unbuilt.values()))

    def _computing(self, job: Job, node: Node, members: set[int]) -> Iterator[Operator]:
        match node:
            case Source():
                yield Scan(node)
                return
            case Sink():
                yield from [Sort(node)] if node.order and not node.spec.assertion else ()
                yield Check(node) if node.spec.assertion else Write(node)
                return
            case Map() if self._target.has_enums and node.id not in job.reduce_side:
                yield from self._encoding(node)
            case Reduce() if node.id in self._planning.combined:
                yield PartialAggregate(node)
            case Window() if top := self._planning.tops.get(node.id):
                yield PartialTopN(node, top, self._source_of_keys(node))
        if isinstance(node, Reducer) and self._planning.is_shuffle(node):
            yield from self._shuffle(job, node)
        if isinstance(node, Reduce) and node.keys and not self._target.spills_holistic_aggregates:
            is_holistic = any(aggregator_of(aggregate).keeps_values for aggregate in node.aggregates)
            yield from [HashPartition(node, self._bound_of(node, members))] if is_holistic else ()
        if node.id in self._planning.unrolled and (nested := nested_reduce_of(self._plan, node)):
            yield Unroll(nested.join, nested)
        if node.id in self._planning.fused:
            yield from (Fuse(node, run) for run in runs_in(row_steps(node)))
        yield Apply(node)

    def _source_of_keys(self, window: Window) -> tuple[Source, tuple[Column, ...]] | None:
        """The input to sample for a window's keys, unless its scan keeps the first rows already."""
        if not (found := source_columns(self._plan, window.inputs[0], window.keys)):
            return None
        source, _ = found
        is_fit = not source.pushdown.top if isinstance(source, PushdownSource) else is_cheap_to_reread(source)
        return found if is_fit else None

    def _shuffle(self, job: Job, node: Reducer) -> Iterator[Shuffle]:
        """Nothing, if the node shares the shuffle of an earlier one."""
        inputs = self._planning.shuffles.get(node.id) or shuffle_inputs(node)
        served = {each.node for each in inputs}
        for each in job.nodes:
            served.update([each.id] if served.intersection(each.inputs) else ())
        reducers = (each for each in job.nodes if isinstance(each, Reducer) and is_reducer(each))
        first, *others = (each for each in reducers if each.id in served)
        if first is node:
            yield Shuffle(node, inputs, tuple(others))

    def _encoding(self, phase: Map) -> Iterator[DictionaryEncode]:
        """For looked-up texts that the next reduce groups by, unless the rows are few already."""
        match self._plan.by_id[phase.inputs[0]], self._plan.consumers[phase.id]:
            case before, [Reduce(keys=keys)] if not isinstance(before, Reduce):
                texts = {key.column for key in keys if is_plain_key(key) and key.column.type == TEXT}
                looked_up = {each for step in phase.steps if isinstance(step, Lookup) for each in defined_by(step)}
                if encoded := frozenset(texts & looked_up):
                    yield DictionaryEncode(phase, encoded)

    def _bound_of(self, reduce: Reduce, members: set[int]) -> Source | None:
        node = self._plan.by_id[reduce.inputs[0]]
        while isinstance(node, Map) and node.id in members and not any(isinstance(s, Explode) for s in node.steps):
            node = self._plan.by_id[node.inputs[0]]
        if isinstance(node, PushdownSource) and any(each.function == "split" for each in node.pushdown.columns):
            return None
        return node if isinstance(node, Source) else None

    def _broadcasts(self, tables: Sequence[Table]) -> Iterator[Broadcast]:
        for table in tables:
            if self._unbuilt.pop(table.id, None):
                is_optional = table.id in self._planning.key_tables
                yield Broadcast(table, is_held=not self._is_semi_joined(table), is_optional=is_optional)

    def _is_semi_joined(self, table: Table) -> bool:
        if not self._target.chooses_build_side or table.columns or has_unique_keys(self._plan, table):
            return False
        if table.id in self._for_loops or [type(step) for _, step in uses_of(self._plan, table)] != [Exists]:
            return False
        # The engine would move the other side's keys into these nodes, and so skip their checks and calls.
        pending = self._plan.upstream(*table.inputs, stop=self._materialized, through_tables=False)
        return not any(_must_see_every_row(self._plan.by_id[id]) for id in pending - self._materialized)


def _must_see_every_row(node: Node) -> bool:
    fails_on_miss = any(effects_of(step).fails_on_miss for step in steps_of(node))
    return fails_on_miss or isinstance(node, ConditionalJoin) or impure_call(*expressions_in(node)) is not None
