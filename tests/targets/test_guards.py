"""DuckDB reorders conditions and skips unused work. Neither may change what a pipeline does."""

import pytest

from foldc.model.errors import JobError
from tests.support import ALL_PASSES, printed

ROWS = 'rows = read csv("rows.csv") { kind: text, value: text, n: int }\n'
KINDS = 'kinds = read csv("kinds.csv") { kind: text, label: text }\n'
FILES = {
    "rows.csv": "kind,value,n\nnumber,8,2\nword,abc,0\nnumber,9,0\n",
    "kinds.csv": "kind,label\nnumber,N\n",
    "calls.py": (
        "from pathlib import Path\n"
        "def logged(n: int) -> int:\n"
        "    with Path(__file__).with_name('calls.log').open('a') as log:\n"
        "        log.write(f'{n}\\n')\n"
        "    return n\n"
        "def inverse(n: int) -> float:\n"
        "    return 1 / n\n"
    ),
}


@pytest.fixture(params=[[], ALL_PASSES[1:]], ids=["folded", "only merged"])
def run(request, tmp_path):
    def run(chain, **files):
        text = 'import logged from "calls.py"\nimport pure inverse from "calls.py"\n' + ROWS + KINDS + chain
        return printed(
            tmp_path, text, FILES | {f"{name}.csv": rows for name, rows in files.items()}, disabled=request.param
        )[1:]

    return run


@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        ("map { filter n != 0 and 8 // n > 1 }", ["8"]),
        ("map { filter n == 0 or 8 // n > 9 }", ["9", "abc"]),
        ("map { filter coalesce(if n == 0 then 0 else null, 8 // n) > 1 }", ["8"]),
        ("map { filter if n == 0 then false else 8 // n // n % n == 0 }", ["8"]),
        ("map { filter n != 0 and inverse(n) > 0.1 }", ["8"]),
        ("map { lookup kinds on kind else drop; set v = int(value); filter v > 8 }", ["9"]),
        ("map { filter exists kinds on kind; filter int(value) > 8 }", ["9"]),
        ("join kinds on kind else drop -> map { filter int(value) > 8 }", ["9"]),
        ("window by kind order by value { filter count() > 1 } -> map { filter int(value) > 8 }", ["9"]),
    ],
)
def test_a_guard_holds(run, phases, expected):
    assert run(f"rows -> {phases} -> map {{ select value }} -> print order by value") == expected


@pytest.mark.parametrize(
    "after",
    [
        "map { select value }",
        "reduce { rows = count() }",
        'map { filter label == "N" }',
        "window order by n desc { take 1 }",
    ],
)
def test_a_miss_fails_even_if_its_columns_are_unused(run, after):
    with pytest.raises(JobError, match=r'p\.fold:5.*no row for kind = "word"'):
        run(f"rows -> map {{ lookup kinds on kind }} -> {after} -> print")


def test_a_duplicate_key_fails_even_if_the_lookup_is_pruned(run):
    with pytest.raises(JobError, match='kind = "number" more than once'):
        run(
            "rows -> map { lookup kinds on kind else null; select n } -> print",
            kinds="kind,label\nnumber,A\nnumber,B\n",
        )


def test_a_bad_row_fails_even_if_an_empty_table_makes_it_irrelevant(run):
    with pytest.raises(JobError, match=r"rows\.csv.*1\.5"):
        run(
            "rows -> map { lookup kinds on kind else drop } -> print",
            kinds="kind,label\n",
            rows="kind,value,n\na,b,1.5\n",
        )


@pytest.mark.parametrize(
    ("steps", "calls"),
    [
        ("set unused = logged(n); filter n > 0; select n", ["0", "0", "2"]),
        ("set twice = logged(n) // 3 + 1; filter twice + twice > 0", ["0", "0", "2"]),
        ('filter kind == "number" and logged(n) > 0', ["0", "2"]),
        ("set x = coalesce(if n > 0 then n else null, logged(n))", ["0", "0"]),
    ],
)
def test_an_impure_function_is_called_once_for_each_row_that_reaches_it(run, tmp_path, steps, calls):
    run(f"rows -> map {{ {steps} }} -> print")
    assert sorted((tmp_path / "calls.log").read_text().split()) == calls


def test_equal_rows_keep_their_places_from_one_window_step_to_the_next(run):
    window = "window by kind { set a = row_number(); set b = running_sum(a); set c = previous(b) }"
    assert run(
        f"rows -> {window} -> map {{ select a, b, c }} -> print order by a", rows="kind,value,n\n" + "k,v,1\n" * 3
    ) == [
        "1,1,",
        "2,3,1",
        "3,6,3",
    ]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [("number,N\nword,n\n", ["N,0,1", "N,2,1", "n,0,1"]), ("number,\n", [",0,2", ",2,1"]), ("", [",0,2", ",2,1"])],
)
def test_looked_up_text_groups_as_text(run, kinds, expected):
    phases = "map { lookup kinds on kind else null } -> reduce by label, n { rows = count() }"
    assert run(f"rows -> {phases} -> print order by label, n", kinds=f"kind,label\n{kinds}") == expected


def test_a_negative_count_of_rows_is_refused(tmp_path):
    with pytest.raises(JobError, match="negative"):
        printed(tmp_path, "param top: int = -1\n" + ROWS + "rows -> window by kind { take top } -> print", FILES)
