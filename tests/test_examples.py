"""Every sample and case gives its expected rows on DuckDB, folded or not."""

import pytest

from foldc.check import check_file
from foldc.model.errors import JobError
from foldc.passes import fold
from foldc.plan.jobs import group_into_jobs
from tests.support import ALL_PASSES, EXAMPLES, FAILING_EXAMPLES, ROOT, run_pipeline, written_tables

folded_or_not = pytest.mark.parametrize("disabled", [[], ALL_PASSES], ids=["folded", "as written"])


@folded_or_not
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_rows(example, disabled, tmp_path):
    run_pipeline(example / "pipeline.fold", {"out": tmp_path}, disabled=disabled)
    assert written_tables(tmp_path) == written_tables(example / "expected")


@folded_or_not
@pytest.mark.parametrize("example", FAILING_EXAMPLES, ids=lambda path: path.name)
def test_failure(example, disabled, tmp_path):
    with pytest.raises(JobError) as failure:
        run_pipeline(example / "pipeline.fold", {"out": tmp_path}, disabled=disabled)
    assert all(part in str(failure.value) for part in (example / "error.txt").read_text().splitlines())
    assert not list(tmp_path.iterdir())


def test_every_sample_has_expected_rows():
    assert {path.parent for path in ROOT.glob("samples/*/pipeline.fold")} <= set(EXAMPLES)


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
    assert (len(group_into_jobs(plan)), len(group_into_jobs(fold(plan).plan))) == (written, folded)
