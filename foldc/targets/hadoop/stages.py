"""A job's nodes as its tasks run them: with partial aggregates and batch calls as nodes of their own."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.nodes import ConditionalJoin, Join, Map, Node, Reduce, Window, is_reducer, phases_of
from foldc.plan.partial import can_split, split_reduce
from foldc.plan.steps import Compute, MapStep
from foldc.planner.physical import Job, Load, Materialize, PartialAggregate, PartialTopN, Scan, Shuffle
from foldc.targets.hadoop.batches import Hoister, takes_batches
from foldc.targets.hadoop.channels import Channels, Layout, Port, with_limit

# Hadoop fails a job that has more than 120 counters, and has about 60 of its own.
_MOST_COUNTERS = 50


class Stages:
    def __init__(self, job: Job, channels: Channels) -> None:
        self.job = job
        self.channels = channels
        self.inputs = [operator.node for operator in job.operators if isinstance(operator, Scan | Load)]
        self.materialized = {operator.node.id: operator.node for operator in job.each(Materialize)}
        self.shuffles = job.each(Shuffle)
        combined = {operator.node.id for operator in job.each(PartialAggregate)}
        self.nodes: list[Node] = []
        self._by_id: dict[int, Node] = {}
        # The reduces for which every mapper sends a row, even if it got none.
        self._always_sent: set[int] = set()
        # No node of the plan has a negative id.
        self._new_ids = count(-1, -1)
        # Each consumer in this job, with which of its inputs the node is.
        self.consumers: dict[int, list[tuple[Node, int]]] = defaultdict(list)
        # The steps that call a batch function, by the node that they are in.
        self.batch_calls: dict[int, list[Compute]] = defaultdict(list)
        # Rows cannot wait for a batch while a reducer goes on to its next key.
        reuses = any(shuffle.reused_by for shuffle in self.shuffles)
        for node in job.nodes:
            if any(map(takes_batches, channels.plan.functions)) and not (
                reuses and job.reduce_side.intersection(node.inputs)
            ):
                node = self._with_batches(node)
            self._add(self._with_combiner(node) if isinstance(node, Reduce) and node.id in combined else node)
        self.layouts: dict[Port, Layout] = {}
        for shuffle in self.shuffles:
            self.layouts |= channels.layouts(shuffle, self._by_id, self._always_sent)
        for first in job.each(PartialTopN):
            self.layouts[first.node.id, 0] = with_limit(self.layouts[first.node.id, 0], first)
        whole = (node for node in self.nodes if not (isinstance(node, Reduce) and node.partial))
        last = {phase: node.id for node in whole for phase in phases_of(node)}
        # A step that a pass added after a reduce bears its name, but the reduce's groups say more.
        last |= {node.origin.phase: node.id for node in self.nodes if is_reducer(node)}
        # Each phase that has a counter, with the node that holds its last step.
        self.counted = dict(list(last.items())[:_MOST_COUNTERS])

    def reducer(self, id: int) -> Reduce | Window | Join | ConditionalJoin:
        """What runs after a shuffle: for a combined reduce, its merging half."""
        node = self._by_id[id]
        assert isinstance(node, Reduce | Window | Join | ConditionalJoin)
        return node

    def _add(self, node: Node) -> None:
        self.nodes.append(node)
        self._by_id[node.id] = node
        for side, source in enumerate(node.inputs):
            self.consumers[source].append((node, side))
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
        may_be_empty = not node.keys and not all(map(can_split, node.aggregates))
        partial, merging = split_reduce(node, next(self._new_ids), self.channels.new_column, may_be_empty=may_be_empty)
        self._always_sent.update(() if partial.keys else [node.id])
        self._add(replace(partial, partial=True))
        return merging
