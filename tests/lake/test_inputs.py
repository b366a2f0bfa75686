"""What a folder must be for a run to read it, and which of its names give values."""

import os

import pytest

from foldc.model.errors import JobError
from foldc.runtime.driver.report import summary_text
from foldc.runtime.io.storage.local.files import LocalStorage
from tests.lake.folders import listed, publish, rows_in
from tests.lake.stores import LocalPlace
from tests.support import foldc, printed, run_pipeline

ROWS = [(1, "a"), (2, "b")]


def parquet_bytes():
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"n": [1]}), sink := pyarrow.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def read_parquet(folder, path):
    return printed(folder, f'read parquet("{path}") {{ n: int }} -> print')[1:]


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("_delta_log/0.json", r"t is a Delta table \(it holds _delta_log\)"),
        (".hoodie/hoodie.properties", r"t is a Hudi table \(it holds \.hoodie\)"),
        ("metadata/00001-0c1f5a52-6f4e-4b8e-9d3a-7be2a1c9d004.gz.metadata.json", "t is an Iceberg table"),
        ("metadata/v1.metadata.json", r"t is an Iceberg table \(it holds metadata/v1\.metadata\.json\)"),
    ],
)
def test_a_table_is_refused_by_its_marker(place, tmp_path, marker, message):
    place.put(f"w/t/{marker}", b"{}")
    place.put("w/t/data/k=1/a.parquet", parquet_bytes())
    for path in (
        "w",
        "w/t",
        "w/t/",
        "w/t/data/k=1",
        "w/t/data/*/*.parquet",
        "w/*/data/k=1/a.parquet",
        "w/**/*.parquet",
    ):
        with pytest.raises(JobError, match=message):
            read_parquet(tmp_path, f"{place.path}/{path}")
    assert read_parquet(tmp_path, f"{place.path}/w/t/data/k=1/a.parquet") == ["1"]


@pytest.mark.parametrize("marker", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_nothing_is_written_inside_a_table(place, tmp_path, marker):
    place.put(f"t/{marker}", b"{}")
    place.put("t/k=1/a.parquet", parquet_bytes())
    place.put("in.parquet", parquet_bytes())
    before = place.files()

    def write(path):
        text = f'read parquet("{place.path}/in.parquet") {{ n: int }} -> write parquet("{place.path}/{path}")'
        (tmp_path / "p.fold").write_text(text)
        run_pipeline(tmp_path / "p.fold")

    for path in ("t/k=1/a.parquet", "t/k=2/", "t/new.parquet", f"t/{marker}"):
        with pytest.raises(JobError, match=r"is inside \S*t, which is an? \w+ table"):
            write(path)
    assert set(place.files()) - {"p.fold"} == set(before)
    write("t/_notes/a.parquet")
    assert read_parquet(tmp_path, f"{place.path}/t/_notes/a.parquet") == ["1"]


def test_a_table_is_found_through_a_link_and_by_init(tmp_path):
    place = LocalPlace(tmp_path)
    place.put("t/_delta_log/0.checkpoint.parquet", parquet_bytes())
    place.put("t/k=1/a.parquet", parquet_bytes())
    (tmp_path / "link").symlink_to("t/k=1")
    with pytest.raises(JobError, match="Delta table"):
        read_parquet(tmp_path, "link")
    assert "_delta_log" in foldc("init", "t/k=1", cwd=tmp_path).stderr
    assert read_parquet(tmp_path, "t/_delta_log/*.parquet") == ["1"]


def test_any_other_folder_named_metadata_is_no_marker(place, tmp_path):
    place.put("metadata/notes.json", b"{}")
    place.put("metadata/a.parquet.metadata.json", b"{}")
    place.put("data/a.parquet", parquet_bytes())
    assert read_parquet(tmp_path, f"{place.path}/data") == ["1"]


@pytest.mark.parametrize("path", ["o", "", "o/day=b", "o/*/*.csv"])
def test_a_part_of_another_size_is_refused(place, path):
    publish(place, ROWS)
    place.put(next(name for name in place.files() if "day=b" in name), b"n,day\n")
    with pytest.raises(JobError, match=r"day=b/part-0.* has 6 bytes, but the _SUCCESS of its output says 10"):
        listed(place, path)
    assert rows_in(place, "o/day=a") == ROWS[:1]


def test_a_part_that_has_lost_all_its_bytes_is_refused(tmp_path):
    publish(place := LocalPlace(tmp_path), ROWS)
    place.put("o/day=b/part-0.csv", b"")
    with pytest.raises(JobError, match="has 0 bytes"):
        listed(place)


def test_a_missing_part_is_refused_unless_its_bin_was_dropped(place):
    publish(place, ROWS)
    publish(place, ROWS, path="whole", bins=())
    for name in place.files():
        if "day=b" in name or name.startswith("whole/part"):
            place.remove(name)
    assert rows_in(place) == ROWS[:1]
    with pytest.raises(JobError, match=r"whole/part-0.* is missing"):
        listed(place, "whole")


def test_a_lake_that_is_swapped_while_it_is_listed_is_refused(tmp_path, monkeypatch):
    publish(place := LocalPlace(tmp_path), ROWS)
    listing, swaps = LocalStorage.listing, [lambda: publish(place, [(3, "a"), (4, "b"), (5, "c")])]
    monkeypatch.setattr(LocalStorage, "listing", lambda *given: (listing(*given), swaps and swaps.pop()())[0])
    with pytest.raises(JobError, match="o was replaced while it was being listed"):
        listed(place)


@pytest.mark.parametrize("target", ["duckdb", "hadoop"])
@pytest.mark.parametrize("change", ["os.replace(path + '.new', path)", "os.truncate(path, 2)", "os.remove(path)"])
def test_an_input_that_changes_during_a_run_fails_it(tmp_path, target, change):
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "a.csv.new").write_text("n\n2\n")
    (tmp_path / "f.py").write_text(
        f"import os\npath = {str(tmp_path / 'a.csv')!r}\ndef meddle(n: int) -> int:\n    {change}\n    return n\n"
    )
    (tmp_path / "p.fold").write_text(
        'import meddle from "f.py"\nread csv("a.csv") { n: int }\n'
        '-> reduce { n = sum(n) } -> map { set n = meddle(n) } -> write csv("o.csv")'
    )
    with pytest.raises(JobError, match=r"a\.csv was changed or replaced during the run"):
        run_pipeline(tmp_path / "p.fold", target=target)
    assert not os.path.exists(tmp_path / "o.csv")


