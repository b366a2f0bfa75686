"""The planner's rules, which decide where nodes run. Unlike the passes, some are only for certain engines."""

from functools import partial

from foldc.planner.planning import Rule
from foldc.planner.rules.aggregate_joins import aggregate_before_joins
from foldc.planner.rules.combine_in_reducers import combine_in_reducers
from foldc.planner.rules.fold_scan import fold_scan
from foldc.planner.rules.fold_tail import fold_tail
from foldc.planner.rules.fuse_calls import fuse_calls
from foldc.planner.rules.hoist_filters import hoist_filters
from foldc.planner.rules.nest_reduces import broadcast_joins, unroll_joins
from foldc.planner.rules.restrict_keys import restrict_keys
from foldc.planner.rules.reuse_shuffle import reuse_shuffle
from foldc.planner.rules.semi_join_sets import semi_join_sets
from foldc.planner.rules.share_scan import share_scan
from foldc.planner.rules.stream_unions import stream_unions
from foldc.planner.rules.top_n import top_n

# These form the jobs of every target.
JOB_RULES = (
    Rule("merge-maps", stream_unions, "a union"),
    Rule("fold-tail", fold_tail, "a map phase that ends a chain after a reduce"),
    Rule("reuse-shuffle", reuse_shuffle, "a reduce, window or join after another"),
    Rule("hoist-filters", hoist_filters, "a filter between two reduces"),
)
COMBINE = Rule("combine", combine_in_reducers, "a reduce with a shuffle of its own, and no early aggregate")
TOP_N = Rule("top-n", top_n, "a window with a `take`, or a filter on `row_number()` or `rank()`")
RESTRICT_KEYS = Rule(
    "restrict-keys", restrict_keys, "a reduce or window whose rows are joined or looked up by its keys", cuts_jobs=True
)
SEMI_JOIN_SETS = Rule("semi-join-sets", semi_join_sets, "an `intersect` or `except`", cuts_jobs=True)
UNROLL_JOINS = Rule("nest-reduces", unroll_joins, "a reduce after a join without keys", cuts_jobs=True)
BROADCAST_JOINS = Rule("nest-reduces", broadcast_joins, UNROLL_JOINS.needs, cuts_jobs=True)
AGGREGATE_IN_MAPPERS = Rule("aggregate-early", aggregate_before_joins, "a lookup or join just before a reduce")
AGGREGATE_IN_SCANS = Rule(
    "aggregate-early", partial(aggregate_before_joins, only_in_scans=True), AGGREGATE_IN_MAPPERS.needs
)
FOLD_SCAN = Rule("fold-scan", fold_scan, "a filter or reduce straight after a CSV, JSON or lines input")
FUSE_CALLS = Rule("fuse-calls", fuse_calls, "two calls in one phase that stay Python")
SHARE_SCAN = Rule(
    "share-scan", share_scan, "an input or mapper, not a reducer, that several branches take other than as a table"
)
RULES = (
    *JOB_RULES,
    COMBINE,
    TOP_N,
    SEMI_JOIN_SETS,
    RESTRICT_KEYS,
    UNROLL_JOINS,
    AGGREGATE_IN_MAPPERS,
    FOLD_SCAN,
    FUSE_CALLS,
    SHARE_SCAN,
)
