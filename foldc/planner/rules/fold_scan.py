"""The mapper's filters and its combiner run inside the loop that parses a text input.

    read -> filter type == "push" -> reduce by date(time) { sum(size) }
    runs as
    scan [type is "push"; sum of size by time cut to the day] -> reduce by date(time) { sum of those sums }

It leaves a filter that only one branch has, and a `collect`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldc.model.pushdown import ScanPredicate
from foldc.passes.branches import branches_of
from foldc.passes.legality import SHARED, Effects, effects_of, impure_obstacle, why_not_cross_all
from foldc.passes.notes import Declined, Log, Obstacle
from foldc.plan.assertions import watches_of
from foldc.plan.editing import Draft
from foldc.plan.expressions import Expression, columns_in, impure_call
from foldc.plan.nodes import Map, Node, Plan, Reduce, Source
from foldc.plan.orders import as_written
from foldc.plan.predicates import field_of, predicates_for
from foldc.plan.steps import Filter, MapStep, expressions_of
from foldc.plan.top_n import top_n_of
from foldc.planner.physical import PushdownSource, RecheckSource
from foldc.planner.planning import Planning
from foldc.planner.pushdown.aggregates import Groups
from foldc.planner.pushdown.derived import Deriver
from foldc.planner.pushdown.pieces import take_explode
from foldc.planner.pushdown.rewriting import scan_groups, scan_rows
from foldc.planner.pushdown.top_n import scan_top_n
from foldc.planner.pushdown.values import Values

_NOT_SIMPLE = Obstacle("a scan only compares a column or field with fixed values of its type")
_UNMERGED = Obstacle("the maps that take its rows were not merged, and so are in several jobs")


def fold_scan(planning: Planning, log: Log) -> None:
    for source in _without_pushdown(planning.plan):
        fold_scan_of(source, planning, log)


def fold_scan_of(source: Source, planning: Planning, log: Log) -> None:
    with planning.editing() as draft:
        watched = _detach_assertions(draft, log, source)
    with planning.editing() as draft:
        deriver = Deriver(draft, source, log)
        conditions, predicates = _take_steps(draft, log, deriver)
    source = deriver.source
    with planning.editing() as draft:
        groups = _groups(draft, log, source)
        if groups:
            scan = scan_groups(draft, source, groups)
        else:
            values = Values(source, draft.new_column)
            scan = scan_rows(draft, values, take_explode(draft, log, values))
        pushdown = scan.pushdown._replace(predicates=predicates, watched=watched, derived=tuple(deriver.derived))
        draft.put(replace(scan, pushdown=pushdown, conditions=conditions))
    if not groups:
        _keep_first_rows(planning, log, source.id)


def _keep_first_rows(planning: Planning, log: Log, id: int) -> None:
    scan = planning.plan.by_id[id]
    if isinstance(scan, PushdownSource) and (found := scan_top_n(planning.plan, scan)):
        consumer, top = found
        with planning.editing() as draft:
            draft.put(replace(scan, pushdown=scan.pushdown._replace(top=top)))
        by = f" for each {', '.join(f'`{key}`' for key in top.keys)}" * bool(top.keys)
        log.fired(consumer.origin.span, f"the scan of `{scan.origin.phase}` keeps only its first rows{by}")


def project_scans(planning: Planning, _: Log) -> None:
    """With or without fold-scan, a scan builds only the columns and fields that are used."""
    for source in _without_pushdown(planning.plan):
        with planning.editing() as draft:
            draft.put(scan_rows(draft, Values(source, draft.new_column)))


def _without_pushdown(plan: Plan) -> list[Source]:
    return [source for source in plan.sources if type(source) is Source and source.spec.format.is_scanned]


def _detach_assertions(draft: Draft, log: Log, source: Source) -> tuple[ScanPredicate, ...]:
    """Moves each branch that the scan can watch to the end of the plan, with a read of its own."""
    watches = watches_of(draft.plan, source)
    for _, (phase, count, sink) in watches:
        for node in (sink, count, phase):
            draft.remove(node)
        again = RecheckSource(
            id=draft.new_id(),
            origin=source.origin,
            inputs=(),
            columns=source.columns,
            spec=source.spec,
            fields=source.fields,
        )
        draft.feed(phase, 0, draft.put(again))
        draft.put(count)
        draft.put(sink)
        message = f"the scan of `{source.origin.phase}` watches the checks of `{sink.origin.phase}`"
        log.fired(sink.origin.span, f"{message}, whose own job reads no rows unless one fails")
    return tuple(dict.fromkeys(predicate for watch in watches for predicate in watch.predicates))


def _take_steps(draft: Draft, log: Log, deriver: Deriver) -> tuple[tuple[Expression, ...], tuple[ScanPredicate, ...]]:
    """Takes filters and derivations in turn, since each can clear the way for the other. Gives the filters."""
    conditions: list[Expression] = []
    predicates: list[ScanPredicate] = []
    while True:
        taken, left = _take_filters(draft, log, deriver.source)
        conditions += taken
        predicates += (each for condition in taken for each in predicates_for(deriver.source, condition) or ())
        if not deriver.take_next(len(predicates)):
            break
    for step, obstacle in left.items():
        log.declined(step.origin.span, f"{log.quote(step)} runs after the scan", obstacle)
    return tuple(conditions), tuple(predicates)


def _take_filters(draft: Draft, log: Log, source: Source) -> tuple[tuple[Expression, ...], dict[Filter, Obstacle]]:
    """Removes the filters that the scan can apply for every branch. Gives their conditions, and the other filters."""
    branches = [dict(_filters_of(source, node)) for node in draft.consumers(source)]
    passing = [{step.condition for step, obstacle in branch.items() if not obstacle} for branch in branches]
    taken: dict[Expression, None] = {}
    left: dict[Filter, Obstacle] = {}
    for step, obstacle in (pair for branch in branches for pair in branch.items()):
        if obstacle := obstacle or _why_not_for_all(step, passing):
            left[step] = obstacle
        else:
            taken[step.condition] = None
            log.fired(step.origin.span, f"{log.quote(step)} runs in the scan of `{source.origin.phase}`")
    for phase in draft.consumers(source):
        if taken and isinstance(phase, Map):
            steps = (step for step in phase.steps if not (isinstance(step, Filter) and step.condition in taken))
            draft.put(replace(phase, steps=tuple(steps)))
    return tuple(taken), left


def _why_not_for_all(step: Filter, passing: Sequence[set[Expression]]) -> Obstacle | None:
    return None if all(step.condition in conditions for conditions in passing) else SHARED


def _filters_of(source: Source, node: Node) -> Iterator[tuple[Filter, Obstacle | None]]:
    """The filters on the source's own columns in one of its consumers, and what keeps each out of the scan."""
    above: list[Effects[MapStep]] = []
    for step in node.steps if isinstance(node, Map) else ():
        if isinstance(step, Filter) and columns_in(step.condition).keys() <= set(source.fields):
            is_simple = predicates_for(source, step.condition)
            yield step, why_not_cross_all(effects_of(step), above) if is_simple else _NOT_SIMPLE
        above.append(effects_of(step))


