"""Calls of the user's own functions: a `fn`, which is written out where it is used, and Python."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from foldc.check.rows import present
from foldc.check.scope import Declared, Fn, Function, Passed, Scope
from foldc.check.types import resolve_type, special_kind
from foldc.model.specs import PythonFunction
from foldc.model.types import INT, MAX_PRECISION, decimal_type
from foldc.plan import operations
from foldc.plan.expressions import Expression, Literal, PythonCall
from foldc.syntax import tree

if TYPE_CHECKING:
    from foldc.check.expressions import Expressions


def _has_right_count(scope: Scope, call: tree.Call, least: int, most: int, hint_for_more: str | None = None) -> bool:
    given, counts = len(call.arguments), f"{least} to {most}" if least < most else str(most)
    if not least <= given <= most:
        message = f"`{call.function.text}` takes {counts} argument{'s' * (counts != '1')}, not {given}"
        scope.draft.error(call.span, message, hint_for_more if given > most else None)
    return least <= given <= most


def python_call(caller: Expressions, call: tree.Call, function: Function) -> Expression | None:
    draft, name, signature = caller.scope.draft, call.function.text, function.signature
    if caller.rows is None:
        draft.error(call.span, "a Python function can be called only in a step or a result")
        return None
    has_more = len(signature.definition.args.args) > len(signature.parameters)
    hint = "a parameter with a default can be given only if it has an annotation" if has_more else None
    if not _has_right_count(caller.scope, call, signature.required, len(signature.parameters), hint):
        return None
    parameters = signature.parameters[: len(call.arguments)]
    checked: list[Expression | None] = []
    for position, (argument, parameter) in enumerate(zip(call.arguments, parameters, strict=True), 1):
        value = caller.check(argument) if parameter.any_decimal else None
        if value and not isinstance(value, Literal) and value.type.kind == "decimal":
            checked.append(value)
        elif parameter.any_decimal:
            wanted = decimal_type(MAX_PRECISION, 0) if value and value.type == INT else parameter.type
            checked.append(value and draft.attempt(argument.span, operations.convert, value, wanted))
        else:
            checked.append(caller.of_type(argument, parameter.type, f"argument {position} of `{name}`"))
    values = present(checked)
    if values is None:
        return None
    types, optional = tuple(value.type for value in values), tuple(each.optional for each in parameters)
    arrays = tuple(each.array for each in parameters if each.array)
    spec = PythonFunction(
        name, function.module, name, types, optional, signature.result, function.pure, arrays, signature.requirements
    )
    if spec not in draft.functions:
        draft.functions[spec] = spec._replace(name=draft.function_names.claim(name))
    draft.impure_calls += not function.pure
    return PythonCall(draft.functions[spec], tuple(values))


def inline(caller: Expressions, call: tree.Call, fn: Fn) -> Expression | None:
    draft, syntax = caller.scope.draft, fn.syntax
    draft.used.add(syntax.name.span)
    if any(syntax is outer for outer in caller.inside):
        draft.error(call.span, f"fn `{syntax.name.text}` uses itself")
        return None
    least = max((place for place, each in enumerate(syntax.parameters, 1) if not each.default), default=0)
    if not _has_right_count(caller.scope, call, least, len(syntax.parameters)):
        return None
    inner, inside = fn.scope.inner(), (*caller.inside, syntax)
    passed: list[Passed] = []
    for place, parameter in enumerate(syntax.parameters):
        takes_any = special_kind(parameter.type) == "column"
        type = None if takes_any else resolve_type(fn.scope, parameter.type)
        if not type and not takes_any:
            return None
        if place < len(call.arguments):
            passed.append(Passed(call.arguments[place], caller.scope, type, caller.inside))
        elif parameter.default:
            passed.append(Passed(parameter.default, fn.scope, type, inside))
        inner.values[parameter.name.text] = Declared(parameter.name.span, passed[-1])
    draft.inlining += 1
    value = replace(caller, scope=inner, inside=inside).check(syntax.value)
    for parameter, argument in zip(syntax.parameters, passed, strict=True) if value else ():
        name, uses = parameter.name.text, argument.uses
        if not uses:
            passed_value(replace(caller, group=caller.group and replace(caller.group, aggregates=[])), argument, name)
        if argument.is_impure and uses != 1:
            message = f"`{syntax.name.text}` uses `{name}` {uses} times, but this calls a function that is not `pure`"
            draft.error(argument.value.span, message, "compute it first, with `set`")
    draft.inlining -= 1
    return value


def passed_value(body: Expressions, argument: Passed, name: str) -> Expression | None:
    draft, outer = body.scope.draft, replace(body, scope=argument.scope, inside=argument.inside)
    calls_before = draft.impure_calls
    value = outer.of_type(argument.value, argument.type, f"`{name}`") if argument.type else outer.check(argument.value)
    argument.uses += 1
    argument.is_impure |= draft.impure_calls > calls_before
    return value
