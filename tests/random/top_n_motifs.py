"""Chains of their own, from an input to a phase that uses only the first rows of each key, or nearly does."""

from tests.random import steps
from tests.random.chains import Chain
from tests.random.script import block

_COLUMNS = {"n": "int", "b": "big", "s": "text", "m": "money", "f": "float", "y": "bool", "d": "date", "t": "timestamp"}
_BODIES = [
    ["take #"],
    ["take #", "set v = count()"],
    ["set v = row_number()", "filter v <= #"],
    ["set v = rank()", "filter v < #"],
    ["set v = rank()", "filter n != 1", "filter # >= v and b != 0"],
    ["set v = dense_rank()", "filter v == #"],
    ["set v = previous(n)", "filter row_number() between 2 and #"],
    ["set v = row_number()"],
    ["set v = next(n)", "take #"],
    ["set v = count()", "take #"],
    ["filter n != 1", "take #"],
    ["set v = count() over 1 before 1 after", "take #"],
    ["set v = count() over all before with ties", "take #"],
    ["set v = max(n) over all before", "take #"],
    ["set v = ntile(2)", "take #"],
]


def _window(chain):
    script = chain.script
    keys = script.some(["y", "s", "n", "f", *(name for name in chain.columns if name == "k")], 0, 2)
    order = [f"{key}{' desc' * script.chance(0.5)}" for key in script.some(_COLUMNS, 1, 3)]
    body = [line.replace("#", str(script.weighted({1: 3, 2: 2, 3: 1}))) for line in script.random.choice(_BODIES)]
    by = f" by {', '.join(keys)}" * bool(keys)
    chain.add(block(f"window{by} order by {', '.join(order)}", body))
    if any("set v" in line for line in body):
        chain.columns["v"] = "int"
        if len(body) == 1:
            chain.map(["filter v <= 2"])


def _extremes(chain):
    script = chain.script
    function, key = script.random.choice(["min_by", "max_by"]), script.random.choice(list(_COLUMNS))
    values = script.some(["n", "s", "d"], 1, 2)
    chain.add(block("reduce by y", [f"v{value} = {function}({value}, {key})" for value in values]))
    chain.columns = {"y": "bool"} | {f"v{value}": _COLUMNS[value] for value in values}


def first_rows_of_keys(other):
    script = other.script
    chain = Chain(script, script.read(_COLUMNS, script.rows(_COLUMNS)), dict(_COLUMNS))
    if script.chance(0.1):
        chain.map(steps.impure_step(script, chain.columns))
    if script.chance(0.3):
        chain.map([script.random.choice(["filter n != 2", "filter n % 2 == 1", "filter f > 0 or y"])])
    if script.chance(0.2):
        chain.map(["set k = year(d)"])
        chain.columns["k"] = "int"
    script.weighted({_window: 5, _extremes: 1})(chain)
    chain.write()


TOP_N_MOTIFS = {first_rows_of_keys: 3}
