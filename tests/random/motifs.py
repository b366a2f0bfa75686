"""Ways to lengthen a chain: single phases, and the shapes that each pass looks for or must leave alone."""

import re

from tests.random import steps
from tests.random.analytics import ANALYTICS
from tests.random.chains import Chain
from tests.random.expressions import Expressions, listing, quoted
from tests.random.script import block
from tests.random.sorts import COMMON, TYPES, literal
from tests.random.tables import guarding_table


def _added_by(chain, step, *arguments):
    """Adds a map with one step, and gives the columns that are new."""
    before = set(chain.columns)
    chain.map(step(chain.script, chain.columns, *arguments))
    return [name for name in chain.columns if name not in before]


def _sometimes_map(chain, probability=0.25):
    if chain.script.chance(probability):
        chain.map()


def _surviving(chain, names):
    return [name for name in names if name in chain.names()]


def reduce_then_map(chain):
    keys = chain.reduce()
    chain.filter(chain.script.random.choice([keys, None]))
    _sometimes_map(chain, 0.5)


def enrich_between_reduces(chain):
    """A map that both shrinks and grows its rows, after one reducer and before another."""
    script = chain.script
    script.random.choice([chain.reduce, chain.window])()
    lines = []
    for step in script.some(
        [steps.set_step, steps.lookup_step, steps.explode_step, steps.guard_step, steps.impure_step], 1, 2
    ):
        lines += step(script, chain.columns)
    chain.map(lines + steps.filter_step(script, chain.columns))
    script.random.choice([chain.reduce, chain.reduce, chain.window])()


def lookup_then_reduce(chain):
    script = chain.script
    before = dict(chain.columns)
    added = _added_by(chain, steps.lookup_step)
    matched = [name for name in before if re.search(rf"(on|,) {re.escape(quoted(name))}[ ,]", chain.lines[-2])]
    if script.chance(0.25):
        chain.filter(script.random.choice([added, None]))
    keys = _surviving(chain, script.some(added, 1, 2) + matched * script.chance(0.7)) if script.chance(0.9) else []
    chain.reduce(keys, splittable=script.chance(0.9), arguments=before if script.chance(0.8) else None)


def lookup_that_cannot_miss(chain):
    """`else fail`, against a table made from the same rows."""
    if not (keys := chain.some_keys(1, 1)) or chain.columns[keys[0]] not in COMMON:
        return
    table = chain.branch()
    name = chain.script.new_column(chain.columns)
    table.add(block(f"reduce by {listing(keys)}", [f"{quoted(name)} = count()"]))
    chain.columns[name] = "nonzero"
    chain.map(
        [f"filter {listing(keys)} is not null", f"lookup {chain.script.define(table.lines, 't')} on {listing(keys)}"]
    )


def parse_then_filter(chain):
    script = chain.script
    groups = _added_by(chain, steps.parse_step, script.weighted({"drop": 4, "null": 1}))
    _sometimes_map(chain, 0.15)
    if groups := [name for name in groups if name in chain.names("text")]:
        chain.map(steps.group_filter_step(script, chain.columns, groups))


def call_as_key(chain):
    script = chain.script
    template, sort = script.random.choice(
        [
            ("initial($text)", "text"),
            ("parity($int)", "int"),
            ("label($text, $int)", "text"),
            ("seen(SITE, $int)", "int"),
        ]
    )
    call = Expressions(script, chain.columns).fill(template, 1)
    keys = chain.some_keys(0, 1)
    if script.chance(0.4):
        chain.reduce(keys, computed=(call, sort), splittable=script.chance(0.8))
        return
    before, name = dict(chain.columns), script.new_column(chain.columns)
    chain.columns[name] = sort
    chain.map([f"set {quoted(name)} = {call}"])
    if script.chance(0.4):
        chain.filter([name])
    chain.reduce([*keys, name], splittable=script.chance(0.8), arguments=before if script.chance(0.8) else None)


