"""Sort expressions, `nulls first` and `offset` give the rows, in the order, that DuckDB's own SQL gives."""

from random import Random

import duckdb
import pytest

from foldc.check import check_file
from foldc.model.errors import JobError
from foldc.plan.describe import describe_node
from foldc.planner import plan_jobs
from foldc.planner.physical import PartialTopN, PushdownSource
from foldc.source import CompileError
from tests.passes.golden import WITH_EVERY_RULE
from tests.support import printed, run_pipeline

START = """
param size: int = 7
param skip: int = 11
t = read csv("t.csv") { id: int, k: text, x: int, s: text }
"""
OUTPUT_ORDERS = [
    ("x desc nulls first limit 25 offset 5", "x DESC NULLS FIRST, id LIMIT 25 OFFSET 5"),
    ("s nulls first, x desc nulls last limit size offset skip", "s NULLS FIRST, x DESC, id LIMIT 7 OFFSET 11"),
    ("abs(x) * -1 nulls first, upper(s) desc limit 9 offset skip", "-abs(x) NULLS FIRST, s DESC, id LIMIT 9 OFFSET 11"),
    ("length(s) desc, id % 3", "length(s) DESC, id % 3, id"),
    ("x, x desc", "x, id"),
    ("k limit 9223372036854775807 offset 55", "k, id OFFSET 55"),
    ("k limit size offset 1000", "k LIMIT 0"),
]
QUERIES = [
    (
        "t -> map { select id, k } -> OUTPUT order by x desc nulls first",
        "SELECT id, k FROM t ORDER BY x DESC NULLS FIRST, id",
    ),
    (
        "t -> map { set y = -x; drop y, s } -> OUTPUT order by length(s), y limit 9 offset 3",
        "SELECT id, k, x FROM t ORDER BY length(s), -x, id LIMIT 9 OFFSET 3",
    ),
    (
        "t -> reduce by k { n = count(), m = max(id) } -> map { select k } -> OUTPUT order by n desc, m limit 2",
        "SELECT k FROM t GROUP BY k ORDER BY count(*) DESC, max(id) LIMIT 2",
    ),
    *((f"t -> OUTPUT order by {ours}", f"FROM t ORDER BY {theirs}") for ours, theirs in OUTPUT_ORDERS),
    (
        "t -> window by k order by x desc nulls first { take 4 } -> OUTPUT order by id",
        "FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY x DESC NULLS FIRST, id) <= 4 ORDER BY id",
    ),
    (
        "t -> window by k order by x % 2 nulls first { set r = rank(), p = previous(id) } -> OUTPUT order by id",
        "SELECT *, rank() OVER (PARTITION BY k ORDER BY x % 2 NULLS FIRST),"
        " lag(id) OVER (PARTITION BY k ORDER BY x % 2 NULLS FIRST, id) FROM t ORDER BY id",
    ),
    (
        "t -> reduce by k { l = collect(id order by x desc nulls first), f = first(id order by s nulls first),"
        " z = last(id order by x nulls first, id) } -> OUTPUT order by k nulls first",
        "SELECT k, list(id ORDER BY x DESC NULLS FIRST, id), first(id ORDER BY s NULLS FIRST, id),"
        " last(id ORDER BY x NULLS FIRST, id) FROM t GROUP BY k ORDER BY k NULLS FIRST",
    ),
]


def table():
    rng = Random(1)
    values = (["a", "b", "c", ""], ["", "0", "1", "2", "3", "4", "5"], ["", "p", "qq", "r"])
    return "id,k,x,s\n" + "".join(f"{id},{','.join(map(rng.choice, values))}\n" for id in range(60))


def check_against_sql(run, tmp_path, target):
    chains = (chain.replace("OUTPUT", f'write jsonl("q{index}.jsonl")') for index, (chain, _) in enumerate(QUERIES))
    found = run(target, START + "\n".join(chains), {"t.csv": table()})
    with duckdb.connect() as db:
        db.read_csv(str(tmp_path / "t.csv")).create_view("t")
        for index, (chain, sql) in enumerate(QUERIES):
            assert list(map(tuple, found[f"q{index}"])) == db.sql(sql).fetchall(), chain


def test_the_reference_agrees_with_sql(run, tmp_path):
    check_against_sql(run, tmp_path, "reference")


def test_a_target_agrees_with_sql(run, tmp_path, target):
    check_against_sql(run, tmp_path, target)


@pytest.mark.parametrize(("ours", "theirs"), OUTPUT_ORDERS[:2])
def test_a_scan_and_the_mappers_keep_only_the_first_rows(run, tmp_path, ours, theirs):
    found = run("duckdb", f'{START}t -> write jsonl("q.jsonl") order by {ours}', {"t.csv": table()})
    assert list(map(tuple, found["q"])) == duckdb.sql(f"FROM '{tmp_path}/t.csv' ORDER BY {theirs}").fetchall()
    physical = plan_jobs(check_file(tmp_path / "p.fold").plan, WITH_EVERY_RULE)
    assert [each for job in physical.jobs for each in job.each(PartialTopN)]
    assert [node for node in physical.plan.nodes if isinstance(node, PushdownSource) and node.pushdown.top]


def test_a_negative_offset_fails_the_run(tmp_path):
    with pytest.raises(JobError, match="negative"):
        printed(
            tmp_path, START.replace("11", "-1") + "t -> print order by x limit size offset skip", {"t.csv": table()}
        )


def test_the_new_words_are_still_names(tmp_path):
    text = """param offset: int = 1
    nulls = read csv("t.csv") {
      limit: int = 0
      offset: int
      nulls: int
    }
    nulls -> print order by nulls nulls first, offset, limit nulls last limit offset
      offset offset"""
    assert printed(tmp_path, text, {"t.csv": "limit,offset,nulls\n1,2,3\n4,5,\n"})[-1] == "1,2,3"


def test_lines_may_be_sorted_by_an_expression(tmp_path):
    text = 'read lines("in.txt") -> write lines("out.txt") order by length(line) desc limit 2 offset 1'
    (tmp_path / "in.txt").write_text("bb\ndddd\na\nccc\n")
    (tmp_path / "p.fold").write_text(text)
    run_pipeline(tmp_path / "p.fold")
    assert (tmp_path / "out.txt").read_text() == "ccc\nbb\n"


def test_an_order_is_explained_as_it_was_written(saved):
    plan = check_file(saved(f"{START}t -> print order by x desc nulls first, s")).plan
    assert describe_node(plan.sinks[0], plan)[0] == "print order by x desc nulls first, s"


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("order by 1", "this sort key is the same in every row"),
        ("order by nowhere nulls first", "no column `nowhere`"),
        ("order by z + 1", "no column `z`"),
        ("order by count()", "`count` works only in the body"),
        ("order by x nulls high", "expected `first` or `last`, found `high`"),
        ("order by x offset 5", "`offset` needs `limit`"),
        ("order by x limit 5 offset -1", "`offset` needs a whole number"),
    ],
)
def test_a_mistake_is_named(saved, clauses, message):
    with pytest.raises(CompileError) as raised:
        check_file(saved(f"{START}t -> print {clauses}"))
    (error,) = raised.value.diagnostics
    assert message in f"{error.message} {error.hint}"
