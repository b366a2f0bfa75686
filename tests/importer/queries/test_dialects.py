"""Queries whose rows DuckDB cannot vouch for. Those here are what the dialect's own engine gives."""

import pytest

import foldc
from tests.importer.scripts import imported

SPARK = [
    ("SELECT k, count(*) FROM t WHERE id > 100 GROUP BY ROLLUP (k)", []),
    ("SELECT a IN (SELECT n FROM u) AS p, a NOT IN (SELECT n FROM u) AS q FROM t WHERE id = 9", [(False, False)]),
    ("SELECT 1 FROM t GROUP BY ALL", [(1,)]),
    (
        "SELECT k, a, grouping_id() FROM t WHERE id = 1 GROUP BY k, a WITH ROLLUP ORDER BY 3",
        [("a", 1, 0), ("a", None, 1), (None, None, 3)],
    ),
    (
        "SELECT k, a, b, grouping__id FROM t WHERE id = 1 GROUP BY k, a, b GROUPING SETS (a, (a, k)) ORDER BY 4",
        [("a", 1, None, 1), (None, 1, None, 5)],
    ),
    ("SELECT -id AS id FROM t ORDER BY id + 0 LIMIT 2", [(-9,), (-8,)]),
    ("SELECT * FROM (SELECT id, k FROM t WHERE id = 4) LEFT SEMI JOIN u USING (k)", [("b", 4)]),
    ("SELECT count(*) FROM t p, t q RIGHT JOIN u ON q.a = n", [(76,)]),
    (
        "SELECT id, w.* FROM t LATERAL VIEW OUTER posexplode(split(s, ' ')) w WHERE id IN (1, 3) ORDER BY 1, 2",
        [(1, 0, "red"), (1, 1, "fox"), (3, None, None)],
    ),
    ("SELECT id, col FROM t LATERAL VIEW explode(split(s, ' ')) w WHERE id IN (2, 3)", [(2, "red")]),
    ("SELECT posexplode_outer(split(s, ' ')) AS (i, word) FROM t WHERE id = 3", [(None, None)]),
    ("SELECT id FROM range(1, 3) ORDER BY id", [(1,), (2,)]),
    ("SELECT col2 FROM VALUES (1, 'a')", [("a",)]),
    ("SELECT collect_list(id) FROM (SELECT * FROM t WHERE k = 'a' DISTRIBUTE BY k SORT BY id DESC)", [([3, 2, 1],)]),
]
POSTGRES = [
    ("SELECT * FROM (SELECT id, k FROM t WHERE id = 4) v JOIN u USING (k)", [("b", 4, 3)]),
    ('SELECT "N", N FROM (SELECT 1 AS "N", 2 AS N) v', [(1, 2)]),
    ("SELECT (SELECT max(y) FROM (SELECT 7 AS b, b + 1 AS y) v) FROM t WHERE id = 1", [(3,)]),
    ("SELECT (SELECT max(y) FROM u t, (SELECT k AS y) v) FROM t WHERE id = 1", [("a",)]),
    ("SELECT count(*) FROM t p, t q RIGHT JOIN u ON q.a = n", [(108,)]),
    ("SELECT coalesce(b, a, (SELECT n FROM u)) FROM t WHERE id IN (2, 3) ORDER BY 1", [(0,), (2,)]),
    ("SELECT '1' UNION SELECT 1", [(1,)]),
    ("SELECT generate_series(1, a) FROM t WHERE id = 3 ORDER BY 1", [(1,), (2,)]),
    ("SELECT column2 FROM (VALUES (1, 'a')) v", [("a",)]),
]


def rows_of(folder, sql, dialect, data):
    imported(folder, sql, dialect, data=data)
    (table,) = foldc.load(folder / "p.fold").collect().values()
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize(("sql", "rows"), SPARK)
def test_spark(sql, rows, data, tmp_path):
    assert rows_of(tmp_path, sql, "spark", data) == rows


@pytest.mark.parametrize(("sql", "rows"), POSTGRES)
def test_postgres(sql, rows, data, tmp_path):
    assert rows_of(tmp_path, sql, "postgres", data) == rows


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT s::int FROM t JOIN u ON t.k = u.k AND n = 3 AND a = n WHERE s::int > 0", [(7,)]),
        ("SELECT id FROM t WHERE s::int > 0 AND id IN (SELECT n FROM u WHERE k IS NULL)", [(4,)]),
        ("SELECT n FROM u LEFT JOIN t ON n = id AND s::int > 0 WHERE n = 4", [(4,)]),
        ("SELECT n FROM u WHERE n = 4 AND EXISTS (SELECT 1 FROM t WHERE s::int > 0 AND id = n)", [(4,)]),
        ("SELECT (SELECT sum(s::int) FROM t WHERE id = n) FROM u WHERE n = 4", [(7,)]),
        ("SELECT 6 / sum(b)::int FROM t WHERE id IN (1, 2) GROUP BY id HAVING sum(b) <> 0", [(3,)]),
        ("SELECT count(CASE WHEN id = 4 THEN s::int IN (SELECT a FROM t) END) FROM t", [(1,)]),
        ("SELECT max(CASE WHEN id <> 4 THEN 0 ELSE (SELECT max(id) FROM t v WHERE a = t.s::int) END) FROM t", [(9,)]),
        ("SELECT max(CASE WHEN k = 'b' THEN (SELECT n FROM u WHERE u.k = t.k) END) FROM t", [(3,)]),
        ("SELECT max(CASE WHEN id > 100 THEN (SELECT n FROM u) ELSE 0 END) FROM t", [(0,)]),
        ("SELECT max(CASE WHEN id > 100 THEN (SELECT 1 / min(n) FROM u) ELSE 0 END) FROM t", [(0,)]),
    ],
)
def test_what_can_fail_skips_the_rows_that_a_join_or_case_keeps_from_it(sql, rows, data, tmp_path):
    assert rows_of(tmp_path, sql, "postgres", data) == rows


@pytest.mark.parametrize(
    "sql", ["SELECT (SELECT n FROM u) FROM t", "SELECT (SELECT n FROM u WHERE u.k = t.k AND n = 2) FROM t"]
)
def test_a_scalar_subquery_with_two_rows_fails_the_run(sql, data, tmp_path):
    with pytest.raises(foldc.JobError, match="rows_found"):
        rows_of(tmp_path, sql, "postgres", data)
