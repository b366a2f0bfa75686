"""A window that uses only the first rows of each key gets only those from each mapper.

    [map / window by k { take 3 }]      becomes      [map, first 3 of each k / window by k { take 3 }]

It leaves `window by k { set share = x / sum(x); take 3 }`, whose sum needs the other rows too.
"""

from foldc.passes.notes import Log
from foldc.plan.dataflow import needed_before, steps_of
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Column
from foldc.plan.nodes import Join, Map, Plan, Source, Window
from foldc.plan.steps import defined_by
from foldc.plan.top_n import top_n_of
from foldc.planner.materialization import is_cheap_to_reread
from foldc.planner.physical import PushdownSource
from foldc.planner.planning import Planning


def top_n(planning: Planning, log: Log) -> None:
    for window in planning.plan.nodes:
        if isinstance(window, Window) and planning.is_shuffle(window) and (top := top_n_of(planning.plan, window)):
            planning.tops[window.id] = top
            rows = describe_expression(top.count) + " for each key" * bool(top.keys) + ", with ties" * top.with_ties
            log.fired(window.origin.span, f"each mapper sends `{window.origin.phase}` only its first rows: {rows}")


def source_of_keys(plan: Plan, window: Window) -> tuple[Source, tuple[Column, ...]] | None:
    """The input whose columns decide a window's keys, unless its scan keeps the first rows already."""
    node, wanted = plan.by_id[window.inputs[0]], dict.fromkeys(window.keys)
    while isinstance(node, Map | Join):
        side = 0
        if isinstance(node, Join) and wanted.keys() <= (added := dict(node.added)).keys():
            side, wanted = 1, dict.fromkeys(added[column] for column in wanted)
        for step in reversed(steps_of(node)):
            if not wanted.keys().isdisjoint(defined_by(step)):
                wanted = needed_before([step], wanted)
        node = plan.by_id[node.inputs[side]]
    if not isinstance(node, Source) or not wanted or not wanted.keys() <= set(node.fields):
        return None
    is_fit = not node.pushdown.top if isinstance(node, PushdownSource) else is_cheap_to_reread(node)
    return (node, tuple(wanted)) if is_fit else None
