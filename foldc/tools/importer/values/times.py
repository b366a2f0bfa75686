"""The functions of dates and timestamps, and intervals."""

from collections.abc import Sequence

from foldc.model.types import DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type
from foldc.tools.importer.terms import Term, call, constant, conversion
from foldc.tools.importer.values.casts import cast, midnight_of
from foldc.tools.importer.values.coercion import apply_form
from foldc.tools.importer.values.forms import Forms, FormTable, Meaning, refused
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import typed
from foldc.tools.importer.values.templates import folded
from foldc.tools.importer.values.time_formats import time_format

# For each unit: the function that adds it, and how many of that function's units it is.
_STEPS = {
    "year": ("add_months", 12),
    "quarter": ("add_months", 3),
    "month": ("add_months", 1),
    "week": ("add_days", 7),
    "day": ("add_days", 1),
    "hour": ("add_seconds", 3600),
    "minute": ("add_seconds", 60),
    "second": ("add_seconds", 1),
}
_OTHER_UNIT_NAMES = {"yyyy": "year", "yy": "year", "mon": "month", "mm": "month", "dd": "day", "min": "minute"}
# Functions whose first of three arguments is a unit, which may be a bare word.
UNIT_FIRST = ("timestampadd", "timestampdiff", "dateadd", "date_add", "datediff", "date_diff")
_MIDNIGHT_UNITS = ("year", "quarter", "month", "week", "day")


def unit_named(site: SqlSite, name: str, known: Sequence[str] = tuple(_STEPS)) -> str:
    unit = name.lower().removesuffix("s")
    unit = _OTHER_UNIT_NAMES.get(unit, unit)
    if unit not in known:
        raise site.refusal(f"the unit {name} is not understood", f"use one of {', '.join(known)}")
    return unit


def _unit(site: SqlSite, term: Term, known: Sequence[str] = tuple(_STEPS)) -> str:
    return unit_named(site, site.written(term, TEXT, "the unit"), known)


def shifted(site: SqlSite, time: Term, interval: Sequence[tuple[Term, str]]) -> Term:
    """A time plus so many of each unit. As in SQL, all the months are added first, then the days."""
    if time.type not in (DATE, TIMESTAMP):
        raise site.refusal(f"an interval is added to a date or timestamp, not {time.type}", "CAST it first")
    is_date, time = time.type == DATE, midnight_of(time) or time
    counts: dict[str, Term] = {}
    for count, unit in interval:
        function, size = _STEPS[unit]
        count = folded("*", count, constant(size)) if size > 1 else count
        counts[function] = folded("+", counts[function], count) if function in counts else count
    for function in sorted(counts, key=[each for each, _ in _STEPS.values()].index):
        time = call(function, cast(site, time, TIMESTAMP) if function == "add_seconds" else time, counts[function])
    stays_date = {"spark": "add_seconds" not in counts, "hive": {*counts} == {"add_months"}}.get(site.dialect.name)
    return time if is_date and stays_date else cast(site, time, TIMESTAMP)


def _truncated(site: SqlSite, unit: Term, time: Term) -> Term:
    name, time = _unit(site, unit), midnight_of(time) or time
    if time.type == TIMESTAMP or name in _MIDNIGHT_UNITS:
        time = call("truncate", time, constant(name))
    return cast(site, time, TIMESTAMP)


def _truncated_date(site: SqlSite, time: Term, unit: Term) -> Term:
    day = call("truncate", time, constant(_unit(site, unit, _MIDNIGHT_UNITS[:-1])))
    return call("text", day) if site.dialect.name == "hive" else day


def _part(site: SqlSite, unit: Term, time: Term) -> Term:
    name = _unit(site, unit, (*_STEPS, "dow", "isodow", "doy", "dayofweek", "dayofyear", "epoch"))
    if name == "second" and site.dialect.name in ("postgres", "spark"):
        return site.fill("decimal(format_time(timestamp(t), '%S.%f'), 8, 6)", t=time)
    return apply_form(site, _PARTS, name, [midnight_of(time) or time])


