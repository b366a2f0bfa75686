"""Expressions against stated values and texts. Hive's are from its manual; the others' also meet their engines."""

from datetime import date, datetime
from decimal import Decimal as D
from importlib.resources import files

import pytest

from foldc.model.errors import JobError
from foldc.source import CompileError
from foldc.syntax.format import format_source
from foldc.tools.importer.values import DIALECTS
from tests.importer.scripts import imported, save
from tests.support import interpret

TABLE = "CREATE TABLE t (a INT, n BIGINT, z INT, x DOUBLE PRECISION, p DECIMAL(8, 2), s TEXT, d DATE, none INT);\n"
ROW = "a,n,z,x,p,s,d,none\n-7,2,0,2.5,10.00,12.9,2024-02-29,\n"

# The dialect, the expression and its value.
STATED = [
    ("duckdb", "a / z", float("-inf")), ("duckdb", "a // n", -3), ("duckdb", "a % n", -1),
    ("duckdb", "CAST(x AS INT)", 2), ("duckdb", "a * 0.1", D("-0.7")), ("duckdb", "greatest(a, none)", -7),
    ("duckdb", "TRY_CAST(s AS INT)", 13), ("duckdb", "TRY_CAST('' AS INT) = a", None),
    ("duckdb", "d + INTERVAL 1 YEAR", datetime(2025, 2, 28)), ("duckdb", "(a, none) = (a, none)", True),
    ("duckdb", "date_diff('hour', d, TIMESTAMP '2024-02-29 12:30:00')", 12),
    ("duckdb", "epoch(TIMESTAMP '1970-01-01 00:00:02')", 2.0), ("duckdb", "{'A b': a}.\"a B\"", -7),
    ("duckdb", """'{"k": [1, "v"]}' ->> '$.k[1]'""", "v"),
    ("duckdb", "repeat('a', 2)", "aa"), ("duckdb", "array_to_string([CAST(none AS TEXT)], '-')", None),
    ("duckdb", "TRY_CAST('5 Jan 2024' AS DATE)", None), ("duckdb", "a + 99999999999999999999", D(10**20 - 8)),
    ("duckdb", "(SELECT item = ANY([1]) FROM (SELECT 2 AS item))", False),
    ("duckdb", "abs(CASE WHEN a < 0 THEN -0.50 END)", D("0.50")), ("postgres", "a / 2e0", D("-3.5000000000000000")),
    ("duckdb", "(SELECT min(s) FROM (SELECT s FROM t UNION SELECT n FROM t))", "12.9"),
    ("postgres", "a / n", -3), ("postgres", "p / 3", D("3.3333333333333333")), ("postgres", "sum(a) / 2", -3),
    ("postgres", "sum(n) / 4", D("0.5000000000000000")), ("postgres", "(a, none) = (a, none)", None),
    ("postgres", "(p * 1000000000 / 3) / (p / 3)", D("1000000000.0000000100000000")),
    ("postgres", "date_part('epoch', DATE '1970-01-03' - INTERVAL '1' DAY)", 86400.0),
    ("postgres", "extract(epoch FROM TIMESTAMP '2024-02-29 00:00:01.5' - d)", D("1.500000")),
    ("postgres", "round(sqrt(p), 2)", D("3.16")), ("postgres", "'1.50'::numeric", D("1.50")),
    ("spark", "p / a", D("-1.4285714285714")), ("spark", "p / n", D("5." + "0" * 23)),
    ("spark", "sum(p) / count(*)", D("10." + "0" * 22)), ("spark", "avg(p)", D("10.000000")),
    ("spark", "CAST(-x AS INT)", -2), ("spark", "concat(s, none)", None), ("spark", "s + 0.5", 13.4),
    ("spark", "add_months(d, 1)", date(2024, 3, 29)), ("spark", "get_json_object('no', '$.k')", None),
    ("hive", "a / z", None), ("hive", "a % z", None), ("hive", "p / z", None), ("hive", "a / 0", None),
    ("hive", "a / n", -3.5), ("hive", "a DIV n", -3), ("hive", "pmod(a, 3)", 2), ("hive", "sqrt(a)", None),
    ("hive", "CAST(s AS INT)", 12), ("hive", "CAST('x' AS INT)", None), ("hive", "CAST(p AS DECIMAL(2, 1))", None),
    ("hive", "CAST(s AS DATE)", None), ("hive", "CAST(s AS VARCHAR(2))", "12"), ("hive", "s + 1", 13.9),
    ("hive", "s > 2", True), ("hive", "coalesce(none, 'x')", "x"), ("hive", "CAST(a < 0 AS STRING)", "TRUE"),
    ("hive", "greatest(a, none)", None), ("hive", "concat(s, none)", None), ("hive", "substr(s, -9)", ""),
    ("hive", "substr(s, 0, 2)", "12"), ("hive", "substr(s, -2)", ".9"), ("hive", "split(s, '[.]')[5]", None),
    ("hive", "size(split(CAST(none AS STRING), ','))", -1), ("hive", "add_months(d, 1)", "2024-03-31"),
    ("hive", "last_day('2024-02-03 10:00:00')", "2024-02-29"), ("hive", "trunc(d, 'MM')", "2024-02-01"),
    ("hive", "date_add('2008-12-31', 1)", date(2009, 1, 1)), ("hive", "datediff('2009-03-01', '2009-02-27')", 2),
    ("hive", "year(s)", None), ("hive", "unix_timestamp('1970-01-02', 'yyyy-MM-dd')", 86400),
    ("hive", "unix_timestamp('1970-01-02')", None), ("hive", "from_unixtime(n)", "1970-01-01 00:00:02"),
    ("hive", "months_between('1997-02-28 10:30:00', '1996-10-30')", 3.94959677),
    ("hive", "regexp_extract('foothebar', 'foo(.*?)(bar)', 2)", "bar"), ("hive", "variance(a)", 0.0),
    ("hive", "var_samp(a)", None), ("hive", "avg(p)", D("10.000000")), ("hive", "collect_set(none)", []),
]  # fmt: skip
# The dialect, the expression and its text.
WRITTEN = [
    ("duckdb", "p / 100", "p / 100"),
    ("duckdb", "p / n", "ratio(p, n)"),
    ("duckdb", "p / nullif(n, 0)", "p / null_if(n, 0)"),
    ("duckdb", "p * (1 - 0.10)", "p * (1 - 0.10)"),
    ("duckdb", "a - (n - -1)", "a - (n - -1)"),
    ("duckdb", "d <= DATE '2024-12-01' - INTERVAL '90' DAY", 'd <= add_days(date("2024-12-01"), -90)'),
    ("duckdb", "d >= DATE '2024-12-01'", 'd >= "2024-12-01"'),
    ("duckdb", "substring(s, 1, 2) NOT IN ('a')", 'substring(s, 0, 2) not in ["a"]'),
    ("duckdb", "s LIKE '%a_b.%'", r"matches(s, r'(?s)a.b\.')"),
    ("duckdb", "s || '-' || a", 'concat(s, "-", text(a))'),
    ("duckdb", "count(DISTINCT -a) FILTER (WHERE n > 1)", "count(distinct(-a)) where n > 1"),
    ("spark", "p / a", "divide(p, a, 13)"),
    ("hive", "a / n", "a / null_if(n, 0)"),
    ("hive", "a * 100 + z", "int32(a * 100 + z)"),
]
# The dialect, the expression and part of the reason.
REFUSED = [
    ("duckdb", "levenshtein(s, 'a')", "nothing like it"),
    ("duckdb", "current_date", "whenever it runs"),
    ("duckdb", "CAST(CAST(a AS FLOAT) AS TEXT)", "32 bits"),
    ("postgres", "sum(CAST(a AS REAL))", "32 bits"),
    ("postgres", "CAST(p / 3 AS TEXT)", "places of each"),
    ("spark", "s RLIKE '(?m)a$'", "its own line ends"),
    ("duckdb", "CAST(a AS DECIMAL(39, 0))", "1 to 38 digits"),
    ("duckdb", "s LIKE s", "must be a constant"),
    ("duckdb", r"regexp_matches(s, '(a)\1')", "regex"),
    ("duckdb", "strftime(d, '%U')", "the format has %U"),
    ("duckdb", "d + INTERVAL '1.5 days'", "whole numbers"),
    ("duckdb", "first(a)", "without ORDER BY"),
    ("duckdb", "stddev(DISTINCT a)", "DISTINCT"),
    ("duckdb", "sum(a) OVER (ORDER BY a RANGE 1 PRECEDING)", "no such frame"),
    ("duckdb", "sum(a) OVER (ORDER BY a ROWS 1 PRECEDING EXCLUDE TIES)", "EXCLUDE"),
    ("duckdb", "lag(a IGNORE NULLS) OVER (ORDER BY a)", "IGNORE NULLS"),
    ("duckdb", "a BETWEEN SYMMETRIC 1 AND 2", "SYMMETRIC"),
    ("duckdb", "abs(d)", "abs(date)"),
    ("duckdb", "1e999", "range of a float"),
    ("postgres", "CAST(s AS CHAR(3)) = 'ab '", "spaces at the end"),
    ("postgres", r"s ~ '\ba'", "its own rules"),
    ("postgres", "to_char(d, 'Month')", "the format has Month"),
    ("spark", "CAST(x AS STRING)", "writes floats in another way"),
    ("spark", "d - d", "no intervals"),
    ("spark", "date_format(d, 'YYYY')", "the format has Y"),
    ("spark", "regexp_replace(s, 'a*', '-')", "can match no text"),
    ("hive", "CAST(s AS BOOLEAN)", "releases of Hive differ"),
]

