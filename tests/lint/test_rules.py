"""Each rule, where it fires and in the nearest cases where it must not."""

import re
from pathlib import Path

import pytest

from foldc.tools.lint.config import Config
from foldc.tools.lint.linter import lint_paths
from foldc.tools.lint.rules import RULES
from tests.lint.manual import PAGE, up_to_date

HELPERS = """
import random
import html

def shout(line: str) -> str:
    return html.unescape(line).upper()

def jitter(amount: int) -> float:
    return amount + random.random()
"""
R = 'read csv("r.csv") { k: text, a: int, b: int, on: bool }'
T = 't = read csv("t.csv") { k: text, v: int }\n'


@pytest.fixture
def codes(tmp_path):
    def lint(text, helpers=HELPERS, **settings):
        (tmp_path / "helpers.py").write_text(helpers)
        (tmp_path / "lib.fold").write_text("map positive { filter a > 0 }")
        (tmp_path / "p.fold").write_text(text)
        return [finding.rule.code for finding in lint_paths([tmp_path / "p.fold"], Config(**settings)).findings]

    return lint


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_documented_example_breaks_its_rule_alone(codes, rule):
    example = re.search("```fold\n(.*)```", rule.documentation, re.DOTALL)[1]
    limits = {"B001": {"max_jobs": 1}, "B002": {"max_shuffles": 1}}.get(rule.code, {})
    assert codes(example, **limits) == [rule.code]
    if limits:
        assert codes(example, **dict.fromkeys(limits, 2)) == []


def test_the_manual_lists_the_rules_as_they_are():
    page = PAGE.read_text("utf-8")
    assert page == up_to_date(page), "run python -m tests.lint.manual"


def test_the_samples_are_clean():
    report = lint_paths([Path(__file__).parents[2] / "samples"], Config())
    assert report.files
    assert [str(finding.diagnostic) for finding in report.findings] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("map s { filter a > 0 }", []),
        (f"param m: stage = s\nmap s {{}}\nmap other {{}}\n{R} -> m -> print", []),
        (f"param m: stage\nmap unfit {{ filter zz }}\nmap s {{}}\n{R} -> m -> print", []),
        (f"param m: stage\n{R} -> m -> print", ["E001"]),
        (f"param n: int\n{R} -> repeat n {{ map {{ set a = a + 1 }} }} -> print", []),
        (f'param out: path\n{R} -> write csv("{{out}}/x.csv")', []),
        (f"map s(n: int) {{ filter a > 0 }}\n{R} -> s(1) -> print", ["U003"]),
        ("param n: int\nmap s { filter a > n }", []),
        (f'import positive from "lib.fold"\n{R} -> print', ["U004"]),
        (f'import positive from "lib.fold"\n{R} -> positive -> print', []),
        (f"{T}{R} -> map {{ filter exists t on k }} -> print", []),
        (f"{R} -> map {{ set x = 1, x = 2 }} -> print", ["U005"]),
        (f"{R} -> map {{ set x = a; filter x > 1; drop x }} -> print", []),
        (f"{R} -> reduce by k {{ n = count(), m = sum(a) / 2 }} -> map {{ select k }} -> print", ["U005", "U005"]),
        (f"{R} -> reduce {{ n = count(), m = n * 2 }} -> map {{ select m }} -> print", []),
        (f"map s {{ set x = 1 }}\n{R} -> s -> map {{ select a }} -> print", []),
        (f"{R} -> repeat 2 {{ map {{ set a = b, b = a + 1 }} }} -> map {{ select a }} -> print", []),
        (f"{R} -> map {{ set x = a != null, y = a in [1, null] }} -> print", ["W002", "W002"]),
        (f"{R} -> window by k order by a, b {{ take 1 }} -> print", []),
        (f"{R} -> window by k order by a {{ take 1 }} -> map {{ select k, a }} -> print", []),
        (f"{R} -> reduce by k {{ n = count() }} -> window order by k {{ take 3 }} -> print", []),
        (f"{R} -> reduce by k {{ n = count() }} -> window order by n {{ take 3 }} -> print", ["W004"]),
        (f"{R} -> reduce a {{ total = sum(a) }} -> print", []),
        (f'r = {R}\nr -> write csv("o")\nr -> write csv("./o/x.csv")', ["W006"]),
        (f'param o: path = "a"\nr = {R}\nr -> write csv("{{o}}/x.csv")\nr -> write csv("a/x.csv")', ["W006"]),
        (f'r = {R}\nr -> write csv("o")\nr -> write csv("o2")\nr -> print\nr -> print', []),
        (f"{T}{R} -> join t on k else drop -> print", []),
        (f"{T}u = t -> reduce by k, v {{}}\n{R} -> join u on k else drop -> print", []),
        (f"{T}u = t -> reduce by k {{ n = count() }}\n{R} -> join u on k else both -> print", []),
        (f"{T}u = t -> window by k order by v {{ take 1 }}\n{R} -> join u on k else null -> print", []),
        (f"{T}u = t -> reduce by k {{}} -> map {{ explode x = [1, 2] }}\n{R} -> join u on k else drop -> print", []),
        (f"{R} -> reduce {{ all = collect(a) }} -> print", ["P004"]),
        (f"{R} -> reduce by k {{ n = count() }} -> window {{ set share = n / sum(n) }} -> print", []),
        (f"{R} -> window order by a, b {{ take 5; set n = row_number() }} -> print", []),
        (f'import pure shout from "helpers.py"\n{R} -> map {{ set s = shout(k); filter a > 1 }} -> print', []),
        (f'import shout from "helpers.py"\n{R} -> map {{ filter a > 1 }} -> map {{ set s = shout(k) }} -> print', []),
        (f"{R} -> map {{ set x = a }} -> map {{ filter b > 1 }} -> reduce by k {{ x = max(x) }} -> print", []),
    ],
)
def test_findings(codes, text, expected):
    assert codes(text) == expected


