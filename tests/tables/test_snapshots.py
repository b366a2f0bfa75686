"""Reads of Delta and Iceberg tables give the rows of one snapshot, on each engine and by the exact reader."""
# ruff: noqa: E402

import json
import os
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import pyarrow
import pyarrow.parquet
import pytest

import foldc
from foldc.model.errors import JobError
from foldc.runtime.engines.duckdb import parquet_input
from tests.lake.conftest import s3_port, store  # noqa: F401
from tests.needs import need
from tests.spark.running import INTERPRETED, configured
from tests.support import foldc as command
from tests.tables.kinds import IcebergTables

need(modules=["deltalake", "pyiceberg"])

from deltalake import Schema, write_deltalake
from pyiceberg import types
from pyiceberg.manifest import DataFileContent, FileFormat

from tests.tables.snapshots import DeltaLog, add_deletes, field, read, record


@pytest.fixture(params=["duckdb", "exact", "spark"])
def lines(request, tmp_path, monkeypatch):
    """Runs a pipeline with one of the readers."""
    if request.param == "spark":
        with configured(request.getfixturevalue("spark"), INTERPRETED):
            yield lambda text: read(tmp_path, text, "spark")[0]
        return
    if request.param == "exact":
        monkeypatch.setattr(parquet_input, "_schemas", lambda *_, **__: {})
    yield lambda text: read(tmp_path, text)[0]


def iceberg_tables(root, scratch, monkeypatch):
    tables = IcebergTables(root, scratch)
    for name, value in tables.environment.items():
        monkeypatch.setenv(name, value)
    tables.reload_settings()
    return tables


@pytest.fixture
def lake(tmp_path, monkeypatch):
    return iceberg_tables(str(tmp_path), tmp_path, monkeypatch)


def iceberg_table(lake, *appended):
    table = lake.catalog.create_table("shop.t", pyarrow.table(appended[0]).schema)
    for rows in appended:
        table.append(pyarrow.table(rows))
    return table


def with_ids(ids, **columns):
    table = pyarrow.table(columns)
    fields = (each.with_metadata({"PARQUET:field_id": str(id)}) for each, id in zip(table.schema, ids, strict=True))
    return table.cast(pyarrow.schema(fields))


def test_deletion_vectors_and_partition_values(tmp_path, lines):
    log = DeltaLog(tmp_path / "day=1" / "a b%20")
    log.define(
        [field("id", "long"), field("day", "date"), field("kind", "string")], ["deletionVectors"], ["day", "kind"]
    )
    log.add("x %41.parquet", {"id": range(20_000)}, {"day": "2026-01-01", "kind": "a/b"})
    # Spark passes over such a name, so its tasks read this file.
    log.add("_y.parquet", {"id": [-1, -2, -3]}, {"day": None, "kind": ""})
    log.add("z.parquet", {"id": [-4]}, {"day": "2026-01-02", "kind": "c"})
    log.delete("x %41.parquet", [0])
    log.delete("x %41.parquet", range(1, 19_999))
    log.delete("_y.parquet", [0, 2], inline=True)
    source = 'read delta("day=1/a b%20")'
    assert lines(source + " { id: int, day: date, kind: text }") == [
        "-2,,",
        "-4,2026-01-02,c",
        "0,2026-01-01,a/b",
        "19999,2026-01-01,a/b",
    ]
    assert lines(source + " { day: date } -> reduce { n = count() }") == ["4"]


def test_a_deleted_row_is_not_checked(tmp_path, lines):
    log = DeltaLog(tmp_path / "t")
    log.define([field("day", "date")], ["deletionVectors"])
    log.add("a.parquet", {"day": pyarrow.array([0, 2**30], "int32").cast("date32")})
    with pytest.raises(JobError, match="outside the years"):
        lines('read delta("t") { day: date }')
    log.delete("a.parquet", [1])
    assert lines('read delta("t") { day: date }') == ["1970-01-01"]


