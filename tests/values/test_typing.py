"""Types of expressions, implicit conversions, literals, and which calls can fail."""

import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from foldc.functions.regex_syntax import parse_regex
from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    INT_MIN,
    NULL,
    TEXT,
    TIMESTAMP,
    decimal_type,
    list_type,
    record_type,
)
from foldc.plan.expressions import And, Coalesce, Column, Literal, Ref, can_fail, walk
from foldc.plan.operations import Mismatch, aggregate_type, apply, convert, field, number_literal, settle, unify

TYPES = {
    "n": INT, "x": FLOAT, "price": decimal_type(10, 2), "rate": decimal_type(5, 4), "total": decimal_type(38, 2),
    "fine": decimal_type(38, 37), "name": TEXT, "ok": BOOL, "day": DATE, "time": TIMESTAMP, "ints": list_type(INT),
    "place": record_type(("city", TEXT)),
}  # fmt: skip
COLUMNS = {name: Ref(Column(number, name, type)) for number, (name, type) in enumerate(TYPES.items())}


def build(form):
    """A tuple is a call, a column's name is that column, digits are a number, and other text is text."""
    if isinstance(form, tuple):
        return apply(form[0], [build(argument) for argument in form[1:]])
    if form is None:
        return Literal(None, NULL)
    return COLUMNS.get(form) or (number_literal(form) if form.replace(".", "").isdigit() else Literal(form, TEXT))


@pytest.mark.parametrize(
    ("form", "type"),
    [
        ("0.5", "float"),
        (None, "text"),
        (("list",), "list<text>"),
        (("list", "1", None, "0.5"), "list<float>"),
        (("list", ("list",), ("list", "n")), "list<list<int>>"),
        (("*", "n", "0.5"), "float"),
        (("+", "n", None), "int"),
        (("*", "price", "0.9"), "decimal(11, 3)"),
        (("*", "price", "n"), "decimal(29, 2)"),
        (("*", "total", "rate"), "decimal(38, 6)"),
        (("+", "price", "rate"), "decimal(13, 4)"),
        (("-", "1", "rate"), "decimal(6, 4)"),
        (("*", "price", ("if", "ok", "0.9", ("if", "ok", None, "1"))), "decimal(12, 3)"),
        (("*", "price", ("-", "1", "0.15")), "decimal(12, 4)"),
        (("/", "price", "rate"), "float"),
        (("coalesce", "price", "0"), "decimal(10, 2)"),
        (("coalesce", None, "ints", ("list",)), "list<int>"),
        (("if", "ok", "n", "0.5"), "float"),
        (("if", "ok", "2026-03-01", "day"), "date"),
        (("index", ("list", "0.5", "1"), "n"), "float"),
        (("contains", ("list", "1", "2"), "x"), "bool"),
        (("round", "price", "1"), "decimal(10, 1)"),
        (("decimal", "0", "10", "2"), "decimal(10, 2)"),
        (("+", "x", "99999999999999999999"), "float"),
        (("+", "n", "99999999999999999999"), "decimal(21, 0)"),
        (("*", "2", "99999999999999999999"), "decimal(21, 0)"),
    ],
)
def test_type(form, type):
    expression = settle(build(form))
    assert str(expression.type) == type
    for part in walk(expression):
        assert "null" not in str(part.type)
        assert not (isinstance(part, Literal) and part.type == FLOAT and isinstance(part.value, Decimal))


@pytest.mark.parametrize(
    ("form", "value"),
    [
        (("+", "0.06", "0.01"), 0.07),
        (("==", ("+", "0.1", "0.2"), "0.3"), True),
        (("/", "0.3", "0.1"), 3.0),
        (("/", "1", "3"), 1 / 3),
        (("//", "1.0", "0.1"), 10.0),
        (("%", ("negate", "0.7"), "0.2"), 0.1),
        (("negate", "9223372036854775808"), INT_MIN),
        (("negate", "0.0"), 0.0),
        (("int", "9007199254740993.5"), 9007199254740993),
        (("decimal", "12345678901234567890.125", "30", "2"), Decimal("12345678901234567890.13")),
        (("add_days", "2026-02-28", "1"), date(2026, 3, 1)),
        (("and", None, ("<", "2", "1")), False),
        (("or", None, ("<", "2", "1")), None),
        (("if", None, "a", "b"), "b"),
        (("coalesce", None, "2"), 2),
    ],
)
def test_literals_are_folded_exactly(form, value):
    assert repr(settle(build(form)).value) == repr(value)


