"""Folding leaves the samples and workloads with few jobs."""

import pytest

from foldc.check import check_file
from foldc.passes import fold
from foldc.planner import AS_WRITTEN, plan_jobs
from foldc.targets.capabilities import DUCKDB, HADOOP
from tests.support import ROOT


@pytest.mark.parametrize(
    ("folder", "written", "folded"),
    [
        ("samples/telecom", 3, 1),
        ("samples/merge_maps", 3, 1),
        ("samples/fold_tail", 2, 1),
        ("samples/hoist_filters", 2, 2),
        ("samples/sessions", 3, 1),
        ("benchmarks/workloads/reports", 4, 1),
        ("benchmarks/workloads/sessions", 4, 1),
    ],
)
def test_jobs_before_and_after(folder, written, folded):
    plan = check_file(ROOT / folder / "pipeline.fold").plan
    assert len(plan_jobs(plan, HADOOP, AS_WRITTEN).jobs) == written
    assert len(plan_jobs(fold(plan).plan, DUCKDB).jobs) == folded


@pytest.mark.parametrize(
    "branches",
    [
        'sums -> window by k { set n = count() } -> write csv("a.csv")\ntops -> write csv("b.csv")',
        "sums -> union tops -> reduce by k { v = min(v) } -> print",
        "sums -> map { rename total = v } -> join tops on k else drop -> print",
    ],
)
def test_reduces_stay_apart_where_later_phases_share_their_shuffles(tmp_path, branches):
    (tmp_path / "p.fold").write_text(
        'rows = read csv("in.csv") { k: int, v: int }\n'
        "sums = rows -> reduce by k { v = sum(v) }\n"
        f"tops = rows -> reduce by k {{ v = max(v) }}\n{branches}\n"
    )
    assert len(plan_jobs(fold(check_file(tmp_path / "p.fold").plan).plan, HADOOP).jobs) == 1


def test_a_lookup_that_went_after_a_reduce_costs_no_job_before_a_limit(tmp_path):
    (tmp_path / "p.fold").write_text(
        'names = read csv("names.csv") { k: int, name: text }\n'
        'read csv("in.csv") { k: int } -> map { lookup names on k else null }\n'
        "  -> reduce by k, name { n = count() } -> print order by n desc, k limit 3\n"
    )
    assert len(plan_jobs(fold(check_file(tmp_path / "p.fold").plan).plan, HADOOP).jobs) == 1
