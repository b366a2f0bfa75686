"""Cuts a window's rows down to the first of each key, which spares the engine most of its sort."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.model.types import BOOL, NULL
from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.expressions import Column, Literal
from foldc.plan.nodes import Source
from foldc.plan.steps import Take
from foldc.planner.materialization import is_cheap_to_reread
from foldc.planner.physical import PartialTopN
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.names import function, identifier
from foldc.targets.sql.query import Query
from foldc.targets.sql.statements import Choice, CreateView
from foldc.targets.sql.windows import top_rows

# The most rows in heaps. DuckDB can spill the one first row of each key, but not a heap of several.
_MOST_HELD = 100_000
# An aggregate beats the sort if it keeps one row in this many.
_ROWS_FOR_EACH_KEPT = 4
# How many rows of a text input show whether its keys repeat.
_SAMPLE = 2**18


def lower_top_n(context: Context, query: Query, first: PartialTopN, scan: Callable[[Source], Query]) -> Query:
    """Spark limits the rows of each key by itself, with or without ties."""
    node, top = first.node, first.top
    if top.with_ties or not isinstance(top.count, Literal) or not 0 < (count := top.count.value) <= _MOST_HELD:
        return query
    scalars = Scalars(context, query, node.origin)
    order = [(scalars.column(key.value, "sort_key"), key.descending) for key in top.order]
    if not node.keys and not isinstance(node.steps[0], Take):
        top_rows(scalars, order, exp.Literal.number(count))
        query.close()
    columns = list(needed_from_inputs(node, node.columns)[0] | dict.fromkeys(key for key, _ in order))
    if not (context.dialect.can_choose and first.keys_from and order and set(columns) - set(node.keys)):
        return query
    source, keys = first.keys_from
    if count > 1 and not is_cheap_to_reread(source):
        return query
    test = _keys_repeat(context, scan(source), keys, count, is_sampled=not is_cheap_to_reread(source))
    select, rows = query.finish_as(context.relations.new(f"{node.origin.phase}_input"), columns)
    aggregated, name = context.query(rows), context.relations.new(f"{node.origin.phase}_first")
    _aggregate_first_rows(context, aggregated, node.keys, columns, order, count)
    arms = [[CreateView(name, way.finish_as(name, columns)[0])] for way in (aggregated, context.query(rows))]
    context.job.statements += [CreateView(rows.name, select), Choice(test, *arms)]
    return context.query(replace(rows, name=name))


def _keys_repeat(context: Context, query: Query, keys: Sequence[Column], count: int, *, is_sampled: bool) -> exp.Select:
    if is_sampled:
        query.select.limit = exp.Literal.number(_SAMPLE)
        query.close()
    query.select.group = []
    kept = function("approx_count_distinct", function("hash", *map(query.read, keys))) * count
    most: exp.Expression = exp.Count(this=exp.Star()) / _ROWS_FOR_EACH_KEPT
    most = most if count == 1 else function("least", most, exp.Literal.number(_MOST_HELD))
    query.define(repeat := context.new_column("keys_repeat", BOOL), kept <= most)
    query.close()
    return query.finish([repeat], [repeat.name])


def _aggregate_first_rows(
    context: Context,
    query: Query,
    keys: Sequence[Column],
    columns: Sequence[Column],
    order: Sequence[tuple[Column, bool]],
    count: int,
) -> None:
    fields = {f"c{index}": column for index, column in enumerate(columns) if column not in keys}
    values = (exp.PropertyEQ(this=identifier(name), expression=query.read(column)) for name, column in fields.items())
    sorting = (
        part
        for key, descending in order
        for part in (query.read(key), exp.Literal.string(f"{'DESC' if descending else 'ASC'} NULLS LAST"))
    )
    arguments = function("struct_pack", *values), function("create_sort_key", *sorting)
    query.select.group = [query.read(key) for key in dict.fromkeys(keys)]
    if count == 1:
        first = function("arg_min", *arguments)
    else:
        first = function("unnest", function("arg_min", *arguments, exp.Literal.number(count)))
    query.define(row := context.new_column("first_row", NULL), first)
    query.close()
    for name, column in fields.items():
        query.define(column, function("struct_extract", query.read(row), exp.Literal.string(name)))
