"""What each kind of write does to a Delta or Iceberg table, as the format's own library then reads it."""

import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow
import pytest

from foldc.model.errors import JobError
from foldc.runtime.io.tables.lake import data_files

OLD = [(1, 1, "a"), (2, 1, "b"), (3, 2, "c")]
ALL_TYPES = "n: int, x: float, d: decimal(20, 2), ok: bool, day: date, at: timestamp, t: text, tags: list<text>"


def follow_each_mode(lake, **how):
    lake.write(OLD, clause="bin by day", **how)
    assert (lake.rows(), lake.version()) == (OLD, 0)
    lake.write([(4, 3, "d")], "append = true", **how)
    assert lake.rows() == [*OLD, (4, 3, "d")]
    lake.write([(5, 2, "e"), (6, None, "f")], 'replace = "bins"', clause="bin by day", **how)
    assert lake.rows() == [*OLD[:2], (4, 3, "d"), (5, 2, "e"), (6, None, "f")]
    changes = [(1, 3, "moved"), (4, None, None), (7, 1, "new"), (8, 1, None)]
    lake.write(changes, clause='merge on id delete when coalesce(name, "") == ""', **how)
    assert lake.rows() == [(1, 3, "moved"), (2, 1, "b"), (5, 2, "e"), (6, None, "f"), (7, 1, "new")]
    lake.write([(9, 9, "z")], 'replace = "all"', **how)
    assert (lake.rows(), lake.version()) == ([(9, 9, "z")], 4)


def test_each_mode_is_one_commit(lake):
    follow_each_mode(lake)


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_each_mode_on_a_store(lake_of, store, kind):
    lake = lake_of(kind, store.path)
    follow_each_mode(lake)
    rows = [(1, 1, "a/b %20 ü=:#?+"), (2, 1, "ü" * 200)]
    lake.write(rows, clause="bin by name", name="odd")
    lake.write([(1, 2), (2, 2)], clause="merge on id", columns="id: int, day: int", name="odd")
    assert lake.rows("odd") == [(id, 2, name) for id, _, name in rows]


@pytest.mark.parametrize(("kind", "on_store"), [("delta", False), ("delta", True), ("iceberg", True)])
def test_spark_writes_and_merges(lake_of, store, spark, kind, on_store):
    lake = lake_of(kind, store.path if on_store else None)
    columns = "id: int, day: date, at: timestamp, tags: list<text>"
    rows = [(1, "2026-01-02", "1500-03-01 04:05:06.000007", ["a"]), (2, None, None, None)]
    lake.write(rows, clause="bin by day", columns=columns, target="spark")
    lake.write([(2, "2026-01-02", None, [])], clause="merge on id", columns=columns, target="spark")
    day = date(2026, 1, 2)
    assert lake.rows() == [(1, day, datetime(1500, 3, 1, 4, 5, 6, 7), ["a"]), (2, day, None, [])]


@pytest.mark.parametrize("clause", ["", "bin by n, d, ok, day, at, t"])
def test_every_type_is_kept(lake, clause):
    text = "a/b %20 ü=:#?+"
    given = [-1, 0.1, "123456789012345678.91", True, "0001-01-01", "9999-12-31 23:59:59.999999", text, ["x", None]]
    names = ["n", "x", "d", "ok", "day", "at", "t", "tags"]
    rows = [dict(zip(names, given, strict=True)), dict.fromkeys(names)]
    kept = (-1, 0.1, Decimal(given[2]), True, date.min, datetime.max, text, ["x", None])
    lake.write(rows, clause=clause, columns=ALL_TYPES)
    assert lake.rows() == [kept, (None,) * 8]
    lake.write([{**rows[0], "tags": []}], clause="merge on n, t, at", columns=ALL_TYPES)
    assert lake.rows() == [(*kept[:-1], []), (None,) * 8]
    if clause:
        lake.write(rows[:1], 'replace = "bins"', clause=clause, columns=ALL_TYPES)
        assert lake.rows() == [kept, (None,) * 8]


