"""The place in the SQL that is being translated, and the ways to refuse it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlglot import ErrorLevel, exp

from foldc.model.types import Type
from foldc.plan.expressions import Literal
from foldc.plan.operations import Mismatch
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.terms import Term, aggregate, constant
from foldc.tools.importer.values.dialects import Dialect
from foldc.tools.importer.values.templates import Aggregating, fill

BY_HAND = "take it out of the SQL, and add it to the pipeline, if need be as a Python function"
_LONGEST_QUOTE = 50
_AS_WRITTEN: dict[str, Any] = {"comments": False, "normalize_functions": False, "unsupported_level": ErrorLevel.IGNORE}


@dataclass(frozen=True)
class SqlSite:
    node: exp.Expr
    dialect: Dialect
    # Gives each aggregate of a template the clauses of the SQL's call.
    aggregating: Aggregating = aggregate

    def fill(self, template: str, /, **values: Term | int | str) -> Term:
        terms = {name: each if isinstance(each, Term) else constant(each) for name, each in values.items()}
        return fill(template, self.dialect, terms, self.aggregating)

    def refusal(self, reason: str = "a pipeline has nothing like it", hint: str | None = BY_HAND) -> Refusal:
        sql = " ".join(self.dialect.sqlglot.generate(self.node, **_AS_WRITTEN).split())
        quote = sql if len(sql) <= _LONGEST_QUOTE else sql[: _LONGEST_QUOTE - 3] + "..."
        return Refusal(self.node, f"cannot import `{quote}`: {reason}", hint)

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Refuses what the checker would."""
        try:
            yield
        except Mismatch as mismatch:
            raise self.refusal(mismatch.message, "CAST its values to the types meant, or " + BY_HAND) from None

    def written(self, term: Term, type: Type, what: str) -> Any:
        """The value of a term that must be a constant."""
        if not isinstance(term.checked, Literal) or term.checked.value is None or term.type != type:
            raise self.refusal(f"{what} must be a constant {type}", "write it out, with a CASE to choose among several")
        return term.checked.value
