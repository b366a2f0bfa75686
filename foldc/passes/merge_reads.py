"""Two reads of the same files become one, with the columns of both, so that share-scan can read them once.

    read "a.csv" { x } -> reduce;  read "a.csv" { y } -> reduce      becomes      read "a.csv" { x, y } -> both reduces

It leaves a read whose rows would have to be stored for a later job, which costs more than reading them again.
"""

from dataclasses import replace

from foldc.model.specs import Input
from foldc.passes.branches import Branch, branches_of
from foldc.passes.notes import Declined, Log, Obstacle
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Ref, substitute
from foldc.plan.nodes import Plan, Source, tables_of
from foldc.plan.steps import with_expressions


def merge_reads(draft: Draft, log: Log) -> None:
    sources = draft.plan.sources
    for index, second in enumerate(sources):
        for first in (source for source in sources[:index] if _name_the_same(source.spec, second.spec)):
            ours, theirs = f"`{second.origin.phase}`", f"`{first.origin.phase}`"
            if obstacle := _why_not_alike(first.spec, second.spec) or _why_not_cheaper(draft.plan, first, second):
                log.declined(second.origin.span, f"{ours} reads the files of {theirs} again", obstacle)
                continue
            _merge(draft, first, second)
            log.fired(second.origin.span, f"{ours} takes its rows from the read of {theirs}")
            return


def _name_the_same(first: Input, second: Input) -> bool:
    """Options tell apart the tables of one file, or the versions of one table."""
    return first.path == second.path and first.format.templates == second.format.templates


def _why_not_alike(first: Input, second: Input) -> Obstacle | None:
    if first.rejects is not None or second.rejects is not None:
        return Obstacle("which rows are rejected depends on the read")
    if first._replace(name=second.name, columns=second.columns) != second:
        return Obstacle("their options differ")
    if first.columns == second.columns:
        return None
    if first.format.by_position or None in (*first.columns, *second.columns):
        return Obstacle("their columns are told by position, and differ", "declare the same columns in both")
    declared = {column for column in (*first.columns, *second.columns) if column}
    names = {name.casefold() for name, _ in declared} | {*filter(None, [first.source and first.source.casefold()])}
    if len(names) < len(declared) + bool(first.source):
        return Obstacle("they declare one column in two ways")
    if any(f"{name}_2" in names for name in names):
        return Obstacle("they may mean two columns of one name")
    return None


def _why_not_cheaper(plan: Plan, *sources: Source) -> Obstacle | None:
    try:
        branches = branches_of(plan, *sources)
    except Declined as refusal:
        return refusal.obstacle
    awaited = {table for branch in branches for phase in branch.maps for table in tables_of(phase)}
    for node in reversed(plan.nodes):
        if node.id in awaited:
            awaited.update(node.inputs, tables_of(node))
    if any(source.id in awaited for source in sources):
        return Obstacle("a lookup in one must wait for the result of the other")
    return None


def _merge(draft: Draft, first: Source, second: Source) -> None:
    ours = {name: column for column, name in first.names.items()}
    theirs = second.names
    same: dict[Column, Expression] = {column: Ref(ours[name]) for column, name in theirs.items() if name in ours}
    added = [column for column in theirs if column not in same]
    for branch in branches_of(draft.plan, second):
        _substitute(draft, branch, same)
    for consumer in draft.consumers(second):
        draft.feed(consumer, 0, first)
    draft.remove(second)
    # The `source` column stays last.
    cut = len(first.fields) - bool(first.spec.source)
    spec = first.spec._replace(columns=(*first.spec.columns, *((theirs[column], column.type) for column in added)))
    draft.put(replace(first, spec=spec, fields=(*first.fields[:cut], *added, *first.fields[cut:])))


def _substitute(draft: Draft, branch: Branch, values: dict[Column, Expression]) -> None:
    def change(expression: Expression) -> Expression:
        return substitute(expression, values)

    for phase in branch.maps:
        draft.put(replace(phase, steps=tuple(with_expressions(step, change) for step in phase.steps)))
    keys = tuple(with_expressions(key, change) for key in branch.reduce.keys)
    aggregates = tuple(with_expressions(each, change) for each in branch.reduce.aggregates)
    draft.put(replace(branch.reduce, keys=keys, aggregates=aggregates))
