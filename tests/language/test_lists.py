"""Comprehensions, records, numbered explodes and written rows, on every target."""

from datetime import date
from decimal import Decimal

import pytest

from foldc.check import check_file
from foldc.model.errors import JobError
from foldc.source import CompileError
from foldc.syntax.format import format_source
from tests.support import printed

MODULE = """\
import os

import numpy as np
from numpy.typing import NDArray

def shout(word: str) -> str:
    return word.upper() + "!"

def number(word: str) -> int:
    while not word:
        pass
    return int(word)

def logged(word: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), "calls.log"), "a") as log:
        log.write(word + "\\n")
    return word

def one() -> int:
    while False:
        pass
    return 1

def shares(parts: NDArray[np.int64]) -> NDArray[np.int64]:
    assert parts.all()
    return 12 // parts
"""
START = """
import pure shout, number, one, shares from "f.py"
import logged from "f.py"
param size: int = 2
fn doubled(items: column) = [x * 2 for x in items]
given = rows [
  { id: 0, words: ["4", "0", "x"] }, { id: 1, words: [] }, { id: 2, words: null }, { id: 3, words: ["3", null] }
]
"""
# Each with its value in the four rows.
COMPREHENSIONS = {
    "[{ a: words[i], b: words[i + 1] } for i in range(0, length(words) - 1)]": [
        [{"a": "4", "b": "0"}, {"a": "0", "b": "x"}], [], None, [{"a": "3", "b": None}],
    ],
    '[12 // int(x) for x in words if x != "x" and int(x) != 0]': [[3], [], None, [4]],
    "[6 // id for x in words if id != 0]": [[], [], None, [2, 2]],
    "[(6 // (id - 1)) % 4 for x in words]": [[2, 2, 2], [], None, [3, 3]],
    '[if x != "x" then (12 // (int(x) * int(x) - int(x) + 1) + id) % 5 else -1 for x in words]': [
        [0, 2, -1], [], None, [4, -1],
    ],
    "[[i + j for j in range(0, i)] for i in range(id, 3)]": [[[], [1], [2, 3]], [[1], [2, 3]], [[2, 3]], []],
    "[[id for id in [id, x]] for x in doubled([size])]": [[[n, 4]] for n in range(4)],
    "[shout(x) for x in words]": [["4!", "0!", "X!"], [], None, ["3!", None]],
    '[number(x) + one() for x in words if x != "x" and number(x) > 0]': [[5], [], None, [4]],
    '[[number(concat(x, text(i))) for x in words if x != "x"] for i in range(0, size) if id != 3]': [
        [[40, 0], [41, 1]], [[], []], [None, None], [],
    ],
    '[if n == 0 then -1 else shares(n) for n in [try_int(x) for x in words]]': [[3, -1, None], [], None, [4, None]],
    'if id == 0 then null else [number(x) for x in words]': [None, [], None, [3, None]],
    '[any([x == "3" for x in words]), all([x != "x" for x in words])]': [
        [False, False], [False, True], [None, None], [True, None],
    ],
}  # fmt: skip


@pytest.fixture
def printing(run):
    return lambda target, chain: list(map(tuple, run(target, START + chain, {"f.py": MODULE})["print"]))


def test_comprehensions(printing, target):
    steps = "; ".join(f"set c{index} = {text}" for index, text in enumerate(COMPREHENSIONS))
    chain = f"given -> map {{ {steps}; drop words }} -> print order by id"
    expected = list(zip(range(4), *COMPREHENSIONS.values(), strict=True))
    assert printing(target, chain) == printing("reference", chain) == expected


def test_an_impure_function_is_called_once_for_each_item_that_passes(printing, target, tmp_path):
    printing(target, 'given -> map { set l = [logged(x) for x in words if x != "0"]; filter id == 1 } -> print')
    assert sorted((tmp_path / "calls.log").read_text().split()) == ["3", "4", "x"]


def test_positions_and_the_ties_after_them(printing, target):
    chain = """given
      -> map { explode i, word = words else null }
      -> window { set n = row_number() }
      -> map { select id, i, word, n }
      -> print order by n"""
    rows = [(0, 0, "4"), (0, 1, "0"), (0, 2, "x"), (1, None, None), (2, None, None), (3, 0, "3"), (3, 1, None)]
    assert printing(target, chain) == [(*row, n) for n, row in enumerate(rows, 1)]


def test_written_rows_take_the_types_that_hold_them_all(printing, target):
    chain = """rows [
      { n: size, cost: decimal(1, 3, 1), day: "2026-03-01", note: null },
      { day: date("2026-03-02"), n: 0.5, cost: 0.25, note: null },
    ] -> print order by day"""
    assert printing(target, chain) == [
        (2.0, Decimal("1.00"), date(2026, 3, 1), None),
        (0.5, Decimal("0.25"), date(2026, 3, 2), None),
    ]


def test_a_long_range_is_refused_before_it_is_built(printing, target):
    with pytest.raises(JobError, match=r"range\(2, 2000000000\) is longer than the limit of 1,000,000 items"):
        printing(target, "rows [{ n: length(range(size, size * 1_000_000_000)) }] -> print")


def test_the_new_words_are_still_names(tmp_path):
    text = """rows = rows [{ for: 1, rows: [2], if: 3 }]
    rows -> map { set all = [for + range for range in rows] } -> window order by for, { take 1 } -> print"""
    assert printed(tmp_path, text) == ["for,rows,if,all", "1,[2],3,[3]"]


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("rows [1, 2]", "`rows` needs a list of records, not list<int>"),
        ("rows [{ a: 1 }, { b: 2 }]", "only one of these records has the field `a`"),
        ('rows [{ a: 1 }, { a: "x" }]', "the field `a`: expected int, but this is text"),
        ("rows [{ a: 1, A: 2 }]", "there is already a field `a`"),
        ("rows [{ a = 1 }]", "a record is written `{ NAME: VALUE, ... }`"),
        ("given -> map { set l = [x for x in id] }", "`for` needs a list, not int"),
        ("given -> map { set l = [x for x in words if x] }", "the condition of a comprehension must be bool"),
        ("given -> map { set l = [x for x in words for y in words] }", "a comprehension has one `for`"),
        ("given -> map { set l = [x for x in words], m = x }", "no column `x`"),
        ("given -> reduce { l = [sum(x) for x in collect(id)] }", "`x` is an item of a list, and `sum` goes over rows"),
        ("given -> map { explode x, x = words }", "there is already a column `x`"),
        ("map m(c: column) { set l = [id + c for id in [1]] }\ngiven -> m(id)", "give the item another name"),
        ('given -> map { set l = date_range("2026-01-01", "2027-01-01", "hour") }', "one of day, week, month, year"),
    ],
)
def test_mistakes(saved, chain, message):
    with pytest.raises(CompileError) as failure:
        check_file(saved(f"{START}{chain} -> print", {"f.py": MODULE}))
    assert message in str(failure.value)


def test_the_usual_layout():
    text = """\
rows [{ k: "a", n: -1, small: 1 < 2 }, { k: "b", n: 2, small: false }]
  -> map {
    explode i, pair = [
      { left: concat(k, "a long suffix for the left"), right: if n > 0 then "a long text" else "another long text" }
      for x in range(0, n)
      if x > 0
    ]
  }
  -> print
"""
    assert format_source(" ".join(text.split()), "p.fold") == text
