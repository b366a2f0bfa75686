"""A written value is stored as it is, or refused."""

import random
from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.databases.running import failure, given, run
from tests.support import printed

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
TYPES = "CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN code AS varchar(2); CREATE DOMAIN codes AS code[];"
# The table's type, the output's, a value, and the text of what is stored.
STORED = {
    "postgres": [
        ("smallint", "int", -32768, "-32768"),
        ("double precision", "int", 1, "1"),
        ("numeric", "int", -(2**63), str(-(2**63))),
        ("numeric(5, 2)", "int", 999, "999.00"),
        ("numeric(5, 1)", "decimal(38, 20)", Decimal("1.5"), "1.5"),
        ("numeric(3, -2)", "int", 1200, "1200"),
        ("numeric(60, 20)", "decimal(38, 0)", Decimal(10**37), f"{10**37}.{'0' * 20}"),
        ("double precision", "decimal(38, 20)", Decimal("0.1"), "0.1"),
        ("real", "float", 0.1, "0.1"),
        ("real", "float", float("nan"), "NaN"),
        ("varchar(2)", "text", "éé", "éé"),
        ("char(3)", "text", "a", "a"),
        ("code", "text", "ab", "ab"),
        ("timestamptz(3)", "timestamp", datetime(2026, 3, 1, 9, 30, 0, 5000), "2026-03-01 18:30:00.005+09"),
        ("integer[]", "list<int>", [1, None], "{1,NULL}"),
        ("varchar(2)[]", "list<text>", ["ab"], "{ab}"),
        ("char(2)[]", "list<text>", ["ab"], "{ab}"),
        ("codes", "list<text>", ["ab"], "{ab}"),
        ("mood[]", "list<text>", ["glad"], "{glad}"),
        ("uuid", "text", UUID.upper(), UUID),
        ("jsonb", "text", '{"a":1}', '{"a": 1}'),
        ("json", "text", '{"a":1}', '{"a":1}'),
        ("mood", "text", "glad", "glad"),
        ("time", "text", "09:30:00", "09:30:00"),
    ],
    "sqlite": [
        ("INTEGER", "bool", True, "1"),
        ("REAL", "int", 1, "1.0"),
        ("DECIMAL(38, 2)", "decimal(38, 2)", Decimal("19.99"), "19.99"),
        ("NUMERIC", "int", 2**63 - 1, str(2**63 - 1)),
        ("TEXT", "decimal(38, 10)", Decimal("1e-10"), "0.0000000001"),
        ("TEXT", "timestamp", datetime(2026, 3, 1, 9, 30), "2026-03-01 09:30:00"),
        ("", "text", "007", "007"),
        ("UUID", "text", UUID, UUID),
    ],
}
REFUSED = {
    "postgres": [
        ("smallint", "int", 32768, '"32768" cannot be stored unchanged as smallint'),
        ("double precision", "int", 2**53 + 1, f'"{2**53 + 1}" cannot be'),
        ("real", "float", 0.123456789, '"0.123456789" cannot be'),
        ("real", "float", 1e300, '"1e+300" cannot be'),
        ("double precision", "decimal(20, 2)", Decimal("12345678901234567.89"), '"12345678901234567.89" cannot be'),
        ("numeric(5, 1)", "decimal(5, 2)", Decimal("1.25"), '"1.25" cannot be stored unchanged as numeric(5,1)'),
        ("numeric(38, 1)", "decimal(38, 2)", Decimal("1.25"), '"1.25" cannot be'),
        ("numeric(5, 2)", "int", 1000, '"1000" cannot be'),
        ("numeric(3, -2)", "int", 1250, '"1250" cannot be'),
        ("varchar(2)", "text", "ab ", '"ab " cannot be'),
        ("codes", "list<text>", ["abc"], '"abc" cannot be'),
        ("timestamp(0)", "timestamp", datetime(2026, 3, 1, 0, 0, 0, 5), '"2026-03-01 00:00:00.000005" cannot be'),
        ("smallint[]", "list<int>", [1, 70000], '"70000" cannot be'),
        ("uuid", "text", "x", 'invalid input syntax for type uuid: "x"'),
        ("mood", "text", "sad", '"sad"'),
        ("time(0)", "text", "09:30:00.6", '"09:30:00.6" would become "09:30:01"'),
        ("bit(2)", "text", "101", '"101" would become "10"'),
        ("integer", "float", 1.0, "is integer, and the output's is float"),
        ("date", "timestamp", datetime(2026, 3, 1), "is date, and the output's is timestamp"),
        ("uuid", "int", 1, "is uuid, and the output's is int"),
    ],
    "sqlite": [
        ("REAL", "float", float("nan"), '"nan" cannot be'),
        ("REAL", "int", 2**53 + 1, f'"{2**53 + 1}" cannot be'),
        ("DECIMAL(20, 2)", "decimal(20, 2)", Decimal("12345678901234567.89"), '"12345678901234567.89" cannot be'),
        ("NUMERIC", "decimal(19, 0)", Decimal("1234567890123456800"), '"1234567890123456800" cannot be'),
        ("DECIMAL(5, 1)", "decimal(5, 2)", Decimal("1.25"), '"1.25" cannot be'),
        ("STRING", "text", "007", '"007" cannot be'),
        ("INTEGER", "text", "007", "is INTEGER, and the output's is text"),
        ("TEXT", "float", 0.1, "is TEXT, and the output's is float"),
    ],
}


def create(tables, kind, columns):
    tables.sql(f"{TYPES * (kind == 'postgres')} CREATE TABLE t (id integer, {', '.join(columns)})")


