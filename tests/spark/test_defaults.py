"""Where Spark's own habits differ from the language, or a cluster's settings could change a result."""

from contextlib import closing

import pytest

from foldc.check import check_file
from foldc.model.errors import JobError
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.run import execute
from foldc.runtime.engines.spark.session import Cluster, spark_setting
from foldc.targets import generate
from tests.spark.running import configured, printed_on_spark, saved

ROWS = 'read csv("in.csv") { n: int, s: text }'
DATA = {"in.csv": 'n,s\n-7,٣\n0,""\n,é\n2,\n'}
UNHELPFUL_SETTINGS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "America/Los_Angeles",
    "spark.sql.parser.escapedStringLiterals": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "true",
    "spark.sql.files.maxRecordsPerFile": "1",
}
LOGGING = """
import os

def log(name, value):
    with open(os.path.join(os.path.dirname(__file__), name), "a") as file:
        print(value, file=file)

def seen(n: int | None) -> int | None:
    log("seen.log", n)
    return n

def inverse(n: int) -> float:
    log("inverse.log", n)
    return 1 / n
"""


def test_values_follow_the_language_whatever_the_session_says(spark, tmp_path):
    text = f"""param note: text
    {ROWS} -> map {{
      set rest = n % 2, half = n // 2, word = matches(s, r'^\\w$'), tag = concat("${{env:HOME}}", note)
      set at = timestamp("2026-03-08 03:30:00+01:00"), N2 = n
      rename S2 = s
    }} -> print order by n"""
    with configured(spark, UNHELPFUL_SETTINGS):
        lines = printed_on_spark(spark, tmp_path, text, DATA, {"note": "'\\😀 :param_0 ${env:HOME}"})
        assert {key: spark.conf.get(key) for key in UNHELPFUL_SETTINGS} == UNHELPFUL_SETTINGS
    same = "${env:HOME}'\\😀 :param_0 ${env:HOME},2026-03-08 02:30:00"
    assert lines == [
        "n,S2,rest,half,word,tag,at,N2",
        f"-7,٣,1,-4,false,{same},-7",
        f'0,"",0,0,false,{same},0',
        f"2,,0,1,,{same},2",
        f",é,,,false,{same},",
    ]
    assert spark.catalog.listTables() == []


def test_overflow_fails_in_plain_words(quick, tmp_path):
    with configured(quick, UNHELPFUL_SETTINGS), pytest.raises(JobError, match="overflow") as failure:
        printed_on_spark(quick, tmp_path, f"{ROWS} -> map {{ set m = n * 9223372036854775807 }} -> print", DATA)
    assert "ansi" not in str(failure.value)


def test_constants_that_no_row_reaches_do_not_fail(spark, tmp_path):
    text = f"param big: int\n{ROWS} -> map {{ filter n > 5; set m = big + 1, q = 1 // (big - big) }} -> print"
    assert printed_on_spark(spark, tmp_path, text, DATA, {"big": 2**63 - 1}) == ["n,s,m,q"]
    with pytest.raises(JobError, match="overflow"):
        printed_on_spark(
            spark,
            tmp_path,
            text.replace("n > 5", "n > 0").replace(", q = 1 // (big - big)", ""),
            DATA,
            {"big": 2**63 - 1},
        )


@pytest.mark.parametrize("count", [2, 10**9, 2**63 - 1])
def test_a_limit_of_any_size_keeps_the_first_rows(spark, tmp_path, count):
    text = f"param count: int\n{ROWS} -> map {{ select n }} -> print order by n desc limit count"
    assert printed_on_spark(spark, tmp_path, text, DATA, {"count": count}) == ["n", *["2", "0", "-7", '""'][:count]]


def test_calls_are_neither_repeated_nor_moved_ahead_of_their_guards(spark, tmp_path):
    text = f"""import seen from "f.py"
    import pure inverse from "f.py"
    rows = {ROWS} -> map {{ set m = seen(n) }}
    rows -> map {{ filter m != 0; set x = inverse(m); filter x > -1 and x < 1; set y = x + x; select y }} -> print
    rows -> write csv("sorted") order by m"""
    assert sorted(printed_on_spark(spark, tmp_path, text, {**DATA, "f.py": LOGGING})) == [
        "-0.2857142857142857",
        "1.0",
        "y",
    ]
    assert sorted((tmp_path / "seen.log").read_text().split()) == ["-7", "0", "2", "None"]
    assert sorted((tmp_path / "inverse.log").read_text().split()) == ["-7", "2"]


