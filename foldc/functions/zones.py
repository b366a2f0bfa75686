"""Time zones

A zone is `"UTC"` or an IANA name such as `"America/New_York"`. It may come from a column or a param.
"""

from __future__ import annotations

from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.site import Site, cut_short_sql, quoted
from foldc.model.errors import JobError
from foldc.model.spelling import nearest_name
from foldc.model.wording import cut_short

_NO_ZONE = 'is not the name of a zone, such as "America/New_York" or "UTC"'
_OUT_OF_RANGE = "is outside the years 1 to 9999 in the other zone"


@cache
def zone_names() -> frozenset[str]:
    """The accepted zone names. Abbreviations such as EST are left out, since engines and people disagree on them."""
    from zoneinfo import available_timezones

    names = available_timezones()
    if not names:
        raise JobError("this machine has no table of time zones; install the Python package tzdata")
    return frozenset(name for name in names if "/" in name or name == "UTC")


@cache
def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    if name not in zone_names():
        raise JobError(f'"{cut_short(name)}" {_NO_ZONE}')
    return ZoneInfo(name)


def _check_zone(site: Site) -> None:
    if 1 in site.literals and site.literals[1] not in zone_names():
        zones = {form: name for name in sorted(zone_names()) for form in (name, name.rpartition("/")[2])}
        near = site.literals[1] if site.literals[1] in zones else nearest_name(site.literals[1], zones)
        raise ValueError(f'"{site.literals[1]}" {_NO_ZONE}' + (f'; did you mean "{zones[near]}"?' if near else ""))


def _local(site: Site, time: str) -> str:
    return site.pick(f"timezone($1, make_timestamptz(epoch_us({time})))", f"convert_timezone('UTC', $1, {time})")


def _universal(site: Site) -> str:
    if site.dialect == "spark":
        return "convert_timezone($1, 'UTC', $0)"
    # DuckDB takes a repeated hour for its second time. The first has the offset of the day before.
    day_before = "$0 - to_days(1)"
    first = f"make_timestamp(epoch_us(timezone($1, {day_before}))) + to_days(1)"
    return f"CASE WHEN {_local(site, first)} = $0 THEN {first} ELSE make_timestamp(epoch_us(timezone($1, $0))) END"


def _converting(to_local: bool) -> dict[str, Any]:
    def sql(site: Site) -> str:
        moved = _local(site, "$0") if to_local else _universal(site)
        near_an_end = f"CASE WHEN year({moved}) BETWEEN 1 AND 9999 THEN {moved} END"
        value = f"CASE WHEN year($0) BETWEEN 2 AND 9998 THEN {moved} ELSE {near_an_end} END"
        value = f"coalesce({value}, FAIL('overflow: ', $0, ' {_OUT_OF_RANGE}'))"
        if 1 in site.literals:
            return value
        names = ", ".join(map(quoted, sorted(zone_names())))
        failure = site.unless_null(f"""FAIL('"', {cut_short_sql("$1")}, '" {_NO_ZONE}')""", "$0")
        return f"CASE WHEN $1 IN ({names}) THEN {value} ELSE {failure} END"

    return {"sql": sql, "check": _check_zone, "fails": True}


def _moved(time: datetime, start: tzinfo, end: tzinfo) -> datetime:
    try:
        return time.replace(tzinfo=start).astimezone(end).replace(tzinfo=None, fold=0)
    except OverflowError:
        raise JobError(f"overflow: {time} {_OUT_OF_RANGE}") from None


@builtin("to_zone(time: timestamp, zone: text) -> timestamp", **_converting(to_local=True))
def time_in_zone(time: datetime, zone: str) -> datetime:
    """What the zone's clocks show at this time in UTC."""
    return _moved(time, UTC, _zone(zone))


@builtin("from_zone(time: timestamp, zone: text) -> timestamp", **_converting(to_local=False))
def time_from_zone(time: datetime, zone: str) -> datetime:
    """The time in UTC at which the zone's clocks show this. A repeated hour is taken the first time round. In a skipped
    hour the clocks count as not yet changed: 02:30 on New York's day of change in spring is its 03:30."""
    return _moved(time, _zone(zone), UTC)