def test_an_empty_file_that_is_filled_during_a_run_fails_it(tmp_path):
    place = LocalPlace(tmp_path)
    place.put("in/a.csv", b"n\n1\n")
    place.put("in/b.csv", b"")
    fill = f"with open({str(tmp_path / 'in/b.csv')!r}, 'w') as file: print('n', n, sep='\\n', file=file)"
    place.put("f.py", f"def fill(n: int) -> int:\n    {fill}\n    return n\n".encode())
    with pytest.raises(JobError, match=r"b\.csv was changed or replaced during the run"):
        printed(tmp_path, 'import fill from "f.py"\nread csv("in") { n: int } -> map { set n = fill(n) } -> print')


def test_names_with_an_underscore_are_counted_but_for_markers(tmp_path):
    place = LocalPlace(tmp_path)
    for name in ("a.csv", "_b.csv", "_old/c.csv", "_SUCCESS", "_committed_12", "_temporary/0/d.csv"):
        place.put(f"in/{name}", b"n\n1\n")
    place.put("p.fold", b'read csv("in") { n: int } -> write csv("o.csv")')
    summary = summary_text(run_pipeline(tmp_path / "p.fold"))
    assert f"passed over 2 names with a leading `_` in in: {tmp_path}/in/_b.csv, ..." in summary


def test_the_folder_markers_of_emr_are_no_files(place):
    publish(place, ROWS)
    place.put("o/day=a_$folder$", b"")
    assert rows_in(place) == rows_in(place, "o/*") == ROWS
    publish(place, ROWS[:1], "all")
    assert rows_in(place) == ROWS[:1]


@pytest.mark.parametrize("path", ["in/day=1", "../project/in", "../beside"])
def test_a_folder_above_the_project_supplies_nothing(tmp_path, path):
    place = LocalPlace(tmp_path / "env=prod")
    for folder in ("project/in", "beside"):
        place.put(f"{folder}/day=1/a.csv", b"n\n7\n")
    pipeline = f'read csv("{path}") {{ n: int, day: int from folder, env: text = "none" }} -> print'
    assert printed(tmp_path / "env=prod/project", pipeline)[1:] == ["7,1,none"]
    named = pipeline.replace(path, "../../env=prod/beside").replace("../..", str(tmp_path))
    assert printed(tmp_path / "env=prod/project", named)[1:] == ["7,1,prod"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("in", "x/y/a.csv"), ("in/x/", "y/a.csv"), ("in/*/y/*", "x/y/a.csv"), ("in/x/y/a.csv", "a.csv")],
)
def test_the_source_path_starts_below_the_input_s_folder(place, tmp_path, path, expected):
    place.put("in/x/y/a.csv", b"n\n7\n")
    pipeline = f'read csv("{place.path}/{path}", source_path = "path", source = "name") {{ n: int }} -> print'
    assert printed(tmp_path, pipeline) == ["n,path,name", f"7,{expected},a.csv"]


@pytest.mark.parametrize(
    ("read", "content"), [("jsonl", b'{"n": 1, "path": "no"}'), ("parquet", None), ("csv", b"n,path\n1,no\n")]
)
def test_a_filter_on_the_source_path_chooses_the_files(tmp_path, read, content):
    place = LocalPlace(tmp_path)
    for name in ("03/a", "03/b"):
        place.put(f"in/{name}", content or parquet_bytes())
    place.put("in/04/a", b"\xff damaged")
    pipeline = f'read {read}("in", source_path = "path") {{ n: int }} -> map {{ filter path < "04" }}'
    assert printed(tmp_path, pipeline + " -> print order by path")[1:] == ["1,03/a", "1,03/b"]
