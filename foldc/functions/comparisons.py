"""Comparisons and nulls"""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.limits import EXACT_DECIMALS, fit_decimal, whole_digits
from foldc.functions.ordering import ascending_key, comparable_sql
from foldc.functions.site import Site, Template, is_nested
from foldc.model.types import MAX_PRECISION, decimal_type, record_type


def _python_agrees(site: Site) -> bool:
    return site.types[0].kind not in ("float", "list", "record")


def _inline_unless_special(template: str) -> Template:
    return lambda site: template if _python_agrees(site) else ""


def _comparables(site: Site) -> list[str]:
    return [comparable_sql(site, argument, site.types[0]) for argument in site.arguments()]


def _ordered(operator: str) -> dict[str, Any]:
    return {
        "sql": lambda site: f" {operator} ".join(_comparables(site)),
        "inline": _inline_unless_special(f"{{0}} {operator} {{1}}"),
    }


def _rest_are_literals(site: Site) -> bool:
    return len(site.types) > 1 and all(position in site.literals for position in range(1, len(site.types)))


@builtin("==(a: T, b: T) -> bool", sql="$0 = $1", inline=_inline_unless_special("{0} == {1}"))
def is_equal(a: Any, b: Any) -> bool:
    """Whether the two are equal. NaN equals itself, and so does a null inside a list or record."""
    return ascending_key(a) == ascending_key(b)


@builtin("!=(a: T, b: T) -> bool", sql="$0 <> $1", inline=_inline_unless_special("{0} != {1}"))
def is_unequal(a: Any, b: Any) -> bool:
    """Whether the two differ."""
    return ascending_key(a) != ascending_key(b)


@builtin("is distinct(a: T, b: T) -> bool", sql="$0 IS DISTINCT FROM $1", strict=False)
def is_distinct(a: Any, b: Any) -> bool:
    """Like `!=`, but never null: a null equals a null, and differs from any value."""
    return is_unequal(a, b)


@builtin("<(a: T, b: T) -> bool", **_ordered("<"))
def is_less(a: Any, b: Any) -> bool:
    """Whether `a` sorts before `b`."""
    return ascending_key(a) < ascending_key(b)


@builtin("<=(a: T, b: T) -> bool", **_ordered("<="))
def is_at_most(a: Any, b: Any) -> bool:
    """Whether `a` sorts before `b` or equals it."""
    return ascending_key(a) <= ascending_key(b)


@builtin(">(a: T, b: T) -> bool", **_ordered(">"))
def is_greater(a: Any, b: Any) -> bool:
    """Whether `a` sorts after `b`."""
    return ascending_key(a) > ascending_key(b)


@builtin(">=(a: T, b: T) -> bool", **_ordered(">="))
def is_at_least(a: Any, b: Any) -> bool:
    """Whether `a` sorts after `b` or equals it."""
    return ascending_key(a) >= ascending_key(b)


@builtin(
    "between(x: T, low: T, high: T) -> bool",
    sql=lambda site: "{} BETWEEN {} AND {}".format(*_comparables(site)),
    strict=_rest_are_literals,
    inline=_inline_unless_special("{1} <= {0} <= {2}"),
)
def is_between(x: Any, low: Any, high: Any) -> bool | None:
    """The same as `x >= low and x <= high`."""
    if x is None:
        return None
    if (low is not None and is_less(x, low)) or (high is not None and is_greater(x, high)):
        return False
    return None if low is None or high is None else True


def _in_sql(site: Site) -> str:
    items = site.arguments(1)
    if not items:
        return "false"
    if site.types[0].kind == "float" or is_nested(site.types[0]):
        # Both engines hash a long list of items, and Spark's hash tells -0.0 from 0.0.
        return " OR ".join(f"$0 = {item}" for item in items)
    return f"$0 IN ({', '.join(items)})"


def _in_inline(site: Site) -> str:
    if not (_python_agrees(site) and _rest_are_literals(site)):
        return ""
    return "{0} in {{" + ", ".join(f"{{{position}}}" for position in range(1, len(site.types))) + "}}"


@builtin("in(x: T, items: T...) -> bool", sql=_in_sql, strict=_rest_are_literals, inline=_in_inline)
def is_among(x: Any, *items: Any) -> bool | None:
    """The same as `x == a or x == b or ...`, and false for no items."""
    if x is not None and ascending_key(x) in map(ascending_key, items):
        return True
    return None if items and (x is None or None in items) else False


_WHOLE, _FRACTION = decimal_type(MAX_PRECISION, 0), decimal_type(MAX_PRECISION, MAX_PRECISION)


def _halves_sql(site: Site) -> str:
    type = site.types[0]
    fraction = f"$0 % CAST(1 AS {type})" if whole_digits(type) else "$0"
    halves = f"'whole', CAST($0 - {fraction} AS {_WHOLE}), 'fraction', CAST({fraction} AS {_FRACTION})"
    return site.unless_null(f"RECORD({halves})", "$0")


@builtin(
    "whole and fraction(x: decimal) -> record",
    sql=_halves_sql,
    result=lambda site: record_type(("whole", _WHOLE), ("fraction", _FRACTION)),
    internal=True,
)
def whole_and_fraction(x: Decimal) -> dict[str, Decimal]:
    whole, fraction = EXACT_DECIMALS.divmod(x, 1)
    return {
        "whole": fit_decimal(whole, MAX_PRECISION, 0),
        "fraction": fit_decimal(fraction, MAX_PRECISION, MAX_PRECISION),
    }


@builtin("is null(x: T) -> bool", sql="$0 IS NULL", strict=False, inline="{0} is None")
def is_null(x: Any) -> bool:
    """Whether the value is null. Never null itself."""
    return x is None


@builtin("not(x: bool) -> bool", sql="NOT $0", inline="not {0}")
def logical_not(x: bool) -> bool:
    """The opposite. `not null` is null."""
    return not x


@builtin("null_if(x: T, unwanted: T) -> T", sql="CASE WHEN $0 = $1 THEN NULL ELSE $0 END", strict=False)
def null_if_equal(x: Any, unwanted: Any) -> Any:
    """Null if `x == unwanted`, and otherwise `x`, even if `unwanted` is null."""
    return None if is_equal(x, unwanted) else x


def _extreme_sql(site: Site, function: str) -> str:
    # Both engines skip nulls here.
    if site.dialect == "duckdb" or not is_nested(site.result):
        return site.unless_null(f"{function}({', '.join(site.arguments())})")
    pairs = zip(_comparables(site), site.arguments(), strict=True)
    entries = ", ".join(f"named_struct('key', {key}, 'value', {value})" for key, value in pairs)
    return site.unless_null(f"{function}({entries}).value")


@builtin("least(a: T, b: T, more: T...) -> T", sql=lambda site: _extreme_sql(site, "least"))
def least_of(*values: Any) -> Any:
    """The smallest argument, or null if any is null."""
    return min(values, key=ascending_key)


@builtin("greatest(a: T, b: T, more: T...) -> T", sql=lambda site: _extreme_sql(site, "greatest"))
def greatest_of(*values: Any) -> Any:
    """The largest argument, or null if any is null."""
    return max(values, key=ascending_key)