def _numeric_part(site: SqlSite, unit: Term, time: Term) -> Term:
    part = _part(site, unit, time)
    return typed(part, decimal_type(19, 0)) if part.type == INT else part


# How many starts of each unit lie after `a`, up to `b`.
_BOUNDARIES = {
    "year": "year(b) - year(a)",
    "quarter": "(year(b) - year(a)) * 4 + quarter(b) - quarter(a)",
    "month": "(year(b) - year(a)) * 12 + month(b) - month(a)",
    "week": "whole_quotient(days_between(a, b), 7)",
    "day": "days_between(a, b)",
    "hour": "epoch_seconds(timestamp(b)) // 3600 - epoch_seconds(timestamp(a)) // 3600",
    "minute": "epoch_seconds(timestamp(b)) // 60 - epoch_seconds(timestamp(a)) // 60",
    "second": "epoch_seconds(timestamp(b)) - epoch_seconds(timestamp(a))",
}


def _difference(site: SqlSite, unit: Term, a: Term, b: Term) -> Term:
    return site.fill(_BOUNDARIES[_unit(site, unit)], a=a, b=b)


def _added(site: SqlSite, unit: Term, count: Term, time: Term) -> Term:
    return shifted(site, time, [(count, _unit(site, unit))])


def _whole_units(site: SqlSite, unit: Term, a: Term, b: Term) -> Term:
    seconds = {"week": 7 * 86_400, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
    size = seconds[_unit(site, unit, tuple(seconds))]
    return site.fill("whole_quotient(seconds_between(a, b), n)", a=a, b=b, n=size)


def _formatted(template: str, *, is_read: bool = False) -> Meaning:
    def meaning(site: SqlSite, x: Term, format: Term) -> Term:
        x = midnight_of(x) or x
        return site.fill(template, x=x, format=time_format(site, format, is_read=is_read))

    return meaning


def _parsed(template: str) -> Meaning:
    return _formatted(template, is_read=True)


_TIME_FUNCTIONS: FormTable = {
    "all": {
        "year(t: time) -> integer": "year(t)",
        "month(t: time) -> integer": "month(t)",
        "day dayofmonth(t: time) -> integer": "day(t)",
        "quarter(t: time) -> integer": "quarter(t)",
        "week weekofyear(t: time) -> integer": "iso_week(t)",
        "doy dayofyear(t: time) -> integer": "day_of_year(t)",
        "isodow(t: time) -> integer": "weekday(t) + 1",
        "hour(t: timestamp) -> integer": "hour(t)",
        "minute(t: timestamp) -> integer": "minute(t)",
        "second(t: timestamp) -> integer": "second(t)",
    },
    "standard": {"dow dayofweek weekday(t: time) -> integer": "(weekday(t) + 1) % 7"},
    "duckdb": {"epoch(t: timestamp)": "float(epoch_micros(t)) / 1000000"},
    "postgres": {"epoch(t: timestamp)": "epoch_micros(t) * decimal(0.000001, 7, 6)"},
    "hiveql": {
        "dow dayofweek(t: time) -> integer": "(weekday(t) + 1) % 7 + 1",
        "weekday(t: time) -> integer": "weekday(t)",
    },
}
_PARTS = Forms(_TIME_FUNCTIONS)
_NO_INTERVALS = refused("a pipeline has no intervals", "subtract dates, or count the seconds from 1970 of each")

_OTHERS: FormTable = {
    "all": {
        "+(t: date, n: int)": "add_days(t, n)",
        "+(n: int, t: date)": "add_days(t, n)",
        "-(t: date, n: int)": "add_days(t, -n)",
        "date(x)": lambda site, x: cast(site, x, DATE),
        "date_trunc(unit: text, t: time)": _truncated,
        "extract date_part datepart(unit: text, t: time)": _part,
        "last_day(t: date)": "last_day(t)",
        "make_date(y: int, m: int, d: int)": "make_date(y, m, d)",
        "-(a: time, b: time)": _NO_INTERVALS,
    },
    "standard": {"-(a: date, b: date) -> integer": "days_between(b, a)"},
    "duckdb": {
        "date_diff datediff(unit: text, a: timestamp, b: timestamp)": _difference,
        "date_diff datediff(unit: text, a: date, b: date)": _difference,
        "seconds_from(a: timestamp, b: timestamp)": "float(epoch_micros(b) - epoch_micros(a)) / 1000000",
        "date_add(t: date, n: int)": "add_days(t, n)",
        "strftime(t: time, format: text)": _formatted("format_time(x, format)"),
        "strptime(s: text, format: text)": _parsed("timestamp(x, format)"),
        "try_strptime(s: text, format: text)": _parsed("try_timestamp(x, format)"),
        "monthname(t: time)": "format_time(t, '%B')",
        "dayname(t: time)": "format_time(t, '%A')",
        "epoch_ms(t: timestamp)": "epoch_millis(t)",
        "epoch_ms(n: int)": "from_epoch_millis(n)",
    },
    "postgres": {
        "extract(unit: text, t: time)": _numeric_part,
        "date_part(unit: text, t: time)": lambda site, unit, t: conversion(_part(site, unit, t), FLOAT),
        "to_char(t: time, format: text)": _formatted("format_time(x, format)"),
        "to_date(s: text, format: text)": _parsed("date(x, format)"),
        "to_timestamp(s: text, format: text)": _parsed("timestamp(x, format)"),
        "to_timestamp(n: int)": "from_epoch_seconds(n)",
        "seconds_from(a: timestamp, b: timestamp)": "(epoch_micros(b) - epoch_micros(a)) * decimal(0.000001, 7, 6)",
    },
    "hiveql": {
        "to_date(t: date)": "t",
        "date_add dateadd(t: date, n: int)": "add_days(t, n)",
        "date_sub(t: date, n: int)": "add_days(t, -n)",
        "datediff date_diff(a: date, b: date) -> integer": "days_between(b, a)",
        "months_between(a: timestamp, b: timestamp)": "round_digits(months_between(a, b), 8)",
        "trunc(t: date, unit: text)": _truncated_date,
        "date_format(t: time, format: text)": _formatted("format_time(x, format)"),
        "from_unixtime(n: int)": "text(from_epoch_seconds(n))",
        "from_unixtime(n: int, format: text)": _formatted("format_time(from_epoch_seconds(x), format)"),
        "unix_timestamp to_unix_timestamp(t: timestamp)": "epoch_seconds(t)",
        "from_utc_timestamp(t: timestamp, zone: text)": "to_zone(t, zone)",
        "to_utc_timestamp(t: timestamp, zone: text)": "from_zone(t, zone)",
    },
    "spark": {
        "add_months(t: date, n: int)": "add_months(t, n)",
        "to_date(s: text, format: text)": _parsed("date(x, format)"),
        "to_timestamp timestamp(x)": lambda site, x: cast(site, x, TIMESTAMP),
        "to_timestamp(s: text, format: text)": _parsed("timestamp(x, format)"),
        "unix_timestamp to_unix_timestamp(s: text, format: text)": _parsed("epoch_seconds(timestamp(x, format))"),
        "timestampadd dateadd date_add(unit: text, n: int, t: timestamp)": _added,
        "timestampdiff datediff date_diff(unit: text, a: timestamp, b: timestamp)": _whole_units,
        "timestamp_seconds(n: int)": "from_epoch_seconds(n)",
        "timestamp_millis(n: int)": "from_epoch_millis(n)",
    },
    "hive": {
        "add_months(t: date, n: int)": "text(months_later(t, n))",
        "last_day(t: date)": "text(last_day(t))",
        "unix_timestamp to_unix_timestamp(s: text)": "epoch_seconds(try_timestamp(s, '%Y-%m-%d %H:%M:%S'))",
        "unix_timestamp to_unix_timestamp(s: text, format: text)": _parsed("epoch_seconds(try_timestamp(x, format))"),
    },
}
TABLES = (_TIME_FUNCTIONS, _OTHERS)
