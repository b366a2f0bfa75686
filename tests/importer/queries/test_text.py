"""The pipeline has the form that a person would give it."""

import duckdb
import pytest

from tests.importer.scripts import imported


def lines(folder, sql, data):
    return [line.strip() for line in imported(folder, sql, data=data).text.splitlines()]


@pytest.mark.parametrize(
    ("sql", "step"),
    [
        ("SELECT id FROM t WHERE a IN (SELECT n FROM u)", "filter exists u on a = n"),
        (
            "SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE u.k = t.k AND n > a)",
            "filter not exists u on k where n > a",
        ),
        ("SELECT id FROM t WHERE a > (SELECT max(n) FROM u WHERE u.k = t.k)", "lookup max_n on k else drop"),
        ("SELECT id FROM t, u WHERE (t.k = u.k AND a > n) OR (t.k = u.k AND b > n)", "join u on k"),
        ("SELECT id FROM t, u WHERE t.k = u.k AND (a = 1 AND n = 2 OR a = 3 AND n = 4)", "filter n == 2 or n == 4"),
        ("SELECT coalesce(t.k, u.k) AS k FROM t FULL JOIN u ON t.k = u.k", "-> join u on k else both"),
        (
            "SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY a) = 1",
            "window by k order by a { take 1 }",
        ),
        ("SELECT k, count(*) AS c FROM t GROUP BY ROLLUP (k)", "reduce by rollup(k) { c = count() }"),
        ("SELECT 1 AS n UNION ALL SELECT 2", "rows [{ n: 1 }, { n: 2 }]"),
    ],
)
def test_the_usual_step_is_used(sql, step, data, tmp_path):
    assert any(step in line for line in lines(tmp_path, sql, data))


def test_joins_start_from_the_largest_table_and_take_the_most_selective_first(tmp_path):
    tables = {
        "sales": "SELECT i % 10 AS shop, i % 20 AS item FROM range(1000) r(i)",
        "shops": "SELECT i AS shop_id, i % 3 AS town FROM range(10) r(i)",
        "items": "SELECT i AS item_id, i AS size FROM range(20) r(i)",
        "towns": "SELECT i AS town_id FROM range(3) r(i)",
    }
    with duckdb.connect() as db:
        for name, query in tables.items():
            db.sql(query).write_parquet(str(tmp_path / f"{name}.parquet"))
    sql = """
        SELECT count(*) FROM towns, items, shops, sales
        WHERE town = town_id AND shop = shop_id AND item = item_id AND size = 3
    """
    text = lines(tmp_path, sql, tmp_path)
    joins = text[text.index("sales") + 1 :][:3]
    assert [line.partition(" on ")[2] for line in joins] == [
        "item = item_id else drop",
        "shop = shop_id else drop",
        "town = town_id else drop",
    ]


def test_each_comment_stands_above_its_step(data, tmp_path):
    sql = """
        SELECT k, sum(n) AS total
        FROM t
        -- with their counts
        LEFT JOIN u USING (k)
        WHERE a > 0
          AND b > 0 -- sold
        GROUP BY k -- for each kind
        HAVING total > 1 -- notable
    """
    text = lines(tmp_path, sql, data)
    steps = {"with their counts": "join u", "sold": "b > 0", "for each kind": "reduce", "notable": "total > 1"}
    for comment, step in steps.items():
        assert step in text[text.index(f"# {comment}") + 1]


def test_a_join_on_a_category_waits_for_one_on_an_id(tmp_path):
    with duckdb.connect() as db:
        people = db.sql("SELECT i AS id, (i % 2)::text AS kind FROM range(5000) r(i)")
        people.write_parquet(str(tmp_path / "people.parquet"))
        db.sql("SELECT i AS giver, i + 1 AS taker FROM range(50) r(i)").write_parquet(str(tmp_path / "gifts.parquet"))
    sql = """
        SELECT count(*) FROM people p, people q, gifts
        WHERE p.kind = q.kind AND p.id = giver AND q.id = taker AND q.kind = '1'
    """
    assert "join gifts" in next(line for line in lines(tmp_path, sql, tmp_path) if "join" in line)
