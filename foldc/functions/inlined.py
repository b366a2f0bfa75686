"""Built-ins that only inlined Python uses. Each gives what Python would, or else null, and never fails."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.site import Site, quoted
from foldc.model.types import INT_MAX, INT_MIN

# All that `str.isspace` takes.
PYTHON_SPACE = (
    "\t\n\x0b\x0c\r\x1c\x1d\x1e\x1f \x85\xa0\u1680"
    + "".join(map(chr, range(0x2000, 0x200B)))
    + "\u2028\u2029\u202f\u205f\u3000"
)
# Characters whose other case is one character, the same in every version of Unicode: most of Latin and Cyrillic, and
# those that have no case.
_SIMPLE_CASE = "^[\t-\xde\xe0-\u012f\u0131-\u0148\u014a-\u017f\u0400-\u045f\u2000-\u20cf\u3000-\u9fff]*$"
LARGEST_PRODUCT = 2**62
_MOST_POSITIONS = 100_000
_FLOAT_OPERATORS: dict[str, Callable[[float, float], float]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
# By their names in `math`: the name in SQL, and the finite arguments for which neither raises.
MATH_FUNCTIONS = {
    **{name: (name, "true") for name in ("sin", "cos", "tan", "atan", "tanh")},
    **{name: (name, "abs($0) < 709") for name in ("exp", "sinh", "cosh")},
    **{name: (name, "abs($0) <= 1") for name in ("asin", "acos")},
    **{name: (name, "$0 > 0") for name in ("log2", "log10")},
    "log": ("ln", "$0 > 0"),
    "sqrt": ("sqrt", "$0 >= 0"),
}


@builtin(
    "float_arithmetic(a: float, b: float, sign: literal text) -> float",
    sql=lambda site: f"$0 {site.literals[2]} " + ("nullif($1, 0)" if site.literals[2] == "/" else "$1"),
    internal=True,
)
def float_arithmetic(a: float, b: float, sign: str) -> float | None:
    """Unlike the language's own, it may overflow to an infinity."""
    return _FLOAT_OPERATORS[sign](a, b) if sign != "/" else a / b if b else None


@builtin(
    "int_product(a: int, b: int) -> int",
    sql=f"CASE WHEN abs(CAST($0 AS DOUBLE) * CAST($1 AS DOUBLE)) < {LARGEST_PRODUCT}e0 THEN $0 * $1 END",
    internal=True,
)
def int_product(a: int, b: int) -> int | None:
    return a * b if abs(float(a) * float(b)) < LARGEST_PRODUCT else None


def _by_c_library(site: Site, value: str, domain: str) -> str:
    """DuckDB and Python call the same C library. Java's last digit may differ, so on Spark Python is asked."""
    tests = " AND ".join([*(site.finite(each) for each in site.arguments()[: site.types.count(site.result)]), domain])
    return site.pick(f"CASE WHEN {tests} THEN {value} END", "RESULT(NULL)")


def _math_sql(site: Site) -> str:
    name, domain = MATH_FUNCTIONS[site.literals[1]]
    if name == "sqrt":  # It is exact everywhere.
        return f"CASE WHEN {domain} AND {site.finite('$0')} THEN sqrt($0) END"
    return _by_c_library(site, f"{name}($0)", domain)


def _finite_result(function: Callable[..., float], *arguments: float) -> float | None:
    try:
        return function(*arguments) if all(map(math.isfinite, arguments)) else None
    except (ValueError, OverflowError):
        return None


@builtin("math(x: float, name: literal text) -> float", sql=_math_sql, internal=True)
def math_function(x: float, name: str) -> float | None:
    return _finite_result(getattr(math, name), x)


def _pow_sql(site: Site) -> str:
    if site.literals.get(1) in range(1, 10):
        return _by_c_library(site, "pow($0, $1)", "abs($0) < 1e30")
    domain = "($0 > 0 OR ($1 = floor($1) AND ($0 < 0 OR $1 >= 0)) OR ($0 = 0 AND $1 > 0))"
    return _by_c_library(site, "pow($0, $1)", f"{domain} AND {site.finite('pow($0, $1)')}")


@builtin("math_pow(x: float, y: float) -> float", sql=_pow_sql, internal=True)
def math_pow(x: float, y: float) -> float | None:
    return _finite_result(math.pow, x, y)


@builtin(
    "math_atan2(y: float, x: float) -> float",
    sql=lambda site: _by_c_library(site, "atan2($0, $1)", "($0 <> 0 OR $1 > 0)"),
    internal=True,
)
def math_atan2(y: float, x: float) -> float | None:
    """Null where the sign of a zero would count."""
    return _finite_result(math.atan2, y, x) if y or x > 0 else None


def _ascii_sql(site: Site) -> str:
    return f"{site.pick('strlen', 'octet_length')}($0) = length($0)"


@builtin("is_ascii(text: text) -> bool", sql=_ascii_sql, internal=True)
def is_ascii(text: str) -> bool:
    return text.isascii()


