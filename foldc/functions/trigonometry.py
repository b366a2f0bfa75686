"""Angles

Angles are in radians.
"""

from __future__ import annotations

import math
from typing import Any

from foldc.functions.definition import builtin
from foldc.functions.mathematics import defined_unless
from foldc.functions.site import Site
from foldc.model.errors import JobError

_INFINITE = "IN (CAST('inf' AS DOUBLE), CAST('-inf' AS DOUBLE))"
# Engines take NaN for the greatest number.
_BEYOND_ONE = "NOT BETWEEN -1 AND 1 AND NOT isnan($0)"
_DEGREES_IN_A_RADIAN = math.degrees(1)


def _from_math(name: str, doc: str) -> dict[str, Any]:
    return {"extras": lambda site: (name,), "doc": doc}


@builtin("sin(x: number) -> float", **defined_unless("sin", _INFINITE), **_from_math("sin", "The sine."))
@builtin("cos(x: number) -> float", **defined_unless("cos", _INFINITE), **_from_math("cos", "The cosine."))
@builtin("tan(x: number) -> float", **defined_unless("tan", _INFINITE), **_from_math("tan", "The tangent."))
@builtin(
    "asin(x: number) -> float",
    **defined_unless("asin", _BEYOND_ONE),
    **_from_math("asin", "The angle with this sine, from -π/2 to π/2. Fails outside -1 to 1."),
)
@builtin(
    "acos(x: number) -> float",
    **defined_unless("acos", _BEYOND_ONE),
    **_from_math("acos", "The angle with this cosine, from 0 to π. Fails outside -1 to 1."),
)
@builtin("atan(x: number) -> float", sql="atan($0)", **_from_math("atan", "The angle with this tangent."))
def circular_function(x: float, name: str) -> float:
    try:
        return float(getattr(math, name)(x))
    except ValueError:
        raise JobError(f"{name}({x}) is not defined") from None


@builtin("atan2(y: number, x: number) -> float", sql="atan2($0 + 0e0, $1 + 0e0)")
def angle_of_point(y: float, x: float) -> float:
    """The angle from the x axis to the point, from -π to π."""
    # Adding zero makes -0.0 the same as 0.0.
    return math.atan2(y + 0.0, x + 0.0)


# Not the engines' own functions, which round in different ways.
@builtin("radians(degrees: number) -> float", sql=f"$0 * {math.radians(1)}e0")
def to_radians(degrees: float) -> float:
    """An angle in degrees, as radians."""
    return math.radians(degrees)


def _degrees_sql(site: Site) -> str:
    value, failure = f"$0 * {_DEGREES_IN_A_RADIAN}e0", "FAIL('overflow: degrees(', $0, ') does not fit a float')"
    return f"CASE WHEN {site.infinite(value)} AND {site.finite('$0')} THEN {failure} ELSE {value} END"


@builtin("degrees(radians: number) -> float", sql=_degrees_sql, fails=True)
def to_degrees(radians: float) -> float:
    """An angle in radians, as degrees."""
    if math.isinf(degrees := math.degrees(radians)) and math.isfinite(radians):
        raise JobError(f"overflow: degrees({radians}) does not fit a float")
    return degrees
