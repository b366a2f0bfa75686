"""Arithmetic"""

from __future__ import annotations

from decimal import Decimal
from typing import Any, NoReturn, TypeVar

from foldc.functions.definition import builtin
from foldc.functions.limits import EXACT_DECIMALS, capped_decimal, fit_decimal, fit_float, fit_int, whole_digits
from foldc.functions.site import NARROW_DIGITS, Site
from foldc.model.errors import JobError
from foldc.model.types import INT_MAX, INT_MIN, MAX_PRECISION, Type
from foldc.model.wording import int_overflow

AnyNumber = TypeVar("AnyNumber", int, float, Decimal)

# Adding less than this to the largest float rounds back to that float.
_HARMLESS_ADDEND = 1e291
# Below this, CPython's quotient of two floats is the true one, rounded down.
_EXACT_QUOTIENTS = "1e15"
# DuckDB divides decimals as floats, so an exact quotient is made from their digits.
_DIGITS_OF = "CAST(replace(CAST({} AS TEXT), '.', '') AS HUGEINT)"
# So that ten times a remainder fits 128 bits.
_DIVISOR_DIGITS = MAX_PRECISION - 1
# Spark's own minus sign and abs() round a decimal to 34 digits.
SPARK_NEGATED = "RESULT(RESULT(0) - $0)"


def _rounded_up(site: Site) -> str:
    """Whether the engine's quotient, which is rounded towards zero, is above the true one."""
    zero = site.zero()
    if site.literals.get(1, 0) > 0:
        return f"$0 % $1 < {zero}"
    return f"$0 % $1 <> {zero} AND ($0 < {zero}) <> ($1 < {zero})"


def result_size(site: Site) -> tuple[int, int]:
    return site.result.precision, site.result.scale


def _float_may_overflow(site: Site, operator: str) -> bool:
    if operator in "+-":
        return not any(abs(value) < _HARMLESS_ADDEND for value in site.literals.values())
    if operator == "*":
        return not any(abs(value) <= 1 for value in site.literals.values())
    return not abs(site.literals.get(1, 0)) >= 1


def _without_overflow(site: Site, operator: str, value: str) -> str:
    if not _float_may_overflow(site, operator):
        return value
    overflows = f"{site.infinite(value)} AND {site.finite('$0')} AND {site.finite('$1')}"
    failure = f"FAIL('overflow: ', $0, ' {operator} ', $1, ' does not fit a float')"
    return f"CASE WHEN {overflows} THEN {failure} ELSE {value} END"


def _without_zero(site: Site, operator: str, value: str) -> str:
    if site.literals.get(1):
        return value
    if site.dialect == "duckdb" and site.types[1].kind != "float":
        # Where statistics rule out a zero, DuckDB drops the test below and may divide by every entry of a Parquet
        # dictionary, even one that a join has removed, which kills the process. A volatile divisor prevents that.
        for sign in ("//", "%"):
            value = value.replace(f"{sign} $1", f"{sign} (CASE WHEN current_query_id() >= 0 THEN $1 END)")
    return f"CASE WHEN $1 = {site.zero()} THEN FAIL('division by zero: ', $0, ' {operator} 0') ELSE {value} END"


def _on_floats(operator: str) -> dict[str, Any]:
    def sql(site: Site) -> str:
        value = _without_overflow(site, operator, f"$0 {operator} $1")
        return _without_zero(site, operator, value) if operator == "/" else value

    return {
        "sql": sql,
        "fails": lambda site: _float_may_overflow(site, operator),
        "inline": lambda site: "" if _float_may_overflow(site, operator) else f"{{0}} {operator} {{1}}",
    }


def _adding_decimals(operator: str) -> dict[str, Any]:
    return {
        "sql": f"RESULT($0 {operator} $1)",
        "result": lambda site: capped_decimal(whole_digits(site.types[0]) + 1, site.types[0].scale),
        "extras": result_size,
        "fails": lambda site: site.types[0].precision == MAX_PRECISION,
    }


def _overflow(result: int, a: int, operator: str, b: int) -> NoReturn:
    raise JobError(int_overflow(result, a, operator, b))


