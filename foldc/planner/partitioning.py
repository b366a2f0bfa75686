"""How rows are spread over the reducers, as a property that flows through the nodes after a shuffle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foldc.model.types import BOOL
from foldc.passes.costs import stays_python
from foldc.plan.dataflow import passes_columns_through, steps_of
from foldc.plan.expressions import Column, Expression, Ref
from foldc.plan.nodes import ConditionalJoin, Join, Node, Plan, Reduce, Window, group_keys
from foldc.plan.steps import Compute, Explode, Step, Take

Reducer = Reduce | Window | Join | ConditionalJoin


def shuffle_keys(node: Reducer, side: int = 0) -> tuple[Expression, ...]:
    """What chooses the reducer for the rows of one of a node's inputs. A reduce has computed its keys by then."""
    if isinstance(node, Reduce | Window):
        return tuple(map(Ref, group_keys(node)))
    return node.right_keys if side else node.left_keys


def has_few_keys(node: Reducer) -> bool:
    """Whether the types alone say that only a handful of reducers get any rows."""
    return all(key.type == BOOL for key in shuffle_keys(node))


def is_bottleneck(node: Reducer) -> bool:
    """Whether a handful of reducers may hand on any number of rows."""
    return has_few_keys(node) and not any(isinstance(each, Reduce | Take) for each in (node, *steps_of(node)))


def is_unbounded(step: Step) -> bool:
    """Whether a step can take far longer for a row than the shuffle of that row did."""
    return isinstance(step, Explode) or stays_python(step)


class ShuffleInput(NamedTuple):
    """The rows that go through a shuffle to one input of a reducer."""

    node: int
    side: int
    # The positions of its `shuffle_keys`, in the order that all inputs of the shuffle agree on.
    key_order: tuple[int, ...]


def shuffle_inputs(node: Reducer) -> tuple[ShuffleInput, ...]:
    """Those of a node's own shuffle. A join's right side comes first, to be held while the left one passes."""
    key_order = tuple(range(len(shuffle_keys(node))))
    return tuple(ShuffleInput(node.id, side, key_order) for side in reversed(range(len(node.inputs))))


class Distribution(NamedTuple):
    """Rows that agree on all these keys are in one reducer of a shuffle."""

    # Each is the original among equal columns, or None if no column holds it.
    keys: tuple[Column | None, ...]
    # In the order in which a reducer takes them.
    inputs: tuple[ShuffleInput, ...]

    def aligned_to(self, keys: Sequence[Column | None]) -> Distribution | None:
        """The same with its keys in the order of these, if they are the same keys."""
        if None in keys or set(keys) != set(self.keys) or not len(keys) == len(set(keys)) == len(self.keys):
            return None
        order = list(map(self.keys.index, keys))
        inputs = (each._replace(key_order=tuple(each.key_order[at] for at in order)) for each in self.inputs)
        return Distribution(tuple(keys), tuple(inputs))


class EqualColumns:
    """For the rows of each node, which columns are copies of another: their original."""

    def __init__(self, plan: Plan) -> None:
        self._originals: dict[int, Mapping[Column, Column]] = {}
        for node in plan.nodes:
            self._originals[node.id] = self._after(node)

    def original(self, node: int, value: Expression) -> Column | None:
        """None if the value is not just a column."""
        return self._originals[node].get(value.column, value.column) if isinstance(value, Ref) else None

    def originals(self, node: int, values: Sequence[Expression]) -> tuple[Column | None, ...]:
        return tuple(self.original(node, value) for value in values)

    def _after(self, node: Node) -> Mapping[Column, Column]:
        if not (passes_columns_through(node) or isinstance(node, Reduce)):
            return {}
        if isinstance(node, Join | ConditionalJoin) and node.miss == "both":
            # In a row without a left side the keys are filled in, and their copies are not.
            return {}
        found = dict(self._originals[node.inputs[0]])
        copies = [(step.column, step.value) for step in steps_of(node) if isinstance(step, Compute)]
        if isinstance(node, Join) and node.miss == "drop":
            right = node.inputs[1]
            matched = dict(zip(self.originals(right, node.right_keys), node.left_keys, strict=True))
            added = ((ours, self.original(right, Ref(theirs))) for ours, theirs in node.added)
            copies += [(ours, matched[theirs]) for ours, theirs in added if theirs in matched]
        for column, value in copies:
            if isinstance(value, Ref):
                found[column] = found.get(value.column, value.column)
        return found
