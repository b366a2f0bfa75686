"""Scripts of several statements leave the tables that their dialect would."""

import json
import sqlite3
from contextlib import closing

import duckdb
import pyarrow
import pytest

from foldc.model.errors import JobError, UsageError
from foldc.source import CompileError
from tests.importer.scripts import differences, imported, save
from tests.support import run_pipeline

FILES = {
    "sales.csv": "id,shop,day,amount\n1,a,d1,10\n2,b,d1,20\n3,a,d2,30\n4,,d3,40\n",
    "shops.csv": "shop,city\na,Oslo\nb,Bern\n",
}


@pytest.fixture
def folder(tmp_path):
    save(tmp_path, FILES)
    return tmp_path


def outputs(folder, sql, dialect="duckdb", **options):
    """The rows of each output, which `--check` must agree with."""
    result = imported(folder, sql, dialect, **options)
    assert differences(result) == []
    run_pipeline(folder / "p.fold")
    found = {}
    for path in (folder / "out").glob("[!.]*"):
        rows = duckdb.sql(f"FROM '{path / '**/*.parquet' if path.is_dir() else path}'").fetchall()
        found[path.name] = sorted(rows, key=repr)
    return found


def refusal(folder, sql, dialect="duckdb"):
    with pytest.raises(CompileError) as caught:
        imported(folder, sql, dialect)
    return str(caught.value).replace(f"{folder}/", "")


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("CREATE VIEW v (n) AS SELECT id FROM sales WHERE id < 3; SELECT sum(n) FROM v", [(3,)]),
        ("CREATE TEMP TABLE t AS FROM sales ORDER BY amount DESC LIMIT 1; SELECT id FROM t", [(4,)]),
        (
            "CREATE TABLE t AS SELECT id FROM sales; CREATE OR REPLACE TABLE t AS SELECT max(id) m FROM t; FROM t",
            [(4,)],
        ),
        ("CREATE TABLE t AS SELECT 1 x; CREATE TABLE IF NOT EXISTS t AS SELECT 2 x; FROM t", [(1,)]),
        ("CREATE TEMP TABLE sales AS SELECT 9 id; DROP TABLE sales; SELECT max(id) FROM sales", [(4,)]),
        ("CREATE TEMP TABLE sales AS SELECT max(id) + 1 id FROM sales; SELECT id FROM sales", [(5,)]),
        ("CREATE TABLE t AS SELECT 1 x; CREATE VIEW v AS FROM t; INSERT INTO t VALUES (2); FROM v", [(1,), (2,)]),
        ("CREATE TABLE t (a INT, b TEXT DEFAULT 'x', c INT); INSERT INTO t (a) VALUES (1.6); FROM t", [(2, "x", None)]),
        ("CREATE TABLE t (a INT, b INT); INSERT INTO t BY NAME SELECT 1 b, 2 a; FROM t", [(2, 1)]),
        ("CREATE TABLE t (a INT); WITH c AS (SELECT 7) INSERT INTO t FROM c; FROM t", [(7,)]),
        ("CREATE VIEW v (n) AS SELECT id FROM sales ORDER BY -id; FROM v LIMIT 1", [(4,)]),
        ("CREATE TEMP TABLE t (a INT); SELECT count(*) FROM t", [(0,)]),
        ("CREATE TABLE shops (shop TEXT, city TEXT); SELECT city FROM shops WHERE shop = 'a'", [("Oslo",)]),
        ("CREATE SCHEMA s; USE s; CREATE TABLE t AS SELECT 1 x; USE main; SELECT x + 1 FROM s.t", [(2,)]),
        ("BEGIN; SET threads = 2;; CREATE VIEW v AS SELECT count(*) FROM main.shops; COMMIT", [(2,)]),
        ("SELECT max(s.id), count(shops.city) FROM read_csv('sales.csv', header = true) s, 'shops.csv'", [(4, 8)]),
    ],
)
def test_the_result_of_a_script(folder, sql, rows):
    assert outputs(folder, sql) == {"result.csv": rows}


STEPS = """
CREATE TABLE large AS FROM sales WHERE amount > 10;
CREATE TABLE gone AS FROM large;
CREATE TEMP TABLE scratch AS FROM large;
CREATE VIEW seen AS FROM large;
CREATE TABLE totals AS SELECT sum(amount) AS total FROM large;
DROP TABLE gone;
SELECT 1 AS one;
COPY (SELECT city FROM shops) TO '../elsewhere/cities.csv' (HEADER, DELIMITER ';');
SELECT 2 AS two;
"""


