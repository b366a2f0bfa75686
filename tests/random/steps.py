"""Random steps. Each function gives a step's lines, and updates `columns`, a dict from name to sort."""

import re

from tests.random.expressions import Expressions, listing, quoted
from tests.random.sorts import is_a
from tests.random.tables import table_for

# A guard, the sort that it tests, and what is then known of that column.
_GUARDS = [
    ("{} != 0", "int", "nonzero"),
    ("{} > 0", "int", "nonzero"),
    ("{} between -100 and 100", "big", "int"),
    ("{} > 0", "real", "positive"),
    ("matches({}, r'^[0-9]{{1,3}}$')", "digits", "numeral"),
    ("try_int({}) between -9 and 9", "digits", "numeral"),
]
_GUARDED_USES = {
    "nonzero": ["6 // {} != 3", "6 / {} < 6", "7 % {} >= 0"],
    "numeral": ["int({}) != 2", "float({}) > 0"],
    "positive": ["sqrt({}) < 2", "ln({}) < 3"],
}
# Each group is named after its sort.
_PATTERNS = {
    "line": [
        r"^(?P<text>[a-z]+) (?P<numeral>\d{1,3})",
        r"(?P<text>[ab]+) (\d+)(?: (?P<text>\S+))?",
        r"^(?P<text>\S+)\s(?P<digits>.*)$",
        r"(?P<text>\w+)-|(?P<numeral>\d)",
    ],
    "text": [r"(?P<text>[ab])(?P<text>.)?", r"^(?P<text>.*)$", r"(?P<text>\w*)", r"(?P<text>a|b|1)"],
}
# Only some of these mean that the parsed text holds the literal.
_GROUP_TESTS = {
    "text": [
        *['{} == "a"', 'starts_with({}, "a")', 'ends_with({}, "b")', 'contains({}, "a")', '{} in ["a", "ab", "1"]'] * 3,
        '{0} == "a" or contains({0}, "b")', '{} != "b"', '{} not in ["b"]', 'not contains({}, "b")', 'upper({}) == "A"',
        '{} >= "ab"', '{} in ["", "b"]', '{0} == "b" or {0} is null', 'starts_with({0}, "b") or length({0}) == 1',
        'coalesce({}, "z") in ["z", "b"]', 'contains(concat({}, "z"), "az")',
    ],
    "digits": ['starts_with({}, "1")', "try_int({}) in [0, 1, 7]", "try_int({}) + 1 == 2", '{} != "1"'],
    "numeral": ['{} == "1"', "int({}) in [1, 2, 7]", "int({}) != 1", "int({}) - 1 == 0", "int({}) >= 1"],
}  # fmt: skip


def filter_step(script, columns, among=None):
    """`among` names the only columns that it may test."""
    tested = columns if among is None else {name: columns[name] for name in among}
    conditions = [Expressions(script, tested).condition()]
    if script.chance(0.2):
        conditions.insert(script.random.randrange(2), Expressions(script, columns).condition())
        conditions = [f"({condition})" for condition in conditions]
    return ["filter " + " and ".join(conditions)]


def guard_step(script, columns):
    choices = [(name, guard, then) for name, sort in columns.items() for guard, of, then in _GUARDS if sort == of]
    if not choices:
        return filter_step(script, columns)
    name, guard, columns[name] = script.random.choice(choices)
    return [f"filter {guard.format(quoted(name))}"]


def guarded_step(script, columns):
    """A filter that would fail but for a guard passed earlier."""
    choices = [(name, use) for name, sort in columns.items() for use in _GUARDED_USES.get(sort, ())]
    if not choices:
        return filter_step(script, columns)
    name, use = script.random.choice(choices)
    return [f"filter {use.format(quoted(name))}"]


def impure_step(script, columns):
    value, name = (
        Expressions(script, columns).fill(script.random.choice(["seen(SITE, $int)", "length(seen_text(SITE, $int))"])),
        script.new_column(columns),
    )
    columns[name] = "int"
    return [f"set {quoted(name)} = {value}"]


