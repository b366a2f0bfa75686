"""The rules that every plan obeys: as written, after each pass, and as each target runs it."""

from collections.abc import Iterator
from graphlib import CycleError

from foldc.model.types import BOOL
from foldc.passes import fold
from foldc.plan.dataflow import expressions_in, introduced_by, needed_from_inputs, steps_of
from foldc.plan.expressions import Ref, walk
from foldc.plan.nodes import Node, Plan, Reduce, Sink, Source, Table, Union, is_reducer, tables_of
from foldc.plan.steps import Compute, Exists, Filter, Lookup
from foldc.planner import plan_jobs
from foldc.planner.physical import Shuffle


def fold_validly(plan, disabled=()):
    """As `fold`, but a pass that breaks the plan or does not settle is an error."""
    folded = fold(plan, disabled)
    for name, after in folded.steps:
        assert not problems_in(after), f"{name} broke the plan: {problems_in(after)}"
    again = [name for name, _ in fold(folded.plan, disabled).steps]
    assert not again, f"the passes did not settle: {again}"
    return folded


def plan_validly(plan, target, folding):
    """As `plan_jobs`, but a rule that breaks the plan is an error."""
    try:
        physical = plan_jobs(plan, target, folding)
    except CycleError:
        raise AssertionError(f"the jobs for {target.name} wait for each other") from None
    problems = [*problems_in(physical.plan), *(problem for job in physical.jobs for problem in _placement(job))]
    assert not problems, f"the planner broke the plan for {target.name}: {problems}"
    return physical


def problems_in(plan: Plan) -> list[str]:
    problems = []
    seen: set[int] = set()
    for node in plan.nodes:
        if not seen.issuperset((*node.inputs, *tables_of(node))):
            return [f"{node.origin.phase} comes before one of its inputs"]
        seen.add(node.id)
        problems += [f"{node.origin.phase}: {problem}" for problem in (*_scope(plan, node), *_types(plan, node))]
    return problems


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


def _placement(job):
    members = {node.id for node in job.nodes if not isinstance(node, Source)}
    if any(table.inputs[0] in members for table in job.tables):
        yield f"job {job.number} needs a table that it makes itself"
    shuffled = {(each.node, each.side) for shuffle in job.each(Shuffle) for each in shuffle.inputs}
    for node in filter(lambda node: is_reducer(node) or isinstance(node, Reduce | Union), job.nodes):
        for side, source in enumerate(node.inputs):
            should_follow = (node.id, side) not in shuffled if is_reducer(node) else node.id in job.reduce_side
            if (source in job.reduce_side) != should_follow:
                yield f"{node.origin.phase} is on the wrong side of its job's shuffle"
