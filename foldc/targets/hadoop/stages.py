"""A job's nodes as its tasks run them: with their partial aggregates, and their shuffles' partitions."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.expressions import Ref
from foldc.plan.jobs import Job, is_reducer, is_shuffle, phases_of
from foldc.plan.nodes import ConditionalJoin, Join, Map, Node, Reduce, Source, Window
from foldc.plan.partial import split_aggregates
from foldc.plan.steps import Compute, MapStep
from foldc.targets.hadoop.batches import Hoister
from foldc.targets.hadoop.channels import Channels, Layout, group_keys

# Hadoop fails a job that has more than 120 counters, and has about 60 of its own.
_MOST_COUNTERS = 50


class Stages:
    def __init__(self, job: Job, channels: Channels) -> None:
        self.job = job
        self.channels = channels
        self.inputs = [*job.reads, *(node for node in job.nodes if isinstance(node, Source))]
        # A later job reads a source again for itself.
        self.stores = {node.id: node for node in job.stores if not isinstance(node, Source)}
        self.nodes: list[Node] = []
        self._by_id: dict[int, Node] = {}
        # No node of the plan has a negative id.
        self._new_ids = count(-1, -1)
        # Each consumer in this job, with which of its inputs the node is.
        self.consumers: dict[int, list[tuple[Node, int]]] = defaultdict(list)
        # The steps that call a batch function, by the node that they are in.
        self.batch_calls: dict[int, list[Compute]] = defaultdict(list)
        # Rows cannot wait for a batch while a reducer goes on to its next key.
        reuses = any(is_reducer(node) and not is_shuffle(node) for node in job.nodes)
        for node in job.nodes:
            if any(each.arrays for each in channels.plan.functions) and not (
                reuses and job.reduce_side.intersection(node.inputs)
            ):
                node = self._with_batches(node)
            self._add(self._with_combiner(node) if isinstance(node, Reduce) and node.combined else node)
        self.shuffles = [
            node
            for node in self.nodes
            if isinstance(node, Reduce | Window | Join | ConditionalJoin) and is_shuffle(node)
        ]
        self.reusing = self._reusing()
        self.layouts = {node.id: self._layout(node) for node in self.shuffles}
        last = {phase: node.id for node in self.nodes for phase in phases_of(node)}
        # A step that a pass added after a reduce bears its name, but the reduce's groups say more.
        last |= {node.origin.phase: node.id for node in self.nodes if is_reducer(node)}
        # Each phase that has a counter, with the node that holds its last step.
        self.counted = dict(list(last.items())[:_MOST_COUNTERS])

    def _add(self, node: Node) -> None:
        self.nodes.append(node)
        self._by_id[node.id] = node
        for side, source in enumerate(node.inputs):
            self.consumers[source].append((node, side))
        if isinstance(node, Reduce):
            self.channels.note_whole_sums(node)

    def _with_batches(self, node: Node) -> Node:
        hoister = Hoister(self.channels.new_column)
        if isinstance(node, Map):
            steps: list[MapStep] = []
            for step in node.steps:
                known, step = len(hoister.calls), hoister.without_calls(step)
                steps += [*hoister.calls[known:], step]
            self.batch_calls[node.id] = hoister.calls
            return replace(node, steps=tuple(steps))
        if not isinstance(node, Reduce):
            return node
        keys, aggregates = (
            tuple(map(hoister.without_calls, node.keys)),
            tuple(map(hoister.without_calls, node.aggregates)),
        )
        if not hoister.calls:
            return node
        node = replace(node, keys=keys, aggregates=aggregates)
        (columns,), id = needed_from_inputs(node, node.columns), next(self._new_ids)
        self.batch_calls[id] = hoister.calls
        self._add(
            Map(
                id=id,
                origin=node.origin,
                inputs=node.inputs,
                columns=tuple(columns),
                steps=tuple(hoister.calls),
                phases=(),
            )
        )
        return replace(node, inputs=(id,))

    def _with_combiner(self, node: Reduce) -> Reduce:
        """Adds the mapper's half of the reduce, and gives the reducer's half."""
        if not is_shuffle(node) or self._is_aggregated_already(node):
            return replace(node, combined=False)
        # Without keys, every mapper sends one row even if it got none.
        split = split_aggregates(node.aggregates, self.channels.new_column)
        columns = (*group_keys(node), *(step.column for step in split.partial))
        partial = replace(
            node, id=next(self._new_ids), columns=columns, aggregates=tuple(split.partial), results=(), partial=True
        )
        self._add(partial)
        return replace(
            node,
            inputs=(partial.id,),
            keys=tuple(Compute(key.origin, key.column, Ref(key.column)) for key in node.keys),
            aggregates=tuple(split.merging),
            results=(*split.finishing, *node.results),
        )

    def _is_aggregated_already(self, node: Reduce) -> bool:
        """Whether an early aggregate has left no two rows that this reduce would merge."""
        before = self._by_id.get(node.inputs[0])
        while isinstance(before, Map):
            before = self._by_id.get(before.inputs[0])
        return isinstance(before, Reduce) and set(group_keys(before)) <= set(group_keys(node))

    def _reusing(self) -> dict[int, list[Reduce | Window]]:
        """For each shuffle, the later reduces and windows that run in its reducer."""
        found: dict[int, list[Reduce | Window]] = {node.id: [] for node in self.shuffles}
        shuffle_of = {node.id: node.id for node in self.shuffles}
        for node in self.nodes:
            if node.id not in shuffle_of and node.inputs and node.inputs[0] in shuffle_of:
                shuffle_of[node.id] = shuffle_of[node.inputs[0]]
                if isinstance(node, Reduce | Window) and is_reducer(node):
                    found[shuffle_of[node.id]].append(node)
        return found

    def _layout(self, node: Reduce | Window | Join | ConditionalJoin) -> Layout:
        if isinstance(node, Join | ConditionalJoin):
            return self.channels.layout(node)
        later = [set(group_keys(each)) for each in self.reusing[node.id]]
        return self.channels.layout(node, [key for key in group_keys(node) if all(key in keys for keys in later)])
