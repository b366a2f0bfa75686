from datetime import date, datetime
from decimal import Decimal

import pyarrow as arrow
import pyarrow.parquet
import pytest

from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type, list_type, record_type

LINE = {"line": TEXT}


def test_lines_keep_blanks_quotes_and_separators(files):
    text = '\ufeff"a, b\r\n\n\x01\t;\rlast'
    assert files.rows(text, LINE, "lines") == [('"a, b',), ("",), ("\x01\t;",), ("last",)]
    assert files.rows("\n\na\n\n", LINE, "lines") == [("",), ("",), ("a",), ("",)]
    assert not files.converted
    assert files.rows("", LINE, "lines") == []
    assert files.error(b"a\n\xe9\n", LINE, "lines").startswith("in.csv, line 2: byte 0xe9")


def test_json_scalars(files):
    columns = {"n": INT, "t": TEXT, "d": decimal_type(6, 2), "b": BOOL, "day": DATE}
    text = '\ufeff{"n": 1, "t": "é", "d": 1.1, "b": true, "day": "2026-03-01", "x": [{}]}\r\n\n{"n": "2", "t": 7}\n{}'
    rows = [(1, "é", Decimal("1.10"), True, date(2026, 3, 1)), (2, "7", None, None, None), (None,) * 5]
    assert files.rows(text, columns, "jsonl") == rows
    assert not files.converted


def test_json_numbers_keep_their_digits(files):
    text = '{"d": 12345678901234567890.123456789, "t": 1.10}\n{"d": 1e-5}\n'
    rows = [(Decimal("12345678901234567890.123456789"), "1.10"), (Decimal("0.000010000"), None)]
    assert files.rows(text, {"d": decimal_type(38, 9), "t": TEXT}, "jsonl") == rows


def test_json_lists_and_records(files):
    columns = {"r": record_type(("tags", list_type(INT)), ("at", TIMESTAMP))}
    text = '{"r": {"at": "2026-03-01T01:00:00+01:00", "tags": [1, null], "z": 0}}\n{"r": null}\n'
    assert files.rows(text, columns, "jsonl") == [({"tags": [1, None], "at": datetime(2026, 3, 1)},), (None,)]
    assert 'line 1, column r.tags: "1.5" is not an int' in files.error('{"r": {"tags": [1.5]}}', columns, "jsonl")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"n": 1.5}', 'line 2, column n: "1.5" is not an int'),
        ('{"n": true}', '"true" is not an int'),
        ('{"t": [1]}', "line 2, column t: an array stands where text is declared"),
        ('{"n": 1, "n": 2}', 'has the key "n" more than once'),
        ('{"t": "\\ud800"}', "half of a surrogate pair"),
        ('{"n": 1,}', "line 2: the line is not JSON"),
        ('{"n": 1', "line 2: the line is not JSON"),
        ('{"x": nan}', "line 2: the line is not JSON"),
        ('[{"n": 1}]', "not a JSON object"),
        ('{"x": ' + "[" * 10**6, "nested too deeply"),
    ],
    ids=lambda part: part[:20],
)
def test_a_bad_json_line_is_named(files, line, message):
    assert message in files.error(f'{{"n": 1}}\n{line}\n', {"n": INT, "t": TEXT}, "jsonl")


def parquet(files, name="in.parquet", **columns):
    pyarrow.parquet.write_table(arrow.table(columns), files.folder / name)
    return [files.folder / name]


NESTED = arrow.struct([("b", arrow.list_(arrow.timestamp("ns", "Asia/Tokyo"))), ("A", arrow.int8())])


@pytest.mark.parametrize(
    ("stored", "value", "declared", "expected"),
    [
        (arrow.int8(), -5, INT, -5),
        (arrow.uint32(), 2**32 - 1, INT, 2**32 - 1),
        (arrow.int32(), 5, FLOAT, 5.0),
        (arrow.float32(), 0.1, FLOAT, 0.10000000149011612),
        (arrow.int16(), 7, decimal_type(7, 2), Decimal("7.00")),
        (arrow.uint64(), 2**64 - 1, decimal_type(20, 0), Decimal(2**64 - 1)),
        (arrow.decimal128(3, 1), Decimal("-1.5"), decimal_type(30, 3), Decimal("-1.500")),
        (arrow.dictionary(arrow.int8(), arrow.string()), "007", TEXT, "007"),
        (arrow.date64(), date(2026, 3, 1), DATE, date(2026, 3, 1)),
        (arrow.timestamp("s"), 1, TIMESTAMP, datetime(1970, 1, 1, 0, 0, 1)),
        (arrow.timestamp("us", "Asia/Tokyo"), 1, TIMESTAMP, datetime(1970, 1, 1, 0, 0, 0, 1)),
        (arrow.timestamp("ns"), 1999, TIMESTAMP, datetime(1970, 1, 1, 0, 0, 0, 1)),
        (arrow.timestamp("ns"), -1, TIMESTAMP, datetime(1969, 12, 31, 23, 59, 59, 999999)),
        (arrow.timestamp("ns", "UTC"), -1, TIMESTAMP, datetime(1969, 12, 31, 23, 59, 59, 999999)),
        (arrow.null(), None, DATE, None),
        (arrow.list_(arrow.int8()), [1, None], list_type(FLOAT), [1.0, None]),
        (arrow.struct([("a", arrow.int8())]), {"a": 1}, record_type(("a", INT)), {"a": 1}),
        (
            NESTED,
            {"A": 1, "b": [0]},
            record_type(("a", INT), ("b", list_type(TIMESTAMP))),
            {"a": 1, "b": [datetime(1970, 1, 1)]},
        ),
    ],
    ids=lambda part: str(part)[:24],
)
def test_parquet_may_hold_narrower_types(files, stored, value, declared, expected):
    paths = parquet(files, other=[0, 0], V=arrow.array([value, None], stored))
    assert repr(files.rows(paths, {"v": declared}, "parquet")) == repr([(expected,), (None,)])


def test_parquet_files_may_differ(files):
    paths = parquet(files, "a.parquet", n=arrow.array([1], arrow.int8())) + parquet(files, "b[1]", x=[0], n=[2**40])
    assert files.rows(paths, {"n": INT}, "parquet", source="file") == [(1, "a.parquet"), (2**40, "b[1]")]


def test_parquet_is_checked_by_its_schema(files):
    paths = parquet(files, n=[1.0])
    error = files.error(paths, {"n": INT}, "parquet")
    assert error == "in.parquet, column n: int cannot hold the file's double; declare it as float"
    assert "has no column m" in files.error(paths, {"m": INT}, "parquet")
    assert "cannot read in.csv as Parquet" in files.error("n\n1\n", {"n": INT}, "parquet")


def test_parquet_statistics_do_not_hide_nan(files):
    reader = files.open(parquet(files, x=[float("nan"), -1.5]), {"x": FLOAT}, "parquet")
    assert reader.execute("SELECT count(*) FROM data WHERE x > 5") == [(1,)]
