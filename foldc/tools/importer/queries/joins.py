"""Translates each kind of JOIN. Inner ones only add to the graph, whose order is chosen later."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from foldc.model.pushdown import MIRRORED
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import can_fail, key_pair, reads_only
from foldc.tools.importer.queries.decorrelation import join_subquery
from foldc.tools.importer.queries.deferred import Deferred, Unnesting
from foldc.tools.importer.queries.expressions import Expressions
from foldc.tools.importer.queries.join_order import DependentJoin, JoinGraph, order_joins
from foldc.tools.importer.queries.nodes import comments_in, own_comments
from foldc.tools.importer.queries.properties import free_columns
from foldc.tools.importer.queries.scopes import Context, ScopeField, unknown_column
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Join, Miss, Project, Relation
from foldc.tools.importer.terms import SortTerm, Term, call, reference
from foldc.tools.importer.values import common, comparable

_METHODS = ("", "NATURAL", "ASOF")
_KINDS = ("", "INNER", "OUTER", "CROSS", "SEMI", "ANTI")


@dataclass
class Tables:
    """A FROM clause, or a part of one."""

    graph: JoinGraph = field(default_factory=JoinGraph)
    fields: list[ScopeField] = field(default_factory=list)
    # That of a subquery which stands alone. Engines keep it, and queries rely on that.
    order: tuple[SortTerm, ...] = ()
    # Set if this is just one table, which reads those before it.
    lateral: Relation | Unnesting | None = None

    def extend(self, other: Tables) -> None:
        self.order, self.lateral = ((), None) if self.fields else (other.order, other.lateral)
        self.graph.extend(other.graph)
        self.fields += other.fields

    def commented(self, comments: Sequence[str]) -> Tables:
        self.graph.tables[:1] = [algebra.commented(table, comments) for table in self.graph.tables[:1]]
        return self


class Joins:
    def __init__(self, context: Context, deferred: Deferred) -> None:
        self._context = context
        self._deferred = deferred

    def lateral(self, source: Relation | Unnesting, fields: list[ScopeField], node: exp.Expr) -> Tables:
        """A table that may read those before it."""
        if isinstance(source, Unnesting) and not self._deferred.needs(source.items):
            return Tables(JoinGraph([self._deferred.explode(algebra.one_row(), source)]), fields)
        dependent = (
            self._exploding(source) if isinstance(source, Unnesting) else self._joining(source, (), "drop", node)
        )
        return Tables(JoinGraph(dependents=[dependent]), fields, lateral=source)

    def join(self, left: Tables, right: Tables, node: exp.Join, before: list[ScopeField]) -> Tables:
        """`before` has the fields of tables further left, which DuckDB lets the ON read."""
        if node.method not in _METHODS or node.kind not in _KINDS:
            raise Refusal(node, f"a {node.method or node.kind} join is not supported", "join on keys")
        if self._context.is_postgres and (node.method == "ASOF" or node.kind in ("SEMI", "ANTI")):
            raise Refusal(node, "PostgreSQL has no such join", "give the right --dialect")
        shared = self._shared_fields(left, right, node)
        conditions = self._conditions([*left.fields, *right.fields], before, shared, node)
        merged = [theirs.term if node.side == "RIGHT" else mine.term for mine, theirs in shared]
        kept, other = left, right
        if node.side == "RIGHT":
            kept, other = Tables(JoinGraph([self._independent(right, left, node)]), right.fields), left
        if node.kind in ("SEMI", "ANTI"):
            self._add_dependent(kept, other, conditions, "semi" if node.kind == "SEMI" else "anti", node)
            first = [] if self._context.is_duckdb else [mine for mine, _ in shared]
            return Tables(kept.graph, list(dict.fromkeys([*first, *kept.fields])))
        if node.side == "FULL":
            relation = self._apply(self._relation(left), self._independent(right, left, node), conditions, "both", node)
            kept = Tables(JoinGraph([relation]))
            self._deferred.merged_keys |= _merged_keys(relation)
            merged = [
                call("coalesce", *common([mine.term, theirs.term], self._context.dialect, node))
                for mine, theirs in shared
            ]
            merged = [self._deferred.merged_keys.get(term, term) for term in merged]
        elif node.side or node.method == "ASOF":
            self._add_dependent(kept, other, conditions, "null" if node.side else "drop", node)
        else:
            kept.graph.extend(other.graph)
            kept.graph.conditions += conditions
        return Tables(kept.graph, self._joined_fields([*left.fields, *right.fields], shared, merged))

    def _relation(self, tables: Tables) -> Relation:
        return order_joins(tables.graph, self._deferred, self._context.estimator)

    def _independent(self, right: Tables, left: Tables, node: exp.Join) -> Relation:
        relation = self._relation(right)
        if self._deferred.needs(*map(reference, free_columns(relation))) & left.graph.columns:
            raise Refusal(node, f"a {node.side} join cannot be lateral", "use an inner or left join")
        return relation

    def _shared_fields(self, left: Tables, right: Tables, node: exp.Join) -> list[tuple[ScopeField, ScopeField]]:
        """The pairs that USING or NATURAL equates."""
        sides = [self._context.qualified((), side.fields) for side in (left, right)]
        names = node.args.get("using") or []
        if node.method == "NATURAL":
            names = [exp.to_identifier(each.name, quoted=True) for each in sides[0]]
            names = [name for name in names if self._context.called(name, sides[1])]
        pairs = []
        for name in names:
            mine, theirs = (self._context.called(name, side) for side in sides)
            if not mine or not theirs:
                raise unknown_column(name, sides[bool(mine)])
            if len(mine) > 1 or len(theirs) > 1:
                raise Refusal(node, f"`{name.name}` could be more than one column", "join with ON")
            pairs.append((mine[0], theirs[0]))
        return pairs

    def _conditions(
        self,
        fields: list[ScopeField],
        before: list[ScopeField],
        shared: Sequence[tuple[ScopeField, ScopeField]],
        node: exp.Join,
    ) -> list[Term]:
        dialect = self._context.dialect
        conditions = [call("==", *comparable([mine.term, theirs.term], dialect, node)) for mine, theirs in shared]
        if node.method == "ASOF" and conditions:
            conditions[-1] = call(">=", *conditions[-1].arguments)
        further = Expressions(self._context, self._deferred, before if self._context.is_duckdb else ())
        expressions = Expressions(further.inner_context(), self._deferred, fields)
        if node.args.get("on"):
            conditions += expressions.conditions(node, node.args["on"])
        else:
            self._deferred.note(conditions, own_comments(node) + comments_in(*node.args.get("using") or ()))
        expressions.per_row(conditions, node, "ON")
        return conditions

    def _joined_fields(
        self, fields: Sequence[ScopeField], shared: Sequence[tuple[ScopeField, ScopeField]], merged: Sequence[Term]
    ) -> list[ScopeField]:
        """In the order of `*`: DuckDB leaves a shared column in its place, and the others put it first."""
        replacements = {mine: ScopeField(mine.name, term) for (mine, _), term in zip(shared, merged, strict=True)}
        joined = [] if self._context.is_duckdb else list(replacements.values())
        for each in fields:
            if self._context.is_duckdb and each in replacements:
                joined.append(replacements[each])
            joined.append(replace(each, is_hidden=True) if any(each in pair for pair in shared) else each)
        return joined

    def _add_dependent(self, kept: Tables, other: Tables, conditions: list[Term], miss: Miss, node: exp.Join) -> None:
        if isinstance(other.lateral, Unnesting):
            if conditions or miss != "null":
                raise Refusal(node, "this join with UNNEST must be ON true", "filter the list before it is unnested")
            dependent = self._exploding(replace(other.lateral, keeps_empty=True))
        elif other.lateral:
            dependent = self._joining(other.lateral, conditions, miss, node)
        else:
            columns = set() if node.method == "ASOF" else other.graph.columns
            own = [each for each in conditions if self._deferred.needs(each) <= columns and not can_fail(each)]
            other.graph.conditions += own
            rest = [each for each in conditions if each not in own]
            dependent = self._joining(self._relation(other), rest, miss, node)
        kept.graph.dependents.append(dependent)

    def _exploding(self, unnesting: Unnesting) -> DependentJoin:
        needs = self._deferred.needs(unnesting.items)
        return DependentJoin(needs, unnesting.columns, lambda rows: self._deferred.explode(rows, unnesting))

    def _joining(self, right: Relation, conditions: Sequence[Term], miss: Miss, node: exp.Expr) -> DependentJoin:
        outer = list(map(reference, free_columns(right)))

        def apply(left: Relation) -> Relation:
            return self._apply(self._deferred.attach(left, *outer), right, conditions, miss, node)

        return DependentJoin(self._deferred.needs(*conditions, *outer) - set(right.columns), right.columns, apply)

    def _apply(
        self, left: Relation, right: Relation, conditions: Sequence[Term], miss: Miss, node: exp.Expr
    ) -> Relation:
        for column in self._deferred.reached(*conditions):
            needs = self._deferred.needs(reference(column))
            if needs.isdisjoint(right.columns):
                left = self._deferred.attach(left, reference(column))
            elif needs.isdisjoint(left.columns):
                right = self._deferred.attach(right, reference(column))
            else:
                raise Refusal(node, "a subquery in this ON reads both sides", "join its table to one side first")
        comments = self._deferred.take_comments(conditions)
        if node.args.get("method") == "ASOF":
            return _as_of(algebra.with_next_comments(left, comments), right, conditions, miss, node)
        return join_subquery(left, right, conditions, miss, node, comments)


def _merged_keys(join: Relation) -> dict[Term, Term]:
    """The keys of a full join, by the `coalesce` of both sides that each already is."""
    match join:
        case Join(inputs=(Project() as left, Project() as right), keys=keys):
            sources = {new: old for side in (left, right) for new, old in zip(side.columns, side.sources, strict=True)}
            pairs = {reference(mine): [reference(sources[mine]), reference(sources[theirs])] for mine, theirs in keys}
            same = {key: pair for key, pair in pairs.items() if pair[0].type == pair[1].type}
            return {call("coalesce", *order): key for key, pair in same.items() for order in (pair, pair[::-1])}
    return {}


def _as_of(left: Relation, right: Relation, conditions: Sequence[Term], miss: Miss, node: exp.Expr) -> Relation:
    keys = [each for each in conditions if key_pair(each, left.columns, right.columns)]
    match [each for each in conditions if each not in keys]:
        case [Term(operator, (mine, theirs))] if operator in ("<", "<=", ">", ">=") and miss in ("drop", "null"):
            if reads_only(mine, right.columns):
                operator, mine, theirs = MIRRORED[operator], theirs, mine
            if reads_only(mine, left.columns) and reads_only(theirs, right.columns):
                left, (time,) = algebra.as_columns(left, [mine])
                right, (their_time,) = algebra.as_columns(right, [theirs])
                order = call(operator, reference(time), reference(their_time))
                return algebra.joined(left, right, [*keys, order], miss, as_of=True)
    problem = "an ASOF join must be inner or left, on equal keys and one inequality between its sides"
    raise Refusal(node, problem, "filter each side in a subquery")