def calls_in_a_row(chain):
    """Calls that stay Python, with filters, guards and other values between them."""
    script, lines = chain.script, []
    calls = [
        "seen(SITE, $int)",
        "length(seen_text(SITE, $int))",
        "bits($nonzero)",
        "cents($money)",
        "last_taken($ints)",
    ]
    for _ in range(script.random.randint(2, 4)):
        call, name = (
            Expressions(script, chain.columns).fill(script.random.choice(calls), 1),
            script.new_column(chain.columns),
        )
        chain.columns[name] = "int"
        lines.append(f"set {quoted(name)} = {call}")
        if script.chance(0.6):
            test = script.random.choice(
                ["{} != 1", "{} > 0", "{} is not null", "{0} < 2 or {0} is null", "{} in [0, 2]"]
            )
            lines.append(f"filter {test.format(quoted(name))}")
        elif script.chance(0.5):
            lines += steps.filter_step(script, chain.columns, [name])
        for step in script.some([steps.set_step, steps.guard_step, steps.filter_step], 0, 1):
            lines += step(script, chain.columns)
    chain.map(lines)


def nested_keys(chain):
    """Reducers in a row, whose keys are the same, fewer, more or just overlapping."""
    script = chain.script
    keys = chain.some_keys(1, 3)
    for _ in range(script.random.randint(2, 3)):
        script.random.choice([chain.reduce, chain.window])(keys)
        _sometimes_map(chain)
        keys = script.some(_surviving(chain, keys), 1, 2) if script.chance(0.85) else []
        keys = list(dict.fromkeys(keys + chain.some_keys(0, 1) * script.chance(0.4)))


def join_then_reduce(chain):
    """By all the join's keys, or by only some."""
    script = chain.script
    keys = chain.join()
    _sometimes_map(chain)
    keys = _surviving(chain, keys if script.chance(0.7) else keys[:1]) + chain.some_keys(0, 1)
    script.random.choice([chain.reduce, chain.reduce, chain.window])(list(dict.fromkeys(keys)))


def filter_after_trap(chain):
    """A filter after something that it may cross only if it tests the right columns."""
    script = chain.script
    kind = script.weighted(
        {"take": 3, "window": 2, "join": 5, "explode": 1, "lookup": 1, "impure": 1.5, "total": 0.7, "barrier": 0.5}
    )
    before = list(chain.columns)
    keys = []
    if kind in ("take", "window"):
        keys = chain.window(takes=kind == "take")
    elif kind == "join":
        keys = chain.join()
    elif kind == "total":
        chain.reduce([])
    elif kind == "barrier":
        barrier(chain)
    else:
        _added_by(
            chain, {"explode": steps.explode_step, "lookup": steps.lookup_step, "impure": steps.impure_step}[kind]
        )
    added = [name for name in chain.columns if name not in before]
    chain.filter(_surviving(chain, script.random.choice([keys or before, before, added or before])))


def guard_then_use(chain):
    """Whatever the guard is, and whatever comes between, it must still run first."""
    script = chain.script
    if is_between_reduces := script.chance(0.35):
        chain.reduce(script.some(chain.names("int"), 1, 2))
    table = guarding_table(script, chain.columns) if script.chance(0.6) else None
    if table is None:
        chain.map(steps.guard_step(script, chain.columns))
    elif script.chance(0.3):
        chain.map([f"filter exists {table.name} on {table.on}"])
    else:
        chain.columns.update(table.values)
        matching = f"{table.name} on {table.on} else drop"
        chain.add([f"join {matching}"] if script.chance(0.4) else block("map", [f"lookup {matching}"]))
    if script.chance(0.3) and not is_between_reduces:
        script.random.choice([chain.join, chain.window, chain.map])()
    chain.map(steps.guarded_step(script, chain.columns))
    if is_between_reduces:
        chain.reduce(script.some(chain.names(), 1, 3), splittable=False)


def several_reports(chain):
    for _ in range(chain.script.random.randint(1, 2)):
        report = chain.branch()
        if chain.script.chance(0.5):
            report.filter()
        if chain.script.chance(0.8):
            report.reduce()
        report.write()
    if chain.script.chance(0.5):
        chain.filter()
    if chain.script.chance(0.6):
        chain.reduce()


def barrier(chain):
    chain.add(["barrier"])