@builtin("+(a: int, b: int) -> int", sql="$0 + $1", fails=lambda site: 0 not in site.literals.values())
def add_ints(a: int, b: int) -> int:
    """The sum. Decimals keep the larger scale."""
    return result if INT_MIN <= (result := a + b) <= INT_MAX else _overflow(result, a, "+", b)


@builtin("+(a: float, b: float) -> float", **_on_floats("+"))
def add_floats(a: float, b: float) -> float:
    return fit_float(a + b, a, "+", b)


@builtin("+(a: D, b: D) -> decimal", **_adding_decimals("+"))
def add_decimals(a: Decimal, b: Decimal, precision: int, scale: int) -> Decimal:
    return fit_decimal(EXACT_DECIMALS.add(a, b), precision, scale)


@builtin("-(a: int, b: int) -> int", sql="$0 - $1", fails=lambda site: site.literals.get(1) != 0)
def subtract_ints(a: int, b: int) -> int:
    """The difference. Decimals keep the larger scale."""
    return result if INT_MIN <= (result := a - b) <= INT_MAX else _overflow(result, a, "-", b)


@builtin("-(a: float, b: float) -> float", **_on_floats("-"))
def subtract_floats(a: float, b: float) -> float:
    return fit_float(a - b, a, "-", b)


@builtin("-(a: D, b: D) -> decimal", **_adding_decimals("-"))
def subtract_decimals(a: Decimal, b: Decimal, precision: int, scale: int) -> Decimal:
    return fit_decimal(EXACT_DECIMALS.subtract(a, b), precision, scale)


@builtin("*(a: int, b: int) -> int", sql="$0 * $1", fails=lambda site: not {0, 1} & {*site.literals.values()})
def multiply_ints(a: int, b: int) -> int:
    """The product. The scales of decimals add up."""
    return result if INT_MIN <= (result := a * b) <= INT_MAX else _overflow(result, a, "*", b)


@builtin("*(a: float, b: float) -> float", **_on_floats("*"))
def multiply_floats(a: float, b: float) -> float:
    return fit_float(a * b, a, "*", b)


def _product_type(site: Site) -> Type:
    scale = sum(type.scale for type in site.types)
    if scale > MAX_PRECISION:
        raise ValueError(f"the product would have {scale} decimal places, and {MAX_PRECISION} is the most")
    return capped_decimal(sum(map(whole_digits, site.types)), scale)


def _duckdb_product(site: Site) -> str:
    # DuckDB does not widen the product of two narrow decimals itself.
    if max(type.precision for type in site.types) <= NARROW_DIGITS < site.result.precision:
        return f"RESULT(CAST($0 AS DECIMAL({NARROW_DIGITS + 1}, {site.types[0].scale})) * $1)"
    return "RESULT($0 * $1)"


@builtin(
    "*(a: decimal, b: decimal) -> decimal",
    duckdb=_duckdb_product,
    spark="RESULT($0 * $1)",
    result=_product_type,
    extras=result_size,
    fails=lambda site: sum(type.precision for type in site.types) > MAX_PRECISION,
)
def multiply_decimals(a: Decimal, b: Decimal, precision: int, scale: int) -> Decimal:
    return fit_decimal(EXACT_DECIMALS.multiply(a, b), precision, scale)


def checked_divisor(a: AnyNumber, operator: str, b: AnyNumber) -> AnyNumber:
    if not b:
        raise JobError(f"division by zero: {a} {operator} 0")
    return b


@builtin("/(a: number, b: number) -> float", **_on_floats("/"))
def divide_floats(a: float, b: float) -> float:
    """The quotient, always a float."""
    return fit_float(a / checked_divisor(a, "/", b), a, "/", b)


def _divisor_scale(site: Site) -> int:
    """The places that the divisor is given, so that the dividend's digits never need shortening."""
    (a, b), scale = site.types[:2], site.literals[2]
    places: int = max(b.scale, a.scale - scale)
    if not (0 <= scale <= MAX_PRECISION and places <= _DIVISOR_DIGITS):
        raise ValueError(f"{a} cannot be divided by {b} to {scale} places")
    return places