def test_the_outputs_are_the_queries_and_the_tables_that_are_no_steps(folder):
    expected = {"query_1.csv": [(1,)], "result.csv": [(2,)], "cities.csv": [("Bern",), ("Oslo",)]}
    assert outputs(folder, STEPS) == expected | {"totals.parquet": [(90,)]}
    assert "`large`; --keep" in imported(folder, STEPS).script.notes[0]
    assert outputs(folder, STEPS, keep=["LARGE", "seen"]).keys() >= {"large.parquet", "seen.parquet"}
    with pytest.raises(UsageError, match="--keep gone"):
        imported(folder, STEPS, keep=["gone"])


def test_an_insert_adds_to_the_rows_of_files_and_leaves_them_alone(folder):
    found = outputs(folder, "INSERT INTO shops VALUES ('c', 'Riga')")
    assert found == {"shops.parquet": [("a", "Oslo"), ("b", "Bern"), ("c", "Riga")]}
    assert (folder / "shops.csv").read_text() == FILES["shops.csv"]


def test_an_output_never_lands_on_an_input(folder):
    save(folder, {"out/result.csv": "a\n1\n"})
    with pytest.raises(JobError, match="would overlap the input"):
        imported(folder, "FROM result", data=folder / "out")


PARTITIONED = """
{setting};
CREATE TABLE t (id BIGINT) {storage} PARTITIONED BY (day STRING, shop STRING);
INSERT INTO t PARTITION (day, shop) SELECT id, day, shop FROM sales;
INSERT OVERWRITE TABLE t PARTITION ({partition}) {query};
"""
DYNAMIC_MODE = "SET spark.sql.sources.partitionOverwriteMode=dynamic"


@pytest.mark.parametrize(
    ("dialect", "setting", "storage", "partition", "query", "ids"),
    [
        ("hive", "SET hive.exec.dynamic.partition=true", "", "day, shop", "SELECT 9, 'd1', 'a'", [2, 3, 4, 9]),
        ("hive", "", "", "day, shop", "SELECT 9, 'd3', NULL", [1, 2, 3, 9]),
        ("hive", "", "", "day = 'd1', shop", "SELECT 9, 'a'", [2, 3, 4, 9]),
        ("hive", "", "", "day = 'd1', shop = 'a'", "SELECT id FROM sales WHERE id > 9", [2, 3, 4]),
        ("spark", "", "USING parquet", "day, shop", "SELECT 9, 'd1', 'a'", [9]),
        ("spark", "", "USING parquet", "day = 'd1', shop", "SELECT 9, 'a'", [3, 4, 9]),
        ("spark", DYNAMIC_MODE, "USING parquet", "day = 'd1', shop", "SELECT 9, 'a'", [2, 3, 4, 9]),
        ("spark", "", "STORED AS PARQUET", "day, shop", "SELECT 9, 'd1', 'a'", [2, 3, 4, 9]),
    ],
)
def test_which_partitions_are_replaced(folder, dialect, setting, storage, partition, query, ids):
    sql = PARTITIONED.format(setting=setting, storage=storage, partition=partition, query=query)
    assert [row[0] for row in outputs(folder, sql, dialect)["t"]] == ids


def test_an_empty_text_is_the_partition_of_null(folder):
    imported(folder, "CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT 1 AS a, '' AS p", "spark")
    run_pipeline(folder / "p.fold")
    assert [path.name for path in (folder / "out/t").glob("p=*")] == ["p=__HIVE_DEFAULT_PARTITION__"]


def test_a_nightly_partition_is_added_to_those_of_earlier_runs(folder):
    sql = """
    SET hivevar:least=15;
    INSERT OVERWRITE TABLE mart.daily PARTITION (day = '${night}')
    SELECT id FROM sales WHERE day = '${hiveconf:night}' AND amount > ${least}  -- ${unset}
    """
    outputs(folder, sql, "hive", variables={"night": "d1"})
    assert outputs(folder, sql, "hive", variables={"night": "d2"}) == {"daily": [(2, "d1"), (3, "d2")]}
    assert "q.sql:3:57: the variable `night` has no value" in refusal(folder, sql, "hive")


def test_several_inserts_from_one_table(folder):
    sql = """
    FROM sales s JOIN shops ON s.shop = shops.shop
    INSERT OVERWRITE TABLE small SELECT id WHERE amount < 15
    INSERT OVERWRITE TABLE cities SELECT city, count(*) AS n GROUP BY city
    """
    assert outputs(folder, sql, "hive") == {"small.parquet": [(1,)], "cities.parquet": [("Bern", 1), ("Oslo", 2)]}


