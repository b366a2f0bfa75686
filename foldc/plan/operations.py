"""Typed operations on expressions: the one way in which the checker and the passes build them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from foldc.functions.catalog import AGGREGATORS, BUILTINS, OPERATORS
from foldc.functions.conversions import same_value
from foldc.functions.definition import Builtin, ParameterSlot
from foldc.functions.site import holds
from foldc.hints import did_you_mean
from foldc.model.types import BOOL, DATE, FLOAT, INT, MAX_PRECISION, NULL, TEXT, TIMESTAMP, Type, list_type, record_type
from foldc.plan.calls import build_call
from foldc.plan.coercion import (
    cast_number,
    common_type,
    conversion_hint,
    convert,
    decimal_digits_for,
    decimal_type_for,
    is_open,
    is_written_out,
    settle,
    settled_type,
    unify,
)
from foldc.plan.expressions import And, Call, Coalesce, Column, Expression, If, Literal, Or, Ref
from foldc.plan.literals import Mismatch, exact_arithmetic, is_long_int, number_literal

__all__ = ["Mismatch", "convert", "number_literal", "settle", "unify"]

AGGREGATES = tuple(name for name, each in AGGREGATORS.items() if not (each.needs_window or each.internal))
WINDOW_FUNCTIONS = tuple(name for name, definition in AGGREGATORS.items() if definition.needs_window)
# What a pipeline may call by name, aggregates and window functions aside.
FUNCTION_NAMES = (
    "coalesce",
    *(name for name, overloads in BUILTINS.items() if name not in OPERATORS and not overloads[0].internal),
)

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "between", "in", "is distinct")
_SYMBOLS = {"negate": "-", "index": "[...]", "is distinct": "is distinct from"}
_SCALARS = (TEXT, INT, FLOAT, BOOL, DATE, TIMESTAMP)
_PLAIN_TYPES = {str(type): type for type in (*_SCALARS, *map(list_type, _SCALARS))}


def apply(name: str, arguments: Sequence[Expression]) -> Expression:
    """A function or operator on arguments, with each implicit conversion made a call.

    A result made of literals alone may still wait for a type: pass a finished expression to `settle` or `convert`.
    """
    match name:
        case "and" | "or":
            return _connected(And if name == "and" else Or, arguments)
        case "if":
            return _conditional(*arguments)
        case "coalesce":
            return _first_present(arguments)
        case "list":
            items, type = _alike("a list", arguments)
            return Call(BUILTINS["list"][0], items, list_type(type))
    if name not in BUILTINS:
        raise Mismatch(f"there is no function named `{name}`", did_you_mean(name, FUNCTION_NAMES))
    if name == "/" and {argument.type.kind for argument in arguments} == {"float", "decimal"}:
        _alike("/", arguments)
    if name in _COMPARISONS and common_type(arguments).kind == "decimal":
        arguments = _comparable_decimals(arguments)
    return exact_arithmetic(name, arguments) or _resolve(name, arguments)


def field(record: Expression, name: str) -> Expression:
    names = [own for own, _ in record.type.fields]
    if record.type.kind != "record":
        raise Mismatch(f"only a record has fields, and this is {record.type}")
    if name not in names:
        raise Mismatch(f"the record has no field `{name}`", did_you_mean(name, names) or f"it has {', '.join(names)}")
    return apply("field", [record, Literal(name, TEXT)])


def record(fields: Mapping[str, Expression]) -> Expression:
    """A record of these fields. Its literals may still wait for a type."""
    type = record_type(*((name, value.type) for name, value in fields.items()))
    return Call(BUILTINS["record"][0], tuple(fields.values()), type)


def pair(key: Expression, *values: Expression) -> Expression:
    """A record of `key`, `value`, `value1` and so on, which is null if the key is."""
    return build_call(BUILTINS["pair"][0], [key, *values], NULL)


def shown_row(columns: Sequence[Column]) -> Expression:
    """The columns as text for a message: `id = 2, name = "ann"`."""
    parts: list[Expression] = [Literal("", TEXT)]
    for index, column in enumerate(columns):
        parts += [Literal(f"{', ' * bool(index)}{column.name} = ", TEXT), apply("json", [Ref(column)])]
    return apply("shown row", [apply("concat", parts)])


def is_untrue(condition: Expression) -> Expression:
    """Whether a condition is false or null."""
    return apply("not", [apply("coalesce", [condition, Literal(False, BOOL)])])


def is_present(value: Expression) -> Expression:
    return apply("not", [apply("is null", [value])])


def only_if(condition: Expression, value: Expression) -> Expression:
    """The value where the condition is true. Elsewhere it is null, and is not computed."""
    return apply("if", [condition, value, Literal(None, value.type)])


def goes_past(form: And | Or | Coalesce, operand: Expression) -> Expression:
    """Whether an operand with this value leaves the form's next one to be evaluated."""
    if isinstance(form, Coalesce):
        return apply("is null", [operand])
    return is_untrue(operand) if isinstance(form, Or) else apply("coalesce", [operand, Literal(True, BOOL)])


