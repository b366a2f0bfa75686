"""What a write does to a table's rows, and to all else that belongs to the table."""

import pytest

from foldc.runtime.io.tables.databases.writes import Writes
from tests.databases.running import failure, given, run
from tests.support import foldc
from tests.tables.faults import Trials, preload

COLUMNS = {"id": "int", "name": "text"}


@pytest.fixture
def write(database, tmp_path):
    def write(rows, *options, clause="", columns=COLUMNS, **how):
        text = f"{given(tmp_path, columns, *rows)} -> write {database.call('t', *options)} {clause}"
        run(tmp_path, text, **how)
        return database.sql("SELECT * FROM t ORDER BY 1, 2")

    return write


def test_a_table_that_foldc_made_is_replaced(write):
    assert write([(1, "a"), (2, "")]) == [(1, "a"), (2, "")]
    assert write([(3, None)]) == [(3, None)]
    assert write([(3, None)], "append = true") == [(3, None), (3, None)]
    assert write([]) == []


def test_another_table_needs_a_mode_and_keeps_what_depends_on_it(database, write):
    database.sql(
        """CREATE TABLE t ("ID" integer, note text DEFAULT 'none', name varchar(5)); CREATE UNIQUE INDEX i ON t (name);
        CREATE VIEW v AS SELECT name FROM t; INSERT INTO t VALUES (9, 'old', 'z')"""
    )
    assert "foldc did not make it" in failure(write, [(1, "a")])
    assert write([(1, "a")], 'replace = "all"') == [(1, "none", "a")]
    assert "unique" in failure(write, [(2, "b"), (3, "b")], 'replace = "all"').lower()
    assert database.sql("SELECT * FROM v") == [("a",)]
    assert "foldc did not make it" in failure(write, [(1, "a")])


def test_merge_without_an_index_keeps_the_other_columns(database, write):
    database.sql(
        "CREATE TABLE t (id integer, name text, note text DEFAULT 'new');"
        "INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'y'), (3, 'c', 'z')"
    )
    feed = [(1, None, "u"), (2, "b", "d"), (4, "d", None), (5, "e", "d")]
    for _ in range(2):
        rows = write(feed, clause='merge on id delete when op == "d"', columns=COLUMNS | {"op": "text"})
        assert rows == [(1, None, "x"), (3, "c", "z"), (4, "d", "new")]


def test_merge_creates_its_table_and_may_have_only_keys(write):
    assert write([(1, "a"), (2, "b")], clause="merge on id, name delete when id == 2") == [(1, "a")]
    assert write([(1, "a"), (1, "b")], clause="merge on id, name") == [(1, "a"), (1, "b")]
    assert write([], clause="merge on id, name") == [(1, "a"), (1, "b")]
    assert write([(1, "a")], clause="merge on id, name delete when true") == [(1, "b")]


def test_add_columns(write):
    write([(1, "a")])
    wider = {"columns": COLUMNS | {"size": "int"}, "clause": "merge on id"}
    assert "add_columns = true" in failure(write, [(2, "b", 5)], **wider)
    assert write([(2, "b", 5)], "add_columns = true", **wider) == [(1, "a", None), (2, "b", 5)]


def test_replace_bins(database, write):
    columns, clause = {"id": "int", "a": "text", "b": "int"}, "bin by a, b"
    old = [(1, "x", 1), (2, "x", None), (3, None, None), (4, "y", 1), (5, None, 1), (6, "", 1)]
    write(old, columns=columns, clause=clause)
    new = [(7, "x", None), (8, None, None), (9, "y", 1), (10, "y", 2)]
    assert "would delete 3 bins" in failure(write, new, columns=columns, clause=clause)
    assert write(new, 'replace = "bins"', columns=columns, clause=clause) == [old[0], *old[4:], *new]


def test_names_are_quoted(database, tmp_path, show):
    column = "a\"; DROP TABLE t; -- 'é' %s ? $1 \\"
    table = database.call("it's; é \\\\ %s", "add_columns = true")
    for value in (1, 2):
        rows = given(tmp_path, {"select": "int", column: "int"}, (1, value))
        run(tmp_path, f"{rows} -> write {table} merge on `select`")
    assert show(f"read {table.replace(', add_columns = true', '')} {{ `{column}`: int }} -> print") == ["2"]


def test_the_tables_of_one_database_commit_together(database, tmp_path):
    database.sql("CREATE TABLE z (id integer CHECK (id < 2))")
    writes = f"rows -> write {database.call('a')}\nrows -> write {database.call('z', 'append = true')}\n"
    writes += 'rows -> write csv("out.csv")'
    assert "cannot write" in failure(run, tmp_path, f"rows = {given(tmp_path, {'id': 'int'}, (2,))}\n{writes}")
    assert (database.rows("a"), database.rows("z"), (tmp_path / "out.csv").exists()) == (None, [], False)
    run(tmp_path, f"rows = {given(tmp_path, {'id': 'int'}, (1,))}\n{writes}")
    assert database.rows("a") == database.rows("z") == [{"id": 1}]


