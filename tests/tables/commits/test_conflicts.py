"""Other writers, failed runs and kills."""

import pytest

from foldc.model.errors import JobError
from foldc.runtime.io.tables.lake.sink import LakeSink
from tests.tables.faults import Trials, preload
from tests.tables.kinds import DeltaTables, IcebergTables

OLD = [(1, 1, "a")]


@pytest.fixture(params=["validate", "commit"])
def rival(request, lake, monkeypatch):
    """Lets another run append a row just before a step of the next run."""
    step = getattr(LakeSink, request.param)

    def overtaken(sink):
        monkeypatch.setattr(LakeSink, request.param, step)
        rows = 'read jsonl("rival.jsonl") { id: int, day: int, name: text }'
        (lake.folder / "rival.jsonl").write_text('{"id": 2, "day": 2, "name": "rival"}\n')
        lake.run(f"{rows} -> write {lake.tables.call('t', 'append = true')} bin by day")
        step(sink)

    return lambda: monkeypatch.setattr(LakeSink, request.param, overtaken)


def data_files(lake):
    return [path for path in lake.files() if path.suffix == ".parquet"]


@pytest.mark.parametrize("old", [OLD, []], ids=["old table", "new table"])
@pytest.mark.parametrize(
    ("options", "clause", "rivals"),
    [(["append = true"], "", [(2, 2, "rival")]), (['replace = "bins"'], "", []), ([], "merge on id", [])],
)
def test_an_overtaken_write_goes_on_top(lake, rival, old, options, clause, rivals):
    if old:
        lake.write(old, clause="bin by day")
    rival()
    lake.write([(2, 2, "mine")], *options, clause=f"{clause} bin by day")
    assert lake.rows() == [*old, (2, 2, "mine"), *rivals]
    assert len(data_files(lake)) == len(old) + 2


@pytest.mark.parametrize("old", [OLD, []], ids=["old table", "new table"])
def test_a_run_that_has_read_the_table_loses_no_update(lake, rival, old):
    if old:
        lake.write(old, clause="bin by day")
    read = lake.tables.call("t", 'missing = "empty"')
    rival()
    with pytest.raises(JobError, match=r"another run or writer changed .* after this run had read it"):
        lake.run(
            f"old = read {read} {{ id: int, day: int, name: text }}\n"
            f"{lake.source([(3, 3, 'c')])} -> union old -> write {lake.tables.call('t', 'append = true')} bin by day"
        )
    assert lake.rows() == [*old, (2, 2, "rival")]
    assert len(data_files(lake)) == len(old) + 1


def test_a_table_that_refuses_its_rows_stops_the_others(lake):
    import pyarrow

    lake.create(pyarrow.table({"id": pyarrow.array([1], "int32")}))
    lake.write([(1,)], name="a", columns="id: int")
    files = lake.files()
    writes = (f"rows -> write {lake.tables.call(name, 'append = true')}" for name in "abt")
    with pytest.raises(JobError, match="cannot hold"):
        lake.run("\n".join([f"rows = {lake.source([(2**40,)], 'id: int')}", *writes]))
    assert (lake.files(), lake.tables.rows("b")) == (files, None)


def test_kills_and_races(lake):
    preload(DeltaTables, IcebergTables)
    trials = Trials(lake.tables, lake.folder, modes=("merge",))
    outcomes = trials.kill(3)
    assert outcomes["old"] + outcomes["new"] == 3
    assert trials.race(2).total() == 2
