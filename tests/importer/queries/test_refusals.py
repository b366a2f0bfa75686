import pytest

from foldc.source import CompileError
from tests.importer.scripts import imported


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT prise FROM t", "no column named `prise`; did you mean `price`"),
        ("SELECT k FROM t, u", "`k` could be more than one column"),
        ("SELECT v.* FROM t", "no table named `v`"),
        ("SELECT * EXCLUDE (z) FROM t", "no column named `z`"),
        ("SELECT * FROM t JOIN u USING (a)", "no column named `a`"),
        ("SELECT * FROM u v(a, b, c)", "no more than 2 names"),
        ("SELECT a FROM t ORDER BY 2", "has no item 2"),
        ("SELECT DISTINCT a FROM t ORDER BY b", "ORDER BY can only use the SELECT list"),
        ("SELECT a FROM t LIMIT (SELECT 1 FROM u)", "must be whole numbers"),
        ("SELECT a FROM t ORDER BY a FETCH FIRST 2 ROWS WITH TIES", "filter on rank"),
        ("SELECT a FROM t USING SAMPLE 2", "a sample is not supported"),
        ("SELECT * FROM t POSITIONAL JOIN u", "POSITIONAL join is not supported"),
        ("SELECT * FROM t ASOF JOIN u ON a > n AND b > n", "one inequality"),
        ("SELECT * FROM t LEFT JOIN u ON EXISTS (FROM t v WHERE v.a = n AND v.b = t.b)", "reads both sides"),
        ("SELECT * FROM t RIGHT JOIN LATERAL (SELECT n FROM u WHERE n = a) ON true", "cannot be lateral"),
        ("SELECT * FROM t, unnest([a]) v(m) FULL JOIN u ON m = n", "cannot read the tables before it"),
        ("SELECT * FROM range(1, 9, 2)", "through ints by 1"),
        ("SELECT unnest([a]), unnest([b]) FROM t", "only one list"),
        ("SELECT a, count(*) FROM t GROUP BY k", "`a` is neither a key"),
        ("SELECT a + count(*) FROM t", "`a` is neither a key"),
        ("SELECT (SELECT max(n) FROM u WHERE n = a) FROM t GROUP BY k", "`a` is neither a key"),
        ("SELECT a FROM t WHERE sum(a) > 1", "WHERE cannot hold an aggregate"),
        ("SELECT sum(rank() OVER (ORDER BY a)) FROM t", "an aggregate cannot hold a window"),
        ("SELECT grouping(a) FROM t GROUP BY ROLLUP (k)", "only keys of the GROUP BY"),
        ("SELECT sum(a) OVER w FROM t", "no window named `w`"),
        ("SELECT (SELECT sum(a) FROM u) FROM t", "belongs to the outer query"),
        ("SELECT a FROM t WHERE a IN (SELECT k, n FROM u)", "must give 1 column, but it gives 2"),
        ("SELECT (SELECT count(*) FROM u FULL JOIN t v ON n = t.a) FROM t", "full join cannot depend on an outer"),
        ("SELECT a FROM t UNION SELECT k, n FROM u", "differ in their number of columns"),
        ("WITH v AS (SELECT 1), v AS (SELECT 2) FROM v", "two CTEs are named `v`"),
        ("WITH RECURSIVE r(i) AS (SELECT 1 UNION SELECT p.i FROM r p, r q) FROM r", "must use itself once"),
        ("WITH RECURSIVE r(i) AS (SELECT 1 UNION SELECT max(i) FROM r) FROM r", "a recursive SELECT can only"),
    ],
)
def test_the_refusal_gives_the_line_and_the_cause(sql, message, data, tmp_path):
    with pytest.raises(CompileError, match=rf"q\.sql:2:\d+: .*{message}"):
        imported(tmp_path, f"-- a query\n{sql}", data=data)
