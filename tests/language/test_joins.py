"""Joins with a condition and as-of joins, on more rows for a key than the random pipelines have."""

import random

import pytest

from foldc.model.errors import JobError
from foldc.runtime.engines.hadoop.matching import SpanIndex

READS = """
points = read csv("points.csv") { k: int, x: int, y: int }
spans = read csv("spans.csv") { k: int, low: int, high: int }
"""
JOINS = [
    "join spans on k where x between low and high else null",
    "join spans on k where x <= high and low < y else both",
    "join spans on k where low >= x - 30 and low <= x + 30 else drop",
    "map { filter not exists spans on k where x % 7000 between low and high }",
]


def crowded_files():
    rng = random.Random(1)
    starts = [(rng.randrange(2), rng.randrange(-500, 5000)) for _ in range(300)]
    points = [f"{k},{x},{x + rng.choice([0, 5, -40])}" for k, x in starts[:120]]
    spans = [f"{k},{low},{low + rng.choice([0, 0, 3, 3, 20, 20, 300, -9])}" for k, low in starts[100:]]
    return {
        "points.csv": "\n".join(["k,x,y", "0,,1", ",1,1", *points]),
        "spans.csv": "\n".join(["k,low,high", "0,1,", ",0,9", f"1,4000,{2**63 - 1}", *spans]),
    }


def test_ranges_give_the_rows_of_trying_every_pair(run, target):
    joins = JOINS[1::2] if target == "spark" else JOINS  # Each takes Spark seconds to plan.
    text = READS + "".join(f'points -> {join} -> write jsonl("o{place}.jsonl")\n' for place, join in enumerate(joins))
    found, expected = (run(each, text, crowded_files()) for each in (target, "reference"))
    assert all(len(rows) > 10 for rows in expected.values())
    assert {name: sorted(rows, key=repr) for name, rows in found.items()} == {
        name: sorted(rows, key=repr) for name, rows in expected.items()
    }


def test_a_point_far_beyond_narrow_spans_is_found_in_the_wide_ones(run, target):
    text = (
        READS.replace("x: int", "x: float").replace("low: int, high: int", "low: float, high: float")
        + 'points -> join spans on k where x between low and high else null -> write jsonl("o.jsonl")'
    )
    files = {
        "points.csv": "k,x,y\n1,1e300,1\n1,-1e30,2\n1,0.0005,3\n",
        "spans.csv": "k,low,high\n1,0,0.001\n1,1e299,1e301\n",
    }
    assert {y: low for _, _, y, low, _ in run(target, text, files)["o"]} == {1: 1e299, 2: None, 3: 0.0}


def test_a_condition_never_sees_pairs_that_the_keys_exclude(run, target):
    files = {"points.csv": "k,x,y\n1,5,1\n2,5,0\n", "spans.csv": "k,low,high\n1,1,9\n3,0,9\n"}
    text = READS + "points -> join spans on k where x // y between 1 // low and high else null -> print order by k"
    assert run(target, text, files)["print"] == [(1, 5, 1, 1, 9), (2, 5, 0, None, None)]


def test_an_as_of_table_may_not_say_two_things_at_once(run, target):
    text = READS + "points -> join spans on k asof x >= low else drop -> map { filter k == 1; select x } -> print"
    files = {"points.csv": "k,x,y\n1,5,1\n", "spans.csv": "k,low,high\n1,1,9\n1,1,9\n2,7,1\n2,7,2\n"}
    with pytest.raises(JobError, match="k = 2, low = 7 more than once"):
        run(target, text, files)


def test_the_index_finds_exactly_the_spans_that_meet():
    rng = random.Random(0)
    spans = [(low, low + rng.choice([-3, 0, 2, 50])) for low in rng.choices(range(500), k=300)]
    spans += [(place, 1000 - place) for place in range(200)]
    index = SpanIndex(spans, lambda row: row)
    for low in range(-5, 1010, 7):
        expected = [place for place, span in enumerate(spans) if span[0] <= low + 3 and low <= span[1]]
        assert sorted(index.meeting(low, low + 3)) == expected
