"""Random aggregates and window functions, as templates (see expressions.py) with the sort that each gives."""

from tests.random.expressions import Expressions, quoted
from tests.random.sorts import UNGUARDED

# These can be computed in two stages.
_SPLITTABLE = [
    *[("count()", "int"), ("sum($int)", "int")] * 3,
    ("count($any)", "int"),
    ("count_if($bool)", "int"),
    ("sum($float)", "float"),
    ("sum($money)", "decimal"),
    ("mean($int)", "real"),
    ("mean($float)", "real"),
    ("mean($decimal)", "rough"),
    ("mean($big)", "rough"),
    ("sum($big // 4)", "big"),
    ("min_by($int, $scalar)", "int"),
    ("max_by($text, $scalar)", "text"),
    ("max_by($real, $scalar)", "real"),
    ("first($int order by $scalar desc, $scalar)", "int"),
    ("last($text order by $scalar, $scalar desc)", "text"),
    ("count() where $bool", "int"),
    ("sum(6 // $int1) where $int1 != 0", "int"),
    ("mean($float) where $bool", "real"),
    ("min_by($int, 6 // $int1) where $int1 != 0", "int"),
    ("first($int order by $scalar) where $bool", "int"),
    ("max($int) - min($int)", "int"),
    ("if count($int1) > 0 then sum($int1) / count($int1) else 0.0", "real"),
]
_WHOLE = [
    ("count_distinct($scalar)", "int"),
    ("count_distinct($any)", "int"),
    ("median($int)", "float"),
    ("median($float)", "float"),
    ("median($money)", "rough"),
    ("quantile($int, 0.95)", "real"),
    ("quantile($money, 0.3)", "real"),
    ("quantile($float, 0.25)", "real"),
    ("stddev($int)", "rough"),
    ("stddev($float)", "rough"),
    ("variance($int)", "rough"),
    ("corr($int, $float)", "rough"),
    ("sum(distinct $int)", "int"),
    ("sum(distinct $float) where $bool", "float"),
    ("mean(distinct $money)", "rough"),
    ("count(distinct $scalar) where $bool", "int"),
    ("collect(distinct $any)", "list"),
    ("collect(distinct $int order by $scalar)", "ints"),
    ("collect($int order by 6 // $int1) where $int1 != 0", "ints"),
    ("collect($int)", "ints"),
    ("collect($text order by $scalar desc)", "texts"),
    ("collect($int order by $scalar, $scalar desc)", "ints"),
    ("collect($int order by $scalar desc nulls first)", "ints"),
    ("last($int order by $scalar nulls first)", "int"),
    ("collect($scalar)", "list"),
    ("collect($any)", "list"),
    ("last_taken(collect($int order by $scalar))", "int"),
    ("seen(SITE, count())", "int"),
]
# The total may fit where a partial sum does not, or may not fit at all.
_OVERFLOWING = [("sum($big)", "big"), ("sum($big)", "big"), ("sum($wide)", "wide")]
_POSITIONAL = [
    *[("row_number()", "nonzero"), ("rank()", "nonzero"), ("running_sum($int)", "int")] * 2,
    ("running_sum($float)", "float"),
    ("running_sum($money)", "decimal"),
    ("$int1 - coalesce(previous($int1), 0)", "int"),
    ("previous(row_number())", "int"),
    ("dense_rank()", "nonzero"),
    ("ntile(3)", "nonzero"),
    ("percent_rank()", "real"),
    ("cume_dist()", "real"),
    ("previous($int, 2)", "int"),
    ("next($text, 3)", "text"),
    ("next($int, 0)", "int"),
]


def aggregate(script, columns, *, splittable=False, in_window=False):
    """An expression and its sort."""
    expressions = Expressions(script, columns)
    choices = _SPLITTABLE + _WHOLE * (not splittable) + _POSITIONAL * 2 * in_window
    if script.is_risky or script.chance(0.3):
        choices = choices + _OVERFLOWING * 2
    for name in script.some(expressions.names("scalar"), 2, 2):
        functions = ["min", "max", *["previous", "next", "fill_forward"] * 2 * in_window]
        choices = choices + [(f"{function}({quoted(name)})", columns[name]) for function in functions]
    while True:
        template, sort = script.random.choice(choices)
        holes = expressions.holes(template)
        if script.allows(template) and (not holes or holes[0] in columns.values() or holes[0] in _EASY):
            value = expressions.fill(template, script.weighted({1: 3, 2: 1}))
            # A condition that guards sort keys may not call an impure function.
            if "order by" not in template or "seen" not in value.partition(") where ")[2]:
                return value, UNGUARDED.get(sort, sort)


_EASY = ("any", "scalar", "bool", "int")


def aggregate_lines(script, columns, results, taken=(), *, least=1, splittable=False):
    """The body of a reduce. It adds to `results`, which starts as the keys, and uses no name in `taken`."""
    keys = dict(results)
    lines = []
    for _ in range(script.random.randint(least, 3)):
        value, sort = aggregate(script, columns, splittable=splittable)
        if sort == "int" and script.chance(0.1):
            value = f"({value}) + {Expressions(script, keys).of('int')}"
        name = script.new_column(results, taken)
        results[name] = sort
        lines.append(f"{quoted(name)} = {value}")
    return lines
