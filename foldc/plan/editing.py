"""A mutable copy of a plan. It keeps the order and the columns right, so that a pass only says which nodes change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import TypeVar

from foldc.model.types import Type
from foldc.plan.dataflow import expressions_in, introduced_by, needed_from_inputs, passes_columns_through
from foldc.plan.expressions import Column, Comprehension, walk
from foldc.plan.nodes import Node, Plan, Table, tables_of

N = TypeVar("N", bound=Node)


class Draft:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.nodes: dict[int, Node] = dict(plan.by_id)
        self._consumers = {node: [consumer.id for consumer in found] for node, found in plan.consumers.items()}
        self._node_ids = count(max(self.nodes, default=0) + 1)
        self._column_ids: Iterator[int] | None = None
        self._changed = False

    def each(self, kind: type[N]) -> Iterator[N]:
        """The current form of each node of a kind that the plan began with, and that is still there."""
        for node in self.plan.nodes:
            current = self.nodes.get(node.id)
            if isinstance(current, kind):
                yield current

    def input_of(self, node: Node, side: int = 0) -> Node:
        return self.nodes[node.inputs[side]]

    def table(self, id: int) -> Table:
        table = self.nodes[id]
        assert isinstance(table, Table)
        return table

    def consumers(self, node: Node) -> list[Node]:
        return [self.nodes[consumer] for consumer in self._consumers[node.id]]

    def is_private(self, node: Node) -> bool:
        """Whether just one node takes these rows, so that changing them affects no other branch."""
        return len(self._consumers[node.id]) == 1

    def new_id(self) -> int:
        return next(self._node_ids)

    def new_column(self, name: str, type: Type) -> Column:
        if self._column_ids is None:
            self._column_ids = count(next_column_id(self.plan))
        return Column(next(self._column_ids), name, type)

    def put(self, node: N) -> N:
        """Add a node, or replace the one with its id."""
        if old := self.nodes.get(node.id):
            self._unlink(old)
        self.nodes[node.id] = node
        self._consumers.setdefault(node.id, [])
        for source in node.inputs:
            self._consumers[source].append(node.id)
        self._changed = True
        return node

    def remove(self, node: Node) -> None:
        """Drop a node whose rows nothing takes any more."""
        self._unlink(self.nodes.pop(node.id))
        self._changed = True

    def bypass(self, node: Node) -> None:
        """Drop a node, and give its input to its consumers."""
        for consumer in self.consumers(node):
            inputs = tuple(node.inputs[0] if source == node.id else source for source in consumer.inputs)
            self.put(replace(consumer, inputs=inputs))
        self.remove(node)

    def feed(self, node: N, side: int, source: Node) -> N:
        return self.put(replace(node, inputs=(*node.inputs[:side], source.id, *node.inputs[side + 1 :])))

    def finish(self) -> Plan:
        if not self._changed:
            return self.plan
        return replace(self.plan, nodes=with_columns_settled(self._in_order()))

    def _unlink(self, node: Node) -> None:
        for source in node.inputs:
            self._consumers[source].remove(node.id)

    def _in_order(self) -> list[Node]:
        ordered: dict[int, Node] = {}
        pending = list(reversed(self.nodes.values()))
        while pending:
            node = pending[-1]
            missing = [self.nodes[source] for source in (*node.inputs, *tables_of(node)) if source not in ordered]
            if missing:
                pending += reversed(missing)
            else:
                ordered.setdefault(node.id, pending.pop())
        return list(ordered.values())


def next_column_id(plan: Plan) -> int:
    parts = walk(*(value for node in plan.nodes for value in expressions_in(node)))
    items = (-part.item.id for part in parts if isinstance(part, Comprehension))
    return max([*(column.id for node in plan.nodes for column in introduced_by(node)), *items], default=0) + 1


def with_columns_settled(nodes: list[Node]) -> tuple[Node, ...]:
    """After steps have moved: forget columns that are no longer there, and carry those needed later."""
    available: dict[int, frozenset[int]] = {}
    for node in nodes:
        own = frozenset(column.id for column in introduced_by(node))
        available[node.id] = own | available[node.inputs[0]] if passes_columns_through(node) else own
    needed: dict[int, dict[Column, None]] = {node.id: {} for node in nodes}
    settled = []
    for node in reversed(nodes):
        kept = tuple(column for column in node.columns if column.id in available[node.id])
        present = {column.id for column in kept}
        columns = (*kept, *(column for column in needed[node.id] if column.id not in present))
        for source, wanted in zip(node.inputs, needed_from_inputs(node, columns), strict=True):
            needed[source].update(wanted)
        settled.append(node if columns == node.columns else replace(node, columns=columns))
    return tuple(reversed(settled))