def _duckdb_quotient(site: Site, divisor: str) -> str:
    """Divides the digits as ints. Where the dividend has no room for more zeros, it takes them one at a time."""
    dividend, scale = site.types[0], site.literals[2]
    zeros = scale + _divisor_scale(site) - dividend.scale
    # Never zero, for the reason in `_without_zero`.
    a, b = f"abs({_DIGITS_OF.format('$0')})", f"nullif(abs({_DIGITS_OF.format(divisor)}), 0)"
    digits = f"({a} * CAST('1{'0' * min(zeros, MAX_PRECISION)}' AS HUGEINT) + {b} // 2) // {b}"
    if dividend.precision + zeros > MAX_PRECISION:
        so_far, rest = "list_extract(_state, 1)", "list_extract(_state, 2)"
        step = f"lambda _state, _turn: [{so_far} * 10 + {rest} * 10 // {b}, {rest} * 10 % {b}]"
        state = f"list_reduce(list_resize([[{a} // {b}, {a} % {b}]], {zeros + 1}), {step})"
        slowly = site.let("_state", state, f"{so_far} + CAST({rest} * 2 >= {b} AS HUGEINT)")
        least = f"CAST('1{'0' * max(MAX_PRECISION - zeros, 0)}' AS HUGEINT)"
        digits = f"CASE WHEN {b} IS NULL THEN NULL WHEN {a} >= {least} THEN {slowly} ELSE {digits} END"
    return f"CAST(sign($0) * sign($1) * ({digits}) AS DECIMAL(38, 0)) * CAST('1e-{scale}' AS DECIMAL(38, {scale}))"


def _exact_quotient_sql(site: Site) -> str:
    divisor = f"TRY_CAST($1 AS DECIMAL({_DIVISOR_DIGITS}, {_divisor_scale(site)}))"
    value = site.pick(_duckdb_quotient(site, divisor), f"foldc_divide($0, {divisor}, {site.literals[2]})")
    checked = f"coalesce(RESULT({value}), FAIL('overflow: ', $0, ' / ', $1, ' has too long a divisor'))"
    is_zero = f"$1 = CAST(0 AS {site.types[1]})"
    return f"CASE WHEN {is_zero} THEN FAIL('division by zero: ', $0, ' / 0') ELSE {checked} END"


@builtin(
    "divide(a: decimal, b: decimal, scale: literal int) -> decimal",
    sql=_exact_quotient_sql,
    check=_divisor_scale,
    result=lambda site: capped_decimal(whole_digits(site.types[0]) + site.types[1].scale + 1, site.literals[2]),
    extras=lambda site: (_divisor_scale(site),),
    fails=True,
)
def divide_decimals(a: Decimal, b: Decimal, scale: int, divisor_scale: int) -> Decimal:
    """The exact quotient, rounded to `scale` places with halves away from zero.

    `b` must fit 37 digits, with at least as many places as the rounding takes from `a`.
    """
    if checked_divisor(a, "/", b).adjusted() + divisor_scale >= _DIVISOR_DIGITS:
        raise JobError(f"overflow: {a:f} / {b:f} has too long a divisor")
    return fit_decimal(EXACT_DECIMALS.divide(a, b), MAX_PRECISION, scale)


def _floored_sql(site: Site, a: str = "$0", b: str = "$1") -> str:
    return _without_zero(site, "//", f"{site.quotient(a, b)} - CASE WHEN {_rounded_up(site)} THEN 1 ELSE 0 END")


def _quotient_may_fail(site: Site) -> bool:
    return site.literals.get(1, 0) in (0, -1)


