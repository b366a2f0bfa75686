"""Turns dbt's four generic tests into assertions. All but `not_null` let nulls pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlglot import ParseError, TokenError, exp

from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import is_present
from foldc.tools.importer.dbt.manifest import Node
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Assert, Relation
from foldc.tools.importer.terms import Term, call, reference
from foldc.tools.importer.values import Dialect, comparable, translate_condition, translate_value

_TESTS = ("not_null", "unique", "accepted_values", "relationships")
_DEFAULTS = {"warn_if": "!=0", "error_if": "!=0", "fail_calc": "count(*)"}


@dataclass
class Assertions:
    """Tests of the same rows and severity share a phase."""

    dialect: Dialect
    # Gives the rows of the node with an id.
    rows_of: Callable[[str], Relation]

    def __post_init__(self) -> None:
        self.phases: dict[tuple[object, ...], Assert] = {}
        self._never_null: set[tuple[str, str, Term]] = set()

    def add_all(self, tests: Sequence[Node]) -> Iterator[str]:
        """Yields why each test is left out that is."""
        for test in sorted(tests, key=lambda test: (*_TESTS, test.test).index(test.test)):
            try:
                self._add(test)
            except Refusal as refusal:
                yield f"the test {test.name} is left out: {refusal.message}"
            except (ParseError, TokenError, LookupError, TypeError):
                yield f"the test {test.name} is left out: its arguments are not understood"

    def _add(self, test: Node) -> None:
        if test.test not in _TESTS:
            raise Refusal(exp.Null(), f"only {', '.join(_TESTS[:-1])} and {_TESTS[-1]} become assertions")
        for option, default in _DEFAULTS.items():
            if str(test.config.get(option) or default).replace(" ", "") not in (default, ">0"):
                raise Refusal(exp.Null(), f"it has its own `{option}`")
        rows, where = self.rows_of(test.subject), test.config.get("where") or ""
        word: Literal["assert", "warn"] = "warn" if str(test.config.get("severity")).lower() == "warn" else "assert"
        node = self._parse(test.arguments["column_name"])
        value = translate_value(node, self.dialect, _resolver(rows))
        may_be_null = (test.subject, where, value) not in self._never_null
        # `unique` and `exists` would count a null, and take only columns.
        is_apart = test.test in ("unique", "relationships") and (may_be_null or not value.column)
        key = (test.subject, where, word, value if is_apart else None)
        if (phase := self.phases.get(key)) is None:
            kept = [translate_condition(self._parse(where), self.dialect, _resolver(rows))] if where else []
            tested = algebra.filtered(rows, [*kept, is_present(value)] if is_apart else kept)
            phase = Assert((tested,), (), word=word)
        if test.test == "not_null":
            phase = replace(phase, conditions=(*phase.conditions, is_present(value)))
            self._never_null |= {(test.subject, where, value)} if word == "assert" else set()
        elif test.test == "accepted_values":
            is_quoted = test.arguments.get("quote", True)
            values = [exp.Literal.string(each) if is_quoted else self._parse(each) for each in test.arguments["values"]]
            accepted = translate_condition(exp.In(this=node, expressions=values), self.dialect, _resolver(rows))
            condition = call("or", call("is null", value), accepted) if may_be_null else accepted
            phase = replace(phase, conditions=(*phase.conditions, condition))
        elif test.test == "unique":
            tested, (column,) = algebra.as_columns(phase.inputs[0], [value])
            phase = replace(phase, inputs=(tested, *phase.inputs[1:]), unique=(*phase.unique, column))
        else:
            phase = self._with_reference(phase, test, node, value)
        self.phases[key] = phase

    def _with_reference(self, phase: Assert, test: Node, node: exp.Expr, value: Term) -> Assert:
        parent = self.rows_of(next((id for id in test.parents if id != test.subject), test.subject))
        field = translate_value(self._parse(test.arguments["field"]), self.dialect, _resolver(parent))
        value, field = comparable([value, field], self.dialect, node)
        tested, (mine,) = algebra.as_columns(phase.inputs[0], [value])
        parent, (theirs,) = algebra.as_columns(parent, [field])
        inputs = (tested, *phase.inputs[1:], parent)
        return replace(phase, inputs=inputs, references=(*phase.references, (mine, theirs)))

    def _parse(self, sql: object) -> exp.Expr:
        return exp.maybe_parse(str(sql), dialect=self.dialect.sqlglot)


def _resolver(rows: Relation) -> Callable[[exp.Expr], Term | None]:
    def resolve(node: exp.Expr) -> Term | None:
        if not isinstance(node, exp.Column):
            return None
        for column in rows.columns:
            if column.name.lower() == node.name.lower():
                return reference(column)
        raise Refusal(node, f"there is no column `{node.name}`")

    return resolve
