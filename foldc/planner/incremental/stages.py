"""Cuts a plan into stages, each a plan of its own: the subplans, what they match with, and the rest.

Stages hand rows on as datasets. To the stage that gives one it is a Parquet output, and to the others an input.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from foldc.model.formats import InMemory
from foldc.model.partitions import PARTITION_ID, with_partition_column
from foldc.model.specs import Input, Output
from foldc.model.types import INT
from foldc.plan.dataflow import expressions_in
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Ref, python_calls
from foldc.plan.loops import with_whole_loops
from foldc.plan.nodes import Join, Map, Node, Plan, Reduce, Sink, Source, Table, Union, Window, tables_of
from foldc.plan.partial import split_reduce
from foldc.plan.steps import Compute
from foldc.plan.top_n import partial_window, top_n_of
from foldc.planner.incremental.locality import Local
from foldc.planner.incremental.subplans import Subplan, drops_rows


@dataclass(frozen=True)
class Stage:
    plan: Plan
    # The names of the inputs and outputs that are datasets.
    datasets: frozenset[str]
    subplan: Subplan | None = None
    # The datasets of which a subplan takes only the input partitions that changed.
    follows: tuple[str, ...] = ()
    is_last: bool = False


def cut_into_stages(plan: Plan, subplans: Sequence[Subplan]) -> list[Stage]:
    """In an order that can run."""
    cutter = _Cutter(plan, subplans)
    stages = [stage for subplan in subplans for stage in (cutter.before(subplan), cutter.of_subplan(subplan))]
    return list(filter(None, [*stages, cutter.rest()]))


class _Cutter:
    def __init__(self, plan: Plan, subplans: Sequence[Subplan]) -> None:
        self._draft = Draft(plan)
        self._partition = self._draft.new_column(PARTITION_ID, INT)
        merged = {id for subplan in subplans for id, local in subplan.members.items() if local.is_merged}
        # The partial half of each merged reduce or window, which keeps its id for the half that merges.
        self._partials: dict[int, int] = {}
        self._plan = replace(
            plan, nodes=tuple(half for node in plan.nodes for half in self._halves(node, node.id in merged))
        )
        self._written = {id for subplan in subplans for id in subplan.bins}
        # Partial counts of an assertion's findings count as its findings, so that a scan can still watch its checks.
        counts = {sink.inputs[0]: sink.spec.assertion for sink in plan.assertions}
        self._findings = {partials: counts.get(id) for id, partials in self._partials.items()}
        # By node, the names of the datasets that the stages so far give.
        self._given: dict[int, str] = {}

    def _halves(self, node: Node, is_merged: bool) -> tuple[Node, ...]:
        if not is_merged:
            return (node,)
        self._partials[node.id] = id = self._draft.new_id()
        if isinstance(node, Window) and (top := top_n_of(self._draft.plan, node)):
            return partial_window(node, top, id, self._draft.new_column("position", INT)), replace(node, inputs=(id,))
        assert isinstance(node, Reduce)
        return split_reduce(node, id, self._draft.new_column, may_be_empty=not node.keys)

    def _is_cheap(self, id: int) -> bool:
        """Whether a stage had better compute these rows again than find them materialized."""
        node = self._plan.by_id[id]
        while isinstance(node, Map) and not (
            tables_of(node) or drops_rows(node) or python_calls(*expressions_in(node))
        ):
            node = self._plan.by_id[node.inputs[0]]
        return isinstance(node, Source) or node.id in self._given

    def before(self, subplan: Subplan) -> Stage | None:
        """Gives what the subplan needs whole, and all else that it computes on the way and another stage needs."""
        if not (wanted := [id for id in subplan.whole_inputs if not self._is_cheap(id)]):
            return None
        inside = self._plan.upstream(*wanted, stop=self._given)
        outside = [node for node in self._plan.nodes if node.id not in inside]
        taken = {id for node in outside for id in node.inputs}
        taken.update(self._plan.by_id[table].inputs[0] for node in outside for table in tables_of(node))
        return self._stage(inside, [id for id in sorted(inside & taken | {*wanted}) if not self._is_cheap(id)])

    def of_subplan(self, subplan: Subplan) -> Stage:
        members = {self._partials.get(id, id): local for id, local in subplan.members.items()}
        split_inputs = (self._plan.by_id[id].inputs[index] for id, local in members.items() for index in local.split)
        followed = list(dict.fromkeys(id for id in split_inputs if id not in members))
        changed = {id: self._by_partition(self._plan.by_id[id], local) for id, local in members.items()}
        changed |= {id: self._dataset(self._plan.by_id[id], self._partition) for id in followed}
        inside = self._plan.upstream(*members, stop=self._given.keys() - members.keys())
        stage = self._stage(inside, [self._partials.get(id, id) for id in subplan.cuts], changed)
        return replace(stage, subplan=subplan, follows=tuple(self._given[id] for id in followed))

    def rest(self) -> Stage | None:
        plan = self._plan
        used = {table for node in plan.nodes for table in tables_of(node)}
        sinks = [node.id for node in plan.nodes if isinstance(node, Sink) and node.id not in self._written]
        # Their checks stay after the lookups that used them are gone.
        tables = [node for node in plan.nodes if isinstance(node, Table) and node.id not in used]
        if not sinks and not tables:
            return None
        roots = with_whole_loops(plan, [*sinks, *(table.id for table in tables)])
        stage = self._stage(plan.upstream(*roots, stop=self._given), [])
        if not sinks:  # A job needs a sink.
            idle = self._sink(replace(plan.by_id[tables[0].inputs[0]], columns=()), "kept nothing")
            stage = Stage(replace(plan, nodes=(*stage.plan.nodes, idle)), stage.datasets | {idle.spec.name})
        return replace(stage, is_last=True)

    def _by_partition(self, node: Node, local: Local) -> Node:
        """The node, with each row's input partition as one more column."""
        number, value = self._partition, Ref(self._partition)
        match node:
            case Sink():
                return node
            case Source():
                # The source column stays the last.
                index = len(node.fields) - (node.spec.source is not None)
                node = replace(
                    node,
                    spec=with_partition_column(node.spec),
                    fields=(*node.fields[:index], number, *node.fields[index:]),
                )
            case Reduce():
                node = replace(node, keys=(*node.keys, Compute(node.origin, number, value)))
            case Window() if local.is_merged:
                node = replace(node, keys=(*node.keys, number))
            case Union():
                node = replace(node, merged=(*node.merged, (number, (value,) * len(node.inputs))))
            case Join() if local.split == (0, 1):
                node = replace(node, left_keys=(*node.left_keys, value), right_keys=(*node.right_keys, value))
            case Join() if local.split == (1,):
                node = replace(node, added=(*node.added, (number, number)))
        return replace(node, columns=(*node.columns, number))

    def _names(self, columns: Iterable[Column]) -> dict[str, Column]:
        """By position, so that renaming a column voids nothing."""
        distinct = enumerate(dict.fromkeys(columns))
        return {PARTITION_ID if column == self._partition else f"c{index}": column for index, column in distinct}

    def _dataset(self, node: Node, *more: Column) -> Source:
        named = self._names((*node.columns, *more))
        spec = Input(self._given[node.id], InMemory(), "", tuple((name, each.type) for name, each in named.items()))
        fields = tuple(named.values())
        return Source(id=node.id, origin=node.origin, inputs=(), columns=fields, spec=spec, fields=fields)

    def _sink(self, node: Node, name: str) -> Sink:
        named = self._names(node.columns)
        types = tuple((name, each.type) for name, each in named.items())
        spec = Output(name, InMemory(), "", types, assertion=self._findings.get(node.id))
        columns = tuple(named.values())
        return Sink(id=self._draft.new_id(), origin=node.origin, inputs=(node.id,), columns=columns, spec=spec)

    def _stage(self, inside: set[int], cuts: Sequence[int], changed: Mapping[int, Node] = {}) -> Stage:
        nodes = {
            node.id: changed.get(node.id) or (self._dataset(node) if node.id in self._given else node)
            for node in self._plan.nodes
            if node.id in inside
        }
        # No name that a pipeline or the lowering gives has a space.
        self._given |= {id: f"kept {number}" for number, id in enumerate(cuts, len(self._given) + 1)}
        sinks = [self._sink(nodes[id], self._given[id]) for id in cuts]
        plan = replace(self._plan, nodes=(*nodes.values(), *sinks))
        return Stage(plan, frozenset(self._given.values()))
