"""Motifs for assertions, moving windows, joins with a condition, as-of joins and reuse. Each lengthens a chain."""

from tests.random import steps
from tests.random.expressions import Expressions, listing, quoted
from tests.random.script import block
from tests.random.sorts import COMMON, TYPES, UNGUARDED, storable
from tests.random.tables import Table, table_for

_ORDERED = ("int", "int", "big", "float", "real", "money", "text", "date", "era", "timestamp", "instant")
# `x` and `y` are ours, and `low` and `high` theirs.
_RANGES = [
    *["{x} between {low} and {high}", "{low} <= {x} and {x} < {high}", "{low} between {x} and {y}"] * 2,
    "{x} <= {high} and {y} > {low}", "{x} > {low}", "{x} != {low}", "{x} == {low}", "{x} < {low} or {y} == {high}",
    "{x} not between {low} and {high}", "{x} == {low} and {y} <= {high}",
]  # fmt: skip
_NUMBER_BANDS = [
    "{low} between {x} - 1 and {x} + 1", "{x} >= {low} - 2 and {x} <= {low} * 2", "{x} + 1 between {low} and {high}",
    "abs({x} - {low}) <= 1", "{x} + {low} > 2",
]  # fmt: skip
_TIME_BANDS = [
    "{low} between add_days({x}, -30) and {x}", "{x} > {low} and {x} <= add_months({low}, 2)",
    "add_months({x}, 1) >= {low} and add_days({x}, -1) <= {high}",
]  # fmt: skip
_BANDS = {
    "int": [
        *_NUMBER_BANDS, "{low} != 0 and 6 // {low} > {x}", "{x} % 3 between {low} and {high}",
        "parity({x}) between {low} and {high}", "seen(SITE, {x}) between {low} and {high}",
    ],
    "float": _NUMBER_BANDS, "money": _NUMBER_BANDS, "date": _TIME_BANDS, "timestamp": _TIME_BANDS,
}  # fmt: skip


def _column_of(chain, sorts):
    """The name of a column of one of the sorts, which is added if there is none."""
    script = chain.script
    if not (names := [name for sort in sorts for name, of in chain.columns.items() if of == sort]):
        value = Expressions(script, chain.columns).of(sorts[0])
        names = [script.new_column(chain.columns)]
        chain.columns[names[0]] = sorts[0]
        chain.map([f"set {quoted(names[0])} = {value}"])
    return script.random.choice(names)


def _table_with(chain, sort, count, *, unique=False):
    """A table with keys of the chain's own types, or none, and the names of `count` columns of this sort."""
    script, columns = chain.script, chain.columns
    keyed = [name for name, of in columns.items() if of in ("int", "text", "bool", "float", "date")]
    ours = script.some(keyed, 0, script.weighted({1: 3, 2: 1}))
    table = Table("", {}, {}, False, ours)
    for name in ours:
        table.keys[name if script.chance(0.6) else script.new_column(columns, table.keys)] = columns[name]
    for each in [*[sort] * count, *(script.input_sort() for _ in range(script.random.randint(0, 2)))]:
        table.values[script.new_column(columns, table.keys, table.values)] = each
    sorts = table.keys | table.values
    rows = [[script.value(each) for each in sorts.values()] for _ in range(script.weighted({0: 0.4, 3: 2, 14: 5}))]
    if unique and not script.has_bad_data:
        rows = list({repr(row[: len(ours) + 1]).replace("-0.0", "0.0"): row for row in rows}.values())
        rows += map(list, script.some(rows, 0, 2))
    table.name = script.define(script.read(sorts, rows), "t")
    return table, list(map(quoted, table.values))[:count]


def _on(table):
    return f" on {table.on}" if table.ours else ""


def _with_condition(chain):
    """A table, and what follows its name."""
    script = chain.script
    x = _column_of(chain, _ORDERED)
    sort = chain.columns[x]
    table, (low, high) = _table_with(chain, sort, 2)
    template = script.random.choice([each for each in _RANGES + _BANDS.get(sort, []) * 2 if script.allows(each)])
    y = _column_of(chain, [sort])
    condition = template.replace("SITE", "7").format(x=quoted(x), y=quoted(y), low=low, high=high)
    if script.chance(0.3):
        parts = [f"({condition})", f"({Expressions(script, chain.columns | table.values).condition()})"]
        condition = " and ".join(script.random.sample(parts, 2))
    return table, f"{_on(table)} where {condition}"


def _then_filter(chain, table):
    """A trap: a filter on what the join added may not always move into its table."""
    if chain.script.chance(0.5):
        chain.filter(list(table.values) if chain.script.chance(0.6) else table.ours)


def join_where(chain):
    table, clauses = _with_condition(chain)
    miss = chain.script.weighted({"drop": 3, "null": 3, "both": 2})
    if miss == "both":
        chain.columns = {name: UNGUARDED.get(sort, sort) for name, sort in chain.columns.items()}
    chain.columns.update(table.values)
    chain.add([f"join {table.name}{clauses} else {miss}"])
    _then_filter(chain, table)


def exists_where(chain):
    script = chain.script
    table, clauses = _with_condition(chain)
    before = steps.filter_step(script, chain.columns) * script.chance(0.3)
    test = f"filter {'not ' * script.chance(0.4)}exists {table.name}{clauses}"
    chain.map([*before, test, *steps.map_steps(script, chain.columns, 0, 2)])


def self_exists(chain):
    """Both sides are the same rows, under other names."""
    script, x = chain.script, _column_of(chain, _ORDERED)
    name, other = chain.name(), script.new_column(chain.columns)
    table = script.define([name, f"  -> map {{ select {quoted(x)}; rename {quoted(other)} = {quoted(x)} }}"], "t")
    if script.chance(0.5):
        chain.map([f"filter not exists {table} where {quoted(other)} > {quoted(x)}"])
    else:
        chain.columns[other] = chain.columns[x]
        chain.add([f"join {table} asof {quoted(x)} > {quoted(other)} else null"])


