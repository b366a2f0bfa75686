"""Turns JSON Lines into checked rows, and text fields of any type into values."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from foldc.model.specs import Input
from foldc.model.text_values import ASCII_SPACE, parse_decimal, value_parser
from foldc.model.types import Type, record_type
from foldc.runtime.formats.rejects import BadRow, Reject, RowFault, shown_value
from foldc.runtime.formats.text import check_decoded, is_decoded

LIKELY_NULLS = ("na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "?", "\\n")


class JsonNumber(str):
    """A number as it is written, so that no digit is lost on the way to its type."""


class JsonObject(tuple[tuple[str, Any], ...]):
    """An object's members in order, repeated keys included."""


JSON_DECODER = json.JSONDecoder(
    parse_int=JsonNumber, parse_float=JsonNumber, parse_constant=JsonNumber, object_pairs_hook=JsonObject
)


def decode_json(text: str) -> Any:
    try:
        return JSON_DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise RowFault(
            "", f"is not JSON: {error.msg.removesuffix(' at').lower()} at character {error.pos + 1}"
        ) from None
    except RecursionError:
        raise RowFault("", "is nested too deeply") from None


def field_parser(spec: Input, type: Type) -> Callable[[str], Any]:
    """Reads a type other than text from a field without its quotes. Lists and records are JSON.

    Spreadsheets and JSON writers give decimals an exponent, so here one may have it.
    """
    nulls = {"", *spec.null}
    if type.kind in ("list", "record"):
        parse = _nested_parser(spec, type)
    else:
        parse = value_parser(type, spec.date_format, spec.timestamp_format, spec.decimal_mark)

    def parse_field(text: str) -> Any:
        if text in nulls or text.strip(ASCII_SPACE) in nulls:
            return None
        try:
            return parse(text)
        except ValueError as error:
            word = text.strip(ASCII_SPACE)
            if word.lower() in LIKELY_NULLS:
                raise ValueError(f"{error}; if it means a missing value, add null = [{shown_value(word)}]") from None
            if type.kind != "decimal" or not (match := re.fullmatch("([-+.,0-9]+)[eE]([+-]?[0-9]{1,3})", word)):
                raise
        digits = parse_decimal(match[1], 2000, 1000, spec.decimal_mark)
        return parse_decimal(f"{Decimal(f'{digits:f}e{match[2]}'):f}", type.precision, type.scale)

    return parse_field


def _nested_parser(spec: Input, type: Type) -> Callable[[str], Any]:
    convert = json_converter(spec, type, "")

    def parse(text: str) -> Any:
        try:
            return convert(decode_json(text))
        except RowFault as fault:
            reason = fault.reason if fault.reason.startswith("is ") else f"is not a {type}: {fault.reason}"
            raise ValueError(reason) from None

    return parse


def _json_mismatch(value: Any, type: Type, path: str) -> RowFault:
    if isinstance(value, JsonObject | list):
        shown = "an array" if isinstance(value, list) else "an object"
    else:
        shown = shown_value(value) if isinstance(value, str) else json.dumps(value)
    return RowFault(path, f"{shown} stands where {type} is declared")


def json_converter(spec: Input, type: Type, path: str) -> Callable[[Any], Any]:
    """From decoded JSON to a value. `path` names the place in messages."""
    if type.kind == "record":
        return _json_record_converter(spec, type, path)
    if type.item is None:
        return _json_scalar_converter(spec, type, path)
    item = json_converter(spec, type.item, path)

    def convert(value: Any) -> Any:
        if value is not None and not isinstance(value, list):
            raise _json_mismatch(value, type, path)
        return None if value is None else [item(element) for element in value]

    return convert


def _json_record_converter(spec: Input, type: Type, path: str) -> Callable[[Any], Any]:
    prefix = f"{path}." if path else ""
    fields = [(name, json_converter(spec, of, prefix + name)) for name, of in type.fields]

    def convert(value: Any) -> Any:
        if value is None:
            return None
        if not isinstance(value, JsonObject):
            raise _json_mismatch(value, type, path)
        members = dict(value)
        if len(members) != len(value):
            for name, _ in fields:
                if sum(key == name for key, _ in value) > 1:
                    raise RowFault(prefix + name, f"the object has the key {shown_value(name)} more than once")
        return {name: field(members.get(name)) for name, field in fields}

    return convert


def _json_scalar_converter(spec: Input, type: Type, path: str) -> Callable[[Any], Any]:
    """A string, number or bool is read from its text, as a quoted CSV field would be."""
    parse_string = _whole_characters if type.kind == "text" else field_parser(spec, type)
    parse_number = str if type.kind == "text" else field_parser(spec._replace(decimal_mark="."), type)

    def convert(value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, bool):
            value = "true" if value else "false"
        elif not isinstance(value, str):
            raise _json_mismatch(value, type, path)
        try:
            return parse_number(value) if isinstance(value, JsonNumber) else parse_string(value)
        except ValueError as error:
            raise RowFault(path, f"{shown_value(value)} {error}") from None

    return convert


def _whole_characters(text: str) -> str:
    if not is_decoded(text):
        raise ValueError("holds half of a surrogate pair, which is no character")
    return text


def jsonl_rows(
    spec: Input, name: str, lines: Iterable[str], reject: Reject, start: int = 1
) -> Iterator[tuple[Any, ...]]:
    """`start` is the number of the first line."""
    convert = json_converter(spec, record_type(*filter(None, spec.columns)), "")
    for number, line in enumerate(lines, start):
        if not line.strip(" \t\r\n"):
            continue
        text = line.rstrip("\r\n")
        try:
            check_decoded(text, spec.encoding)
            row = tuple(convert(json_line_object(text)).values())
        except RowFault as fault:
            reject(BadRow(name, number, fault.column, fault.reason, text))
        else:
            yield row


def json_line_object(text: str) -> JsonObject:
    try:
        value = decode_json(text)
    except RowFault as fault:
        raise RowFault("", f"the line {fault.reason}") from None
    if not isinstance(value, JsonObject):
        raise RowFault("", "the line is not a JSON object; JSON Lines has one object on each line")
    return value
