"""Walks an expression of sqlglot's, and refuses every node and part of one that it does not know."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from sqlglot import exp

from foldc.model.types import FLOAT, INT
from foldc.plan.frames import RUNNING, RowFrame, TimeFrame
from foldc.plan.operations import number_literal
from foldc.syntax.limits import MAX_NUMBER_LENGTH
from foldc.tools.importer.conditions import connected, is_present, is_same, negated
from foldc.tools.importer.refusals import refuse_other_parts
from foldc.tools.importer.terms import SortTerm, Term, aggregate, call, constant, conversion, grouping, literal
from foldc.tools.importer.values import conditions, lists, numbers, patterns, texts, times
from foldc.tools.importer.values.aggregates import (
    AGGREGATES,
    WINDOW_FUNCTIONS,
    Aggregation,
    ShiftedFrame,
    is_aggregate_call,
)
from foldc.tools.importer.values.calls import AggregateCall, aggregate_call, arguments_of, function_name
from foldc.tools.importer.values.casts import cast_as
from foldc.tools.importer.values.coercion import apply_form
from foldc.tools.importer.values.conditions import as_condition, chosen, comparison
from foldc.tools.importer.values.dialects import Dialect
from foldc.tools.importer.values.forms import Forms
from foldc.tools.importer.values.frames import frame_of
from foldc.tools.importer.values.site import BY_HAND, SqlSite
from foldc.tools.importer.values.sql_types import decimal_literal, definite, settled
from foldc.tools.importer.values.templates import folded

# Gives the term for a node that depends on the query around it, such as a column or a subquery.
Resolve = Callable[[exp.Expr], Term | None]

_FUNCTIONS = Forms(conditions.TABLE, numbers.TABLE, texts.TABLE, patterns.TABLE, *times.TABLES, lists.TABLE)
_CLAUSES = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_CHOOSERS = ("first", "last", "first_value", "last_value")
# Spark's functions that are casts.
_SPARK_CASTS = ("int", "bigint", "smallint", "tinyint", "double", "string", "boolean")
_CLOCK_HINT = "write a date in its place, and make that a `param` of the pipeline"
_QUANTITY = re.compile(r"\s*([+-]?\d{1,9})\s*([A-Za-z]+)\s*")


def translate_value(node: exp.Expr, dialect: Dialect, resolve: Resolve) -> Term:
    """A bare NULL still waits for a type."""
    with SqlSite(node, dialect).refusing():
        return definite(_Translator(dialect, resolve).value(node))


def translate_condition(node: exp.Expr, dialect: Dialect, resolve: Resolve) -> Term:
    return _Translator(dialect, resolve).condition(node)


def translate_order(node: exp.Ordered, dialect: Dialect, resolve: Resolve) -> SortTerm:
    return _Translator(dialect, resolve).sort_key(node)


def translate_window(node: exp.Window, dialect: Dialect, resolve: Resolve) -> Term:
    """The function and frame, for a window with the node's PARTITION BY and ORDER BY."""
    site = SqlSite(node, dialect)
    with site.refusing():
        return _Translator(dialect, resolve).window(site)


def grouping_number(keys: Sequence[Term]) -> Term:
    """SQL's GROUPING, which has a bit for each key."""
    bits = [call("int", grouping(key)) for key in keys]
    worths = [2**place for place in reversed(range(len(bits)))]
    values = [call("*", constant(worth), bit) if worth > 1 else bit for worth, bit in zip(worths, bits, strict=True)]
    return reduce(partial(call, "+"), values)