def _groups(draft: Draft, log: Log, source: Source) -> Groups | None:
    if not _feeds_a_reduce(draft.plan, source):
        return None
    name = f"the scan of `{source.origin.phase}`"
    try:
        branches = branches_of(draft.plan, source)
        top = top_n_of(draft.plan, branches[0].reduce)
        if len(branches) == 1 and top and field_of(source, as_written(top.order)[0].value):
            return None  # It keeps the first rows instead.
        for maps, reduce in branches:
            steps = (*(step for phase in maps for step in phase.steps), *reduce.keys, *reduce.aggregates)
            if call := impure_call(*(value for step in steps for value in expressions_of(step))):
                raise Declined(impure_obstacle(call))
            if any(map(draft.is_private, maps[:-1])):
                raise Declined(_UNMERGED)
        groups = Groups(source, branches, draft.new_column)
    except Declined as declined:
        log.declined(source.origin.span, f"{name} gives rows, not groups", declined.obstacle)
        return None
    for grouped in groups.branches:
        keys, origin = ", ".join(map(str, groups.groupings[groups.grouping_for(grouped)])), grouped.merging.origin
        log.fired(origin.span, f"`{origin.phase}` merges what {name} totals" + f" by {keys}" * bool(keys))
    return groups


def _feeds_a_reduce(plan: Plan, node: Node) -> bool:
    return any(
        isinstance(each, Reduce) or (isinstance(each, Map) and _feeds_a_reduce(plan, each))
        for each in plan.consumers[node.id]
    )
