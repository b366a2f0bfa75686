"""Finds whether some columns tell a node's rows apart, whatever the data."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

from foldc.model.types import INT
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Barrier, ConditionalJoin, Join, LoopBoundary, Map, Node, Reduce, Window, group_keys
from foldc.plan.steps import Compute, Explode, Take

# For some nodes, by id: sets of columns of which each tells the node's rows apart.
KnownKeys = Mapping[int, Iterable[Iterable[Column]]]

_ONE = Literal(1, INT)
_NONE_KNOWN: KnownKeys = MappingProxyType({})


def is_unique_on(
    nodes: Mapping[int, Node], node: Node, values: Iterable[Expression], known: KnownKeys = _NONE_KNOWN
) -> bool:
    """Whether no two rows agree in all of the values. Without values, whether there is at most one row."""
    columns = {value.column for value in values if isinstance(value, Ref)}
    while not any(map(columns.issuperset, known.get(node.id, ()))):
        if isinstance(node, Reduce):
            return not node.partial and columns.issuperset(group_keys(node))
        if not _keeps_rows_single(nodes, node, known):
            return False
        for step in reversed(node.steps if isinstance(node, Map | Window) else ()):
            if isinstance(step, Compute) and isinstance(step.value, Ref) and step.column in columns:
                columns.add(step.value.column)
        if isinstance(node, Window) and columns.issuperset(node.keys) and _takes_one(node):
            return True
        node = nodes[node.inputs[0]]
    return True


def matches_at_most_once(
    nodes: Mapping[int, Node], join: Join | ConditionalJoin, known: KnownKeys = _NONE_KNOWN
) -> bool:
    """Whether no left row can have two matches."""
    return is_unique_on(nodes, nodes[join.inputs[1]], join.right_keys, known)


def _keeps_rows_single(nodes: Mapping[int, Node], node: Node, known: KnownKeys) -> bool:
    """Whether each of its rows comes from a different row of its first input."""
    match node:
        case Map():
            return not any(isinstance(step, Explode) for step in node.steps)
        case Join(miss="both") | ConditionalJoin(miss="both"):
            return False
        case ConditionalJoin(miss="semi" | "anti") | ConditionalJoin(as_of=True):
            return True
        case Join() | ConditionalJoin():
            return matches_at_most_once(nodes, node, known)
    return isinstance(node, Window | Barrier) and not isinstance(node, LoopBoundary)


def _takes_one(window: Window) -> bool:
    return any(isinstance(step, Take) and step.count == _ONE for step in window.steps)
