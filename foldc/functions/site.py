"""A call site's types and literals, and the helpers with which SQL templates are written.

A template is SQL in which `$0`, `$1`, ... stand for the arguments, names like `_item` for lambda variables, and:

- `FAIL(part, ...)` fails the run with the parts joined as its message, or gives null if one of them is null;
- `RESULT(x)` casts to the type of the result;
- `FIELD(record, name)` and `RECORD(name, value, ...)` take records apart and build them;
- `AGGREGATE(aggregate)` marks what gets an OVER clause inside a window.

No text from a pipeline is ever part of a template, except through `quoted`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from foldc.model.text_values import ASCII_SPACE
from foldc.model.types import NULL, Type, decimal_type
from foldc.model.wording import LONGEST_SHOWN

Dialect = Literal["duckdb", "spark"]

# DuckDB holds a decimal of up to this many digits in 64 bits.
NARROW_DIGITS = 18


def quoted(text: str) -> str:
    """A placeholder for any text in a template. It becomes a literal once the template is parsed."""
    return "TEXT_" + text.encode().hex()


def cut_short_sql(text: str) -> str:
    """As `cut_short`, for a part of a message."""
    return (
        f"CASE WHEN length({text}) > {LONGEST_SHOWN} THEN substr({text}, 1, {LONGEST_SHOWN}) || '...' ELSE {text} END"
    )


def item_of(type: Type) -> Type:
    assert type.item is not None
    return type.item


def is_nested(type: Type) -> bool:
    return type.kind in ("list", "record")


def holds(type: Type, kind: str) -> bool:
    """Whether a type is of that kind, or contains one at any depth."""
    parts = [type.item] if type.item else [field for _, field in type.fields]
    return type.kind == kind or any(holds(part, kind) for part in parts)


@dataclass(frozen=True, slots=True)
class Site:
    types: tuple[Type, ...]
    # The arguments that are literals and not null, by position.
    literals: Mapping[int, Any]
    result: Type = NULL
    dialect: Dialect = "duckdb"
    # For `collect`: the direction of each sort key. The keys are the arguments after the first.
    descending: tuple[bool, ...] = ()
    in_window: bool = False
    # Whether an aggregate has a frame, and whether that is the rows so far.
    has_frame: bool = False
    is_running: bool = False

    def render(self, template: Template) -> str:
        return template(self) if callable(template) else template

    def arguments(self, start: int = 0) -> list[str]:
        return [f"${position}" for position in range(start, len(self.types))]

    def pick(self, duckdb: str, spark: str) -> str:
        return duckdb if self.dialect == "duckdb" else spark

    def unless_null(self, value: str, *guards: str) -> str:
        """The value, or null if a guard is. By default the guards are the arguments that may be null."""
        guards = guards or tuple(f"${position}" for position in range(len(self.types)) if position not in self.literals)
        tests = " AND ".join(f"{guard} IS NOT NULL" for guard in guards)
        return f"CASE WHEN {tests} THEN {value} END" if guards else value

    def zero(self) -> str:
        """A zero to compare with the first argument. Beside a bare 0, Spark would round away a 38th digit."""
        return f"CAST(0 AS {self.types[0]})" if self.types[0].kind == "decimal" and self.dialect == "spark" else "0"

    def narrowed(self, value: str, type: Type, body: Callable[[str], str]) -> str:
        """The body on a decimal, in 64 bits wherever that leaves a digit to spare. DuckDB divides wider ones slowly."""
        whole = NARROW_DIGITS - 1 - type.scale
        if self.dialect == "spark" or type.precision <= NARROW_DIGITS or whole < 1:
            return body(value)
        fits = f"{value} BETWEEN CAST({-(10**whole)} AS {type}) AND CAST({10**whole} AS {type})"
        narrow = f"TRY_CAST({value} AS {decimal_type(NARROW_DIGITS, type.scale)})"
        return f"CASE WHEN {fits} THEN {body(narrow)} ELSE {body(value)} END"

    def finite(self, number: str) -> str:
        return self.pick(f"isfinite({number})", f"abs({number}) < double('inf')")

    def infinite(self, number: str) -> str:
        return self.pick(f"isinf({number})", f"abs({number}) = double('inf')")

    def quotient(self, dividend: str, divisor: str) -> str:
        """Whole division that rounds towards zero."""
        return f"{dividend} {self.pick('//', 'DIV')} {divisor}"

    def microseconds(self, time: str) -> str:
        """The microseconds of a date or timestamp since the start of 1970."""
        return self.pick(f"epoch_us({time})", f"unix_micros(CAST({time} AS TIMESTAMP))")

    def from_hex(self, digits: str) -> str:
        """The int that up to 15 hexadecimal digits stand for."""
        return self.pick(f"CAST('0x' || {digits} AS BIGINT)", f"CAST(conv({digits}, 16, 10) AS BIGINT)")

    def trimmed(self, text: str) -> str:
        return f"{self.pick('trim', 'btrim')}({text}, {quoted(ASCII_SPACE)})"

    def search(self, text: str, pattern: str) -> str:
        return f"{self.pick('regexp_matches', 'regexp_like')}({text}, {quoted(pattern)})"

    def list_of(self, *items: str) -> str:
        return self.pick("[{}]", "array({})").format(", ".join(items))

    def each(self, items: str, variable: str, value: str) -> str:
        return self.pick(
            f"list_transform({items}, lambda {variable}: {value})", f"transform({items}, {variable} -> {value})"
        )

    def let(self, variable: str, value: str, body: str) -> str:
        """The body, with a value that it uses many times computed once."""
        return self.first(self.each(self.list_of(value), variable, body))

    def first(self, items: str) -> str:
        return self.pick(f"list_extract({items}, 1)", f"get({items}, 0)")

    def joined(self, texts: str, separator: str) -> str:
        return f"{self.pick('array_to_string', 'array_join')}({texts}, {separator})"

    def characters(self, text: str) -> str:
        """The code points of a text that is not empty."""
        return f"{self.pick('string_split', 'split')}({text}, '')"


Template = str | Callable[[Site], str]
