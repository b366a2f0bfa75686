"""Built-ins that only the compiler calls, to write a construct in terms of simpler ones."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from foldc.functions.arithmetic import SPARK_NEGATED
from foldc.functions.definition import builtin
from foldc.functions.site import Site, cut_short_sql, item_of, quoted
from foldc.model.errors import JobError
from foldc.model.types import BOOL, FLOAT, INT, Type, list_type, record_type
from foldc.model.wording import cut_short

_DIGITS = "0123456789ABCDEF"
_NULL_LINE = "a null cannot be written as a line; filter it out, or use coalesce"
_BROKEN_LINE = "a text with a line break cannot be written as one line; replace the break, or write csv or jsonl"
_MOST_ROWS = 2**60


def _or_null_sql(site: Site) -> str:
    return f"CASE WHEN {site.pick('len', 'array_size')}($0) > 0 THEN $0 ELSE RESULT({site.list_of('NULL')}) END"


@builtin("or null(items: list<T>) -> list<T>", sql=_or_null_sql, strict=False, internal=True)
def items_or_null(items: list[Any] | None) -> list[Any]:
    return items or [None]


def _numbered_sql(site: Site) -> str:
    position = site.pick("_index - 1", "CAST(_index AS BIGINT)")
    record = f"RECORD({quoted('position')}, {position}, {quoted('item')}, _item)"
    return site.pick(
        f"list_transform($0, lambda _item, _index: {record})", f"transform($0, (_item, _index) -> {record})"
    )


@builtin(
    "numbered(items: list<T>) -> list<record>",
    sql=_numbered_sql,
    result=lambda site: list_type(record_type(("position", INT), ("item", item_of(site.types[0])))),
    internal=True,
)
def numbered_items(items: list[Any]) -> list[dict[str, Any]]:
    return [{"position": position, "item": item} for position, item in enumerate(items)]


def _row_total_sql(site: Site) -> str:
    total = f"least($0, {_MOST_ROWS}) + least($1, {_MOST_ROWS})"
    return site.unless_null(f"CASE WHEN least($0, $1) < 0 THEN least($0, $1) ELSE {total} END")


@builtin("row total(limit: int, offset: int) -> int", sql=_row_total_sql, internal=True)
def row_total(limit: int, offset: int) -> int:
    """The sum, which cannot overflow. It is negative if either is, so that a `take` of it fails."""
    return min(limit, offset) if min(limit, offset) < 0 else min(limit, _MOST_ROWS) + min(offset, _MOST_ROWS)


@builtin("shown row(text: text) -> text", sql=cut_short_sql("$0"), internal=True)
def shown_row(text: str) -> str:
    return cut_short(text)


@builtin("fail with(message: text) -> bool", sql="RESULT(FAIL($0))", fails=True, internal=True)
def fail_with(message: str) -> bool:
    raise JobError(message)


def _one_line_sql(site: Site) -> str:
    has_break = f"contains($0, {quoted(chr(10))}) OR contains($0, {quoted(chr(13))})"
    return f"CASE WHEN $0 IS NULL THEN FAIL('{_NULL_LINE}') WHEN {has_break} THEN FAIL('{_BROKEN_LINE}') ELSE $0 END"


@builtin("one line(text: text) -> text", sql=_one_line_sql, fails=True, strict=False, internal=True)
def one_line(text: str | None) -> str:
    if text is None or "\n" in text or "\r" in text:
        raise JobError(_NULL_LINE if text is None else _BROKEN_LINE)
    return text


def _field_names(values: int) -> list[str]:
    return ["key", *(f"value{index or ''}" for index in range(values))]


def _pair_type(site: Site) -> Type:
    return record_type(*zip(_field_names(len(site.types) - 1), site.types, strict=True))


def _pair_sql(site: Site) -> str:
    fields = (f"{quoted(name)}, ${index}" for index, (name, _) in enumerate(_pair_type(site).fields))
    return site.unless_null(f"RESULT(RECORD({', '.join(fields)}))", "$0")


@builtin("pair(key: T, values: T...) -> record", sql=_pair_sql, result=_pair_type, strict=False, internal=True)
def keyed_values(key: Any, *values: Any) -> dict[str, Any] | None:
    return None if key is None else dict(zip(_field_names(len(values)), (key, *values), strict=True))


@builtin(
    "nulls first(x: T) -> record",
    sql="RESULT(RECORD('is_present', $0 IS NOT NULL, 'value', $0))",
    result=lambda site: record_type(("is_present", BOOL), ("value", site.types[0])),
    strict=False,
    internal=True,
)
def nulls_first(x: Any) -> dict[str, Any]:
    return {"is_present": x is not None, "value": x}


# Each overload of `reversed order` gives a value that sorts the other way round.


@builtin("reversed order(x: int) -> int", sql="-1 - $0", inline="~{0}", internal=True)
def reversed_int(x: int) -> int:
    return ~x


@builtin("reversed order(x: D) -> D", duckdb="-$0", spark=SPARK_NEGATED, internal=True)
def reversed_decimal(x: Decimal) -> Decimal:
    return x.copy_negate() if x else x


@builtin("reversed order(x: bool) -> bool", sql="NOT $0", internal=True)
def reversed_bool(x: bool) -> bool:
    return not x


@builtin(
    "reversed order(x: date) -> int",
    "reversed order(x: timestamp) -> int",
    sql=lambda site: f"-{site.microseconds('$0')}",
    internal=True,
)
def reversed_time(x: date) -> int:
    moment = x if isinstance(x, datetime) else datetime(x.year, x.month, x.day)
    return (datetime(1970, 1, 1) - moment) // timedelta(microseconds=1)


def _reversed_float_sql(site: Site) -> str:
    negated = "CASE WHEN isnan($0) THEN CAST(0 AS DOUBLE) ELSE 0 - $0 END"
    return site.unless_null(
        f"RESULT(RECORD({quoted('is_number')}, NOT isnan($0), {quoted('negated')}, {negated}))", "$0"
    )


@builtin(
    "reversed order(x: float) -> record",
    sql=_reversed_float_sql,
    result=lambda site: record_type(("is_number", BOOL), ("negated", FLOAT)),
    internal=True,
)
def reversed_float(x: float) -> dict[str, Any]:
    return {"is_number": x == x, "negated": 0.0 - x if x == x else 0.0}


@builtin(
    "reversed order(x: text) -> text", sql=f"translate(hex($0), '{_DIGITS}', '{_DIGITS[::-1]}') || 'Z'", internal=True
)
def reversed_text(x: str) -> str:
    return x.encode().hex().translate(str.maketrans(_DIGITS.lower(), _DIGITS[::-1])) + "Z"