def test_delta_columns_that_were_renamed_dropped_added_or_widened(tmp_path, lines):
    log = DeltaLog(tmp_path / "t")
    pair = record(field("y", "long", 5, "x"), field("x", "long", 6, "y"), field("old", "long", 9))
    log.define(
        [
            field("b", "decimal(20,2)", 1, "a"),
            field("a", "timestamp_ntz", 2, "b"),
            field("gone", "long", 8),
            field("pairs", {"type": "array", "elementType": pair, "containsNull": True}, 4, "pairs"),
            field("place", "string", 10),
        ],
        ["typeWidening", "timestampNtz", "deletionVectors"],
        ["place"],
        "name",
    )
    pairs = [[{"old": 0, "x": 1, "y": 2}, None]] * 2
    rows = {"a": pyarrow.array([7, 8], "int32"), "b": [date(2026, 1, 2)] * 2, "gone": [3, 3], "pairs": pairs}
    log.add("a.parquet", rows, {"col-10": "here"})
    log.delete("a.parquet", [1])
    columns = "b: decimal(20, 2), a: timestamp, gone: int = 5, more: int = 6, place: text"
    assert lines(f'read delta("t") {{ {columns}, pairs: list<{{x: int, y: int, old: int}}> }}') == [
        '7.00,2026-01-02 00:00:00,,6,here,"[{""x"":2,""y"":1,""old"":null},null]"'
    ]


def test_delta_columns_by_field_id(tmp_path, lines):
    log = DeltaLog(tmp_path / "t")
    log.define([field("a", "long", 1), field("b", "long", 2), field("c", "long", 3)], mapping="id")
    log.add("1.parquet", with_ids([2, 1], a=[20], b=[10]))
    log.add("2.parquet", with_ids([1, 3], a=[11], b=[31]))
    assert lines('read delta("t") { a: int, b: int, c: int }') == ["10,20,", "11,,31"]


@pytest.mark.parametrize("format", [FileFormat.PARQUET, FileFormat.PUFFIN])
def test_position_deletes(lake, lines, format):
    table = iceberg_table(lake, {"id": [0, 1, 2]}, {"id": [3, 4, 5]}, {"id": [6]})
    add_deletes(table, {0: [1], 1: [0]}, format)
    add_deletes(table, {0: [1, 2]}, format)
    assert lines(f"read {lake.call('t')} {{ id: int }}") == ["0", "4", "5", "6"]


def test_iceberg_columns_and_partitions_that_have_evolved(lake, lines):
    pair = pyarrow.struct([("element", "int64"), ("y", "int64")])
    old = {
        "n": pyarrow.array([1], "int32"),
        "a b": ["x"],
        "gone": [9],
        "items": [[{"element": 2}]],
        "pairs": pyarrow.array([[("k", {"element": 3, "y": 4})]], pyarrow.map_(pyarrow.string(), pair)),
    }
    table = iceberg_table(lake, old)
    with table.update_schema() as update:
        update.rename_column("a b", "kind").delete_column("gone").update_column("n", types.LongType())
        update.rename_column("items.element.element", "x").delete_column("pairs.value.y")
    with table.update_schema() as update:
        update.add_column("gone", types.LongType()).add_column(("pairs", "value", "y"), types.LongType())
        update.add_column("day", types.DateType())
    with table.update_spec() as update:
        update.add_identity("kind").add_identity("day")
    table.append(pyarrow.table({"n": [2**40], "kind": ["y/z"], "gone": [8], "day": [date(2026, 1, 2)]}))
    nested = "items: list<{x: int}>, pairs: list<{key: text, value: {element: int, y: int}}>"
    assert lines(f"read {lake.call('t')} {{ n: int, kind: text, gone: int, day: date, {nested} }}") == [
        '1,x,,,"[{""x"":2}]","[{""key"":""k"",""value"":{""element"":3,""y"":null}}]"',
        "1099511627776,y/z,8,2026-01-02,,",
    ]


