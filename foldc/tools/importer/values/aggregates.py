"""Aggregates and window functions. Each aggregate in a template gets the clauses of the SQL's call."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from foldc.check.aggregates import WINDOW_ONLY
from foldc.functions.limits import capped_decimal, whole_digits
from foldc.model.types import FLOAT, INT, MAX_PRECISION, TEXT, decimal_type
from foldc.plan.frames import Frame
from foldc.plan.operations import Mismatch
from foldc.syntax.limits import MAX_FRAME_SIZE
from foldc.tools.importer.conditions import connected, is_present
from foldc.tools.importer.terms import SortTerm, Term, aggregate, call, constant, record
from foldc.tools.importer.values.calls import function_name
from foldc.tools.importer.values.casts import cast
from foldc.tools.importer.values.conditions import chosen
from foldc.tools.importer.values.forms import Forms, Meaning, refused
from foldc.tools.importer.values.numbers import decimal_quotient, numeric_quotient
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import BIGINT, as_decimal, sql_type, typed

_TAKE_DISTINCT = ("count", "sum", "mean", "collect")
_IGNORE_REPEATS = ("min", "max", "first", "last")
_OVER_NO_ROWS = {"count": constant(0), "count_if": constant(0), "collect": call("list")}
# What Spark and Hive add to the digits of a sum, and to the places of a mean.
_SUM_DIGITS, _MEAN_PLACES = 10, 4


class ShiftedFrame(NamedTuple):
    """The rows of a window that an aggregate covers: `frame`, around the row that is `shift` rows later."""

    frame: Frame | None
    shift: int = 0


@dataclass(frozen=True)
class Aggregation:
    """The clauses of a call in SQL."""

    distinct: bool = False
    order: tuple[SortTerm, ...] = ()
    where: Term | None = None
    # None outside a window.
    covered: ShiftedFrame | None = None

    def __call__(self, function: str, *operands: Term) -> Term:
        if function in WINDOW_ONLY:
            if self.where or self.distinct:
                raise Mismatch(f"`{function}` takes neither FILTER nor DISTINCT")
            return aggregate(function, *operands, in_window=True)
        if self.distinct and function not in (*_TAKE_DISTINCT, *_IGNORE_REPEATS):
            raise Mismatch(f"`{function}` does not take DISTINCT")
        if function in ("first", "last") and not self.order:
            raise Mismatch("without ORDER BY, its value depends on the engine")
        frame, shift = self.covered or ShiftedFrame(None)
        term = aggregate(
            function,
            *operands,
            distinct=self.distinct and function in _TAKE_DISTINCT and bool(operands),
            order=self.order if function in ("collect", "first", "last") else (),
            where=self.where,
            frame=frame,
            in_window=self.covered is not None,
        )
        if not shift:
            return term
        term = aggregate("next" if shift > 0 else "previous", term, constant(abs(shift)), in_window=True)
        return call("coalesce", term, _OVER_NO_ROWS[function]) if function in _OVER_NO_ROWS else term

    def restricted(self, condition: Term) -> Aggregation:
        return replace(self, where=call("and", self.where, condition) if self.where else condition)


def _count_together(site: SqlSite, *values: Term) -> Term:
    """`count(DISTINCT a, b)` counts the rows that have both."""
    present = connected("and", list(map(is_present, values)))
    together = record({f"v{index}": value for index, value in enumerate(values, 1)})
    return site.fill("count(if present then together else null)", present=present, together=together)


def _sum(site: SqlSite, x: Term) -> Term:
    type, total = sql_type(x), site.fill("sum(x)", x=x)
    if type.kind == "decimal":
        digits = whole_digits(type) + _SUM_DIGITS if site.dialect.limits_digits else MAX_PRECISION
        return typed(total, capped_decimal(digits, type.scale))
    is_numeric = type == BIGINT and site.dialect.name == "postgres"
    return typed(total, decimal_type(MAX_PRECISION, 0) if is_numeric else BIGINT)


def _numeric_mean(site: SqlSite, x: Term) -> Term:
    return numeric_quotient(site, site.fill("sum(x)", x=x), site.fill("count(x)", x=x))


def _limited_mean(site: SqlSite, x: Term) -> Term:
    type = as_decimal(x)
    result = capped_decimal(whole_digits(type), min(type.scale + _MEAN_PLACES, MAX_PRECISION))
    return decimal_quotient(site, site.fill("sum(x)", x=x), site.fill("count(x)", x=x), result)


def _quantile(site: SqlSite, x: Term, share: Term) -> Term:
    if not 0 <= site.written(call("float", share), FLOAT, "the share") <= 1:
        raise site.refusal("the share must be from 0 to 1", None)
    return site.fill("quantile(x, share)", x=x, share=share.arguments[0] if share.function == "decimal" else share)


def _joined(site: SqlSite, x: Term, separator: Term) -> Term:
    between = site.written(separator, TEXT, "the separator")
    return site.fill("if count(x) > 0 then join_text(collect(x), between) else null", x=x, between=between)


def _count(site: SqlSite, term: Term, what: str, least: int) -> int:
    count: int = site.written(term, INT, what)
    if not least <= count <= MAX_FRAME_SIZE:
        raise site.refusal(f"{what} must be from {least:,} to {MAX_FRAME_SIZE:,}", None)
    return count


def _neighbour(sign: int) -> Meaning:
    """LAG and LEAD. The default is for a row that is not there, and not for a null in one that is."""

    def meaning(site: SqlSite, x: Term, distance: Term | None = None, default: Term | None = None) -> Term:
        shift = sign * (_count(site, distance, "the distance", -MAX_FRAME_SIZE) if distance else 1)
        function = "next" if shift > 0 else "previous"
        value = site.fill(f"{function}(x)" if abs(shift) == 1 else f"{function}(x, n)", x=x, n=abs(shift))
        if not default:
            return typed(value, sql_type(x))
        is_there = site.fill("row_number() + n <= count()" if shift > 0 else "row_number() > n", n=abs(shift))
        return chosen(site, [is_there], [typed(value, sql_type(x)), cast(site, default, x.type)])

    return meaning


_POPULATION_VARIANCE = "if count(x) == 1 then 0 else variance(x) * (count(x) - 1) / count(x)"
_POPULATION_DEVIATION = f"sqrt({_POPULATION_VARIANCE})"
_DECIMAL_QUANTILE = refused("DuckDB rounds the quantile of decimals in its own way", "CAST them to DOUBLE")

AGGREGATES = Forms(
    {
        "all": {
            "count()": "count()",
            "count(x)": "count(x)",
            "count(a, *others)": _count_together,
            "count_if countif(x: bool)": "count_if(x)",
            "sum(x: number)": _sum,
            "avg mean(x: number)": "mean(x)",
            "min(x) -> x": "min(x)",
            "max(x) -> x": "max(x)",
            "any_value(x) -> x": "min(x)",
            "bool_or some any(x: bool)": "max(x)",
            "bool_and every(x: bool)": "min(x)",
            "first first_value(x) -> x": "first(x)",
            "last last_value(x) -> x": "last(x)",
            "variance var_samp(x: number)": "variance(x)",
            "stddev stddev_samp std(x: number)": "stddev(x)",
            "var_pop(x: number)": _POPULATION_VARIANCE,
            "stddev_pop(x: number)": _POPULATION_DEVIATION,
            "corr(x: number, y: number)": "corr(x, y)",
            "median(x: number)": "median(x)",
            "percentile_cont quantile_cont percentile(x: number, share: number)": _quantile,
            "group_concat string_agg listagg(x: text, separator: text)": _joined,
        },
        "standard": {"array_agg list(x)": "if count() > 0 then values_of(collect({ value: x })) else null"},
        "duckdb": {
            "count_if countif(x: bool)": "sum(int(x))",
            "arg_max max_by(x, key) -> x": "max_by(x, if x is null then null else key)",
            "arg_min min_by(x, key) -> x": "min_by(x, if x is null then null else key)",
            "corr(x: number, y: number)": (
                "if count_if(x is not null and y is not null) > 0 then coalesce(corr(x, y), float('nan')) else null"
            ),
            "median(x: decimal)": _DECIMAL_QUANTILE,
            "percentile_cont quantile_cont(x: decimal, share: number)": _DECIMAL_QUANTILE,
            "group_concat string_agg listagg(x: text)": lambda site, x: _joined(site, x, constant(",")),
        },
        "postgres": {"avg(x: exact)": _numeric_mean},
        "hiveql": {
            "avg mean(x: decimal)": _limited_mean,
            "max_by(x, key) -> x": "max_by(x, key)",
            "min_by(x, key) -> x": "min_by(x, key)",
            "collect_list collect_set array_agg(x)": "collect(x)",
        },
        "hive": {"variance(x: number)": _POPULATION_VARIANCE, "stddev std(x: number)": _POPULATION_DEVIATION},
    }
)
# These take no frame.
WINDOW_FUNCTIONS = Forms(
    {
        "all": {
            **{f"{name}() -> integer": f"{name}()" for name in ("row_number", "rank", "dense_rank")},
            **{f"{name}()": f"{name}()" for name in ("percent_rank", "cume_dist")},
            "ntile(n: int) -> integer": lambda site, n: site.fill("ntile(n)", n=_count(site, n, "the count", 1)),
            **{
                f"{name}({parameters})": _neighbour(sign)
                for name, sign in (("lag", -1), ("lead", 1))
                for parameters in ("x", "x, n: int", "x, n: int, default")
            },
        }
    }
)


def is_aggregate_call(node: exp.Expr) -> bool:
    """Whether the node is an aggregate function, though it may be that of a window."""
    return isinstance(node, exp.AggFunc) or function_name(node) in AGGREGATES.names