def test_a_failed_assertion_commits_nothing(database, tmp_path):
    failure(run, tmp_path, f"{given(tmp_path, COLUMNS, (1, 'a'))} -> assert {{ id > 1 }} -> write {database.call('t')}")
    assert not (tmp_path / "shop.db").exists()
    assert database.rows("t") is None


def test_a_run_adds_a_column_to_a_table_that_it_reads(database, tmp_path):
    database.sql("CREATE TABLE t (id integer); INSERT INTO t VALUES (1)")
    written = database.call("t", "add_columns = true")
    run(tmp_path, f"read {database.call('t')} {{ id: int }} -> map {{ set n = id + 1 }} -> write {written} merge on id")
    assert database.rows("t") == [{"id": 1, "n": 2}]


@pytest.mark.parametrize("name", ["t", "v"])
def test_a_run_that_reads_its_table_sees_what_was_written_while_it_waited(database, tmp_path, monkeypatch, name):
    lock, setup = Writes.lock, "CREATE TABLE t (id integer); CREATE VIEW v AS SELECT * FROM t;"
    if name == "v":
        database.sql(setup)

    def lose_the_race(writes):
        monkeypatch.setattr(Writes, "lock", lock)
        database.sql(setup * (name == "t") + "INSERT INTO t VALUES (1)")
        lock(writes)

    monkeypatch.setattr(Writes, "lock", lose_the_race)
    read, written = database.call(name, 'missing = "empty"'), database.call("t", 'replace = "all"')
    run(tmp_path, f"read {read} {{ id: int }} -> map {{ set id = id + 1 }} -> write {written}")
    assert database.rows("t") == [{"id": 2}]


def test_reruns_with_a_checkpoint_keep_every_bin(database, tmp_path):
    written = database.call("t", 'replace = "bins"')
    (tmp_path / "p.fold").write_text(
        f'read csv("days") {{ id: int, day: int from folder }} -> write {written} bin by day'
    )
    for day in (1, 2):
        (tmp_path / f"days/day={day}").mkdir(parents=True)
        (tmp_path / f"days/day={day}/a.csv").write_text("id\n7\n")
        assert foldc("run", "p.fold", "--checkpoint", "kept", cwd=tmp_path).returncode == 0
    assert database.sql("SELECT * FROM t ORDER BY day") == [(7, 1), (7, 2)]


def test_kills_and_races(database, tmp_path):
    preload()
    trials = Trials(database, tmp_path, modes=("merge", "update"))
    outcomes = trials.kill(2)
    assert outcomes["old"] + outcomes["new"] == 2
    assert trials.race(3) == {"both committed": 3}


def test_on_spark(database, write, spark, tmp_path):
    write([(1, "a"), (2, "b")], target="spark")
    written = f"write {database.call('t')} merge on id delete when id == 2"
    text = f"read {database.call('t')} {{ id: int, name: text }} -> map {{ set name = upper(name) }} -> {written}"
    run(tmp_path, text, target="spark")
    assert database.rows("t") == [{"id": 1, "name": "A"}]


def test_a_failed_write_leaves_no_sqlite_file(tmp_path):
    text = 'rows [{{ x: float("{}") }}] -> write sqlite("new/shop.db", table = "t")'
    assert "cannot be stored unchanged" in failure(run, tmp_path, text.format("nan"))
    assert not (tmp_path / "new").exists()
    run(tmp_path, text.format("1"))
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["shop.db"]


def test_a_new_sqlite_file_replaces_none_that_another_program_makes(sqlite, tmp_path, monkeypatch):
    prepare = Writes.prepare
    monkeypatch.setattr(Writes, "prepare", lambda writes: sqlite.sql("CREATE TABLE theirs (id)") or prepare(writes))
    assert "has made the file meanwhile" in failure(run, tmp_path, f"rows [{{ id: 1 }}] -> write {sqlite.call('t')}")
    assert (sqlite.rows("theirs"), sqlite.rows("t")) == ([], None)


def test_two_spellings_of_a_sqlite_table_are_one(tmp_path):
    (tmp_path / "link.db").symlink_to("shop.db")
    writes = 'r -> write sqlite("shop.db", table = "t")\nr -> write sqlite("./link.db", table = "T")'
    assert "both write" in failure(run, tmp_path, f"r = rows [{{ id: 1 }}]\n{writes}")
