"""Checks what `lookup`, `exists` and `join` share: keys, added columns and `else`."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from foldc.check.expressions import reference
from foldc.check.rows import Rows, all_valid
from foldc.check.scope import Scope
from foldc.hints import Replacement
from foldc.plan.expressions import Column, Expression
from foldc.plan.operations import Mismatch, apply, unify
from foldc.plan.steps import Origin
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.spellings import as_written
from foldc.syntax.suggestions import quoted

Word = TypeVar("Word", bound=str)


class Match(NamedTuple):
    dataset: tree.Name
    rows: Rows
    # Converted to one type, pair by pair.
    mine: tuple[Expression, ...]
    theirs: tuple[Expression, ...]
    # The dataset's columns that are not keys.
    values: tuple[Column, ...]
    has_errors: bool
    pairs: Sequence[tree.Pair]


def match_keys(scope: Scope, rows: Rows, dataset: tree.Name, pairs: Sequence[tree.Pair]) -> Match:
    other = scope.dataset(dataset)
    keys: list[list[Expression]] = []
    for pair in pairs:
        left, right = pair.left.text, pair.right.text
        if not (rows.get(left) and other.get(right)) and rows.get(right) and other.get(left):
            message = f"these keys are in the wrong order: `{left}` is a column of `{dataset.text}`"
            hint = f"the key of these rows goes first: `{right} = {left}`"
            scope.state.error(pair.span, message, hint, scope.state.swapped(pair.left.span, pair.right.span))
            continue
        mine, theirs = scope.column(rows, pair.left), scope.column(other, pair.right, dataset)
        if both := all_valid([reference(mine), reference(theirs)]):
            try:
                apply("==", both)
                keys.append(unify(both))
            except Mismatch:
                scope.state.error(
                    pair.span,
                    f"key `{mine.name}` is {mine.type}, but `{theirs.name}` in `{dataset.text}` is {theirs.type}",
                    "convert one of them first, with `set`",
                )
    key_names = {pair.right.text for pair in pairs}
    values = tuple(column for column in other.columns if column.name not in key_names)
    mine_keys, their_keys = tuple(key[0] for key in keys), tuple(key[1] for key in keys)
    return Match(dataset, other, mine_keys, their_keys, values, len(keys) < len(pairs), pairs)


def _dropped_key_error(match: Match, pair: tree.Pair) -> tuple[str, str]:
    reason = f"it is a key of `{match.dataset.text}` on line {pair.span.line}, and keys are not added"
    hint = f"use `{pair.left.text}`, which it was matched with"
    return f"no column `{pair.right.text}`: {reason}", Replacement.of(pair.right.text, as_written(pair.left.text), hint)


def add_values(scope: Scope, rows: Rows, match: Match) -> tuple[tuple[Column, Column], ...]:
    """Add the dataset's other columns to `rows`. Gives each new column with the one that fills it."""
    # Rows that may have other columns may also have one of a key's name.
    if rows.complete:
        renamed = (pair for pair in match.pairs if pair.left.text != pair.right.text)
        rows.absent = {**rows.absent, **{pair.right.text: _dropped_key_error(match, pair) for pair in renamed}}
    rows.complete &= match.rows.complete and not match.has_errors
    clashes = [column.name for column in match.values if rows.get_any_case(column.name)]
    # After a misspelt key, the column that was meant would clash.
    if clashes and not match.has_errors:
        scope.state.error(
            match.dataset.span,
            f"`{match.dataset.text}` would add {quoted(clashes)}, which the rows already have",
            "rename or drop it on one side first, or make it a key",
        )
    added = [(scope.state.column(theirs.name, theirs.type), theirs) for theirs in match.values]
    for column, theirs in added:
        scope.state.host.on_definition(column, theirs)
        if not rows.get_any_case(column.name):
            rows.put(column)
        elif not rows.get(column.name):
            rows.complete = False
    return tuple(added)


def table_for(scope: Scope, match: Match, values: tuple[Column, ...], span: Span) -> int:
    return scope.state.table(Origin(match.rows.name or match.dataset.text, span), match.rows.node, match.theirs, values)


def on_miss(scope: Scope, written: tree.Name | None, choices: Sequence[Word]) -> Word:
    """The word after `else`, or the last choice if there is none."""
    for choice in choices:
        if written and written.text == choice:
            return choice
    if written:
        scope.state.error(written.span, f"`else {written.text}` is not possible here", f"write {quoted(choices, 'or')}")
    return choices[-1]
