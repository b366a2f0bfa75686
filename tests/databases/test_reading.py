"""A read gives the right value, or a refusal that names the table, the column and the value."""

import re

import pytest

from foldc.runtime.io.tables.databases import source
from tests.databases.running import failure, run
from tests.support import foldc

POSTGRES_VALUES = [
    ("smallint", "-7", "int", "-7"),
    ("bigint", "9223372036854775807", "decimal(19, 0)", "9223372036854775807"),
    ("integer", "3", "float", "3.0"),
    ("numeric", "12.50", "decimal(4, 1)", "12.5"),
    ("numeric", "12.000", "int", "12"),
    ("numeric", "0.1", "float", "0.1"),
    ("numeric(60, 50)", "1.5", "decimal(38, 30)", "1.5" + "0" * 29),
    ("numeric", "NaN", "text", "NaN"),
    ("real", "0.1", "float", "0.1"),
    ("float8", "-Infinity", "float", "-inf"),
    ("boolean", "t", "bool", "true"),
    ("date", "0001-01-01", "date", "0001-01-01"),
    ("date", "infinity", "text", "infinity"),
    ("timestamp", "9999-12-31 23:59:59.999999", "timestamp", "9999-12-31 23:59:59.999999"),
    ("timestamptz", "2026-03-01 09:30+02", "timestamp", "2026-03-01 07:30:00"),
    ("timestamptz[]", '{"2026-03-01 09:30+02"}', "list<timestamp>", '"[""2026-03-01 07:30:00""]"'),
    ("integer[]", "[5:6]={1,NULL}", "list<int>", '"[1,null]"'),
    ("numeric[]", "{1.5}", "list<decimal(3, 2)>", "[1.50]"),
    ("integer[]", "{{1},{2}}", "text", '"{{1},{2}}"'),
    ("mood[]", "{}", "list<text>", "[]"),
    ("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "text", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("jsonb", "[1]", "text", "[1]"),
    ("mood", "glad", "text", "glad"),
    ("cents", "1.25", "decimal(6, 2)", "1.25"),
    ("interval", "90 minutes", "text", "01:30:00"),
    ("bytea", "ab", "text", "\\x6162"),
    ("char(4)", "ab", "text", "ab"),
]
POSTGRES_REFUSALS = [
    ("numeric", "1.005", "decimal(10, 2)", '"1.005" has more decimal places than decimal(10, 2)'),
    ("numeric", str(2**128 + 5), "decimal(38, 2)", f'"{2**128 + 5}" is too large for decimal(38, 2)'),
    ("numeric", "1e-60", "decimal(10, 2)", "has more decimal places"),
    ("numeric(5, 2)", "NaN", "decimal(10, 2)", '"NaN" is not a decimal'),
    ("numeric", "1.5", "int", '"1.5" is not an int'),
    ("numeric", str(2**64 + 1), "int", "does not fit a 64-bit int"),
    ("integer", "1000", "decimal(4, 2)", '"1000" is too large'),
    ("date", "-infinity", "date", '"-infinity" is outside the years 1 to 9999'),
    ("timestamp", "infinity", "timestamp", '"infinity" is outside the years'),
    ("timestamptz", "0044-03-15 00:00+00 BC", "timestamp", 'BC" is outside the years'),
    ("date[]", "{2026-01-01,infinity}", "list<date>", '"{2026-01-01,infinity}" is outside the years'),
    ("integer[]", "{{1},{2}}", "list<int>", '"{{1},{2}}" has more than one dimension'),
    ("float8", "1", "int", "is double precision, which int cannot hold; declare it as float"),
    ("text", "1", "int", "is text, which int cannot hold"),
    ("integer", "1", "list<int>", "is integer, which list<int> cannot hold"),
]
SQLITE_VALUES = [
    ("'12'", "int", "12"),
    ("12.0", "int", "12"),
    ("12", "text", "12"),
    ("12", "float", "12.0"),
    ("19.99", "decimal(6, 2)", "19.99"),
    ("0.00001", "decimal(6, 5)", "0.00001"),
    ("'123456789012345678901.5'", "decimal(38, 2)", "123456789012345678901.50"),
    ("1", "bool", "true"),
    ("'false'", "bool", "false"),
    ("'2026-03-01'", "date", "2026-03-01"),
    ("'2026-03-01T09:30:00+02:00'", "timestamp", "2026-03-01 07:30:00"),
]
SQLITE_REFUSALS = [
    ("1.5", "int", '"1.5" is not an int'),
    ("'0x10'", "int", '"0x10" is not an int'),
    ("''", "int", '"" is not an int'),
    ("0.1 + 0.2", "decimal(6, 2)", '"0.30000000000000004" has more decimal places'),
    ("'1e-60'", "decimal(6, 2)", '"1e-60" is not a decimal'),
    ("2", "bool", '"2" is not a bool'),
    ("1772357400", "timestamp", '"1772357400" is not a timestamp'),
    ("'2026-02-30'", "date", '"2026-02-30" names a day or time that does not exist'),
    ("x'00'", "text", "a value is a BLOB"),
]


def test_postgres_values(postgres, show):
    values = ", ".join(f"'{value}'::{type} AS c{n}" for n, (type, value, _, _) in enumerate(POSTGRES_VALUES))
    postgres.sql(
        "CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN cents AS numeric(6, 2);"
        f"CREATE TABLE t AS SELECT {values}; INSERT INTO t DEFAULT VALUES"
    )
    declared = ", ".join(f"c{n}: {case[2]}" for n, case in enumerate(POSTGRES_VALUES))
    rows = show(f'read postgres("t") {{ {declared} }} -> print order by c0')
    assert rows == [",".join(case[3] for case in POSTGRES_VALUES), '""' + "," * (len(POSTGRES_VALUES) - 1)]


@pytest.mark.parametrize(("type", "value", "declared", "reason"), POSTGRES_REFUSALS)
def test_postgres_refusals(postgres, show, type, value, declared, reason):
    postgres.sql(f"CREATE TABLE t AS SELECT '{value}'::{type} AS c")
    message = failure(show, f'read postgres("t") {{ c: {declared} }} -> print')
    assert message.startswith("cannot read t: column `c`") and reason in message


def test_sqlite_values_after_many_nulls(sqlite, show):
    names = ", ".join(f"c{n}" for n in range(len(SQLITE_VALUES)))
    sqlite.sql(
        f"CREATE TABLE t ({names});"
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)"
        "INSERT INTO t (c0) SELECT NULL FROM n;"
        f"INSERT INTO t VALUES ({', '.join(case[0] for case in SQLITE_VALUES)})"
    )
    declared = ", ".join(f"c{n}: {case[1]}" for n, case in enumerate(SQLITE_VALUES))
    rows = show(f"read {sqlite.call('t')} {{ {declared} }} -> print order by c0")
    assert (rows[0], len(rows)) == (",".join(case[2] for case in SQLITE_VALUES), 5001)


