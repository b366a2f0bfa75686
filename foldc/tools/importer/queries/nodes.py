"""Readers of sqlglot's nodes: the parts that they have, and their comments."""

from __future__ import annotations

from sqlglot import exp

from foldc.tools.importer.refusals import Refusal

_CLAUSES = {
    "connect": "CONNECT BY",
    "into": "SELECT INTO",
    "locks": "FOR UPDATE",
    "pivots": "PIVOT or UNPIVOT",
    "sample": "a sample",
    "version": "time travel",
    "when": "time travel",
}
_WAYS_ROUND = {
    "into": "write CREATE TABLE ... AS",
    "percent": "filter on percent_rank()",
    "pivots": "write an aggregate with FILTER for each column, or a UNION ALL with a SELECT for each",
    "sample": "filter on a hash of a key, which picks the same rows in every run",
    "with_ties": "filter on rank()",
}


def allow_only(node: exp.Expr, *known: str) -> None:
    """Refuses a node that has any other part."""
    for name, part in node.args.items():
        if part and name not in known:
            clause = _CLAUSES.get(name, name.strip("_").replace("_", " ").upper())
            raise Refusal(node, f"{clause} is not supported here", _WAYS_ROUND.get(name, "write the query without it"))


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
