"""Conversions

Text is read as in a column of the type: a decimal is never rounded, and a timestamp with an offset gives UTC.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.formatting_sql import text_sql
from foldc.functions.limits import INT_AS_DECIMAL, fit_decimal, fit_int, whole_digits
from foldc.functions.reading_sql import from_text_sql
from foldc.functions.site import Site, cut_short_sql, quoted
from foldc.model.errors import JobError
from foldc.model.text_values import (
    parse_bool,
    parse_date,
    parse_decimal,
    parse_float,
    parse_int,
    parse_timestamp,
    time_format_grammar,
)
from foldc.model.types import MAX_PRECISION, Type, decimal_type
from foldc.model.wording import cut_short

# A float holds this many digits exactly, and ten to this power.
_FLOAT_DIGITS, _FLOAT_POWER = 15, 22
_AFTER_THE_POINT = r"0.\1\2e"
_SIZE = "precision: literal int, scale: literal int"
_FROM_TEXT = (
    *(f"{kind}(x: text) -> {kind}" for kind in ("int", "float", "bool", "date", "timestamp")),
    *(f"{kind}(x: text, format: literal text) -> {kind}" for kind in ("date", "timestamp")),
    f"decimal(x: text, {_SIZE}) -> decimal",
)
_PARSERS: dict[str, Callable[..., Any]] = {
    "int": parse_int,
    "float": parse_float,
    "decimal": parse_decimal,
    "bool": parse_bool,
    "date": parse_date,
    "timestamp": parse_timestamp,
}


@builtin(
    "int(x: int) -> int",
    "float(x: float) -> float",
    "bool(x: bool) -> bool",
    "date(x: date) -> date",
    "timestamp(x: timestamp) -> timestamp",
    sql="$0",
    inline="{0}",
)
def same_value(x: Any) -> Any:
    """The value itself."""
    return x


def _asked_decimal(site: Site) -> Type:
    precision, scale = site.literals[1], site.literals[2]
    if not (1 <= precision <= MAX_PRECISION and 0 <= scale <= precision):
        raise ValueError(f"the precision must be from 1 to {MAX_PRECISION}, and the scale from 0 to the precision")
    return decimal_type(precision, scale)


def _parsed_type(site: Site) -> Type:
    """The result of a conversion from text. Raises ValueError for a size or a format that cannot be used."""
    if len(site.types) == 3:
        return _asked_decimal(site)
    try:
        time_format_grammar(site.literals.get(1, ""))
    except ValueError as error:
        raise ValueError(f"the format {error}") from None
    return site.result


def why_not_converted(type: Type, format: str | None) -> str:
    """What follows the quoted text in the message of a failure."""
    in_format = "" if format is None else f' in the format "{format}"'
    return f" is not {'an' if type.kind == 'int' else 'a'} {type}{in_format}"


def _bad_text(site: Site) -> str:
    return '"' + why_not_converted(site.result, site.literals[1] if len(site.types) == 2 else None)


def _text_to_value_sql(site: Site) -> str:
    return f"""coalesce({from_text_sql(site)}, FAIL('"', {cut_short_sql("$0")}, {quoted(_bad_text(site))}))"""


@builtin(
    *_FROM_TEXT,
    sql=_text_to_value_sql,
    result=_parsed_type,
    extras=lambda site: (site.result.kind, _bad_text(site)),
    fails=True,
)
def text_to_value(x: str, *constants: Any) -> Any:
    """Reads the text, and fails if it is no value of the type."""
    try:
        return _PARSERS[constants[-2]](x, *constants[:-2])
    except ValueError:
        raise JobError(f'"{cut_short(x)}{constants[-1]}') from None


@builtin(
    *(f"try_{signature}" for signature in _FROM_TEXT),
    sql=from_text_sql,
    result=_parsed_type,
    extras=lambda site: (site.result.kind,),
)
def text_to_value_or_null(x: str, *constants: Any) -> Any:
    """Reads the text, and gives null if it is no value of the type."""
    try:
        return _PARSERS[constants[-1]](x, *constants[:-1])
    except ValueError:
        return None


def decimal_may_exceed_int(site: Site) -> bool:
    return whole_digits(site.types[0]) >= INT_AS_DECIMAL.precision


def whole_float_sql(whole: str) -> str:
    """An int from a whole number that was computed from the float `$0`."""
    fits = "$0 >= -9223372036854775808e0 AND $0 < 9223372036854775808e0"
    return f"CASE WHEN {fits} THEN CAST({whole} AS BIGINT) ELSE FAIL('overflow: ', $0, ' does not fit an int') END"


def whole_decimal_sql(function: str) -> Callable[[Site], str]:
    """An int from a function that rounds the decimal `$0` to a whole number."""
    return lambda site: site.narrowed("$0", site.types[0], lambda number: f"RESULT({function}({number}))")


def _decimal_to_int_sql(site: Site) -> str:
    if site.dialect == "duckdb" and site.types[0].scale:
        return whole_decimal_sql("trunc")(site)
    return site.narrowed("$0", site.types[0], lambda number: f"RESULT({number})")


@builtin("int(x: decimal) -> int", sql=_decimal_to_int_sql, fails=decimal_may_exceed_int)
@builtin("int(x: float) -> int", duckdb=whole_float_sql("trunc($0)"), spark=whole_float_sql("$0"), fails=True)
def float_to_int(x: float | Decimal) -> int:
    """Drops the fraction: `int(-2.9)` is -2."""
    if not math.isfinite(x):
        raise JobError(f"overflow: {x} does not fit an int")
    return fit_int(int(x))


@builtin("int(x: bool) -> int", sql="RESULT($0)", inline="int({0})")
def bool_to_int(x: bool) -> int:
    """1 for true and 0 for false."""
    return int(x)


def float_sql(site: Site, number: str, type: Type) -> str:
    """The nearest float. DuckDB rounds twice unless the digits and their unit are both exact as floats."""
    direct, by_text = f"CAST({number} AS DOUBLE)", f"CAST(CAST({number} AS TEXT) AS DOUBLE)"
    if type.kind == "float":
        return number
    if type.kind == "int" or site.dialect == "spark" or type.precision <= _FLOAT_DIGITS:
        return direct
    if type.scale > _FLOAT_POWER:
        return by_text
    return f"CASE WHEN abs({direct}) < 1e{_FLOAT_DIGITS - type.scale} THEN {direct} ELSE {by_text} END"


@builtin(
    "float(x: int) -> float",
    "float(x: decimal) -> float",
    sql=lambda site: float_sql(site, "$0", site.types[0]),
    inline="float({0})",
)
def number_to_float(x: int | Decimal) -> float:
    """The nearest float."""
    return float(x)


def _decimal_may_overflow(site: Site) -> bool:
    given = INT_AS_DECIMAL if site.types[0].kind == "int" else site.types[0]
    carry = given.scale > site.result.scale
    return given.kind == "float" or whole_digits(given) + carry > whole_digits(site.result)


def _duckdb_float_to_decimal(site: Site) -> str:
    result, number = site.result, text_sql(site, "$0", site.types[0])
    if not whole_digits(result):
        # DuckDB wants room for the 1 of 1e-05, so write that as 0.1e-4.
        digits = f"regexp_replace({number}, {quoted('([0-9])[.]?([0-9]*)e.*')}, {quoted(_AFTER_THE_POINT)})"
        exponent = f"CAST(CAST(split_part({number}, 'e', 2) AS INT) + 1 AS TEXT)"
        number = f"CASE WHEN contains({number}, 'e') THEN {digits} || {exponent} ELSE {number} END"
    # Away from a half, the float rounds as its digits do. With two digits to spare, it is off by under 0.01.
    scaled, most = f"$0 * 1e{result.scale}", 10 ** min(result.precision, _FLOAT_DIGITS - 2) - 1
    is_clear = f"abs({scaled}) < {most} AND abs({scaled} - round({scaled})) < 49e-2"
    return f"CASE WHEN {is_clear} THEN TRY_CAST($0 AS {result}) ELSE TRY_CAST({number} AS {result}) END"


def _to_decimal_sql(site: Site) -> str:
    given, may_overflow = site.types[0], _decimal_may_overflow(site)

    def cast(number: str) -> str:
        return f"TRY_CAST({number} AS {site.result})" if may_overflow else f"RESULT({number})"

    if given.kind == "float":
        value = site.pick(_duckdb_float_to_decimal(site), cast(text_sql(site, "$0", given)))
    else:
        value = site.narrowed("$0", given, cast) if given.scale > site.result.scale else cast("$0")
    return f"coalesce({value}, FAIL('overflow: ', $0, ' does not fit {site.result}'))" if may_overflow else value


@builtin(
    f"decimal(x: int, {_SIZE}) -> decimal",
    f"decimal(x: decimal, {_SIZE}) -> decimal",
    f"decimal(x: float, {_SIZE}) -> decimal",
    sql=_to_decimal_sql,
    result=_asked_decimal,
    fails=_decimal_may_overflow,
)
def number_to_decimal(x: int | float | Decimal, precision: int, scale: int) -> Decimal:
    """Rounds halves away from zero. A float counts as the digits that `text` shows."""
    return fit_decimal(Decimal(str(x)), precision, scale)


@builtin("date(x: timestamp) -> date", sql="RESULT($0)", inline="{0}.date()")
def timestamp_to_date(x: datetime) -> date:
    """The day, without the time."""
    return x.date()


@builtin("timestamp(x: date) -> timestamp", sql="RESULT($0)")
def date_to_timestamp(x: date) -> datetime:
    """Midnight at the start of the day."""
    return datetime(x.year, x.month, x.day)
