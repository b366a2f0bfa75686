"""The parts of `corr`, whose argument is a point: a pair of floats. Spark runs neither of the aggregates here."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from foldc.functions.definition import aggregator
from foldc.functions.site import Site
from foldc.model.types import FLOAT, INT, Type, record_type

POINT = record_type(("key", FLOAT), ("value", FLOAT))
# The means, and the sums of products of the distances from them.
_COMOMENTS = record_type(("count", INT), *((name, FLOAT) for name in ("x", "y", "xx", "yy", "xy")))
# Both are null unless the point has both.
_X, _Y = "CASE WHEN FIELD($0, 'value') IS NOT NULL THEN FIELD($0, 'key') END", "FIELD($0, 'value')"
_COUNT = f"AGGREGATE(count({_Y}))"


class Comoments:
    """What `corr` needs of some points, by Chan's method."""

    __slots__ = ("count", "x", "xx", "xy", "y", "yy")

    def __init__(self, points: Iterable[dict[str, Any]] = ()) -> None:
        self.count = 0
        self.x = self.y = self.xx = self.yy = self.xy = 0.0
        for point in points:
            self.add(point)

    def add(self, point: dict[str, Any]) -> None:
        if point["value"] is not None:
            self.merge(1, point["key"], point["value"], 0.0, 0.0, 0.0)

    def merge(self, count: int, x: float, y: float, xx: float, yy: float, xy: float) -> None:
        dx, dy, share = x - self.x, y - self.y, count / (self.count + count)
        weight = self.count * share
        self.count += count
        self.x += dx * share
        self.y += dy * share
        self.xx += xx + weight * dx * dx
        self.yy += yy + weight * dy * dy
        self.xy += xy + weight * dx * dy

    def record(self) -> dict[str, Any] | None:
        return {name: getattr(self, name) for name, _ in _COMOMENTS.fields} if self.count else None

    def correlation(self) -> float | None:
        if self.count > 1 and not math.isfinite(self.xx + self.yy):
            return math.nan
        if self.count < 2 or not (self.xx and self.yy):
            return None
        return max(-1.0, min(self.xy / math.sqrt(self.xx) / math.sqrt(self.yy), 1.0))


def _ratio_sql(site: Site, count: str, xx: str, yy: str, xy: str) -> str:
    return (
        f"CASE WHEN {count} < 2 THEN NULL WHEN NOT {site.finite(f'{xx} + {yy}')} THEN CAST('nan' AS DOUBLE) "
        f"WHEN {xx} > 0 AND {yy} > 0 THEN greatest(-1e0, least({xy} / sqrt({xx}) / sqrt({yy}), 1e0)) END"
    )


def _unless_constant(value: str, result: str, otherwise: str) -> str:
    """An engine's rounding could make a value that never changes seem to."""
    return f"CASE WHEN AGGREGATE(min({value})) = AGGREGATE(max({value})) THEN {result} ELSE {otherwise} END"


def _products_sql() -> list[str]:
    """The sums `xx`, `yy` and `xy`. An infinity makes the first two NaN."""
    squares = (
        _unless_constant(value, f"AGGREGATE(min({value})) * 0", f"AGGREGATE(var_pop({value}))") for value in (_X, _Y)
    )
    return [f"({each} * {_COUNT})" for each in (*squares, f"AGGREGATE(covar_pop({_X}, {_Y}))")]


def correlation_sql(site: Site) -> str:
    return _ratio_sql(site, _COUNT, *_products_sql())


def _comoments_sql(site: Site) -> str:
    means = (_unless_constant(value, f"AGGREGATE(min({value}))", f"AGGREGATE(favg({value}))") for value in (_X, _Y))
    fields = zip(_COMOMENTS.fields, (_COUNT, *means, *_products_sql()), strict=True)
    record = ", ".join(f"'{name}', {value}" for (name, _), value in fields)
    return f"CASE WHEN {_COUNT} > 0 THEN RESULT(RECORD({record})) END"


@aggregator("comoments(point: record) -> record", lambda argument: _COMOMENTS, duckdb=_comoments_sql, internal=True)
def comoments_of(points: list[dict[str, Any]], type: Type) -> dict[str, Any] | None:
    return Comoments(points).record()


def _merged_sql(site: Site) -> str:
    def total(value: str) -> str:
        return f"list_sum(list_transform(_parts, lambda _part: {value}))"

    # From the first part's means, so that equal means leave exactly nothing.
    offsets = {axis: f"(FIELD(_part, '{axis}') - FIELD(list_extract(_parts, 1), '{axis}'))" for axis in "xy"}
    products = ("xx", "yy", "xy")
    value = _ratio_sql(site, "_count", *(f"_{name}" for name in products))
    for name in products:
        between = " * ".join(f"({offsets[axis]} - _{axis})" for axis in name)
        value = site.let(f"_{name}", total(f"FIELD(_part, '{name}') + FIELD(_part, 'count') * {between}"), value)
    for axis, offset in offsets.items():
        value = site.let(f"_{axis}", total(f"FIELD(_part, 'count') / _count * {offset}"), value)
    value = site.let("_count", total("FIELD(_part, 'count')"), value)
    return site.let("_parts", "AGGREGATE(list($0) FILTER (WHERE $0 IS NOT NULL))", value)


@aggregator(
    "corr of comoments(comoments: record) -> float",
    lambda argument: FLOAT,
    duckdb=_merged_sql,
    keeps_values=True,
    internal=True,
)
def correlation_of_comoments(parts: list[dict[str, Any]], type: Type) -> float | None:
    merged = Comoments()
    for part in parts:
        merged.merge(**part)
    return merged.correlation()