@pytest.mark.parametrize("form", [("/", "1", "0"), ("//", "1.5", "0"), ("int", "a"), ("+", "9223372036854775807", "1")])
def test_a_failing_call_on_literals_is_left_for_the_rows_that_reach_it(form):
    assert can_fail(settle(build(form)))


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (("*", "price", "x"), "cannot take decimal(10, 2) and float; floats and decimals do not mix"),
        (("/", "price", "x"), "floats and decimals do not mix"),
        (("*", "price", ("float", "1")), "floats and decimals do not mix"),
        (("*", "fine", "price"), "39 decimal places"),
        (("+", "name", "name"), "concat"),
        (("-", "day", "day"), "days_between"),
        (("==", "n", "five"), "cannot take int and text"),
        (("<", "day", "time"), "date(x) or timestamp(x)"),
        ((">=", "day", "2026-02-30"), '"2026-02-30" is not a date'),
        (("==", "ints", ("list", "x")), "cannot take list<int> and list<float>"),
        (("if", "n", "1", "2"), "if needs a bool"),
        (("if", "ok", "1", "a"), "cannot mix int and text"),
        (("and", "ok", "name"), "and needs a bool"),
        (("list", "1", "ok"), "cannot mix int and bool"),
        (("index", "ints", "0.5"), "cannot take list<int> and float"),
        (("hour", "day"), "hour cannot take date"),
        (("lower", "name", "name"), "lower cannot take 2 arguments; it is lower(text: text)"),
        (("lowr", "name"), "did you mean `lower`?"),
        (("matches", "name", "name"), "the regex of matches must be a literal"),
        (("matches", "name", None), "must be a literal"),
        (("extract", "name", "(a)", "2"), "no group 2"),
        (("replace_regex", "name", "a", r"\1"), "no group 1"),
        (("replace_regex", "name", "a", r"\n"), "followed by a digit"),
        (("split_regex", "name", r"\B"), "must match some text"),
        (("decimal", "n", "39", "0"), "precision must be from 1 to 38"),
        (("truncate", "day", "hour"), "year, quarter, month, week, day"),
        (("date", "name", "%Q"), "the format has %Q"),
        (("format_time", "time", "%z"), "the format has %z"),
        (("round", "x", "400"), "digits must be from"),
        (("pad_left", "name", "3", "ab"), "one character"),
    ],
)
def test_mismatch(form, message):
    with pytest.raises(Mismatch) as caught:
        build(form)
    assert message in f"{caught.value.message}; {caught.value.hint}"


@pytest.mark.parametrize("text", ["1e999", "1e-999", "1e99999999999999999999999"])
def test_a_number_outside_the_floats_is_refused(text):
    with pytest.raises(Mismatch, match="outside the range"):
        number_literal(text)


def test_convert_loses_nothing():
    assert convert(build("1.50"), decimal_type(3, 1)) == Literal(Decimal("1.5"), decimal_type(3, 1))
    for form, type in (("1.55", decimal_type(3, 1)), ("rate", TYPES["price"]), ("x", INT), ("1.0", INT), ("n", TEXT)):
        with pytest.raises(Mismatch):
            convert(build(form), type)


def test_unify():
    assert {each.type for each in unify([build("n"), build("rate"), build(None)])} == {decimal_type(23, 4)}


def test_lazy_operators_are_flattened():
    ok, n = build("ok"), build("n")
    assert build(("and", ("and", "ok", "ok"), "ok")) == And((ok, ok, ok))
    assert build(("coalesce", "n", ("coalesce", "n", "n"))) == Coalesce((n, n, n), INT)


def test_fields():
    assert field(build("place"), "city").type == TEXT
    with pytest.raises(Mismatch, match="no field `town`"):
        field(build("place"), "town")
    with pytest.raises(Mismatch, match="only a record"):
        field(build("n"), "city")


def test_aggregate_types():
    assert aggregate_type("sum", TYPES["price"]) == decimal_type(38, 2)
    assert aggregate_type("median", TYPES["price"]) == FLOAT
    for name, type in (("sum", TEXT), ("sum", None), ("count_if", INT), ("rank", INT)):
        with pytest.raises(Mismatch, match=name):
            aggregate_type(name, type)


@pytest.mark.parametrize(
    ("safe", "unsafe"),
    [
        (("%", "n", "10"), ("%", "10", "n")),
        (("//", "n", "2"), ("//", "n", ("negate", "1"))),
        (("/", "n", "1000"), ("/", "x", "0.5")),
        (("*", "x", "0.85"), ("*", "x", "2")),
        (("+", "x", "0.15"), ("+", "x", "x")),
        (("*", "price", "rate"), ("*", "total", "rate")),
        ((">", "total", "rate"), ("+", "total", "rate")),
        (("between", "fine", None, "100"), ("coalesce", "fine", "n")),
        (("int", "price"), ("int", "total")),
        (("decimal", "price", "12", "4"), ("decimal", "price", "9", "1")),
        (("try_int", "name"), ("int", "name")),
        (("hour", "time"), ("add_days", "time", "1")),
    ],
)
def test_can_fail_is_precise(safe, unsafe):
    assert not can_fail(build(safe))
    assert can_fail(build(unsafe))


def test_named_groups_are_numbered_among_all_groups():
    assert parse_regex(r"(a)(?:b)(?P<user_id>c(?P<rest>[(]\())").names == (("user_id", 2), ("rest", 3))


@pytest.mark.parametrize(
    "pattern",
    [
        "(?=a)", "(?<!a)", r"(a)\1", "(?P=a)", "(?<a>b)", "(?P<a>b)(?P<a>c)", "(?>a)", "a++", "a**", "a{,2}", "a{2,1}",
        "a{1001}", "(a{100}){100}", "{", "(a*)*", "(a|)+", "^*", r"\p{Latin}", r"\Z", r"\u0041", r"\0", "\\",
        "[[:alpha:]]", "[a&&b]", "[b-a]", r"[\b]", r"[a-\d]", "[a", "[]", "(a", "a)", "a(?i)b", "(?x)a", "(?#a)",
        "(" * 99 + ")" * 99,
    ],
)  # fmt: skip
def test_a_regex_that_the_engines_do_not_share_is_refused(pattern):
    with pytest.raises(ValueError, match=r"the regex .* \(at character \d+\)"):
        parse_regex(pattern)


def test_typing_imports_no_engine():
    program = "import sys, foldc.plan.operations; print({'sqlglot', 'duckdb', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