@pytest.mark.parametrize("clause", ["", "merge on id"])
@pytest.mark.parametrize("kind", STORED)
def test_stored(request, tmp_path, kind, clause):
    tables, cases = request.getfixturevalue(kind), dict(enumerate(STORED[kind]))
    create(tables, kind, [f"c{n} {case[0]}" for n, case in cases.items()])
    # The first columns take the bulk load, and all of them the way through a temporary table.
    for id, count in enumerate([len(cases) - 7, len(cases)]):
        some = list(cases.items())[:count]
        columns = {"id": "int"} | {f"c{n}": case[1] for n, case in some}
        rows = given(tmp_path, columns, (id, *(case[2] for _, case in some)), (id + 10, *[None] * count))
        for _ in range(2 if clause else 1):
            run(tmp_path, f"{rows} -> write {tables.call('t', *['append = true'] * (not clause))} {clause}")
        texts = ", ".join(f"CAST(c{n} AS text)" for n, _ in some)
        found = tables.sql(f"SELECT {texts} FROM t WHERE id % 10 = {id} ORDER BY id")
        assert found == [tuple(case[3] for _, case in some), (None,) * count]


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in REFUSED for case in REFUSED[kind]], ids=str)
def test_refused(request, tmp_path, kind, case):
    tables, (held, type, value, reason) = request.getfixturevalue(kind), case
    create(tables, kind, [f"c {held}"])
    rows = given(tmp_path, {"c": type}, (None,), (None,), (value,), (None,))
    message = failure(run, tmp_path, f"{rows} -> write {tables.call('t', 'append = true')}")
    assert message.startswith("cannot write") and "column `c`" in message and reason in message
    assert tables.rows("t") == []


def test_a_value_that_is_refused_late_in_a_load_leaves_the_old_rows(postgres, tmp_path):
    postgres.sql("CREATE TABLE t (id integer); INSERT INTO t VALUES (1)")
    rows = given(tmp_path, {"id": "int"}, *zip([*range(70_000), 2**31]))
    assert f'"{2**31}" cannot be' in failure(
        run, tmp_path, f'{rows} -> write postgres("t", replace = "all") order by id'
    )
    assert postgres.rows("t") == [{"id": 1}]


def test_each_type_comes_back(database, tmp_path):
    columns = {"i": "int", "f": "float", "d": "decimal(12, 2)", "s": "text", "b": "bool", "day": "date"}
    rows = given(
        tmp_path,
        columns | {"at": "timestamp"},
        (-(2**63), 5e-324, Decimal("-9999999999.99"), "007", False, date.min, datetime.min),
        (2**63 - 1, float("inf"), Decimal("20.00"), "é\n\\N'", True, date.max, datetime.max),
        (0, 0.1 + 0.2, Decimal("0.00"), "", None, None, None),
    )
    run(tmp_path, f"{rows} -> write {database.call('t')}")
    back = rows.replace('parquet("in.parquet")', database.call("t"))
    assert printed(tmp_path, f"{back} -> print order by i") == printed(tmp_path, f"{rows} -> print order by i")


def test_decimals_with_runs_of_zeros_reach_postgres(postgres, tmp_path):
    """Its binary form has groups of four digits, which drivers have misplaced."""
    chance, scales = random.Random(1), (0, 1, 2, 3, 6, 9, 18, 37, 38)

    def decimal(scale):
        digits = "".join(chance.choices("0000000019", k=chance.randint(1, 38)))
        return Decimal(f"{chance.choice('+-')}{digits}e-{scale}")

    rows = [(id, *map(decimal, scales)) for id in range(2000)]
    columns = {"id": "int"} | {f"d{scale}": f"decimal(38, {scale})" for scale in scales}
    read = given(tmp_path, columns, *rows)
    run(tmp_path, f'{read} -> write postgres("t")')
    assert postgres.sql("SELECT * FROM t ORDER BY id") == rows
    run(tmp_path, read.replace('parquet("in.parquet")', 'postgres("t")') + ' -> write postgres("u")')
    assert postgres.sql("SELECT * FROM u ORDER BY id") == rows


def test_a_record_has_no_column(database, tmp_path):
    text = f"{given(tmp_path, {'id': 'int'}, (1,))} -> map {{ set r = {{a: id}} }} -> write {database.call('t')}"
    assert "no column can hold `r`, which is {a: int}" in failure(run, tmp_path, text)


def test_keys_that_only_the_table_holds_equal(postgres, sqlite, tmp_path):
    postgres.sql("CREATE TABLE t (id uuid)")
    sqlite.sql("CREATE TABLE t (id TEXT COLLATE NOCASE)")
    rows = given(tmp_path, {"id": "text"}, (UUID,), (UUID.upper(),))
    for tables in (postgres, sqlite):
        assert "comes twice" in failure(run, tmp_path, f"{rows} -> write {tables.call('t')} merge on id")


def test_a_bin_that_the_table_spells_otherwise_is_replaced(postgres, tmp_path):
    postgres.sql(f"CREATE TABLE t (id uuid, n int); INSERT INTO t VALUES ('{UUID}', 1)")
    rows = given(tmp_path, {"id": "text", "n": "int"}, (UUID.upper(), 2))
    run(tmp_path, f'{rows} -> write postgres("t", replace = "bins") bin by id')
    assert postgres.sql("SELECT n FROM t") == [(2,)]


@pytest.mark.parametrize(("option", "clause"), [((), "merge on at"), (('replace = "bins"',), "bin by at")])
def test_old_keys_that_sqlite_spells_otherwise(sqlite, tmp_path, option, clause):
    sqlite.sql("CREATE TABLE t (at TEXT); INSERT INTO t VALUES ('2026-03-01T09:30:00')")
    rows = given(tmp_path, {"at": "timestamp"}, (datetime(2026, 3, 1, 9, 30),))
    assert "would match no new one" in failure(run, tmp_path, f"{rows} -> write {sqlite.call('t', *option)} {clause}")
