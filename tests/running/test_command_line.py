import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from foldc.model.errors import JobError
from foldc.model.specs import Parameter
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type
from foldc.runtime.driver.engine import Workflow
from foldc.runtime.driver.jobs import Job
from foldc.runtime.driver.main import main as program_main
from foldc.runtime.driver.options import RunOptions, byte_size
from foldc.runtime.engines.duckdb.engine import DuckBackend
from foldc.runtime.engines.duckdb.session import variable_name
from tests.running.programs import execute_on_duckdb, pipeline_of, prepare_sample, run_sample
from tests.running.sample_job import JOBS, PIPELINE


def main(folder, *arguments, pipeline=PIPELINE, jobs=JOBS):
    return program_main(Workflow(DuckBackend, pipeline, jobs), str(folder / "sample_job.py"), arguments)


def test_a_run_prints_rows_sums_up_and_reports(tmp_path, capsys, monkeypatch):
    prepare_sample(tmp_path, rows=2)
    monkeypatch.chdir(tmp_path)
    assert main(tmp_path, "--report", "report.json", pipeline=PIPELINE._replace(through_files=True)) == 0
    printed, summary = capsys.readouterr()
    assert printed == "n,version,bin\n0,1,1\n1,1,2\n"
    report = json.loads((tmp_path / "report.json").read_text())
    between = report["jobs"][0]["bytes_handed_over"]
    assert between > 0 and [job["rows_handed_over"] for job in report["jobs"]] == [2, 0]
    assert report["outputs"][0] == {"name": "file", "path": str(tmp_path / "out/file.csv"), "rows": 2}
    assert summary.rpartition(", ")[0].splitlines() == [
        "wrote 2 rows to out/file.csv",
        "wrote 2 rows to out/folder",
        "wrote 2 rows to out/bins",
        "printed 2 rows",
        "rejected 1 row of numbers to out/rejects.csv",
        f"2 jobs, 4 outputs, {between:,} bytes written between jobs",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "verison=2"], "no param `verison`; did you mean `version`?"),
        (["--set", "zzz=2"], "its params are version, mode, out, need, rounds"),
        (["--set", "version=1.5"], 'param `version`: "1.5" is not an int\n'),
        (["--set", "version"], "--set takes NAME=VALUE"),
        (["--set", "mode=\udcff"], "is not UTF-8 text"),
        (["--set", "rounds=4"], "`rounds` was compiled in as 3; compile again with --set rounds=4"),
        (["--set", "rounds=3"], "sample.fold needs --set need=<date>"),
        (["--set", "need=2026-01-01", "--set", "out="], "param `out` is an empty path"),
        (["--base", "nowhere"], "--base nowhere is not a folder"),
    ],
)
def test_misuse_exits_with_2(tmp_path, capsys, arguments, message):
    prepare_sample(tmp_path)
    parameters = (*PIPELINE.parameters, Parameter("need", DATE))
    pipeline = PIPELINE._replace(parameters=parameters, compiled_in=(("rounds", "3"),))
    assert main(tmp_path, *arguments, pipeline=pipeline) == 2
    assert message in capsys.readouterr().err


def test_errors_cannot_drive_the_terminal(tmp_path, capsys):
    jobs = [Job(lambda run: run.refuse("SELECT 'a\x1b[2Jb'"), "check")]
    assert main(tmp_path, pipeline=pipeline_of(), jobs=jobs) == 1
    assert capsys.readouterr().err == "error: a\\x1b[2Jb\n"


def test_an_output_under_a_name_that_is_not_utf8_is_refused(tmp_path, capsys):
    prepare_sample(tmp_path / "\udcff")
    assert main(tmp_path / "\udcff") == 1
    assert "only paths that are UTF-8" in capsys.readouterr().err


def test_sizes():
    assert [byte_size(text) for text in ("500MB", "1.5g", "2 GiB")] == [500_000_000, 1_500_000_000, 2 * 2**30]


def query(folder, sql, parameters=(), **options):
    rows = []
    job = Job(lambda run: rows.extend(run.execute(sql)), "tally")
    execute_on_duckdb(pipeline_of(parameters=parameters), [job], RunOptions(base=str(folder), **options))
    return rows


