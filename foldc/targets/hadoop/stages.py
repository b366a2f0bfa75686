"""A job's nodes as its tasks run them: with their partial aggregates, and their shuffles' partitions."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from foldc.plan.expressions import Ref
from foldc.plan.jobs import Job, is_reducer, is_shuffle, phases_of
from foldc.plan.nodes import Join, Map, Node, Reduce, Source, Window
from foldc.plan.partial import split_aggregates
from foldc.plan.steps import Compute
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
        for node in job.nodes:
            self._add(self._with_combiner(node) if isinstance(node, Reduce) and node.combined else node)
        self.shuffles = [node for node in self.nodes if isinstance(node, Reduce | Window | Join) and is_shuffle(node)]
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

    def _layout(self, node: Reduce | Window | Join) -> Layout:
        if isinstance(node, Join):
            return self.channels.layout(node)
        later = [set(group_keys(each)) for each in self.reusing[node.id]]
        return self.channels.layout(node, [key for key in group_keys(node) if all(key in keys for keys in later)])
