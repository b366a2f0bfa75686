"""SQL that gives the same bytes as `format_value` and `format_json` in `model.text_values`."""

from __future__ import annotations

import json
from typing import assert_never

from foldc.functions.site import Site, holds, is_nested, item_of, quoted
from foldc.model.types import MAX_PRECISION, Type

_CONTROL_ESCAPE = r"\u00"


def text_sql(site: Site, value: str, type: Type) -> str:
    match type.kind:
        case "text":
            return value
        case "int" | "bool" | "date" | "null":
            return f"CAST({value} AS TEXT)"
        case "float":
            if site.dialect == "spark":
                return f"foldc_float_text({value})"
            return f"CASE WHEN isnan({value}) THEN 'nan' ELSE CAST({value} + 0e0 AS TEXT) END"
        case "decimal":
            if site.dialect == "spark" or type.precision > type.scale:
                return site.narrowed(value, type, lambda number: f"CAST({number} AS TEXT)")
            # With no room for a whole digit, DuckDB writes `.50`.
            if type.precision < MAX_PRECISION:
                return f"CAST(CAST({value} AS DECIMAL({type.precision + 1}, {type.scale})) AS TEXT)"
            return f"replace(CAST({value} AS TEXT), '.', '0.')"
        case "timestamp":
            if site.dialect == "spark":
                return f"replace(date_format({value}, 'yyyy-MM-dd HH:mm:ss.SSSSSS'), '.000000', '')"
            full = f"strftime({value}, '%Y-%m-%d %H:%M:%S.%f')"
            return f"CASE WHEN epoch_us({value}) % 1000000 = 0 THEN CAST({value} AS TEXT) ELSE {full} END"
        case "list" | "record":
            return _whole_json(site, value, type)
        case _:
            assert_never(type.kind)


def json_sql(site: Site, value: str, type: Type, depth: int = 0) -> str:
    """`depth` counts the lists and records around the value."""
    if is_nested(type):
        text = _nested_json(site, value, type, depth) if depth else _whole_json(site, value, type)
    elif type.kind == "text":
        text = _json_string(site, value)
    elif type.kind in ("date", "timestamp"):
        text = f"""'"' || {text_sql(site, value, type)} || '"'"""
    elif type.kind == "float":
        number = text_sql(site, value, type)
        text = f"""CASE WHEN {site.finite(value)} THEN {number} ELSE '"' || {number} || '"' END"""
    else:
        text = text_sql(site, value, type)
    return f"coalesce({text}, 'null')"


def _whole_json(site: Site, value: str, type: Type) -> str:
    by_parts = _nested_json(site, value, type, 0)
    if site.dialect == "spark" or any(holds(type, kind) for kind in ("float", "decimal", "timestamp")):
        return by_parts
    return _duckdb_json(site, value, by_parts)


def _duckdb_json(site: Site, value: str, exact: str) -> str:
    """DuckDB's own JSON, unless that has a control character. Searching it is much quicker than a regex on a text."""
    chosen = f"CASE WHEN contains(_json, {quoted(_CONTROL_ESCAPE)}) THEN {exact} ELSE _json END"
    return site.let("_json", f"CAST(to_json({value}) AS TEXT)", chosen)


def _nested_json(site: Site, value: str, type: Type, depth: int) -> str:
    if type.kind == "list":
        item = f"_item{depth}"
        items = site.each(value, item, json_sql(site, item, item_of(type), depth + 1))
        return "'[' || " + site.joined(items, "','") + " || ']'"
    parts: list[str] = []
    for name, of in type.fields:
        label = ("," if parts else "{") + json.dumps(name, ensure_ascii=False) + ":"
        parts += [quoted(label), json_sql(site, f"FIELD({value}, {quoted(name)})", of, depth + 1)]
    return site.unless_null(f"concat({', '.join(parts)}, '}}')", value)


def _json_string(site: Site, text: str) -> str:
    def native(part: str) -> str:
        return site.pick(f"CAST(to_json({part}) AS TEXT)", f"btrim(to_json(array({part})), '[]')")

    # Both engines write the hexadecimal digits of a control character in upper case.
    inner = f"substr({native('_char')}, 2, length({native('_char')}) - 2)"
    escaped = site.each(site.characters(text), "_char", f"CASE WHEN _char < ' ' THEN lower({inner}) ELSE {inner} END")
    by_character = """'"' || """ + site.joined(escaped, "''") + """ || '"'"""
    if site.dialect == "duckdb":
        return _duckdb_json(site, text, by_character)
    has_letters = site.search(text, r"[\x0b\x0e\x0f\x1a-\x1f]")
    return f"CASE WHEN {has_letters} THEN {by_character} ELSE {native(text)} END"


def positive_zero_sql(site: Site, value: str, type: Type, depth: int = 0) -> str:
    if not holds(type, "float"):
        return value
    if type.kind == "float":
        return f"{value} + 0e0"
    if type.kind == "list":
        return site.each(value, f"_item{depth}", positive_zero_sql(site, f"_item{depth}", item_of(type), depth + 1))
    fields = (
        f"{quoted(name)}, {positive_zero_sql(site, f'FIELD({value}, {quoted(name)})', of, depth)}"
        for name, of in type.fields
    )
    return site.unless_null(f"RECORD({', '.join(fields)})", value)
