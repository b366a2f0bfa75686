"""Calls, aggregates, sort keys and regexes as sqlglot trees that keep the language's value rules.

`dialect` is "duckdb" or "spark". Trees that are passed in become part of the result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.ordering import comparable_sql
from foldc.functions.patterns_sql import parse_templates
from foldc.functions.site import Site, quoted
from foldc.model.errors import JobError
from foldc.model.types import BOOL, INT, INT_MIN, NULL, Type
from foldc.plan.calls import evaluate, site_of
from foldc.plan.describe import describe_origin
from foldc.plan.expressions import Call, Expression, Literal
from foldc.plan.frames import RUNNING
from foldc.plan.steps import Aggregate
from foldc.targets.sql.literals import literal_sql, plain_number, type_sql
from foldc.targets.sql.templates import Filler, fail_sql, operand, repeated_positions, unchanged

__all__ = [
    "aggregate_sql", "call_sql", "fail_sql", "literal_sql", "operand", "order_sql", "parse_sql",
    "repeated_arguments", "to_sql", "type_sql",
]  # fmt: skip

_MOVED_BY_DUCKDB = ("+", "-", "*", "negate")
_OVERFLOWING = (*_MOVED_BY_DUCKDB, "//", "abs", "round")
_OPERATIONS = "operations"


def _marked(tree: exp.Expression, result: Type, operator: str, where: str) -> exp.Expression:
    if result.kind in ("int", "decimal"):
        tree.meta[_OPERATIONS] = (*tree.meta.get(_OPERATIONS, ()), (result.kind, operator, where))
    return tree


def operations_in(query: exp.Expression) -> list[tuple[str, str, str]]:
    """Those whose overflow the engine detects, as `Job.operations` lists them."""
    return [each for node in query.walk() if node._meta for each in node._meta.get(_OPERATIONS, ())]


def _site(arguments: Sequence[Expression], result: Type, dialect: str) -> Site:
    return site_of(arguments, result, "duckdb" if dialect == "duckdb" else "spark")


def _template(call: Call, dialect: str) -> str:
    values = [argument.value for argument in call.arguments if isinstance(argument, Literal)]
    if len(values) == len(call.arguments):
        try:
            evaluate(call, values)
        except JobError as error:
            # Spark would compute it while planning, and fail even if no row reaches it.
            return f"RESULT(FAIL({quoted(str(error))}))"
    site, rules = _site(call.arguments, call.type, dialect), call.function.rules
    return site.render(rules.duckdb if dialect == "duckdb" else rules.spark)


def repeated_arguments(call: Call, dialect: str) -> set[int]:
    """The positions at which `call_sql` must be given a plain column or literal."""
    return set(repeated_positions(_template(call, dialect), dialect))


def call_sql(
    call: Call,
    arguments: Sequence[exp.Expression],
    dialect: str,
    where: str,
    ending: Callable[[], exp.Expression] | None = None,
) -> exp.Expression:
    """`where` starts the message of a failure, and `ending` gives its end.

    Pass the result through `operand` before putting an operator on it.
    """
    arguments = list(arguments)
    has_wide_int = any(argument.type == INT and not isinstance(argument, Literal) for argument in call.arguments)
    if has_wide_int and call.function.name != "null_if":
        # The other int widens these, so they read better bare.
        for position, argument in enumerate(call.arguments):
            if isinstance(argument, Literal) and argument.type == INT and argument.value not in (None, INT_MIN):
                arguments[position] = plain_number(str(argument.value))
    if dialect == "duckdb" and call.type == BOOL:
        # DuckDB would turn `n + 1 > 0` into `n > -1` and miss the overflow, but does not look inside a plus sign.
        for position, argument in enumerate(call.arguments):
            if isinstance(argument, Call) and argument.type == INT and argument.function.name in _MOVED_BY_DUCKDB:
                arguments[position] = exp.Anonymous(this=exp.Var(this="+"), expressions=[arguments[position]])
    tree = Filler(dialect, arguments, call.type, where, ending=ending).fill(_template(call, dialect))
    may_overflow = call.function.can_fail and call.function.name in _OVERFLOWING
    return _marked(tree, call.type, call.function.name, where) if may_overflow else tree


def aggregate_sql(
    aggregate: Aggregate,
    argument: exp.Expression | None,
    order: Sequence[exp.Ordered],
    dialect: str,
    over: Callable[[exp.Expression], exp.Expression] = unchanged,
) -> exp.Expression:
    """`order` is what `order_sql` gives for the aggregate's keys. `over` wraps each raw aggregate in a window."""
    probe = exp.Null()
    site = replace(
        _site([aggregate.argument] if aggregate.argument else [], aggregate.column.type, dialect),
        descending=tuple(bool(key.args.get("desc")) for key in order),
        in_window=over(probe) is not probe,
        has_frame=aggregate.frame is not None,
        is_running=aggregate.frame == RUNNING,
    )
    site = replace(site, types=site.types + (NULL,) * len(order), literals=dict(enumerate(aggregate.constants, 1)))
    definition = AGGREGATORS[aggregate.function]
    arguments = [*([argument] if argument else []), *(key.this for key in order)]
    template = site.render(definition.duckdb if dialect == "duckdb" else definition.spark)
    tree = Filler(dialect, arguments, site.result, where := describe_origin(aggregate.origin), over).fill(template)
    # A sum of ints outside a window has a test of its own.
    may_overflow = "sum" in aggregate.function and (site.in_window or site.result != INT)
    return _marked(tree, site.result, "sum", where) if may_overflow else tree


def order_sql(value: exp.Expression, type: Type, descending: bool, dialect: str) -> list[exp.Ordered]:
    key = Filler(dialect, [value]).fill(comparable_sql(_site([], type, dialect), "$0", type))
    return [exp.Ordered(this=key, desc=descending or None, nulls_first=False)]


def parse_sql(
    text: exp.Expression, pattern: str, groups: Sequence[int], dialect: str, keeps_misses: bool = True
) -> tuple[
    exp.Expression, Callable[[exp.Expression], exp.Expression], Callable[[exp.Expression], list[exp.Expression]]
]:
    """A match to store in a column and, for that column, the test of success (never null) and the groups.

    The text must be a plain column. A group is null if it took no part or, with `keeps_misses`, if nothing matched.
    """
    templates = parse_templates(_site([], NULL, dialect), pattern, groups, keeps_misses)
    return (
        Filler(dialect, [text]).fill(templates.match),
        lambda match: Filler(dialect, [match]).fill(templates.matched),
        lambda match: [Filler(dialect, [match.copy()]).fill(field) for field in templates.fields],
    )


def to_sql(tree: exp.Expression, dialect: str) -> str:
    root = exp.Paren(this=tree.copy())
    for node in reversed(list(root.this.find_all(exp.Not))):
        if isinstance(node.this, exp.Is) and isinstance(node.this.expression, exp.Null):
            node.replace(exp.Is(this=node.this.this, expression=exp.Not(this=exp.Null())))
    sql: str = root.this.pop().sql(dialect, copy=False, normalize_functions=False)
    return sql
