"""Conditions, distinct values, subtotals and set operations give what the same query gives in DuckDB's own SQL."""

from decimal import Decimal
from random import Random

import duckdb
import pytest

from foldc.check import check_file
from foldc.plan.describe import describe_step
from foldc.plan.nodes import Reduce, Window
from foldc.source import CompileError

START = """
t = read csv("t.csv") { a: text, b: int, c: bool, x: int, y: float, m: decimal(6, 2) }
none = t -> map { filter x > 1000 }
few = t -> map { filter x > 2; select b, a }
"""
VIEWS = """
CREATE VIEW none AS FROM t WHERE x > 1000;
CREATE VIEW few AS SELECT a, b FROM t WHERE x > 2;
"""
MERGED = "n = count(), s = sum(x), avg = mean(y), top = max(m), odd = count() where x % 2 != 0"
MERGED_SQL = "count(*), sum(x), avg(y), max(m), count(*) FILTER (x % 2 <> 0)"
EIGHT = "a, b, c, d = x > 0, e = y > 0, f = m > 1, g = abs(x) % 2, h = abs(x) % 3"
QUERIES = [
    (
        "t -> reduce by a { p = sum(12 // x * x) where x > 0 and 12 % x == 0, q = count(y) where c }",
        "SELECT a, sum(12) FILTER (x > 0 AND 12 % nullif(x, 0) = 0), count(y) FILTER (c) FROM t GROUP BY a",
    ),
    (
        "t -> reduce by a { l = collect(b order by 1 / x) where x != 0, k = min_by(x, x) where c }",
        "SELECT a, list(b ORDER BY 1 / nullif(x, 0), b) FILTER (x <> 0 AND b IS NOT NULL),"
        " min(x) FILTER (c) FROM t GROUP BY a",
    ),
    (
        "t -> reduce by a { s = sum(distinct x), f = sum(distinct y), d = mean(distinct m) where c,"
        " n = count(distinct (-b)), l = collect(distinct y), r = collect(distinct b order by b desc) }",
        "SELECT a, sum(DISTINCT x), sum(DISTINCT y), avg(DISTINCT m) FILTER (c), count(DISTINCT b),"
        " list_sort(list_distinct(list(y))), list_reverse_sort(list_distinct(list(b))) FROM t GROUP BY a",
    ),
    (
        "t -> reduce by c { n = count(distinct { a: a, b: b }) }",
        "SELECT c, count(DISTINCT (a, b)) FROM t GROUP BY c",
    ),
    (
        "t -> window by a { set s = sum(distinct m), v = mean(distinct x), l = collect(distinct b),"
        " n = count() where c } -> map { select a, s, v, l, n }",
        "SELECT a, sum(DISTINCT m) OVER w, avg(DISTINCT x) OVER w, list_sort(list_distinct(list(b) OVER w)),"
        " count(*) FILTER (c) OVER w FROM t WINDOW w AS (PARTITION BY a)",
    ),
    (
        "t -> reduce by a, c { f = first(y order by b desc, x), l = last(y order by b, m desc),"
        " w = last(x order by y) where y is not null }",
        "SELECT a, c, first(y ORDER BY b DESC, x, y), first(y ORDER BY b DESC NULLS FIRST, m NULLS FIRST, y),"
        " first(x ORDER BY y DESC, x) FILTER (y IS NOT NULL) FROM t GROUP BY a, c",
    ),
    (
        "t -> reduce by a { f = first(y order by b desc, x) }",
        "SELECT a, first(y ORDER BY b DESC, x, y) FROM t GROUP BY a",
    ),
    (
        "t -> reduce by a { v = variance(m), r = corr(x, y), flat = corr(x, 0.1) }",
        "SELECT a, var_samp(m), corr(x, y), NULL FROM t GROUP BY a",
    ),
    (
        f"t -> reduce by rollup(a, b) {{ {MERGED}, ga = grouping(a), gb = grouping(b) }}",
        f"SELECT a, b, {MERGED_SQL}, grouping(a) = 1, grouping(b) = 1 FROM t GROUP BY ROLLUP(a, b)",
    ),
    (
        "t -> reduce by c, cube(a, k = b + 1) { mid = median(x), n = count(distinct x + 1), g = grouping(c) }",
        "SELECT c, a, b + 1 AS k, median(x), count(DISTINCT x), false FROM t GROUP BY c, CUBE(a, k)",
    ),
    (
        "t -> reduce by rollup(a), cube(b, c) { s = sum(m) } -> map { filter a is null and b is distinct from 1 }",
        "SELECT a, b, c, sum(m) FROM t GROUP BY ROLLUP(a), CUBE(b, c) HAVING a IS NULL AND b IS DISTINCT FROM 1",
    ),
    (
        't -> reduce by a, cube(b, c) { s = sum(m), u = mean(x) } -> map { filter a != "p" and b is null }',
        "SELECT a, b, c, sum(m), avg(x) FROM t GROUP BY a, CUBE(b, c) HAVING a <> 'p' AND b IS NULL",
    ),
    (
        f"t -> reduce by rollup({EIGHT}) {{ s = sum(x) }}",
        "SELECT a, b, c, x > 0 AS d, y > 0 AS e, m > 1 AS f, abs(x) % 2 AS g, abs(x) % 3 AS h, sum(x) FROM t"
        " GROUP BY ROLLUP(a, b, c, d, e, f, g, h)",
    ),
    (f"none -> reduce by rollup(a) {{ {MERGED} }}", f"SELECT a, {MERGED_SQL} FROM none GROUP BY ROLLUP(a)"),
    ("none -> reduce by cube(a) { l = collect(x) }", "SELECT NULL, []"),
    ("none -> reduce by b, rollup(a) { n = count() }", "SELECT b, a, count(*) FROM none GROUP BY b, ROLLUP(a)"),
    ("t -> reduce by rollup(a, b) {}", "SELECT a, b FROM t GROUP BY ROLLUP(a, b)"),
    (
        "t -> reduce by rollup(a) { n = count() } -> window order by a { set i = row_number() }",
        "SELECT a, count(*), row_number() OVER (ORDER BY a, grouping(a)) FROM t GROUP BY ROLLUP(a)",
    ),
    ("t -> map { select a, b } -> intersect few", "SELECT a, b FROM t INTERSECT FROM few"),
    ("t -> map { select a, b } -> except few", "SELECT a, b FROM t EXCEPT FROM few"),
]