def aggregate_type(name: str, argument_type: Type | None) -> Type:
    definition = AGGREGATORS[name]
    result = definition.result(argument_type and settled_type(argument_type))
    if result is None:
        problem = f"cannot take {argument_type}" if argument_type else "needs an argument"
        raise Mismatch(f"{name} {problem}", f"it is {definition.signature}")
    return result


def _listed(arguments: Sequence[Expression]) -> str:
    types = [str(argument.type) for argument in arguments]
    types = list(dict.fromkeys(types)) if len(types) > 3 else types
    return " and ".join(filter(None, (", ".join(types[:-1]), *types[-1:]))) or "no arguments"


def _condition(what: str, expression: Expression) -> Expression:
    if expression.type not in (BOOL, NULL):
        raise Mismatch(f"{what} needs a bool, but this is {expression.type}", "compare it with something")
    return convert(expression, BOOL)


def _connected(kind: type[And] | type[Or], arguments: Sequence[Expression]) -> Expression:
    conditions = [_condition(kind.__name__.lower(), argument) for argument in arguments]
    operands = [part for each in conditions for part in (each.arguments if isinstance(each, kind) else (each,))]
    values = [operand.value for operand in operands if isinstance(operand, Literal)]
    if len(values) == len(operands):
        decisive = kind is Or
        return Literal(decisive if decisive in values else None if None in values else not decisive, BOOL)
    return kind(tuple(operands)) if len(operands) > 1 else operands[0]


def _alike(what: str, values: Sequence[Expression]) -> tuple[tuple[Expression, ...], Type]:
    """The values in their common type. Literals that wait for a type go on waiting together."""
    type = common_type(values)
    try:
        converted = tuple(convert(value, settled_type(type)) for value in values)
    except Mismatch as mismatch:
        if not mismatch.message.startswith("expected"):
            raise
        raise Mismatch(f"{what} cannot mix {_listed(values)}", conversion_hint(*(v.type for v in values))) from None
    waits = holds(type, "null") or (holds(type, "float") and all(map(is_written_out, values)) and _none_fixed(values))
    return (tuple(values) if waits else converted), type


def _none_fixed(values: Sequence[Expression]) -> bool:
    return all(is_open(value) or not holds(value.type, "float") for value in values)