def join_as_of(chain):
    script, x = chain.script, _column_of(chain, _ORDERED)
    sort = "money" if chain.columns[x] == "int" and script.chance(0.15) else chain.columns[x]
    table, (theirs,) = _table_with(chain, sort, 1, unique=True)
    operator, miss = script.random.choice([">=", ">=", ">", "<=", "<"]), script.random.choice(["drop", "null"])
    chain.columns.update(table.values)
    chain.add([f"join {table.name}{_on(table)} asof {quoted(x)} {operator} {theirs} else {miss}"])
    _then_filter(chain, table)


_MOVING = [
    ("count()", "int"), ("count($any)", "int"), ("count_if($bool)", "int"), ("sum($int)", "int"), ("sum($int)", "int"),
    ("sum($float)", "float"), ("sum($money)", "decimal"), ("mean($int)", "real"), ("mean($float)", "real"),
    ("min($real)", "real"), ("max($text)", "text"), ("min($int)", "int"), ("max($ints)", "ints"),
    ("median($int)", "real"), ("quantile($int, 0.25)", "real"), ("count_distinct($scalar)", "int"),
    ("collect($int)", "ints"), ("collect($text order by $scalar desc)", "texts"), ("min_by($int, $scalar)", "int"),
    ("last($text order by $scalar)", "text"), ("sum(distinct $int)", "int"), ("stddev($int)", "rough"),
]  # fmt: skip
_SPANS = ["1 day", "30 days", "800 days", "1000000000 days", "36 hours", "570 minutes", "571 minutes", "1 second"]
_SIDES = ["all before", "all after", "2 before 1 after", "1 after", "1 before all after", "all before 2 after"]
_SIDES += ["0 before 0 after", "all before with ties", "all after with ties", "0 before with ties", "1 row", "3 rows"]


def moving_window(chain):
    script = chain.script
    chain.keep(lambda sort: sort != "rough")
    time = _column_of(chain, ["date", "timestamp", "era", "instant"])
    keys = [name for name in chain.some_keys(0, 1) if name != time]
    opening = f"window{f' by {listing(keys)}' * bool(keys)} order by {quoted(time)}{' desc' * script.chance(0.25)}"
    opening += script.nulls()
    lines, columns = [], dict(chain.columns)
    for _ in range(script.random.randint(1, 3)):
        template, sort = script.random.choice(_MOVING)
        frame = script.random.choice(_SPANS if script.chance(0.35) else _SIDES)
        frame += f" where {Expressions(script, columns).of('bool')}" if script.chance(0.15) else ""
        name = script.new_column(chain.columns)
        lines.append(f"set {quoted(name)} = {Expressions(script, columns).fill(template)} over {frame}")
        chain.columns[name] = sort
        lines += steps.filter_step(script, columns) * script.chance(0.2)
    chain.add(block(opening, lines))
    if script.chance(0.5):
        chain.filter([time, *keys])


def assertion(chain):
    """Mostly `warn`, which leaves rows to compare. The filter after it is a trap."""
    script, lines = chain.script, []
    word = script.weighted({"warn": 3, "assert": 1})
    # A scan can watch the plain ones.
    kinds = {"plain": 1} if script.chance(0.4) else {"condition": 5, "plain": 1, "unique": 1, "exists": 1, "where": 0.5}
    for _ in range(script.random.randint(1, 3)):
        kind = script.weighted(kinds)
        if kind == "unique" and (keys := chain.some_keys()):
            lines.append(f"unique {listing(keys)}")
        elif kind == "exists" and (table := table_for(script, chain.columns, unique=False, adds=False)):
            lines.append(f"{'not ' * script.chance(0.3)}exists {table.name} on {table.on}")
        elif kind == "where":
            table, clauses = _with_condition(chain)
            lines.append(f"{'not ' * script.chance(0.3)}exists {table.name}{clauses}")
        elif kind == "plain" and (names := chain.names("int")):
            lines.append(
                f"{quoted(script.random.choice(names))} {script.random.choice(['>= -7', '< 3', 'is not null'])}"
            )
        else:
            lines.append(f"({Expressions(script, chain.columns).condition()})")
    if script.chance(0.3):
        end = chain.branch()
        end.add(block(word, lines))
        script.statements.append("\n".join(end.lines))
    else:
        chain.add(block(word, lines))
    if script.chance(0.6):
        chain.filter()
    if script.chance(0.3):
        chain.reduce(splittable=True)


def reuse(chain):
    """A `fn`, called in a stage that takes a column, with a named type."""
    script = chain.script
    name = _column_of(chain, [sort for sort in COMMON if sort not in ("wide", "record")])
    sort = storable(chain.columns[name])
    type, fn, stage = (script.new_name(prefix) for prefix in ("T", "f", "s"))
    value, result = Expressions(script, {"given": sort}).any(["int", "text", "bool"])
    new = script.new_column(chain.columns)
    chain.columns[new] = result
    script.statements += [
        f"type {type} = {TYPES[sort]}",
        f"fn {fn}(given: {type}) = {value}",
        f"map {stage}(source: column, target: column) {{ set target = {fn}(source) }}",
    ]
    chain.add([f"{stage}({quoted(name)}, target = {quoted(new)})"])


ANALYTICS = {
    join_where: 3,
    exists_where: 1.5,
    self_exists: 0.5,
    join_as_of: 2,
    moving_window: 2.5,
    assertion: 3,
    reuse: 1,
}
