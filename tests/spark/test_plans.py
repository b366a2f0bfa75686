"""An unfolded plan and seeded random pipelines give on Spark what they give everywhere."""

from collections import Counter

import pytest

from tests.random.generator import seeded_cases
from tests.random.laws import check_case
from tests.spark.running import configured, run_on_spark, saved
from tests.support import ROOT, written_tables


def test_unfolded_jobs_hand_over_through_files(quick, tmp_path):
    example = ROOT / "samples" / "telecom"
    report = run_on_spark(quick, example / "pipeline.fold", {"out": tmp_path}, folded=False)
    assert written_tables(tmp_path) == written_tables(example / "expected")
    assert [bool(job.rows_handed_over and job.bytes_handed_over) for job in report.jobs] == [True, True, False]


def test_random_pipelines(quick):
    endings = Counter(check_case(case, "spark").ending for case in seeded_cases(20, 1))
    assert endings["rows"] >= 8


@pytest.mark.parametrize(
    ("chain", "inputs"),
    [
        ("a -> join b on k else drop -> join c on k else null", 3),
        ("a -> reduce by k { x = sum(x) } -> join sums on k else drop", 2),
        ("a -> window by k order by x { take 2 } -> join sums on k else null -> reduce by k, y { n = count() }", 2),
        ("a -> reduce by k { y = sum(x) } -> union sums -> reduce by k { y = sum(y) }", 2),
        ("a -> reduce by k { x = sum(x) } -> map { set j = k } -> join b on j = k else drop -> reduce by j, y {}", 2),
        ("a -> join copied on k else drop -> reduce by j { n = count() }", 2),
    ],
)
def test_a_shared_shuffle_is_one_exchange_for_each_input(quick, tmp_path, chain, inputs):
    if "union" in chain and tuple(map(int, quick.version.split(".")[:2])) < (4, 1):
        pytest.skip("this Spark forgets how a union's rows are partitioned")
    columns = {"a": "x", "b": "y", "c": "z"}
    text = "".join(f'{name} = read csv("{name}.csv") {{ k: int, {value}: int }}\n' for name, value in columns.items())
    text += "sums = b -> reduce by k { y = sum(y) }\ncopied = b -> map { set j = k }\n"
    rows = "".join(f"{n % 30},{n}\n" for n in range(60))
    files = {f"{name}.csv": f"k,{value}\n{rows}" for name, value in columns.items()}
    with configured(quick, {"spark.sql.files.maxPartitionBytes": "200", "spark.sql.autoBroadcastJoinThreshold": "-1"}):
        report = run_on_spark(quick, saved(tmp_path, f'{text}{chain} -> write csv("out.csv")', files))
    quick.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    plan = quick._jsparkSession.sharedState().statusStore().executionsList().last().physicalPlanDescription()
    assert (len(report.jobs), plan.count("Exchange ")) == (1, inputs)


@pytest.mark.parametrize(
    ("window", "operator"),
    [
        ("by k order by x desc { take 2 }", "WindowGroupLimit"),
        ("by k order by x { set n = row_number(); filter n < 3 }", "WindowGroupLimit"),
        ("by k order by x { filter rank() == 1 }", "WindowGroupLimit"),
        ("order by x { set n = row_number(); filter n <= 2 }", "TakeOrderedAndProject"),
    ],
)
def test_mappers_keep_only_the_first_rows(quick, tmp_path, window, operator):
    text = f'read csv("a.csv") {{ k: int, x: int }} -> window {window} -> write csv("out.csv")'
    run_on_spark(quick, saved(tmp_path, text, {"a.csv": "k,x\n1,2\n1,3\n"}))
    quick.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    assert (
        operator in quick._jsparkSession.sharedState().statusStore().executionsList().last().physicalPlanDescription()
    )