def test_no_rows_make_an_empty_table_and_change_no_other(lake):
    lake.write([], "append = true")
    assert lake.rows() == []
    lake.write(OLD, clause="merge on id")
    lake.write([], "append = true")
    lake.write([], clause="merge on id")
    assert (lake.rows(), lake.version()) == (OLD, 1)
    lake.write([])
    assert lake.rows() == []


def test_only_foldcs_own_table_is_replaced_unasked(lake):
    lake.create(pyarrow.table({"id": [1], "day": [1], "name": ["a"]}))
    with pytest.raises(JobError, match="foldc did not make it"):
        lake.write(OLD)
    lake.write(OLD, clause="bin by day", name="own")
    with pytest.raises(JobError, match="would delete 1 bin"):
        lake.write(OLD[:1], clause="bin by day", name="own")
    lake.write(OLD[1:], clause="bin by day", name="own")
    assert lake.rows("own") == OLD[1:]


@pytest.mark.parametrize(("option", "clause"), [("append = true", ""), (None, "merge on id")])
def test_columns_are_added_in_the_same_commit(lake, option, clause):
    lake.write(OLD, clause="bin by day")
    columns, options = "id: int, day: int, name: text, at: timestamp", [option] * bool(option)
    with pytest.raises(JobError, match="add_columns = true"):
        lake.write([(4, 1, "d", None)], *options, clause=clause, columns=columns)
    lake.write([(4, 1, "d", "2026-01-02 03:04:05")], *options, "add_columns = true", clause=clause, columns=columns)
    assert lake.rows() == [*((*row, None) for row in OLD), (4, 1, "d", datetime(2026, 1, 2, 3, 4, 5))]
    assert lake.version() == 1
    lake.write([(1, 1, "A", None)], clause="merge on id", columns=columns)
    assert lake.rows()[:2] == [(1, 1, "A", None), (2, 1, "b", None)]


def test_a_merge_that_is_run_again_commits_nothing(lake):
    lake.write(OLD)
    columns, clause = "id: int, day: int, name: text, op: text", 'merge on id delete when op == "d"'
    changes = [(1, 1, "A", "u"), (2, None, None, "d"), (4, 2, "d", "i")]
    lake.write(changes, clause=clause, columns=columns)
    files = lake.files()
    lake.write(changes, clause=clause, columns=columns)
    assert (lake.rows(), lake.files()) == ([(1, 1, "A"), (3, 2, "c"), (4, 2, "d")], files)


def test_a_merge_rewrites_only_the_files_that_hold_its_keys(lake):
    lake.write(OLD, clause="bin by day")
    before = lake.files()
    lake.write([(3, 2, "C")], clause="merge on id")
    assert [path.parent.name for path in lake.files() - before if path.suffix == ".parquet"] == ["day=2"]


def test_a_merge_keeps_the_columns_that_it_lacks(lake):
    lake.write(OLD, clause="bin by day")
    lake.write(
        [(3, "C"), (4, "D"), (1, "A")], clause='merge on id delete when name == "A"', columns="id: int, name: text"
    )
    assert lake.rows() == [(2, 1, "b"), (3, 2, "C"), (4, None, "D")]


def test_a_merge_replaces_every_row_with_its_key(lake):
    lake.write([*OLD, *OLD, (None, 1, "n")])
    lake.write(OLD[:1], clause="merge on id")
    assert lake.rows() == [OLD[0], OLD[1], OLD[1], OLD[2], OLD[2], (None, 1, "n")]


def test_random_merges_on_two_keys_across_small_files(lake, monkeypatch):
    monkeypatch.setattr(data_files, "_WAITING_BYTES", 500)
    chance, table = random.Random(1), {}
    for _ in range(5):
        changes = {(chance.randrange(12), chance.choice("abcde")): chance.randrange(4) for _ in range(40)}
        rows = [(id, day, name) for (id, name), day in changes.items()]
        lake.write(rows, clause="merge on name, id delete when day == 0 bin by day")
        table = {key: day for key, day in (table | changes).items() if day}
        assert lake.rows() == sorted(((id, day, name) for (id, name), day in table.items()), key=repr)
