"""Arithmetic and the functions of numbers, with each dialect's result types."""

from collections.abc import Callable

from foldc.functions.limits import capped_decimal, whole_digits
from foldc.model.types import FLOAT, INT, MAX_PRECISION, Type, decimal_type
from foldc.plan.expressions import Literal
from foldc.tools.importer.terms import Term, call, constant, conversion
from foldc.tools.importer.values.coercion import operands
from foldc.tools.importer.values.forms import FormTable, Meaning
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import (
    BIGINT,
    INT_BITS,
    NUMERIC_SCALE,
    as_decimal,
    definite,
    is_decimal_literal,
    sql_type,
    typed,
    widest,
)

# Spark and Hive keep this many places, if the value has them, however long its whole part may be.
_LEAST_SCALE = 6
# The whole digits and the places of a result, from the types of two decimals.
_DIGITS: dict[str, Callable[[Type, Type], tuple[int, int]]] = {
    **dict.fromkeys("+-", lambda a, b: (whole_digits(widest([a, b])) + 1, max(a.scale, b.scale))),
    "*": lambda a, b: (whole_digits(a) + whole_digits(b) + 1, a.scale + b.scale),
    "/": lambda a, b: (whole_digits(a) + b.scale, max(_LEAST_SCALE, a.scale + b.precision + 1)),
    "%": lambda a, b: (min(whole_digits(a), whole_digits(b)), max(a.scale, b.scale)),
}


def _decimal_result(site: SqlSite, operator: str, a: Term, b: Term) -> Type:
    whole, scale = _DIGITS[operator](as_decimal(a), as_decimal(b))
    if site.dialect.limits_digits and whole + scale > MAX_PRECISION:
        scale = max(MAX_PRECISION - whole, min(scale, _LEAST_SCALE))
    return capped_decimal(whole, scale)


def _arithmetic(operator: str, template: str = "") -> Meaning:
    def meaning(site: SqlSite, a: Term, b: Term) -> Term:
        types = [sql_type(a), sql_type(b)]
        x, y = operands(site, [a, b])
        if not (isinstance(x.checked, Literal) and isinstance(y.checked, Literal)) or template:
            # Only arithmetic on bare literals stays exact.
            x, y = _beside(x, y), _beside(y, x)
        result = site.fill(template, a=x, b=_divisor(site, y)) if template else call(operator, x, y)
        if any(type.kind == "float" for type in types):
            return result
        if all(type.kind == "int" for type in types):
            return typed(result if template else _checked_for_overflow(site, result, widest(types)), widest(types))
        type = _decimal_result(site, operator, a, b)
        return typed(conversion(result, type) if definite(result).type.scale > type.scale else result, type)

    return meaning


def _checked_for_overflow(site: SqlSite, result: Term, type: Type) -> Term:
    """Hive wraps a narrow int around. If a whole sum or product fits, then wrapping its parts changes nothing."""
    if not (site.dialect.is_lenient and type in INT_BITS):
        return result
    check = f"int{INT_BITS[type]}"
    unchecked = (each.arguments[0] if each.function == check else each for each in result.arguments)
    return site.fill(f"{check}(x)", x=call(result.function, *unchecked))


def _beside(term: Term, other: Term) -> Term:
    return term if sql_type(other).kind == "float" or other.type.kind == "decimal" else definite(term)


def _divisor(site: SqlSite, term: Term, *, or_null: bool = False) -> Term:
    """Null for zero, where that makes the result null."""
    if (site.dialect.is_lenient or or_null) and not _is_never_zero(term):
        return typed(call("null_if", definite(term), constant(0)), as_decimal(term))
    return term


def _is_never_zero(term: Term) -> bool:
    if isinstance(term.checked, Literal):
        return bool(term.checked.value != 0)
    return term.function == "null_if" and term.arguments[1] == constant(0)


def _float_quotient(site: SqlSite, a: Term, b: Term) -> Term:
    if "float" in (sql_type(a).kind, sql_type(b).kind):
        a, b = operands(site, [a, b])
    elif "decimal" in (a.type.kind, b.type.kind):
        a, b = definite(a), definite(b)
    is_guarded = site.dialect.name == "duckdb" and not _is_never_zero(b)
    result = site.fill("ratio(a, b)" if is_guarded else "a / b", a=a, b=_divisor(site, b))
    return conversion(result, FLOAT) if is_decimal_literal(result) else result


def decimal_quotient(site: SqlSite, a: Term, b: Term, type: Type) -> Term:
    return typed(site.fill("divide(a, b, scale)", a=a, b=b, scale=type.scale), type)


def numeric_quotient(site: SqlSite, a: Term, b: Term) -> Term:
    """PostgreSQL chooses the places of each quotient by its size. This is what it gives one between 1 and 10,000."""
    scale = max(NUMERIC_SCALE, as_decimal(a).scale, as_decimal(b).scale)
    return decimal_quotient(site, a, b, decimal_type(MAX_PRECISION, scale))


def _limited_quotient(site: SqlSite, a: Term, b: Term) -> Term:
    return decimal_quotient(site, a, _divisor(site, b), _decimal_result(site, "/", a, b))


def _try_divide(site: SqlSite, a: Term, b: Term) -> Term:
    types = {sql_type(a).kind, sql_type(b).kind}
    if "float" in types or types == {"int"}:
        return _float_quotient(site, a, b if _is_never_zero(b) else call("null_if", b, constant(0)))
    return decimal_quotient(site, a, _divisor(site, b, or_null=True), _decimal_result(site, "/", a, b))