# The dialect, an expression whose value a pipeline cannot give, and part of the run's error.
FAILING = [
    ("hive", "a * 2147483647", "overflows an INT"),
    ("hive", "CAST(n * 100 AS TINYINT)", "overflows a TINYINT"),
    ("postgres", "CAST(s AS CHAR(5))", "use VARCHAR"),
    ("postgres", "CAST(s || '0000000000000001' AS NUMERIC)", "12.90000000000000001"),
    ("duckdb", "CAST(x * 1e-40 AS REAL)", "a REAL cannot hold"),
    ("duckdb", "TRY_CAST(s || 'e400' AS DOUBLE)", "not a float"),
    ("spark", r"concat(s, '\n') RLIKE '9$'", "meets the line end"),
]


def import_value(folder, dialect, expression):
    save(folder, {"t.csv": ROW})
    return imported(folder, f"{TABLE}SELECT {expression} AS v FROM t", dialect)


def value_of(folder, dialect, expression):
    (((value,),),) = interpret(import_value(folder, dialect, expression).checked.plan).outputs.values()
    return value


@pytest.mark.parametrize(("dialect", "expression", "expected"), STATED)
def test_value(tmp_path, dialect, expression, expected):
    assert repr(value_of(tmp_path, dialect, expression)) == repr(expected)


