"""Chains whose regexes and conversions a scan can run, or nearly can, and unsound ways of giving them to it."""

from dataclasses import replace
from unittest.mock import patch

from foldc.planner.pushdown import derived
from tests.random.chains import Chain
from tests.random.script import block

_COLUMNS = {"n": "int", "s": "text", "l": "line", "d": "digits"}
# Each with the columns that it adds.
_OPENINGS = {
    r"parse l with r'^(?P<w>\S+) (?P<k>\d+)' else drop": {"w": "text", "k": "digits"},
    r"parse l with r'(?P<w>[a-z]+?)b? (?P<k>\d)?' else null": {"w": "text", "k": "digits"},
    r"parse l with r'(?P<w>.*)\b(?P<k>\d+)' else drop": {"w": "text", "k": "digits"},
    r"parse lower(l) with r'(?P<w>a|é)\s(?P<k>[0-9]+)' else drop": {"w": "text", "k": "digits"},
    r"explode w = extract_all(lower(l), r'[a-zé]+')": {"w": "text"},
    r"explode k = extract_all(l, r'\s(\d+)')": {"k": "digits"},
    r"set w = extract(upper(s), r'[AI]\w*')": {"w": "text"},
    r"set w = extract(s, r'\p{Ll}+|\P{L}')": {"w": "text"},
    'set w = split(l, " ")[1]': {"w": "text"},
}
# Each leaves only texts that are ints. A scan can apply some of them.
_GUARDS = [
    r"matches(s, r'^\d{1,9}$')", 's in ["1", "12"]', "try_int(s) is not null", 'concat(s, "!") == "1!"',
    'length(s) > 0 and replace(s, "1", "") == ""',
]  # fmt: skip
_TESTS = ["matches(l, r'a.*1')", "not matches(s, '^a')", "n > 0", "try_int(d) < 5", "length(l) > 3", 'w != "a"']
_NUMBERS = ["try_int(d)", "try_int(s)", "int(k)", r"int(extract(l, r'\d+'))", "if n > 0 then try_int(s) else 0"]
_KEYS = ["w", "upper(w)", 'split(l, "-")[0]', r"extract(l, r'(b)|a')", "s"]


def derived_reports(other):
    script, choose = other.script, other.script.random.choice
    chain = Chain(script, script.read(_COLUMNS, script.rows(_COLUMNS)), _COLUMNS)
    opening, added = choose(list(_OPENINGS.items()))
    lines = [opening, *(f"set {name} = {value}" for name, value in (("w", "s"), ("k", '"7"')) if name not in added)]
    lines += [f"filter {test}" for test in script.some(_TESTS, 0, 2)]
    if script.chance(0.4):
        lines += [f"filter {choose(_GUARDS)}", "set v = int(s)"]
    else:
        lines += [f"set v = {choose(_NUMBERS)}"]
    chain.map([*lines, *["filter v > 1"] * script.chance(0.3)])
    chain.columns |= {"w": "text", "k": "text", "v": "big"}
    for branch in [chain.branch() for _ in range(script.weighted({1: 3, 2: 1}))]:
        key = choose(_KEYS)
        if script.chance(0.65):
            total = choose(["sum(v % 1000)", "max(v)", "count(v)", "sum(int(k))"])
            branch.add(block(f"reduce by key = {key}", [f"total = {total}"]))
        else:
            branch.map([f"set key = {key}, total = v", "select key, total"])
        branch.columns = {"key": "text", "total": "big"}
        branch.write()


def ignoring_guards(rewrite):
    sound = derived.effects_of

    def spoiled(planning, log):
        with patch.object(derived, "effects_of", lambda step: replace(sound(step), changes_rows=False)):
            rewrite(planning, log)

    return spoiled


DERIVED_MOTIFS = {derived_reports: 3}