@pytest.mark.parametrize(
    ("value", "declared", "line"),
    [
        (True, "bool", "true"),
        (7, "decimal(22, 1)", "7.0"),
        (7, "float", "7.0"),
        (Decimal("-1.50"), "decimal(9, 3)", "-1.500"),
        (date(1969, 12, 31), "date", "1969-12-31"),
        (datetime(2026, 1, 2, 3, 4, 5, 6), "timestamp", "2026-01-02 03:04:05.000006"),
        (datetime(2026, 1, 2, 3, tzinfo=UTC), "timestamp", "2026-01-02 03:00:00"),
        ("é=/%20 '", "text", "é=/%20 '"),
    ],
)
def test_types_of_partition_values(lake, tmp_path, value, declared, line):
    rows = pyarrow.table({"id": [1], "v": [value]})
    table = lake.catalog.create_table("shop.t", rows.schema)
    with table.update_spec() as update:
        update.add_identity("v")
    table.append(rows)
    log = DeltaLog(tmp_path / "t")
    type = json.loads(Schema.from_arrow(rows.schema).to_json())["fields"][1]["type"]
    log.define([field("id", "long"), field("v", type)], ["timestampNtz"], ["v"])
    log.add("a.parquet", {"id": [1]}, {"v": "true" if value is True else str(value).removesuffix("+00:00")})
    for call in (lake.call("t"), 'delta("t")'):
        assert read(tmp_path, f"read {call} {{ v: {declared} }}")[0] == [line]


def test_an_initial_default_is_for_the_older_files(lake, tmp_path):
    table = iceberg_table(lake, {"id": [1]})
    with table.update_schema() as update:
        update.add_column("day", types.DateType(), default_value=date(2026, 1, 2))
    table.append(pyarrow.table({"id": [2], "day": pyarrow.nulls(1, "date32")}))
    assert read(tmp_path, f"read {lake.call('t')} {{ id: int, day: date }}")[0] == ["1,2026-01-02", "2,"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [('"format-version":2', '"format-version":9', "9.*format-version"), ('"type":"long"', '"type":"tensor"', "tensor")],
)
def test_metadata_from_the_future_is_refused_by_name(lake, tmp_path, old, new, named):
    file = Path(iceberg_table(lake, {"id": [1]}).metadata_location.removeprefix("file://"))
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(JobError, match=named):
        read(tmp_path, f"read {lake.call('t')} {{ id: int }}")


def test_partitions_by_a_double(lake, tmp_path):
    table = lake.catalog.create_table("shop.t", pyarrow.schema([("id", "int64"), ("rate", "double")]))
    with table.update_spec() as update:
        update.add_identity("rate")
    table.append(pyarrow.table({"id": [1, 2], "rate": [0.1, 0.1]}))
    add_deletes(table, {0: [0]})
    assert read(tmp_path, f"read {lake.call('t')} {{ id: int, rate: float }}")[0] == ["2,0.1"]


def test_files_without_field_ids_need_a_name_mapping(lake, tmp_path, lines):
    pyarrow.parquet.write_table(rows := pyarrow.table({"a": [1], "b": [2]}), tmp_path / "old.parquet")
    table = lake.catalog.create_table("shop.t", rows.schema)
    table.add_files([str(tmp_path / "old.parquet")])
    with table.update_schema() as update:
        update.rename_column("a", "c")
    text = f"read {lake.call('t')} {{ c: int, b: int }}"
    assert lines(text) == ["1,2"]
    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    with pytest.raises(JobError, match="has no field ids, and its table has no name mapping"):
        lines(text)


def test_versions_of_a_delta_table(tmp_path):
    write_deltalake(tmp_path / "t", pyarrow.table({"a": [1]}))
    write_deltalake(tmp_path / "t", pyarrow.table({"b": [2]}), mode="overwrite", schema_mode="overwrite")
    assert read(tmp_path, 'read delta("t") { b: int }')[0] == ["2"]
    assert read(tmp_path, 'read delta("t", version = 0) { a: int }')[0] == ["1"]
    with pytest.raises(JobError, match="has no version 2; its last is 1"):
        read(tmp_path, 'read delta("t", version = 2, missing = "empty") { a: int }')


