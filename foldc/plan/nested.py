"""Finds nested reduces: a join without keys, and a reduce of its pairs by columns of one side.

That side is the *outer* one. Each of its rows can be reduced by itself, in a loop over the *inner* side's rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from foldc.functions.site import is_nested
from foldc.model.types import BOOL, INT
from foldc.plan.dataflow import expressions_in
from foldc.plan.expressions import (
    TRUE,
    Column,
    Expression,
    If,
    Literal,
    Ref,
    columns_in,
    is_larger_than,
    python_calls,
    substitute,
)
from foldc.plan.extremes import extreme_of
from foldc.plan.nodes import ConditionalJoin, Map, Node, Plan, Reduce
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Aggregate, Compute, Filter, expressions_of, plain_key, substitute_in
from foldc.plan.uniqueness import is_unique_on

ZERO = Literal(0, INT)
_FUNCTIONS = ("min", "max", "count", "count_if")
# The operators and operands that a value may have, once it holds those of the `set`s that it reads.
_LARGEST_VALUE = 200


@dataclass(frozen=True)
class NestedReduce:
    """Its expressions read the columns of a pair, and so stand for the steps of `maps` too."""

    join: ConditionalJoin
    maps: tuple[Map, ...]
    reduce: Reduce
    # Which input of the join is the outer side.
    outer: int
    # The pairs that count. The aggregates may be computed only for these, and the keys only for a row that has one.
    condition: Expression
    keys: tuple[Compute, ...]
    aggregates: tuple[Aggregate, ...]
    # Whether each group is known to have one outer row.
    is_unique: bool

    @property
    def inner(self) -> int:
        return 1 - self.outer

    def columns_from(self, side: int) -> dict[Column, Column]:
        """The columns that are read from one side of a pair, each with the column of that input that fills it."""
        values = expressions_in(replace(self.reduce, keys=self.keys, aggregates=self.aggregates, results=()))
        added = dict(self.join.added)
        read = columns_in(self.condition, *values)
        return {column: added.get(column, column) for column in read if (column in added) == bool(side)}

    def merging(self, partial_of: Callable[[Aggregate], Column]) -> Reduce:
        """The reduce that merges the results of outer rows whose keys are equal."""
        merged = (
            Aggregate(each.origin, each.column, aggregator_of(each).parts[0][1], Ref(partial_of(each)))
            for each in self.aggregates
        )
        return replace(self.reduce, keys=tuple(map(plain_key, self.keys)), aggregates=tuple(merged))


def nested_reduce_of(plan: Plan, join: Node) -> NestedReduce | None:
    if not isinstance(join, ConditionalJoin) or join.left_keys or join.miss != "drop" or join.as_of:
        return None
    chain: list[Node] = [join]
    while not isinstance(reduce := chain[-1], Reduce):
        match plan.consumers[chain[-1].id]:
            case [Map() | Reduce() as consumer]:
                chain.append(consumer)
            case _:
                return None
    maps = tuple(node for node in chain if isinstance(node, Map))
    pairwise = [*chain[:-1], replace(reduce, results=())]
    calls = python_calls(*(value for node in pairwise for value in expressions_in(node)))
    if calls or reduce.partial or not reduce.keys or not (inlined := _inlined(join, maps)):
        return None
    condition, values = inlined
    keys = tuple(replace(key, value=substitute(key.value, values)) for key in reduce.keys)
    aggregates = tuple(substitute_in(each, values) for each in reduce.aggregates)
    added = {ours: Ref(theirs) for ours, theirs in join.added}
    sides = {int(column in added) for column in columns_in(*(key.value for key in keys))}
    if len(sides) != 1 or not all(map(_can_be_looped, aggregates)):
        return None
    (outer,) = sides
    is_unique = is_unique_on(plan.by_id, plan.by_id[join.inputs[outer]], (substitute(k.value, added) for k in keys))
    return NestedReduce(join, maps, reduce, outer, condition, keys, aggregates, is_unique)


def _inlined(join: ConditionalJoin, maps: tuple[Map, ...]) -> tuple[Expression, dict[Column, Expression]] | None:
    """The condition that a pair must meet, and the value of each computed column."""
    condition = join.condition
    values: dict[Column, Expression] = {}
    for step in (step for phase in maps for step in phase.steps):
        if not isinstance(step, Compute | Filter):
            return None
        value = substitute(expressions_of(step)[0], values)
        if is_larger_than(value, _LARGEST_VALUE):
            return None
        if isinstance(step, Compute):
            values[step.column] = value
        else:
            # After a null, `and` would still evaluate the rest.
            condition = value if condition == TRUE else If((condition, value, Literal(False, BOOL)))
    return condition, values


def _can_be_looped(aggregate: Aggregate) -> bool:
    compared = extreme.value if (extreme := extreme_of(aggregate)) else aggregate.column
    return aggregate.function in _FUNCTIONS and not is_nested(compared.type)
