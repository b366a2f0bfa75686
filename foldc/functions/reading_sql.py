"""SQL that reads a value from the text `$0` as `model.text_values` does, giving null for bad text.

Each engine's own cast accepts more than the language does, so it only ever sees text that passed a grammar.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from foldc.functions.limits import whole_digits
from foldc.functions.site import Site, quoted
from foldc.model.text_values import (
    DATE_GRAMMAR,
    FALSE_WORDS,
    FINITE_GRAMMAR,
    INT_GRAMMAR,
    MONTH_NAMES,
    NOT_FINITE_GRAMMAR,
    TIMESTAMP_GRAMMAR,
    TRUE_WORDS,
    time_format_grammar,
)

_DAY_GLOB = "[1-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_MOMENT_GLOB = _DAY_GLOB + "[ T][0-2][0-9]:[0-5][0-9]:[0-5][0-9]"
_DAY_REGEX = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_MOMENT_REGEX = _DAY_REGEX + r"[ T](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?"
_FULL_WIDTH = {
    "Y": "[1-8][0-9]{3}",
    "y": "[0-9]{2}",
    "m": "[01][0-9]",
    "b": "(?:" + "|".join(name[:3].title() for name in MONTH_NAMES) + ")",
    "d": "[0-3][0-9]",
    "H": "(?:[01][0-9]|2[0-3])",
    "M": "[0-5][0-9]",
    "S": "[0-5][0-9]",
    "f": "[0-9]{1,6}",
    "z": "[+-](?:[01][0-9]|2[0-3]):?[0-5][0-9]",
}
# The formats for which DuckDB's strptime is known to read such text as the language does.
_PLAIN_FORMAT = r"(?! )(?:%[YymbdHMS]|%f(?=%z|[ Z]|\Z)|%z\Z|[-/.,:_ TZ])+(?<! )"


def from_text_sql(site: Site) -> str:
    by_kind = {"int": _int_sql, "float": _float_sql, "decimal": _decimal_sql, "bool": _bool_sql}
    return by_kind.get(site.result.kind, _time_sql)(site)


def _whole(grammar: str) -> str:
    return rf"\A(?:{grammar})\z"


def _padded(grammar: str) -> str:
    return _whole(rf"[\t-\r ]*(?:{grammar})[\t-\r ]*")


def _any_case(grammar: str) -> str:
    """Ignore the case of A-Z alone. RE2 would fold other letters too, and fold two of them into k and s."""
    return "(?i)" + re.sub("[ks]|[^\0-\x7f]", lambda found: f"(?-i:[{_ascii_cases(found[0])}])", grammar)


def _ascii_cases(letter: str) -> str:
    return letter + letter.upper() if letter.isascii() else letter


def _int_sql(site: Site) -> str:
    number = "TRY_CAST($0 AS BIGINT)"
    # Most text is just what its number prints as, and that is quicker to see than a regex match.
    usual = f"CAST({number} AS TEXT) = $0"
    return f"CASE WHEN {usual} THEN {number} WHEN {site.search('$0', _padded(INT_GRAMMAR))} THEN {number} END"


def _float_sql(site: Site) -> str:
    finite, special = (site.search("$0", _any_case(_padded(each))) for each in (FINITE_GRAMMAR, NOT_FINITE_GRAMMAR))
    number = "TRY_CAST($0 AS DOUBLE)"
    return (
        f"CASE WHEN {finite} THEN CASE WHEN {site.finite(number)} THEN {number} END "
        f"WHEN {special} THEN TRY_CAST({site.trimmed('$0')} AS DOUBLE) END"
    )


def _decimal_sql(site: Site) -> str:
    whole, scale = whole_digits(site.result), site.result.scale
    before = f"0*[0-9]{{1,{whole}}}" if whole else "0+"
    after = f"[0-9]{{1,{scale}}}0*" if scale else "0+"
    fits = rf"[+-]?(?:{before}(?:\.(?:{after})?)?|\.{after})"
    return f"CASE WHEN {site.search('$0', _padded(fits))} THEN TRY_CAST($0 AS {site.result}) END"


def _bool_sql(site: Site) -> str:
    true, false = (site.search("$0", _any_case(_padded("|".join(words)))) for words in (TRUE_WORDS, FALSE_WORDS))
    return f"CASE WHEN {true} THEN true WHEN {false} THEN false END"


def _time_sql(site: Site) -> str:
    """Reads a date or a timestamp, by the format `$1` if there is one."""
    is_date = site.result.kind == "date"
    if len(site.types) > 1:
        grammar, directives = time_format_grammar(site.literals[1])
        general = _by_groups(site, grammar, len(directives), lambda group: _named_parts(directives, group))
        return f"CASE {_duckdb_strptime(site) if site.dialect == 'duckdb' else ''} {general} END"
    grammar, iso = (DATE_GRAMMAR, _DAY_REGEX) if is_date else (TIMESTAMP_GRAMMAR, _MOMENT_REGEX)
    general = _by_groups(site, grammar, re.compile(grammar).groups, lambda group: _standard_parts(is_date, group))
    cast = f"TRY_CAST($0 AS {'DATE' if is_date else 'TIMESTAMP_NTZ'})"
    usual = f"WHEN {site.search('$0', _whole(iso))} THEN {cast}"
    # A glob is quicker than a regex. DuckDB's cast refuses every hour after 23 but the end of the day.
    glob = f"$0 GLOB '{_DAY_GLOB}'" if is_date else f"$0 GLOB '{_MOMENT_GLOB}' AND NOT contains($0, '24:00:00')"
    if site.dialect == "duckdb":
        usual = f"WHEN {glob} THEN {cast} {'' if is_date else usual}"
    return f"CASE {usual} {general} END"


def _duckdb_strptime(site: Site) -> str:
    """A branch that is many times quicker, for text whose numbers all have their full width."""
    format = site.literals[1]
    keeps_local_day = site.result.kind == "date" and "%z" in format
    if keeps_local_day or not re.fullmatch(_PLAIN_FORMAT, format):
        return ""
    parts = re.findall("%.|.", format)
    grammar = "".join(_FULL_WIDTH[part[1]] if part[1:] else f"[{part}]" for part in parts)
    moment = "make_timestamp(epoch_us(try_strptime($0, $1)))" if "%z" in format else "try_strptime($0, $1)"
    return f"WHEN {site.search('$0', _whole(grammar))} THEN RESULT({moment})"


# The text of each part of a moment, by its directive; a part may be empty or missing.
_Parts = dict[str, str]
_Group = Callable[[int], str]


def _by_groups(site: Site, grammar: str, count: int, parts: Callable[[_Group], _Parts]) -> str:
    text, pattern = site.trimmed("$0"), _any_case(_whole(grammar))
    names = ", ".join(f"'g{number}'" for number in range(1, count + 1))
    listed = "".join(f",${number}" for number in range(1, count + 1))
    groups = site.pick(
        f"regexp_extract({text}, {quoted(pattern)}, [{names}])",
        f"split(regexp_replace({text}, {quoted(pattern)}, {quoted(listed)}), ',')",
    )
    value = _moment_sql(site, parts(lambda number: site.pick(f"FIELD(_found, 'g{number}')", f"get(_found, {number})")))
    return f"WHEN {site.search(text, pattern)} THEN {site.let('_found', groups, value) if count else value}"


def _month_digits(name: str) -> str:
    cases = (f"WHEN lower({name}) IN ('{full[:3]}', '{full}') THEN '{n}'" for n, full in enumerate(MONTH_NAMES, 1))
    return f"CASE {' '.join(cases)} ELSE '' END"


def _standard_parts(is_date: bool, group: _Group) -> _Parts:
    # Only one of the two ways to write a day has matched, and the other's groups are empty.
    day = {
        "Y": f"{group(1)} || {group(6)}",
        "m": f"{group(2)} || {_month_digits(group(5))}",
        "d": f"{group(3)} || {group(4)}",
    }
    return day if is_date else day | {directive: group(number) for number, directive in enumerate("HMSfz", 7)}


def _named_parts(directives: tuple[str, ...], group: _Group) -> _Parts:
    parts = {directive: group(number) for number, directive in enumerate(directives, 1)}
    if "y" in parts:
        parts["Y"] = f"CASE WHEN {parts['y']} < '69' THEN '20' ELSE '19' END || {parts['y']}"
    if name := parts.get("b") or parts.get("B"):
        parts["m"] = _month_digits(name)
    if "I" in parts:
        afternoon = f"CASE WHEN lower({parts['p']}) = 'pm' THEN 12 ELSE 0 END"
        parts["H"] = f"CAST(CAST({parts['I']} AS INT) % 12 + {afternoon} AS TEXT)"
    return parts


def _moment_sql(site: Site, parts: _Parts) -> str:
    def two_digits(directive: str, default: str) -> str:
        return f"lpad({parts[directive]}, 2, '0')" if directive in parts else f"'{default}'"

    year = parts.get("Y", "'1900'")
    day = f"nullif({year}, '0000') || '-' || {two_digits('m', '01')} || '-' || {two_digits('d', '01')}"
    if site.result.kind == "date":
        return f"TRY_CAST({day} AS DATE)"
    hour, minute, second = (two_digits(directive, "00") for directive in "HMS")
    fraction = f" || '.' || rpad({parts['f']}, 6, '0')" if "f" in parts else ""
    moment = (
        f"CASE WHEN {hour} < '24' AND {minute} < '60' AND {second} < '60' "
        f"THEN TRY_CAST({day} || ' ' || {hour} || ':' || {minute} || ':' || {second}{fraction} AS TIMESTAMP_NTZ) END"
    )
    if "z" not in parts:
        return moment
    digits = f"rpad(replace(substr({parts['z']}, 2), ':', ''), 4, '0')"
    minutes = f"(CAST(substr({digits}, 1, 2) AS INT) * 60 + CAST(substr({digits}, 3) AS INT))"
    ahead = f"{minutes} * CASE WHEN substr({parts['z']}, 1, 1) = '-' THEN -1 ELSE 1 END"
    in_utc = f"{moment} - " + site.pick(f"to_minutes({ahead})", f"make_dt_interval(0, 0, {ahead})")
    return site.let("_moment", in_utc, "CASE WHEN year(_moment) BETWEEN 1 AND 9999 THEN _moment END")
