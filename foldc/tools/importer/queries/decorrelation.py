"""Turns a subquery that reads the columns of an outer row into a relation to join with.

Conditions on outer columns are pulled up to the top, where they become the join's:

    reduce { n = count() } over filter u.k == t.k over u    becomes    reduce by u.k { n = count() } over u, on t.k

Where one cannot pass a phase, as `u.k < t.k` cannot pass that reduce, the rows below are joined with the *domain*:
the distinct values of the outer columns. From there up they hold those columns themselves, as further keys.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from foldc.plan.expressions import Column
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import can_fail, conjuncts, is_same, key_pair, null_safe_key
from foldc.tools.importer.queries.properties import free_columns, terms_of
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import (
    Assignment,
    Filter,
    Join,
    Lookup,
    Miss,
    Project,
    Reduce,
    Relation,
    Repeat,
    SetOperation,
    Values,
    Window,
)
from foldc.tools.importer.terms import (
    Term,
    call,
    columns_in,
    constant,
    is_aggregate,
    new_column,
    parts,
    reference,
    substituted,
)

_COUNTS = ("count", "count_if", "count_distinct")


class _Lifted(NamedTuple):
    """A relation that reads no outer row. The rows for an outer row are those that meet the conditions."""

    relation: Relation
    conditions: Sequence[Term] = ()


def join_subquery(
    outer: Relation,
    inner: Relation,
    conditions: Sequence[Term],
    miss: Miss,
    node: exp.Expr,
    comments: Sequence[str],
) -> Relation:
    decorrelation = _Decorrelation(outer, inner, node)
    relation, lifted = decorrelation.detached(decorrelation.lift(inner))
    return algebra.joined(outer, relation, [*lifted, *conditions], miss, comments=comments)


def join_totals(outer: Relation, totals: Reduce, name: str, node: exp.Expr) -> Relation:
    """With the results of a reduce that has no keys, for each outer row."""
    return _Decorrelation(outer, totals, node).with_totals(outer, totals, name)


def bare_aggregates(reduce: Reduce) -> tuple[Reduce, list[Assignment]]:
    """A reduce without keys, as one of aggregates alone, and the results that are left to compute from them."""
    columns = {term: column for column, term in reversed(reduce.results) if is_aggregate(term)}
    for part in filter(is_aggregate, parts(*terms_of(reduce))):
        columns.setdefault(part, new_column(algebra.name_for(part), part.type))
    references = {term: reference(column) for term, column in columns.items()}
    rest = [(column, substituted(term, references)) for column, term in reduce.results if columns.get(term) != column]
    bare = algebra.reduced(reduce.inputs[0], (), [(column, term) for term, column in columns.items()])
    return replace(bare, comments=reduce.comments), rest


def _over_no_rows(aggregate: Term) -> Term | None:
    """Its value there, unless that is null."""
    if aggregate.function == "collect":
        return call("list")
    return constant(0) if aggregate.function in _COUNTS else None


class _Decorrelation:
    def __init__(self, outer: Relation, inner: Relation, node: exp.Expr) -> None:
        self._columns = [column for column in free_columns(inner) if column in outer.columns]
        self._domain = algebra.reduced(outer, algebra.kept(self._columns))
        self._node = node

    def lift(self, relation: Relation) -> _Lifted:
        if not self._is_correlated(relation):
            return _Lifted(relation)
        match relation:
            case Filter():
                return self._lift_filter(relation)
            case Project():
                return self._lift_project(relation)
            case Join() | Lookup():
                return self._lift_join(relation)
            case Reduce(keys=()):
                return _Lifted(self.with_totals(self._domain, relation, "totals"))
            case Reduce() | Window():
                return self._lift_by_keys(relation)
            case SetOperation():
                sides = [self._bound_with(self.lift(side), side.columns) for side in relation.inputs]
                return _Lifted(replace(relation, inputs=tuple(sides), columns=(*relation.columns, *self._columns)))
            case Values():
                return self._lift_values(relation)
            case Repeat():
                raise self._refusal("a recursive CTE")
        below = self._lift_input(relation)
        return _Lifted(algebra.moved(relation, below.relation), below.conditions)

    def detached(self, lifted: _Lifted) -> _Lifted:
        """With none of the outer columns' ids, so that it can meet the outer rows."""
        if not self._is_bound(lifted.relation):
            return lifted
        copies = {column: algebra.copy_of(column) for column in self._columns}
        columns = lifted.relation.columns
        relation = algebra.projected(lifted.relation, columns, [copies.get(column, column) for column in columns])
        same = [is_same(reference(old), reference(new)) for old, new in copies.items()]
        return _Lifted(relation, same)

    def with_totals(self, rows: Relation, totals: Reduce, name: str) -> Relation:
        bare, rest = bare_aggregates(totals)
        below, keys = self._keyed(self._lift_input(bare))
        found = {column: algebra.copy_of(column) for column, term in bare.results if keys and _over_no_rows(term)}
        results = [(found.get(column, column), term) for column, term in bare.results]
        grouped = algebra.commented(algebra.reduced(below.relation, algebra.kept(keys), results), totals.comments)
        table, conditions = self.detached(_Lifted(algebra.named(grouped, name), below.conditions))
        pairs = [pair for each in conditions if (pair := key_pair(each, rows.columns, table.columns))]
        filled = {
            column: call("coalesce", reference(found[column]), empty)
            for column, term in bare.results
            if column in found and (empty := _over_no_rows(term))
        }
        inlined = {reference(column): term for column, term in filled.items()}
        values = [*filled.items(), *((column, substituted(term, inlined)) for column, term in rest)]
        return algebra.computed(algebra.looked_up(rows, table, pairs), values)

    def _is_correlated(self, relation: Relation) -> bool:
        return any(column in self._columns for column in free_columns(relation))

    def _reads_outer(self, *terms: Term) -> bool:
        return any(column in self._columns for column in columns_in(*terms))

    def _is_bound(self, relation: Relation) -> bool:
        """Whether it has been joined with the domain."""
        return any(column in self._columns for column in relation.columns)

    def _bound(self, lifted: _Lifted) -> Relation:
        if self._is_bound(lifted.relation):
            return lifted.relation
        return algebra.joined(lifted.relation, self._domain, lifted.conditions, "drop")

    def _bound_with(self, lifted: _Lifted, columns: Sequence[Column]) -> Relation:
        """With just these columns, and then the outer ones."""
        return algebra.projected(self._bound(lifted), (*columns, *self._columns), (*columns, *self._columns))

    def _must_wait(self, terms: Sequence[Term], below: _Lifted) -> bool:
        """Whether the terms need the outer row: for its columns, or to be kept from rows that it does not match."""
        return self._reads_outer(*terms) or (bool(below.conditions) and can_fail(*terms))

    def _lift_input(self, relation: Relation) -> _Lifted:
        below = self.lift(relation.inputs[0])
        return _Lifted(self._bound(below)) if self._must_wait(terms_of(relation), below) else below

    def _keyed(self, lifted: _Lifted) -> tuple[_Lifted, list[Column]]:
        """With columns that tell the rows of one outer row from those of another."""
        found = [key_pair(each, self._columns, lifted.relation.columns) for each in lifted.conditions]
        pairs = [pair for pair in dict.fromkeys(found) if pair and pair[0].type.kind == pair[1].type.kind]
        are_plain_keys = len(set(found)) == len(dict(pairs)) == len({theirs for _, theirs in pairs})
        if self._is_bound(lifted.relation) or not are_plain_keys:
            return _Lifted(self._bound(lifted)), self._columns
        relation, keys = algebra.as_columns(lifted.relation, [theirs for _, theirs in pairs])
        conditions = [call("==", mine, reference(key)) for (mine, _), key in zip(pairs, keys, strict=True)]
        return _Lifted(relation, conditions), keys

    def _lift_filter(self, filter: Filter) -> _Lifted:
        lifted = self._filtered(self.lift(filter.inputs[0]), conjuncts(filter.condition))
        return _Lifted(algebra.with_next_comments(lifted.relation, filter.comments), lifted.conditions)

    def _filtered(self, lifted: _Lifted, conditions: Sequence[Term]) -> _Lifted:
        for condition in conditions:
            if self._must_wait([condition], lifted) and not self._is_bound(lifted.relation):
                lifted = _Lifted(lifted.relation, [*lifted.conditions, condition])
            else:
                lifted = _Lifted(algebra.filtered(lifted.relation, [condition]), lifted.conditions)
        return lifted

    def _lift_project(self, project: Project) -> _Lifted:
        below, conditions = self.lift(project.inputs[0])
        carried = {column: algebra.copy_of(column) for column in columns_in(*conditions) if column in below.columns}
        carried |= {column: column for column in self._columns if column in below.columns}
        columns, sources = (*project.columns, *carried.values()), (*project.sources, *carried)
        relation = replace(project, inputs=(below,), columns=columns, sources=sources)
        return _Lifted(relation, [algebra.with_columns(condition, carried) for condition in conditions])

    def _lift_by_keys(self, relation: Reduce | Window) -> _Lifted:
        below, keys = self._keyed(self._lift_input(relation))
        if isinstance(relation, Window):
            window = replace(relation, keys=tuple(dict.fromkeys((*keys, *relation.keys))))
            return _Lifted(algebra.moved(window, below.relation), below.conditions)
        if sum(len(run) for _, run in relation.subtotals) == len(relation.keys):
            raise self._refusal("a grand total")
        # Copies, since the subquery's own key may be rolled up.
        copies = {key: key if key in self._columns else algebra.copy_of(key) for key in keys}
        added = tuple((copy, reference(key)) for key, copy in copies.items())
        columns = (*copies.values(), *relation.columns)
        grouped = replace(relation, inputs=(below.relation,), columns=columns, keys=(*added, *relation.keys))
        return _Lifted(grouped, [algebra.with_columns(condition, copies) for condition in below.conditions])

    def _lift_join(self, join: Join | Lookup) -> _Lifted:
        if join.miss == "both":
            raise self._refusal("a full join")
        left, right = map(self.lift, join.inputs)
        is_inner = isinstance(join, Join) and join.miss == "drop" and not join.as_of
        if is_inner and not self._is_bound(left.relation) and not self._is_bound(right.relation):
            equal = [call("==", reference(mine), reference(theirs)) for mine, theirs in join.keys]
            both = _Lifted(algebra.joined(left.relation, right.relation, equal, "drop"))
            rest = [each for condition in terms_of(join) for each in conjuncts(condition)]
            return self._filtered(both._replace(conditions=[*left.conditions, *right.conditions]), rest)
        if not self._is_correlated(join.inputs[1]):
            left = _Lifted(self._bound(left)) if self._must_wait(terms_of(join), left) else left
            return _Lifted(algebra.moved(join, left.relation), left.conditions)
        values = [null_safe_key(reference(column)) for column in self._columns]
        mine, my_keys = algebra.as_columns(self._bound(left), values)
        theirs, their_keys = algebra.as_columns(self._bound(right), values)
        columns = (*join.inputs[1].columns, *their_keys)
        keys = (*join.keys, *zip(my_keys, their_keys, strict=True))
        keyed = replace(join, inputs=(join.inputs[0], algebra.projected(theirs, columns, columns)), keys=keys)
        return _Lifted(algebra.moved(keyed, mine))

    def _lift_values(self, values: Values) -> _Lifted:
        rows = [algebra.computed(self._domain, list(zip(values.columns, row, strict=True))) for row in values.rows]
        union = algebra.combined("union", *rows)
        return _Lifted(algebra.projected(union, union.columns, rows[0].columns))

    def _refusal(self, what: str) -> Refusal:
        return Refusal(self._node, f"{what} cannot depend on an outer query", "write it as a CTE, and join with that")
