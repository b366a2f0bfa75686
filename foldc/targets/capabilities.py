"""What each engine can do, and the rules that it adds to the planner's."""

from dataclasses import replace
from functools import partial

from foldc.planner.planning import Target
from foldc.planner.rules import (
    AGGREGATE_IN_MAPPERS,
    AGGREGATE_IN_SCANS,
    BROADCAST_JOINS,
    COMBINE,
    FOLD_SCAN,
    FUSE_CALLS,
    RESTRICT_KEYS,
    SEMI_JOIN_SETS,
    TOP_N,
    UNROLL_JOINS,
)
from foldc.planner.rules.as_of import sort_as_of_joins
from foldc.planner.rules.combine import combine_in_engine
from foldc.planner.rules.fold_scan import project_scans
from foldc.planner.rules.nest_reduces import broadcast_joins

DUCKDB = Target(
    "duckdb",
    rules=(TOP_N, SEMI_JOIN_SETS, RESTRICT_KEYS, UNROLL_JOINS, AGGREGATE_IN_SCANS, FOLD_SCAN, FUSE_CALLS),
    required=(project_scans, combine_in_engine),
    runs_queries=True,
    pushes_join_keys=True,
    chooses_build_side=True,
    has_enums=True,
    has_checkpoints=True,
    spills_holistic_aggregates=False,
)
SPARK = Target(
    "spark",
    can_skip_calls=False,
    rules=(
        replace(BROADCAST_JOINS, apply=partial(broadcast_joins, holds_tables=False)),
        TOP_N,
        AGGREGATE_IN_SCANS,
        FOLD_SCAN,
        FUSE_CALLS,
    ),
    required=(sort_as_of_joins, project_scans, combine_in_engine),
    runs_queries=True,
)
# Its tasks are Python, where a function is quicker to call than its translation is to compute.
HADOOP = Target(
    "hadoop",
    rules=(BROADCAST_JOINS, COMBINE, TOP_N, AGGREGATE_IN_MAPPERS),
    skipped_passes=("inline-calls",),
    required=(sort_as_of_joins,),
)

CAPABILITIES = {target.name: target for target in (DUCKDB, SPARK, HADOOP)}
