"""Numbers"""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any

from foldc.functions.arithmetic import SPARK_NEGATED, result_size
from foldc.functions.conversions import decimal_may_exceed_int, float_to_int, whole_decimal_sql, whole_float_sql
from foldc.functions.definition import builtin
from foldc.functions.limits import EXACT_DECIMALS, capped_decimal, fit_decimal, fit_int, whole_digits
from foldc.functions.site import Site
from foldc.model.errors import JobError
from foldc.model.types import MAX_PRECISION, Type

# From here on a float has no fraction.
WHOLE_FLOATS_FROM = 2.0**52
# The largest power of ten that a float holds exactly.
_MOST_DIGITS = 22


@builtin("abs(x: int) -> int", sql="abs($0)", fails=True)
def absolute_int(x: int) -> int:
    """The number without its sign."""
    return fit_int(abs(x))


@builtin("abs(x: float) -> float", sql="abs($0)", inline="abs({0})")
def absolute_float(x: float) -> float:
    return abs(x)


@builtin("abs(x: D) -> D", duckdb="abs($0)", spark=f"greatest($0, {SPARK_NEGATED})", inline="{0}.copy_abs()")
def absolute_decimal(x: Decimal) -> Decimal:
    return x.copy_abs()


def nearest_whole(x: float) -> float:
    if not abs(x) < WHOLE_FLOATS_FROM:
        return x
    fraction, whole = math.modf(x)
    return whole + math.copysign(1, x) if abs(fraction) >= 0.5 else whole


@builtin("round(x: int) -> int", sql="$0", inline="{0}")
@builtin("round(x: float) -> int", sql=whole_float_sql("round($0)"), fails=True)
@builtin("round(x: decimal) -> int", sql=whole_decimal_sql("round"), fails=decimal_may_exceed_int)
def round_to_int(x: int | float | Decimal) -> int:
    """The nearest int. Halves go away from zero."""
    if isinstance(x, float):
        return float_to_int(nearest_whole(x))
    return fit_int(int(EXACT_DECIMALS.to_integral_value(x)))


def _check_digits(site: Site) -> None:
    most = MAX_PRECISION if site.types[0].kind == "decimal" and site.literals[1] > 0 else _MOST_DIGITS
    if abs(site.literals[1]) > most:
        raise ValueError(f"the digits must be from -{_MOST_DIGITS} to {most}")


def _rounded_int_sql(site: Site) -> str:
    return "$0" if site.literals[1] >= 0 else f"RESULT(round(CAST($0 AS DECIMAL(38, 0)), {site.literals[1]}))"


@builtin(
    "round(x: int, digits: literal int) -> int",
    sql=_rounded_int_sql,
    check=_check_digits,
    fails=lambda site: site.literals[1] < 0,
)
def round_int(x: int, digits: int) -> int:
    """Rounded to that many decimal places, or to tens, hundreds and so on if `digits` is negative."""
    return fit_int(int(EXACT_DECIMALS.quantize(Decimal(x), Decimal((0, (1,), -digits)))))


def _rounded_float_sql(site: Site) -> str:
    digits = site.literals[1]
    there, back = ("*", "/") if digits >= 0 else ("/", "*")
    scaled, unit = f"$0 {there} 1e{abs(digits)}", f"1e{abs(digits)}"
    return f"CASE WHEN abs({scaled}) < {WHOLE_FLOATS_FROM:.0f} THEN round({scaled}) {back} {unit} ELSE $0 END"


@builtin("round(x: float, digits: literal int) -> float", sql=_rounded_float_sql, check=_check_digits)
def round_float(x: float, digits: int) -> float:
    unit = float(10 ** abs(digits))
    scaled = x * unit if digits >= 0 else x / unit
    if not abs(scaled) < WHOLE_FLOATS_FROM:
        return x
    return nearest_whole(scaled) / unit if digits >= 0 else nearest_whole(scaled) * unit


def _rounded_type(site: Site) -> Type:
    type, digits = site.types[0], site.literals[1]
    return type if digits >= type.scale else capped_decimal(whole_digits(type) + 1, max(digits, 0))


def _rounded_decimal_sql(site: Site) -> str:
    type, digits = site.types[0], site.literals[1]
    if digits >= type.scale:
        return "$0"
    # With room for a carry, as when 9.9 becomes 10.
    roomy = capped_decimal(whole_digits(type) + 1, type.scale)
    return site.narrowed(f"CAST($0 AS {roomy})", roomy, lambda number: f"RESULT(round({number}, {digits}))")


