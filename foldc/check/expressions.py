"""Resolves names and calls in expressions, and inlines each `fn`. `foldc.plan.operations` has the typing rules.

None stands for an expression whose error has been reported, so that one mistake gives one message.
`Expressions.check` reports a Mismatch that is raised while it checks that expression.
"""

from dataclasses import dataclass, replace
from typing import Any, assert_never

from foldc.check.aggregates import OVER_ROWS, AggregateGroup, add_aggregate, check_clauses, group_for
from foldc.check.rows import ERROR_TYPE, Rows, all_valid
from foldc.check.scope import FnArgument, FnDefinition, Function, Scope, StageArgument, Symbol
from foldc.check.settings import compiled_value
from foldc.check.state import WrittenCall
from foldc.check.type_rules import check_size
from foldc.check.types import resolve_type, special_kind
from foldc.functions.site import item_of
from foldc.hints import Replacement, did_you_mean
from foldc.model.specs import PythonFunction
from foldc.model.types import BOOL, INT, MAX_PRECISION, NULL, TEXT, Type, decimal_type, list_type
from foldc.plan import operations
from foldc.plan.expressions import (
    Call,
    Column,
    Comprehension,
    Expression,
    Literal,
    Param,
    PythonCall,
    Ref,
    as_item,
    columns_in,
)
from foldc.plan.operations import FUNCTION_NAMES, Mismatch
from foldc.plan.steps import expressions_of
from foldc.syntax import tree
from foldc.syntax.foreign import function_hint, value_hint
from foldc.syntax.limits import MAX_NESTING
from foldc.syntax.spellings import column_as_written
from foldc.syntax.suggestions import suggest


def reference(column: Column) -> Ref | None:
    return None if column.type == ERROR_TYPE else Ref(column)


def _check_count(call: tree.Call, least: int, most: int, hint_for_more: str | None = None) -> None:
    given, counts = len(call.arguments), f"{least} to {most}" if least < most else str(most)
    if not least <= given <= most:
        message = f"`{call.function.text}` takes {counts} argument{'s' * (counts != '1')}, not {given}"
        raise Mismatch(message, hint_for_more if given > most else None)


