"""A filter skips the files of a table that it rules out, and never one with a row that passes."""
# ruff: noqa: E402

import math
from datetime import date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from tests.needs import need
from tests.tables.kinds import IcebergTables

need(modules=["deltalake", "pyiceberg"])

from deltalake import write_deltalake

from tests.tables.snapshots import DeltaLog, field, read

LONG = "x" * 80
COLUMNS = "{ id: int, kind: text, name: text, at: timestamp, price: decimal(9, 2), ratio: float, note: text }"
TYPES = {"at": pyarrow.timestamp("us"), "price": pyarrow.decimal128(9, 2), "note": pyarrow.string()}
# `kind` is the partition column.
FILES = [
    [
        (1, "a", "ant", datetime(2025, 12, 31), Decimal("1.50"), 1.0, None),
        (3, "a", "bee", datetime(2026, 1, 1, 0, 0, 0, 999), Decimal("2.50"), math.nan, None),
    ],
    [
        (4, "b", "cat", datetime(2026, 1, 2, 1), Decimal("3.00"), 2.0, "p"),
        (6, "b", f"{LONG}é", datetime(2026, 1, 3), Decimal("4.00"), 3.0, None),
    ],
    [(7, None, "dog", datetime(2026, 2, 1), None, 4.0, "q"), (7, None, "eel", datetime(2026, 2, 2), None, 5.0, "r")],
]


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    """The same rows as Parquet files, a Delta table and an Iceberg table."""
    root = tmp_path_factory.mktemp("skipping")
    names = ["id", "kind", "name", "at", "price", "ratio", "note"]
    types = [TYPES.get(name) or pyarrow.scalar(value).type for name, value in zip(names, FILES[0][0], strict=True)]
    schema = pyarrow.schema(zip(names, types, strict=True))
    table = IcebergTables(str(root), root).catalog.create_table("shop.t", schema)
    with table.update_spec() as update:
        update.add_identity("kind")
    for index, rows in enumerate(FILES):
        part = pyarrow.table(list(zip(*rows, strict=True)), schema=schema)
        pyarrow.parquet.write_table(part, root / f"{index}.parquet")
        write_deltalake(root / "delta", part, mode="append", partition_by="kind")
        table.append(part)
    metadata = table.metadata_location.removeprefix("file://")
    calls = f'parquet("{root}/*.parquet")', f'delta("{root}/delta")', f'iceberg("{metadata}")'
    return [f"param low: int = 4\nread {call} {COLUMNS}" for call in calls]


@pytest.mark.parametrize(
    ("condition", "files"),
    [
        ("id == 2", 1),
        ("id > 3", 2),
        ("id >= 3", 3),
        ("low > id", 1),
        ("id != 7", 2),
        ("not (id < 7)", 1),
        ("not (id == 4)", 3),
        ("id in [0, 5, 8]", 1),
        ("id between 2 and low", 2),
        ("not (id between 1 and 6)", 1),
        ("id > 6.5", 1),
        ("id < 2 or id > 6", 2),
        ("id > 3 and price < 2", 0),
        ("id % 2 == 0", 3),
        ("id > price", 2),
        ('kind == "a"', 1),
        ('kind != "a"', 1),
        ("kind is null", 1),
        ('upper(kind) == "B" or id == 1', 2),
        ('starts_with(name, "b")', 1),
        ('starts_with("dogs", name)', 3),
        (f'name == "{LONG}é"', 1),
        (f'name > "{LONG}z"', 1),
        ('at > timestamp("2026-01-01 00:00:00.000500") and id < 4', 1),
        ('date(at) == date("2026-01-02")', 1),
        ("year(at) == 2025", 1),
        ("day(at) == 1", 3),
        ("price >= 3", 1),
        ("ratio > 100", 3),
        ("note is null", 2),
        ("note is not null", 2),
        ('coalesce(note, "z") == "z"', 3),
    ],
)
def test_filters(reads, tmp_path, condition, files):
    (expected, _), *of_tables = (read(tmp_path, f"{source} -> map {{ filter {condition} }}") for source in reads)
    for lines, report in of_tables:
        assert lines == expected
        assert (report.inputs[0].files_found, report.inputs[0].files_read) == (3, files)


def test_a_step_that_may_fail_sees_all_files(reads, tmp_path):
    _, report = read(tmp_path, f"{reads[1]} -> map {{ filter id * id > 0; filter id > 100 }}")
    assert report.inputs[0].files_read == 3


@pytest.mark.parametrize(
    ("type", "value", "least", "greatest", "declared", "condition"),
    [
        ("string", "abcé", "abc", "abc", "text", 'v > "abcd"'),
        ("string", "abcé", "abc", "abc\x7f", "text", 'v == "abcé"'),
        ("string", "abc😀", "abc", "abc\ufffd", "text", 'v == "abc😀"'),
        ("decimal(20,0)", Decimal(2**60 + 1), 2**60, 2**60, "decimal(20, 0)", f"v > {2**60}"),
        ("date", date(2026, 1, 1), None, None, "date", "year(v) == 2026"),
    ],
)
def test_statistics_that_other_writers_have_cut(tmp_path, type, value, least, greatest, declared, condition):
    log = DeltaLog(tmp_path / "t")
    log.define([field("v", type)])
    log.add("a.parquet", {"v": [value]}, statistics={"minValues": {"v": least}, "maxValues": {"v": greatest}})
    assert read(tmp_path, f'read delta("t") {{ v: {declared} }} -> map {{ filter {condition} }}')[0] == [str(value)]
