"""An `intersect` or `except` drops rows by a semi-join before it groups them, and so groups only those it keeps.

    union T -> reduce by k -> filter on the sides of each group      becomes      exists T on k -> reduce by k

The join's keys make nulls equal. It leaves a union that something else takes too.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from foldc.passes.notes import Log
from foldc.plan.dataflow import needed_before
from foldc.plan.editing import Draft
from foldc.plan.expressions import TRUE, Expression, Literal, Ref
from foldc.plan.nodes import ConditionalJoin, Map, Reduce, Union
from foldc.plan.operations import apply, pair
from foldc.plan.set_operations import SIDE_AGGREGATES, SIDES, side_test
from foldc.plan.steps import Filter, is_plain_key
from foldc.planner.planning import Planning

# Any value of each kind will do.
_STAND_INS = {
    "text": "", "int": 0, "float": 0.0, "decimal": Decimal(0), "bool": False,
    "date": date(2000, 1, 1), "timestamp": datetime(2000, 1, 1),
}  # fmt: skip


def semi_join_sets(planning: Planning, log: Log) -> None:
    with planning.editing() as draft:
        for union in draft.each(Union):
            match draft.consumers(union):
                case [Reduce() as groups] if draft.is_private(groups):
                    (after,) = draft.consumers(groups)
                    if isinstance(after, Map) and (word := _operation_of(union, groups, after)):
                        _rewrite(draft, union, groups, after, word)
                        log.fired(after.origin.span, f"`{groups.origin.phase}` takes only the rows that a join keeps")


def _operation_of(union: Union, groups: Reduce, after: Map) -> str | None:
    """The set operation that the three nodes are, if nothing but its test reads the aggregates."""
    side = next((column for column, values in union.merged if values == SIDES), None)
    keys = {key.column for key in groups.keys if is_plain_key(key) and key.column != side}
    if not (side and keys and after.steps) or len(keys) < len(groups.keys) or groups.results or groups.partial:
        return None
    test, *rest = after.steps
    if not isinstance(test, Filter) or not keys.issuperset(needed_before(rest, after.columns)):
        return None
    found = [(each.function, each.argument) for each in groups.aggregates]
    for word, functions in SIDE_AGGREGATES.items():
        if found == [(each, Ref(side)) for each in functions] and test.condition == side_test(word, groups.aggregates):
            return word
    return None


def _rewrite(draft: Draft, union: Union, groups: Reduce, after: Map, word: str) -> None:
    values = dict(union.merged)
    pairs = [values[key.column] for key in groups.keys]
    draft.put(
        ConditionalJoin(
            id=union.id,
            origin=union.origin,
            inputs=union.inputs,
            columns=(),
            left_keys=_null_safe_keys(ours for ours, _ in pairs),
            right_keys=_null_safe_keys(theirs for _, theirs in pairs),
            added=(),
            miss="semi" if word == "intersect" else "anti",
            condition=TRUE,
        )
    )
    keys = tuple(replace(key, value=values[key.column][0]) for key in groups.keys)
    draft.put(replace(groups, keys=keys, aggregates=()))
    draft.put(replace(after, steps=after.steps[1:]))


def _null_safe_keys(values: Iterable[Expression]) -> tuple[Expression, ...]:
    """Join keys that are never null, and that match where each of the values is equal, or null on both sides."""
    keys: list[Expression] = []
    for value in values:
        if value.type.kind in _STAND_INS:
            stand_in = Literal(_STAND_INS[value.type.kind], value.type)
            keys += [apply("is null", [value]), apply("coalesce", [value, stand_in])]
        else:
            keys.append(pair(TRUE, value))
    return tuple(keys)