@pytest.mark.parametrize(("value", "declared", "reason"), SQLITE_REFUSALS)
def test_sqlite_refusals(sqlite, show, value, declared, reason):
    sqlite.sql(f"CREATE TABLE t (c); INSERT INTO t VALUES ({value})")
    message = failure(show, f"read {sqlite.call('t')} {{ c: {declared} }} -> print")
    assert message.startswith("cannot read table t of ") and f"column `c`: {reason}" in message


def test_a_view_with_columns_in_another_case_and_a_default(database, show):
    database.sql('CREATE TABLE t (id int); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT id + 1 AS "Next" FROM t')
    assert show(f"read {database.call('v')} {{ next: int, other: int = 7 }} -> print") == ["2,7"]
    assert show(f"read {database.call('v')} {{ other: int = 7 }} -> print") == ["7"]
    assert "has no column other" in failure(show, f"read {database.call('v')} {{ other: int }} -> print")


def test_only_used_columns_are_fetched(postgres, show):
    postgres.sql("CREATE VIEW v AS SELECT id, 1 / (id - id) AS failing FROM generate_series(1, 2) AS id")
    read = 'read postgres("v") { id: int, failing: int }'
    assert show(f"{read} -> reduce {{ total = sum(id) }} -> print") == ["3"]
    assert failure(show, f"{read} -> print") == "cannot read v: division by zero"


def test_a_failure_late_in_the_stream_is_no_end_of_the_rows(postgres, show):
    postgres.sql("CREATE VIEW v AS SELECT repeat('x', 500) || 1 / (20000 - n) AS c FROM generate_series(1, 20000) AS n")
    assert failure(show, 'read postgres("v") { c: text } -> print') == "cannot read v: division by zero"