def table():
    random = Random(3)
    pools = [
        ["p", "q", ""],
        [1, 2, 3, ""],
        ["true", "false", ""],
        [*range(-2, 5), ""],
        [-1.5, 0.25, 8, ""],
        [0.1, 7, ""],
    ]
    return "a,b,c,x,y,m\n" + "".join(",".join(str(random.choice(each)) for each in pools) + "\n" for _ in range(70))


def comparable(rows):
    def value(each):
        return round(float(each), 9) + 0.0 if type(each) in (int, float, Decimal) else each

    return sorted((tuple(map(value, row)) for row in rows), key=repr)


def check_against_sql(run, tmp_path, target):
    outputs = "".join(f'{chain} -> write parquet("q{index}.parquet")\n' for index, (chain, _) in enumerate(QUERIES))
    found = run(target, START + outputs, {"t.csv": table()})
    with duckdb.connect() as db:
        types = ["VARCHAR", "BIGINT", "BOOLEAN", "BIGINT", "DOUBLE", "DECIMAL(6, 2)"]
        db.read_csv(str(tmp_path / "t.csv"), dtype=types).create_view("t")
        db.execute(VIEWS)
        for index, (chain, sql) in enumerate(QUERIES):
            assert comparable(found[f"q{index}"]) == comparable(db.sql(sql).fetchall()), chain


