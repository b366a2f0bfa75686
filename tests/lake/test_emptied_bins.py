"""`replace = "bins"` where a day was read and has no rows, or a column is new."""

import json

import pytest

from foldc.model.errors import JobError
from foldc.runtime.driver.report import summary_text
from tests.lake.stores import LocalPlace
from tests.support import foldc, printed, run_pipeline

READ = """param night: date = "2026-03-02"
param least: int = 1
param rounds: int = 0
events = read csv("in") { n: int, shop: text, at: date, day: date from folder }
newest = events -> reduce { latest = max(day) }
"""
HEADER = "n,shop,at\n"


def run(folder, lake, phases, bins="day", **options):
    write = f'write csv("{lake.path}/o", replace = "bins") bin by {bins}'
    (folder / "p.fold").write_text(f"{READ}events -> {phases} -> {write}")
    return run_pipeline(folder / "p.fold", **options)


def days_in(lake):
    return "".join(sorted({name.split("/")[1][-1] for name in lake.files() if "part-" in name}))


def load_then_empty_day_2(folder, lake, bins="day"):
    """The lake has days 1 to 4. The input then has no day 1, and nothing of use in day 2."""
    source = LocalPlace(folder / "in")
    for day in "1234":
        source.put(f"day=2026-03-0{day}/a.csv", f"{HEADER}1,s,2026-03-0{day}\n".encode())
    run(folder, lake, "map {}", bins)
    source.remove("day=2026-03-01/a.csv")
    source.put("day=2026-03-02/a.csv", f"{HEADER}0,s,2026-03-02\n".encode())


@pytest.mark.parametrize("target", ["duckdb", "hadoop"])
def test_a_day_that_was_read_and_has_no_rows_loses_its_bin(place, tmp_path, target):
    load_then_empty_day_2(tmp_path, place)
    report = run(tmp_path, place, "map { filter n > 0 }", target=target)
    assert days_in(place) == "134" and json.loads(place.files()["o/_SUCCESS"])["rows"] == 3
    assert "and removed 1 bin with no rows" in summary_text(report)


@pytest.mark.parametrize(
    ("phases", "days"),
    [
        ("map { filter day == night and n >= least }", "134"),
        ("map { filter n > 0; filter day > night }", "1234"),
        # Every file is opened here, and yet the other days are not this run's.
        ("map { set n = n * 2; filter day == night; filter n > 0 }", "134"),
        (
            "reduce by day, shop, at { n = sum(n) } -> map { filter day == night and n > 0; select n, shop, at, day }",
            "134",
        ),
        ("map { filter n > 0; set day = add_days(day, 1) }", "1245"),
        ("map { filter n > 5; set day = night }", "134"),
        ("map { filter n > 0; set day = at }", "1234"),
        ("map { lookup newest; filter day == latest; drop latest }", "1234"),
        ("map { lookup newest; set last = day == latest; filter last; drop latest, last }", "1234"),
        ("window order by day desc { take 1 }", "1234"),
        ("repeat 2 { map { filter n > 0; set n = n * 2 } }", "134"),
        # The first round's value only shows in the second round's filter.
        ("map { set ok = true } -> repeat 2 { map { filter ok; set ok = day > night } } -> map { drop ok }", "1234"),
        # With no round, the bins are those of `at`, which no path decides.
        (
            "map { filter n > 0; rename read_on = day; set day = at } -> repeat rounds { map { set day = read_on } }"
            " -> map { select n, shop, at, day }",
            "1234",
        ),
        ("map { filter n > 0 } -> repeat 2 { map { set day = add_days(day, 1) } }", "123456"),
    ],
)
def test_only_the_days_that_a_run_stands_for_are_removed(tmp_path, phases, days):
    load_then_empty_day_2(tmp_path, lake := LocalPlace(tmp_path / "lake"))
    run(tmp_path, lake, phases)
    assert days_in(lake) == days


@pytest.mark.parametrize(
    ("phases", "bins", "remedy"),
    [
        ("map { filter at > night }", "day", "day > night"),
        ("map { filter n >= least }", "day", "day > night"),
        ("map { lookup newest; filter at == latest; drop latest }", "day", 'text(day) == "2026-03-04"'),
        ("map { filter n > 0 }", "day, shop", 'shop == "s"'),
    ],
)
def test_a_run_that_cannot_tell_changes_nothing_and_its_hint_keeps_the_bins(tmp_path, phases, bins, remedy):
    load_then_empty_day_2(tmp_path, lake := LocalPlace(tmp_path / "lake"), bins)
    before = lake.files()
    with pytest.raises(JobError, match=r"has no rows there \(day=2026-03-02.*filter on `day`"):
        run(tmp_path, lake, phases, bins)
    assert lake.files() == before
    run(tmp_path, lake, f"map {{ filter {remedy} }} -> {phases}", bins)
    assert days_in(lake) == "1234"


