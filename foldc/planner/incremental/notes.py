"""What `explain` says of reruns: what is kept, what voids it, and what stops the rest."""

from foldc.passes.notes import Log, Note
from foldc.plan.dataflow import expressions_in
from foldc.plan.expressions import Param, PythonCall, walk
from foldc.plan.nodes import Node, Sink, Source, Table, phases_of
from foldc.planner.incremental.pruning import pruning_parameters
from foldc.planner.incremental.subplans import ONE_FILE, Choice, Subplan


def notes_on(choice: Choice) -> list[Note]:
    """A note that has `fired` tells of something that a rerun can reuse."""
    plan, log = choice.plan, Log("reruns", choice.plan)
    for subplan in choice.subplans:
        for node in subplan.nodes:
            if node.id in subplan.cuts or isinstance(node, Sink):
                log.fired(node.origin.span, _what_is_kept(subplan, node) + _what_voids(subplan))
    for node in plan.nodes:
        obstacle = choice.obstacles.get(node.id)
        if obstacle == ONE_FILE and choice.subplans:  # Most likely a table.
            continue
        if obstacle and isinstance(node, Source):
            log.declined(node.origin.span, f"`{node.spec.name}` is read whole after any change", obstacle)
        elif obstacle and not isinstance(node, Sink | Table):
            log.declined(node.origin.span, f"{_named(node)} runs on all its rows after any change", obstacle)
    return log.notes


def _named(node: Node) -> str:
    return f"`{' + '.join(phases_of(node))}`"


def _what_is_kept(subplan: Subplan, node: Node) -> str:
    inputs = " and ".join(f"`{source.spec.name}`" for source in subplan.sources)
    partition = f"each {' and '.join(f'`{name}`' for name in subplan.partitions) or 'file'} of {inputs}"
    if isinstance(node, Sink):
        return f"the bins of `{node.spec.name}` stay as they are for {partition} that is unchanged"
    what = "partial result" if subplan.members[node.id].is_merged else "result"
    return f"the {what} of {_named(node)} is kept for {partition}" + ", if it has far fewer rows" * subplan.must_shrink


def _what_voids(subplan: Subplan) -> str:
    needed = subplan.plan.upstream(*subplan.members)
    nodes = [node for node in subplan.plan.nodes if node.id in needed]
    parts = list(walk(*(value for node in nodes for value in expressions_in(node))))
    pruning = pruning_parameters(nodes)
    causes = [f"`{node.spec.name}`" for node in nodes if isinstance(node, Source) and node not in subplan.sources]
    causes += [f"param `{part.name}`" for part in parts if isinstance(part, Param) and part.name not in pruning]
    causes += [part.function.module for part in parts if isinstance(part, PythonCall)]
    return f"; a change to {' or '.join(dict.fromkeys(causes))} voids that" if causes else ""
