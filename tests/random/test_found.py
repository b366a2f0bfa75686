"""Faults that the random cases found, each as the small case that showed it."""

import math

import pytest

from foldc.model.types import FLOAT, INT, INT_MAX, TEXT, list_type, record_type
from tests.random.case import Case, DataFile, Options
from tests.random.laws import check_case
from tests.support import ALL_PASSES


def table(name, rows, **columns):
    return DataFile(name, tuple(columns.items()), tuple(rows))


FOUND = {
    "a merged int sum is an int, and not the decimal that its portions were": (
        """
        import pure initial, pure parity from "functions.py"
        read csv("in.csv") { k: text, n: int }
          -> reduce by first = initial(k) { total = sum(n) } -> map { set odd = parity(total) } -> print
        """,
        table("in.csv", [("ab", 1)], k=TEXT, n=INT),
    ),
    "Parquet statistics leave out NaN": (
        """
        t = read parquet("in.parquet") { x: float }
        t -> map { filter x > 5 } -> write jsonl("out/above.jsonl")
        t -> reduce { most = max(x), guarded = sum(if abs(x) < 9 then int(x) else 0) } -> print
        """,
        table("in.parquet", [(math.nan,), (-1.5,)], x=FLOAT),
    ),
    "a float that might be NaN is not the maximum": (
        'read parquet("in.parquet") { x: float } -> reduce { most = max(x) } -> print\n',
        table("in.parquet", [(1.5,), (2.5,)], x=FLOAT),
    ),
    "nor is it inside a record": (
        'read parquet("in.parquet") { r: { x: float } } -> reduce { most = max(r.x) } -> print\n',
        table("in.parquet", [({"x": 1.5},), ({"x": 2.5},)], r=record_type(("x", FLOAT))),
    ),
    "a zero that a lookup has dropped is not divided by": (
        """
        t = read csv("t.csv") { n: int, label: text }
        read parquet("in.parquet") { n: int, items: list<int> }
          -> map { lookup t on n else drop } -> map { filter 6 // n != 3 and 7 % n > 0 } -> write parquet("out/o")
        """,
        table("in.parquet", [(3, None), (0, [])], n=INT, items=list_type(INT)),
        table("t.csv", [(3, "c"), (2, "b")], n=INT, label=TEXT),
    ),
    "a lookup does not wait for the later job that shares its table's scan": (
        """
        t = read csv("t.csv") { n: int, m: int }
        read csv("in.csv") { n: int }
          -> map { lookup t on n else null } -> reduce by m { n = sum(n) } -> reduce by n { times = count() }
          -> join t on n else both -> map { drop m } -> join t on n else both -> print
        """,
        table("in.csv", [(1,), (2,)], n=INT),
        table("t.csv", [(1, 7), (2, 7), (3, 8)], n=INT, m=INT),
    ),
    "a regex between a take and a limit costs no job": (
        """
        read csv("in.csv") { n: int, s: text }
          -> map { set w = extract(s, "[a-z]+") } -> window order by s { take 3 } -> print order by n desc limit 2
        """,
        table("in.csv", [(1, "a1"), (2, "b2"), (3, "3")], n=INT, s=TEXT),
    ),
}


def test_an_overflow_is_not_lost_when_the_engine_moves_a_constant_across_a_comparison():
    text = 'read csv("in.csv") { n: int } -> map { filter n + 1 > 0 } -> print\n'
    assert check_case(Case(text, (table("in.csv", [(INT_MAX,)], n=INT),), Options())).ending == "failed"


@pytest.mark.parametrize("name", FOUND)
@pytest.mark.parametrize("target", ["duckdb", "model"])
def test_a_fault_stays_fixed(name, target):
    text, *files = FOUND[name]
    for options in (Options(), Options(disabled=ALL_PASSES, through_files=True, as_if_large=True)):
        assert check_case(Case(text, tuple(files), options), target).ending == "rows"