def test_the_reference_agrees_with_sql(run, tmp_path):
    check_against_sql(run, tmp_path, "reference")


def test_a_target_agrees_with_sql(run, tmp_path, target):
    check_against_sql(run, tmp_path, target)


def test_a_rollup_reads_its_rows_once_if_its_aggregates_merge(saved):
    def reduces_of_the_input(results):
        plan = check_file(saved(f"{START}t -> reduce by cube(a, b) {{ {results} }} -> print")).plan
        return sum(isinstance(node, Reduce) for node in plan.consumers[plan.sources[0].id])

    assert reduces_of_the_input(f"{MERGED}, f = first(x order by y)") == 1
    assert reduces_of_the_input("mid = median(x)") == 4


def test_ties_after_a_rollup_go_by_its_keys_and_their_groupings(saved):
    chain = "t -> reduce by c, rollup(a) { n = count(), s = sum(x) } -> window order by n { take 1 } -> print"
    (window,) = (node for node in check_file(saved(START + chain)).plan.nodes if isinstance(node, Window))
    assert [column.name for column in window.ties] == ["c", "a", "grouping_a"]


@pytest.mark.parametrize(
    "written",
    [
        "sum(x) where c",
        "mean(distinct x)",
        "first(x order by a, y desc)",
        "last(x order by a desc, y) where b is not distinct from x",
        "max_by(x, y) where c",
        "corr(y, y)",
    ],
)
def test_an_aggregate_is_explained_as_it_was_written(saved, written):
    plan = check_file(saved(f"{START}t -> reduce {{ r = {written} }} -> print")).plan
    (aggregate,) = next(node for node in plan.nodes if isinstance(node, Reduce)).aggregates
    assert describe_step(aggregate).partition(" = ")[2] == written


@pytest.mark.parametrize(
    ("phase", "message"),
    [
        ("reduce { r = abs(sum(x)) where c }", "`abs` is not an aggregate, so it takes no `where`"),
        ("reduce { r = sum(x) where x }", "the condition after `where` must be bool, not int"),
        ("reduce { r = sum(x) where x > 0 / count() }", "to end a `where`"),
        ("reduce { r = sum(x) filter (where c) }", "is written `sum(x) where CONDITION`"),
        ("reduce { r = median(distinct x) }", "take `distinct`"),
        ("reduce { r = sum(distinct a) }", "sum cannot take text"),
        ("reduce { r = first(x) }", "`first` needs a value and an order"),
        ("reduce { r = last(x order by [b]) }", "the key of `last` is a single value"),
        ("reduce { r = corr(x, a) }", "corr cannot take text"),
        ("reduce by a { r = grouping(a) }", "`grouping` works only in the results"),
        ("reduce by rollup(a) { r = sum(int(grouping(a))) }", "`grouping` works only in the results"),
        ("reduce by rollup(a) { n = count(), r = grouping(n) }", "`grouping` takes the name of a key"),
        ("reduce by a, rollup(a) {}", "there is already a column `a`"),
        ("reduce by rollup(z) { r = grouping(z) }", "no column `z`"),
        ("reduce by rollup(k = z) { r = count() }", "no column `z`"),
        ("reduce by rollup(lower(a)) {}", "rollup(KEY, NAME = VALUE)"),
        (f"reduce by cube({EIGHT}, i = 1) {{}}", "more than the limit of 256 sets of keys"),
        ("window order by x { set r = previous(x) where c }", "`previous` is not an aggregate"),
        ("window order by x { set r = sum(x) where c over 2 rows }", "`over` goes first"),
        ("except few", "`few` lacks `c`"),
    ],
)
def test_a_mistake_is_named(saved, phase, message):
    with pytest.raises(CompileError) as raised:
        check_file(saved(f"{START}t -> {phase} -> print"))
    (error,) = raised.value.diagnostics
    assert message in f"{error.message} {error.hint}"
