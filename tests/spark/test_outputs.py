"""Spark writes the bytes and the layout that DuckDB does, at local paths and at URIs."""

import gzip
import json
import os

import pyarrow
import pyarrow.parquet
import pytest

from foldc.model.errors import JobError
from foldc.runtime.engines.spark.storage import HadoopStorage
from tests.spark.running import REMOTE, configured, run_on_spark, saved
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
rows -> map { select name } -> write csv("{out}/parts") order by name limit 9
rows -> map { select name, at } -> write csv("{out}/nulls.csv") order by name, at
rows -> map { filter n > 9 } -> write csv("{out}/header.csv.gz")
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


@pytest.mark.parametrize("scheme", ["", REMOTE])
def test_the_same_files_as_on_duckdb(spark, tmp_path, scheme):
    pipeline = saved(tmp_path, EVERY_KIND, {"in.csv": AWKWARD})
    expected = run_pipeline(pipeline, {"out": tmp_path / "duckdb"})
    report = run_on_spark(spark, pipeline, {"out": f"{scheme}{tmp_path}/spark [1] %20"})
    assert contents(tmp_path / "spark [1] %20") == contents(tmp_path / "duckdb")
    assert [output.rows for output in report.outputs] == [output.rows for output in expected.outputs]


def test_parts_from_many_tasks_each_have_a_header_and_keep_their_order(quick, tmp_path):
    text = 'rows = read csv("in.csv") { n: int } -> map { set odd = n % 2 }\n'
    text += 'rows -> write csv("bins") bin by odd order by n desc\nrows -> write csv("parts") order by n\n'
    text += 'rows -> write jsonl("lines") bin by odd order by n\nrows -> write csv("one.csv") order by n'
    numbers = [n * 7 % 100 for n in range(100)]
    with configured(quick, {"spark.sql.shuffle.partitions": "4"}):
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


@pytest.mark.parametrize("scheme", ["", REMOTE])
def test_a_statement_that_runs_again_leaves_no_earlier_part(quick, tmp_path, scheme):
    text = f"""read csv("in.csv") {{ name: text }} -> reduce {{ n = count() }}
      -> write csv("{scheme}{tmp_path}/out") bin by n"""
    with configured(quick, {"spark.sql.files.maxPartitionBytes": "200"}):
        run_on_spark(quick, saved(tmp_path, text, {"in.csv": 'name\nx\n"' + "y\n" * 200 + '"\n'}))
    assert sorted(contents(tmp_path / "out")) == ["_SUCCESS", "n=2", "n=2/part-0.csv"]


def test_a_folder_at_a_uri_is_replaced_whole_or_not_at_all(quick, tmp_path, monkeypatch):
    pipeline = saved(tmp_path, COPY, {"in/a/1.csv": "n\n1\n", "in/b/c/2.csv": "n\n2\n", "in/0.csv": "n\n0\n"})
    out = tmp_path / "results" / "out"

    def copy(source):
        run_on_spark(quick, pipeline, {"source": f"{REMOTE}{tmp_path}/in/{source}", "out": f"{REMOTE}{out}"})

    def assert_unchanged():
        assert contents(out.parent) == before

    copy("a")
    copy("**/2.*")
    assert (out / "part-0.csv").read_text() == "n,m\n2,3\n"
    before = contents(out.parent)
    with pytest.raises(JobError, match="division by zero"):
        copy("0.csv")
    assert_unchanged()

    # As a run leaves it that is killed between two renames.
    out.rename(out.with_name(".out.foldc-old"))
    rename = HadoopStorage.rename
    with monkeypatch.context() as patch, pytest.raises(JobError, match="cannot rename"):
        patch.setattr(
            HadoopStorage,
            "rename",
            lambda self, old, new: rename(self, old, f"{REMOTE}/" if old.endswith("/new") else new),
        )
        copy("a")
    assert_unchanged()

    (out / "notes.txt").write_text("mine")
    before = contents(out.parent)
    with pytest.raises(JobError, match=r"holds notes\.txt, which foldc did not write"):
        copy("a")
    assert_unchanged()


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
    monkeypatch.setattr("foldc.runtime.engines.spark.parts._files_under", lambda storage, folder: [])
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
