"""A window that uses only the first rows of each key gets only those from each mapper.

    [map / window by k { take 3 }]      becomes      [map, first 3 of each k / window by k { take 3 }]

It leaves `window by k { set share = x / sum(x); take 3 }`, whose sum needs the other rows too.
"""

from foldc.passes.notes import Log
from foldc.plan.describe import describe_expression
from foldc.plan.nodes import Window
from foldc.plan.top_n import top_n_of
from foldc.planner.planning import Planning


def top_n(planning: Planning, log: Log) -> None:
    for window in planning.plan.nodes:
        if isinstance(window, Window) and planning.is_shuffle(window) and (top := top_n_of(planning.plan, window)):
            planning.tops[window.id] = top
            rows = describe_expression(top.count) + " for each key" * bool(top.keys) + ", with ties" * top.with_ties
            log.fired(window.origin.span, f"each mapper sends `{window.origin.phase}` only its first rows: {rows}")