@pytest.mark.parametrize(
    ("dialect", "declaration", "files", "rows"),
    [
        ("hive", "", {"t/000000_0": '1\x01"a\n2\x01\n3\x01\\N\n'}, [(1, '"a'), (2, ""), (3, None)]),
        ("hive", "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'", {"t.txt": "1\ta,b\n"}, [(1, "a,b")]),
        (
            "hive",
            "ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' NULL DEFINED AS ''"
            " TBLPROPERTIES ('skip.header.line.count'='1')",
            {"t.csv": "x,y\n1,a\\b\n2,\n"},
            [(1, "a\\b"), (2, None)],
        ),
        ("spark", "USING csv OPTIONS (header false, sep ';')", {"t.csv": "1;007\n"}, [(1, "007")]),
        ("postgres", "", {"t.tbl": "1|007|\n2|008|\n"}, [(1, "007"), (2, "008")]),
        ("postgres", "", {"t.csv": "S,other,ID\n7,x,1\n"}, [(1, "7")]),
        ("duckdb", "", {"t.csv": "number,word\n1,7\n2,8\n"}, [(1, "7"), (2, "8")]),
        ("duckdb", "", {"t.csv": "id,s\n1,a\n,\n"}, [(1, "a"), (None, None)]),
        ("duckdb", "", {"t.jsonl": '{"ID": 1, "more": 2}\n'}, [(1, None)]),
    ],
)
def test_a_declaration_gives_the_types(tmp_path, dialect, declaration, files, rows):
    save(tmp_path, files)
    sql = f"CREATE TABLE t (id INT, s VARCHAR(9)) {declaration}; COPY (SELECT id, s FROM t) TO 'r.json' (FORMAT json)"
    assert differences(imported(tmp_path, sql, dialect)) == []
    run_pipeline(tmp_path / "p.fold")
    assert [tuple(json.loads(line).values()) for line in (tmp_path / "out/r.json").read_text().splitlines()] == rows


def test_a_partitioned_table_in_a_warehouse(tmp_path):
    save(tmp_path, {"web.db/hits/day=1/000000_0": "a\x015\n", "web.db/hits/day=02/000000_0": "b\x016\n"})
    sql = """
    USE web;
    CREATE EXTERNAL TABLE hits (page STRING, ms INT) PARTITIONED BY (day STRING)
    STORED AS TEXTFILE LOCATION 'hdfs:///x';
    MSCK REPAIR TABLE hits;
    SELECT ms FROM web.hits WHERE day = '02'
    """
    assert outputs(tmp_path, sql, "hive") == {"result.csv": [(6,)]}
    assert "{ _, ms: int, day: text from folder }" in " ".join((tmp_path / "p.fold").read_text().split()).replace(
        ", }", " }"
    )


@pytest.mark.parametrize(
    ("dialect", "sql", "message"),
    [
        ("duckdb", "SELECT 1;\n  UPDATE sales SET id = 1", "2:3: this kind of statement is not supported; make a new"),
        ("duckdb", "SELECT *\nFROM salse", "2:6: there is no data for the table `salse`; did you mean `sales`?"),
        ("duckdb", "DROP TABLE sales; FROM sales", "1:24: `sales` has been dropped"),
        ("duckdb", "SELECT 1;\nSELECT (1 +\n FROM sales", "3:2: a syntax error at `FROM`"),
        ("duckdb", "SELECT 1;\nSELECT 'a", "2:8: a quote or comment that starts here never ends"),
        ("duckdb", "SET integer_division = true", "1:1: the setting `integer_division` may change"),
        ("duckdb", "ROLLBACK", "1:1: this kind of statement"),
        ("duckdb", "INSERT INTO t SELECT 1", "neither the columns nor the rows of `t` are known"),
        ("duckdb", "INSERT INTO shops SELECT 1", "the query gives 1 column, but 2 are to be filled"),
        ("duckdb", "INSERT INTO shops VALUES ('a', 'b') ON CONFLICT DO NOTHING", "CONFLICT is not supported"),
        ("duckdb", "CREATE VIEW v AS SELECT 1; CREATE OR REPLACE VIEW v AS FROM v; FROM v", "defined by itself"),
        ("duckdb", "CREATE TABLE t AS SELECT 1; CREATE TABLE t AS SELECT 2", "`t` exists already"),
        ("duckdb", "CREATE TABLE shops (a INT); FROM shops", "has no column `a`"),
        ("duckdb", "COPY shops TO 'x.csv'; FROM read_csv('x.csv')", "the script itself writes this file"),
        ("duckdb", "COPY shops FROM 'x.csv'", "COPY FROM is not supported"),
        ("duckdb", "FROM read_csv('sales.csv', ignore_errors = true)", "the option `ignore_errors` is not supported"),
        ("duckdb", "FROM read_csv('none.csv')", "none.csv is not a file"),
        ("duckdb", "COPY shops TO", "COPY needs the name of a file"),
        ("duckdb", "COPY (SELECT id, day FROM sales ORDER BY shop) TO 'x' (PARTITION_BY day)", "their own columns"),
        ("postgres", "CREATE TABLE t (id serial, n int); INSERT INTO t (n) VALUES (1)", "nextval()"),
        ("spark", "SET spark.sql.ansi.enabled=false", "may change what the queries mean"),
        ("spark", "SELECT * FROM a.shops, b.shops", "would be both `a.shops` and `b.shops`"),
    ],
)
def test_a_refusal(folder, dialect, sql, message):
    assert message in refusal(folder, sql, dialect)


