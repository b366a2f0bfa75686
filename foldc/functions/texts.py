"""Text"""

from __future__ import annotations

from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.formatting_sql import json_sql, positive_zero_sql, text_sql
from foldc.functions.site import Site, quoted
from foldc.model.errors import JobError
from foldc.model.text_values import ASCII_SPACE, format_json, format_value
from foldc.model.types import Type

# No text or list is longer, and both engines take positions up to twice this.
_MAX_LENGTH = 2**30 - 1
_MAX_WIDTH = 10_000

# The most texts in a `concat` that are joined by `||`, and that are each tested for null.
_LONGEST_CHAIN = 3
_MOST_TESTED = 64


@builtin("text(x: T) -> text", sql=lambda site: text_sql(site, "$0", site.types[0]), extras=lambda site: site.types)
def value_to_text(x: Any, type: Type) -> str:
    """Any value as CSV output shows it. Lists and records give JSON."""
    return format_value(x, type)


@builtin(
    "json(x: T) -> text",
    sql=lambda site: json_sql(site, "$0", site.types[0]),
    extras=lambda site: site.types,
    strict=False,
    internal=True,
)
def value_to_json(x: Any, type: Type) -> str:
    return format_json(x, type)


@builtin("positive zero(x: T) -> T", sql=lambda site: positive_zero_sql(site, "$0", site.types[0]), internal=True)
def with_positive_zeros(x: Any) -> Any:
    if isinstance(x, list):
        return [with_positive_zeros(item) for item in x]
    if isinstance(x, dict):
        return {name: with_positive_zeros(field) for name, field in x.items()}
    return x + 0.0 if isinstance(x, float) else x


def _spark_lower(site: Site) -> str:
    # Spark's contains is several times faster than its replace.
    is_special = "contains($0, 'İ') OR contains($0, 'Σ')"
    general = f"lower(CASE WHEN {is_special} THEN replace(replace($0, 'İ', 'i'), 'Σ', 'σ') ELSE $0 END)"
    return f"coalesce(foldc_change_case(CAST($0 AS BINARY), false), {general})"


@builtin("lower(text: text) -> text", duckdb="lower($0)", spark=_spark_lower)
def lower_case(text: str) -> str:
    """In lower case, one code point for one."""
    # Full case mapping turns the first into two code points, and the second into a form that depends on its position.
    return text.replace("İ", "i").replace("Σ", "σ").lower()


def upper_code_point(letter: str) -> str:
    return next(form for form in (letter.replace("ß", "ẞ").upper(), letter.title(), letter) if len(form) == 1)


def _spark_upper(site: Site) -> str:
    # Greek letters with an iota below have one code point in title case alone.
    letters = "".join(letter for letter in map(chr, range(0x1F80, 0x2000)) if len(letter.upper()) > 1) + "ß"
    single = f"translate(_char, {quoted(letters)}, {quoted(upper_case(letters))})"
    mapped = site.each(site.characters("$0"), "_char", f"if(length(upper(_char)) = 1, upper(_char), {single})")
    general = f"CASE WHEN length(upper($0)) = length($0) THEN upper($0) ELSE array_join({mapped}, '') END"
    return f"coalesce(foldc_change_case(CAST($0 AS BINARY), true), {general})"


@builtin("upper(text: text) -> text", duckdb="upper($0)", spark=_spark_upper)
def upper_case(text: str) -> str:
    """In upper case, one code point for one: `ß` gives `ẞ`."""
    result = text.upper()
    return result if len(result) == len(text) else "".join(map(upper_code_point, text))


def _duckdb_trim(site: Site) -> str:
    # DuckDB's trim is slow, and most text has nothing to lose, or one space at an end. White space is below `!`.
    def from_start(skipped: int) -> str:
        whole = f"substr($0, {skipped + 1})" if skipped else "$0"
        but_last = f"substr($0, {skipped + 1}, length($0) - {skipped + 1})"
        return (
            f"CASE WHEN substr($0, -1) >= '!' THEN {whole} "
            f"WHEN ends_with($0, ' ') AND substr($0, -2) >= '!' THEN {but_last} END"
        )

    usual = f"CASE WHEN $0 >= '!' THEN {from_start(0)} WHEN $0 >= ' !' THEN {from_start(1)} END"
    return f"coalesce({usual}, {site.trimmed('$0')})"