def union(chain):
    script = chain.script
    shape = chain.exact_shape()
    if script.chance(0.35):
        other = Chain(script, script.read(shape, script.rows(shape)), shape)
    elif script.chance(0.15):
        other = chain.branch()
    else:
        other = chain.branch() if script.chance(0.6) or not script.datasets else start(script)
        _inner_phases(other, 0, 1)
        other.map(steps.restoring_steps(script, other.columns, dict(script.some(shape.items(), 99, 99))))
    chain.add([f"union {other.name()}"])
    if script.chance(0.5):
        chain.filter()


def _inner_phases(chain, least, most):
    for _ in range(chain.script.random.randint(least, most)):
        chain.script.weighted({chain.map: 5, chain.reduce: 2, chain.window: 2, chain.join: 0.5})()


def _body(inner):
    """The phases of a chain that has no start, to stand between braces."""
    return [line.removeprefix("  ") for line in inner.lines] or ["map { filter true }"]


def stage(chain):
    """A reusable stage, with an argument, and a dataset for another if it uses one."""
    script = chain.script
    name, parameter, sort = script.new_name("stage"), script.new_name("p"), script.random.choice(["int", "text"])
    declared = [f"{parameter}: {TYPES[sort]} = {literal(script.random, sort)}"]
    given = [f"{parameter} = {literal(script.random, sort)}"] * script.chance(0.6)
    script.parameters[parameter] = sort
    first_table = len(script.statements)
    if script.chance(0.5):
        kind, lines = "map", steps.map_steps(script, chain.columns)
    else:
        inner = Chain(script, [], chain.columns)
        _inner_phases(inner, 1, 2)
        kind, lines, chain.columns = "chain", _body(inner), inner.columns
    del script.parameters[parameter]
    if any(re.search(rf"\b{parameter}\b", statement) for statement in script.statements[first_table:]):
        # A table made along the way uses it too.
        script.statements.insert(first_table, f"param {declared.pop()}")
        given = []
    if kind == "chain" and (table := re.search(r"(?<!\\)\bt\d+\b", "\n".join(lines))):
        lines = [re.sub(rf"(?<!\\)\b{table[0]}\b", "other", line) for line in lines]
        declared.insert(0, "other: dataset")
        given.insert(0, f"other = {table[0]}")
    script.statements.append("\n".join(block(f"{kind} {name}({', '.join(declared)})", lines)))
    chain.add([name + (f"({', '.join(given)})" if given else "")])


def chosen_stage(chain):
    """Two stages that keep their columns, one of them picked by a param and perhaps used twice."""
    script = chain.script
    shape = chain.exact_shape()
    names = [script.new_name("stage") for _ in range(2)]
    for name in names:
        columns = dict(shape)
        lines = steps.map_steps(script, columns, 1, 2) + steps.restoring_steps(script, columns, shape)
        script.statements.append("\n".join(block(f"map {name}", lines)))
    parameter = script.new_name("p")
    script.statements.append(f"param {parameter}: stage = {names[0]}")
    if script.chance(0.5):
        script.settings[parameter] = names[1]
    for _ in range(script.random.randint(1, 2)):
        chain.add([parameter])


def start(script):
    if script.datasets and script.chance(0.75):
        name, columns = script.random.choice(list(script.datasets.items()))
        return Chain(script, [name], columns)
    chain = Chain(script, *script.read_anything())
    if script.chance(0.7):
        chain.name()
    return chain


MOTIFS = {
    Chain.map: 6,
    Chain.reduce: 2,
    Chain.window: 2,
    Chain.join: 1,
    Chain.name: 1,
    reduce_then_map: 2,
    enrich_between_reduces: 2,
    lookup_then_reduce: 3.5,
    lookup_that_cannot_miss: 0.5,
    parse_then_filter: 3.5,
    call_as_key: 2.5,
    calls_in_a_row: 2,
    nested_keys: 2.5,
    join_then_reduce: 1,
    filter_after_trap: 8,
    guard_then_use: 4,
    several_reports: 2.5,
    barrier: 0.5,
    union: 1.5,
    stage: 1,
    chosen_stage: 0.4,
    **ANALYTICS,
}
