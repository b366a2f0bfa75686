"""Finds what would get a bad value read. An option is named only after it has been tried on the value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from foldc.model.specs import EPOCH_FORMATS, Input
from foldc.model.types import Type
from foldc.runtime.formats.rejects import shown_value
from foldc.runtime.formats.scalars import scalar_parser

LIKELY_NULLS = ("na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "?", "\\n")
_parser = lru_cache(maxsize=256)(scalar_parser)


def with_hint(spec: Input, type: Type, word: str, reason: str) -> str:
    if word.lower() in LIKELY_NULLS:
        return f"{reason}; if it means a missing value, add null = [{shown_value(word)}]"
    if type.kind in ("int", "decimal", "float"):
        hint = _number_hint(spec, type, word)
    elif type.kind == "timestamp":
        hint = _epoch_hint(spec, type, word)
    else:
        hint = None
    return f"{reason.partition(';')[0]}; {hint}" if hint else reason


def _reads(spec: Input, type: Type, word: str) -> bool:
    try:
        _parser(spec, type)(word)
    except ValueError:
        return False
    return True


def _number_options(spec: Input) -> Iterator[tuple[str, Input]]:
    other = "," if spec.decimal_mark == "." else "."
    for mark in (spec.decimal_mark, other):
        for thousands in (None, ",", ".", "'", " "):
            options = [f'decimal_mark = "{mark}"'] * (mark == other) + [f'thousands = "{thousands}"'] * bool(thousands)
            if options and thousands != mark:
                yield ", ".join(options), spec._replace(decimal_mark=mark, thousands=thousands)


def _number_hint(spec: Input, type: Type, word: str) -> str | None:
    if re.fullmatch("[+-]?[0-9]+(?:[.,' \u00a0\u202f\u2019][0-9]+)+", word):
        return _marks_hint(spec, type, word)
    return _conversion_hint(type, word)


def _marks_hint(spec: Input, type: Type, word: str) -> str | None:
    if spec.thousands:
        if spec.thousands in word and not _reads(spec, Type("float"), word):
            return f'thousands = "{spec.thousands}" stands only between groups of three digits'
        return None
    working = [options for options, other in _number_options(spec) if _reads(other, type, word)]
    if re.fullmatch("[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}", word):
        mark = word[-4]
        grouping = f'thousands = "{mark}"'
        if mark == spec.decimal_mark:
            grouping = f'decimal_mark = "{"," if mark == "." else "."}", {grouping}'
        hint = f'if "{mark}" groups thousands, read it with {grouping}'
        if mark != spec.decimal_mark and type.kind != "int":
            hint += f'; if it is the decimal mark, with decimal_mark = "{mark}"'
        return hint if grouping in working else None
    return f"read it with {working[0]}" if working else None


def _conversion_hint(type: Type, word: str) -> str | None:
    """For `$12.50`, `45%` and `(4.25)`."""
    match = re.fullmatch(
        r"(\()?-?([^\w\s.,()+-]|[A-Z]{3} )?-?([0-9][0-9,]*(?:\.[0-9]+)?)( ?[^\w\s.,()+-])?(?(1)\))", word
    )
    if not match or not (match[1] or match[2] or match[4]):
        return None
    grouped = re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?", match[3])
    if "," in match[3] and not grouped:
        return None
    changes = [(mark, "") for mark in (match[2], match[4], grouped and ",") if mark]
    text = "x"
    for old, new in changes + [("(", "-"), (")", "")] * bool(match[1]):
        text = f"replace({text}, {shown_value(old)}, {shown_value(new)})"
    size = f", {type.precision}, {type.scale}" if type.kind == "decimal" else ""
    return f"declare the column as text, and convert it in a map: set x = {type.kind}({text}{size})"


def _epoch_hint(spec: Input, type: Type, word: str) -> str | None:
    """The unit that puts a count between 1973 and 2286."""
    if match := re.fullmatch(r"([0-9]{9,16})(?:\.[0-9]+)?", word):
        format = dict(zip((3, 4, 5), EPOCH_FORMATS, strict=True))[len(match[1]) // 3]
        if len(match[1]) % 3 != 2 and format != spec.timestamp_format:
            return f'if it counts from 1970, read it with timestamp_format = "{format}"'
    return None