@builtin("trim(text: text) -> text", duckdb=_duckdb_trim, spark="foldc_trim(CAST($0 AS BINARY))")
def trim_text(text: str) -> str:
    """Without ASCII white space at either end."""
    return text.strip(ASCII_SPACE)


@builtin("length(text: text) -> int", duckdb="length($0)", spark="RESULT(length($0))", inline="len({0})")
def text_length(text: str) -> int:
    """The number of code points."""
    return len(text)


def slice_sql(site: Site, function: str, size: str) -> str:
    """A call of `function($0, from 1, count)` for the start `$1` and the optional length `$2`."""
    start, length = site.literals.get(1), site.literals.get(2)
    if start is None:
        first = f"CASE WHEN $1 < 0 THEN greatest({size} + $1, 0) ELSE least($1, {_MAX_LENGTH}) END + 1"
    else:
        first = (
            str(min(start, _MAX_LENGTH) + 1) if start >= 0 else f"greatest({size} - {min(-start, _MAX_LENGTH)}, 0) + 1"
        )
    if len(site.types) == 2:
        count = str(_MAX_LENGTH)
    else:
        count = f"least(greatest($2, 0), {_MAX_LENGTH})" if length is None else str(min(max(length, 0), _MAX_LENGTH))
    unknown = [f"${position}" for position in range(1, len(site.types)) if position not in site.literals]
    value = function.format(first=first, count=count)
    return site.unless_null(value, *unknown) if unknown else value


@builtin(
    "substring(text: text, start: int) -> text",
    "substring(text: text, start: int, length: int) -> text",
    sql=lambda site: slice_sql(site, "substr($0, {first}, {count})", "length($0)"),
)
def slice_of(whole: Any, start: int, length: int | None = None) -> Any:
    """Up to `length` code points from `start`, which counts from 0, or from the end if it is negative."""
    first = start if start >= 0 else max(len(whole) + start, 0)
    return whole[first:] if length is None else whole[first : first + max(length, 0)]


@builtin("replace(text: text, old: text, new: text) -> text", sql="replace($0, $1, $2)")
def replace_text(text: str, old: str, new: str) -> str:
    """With each `old` replaced. An empty `old` changes nothing."""
    return text.replace(old, new) if old else text


def _split_sql(site: Site) -> str:
    if site.literals.get(1):
        return site.pick("string_split($0, $1)", "foldc_split(CAST($0 AS BINARY), CAST($1 AS BINARY))")
    if site.dialect == "duckdb":
        return site.unless_null("string_split($0, $1)", "$1")
    special, escape = quoted(r"[\\.^$*+?()\[\]{}|]"), quoted(r"\\$0")
    parts = f"split($0, regexp_replace($1, {special}, {escape}))"
    return f"CASE WHEN $0 = '' AND $1 = '' THEN RESULT(array()) ELSE {parts} END"


@builtin(
    "split(text: text, separator: text) -> list<text>",
    sql=_split_sql,
    inline=lambda site: "{0}.split({1})" if site.literals.get(1) else "",
)
def split_text(text: str, separator: str) -> list[str]:
    """The pieces between separators, empty ones too. An empty separator gives the code points."""
    return text.split(separator) if separator else list(text)


def _concat_sql(site: Site) -> str:
    texts = site.arguments()
    if len(texts) <= _LONGEST_CHAIN:
        return " || ".join(texts)
    # A chain copies all that came before at each link. DuckDB's concat() would pass over a null.
    joined = f"concat({', '.join(texts)})"
    if len(texts) <= _MOST_TESTED:
        return site.pick(site.unless_null(joined), joined)
    return site.pick(f"format({quoted('{}' * len(texts))}, {', '.join(texts)})", joined)


@builtin("concat(first: text, more: text...) -> text", sql=_concat_sql)
def concat_texts(*texts: str) -> str:
    """The texts one after another, or null if any is null."""
    return "".join(texts)


def _line_sql(site: Site) -> str:
    texts = (site.pick(text, f"coalesce({text}, '')") for text in site.arguments())
    return f"concat({', '.join(texts)})"


@builtin("line(first: text, more: text...) -> text", sql=_line_sql, strict=False, internal=True)
def present_texts(*texts: str | None) -> str:
    return "".join(filter(None, texts))


