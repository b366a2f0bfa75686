"""Awkward values of every type, and calls of every overload on them."""

import itertools
import math
import random
from datetime import date, datetime
from decimal import Decimal

from foldc.functions import catalog, inlined
from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    TEXT,
    TIMESTAMP,
    decimal_type,
    list_type,
    record_type,
)
from foldc.plan.expressions import Call, Column, Literal, Ref
from foldc.plan.operations import Mismatch, apply, settle

# Those that only inlined Python uses hold for some arguments alone. tests/inlining compares them with CPython.
BUILTINS = {name: each for name, each in catalog.BUILTINS.items() if each[0].python.__module__ != inlined.__name__}
# Its fields come from its type, so it is tested in tests/language.
del BUILTINS["record"]
# These hold only for neighbours among sorted numbers, so they are tested in tests/scan.
del BUILTINS["median between"], BUILTINS["quantile between"]
RECORD = record_type(("a b", FLOAT), ("it's", list_type(TEXT)), ("day", DATE))
DECIMALS = [decimal_type(*size) for size in ((2, 2), (10, 2), (18, 0), (19, 4), (38, 0), (38, 10), (38, 38))]
NESTED = [list_type(INT), list_type(TEXT), list_type(FLOAT), list_type(list_type(FLOAT)), RECORD, list_type(RECORD)]
SCALARS = {"text": TEXT, "int": INT, "float": FLOAT, "bool": BOOL, "date": DATE, "timestamp": TIMESTAMP}

