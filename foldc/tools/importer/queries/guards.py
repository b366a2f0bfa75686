"""Finds the condition under which a CASE computes one of its parts.

A subquery becomes a join, which runs for every row. If it can fail, it needs that condition to skip the same rows.
"""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp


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
        node = parent


def _reaching(choice: exp.Expr, earlier: list[exp.Expr], own: exp.Expr | None) -> exp.Expr:
    """Whether no earlier branch is taken, and then `own` is."""
    branches = [exp.If(this=branch.this.copy(), true=exp.false()) for branch in earlier]
    branches += [exp.If(this=own.this.copy(), true=exp.true())] if own else []
    subject = choice.this.copy() if isinstance(choice, exp.Case) and choice.this else None
    guard = exp.Case(this=subject, ifs=branches, default=exp.Boolean(this=own is None))
    guard.parent, guard.arg_key, guard.index = choice.parent, choice.arg_key, choice.index
    return guard
