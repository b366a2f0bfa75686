"""Translates a query of any kind, with the CTEs that it defines."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from sqlglot import exp

from foldc.plan.operations import Mismatch
from foldc.tools.importer.queries.nodes import comments_in, own_comments
from foldc.tools.importer.queries.ordering import ORDER_PARTS, reordered
from foldc.tools.importer.queries.recursion import translate_recursive, uses_of
from foldc.tools.importer.queries.scopes import Context, TranslatedQuery
from foldc.tools.importer.queries.selects import translate_select
from foldc.tools.importer.queries.set_operations import translate_set_operation, translate_values
from foldc.tools.importer.refusals import Refusal, refuse_other_parts


def translate(node: exp.Expr, context: Context) -> TranslatedQuery:
    try:
        return _translate(node, context)
    except Mismatch as mismatch:
        raise Refusal(node, f"cannot import this query: {mismatch.message}", "CAST its values to one type") from None


def _translate(node: exp.Expr, context: Context) -> TranslatedQuery:
    if clause := node.args.get("with_"):
        context = _with_ctes(clause, context)
    match node:
        case exp.Select():
            return translate_select(node, context)
        case exp.SetOperation():
            return translate_set_operation(node, context)
        case exp.Values():
            return translate_values(node, context)
        case exp.Subquery():
            refuse_other_parts(node, "this", "with_", *ORDER_PARTS)
            return reordered(translate(node.this, context), node, context).commented(own_comments(node))
    raise Refusal(node, "this is not a query that can be imported", "write it as a SELECT")


def _with_ctes(clause: exp.With, context: Context) -> Context:
    refuse_other_parts(clause, "expressions", "recursive")
    names = set()
    for cte in clause.expressions:
        name = context.key(cte.args["alias"].this)
        if name in names:
            raise Refusal(cte, f"two CTEs are named `{cte.alias}`", "rename one")
        names.add(name)
        context = replace(context, ctes={**context.ctes, name: cache(partial(_cte, cte, clause, context))})
    return context


def _cte(node: exp.CTE, clause: exp.With, context: Context) -> TranslatedQuery:
    refuse_other_parts(node, "this", "alias", "materialized")
    alias = node.args["alias"]
    is_recursive = clause.recursive and uses_of(context.key(alias.this), node.this, context)
    result = translate_recursive(node, context) if is_recursive else context.translate(node.this)
    result = result.named(node.alias, context.column_names(node, len(result.columns)))
    above = own_comments(clause) if node is clause.expressions[0] else []
    return result.commented([*above, *own_comments(node), *comments_in(alias)])
