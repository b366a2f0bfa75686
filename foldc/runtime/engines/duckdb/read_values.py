"""SQL that reads a text field as its declared type, or gives up.

DuckDB's casts accept more than the language does (`1.5` and `0x10` as ints, `epoch` as a date), so a
cast counts only behind a test that proves the text to be in the language's grammar. The tests need not
cover that grammar: the exact reader takes a file that they give up on.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from foldc.model.specs import Input
from foldc.model.text_values import FINITE_GRAMMAR, INT_GRAMMAR, NOT_FINITE_GRAMMAR, time_format_grammar
from foldc.model.types import Type
from foldc.runtime.engines.duckdb.sql_text import sql_string, sql_type

POWERS_OF_TEN = "[" + ", ".join(f"1{'0' * zeros}" for zeros in range(19)) + "]"
ISO_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_MOMENT = ISO_DAY + r"[ T](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?"
# Pairs of a strptime format and the text that it may be given.
UNAMBIGUOUS_TIMES = (
    ("%Y-%m-%d", "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"),
    ("%Y/%m/%d", "[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}"),
    ("%d %b %Y", "[0-9]{1,2} [A-Za-z]{3} [0-9]{4}"),
    ("%d-%b-%Y", "[0-9]{1,2}-[A-Za-z]{3}-[0-9]{4}"),
)


class CheckedCast(NamedTuple):
    # Worked out once for each row, without failing; the branches know it by the name they were given.
    attempt: str
    # Pairs of a condition and the value that it proves, cheapest first. The first covers nearly all real fields.
    branches: list[tuple[str, str]]


def _field_matches(field: str, grammar: str) -> str:
    return f"regexp_full_match({field}, {sql_string(f' *(?:{grammar}) *')})"


def _int_cast(field: str, attempt: str) -> CheckedCast:
    # Text that starts with 1-9 and is no longer than its value's digits holds nothing but digits, or
    # else an exponent that adds two zeros or more. This costs a third of printing the value again.
    digits_only = f"{attempt} >= {POWERS_OF_TEN}[strlen({field})] AND {attempt} % 100 <> 0 AND {field} >= '1'"
    return CheckedCast(
        f"TRY_CAST({field} AS BIGINT)",
        [
            (digits_only, attempt),
            (f"CAST({attempt} AS VARCHAR) = {field}", attempt),
            (f"{attempt} IS NOT NULL AND {_field_matches(field, INT_GRAMMAR)}", attempt),
        ],
    )


def _with_sql_point(field: str, decimal_mark: str) -> str:
    return field if decimal_mark == "." else f"replace(replace({field}, '.', '!'), {sql_string(decimal_mark)}, '.')"


def _float_cast(number: str, attempt: str) -> CheckedCast:
    # The cast also takes `1_000` and `+-1`; a plus sign and a space both sort before the minus sign.
    plain = f"isfinite({attempt}) AND {number} >= '-' AND NOT contains({number}, '_')"
    return CheckedCast(
        f"TRY_CAST({number} AS DOUBLE)",
        [
            (plain, attempt),
            (f"isfinite({attempt}) AND {_field_matches(number, '(?i)' + FINITE_GRAMMAR)}", attempt),
            (f"{attempt} IS NOT NULL AND {_field_matches(number, '(?i)' + NOT_FINITE_GRAMMAR)}", attempt),
        ],
    )


def _decimal_cast(number: str, attempt: str, type: Type) -> CheckedCast:
    unrounded = rf"[+-]?(?:[0-9]+|[0-9]*\.[0-9]{{0,{type.scale}}}0{{0,20}})"
    return CheckedCast(
        f"TRY_CAST({number} AS {sql_type(type)})",
        [
            (f"CAST({attempt} AS VARCHAR) = {number}", attempt),
            (f"{attempt} IS NOT NULL AND {_field_matches(number, unrounded)}", attempt),
        ],
    )


def _bool_cast(field: str, attempt: str) -> CheckedCast:
    padded = f"CAST(replace({field}, ' ', '') AS BOOLEAN)"
    return CheckedCast(
        f"TRY_CAST({field} AS BOOLEAN)",
        [(f"{attempt} IS NOT NULL", attempt), (_field_matches(field, "[01]|true|false|TRUE|FALSE"), padded)],
    )


def _time_branch(condition: str, moment: str, type: Type, earliest: str = "0001-01-01") -> tuple[str, str]:
    in_range = f"{moment} BETWEEN TIMESTAMP '{earliest}' AND TIMESTAMP '9999-12-31 23:59:59.999999'"
    return f"{condition} AND {in_range}", f"CAST({moment} AS {sql_type(type)})"


def _utc_moment(zoned: str) -> str:
    return f"make_timestamp(epoch_us({zoned}))"


def usual_time_format(type: Type, example: str) -> str:
    """The format to try first on a column that has none, given one of its fields. Only speed depends on it."""
    match = re.fullmatch(r"[0-9]{4}([-/])[0-9]+\1[0-9]+(?:([ T])[0-9]+:[0-9]+(:[0-9]+(\.[0-9]{1,6})?)?(Z)?)?", example)
    day = f"%Y{match[1]}%m{match[1]}%d" if match else "%Y-%m-%d"
    if type.kind == "date" or (match and not match[2]):
        return day
    if not match:
        return day + " %H:%M:%S"
    return f"{day}{match[2]}%H:%M" + (":%S" if match[3] else "") + (".%f" if match[4] else "") + (match[5] or "")


def _unformatted_time_cast(field: str, attempt: str, type: Type, usual: str) -> CheckedCast:
    # With a year of four digits, strptime takes nothing under these formats that the language refuses.
    branches = [_time_branch(f"{field} < ':'", attempt, type, earliest="1000-01-01")]
    if type.kind == "timestamp":
        cast = f"TRY_CAST({field} AS TIMESTAMP)"
        branches.append(_time_branch(_field_matches(field, ISO_MOMENT + "Z?"), cast, type))
        zoned = _field_matches(field, ISO_MOMENT + "[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?")
        branches.append(_time_branch(zoned, _utc_moment(f"TRY_CAST({field} AS TIMESTAMPTZ)"), type, "0001-01-03"))
    for format, grammar in UNAMBIGUOUS_TIMES:
        branches.append(_time_branch(_field_matches(field, grammar), f"try_strptime({field}, '{format}')", type))
    return CheckedCast(f"try_strptime({field}, '{usual}')", branches)


def _formatted_time_cast(field: str, attempt: str, type: Type, format: str) -> CheckedCast | None:
    grammar, directives = time_format_grammar(format)
    zoned = "z" in directives
    # Where digits run together, DuckDB and the grammar may split them differently unless all are padded.
    runs_together = re.search("%[YymdHIMSfz](?:%[YymdHIMSf]|[0-9])", format)
    if not directives or format != format.strip() or (zoned and (type.kind == "date" or runs_together)):
        return None
    parsed = f"try_strptime({field}, {sql_string(format)})"
    condition = _field_matches(field, "(?i)" + grammar)
    if runs_together:
        condition = f"strftime({attempt}, {sql_string(format)}) = {field}"
    earliest = "0001-01-03" if zoned else "0001-01-01"
    return CheckedCast(_utc_moment(parsed) if zoned else parsed, [_time_branch(condition, attempt, type, earliest)])


def checked_cast(spec: Input, type: Type, field: str, attempt: str, usual_format: str) -> CheckedCast | None:
    """None for a column that only the exact reader can read."""
    if type.kind == "int":
        return _int_cast(field, attempt)
    if type.kind == "float":
        return _float_cast(_with_sql_point(field, spec.decimal_mark), attempt)
    if type.kind == "decimal":
        return _decimal_cast(_with_sql_point(field, spec.decimal_mark), attempt, type)
    if type.kind == "bool":
        return _bool_cast(field, attempt)
    if type.kind not in ("date", "timestamp"):
        return None
    format = spec.time_format(type)
    if format is None:
        return _unformatted_time_cast(field, attempt, type, usual_format or usual_time_format(type, ""))
    return _formatted_time_cast(field, attempt, type, format)


def checked_value(spec: Input, cast: CheckedCast, field: str, give_up: str) -> str:
    """The field's value, or the expression `give_up`."""
    is_null = (f"coalesce({field}, '') = ''", "NULL")
    branches = [cast.branches[0], is_null, *cast.branches[1:], (_field_matches(field, ""), "NULL")]
    if spec.null:
        # A spelling of null may itself look like a value, such as -999, and may have white space around it.
        spellings = ", ".join(map(sql_string, spec.null))
        padded = f"{field} < '!' OR " + " OR ".join(f"ends_with({field}, chr({code}))" for code in (32, *range(9, 14)))
        trimmed = f"trim({field}, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))"
        branches.insert(0, (f"{field} IN ({spellings})", "NULL"))
        if any(re.search("[0-9]|^(?i:[tfyn]|true|false|yes|no|[+-]?inf.*|nan)$", word) for word in spec.null):
            branches.insert(1, (f"CASE WHEN {padded} THEN {trimmed} IN ({spellings}) END", "NULL"))
    cases = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE {cases} ELSE {give_up} END"