def _duckdb_joined(site: Site) -> str:
    present = "list_filter($0, lambda _item: _item IS NOT NULL)"
    if 1 in site.literals:
        return f"array_to_string({present}, $1)"
    # DuckDB takes only a constant separator.
    return f"substr(array_to_string({site.each(present, '_item', '$1 || _item')}, ''), length($1) + 1)"


@builtin("join_text(items: list<text>, separator: text) -> text", duckdb=_duckdb_joined, spark="array_join($0, $1)")
def join_texts(items: list[str | None], separator: str) -> str:
    """The items that are not null, with the separator between them."""
    return separator.join(item for item in items if item is not None)


@builtin("contains(text: text, part: text) -> bool", sql="contains($0, $1)", inline="{1} in {0}")
def text_contains(text: str, part: str) -> bool:
    """Whether the part is in the text."""
    return part in text


@builtin(
    "starts_with(text: text, prefix: text) -> bool",
    duckdb="starts_with($0, $1)",
    spark="startswith($0, $1)",
    inline="{0}.startswith({1})",
)
def text_starts_with(text: str, prefix: str) -> bool:
    """Whether the text begins with the prefix."""
    return text.startswith(prefix)


@builtin(
    "ends_with(text: text, suffix: text) -> bool",
    duckdb="ends_with($0, $1)",
    spark="endswith($0, $1)",
    inline="{0}.endswith({1})",
)
def text_ends_with(text: str, suffix: str) -> bool:
    """Whether the text ends with the suffix."""
    return text.endswith(suffix)


@builtin("find(text: text, part: text) -> int", sql="RESULT(nullif(instr($0, $1), 0) - 1)")
def find_text(text: str, part: str) -> int | None:
    """Where the part first starts, counting from 0, or null if it is not there."""
    position = text.find(part)
    return position if position >= 0 else None


def _padding(function: str) -> dict[str, Any]:
    def check(site: Site) -> None:
        if not 0 <= site.literals[1] <= _MAX_WIDTH:
            raise ValueError(f"the width must be from 0 to {_MAX_WIDTH}")
        if len(site.literals.get(2, " ")) != 1:
            raise ValueError("the fill must be one character")

    def sql(site: Site) -> str:
        padded = f"{function}($0, {site.literals[1]}, {quoted(site.literals.get(2, ' '))})"
        return f"CASE WHEN length($0) < $1 THEN {padded} ELSE $0 END"

    return {"sql": sql, "check": check}


@builtin(
    "pad_left(text: text, width: literal int) -> text",
    "pad_left(text: text, width: literal int, fill: literal text) -> text",
    **_padding("lpad"),
)
def pad_text_left(text: str, width: int, fill: str = " ") -> str:
    """Filled on the left, by default with spaces, up to the width. Longer text is kept whole."""
    return text.rjust(width, fill)


@builtin(
    "pad_right(text: text, width: literal int) -> text",
    "pad_right(text: text, width: literal int, fill: literal text) -> text",
    **_padding("rpad"),
)
def pad_text_right(text: str, width: int, fill: str = " ") -> str:
    """Filled on the right, by default with spaces, up to the width. Longer text is kept whole."""
    return text.ljust(width, fill)


@builtin("sha256(text: text) -> text", duckdb="sha256($0)", spark="sha2($0, 256)")
def sha256_of_text(text: str) -> str:
    """The SHA-256 of the text's UTF-8, as 64 hexadecimal digits."""
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()


@builtin("md5(text: text) -> text", sql="md5($0)")
def md5_of_text(text: str) -> str:
    """The MD5 of the text's UTF-8, as 32 hexadecimal digits."""
    import hashlib

    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _bucket_sql(site: Site) -> str:
    number = f"{site.from_hex('substr(md5($0), 1, 15)')} % $1"
    failure = site.unless_null("FAIL('bucket needs an n of 1 or more, not ', $1)", "$0")
    return number if site.literals.get(1, 0) > 0 else f"CASE WHEN $1 > 0 THEN {number} ELSE {failure} END"


@builtin("bucket(text: text, n: int) -> int", sql=_bucket_sql, fails=lambda site: site.literals.get(1, 0) < 1)
def bucket_of_text(text: str, n: int) -> int:
    """A number from 0 to `n - 1` that never changes, for sampling: the first 15 digits of `md5(text)`, modulo `n`."""
    if n < 1:
        raise JobError(f"bucket needs an n of 1 or more, not {n}")
    return int(md5_of_text(text)[:15], 16) % n
