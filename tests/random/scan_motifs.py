"""Chains of their own, from an input through what a scan can test, group by and total, or nearly can."""

import re

from tests.random import steps
from tests.random.aggregates import aggregate_lines
from tests.random.chains import Chain
from tests.random.expressions import Expressions, quoted
from tests.random.script import block

_COLUMNS = {
    "n": "int", "b": "big", "s": "text", "l": "line", "m": "money", "f": "float", "y": "bool", "d": "date",
    "t": "timestamp", "i": "instant", "r": "record",
}  # fmt: skip
_TESTS = [
    "n != #int", "n in [#int, #int]", "n not in [#int]", "#int < n", "not (n >= #int)", "b between #big and 5",
    "n <= 1.5", "m > 1", "m <= 2.505", "m != #money", "m between -1 and 2.5", "s != #text", "s in [#text, #text]",
    's == "a" or s == "b"', "s > #text", "s is not null", "s is null", 'contains(l, "a")', 'not contains(l, "b")',
    'starts_with(l, "a") or starts_with(l, "b ")', "contains(l, #text)", "ends_with(s, #text)",
    "y", "not y", "y != #bool", "d < #date",
    "t >= #timestamp", "i != #instant", "f > 0", "f != #float", "not (f <= #float)", "s between #text and #text",
    "r.n > 0", 'r.s == "a"', "r is not null", "n > 0 and r.s is not null",
]  # fmt: skip
_KEYS = {
    "n": "int", "s": "text", "m": "money", "y": "bool", "d": "date", "t": "timestamp", "f": "float", "r.s": "text",
    "r.n": "int", "date(t)": "date", "hour(t)": "int", "minute(i)": "int", "second(t)": "int", "year(i)": "int",
    'truncate(t, "hour")': "timestamp", 'format_time(t, "%d %H")': "text", 'format_time(t, "%M%S")': "text",
    'contains(l, "a")': "bool", 'starts_with(r.s, "a")': "bool", "n % 2": "int", "upper(s)": "text",
    "n // 3": "int", "r.n // 2 + r.n % 2": "int", "n // -2": "int",
}  # fmt: skip
_TOTALS = {
    "count()": "int", "count(s)": "int", "count(r.s)": "int", "count(r)": "int", "count(null_if(n, 1))": "int",
    "sum(n)": "int", "sum(m)": "decimal", "sum(f)": "float", "sum(r.n)": "int", "mean(n)": "real", "min(n)": "int",
    "max(t)": "timestamp", "min(m)": "money", "max(d)": "date", "min(s)": "text", "max(hour(t))": "int",
    'count_if(contains(l, "b"))': "int", "count_if(y)": "int", "count_distinct(s)": "int",
    "count_distinct(date(i))": "int", "sum(if y then n else 0)": "int", "sum(if n > 1 then 1 else null)": "int",
    "sum(coalesce(n, 0))": "int", "mean(coalesce(r.n, 0))": "real",
    "sum(if y then 0 else f)": "float", "mean(if y then n else null)": "real", "min(f)": "float", "max(f)": "float",
    "median(n)": "real", "median(f)": "rough", "quantile(m, 0.3)": "rough", "quantile(n, 0.9)": "rough",
    "count_distinct(n)": "int", "count_distinct(r.s)": "int",
}  # fmt: skip
_SPLITS = ['split(l, " ")', 'split(lower(l), " ")', 'split(upper(l), "A")', 'split(lower(r.s), "a")', 'split(l, "a ")']


def _filter(chain):
    tests = chain.script.some(_TESTS, 1, 2)
    chain.map([f"filter {Expressions(chain.script, chain.columns).fill(test)}" for test in tests])


def _report(chain):
    script = chain.script
    keys = {f"k{place}": key for place, key in enumerate(script.some(_KEYS, 0, 2))}
    totals = {f"v{place}": total for place, total in enumerate(script.some(_TOTALS, 1, 3))}
    results = {name: (_KEYS | _TOTALS)[value] for name, value in (keys | totals).items()}
    added = script.some([name for name in chain.names() if name not in _COLUMNS], 1, 1)
    by = [*(f"{name} = {key}" for name, key in keys.items()), *map(quoted, added)]
    results |= {name: chain.columns[name] for name in added}
    lines = [f"{name} = {total}" for name, total in totals.items()]
    if script.chance(0.15):
        lines += aggregate_lines(script, chain.columns, results, splittable=script.chance(0.7))
    chain.add(block(f"reduce by {', '.join(by)}" if by else "reduce", lines))
    chain.columns = results


def _extract(chain):
    keys = {f"k{place}": key for place, key in enumerate(chain.script.some(_KEYS, 1, 3))}
    chain.map([*(f"set {name} = {key}" for name, key in keys.items()), f"select {', '.join(keys)}"])
    chain.columns = {name: _KEYS[key] for name, key in keys.items()}


def scanned_reports(other):
    script = other.script
    chain = Chain(script, script.read(_COLUMNS, script.rows(_COLUMNS)), _COLUMNS)
    if script.chance(0.12):
        chain.map(steps.impure_step(script, chain.columns))
    if script.chance(0.5):
        _filter(chain)
    if script.chance(0.15):
        chain.map(steps.lookup_step(script, chain.columns))
    if script.chance(0.25):
        name = script.new_column(chain.columns)
        chain.columns[name] = "text"
        chain.map([f"explode {quoted(name)} = {script.random.choice(_SPLITS)}"])
    branches = script.weighted({1: 3, 2: 1, 3: 1})
    for branch in [chain.branch() for _ in range(branches)]:
        if script.chance(0.3):
            _filter(branch)
        script.weighted({_report: 6, _extract: 1})(branch)
        branch.write()


def read_twice(other):
    """Each read declares some of the columns, and one may take other fields for null."""
    script = other.script
    opening, *declared, closing = script.read(_COLUMNS, script.rows(_COLUMNS))
    opening = re.sub(r', rejects = "[^"]*"', "", opening)
    by_position = "header = false" in opening
    for _ in range(2):
        kept = {"n", "s", *script.some(_COLUMNS, 1, 4)}
        lines = [line for name, line in zip(_COLUMNS, declared, strict=True) if by_position or name in kept]
        own = opening.replace(") {", ', null = ["a"]) {') if "read csv" in opening and script.chance(0.5) else opening
        chain = Chain(
            script,
            [own, *lines, closing],
            {name: sort for name, sort in _COLUMNS.items() if by_position or name in kept},
        )
        if script.chance(0.5):
            chain.map()
        chain.reduce(["s"] if "s" in chain.names() and script.chance(0.5) else None)
        chain.write()


SCAN_MOTIFS = {scanned_reports: 4, read_twice: 2}
