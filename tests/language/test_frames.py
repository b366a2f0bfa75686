"""Frames and ranks give what the same window gives in DuckDB's own SQL."""

import math
from decimal import Decimal
from random import Random

import duckdb
import pytest

from foldc.check import check_file
from foldc.plan.describe import describe_step
from foldc.plan.nodes import Window
from foldc.source import CompileError
from foldc.syntax.format import format_source

START = """
param n: int = 2
t = read csv("t.csv") { id: int, k: text, d: date, x: int, y: float, m: decimal(6, 2) }
"""
FRAMES = {
    "n before 1 after": "ORDER BY d NULLS FIRST, id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "all before": "ORDER BY d NULLS FIRST, id ROWS UNBOUNDED PRECEDING",
    "1 before all after": "ORDER BY d NULLS FIRST, id ROWS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING",
    "3 rows": "ORDER BY d NULLS FIRST, id ROWS 2 PRECEDING",
    "all before with ties": "ORDER BY d NULLS FIRST",
    "all after with ties": "ORDER BY d NULLS FIRST RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "2 days": "ORDER BY d RANGE INTERVAL 1 DAY PRECEDING",
}
# `?` stands for the frame. TIMED leaves out the rows with no date, for a frame of time.
AGGREGATES = {
    "count() ?": "count(*) FILTER (TIMED) ?",
    "sum(x) ? where y > 0": "sum(x) FILTER (TIMED AND y > 0) ?",
    "sum(m) ?": "sum(m) FILTER (TIMED) ?",
    "mean(y) ?": "avg(y) FILTER (TIMED) ?",
    "max(y) ?": "max(y) FILTER (TIMED) ?",
    "median(x) ?": "median(x) FILTER (TIMED) ?",
    "quantile(y, 0.25) ?": "quantile_cont(y, 0.25) FILTER (TIMED) ?",
    "stddev(y) ?": "stddev(y) FILTER (TIMED) ?",
    "corr(id, id * id) ?": "nullif(corr(id, id * id) FILTER (TIMED) ?, 'nan')",
    "count_distinct(x) ?": "count(DISTINCT x) FILTER (TIMED) ?",
    "sum(distinct x) ?": "sum(DISTINCT x) FILTER (TIMED) ?",
    "collect(x order by id desc) ?": "coalesce(list(x ORDER BY id DESC) FILTER (TIMED AND x IS NOT NULL) ?, [])",
    "max_by(x, id) ?": "arg_max_null(x, id) FILTER (TIMED) ?",
    "first(y order by id) ?": "arg_min_null(y, id) FILTER (TIMED) ?",
}
RANKS = {
    "ntile(4)": "ntile(4) OVER (PARTITION BY k ORDER BY d NULLS FIRST, id)",
    "ntile(100)": "ntile(100) OVER (PARTITION BY k ORDER BY d NULLS FIRST, id)",
    "percent_rank()": "percent_rank() OVER (PARTITION BY k ORDER BY d NULLS FIRST)",
    "cume_dist()": "cume_dist() OVER (PARTITION BY k ORDER BY d NULLS FIRST)",
    "running_sum(x)": "sum(x) OVER (PARTITION BY k ORDER BY d NULLS FIRST, id ROWS UNBOUNDED PRECEDING)",
    "sum(x) over 0 after with ties": "sum(x) OVER (PARTITION BY k, d)",
    "sum(x) over all before all after": "sum(x) OVER (PARTITION BY k)",
}


def framed(frame):
    timed, window = "d IS NOT NULL" if "days" in frame else "true", f"OVER (PARTITION BY k {FRAMES[frame]})"
    return {
        ours.replace("?", f"over {frame}"): theirs.replace("?", window).replace("TIMED", timed)
        for ours, theirs in AGGREGATES.items()
    }


def table():
    random, days = Random(2), ["", *(f"2026-03-0{day}" for day in (1, 2, 3, 5, 8))]
    pools = ["p", "q", ""], days, ["", -2, 0, 3, 4], ["", -1.5, 0.25, 8], ["", 0.1, 7]
    rows = [",".join(map(str, (id, *map(random.choice, pools)))) for id in range(45)]
    return "\n".join(["id,k,d,x,y,m", *rows, "45,alone,2026-03-01,1,1,1\n"])


def comparable(value):
    return round(float(value), 9) + 0.0 if type(value) in (int, float, Decimal) else value