@dataclass
class Expressions:
    """Checks the expressions at one point of a pipeline."""

    scope: Scope
    # None where a value may not depend on a row.
    rows: Rows | None = None
    group: AggregateGroup | None = None
    # Whether params stand for their values, which are then compiled in.
    compile_time: bool = False
    in_aggregate: bool = False
    depth: int = 0
    # The fns whose bodies this is in. A body sees no columns.
    inside: tuple[tree.Fn, ...] = ()

    def settled(self, written: tree.Expression) -> Expression | None:
        """Checks a value that has no expected type, so that an untyped literal takes its default one."""
        value = self.check(written)
        return value and self.scope.state.attempt(written.span, operations.settle, value)

    def of_type(self, written: tree.Expression, type: Type, what: str) -> Expression | None:
        value = self.check(written)
        try:
            return value and operations.convert(value, type)
        except Mismatch as mismatch:
            assert value is not None
            # For a literal, what matters is why it does not fit.
            is_plain = mismatch.message.startswith("expected")
            problem = f"{what} must be {type}, not {value.type}" if is_plain else f"in {what}, {mismatch.message}"
            self.scope.state.error(written.span, problem, mismatch.hint if self.rows or not is_plain else None)
            return None

    def constant(self, written: tree.Expression, type: Type, what: str) -> Any:
        """Evaluates a compile-time constant, whose params are then compiled in. None after an error."""
        value = replace(self, rows=None, group=None, compile_time=True).of_type(written, type, what)
        if value and not (isinstance(value, Literal) and value.value is not None):
            self.scope.state.error(written.span, f"{what} must be a literal or a param")
        return value.value if isinstance(value, Literal) else None

    def row_count(self, written: tree.Expression, word: str) -> Expression | None:
        count = replace(self, rows=None, group=None).of_type(written, INT, f"the count of `{word}`")
        is_count = isinstance(count, Literal) and count.value is not None and count.value >= 0
        if count is None or is_count or isinstance(count, Param):
            return count
        self.scope.state.error(written.span, f"`{word}` needs a whole number, 0 or more, or an int param")
        return None

    def check(self, written: tree.Expression) -> Expression | None:
        state = self.scope.state
        state.charge(written.span, parts=1)
        if self.depth >= MAX_NESTING:
            message = f"with its stage's arguments, a value is nested deeper than the limit of {MAX_NESTING} levels"
            state.abort(written.span, message)
        self.depth += 1
        value = state.attempt(written.span, self._check, written)
        self.depth -= 1
        return value

    def _check(self, written: tree.Expression) -> Expression | None:
        state = self.scope.state
        match written:
            case tree.Name():
                return self._name(written)
            case tree.Number():
                return operations.number_literal(written.text)
            case tree.String():
                return Literal(written.value, TEXT)
            case tree.Constant():
                return Literal(written.value, NULL if written.value is None else BOOL)
            case tree.Operation():
                return self._operation(written)
            case tree.Call():
                return self._call(written)
            case tree.Record():
                return self._record(written)
            case tree.Comprehension():
                return self._comprehension(written)
            case tree.Member():
                record = self.check(written.record)
                return record and state.attempt(written.field.span, operations.field, record, written.field.text)
            case _:
                assert_never(written)

    def _name(self, name: tree.Name) -> Expression | None:
        scope, text = self.scope, name.text
        may_be_column = text not in scope.values or scope.items.get(text)
        if scope.items.columns and may_be_column:
            scope.state.host.on_reference(name, scope.items)
            if item := scope.items.get(text):
                return reference(item)
        if self.inside and text not in scope.values:
            hint = did_you_mean(text, scope.values) or "a `fn` sees no columns; pass this one as an argument"
            scope.missing(name, "parameter", lambda: hint)
            return None
        if may_be_column:
            scope.state.host.on_reference(name, self.rows or Rows(), *([self.group.rows] if self.group else []))
        column = self.rows.get(text) if self.rows else None
        ungrouped = self.group.rows.get(text) if self.group else None
        if declared := scope.values.get(text):
            definition = scope.use(declared)
            if isinstance(definition, FnArgument):
                return self._fn_argument(definition, text)
            if (column or ungrouped) and not self.inside:
                hint = f"rename the column, or the parameter on line {declared.span.line}"
                raise Mismatch(f"`{text}` is both a column and a parameter", hint)
            if isinstance(definition, StageArgument):
                outer = Expressions(definition.scope, compile_time=self.compile_time, depth=self.depth)
                return outer.of_type(definition.value, definition.type, f"`{text}`")
            if definition and self.compile_time:
                return compiled_value(scope.state, definition.name)
            return definition and Param(definition.name, definition.type)
        if column:
            return reference(column)
        if ungrouped:
            hint = f"add it to `by`, or aggregate it, as in `max({text})`"
            scope.state.error(name.span, f"`{text}` is neither a key nor inside an aggregate", hint)
        elif absent := (self.group.rows if self.group else self.rows or Rows()).absent.get(text):
            scope.state.error(name.span, *absent)
        elif self.rows is None:
            scope.missing(name, "param", lambda: self._hint(text, []) or "only literals and params can be used here")
        elif self.rows.complete and (self.group is None or self.group.rows.complete):
            names = list(dict.fromkeys(self.rows.names + (self.group.rows.names if self.group else [])))
            scope.missing(name, "column", lambda: self._hint(text, names) or suggest(text, names, "columns"))
        return None

    def _hint(self, text: str, columns: list[str]) -> str | None:
        if hint := value_hint(text):
            return hint
        if text in ("count", "row_number", "rank", "dense_rank") and self.group:
            return Replacement.of(text, f"{text}()")
        names = [*self.scope.items.names, *columns, *self.scope.values]
        return did_you_mean(text, names, column_as_written) or self.scope.other_kind(text)

    def _operation(self, written: tree.Operation) -> Expression | None:
        operands = written.operands
        is_membership = written.operator == "in"
        if is_membership and isinstance(operands[1], tree.Operation) and operands[1].operator == "list":
            operands, is_membership = (operands[0], *operands[1].operands), False
        if is_membership and isinstance(other := operands[1], tree.Name) and self._is_only_dataset(other.text):
            hint = f"write `filter exists {other.text} on MINE = THEIRS`, or `filter not exists ...`"
            raise Mismatch(f"`in` needs a list, and `{other.text}` is a dataset", hint, other.span)
        values = all_valid([self.check(operand) for operand in operands])
        if values and is_membership:
            # A stage's list argument.
            if not (isinstance(values[1], Call) and values[1].function.name == "list"):
                hint = "for a text or a list column, use `contains`"
                raise Mismatch("`in` needs a list in square brackets", hint, operands[1].span)
            values = [values[0], *values[1].arguments]
        return None if values is None else self._apply(written, operands, values)

    def _apply(
        self, written: tree.Operation | tree.Call, operands: tuple[tree.Expression, ...], values: list[Expression]
    ) -> Expression:
        name = written.function.text if isinstance(written, tree.Call) else written.operator
        value = operations.apply(name, values)
        check_size(value.type)
        if isinstance(value, Call) and value.function.name == name and len(value.arguments) == len(operands):
            self.scope.state.calls.append(WrittenCall(written, operands, value))
        return value

    def _record(self, written: tree.Record) -> Expression | None:
        names: dict[str, str] = {}
        for _, name, _ in written.entries:
            if earlier := names.get(name.text.lower()):
                raise Mismatch(f"there is already a field `{earlier}`", span=name.span)
            names[name.text.lower()] = name.text
        values = all_valid([self.check(entry.value) for entry in written.entries])
        if values is None:
            return None
        record = operations.record(dict(zip(names.values(), values, strict=True)))
        check_size(record.type)
        return record

    def list_for(self, written: tree.Expression, word: str) -> Expression | None:
        """Checks the list whose items `explode` or `for` goes through."""
        items = self.settled(written)
        if items and not items.type.item:
            hint = {TEXT: "`split` makes a list from a text", INT: "`range(0, n)` makes a list"}.get(items.type)
            self.scope.state.error(written.span, f"`{word}` needs a list, not {items.type}", hint)
            return None
        return items

    def _comprehension(self, written: tree.Comprehension) -> Expression | None:
        state, items = self.scope.state, self.list_for(written.items, "for")
        item = as_item(state.column(written.item.text, item_of(items.type) if items else ERROR_TYPE))
        state.host.on_definition(item, written.item.span)
        inside = replace(self, scope=self.scope.with_item(item))
        known = len(self.group.aggregates) if self.group else 0
        condition: Expression | None = Literal(True, BOOL)
        if written.condition:
            condition = inside.of_type(written.condition, BOOL, "the condition of a comprehension")
        value = inside.settled(written.value)
        for aggregate in self.group.aggregates[known:] if self.group else ():
            if item in columns_in(*expressions_of(aggregate)):
                message = f"`{item.name}` is an item of a list, and `{aggregate.function}` goes over rows"
                raise Mismatch(message, "`explode` the list first", aggregate.origin.span)
        if not (items and condition and value):
            return None
        check_size(type := list_type(value.type))
        return Comprehension((items, condition, value), type, item)

    def _is_only_dataset(self, name: str) -> bool:
        return name in self.scope.datasets and name not in self.scope.values and not (self.rows and self.rows.get(name))

    def _call(self, call: tree.Call) -> Expression | None:
        scope, name = self.scope, call.function.text
        own = scope.functions.get(name)
        check_clauses(call, is_builtin=not own)
        if own:
            function = scope.use(own)
            if isinstance(function, FnDefinition):
                return self._inline(call, function)
            return function and self._python_call(call, function)
        if name in OVER_ROWS:
            return self._aggregate(call)
        if name == "grouping":
            return self._grouping(call)
        if name not in FUNCTION_NAMES:
            hint = function_hint(name) or did_you_mean(name, [*scope.functions, *FUNCTION_NAMES, *OVER_ROWS])
            scope.missing(call.function, "function", lambda: hint or f'for your own: import {name} from "file.py"')
            return None
        values = all_valid([self.check(argument) for argument in call.arguments])
        return None if values is None else self._apply(call, call.arguments, values)

    def _aggregate(self, call: tree.Call) -> Expression | None:
        group = group_for(call, self.group, self.in_aggregate)
        inside = replace(self, rows=group.rows, group=group if group.is_window else None, in_aggregate=True)
        return add_aggregate(
            self.scope.state, group, inside._with_distinct_settled(call), inside.settled, self.constant
        )

    def _with_distinct_settled(self, call: tree.Call) -> tree.Call:
        """`count(distinct (x))` parses as a call of the function `distinct`, which is meant only if `x` is a list."""
        match call.arguments:
            case [tree.Call(function=tree.Name(text="distinct"), arguments=[inner])]:
                value = replace(self, group=self.group and replace(self.group, aggregates=[])).check(inner)
                if value and value.type.kind != "list" and "distinct" not in self.scope.functions:
                    check_clauses(call := call._replace(arguments=(inner,), is_distinct=True), is_builtin=True)
        return call

    def _grouping(self, call: tree.Call) -> Expression | None:
        if not (self.group and self.group.groupings):
            raise Mismatch("`grouping` works only in the results of a `reduce` by a `rollup` or a `cube`")
        _check_count(call, 1, 1, "call it once for each key")
        key = self.check(call.arguments[0])
        if key and not (isinstance(key, Ref) and key.column in self.group.groupings):
            raise Mismatch("`grouping` takes the name of a key", span=call.arguments[0].span)
        return self.group.groupings[key.column] if isinstance(key, Ref) else None

    def _python_call(self, call: tree.Call, function: Function) -> Expression | None:
        state, name, signature = self.scope.state, call.function.text, function.signature
        if self.rows is None:
            raise Mismatch("a Python function can be called only for a dataset's rows, as in `set`")
        has_more = len(signature.definition.args.args) > len(signature.parameters)
        hint = "a parameter with a default can be given only if it has an annotation" if has_more else None
        _check_count(call, signature.required, len(signature.parameters), hint)
        parameters = signature.parameters[: len(call.arguments)]
        checked: list[Expression | None] = []
        for position, (argument, parameter) in enumerate(zip(call.arguments, parameters, strict=True), 1):
            value = self.check(argument) if parameter.any_decimal else None
            if value and not isinstance(value, Literal) and value.type.kind == "decimal":
                checked.append(value)
            elif parameter.any_decimal:
                wanted = decimal_type(MAX_PRECISION, 0) if value and value.type == INT else parameter.type
                checked.append(value and state.attempt(argument.span, operations.convert, value, wanted))
            else:
                checked.append(self.of_type(argument, parameter.type, f"argument {position} of `{name}`"))
        values = all_valid(checked)
        if values is None:
            return None
        types, optional = tuple(value.type for value in values), tuple(each.optional for each in parameters)
        arrays = tuple(each.array for each in parameters if each.array)
        spec = PythonFunction(
            name,
            function.module,
            name,
            types,
            optional,
            signature.result,
            function.pure,
            arrays,
            signature.requirements,
            dicts=tuple((str(index), *path) for index, each in enumerate(parameters) for path in each.dicts),
            is_async=signature.is_async,
            concurrency=function.concurrency,
            retries=function.retries,
        )
        state.impure_calls += not function.pure
        return PythonCall(state.function(spec, signature.source), tuple(values))

    def _inline(self, call: tree.Call, fn: FnDefinition) -> Expression | None:
        state, syntax = self.scope.state, fn.syntax
        state.used.add(syntax.name.span)
        if any(syntax is outer for outer in self.inside):
            raise Mismatch(f"fn `{syntax.name.text}` uses itself")
        least = max((index for index, each in enumerate(syntax.parameters, 1) if not each.default), default=0)
        _check_count(call, least, len(syntax.parameters))
        inner, inside = fn.scope.inner(), (*self.inside, syntax)
        passed: list[FnArgument] = []
        for index, parameter in enumerate(syntax.parameters):
            takes_any = special_kind(parameter.type) == "column"
            type = None if takes_any else resolve_type(fn.scope, parameter.type)
            if not type and not takes_any:
                return None
            if index < len(call.arguments):
                passed.append(FnArgument(call.arguments[index], self.scope, type, self.inside))
            elif parameter.default:
                passed.append(FnArgument(parameter.default, fn.scope, type, inside))
            inner.values[parameter.name.text] = Symbol(parameter.name.span, passed[-1])
        state.inlining += 1
        value = replace(self, scope=inner, inside=inside).check(syntax.value)
        for parameter, argument in zip(syntax.parameters, passed, strict=True) if value else ():
            title, name, uses = syntax.name.text, parameter.name.text, argument.uses
            if not uses:
                replace(self, group=self.group and replace(self.group, aggregates=[]))._fn_argument(argument, name)
            if argument.is_impure and uses != 1:
                message = f"`{title}` uses `{name}` {uses} times, but this calls a function that is not `pure`"
                state.error(argument.value.span, message, "compute it first, with `set`")
        state.inlining -= 1
        return value

    def _fn_argument(self, argument: FnArgument, name: str) -> Expression | None:
        state, outer = self.scope.state, replace(self, scope=argument.scope, inside=argument.inside)
        calls_before = state.impure_calls
        value = (
            outer.of_type(argument.value, argument.type, f"`{name}`") if argument.type else outer.check(argument.value)
        )
        argument.uses += 1
        argument.is_impure |= state.impure_calls > calls_before
        return value
