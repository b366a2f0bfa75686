"""Translates a SELECT list into named terms, with its stars expanded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.tools.importer.queries.expressions import Expressions
from foldc.tools.importer.queries.nodes import without_parentheses
from foldc.tools.importer.queries.scopes import ScopeField, unknown_column
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.terms import Term


def translate_items(nodes: Sequence[exp.Expr], expressions: Expressions) -> list[ScopeField]:
    items: list[ScopeField] = []
    for node in nodes:
        # Except in PostgreSQL, an item can use the names of those before it.
        seen = expressions if expressions.context.is_postgres else replace(expressions, aliases=tuple(items))
        items += _star(node, seen) if isinstance(node, exp.Star | exp.Column) and node.is_star else _item(node, seen)
    return items


def _item(node: exp.Expr, expressions: Expressions) -> list[ScopeField]:
    aliases = node.expressions if isinstance(node, exp.Aliases) else []
    aliases = [node.args["alias"]] if isinstance(node, exp.Alias) else aliases
    names = [expressions.context.name(alias) for alias in aliases]
    value = node.this if aliases else node
    if isinstance(value, exp.Explode):
        return expressions.defer_unnesting(expressions.unnesting(value, names), value)
    if len(names) > 1:
        raise Refusal(node, "this gives one column, but several are named")
    term = expressions.value(value)
    return [ScopeField(names[0] if names else _default_name(value, term, expressions), term)]


def _default_name(node: exp.Expr, term: Term, expressions: Expressions) -> str:
    """A column keeps its name. Another value is called after its function and first column, as in `sum_price`."""
    node = without_parentheses(node)
    if isinstance(node, exp.Column):
        known = expressions.context.called(node.this, (each for each in expressions.fields if each.term == term))
        return known[0].name if known else expressions.context.name(node.this)
    is_call = isinstance(node, exp.Func) and not isinstance(node, exp.Case | exp.Binary)
    name = node.name if isinstance(node, exp.Anonymous) else node.key
    column = node.find(exp.Column, bfs=False)
    if isinstance(node, exp.Window | exp.Filter | exp.WithinGroup) or (isinstance(node, exp.Cast) and column):
        return _default_name(node.this, term, expressions)
    if is_call and expressions.context.is_postgres:
        return name.lower()
    words = [name.lower(), column.name if column else ""] if is_call else [column.name if column else "", "value"]
    return "_".join(filter(None, words))


def _star(node: exp.Expr, expressions: Expressions) -> list[ScopeField]:
    context = expressions.context
    star, qualifiers = (node.this, node.parts[:-1]) if isinstance(node, exp.Column) else (node, [])
    refuse_other_parts(star, "except_", "replace", "rename")
    fields = context.qualified(qualifiers, expressions.fields)
    if not fields:
        raise Refusal(node, f"there is no table named `{qualifiers[-1].name}`" if qualifiers else "`*` needs a FROM")

    def positions(column: exp.Expr) -> list[int]:
        *tables, name = column.parts if isinstance(column, exp.Column) else [column]
        found = context.called(name, context.qualified(tables, fields) if tables else fields)
        if not found:
            raise unknown_column(column, fields)
        return [index for index, each in enumerate(fields) if each in found]

    items = {index: ScopeField(each.name, each.term) for index, each in enumerate(fields)}
    for replacement in star.args.get("replace") or ():
        if not isinstance(replacement, exp.Alias):
            raise Refusal(replacement, "REPLACE needs the name of a column", "write `VALUE AS name`")
        items |= dict.fromkeys(positions(replacement.args["alias"]), _item(replacement, expressions)[0])
    for renaming in star.args.get("rename") or ():
        if not isinstance(renaming, exp.Alias):
            raise Refusal(renaming, "RENAME needs a new name", "write `old AS new`")
        items |= {index: replace(items[index], name=renaming.alias) for index in positions(renaming.this)}
    excluded = {index for column in star.args.get("except_") or () for index in positions(column)}
    if len(excluded) == len(items):
        raise Refusal(node, "this leaves no column")
    return [item for index, item in items.items() if index not in excluded]