def test_stragglers_do_not_replace_a_day_that_was_not_read(tmp_path):
    load_then_empty_day_2(tmp_path, lake := LocalPlace(tmp_path / "lake"))
    (tmp_path / "in/day=2026-03-02/a.csv").write_text(f"{HEADER}5,s,2026-03-02\n6,s,2026-03-01\n")
    before, tonight = lake.files(), "map { filter day == night; set day = at }"
    with pytest.raises(JobError, match=r"own files it did not read \(day=2026-03-01\).*filter on `day`"):
        run(tmp_path, lake, tonight)
    assert lake.files() == before
    run(tmp_path, lake, tonight + " -> map { filter day == night }")
    assert [name for name, content in lake.files().items() if content != before[name] and "part" in name] == [
        "o/day=2026-03-02/part-0.csv"
    ]
    run(tmp_path, lake, tonight.replace("==", ">="))
    assert b"6,s" in lake.files()["o/day=2026-03-01/part-0.csv"]


def test_a_standalone_program_with_a_checkpoint_removes_only_the_emptied_day(tmp_path):
    load_then_empty_day_2(tmp_path, lake := LocalPlace(tmp_path / "lake"))
    run(tmp_path, lake, "map { filter n >= 0 and year(day) > 2000 }")
    for content, days in [(None, "1234"), (HEADER, "124"), (None, "124")]:
        if content:
            (tmp_path / "in/day=2026-03-03/a.csv").write_text(content)
        assert foldc("run", "p.fold", "--checkpoint", "state", cwd=tmp_path).returncode == 0
        assert days_in(lake) == days


def test_a_day_whose_file_has_no_bytes_loses_its_bin(tmp_path):
    load_then_empty_day_2(tmp_path, lake := LocalPlace(tmp_path / "lake"))
    (tmp_path / "in/day=2026-03-02/a.csv").write_text("")
    run(tmp_path, lake, "map { filter day == night }")
    assert days_in(lake) == "134"


@pytest.mark.parametrize("suffix", ["gz", "zst", "bz2", "xz", "zip"])
def test_an_archive_of_no_bytes_was_cut_short_and_costs_no_bin(tmp_path, suffix):
    load_then_empty_day_2(tmp_path, lake := LocalPlace(tmp_path / "lake"))
    (tmp_path / f"in/day=2026-03-02/b.csv.{suffix}").write_text("")
    with pytest.raises(JobError, match=rf"b\.csv\.{suffix}: it is empty"):
        run(tmp_path, lake, "map { filter day == night and n > 0 }")
    assert days_in(lake) == "1234"


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_the_hint_for_a_new_column_keeps_the_history(place, tmp_path, format):
    def write(day, steps, option=""):
        (tmp_path / "a.csv").write_text(f"day,n\n{day},{day}\n")
        output = f'write {format}("{place.path}/o", replace = "bins"{option}) bin by day'
        (tmp_path / "w.fold").write_text(f'read csv("a.csv") {{ day: int, n: int }} -> map {{ {steps} }} -> {output}')
        run_pipeline(tmp_path / "w.fold")

    write(1, "")
    with pytest.raises(JobError, match=r"no column `note`; give its `write` the option add_columns = true"):
        write(2, 'set note = "x"')
    if format == "csv":
        with pytest.raises(JobError, match="put new columns after the old ones"):
            write(2, 'set note = "x"; select note, day, n', ", add_columns = true")
    with pytest.raises(JobError, match=r"has the columns .*; write to another folder$"):
        write(2, 'set note = "x"; drop n', ", add_columns = true")
    write(2, 'set note = "x"', ", add_columns = true")
    write(3, 'set note = "y"')
    read = f'read {format}("{place.path}/o") {{ day: int, n: int, note: text }} -> print order by day'
    assert printed(tmp_path, read)[1:] == ["1,1,", "2,2,x", "3,3,y"]
    assert printed(tmp_path, read.replace('/o"', '/o/day=1"'))[1:] == ["1,1,"]
