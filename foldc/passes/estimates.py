"""Default sizes. They choose between correct plans, and never decide whether a plan is correct."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod

from foldc.model.types import Type
from foldc.plan.expressions import And, Call, Column, Expression, Or
from foldc.plan.nodes import Barrier, Join, Map, Node, Table, Window
from foldc.plan.steps import Exists, Explode, Filter, Lookup, MapStep, Parse

KEPT_BY_EQUALITY = 0.1
KEPT_BY_RANGE_OR_SEARCH = 0.25
KEPT_BY_OTHER_TESTS = 0.5
KEPT_BY_ELSE_DROP = 0.9
LIST_ITEMS = 4
TEXT_BYTES = 24
OTHER_BYTES = 8


def row_bytes(columns: Iterable[Column]) -> int:
    return sum(_value_bytes(column.type) for column in columns) or 1


def rows_out_per_row(step: MapStep) -> float:
    if isinstance(step, Filter):
        return _kept_by(step.condition)
    if isinstance(step, Exists):
        return KEPT_BY_OTHER_TESTS
    if isinstance(step, Lookup | Parse) and step.miss == "drop":
        return KEPT_BY_ELSE_DROP
    return LIST_ITEMS if isinstance(step, Explode) else 1


def selections_before(nodes: Mapping[int, Node], node: Node, steps: Sequence[MapStep] = ()) -> set[Filter]:
    """The filters that thin out a node's rows, and then those of `steps`, whichever side or table they are on."""
    found: set[Filter] = set()
    pending, seen = [node.id], set()

    def note(steps: Sequence[MapStep]) -> None:
        for step in steps:
            if isinstance(step, Filter):
                found.add(step)
            elif (isinstance(step, Lookup) and step.miss == "drop") or (isinstance(step, Exists) and not step.negated):
                pending.append(step.table)

    note(steps)
    while pending:
        if (id := pending.pop()) in seen:
            continue
        seen.add(id)
        current = nodes[id]
        if isinstance(current, Map):
            note(current.steps)
        if isinstance(current, Join):
            pending += current.inputs[: {"drop": 2, "null": 1, "both": 0}[current.miss]]
        elif isinstance(current, Map | Window | Barrier | Table):
            pending += current.inputs
    return found


def share_kept(filters: Iterable[Filter]) -> float:
    return prod(sorted(map(rows_out_per_row, filters)))


def _kept_by(condition: Expression) -> float:
    if isinstance(condition, And):
        return prod(map(_kept_by, condition.arguments))
    if isinstance(condition, Or):
        return 1 - prod(1 - _kept_by(part) for part in condition.arguments)
    name = condition.function.name if isinstance(condition, Call) else ""
    if name in ("between", "contains", "starts_with", "ends_with", "matches"):
        return KEPT_BY_RANGE_OR_SEARCH
    return KEPT_BY_EQUALITY if name == "==" else KEPT_BY_OTHER_TESTS


def _value_bytes(type: Type) -> int:
    if type.item is not None:
        return LIST_ITEMS * _value_bytes(type.item)
    if type.fields:
        return sum(_value_bytes(field) for _, field in type.fields)
    return TEXT_BYTES if type.kind == "text" else OTHER_BYTES
