"""Finds the condition under which a CASE or COALESCE computes one of its parts.

A subquery becomes a join, which runs for every row. If it can fail, it needs that condition to skip the same rows.
"""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

_FIRST_PRESENT = ("coalesce", "ifnull", "nvl")


def guards_of(node: exp.Expr) -> list[exp.Expr]:
    """Conditions that are never null, and are all true just where the node is computed. The outermost is first."""
    return list(_guards(node))[::-1]


def _guards(node: exp.Expr) -> Iterator[exp.Expr]:
    while (parent := node.parent) and not isinstance(parent, exp.Query | exp.Window | exp.AggFunc):
        if isinstance(parent, exp.Case) and node.arg_key == "default":
            yield _reaching(parent, parent.args["ifs"], None)
        elif isinstance(parent, exp.If):
            case = parent.parent if isinstance(parent.parent, exp.Case) and parent.arg_key == "ifs" else None
            earlier = case.args["ifs"][: parent.index] if case else []
            if node.arg_key == "true":
                yield _reaching(case or parent, earlier, parent)
            elif node.arg_key == "false" or earlier:
                yield _reaching(case or parent, earlier or [parent], None)
        elif isinstance(parent, exp.Anonymous) and parent.name.lower() in _FIRST_PRESENT:
            for value in reversed(parent.expressions[: node.index]):
                yield _in_place_of(parent, exp.Is(this=exp.Paren(this=value.copy()), expression=exp.Null()))
        node = parent


def _reaching(choice: exp.Expr, earlier: list[exp.Expr], own: exp.Expr | None) -> exp.Expr:
    """Whether no earlier branch is taken, and then `own` is."""
    branches = [exp.If(this=branch.this.copy(), true=exp.false()) for branch in earlier]
    branches += [exp.If(this=own.this.copy(), true=exp.true())] if own else []
    subject = choice.this.copy() if isinstance(choice, exp.Case) and choice.this else None
    return _in_place_of(choice, exp.Case(this=subject, ifs=branches, default=exp.Boolean(this=own is None)))


def _in_place_of(node: exp.Expr, guard: exp.Expr) -> exp.Expr:
    """So that the guard's own subqueries find the guards around it."""
    guard.parent, guard.arg_key, guard.index = node.parent, node.arg_key, node.index
    return guard