def _whole_quotient(site: SqlSite, a: Term, b: Term) -> Term:
    return typed(site.fill("whole_quotient(a, b)", a=definite(a), b=_divisor(site, definite(b))), BIGINT)


def _rounded(site: SqlSite, x: Term, digits: Term | None = None) -> Term:
    """A decimal, which only PostgreSQL gives more places than it had."""
    places, type = site.written(digits, INT, "the number of places") if digits else 0, as_decimal(x)
    if places > type.scale and site.dialect.name == "postgres":
        return conversion(x, capped_decimal(whole_digits(type), places))
    result = site.fill("round(x, n)", x=definite(x), n=places)
    return typed(result, capped_decimal(whole_digits(type) + 1, max(min(places, type.scale), 0)))


def _whole(function: str) -> Meaning:
    """The result is a decimal in SQL, which decides how it divides."""

    def meaning(site: SqlSite, x: Term) -> Term:
        type = as_decimal(x)
        return typed(
            site.fill(f"{function}(x)", x=definite(x)), capped_decimal(whole_digits(type) + bool(type.scale), 0)
        )

    return meaning


_OPERATORS = {
    **{f"{sign}(a: number, b: number)": _arithmetic(sign) for sign in "+-*"},
    "% mod(a: number, b: number)": _arithmetic("%", "remainder(a, b)"),
}
_ANGLES = ("sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees")

TABLE: FormTable = {
    "all": {
        **_OPERATORS,
        "negate negative(x: number) -> x": "-x",
        "abs(x: number) -> x": "abs(x)",
        "round(x: decimal)": _rounded,
        "round(x: decimal, digits: int)": _rounded,
        "floor(x: decimal)": _whole("floor"),
        "ceil ceiling(x: decimal)": _whole("ceil"),
        "exp(x: number)": "exp(x)",
        "pow power(x: number, y: number)": "pow(x, y)",
        "pi()": "float(3.141592653589793)",
        **{f"{name}(x: number)": f"{name}(x)" for name in _ANGLES},
        "atan2(y: number, x: number)": "atan2(y, x)",
        "isnan(x: float)": "is_nan(x)",
    },
    "standard": {
        "floor(x: int)": "float(x)",
        "ceil ceiling(x: int)": "float(x)",
        "floor(x: float)": "float_floor(x)",
        "ceil ceiling(x: float)": "float_ceil(x)",
        "trunc(x: decimal)": _whole("int"),
        "trunc(x: float)": "if x < 0 then float_ceil(x) else float_floor(x)",
    },
    "duckdb": {
        "/(a: number, b: number)": _float_quotient,
        "//(a: int, b: int)": _whole_quotient,
        "//(a: number, b: number)": _float_quotient,
        "round(x: int) -> x": "x",
        "round(x: int, digits: int) -> x": "round(x, digits)",
        "round(x: float)": "round(x, 0)",
        "round(x: float, digits: int)": "round(x, digits)",
        "sign(x: number)": "sign(x)",
        "sqrt(x: number)": "square_root(x)",
        "ln(x: number)": "log_e(x)",
        "log log10(x: number)": "log_10(x)",
        "log2(x: number)": "ratio(log_e(x), ln(2))",
        "isfinite(x: float)": "is_finite(x)",
    },
    "postgres": {
        "/(a: int, b: int)": _arithmetic("/", "whole_quotient(a, b)"),
        "/(a: exact, b: exact)": numeric_quotient,
        "/(a: number, b: number)": _float_quotient,
        "round(x: int)": "float(x)",
        "round(x: int, digits: int)": _rounded,
        "round(x: float)": "float(round_to_even(x))",
        # What is a float here may be a NUMERIC there, such as the deviation of ints.
        "round(x: float, digits: int)": "decimal(x, 38, digits)",
        "sign(x: decimal)": _whole("sign"),
        "sign(x: number)": "float(sign(x))",
        "sqrt(x: number)": "sqrt(x)",
        "ln(x: number)": "ln(x)",
        "log log10(x: number)": "log10(x)",
        "log(base: number, x: number)": "ln(x) / ln(base)",
    },
    "hiveql": {
        "/(a: int, b: int)": _float_quotient,
        "/(a: exact, b: exact)": _limited_quotient,
        "/(a: number, b: number)": _float_quotient,
        "//(a: exact, b: exact)": _whole_quotient,
        "pmod(a: int, b: int)": _arithmetic("%", "pmod(a, b)"),
        "round(x: int) -> x": "x",
        "round(x: int, digits: int) -> x": "round(x, digits)",
        "round(x: float)": "round(x, 0)",
        "round(x: float, digits: int)": "round_digits(x, digits)",
        "floor(x: int)": "int(x)",
        "ceil ceiling(x: int)": "int(x)",
        "floor(x: float)": "floor(x)",
        "ceil ceiling(x: float)": "ceil(x)",
        "sign signum(x: number)": "float(sign(x))",
        "ln log(x: number)": "ln(if_positive(x))",
        "log10(x: number)": "log10(if_positive(x))",
        "log2(x: number)": "ln(if_positive(x)) / ln(2)",
        "isnan(x: float)": "coalesce(is_nan(x), false)",
    },
    "spark": {
        "try_divide(a: number, b: number)": _try_divide,
        "sqrt(x: number)": "square_root(x)",
    },
    "hive": {"sqrt(x: number)": "if x < 0 then null else sqrt(x)"},
}
