"""Sorts: the language's types, refined by what the generator knows of a column's values.

An `int` is small, so arithmetic on it rarely overflows, while a `big` may be any int. A `float` is
a small multiple of 1/4, so sums of them are exact in any order. A `nonzero` has passed a guard, so
it is safe to divide by, but only as long as no pass and no engine moves the division ahead of it.
"""

import json
import math
from datetime import date, datetime
from decimal import Decimal

from hypothesis import strategies as st

from foldc.model.text_values import format_value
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
)  # fmt: skip

# The sorts whose exact type is known. The others are `decimal` (any precision and scale), `list` (any
# item type) and `rough`: a float whose last digits may vary, and which therefore only goes to outputs.
TYPES = {
    "nonzero": INT,
    "int": INT,
    "big": INT,
    "float": FLOAT,
    "positive": FLOAT,
    "real": FLOAT,
    "money": decimal_type(9, 2),
    "wide": decimal_type(38, 4),
    "numeral": TEXT,
    "digits": TEXT,
    "line": TEXT,
    "text": TEXT,
    "bool": BOOL,
    "date": DATE,
    "era": DATE,
    "timestamp": TIMESTAMP,
    "instant": TIMESTAMP,
    "ints": list_type(INT),
    "texts": list_type(TEXT),
    "record": record_type(("n", INT), ("s", TEXT)),
}
_PARENTS = {
    "nonzero": "int",
    "int": "big",
    "float": "real",
    "positive": "real",
    "money": "decimal",
    "numeral": "digits",
    "digits": "text",
    "line": "text",
    "date": "era",
    "timestamp": "instant",
    "ints": "list",
    "texts": "list",
}
# What a column is without the guard that it has passed.
UNGUARDED = {"nonzero": "int", "numeral": "digits", "positive": "real"}
NESTED = ("ints", "texts", "list", "record")

# Few enough that keys repeat and match.
COMMON = {
    "int": [0, 1, 2, 3],
    "big": [0, 1, INT_MAX, -INT_MAX],
    "float": [0.0, 0.5, 1.0, -1.5],
    "real": [0.1, 1.0, -2.5, math.nan],
    "money": [Decimal(text) for text in ("0.00", "1.00", "2.50", "-0.05")],
    "wide": [Decimal(text) for text in ("1.0000", "0.0001", "9" * 34 + ".9999", "-" + "9" * 34 + ".0000")],
    "digits": ["1", "2", "0", "x"],
    "line": ["a 1", "ab 2 b", "b 0", "ba 12 a", "a-b"],
    "text": ["a", "b", "ab", ""],
    "bool": [True, False],
    "date": [date(2026, 3, 1), date(2026, 1, 31), date(2024, 2, 29)],
    "era": [date(2026, 3, 1), date(1, 1, 1), date(9999, 12, 31)],
    "timestamp": [datetime(2026, 3, 1), datetime(2026, 3, 1, 9, 30), datetime(2025, 12, 31, 23, 59, 59, 500000)],
    "instant": [datetime(2026, 3, 1), datetime.min, datetime.max],
    "ints": [[1], [0, 2], [3, 1, 1], []],
    "texts": [["a"], ["b", "a"], ["ab", "", "ab"], []],
    "record": [{"n": 1, "s": "a"}, {"n": 0, "s": "b"}, {"n": 2, "s": "a"}],
}
AWKWARD = {
    "int": [-1, -7, 10],
    "big": [INT_MIN, INT_MAX - 1, 2**53 + 1, -1, 2**31],
    "float": [-0.0, math.nan, 2.25, 100.75],
    "real": [math.inf, -math.inf, -0.0, 1e308, 5e-324, 1e16, 1e-7, 2.0**63],
    "money": [Decimal("9999999.99"), Decimal("-12.35")],
    "digits": ["", " 3 ", "-4", "1.5", "+7", "007", "1e2", "٣", "9223372036854775808"],
    "line": ["", "A 1", "é 3 ü", " a 1", 'a 1 "b"', "a\t1", "a 1\nb 2", "a 1\n", "a 007 %"],
    "text": [
        "A", " a ", "é", "ß", "İ", "日本", "😀", "￮", 'say "hi"', "it's", "a,b", "a;b|c", "a\nb", "a\r\nb", "\t", "\\",
        "\\N", "NULL", "null", "%_", "{x}", "a/b", "k=v", "..", "#", "$1", "__HIVE_DEFAULT_PARTITION__",
    ],
    "date": [date(1969, 12, 31), date(1900, 3, 1)],
    "era": [date(1582, 10, 10), date(999, 1, 2)],
    "timestamp": [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2026, 3, 29, 2, 30, 0, 1)],
    "ints": [[None], [1, None, -7]],
    "texts": [[None, "a"], ['"', "é\n", "a,b"]],
    "record": [{"n": None, "s": None}, {"n": -7, "s": '"é"\n'}],
}  # fmt: skip
# Each case mixes one more value of these sorts into its data.
ANY_VALUES = st.fixed_dictionaries(
    {
        "big": st.integers(INT_MIN, INT_MAX),
        "real": st.floats(),
        "text": st.text(max_size=8),
        "era": st.dates(),
        "instant": st.datetimes(),
    }
)


def is_a(sort, wanted):
    if wanted == "any":
        return sort != "rough"
    if wanted == "scalar":
        return sort != "rough" and sort not in NESTED
    return sort == wanted or (sort in _PARENTS and is_a(_PARENTS[sort], wanted))


def storable(sort):
    """The sort of input column that could hold a key to match this one."""
    return "money" if sort == "decimal" else UNGUARDED.get(sort, sort)


def literal(random, sort):
    """An expression for one of the sort's values, which needs no column."""
    if sort in ("any", "scalar"):
        sort = random.choice(["int", "text"])
    if sort in _GUARDED_LITERALS:
        return random.choice(_GUARDED_LITERALS[sort])
    sort = storable(sort)
    value = random.choice(AWKWARD[sort] if sort in AWKWARD and random.random() < 0.15 else COMMON[sort])
    type = TYPES[sort]
    if type.kind == "text":
        return json.dumps(value, ensure_ascii=False)
    text = format_value(value, type)
    if type.kind == "decimal":
        return f'decimal("{text}", {type.precision}, {type.scale})'
    if type.kind in ("date", "timestamp") or (type.kind == "float" and not math.isfinite(value)):
        return f'{type.kind}("{text}")'
    return f"({text})" if text.startswith("-") else text


_GUARDED_LITERALS = {
    "nonzero": ["2", "3", "(-2)"],
    "positive": ["2.0"],
    "numeral": ['"5"'],
    "ints": ["[1, 2]", "[0]"],
    "list": ["[1, 2]"],
    "texts": ['["a", "b"]'],
    "record": ['pair("a")'],
}