TEXTS = [
    "", " ", "a", "ab", "aab", "a,b,,c", ",", " \t\x0b x\r\n", "\xa0x\u2003", "A\x00b", "it's", '"q"', "\\", "\\u001F",
    "a\nb\n", "\r", "\x1f\x0b\x7f\x08", "é", "e\u0301", "aéa", "ß", "İıΣ ΟΔΟΣ", "ŉᾳǅﬁ", "😀", "a😀b", "\uffff", ".",
    "a.b|c",
    "$1", "${x}", "%_", "[x]", "__SENTINEL_LB__", "12 ab_3", "\u2028\x85",
]  # fmt: skip
NUMBER_TEXTS = [
    "0", "-0", "+5", " 12\t", "\x0b7\x0c", "007", "1.5", "1.", ".5", "-.50", ".", "-", "+", "1e3", "1E-3", "1e",
    "1e999",
    "1e-999", "0x10", "0b1", "1_000", "1,5", "1 2", "٣", "5d", "5f", "5L", "\x005", "\xa05", "9223372036854775807",
    "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "0" * 60 + "1", "9" * 38, "9" * 39,
    "0." + "9" * 38, "1." + "0" * 60, "0.125", "99999999.99", "100000000", "nan", "NaN", "-nan", "inf", " -Infinity ",
    "+inf", "infinit", "true", "T", " Yes", "no", "FALSE", "yeſ", "on", "", " ", "1\n", "1\n2",
]  # fmt: skip
TIME_TEXTS = [
    "2026-03-01", " 2026/3/1 ", "1 Mar 2026", "01-MARCH-2026", "1 Marc 2026", "1 ſep 2026", "2026-02-30", "2024-02-29",
    "0000-01-01", "0001-01-01", "9999-12-31", "10000-01-01", "2026-13-01", "2026-00-10", "03/01/2026", "31/12/69",
    "1/2/68", "2026-03-01 09:30", "2026-03-01T09:30:05", "2026-03-01t9:3:5.5", "2026-03-01 24:00:00",
    "2026-03-01 24:00:01", "2026-03-01 29:00:00",
    "2026-03-01 23:60:00", "2026-03-01 23:59:60", "2026-03-01 09:30:00.123456789", "2026-03-01 09:30:00Z",
    "2026-03-01 09:30:00+05:30", "2026-03-01 09:30:00 -0800", "2026-03-01 09:30+02", "0001-01-01 00:00:00+01:00",
    "9999-12-31 23:59:59.999999", "9999-12-31 23:59:59-00:01", "1582-10-10 12:00:00", "2026-03-08 02:30:00",
    "2026-03-01 10:00:00.5 UTC", "1 Mar 2026 9:30 gmt", "2026-03-01 UTC", "2026-03-01 10:00UTC", "Sunday 1/3/2026",
    "SAT, 28 Feb 2026 10:00:00 GMT", "Sunday, 01 Mar 2026 10:00:00 GMT", "ſunday 1/3/2026",
    "10/Oct/2000:13:55:36 -0700", "10/oct/2000:23:55:36 +2359", "12:05 AM", "12:05 pm", "1:05 PM", "13:05 PM",
    "20260301", "20260230", "20261301", "00/01/2026", "01/00/68", "01/02/68", "23:59", "1500-03-01T00:00:00.12-00:30",
    "2026-03-01T09:30:00.000001+2300", "2026131", "infinity", "epoch", "today", "2026", "", "é%", "É%", "May 5 7.25",
    "2026-03-01\n",
]  # fmt: skip
JSON_TEXTS = [
    "", "a", " 1 ", "null", '"x"', "[null]", "[true]", '{"a": null}', '{"a": 1, "a": 2}', '{"A": 1}', '{"0": 1}', "[,]",
    '{"a": [1.10, 1e2, 1E400, -0, -0.0, 1e21, 1e20, 1.5e-7, 0.000001, 5e-324, 1e-400, 0.1234567890123456789]}',
    '{"a": [123456789012345678901234567890, -9223372036854775809, {"b": 2.50}]}', '{"a": [NaN, -inf, Infinity, nan]}',
    r'{"a": {"x" : "\u00e9\/\u001f\u007f\b\ud83d\ude00\\u001f", "x": [], "y": {} ,}}', r'{"c.\"d": "\u0000\n"}',
    r'{"a": "\ud83d"}', r'{"b": "\ude00", "a": 1}', '{"a": "\t"}', '{"a": 01}', '{"a": 1.}', '{"a": 1} x', "[1 ,,]",
    '{"a": True}', "{'a': 1}", '\ufeff{"a": 1}', '{"a": ["nan,]", "😀",]}', '{"a": "\\x"}', "{,}", "[+1]", '{"a" 1}',
]  # fmt: skip
ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "Pacific/Apia", "EST", "europe/oslo", ""]
# Where those zones skip or repeat a time.
CLOCK_CHANGES = [
    datetime(2026, 11, 1, 1, 30), datetime(2026, 11, 1, 2), datetime(2026, 11, 1, 6), datetime(2026, 3, 8, 7),
    datetime(2026, 4, 5, 1, 45), datetime(2026, 10, 4, 2, 15), datetime(2011, 12, 30, 12), datetime(2500, 7, 1),
]  # fmt: skip
VALUES = {
    "text": TEXTS,
    "int": [0, 1, -1, 2, -2, 3, 7, -7, 15, -25, 1000, 2**31 - 1, -(2**31), 2**32, 2**53 + 1, 2**62, INT_MAX, INT_MIN],
    "float": [
        0.0, -0.0, 1.0, -1.0, 0.1, 0.5, -0.5, 2.5, -7.5, 2.0, 0.49999999999999994, 2.675, 1e-5, 0.0001, 12345678.9,
        1e15, 1e16, 2e23, 2.0**63, -(2.0**63), 709.9, 1e308, -1.7976931348623157e308, 5e-324, math.inf, -math.inf,
        math.nan,
    ],
    "bool": [True, False],
    "date": [date.min, date.max, date(1582, 10, 10), date(1969, 12, 31), date(2024, 2, 29), date(2026, 1, 31)],
    "timestamp": [
        datetime.min, datetime.max, datetime(1582, 10, 10, 12), datetime(1969, 12, 31, 23, 59, 59, 500000),
        datetime(1970, 1, 1), datetime(2024, 2, 29, 12, 30, 5, 1), datetime(2026, 3, 8, 2, 30),
        datetime(2026, 8, 31, 9),
    ],
}  # fmt: skip
REGEXES = [
    "a", "^a", "b$", "a*", "", r"\s*$", r"\s+", r"(\w+) (\w*)", r"(a)?(b)", r"(a*)|(,)", r"(x?)(?:(b*),)?", r"\b",
    r"\b\w", r"a\B", ".", "(?s).$", "(?m)^.", "(?m)$", "(?i)É|A+", r"[^\Wa]", r"[]\-\\]", "(?P<first>[ab]+?)b",
    r"\x00|\v", r"\d{1,2}",
    "a|ab|", r"\$\{", "(?:(a)|(b))+", "[😀-😎]", "(?:(a)b)*,|b",
]  # fmt: skip
FORMATS = [
    "%d/%m/%Y",
    "%d/%m/%y",
    "%d/%b/%Y:%H:%M:%S %z",
    "%I:%M %p",
    "%Y%m%d",
    "é%%",
    "%B %d %S.%f",
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%H:%M",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%A %d/%m/%Y",
]
# What is tried in a slot that takes only literals, by the slot's name.
LITERALS = {
    "regex": REGEXES,
    "new": ["-", r"<\0$1\\>", r"\10"],
    "group": [0, 2],
    "format": FORMATS,
    "digits": [0, 2, -1, 22, -19],
    "scale": [0, 6, 20],
    "unit": ["year", "quarter", "month", "week", "day", "hour", "minute", "second"],
    "width": [0, 3],
    "path": ["", "a", "a[1]", "a[-1].b", '["c.\\"d"]', "[0]"],
    "fill": ["😀"],
    "name": [name for name, _ in RECORD.fields],
}