@builtin(
    "round(x: decimal, digits: literal int) -> decimal",
    sql=_rounded_decimal_sql,
    check=_check_digits,
    result=_rounded_type,
    extras=result_size,
    fails=lambda site: site.literals[1] < 0 and whole_digits(site.types[0]) == MAX_PRECISION,
)
def round_decimal(x: Decimal, digits: int, precision: int, scale: int) -> Decimal:
    return fit_decimal(EXACT_DECIMALS.quantize(x, Decimal((0, (1,), -digits))), precision, scale)


@builtin("floor(x: int) -> int", sql="$0", inline="{0}")
@builtin("floor(x: float) -> int", sql=whole_float_sql("floor($0)"), fails=True)
@builtin("floor(x: decimal) -> int", sql=whole_decimal_sql("floor"), fails=decimal_may_exceed_int)
def floor_to_int(x: int | float | Decimal) -> int:
    """The largest int that is not above `x`."""
    return fit_int(math.floor(x)) if math.isfinite(x) else float_to_int(float(x))


@builtin("ceil(x: int) -> int", sql="$0", inline="{0}")
@builtin("ceil(x: float) -> int", sql=whole_float_sql("ceil($0)"), fails=True)
@builtin("ceil(x: decimal) -> int", sql=whole_decimal_sql("ceil"), fails=decimal_may_exceed_int)
def ceil_to_int(x: int | float | Decimal) -> int:
    """The smallest int that is not below `x`."""
    return fit_int(math.ceil(x)) if math.isfinite(x) else float_to_int(float(x))


def defined_unless(function: str, outside: str) -> dict[str, Any]:
    """The rules for an engine's function that fails where its argument passes the test `outside`."""
    failure = f"FAIL('{function}(', $0, ') is not defined')"
    return {"sql": f"CASE WHEN $0 {outside} THEN {failure} ELSE {function}($0) END", "fails": True}


@builtin("sqrt(x: number) -> float", **defined_unless("sqrt", "< 0"))
def square_root(x: float) -> float:
    """The square root. Fails below zero."""
    if x < 0:
        raise JobError(f"sqrt({x}) is not defined")
    return math.sqrt(x)


@builtin("ln(x: number) -> float", **defined_unless("ln", "<= 0"))
def natural_logarithm(x: float) -> float:
    """The natural logarithm. Fails at or below zero."""
    if x <= 0:
        raise JobError(f"ln({x}) is not defined")
    return math.log(x)


@builtin("log10(x: number) -> float", **defined_unless("log10", "<= 0"))
def common_logarithm(x: float) -> float:
    """The logarithm to base 10. Fails at or below zero."""
    if x <= 0:
        raise JobError(f"log10({x}) is not defined")
    return math.log10(x)


def _exponential_sql(site: Site) -> str:
    failure = "FAIL('overflow: exp(', $0, ') does not fit a float')"
    return f"CASE WHEN $0 > 709 AND {site.finite('$0')} AND {site.infinite('exp($0)')} THEN {failure} ELSE exp($0) END"


@builtin("exp(x: number) -> float", sql=_exponential_sql, fails=True)
def exponential(x: float) -> float:
    """e to the power `x`."""
    try:
        return math.exp(x)
    except OverflowError:
        raise JobError(f"overflow: exp({x}) does not fit a float") from None


def _power_sql(site: Site) -> str:
    failure = "FAIL('pow(', $0, ', ', $1, ') is not defined or does not fit a float')"
    # Java alone gives NaN for one to an infinite or NaN power.
    ones = site.pick("", f"WHEN ($0 = 1 AND $1 IS NOT NULL) OR ($0 = -1 AND {site.infinite('$1')}) THEN 1e0 ")
    return (
        f"CASE {ones}WHEN NOT {site.finite('pow($0, $1)')} AND {site.finite('$0')} AND {site.finite('$1')} "
        f"THEN {failure} ELSE pow($0, $1) END"
    )


@builtin("pow(x: number, power: number) -> float", sql=_power_sql, fails=True)
def raise_to_power(x: float, power: float) -> float:
    """`x` to a power. Fails for zero to a negative power, and for a negative number to a fraction."""
    try:
        return math.pow(x, power)
    except (ValueError, OverflowError):
        raise JobError(f"pow({x}, {power}) is not defined or does not fit a float") from None


@builtin("is_nan(x: float) -> bool", sql=lambda site: site.pick("isnan($0)", "$0 = double('nan')"))
def is_not_a_number(x: float) -> bool:
    """Whether the float is NaN."""
    return math.isnan(x)


@builtin("is_finite(x: float) -> bool", sql=lambda site: site.finite("$0"))
def is_finite_float(x: float) -> bool:
    """Whether the float is neither NaN nor infinite."""
    return math.isfinite(x)
