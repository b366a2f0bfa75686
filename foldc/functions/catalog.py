"""All built-ins, by name. A new module of functions is added to `SECTIONS`."""

from foldc.functions import (
    aggregates,
    arithmetic,
    comparisons,
    conversions,
    distinct_aggregates,
    inlined,
    internal,
    json_paths,
    lists,
    mathematics,
    partial_aggregates,
    patterns,
    texts,
    times,
    trigonometry,
    windows,
    zones,
)
from foldc.functions.definition import DECLARED, DECLARED_AGGREGATORS, Builtin

# In the order of the manual, where each module's docstring opens a section. Overloads are tried in this order too.
SECTIONS = (
    arithmetic,
    comparisons,
    conversions,
    mathematics,
    trigonometry,
    texts,
    patterns,
    json_paths,
    times,
    zones,
    lists,
    aggregates,
    windows,
)
_INTERNAL = (distinct_aggregates, partial_aggregates, internal, inlined)

# How the operators are written. The other built-ins are called by name.
OPERATORS = {
    **{sign: f"a {sign} b" for sign in ("+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">=")},
    "negate": "-x",
    "not": "not x",
    "between": "x between low and high",
    "in": "x in [a, b, ...]",
    "is null": "x is null",
    "is distinct": "a is distinct from b",
    "list": "[a, b, ...]",
    "index": "items[position]",
    "field": "record.name",
}


def _by_name() -> dict[str, list[Builtin]]:
    index = {module.__name__: number for number, module in enumerate((*SECTIONS, *_INTERNAL))}
    found: dict[str, list[Builtin]] = {}
    for overload in sorted(DECLARED, key=lambda overload: index[overload.python.__module__]):
        found.setdefault(overload.name, []).append(overload)
    return found


BUILTINS = _by_name()
AGGREGATORS = {aggregator.name: aggregator for aggregator in DECLARED_AGGREGATORS}
