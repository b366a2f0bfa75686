"""Top-N: finds the nodes that use only the first few rows of each key.

Any subset of such a node's rows may be cut down to its own first few, as any subset of a sum's may be added up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from foldc.model.types import INT
from foldc.plan.dataflow import expressions_in, needed_from_inputs
from foldc.plan.expressions import Call, Column, Expression, Literal, Param, Ref, SortKey, arguments_of, impure_call
from foldc.plan.extremes import extreme_of
from foldc.plan.nodes import Map, Node, Plan, Reduce, Sink, Window
from foldc.plan.operations import apply
from foldc.plan.orders import ascending
from foldc.plan.ranges import conjuncts
from foldc.plan.steps import Aggregate, Compute, Filter, Step, Take, expressions_of

_ONE = Literal(1, INT)
_FLIPPED = {">": "<", ">=": "<=", "==": "=="}


@dataclass(frozen=True)
class TopN:
    """A row is not needed if `count` rows with the same keys come before it."""

    keys: tuple[Expression, ...]
    order: tuple[SortKey, ...]
    # An int literal, an int param, or the `row total` of two such. With a param, it may be below 1.
    count: Expression
    # Whether rows that tie on `order` are all needed. Otherwise no output can tell them apart.
    with_ties: bool = False

    @property
    def terms(self) -> tuple[Expression, ...]:
        """The literals and params that add up to `count`."""
        return arguments_of(self.count) or (self.count,)


def top_n_of(plan: Plan, node: Node) -> TopN | None:
    if impure_call(*expressions_in(node)):
        return None
    match node:
        case Window():
            return _of_window(plan, node)
        case Sink(limit=Literal() | Param() as limit) if node.order:
            return TopN((), (*node.order, *ascending(node.columns)), limit)
        case Reduce() if len(orders := set(map(_order_of, node.aggregates))) == 1 and (order := orders.pop()):
            return TopN(tuple(each.value for each in node.keys), order, _ONE, with_ties=True)
    return None


def partial_window(node: Window | Sink, top: TopN, id: int, number: Column) -> Window:
    """A window that hands on those of the node's rows that it needs. `number` is a new int column."""
    numbering = Aggregate(node.origin, number, "rank" if top.with_ties else "row_number")
    return Window(
        id=id,
        origin=node.origin,
        inputs=node.inputs,
        columns=tuple(needed_from_inputs(node, node.columns)[0]),
        keys=node.keys if isinstance(node, Window) else (),
        order=top.order,
        steps=(numbering, Filter(node.origin, apply("<=", [Ref(number), top.count]))),
    )


def _order_of(aggregate: Aggregate) -> tuple[SortKey, ...] | None:
    """The order whose first rows alone decide the aggregate."""
    extreme = extreme_of(aggregate)
    return extreme and ((extreme.key,) if extreme.is_last else extreme.order)


def _of_window(plan: Plan, node: Window) -> TopN | None:
    """Finds a `take`, or a bound on the rows' numbers, that follows only steps which look at no later row."""
    by_position = TopN(tuple(map(Ref, node.keys)), (*node.order, *ascending(node.ties)), _ONE)
    # The columns that number all of a key's rows, with their functions.
    numbers: dict[Expression, str] = {}
    has_all_rows = True
    for step in _steps_from(plan, node):
        if _looks_ahead(step) or impure_call(*expressions_of(step)):
            return None
        match step:
            case Take(count=count) if has_all_rows:
                return replace(by_position, count=count)
            case Aggregate(function="row_number" | "rank" | "dense_rank") if has_all_rows:
                numbers[Ref(step.column)] = step.function
            case Compute() if step.value in numbers:
                numbers[Ref(step.column)] = numbers[step.value]
            case Filter():
                for number, most in filter(None, map(_upper_bound, conjuncts(step.condition))):
                    if numbers.get(number) == "row_number":
                        return replace(by_position, count=most)
                    if numbers.get(number) == "rank" or (number in numbers and most == _ONE):
                        return TopN(by_position.keys, node.order, most, with_ties=True)
        has_all_rows &= not isinstance(step, Filter | Take)
    return None


def _steps_from(plan: Plan, node: Window) -> Sequence[Step]:
    """Its own, and those of a map that alone takes its rows."""
    match plan.consumers[node.id]:
        case [Map(steps=later)]:
            return (*node.steps, *later)
    return node.steps


def _looks_ahead(step: Step) -> bool:
    return isinstance(step, Aggregate) and step.looks_ahead


def _upper_bound(condition: Expression) -> tuple[Expression, Literal | Param] | None:
    """A value, and the most that it can be in a row that passes."""
    if not isinstance(condition, Call) or len(condition.arguments) < 2:
        return None
    name, value, bound = condition.function.name, condition.arguments[0], condition.arguments[-1]
    if name in _FLIPPED and isinstance(value, Literal | Param):
        name, value, bound = _FLIPPED[name], bound, value
    if name not in ("<", "<=", "==", "between") or bound.type != INT:
        return None
    match bound:
        case Literal(int(most)):
            return value, Literal(max(most - (name == "<"), 1), INT)
        case Param():
            return value, bound
    return None
