"""Values go into a table's own types exactly, or not at all."""

import re
from datetime import UTC, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from foldc.model.errors import JobError

POINT = pa.struct([pa.field("x", pa.int32(), nullable=False), ("y", pa.int32())])
PAIRS = "list<{ key: text, value: int }>"
# The table's type, the pipeline's, a value that fits and what it becomes, and one that does not and its message.
CASES = [
    (pa.int32(), "int", 2**31 - 1, 2**31 - 1, 2**31, "cannot hold 2147483648"),
    (pa.float64(), "int", 2**53, 2.0**53, 2**53 + 1, "cannot hold 9007199254740993"),
    (pa.float32(), "float", 0.1, 0.10000000149011612, 0.123456789012, "cannot hold 0.123456789012"),
    (pa.float32(), "float", 0.10000000149011612, 0.10000000149011612, 1e300, "cannot hold 1e+300"),
    (pa.float64(), "decimal(30, 2)", "0.10", 0.1, "12345678901234567890.12", "cannot hold 12345678901234567890.12"),
    (pa.decimal128(4, 1), "decimal(9, 2)", "1.50", Decimal("1.5"), "1.55", "cannot hold 1.55"),
    (pa.decimal128(4, 1), "int", 999, Decimal(999), 1000, "cannot hold 1000"),
    (pa.decimal128(38, 30), "decimal(38, 0)", "7", Decimal(7), "340282367", "cannot hold 340282367"),
    (pa.decimal128(38, 30), "int", 7, Decimal(7), 340282367, "cannot hold 340282367"),
    (pa.list_(pa.int32()), "list<int>", [1, None], [1, None], [1, 2**40], "cannot hold 1099511627776"),
    (POINT, "{ x: int }", {"x": 1}, {"x": 1, "y": None}, {"x": None}, "`v.x` cannot be null"),
    (
        pa.map_(pa.string(), pa.int32()),
        PAIRS,
        [{"key": "a", "value": 1}],
        [("a", 1)],
        [{"key": "a", "value": 1}, {"key": "a", "value": 2}],
        "cannot have a key twice",
    ),
]


def append(lake, declared, *values):
    lake.write([{"id": 1, "v": value} for value in values], "append = true", columns=f"id: int, v: {declared}")


def create(lake, type, nullable=True):
    lake.create(pa.schema([("id", pa.int64()), pa.field("v", type, nullable)]).empty_table())


@pytest.mark.parametrize(
    ("type", "declared", "good", "stored", "bad", "message"), CASES, ids=lambda each: str(each)[:12]
)
def test_a_value_fits_or_is_named(lake, type, declared, good, stored, bad, message):
    create(lake, type)
    files = lake.files()
    with pytest.raises(JobError, match=f"cannot write .*{re.escape(message)}"):
        append(lake, declared, good, bad, good)
    assert lake.files() == files
    append(lake, declared, good, None)
    # The merge has to copy both rows.
    lake.write([(2,)], "append = true", columns="id: int")
    lake.write([(1,), (3,)], clause="merge on id", columns="id: int")
    assert sorted(lake.rows(), key=lambda row: (row[0], row[1] is None)) == [
        (1, stored),
        (1, None),
        (2, None),
        (3, None),
    ]


def test_a_column_that_cannot_be_null(lake):
    create(lake, pa.string(), nullable=False)
    with pytest.raises(JobError, match="`v` cannot be null"):
        append(lake, "text", "a", None)
    with pytest.raises(JobError, match="must have `v`"):
        lake.write([(1,)], "append = true", columns="id: int")
    append(lake, "text", "a")
    lake.write([(1, None), (2, "b")], clause="merge on id delete when id == 1", columns="id: int, v: text")
    assert lake.rows() == [(2, "b")]


def test_a_timestamp_with_a_zone_is_in_utc(lake):
    lake.create(pa.schema([("id", pa.int64()), ("v", pa.timestamp("us", "UTC"))]).empty_table(), ["v"])
    for _ in range(2):
        lake.write(
            [(1, "2026-01-02 03:04:05.5")], 'replace = "bins"', clause="bin by v", columns="id: int, v: timestamp"
        )
    assert lake.rows() == [(1, datetime(2026, 1, 2, 3, 4, 5, 500_000, UTC))]


@pytest.mark.parametrize(("type", "stored"), [(pa.uuid(), UUID(int=1)), (pa.time64("us"), time(9, 30, 0, 250_000))])
def test_text_as_icebergs_own_types(iceberg, type, stored):
    create(iceberg, type)
    with pytest.raises(JobError, match="cannot hold 'noon'"):
        append(iceberg, "text", "noon")
    append(iceberg, "text", str(stored))
    iceberg.write([(2, str(stored))], clause="merge on v", columns="id: int, v: text")
    assert iceberg.rows() == [(2, stored)]


def test_bins_of_another_type_are_not_guessed_at(lake):
    lake.create(pa.table({"id": [1], "v": [Decimal("1.00")]}), ["v"])
    with pytest.raises(JobError, match="bins cannot be matched"):
        lake.write([(1, 1)], 'replace = "bins"', clause="bin by v", columns="id: int, v: int")


@pytest.mark.parametrize(
    ("type", "declared", "keys"),
    [
        (pa.float32(), "float", (0.1, 0.10000000149011612)),
        (pa.uuid(), "text", (str(UUID(int=255)), str(UUID(int=255)).upper())),
        (pa.time64("us"), "text", ("09:30", "09:30:00")),
    ],
)
def test_keys_that_only_the_table_holds_equal(iceberg, type, declared, keys):
    create(iceberg, type)
    with pytest.raises(JobError, match="comes twice, as the table compares"):
        iceberg.write(list(enumerate(keys)), clause="merge on v", columns=f"id: int, v: {declared}")
    assert iceberg.rows() == []


def test_a_merge_matches_zeros_and_nans(delta):
    for sign in ("", "-", "-"):
        rows = f'rows [{{ v: {sign}float("0"), note: "{sign}" }}, {{ v: {sign}float("nan"), note: "{sign}" }}]'
        delta.run(f"{rows} -> write {delta.tables.call('t')} merge on v")
    assert ([note for _, note in delta.rows()], delta.version()) == (["-", "-"], 1)
