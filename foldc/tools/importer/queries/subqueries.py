"""Subqueries as values: scalar ones, EXISTS, IN, ANY and ALL. Each becomes a term over deferred columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from sqlglot import exp

from foldc.model.types import NULL
from foldc.model.wording import counted
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import FALSE, TRUE, can_fail, connected, is_present, negated
from foldc.tools.importer.queries.decorrelation import bare_aggregates
from foldc.tools.importer.queries.deferred import Deferred, Exists, OneRow
from foldc.tools.importer.queries.guards import guards_of
from foldc.tools.importer.queries.nodes import without_parentheses
from foldc.tools.importer.queries.properties import (
    can_fail_by_row,
    free_columns,
    has_at_most_one_row,
    has_one_row,
    main_table,
    traced,
)
from foldc.tools.importer.queries.scopes import Context, TranslatedQuery
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Reduce, Relation, Values
from foldc.tools.importer.terms import Term, aggregate, call, constant, new_column, null_of, reference, substituted
from foldc.tools.importer.values import common, comparable, settled

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.EQ: "==",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
# The extremes that can stand for all the values on the right of an operator.
_EXTREMES = {"!=": ("min", "max"), "<": ("max",), "<=": ("max",), ">": ("min",), ">=": ("min",)}


class Subqueries:
    def __init__(self, context: Context, deferred: Deferred, value: Callable[[exp.Expr], Term]) -> None:
        """`context` is what a subquery sees, and `value` translates an expression of the query around it."""
        self._context = context
        self._deferred = deferred
        self._value = value

    def translate(self, node: exp.Expr) -> Term | None:
        """None for a node of any other kind."""
        if isinstance(node, exp.Query):
            return self._scalar(node)
        if query := _query_after(node, "exists"):
            return self._deferred.exists(Exists(self._query(query, node).limited(), node))
        if isinstance(node, exp.In) and node.args.get("query"):
            refuse_other_parts(node, "this", "query")
            return self._any(node, "==", node.args["query"], _null_counts_as(node, self._context))
        operator = _OPERATORS.get(type(node))
        if operator and (query := _query_after(node.expression, "any", "some")):
            return self._any(node, operator, query, _null_counts_as(node, self._context))
        if operator and (query := _query_after(node.expression, "all")):
            stand_in = _null_counts_as(node, self._context)
            return negated(self._any(node, _OPPOSITES[operator], query, None if stand_in is None else not stand_in))
        return None

    def _guard(self, node: exp.Expr) -> Term | None:
        guards = [self._value(guard) for guard in guards_of(node)]
        return self._deferred.as_column(connected("and", guards)) if guards else None

    def _only_if(self, guard: Term | None, value: Term) -> Term:
        return self._deferred.as_column(call("if", guard, value, null_of(value.type)) if guard else value)

    def _query(self, query: exp.Expr, node: exp.Expr) -> TranslatedQuery:
        """If it can fail, then the outer columns are null to it in the rows that skip it."""
        result = self._context.translate(query)
        if not (can_fail_by_row(result.relation) and (guard := self._guard(node))):
            return result
        masked = cache(partial(self._only_if, guard))

        def outer(column: exp.Column) -> Term | None:
            term = self._context.outer(column)
            return masked(term) if term and term.column else term

        return replace(self._context, outer=outer).translate(query)

    def _scalar(self, node: exp.Query) -> Term:
        result = self._query(node, node)
        _check_width(node, len(result.columns), 1)
        relation, column = result.limited(), result.columns[0]
        value, source = traced(reference(column), relation)
        name = node.parent.alias if isinstance(node.parent, exp.Alias) else _scalar_name(node, column.name)
        name = self._deferred.unused_name(name)
        if isinstance(source, Values) and has_one_row(source):
            return substituted(value, dict(zip(map(reference, source.columns), source.rows[0], strict=True)))
        if isinstance(source, Reduce) and has_one_row(source):
            totals, rest = bare_aggregates(source)
            for result_column, term in reversed(rest):
                value = substituted(value, {reference(result_column): term})
            # Whatever guards the subquery then guards its arithmetic too.
            if free_columns(relation) or (can_fail(value) and node.find_ancestor(exp.Case, exp.If, exp.Anonymous)):
                return self._over_row(value, totals, name, node)
        if has_one_row(relation) and not free_columns(relation):
            own = algebra.copy_of(column, name)
            return self._deferred.define(own, OneRow(algebra.projected(relation, [column], [own]), name, node))
        own, count = algebra.copy_of(column, name), aggregate("count")
        rows = new_column("rows_found", count.type)
        totals = algebra.reduced(relation, (), [(own, aggregate("min", reference(column))), (rows, count)])
        check = None if has_at_most_one_row(relation) else call("<=", reference(rows), constant(1))
        return self._deferred.define(own, OneRow(totals, name, node, check, check and self._guard(node)))

    def _over_row(self, value: Term, totals: Reduce, name: str, node: exp.Expr) -> Term:
        """A value over the results of a reduce without keys. They get new ids, since a CTE can have other uses."""
        copies = {each: algebra.copy_of(each, self._deferred.unused_name(each.name)) for each in totals.columns}
        own = algebra.reduced(totals.inputs[0], (), [(copies[column], term) for column, term in totals.results])
        self._deferred.definitions |= dict.fromkeys(own.columns, OneRow(own, name, node))
        return algebra.with_columns(value, copies)

    def _any(self, node: exp.Expr, operator: str, query: exp.Expr, null_counts_as: bool | None) -> Term:
        """`x OP ANY (query)`: true if some row makes it so, and otherwise null if some row makes it null."""
        result = self._query(query, node).renamed(())
        left = without_parentheses(node.this)
        operands = left.expressions if isinstance(left, exp.Tuple) else [left]
        _check_width(query, len(result.columns), len(operands))
        if len(operands) > 1 and operator != "==":
            raise Refusal(node, "rows can only be tested with IN", "compare their columns inside an EXISTS")
        values = zip(map(self._value, operands), map(result.value_of, result.columns), strict=True)
        pairs = [self._pair(mine, theirs, node) for mine, theirs in values]
        found = self._found(operator, pairs, result.relation, node)
        if null_counts_as is False:
            return found
        unknown = self._unknown(pairs, result.relation, node)
        if null_counts_as:
            return call("or", found, unknown)
        return call("if", found, TRUE, call("if", negated(unknown), FALSE, constant(None)))

    def _pair(self, mine: Term, theirs: Term, node: exp.Expr) -> list[Term]:
        """Two values to compare. The outer one is a column, which a join can take as a key."""
        convert = common if NULL in (mine.type, theirs.type) else comparable
        mine, theirs = map(settled, convert([mine, theirs], self._context.dialect, node))
        return [self._only_if(self._guard(node) if can_fail(mine) else None, mine), theirs]

    def _found(self, operator: str, pairs: Sequence[Sequence[Term]], rows: Relation, node: exp.Expr) -> Term:
        if operator == "==":
            matches = algebra.filtered(rows, [call("==", *pair) for pair in pairs])
            return self._deferred.exists(Exists(matches, node, is_plain=not free_columns(rows)))
        ((mine, theirs),) = pairs
        extremes = self._totals(rows, {f"{each}_value": aggregate(each, theirs) for each in _EXTREMES[operator]}, node)
        return call("coalesce", connected("or", [call(operator, mine, extreme) for extreme in extremes]), FALSE)

    def _unknown(self, pairs: Sequence[Sequence[Term]], rows: Relation, node: exp.Expr) -> Term:
        """Whether a null on either side keeps some row from being compared."""
        if len(pairs) > 1:
            undecided = call("is null", connected("and", [call("==", *pair) for pair in pairs]))
            return self._deferred.exists(Exists(algebra.filtered(rows, [undecided]), node))
        ((mine, theirs),) = pairs
        counts = {"candidates": aggregate("count"), "null_candidates": aggregate("count_if", call("is null", theirs))}
        candidates, nulls = self._totals(rows, counts, node)
        is_known = call("and", is_present(mine), call("==", nulls, constant(0)))
        return negated(call("or", call("==", candidates, constant(0)), is_known))

    def _totals(self, rows: Relation, aggregates: dict[str, Term], node: exp.Expr) -> list[Term]:
        totals = algebra.reduced(rows, (), [(new_column(name, term.type), term) for name, term in aggregates.items()])
        self._deferred.definitions |= dict.fromkeys(totals.columns, OneRow(totals, f"{main_table(rows)}_totals", node))
        return list(map(reference, totals.columns))


def _query_after(node: exp.Expr, *words: str) -> exp.Query | None:
    """The query in `WORD (query)`. If that starts with a parenthesis of its own, sqlglot takes it for a call."""
    word, arguments = (node.name, node.expressions) if isinstance(node, exp.Anonymous) else (node.key, [node.this])
    is_query = word.lower() in words and len(arguments) == 1 and isinstance(arguments[0], exp.Query)
    return arguments[0] if is_query else None


def _scalar_name(query: exp.Query, name: str) -> str:
    """A name from the SQL is likely to be that of the column which the value is compared with, too."""
    return f"the_{name}" if any(without_parentheses(item).alias_or_name == name for item in query.selects) else name


def _check_width(query: exp.Expr, found: int, wanted: int) -> None:
    if found != wanted:
        raise Refusal(query, f"this subquery must give {counted(wanted, 'column')}, but it gives {found}")


def _null_counts_as(node: exp.Expr, context: Context) -> bool | None:
    """The bool that could stand for a null in this place without changing the rows, if there is one."""
    stand_in = False
    while isinstance(node.parent, exp.Paren | exp.And | exp.Or | exp.Not):
        node = node.parent
        stand_in ^= isinstance(node, exp.Not)
    if context.dialect.name == "spark":
        # It runs the test as a join, which gives a bool even where the value is kept.
        return stand_in
    is_tested = isinstance(node.parent, exp.Where | exp.Having | exp.Qualify | exp.Join)
    is_branch = isinstance(node.parent, exp.If) and node.arg_key == "this"
    case = node.parent.parent if node.parent else None
    return stand_in if is_tested or (is_branch and not (isinstance(case, exp.Case) and case.this)) else None