def check_against_sql(run, tmp_path, target):
    windows = [*map(framed, FRAMES), RANKS]
    chains = (
        "t -> window by k order by d nulls first {"
        + "; ".join(f"set v{place} = {call}" for place, call in enumerate(calls))
        + f' }} -> map {{ drop k, d, x, y, m }} -> write parquet("q{index}.parquet")\n'
        for index, calls in enumerate(windows)
    )
    found = run(target, START + "".join(chains), {"t.csv": table()})
    with duckdb.connect() as db:
        types = ["BIGINT", "VARCHAR", "DATE", "BIGINT", "DOUBLE", "DECIMAL(6, 2)"]
        db.read_csv(str(tmp_path / "t.csv"), dtype=types).create_view("t")
        for index, calls in enumerate(windows):
            rows = sorted(found[f"q{index}"], key=lambda row: row[0])
            for place, (ours, theirs) in enumerate(calls.items(), 1):
                expected = db.sql(f"SELECT {theirs} FROM t ORDER BY id").fetchall()
                assert [comparable(row[place]) for row in rows] == [comparable(*row) for row in expected], ours


def test_the_reference_agrees_with_sql(run, tmp_path):
    check_against_sql(run, tmp_path, "reference")


def test_a_target_agrees_with_sql(run, tmp_path, target):
    check_against_sql(run, tmp_path, target)


def check_floats(run, target):
    values = ["1e300", "0.5", "0.25", "inf", "1", "2", "nan", "4", "8"]
    text = """read csv("f.csv") { i: int, y: float }
      -> window order by i { set back = sum(y) over 1 before, ahead = mean(y) over 1 after }
      -> write parquet("f.parquet") order by i"""
    rows = run(target, text, {"f.csv": "i,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(values))})["f"]
    inf, nan = math.inf, math.nan
    assert repr([row[2] for row in rows]) == repr([1e300, 1e300, 0.75, inf, inf, 3.0, nan, nan, 12.0])
    assert repr([row[3] for row in rows]) == repr([5e299, 0.375, inf, inf, 1.5, nan, nan, 6.0, 8.0])


def test_a_float_that_leaves_a_frame_leaves_no_trace(run, target):
    check_floats(run, target)
    check_floats(run, "reference")


@pytest.mark.parametrize("frame", ["n before", "all before n after"])
@pytest.mark.parametrize("rest", ["", " where y > 0.0"])
def test_a_frame_may_be_followed_by_anything(saved, frame, rest):
    steps = (
        f"set a = if max(x) over {frame} is null then max(x) over {frame} else 0\n  set b = sum(x) over {frame}{rest}"
    )
    text = f"{START}t -> window order by id {{\n  {steps}\n  filter count() over {frame} in [1, 2]\n}} -> print\n"
    plan = check_file(saved(format_source(text, "p.fold"))).plan
    (window,) = (node for node in plan.nodes if isinstance(node, Window))
    assert f"b = sum(x) over {frame.replace('n ', '2 ')}{rest}" in "\n".join(map(describe_step, window.steps))


def test_the_new_words_are_still_names(run):
    text = """param all: int = 2
    read csv("a.csv") { before: int, after: int, ntile: int }
      -> window order by before { set ties = sum(after) over all rows + ntile, cume_dist = max(before) over 1 after }
      -> write csv("o.csv") order by before"""
    rows = run("reference", text, {"a.csv": "before,after,ntile\n1,10,0\n2,20,0\n3,30,1\n"})["o"]
    assert [tuple(row[3:]) for row in rows] == [(10, 2), (30, 3), (51, 3)]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("sum(x) over 2 preceding", "`over 2 before 2 after`"),
        ("sum(x) over 2 before with ties", "`with ties` needs `all` or 0"),
        ("sum(x) over all before with peers", "expected `ties`"),
        ("sum(x) over 2 after 1 before", "over N before N after"),
        ("sum(x) over 2000000000 after", "must be from 0 to"),
        ("sum(x) over x before", "`x`"),
        ("running_sum(x) over 2 rows", "write `sum(x) over ...`"),
        ("rank() over all before", "`rank` is not an aggregate"),
        ("ntile()", "`ntile` takes 1 argument"),
        ("ntile(0)", "the count of `ntile` must be from 1"),
        ("percent_rank(x)", "percent_rank cannot take int"),
    ],
)
def test_a_mistake_is_named(saved, value, message):
    with pytest.raises(CompileError) as raised:
        check_file(saved(f"{START}t -> window order by id {{ set v = {value} }} -> print"))
    (error,) = raised.value.diagnostics
    assert message in f"{error.message} {error.hint}"