def test_params_reach_sql_typed_and_as_text(tmp_path):
    cases = [
        ("n", INT, "-9223372036854775808", -(2**63)),
        ("N", TEXT, "'); DROP --\n\"{x}\0", "'); DROP --\n\"{x}\0"),
        ('a "b"', FLOAT, "-inf", float("-inf")),
        ("d", decimal_type(38, 2), "0.1", Decimal("0.10")),
        ("b", BOOL, "yes", True),
        ("day", DATE, "1 Mar 2026", date(2026, 3, 1)),
        ("at", TIMESTAMP, "2026-03-01T10:00+01:00", datetime(2026, 3, 1, 9)),
    ]
    parameters = tuple(Parameter(name, type, default=text) for name, type, text, _ in cases)
    sql = "SELECT " + ", ".join(f"getvariable('{variable_name(parameters, p.name)}')" for p in parameters)
    assert query(tmp_path, sql, parameters) == [tuple(value for *_, value in cases)]


def test_threads_and_memory_reach_the_engine(tmp_path):
    sql = "SELECT current_setting('threads'), current_setting('memory_limit'), current_setting('TimeZone')"
    assert query(tmp_path, sql, threads=1, memory=2**28) == [(1, "256.0 MiB", "UTC")]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT error('foldc: phase p: two\nlines foldc: kept')", r"^phase p: two\nlines foldc: kept$"),
        (
            "SELECT 9223372036854775807 + 1",
            r"^job tally: overflow: 9223372036854775808 does not fit an int, in \d+ \+ 1$",
        ),
        ("SELECT CAST('foldc: x' AS INT)", r"^job tally: Could not convert[^\n]*$"),
        ("SELECT list(range) FROM range(50000000)", r"^job tally: out of memory[^\n]*--memory[^\n]*$"),
    ],
)
def test_engine_errors_are_plain_messages(tmp_path, sql, message):
    with pytest.raises(JobError, match=message):
        query(tmp_path, sql, memory=30_000_000)


def test_refuse_fails_only_if_its_query_has_a_row(tmp_path):
    def body(run):
        run.refuse("SELECT 'first' WHERE false")
        run.refuse("SELECT 'second'")

    with pytest.raises(JobError, match=r"^second$"):
        execute_on_duckdb(pipeline_of(), [Job(body, "check")], RunOptions(base=str(tmp_path)))


@pytest.mark.parametrize("through_files", [False, True])
def test_a_dataset_lives_as_long_as_a_stream_needs_it_and_no_longer(tmp_path, through_files):
    seen = []
    listing = "SELECT table_name FROM information_schema.tables"
    jobs = [
        Job(lambda run: run.hand_over("a", "SELECT 1 AS x"), "1", gives=("a",)),
        Job(lambda run: run.hand_over("b", "FROM a", stream=True), "2", needs=("a",), gives=("b",), streams=("b",)),
        Job(lambda run: run.hand_over("c", "FROM b", stream=True), "3", needs=("b",), gives=("c",), streams=("c",)),
        Job(lambda run: None, "4"),
        Job(lambda run: seen.append(run.execute("FROM c")), "5", needs=("c",)),
        Job(lambda run: seen.append(run.execute(listing)), "6"),
    ]
    execute_on_duckdb(pipeline_of(through_files=through_files), jobs, RunOptions(base=str(tmp_path)))
    assert seen == [[(1,)], []]


def test_nan_survives_a_hand_over_through_a_file(tmp_path):
    seen = []
    jobs = [
        Job(lambda run: run.hand_over("a", "SELECT unnest(['nan', '-1.5']::DOUBLE[]) AS x"), "1", gives=("a",)),
        Job(lambda run: seen.extend(run.execute("SELECT x::VARCHAR FROM a WHERE x > 5")), "2", needs=("a",)),
    ]
    execute_on_duckdb(pipeline_of(through_files=True), jobs, RunOptions(base=str(tmp_path)))
    assert seen == [("nan",)]


def test_a_run_that_calls_no_function_imports_nothing_slow(tmp_path):
    prepare_sample(tmp_path)
    (tmp_path / "numbers.csv").write_text("n\n1\n")
    run = run_sample(tmp_path, environment={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "duckdb" in imported and not imported & {"pyarrow", "numpy", "multiprocessing", "subprocess"}
