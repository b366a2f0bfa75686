"""The samples, the worked cases and seeded random pipelines give on Spark what they give everywhere."""

from collections import Counter

import pytest

from foldc.model.errors import JobError
from tests.random.generator import seeded_cases
from tests.random.laws import check_case
from tests.spark.running import run_on_spark
from tests.support import EXAMPLES, FAILING_EXAMPLES, ROOT, written_tables


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(spark, example, tmp_path):
    run_on_spark(spark, example / "pipeline.fold", {"out": tmp_path})
    assert written_tables(tmp_path) == written_tables(example / "expected")


@pytest.mark.parametrize("example", FAILING_EXAMPLES, ids=lambda example: example.name)
def test_failing_example(spark, example, tmp_path):
    with pytest.raises(JobError) as failure:
        run_on_spark(spark, example / "pipeline.fold", {"out": tmp_path})
    assert [text for text in (example / "error.txt").read_text().splitlines() if text not in str(failure.value)] == []
    assert list(tmp_path.iterdir()) == []


def test_unfolded_jobs_hand_over_through_files(quick, tmp_path):
    example = ROOT / "samples" / "telecom"
    report = run_on_spark(quick, example / "pipeline.fold", {"out": tmp_path}, folded=False)
    assert written_tables(tmp_path) == written_tables(example / "expected")
    assert [bool(job.rows_handed_over and job.bytes_handed_over) for job in report.jobs] == [True, True, False]


def test_random_pipelines(quick):
    endings = Counter(check_case(case, "spark").ending for case in seeded_cases(20, 1))
    assert endings["rows"] >= 8
