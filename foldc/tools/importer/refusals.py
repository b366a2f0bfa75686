"""The error for SQL whose meaning a pipeline cannot keep."""

from sqlglot import exp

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


class Refusal(Exception):
    """The command points at `node` in its file. `hint` is a way round."""

    def __init__(self, node: exp.Expr, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.node = node
        self.message = message
        self.hint = hint


def refuse_other_parts(node: exp.Expr, *known: str) -> None:
    """Refuses a node that has any part but these."""
    for name, part in node.args.items():
        if part and name not in known:
            clause = _CLAUSES.get(name, name.strip("_").replace("_", " ").upper())
            raise Refusal(node, f"{clause} is not supported here", _WAYS_ROUND.get(name, "write the SQL without it"))