@dataclass
class _Translator:
    dialect: Dialect
    resolve: Resolve

    def value(self, node: exp.Expr) -> Term:
        site = SqlSite(node, self.dialect)
        with site.refusing():
            return self.resolve(node) or self._translated(site)

    def condition(self, node: exp.Expr) -> Term:
        site = SqlSite(node, self.dialect)
        with site.refusing():
            return as_condition(site, self.value(node))

    def sort_key(self, node: exp.Ordered) -> SortTerm:
        """sqlglot has filled in the dialect's order of nulls."""
        refuse_other_parts(node, "this", "desc", "nulls_first")
        value = settled(self.value(node.this))
        return SortTerm(value, bool(node.args.get("desc")), bool(node.args.get("nulls_first")))

    def _translated(self, site: SqlSite) -> Term:
        match node := site.node:
            case exp.Paren() | exp.Pos():
                return self.value(node.this)
            case exp.Null():
                return constant(None)
            case exp.Boolean():
                return constant(bool(node.this))
            case exp.Literal(is_string=False):
                return _number(site, node.name)
            case exp.Neg(this=exp.Literal(is_string=False) as number):
                return _number(site, f"-{number.name}")
            case exp.Literal() | exp.RawString() | exp.ByteString(args={"this": str()}):
                return _text(site, node.this)
            case exp.JSONPath():
                return _text(site, node.sql()[1:-1])
            case exp.And() | exp.Or():
                return connected(node.key, [self.condition(node.left), self.condition(node.right)])
            case exp.Not():
                return negated(self.condition(node.this))
            case exp.Is():
                return self._is(site)
            case exp.Between():
                refuse_other_parts(site.node, "this", "low", "high")
                return comparison(site, "between", *(self.value(node.args[key]) for key in ("this", "low", "high")))
            case exp.In():
                refuse_other_parts(site.node, "this", "expressions")
                return self._in(site, node.this, node.expressions)
            case exp.EQ(this=exp.Tuple()):
                return self._equal(site, node.this, node.expression)
            case exp.EQ(expression=exp.Any(this=items)) if not isinstance(items.unnest(), exp.Query):
                return apply_form(site, _FUNCTIONS, "equals_any", [self.value(node.this), self.value(items)])
            case exp.Case():
                return self._case(site)
            case exp.Cast():
                refuse_other_parts(site.node, "this", "to", "safe")
                return cast_as(site, self.value(node.this), node.to, or_null=bool(node.args.get("safe")))
            case exp.Anonymous(expressions=[x]) if self.dialect.name == "spark" and node.name.lower() in _SPARK_CASTS:
                return cast_as(site, self.value(x), exp.DataType.build(node.name, dialect="spark"))
            case exp.Add() | exp.Sub() if _is_interval(node.right):
                return self._shifted(site, node.left, node.right, -1 if isinstance(node, exp.Sub) else 1)
            case exp.Add() if _is_interval(node.left):
                return self._shifted(site, node.right, node.left, 1)
            case exp.Anonymous(expressions=[time, step]) if node.name.lower() == "date_add" and _is_interval(step):
                return self._shifted(site, time, step, 1)
            case exp.Anonymous(expressions=[unit, _, _] as arguments) if function_name(node) in times.UNIT_FIRST:
                name = constant(unit.name) if isinstance(unit, exp.Column) else self.value(unit)
                return apply_form(site, _FUNCTIONS, function_name(node), [name, *map(self.value, arguments[1:])])
            case exp.Anonymous() if gap := _gap_in_seconds(node):
                return apply_form(site, _FUNCTIONS, "seconds_from", [self.value(gap.right), self.value(gap.left)])
            case exp.Struct() | exp.Anonymous() if isinstance(node, exp.Struct) or function_name(node) == "struct":
                fields = [part for each in node.expressions for part in self._field(site, each)]
                return apply_form(site, _FUNCTIONS, "named_struct", fields)
            case exp.Dot(expression=exp.Identifier(name=name)):
                return lists.field_of(site.node, self.value(node.this), name)
            case exp.Escape():
                return self._call(SqlSite(node.this, self.dialect), self.value(node.expression))
            case exp.CurrentDate() | exp.CurrentTimestamp():
                raise site.refusal("a pipeline gives the same rows whenever it runs", _CLOCK_HINT)
            case _ if isinstance(node, _CLAUSES) or is_aggregate_call(node):
                return self._aggregate(site, aggregate_call(site))
        return self._call(site)

    def _call(self, site: SqlSite, *more: Term) -> Term:
        name = function_name(site.node)
        if name not in _FUNCTIONS.names:
            raise site.refusal(hint=_CLOCK_HINT if name == "now" else BY_HAND)
        term = apply_form(site, _FUNCTIONS, name, [*map(self.value, arguments_of(site.node)), *more])
        return negated(term) if site.node.args.get("negate") else term

    def _field(self, site: SqlSite, node: exp.Expr) -> tuple[Term, Term]:
        """The name and value of a field of a struct."""
        if isinstance(node, exp.PropertyEQ):
            return constant(node.name), self.value(node.expression)
        if not isinstance(node, exp.Alias | exp.Column):
            raise site.refusal("each field needs a name", "give it one with AS")
        return constant(node.alias_or_name), self.value(node.unalias())

    def _is(self, site: SqlSite) -> Term:
        refuse_other_parts(site.node, "this", "expression", "negate")
        match site.node.expression:
            case exp.Null():
                test = call("is null", self.value(site.node.this))
            case exp.Boolean(this=truth):
                test = is_same(self.condition(site.node.this), constant(truth))
            case _:
                raise site.refusal()
        return negated(test) if site.node.args.get("negate") else test

    def _in(self, site: SqlSite, value: exp.Expr, items: Sequence[exp.Expr]) -> Term:
        if isinstance(value, exp.Tuple) and items:
            return connected("or", [self._equal(site, value, item) for item in items])
        return comparison(site, "in", *map(self.value, (value, *items)))

    def _equal(self, site: SqlSite, left: exp.Expr, right: exp.Expr) -> Term:
        """Of two rows, such as `(a, b)`."""
        if not isinstance(right, exp.Tuple) or len(left.expressions) != len(right.expressions):
            raise site.refusal("a row can be compared only with one of the same length", None)
        # DuckDB and Spark compare them as structs, in which nulls are equal.
        test = "is_not_distinct" if self.dialect.name in ("duckdb", "spark") else "=="
        pairs = zip(left.expressions, right.expressions, strict=True)
        return connected("and", [apply_form(site, _FUNCTIONS, test, list(map(self.value, pair))) for pair in pairs])

    def _case(self, site: SqlSite) -> Term:
        node, branches = site.node, site.node.args["ifs"]
        if node.this:
            tests = [comparison(site, "==", self.value(node.this), self.value(each.this)) for each in branches]
        else:
            tests = [self.condition(each.this) for each in branches]
        results = [*(each.args["true"] for each in branches), node.args.get("default") or exp.Null()]
        return chosen(site, tests, list(map(self.value, results)))

    def _shifted(self, site: SqlSite, time: exp.Expr, interval: exp.Expr, sign: int) -> Term:
        steps = [(folded("negate", count) if sign < 0 else count, unit) for count, unit in self._steps(site, interval)]
        return times.shifted(site, self.value(time), steps)

    def _steps(self, site: SqlSite, node: exp.Expr) -> list[tuple[Term, str]]:
        """The counts and units of an interval."""
        match node := node.unnest():
            case exp.Add():
                return self._steps(site, node.left) + self._steps(site, node.right)
            case exp.Mul():
                factor, interval = sorted((node.left, node.right), key=_is_interval)
                scale = self._whole(site, factor)
                steps = self._steps(site, interval)
                return [(scale if count == constant(1) else call("*", scale, count), unit) for count, unit in steps]
            case exp.Interval(unit=exp.Var(name=unit)) if not isinstance(node.this, exp.Literal):
                return [(self._whole(site, node.this), times.unit_named(site, unit))]
        text = f"{node.name} {node.text('unit')}"
        if _QUANTITY.sub("", text) or not text.strip():
            raise site.refusal("an interval must be whole numbers of units", "write it like INTERVAL '90 minutes'")
        return [(constant(int(count)), times.unit_named(site, unit)) for count, unit in _QUANTITY.findall(text)]

    def _whole(self, site: SqlSite, node: exp.Expr) -> Term:
        if (count := self.value(node)).type != INT:
            raise site.refusal("an interval must be whole numbers of units", "CAST the number to INT")
        return count

    def _aggregate(
        self, site: SqlSite, written: AggregateCall, covered: ShiftedFrame | None = None, order: Sequence[SortTerm] = ()
    ) -> Term:
        forms = WINDOW_FUNCTIONS if covered and written.name in WINDOW_FUNCTIONS.names else AGGREGATES
        if written.name not in forms.names:
            raise site.refusal()
        arguments = [definite(self.value(each)) for each in written.arguments]
        where = self.condition(written.where) if written.where else None
        clauses = Aggregation(
            written.distinct, tuple(map(self.sort_key, written.order)) or tuple(order), where, covered
        )
        if written.ignores_nulls and written.name != "any_value":
            if written.name not in _CHOOSERS or len(arguments) != 1:
                raise site.refusal("IGNORE NULLS is understood only in FIRST_VALUE and LAST_VALUE")
            if written.name.startswith("last") and covered == ShiftedFrame(RUNNING) and not (where or written.order):
                return aggregate("fill_forward", *arguments, in_window=True)
            clauses = clauses.restricted(is_present(*arguments))
        return apply_form(replace(site, aggregating=clauses), forms, written.name, arguments)

    def window(self, site: SqlSite) -> Term:
        refuse_other_parts(site.node, "this", "partition_by", "order", "spec", "over", "alias")
        node, written = site.node, aggregate_call(SqlSite(site.node.this, self.dialect))
        order = [self.sort_key(key) for key in node.args["order"].expressions] if node.args.get("order") else []
        if written.name in WINDOW_FUNCTIONS.names:
            return self._aggregate(site, written, ShiftedFrame(None))
        covered = frame_of(site, node.args.get("spec"), order)
        if isinstance(covered.frame, RowFrame) and not covered.frame.with_ties:
            # Rows that tie must be taken in the order in which the frame counts them.
            order = [SortTerm(aggregate("row_number", in_window=True))]
        term = self._aggregate(site, written, covered, order)
        if not isinstance(covered.frame, TimeFrame):
            return term
        # In SQL, the rows with no date cover each other.
        undated = self._aggregate(site, written, ShiftedFrame(RowFrame(0, 0, with_ties=True)), order)
        return chosen(site, [call("is null", order[0].value)], [undated, term])


