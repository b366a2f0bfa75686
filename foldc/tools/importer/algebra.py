"""Builders of relations, which work out the columns that each hands on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from foldc.plan.expressions import Column
from foldc.tools.importer.conditions import can_fail, connected, is_constant, key_pair, reads_only
from foldc.tools.importer.relations import (
    Assert,
    Assignment,
    Compute,
    Explode,
    Filter,
    Join,
    Lookup,
    Miss,
    Named,
    Project,
    Read,
    Reduce,
    Relation,
    SetOperation,
    Values,
    Window,
)
from foldc.tools.importer.terms import (
    SortTerm,
    Term,
    aggregate,
    call,
    columns_in,
    constant,
    conversion,
    new_column,
    reference,
    substituted,
)

ROW_NUMBER = aggregate("row_number", in_window=True)


def copy_of(column: Column, name: str = "") -> Column:
    return new_column(name or column.name, column.type)


def name_for(term: Term) -> str:
    """A name for a value that the SQL gave none, such as `sum_price`."""
    column = [column.name for column in columns_in(term)][:1]
    is_call = term.function.isidentifier() and term.function not in ("if", "and", "or", "not")
    return "_".join([term.function, *column] if is_call else column if term.column else [*column, "value"])


def with_columns(term: Term, columns: dict[Column, Column]) -> Term:
    return substituted(term, {reference(old): reference(new) for old, new in columns.items()})


def commented(relation: Relation, comments: Sequence[str]) -> Relation:
    """For a relation that nothing takes yet."""
    return replace(relation, comments=(*relation.comments, *comments)) if comments else relation


def with_next_comments(relation: Relation, comments: Sequence[str]) -> Relation:
    """With comments for the step that comes next. Others may take the relation too."""
    return commented(projected(relation, relation.columns, relation.columns), comments) if comments else relation


def named(relation: Relation, name: str) -> Relation:
    return Named((relation,), relation.columns, name)


def one_row() -> Relation:
    """What a query without FROM starts from."""
    one = constant(1)
    return Values((), (new_column("one", one.type),), ((one,),))


def projected(relation: Relation, sources: Iterable[Column], columns: Iterable[Column], alias: str = "") -> Relation:
    return Project((relation,), tuple(columns), tuple(sources), alias)


def copied(relation: Relation, copies: Sequence[tuple[Column, Column]]) -> Relation:
    """With more columns, given as pairs of the new one and its source."""
    if not copies:
        return relation
    columns, sources = zip(*copies, strict=True)
    return projected(relation, (*relation.columns, *sources), (*relation.columns, *columns))


def filtered(relation: Relation, conditions: Iterable[Term]) -> Relation:
    for condition in conditions:
        early = None if can_fail(condition) else _filtered_at_read(relation, condition)
        relation = early or Filter((relation,), relation.columns, condition)
    return relation


def _filtered_at_read(relation: Relation, condition: Term) -> Relation | None:
    """With the filter before a table's columns are converted, if they are. Only there can it prune partitions."""
    match relation:
        case Compute(inputs=(rows,)) if _is_read(rows) and reads_only(condition, rows.columns):
            return replace(relation, inputs=(Filter((rows,), rows.columns, condition),))
        case Project():
            condition = with_columns(condition, dict(zip(relation.columns, relation.sources, strict=True)))
        case _ if not isinstance(relation, Filter):
            return None
    below = _filtered_at_read(relation.inputs[0], condition)
    return below and replace(relation, inputs=(below,))


def _is_read(relation: Relation) -> bool:
    return isinstance(relation, Read) or (isinstance(relation, Filter) and _is_read(relation.inputs[0]))


def asserted(relation: Relation, condition: Term) -> Relation:
    return Assert((relation,), relation.columns, (condition,))


def computed(relation: Relation, values: Sequence[Assignment]) -> Relation:
    if not values:
        return relation
    return Compute((relation,), (*relation.columns, *(column for column, _ in values)), tuple(values))


def column_for(term: Term, name: str, relation: Relation) -> Column:
    """The term itself if it is one of the relation's columns, and otherwise a new column."""
    return term.column if term.column and term.column in relation.columns else new_column(name, term.type)


def as_columns(relation: Relation, terms: Sequence[Term], names: Sequence[str] = ()) -> tuple[Relation, list[Column]]:
    """A column for each term, computed unless the term is one."""
    wishes = names or [name_for(term) for term in terms]
    made: dict[Term, Column] = {}
    columns, values = [], []
    for term, name in zip(terms, wishes, strict=True):
        # A constant reads better written out again than copied.
        if term not in made or is_constant(term):
            made[term] = column_for(term, name, relation)
            values += [] if made[term] == term.column else [(made[term], term)]
        columns.append(made[term])
    return computed(relation, values), columns


def selected(relation: Relation, terms: Sequence[Term], names: Sequence[str]) -> Relation:
    """With just a new column for each term."""
    columns = [new_column(name, term.type) for name, term in zip(names, terms, strict=True)]
    return projected(*as_columns(relation, terms, names), columns)


def exploded(relation: Relation, items: Term, item: Column, position: Column | None, keeps_empty: bool) -> Relation:
    added = (position, item) if position else (item,)
    return Explode((relation,), (*relation.columns, *added), items, item, position, keeps_empty)


def kept(columns: Iterable[Column]) -> list[Assignment]:
    """Columns as keys of a reduce."""
    return [(column, reference(column)) for column in dict.fromkeys(columns)]


