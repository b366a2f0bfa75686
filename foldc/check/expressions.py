"""Resolving the names in expressions. `foldc.plan.operations` has the typing rules.

None stands for an expression whose error has been reported, so that one mistake gives one message.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, assert_never

from foldc.check.aggregates import MOVING, OVER_ROWS, Group, check_aggregate
from foldc.check.calls import inline, passed_value, python_call
from foldc.check.rows import BROKEN, Rows, present
from foldc.check.scope import Bound, Fn, Passed, Scope
from foldc.check.settings import compiled_value
from foldc.check.types import fits
from foldc.model.types import BOOL, INT, NULL, TEXT, Type
from foldc.plan import operations
from foldc.plan.expressions import Call, Column, Expression, Literal, Param, Ref
from foldc.plan.operations import FUNCTION_NAMES, Mismatch
from foldc.syntax import tree
from foldc.syntax.limits import MAX_NESTING
from foldc.syntax.suggestions import did_you_mean, quoted, suggest

_FOREIGN_FUNCTIONS = {
    "avg": "mean", "average": "mean", "len": "length", "str": "text", "substr": "substring", "strip": "trim",
    "lag": "previous", "lead": "next", "ifnull": "coalesce", "nvl": "coalesce", "power": "pow", "log": "ln",
    "percentile": "quantile", "arg_min": "min_by", "arg_max": "max_by", "ffill": "fill_forward",
}  # fmt: skip
_FOREIGN_VALUES = {"true": "true", "false": "false", "null": "null", "none": "null"}


def reference(column: Column) -> Ref | None:
    return None if column.type == BROKEN else Ref(column)


@dataclass
class Expressions:
    scope: Scope
    # None where a value may not depend on a row.
    rows: Rows | None = None
    group: Group | None = None
    # Whether params stand for their values, which are then compiled in.
    compile_time: bool = False
    in_aggregate: bool = False
    depth: int = 0
    # The fns whose bodies this is in. A body sees no columns.
    inside: tuple[tree.Fn, ...] = ()

    def settled(self, written: tree.Expression) -> Expression | None:
        """A value that stands alone, and so takes no type from a neighbour."""
        value = self.check(written)
        return value and self.scope.draft.attempt(written.span, operations.settle, value)

    def of_type(self, written: tree.Expression, type: Type, what: str) -> Expression | None:
        value = self.check(written)
        try:
            return value and operations.convert(value, type)
        except Mismatch as mismatch:
            assert value is not None
            # For a literal, what matters is why it does not fit.
            is_plain = mismatch.message.startswith("expected")
            problem = f"{what} must be {type}, not {value.type}" if is_plain else f"in {what}, {mismatch.message}"
            self.scope.draft.error(written.span, problem, mismatch.hint if self.rows or not is_plain else None)
            return None

    def constant(self, written: tree.Expression, type: Type, what: str) -> Any:
        """A value that shapes the plan, so that a param in it is compiled in. None after an error."""
        value = replace(self, rows=None, group=None, compile_time=True).of_type(written, type, what)
        if value and not (isinstance(value, Literal) and value.value is not None):
            self.scope.draft.error(written.span, f"{what} must be a literal or a param")
        return value.value if isinstance(value, Literal) else None

    def row_count(self, written: tree.Expression, word: str) -> Expression | None:
        count = replace(self, rows=None, group=None).of_type(written, INT, f"the count of `{word}`")
        is_count = isinstance(count, Literal) and count.value is not None and count.value >= 0
        if count is None or is_count or isinstance(count, Param):
            return count
        self.scope.draft.error(written.span, f"`{word}` needs a whole number, 0 or more, or an int param")
        return None

    def check(self, written: tree.Expression) -> Expression | None:
        draft = self.scope.draft
        draft.spend(written.span, parts=1)
        if self.depth >= MAX_NESTING:
            message = f"with its stage's arguments, a value is nested deeper than the limit of {MAX_NESTING} levels"
            draft.give_up(written.span, message)
        self.depth += 1
        value = self._check(written)
        self.depth -= 1
        return value

    def _check(self, written: tree.Expression) -> Expression | None:
        draft = self.scope.draft
        match written:
            case tree.Name():
                return self._name(written)
            case tree.Number():
                return draft.attempt(written.span, operations.number_literal, written.text)
            case tree.String():
                return Literal(written.value, TEXT)
            case tree.Constant():
                return Literal(written.value, NULL if written.value is None else BOOL)
            case tree.Operation():
                return self._operation(written)
            case tree.Call():
                return self._call(written)
            case tree.Member():
                record = self.check(written.record)
                return record and draft.attempt(written.field.span, operations.field, record, written.field.text)
            case _:
                assert_never(written)

    def _name(self, name: tree.Name) -> Expression | None:
        scope, text = self.scope, name.text
        if self.inside and text not in scope.values:
            hint = did_you_mean(text, scope.values) or "a `fn` sees no columns; pass this one as an argument"
            scope.missing(name, "parameter", lambda: hint)
            return None
        scope.draft.host.reaches(name, self.rows or Rows(), *([self.group.rows] if self.group else []))
        column = self.rows.get(text) if self.rows else None
        ungrouped = self.group.rows.get(text) if self.group else None
        if declared := scope.values.get(text):
            meaning = scope.use(declared)
            if isinstance(meaning, Passed):
                return passed_value(self, meaning, text)
            if (column or ungrouped) and not self.inside:
                hint = f"rename the column, or the parameter on line {declared.span.line}"
                scope.draft.error(name.span, f"`{text}` is both a column and a parameter", hint)
                return None
            if isinstance(meaning, Bound):
                outer = Expressions(meaning.scope, compile_time=self.compile_time, depth=self.depth)
                return outer.of_type(meaning.value, meaning.type, f"`{text}`")
            if meaning and self.compile_time:
                return compiled_value(scope.draft, meaning.name)
            return meaning and Param(meaning.name, meaning.type)
        if column:
            return reference(column)
        if ungrouped:
            hint = f"add it to `by`, or aggregate it, as in `max({text})`"
            scope.draft.error(name.span, f"`{text}` is neither a key nor inside an aggregate", hint)
        elif absent := (self.group.rows if self.group else self.rows or Rows()).absent.get(text):
            scope.draft.error(name.span, *absent)
        elif self.rows is None:
            scope.missing(name, "param", lambda: self._hint(text, []) or "only literals and params can be used here")
        elif self.rows.complete and (self.group is None or self.group.rows.complete):
            names = list(dict.fromkeys(self.rows.names + (self.group.rows.names if self.group else [])))
            scope.missing(name, "column", lambda: self._hint(text, names) or suggest(text, names, "columns"))
        return None

    def _hint(self, text: str, columns: list[str]) -> str | None:
        if text.lower() in _FOREIGN_VALUES:
            return f"write `{_FOREIGN_VALUES[text.lower()]}`"
        if text in ("count", "row_number", "rank", "dense_rank") and self.group:
            return f"write `{text}()`"
        return did_you_mean(text, [*columns, *self.scope.values]) or self.scope.other_meaning(text)

    def _operation(self, written: tree.Operation) -> Expression | None:
        operands = written.operands
        is_membership = written.operator == "in"
        if is_membership and isinstance(operands[1], tree.Operation) and operands[1].operator == "list":
            operands, is_membership = (operands[0], *operands[1].operands), False
        if is_membership and isinstance(other := operands[1], tree.Name) and self._is_only_dataset(other.text):
            hint = f"write `filter exists {other.text} on MINE = THEIRS`, or `filter not exists ...`"
            self.scope.draft.error(other.span, f"`in` needs a list, and `{other.text}` is a dataset", hint)
            return None
        values = present([self.check(operand) for operand in operands])
        if values and is_membership:
            # A stage's list argument.
            if not (isinstance(values[1], Call) and values[1].function.name == "list"):
                hint = "for a text or a list column, use `contains`"
                self.scope.draft.error(operands[1].span, "`in` needs a list in square brackets", hint)
                return None
            values = [values[0], *values[1].arguments]
        return None if values is None else self._apply(written, written.operator, values)

    def _is_only_dataset(self, name: str) -> bool:
        return name in self.scope.datasets and name not in self.scope.values and not (self.rows and self.rows.get(name))

    def _apply(self, written: tree.Expression, name: str, values: list[Expression]) -> Expression | None:
        value = self.scope.draft.attempt(written.span, operations.apply, name, values)
        return value if value and fits(self.scope, written.span, value.type) else None

    def _call(self, call: tree.Call) -> Expression | None:
        scope, name = self.scope, call.function.text
        own = scope.functions.get(name)
        if call.order and (name != "collect" or own):
            scope.draft.error(call.order[0].span, "only `collect` takes `order by`")
            return None
        if call.frame and (name not in MOVING or own):
            scope.draft.error(call.frame.span, f"only {quoted(MOVING)} take `over`")
            return None
        if own:
            function = scope.use(own)
            if isinstance(function, Fn):
                return inline(self, call, function)
            return function and python_call(self, call, function)
        if name in OVER_ROWS:
            return check_aggregate(self, call)
        if name not in FUNCTION_NAMES:
            usual = _FOREIGN_FUNCTIONS.get(name.lower())
            hint = f"write `{usual}`" if usual else did_you_mean(name, [*scope.functions, *FUNCTION_NAMES, *OVER_ROWS])
            scope.missing(call.function, "function", lambda: hint or f'for your own: import {name} from "file.py"')
            return None
        values = present([self.check(argument) for argument in call.arguments])
        return None if values is None else self._apply(call, name, values)
