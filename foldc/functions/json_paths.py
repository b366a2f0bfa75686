"""JSON

A path is names and indexes, as in `items[1].name`. An index counts from 0, or from the end if it is negative. Write a
name that holds `.`, `[` or `"` as `["a.b"]`. The empty path is the whole value.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.site import Site, quoted
from foldc.model.errors import JobError
from foldc.model.json_paths import JSON_STRING, path_parts

# Beyond the standard, what DuckDB reads too: a comma before a closing bracket, and NaN and infinity in any case.
_LENIENT = re.compile(rf"{JSON_STRING}|(?<![\[{{\s,])\s*,(?=\s*[\]}}])|-?(?i:nan|infinity|inf)", re.ASCII | re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
# No JSON text that decodes without error holds this in a string.
_MARK = "\ud800"
_NOT_JSON = "is not JSON; try_json_text gives null for that"


class _Members(list[tuple[str, Any]]):
    """A JSON object as a list of pairs, since a name may come twice."""


class _Number(str):
    """A number as it is written."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Members, parse_int=_Number, parse_float=_Number, parse_constant=_Number)


def _made_standard(found: re.Match[str]) -> str:
    part = found[0]
    return part if part[0] == '"' else part[:-1] if part[-1] == "," else f'"{_MARK}{part}"'


def _decoded(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except ValueError:
        value = _DECODER.decode(_LENIENT.sub(_made_standard, text))
    if ("\\ud" in text or "\\uD" in text) and _SURROGATE.search(_written(value)):
        raise ValueError
    return value


def _number(written: str) -> str:
    if written.lstrip("-").isdigit() or not math.isfinite(value := float(written)):
        return "0" if written == "-0" else str(written)
    if value and not 1e-6 <= abs(value) < 1e21:
        digits, _, exponent = repr(value).partition("e")
        return f"{digits}e{int(exponent)}"
    digits = f"{Decimal(repr(value)):f}"
    return digits if "." in digits else digits + ".0"


def _written(value: Any) -> str:
    if isinstance(value, _Members):
        return "{" + ",".join(f"{_written(name)}:{_written(member)}" for name, member in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_written, value)) + "]"
    if isinstance(value, _Number):
        return _number(value)
    if isinstance(value, str) and re.fullmatch(f"{_MARK}-?(?i:nan|infinity|inf)", value):
        return value[1:]
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"\\(?:u00..|.)", lambda found: found[0][:4] + found[0][4:].upper(), text) if "\\u" in text else text


def _member(value: Any, part: str | int) -> Any:
    if isinstance(value, _Members):
        return next((member for name, member in value if name == part), None)
    return (
        value[part] if isinstance(value, list) and isinstance(part, int) and -len(value) <= part < len(value) else None
    )


def _value_at(text: str, path: str) -> Any:
    value = _decoded(text)
    for part in path_parts(path):
        value = _member(value, part)
    return value


def _text_at(text: str, path: str) -> str | None:
    value = _value_at(text, path)
    return value if value is None or (value.__class__ is str and value[:1] != _MARK) else _written(value)


def _duckdb_path(site: Site, ending: str = "") -> str:
    steps = (
        f"[{'#' * (part < 0)}{part}]" if isinstance(part, int) else '."' + re.sub(r'["\\]', r"\\\g<0>", part) + '"'
        for part in path_parts(site.literals[1])
    )
    return quoted("$" + "".join(steps) + ending)


def _java_call(site: Site, name: str) -> str:
    """Gives a record: whether the text is `valid`, and the `value`."""
    return f"foldc_{name}($0, {quoted(json.dumps(path_parts(site.literals[1])))})"


def _duckdb_text(site: Site) -> str:
    return f"json_extract_string($0, {_duckdb_path(site)})"


def _duckdb_of_kind(site: Site, kind: str, value: str) -> str:
    return f"CASE WHEN json_type($0, {_duckdb_path(site)}) = '{kind}' THEN {value} END"


def _strict(name: str, duckdb: Callable[[Site], str]) -> dict[str, Any]:
    """The rules of a function that fails for text that is not JSON."""

    def sql(site: Site) -> str:
        failure = f"FAIL('{name}: \"', substr($0, 1, 60), '\" {_NOT_JSON}')"
        if site.dialect == "spark":
            valid, value = (f"FIELD(_found, {quoted(field)})" for field in ("valid", "value"))
            return site.let("_found", _java_call(site, name), f"CASE WHEN {valid} THEN {value} ELSE {failure} END")
        return f"coalesce(try({duckdb(site)}), CASE WHEN NOT json_valid($0) THEN {failure} END)"

    return {"sql": sql, "check": _check_path, "fails": True}


def _not_json(name: str, text: str) -> JobError:
    return JobError(f'{name}: "{text[:60]}" {_NOT_JSON}')


def _check_path(site: Site) -> None:
    try:
        path_parts(site.literals[1])
    except ValueError as error:
        raise ValueError(f"the path {error}") from None


@builtin("json_text(json: text, path: literal text) -> text", **_strict("json_text", _duckdb_text))
def text_in_json(text: str, path: str) -> str | None:
    """A string as its text, and any other value as compact JSON, with `1.50` as `1.5` and `1e2` as `100.0`. Null for
    JSON's null, or a path that is not there. Text that is not JSON fails the run."""
    try:
        return _text_at(text, path)
    except (ValueError, RecursionError):
        raise _not_json("json_text", text) from None


@builtin(
    "try_json_text(json: text, path: literal text) -> text",
    duckdb=lambda site: f"CASE WHEN $0 IS NOT NULL THEN try({_duckdb_text(site)}) END",
    spark=lambda site: f"FIELD({_java_call(site, 'json_text')}, {quoted('value')})",
    check=_check_path,
)
def text_in_json_or_null(text: str, path: str) -> str | None:
    """The same, but null for text that is not JSON."""
    try:
        return _text_at(text, path)
    except (ValueError, RecursionError):
        return None


def _duckdb_items(site: Site) -> str:
    items = site.each(f"json_extract($0, {_duckdb_path(site, '[*]')})", "_item", "CAST(_item AS TEXT)")
    return _duckdb_of_kind(site, "ARRAY", items)


@builtin("json_list(json: text, path: literal text) -> list<text>", **_strict("json_list", _duckdb_items))
def items_in_json(text: str, path: str) -> list[str] | None:
    """The items of an array, each as compact JSON, so a string keeps its quotes and `json_text(item, "")` gives its
    text. Null if there is no array at the path. Text that is not JSON fails the run."""
    try:
        value = _value_at(text, path)
        return list(map(_written, value)) if value.__class__ is list else None
    except (ValueError, RecursionError):
        raise _not_json("json_list", text) from None


def _duckdb_keys(site: Site) -> str:
    return _duckdb_of_kind(site, "OBJECT", f"json_keys($0, {_duckdb_path(site)})")


@builtin("json_keys(json: text, path: literal text) -> list<text>", **_strict("json_keys", _duckdb_keys))
def keys_in_json(text: str, path: str) -> list[str] | None:
    """The keys of an object, as they are written. Null if there is no object at the path. Text that is not JSON fails
    the run."""
    try:
        value = _value_at(text, path)
    except (ValueError, RecursionError):
        raise _not_json("json_keys", text) from None
    return [name for name, _ in value] if isinstance(value, _Members) else None
