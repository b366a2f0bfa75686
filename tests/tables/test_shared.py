"""What all kinds of table share: the driver's rules, those of a sink, and the way in for a stream.

The kind here keeps its tables in a dict, so that a test can see what it is asked for, and make a commit fail.
"""

from typing import ClassVar

import pyarrow
import pytest

import foldc
from foldc.model.errors import JobError, UsageError
from foldc.runtime.io import registry
from foldc.runtime.io.formats.arrow_columns import stored_of_arrow
from foldc.runtime.io.tables.protocol import TableFormat
from foldc.runtime.io.tables.sink import OldTable, TableSink
from foldc.runtime.io.tables.stream import fetched_source
from foldc.runtime.io.tables.xlsx import Xlsx
from tests.needs import need


class KeptSink(TableSink):
    def old_table(self):
        table = Kept.tables.get(self.target)
        return None if table is None else OldTable(list(map(stored_of_arrow, table.schema)), "own" in self.target)

    def old_bins(self):
        return {tuple(row.values()) for row in Kept.tables[self.target].select(self.output.bins).to_pylist()}

    def commit(self):
        if self.target == "broken":
            raise JobError("cannot write broken")
        rows = [row for batch in self.batches() for row in batch.to_pylist()]
        Kept.commits.append((self.mode, self.replaced_bins, sorted(rows, key=str)))


class Kept(TableFormat):
    name = "kept"
    tables: ClassVar = {}
    fetched: ClassVar = []
    commits: ClassVar = []

    @classmethod
    def is_path(cls, location):
        return False

    def open_source(self, spec, table):
        def fetch(names):
            self.fetched.append(names)
            return rows.select(names).to_batches(2)

        rows = self.tables[table.location]
        return fetched_source(spec, table, list(map(stored_of_arrow, rows.schema)), fetch)

    def open_sink(self, destination, table):
        return KeptSink(destination, table)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.READ_FORMATS, "kept", Kept)
    monkeypatch.setitem(registry.WRITE_FORMATS, "kept", Kept)
    monkeypatch.setattr(Kept, "fetched", [])
    monkeypatch.setattr(Kept, "commits", [])
    old = pyarrow.table({"ID": [1, 2, 3], "city": ["", None, "Rome"]})
    monkeypatch.setattr(Kept, "tables", {"theirs": old, "own": old})
    return lambda text: foldc.loads(text, path=tmp_path / "p.fold")


def test_only_used_columns_are_fetched_and_only_once(load):
    text = """
        t = read kept("theirs") { id: int, city: text, note: text = "none" }
        t -> reduce by note { n = sum(id) } -> print
        t -> window order by id desc { take 1 } -> map { select id } -> print
    """
    assert [table.to_pylist() for table in load(text).collect().values()] == [[{"note": "none", "n": 6}], [{"id": 3}]]
    assert Kept.fetched == [["ID"]]


def test_an_unused_column_is_still_checked(load):
    with pytest.raises(JobError, match="theirs, column city: int cannot hold"):
        load('read kept("theirs") { id: int, city: int } -> map { select id } -> print').run()


def test_a_checkpoint_reuses_only_unchanged_rows_and_always_writes(load, tmp_path):
    pipeline = load('read kept("theirs") { id: int } -> reduce { id = sum(id) } -> write kept("own", append = true)')
    reports = [pipeline.run(checkpoint=tmp_path / "kept") for _ in range(2)]
    Kept.tables["theirs"] = pyarrow.table({"ID": [1, 2, 4]})
    reports.append(pipeline.run(checkpoint=tmp_path / "kept"))
    assert [all(job.skipped for job in report.jobs) for report in reports] == [False, True, False]
    assert Kept.commits == [("append", [], [{"ID": total}]) for total in (6, 6, 7)]


