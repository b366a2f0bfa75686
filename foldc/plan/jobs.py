"""Grouping a plan's nodes into jobs of the shape [MAP+ / REDUCE MAP*]."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
    tables_of,
)


@dataclass(frozen=True)
class Job:
    number: int
    # Each after its inputs. Tables are never members, and a source is one only if it is shared.
    nodes: tuple[Node, ...]
    # The ids of the members that run in or after a reducer.
    reduce_side: frozenset[int]
    # Sources, and members of earlier jobs, whose rows it takes.
    reads: tuple[Node, ...]
    # A table's input is a source or a member of an earlier job.
    tables: tuple[Table, ...]
    # The members whose rows a later job, or a table, takes.
    stores: tuple[Node, ...]

    @property
    def shuffles(self) -> list[Node]:
        return [node for node in self.nodes if is_shuffle(node)]

    @property
    def sinks(self) -> list[Sink]:
        return [node for node in self.nodes if isinstance(node, Sink)]

    @property
    def title(self) -> str:
        sides: tuple[dict[str, None], dict[str, None]] = ({}, {})
        for node in self.nodes:
            sides[node.id in self.reduce_side].update(dict.fromkeys(phases_of(node)))
        return " / ".join(" + ".join(names) for names in sides if names) or "copy"


def phases_of(node: Node) -> tuple[str, ...]:
    if isinstance(node, Source | Sink | Table):
        return ()
    return node.phases if isinstance(node, Map) else (node.origin.phase,)


def is_reducer(node: Node) -> bool:
    """Whether a node needs all the rows of a key in one place."""
    return isinstance(node, Window | Join | ConditionalJoin) or (isinstance(node, Reduce) and not node.partial)


def is_shuffle(node: Node) -> bool:
    return is_reducer(node) and not (isinstance(node, Reduce | Window) and node.reuses_shuffle)


def is_mapper(node: Node) -> bool:
    """Whether a node runs before any reducer of its job."""
    if isinstance(node, Map):
        return not node.tail
    return isinstance(node, Union) or (isinstance(node, Reduce) and node.partial)


def _is_chained(plan: Plan, producer: Node, consumer: Node) -> bool:
    """Whether the rows of `producer` reach `consumer` inside one job, shared scans aside."""
    if isinstance(producer, Source | Barrier) or isinstance(consumer, Table):
        return False
    if isinstance(consumer, Sink | Barrier) or (isinstance(consumer, Map) and consumer.tail):
        return True
    if is_reducer(consumer) and not is_shuffle(consumer):
        return True
    if not is_mapper(producer) or len(plan.consumers[producer.id]) > 1:
        return False
    if isinstance(producer, Union):
        return producer.streamed
    if isinstance(consumer, Union):
        return consumer.streamed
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

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.members: list[Node] = [node for node in plan.nodes if not isinstance(node, Source | Table)]
        self.leader = {node.id: node.id for node in self.members}
        for node in self.members:
            for source in node.inputs:
                if _is_chained(plan, plan.by_id[source], node):
                    self.unite(source, node.id)
        for node in plan.nodes:
            if isinstance(node, Source | Map) and node.shared:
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

    def share(self, scan: Source | Map) -> None:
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
        return order


def group_into_jobs(plan: Plan) -> list[Job]:
    grouping = _Grouping(plan)
    groups: dict[int, list[Node]] = {group: [] for group in grouping.in_order()}
    for node in plan.nodes:
        if node.id in grouping.leader:
            groups[grouping.find(node.id)].append(node)
    return [_job(plan, number, nodes) for number, nodes in enumerate(groups.values(), 1)]


def _job(plan: Plan, number: int, nodes: list[Node]) -> Job:
    inside = {node.id for node in nodes}
    reduce_side: set[int] = set()
    for node in nodes:
        if is_reducer(node) or reduce_side.intersection(node.inputs):
            reduce_side.add(node.id)

    def is_stored(node: Node) -> bool:
        takers = [c for c in plan.consumers[node.id] if not (isinstance(node, Source) and isinstance(c, Table))]
        return any(taker.id not in inside for taker in takers)

    reads = dict.fromkeys(source for node in nodes for source in node.inputs if source not in inside)
    tables = [plan.by_id[table] for table in dict.fromkeys(table for node in nodes for table in tables_of(node))]
    return Job(
        number,
        tuple(nodes),
        frozenset(reduce_side),
        tuple(plan.by_id[source] for source in reads),
        tuple(table for table in tables if isinstance(table, Table)),
        tuple(filter(is_stored, nodes)),
    )
