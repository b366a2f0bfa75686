"""A range as equal keys, so that an engine's hash join finds the rows in it.

Values become floats on one line, in the same order. Each span takes the narrowest width, a power of four, of which it
covers two buckets at most. A point is looked for in one bucket of each width in use, so that long spans never crowd
short ones.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

from sqlglot import exp

from foldc.functions.site import Site
from foldc.model.types import FLOAT, Type, list_type
from foldc.plan.expressions import Call, Column, Expression, can_fail
from foldc.plan.nodes import ConditionalJoin
from foldc.plan.ranges import Interval, Range
from foldc.plan.steps import Origin
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.query import Query
from foldc.targets.sql.templates import Filler

_LINES = {"int": "number", "float": "number", "decimal": "number", "date": "time", "timestamp": "time", "text": "text"}
_DAY = 86_400e6
# What a unit of each function's second argument adds, and by how much the sum may be off: for each unit, and at all.
_SHIFTS = {
    "add_seconds": (1e6, 0.0, 0.0),
    "add_days": (_DAY, 0.0, 0.0),
    "add_months": (30.437 * _DAY, _DAY / 500, 6 * _DAY),
}
# Relative to the numbers on the way: more than the rounding of all the steps of an estimate.
_ROUNDING = 4e-15


class _Estimate(NamedTuple):
    """SQL for a value as a float, and for the most by which that can be off."""

    value: str
    error: str


def _is_arithmetic(value: Expression) -> bool:
    """Whether floats can stand in for its last step, which could fail where they do not."""
    if not isinstance(value, Call) or not can_fail(value):
        return False
    is_widening = value.function.name in ("float", "decimal") and value.arguments[0].type.kind in ("int", "decimal")
    return value.function.name in ("+", "-", "*", *_SHIFTS) or is_widening


def _can_estimate(value: Expression) -> bool:
    return (
        all(map(_can_estimate, value.arguments))
        if isinstance(value, Call) and _is_arithmetic(value)
        else not can_fail(value)
    )


def line_for(context: Context, node: ConditionalJoin, ranged: Range, unguarded: Container[Expression]) -> "Line | None":
    """None if the range cannot be put on a line. Only ends that are `unguarded` may be computed if they can fail."""
    ends = [*ranged.left, *ranged.right]
    lines = {_LINES.get(end.type.kind) for end in ends}
    if len(lines) > 1 or None in lines or not all(_can_estimate(end) or end in unguarded for end in ends):
        return None
    # Buckets tell texts apart by their first bytes alone. A join by sorting does better, unless there are keys.
    if lines == {"text"} and context.dialect.sorts_range_joins and not node.left_keys:
        return None
    return Line(context, node.origin, ends[0].type)


def is_point(span: Interval, line: "Line") -> bool:
    return span.low == span.high and (line.computes(span.low) or not _is_arithmetic(span.low))


class Line:
    def __init__(self, context: Context, origin: Origin, type: Type) -> None:
        self._context, self._origin = context, origin
        self._site = Site((), {}, dialect=context.dialect.name)
        self._narrowest = {"float": 1e-280, "timestamp": 1e3, "date": _DAY / 2}.get(type.kind, 10.0**-type.scale / 2)

    def computes(self, end: Expression) -> bool:
        """Whether placing it on the line can fail."""
        return not _can_estimate(end)

    def widths(self, query: Query, span: Interval) -> tuple[Query, Column]:
        """One row, with the list of the widths that the spans take."""
        *_, width = self._measured(query, span)
        query.after_outputs()
        query.select.group = []
        widths = self._define(
            query, "widths", self._site.pick("list(DISTINCT $0)", "collect_set($0)"), width, type=list_type(FLOAT)
        )
        query.close()
        return query, widths

    def buckets_of_span(self, query: Query, span: Interval) -> tuple[list[Column], Column]:
        """Gives each row once for each of its buckets. Returns the keys of a bucket, and where the span starts."""
        low, high, width = self._measured(query, span)
        first, last = "floor($0 / $2)", "floor($1 / $2)"
        buckets = (
            f"CASE WHEN {first} = {last} THEN {self._site.list_of(first)} ELSE {self._site.list_of(first, last)} END"
        )
        return [width, self._each(query, "bucket", buckets, low, high, width)], low

    def buckets_of_start(self, query: Query, span: Interval, widths: Column) -> tuple[list[Column], Column]:
        """Likewise, for the bucket of each width in which a point lies, or a span starts."""
        if is_point(span, self):
            start = self._present(query, self._estimated(query, span.low, lambda each: each.value))
        else:
            start = self._measured(query, span)[0]
        width = self._each(query, "width", "$0", widths)
        # Spark's floor must fit an int. No span has a bucket that far out.
        bucket = self._define(query, "bucket", "floor(least(greatest($0 / $1, -1e18), 1e18))", start, width)
        return [width, bucket], start

    def _measured(self, query: Query, span: Interval) -> tuple[Column, Column, Column]:
        """The ends in order, wide enough for any error, and the width of the span's buckets."""
        low = self._estimated(query, span.low, lambda each: f"{each.value} - least({each.error}, 1e280)")
        high = self._estimated(query, span.high, lambda each: f"{each.value} + least({each.error}, 1e280)")
        low, high = self._present(query, low), self._present(query, high)
        # Ends the wrong way round can still meet another span.
        low, high = (
            self._define(query, "low", "least($0, $1)", low, high),
            self._define(query, "high", "greatest($0, $1)", low, high),
        )
        length = f"greatest(($1 - $0) * 1.1e0, abs($0) * 2e-14, {self._narrowest:e})"
        return low, high, self._define(query, "width", f"pow(4e0, ceil(log2({length}) / 2))", low, high)

    def _estimated(self, query: Query, value: Expression, position: Callable[[_Estimate], str]) -> Column:
        columns: list[Column] = []

        def estimate(part: Expression, exactly: bool = False) -> _Estimate:
            if isinstance(part, Call) and _is_arithmetic(part) and not exactly:
                return _combined(part, [estimate(argument) for argument in part.arguments])
            columns.append(Scalars(self._context, query, self._origin).fenced(part, "end"))
            number = f"CAST({self._number(f'${len(columns) - 1}', part.type)} AS DOUBLE)"
            return _Estimate(number, f"abs({number}) * {_ROUNDING}")

        return self._define(query, "position", position(estimate(value, self.computes(value))), *columns)

    def _number(self, value: str, type: Type) -> str:
        if type.kind == "text":
            return self._site.from_hex(f"rpad(hex(substr({value}, 1, 6)), 12, '0')")
        return self._site.microseconds(value) if _LINES[type.kind] == "time" else value

    def _present(self, query: Query, position: Column) -> Column:
        """Drops the rows that have no position, and moves infinities and NaN to the ends of the line."""
        query.after_outputs()
        query.select.where.append(exp.Not(this=exp.Is(this=query.read(position), expression=exp.Null())))
        return self._define(query, "position", "least(greatest($0, -1e290), 1e290)", position)

    def _define(
        self, query: Query, name: str, template: str, *arguments: Column, type: Type = FLOAT, forced: bool = False
    ) -> Column:
        query.ready(*arguments)
        query.work_for(self._origin)
        result = self._context.new_column(name, type)
        query.define(result, Filler(self._site.dialect, list(map(query.read, arguments))).fill(template), forced=forced)
        return result

    def _each(self, query: Query, name: str, items: str, *arguments: Column) -> Column:
        query.after_outputs()
        item = self._define(query, name, f"{self._context.dialect.explode}({items})", *arguments, forced=True)
        query.close()
        return item


def _combined(call: Call, parts: list[_Estimate]) -> _Estimate:
    name, first = call.function.name, parts[0]
    if name in ("float", "decimal"):
        return _Estimate(first.value, f"({first.error} + {10.0**-call.type.scale if name == 'decimal' else 0.0:e})")
    second = parts[1]
    if name == "*":
        value = f"({first.value} * {second.value})"
        return _Estimate(
            value, f"({first.error} * (abs({second.value}) + {second.error}) + {second.error} * abs({first.value}))"
        )
    if name in _SHIFTS:
        unit, drift, slack = _SHIFTS[name]
        error = f"({first.error} + {second.error} * {unit:e} + abs({second.value}) * {drift:e} + {slack:e})"
        return _Estimate(f"({first.value} + {second.value} * {unit:e})", error)
    return _Estimate(f"({first.value} {name} {second.value})", f"({first.error} + {second.error})")
