"""What a comparison says of each kind of edit."""

import pytest

import foldc

PIPELINE = """
import pure score, band from "udf.py"
param floor: int = 5
customers = read csv("customers.csv") { customer: int, name: text, country: text } -> assert { unique customer }
refunds = read csv("refunds.csv", header = false) { id: int, back: int }
regions = rows [{ country: "ie", region: "eu" }]
orders = read csv("orders.csv") { id: int, customer: int, amount: int, day: date }
  -> map clean { filter amount > floor; set doubled = amount * 2; set points = score(doubled) }
  -> warn { doubled < 100 }
  -> map { drop doubled; lookup customers on customer else fail; lookup regions on country else null }
  -> join refunds on id else null
  -> map { set net = amount - coalesce(back, 0) }
orders -> window by customer order by day desc, id { take 1 } -> map { drop back } -> write csv("latest.csv")
orders -> reduce by rollup(region, country) { total = sum(net), n = count() } -> write csv("totals.csv")
orders -> reduce by size = band(amount) { top = max(points), low = min(amount), step = count() }
  -> repeat 3 { map { set top = top + step; set low = low - 1 } } -> print
"""
PYTHON = """
from rates import RATE
def helper(x: int) -> int:
    return x * RATE
def score(x: int) -> int:
    return helper(x) + 1
def band(x: int) -> str:
    return "high" if x > 50 else "low"
"""
FILES = {"p.fold": PIPELINE, "udf.py": PYTHON, "rates.py": "RATE = 2\nraise SystemExit('never run')\n"}


def compared(folder, old_files, new_files):
    for name, files in (("old", old_files), ("new", new_files)):
        (folder / name).mkdir()
        for file, text in files.items():
            (folder / name / file).write_text(text)
    return foldc.load(folder / "old/p.fold").diff(foldc.load(folder / "new/p.fold"))


def edited(folder, old, new):
    assert any(old in text for text in FILES.values())
    return compared(folder, FILES, {file: text.replace(old, new) for file, text in FILES.items()})


def findings(diff):
    found = [f"{output.name}.{each.name} {each.status}" for output in diff.outputs for each in output.columns]
    found += [f"{output.name} rows" for output in diff.outputs if output.rows]
    found += [f"{output.name} order" for output in diff.outputs if output.reordered]
    return ", ".join(found + ["checks"] * (diff.checks is not None))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("param floor", "# A note.\n\n\nparam   floor"),
        ("map clean", "map tidy"),
        ("doubled", "twice"),
        ("orders =", "unused = refunds -> map { filter id > 1 }\norders ="),
        ("floor; set", "floor } -> map { set"),
        ("set net = amount - coalesce(back, 0)", "set b = coalesce(back, 0); set net = amount - b; drop b"),
        ("    return x * RATE", '    """Scales it."""\n    return (x * RATE)  # A note.'),
        ("def band", "def unused():\n    pass\ndef band"),
    ],
)
def test_no_change(tmp_path, old, new):
    diff = edited(tmp_path, old, new)
    assert (findings(diff), diff.has_changes) == ("", False)


