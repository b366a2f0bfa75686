"""Translates `generate_series` and `range` into lists."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date

from sqlglot import exp

from foldc.model.types import DATE, INT
from foldc.plan.expressions import Literal
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.terms import Term, call, constant

_DAYS_IN_EVERY_MONTH = 28


def as_series(node: exp.Expr) -> exp.GenerateSeries | None:
    """Spark's `range` is a plain call to sqlglot."""
    if isinstance(node, exp.Anonymous) and node.name.lower() == "range" and 1 <= len(node.expressions) <= 3:
        bounds = [exp.Literal.number(0)] * (len(node.expressions) == 1) + [each.copy() for each in node.expressions]
        series = exp.GenerateSeries(**dict(zip(("start", "end", "step"), bounds, strict=False)), is_end_exclusive=True)
        series.parent = node
        return series
    return node if isinstance(node, exp.GenerateSeries) else None


def translate_series(node: exp.GenerateSeries, value: Callable[[exp.Expr], Term]) -> Term:
    refuse_other_parts(node, "start", "end", "step", "is_end_exclusive")
    start, end, step = value(node.args["start"]), value(node.args["end"]), node.args.get("step")
    is_exclusive = node.args.get("is_end_exclusive")
    if start.type == end.type == INT and (step is None or value(step) == constant(1)):
        return call("range", start, end if is_exclusive else call("+", end, constant(1)))
    if start.type == end.type == DATE and (unit := _unit(step, start)):
        end = end if is_exclusive else call("add_days", end, constant(1))
        return call("date_range", call("timestamp", start), call("timestamp", end), constant(unit))
    problem = "a series must go through ints by 1, or through dates by a day, a week, a month or a year"
    raise Refusal(node, problem, "make a series of ints, and compute the values from those")


def _unit(step: exp.Expr | None, start: Term) -> str | None:
    if not isinstance(step, exp.Interval) or step.this.name != "1":
        return None
    unit = step.text("unit").lower().removesuffix("s")
    if unit in ("day", "week"):
        return unit
    # SQL adds each month to the last value, so after February it stays on the 28th. `date_range` does not.
    day = start.checked.value if isinstance(start.checked, Literal) else None
    is_early = isinstance(day, date) and day.day <= _DAYS_IN_EVERY_MONTH
    return unit if unit in ("month", "year") and is_early else None
