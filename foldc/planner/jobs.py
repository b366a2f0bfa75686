"""Grouping a plan's nodes into jobs of the shape [MAP+ / REDUCE MAP*]."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from foldc.plan.loops import Nesting, loop_ends, nesting_of
from foldc.plan.nodes import (
    Barrier,
    LoopStart,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    is_reducer,
    tables_of,
)
from foldc.planner.physical import Job
from foldc.planner.planning import Planning


def _is_pipelined(planning: Planning, consumer: Node, side: int) -> bool:
    """Whether the rows of one of a node's inputs reach it inside one job, shared scans aside."""
    producer = planning.plan.by_id[consumer.inputs[side]]
    if isinstance(producer, Source | Barrier) or isinstance(consumer, Table):
        return False
    if isinstance(consumer, Sink | Barrier) or planning.is_in_place(consumer, side):
        return True
    if not planning.is_mapper(producer) or len(planning.plan.consumers[producer.id]) > 1:
        return False
    if union := next((node for node in (producer, consumer) if isinstance(node, Union)), None):
        return union.id in planning.streamed
    return isinstance(producer, Reduce) or not isinstance(consumer, Map)


def _dependencies(plan: Plan, node: Node) -> Iterator[tuple[int, bool]]:
    """The nodes that `node` waits for, and whether it needs all their rows before it starts."""
    for source in node.inputs:
        yield source, False
    for table in tables_of(node):
        # A table reads a source for itself, even a shared one.
        if not isinstance(rows := plan.by_id[plan.by_id[table].inputs[0]], Source):
            yield rows.id, True


class _Grouping:
    """Disjoint sets of nodes, each of which becomes a job."""

    def __init__(self, planning: Planning) -> None:
        self.plan = plan = planning.plan
        self.members: list[Node] = [node for node in plan.nodes if not isinstance(node, Source | Table)]
        self.leader = {node.id: node.id for node in self.members}
        self.nesting, self.loop_ends = nesting_of(plan), loop_ends(plan)
        for node in self.members:
            for side, source in enumerate(node.inputs):
                if _is_pipelined(planning, node, side):
                    self.unite(source, node.id)
        for node in plan.nodes:
            if node.id in planning.shared:
                self.share(node)

    def find(self, member: int) -> int:
        while self.leader[member] != member:
            self.leader[member] = self.leader[self.leader[member]]
            member = self.leader[member]
        return member

    def unite(self, first: int, second: int) -> None:
        self.leader[self.find(second)] = self.find(first)

    def edges(self) -> Iterator[tuple[int, int, int | None]]:
        """Each dependency between groups, with the node whose rows could stream along it."""
        for node in self.members:
            for source, whole in _dependencies(self.plan, node):
                if source in self.leader and self.find(source) != self.find(node.id):
                    yield self.find(source), self.find(node.id), None if whole else source
                    # A loop runs where its end does, so that waits for all that the body takes from outside.
                    for start in self.nesting[node.id][len(self.nesting[source]) :]:
                        yield self.find(source), self.find(self.loop_ends[start].id), None if whole else source

    def share(self, scan: Node) -> None:
        """Put into the scan's job every branch that does not wait for that job to finish."""
        import networkx  # Slow to import, and most pipelines have no shared scan.

        branches = [node for node in self.plan.consumers[scan.id] if not isinstance(node, Table)]
        if isinstance(scan, Source):
            order = self.in_order()
            first = min(branches, key=lambda branch: order.index(self.find(branch.id)))
            self.leader[scan.id] = self.find(first.id)
        for branch in branches:
            ours, theirs = self.find(scan.id), self.find(branch.id)
            waits = networkx.DiGraph(
                [(start, end) for start, end, rows in self.edges() if (start, end, rows) != (ours, theirs, scan.id)]
            )
            waits.add_nodes_from((ours, theirs))
            if not networkx.has_path(waits, ours, theirs):
                self.unite(ours, theirs)

    def in_order(self) -> list[int]:
        """The groups in an order that can run, and as near to the written one as that allows."""
        position: dict[int, int] = {}
        for index, node in enumerate(self.members):
            position.setdefault(self.find(node.id), index)
        sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(position, ()))
        for start, end, _ in self.edges():
            sorter.add(end, start)
        sorter.prepare()
        ready: list[tuple[int, int]] = []
        order = []
        while sorter.is_active():
            for group in sorter.get_ready():
                heappush(ready, (position[group], group))
            order.append(heappop(ready)[1])
            sorter.done(order[-1])
        index_of = {group: index for index, group in enumerate(order)}
        ends = {start: index_of[self.find(end.id)] for start, end in self.loop_ends.items()}
        return sorted(order, key=lambda group: [*(ends[start] for start in self.nesting[group]), index_of[group]])


def group_into_jobs(planning: Planning) -> list[Job]:
    """In an order that can run. They have no operators yet."""
    plan, grouping = planning.plan, _Grouping(planning)
    groups: dict[int, list[Node]] = {group: [] for group in grouping.in_order()}
    for node in plan.nodes:
        if node.id in grouping.leader:
            groups[grouping.find(node.id)].append(node)
    return [_job(plan, number, nodes, grouping.nesting[nodes[0].id]) for number, nodes in enumerate(groups.values(), 1)]


def _job(plan: Plan, number: int, nodes: list[Node], nesting: Nesting) -> Job:
    reduce_side: set[int] = set()
    for node in nodes:
        if is_reducer(node) or reduce_side.intersection(node.inputs):
            reduce_side.add(node.id)
    tables = [plan.by_id[table] for table in dict.fromkeys(table for node in nodes for table in tables_of(node))]
    held = tuple(each for each in tables if isinstance(each, Table))
    loops = tuple(start for id in nesting if isinstance(start := plan.by_id[id], LoopStart))
    return Job(number, tuple(nodes), frozenset(reduce_side), held, loops=loops)