ALL_ROWS = "latest rows, totals rows, print rows"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("country: text }", "country: text, ssn: text }", "latest.ssn added"),
        ("drop back", "drop back, name", "latest.name removed"),
        ("sum(net), n = count()", "sum(float(net)), n = count()", "totals.total retyped"),
        ("total = sum(net), n = count()", "n = count(), total = sum(net)", "totals order"),
        ("back, 0", "back, 1", "latest.net recomputed, totals.total recomputed"),
        ("id: int, back: int", "back: int, id: int", f"latest.net recomputed, totals.total recomputed, {ALL_ROWS}"),
        ("helper(x) + 1", "helper(x) + 2", "latest.points recomputed, print.top recomputed"),
        ("x * RATE", "x + RATE", "latest.points recomputed, print.top recomputed"),
        ("x > 50", "x > 60", "print.size recomputed, print rows"),
        ("RATE = 2", "RATE = 3", "latest.points recomputed, print.size recomputed, print.top recomputed, print rows"),
        ("low - 1", "low - 2", "print.low recomputed"),
        ("set low =", "set step = step * 2; set low =", "print.top recomputed, print.step recomputed"),
        ("repeat 3", "repeat 4", "print rows"),
        ("amount > floor", "amount >= floor", ALL_ROWS),
        ("int = 5", "int = 6", ALL_ROWS),
        ("on id else null", "on id else drop", ALL_ROWS),
        ("else fail", "else drop", ALL_ROWS),
        ('"orders.csv"', '"orders.csv", separator = ";"', ALL_ROWS),
        ("day desc", "day", "latest rows"),
        ('write csv("totals.csv")', 'write parquet("totals.parquet")', "totals rows"),
        ('write csv("totals.csv")', 'write csv("totals.csv") order by n', "totals rows"),
        ("doubled < 100", "doubled < 200", "checks"),
        ("warn {", "assert {", "checks"),
        (" -> assert { unique customer }", "", "checks"),
    ],
)
def test_a_change(tmp_path, old, new, expected):
    diff = edited(tmp_path, old, new)
    assert (findings(diff), diff.has_changes) == (expected, True)


READ = 'import band from "udf.py"\nt = read csv("t.csv") { k: int, v: int, s: text }\nt -> '


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "window by k { set n = count(); filter v > 0 } -> print",
            "window by k { filter v > 0; set n = count() } -> print",
        ),
        ("map { filter k > 0; set v = int(s) } -> print", "map { set v = int(s); filter k > 0 } -> print"),
        ("map { set a = band(v); set b = a } -> print", "map { set a = band(v); set b = band(v) } -> print"),
        ("map { set a = band(v); drop a } -> print", "print"),
        ('map { parse s with r"(?P<a>x)" else null } -> print', 'map { parse s with r"(?P<a>y)" else null } -> print'),
        ('write sqlite("a.db", table = "t", append = true)', 'write sqlite("a.db", table = "t") merge on k'),
        ('write csv("o", replace = "all") bin by k', 'write csv("o", replace = "bins") bin by k'),
        (
            "map { set z = 1 } -> join u on k else both -> print\nu = t -> map { select k }",
            "join u on k else both -> map { set z = 1 } -> print\nu = t -> map { select k }",
        ),
    ],
)
def test_a_subtle_change(tmp_path, old, new):
    def files(text):
        chain, _, dataset = text.partition("\n")
        return FILES | {"p.fold": READ.replace("t -> ", f"{dataset}\nt -> {chain}")}

    assert compared(tmp_path, files(old), files(new)).has_changes


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ('read csv("a", header = false) { a: int, _, b: int } -> print', "_, b: int", "b: int, _"),
        ('read csv("a") { a: int = 1 } -> print', "1", "2"),
        ('read csv("a", null = "NA") { a: text } -> print', "NA", "-"),
        ('read csv("a", rejects = "b", max_rejects = 1) { a: int } -> print', "1", "2"),
        ('read jsonl("a") { a: json } -> print', "a: json", "a: text"),
        ('read jsonl("a") { r: { a: int, b: int } } -> map { set x = r.a } -> print', "r.a", "r.b"),
        ('read xlsx("a.xlsx", sheet = "one") { a: int } -> print', "one", "two"),
        ('read delta("a", version = 1) { a: int } -> print', "1", "2"),
        ('rows [{ a: 1 }] -> write csv("o", header = true)', "true", "false"),
        ('rows [{ a: 1, b: 2 }] -> write sqlite("o.db", table = "t") merge on a', "on a", "on b"),
        ("rows [{ a: 1 }, { a: 2 }] -> print", "2", "3"),
        ("rows [{ a: 1 }] -> reduce { q = quantile(a, 0.5) } -> print", "5", "6"),
        ('param p: path = "a"\nread lines(p) -> print', '"a"', '"b"'),
        ("fn f(x: int) = x + 1\nrows [{ a: 1 }] -> map { set b = f(a) } -> print", "+", "-"),
        ("chain s() { map { filter a > 0 } }\nrows [{ a: 1 }] -> s -> print", "> 0", "< 0"),
    ],
)
def test_a_change_of_a_declaration(tmp_path, text, old, new):
    assert compared(tmp_path, {"p.fold": text}, {"p.fold": text.replace(old, new)}).has_changes


