"""Checks `join`, and `exists ... where`, which becomes a semi-join or an anti-join."""

from dataclasses import replace
from typing import Any

from foldc.check.expressions import Expressions, reference
from foldc.check.matching import Match, add_values, match_keys, on_miss
from foldc.check.rows import Rows, all_valid
from foldc.check.scope import Scope
from foldc.model.pushdown import MIRRORED
from foldc.model.types import BOOL
from foldc.plan.expressions import Call, Column, Expression, Literal, Ref, can_fail, columns_in, impure_call, substitute
from foldc.plan.nodes import ConditionalJoin, Join
from foldc.plan.operations import Mismatch, apply
from foldc.plan.ranges import conjuncts, side_of
from foldc.plan.steps import Origin
from foldc.syntax import tree

Added = tuple[tuple[Column, Column], ...]
# Stands for a condition whose error has been reported.
_NO_CONDITION = Literal(True, BOOL)


def check_join(scope: Scope, rows: Rows, phase: tree.Join) -> Rows:
    state = scope.state
    origin = state.origin(phase.name, "join", phase.span)
    state.charge(phase.span, parts=len(phase.matches))
    match = match_keys(scope, rows, phase.dataset, phase.matches)
    as_of = isinstance(phase.condition, tree.AsOf)
    if not (phase.matches or phase.condition):
        hint = "add `on KEY` or `where CONDITION`; to add a one-row dataset, use `lookup`"
        state.error(phase.span, "a `join` needs keys", hint)
        match = match._replace(has_errors=True)
    elif not phase.miss:
        hint = "add `else drop` (inner), `else null` (left outer) or `else both` (full outer)"
        hint = "add `else drop` or `else null`" if as_of else hint
        state.error(phase.span, "a `join` must say what becomes of rows with no match", hint)
    miss = on_miss(scope, phase.miss, ("drop", "null") if as_of else ("drop", "null", "both"))
    if phase.miss and miss == phase.miss.text == "both" and not match.has_errors:
        _check_keys_hold_both(scope, rows, match)
    joined = rows.copy()
    added = add_values(scope, joined, match)
    inputs, keys = (rows.node, match.rows.node), {"left_keys": match.mine, "right_keys": match.theirs, "miss": miss}
    if isinstance(phase.condition, tree.AsOf):
        condition = _as_of_condition(scope, rows, match, added, phase.condition)
        return state.add(ConditionalJoin, origin, inputs, joined, added=added, condition=condition, as_of=True, **keys)
    if phase.condition:
        condition, added = _condition(scope, joined, match, added, phase.condition)
        return _add(scope, origin, inputs, joined, added=added, condition=condition, **keys)
    return state.add(Join, origin, inputs, joined, added=added, **keys)


def check_exists_where(scope: Scope, rows: Rows, step: tree.Exists, origin: Origin) -> Rows:
    assert step.condition is not None
    match = match_keys(scope, rows, step.dataset, step.matches)
    condition, added = _condition(scope, rows, match, (), step.condition)
    inputs, miss = (rows.node, match.rows.node), "anti" if step.negated else "semi"
    keys = {"left_keys": match.mine, "right_keys": match.theirs}
    return _add(scope, origin, inputs, rows, added=added, condition=condition, miss=miss, **keys)


def _add(scope: Scope, origin: Origin, inputs: tuple[int, int], rows: Rows, **fields: Any) -> Rows:
    """Add a join in which each `==` between the two sides is a key as well, so that it need not try every pair."""
    result = scope.state.add(ConditionalJoin, origin, inputs, rows, **fields)
    join = scope.state.nodes[result.node]
    assert isinstance(join, ConditionalJoin)
    theirs = {ours: Ref(source) for ours, source in join.added}
    for test in () if join.miss == "both" or impure_call(join.condition) else conjuncts(join.condition):
        if isinstance(test, Call) and test.function.name == "==" and not can_fail(test):
            sides = {side_of(value, join): value for value in test.arguments}
            if sides.keys() == {"left", "right"}:
                right_keys = (*join.right_keys, substitute(sides["right"], theirs))
                join = replace(join, left_keys=(*join.left_keys, sides["left"]), right_keys=right_keys)
    scope.state.nodes[join.id] = join
    return result


def _check_keys_hold_both(scope: Scope, rows: Rows, match: Match) -> None:
    """In a full outer join, the left key columns must be able to hold an unmatched right row's keys."""
    scope.columns(rows, [pair.left for pair in match.pairs])
    for pair, key in zip(match.pairs, match.mine, strict=True):
        if not isinstance(key, Ref):
            message = f"with `else both`, key `{pair.left.text}` must be {key.type} to hold the other side's values"
            scope.state.error(pair.span, message, "convert it first, with `set`")


def _condition(
    scope: Scope, rows: Rows, match: Match, added: Added, written: tree.Expression
) -> tuple[Expression, Added]:
    """The condition, and `added` with the other columns of the dataset that it reads."""
    state, seen, absent = scope.state, rows.copy(), dict(rows.absent)
    seen.complete &= match.rows.complete and not match.has_errors
    shared_keys = {pair.left.text for pair in match.pairs if pair.left.text == pair.right.text}
    already_added = {theirs for _, theirs in added}
    others = []
    for theirs in match.rows.columns:
        if theirs in already_added or theirs.name in shared_keys:
            continue
        if ours := seen.get_any_case(theirs.name):
            seen.remove(ours)
            reason = f"both these rows and `{match.dataset.text}` have a column `{theirs.name}`"
            absent |= dict.fromkeys((ours.name, theirs.name), (reason, "rename it on one side first"))
        else:
            others.append((state.column(theirs.name, theirs.type), theirs))
            state.host.on_definition(*others[-1])
            seen.put(others[-1][0])
    seen.absent = absent
    condition = Expressions(scope, seen).of_type(written, BOOL, "the condition after `where`") or _NO_CONDITION
    read = columns_in(condition)
    return condition, (*added, *(pair for pair in others if pair[0] in read))


def _as_of_condition(scope: Scope, rows: Rows, match: Match, added: Added, written: tree.AsOf) -> Expression:
    state, dataset, left, right = scope.state, match.dataset.text, written.mine.text, written.theirs.text
    if not (rows.get(left) and match.rows.get(right)) and rows.get(right) and match.rows.get(left):
        hint = f"the column of these rows goes first: `asof {right} {MIRRORED[written.operator]} {left}`"
        state.error(written.span, f"these columns are in the wrong order: `{left}` is in `{dataset}`", hint)
        return _NO_CONDITION
    mine, theirs = scope.column(rows, written.mine), scope.column(match.rows, written.theirs, match.dataset)
    ours = next((column for column, source in added if source == theirs), None)
    if ours is None and reference(theirs):
        state.error(written.theirs.span, f"`{right}` is a key, so it cannot also be what `asof` compares")
    if not (values := all_valid([reference(mine), reference(ours) if ours else None])):
        return _NO_CONDITION
    try:
        return apply(written.operator, values)
    except Mismatch:
        message = f"`{left}` is {mine.type}, but `{right}` in `{dataset}` is {theirs.type}"
        state.error(written.span, message, "convert one of them first, with `set`")
        return _NO_CONDITION
