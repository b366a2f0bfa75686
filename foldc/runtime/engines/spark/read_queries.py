"""SQL that makes rows of lines of text, and proves of each that the exact reader would give the same row.

Spark's own CSV and JSON readers cannot be used: they skip the checks of unused columns, read `""` as null,
and accept stray quotes, repeated keys and numbers such as `1d`. A proof need not cover all that the language
accepts, since a file with a line in doubt goes to the exact reader.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from foldc.model.specs import Input
from foldc.model.text_values import ASCII_SPACE
from foldc.model.types import Type
from foldc.runtime.engines.spark.sql_text import VOLATILE, regex_literal, spark_name, spark_string, spark_type
from foldc.runtime.formats.csv_layout import header_key
from foldc.runtime.formats.rows import declared_columns

# Only days that exist. Java is slow on counted repeats, so digits are spelled out.
_USUAL_DAY = (
    "(?:[1-9][0-9][0-9][0-9]-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    "|(?:0[13578]|1[02])-31)|(?:[1-9][0-9](?:0[48]|[2468][048]|[13579][26])|(?:[2468][048]|[13579][26])00)-02-29)"
)
# What Spark's cast reads as the language does.
USUAL_TIMES = {
    "date": _USUAL_DAY,
    "timestamp": _USUAL_DAY + r"(?:[ T](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:|Z|\.[0-9]{1,6}Z?)|)",
}
# Undeclared members of a JSON line may nest this deep without putting it in doubt.
DEEPEST_JSON = 3


class LineFields(NamedTuple):
    """How to take the column `line` apart."""

    # Whether the line holds no row.
    is_blank: str
    # Gives the column `pieces`, which all the others may use.
    pieces: str
    # Whether the line is UTF-8, and one proper record.
    is_whole: str
    # Each declared column's text, or null.
    texts: Sequence[str]
    # By a column's place, its value if `pieces` has it already. Its text is then null.
    plain_values: Mapping[int, str] = {}


def _fenced_sql(value: str) -> str:
    return f"CASE WHEN {VOLATILE} THEN {value} END"


def _matches_whole(text: str, grammar: str) -> str:
    pattern = spark_string(rf"\A(?:{grammar})\z")
    return f"{text} RLIKE {pattern}"


def _json_line_pattern(names: Sequence[str]) -> str:
    """An object whose declared members are scalars, each there at most once. Group 2n + 1 is the nth one's value."""
    space = r"[ \t]*+"
    escape = r'\\(?:["\\/bfnrt]|u(?i:d[89ab]\p{XDigit}{2}\\ud[c-f]\p{XDigit}{2}|(?!d[89a-f])\p{XDigit}{4}))'
    plain = r'[^"\\\x00-\x1f]*+'
    string = f'"{plain}(?:{escape}{plain})*+"'
    scalar = rf"{string}|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|true|false|null"

    def listed(opening: str, item: str, closing: str) -> str:
        return rf"\{opening}{space}(?:(?:{item}){space}(?:,{space}(?!\{closing})|(?=\{closing})))*+\{closing}"

    value = scalar
    for _ in range(DEEPEST_JSON):
        value = "|".join([scalar, listed("[", value, "]"), listed("{", f"{string}{space}:{space}(?:{value})", "}")])
    keys = [f'(?="{plain}")"{regex_literal(name)}"' for name in names]
    # A reference to a group that took no part fails, so the empty group marks a member as seen.
    members = [rf"{key}{space}:{space}({scalar})(?!\{2 * place + 2})()" for place, key in enumerate(keys)]
    members.append(f'(?!{"|".join(keys)})"{plain}"{space}:{space}(?:{value})')
    return rf"\A{space}{listed('{', '|'.join(members), '}')}{space}\z"


def jsonl_line_fields(spec: Input, is_utf8: str) -> LineFields:
    names = [name for name, _ in declared_columns(spec)]
    # One match gives all the groups, each after a line feed, which no line holds.
    groups = "".join(f"\n${2 * place + 1}" for place in range(len(names)))
    found = f"regexp_replace(line, {spark_string(_json_line_pattern(names))}, {spark_string(groups)})"
    texts = [
        f"CASE WHEN {token} IN ('', 'null') THEN NULL WHEN NOT startswith({token}, '\"') THEN {token} "
        f"WHEN contains({token}, chr(92)) THEN get_json_object('[' || {token} || ']', '$[0]') "
        f"ELSE substr({token}, 2, length({token}) - 2) END"
        for token in (f"get(pieces, {place + 1})" for place in range(len(names)))
    ]
    is_blank = "line < '!' AND " + _matches_whole("line", r"[ \t]*+")
    return LineFields(is_blank, f"split({found}, chr(10), -1)", f"{is_utf8} AND size(pieces) > 1", texts)


