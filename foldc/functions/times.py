"""Dates and times"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any, TypeVar

from foldc.functions.definition import Implementation, builtin
from foldc.functions.site import Site, quoted
from foldc.model.errors import JobError
from foldc.model.text_values import MONTH_NAMES, WEEKDAY_NAMES

AnyTime = TypeVar("AnyTime", date, datetime)

UNIX_EPOCH = datetime(1970, 1, 1)
_MONTH_SECONDS = 31 * 86400
_DAY_UNITS = ("year", "quarter", "month", "week", "day")
_CLOCK_UNITS = ("hour", "minute", "second")
# Each directive of `format_time`, as Spark writes it.
_SPARK_DIRECTIVES = {
    "Y": "yyyy", "y": "yy", "m": "MM", "b": "MMM", "B": "MMMM", "d": "dd", "j": "DDD", "a": "EEE", "A": "EEEE",
    "H": "HH", "I": "hh", "p": "a", "M": "mm", "S": "ss", "f": "SSSSSS",
}  # fmt: skip


def _on_both(signature: str) -> tuple[str, str]:
    return signature.replace("TIME", "date"), signature.replace("TIME", "timestamp")


def _part(name: str, doc: str) -> Callable[[Implementation], Implementation]:
    signatures = _on_both(f"{name}(time: TIME) -> int")[name in _CLOCK_UNITS :]
    rules: dict[str, Any] = {"duckdb": f"{name}($0)", "spark": f"RESULT({name}($0))", "inline": f"{{0}}.{name}"}
    return builtin(*signatures, **rules, extras=lambda site: (name,), doc=doc)


@_part("year", "The year, from 1 to 9999.")
@_part("month", "The month, from 1 to 12.")
@_part("day", "The day of the month, from 1.")
@_part("hour", "The hour, from 0 to 23.")
@_part("minute", "The minute, from 0 to 59.")
@_part("second", "The whole second, from 0 to 59.")
def time_part(time: date, name: str) -> int:
    return int(getattr(time, name))


@builtin(
    *_on_both("weekday(time: TIME) -> int"),
    duckdb="isodow($0) - 1",
    spark="RESULT(weekday($0))",
    inline="{0}.weekday()",
)
def weekday_of(time: date) -> int:
    """0 for Monday to 6 for Sunday, as in Python."""
    return time.weekday()


def _check_unit(site: Site) -> None:
    units = _DAY_UNITS if site.types[0].kind == "date" else _DAY_UNITS + _CLOCK_UNITS
    if site.literals[1] not in units:
        raise ValueError(f"the unit of a {site.types[0]} must be one of {', '.join(units)}")


@builtin(
    *_on_both("truncate(time: TIME, unit: literal text) -> TIME"), sql="RESULT(date_trunc($1, $0))", check=_check_unit
)
def truncate_time(time: AnyTime, unit: str) -> AnyTime:
    """The start of the unit: "year", "quarter", "month", "week" (Monday), "day", "hour", "minute" or "second"."""
    if isinstance(time, datetime):
        kept = {"hour": 1, "minute": 2, "second": 3}.get(unit, 0)
        time = time.replace(**dict.fromkeys(("hour", "minute", "second", "microsecond")[kept:], 0))  # type: ignore[arg-type]
    if unit == "week":
        return time - timedelta(days=time.weekday())
    months = {"year": 12, "quarter": 3, "month": 1}.get(unit)
    return time.replace(month=time.month - (time.month - 1) % months, day=1) if months else time


def _format_segments(site: Site) -> list[str]:
    segments: list[str] = re.findall("%.?|[^%]+", site.literals[1], re.DOTALL)
    for segment in segments:
        if segment[0] == "%" and segment != "%%" and segment[1:] not in _SPARK_DIRECTIVES:
            known = " ".join(f"%{name}" for name in _SPARK_DIRECTIVES)
            raise ValueError(f"the format has {segment}, which is none of {known}")
    return segments


def _format_sql(site: Site) -> str:
    segments = _format_segments(site)
    if not segments:
        return site.unless_null("''", "$0")
    if site.dialect == "duckdb":
        return "strftime(CAST($0 AS TIMESTAMP), $1)"
    parts = (
        quoted(segment.replace("%%", "%"))
        if segment == "%%" or segment[0] != "%"
        else f"date_format($0, '{_SPARK_DIRECTIVES[segment[1]]}')"
        for segment in segments
    )
    return site.unless_null(" || ".join(parts), "$0")


def time_directive(time: date, directive: str) -> str:
    """Formats one directive. `strftime` would follow the locale for names, and the C library for early years."""
    match directive[1]:
        case "Y":
            return f"{time.year:04}"
        case "b" | "B":
            return MONTH_NAMES[time.month - 1].title()[: 3 if directive == "%b" else None]
        case "a" | "A":
            return WEEKDAY_NAMES[time.weekday()].title()[: 3 if directive == "%a" else None]
        case "p":
            return "PM" if isinstance(time, datetime) and time.hour >= 12 else "AM"
    return time.strftime(directive)


@builtin(*_on_both("format_time(time: TIME, format: literal text) -> text"), sql=_format_sql, check=_format_segments)
def format_time_as(time: date, format: str) -> str:
    """As text, by a format with `%Y %y %m %b %B %d %j %a %A %H %I %p %M %S %f %%`. Names are English."""
    return re.sub("%.", lambda found: time_directive(time, found[0]), format)


def _overflow(time: date, count: int, unit: str) -> JobError:
    return JobError(f"overflow: {time} plus {count} {unit} is outside the years 1 to 9999")


def _shifting(unit: str, most: int, doc: str = "") -> dict[str, Any]:
    """The rules for adding a unit to a time. `most` spans all years, and keeps the engine from overflowing."""

    def sql(site: Site) -> str:
        count = "$1" if unit == "seconds" else "TRY_CAST($1 AS INT)"
        spark_interval = {
            "months": f"make_ym_interval(0, {count})",
            "days": f"make_dt_interval({count})",
            "seconds": f"make_dt_interval(0, 0, 0, {count})",
        }[unit]
        if unit == "days" and site.result.kind == "date":
            moved = f"$0 + {count}"
        else:
            moved = f"RESULT($0 + {site.pick(f'to_{unit}({count})', spark_interval)})"
        value = f"CASE WHEN year({moved}) BETWEEN 1 AND 9999 THEN {moved} END"
        if abs(site.literals.get(1, most + 1)) > most:
            value = f"CASE WHEN $1 BETWEEN -{most} AND {most} THEN {value} END"
        return f"coalesce({value}, FAIL('overflow: ', $0, ' plus ', $1, ' {unit} is outside the years 1 to 9999'))"

    return {"sql": sql, "fails": lambda site: site.literals.get(1) != 0, "extras": lambda site: (unit,), "doc": doc}


@builtin(*_on_both("add_days(time: TIME, days: int) -> TIME"), **_shifting("days", 4_000_000, "That many days later."))
@builtin(
    "add_seconds(time: timestamp, seconds: int) -> timestamp",
    **_shifting("seconds", 400_000_000_000, "That many seconds later."),
)
def shifted_time(time: AnyTime, count: int, unit: str) -> AnyTime:
    try:
        return time + timedelta(**{unit: count})
    except OverflowError:
        raise _overflow(time, count, unit) from None


@builtin(*_on_both("add_months(time: TIME, months: int) -> TIME"), **_shifting("months", 120_000))
def add_months_to(time: AnyTime, months: int, unit: str) -> AnyTime:
    """That many months later, or the last day of that month if it is too short."""
    from calendar import monthrange

    year, month = divmod(time.year * 12 + time.month - 1 + months, 12)
    if not 1 <= year <= 9999:
        raise _overflow(time, months, unit)
    return time.replace(year, month + 1, min(time.day, monthrange(year, month + 1)[1]))


@builtin(
    *_on_both("days_between(a: TIME, b: TIME) -> int"),
    duckdb=lambda site: "$1 - $0" if site.types[0].kind == "date" else "CAST($1 AS DATE) - CAST($0 AS DATE)",
    spark="RESULT(datediff($1, $0))",
)
def days_from_to(a: date, b: date) -> int:
    """`b - a` in calendar days. The time of day plays no part."""
    return b.toordinal() - a.toordinal()


def _months_between_sql(site: Site) -> str:
    def difference(part: str) -> str:
        return f"({part}($0) - {part}($1))"

    def clock(time: str) -> str:
        return f"(hour({time}) * 3600 + minute({time}) * 60 + second({time}))"

    months = f"RESULT({difference('year')} * 12 + {difference('month')})"
    seconds = f"{difference('day')} * 86400" + f" + {clock('$0')} - {clock('$1')}" * (site.types[0].kind != "date")
    is_whole = "day($0) = day($1) OR (day($0) = day(last_day($0)) AND day($1) = day(last_day($1)))"
    return f"{months} + CASE WHEN {is_whole} THEN 0e0 ELSE RESULT({seconds}) / {_MONTH_SECONDS}e0 END"


@builtin(*_on_both("months_between(later: TIME, earlier: TIME) -> float"), sql=_months_between_sql)
def months_from_to(later: date, earlier: date) -> float:
    """`later - earlier` as in SQL, which is the other way round from `days_between`. It is whole if both have the same
    day of the month, or its last. Otherwise each further day is a 31st."""
    from calendar import monthrange

    def seconds_in_month(time: date) -> int:
        clock = time.hour * 3600 + time.minute * 60 + time.second if isinstance(time, datetime) else 0
        return time.day * 86400 + clock

    months = float((later.year - earlier.year) * 12 + later.month - earlier.month)
    if later.day == earlier.day or all(time.day == monthrange(time.year, time.month)[1] for time in (later, earlier)):
        return months
    return months + (seconds_in_month(later) - seconds_in_month(earlier)) / _MONTH_SECONDS


@builtin(
    "seconds_between(a: timestamp, b: timestamp) -> int",
    sql=lambda site: site.quotient(f"({site.microseconds('$1')} - {site.microseconds('$0')})", "1000000"),
)
def seconds_from_to(a: datetime, b: datetime) -> int:
    """`b - a` in whole seconds, without the fraction."""
    second = timedelta(seconds=1)
    return (b - a) // second if b >= a else -((a - b) // second)


@builtin(
    "epoch_seconds(time: timestamp) -> int",
    duckdb="epoch_us(date_trunc('second', $0)) // 1000000",
    spark="unix_seconds(CAST($0 AS TIMESTAMP))",
)
def seconds_since_epoch(time: datetime) -> int:
    """The seconds since the start of 1970, rounded down."""
    return (time - UNIX_EPOCH) // timedelta(seconds=1)


@builtin(
    "epoch_millis(time: timestamp) -> int",
    duckdb="epoch_us(date_trunc('millisecond', $0)) // 1000",
    spark="unix_millis(CAST($0 AS TIMESTAMP))",
)
def millis_since_epoch(time: datetime) -> int:
    """The milliseconds since the start of 1970, rounded down."""
    return (time - UNIX_EPOCH) // timedelta(milliseconds=1)


def _from_epoch(unit: str) -> dict[str, Any]:
    def sql(site: Site) -> str:
        size = timedelta(**{unit: 1})
        first, last = ((time - UNIX_EPOCH) // size for time in (datetime.min, datetime.max))
        micros = f"$0 * {size // timedelta(microseconds=1)}"
        time = site.pick(f"make_timestamp({micros})", f"RESULT(timestamp_micros({micros}))")
        failure = f"FAIL('overflow: 1970-01-01 00:00:00 plus ', $0, ' {unit} is outside the years 1 to 9999')"
        return f"CASE WHEN $0 BETWEEN {first} AND {last} THEN {time} ELSE {failure} END"

    doc = f"The timestamp that many {unit} after the start of 1970."
    return {"sql": sql, "fails": True, "extras": lambda site: (unit,), "doc": doc}


@builtin("from_epoch_seconds(seconds: int) -> timestamp", **_from_epoch("seconds"))
@builtin("from_epoch_millis(millis: int) -> timestamp", **_from_epoch("milliseconds"))
def time_from_epoch(count: int, unit: str) -> datetime:
    return shifted_time(UNIX_EPOCH, count, unit)
