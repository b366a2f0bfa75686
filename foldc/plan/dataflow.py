"""Dataflow analysis: the columns that each node reads and defines, and which of them are live."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from foldc.plan.expressions import Column, Expression, Ref, columns_in, impure_call
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopBoundary,
    LoopStart,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
)
from foldc.plan.steps import Aggregate, Compute, Lookup, MapStep, Parse, S, Step, defined_by, expressions_of

# An ordered set, so that the same input always compiles to the same bytes.
Columns = dict[Column, None]


def steps_of(node: Node) -> tuple[Step, ...]:
    match node:
        case Map() | Window():
            return node.steps
        case Reduce():
            return (*node.keys, *node.aggregates, *node.results)
        case Source() | Join() | ConditionalJoin() | Union() | Barrier() | Table() | Sink():
            return ()
        case _:
            assert_never(node)


def row_steps(node: Node) -> Sequence[MapStep]:
    """The steps that work on one row at a time and end a node: those of a map, or the results of a reduce."""
    return node.steps if isinstance(node, Map) else node.results if isinstance(node, Reduce) else ()


def expressions_in(node: Node) -> list[Expression]:
    found = [expression for step in steps_of(node) for expression in expressions_of(step)]
    match node:
        case Window():
            found += [key.value for key in node.order]
        case Sink():
            found += [key.value for key in node.order] + ([node.limit] if node.limit else [])
        case Join():
            found += [*node.left_keys, *node.right_keys]
        case ConditionalJoin():
            found += [*node.left_keys, *node.right_keys, node.condition]
        case Union():
            found += [value for _, values in node.merged for value in values]
        case Table():
            found += node.keys
        case LoopStart():
            found.append(node.rounds)
    return found


def introduced_by(node: Node) -> list[Column]:
    match node:
        case Source():
            return list(node.fields)
        case LoopBoundary():
            return list(node.columns)
        case Join() | ConditionalJoin():
            return [column for column, _ in node.added]
        case Union():
            return [column for column, _ in node.merged]
        case _:
            return [column for step in steps_of(node) for column in defined_by(step)]


def passes_columns_through(node: Node) -> bool:
    """Whether the columns of the node's first input are still there after it."""
    return not isinstance(node, Source | LoopBoundary | Reduce | Union)


def is_needed(step: Step, wanted: Columns) -> bool:
    """Whether a step does anything besides defining columns that nobody wants."""
    only_defines = isinstance(step, Compute | Aggregate) or (isinstance(step, Lookup | Parse) and step.miss == "null")
    if not only_defines or impure_call(*expressions_of(step)):
        return True
    return any(column in wanted for column in defined_by(step))


def needed_steps(steps: Sequence[S], wanted: Iterable[Column]) -> tuple[S, ...]:
    """Those that do more than define columns which neither a later step reads nor `wanted` has."""
    needed, kept = dict.fromkeys(wanted), []
    for step in reversed(steps):
        if is_needed(step, needed):
            needed.update(columns_in(*expressions_of(step)))
            kept.append(step)
    return tuple(reversed(kept))


def needed_before(steps: Sequence[Step], wanted: Iterable[Column], *, skip_unused: bool = False) -> Columns:
    needed = dict.fromkeys(wanted)
    for step in reversed(steps):
        if skip_unused and not is_needed(step, needed):
            continue
        for column in defined_by(step):
            needed.pop(column, None)
        needed.update(columns_in(*expressions_of(step)))
    return needed


def needed_from_inputs(node: Node, wanted: Iterable[Column], *, skip_unused: bool = False) -> list[Columns]:
    """What a node must get from each of its inputs in order to hand on `wanted`."""
    needed = dict.fromkeys(wanted)
    match node:
        case Source():
            return []
        case Map():
            return [needed_before(node.steps, needed, skip_unused=skip_unused)]
        case Reduce():
            needed = needed_before(node.results, needed, skip_unused=skip_unused)
            used = [step for step in node.aggregates if not skip_unused or is_needed(step, needed)]
            arguments = (value for step in used for value in expressions_of(step))
            return [columns_in(*(key.value for key in node.keys), *arguments)]
        case Window():
            sorted_by = (*map(Ref, node.keys), *(key.value for key in node.order), *map(Ref, node.ties))
            return [needed_before(node.steps, needed) | columns_in(*sorted_by)]
        case Join() | ConditionalJoin():
            added = dict(node.added)
            if isinstance(node, ConditionalJoin):
                needed |= columns_in(node.condition) | dict.fromkeys(added if node.as_of else ())
            left = {column: None for column in needed if column not in added}
            right = {theirs: None for ours, theirs in node.added if ours in needed or not skip_unused}
            return [left | columns_in(*node.left_keys), right | columns_in(*node.right_keys)]
        case Union():
            rows = [values for column, values in node.merged if column in needed or not skip_unused]
            return [columns_in(*(values[side] for values in rows)) for side in range(len(node.inputs))]
        case LoopBoundary():
            return [dict.fromkeys(node.taken)]
        case Barrier():
            return [needed]
        case Table() | Sink():
            return [dict.fromkeys(node.columns) | columns_in(*expressions_in(node))]
        case _:
            assert_never(node)


def source_columns(plan: Plan, id: int, columns: Iterable[Column]) -> tuple[Source, tuple[Column, ...]] | None:
    """The input, and its columns, that decide some columns of a node. It looks back through maps and joins only."""
    node, wanted = plan.by_id[id], dict.fromkeys(columns)
    while isinstance(node, Map | Join):
        side = 0
        if isinstance(node, Join) and wanted.keys() <= (added := dict(node.added)).keys():
            side, wanted = 1, dict.fromkeys(added[column] for column in wanted)
        for step in reversed(steps_of(node)):
            if not wanted.keys().isdisjoint(defined_by(step)):
                wanted = needed_before([step], wanted)
        node = plan.by_id[node.inputs[side]]
    if isinstance(node, Source) and wanted and wanted.keys() <= set(node.fields):
        return node, tuple(wanted)
    return None


def live_columns(plan: Plan) -> dict[int, Columns]:
    """For each node, those of its columns that an output, a check or an impure call depends on."""
    live: dict[int, Columns] = {node.id: {} for node in plan.nodes}
    for node in reversed(plan.nodes):
        for source, needed in zip(node.inputs, needed_from_inputs(node, live[node.id], skip_unused=True), strict=True):
            live[source].update(needed)
    return live
