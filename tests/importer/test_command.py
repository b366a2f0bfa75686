"""`foldc import` as it is typed, and what `--check` finds."""

import codecs
from dataclasses import replace

import pytest

from foldc.check import check_text
from foldc.model.errors import JobError
from foldc.tools.cli.main import main
from tests.importer.scripts import differences, imported, save

SQL = "-- Größe\nSELECT k, sum(x) AS s\nFROM t GROUP BY k;\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, {"data/t.csv": "k,x\nb,0.100001\nb,0.2\na,1e9\nc,0.2\n", "q.sql": SQL})
    return tmp_path


def test_it_writes_a_pipeline_and_overwrites_none(folder, capsys):
    assert main(["import", "q.sql", "--data", "data", "--check"]) == 0
    assert capsys.readouterr().err == (
        "wrote q.fold: 1 job as written, which folds to 1; run it with: foldc run q.fold\n"
        "result.csv: the same 3 rows as in DuckDB\n"
    )
    assert sorted(path.name for path in folder.iterdir()) == ["data", "q.fold", "q.sql"]
    assert main(["import", "q.sql", "--data", "data", "--check"]) == 0
    assert "q.fold is up to date" in capsys.readouterr().err
    save(folder, {"q.fold": "# Mine\n"})
    assert main(["import", "q.sql", "--data", "data"]) == 1
    assert "q.fold exists already" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        SQL.replace("\n", "\r\n").encode("utf-8-sig"),
        SQL.replace("\n", "\r").encode("utf-16"),
        codecs.BOM_UTF16_BE + SQL.encode("utf-16-be"),
        SQL.encode("utf-16-le"),
    ],
)
def test_sql_as_people_save_it(folder, capsys, content):
    save(folder, {"other.sql": content})
    texts = [
        (main(["import", file, "--table", "T=data/*.csv", "-o", "-"]), capsys.readouterr().out)
        for file in ("q.sql", "other.sql")
    ]
    assert texts[0] == texts[1]
    assert "# Größe\n" in texts[0][1]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("q.sql", 1, "q.sql:3:6: error: there is no data for the table `t`\n 3 | FROM t GROUP BY k;\n   |      ^\n"),
        ("latin.sql", 1, "latin.sql:1:6: error: this is neither UTF-8 nor UTF-16"),
        ("empty.sql", 1, "the SQL has no query"),
        ("none.sql", 2, "cannot read none.sql"),
        ("q.sql --data none", 2, "--data none: no such folder"),
        ("q.sql --table t", 2, "--table takes NAME=PATH"),
        ("data", 1, "there is no manifest.json at data"),
    ],
)
def test_bad_input(folder, capsys, arguments, status, message):
    save(folder, {"latin.sql": SQL.encode("latin-1"), "empty.sql": "-- nothing\n;"})
    assert main(["import", *arguments.split()]) == status
    assert message in capsys.readouterr().err
    assert not list(folder.glob("*.fold"))


def edited(folder, sql, old, new):
    result = imported(folder, sql, data=folder / "data")
    assert old in result.text
    return replace(result, checked=check_text(result.text.replace(old, new), folder / "p.fold"))


def test_check_shows_the_rows_that_differ(folder):
    assert differences(edited(folder, "SELECT k, count(*) AS n FROM t GROUP BY k", "count()", "1")) == [
        "result.csv: 2 rows as expected, 1 missing (-), 1 unexpected (+)",
        "    k  n",
        "  - b  2",
        "  + b  1",
    ]
    assert "another order" in differences(edited(folder, "SELECT k FROM t ORDER BY x DESC", " desc", ""))[0]


def test_check_compares_a_text_with_a_number(folder):
    assert differences(imported(folder, "SELECT '1' UNION SELECT 2", "postgres")) == []
    assert differences(edited(folder, "SELECT upper(k) AS v FROM t", "upper(", "length("))


def test_check_lets_duckdb_type_the_files(folder):
    save(folder, {"prices.csv": "price\n12.50\n"})
    sql = "SELECT CAST(price AS TEXT) AS shown FROM prices"
    assert "note: DuckDB reads `price` as DOUBLE, and the pipeline as decimal(18, 2)" in differences(
        imported(folder, sql)
    )
    assert differences(imported(folder, f"CREATE TABLE prices (price DOUBLE); {sql}")) == []


def test_ties_and_last_digits_are_no_difference(folder):
    assert differences(imported(folder, "SELECT k FROM t ORDER BY x > 0 LIMIT 1", data=folder / "data")) == []
    assert differences(edited(folder, SQL, "sum(x)", "sum(x * (1 + 1e-13))")) == []


def test_check_lets_the_sql_write_no_file(folder):
    result = imported(folder, SQL, data=folder / "data")
    result = replace(result, outputs=[result.outputs[0]._replace(text=f"COPY t TO '{folder}/copy.csv'")])
    with pytest.raises(JobError, match=r"DuckDB cannot run the SQL.*Permission"):
        differences(result)
    assert not (folder / "copy.csv").exists()