@pytest.mark.parametrize(
    ("write", "commit"),
    [
        ('map { drop op } -> write kept("own")', ("replace all", [], [{"ID": 1, "city": ""}])),
        (
            'map { drop op } -> write kept("theirs", replace = "bins") bin by city',
            ("replace bins", [("",)], [{"ID": 1, "city": ""}]),
        ),
        (
            'write kept("theirs") merge on id delete when op == "d"',
            ("merge", [], [{"ID": 1, "city": "", "_delete": True}]),
        ),
        (
            'write kept("theirs", add_columns = true) merge on id delete when op == null_if(op, "d")',
            ("merge", [], [{"ID": 1, "city": "", "op": "d", "_delete": False}]),
        ),
    ],
)
def test_what_a_sink_is_given(load, write, commit):
    load(f'rows [{{ id: 1, city: "", op: "d" }}] -> {write}').run()
    assert Kept.commits == [commit]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rows [{ id: 1 }] -> write kept("theirs")', "theirs exists and foldc did not make it"),
        ('rows [{ city: "Rome" }] -> write kept("own") bin by city', "would delete 2 bins"),
        ('rows [{ id: 1, n: 1 }] -> write kept("own")', "no column `n`, only `ID`, `city`; .*add_columns = true"),
        ('rows [{ n: 1 }] -> write kept("own", add_columns = true) merge on n', "no column `n`, only `ID`, `city`$"),
        ('rows [{ id: 1.5 }] -> write kept("own")', "its column `ID` is int64"),
        ('rows [{ id: 1 }, { id: 1 }] -> write kept("new") merge on id', "p.fold:1: unique id: 1 repeated key"),
        ('rows [{ id: 1 }, { id: null }] -> write kept("new") merge on id', "id is not null: 1 row"),
        ('r = rows [{ id: 1 }]\nr -> write kept("new")\nr -> write kept("new")', "new and new_2 both write new"),
    ],
)
def test_a_refused_run_commits_nothing(load, text, message):
    with pytest.raises(JobError, match=message):
        load(text).run()
    assert Kept.commits == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('read xlsx("a.xlsx") { id: int } -> write csv("a.xlsx")', "output .*a.xlsx overlaps input"),
        ('read delta("d") { id: int } -> write csv("d/a.csv")', "output .*a.csv overlaps input"),
        ('r = rows [{ id: 1 }]\nr -> write xlsx("o/a.xlsx")\nr -> write csv("o")', "overlaps output"),
    ],
)
def test_a_tables_path_may_not_overlap_another(load, text, message):
    need(modules=["python_calamine", "deltalake"])
    with pytest.raises(JobError, match=message):
        load(text).run()


def test_a_failed_commit_restores_files_and_names_what_was_committed(load, tmp_path):
    need(modules=["python_calamine"])
    writes = ('kept("first")', 'kept("broken")', 'kept("last")', 'csv("a.csv")', 'xlsx("a.xlsx")')
    with pytest.raises(JobError, match=r"cannot write broken\n  Committed before this failure: first\.\n"):
        load("r = rows [{ id: 1 }]" + "".join(f"\nr -> write {write}" for write in writes)).run()
    assert (len(Kept.commits), list(tmp_path.iterdir())) == (1, [])


def test_a_param_must_suit_its_option(load):
    need(modules=["deltalake"])
    with pytest.raises(UsageError, match="`version` of `delta` cannot be -1"):
        load('param v: int = -1\nread delta("d", version = v) { id: int } -> print').run()


def test_a_missing_extra_gets_its_command(load, monkeypatch):
    monkeypatch.setattr(Xlsx, "libraries", {"no_such_module": "sheets>=1"})
    with pytest.raises(JobError, match=r"foldc\[xlsx\]; install them with\n  .*pip install .*'sheets>=1'"):
        load('rows [{ id: 1 }] -> write xlsx("a.xlsx")').run()


def test_a_program_carries_only_the_kinds_that_it_uses(load):
    program = load('read csv("a.csv") { id: int } -> write xlsx("a.xlsx")').compile()
    assert "python-calamine" in program.splitlines()[2]
    assert "deltalake" not in program
    assert "tables/sink.py" not in load('read csv("a.csv") { id: int } -> print').compile()


def test_hadoop_refuses_a_table(load):
    with pytest.raises(JobError, match=r"p\.fold:2: the hadoop target cannot read or write `delta`"):
        load('read csv("a.csv") { id: int }\n  -> write delta("d")').compile(target="hadoop")
