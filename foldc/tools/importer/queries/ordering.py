"""Translates ORDER BY, LIMIT and OFFSET."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.plan.expressions import Literal
from foldc.tools.importer.queries.deferred import Deferred
from foldc.tools.importer.queries.expressions import Expressions, item_at
from foldc.tools.importer.queries.nodes import comments_in, without_parentheses
from foldc.tools.importer.queries.scopes import Context, ScopeField, TranslatedQuery
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.terms import SortTerm, Term, reference

# SORT BY and CLUSTER BY order each task's rows, so one order of all rows is among their results.
_SORTS = ("order", "sort", "cluster")
# The parts of a query that this module reads, and DISTRIBUTE BY, which changes no rows.
ORDER_PARTS = (*_SORTS, "limit", "offset", "distribute")


def sort_keys(query: exp.Expr, items: Sequence[ScopeField], expressions: Expressions) -> list[SortTerm]:
    order = sort_clause(query)
    if order is None:
        return []
    refuse_other_parts(order, "expressions")
    keys = [
        key if isinstance(key, exp.Ordered) else exp.Ordered(this=key.copy(), nulls_first=True)
        for key in order.expressions
    ]
    if isinstance(keys[0].this, exp.Var) and keys[0].this.name.upper() == "ALL":
        return [expressions.order(keys[0], item.term) for item in items]
    return [expressions.order(key, named_item(key.this, items, expressions.context)) for key in keys]


def sort_clause(query: exp.Expr) -> exp.Expr | None:
    return next((query.args[part] for part in _SORTS if query.args.get(part)), None)


def named_item(node: exp.Expr, items: Sequence[ScopeField], context: Context) -> Term | None:
    """The item that a number or a bare name stands for. There, an item hides a column of its name."""
    node = without_parentheses(node)
    if isinstance(node, exp.Column) and not node.table and (found := context.called(node.this, items)):
        if not context.is_duckdb and len({item.term for item in found}) > 1:
            raise Refusal(node, f"`{node.name}` could be more than one item of the SELECT list", "use its position")
        return found[-1].term
    return item_at(node, items)


def with_limit(result: TranslatedQuery, query: exp.Expr, context: Context) -> TranslatedQuery:
    limit, offset = query.args.get("limit"), query.args.get("offset")
    for clause in filter(None, (limit, offset)):
        refuse_other_parts(clause, "expression", "count", "direction", "limit_options")
        if options := clause.args.get("limit_options"):
            refuse_other_parts(options, "rows")
    count = limit and (limit.args.get("expression") or limit.args.get("count") or exp.Literal.number(1))
    result = replace(result, limit=_count(count, context), offset=_count(offset and offset.expression, context) or 0)
    return result.commented(comments_in(sort_clause(query), limit, offset))


def reordered(result: TranslatedQuery, query: exp.Expr, context: Context) -> TranslatedQuery:
    """With the order and limit of a set operation, or of parentheses around a query."""
    if not any(query.args.get(part) for part in ORDER_PARTS):
        return result
    fields = [ScopeField(column.name, reference(column)) for column in result.columns]
    expressions = Expressions(context, Deferred(), fields)
    order = sort_keys(query, fields, expressions)
    terms = [key.value for key in order]
    expressions.per_row(terms, query, "this ORDER BY")
    relation = expressions.deferred.attach(result.limited(), *terms)
    return with_limit(replace(result, relation=relation, order=tuple(order) or result.order), query, context)


def _count(node: exp.Expr | None, context: Context) -> int | None:
    if node is None or (isinstance(node, exp.Column | exp.Var) and node.name.upper() == "ALL"):
        return None
    match Expressions(context, Deferred(), ()).value(node).checked:
        case Literal(None):
            return None
        case Literal(int(count), type) if type.kind == "int" and count >= 0:
            return count
    raise Refusal(node, "LIMIT and OFFSET must be whole numbers, written out", "filter on row_number()")
