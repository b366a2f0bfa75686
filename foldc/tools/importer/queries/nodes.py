"""Readers of sqlglot's nodes: their comments, and what their parentheses hold."""

from __future__ import annotations

from sqlglot import exp


def own_comments(*nodes: exp.Expr | None) -> list[str]:
    return [comment for node in nodes if node for comment in node.comments or ()]


def comments_in(*nodes: exp.Expr | None) -> list[str]:
    """Those on the nodes and their parts. A subquery keeps its own."""
    found = [part for node in nodes if node for part in node.walk(bfs=False, prune=_is_query)]
    return own_comments(*(part for part in found if not _is_query(part)))


def _is_query(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query)


def without_parentheses(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node