def _conditional(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    values, type = _alike("the two sides of an if", [then, otherwise])
    return _chosen(If((_condition("if", condition), *values), type))


def _first_present(arguments: Sequence[Expression]) -> Expression:
    if not arguments:
        raise Mismatch("coalesce needs an argument")
    values, type = _alike("coalesce", arguments)
    flat = tuple(part for value in values for part in (value.arguments if isinstance(value, Coalesce) else (value,)))
    return _chosen(Coalesce(flat, type)) if len(flat) > 1 else flat[0]


def _chosen(choice: If | Coalesce) -> Expression:
    """A choice among literals, made at once."""
    literals = [argument for argument in choice.arguments if isinstance(argument, Literal)]
    if len(literals) < len(choice.arguments) or is_open(choice):
        return choice
    if isinstance(choice, If):
        return literals[1 if literals[0].value else 2]
    return next((literal for literal in literals if literal.value is not None), literals[0])


def _comparable_decimals(numbers: Sequence[Expression]) -> Sequence[Expression]:
    """A comparison never overflows: numbers that no one decimal type holds are compared in two halves."""
    are_numbers = all(number.type.kind in ("int", "float", "decimal", "null") for number in numbers)
    if not are_numbers or sum(decimal_digits_for(numbers)) <= MAX_PRECISION:
        return numbers
    return [_resolve("whole and fraction", [number]) for number in numbers]


def _resolve(name: str, arguments: Sequence[Expression]) -> Expression:
    candidates = [(each, slots) for each in BUILTINS[name] if (slots := each.slots_for(len(arguments))) is not None]
    # An overload that needs no conversion comes first.
    candidates.sort(key=lambda found: [slot.kind for slot in found[1]] != [each.type.kind for each in arguments])
    # A literal that could be a float is a decimal if it is converted, or is a whole number too long for an int.
    if any(map(is_long_int, arguments)) or (name in ("int", "decimal") and arguments and is_open(arguments[0])):
        candidates.sort(key=lambda found: found[1][0].kind == "float")
    about_literal = None
    for overload, slots in candidates:
        try:
            converted, variable = _bind(slots, arguments)
        except Mismatch as mismatch:
            about_literal = about_literal if mismatch.message.startswith("expected") else mismatch
        else:
            return _checked_call(overload, slots, converted, variable)
    raise about_literal or _no_overload(name, arguments, bool(candidates))


def _bind(slots: Sequence[ParameterSlot], arguments: Sequence[Expression]) -> tuple[list[Expression], Type]:
    """The arguments converted for the slots, and the type that `T` or `D` stands for."""
    pairs = [(slot.kind, argument) for slot, argument in zip(slots, arguments, strict=True)]
    plain = [argument for kind, argument in pairs if kind in ("T", "D")]
    lists = [argument for kind, argument in pairs if kind == "list<T>"]
    if any(kind == "D" for kind, _ in pairs):
        variable = decimal_type_for(plain)
    elif lists:
        together = common_type([*lists, Call(BUILTINS["list"][0], tuple(plain), list_type(NULL))])
        variable = settled_type(together.item or NULL)
    else:
        variable = settled_type(common_type(plain))

    def converted(kind: str, argument: Expression) -> Expression:
        if kind == "number":
            is_decimal = argument.type.kind == "decimal"
            return cast_number(argument, FLOAT) if is_decimal else convert(argument, FLOAT)
        if kind == "decimal":
            return convert(argument, argument.type if argument.type.kind == kind else decimal_type_for([argument]))
        return convert(argument, _declared_type(kind, variable))

    return [converted(kind, argument) for kind, argument in pairs], variable


def _declared_type(kind: str, variable: Type) -> Type:
    return list_type(variable) if kind == "list<T>" else _PLAIN_TYPES.get(kind, variable)


def _checked_call(
    overload: Builtin, slots: Sequence[ParameterSlot], arguments: list[Expression], variable: Type
) -> Expression:
    for slot, argument in zip(slots, arguments, strict=True):
        if slot.must_be_literal and not (isinstance(argument, Literal) and argument.value is not None):
            raise Mismatch(
                f"the {slot.name} of {overload.name} must be a literal",
                "write it out here, or pass it as an argument of the stage",
            )
    if overload.python is same_value:
        return arguments[0]
    try:
        return build_call(overload, arguments, _declared_type(overload.returns, variable))
    except ValueError as error:
        raise Mismatch(f"{overload.name}: {error}") from None


def _no_overload(name: str, arguments: Sequence[Expression], right_count: bool) -> Mismatch:
    hint = conversion_hint(*(argument.type for argument in arguments))
    if name == "+" and any(argument.type == TEXT for argument in arguments):
        hint = "join texts with concat(a, b), or read numbers from them with int(x) or float(x)"
    elif name in ("+", "-") and any(argument.type in (DATE, TIMESTAMP) for argument in arguments):
        hint = "use add_days, add_months, add_seconds, days_between or seconds_between"
    if name in OPERATORS:
        return Mismatch(f"`{_SYMBOLS.get(name, name)}` cannot take {_listed(arguments)}", hint)
    forms = " or ".join(overload.signature.partition(" -> ")[0] for overload in BUILTINS[name])
    count = f"{len(arguments)} argument{'s' * (len(arguments) != 1)}"
    return Mismatch(f"{name} cannot take {_listed(arguments) if right_count else count}", f"it is {forms}")
