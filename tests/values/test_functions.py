"""Each built-in's Python meaning against stated values. Other tests hold the engines to that meaning."""

import math
from datetime import date, datetime
from decimal import Decimal as D
from pathlib import Path

import pytest

from foldc.model.errors import JobError
from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    NULL,
    TEXT,
    TIMESTAMP,
    decimal_type,
    list_type,
    record_type,
)
from foldc.plan.calls import evaluate, python_template
from foldc.plan.expressions import Call, Column, Literal, Ref, columns_in
from foldc.plan.operations import apply, settle
from tests.values.engines import FAILS, in_python, same
from tests.values.manual import function_reference
from tests.values.samples import BUILTINS, calls_of, rows_for

NAN, INF = math.nan, math.inf
DAY, MOMENT = date(2026, 8, 31), datetime(2026, 8, 30, 21, 5, 9, 250000)

# The name, the arguments, and the result.
STATED = [
    ("+", 2, 3, 5), ("+", 0.1, 2, 2.1), ("+", INF, 1.0, INF), ("+", D("1.5"), D("0.25"), D("1.75")),
    ("+", 1, None, None),
    ("-", 2, 3, -1), ("-", INF, INF, NAN), ("-", 1, D("0.10"), D("0.90")),
    ("*", 2**31, 2**31, 2**62), ("*", 1.5, 2.0, 3.0), ("*", D("1.50"), D("0.2"), D("0.300")),
    ("/", 7, 2, 3.5), ("/", D("1.00"), D("8"), 0.125), ("/", None, 0, None),
    ("divide", D("2.0"), 3, 4, D("0.6667")), ("divide", D("-1.25"), D("10"), 2, D("-0.13")),
    ("//", -7, 2, -4), ("//", 7, -2, -4), ("//", 7.5, 2.0, 3.0), ("//", 1.0, 0.1, 9.0), ("//", D("-7.5"), D("2"), -4),
    ("%", -7, 2, 1), ("%", 7, -2, -1), ("%", INT_MIN, -1, 0), ("%", -7.5, 2.0, 0.5), ("%", D("-7.5"), D("2"), D("0.5")),
    ("negate", 1, -1), ("negate", INF, -INF), ("negate", D("9" * 38), D("-" + "9" * 38)),
    ("==", NAN, NAN, True), ("==", 0.0, -0.0, True), ("==", [1, None], [1, None], True), ("==", 1, None, None),
    ("!=", "a", "A", True), ("<", INF, NAN, True), ("<", "\uffff", "😀", True), ("<", [1, 9], [1, None], True),
    ("<=", False, True, True), (">", [1, 0], [1], True), (">=", D("1.0"), D("1.00"), True),
    ("<", D("-" + "9" * 38), D("-0.5"), True), ("==", D("0." + "0" * 38), 0, True),
    ("whole and fraction", D("-1.5"), {"whole": D(-1), "fraction": D("-0.5" + "0" * 37)}),
    ("between", 1, 1, 2, True), ("between", 3, None, 2, False), ("between", 1, None, 2, None),
    ("in", 1, 2, 1, True), ("in", 1, 2, None, None), ("in", 1, 1, None, True), ("in", None, 1, None), ("in", 1, False),
    ("is null", None, True), ("is null", "", False), ("not", True, False), ("not", None, None),
    ("is distinct", None, 1, True), ("is distinct", NAN, NAN, False),
    ("nulls first", 1, {"is_present": True, "value": 1}),
    ("any", [True, None], True), ("any", [False, None], None), ("all", [False, None], False), ("all", [True], True),
    ("range", -1, 2, [-1, 0, 1]), ("range", 2, 1, []), ("numbered", ["a"], [{"position": 0, "item": "a"}]),
    ("date_range", date(2026, 1, 31), date(2026, 3, 31), "month", [date(2026, 1, 31), date(2026, 2, 28)]),
    ("json_list", '{"a": [1.50, "x", null]}', "a", ["1.5", '"x"', "null"]), ("json_list", '"[1]"', "", None),
    ("json_keys", '[{"b": 1, "a": 2}]', "[0]", ["b", "a"]), ("json_keys", "[1]", "", None),
    ("null_if", "NA", "NA", None), ("null_if", 1, None, 1),
    ("least", 2, 1, 3, 1), ("least", 1, None, None), ("greatest", 1.0, NAN, NAN),
    ("int", " +12 ", 12), ("int", -2.9, -2), ("int", D("2.9"), 2), ("int", True, 1), ("try_int", "1.5", None),
    ("float", "1e3", 1000.0), ("float", 2**53 + 1, 2.0**53), ("try_float", "1e999", None), ("try_float", "-Inf", -INF),
    ("decimal", "1.5", 5, 2, D("1.50")), ("decimal", 2.675, 5, 2, D("2.68")),
    ("decimal", D("-0.125"), 5, 2, D("-0.13")),
    ("decimal", 7, 3, 2, D("7.00")), ("try_decimal", "0.125", 5, 2, None), ("bool", "Yes", True),
    ("try_bool", "2", None),
    ("date", "31 Aug 2026", DAY), ("date", "31/08/26", "%d/%m/%y", DAY), ("date", datetime(2026, 8, 31, 23), DAY),
    ("try_date", "2026-02-30", None), ("timestamp", DAY, datetime(2026, 8, 31)),
    ("try_timestamp", "24:00", "%H:%M", None),
    ("timestamp", "30/Aug/2026:22:30:00 -0130", "%d/%b/%Y:%H:%M:%S %z", datetime(2026, 8, 31)),
    ("abs", -3, 3), ("abs", -0.5, 0.5), ("abs", D("-0.50"), D("0.50")),
    ("round", 2.5, 3), ("round", -0.5, -1), ("round", 0.49999999999999994, 0), ("round", D("-2.5"), -3),
    ("round", 4, 4),
    ("round", -25, -1, -30), ("round", 0.125, 2, 0.13), ("round", 1.005, 2, 1.0), ("round", 1e308, 2, 1e308),
    ("round", D("9.995"), 2, D("10.00")), ("round", D("150.0"), -2, D("200")), ("round", D("1.5"), 3, D("1.5")),
    ("floor", -0.5, -1), ("floor", D("1.9"), 1), ("ceil", 0.1, 1), ("ceil", D("-1.9"), -1),
    ("sin", 0, 0.0), ("cos", 0, 1.0), ("tan", 0, 0.0), ("asin", 1, math.pi / 2), ("acos", -1, math.pi),
    ("atan", 1, math.pi / 4), ("atan2", 1, 0, math.pi / 2), ("atan2", -0.0, -1, math.pi), ("radians", 180, math.pi),
    ("degrees", math.pi, 180.0), ("months_between", date(2026, 2, 28), date(2025, 12, 31), 2.0),
    ("months_between", date(2026, 1, 15), date(2026, 3, 16), -2 - 1 / 31),
    ("months_between", datetime(2026, 3, 2, 12), datetime(2026, 2, 1), 1 + 1.5 / 31),
    ("sqrt", 9, 3.0), ("sqrt", D("0.25"), 0.5), ("ln", 1, 0.0), ("log10", 1000, 3.0), ("exp", 0, 1.0),
    ("pow", 2, -2, 0.25),
    ("is_nan", NAN, True), ("is_finite", INF, False),
    ("text", 1e16, "1e+16"), ("text", -0.0, "0.0"), ("text", D("0.50"), "0.50"), ("text", True, "true"),
    ("text", MOMENT, "2026-08-30 21:05:09.250000"), ("text", [NAN, None, 1.0], '["nan",null,1.0]'),
    ("json", None, "null"), ("json", {"é": "\x1f\"", "on": DAY}, '{"é":"\\u001f\\"","on":"2026-08-31"}'),
    ("positive zero", [{"x": -0.0}], [{"x": 0.0}]),
    ("lower", "İ ΟΔΟΣ", "i οδοσ"), ("upper", "straße ﬁ ᾳ", "STRAẞE ﬁ ᾼ"), ("trim", "\t\x0b \xa0a\r\n", "\xa0a"),
    ("length", "e\u0301😀", 3), ("substring", "a😀cd", 1, 2, "😀c"), ("substring", "abc", -2, "bc"),
    ("substring", "abc", -9, 2, "ab"), ("substring", "abc", 1, -1, ""), ("substring", "abc", 9, ""),
    ("replace", "aaa", "aa", "b", "ba"), ("replace", "a", "", "x", "a"),
    ("split", "a..b.", ".", ["a", "", "b", ""]), ("split", "", ",", [""]), ("split", "a😀", "", ["a", "😀"]),
    ("concat", "a", "b", "c", "abc"), ("concat", "a", None, None), ("join_text", ["a", None, ""], "-", "a-"),
    ("contains", "abc", "", True), ("starts_with", "abc", "b", False), ("ends_with", "abc", "bc", True),
    ("find", "😀ab", "b", 2), ("find", "a", "b", None),
    ("pad_left", "7", 3, "0", "007"), ("pad_left", "1234", 3, "1234"), ("pad_right", "a", 2, "a "),
    ("sha256", "abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
    ("matches", "xay", "a", True), ("matches", "a\n", "a$", False), ("matches", "é٣", r"\w|\d", False),
    ("matches", "\r\x0b", r"^.\s$", True), ("matches", "éa", r"\ba", True), ("matches", "É", "(?i)é", True),
    ("extract", "k=12", r"\d+", "12"), ("extract", "k=12", r"(\w)=(\d+)", "k"),
    ("extract", "k=12", r"(\w)=(\d+)", 2, "12"),
    ("extract", "k", r"\d", None), ("extract", "k=", r"=(\d*)", ""), ("extract", "k=", r"=(\d)?", None),
    ("extract_all", "a1 b22", r"[a-z](\d+)", ["1", "22"]), ("extract_all", "baac", "a*", ["", "aa", ""]),
    ("split_regex", "a, b,", r"\s*(,)\s*", ["a", "b", ""]), ("split_regex", "aab", "^a", ["", "ab"]),
    ("replace_regex", "a=1 b=2", r"(\w)=(\d)", r"\2$\\\1", "1$\\a 2$\\b"), ("replace_regex", "a  ", r"\s*$", "!", "a!"),
    ("year", DAY, 2026), ("month", DAY, 8), ("day", MOMENT, 30), ("hour", MOMENT, 21), ("minute", MOMENT, 5),
    ("second", MOMENT, 9), ("weekday", DAY, 0), ("weekday", MOMENT, 6),
    ("truncate", DAY, "quarter", date(2026, 7, 1)), ("truncate", MOMENT, "week", datetime(2026, 8, 24)),
    ("truncate", MOMENT, "minute", datetime(2026, 8, 30, 21, 5)), ("truncate", DAY, "year", date(2026, 1, 1)),
    ("format_time", MOMENT, "%a %d %b %y, %I:%M %p %%Y", "Sun 30 Aug 26, 09:05 PM %Y"),
    ("format_time", date(1, 2, 3), "%Y %B %j %A %H", "0001 February 034 Saturday 00"),
    ("add_days", DAY, 1, date(2026, 9, 1)), ("add_months", DAY, -6, date(2026, 2, 28)),
    ("add_months", date(2026, 2, 28), 1, date(2026, 3, 28)),
    ("add_seconds", datetime(2026, 1, 1), 61, datetime(2026, 1, 1, 0, 1, 1)),
    ("days_between", DAY, date(2026, 8, 1), -30), ("days_between", MOMENT, datetime(2026, 8, 31), 1),
    ("seconds_between", MOMENT, datetime(2026, 8, 30, 21, 5, 11), 1),
    ("seconds_between", datetime(2026, 8, 30, 21, 5, 11), MOMENT, -1),
    ("epoch_seconds", datetime(1969, 12, 31, 23, 59, 59, 500000), -1),
    ("epoch_millis", datetime(1969, 12, 31, 23, 59, 59, 999500), -1),
    ("from_epoch_millis", 1500, datetime(1970, 1, 1, 0, 0, 1, 500000)),
    ("to_zone", datetime(2026, 7, 1, 2), "America/New_York", datetime(2026, 6, 30, 22)),
    ("from_zone", datetime(2026, 11, 1, 1, 30), "America/New_York", datetime(2026, 11, 1, 5, 30)),
    ("from_zone", datetime(2026, 3, 8, 2, 30), "America/New_York", datetime(2026, 3, 8, 7, 30)),
    ("md5", "abc", "900150983cd24fb0d6963f7d28e17f72"), ("bucket", "abc", 1000, 0x900150983CD24FB % 1000),
    ("json_text", '{"a": [0, {"b": "é"}]}', "a[1].b", "é"), ("json_text", '{"a": [1.50, null]}', "a", "[1.5,null]"),
    ("json_text", '{"a": null}', "a", None), ("json_text", "[1]", "a", None), ("try_json_text", "{", "", None),
    ("row total", 25, 50, 75), ("row total", 25, -1, -1), ("row total", 2**63 - 1, 1, 2**60 + 1),
    ("line", "a", None, "b", "ab"), ("or null", [1], [1]), ("shown row", "x" * 401, "x" * 400 + "..."),
    ("pair", 1, 2, {"key": 1, "value": 2}), ("reversed order", 0, -1), ("reversed order", D("1.5"), D("-1.5")),
    ("reversed order", True, False), ("reversed order", date(1970, 1, 2), -86_400_000_000),
    ("reversed order", NAN, {"is_number": False, "negated": 0.0}), ("reversed order", "a", "9EZ"),
    ("from_epoch_seconds", 86400, datetime(1970, 1, 2)),
    ("list", 1, None, 2.5, [1.0, None, 2.5]), ("index", [7, 8], 0, 7), ("index", [7, 8], -1, 8),
    ("index", [7], -2, None),
    ("field", {"a": 1, "b": "x"}, "b", "x"), ("length", [1, None], 2), ("contains", [1, None], 2, False),
    ("contains", [NAN], NAN, True), ("concat", [1], [2, 3], [1, 2, 3]), ("slice", [1, 2, 3], -2, 1, [2]),
    ("sort", [NAN, None, 1.0], [1.0, NAN, None]), ("reverse", [1, 2], [2, 1]),
    ("distinct", [2, None, 1, 2, None], [2, None, 1]),
]  # fmt: skip

# The name, the arguments, and part of the message.
FAILING = [
    ("+", INT_MAX, 1, "9223372036854775808 does not fit an int"), ("-", INT_MIN, 1, "overflow"),
    ("*", 2**32, 2**31, "overflow"),
    ("+", 1e308, 1e308, "1e\\+308 does not fit a float"), ("*", 1e308, 10.0, "overflow"), ("/", 1e308, 0.1, "overflow"),
    ("+", D("9" * 38), D(1), r"does not fit decimal\(38, 0\)"), ("*", D("9" * 20), D("9" * 19), "overflow"),
    ("/", 1, 0, "division by zero: 1.0 / 0"), ("/", NAN, -0.0, "division by zero"), ("//", 1, 0, "division by zero"),
    ("%", 1.0, 0.0, "division by zero"), ("%", D(1), D(0), "division by zero"), ("//", INT_MIN, -1, "overflow"),
    ("negate", INT_MIN, "overflow"), ("abs", INT_MIN, "overflow"), ("round", INT_MAX, -1, "overflow"),
    ("int", "1.5", '"1.5" is not an int'), ("int", NAN, "nan does not fit"), ("int", 2.0**63, "overflow"),
    ("floor", INF, "overflow"), ("float", "1,5", "is not a float"), ("decimal", "0.125", 5, 2, "is not a decimal"),
    ("decimal", D("9.995"), 3, 2, "overflow"), ("decimal", INF, 5, 2, "overflow"),
    ("date", "03/01/2026", "is not a date"),
    ("asin", 1.5, "not defined"), ("sin", math.inf, "not defined"), ("degrees", 1e308, "overflow"),
    ("sqrt", -1, "not defined"), ("ln", 0, "not defined"), ("log10", -1, "not defined"), ("exp", 710, "overflow"),
    ("pow", 0, -1, "not defined"), ("pow", -8, 0.5, "not defined"), ("pow", 10, 400, "does not fit"),
    ("add_days", date.max, 1, "9999-12-31 plus 1 days"), ("add_months", DAY, INT_MIN, "outside the years"),
    ("from_epoch_seconds", INT_MAX, "outside the years"), ("from_epoch_millis", INT_MIN, "outside the years"),
    ("to_zone", datetime.max, "Asia/Tokyo", "outside the years"), ("bucket", "a", 0, "1 or more"),
    ("json_text", "{", "a", "is not JSON"), ("fail with", "why", "why"), ("one line", "a\rb", "line break"),
]  # fmt: skip


def type_of(value):
    if isinstance(value, list):
        return list_type(type_of(value[0]))
    if isinstance(value, dict):
        return record_type(*((name, type_of(field)) for name, field in value.items()))
    if isinstance(value, D):
        scale = -value.as_tuple().exponent
        return decimal_type(max(len(value.as_tuple().digits), scale), scale)
    return {str: TEXT, int: INT, float: FLOAT, bool: BOOL, date: DATE, datetime: TIMESTAMP}.get(type(value), NULL)


def call_on(name, values):
    """The call on columns, so that it is not folded."""
    slots = next(filter(None, (overload.slots_for(len(values)) for overload in BUILTINS[name])))
    arguments = [
        Literal(value, type_of(value))
        if slot.must_be_literal or value is None
        else Ref(Column(n, f"c{n}", type_of(value)))
        for n, (slot, value) in enumerate(zip(slots, values, strict=True))
    ]
    return settle(apply(name, arguments))


def value_of(expression, values):
    if isinstance(expression, Call):
        return evaluate(expression, [value_of(argument, values) for argument in expression.arguments])
    return values[expression.column.id] if isinstance(expression, Ref) else expression.value


@pytest.mark.parametrize("case", STATED, ids=lambda case: case[0])
def test_stated_value(case):
    name, *values, expected = case
    result = value_of(call_on(name, values), values)
    assert same(result, expected), result
    assert repr(result) == repr(expected)


@pytest.mark.parametrize("case", FAILING, ids=lambda case: case[0])
def test_stated_failure(case):
    name, *values, message = case
    call = call_on(name, values)
    assert call.function.can_fail
    with pytest.raises(JobError, match=message):
        value_of(call, values)


def test_every_meaning_has_a_stated_value():
    calls = [call_on(name, values) for name, *values, _ in STATED + FAILING]
    tested = {call.function.python.__name__ for call in calls if isinstance(call, Call)}
    defined = {overload.python.__name__ for overloads in BUILTINS.values() for overload in overloads}
    # A conversion to the same type never becomes a call.
    assert defined - tested == {"same_value"}


def test_inline_templates_equal_the_meanings():
    checked = 0
    for name in BUILTINS:
        for call in calls_of(name, literals_per_column=2):
            if not (template := python_template(call)):
                continue
            names = [f"a{position}" for position in range(len(call.arguments))]
            assert all(template.count(f"{{{position}}}") == 1 for position in range(len(names)))
            inline, columns = eval(f"lambda {', '.join(names)}: {template.format(*names)}", {}), list(columns_in(call))
            for row in (dict(zip(columns, row, strict=True)) for row in rows_for(name, columns, 60)):
                values = [in_python(argument, row) for argument in call.arguments]
                if FAILS not in values and not (call.function.strict and None in values):
                    assert same(inline(*values), evaluate(call, values)), (template, values)
                    checked += 1
    assert checked > 1000


def test_the_function_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "functions.md"
    assert page.read_text("utf-8") == function_reference(), "run: python -m tests.values.manual > docs/functions.md"
