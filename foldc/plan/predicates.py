"""Simple predicates: comparisons of an input's own columns with fixed values, which a source can apply itself."""

from decimal import Decimal
from typing import Literal as OneOf
from typing import NamedTuple

from foldc.model.pushdown import MIRRORED, SCAN_PRECISION, ParamValue, Path, ScanPredicate
from foldc.model.text_values import format_value
from foldc.model.types import FLOAT, INT_MAX, INT_MIN, Type
from foldc.plan.expressions import And, Call, Expression, Literal, Or, Param, Ref
from foldc.plan.nodes import Source

Ordering = OneOf["<", "<=", ">", ">="]

_OPPOSITE: dict[str, Ordering] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Field(NamedTuple):
    """A column of an input, or a field of a record in one."""

    path: Path
    type: Type


def field_of(source: Source, expression: Expression) -> Field | None:
    match expression:
        case Ref(column) if column in source.fields:
            return Field((source.names[column],), column.type)
        case Call(function, (record, Literal(name))) if function.name == "field" and (
            outer := field_of(source, record)
        ):
            return Field((*outer.path, name), expression.type)
    return None


def is_scalar_for_scans(type: Type) -> bool:
    """Whether a scan can group by such values."""
    return type.kind not in ("float", "list", "record") and type.precision <= SCAN_PRECISION


def predicates_for(source: Source, condition: Expression) -> list[ScanPredicate] | None:
    """Predicates that all hold exactly where the condition is true, if there are any."""
    if isinstance(condition, And):
        parts = [predicates_for(source, part) for part in condition.arguments]
        return [predicate for part in parts for predicate in part or ()] if all(parts) else None
    if isinstance(condition, Or):
        return _any_of([predicates_for(source, part) for part in condition.arguments])
    negated = False
    if isinstance(condition, Call) and condition.function.name == "not":
        negated, condition = True, condition.arguments[0]
    if flag := field_of(source, condition):
        return [ScanPredicate(flag.path, "in", (str(format_value(not negated, flag.type)),))]
    return _for_call(source, condition, negated) if isinstance(condition, Call) else None


def _any_of(choices: list[list[ScanPredicate] | None]) -> list[ScanPredicate] | None:
    predicates = [choice[0] for choice in choices if choice and len(choice) == 1]
    if len(predicates) < len(choices) or len({(predicate.path, predicate.operator) for predicate in predicates}) > 1:
        return None
    if predicates[0].operator not in ("in", "contains", "starts_with", "ends_with"):
        return None
    return [predicates[0]._replace(values=tuple(value for predicate in predicates for value in predicate.values))]


def _for_call(source: Source, call: Call, negated: bool) -> list[ScanPredicate] | None:
    name, (compared, *fixed) = call.function.name, call.arguments
    if isinstance(compared, Literal | Param) and name in MIRRORED:
        name, compared, fixed = MIRRORED[name], fixed[0], [compared]
    value = _compared_field(source, compared)
    if value is None or not (is_scalar_for_scans(value.type) or value.type == FLOAT):
        return None
    texts = tuple(text for each in fixed if (text := _spelled(each, value.type)) is not None)
    if len(texts) < len(fixed):
        return None
    match name:
        case "==" | "!=" | "in" if texts:
            return [ScanPredicate(value.path, "not in" if negated != (name == "!=") else "in", texts)]
        case "<" | "<=" | ">" | ">=":
            return [ScanPredicate(value.path, _OPPOSITE[name] if negated else name, texts)]
        case "between" if not negated:
            return [ScanPredicate(value.path, ">=", texts[:1]), ScanPredicate(value.path, "<=", texts[1:])]
        case "is null" if negated:
            return [ScanPredicate(value.path, "not null")]
        case "contains" | "starts_with" | "ends_with" if not negated:
            return [ScanPredicate(value.path, name, texts)]
    return None


def _compared_field(source: Source, compared: Expression) -> Field | None:
    """A number that is only widened for the comparison is compared as it is."""
    if isinstance(compared, Call) and compared.function.name == "decimal" and not compared.function.can_fail:
        number = compared.arguments[0]
        is_widened = number.type.kind in ("int", "decimal") and number.type.scale <= compared.type.scale
        return field_of(source, number) if is_widened else None
    return field_of(source, compared)


def _spelled(fixed: Expression, type: Type) -> str | ParamValue | None:
    """None unless it is a param of the type, or a literal that the type holds exactly."""
    if isinstance(fixed, Param):
        return ParamValue(fixed.name) if fixed.type == type else None
    if not isinstance(fixed, Literal) or fixed.value is None:
        return None
    if fixed.type == type:
        return format_value(fixed.value, type)
    if not isinstance(fixed.value, Decimal):
        return None
    numerator, denominator = fixed.value.as_integer_ratio()
    units, rest = divmod(numerator * 10**type.scale, denominator)
    if type.kind == "int":
        return str(units) if not rest and INT_MIN <= units <= INT_MAX else None
    fits = not rest and abs(units) < 10**type.precision
    return format_value(Decimal(units).scaleb(-type.scale), type) if fits else None
