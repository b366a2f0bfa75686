"""Implicit conversions: from int to float or decimal, between decimals, and from a literal to the type beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from foldc.functions.catalog import BUILTINS
from foldc.functions.limits import INT_AS_DECIMAL, capped_decimal, fit_decimal, whole_digits
from foldc.functions.site import holds, item_of
from foldc.model.errors import JobError
from foldc.model.text_values import parse_value
from foldc.model.types import FLOAT, INT, NULL, TEXT, Type, list_type, record_type
from foldc.plan.calls import build_call
from foldc.plan.expressions import Call, Coalesce, Expression, If, Literal
from foldc.plan.literals import Mismatch, is_exact, is_long_int, own_decimal_type, written_number


def _items(expression: Expression) -> tuple[Expression, ...] | None:
    """The items of a list that is written out."""
    return expression.arguments if isinstance(expression, Call) and expression.function.name == "list" else None


def _fields(expression: Expression) -> dict[str, Expression]:
    """The fields of a record that is written out."""
    if not (isinstance(expression, Call) and expression.function.name == "record"):
        return {}
    return dict(zip(dict(expression.type.fields), expression.arguments, strict=True))


def _parts(expression: Expression) -> tuple[Expression, ...] | None:
    """The items or fields of a list or record that is written out."""
    return tuple(_fields(expression).values()) or _items(expression)


def _choices(expression: Expression) -> list[Expression]:
    """The values that an `if` or `coalesce` chooses among, if all are written out; otherwise the expression itself."""
    found: list[Expression] = []
    pending = [expression]
    while pending:
        part = pending.pop()
        if isinstance(part, If | Coalesce):
            pending += reversed(part.arguments[isinstance(part, If) :])
        elif isinstance(part, Literal) or _parts(part) is not None:
            found.append(part)
        else:
            return [expression]
    return found


def is_open(expression: Expression) -> bool:
    """Whether it is made of literals that still wait for a type."""
    if holds(expression.type, "null"):
        return True
    if not holds(expression.type, "float"):
        return False
    return any(is_exact(choice) or any(map(is_open, _parts(choice) or ())) for choice in _choices(expression))


def is_written_out(expression: Expression) -> bool:
    return all(
        isinstance(choice, Literal) or ((parts := _parts(choice)) is not None and all(map(is_written_out, parts)))
        for choice in _choices(expression)
    )


def decimal_type_for(expressions: Sequence[Expression]) -> Type:
    """The narrowest decimal type that holds them all, as far as 38 digits can."""
    return capped_decimal(*decimal_digits_for(expressions))


def decimal_digits_for(expressions: Sequence[Expression]) -> tuple[int, int]:
    """The most digits that any of them has before the point, and after it."""
    types = []
    for choice in (choice for expression in expressions for choice in _choices(expression)):
        number = written_number(choice)
        if number is not None:
            types.append(own_decimal_type(number) or INT_AS_DECIMAL)
        elif choice.type.kind in ("int", "decimal") and choice != Literal(None, INT):
            types.append(INT_AS_DECIMAL if choice.type == INT else choice.type)
    return max(map(whole_digits, types), default=1), max((type.scale for type in types), default=0)


def common_type(expressions: Sequence[Expression]) -> Type:
    """The one type that they could all have. `convert` finds out whether they can."""
    choices = [choice for expression in expressions for choice in _choices(expression) if choice.type != NULL]
    if not choices:
        return NULL
    if all(_items(choice) is not None for choice in choices):
        return list_type(common_type([item for choice in choices for item in _items(choice) or ()]))
    if all(records := list(map(_fields, choices))):
        columns = {name: [record[name] for record in records if name in record] for name in records[0]}
        return record_type(*((name, common_type(values)) for name, values in columns.items()))
    if choices[0].type.kind in ("int", "float", "decimal"):
        if any(choice.type == FLOAT and not is_exact(choice) for choice in choices):
            return FLOAT
        if any(choice.type.kind == "decimal" for choice in choices):
            return decimal_type_for(choices)
        return FLOAT if any(choice.type == FLOAT for choice in choices) else INT
    adapts = [_parts(choice) is not None or (isinstance(choice, Literal) and choice.type == TEXT) for choice in choices]
    return choices[adapts.index(False) if False in adapts else 0].type


def settled_type(type: Type) -> Type:
    """A null that nothing gives a type to is text."""
    if type.kind == "list":
        return list_type(settled_type(item_of(type)))
    if type.kind == "record":
        return record_type(*((name, settled_type(field)) for name, field in type.fields))
    return TEXT if type == NULL else type


def settle(expression: Expression) -> Expression:
    """Give a finished expression its final type: `0.5` alone is a float, and `null` alone is text."""
    return convert(expression, settled_type(expression.type))


def unify(expressions: Sequence[Expression]) -> list[Expression]:
    type = settled_type(common_type(expressions))
    return [convert(expression, type) for expression in expressions]


def convert(expression: Expression, type: Type) -> Expression:
    if expression.type == type and not is_open(expression):
        return expression
    if isinstance(expression, Literal) and (literal := _converted_literal(expression, type)):
        return literal
    if isinstance(expression, Call) and _items(expression) is not None and type.kind == "list":
        return Call(expression.function, tuple(convert(item, item_of(type)) for item in expression.arguments), type)
    if isinstance(expression, Call) and (fields := _fields(expression)) and type.kind == "record":
        return Call(expression.function, _converted_fields(fields, type), type)
    if isinstance(expression, If | Coalesce) and _choices(expression)[0] is not expression:
        return _converted_choices(expression, type)
    given = expression.type
    widens = type.kind == "decimal" and given.kind == "decimal" and given.scale <= type.scale
    if widens or (given == INT and type.kind in ("float", "decimal")):
        return cast_number(expression, type)
    raise Mismatch(f"expected {type}, but this is {given}", conversion_hint(given, type))


def _converted_fields(fields: Mapping[str, Expression], type: Type) -> tuple[Expression, ...]:
    """Fields are matched by name."""
    wanted = dict(type.fields)
    if lacking := [name for name in (*wanted, *fields) if name not in wanted or name not in fields]:
        message = f"only one of these records has the field `{lacking[0]}`"
        raise Mismatch(message, f"give the other `{lacking[0]}: null`")
    converted = []
    for name, field in wanted.items():
        try:
            converted.append(convert(fields[name], field))
        except Mismatch as mismatch:
            raise Mismatch(f"the field `{name}`: {mismatch.message}", mismatch.hint) from None
    return tuple(converted)


def _converted_choices(expression: Expression, type: Type) -> Expression:
    if not isinstance(expression, If | Coalesce):
        return convert(expression, type)
    kept = int(isinstance(expression, If))
    values = [_converted_choices(value, type) for value in expression.arguments[kept:]]
    return replace(expression, arguments=(*expression.arguments[:kept], *values), type=type)


def cast_number(number: Expression, type: Type) -> Expression:
    overload = next(each for each in BUILTINS[type.kind] if each.slots[0].kind == number.type.kind)
    size = [Literal(type.precision, INT), Literal(type.scale, INT)] if type.kind == "decimal" else []
    return build_call(overload, [number, *size], type)


def _converted_literal(literal: Literal, type: Type) -> Literal | None:
    if literal.type == NULL:
        return Literal(None, type)
    if literal.type == TEXT and type.kind in ("date", "timestamp"):
        try:
            return Literal(None if literal.value is None else parse_value(literal.value, type), type)
        except ValueError:
            example = "2026-03-01" if type.kind == "date" else "2026-03-01 09:30:00"
            raise Mismatch(f'"{literal.value}" is not a {type}', f'write it like "{example}"') from None
    number = written_number(literal)
    if number is not None and type == FLOAT:
        return Literal(float(number) + 0.0, FLOAT)
    if number is not None and type.kind == "decimal":
        return Literal(_exactly(number, type), type)
    if type == INT and is_long_int(literal):
        raise Mismatch(f"{literal.value} does not fit an int")
    return None


def _exactly(number: Decimal, type: Type) -> Decimal:
    try:
        fitted = fit_decimal(number, type.precision, type.scale)
    except JobError:
        fitted = None
    if fitted is None or fitted != number:
        raise Mismatch(f"{number} does not fit {type}", "convert the decimal beside it with float(...)")
    return fitted


def conversion_hint(*types: Type) -> str | None:
    kinds = {type.kind for type in types}
    if {"float", "decimal"} <= kinds:
        return "floats and decimals do not mix; convert one with float(x) or decimal(x, precision, scale)"
    if {"date", "timestamp"} <= kinds:
        return "convert one with date(x) or timestamp(x)"
    others = [type for type in types if type.kind not in ("text", "null", "list", "record")]
    if "text" in kinds and others:
        size = ", precision, scale" if others[0].kind == "decimal" else ""
        return f"convert with {others[0].kind}(x{size}) or text(x)"
    if kinds == {"int", "float"}:
        return "make an int from a float with int(x), round(x), floor(x) or ceil(x)"
    return "round it with decimal(x, precision, scale)" if kinds == {"decimal"} else None
