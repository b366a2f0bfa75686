"""Resolving the names in expressions. `foldc.plan.operations` has the typing rules.

None stands for an expression whose error has been reported, so that one mistake gives one message.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from foldc.check.rows import BROKEN, Rows
from foldc.check.scope import Bound, Function, Scope
from foldc.check.settings import compiled_value
from foldc.check.types import TOO_LARGE, is_too_large
from foldc.model.specs import PythonFunction
from foldc.model.types import BOOL, INT, MAX_PRECISION, NULL, TEXT, Type, decimal_type
from foldc.plan import operations
from foldc.plan.expressions import Call, Column, Expression, Literal, Param, PythonCall, Ref, SortKey
from foldc.plan.operations import AGGREGATES, FUNCTION_NAMES, WINDOW_FUNCTIONS, Mismatch
from foldc.plan.steps import Aggregate, Origin
from foldc.syntax import tree
from foldc.syntax.limits import MAX_NESTING
from foldc.syntax.suggestions import did_you_mean, suggest

_FOREIGN_FUNCTIONS = {
    "avg": "mean", "average": "mean", "len": "length", "str": "text", "substr": "substring", "strip": "trim",
    "lag": "previous", "lead": "next", "ifnull": "coalesce", "nvl": "coalesce", "power": "pow", "log": "ln",
}  # fmt: skip
_FOREIGN_VALUES = {"true": "true", "false": "false", "null": "null", "none": "null"}


def present(values: Sequence[Expression | None]) -> list[Expression] | None:
    """The values, unless one of them had an error."""
    found = [value for value in values if value is not None]
    return found if len(found) == len(values) else None


def reference(column: Column) -> Ref | None:
    return None if column.type == BROKEN else Ref(column)


@dataclass
class Group:
    """The rows of one key, over which aggregates run, and the aggregates met so far."""

    phase: str
    rows: Rows
    is_window: bool
    aggregates: list[Aggregate] = field(default_factory=list)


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
        scope.draft.host.reaches(name, self.rows or Rows(), *([self.group.rows] if self.group else []))
        column = self.rows.get(text) if self.rows else None
        ungrouped = self.group.rows.get(text) if self.group else None
        if declared := scope.values.get(text):
            meaning = scope.use(declared)
            if column or ungrouped:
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
        elif self.rows is None:
            scope.missing(name, "param", lambda: self._hint(text, []) or "only literals and params can be used here")
        elif self.rows.complete and (self.group is None or self.group.rows.complete):
            names = list(dict.fromkeys(self.rows.names + (self.group.rows.names if self.group else [])))
            scope.missing(name, "column", lambda: self._hint(text, names) or suggest(text, names, "columns"))
        return None

    def _hint(self, text: str, columns: list[str]) -> str | None:
        if text.lower() in _FOREIGN_VALUES:
            return f"write `{_FOREIGN_VALUES[text.lower()]}`"
        if text in ("count", "row_number", "rank") and self.group:
            return f"write `{text}()`"
        return did_you_mean(text, [*columns, *self.scope.values]) or self.scope.other_meaning(text)

    def _operation(self, written: tree.Operation) -> Expression | None:
        operands = written.operands
        is_membership = written.operator == "in"
        if is_membership and isinstance(operands[1], tree.Operation) and operands[1].operator == "list":
            operands, is_membership = (operands[0], *operands[1].operands), False
        values = present([self.check(operand) for operand in operands])
        if values and is_membership:
            # A stage's list argument.
            if not (isinstance(values[1], Call) and values[1].function.name == "list"):
                hint = "for a text or a list column, use `contains`"
                self.scope.draft.error(operands[1].span, "`in` needs a list in square brackets", hint)
                return None
            values = [values[0], *values[1].arguments]
        return None if values is None else self._apply(written, written.operator, values)

    def _apply(self, written: tree.Expression, name: str, values: list[Expression]) -> Expression | None:
        value = self.scope.draft.attempt(written.span, operations.apply, name, values)
        return value if value and self._fits(written, value.type) else None

    def _fits(self, written: tree.Expression, type: Type) -> bool:
        if type.item and is_too_large(type):
            self.scope.draft.error(written.span, f"the type of this value {TOO_LARGE}")
            return False
        return True

    def _call(self, call: tree.Call) -> Expression | None:
        scope, name = self.scope, call.function.text
        imported = scope.functions.get(name)
        if call.order and (name != "collect" or imported):
            scope.draft.error(call.order[0].span, "only `collect` takes `order by`")
            return None
        if not imported and (name in AGGREGATES or name in WINDOW_FUNCTIONS):
            return self._aggregate(call)
        if not imported and name not in FUNCTION_NAMES:
            known = [*scope.functions, *FUNCTION_NAMES, *AGGREGATES, *WINDOW_FUNCTIONS]
            usual = _FOREIGN_FUNCTIONS.get(name.lower())
            hint = f"write `{usual}`" if usual else did_you_mean(name, known)
            scope.missing(call.function, "function", lambda: hint or f'for your own: import {name} from "file.py"')
            return None
        if imported:
            function = scope.use(imported)
            return function and self._python_call(call, function)
        values = present([self.check(argument) for argument in call.arguments])
        return None if values is None else self._apply(call, name, values)

    def _python_call(self, call: tree.Call, function: Function) -> Expression | None:
        draft, name, signature = self.scope.draft, call.function.text, function.signature
        if self.rows is None:
            draft.error(call.span, "a Python function can be called only in a step or a result")
            return None
        least, most, given = signature.required, len(signature.parameters), len(call.arguments)
        if not least <= given <= most:
            counts = f"{least} to {most}" if least < most else str(most)
            hint = "a parameter with a default can be given only if it has an annotation" if given > most else None
            has_more = len(signature.definition.args.args) > most
            message = f"`{name}` takes {counts} argument{'s' * (counts != '1')}, not {given}"
            draft.error(call.span, message, hint if has_more else None)
            return None
        parameters = signature.parameters[:given]
        checked: list[Expression | None] = []
        for position, (argument, parameter) in enumerate(zip(call.arguments, parameters, strict=True), 1):
            value = self.check(argument) if parameter.any_decimal else None
            if value and not isinstance(value, Literal) and value.type.kind == "decimal":
                checked.append(value)
            elif parameter.any_decimal:
                wanted = decimal_type(MAX_PRECISION, 0) if value and value.type == INT else parameter.type
                checked.append(value and draft.attempt(argument.span, operations.convert, value, wanted))
            else:
                checked.append(self.of_type(argument, parameter.type, f"argument {position} of `{name}`"))
        values = present(checked)
        if values is None:
            return None
        types, optional = tuple(value.type for value in values), tuple(each.optional for each in parameters)
        wanted_function = PythonFunction(name, function.module, name, types, optional, signature.result, function.pure)
        if wanted_function not in draft.functions:
            draft.functions[wanted_function] = wanted_function._replace(name=draft.function_names.claim(name))
        return PythonCall(draft.functions[wanted_function], tuple(values))

    def _aggregate(self, call: tree.Call) -> Ref | None:
        """Add an aggregate to the group, and refer to its result."""
        draft, name, group = self.scope.draft, call.function.text, self.group
        if name not in AGGREGATES and not (group and group.is_window):
            draft.error(call.span, f"`{name}` works only in a window", "use `window by KEY order by COLUMN { ... }`")
            return None
        if group is None:
            other = {"min": "least", "max": "greatest"}.get(name) if len(call.arguments) > 1 else None
            hint = f"for the values of one row, use `{other}`" if other else None
            if self.in_aggregate:
                draft.error(call.span, "an aggregate cannot be inside another", hint or "use a second `reduce`")
            else:
                draft.error(call.span, f"`{name}` works only in the body of a `reduce` or a `window`", hint)
            return None
        if len(call.arguments) > 1:
            other = {"min": "least", "max": "greatest"}.get(name)
            hint = f"for the values of one row, use `{other}`" if other else None
            draft.error(call.span, f"`{name}` cannot take {len(call.arguments)} arguments", hint)
            return None
        inside = replace(self, rows=group.rows, group=group if group.is_window else None, in_aggregate=True)
        values = present([inside.settled(each) for each in (*call.arguments, *(key.value for key in call.order))])
        if values is None:
            return None
        argument = values.pop(0) if call.arguments else None
        type = draft.attempt(call.span, operations.aggregate_type, name, argument.type if argument else None)
        if type is None or not self._fits(call, type):
            return None
        order = tuple(SortKey(value, key.descending) for value, key in zip(values, call.order, strict=True))
        column = draft.column(name, type)
        group.aggregates.append(Aggregate(Origin(group.phase, call.span), column, name, argument, order))
        return Ref(column)