@pytest.mark.parametrize(
    ("rates", "old", "new"),
    [
        ("def __getattr__(name):\n    return 2\n", "2", "3"),
        (
            "A = 1\ndef f(a=A):\n    return a\nA = 2\nRATE = f()\n",
            "def f(a=A):\n    return a\nA = 2",
            "A = 2\ndef f(a=A):\n    return a",
        ),
        ("import operator, rates\ndef f():\n    return 2\nRATE = operator.methodcaller('f')(rates)\n", "2", "3"),
        ("from sys import path\npath.append('../lib')\nfrom elsewhere import RATE\n", "", ""),
        ("from runpy import run_path\nRATE = run_path('other.py')['RATE']\n", "", ""),
        ("from importlib.machinery import SourceFileLoader as L\nRATE = L('a', 'a.py').load_module().RATE\n", "", ""),
    ],
)
def test_a_subtle_change_in_python(tmp_path, rates, old, new):
    assert compared(tmp_path, FILES | {"rates.py": rates}, FILES | {"rates.py": rates.replace(old, new)}).has_changes


def test_the_settings_of_two_pipelines_are_compared():
    old, new = (foldc.loads("param n: int\nrows [{ a: n }] -> print", {"n": n}) for n in (1, 2))
    assert old.diff(new).has_changes and not old.diff(old).has_changes


def test_the_tables_of_one_file_are_told_apart(tmp_path):
    a, b = (f'rows [{{ {name}: 1 }}] -> write sqlite("x.db", table = "{name}")\n' for name in "ab")
    diff = compared(tmp_path, {"p.fold": a + b}, {"p.fold": b + a})
    assert "unchanged: x.db (b), x.db (a)" in diff.text()


def test_code_that_cannot_be_followed_is_never_unchanged(tmp_path):
    files = FILES | {"rates.py": "import sys\nsys.path.append('../lib')\nfrom elsewhere import RATE\n"}
    assert "which cannot be compared" in compared(tmp_path, files, files).text()


def test_the_text_has_only_the_lines_that_changed(tmp_path):
    assert edited(tmp_path, "amount > floor", "amount >= floor").text().splitlines()[3:7] == [
        "output latest.csv",
        "! its rows may change, and any value that is computed over them",
        "      was p.fold:8  filter amount > floor",
        "      now p.fold:8  filter amount >= floor",
    ]


def test_markdown_keeps_the_users_text_inside_its_block(tmp_path):
    text = edited(tmp_path, '"latest.csv"', '"````\x1b.csv"').markdown()
    assert text.splitlines()[2] == "`````diff" and text.endswith("\n`````\n") and "\x1b" not in text


def test_lineage(tmp_path):
    edited(tmp_path, "floor", "floor")
    (top,) = foldc.load(tmp_path / "new/p.fold").lineage("print.top")
    assert top.input_columns == ("orders.amount",)
    assert [line.where for line in top.lines if line.file == "udf.py"] == ["udf.py:3", "udf.py:5"]
    assert "set top = top + step" in [line.text for line in top.lines]
    assert "filter amount > floor" in [line.text for line in top.indirect_lines]
    assert "refunds.id" in top.indirect_input_columns
    with pytest.raises(foldc.UsageError, match="no output has a column `totl`; did you mean `total`"):
        foldc.load(tmp_path / "new/p.fold").lineage("totl")
