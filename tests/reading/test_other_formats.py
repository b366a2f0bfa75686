from datetime import date, datetime
from decimal import Decimal

import pytest

from foldc.model.types import BOOL, DATE, INT, TEXT, TIMESTAMP, decimal_type, list_type, record_type

LINE = {"line": TEXT}


def test_lines_keep_blanks_quotes_and_separators(files):
    text = '\ufeff"a, b\r\n\n\x01\t;\rlast'
    assert files.rows(text, LINE, "lines") == [('"a, b',), ("",), ("\x01\t;",), ("last",)]
    assert files.rows("\n\na\n\n", LINE, "lines") == [("",), ("",), ("a",), ("",)]
    assert files.rows("", LINE, "lines") == []
    assert files.error(b"a\n\xe9\n", LINE, "lines").startswith("in.csv, line 2: byte 0xe9")


def test_json_scalars(files):
    columns = {"n": INT, "t": TEXT, "d": decimal_type(6, 2), "b": BOOL, "day": DATE}
    text = '\ufeff{"n": 1, "t": "é", "d": 1.1, "b": true, "day": "2026-03-01", "x": [{}]}\r\n\n{"n": "2", "t": 7}\n{}'
    rows = [(1, "é", Decimal("1.10"), True, date(2026, 3, 1)), (2, "7", None, None, None), (None,) * 5]
    assert files.rows(text, columns, "jsonl") == rows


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