def set_step(script, columns):
    assignments = []
    for _ in range(script.weighted({1: 4, 2: 1})):
        value, sort = Expressions(script, columns).any()
        if script.chance(0.08) and (usable := Expressions(script, columns).names("any")):
            copied = script.random.choice(usable)
            value, sort = quoted(copied), columns[copied]
        name = script.random.choice(list(columns)) if script.chance(0.3) else script.new_column(columns)
        columns[name] = sort
        assignments.append(f"{quoted(name)} = {value}")
    return ["set " + ", ".join(assignments)]


def reshape_step(script, columns):
    before = dict(columns)
    names = script.some(columns, 1, 2)
    kind = script.random.choice(["select", "drop", "rename"])
    if kind == "drop" and len(names) < len(columns) - 1:
        for name in names:
            del columns[name]
        return [f"drop {listing(names)}"]
    columns.clear()
    if kind == "select":
        columns.update(script.some(before.items(), 2, 5))
        return [f"select {listing(columns)}"]
    new = script.new_column(before)
    columns.update({new if name == names[0] else name: sort for name, sort in before.items()})
    return [f"rename {quoted(new)} = {quoted(names[0])}"]


def lookup_step(script, columns, miss=None):
    table = table_for(script, columns, unique=True, may_lack_keys=True)
    if table is None:
        return set_step(script, columns)
    miss = miss or script.weighted({"drop": 5, "null": 4, "fail": 2 * script.is_risky})
    columns.update(table.values)
    return [f"lookup {table.name}" + (f" on {table.on} else {miss}" if table.on else "")]


def exists_step(script, columns):
    table = table_for(script, columns, unique=False, adds=False)
    if table is None:
        return filter_step(script, columns)
    return [f"filter {'not ' * script.chance(0.3)}exists {table.name} on {table.on}"]


def parse_step(script, columns, miss=None):
    lines = []
    names = Expressions(script, columns).names("line") or Expressions(script, columns).names("text")
    if not names:
        value = Expressions(script, columns).of("line")
        names = [script.new_column(columns)]
        columns[names[0]] = "line"
        lines.append(f"set {quoted(names[0])} = {value}")
    parsed = script.random.choice(names)

    def named(group):
        name = script.new_column(columns)
        name = name if re.fullmatch("[a-z]+", name) else script.new_name("g")
        columns[name] = group[1]
        return f"<{name}>"

    pattern = re.sub(r"<(\w+)>", named, script.random.choice(_PATTERNS.get(columns[parsed], _PATTERNS["text"])))
    miss = miss or script.weighted({"drop": 5, "null": 4, "fail": 2 * script.is_risky})
    return [*lines, f"parse {quoted(parsed)} with r'{pattern}' else {miss}"]


def group_filter_step(script, columns, groups):
    group = script.random.choice(groups)
    return [
        "filter " + script.random.choice(_GROUP_TESTS.get(columns[group], _GROUP_TESTS["text"])).format(quoted(group))
    ]


def explode_step(script, columns):
    lists = [sort for sort in columns.values() if sort in ("ints", "texts")]
    sort = script.random.choice(lists or ["ints", "texts"])
    items = Expressions(script, columns).of(sort)
    name = script.new_column(columns)
    columns[name] = sort.removesuffix("s")
    names = [name]
    if script.chance(0.3):
        names.insert(0, script.new_column(columns))
        columns[names[0]] = "int"
    return [f"explode {listing(names)} = {items}{' else null' * script.chance(0.3)}"]


_STEPS = {
    filter_step: 5,
    guard_step: 2.5,
    set_step: 7,
    reshape_step: 2.5,
    lookup_step: 1.5,
    exists_step: 0.7,
    parse_step: 0.8,
    explode_step: 1,
}


def map_steps(script, columns, least=1, most=3):
    count = script.random.randint(least, most)
    return [line for _ in range(count) for line in script.weighted(_STEPS)(script, columns)]


def restoring_steps(script, columns, wanted):
    """Steps that turn any columns into exactly those wanted."""
    lines = []
    for name, sort in wanted.items():
        if name not in columns or not is_a(columns[name], sort):
            lines.append(f"set {quoted(name)} = {Expressions(script, columns).of(sort)}")
            columns[name] = sort
    columns.clear()
    columns.update(wanted)
    return [*lines, f"select {listing(wanted)}"]
