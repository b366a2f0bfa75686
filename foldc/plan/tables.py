"""Finds a lookup table's uses, and whether its keys are unique whatever the data."""

from foldc.plan.nodes import Map, Plan, Reduce, Table
from foldc.plan.steps import Compute, Exists, Lookup
from foldc.plan.uniqueness import is_unique_on


def uses_of(plan: Plan, table: Table) -> list[tuple[Map, Lookup | Exists]]:
    return [
        (node, step)
        for node in plan.nodes
        if isinstance(node, Map)
        for step in node.steps
        if isinstance(step, Lookup | Exists) and step.table == table.id
    ]


def has_unique_keys(plan: Plan, table: Table) -> bool:
    """Whether its check cannot fail."""
    rows = plan.by_id[table.inputs[0]]
    if table.keys:
        return is_unique_on(plan.by_id, rows, table.keys)
    while isinstance(rows, Map) and all(isinstance(step, Compute) for step in rows.steps):
        rows = plan.by_id[rows.inputs[0]]
    return isinstance(rows, Reduce) and not rows.keys