def test_snapshots_and_metadata_files_of_an_iceberg_table(lake, tmp_path):
    table = iceberg_table(lake, {"a": [1]})
    first, file = table.current_snapshot().snapshot_id, table.metadata_location
    table.append(pyarrow.table({"a": [2]}))
    with table.update_schema() as update:
        update.rename_column("a", "b")
    assert read(tmp_path, f"read {lake.call('t')} {{ b: int }}")[0] == ["1", "2"]
    assert read(tmp_path, f"read {lake.call('t', f'snapshot = {first}')} {{ a: int }}")[0] == ["1"]
    assert read(tmp_path, f'read iceberg("{file.removeprefix("file://")}") {{ a: int }}')[0] == ["1"]
    with pytest.raises(JobError, match="has no snapshot 5"):
        read(tmp_path, f"read {lake.call('t', 'snapshot = 5')} {{ a: int }}")
    with pytest.raises(JobError, match="shop/t is a folder; name the Iceberg table in its catalog"):
        read(tmp_path, 'read iceberg("shop/t") { a: int }')
    with pytest.raises(JobError, match="catalog `other` is not configured"):
        read(tmp_path, 'read iceberg("shop.t", catalog = "other", missing = "empty") { a: int }')


@pytest.mark.parametrize("call", ['delta("t"', 'iceberg("no.t", catalog = "lake"', 'iceberg("t/1.metadata.json"'])
def test_a_table_that_does_not_exist(lake, tmp_path, call):
    assert read(tmp_path, f'read {call}, missing = "empty") {{ a: int }}')[0] == []
    with pytest.raises(JobError, match="does not exist"):
        read(tmp_path, f"read {call}) {{ a: int }}")


def test_a_table_without_rows_still_has_its_columns_checked(lake, tmp_path, lines):
    lake.catalog.create_table("shop.t", pyarrow.schema([("a", "int64")]))
    DeltaLog(tmp_path / "t").define([field("a", "long")], ["deletionVectors"])
    for call in (lake.call("t"), 'delta("t")'):
        assert lines(f"read {call} {{ a: int }}") == []
        with pytest.raises(JobError, match="column a: date cannot hold the table's long; declare it as int"):
            lines(f"read {call} {{ a: date }}")
        with pytest.raises(JobError, match="has no column b; it has a"):
            lines(f"read {call} {{ b: int }}")


@pytest.mark.parametrize("feature", ["catalogManaged", "someFutureFeature"])
def test_delta_features_are_refused_by_name(tmp_path, feature):
    DeltaLog(tmp_path / "t").define([field("a", "long")], [feature])
    with pytest.raises(JobError, match=f"(?i){feature.replace('Managed', '.?managed')}"):
        read(tmp_path, 'read delta("t") { a: int }')


@pytest.mark.parametrize(
    ("options", "feature"),
    [({"content": DataFileContent.EQUALITY_DELETES}, "equality deletes"), ({"format": FileFormat.ORC}, "ORC files")],
)
def test_iceberg_features_are_refused_by_name(lake, tmp_path, options, feature):
    add_deletes(iceberg_table(lake, {"a": [1]}), {0: [0]}, **options)
    with pytest.raises(JobError, match=f"shop.t has {feature}, which foldc cannot read"):
        read(tmp_path, f"read {lake.call('t')} {{ a: int }}")


def test_files_that_are_damaged_or_gone(tmp_path):
    log = DeltaLog(tmp_path / "t")
    log.define([field("a", "long")], ["deletionVectors"])
    log.add("a.parquet", {"a": [1, 2]})
    log.delete("a.parquet", [1])
    (vector,) = (tmp_path / "t/ab").iterdir()
    vector.write_bytes(vector.read_bytes()[:-6] + bytes(6))
    with pytest.raises(JobError, match=f"{vector.name} is damaged"):
        read(tmp_path, 'read delta("t") { a: int }')
    vector.unlink()
    with pytest.raises(JobError, match=f"{vector.name}: No such file"):
        read(tmp_path, 'read delta("t") { a: int }')
    log.add("b.parquet", {"a": ["x"]})
    log.delete("a.parquet", [1])
    with pytest.raises(JobError, match=r"b.parquet, column a: the file's .* is not of the table's type"):
        read(tmp_path, 'read delta("t") { a: int }')
    (tmp_path / "t/a.parquet").unlink()
    with pytest.raises(JobError, match=r"a.parquet, which is gone"):
        read(tmp_path, 'read delta("t") { a: int }')