def _simple_case_sql(site: Site) -> str:
    return f"({_ascii_sql(site)} OR {site.search('$0', _SIMPLE_CASE)})"


@builtin("has_simple_case(text: text) -> bool", sql=_simple_case_sql, internal=True)
def has_simple_case(text: str) -> bool:
    """Whether `lower` and `upper` are Python's for it."""
    return text.isascii() or bool(re.search(_SIMPLE_CASE, text))


def _strip_sql(site: Site) -> str:
    characters, sides = site.literals[1], site.literals[2]
    if site.dialect == "spark":
        word = {"strip": "BOTH", "lstrip": "LEADING", "rstrip": "TRAILING"}[sides]
        return "btrim($0, $1)" if word == "BOTH" else f"{sides[0]}trim($1, $0)"
    if characters != PYTHON_SPACE:
        return f"{sides.removesuffix('strip')}trim($0, $1)"
    # Most text needs no trimming, and a regex is quicker than DuckDB's `trim` with so many characters.
    other = f"[^{PYTHON_SPACE}]"
    kept = {"lstrip": f"{other}.*", "rstrip": f".*{other}", "strip": f"{other}(?:.*{other})?"}[sides]
    stripped = f"regexp_extract($0, {quoted(f'(?s){kept}')})"
    ends = {"lstrip": ["ascii($0)"], "rstrip": ["ascii(right($0, 1))"]}
    tests = (f"{end} BETWEEN 33 AND 127" for end in ends.get(sides, ends["lstrip"] + ends["rstrip"]))
    return f"CASE WHEN {' AND '.join(tests)} THEN $0 ELSE {stripped} END"


@builtin("strip(text: text, characters: literal text, method: literal text) -> text", sql=_strip_sql, internal=True)
def stripped_text(text: str, characters: str, method: str) -> str:
    return str(getattr(text, method)(characters))


def _words_sql(site: Site) -> str:
    general = f"regexp_extract_all($0, {quoted(f'[^{PYTHON_SPACE}]+')}, 0)"
    if site.dialect == "spark":
        return general
    is_plain = f"regexp_full_match($0, {quoted('[!-~]+(?: [!-~]+)*')})"
    return f"CASE WHEN {is_plain} THEN string_split($0, ' ') ELSE {general} END"


@builtin("words(text: text) -> list<text>", sql=_words_sql, internal=True)
def words_of(text: str) -> list[str]:
    return text.split()


_FIND_LAST = "RESULT(length($0) - length($1) + 1 - nullif(instr(reverse($0), reverse($1)), 0))"


@builtin("find_last(text: text, part: text) -> int", sql=_FIND_LAST, internal=True)
def find_last(text: str, part: str) -> int | None:
    """Only for ASCII, since DuckDB reverses other text by graphemes."""
    return position if (position := text.rfind(part)) >= 0 else None


@builtin(
    "positions(count: int) -> list<int>",
    duckdb=f"range(CASE WHEN $0 <= {_MOST_POSITIONS} THEN $0 END)",
    spark=f"CASE WHEN $0 <= 0 THEN RESULT(array()) WHEN $0 <= {_MOST_POSITIONS} THEN sequence(0L, $0 - 1) END",
    internal=True,
)
def positions_below(count: int) -> list[int] | None:
    return list(range(count)) if count <= _MOST_POSITIONS else None


@builtin(
    "item_at(items: list<T>, position: int) -> T",
    duckdb="list_extract($0, $1 + 1)",
    spark="get($0, CAST($1 AS INT))",
    internal=True,
)
def item_at(items: list[Any], position: int) -> Any:
    """For a position that is known to be inside the list."""
    return items[position]


@builtin(
    "without_nulls(items: list<T>) -> list<T>",
    duckdb="CASE WHEN list_count($0) = len($0) THEN $0 END",
    spark="CASE WHEN NOT exists($0, _item -> _item IS NULL) THEN $0 END",
    internal=True,
)
def unless_any_is_null(items: list[Any]) -> list[Any] | None:
    return None if None in items else items


@builtin("flatten(lists: list<T>) -> T", sql="flatten($0)", internal=True)
def flattened_lists(lists: list[Any]) -> list[Any] | None:
    """The engines differ if one of the lists is null."""
    return None if None in lists else [item for items in lists for item in items]


@builtin(
    "int_total(items: list<T>) -> int",
    duckdb="CASE WHEN len($0) = 0 THEN 0 ELSE TRY_CAST(list_sum($0) AS BIGINT) END",
    spark="TRY_CAST(aggregate($0, CAST(0 AS DECIMAL(38, 0)), (_sum, _item) -> _sum + _item) AS BIGINT)",
    internal=True,
)
def int_total(items: list[Any]) -> int | None:
    """The engines differ if one of the items is null."""
    return total if None not in items and INT_MIN <= (total := sum(items)) <= INT_MAX else None