def test_an_exception_shows_the_phase_the_arguments_and_the_users_traceback(quick, tmp_path):
    text = f'import pure inverse from "f.py"\n{ROWS} -> map turn {{ set x = inverse(n) }} -> print'
    with pytest.raises(JobError) as failure:
        printed_on_spark(quick, tmp_path, text, {**DATA, "f.py": LOGGING})
    assert str(failure.value).startswith("phase turn (p.fold:2): inverse(0) raised ZeroDivisionError\n")
    assert "return 1 / n" in str(failure.value)
    assert "pyspark" not in str(failure.value)


@pytest.mark.parametrize(("largest", "is_broadcast"), [(1000, True), (10, False)])
def test_a_lookup_table_is_broadcast_unless_it_is_large(quick, tmp_path, monkeypatch, largest, is_broadcast):
    monkeypatch.setattr(Cluster, "largest_broadcast", lambda _: largest)
    text = f't = read csv("t.csv") {{ n: int, name: text }}\n{ROWS} -> map {{ lookup t on n else drop }} -> print'
    with configured(quick, {"spark.sql.autoBroadcastJoinThreshold": "-1"}):
        assert printed_on_spark(quick, tmp_path, text, {**DATA, "t.csv": "n,name\n2,two\n"}) == ["n,s,name", "2,,two"]
    quick.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    executions = quick._jsparkSession.sharedState().statusStore().executionsList()
    plans = [executions.apply(place).physicalPlanDescription() for place in range(executions.size())[-8:]]
    assert ("BroadcastHashJoin" in [plan for plan in plans if "Join" in plan][-1]) == is_broadcast


def test_a_session_that_the_job_only_joined_goes_on(quick, tmp_path):
    with configured(quick, UNHELPFUL_SETTINGS):
        assert printed_on_spark(None, tmp_path, f"{ROWS} -> reduce {{ rows = count() }} -> print", DATA)[1] == "4"
        assert quick.sql("SELECT current_timezone()").first()[0] == "America/Los_Angeles"


def test_a_running_sum_fails_if_any_total_overflows(quick, tmp_path):
    text = 'read csv("in.csv") { i: int, n: int } -> window order by i { set t = running_sum(n) } -> print order by i'
    fitting = f"i,n\n1,{2**63 - 1}\n2,-1\n3,1\n"
    assert printed_on_spark(quick, tmp_path, text, {"in.csv": fitting})[-1] == f"3,1,{2**63 - 1}"
    with pytest.raises(JobError, match="overflow"):
        printed_on_spark(quick, tmp_path, text, {"in.csv": fitting + "4,1\n5,-9\n"})


def test_stored_rows_can_be_united_with_themselves_and_stored_again(quick, tmp_path):
    text = """
    kept = read lines("in.txt") -> reduce by line { } -> map { filter contains(line, "a") }
    again = kept
    twice = kept -> union again
    known = twice
    twice -> map { lookup known on line } -> print
    """
    program = generate(check_file(saved(tmp_path, text, {"in.txt": "a\nb\n"})).plan, "spark").load()
    report = execute(program, RunOptions(str(tmp_path)))
    assert [output.rows for output in report.outputs] == [2]


def test_tuning_gives_way_to_the_session_and_ends_with_the_run(spark, tmp_path):
    given, unset = "spark.sql.maxConcurrentOutputFileWriters", "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold"
    workflow = generate(check_file(saved(tmp_path, f"{ROWS} -> print", DATA)).plan, "spark").load()
    cluster = Cluster(workflow.pipeline, None)
    with spark_setting(spark, given, "3"), closing(cluster):
        assert [cluster.spark.conf.get(key, None) for key in (given, unset)] == ["3", "64MB"]
    assert spark.conf.get(unset, None) is None
