"""Spark writes the bytes and the layout that DuckDB does, at local paths and at URIs."""

import gzip
import json
import os
import re

import pyarrow
import pyarrow.parquet
import pytest

from foldc.model.errors import JobError
from tests.spark.running import PLAIN_REMOTE, REMOTE, configured, printed_on_spark, run_on_spark, saved
from tests.support import run_pipeline

AWKWARD = (
    "n,name,x,at\n"
    '1,"",-0.0,2026-03-01 09:30:00.5\n2,,1e22,\n3," a,""b"" #é ",nan,0001-01-01\n'
    f'4,"a/../%=\tb",0.1,\n5,{"long" * 40},,\n6,__HIVE_DEFAULT_PARTITION__,,\n7,"",2,\n'
)
EVERY_KIND = """
param out: path
rows = read csv("in.csv") { n: int, name: text, x: float, at: timestamp } -> map { set words = split(name, " ") }
rows -> write csv("{out}/one.csv", separator = "-") order by n desc
rows -> write jsonl("{out}/packed.jsonl.zst") order by n
rows -> write parquet("{out}/one.parquet") order by n
rows -> write csv("{out}/bins") bin by name order by n desc
rows -> map { set odd = n % 2 } -> write parquet("{out}/typed bins") bin by odd order by n
rows -> map { select name } -> write csv("{out}/parts") order by name limit 9
rows -> map { select name, at } -> write csv("{out}/nulls.csv") order by name, at
rows -> map { filter n > 9 } -> write csv("{out}/header.csv.gz")
rows -> map { filter n > 9 } -> write csv("{out}/mark.csv", spreadsheet = true, header = false)
rows -> map { filter n > 9 } -> write parquet("{out}/no parts")
"""
COPY = """
param source: path
param out: path
read csv("{source}") { n: int } -> map { set m = 6 // n } -> write csv("{out}")
"""


def contents(folder):
    def content(file):
        if file.suffix == ".parquet":
            table = pyarrow.parquet.read_table(file)
            return repr(table.to_pylist()), [str(field.type).partition("<")[0] for field in table.schema]
        if file.suffix == ".zst":
            return pyarrow.input_stream(file).read()
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()

    return {str(path.relative_to(folder)): path.is_file() and content(path) for path in folder.rglob("*")}


def unmarked_contents(folder):
    """At a URI, each part's name and the manifest bear the mark of the run."""
    found = {re.sub("-[0-9a-f]{24}", "", name): content for name, content in contents(folder).items()}
    return {name: json.loads(content)["rows"] if "_SUCCESS" in name else content for name, content in found.items()}


@pytest.mark.parametrize("scheme", ["", REMOTE])
def test_the_same_files_as_on_duckdb(spark, tmp_path, scheme):
    pipeline = saved(tmp_path, EVERY_KIND, {"in.csv": AWKWARD})
    expected = run_pipeline(pipeline, {"out": tmp_path / "duckdb"})
    report = run_on_spark(spark, pipeline, {"out": f"{scheme}{tmp_path}/spark [1] %20"})
    assert unmarked_contents(tmp_path / "spark [1] %20") == unmarked_contents(tmp_path / "duckdb")
    assert [output.rows for output in report.outputs] == [output.rows for output in expected.outputs]


def test_parts_from_many_tasks_each_have_a_header_and_keep_their_order(quick, tmp_path):
    text = 'rows = read csv("in.csv") { n: int } -> map { set odd = n % 2 }\n'
    text += 'rows -> write csv("bins") bin by odd order by n desc\nrows -> write csv("parts") order by n\n'
    text += 'rows -> write jsonl("lines") bin by odd order by n\nrows -> write csv("one.csv") order by n'
    numbers = [n * 7 % 100 for n in range(100)]
    with configured(quick, {"spark.sql.shuffle.partitions": "4", "spark.sql.files.maxPartitionBytes": "200"}):
        run_on_spark(quick, saved(tmp_path, text, {"in.csv": "n\n" + "".join(f"{n}\n" for n in numbers)}))

    def numbers_in(folder):
        parts = [part.read_text().splitlines() for part in sorted((tmp_path / folder).glob("part-*"))]
        assert len(parts) > 1
        if "lines" in folder:
            return [json.loads(line)["n"] for part in parts for line in part]
        assert {part[0] for part in parts} == {"n,odd"}
        return [int(line.partition(",")[0]) for part in parts for line in part[1:]]

    assert numbers_in("bins/odd=1") == list(range(99, 0, -2))
    assert numbers_in("lines/odd=0") == list(range(0, 100, 2))
    assert numbers_in("parts") == list(range(100))
    assert (tmp_path / "one.csv").read_text().split() == ["n,odd", *(f"{n},{n % 2}" for n in range(100))]