def test_each_refusal_is_reported_but_none_that_follows_from_another(folder):
    sql = "CREATE TABLE a AS FROM none;\nCREATE TABLE b AS FROM a;\nFROM b;\nDELETE FROM sales"
    assert [line.split(":")[1] for line in refusal(folder, sql).splitlines()] == ["1", "4"]


def test_a_table_of_a_lake_a_database_or_a_workbook(tmp_path):
    deltalake, xlsxwriter = pytest.importorskip("deltalake"), pytest.importorskip("xlsxwriter")
    deltalake.write_deltalake(tmp_path / "lake", pyarrow.table({"id": [1, 2], "a": [10, 20]}))
    with closing(sqlite3.connect(tmp_path / "stock.db")) as database:
        database.executescript("CREATE TABLE stock (id INTEGER, b TEXT); INSERT INTO stock VALUES (2, 'x')")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "c"])
        sheet.write_row(1, 0, [2, 5])
    sql = "SELECT a, b, c FROM lake JOIN stock USING (id) JOIN book USING (id)"
    assert outputs(tmp_path, sql) == {"result.csv": [(20, "x", 5)]}


def test_columns_of_32_bits_and_of_fixed_length(folder):
    save(folder, {"rates.csv": "code,rate\nUS,0.1\nDE,0.7\n"})
    sql = "CREATE TABLE rates (code CHAR(2), rate FLOAT); SELECT code, rate * 3 AS v FROM rates WHERE rate = 0.1"
    assert outputs(folder, sql, "hive") == {"result.csv": [("US", 0.30000001192092896)]}


@pytest.mark.parametrize(
    ("dialect", "type", "text"), [("hive", "CHAR", "dol"), ("hive", "VARCHAR", "dol"), ("duckdb", "VARCHAR", "dollar")]
)
def test_only_hive_cuts_a_files_text_to_its_size(folder, dialect, type, text):
    save(folder, {"rates.csv": "id,name\n1,dollar\n"})
    imported(folder, f"CREATE TABLE rates (id INT, name {type}(3)); SELECT name FROM rates", dialect)
    run_pipeline(folder / "p.fold")
    assert (folder / "out/result.csv").read_text() == f"name\n{text}\n"


def test_a_filter_prunes_partitions_before_columns_are_converted(folder):
    save(folder, {"rates/day=d1/a.csv": "rate\n0.5\n", "rates/day=d2/a.csv": "rate\n0.5\n"})
    table = "CREATE TABLE rates (rate FLOAT) PARTITIONED BY (day STRING)"
    imported(folder, f"{table}; SELECT rate FROM rates WHERE rate > 0 AND day = 'd1'", "spark")
    save(folder, {"rates/day=d2/a.csv": "never read\n"})
    run_pipeline(folder / "p.fold")
    assert (folder / "out/result.csv").read_text() == "rate\n0.5\n"


def test_parquet_says_which_floats_have_32_bits(folder):
    duckdb.sql("SELECT 0.1::FLOAT AS x").write_parquet(str(folder / "reals.parquet"))
    assert outputs(folder, "SELECT count(*) FROM reals WHERE x = 0.1") == {"result.csv": [(1,)]}


@pytest.mark.parametrize(
    ("dialect", "ignored", "refused"),
    [
        ("postgres", "SET search_path TO public; SET TIME ZONE 'UTC'", "SET TIME ZONE 'CET'"),
        ("spark", "SET spark.sql.session.timeZone=UTC; OPTIMIZE sales", "SET TIME ZONE 'CET'"),
        ("spark", "SET spark.sql.ansi.enabled=true", "SET spark.sql.ansi.enabled=false"),
        (
            "hive",
            "ADD JAR /x.jar; ALTER TABLE sales ADD IF NOT EXISTS PARTITION (day='d1')",
            "ALTER TABLE sales ADD PARTITION (day='d1') LOCATION '/elsewhere'",
        ),
    ],
)
def test_statements_that_change_no_rows(folder, dialect, ignored, refused):
    assert outputs(folder, f"{ignored}; SELECT count(*) FROM sales", dialect) == {"result.csv": [(4,)]}
    assert "q.sql:1:1" in refusal(folder, f"{refused}; SELECT count(*) FROM sales", dialect)
