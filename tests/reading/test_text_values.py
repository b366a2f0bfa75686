from datetime import date, datetime
from decimal import Decimal

import pytest

from foldc.model.text_values import (
    format_json,
    format_value,
    parse_date,
    parse_timestamp,
    parse_value,
    time_format_grammar,
)
from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type, list_type, record_type

MONEY = decimal_type(5, 2)


@pytest.mark.parametrize(
    ("text", "type", "shown"),
    [
        (" +007\t", INT, "7"),
        ("-9223372036854775808", INT, "-9223372036854775808"),
        ("0" * 5000 + "1", INT, "1"),
        ("1E3", FLOAT, "1000.0"),
        (".1", FLOAT, "0.1"),
        ("-0.0", FLOAT, "0.0"),
        ("1e22", FLOAT, "1e+22"),
        ("NaN", FLOAT, "nan"),
        ("-Infinity", FLOAT, "-inf"),
        ("1.5", MONEY, "1.50"),
        ("000999.99000", MONEY, "999.99"),
        ("-0", MONEY, "0.00"),
        (".5", decimal_type(2, 2), "0.50"),
        ("9" * 38, decimal_type(38, 0), "9" * 38),
        ("0.0000000001", decimal_type(12, 10), "0.0000000001"),
        ("Yes", BOOL, "true"),
        ("0", BOOL, "false"),
        ("2026/3/1", DATE, "2026-03-01"),
        ("1 Mar 2026", DATE, "2026-03-01"),
        ("01-SEPTEMBER-0026", DATE, "0026-09-01"),
        ("2026-03-01", TIMESTAMP, "2026-03-01 00:00:00"),
        ("2026-03-01T09:30:00.5Z", TIMESTAMP, "2026-03-01 09:30:00.500000"),
        ("2026-03-01 00:30+01:30", TIMESTAMP, "2026-02-28 23:00:00"),
        ("2026-03-01 23:59:59.999999999 -01", TIMESTAMP, "2026-03-02 00:59:59.999999"),
        (" 007 ", TEXT, " 007 "),
    ],
    ids=lambda value: str(value)[:30],
)
def test_text_is_read_and_shown(text, type, shown):
    assert format_value(parse_value(text, type), type) == shown


@pytest.mark.parametrize(
    ("type", "texts", "reason"),
    [
        (INT, ["1.5", "1.0", "1e3"], "a float or decimal column would read it"),
        (INT, ["", "0x10", "1_000", "１２", "1 2", "\xa01", "--1"], "is not an int"),
        (INT, ["9223372036854775808", "9" * 5000], "does not fit"),
        (FLOAT, ["1e999"], "too large"),
        (FLOAT, [".", "1,5", "1_0", "+-1", "1e", "infinite"], "is not a float"),
        (MONEY, ["1.005"], "more decimal places"),
        (MONEY, ["1000"], "too large"),
        (BOOL, ["2", "on", ""], "is not a bool"),
        (DATE, ["03/01/2026"], "more than one way"),
        (DATE, ["2026-02-30", "0000-01-01", "1 Foo 2026"], "does not exist"),
        (DATE, ["2026-03-01 09:30"], "a timestamp column would read it"),
        (TIMESTAMP, ["1.2.26 09:30"], "more than one way"),
        (TIMESTAMP, ["2026-03-01 24:00:00", "0001-01-01 00:00+01"], "does not exist"),
    ],
)
def test_bad_text_is_refused_with_its_cause(type, texts, reason):
    for text in texts:
        with pytest.raises(ValueError, match=reason):
            parse_value(text, type)


def test_formats():
    assert parse_date("3/1/69", "%m/%d/%y") == date(1969, 3, 1)
    assert parse_date("3/1/68", "%m/%d/%y") == date(2068, 3, 1)
    assert parse_date("march 2026 (100%)", "%B %Y (100%%)") == date(2026, 3, 1)
    assert parse_timestamp("12:05 AM", "%I:%M %p") == datetime(1900, 1, 1, 0, 5)
    assert parse_timestamp("10/Oct/2000:13:55:36 -0700", "%d/%b/%Y:%H:%M:%S %z") == datetime(2000, 10, 10, 20, 55, 36)
    with pytest.raises(ValueError, match="does not match"):
        parse_date("3x1x2026", "%m.%d.%Y")


@pytest.mark.parametrize("format", ["%c", "%", "%Y %y", "%I", "%H %p"])
def test_unusable_formats(format):
    with pytest.raises(ValueError, match="has "):
        time_format_grammar(format)


def test_json():
    type = record_type(('a"', list_type(FLOAT)), ("é", MONEY), ("day", DATE), ("note", TEXT))
    value = {'a"': [1.0, float("nan"), None], "é": Decimal("1.5"), "day": date(2026, 3, 1), "note": "x\n"}
    assert format_json(value, type) == '{"a\\"":[1.0,"nan",null],"é":1.50,"day":"2026-03-01","note":"x\\n"}'
    assert format_value(value, type) == format_json(value, type)