@builtin(
    "//(a: int, b: int) -> int",
    sql=_floored_sql,
    fails=_quotient_may_fail,
    inline=lambda site: "" if _quotient_may_fail(site) else "{0} // {1}",
)
def floor_divide_ints(a: int, b: int) -> int:
    """The quotient rounded down, as in Python: `-7 // 2` is -4."""
    return fit_int(a // checked_divisor(a, "//", b))


def _floored_floats_sql(site: Site) -> str:
    # The steps of CPython's float_floor_div, so that the last digits agree too.
    near = f"($0 - $0 % $1) / $1 - CASE WHEN {_rounded_up(site)} THEN 1 ELSE 0 END"
    below = site.pick("floor(_near)", "CASE WHEN abs(_near) < 1e18 THEN double(floor(_near)) ELSE _near END")
    whole = f"{below} + CASE WHEN _near - {below} > 0.5 THEN 1 ELSE 0 END"
    checked = _without_overflow(site, "//", "_whole")
    general = site.let("_whole", site.let("_near", near, whole), checked)
    # Rounding can bring a quotient to a whole number, but not across one.
    floor = site.pick("floor($0 / $1)", "double(floor($0 / $1))")
    has_fraction = f"CASE WHEN abs($0 / $1) < {_EXACT_QUOTIENTS} THEN {floor} <> $0 / $1 END"
    return _without_zero(site, "//", f"CASE WHEN {has_fraction} THEN {floor} ELSE {general} END")


@builtin("//(a: float, b: float) -> float", sql=_floored_floats_sql, fails=lambda site: _float_may_overflow(site, "//"))
def floor_divide_floats(a: float, b: float) -> float:
    return fit_float(a // checked_divisor(a, "//", b), a, "//", b)


def _duckdb_floored_decimals(site: Site) -> str:
    # Both have one scale, so their digits divide alike.
    type, digits = site.types[0], _DIGITS_OF
    if type.precision + type.scale < NARROW_DIGITS:
        digits = f"CAST({{}} * CAST({10**type.scale} AS DECIMAL({type.scale + 1}, 0)) AS BIGINT)"
    return f"RESULT({_floored_sql(site, *map(digits.format, site.arguments()))})"


def _spark_floored_decimals(site: Site) -> str:
    if site.types[0].precision <= NARROW_DIGITS:
        return _floored_sql(site)
    # Spark lets this quotient wrap around, which puts it far from the quotient of the floats.
    wraps = f"CASE WHEN $1 <> {site.zero()} THEN abs(double($0) / double($1) - ($0 DIV $1)) > 1e18 END"
    failure = "FAIL('overflow: ', $0, ' // ', $1, ' does not fit an int')"
    return f"CASE WHEN {wraps} THEN {failure} ELSE {_floored_sql(site)} END"


@builtin(
    "//(a: D, b: D) -> int",
    duckdb=_duckdb_floored_decimals,
    spark=_spark_floored_decimals,
    fails=lambda site: not site.literals.get(1) or site.types[0].precision > NARROW_DIGITS,
)
def floor_divide_decimals(a: Decimal, b: Decimal) -> int:
    quotient, rest = EXACT_DECIMALS.divmod(a, checked_divisor(a, "//", b))
    return fit_int(int(quotient) - (rest != 0 and (a < 0) != (b < 0)))


def _remainder_sql(site: Site) -> str:
    if site.result.kind == "int" and 0 < site.literals.get(1, 0) < 2**62:
        return site.pick("($0 % $1 + $1) % $1", "pmod($0, $1)")
    value = f"CASE WHEN {_rounded_up(site)} THEN $0 % $1 + $1 ELSE $0 % $1 END"
    return _without_zero(site, "%", f"RESULT({value})" if site.result.kind == "decimal" else value)


def _divisor_may_be_zero(site: Site) -> bool:
    return not site.literals.get(1)


@builtin(
    "%(a: int, b: int) -> int",
    "%(a: float, b: float) -> float",
    sql=_remainder_sql,
    fails=_divisor_may_be_zero,
    inline=lambda site: "" if _divisor_may_be_zero(site) else "{0} % {1}",
)
def remainder_of(a: AnyNumber, b: AnyNumber) -> AnyNumber:
    """What `//` leaves over, with the sign of `b`: `-7 % 2` is 1."""
    return a % checked_divisor(a, "%", b)


@builtin("%(a: D, b: D) -> D", sql=_remainder_sql, fails=_divisor_may_be_zero)
def remainder_of_decimals(a: Decimal, b: Decimal) -> Decimal:
    rest = EXACT_DECIMALS.remainder(a, checked_divisor(a, "%", b))
    return EXACT_DECIMALS.add(rest, b if rest and (a < 0) != (b < 0) else 0)


@builtin("negate(x: int) -> int", sql="-$0", fails=True)
def negate_int(x: int) -> int:
    """The number with the other sign."""
    return fit_int(-x)


@builtin("negate(x: float) -> float", sql="-$0", inline="-{0}")
def negate_float(x: float) -> float:
    return -x


@builtin("negate(x: D) -> D", duckdb="-$0", spark=SPARK_NEGATED)
def negate_decimal(x: Decimal) -> Decimal:
    return EXACT_DECIMALS.minus(x)