def _trimmed_sql(text: str) -> str:
    return f"btrim({text}, {spark_string(ASCII_SPACE)})"


def _typed_field(spec: Input, type: Type, text: str) -> str:
    """The text as a conversion takes it: with a decimal point, and null for a spelling of null."""
    field = text
    if spec.decimal_mark != "." and type.kind in ("float", "decimal"):
        field = f"translate({text}, {spark_string(spec.decimal_mark + '.')}, {spark_string('.' + spec.decimal_mark)})"
    if not spec.null:
        return field
    nulls = ", ".join(map(spark_string, spec.null))
    return f"CASE WHEN {text} NOT IN ({nulls}) AND {_trimmed_sql(text)} NOT IN ({nulls}) THEN {field} END"


def checked_lines(
    spec: Input, lines: str, fields: LineFields, conversions: Mapping[str, str], with_odd_times: bool
) -> str:
    """A query over the view `lines`, with the columns `file`, `is_head`, `is_sound` and each `value_N`.

    `conversions` has SQL for each column that is not text, which reads `field_N` and gives null for bad text.
    """
    prepared, converted, values, proofs = [], [], [], [fields.is_whole]
    for place, ((name, type), text) in enumerate(zip(declared_columns(spec), fields.texts, strict=True)):
        field, value = f"field_{place}", text
        if type.kind != "text":
            prepared.append(f"{_typed_field(spec, type, text)} AS {field}")
            if type.kind in USUAL_TIMES and not with_odd_times:
                # With a proof that needs no value, Spark converts only the times that a query uses.
                value, proof = f"TRY_CAST({field} AS {spark_type(type)})", _matches_whole(field, USUAL_TIMES[type.kind])
            else:
                value, proof = f"converted_{place}", f"converted_{place} IS NOT NULL"
                converted.append(f"{_fenced_sql(conversions[name])} AS {value}")
            proofs.append(f"({field} IS NULL OR {proof} OR {_trimmed_sql(field)} = '')")
        if place in fields.plain_values:
            value = f"coalesce({fields.plain_values[place]}, {value})"
        values.append(f"{value} AS value_{place}")
    split = f"SELECT *, {_fenced_sql(fields.pieces)} AS pieces FROM {lines}"
    texts = f"SELECT {', '.join(['*', *prepared])} FROM ({split}) WHERE NOT ({fields.is_blank}) OR is_head"
    typed = f"SELECT {', '.join(['*', *converted])} FROM ({texts})"
    return f"SELECT file, is_head, {', '.join(values)}, {' AND '.join(proofs)} AS is_sound FROM ({typed})"


def widened_sql(value: str, stored: Any, declared: Type, depth: int = 0) -> str:
    """A Parquet value of the Arrow type `stored`, as its declared type."""
    from pyarrow import types

    if types.is_null(stored):
        value = "NULL"
    elif declared.item:
        item = f"item_{depth}"
        value = f"transform({value}, {item} -> {widened_sql(item, stored.value_type, declared.item, depth + 1)})"
    elif declared.kind == "record":
        by_name = {header_key(field.name): field for field in stored} | {field.name: field for field in stored}
        members = []
        for name, type in declared.fields:
            field = by_name.get(name) or by_name[header_key(name)]
            members += [spark_string(name), widened_sql(f"{value}.{spark_name(field.name)}", field.type, type, depth)]
        value = f"CASE WHEN {value} IS NOT NULL THEN named_struct({', '.join(members)}) END"
    elif types.is_floating(stored):
        # This keeps conditions from the file's statistics, which leave NaN out.
        value = f"{value} + 0D"
    elif types.is_timestamp(stored) and stored.unit == "ns":
        value = f"timestamp_micros({value} DIV 1000 - IF({value} % 1000 < 0, 1, 0))"
    return f"CAST({value} AS {spark_type(declared)})"