@pytest.mark.parametrize(("dialect", "expression", "text"), WRITTEN)
def test_text(tmp_path, dialect, expression, text):
    pipeline = import_value(tmp_path, dialect, expression).text
    assert f"v = {text}\n" in pipeline.replace(" }", "\n")
    assert ("fn " in pipeline) == text.startswith(("ratio", "int32"))


@pytest.mark.parametrize(("dialect", "expression", "reason"), REFUSED)
def test_refusal(tmp_path, dialect, expression, reason):
    with pytest.raises(CompileError) as raised:
        import_value(tmp_path, dialect, expression)
    (diagnostic,) = raised.value.diagnostics
    assert reason in diagnostic.message
    assert diagnostic.span.line == 2


@pytest.mark.parametrize(("dialect", "expression", "reason"), FAILING)
def test_the_run_fails_rather_than_differ(tmp_path, dialect, expression, reason):
    with pytest.raises(JobError, match=reason):
        value_of(tmp_path, dialect, expression)


@pytest.mark.parametrize(
    "text", ['"', "it's", "\\", "\\d'\"", "a\\'", "\n} # \t", "\x1b\x85\u2028\ufeff", "{out}😀", "\r\n\r"]
)
def test_a_string_stays_text(tmp_path, text):
    quoted = "'" + text.replace("'", "''") + "'"
    assert value_of(tmp_path, "duckdb", f"s || {quoted}") == "12.9" + text
    assert value_of(tmp_path, "duckdb", f"s || {quoted} || 'z' LIKE '1%' || {quoted} || '_'") is True


@pytest.mark.parametrize("family", sorted({family for dialect in DIALECTS.values() for family in dialect.families}))
def test_the_library_is_formatted(family):
    text = (files("foldc.tools.importer.values") / "library" / f"{family}.fold").read_text("utf-8")
    assert format_source(text, "library.fold") == text