def test_a_missing_table(database, show, tmp_path):
    assert "does not exist" in failure(show, f"read {database.call('t')} {{ id: int }} -> print")
    empty = database.call("t", 'missing = "empty"')
    assert show(f"read {empty} {{ id: int }} -> print") == []
    assert not (tmp_path / "shop.db").exists()


def test_init_declares_the_nearest_types(database, tmp_path):
    database.sql("CREATE TABLE t (a bigint, b numeric(7, 2), c varchar(9), d boolean, e timestamp, f real, g date)")
    assert foldc("init", database.call("t"), "-o", "p.fold", cwd=tmp_path).returncode == 0
    declared = re.findall(r"\b[a-g]: (\w+(?:\(.*?\))?)", (tmp_path / "p.fold").read_text())
    assert declared == ["int", "decimal(7, 2)", "text", "bool", "timestamp", "float", "date"]


def test_a_file_that_is_no_database(sqlite, show, tmp_path):
    (tmp_path / "shop.db").write_text("id\n1\n" * 100)
    assert failure(show, f"read {sqlite.call('t')} {{ id: int }} -> print").endswith("file is not a database")


def test_several_tables_are_one_snapshot(database, show, monkeypatch, request):
    if "sqlite" in request.node.name:
        database.sql("PRAGMA journal_mode = WAL")
    database.sql("CREATE TABLE a (id int); CREATE TABLE b (id int); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
    fetch = source.fetched_source

    def fetch_and_change(*arguments):
        fetched = fetch(*arguments)
        database.sql("UPDATE a SET id = id + 1; UPDATE b SET id = id + 1")
        return fetched

    monkeypatch.setattr(source, "fetched_source", fetch_and_change)
    reads = "".join(f"{name} = read {database.call(name)} {{ id: int }}\n" for name in "ab")
    assert show(f"{reads}a -> union b -> print") == ["1", "1"]
    assert database.sql("SELECT id FROM b") == [(3,)]


FILTERS = [
    "n > 1",
    "1 >= n",
    "n < 100000",
    'n in [1, null, 3] or n == 2 and word == "it\'s"',
    "n between least and 2",
    "n != 2",
    "not (n > 1)",
    "n > 2 or word is null",
    "n > 1.5",
    "n == other",
    "amount >= 1.255",
    "amount < 1.255",
    "amount == 2",
    'day >= date("2026-03-02")',
    'at < timestamp("2026-03-01 10:00:00")',
    'word < "a"',
    'word == "B "',
    'word in ["B", "a\\\\"]',
    'id == "x"',
    "ratio == 0.1",
    "ratio <= 0.1",
    "good == true",
    "absent == 7",
]


def test_filters_give_the_same_rows_as_on_a_file(postgres, show, tmp_path):
    postgres.sql(
        """CREATE TABLE t (n smallint, other int, amount numeric, day date, at timestamptz, word char(4) COLLATE "C",
            id uuid, ratio real, good boolean);
        INSERT INTO t VALUES (1, 1, 1.25, '2026-03-01', '2026-03-01 09:00Z', 'B', gen_random_uuid(), 0.1, true),
            (2, 1, 1.26, '2026-03-02', '2026-03-01 11:00Z', 'it''s', NULL, 'NaN', false),
            (3, 3, 2, NULL, NULL, 'a\\', NULL, NULL, NULL), (NULL, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
    )
    columns = (
        "{ n: int, other: int, amount: decimal(5, 2), day: date, at: timestamp, word: text, id: text, ratio: float, "
        "good: bool, absent: int = 7 }"
    )
    run(tmp_path, f'read postgres("t") {columns} -> write parquet("t.parquet")')
    chains = (f"read SOURCE {columns} -> map {{ filter {each} }} -> print order by other, n\n" for each in FILTERS)
    text = "param least: int = 2\n" + "".join(chains)
    assert show(text.replace("SOURCE", 'postgres("t")')) == show(text.replace("SOURCE", 'parquet("t.parquet")'))


def test_the_server_applies_a_simple_filter(postgres, show):
    postgres.sql("CREATE VIEW v AS SELECT n, 6 / n AS share FROM generate_series(0, 3) AS n")
    text = 'param least: int = 2\nread postgres("v") { n: int, share: int } -> map { filter n >= least and n != share }'
    assert show(f"{text} -> print order by n") == ["2,3", "3,2"]
