"""Each row of the tables in docs/from-sql.md gives what DuckDB does, on data with nulls, ties and negative numbers."""

import random
import re

import duckdb
import pytest

from tests.support import ROOT, printed

PAGE = (ROOT / "docs" / "from-sql.md").read_text()
READS = (
    re.findall(r"```fold\n(type .*?)```", PAGE, re.S)[0]
    + 't = read csv("t.csv") T\nu = read csv("u.csv", blank_rows = "null") U\n'
)
# By section, the whole query and pipeline that a row stands for.
WHOLE = {
    "Queries": ("{}", "{}"),
    "Values": ("SELECT id, {} FROM t", "t -> map {{ set v = {}; select id, v }}"),
    "Aggregates": ("SELECT k, {} FROM t GROUP BY k", "t -> reduce by k {{ v = {} }}"),
    "Windows": ("SELECT id, {} FROM t", "t -> {} -> map {{ select id, v }}"),
}
# Each column's type in SQL, and its values other than null.
COLUMNS = {
    "k": ("VARCHAR", ["p", "q", "r"]),
    "a": ("BIGINT", [-7, -3, -1, 0, 1, 2, 2, 5, 8]),
    "b": ("BIGINT", [-7, -1, 0, 2, 2, 40]),
    "x": ("DOUBLE", [-2.5, -1.5, -0.5, -2.7, 0.5, 1.5, 2.5, 2.7, 4.0]),
    "price": ("DECIMAL(8, 2)", ["-2.50", "-1.49", "0.50", "2.50", "2.99"]),
    "s": ("VARCHAR", ["abc", "a b", "é aBc", "x", "ba"]),
    "day": ("DATE", ["2025-12-31", "2026-02-22", "2026-02-28", "2026-03-01", "2026-03-06", "2026-03-07"]),
}


def table_rows():
    for title, body in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", PAGE, re.M):
        for row in re.findall(r"^\| (`.*)", body, re.M):
            cells = (cell.replace("`", "").replace(r"\|", "|").replace("<br>", "\n") for cell in row.split(" | "))
            sql, fold = (
                whole.format(cell.removesuffix(" |")) for whole, cell in zip(WHOLE[title], cells, strict=False)
            )
            yield pytest.param(sql, fold if "-> print" in fold else f"{fold} -> print", id=sql)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """A connection with the tables `t` and `u`, and the folder that has them as CSV."""
    folder, rng = tmp_path_factory.mktemp("tables"), random.Random(0)
    rows = [[id, *(rng.choice([*values, None]) for _, values in COLUMNS.values())] for id in range(1, 121)]
    # The rows 1, 5 and 8 lead to each other by `a`.
    rows[0][2], rows[4][2], rows[7][2] = 5, 8, 1
    rows.append([121, "only nulls", *[None] * 6])
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t (id BIGINT, {', '.join(f'{n} {t}' for n, (t, _) in COLUMNS.items())})")
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * 8)})", rows)
        others = "('p', -3), ('p', 2), ('q', 0), ('q', NULL), (NULL, 2), (NULL, NULL), ('z', 1)"
        connection.execute(f"CREATE TABLE u AS FROM (VALUES {others}) AS u(k, n)")
        for name in "tu":
            connection.table(name).write_csv(str(folder / f"{name}.csv"))
        yield connection, folder


def rows_of(lines):
    """Without the header, and with numbers in one form. No value holds a comma."""

    def field(text):
        return f"{float(text) + 0.0:.9g}" if re.fullmatch(r"-?\d[\d.]*(e-?\d+)?", text) else text

    # foldc marks a row of nulls alone with a pair of quotes.
    return [list(map(field, line.split(","))) if line.strip(',"') else [] for line in lines[1:]]


@pytest.mark.parametrize(("sql", "fold"), list(table_rows()))
def test_a_row(database, sql, fold):
    connection, folder = database
    connection.sql(sql).write_csv(str(folder / "sql.csv"))
    expected = rows_of((folder / "sql.csv").read_text().splitlines())
    found = rows_of(printed(folder, READS + fold))
    assert len(expected) > 1
    assert found == expected if "print order by" in fold else sorted(found) == sorted(expected)
