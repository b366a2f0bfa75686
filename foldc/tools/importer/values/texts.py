"""The functions of texts, and of the JSON in them."""

import re

from foldc.model.types import INT, TEXT
from foldc.tools.importer.terms import Term, call, constant
from foldc.tools.importer.values.casts import cast
from foldc.tools.importer.values.forms import FormTable, Meaning
from foldc.tools.importer.values.patterns import escaped
from foldc.tools.importer.values.site import SqlSite

_SIMPLE_PATH = re.compile(r"\$((?:\.\w+|\[\d+\])*)")


def _texts(site: SqlSite, values: tuple[Term, ...]) -> list[Term]:
    if site.dialect.name == "postgres" and any(value.type.kind == "bool" for value in values):
        raise site.refusal("PostgreSQL writes a bool in two ways", "CAST it to TEXT first")
    return [cast(site, value, TEXT) for value in values]


def _concat(site: SqlSite, *values: Term) -> Term:
    """Null if any value is. A run of `||` becomes one call."""
    if not all(value.type.kind == "list" for value in values):
        values = tuple(_texts(site, values))
    elif "standard" in site.dialect.families:
        raise site.refusal("this dialect skips a null list")
    return call("concat", *(part for each in values for part in _pieces(each)))


def _pieces(term: Term) -> tuple[Term, ...]:
    return term.arguments if term.function == "concat" else (term,)


def _joined(site: SqlSite, separator: Term, *values: Term) -> Term:
    """The values that are not null. Spark and Hive take lists among them."""
    if not any(value.type.kind == "list" for value in values) or not site.dialect.converts_text:
        return call("join_text", call("list", *_texts(site, values)), separator)
    lists = [_items(site, value) for value in values]
    return call("join_text", call("concat", *lists) if lists[1:] else lists[0], separator)


def _items(site: SqlSite, value: Term) -> Term:
    if value.type.kind != "list":
        return call("list", cast(site, value, TEXT))
    return value if value.function in ("collect", "list") else call("coalesce", value, call("list"))


def _trimmed(regex: str) -> Meaning:
    """`{}` in the regex stands for any one of the characters."""

    def meaning(site: SqlSite, s: Term, characters: Term) -> Term:
        unwanted = site.written(characters, TEXT, "the characters")
        one = escaped(unwanted) if len(unwanted) == 1 else f"[{escaped(unwanted)}]"
        return site.fill('replace_regex(s, regex, "")', s=s, regex=regex.replace("{}", one)) if unwanted else s

    return meaning


def _padded(function: str) -> Meaning:
    """SQL also cuts a text that is too long."""

    def meaning(site: SqlSite, s: Term, width: Term, fill: Term | None = None) -> Term:
        if site.written(width, INT, "the width") <= 0 or (fill and len(site.written(fill, TEXT, "the fill")) != 1):
            raise site.refusal("it needs a width above 0, and one character to fill with")
        return call(function, site.fill("substring(s, 0, n)", s=s, n=width), width, *([fill] if fill else []))

    return meaning


def _sha2(site: SqlSite, s: Term, bits: Term) -> Term:
    if site.written(bits, INT, "the number of bits") not in (0, 256):
        raise site.refusal("a pipeline has only SHA-256")
    return call("sha256", s)


def _json_value(function: str) -> Meaning:
    def meaning(site: SqlSite, json: Term, path: Term) -> Term:
        if not (found := _SIMPLE_PATH.fullmatch(site.written(path, TEXT, "the path"))):
            raise site.refusal("a path may have only names and indexes, as in '$.items[0].name'")
        return call(function, json, constant(found[1].removeprefix(".")))

    return meaning


TABLE: FormTable = {
    "all": {
        "||(*values)": _concat,
        "concat_ws(separator: text, *values)": _joined,
        "lower lcase(s: text)": "lower(s)",
        "upper ucase(s: text)": "upper(s)",
        "length len char_length character_length(s: text) -> integer": "length(s)",
        "substring substr(s: text, start: int, n: int)": "substr(s, start, n)",
        "str_position instr strpos(s: text, part: text) -> integer": "position(s, part)",
        "replace(s: text, old: text, new: text)": "replace(s, old, new)",
        "reverse(s: text)": 'join_text(reverse(split(s, "")), "")',
        "contains(s: text, part: text)": "contains(s, part)",
        "starts_with startswith prefix(s: text, part: text)": "starts_with(s, part)",
        "ends_with endswith suffix(s: text, part: text)": "ends_with(s, part)",
        "trim_both btrim(s: text)": "trim_spaces(s)",
        "trim_leading ltrim(s: text)": "replace_regex(s, '^ +', '')",
        "trim_trailing rtrim(s: text)": "replace_regex(s, ' +$', '')",
        "trim_both btrim(s: text, characters: text)": _trimmed("^{}+|{}+$"),
        "trim_leading(s: text, characters: text)": _trimmed("^{}+"),
        "trim_trailing(s: text, characters: text)": _trimmed("{}+$"),
        "lpad(s: text, width: int)": _padded("pad_left"),
        "rpad(s: text, width: int)": _padded("pad_right"),
        "lpad(s: text, width: int, fill: text)": _padded("pad_left"),
        "rpad(s: text, width: int, fill: text)": _padded("pad_right"),
        "split_part(s: text, separator: text, n: int)": "split_part(s, separator, n)",
        "md5(s: text)": "md5(s)",
        "repeat(s: text, n: int)": "repeated(s, n)",
    },
    "standard": {
        "concat(*values)": lambda site, *values: _joined(site, constant(""), *values),
        "ltrim(s: text, characters: text)": _trimmed("^{}+"),
        "rtrim(s: text, characters: text)": _trimmed("{}+$"),
        "left(s: text, n: int)": "left(s, n)",
        "right(s: text, n: int)": "right(s, n)",
    },
    "duckdb": {
        "substring substr(s: text, start: int)": "substring(s, if start > 0 then start - 1 else start)",
        "split string_split str_split string_to_array(s: text, separator: text)": "split(s, separator)",
        "trim_leading ltrim(s: text)": r"replace_regex(s, r'^\p{Zs}+', '')",
        "trim_trailing rtrim(s: text)": r"replace_regex(s, r'\p{Zs}+$', '')",
        "sha256(s: text)": "sha256(s)",
        "json_extract_string json_extract_scalar(json: text, path: text)": _json_value("json_text"),
    },
    "postgres": {
        "substring substr(s: text, start: int)": "substring(s, greatest(start - 1, 0))",
        "initcap(s: text)": r"capitalized(s, r'[\p{L}\p{N}]+|[^\p{L}\p{N}]+')",
        "string_to_array(s: text, separator: text)": 'if s == "" then [] else split(s, separator)',
    },
    "hiveql": {
        "concat(*values)": _concat,
        "locate(part: text, s: text) -> integer": "position(s, part)",
        "replace(s: text, old: text)": 'replace(s, old, "")',
        "upper ucase(s: text)": "upper_case(s)",
        "left(s: text, n: int)": "substring(s, 0, n)",
        "right(s: text, n: int)": "substring(s, if n > 0 then -n else length(s) + 0 * n)",
        "substring_index(s: text, separator: text, n: int)": "substring_index(s, separator, n)",
        "initcap(s: text)": "capitalized(s, '[^ ]+| +')",
        "sha2(s: text, bits: int)": _sha2,
        "get_json_object(json: text, path: text)": _json_value("try_json_text"),
    },
    "spark": {
        "substring substr(s: text, start: int)": "substring(s, if start > 0 then start - 1 else start)",
    },
    "hive": {"substring substr(s: text, start: int)": "substr(s, start, length(s))"},
}