@pytest.mark.parametrize(
    ("condition", "is_constant"),
    [
        ("true", True),
        ("null", True),
        ("1 + 1 == 3", True),
        ("a > 1 or true", True),
        ("a > 5 and b > 1 and a < 3", True),
        ("a between 9 and 1", True),
        ("a in []", True),
        ("a == a", True),
        ("a != a", True),
        ("a is null or a is not null", True),
        ("a is null and a > 1", True),
        ('k != "x" or k != "y"', True),
        ("on and not on", True),
        ("a > 3 and a < 5", False),
        ("a >= 3 and 3 >= a", False),
        ("a is not null", False),
        ("a > 5 and b < 3", False),
        ('k == "x" or k == "y"', False),
        ('k not in ["x", "y"]', False),
        ("on", False),
        ("a + 1 > b", False),
    ],
)
def test_constant_filters(codes, condition, is_constant):
    assert codes(f"{R} -> map {{ filter {condition} }} -> print") == ["W001"] * is_constant


@pytest.mark.parametrize(
    ("steps", "undoes"),
    [
        ("filter v is not null", True),
        ("filter a > 0 and not v in [1]", True),
        ("set w = v + 1; filter w > 0", True),
        ("filter v is null", False),
        ("filter v > 0 or v is null", False),
        ("filter v > 0 or a > 0", False),
        ("filter coalesce(v, 0) < 5", False),
        ("filter a in [v, 1]", False),
        ("set v = coalesce(v, 0); filter v < 5", False),
    ],
)
@pytest.mark.parametrize("outer", ["map { lookup t on k else null }", "join t on k else null"])
def test_filters_after_else_null(codes, outer, steps, undoes):
    assert codes(f"{T}{R} -> {outer} -> map {{ {steps} }} -> print") == ["W003"] * undoes


@pytest.mark.parametrize(("value", "undoes"), [("null_if(v, 0)", True), ("null_if(0, v)", False)])
def test_a_null_argument_does_not_always_give_null(codes, value, undoes):
    assert codes(f"{T}{R} -> join t on k else null -> map {{ filter {value} >= 0 }} -> print") == ["W003"] * undoes


def test_a_branch_may_filter_what_another_keeps(codes):
    assert codes(f"{T}r = {R} -> join t on k else null\nr -> print\nr -> map {{ filter v > 0 }} -> print") == []


@pytest.mark.parametrize(
    ("before", "body", "has_effect"),
    [
        ("from random import choice as pick", "pick([a])", True),
        ("import numpy as np", "np.random.rand()", True),
        ("from datetime import datetime", "datetime.now().year", True),
        ("import os", "os.environ['X']", True),
        ("import time\ndef clock():\n    return time.time()", "clock()", True),
        ("from pathlib import Path", "Path('x').read_text()", True),
        ("", "open('x')", True),
        ("import random", "random.Random().random()", True),
        ("import random", "random.Random(a).random()", False),
        ("import time\ndef unrelated():\n    return time.time()", "a", False),
        ("TABLE = open('x').read()", "TABLE[a]", False),
        ("", "[input for input in range(a)]", False),
        ("", "f(a - 1) if a else 0", False),
    ],
)
def test_effects_in_pure_functions(codes, before, body, has_effect):
    text = f'import pure f from "helpers.py"\n{R} -> map {{ set a = f(a) }} -> print'
    assert codes(text, f"{before}\ndef f(a: int) -> int:\n    return {body}\n") == ["W005"] * has_effect


@pytest.mark.parametrize(
    ("before", "statements", "changes"),
    [
        ("seen = set()", "seen.add(a)", True),
        ("totals = {}", "totals[a] = 1", True),
        ("groups = {}", "groups.setdefault(a, []).append(a)", True),
        ("n = 0", "global n; n += 1", True),
        ("if True:\n    log: list = []", "mine = log; del mine[0]", True),
        ("class C:\n    n = 0", "C.n += 1", True),
        ("ids = iter(range(9))", "next(ids)", True),
        ("def note(a, seen=[]):\n    seen.append(a)", "note(a)", True),
        ("seen = set()", "seen = set(); seen.add(a)", False),
        ("BASE = [1]", "mine = BASE[:]; mine.append(a); other = list(BASE); other.sort()", False),
        ("import numpy as np\nTABLE = {}", "np.add(a, TABLE.get(a))", False),
    ],
)
def test_state_in_pure_functions(codes, before, statements, changes):
    text = f'import pure f from "helpers.py"\n{R} -> map {{ set a = f(a) }} -> print'
    assert codes(text, f"{before}\ndef f(a: int) -> int:\n    {statements}\n    return a\n") == ["W005"] * changes
