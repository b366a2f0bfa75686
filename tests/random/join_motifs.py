"""The shapes that the passes through joins look for, or must leave alone."""

from tests.random import steps
from tests.random.chains import Chain
from tests.random.expressions import quoted
from tests.random.sorts import literal

_KEY_SORTS = ("int", "text", "date", "float", "money")


def _test_of(script, columns, names, equal=3):
    name = script.random.choice(names)
    return f"{quoted(name)} {script.weighted({'==': equal, '!=': 1})} {literal(script.random, columns[name])}"


def _testable(columns, names):
    return [name for name in names if columns.get(name) in ("int", "text", "bool", "date", "money", "digits")]


def filter_after_outer_join(chain):
    before = set(chain.columns)
    chain.join(chain.script.random.choice(["null", "both"]))
    chain.filter([name for name in chain.columns if name not in before])


def lookup_after_join(chain):
    """Its keys are from either side, and what it adds is filtered, alone or with other columns."""
    script = chain.script
    before = set(chain.columns)
    chain.join(script.weighted({"drop": 5, "null": 3, "both": 1}))
    added = {name: sort for name, sort in chain.columns.items() if name not in before}
    # The lookup sees every name as taken, but can take its keys from only some.
    hidden = before if added and script.chance(0.5) else added
    side = chain.columns | dict.fromkeys(hidden if script.chance(0.8) else (), "rough")
    if script.chance(0.25):
        chain.map(steps.exists_step(script, side))
        return
    lines = steps.lookup_step(script, side)
    if not lines[0].startswith("lookup"):  # No column can be a key.
        return
    found = [name for name in side if name not in chain.columns]
    chain.columns.update({name: side[name] for name in found})
    ours, others = _testable(chain.columns, found), _testable(chain.columns, hidden)
    if ours and others and script.chance(0.5):
        cases = (
            f"({_test_of(script, chain.columns, ours)} and {_test_of(script, chain.columns, others, 0.3)})"
            for _ in "ab"
        )
        lines.append(f"filter {' or '.join(cases)}")
    elif found:
        lines += steps.filter_step(script, chain.columns, found)
    chain.map(lines)


def selective_side(chain):
    """A few of our rows meet a reduce or window by its keys, on either side of a join or as a table."""
    script = chain.script
    keys = [name for name, sort in chain.columns.items() if sort in _KEY_SORTS]
    if not keys or not (tested := _testable(chain.columns, chain.columns)):
        return
    key = script.random.choice(keys)
    shape = {key: chain.columns[key], script.new_column(chain.columns): "int"}
    other = Chain(script, script.read(shape, script.rows(shape)), shape)
    is_unique = script.chance(0.75)
    other.reduce([key]) if is_unique else other.window([key], takes=script.chance(0.5))
    if script.chance(0.3):
        other.map(script.random.choice([steps.filter_step, steps.set_step, steps.impure_step])(script, other.columns))
    if other.columns.get(key) != chain.columns[key]:
        return
    for name in [name for name in other.columns if name != key and name in chain.columns]:
        new = script.new_column(chain.columns, other.columns)
        other.columns[new] = other.columns.pop(name)
        other.map([f"rename {quoted(new)} = {quoted(name)}"])
    table = other.name() if script.chance(0.2) else script.define(other.lines, "t")
    chain.map([f"filter {_test_of(script, chain.columns, tested)}"])
    kind = script.weighted({"join": 3, "joined": 3, "lookup": 3 * is_unique, "exists": 1})
    miss = script.weighted({"drop": 3, "null": 3, "both": kind != "lookup"})
    if kind == "exists":
        chain.map([f"filter {'not ' * script.chance(0.4)}exists {table} on {quoted(key)}"])
        return
    if kind == "lookup":
        chain.map([f"lookup {table} on {quoted(key)} else {miss}"])
    elif kind == "join":
        chain.add([f"join {table} on {quoted(key)} else {miss}"])
    else:
        ours, chain.lines = script.define(chain.lines, "t"), [table]
        chain.add([f"join {ours} on {quoted(key)} else {miss}"])
    chain.columns = other.columns | chain.columns


def parquet_joined_twice(chain):
    """A few of our rows meet the same joined Parquet files twice."""
    script = chain.script
    keys = [name for name, sort in chain.columns.items() if sort in _KEY_SORTS]
    if not keys or not (tested := _testable(chain.columns, chain.columns)):
        return
    key, value = script.random.choice(keys), script.new_column(chain.columns)
    shapes = {key: chain.columns[key], value: "int"}, {key: chain.columns[key]}
    # Three joins multiply the rows of a key.
    left, right = (script.read(shape, script.rows(shape)[:5], format="parquet") for shape in shapes)
    shared = Chain(script, left, shapes[0])
    shared.add([f"join {script.define(right, 't')} on {quoted(key)} else {script.random.choice(['null', 'both'])}"])
    joining = [f"join {script.define(shared.lines, 't')} on {quoted(key)} else drop"]
    chain.map([f"filter {_test_of(script, chain.columns, tested)}"])
    chain.add(joining)
    chain.map([f"drop {quoted(value)}"])
    chain.add(joining)
    chain.columns[value] = "int"


JOIN_MOTIFS = {filter_after_outer_join: 1, lookup_after_join: 3, selective_side: 3, parquet_joined_twice: 1}
