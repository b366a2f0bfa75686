"""Mappers aggregate their own rows, so that the shuffle carries one row per key from each.

    [map / reduce sum]      becomes      [map, partial sum / reduce sum]

For `count_distinct`, `median` and `quantile` it carries one row for each key and different value. It leaves `collect`.
"""

from foldc.passes.chains import merges_early_groups
from foldc.passes.legality import why_not_decomposable
from foldc.passes.notes import Log
from foldc.plan.nodes import Reduce
from foldc.planner.planning import Planning


def combine(planning: Planning, log: Log, *, by_values: bool = True) -> None:
    for reduce in planning.plan.nodes:
        if not isinstance(reduce, Reduce) or not planning.is_shuffle(reduce):
            continue
        if merges_early_groups(planning.plan.by_id, reduce):
            continue
        name = f"`{reduce.origin.phase}`"
        obstacles = (why_not_decomposable(each, by_values=by_values) for each in reduce.aggregates)
        if obstacle := next(filter(None, obstacles), None):
            log.declined(reduce.origin.span, f"every row of {name} is shuffled", obstacle)
            continue
        planning.combined.add(reduce.id)
        log.fired(reduce.origin.span, f"{name} aggregates in the mapper too, before the shuffle")


def combine_in_engine(planning: Planning, log: Log) -> None:
    """What a SQL engine does by itself."""
    combine(planning, log, by_values=False)