def test_the_work_after_one_large_compressed_file_is_spread(quick, tmp_path):
    content = gzip.compress("".join(f"{n * 7919 % 200_000}\n" for n in range(200_000)).encode())
    text = 'read lines("in.gz") -> write csv("parts") order by line'
    with configured(quick, {"spark.sql.shuffle.partitions": "4"}):
        run_on_spark(quick, saved(tmp_path, text, {"in.gz": content}))
    assert len(list((tmp_path / "parts").glob("part-*"))) == 4


@pytest.mark.parametrize("scheme", ["", REMOTE])
def test_a_statement_that_runs_again_leaves_no_earlier_part(quick, tmp_path, scheme):
    text = f"""read csv("in.csv") {{ name: text }} -> reduce {{ n = count() }}
      -> write csv("{scheme}{tmp_path}/out") bin by n"""
    with configured(quick, {"spark.sql.files.maxPartitionBytes": "200"}):
        run_on_spark(quick, saved(tmp_path, text, {"in.csv": 'name\nx\n"' + "y\n" * 200 + '"\n'}))
    assert sorted(unmarked_contents(tmp_path / "out")) == ["_SUCCESS", "n=2", "n=2/part-0.csv"]


def test_a_folder_at_a_uri_is_replaced_whole_or_not_at_all(quick, tmp_path):
    pipeline = saved(tmp_path, COPY, {"in/a/1.csv": "n\n1\n", "in/b/c/2.csv": "n\n2\n", "in/0.csv": "n\n0\n"})
    out = tmp_path / "results" / "out"

    def copy(source):
        run_on_spark(quick, pipeline, {"source": f"{REMOTE}{tmp_path}/in/{source}", "out": f"{REMOTE}{out}"})

    def assert_unchanged():
        assert contents(out.parent) == before

    copy("a")
    copy("**/2.*")
    assert [part.read_text() for part in out.glob("part-*")] == ["n,m\n2,3\n"]
    before = contents(out.parent)
    with pytest.raises(JobError, match="division by zero"):
        copy("0.csv")
    assert_unchanged()

    (out / "notes.txt").write_text("mine")
    before = contents(out.parent)
    with pytest.raises(JobError, match=r"holds notes\.txt, which foldc did not write"):
        copy("a")
    assert_unchanged()


@pytest.mark.parametrize("root", [REMOTE, PLAIN_REMOTE])
def test_a_rerun_at_a_uri_keeps_the_modes_of_files_and_parts(quick, tmp_path, root):
    text = f"""a = read csv("in.csv") {{ n: int }}
      a -> write csv("{root}{tmp_path}/out/one.csv")
      a -> write csv("{root}{tmp_path}/out/bins") bin by n"""
    run_on_spark(quick, pipeline := saved(tmp_path, text, {"in.csv": "n\n1\n"}))
    for file in (tmp_path / "out").rglob("*.csv"):
        file.chmod(0o600)
    run_on_spark(quick, pipeline)
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "out").rglob("*.csv")] == [0o600] * 2
    assert sorted(os.listdir(tmp_path / "out/bins")) == ["_SUCCESS", "n=1"]


def test_rows_are_staged_at_a_uri_where_others_cannot_read_them(quick, tmp_path):
    modes = f"""import glob, os
def modes(n: int) -> str:
    return " ".join(oct(os.stat(path).st_mode & 0o777) for path in glob.glob("{tmp_path}/out/.*.foldc-*"))
"""
    text = f"""import modes from "modes.py"
      a = read csv("in.csv") {{ n: int }} -> map {{ set seen = modes(n); select seen }}
      a -> write csv("{REMOTE}{tmp_path}/out/one.csv")
      a -> write csv("{REMOTE}{tmp_path}/out/parts")"""
    run_on_spark(quick, saved(tmp_path, text, {"in.csv": "n\n1\n", "modes.py": modes}))
    assert (tmp_path / "out/one.csv").read_text() == "seen\n0o700 0o700\n"


