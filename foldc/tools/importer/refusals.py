"""The error for SQL whose meaning a pipeline cannot keep."""

from sqlglot import exp


class Refusal(Exception):
    """The command points at `node` in its file. `hint` is a way round."""

    def __init__(self, node: exp.Expr, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.node = node
        self.message = message
        self.hint = hint