def values_of(type):
    if type.kind == "decimal":
        most, one = 10**type.precision - 1, 10**type.scale
        digits = [0, 1, -1, 5, 25, one, -2 * one, one * 5 // 2, -one * 15 // 2, one // 2, most, -most, most // 7]
        return [None, *dict.fromkeys(Decimal(f"{each}e-{type.scale}") for each in digits if abs(each) <= most)]
    if type.kind == "list":
        items, rng = values_of(type.item), random.Random(1)
        first, last = items[1], items[-1]
        plain = [[], [None], [first], [first, None], [first, last], [last, items[2], None, first, last, None], items]
        return [None, *plain, [items[2]], *(rng.sample(items, 3) for _ in range(2))]
    if type.kind == "record":
        rows = [(None, None, None), (0.0, [], date.min), (-0.0, [], date.min), (0.0, None, date.max)]
        rows += [(math.nan, ["\x1f", None], None), (math.nan, ["\x1f", "a"], None), (None, ["é"], date.min)]
        return [None, *(dict(zip(dict(type.fields), row, strict=True)) for row in rows)]
    return [None, *VALUES[type.kind]]


def _types_for(kind, variable):
    if kind in ("T", "D"):
        return [variable]
    if kind == "list<T>":
        return [list_type(variable)]
    if kind.startswith("list<"):
        return [list_type(SCALARS[kind[5:-1]])]
    return {"decimal": DECIMALS, "number": [FLOAT]}.get(kind) or [SCALARS[kind]]


def _variables_for(overload):
    kinds = {slot.kind for slot in overload.slots}
    if overload.name == "field":
        return [RECORD]
    if "list<T>" in kinds:
        return [INT, TEXT, FLOAT, RECORD]
    if overload.name in ("text", "json"):
        return [*SCALARS.values(), *DECIMALS, *NESTED]
    return DECIMALS if "D" in kinds else [*SCALARS.values(), DECIMALS[1], *NESTED[2:5]] if "T" in kinds else [None]


def _literals_for(overload, slot):
    if overload.name == "format_time":
        return ["%Y %y %m %b %B %d %j %a %A", "'%H:%I %p %M:%S.%f' %% é\\", ""]
    return LITERALS[slot.name]


def _argument_lists(overload):
    slots = overload.slots
    if overload.name in ("decimal", "try_decimal"):
        for given, wanted in itertools.product(_types_for(slots[0].kind, None), DECIMALS):
            yield [Ref(Column(0, "c0", given)), Literal(wanted.precision, INT), Literal(wanted.scale, INT)]
        return
    if overload.name.endswith("_zone"):
        yield from ([Ref(Column(0, "c0", TIMESTAMP)), Literal(zone, TEXT)] for zone in ZONES[1:5])
    for variable in _variables_for(overload):
        choices = [
            [Literal(value, SCALARS[slot.kind]) for value in _literals_for(overload, slot)]
            if slot.must_be_literal
            else [Ref(Column(place, f"c{place}", type)) for type in _types_for(slot.kind, variable)]
            for place, slot in enumerate(slots)
        ]
        yield from map(list, itertools.product(*choices))


def _with_literals(arguments, rng, count):
    """The same call with a literal for one column, since templates and `can_fail` specialise on those."""
    places = [place for place, argument in enumerate(arguments) if isinstance(argument, Ref)]
    for place in places if len(places) > 1 else ():
        type = arguments[place].type
        values = [None] if type.kind in ("list", "record") else values_of(type)
        for value in rng.sample(values, min(count, len(values))):
            yield [*arguments[:place], Literal(value, type), *arguments[place + 1 :]]


def calls_of(name, literals_per_column):
    """Calls of every overload of a built-in, on columns and literals."""
    rng, calls = random.Random(name), []
    for overload in BUILTINS[name]:
        lists = list(_argument_lists(overload))
        count = literals_per_column if len(lists) < 3 else min(literals_per_column, name != "date_range")
        for arguments in lists + [variant for each in lists for variant in _with_literals(each, rng, count)]:
            try:
                calls.append(settle(apply(name, arguments)))
            except Mismatch:
                continue
    return [call for call in dict.fromkeys(calls) if isinstance(call, Call)]


def rows_for(name, columns, most):
    """Rows of values for the columns of a call: every combination, or a seeded sample of them."""
    reads = name.removeprefix("try_")
    texts = TIME_TEXTS if reads in ("date", "timestamp") else NUMBER_TEXTS
    is_cast = reads in SCALARS.keys() - {"text"} | {"decimal"}
    pools = [[None, *texts] if is_cast and column.type == TEXT else values_of(column.type) for column in columns]
    special = {"to_zone": {TEXT: ZONES, TIMESTAMP: CLOCK_CHANGES}}
    special |= {each: {TEXT: JSON_TEXTS} for each in ("json_text", "json_list", "json_keys")}
    special = special.get(reads.replace("from_zone", "to_zone"), {})
    pools = [pool + special.get(column.type, []) for pool, column in zip(pools, columns, strict=True)]
    if name == "date_range":
        # Longer ones take minutes in all.
        pools = [[time for time in pool if not time or 2000 < time.year < 3000] for pool in pools]
    rows = list(itertools.product(*pools))
    return rows if len(rows) <= most else random.Random(0).sample(rows, most)
