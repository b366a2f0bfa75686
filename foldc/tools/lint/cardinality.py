"""What a pipeline's text tells of its rows: the keys that are unique, and how many rows there can be."""

from collections import defaultdict
from math import inf, prod

from foldc.model.types import BOOL
from foldc.plan.dataflow import steps_of
from foldc.plan.expressions import Call, Column, Literal, Ref
from foldc.plan.nodes import Barrier, LoopBoundary, Map, Node, Plan, Reduce, Union, Window, group_keys
from foldc.plan.steps import Aggregate, Explode, Filter, Take, is_plain_key
from foldc.plan.uniqueness import KnownKeys
from foldc.tools.lint.values import Definitions, bounds_of


def known_keys(plan: Plan) -> KnownKeys:
    """Those that an `assert` checks, and those that `row_number` makes. A `warn` promises nothing."""
    asserts = {each.phase for sink in plan.assertions if (each := sink.spec.assertion) and each.word == "assert"}
    keys: dict[int, list[tuple[Column, ...]]] = defaultdict(list)
    for node in plan.nodes:
        # The only other reduce of an assertion counts its failures, by a computed key.
        if isinstance(node, Reduce) and node.origin.part_of in asserts and all(map(is_plain_key, node.keys)):
            keys[node.inputs[0]].append(group_keys(node))
        if not isinstance(node, Window):
            continue
        numbers = []
        for step in node.steps:
            match step:
                case Aggregate(function="row_number"):
                    numbers.append(step.column)
                    keys[node.id].append((*node.keys, step.column))
                case Filter(condition=Call(test, (Ref(column), Literal()))) if test.name == "==" and column in numbers:
                    keys[node.id].append(node.keys)
    return keys


def _most_values(definitions: Definitions, column: Column) -> float:
    """Null included."""
    if column.type == BOOL:
        return 3
    count: float = 1
    for producer in definitions.producers(Ref(column)):
        low, high = (0, 0) if isinstance(producer, Literal) else bounds_of(producer) or (0, inf)
        count += high - low + 1 if isinstance(producer, Literal) or column.type.kind == "int" else inf
    return count


def most_rows(plan: Plan, definitions: Definitions) -> dict[int, float]:
    """For each node, a bound that holds whatever the data and the params. Most are infinite."""
    most: dict[int, float] = {}

    def bound(node: Node) -> float:
        if isinstance(node, Union):
            return sum(most[source] for source in node.inputs)
        if isinstance(node, LoopBoundary) or not isinstance(node, Map | Window | Reduce | Barrier):
            return inf
        keys = group_keys(node) if isinstance(node, Reduce | Window) else ()
        rows, groups = most[node.inputs[0]], prod(_most_values(definitions, key) for key in keys)
        if isinstance(node, Reduce):
            return min(rows, groups) if keys else 1
        for step in steps_of(node):
            match step:
                case Take(count=Literal(int(count))):
                    rows = min(rows, groups * max(count, 1))
                case Explode(items=Call(function, items)) if function.name == "list":
                    rows *= max(len(items), 1)
                case Explode():
                    rows = inf
        return rows

    for node in plan.nodes:
        most[node.id] = bound(node)
    return most