def reduced(relation: Relation, keys: Sequence[Assignment], results: Sequence[Assignment] = ()) -> Reduce:
    return Reduce((relation,), tuple(column for column, _ in (*keys, *results)), tuple(keys), tuple(results))


def windowed(
    relation: Relation, keys: Sequence[Column], order: Sequence[SortTerm], values: Sequence[Assignment]
) -> Relation:
    columns = (*relation.columns, *(column for column, _ in values))
    return Window((relation,), columns, tuple(dict.fromkeys(keys)), tuple(order), tuple(values))


def numbered(relation: Relation, keys: Sequence[Column], order: Sequence[SortTerm]) -> tuple[Relation, Column]:
    """With each row's position in its key, from 1."""
    position = new_column("position", ROW_NUMBER.type)
    return windowed(relation, keys, order, [(position, ROW_NUMBER)]), position


def first_rows(
    relation: Relation, keys: Sequence[Column], order: Sequence[SortTerm], limit: int | None, offset: int = 0
) -> Relation:
    """The rows of each key that a LIMIT and OFFSET keep."""
    if limit is not None:
        relation = Window((relation,), relation.columns, tuple(dict.fromkeys(keys)), tuple(order), (), limit + offset)
    if offset:
        relation, position = numbered(relation, keys, order)
        relation = filtered(relation, [call(">", reference(position), constant(offset))])
    return relation


def combined(word: Literal["union", "intersect", "except"], first: Relation, *others: Relation) -> Relation:
    for other in others:
        if word == "union" and isinstance(first, Values) and isinstance(other, Values):
            first = commented(replace(first, rows=first.rows + other.rows), other.comments)
        else:
            first = SetOperation((first, other), tuple(map(copy_of, first.columns)), word)
    return first


def joined(
    left: Relation,
    right: Relation,
    conditions: Sequence[Term],
    miss: Miss,
    *,
    as_of: bool = False,
    comments: Sequence[str] = (),
) -> Relation:
    """A join as in SQL, which keeps the keys of both sides. Where the language's would lose one, it is on a copy."""
    pairs, rest = _keys_and_rest(left, right, conditions)
    if miss == "both":
        pairs = [(_widened(mine, theirs), theirs) for mine, theirs in pairs]
    left, right, keys = _key_columns(left, right, pairs)
    restored, left_copies, right_copies = [], [], []
    for index, (mine, theirs) in enumerate(keys):
        if miss == "drop" and mine.type == theirs.type:
            restored.append((theirs, mine))
        elif miss not in ("semi", "anti"):
            key = copy_of(mine, f"either_{mine.name}") if miss == "both" else mine
            keys[index] = (key, copy_of(theirs, key.name))
            left_copies += [(key, mine)] if miss == "both" else []
            right_copies.append((keys[index][1], theirs))
    left, right = copied(left, left_copies), copied(right, right_copies)
    added = () if miss in ("semi", "anti") else _without_keys(right, keys)
    condition = connected("and", rest) if rest else None
    join = Join((left, right), (*left.columns, *added), tuple(keys), miss, condition, as_of, comments=tuple(comments))
    return copied(join, restored)


def looked_up(left: Relation, right: Relation, pairs: Sequence[tuple[Term, Term]] = ()) -> Relation:
    """With the columns of the one row of `right` that has the same keys, or else nulls."""
    left, right, keys = _key_columns(left, right, pairs)
    return Lookup((left, right), (*left.columns, *_without_keys(right, keys)), tuple(keys))


def moved(relation: Relation, rows: Relation) -> Relation:
    """The same step on other rows. It must be one that hands on all the columns of its first input."""
    added = [column for column in relation.columns if column not in relation.inputs[0].columns]
    return replace(relation, inputs=(rows, *relation.inputs[1:]), columns=(*rows.columns, *added))


def _widened(key: Term, other: Term) -> Term:
    """A number in a type that holds the other too."""
    type = call("coalesce", key, other).type
    return conversion(key, type) if type != key.type and type.kind in ("decimal", "float") else key


def _without_keys(right: Relation, keys: Sequence[tuple[Column, Column]]) -> list[Column]:
    dropped = {theirs for _, theirs in keys}
    return [column for column in right.columns if column not in dropped]


def _keys_and_rest(
    left: Relation, right: Relation, conditions: Sequence[Term]
) -> tuple[list[tuple[Term, Term]], list[Term]]:
    pairs: list[tuple[Term, Term]] = []
    rest = []
    for condition in conditions:
        pair = key_pair(condition, left.columns, right.columns)
        if pair and not any(pair[0] == mine or pair[1] == theirs for mine, theirs in pairs):
            pairs.append(pair)
        elif pair not in pairs:
            rest.append(condition)
    return pairs, rest


def _key_columns(
    left: Relation, right: Relation, pairs: Sequence[tuple[Term, Term]]
) -> tuple[Relation, Relation, list[tuple[Column, Column]]]:
    # A computed key takes the name of the column that it meets, so that the join names it once.
    names = [name_for(theirs if theirs.column else mine) for mine, theirs in pairs]
    names = [name if mine.column or theirs.column else "key" for name, (mine, theirs) in zip(names, pairs, strict=True)]
    left, left_keys = as_columns(left, [mine for mine, _ in pairs], names)
    right, right_keys = as_columns(right, [theirs for _, theirs in pairs], names)
    return left, right, list(zip(left_keys, right_keys, strict=True))