@pytest.mark.parametrize("scheme", ["", REMOTE])
def test_a_rerun_replaces_only_what_it_may(quick, tmp_path, scheme):
    def run(rows, option=""):
        text = (
            f'read csv("in.csv") {{ day: int, n: int }} -> write parquet("{scheme}{tmp_path}/lake"{option}) bin by day'
        )
        run_on_spark(quick, saved(tmp_path, text, {"in.csv": f"day,n\n{rows}"}))

    def lake(condition="true"):
        text = f'read parquet("{scheme}{tmp_path}/lake") {{ day: int from folder, n: int }}'
        return printed_on_spark(quick, tmp_path, f"{text} -> map {{ filter {condition} }} -> print order by day")[1:]

    run("1,10\n2,20\n")
    with pytest.raises(JobError, match="day=1"):
        run("2,21\n3,30\n")
    run("2,21\n3,30\n", ', replace = "bins"')
    assert (lake(), lake("day > 3")) == (["1,10", "2,21", "3,30"], [])
    run("", ', replace = "all"')
    assert (lake(), os.listdir(tmp_path / "lake")) == ([], ["_SUCCESS"])


def test_a_missing_connector_is_named(spark, tmp_path):
    with pytest.raises(JobError, match=r"s3a://lake/.*the package org\.apache\.hadoop:hadoop-aws"):
        run_on_spark(spark, saved(tmp_path, COPY), {"source": "s3a://lake/in", "out": tmp_path / "out"})


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("file://{}/in", "{}/in/more", "overlaps input"),
        ("{}/in/a.csv", "file://{}/link/../in/a.csv", "overlaps input"),
        ("file://{}/link/*.csv", "file://{}/in/b.csv", "overlaps input"),
        ("file://{}/in/a.csv", "file://{}/", "overlaps input"),
        ("file://{}/in/*.tsv", "{}/out", "matches no file"),
    ],
)
def test_uris_are_checked_before_any_work(spark, tmp_path, source, out, message):
    pipeline = saved(tmp_path, COPY, {"in/a.csv": "n\n1\n"})
    (tmp_path / "link").symlink_to(tmp_path / "in")
    before = contents(tmp_path)
    with pytest.raises(JobError, match=message):
        run_on_spark(spark, pipeline, {"source": source.format(tmp_path), "out": out.format(tmp_path)})
    assert contents(tmp_path) == before


def test_parts_that_the_driver_cannot_see_fail_the_run(quick, tmp_path, monkeypatch):
    monkeypatch.setattr("foldc.runtime.engines.spark.part_files._files_under", lambda storage, folder: [])
    with pytest.raises(JobError, match="cannot see all that the workers wrote"):
        run_on_spark(
            quick, saved(tmp_path, COPY, {"a.csv": "n\n1\n"}), {"source": tmp_path / "a.csv", "out": tmp_path / "o"}
        )
    assert not (tmp_path / "o").exists()


def test_files_obey_the_umask(quick, tmp_path):
    pipeline = saved(tmp_path, COPY, {"a.csv": "n\n1\n"})
    before = os.umask(0o077)
    try:
        run_on_spark(quick, pipeline, {"source": tmp_path / "a.csv", "out": tmp_path / "o.csv"})
    finally:
        os.umask(before)
    assert (tmp_path / "o.csv").stat().st_mode & 0o777 == 0o600


def test_a_task_that_meets_many_bins_keeps_all_their_rows(quick, tmp_path):
    text = 'read csv("in.csv") { n: int } -> map { set rest = n % 20 } -> write parquet("out") bin by rest'
    run_on_spark(quick, saved(tmp_path, text, {"in.csv": "n\n" + "".join(f"{n}\n" for n in range(100))}))
    for rest in range(20):
        rows = pyarrow.parquet.read_table(tmp_path / "out" / f"rest={rest}")
        assert sorted(rows["n"].to_pylist()) == list(range(rest, 100, 20))