def _number(site: SqlSite, digits: str) -> Term:
    if len(digits) > MAX_NUMBER_LENGTH or not re.fullmatch(r"-?[\d_.]+([eE][+-]?\d+)?", digits):
        raise site.refusal("it is no number that a pipeline can hold", "write it in fewer decimal digits")
    if "e" in digits.lower() and site.dialect.name != "postgres":
        return conversion(literal(number_literal(digits)), FLOAT)
    return decimal_literal(digits) if re.search("[.eE]", digits) else literal(number_literal(digits))


def _text(site: SqlSite, text: str) -> Term:
    if re.search("[\0\ud800-\udfff]", text):
        raise site.refusal("a pipeline's strings hold no NUL, and no half of a surrogate pair", None)
    return constant(text)


def _is_interval(node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Cast):
        return node.to.is_type("interval") and isinstance(node.this, exp.Literal)
    if isinstance(node, exp.Add | exp.Mul):
        return (all if isinstance(node, exp.Add) else any)(map(_is_interval, (node.left, node.right)))
    return isinstance(node, exp.Interval)


def _gap_in_seconds(node: exp.Anonymous) -> exp.Sub | None:
    """The `a - b` of `extract(epoch from a - b)`, which is the one use of an interval as a value."""
    match function_name(node), [each.unnest() for each in node.expressions]:
        case "extract" | "date_part", [unit, exp.Sub() as gap] if unit.name.lower() == "epoch":
            return None if _is_interval(gap.right) or gap.right.is_number else gap
    return None
