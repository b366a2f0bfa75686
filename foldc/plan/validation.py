"""The rules that every plan obeys, as written and after each pass."""

from collections.abc import Iterator
from graphlib import CycleError

from foldc.model.types import BOOL
from foldc.plan.dataflow import expressions_in, introduced_by, needed_from_inputs, steps_of
from foldc.plan.expressions import Ref, walk
from foldc.plan.jobs import group_into_jobs, is_reducer
from foldc.plan.nodes import Map, Node, Plan, Reduce, Sink, Source, Table, Union, Window, tables_of
from foldc.plan.steps import Compute, Exists, Filter, Lookup


def problems_in(plan: Plan) -> list[str]:
    problems = []
    seen: set[int] = set()
    for node in plan.nodes:
        if not seen.issuperset((*node.inputs, *tables_of(node))):
            return [f"{node.origin.phase} comes before one of its inputs"]
        seen.add(node.id)
        problems += [f"{node.origin.phase}: {problem}" for problem in (*_scope(plan, node), *_types(plan, node))]
    return problems or list(_placement(plan))


def _scope(plan: Plan, node: Node) -> Iterator[str]:
    for source, needed in zip(node.inputs, needed_from_inputs(node, node.columns), strict=True):
        if missing := needed.keys() - set(plan.by_id[source].columns):
            yield f"its input lacks {sorted(column.name for column in missing)}"
    if isinstance(node, Source | Reduce | Union) and not set(node.columns) <= set(introduced_by(node)):
        yield "it hands on a column that it does not define"


def _types(plan: Plan, node: Node) -> Iterator[str]:
    known = {column: column.type for source in node.inputs for column in plan.by_id[source].columns}
    for part in walk(*expressions_in(node)):
        if isinstance(part, Ref) and known.get(part.column, part.type) != part.type:
            yield f"`{part.column.name}` has two types"
    for step in steps_of(node):
        if isinstance(step, Filter) and step.condition.type != BOOL:
            yield "a filter is not a bool"
        if isinstance(step, Compute) and step.value.type != step.column.type:
            yield f"`{step.column.name}` is given a {step.value.type}"
        if isinstance(step, Lookup | Exists):
            table = plan.by_id[step.table]
            if not isinstance(table, Table) or [key.type for key in table.keys] != [key.type for key in step.keys]:
                yield "a step's keys do not match its table's"
    if isinstance(node, Sink) and [column.type for column in node.columns] != [type for _, type in node.spec.columns]:
        yield "the output's columns have changed"


def _placement(plan: Plan) -> Iterator[str]:
    try:
        jobs = group_into_jobs(plan)
    except CycleError:
        yield "its jobs wait for each other"
        return
    for job in jobs:
        members = {node.id for node in job.nodes if not isinstance(node, Source)}
        if any(table.inputs[0] in members for table in job.tables):
            yield f"job {job.number} needs a table that it makes itself"
        for node in job.nodes:
            follows_reducer = bool(job.reduce_side.intersection(node.inputs))
            if isinstance(node, Map):
                should_follow = node.tail
            elif is_reducer(node) or isinstance(node, Reduce | Union):
                should_follow = isinstance(node, Reduce | Window) and node.reuses_shuffle
            else:
                continue
            if follows_reducer != should_follow:
                yield f"{node.origin.phase} is on the wrong side of its job's shuffle"