def test_tables_on_a_store(store, tmp_path, monkeypatch):  # noqa: F811
    log = DeltaLog(tmp_path / "t")
    log.define([field("a", "long")], ["deletionVectors"])
    log.add("a b.parquet", {"a": [1, 2]})
    log.delete("a b.parquet", [0])
    for file in filter(os.path.isfile, log.path.rglob("*")):
        store.client.put(f"{store.path.split('/', 3)[3]}/t/{file.relative_to(log.path)}", file.read_bytes())
    lake = iceberg_tables(store.path, tmp_path, monkeypatch)
    add_deletes(iceberg_table(lake, {"a": [1, 2]}), {0: [0]})
    calls = f'delta("{store.path}/t")', lake.call("t"), f'iceberg("{lake.load("t").metadata_location}")'
    for call in calls:
        assert read(tmp_path, f"read {call} {{ a: int }}")[0] == ["2"]
    assert read(tmp_path, f'read delta("{store.path}/none", missing = "empty") {{ a: int }}')[0] == []
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret := uuid4().hex)
    for call in calls:
        with pytest.raises(JobError, match="check the credentials") as failure:
            read(tmp_path, f'read {call[:-1]}, missing = "empty") {{ a: int }}')
        assert secret not in str(failure.value)


def rerun(folder):
    """The total that a run with a checkpoint writes, and how many files it reads."""
    report = foldc.load(folder / "p.fold").run(checkpoint=folder / "checkpoint")
    return Decimal((folder / "total.csv").read_text().split()[1]), report.inputs[0].files_read


TOTAL = '{ a: int } -> reduce { total = sum(a) } -> write csv("total.csv")'


def test_a_rerun_reads_only_the_delta_files_whose_rows_are_new(tmp_path):
    (tmp_path / "p.fold").write_text(f'read delta("t") {TOTAL}')
    log = DeltaLog(tmp_path / "t")
    log.define([field("a", "long", 1), field("b", "long", 2)], ["deletionVectors"], mapping="name")
    for name in "xy":
        log.add(f"{name}.parquet", {"col-1": [1] * 50, "col-2": [100] * 50})
    assert rerun(tmp_path) == (100, 2)
    log.add("z.parquet", {"col-1": [1] * 50, "col-2": [100] * 50})
    assert rerun(tmp_path) == (150, 1)
    log.delete("x.parquet", [3, 4])
    assert rerun(tmp_path) == (148, 1)
    log.define([field("a", "long", 1), field("c", "long", 3)], ["deletionVectors"], mapping="name")
    assert rerun(tmp_path) == (148, 0)
    log.define([field("a", "long", 2), field("b", "long", 1)], ["deletionVectors"], mapping="name")
    assert rerun(tmp_path) == (14_800, 3)


def test_a_rerun_reads_only_the_iceberg_files_whose_rows_are_new(lake, tmp_path):
    (tmp_path / "p.fold").write_text(f"read {lake.call('t')} {TOTAL}")
    table = iceberg_table(lake, {"a": [1] * 50}, {"a": [2] * 50})
    assert rerun(tmp_path) == (150, 2)
    table.append(pyarrow.table({"a": [3] * 50}))
    assert rerun(tmp_path) == (300, 1)
    add_deletes(table, {1: [0]})
    assert rerun(tmp_path) == (298, 1)


def test_a_standalone_job_skips_files_and_says_so(lake, tmp_path):
    iceberg_table(lake, {"a": [1]}, {"a": [2]})
    write_deltalake(tmp_path / "d", pyarrow.table({"a": [1, 2]}))
    reads = [f"t = read {lake.call('t')} {{ a: int }}", 'd = read delta("d") { a: int }']
    uses = [f'{name} -> map {{ filter a > 1 }} -> write csv("{name}.csv")' for name in "td"]
    (tmp_path / "p.fold").write_text("\n".join([*reads, *uses]))
    done = command("run", tmp_path / "p.fold")
    assert "read 1 of 2 files of t" in done.stdout + done.stderr
    assert [(tmp_path / f"{name}.csv").read_text() for name in "td"] == ["a\n2\n"] * 2
    assert "skips the files whose partition values" in command("explain", tmp_path / "p.fold").stdout
