"""Reduces, joins and unions as SQL."""

from collections import Counter
from collections.abc import Callable, Sequence

from sqlglot import exp

from foldc.plan.expressions import Column
from foldc.plan.nodes import Join, Reduce, Union
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Aggregate
from foldc.planner.names import Names
from foldc.planner.physical import HashPartition
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.joins import OpenJoin
from foldc.targets.sql.query import Query, Relation, cte
from foldc.targets.sql.statements import HashPartitions
from foldc.targets.sql.steps import lower_step, lower_steps
from foldc.targets.sql.values import aggregate_sql, order_sql


class Operands:
    """An aggregate whose argument and sort keys have been made columns of a query."""

    def __init__(self, context: Context, query: Query, aggregate: Aggregate) -> None:
        self._dialect = context.dialect.name
        self._query = query
        self._aggregate = aggregate
        scalars = Scalars(context, query, aggregate.origin)
        self._argument = scalars.column(aggregate.argument, aggregate.column.name) if aggregate.argument else None
        self._order = [(scalars.column(key.value, "sort_key"), key.descending) for key in aggregate.order]
        self.columns = [*filter(None, [self._argument]), *(key for key, _ in self._order)]

    def define(self, over: Callable[[exp.Expression], exp.Expression] = lambda raw: raw) -> None:
        query = self._query
        query.work_for(self._aggregate.origin)
        argument = query.read(self._argument) if self._argument else None
        order = sort_keys(query, self._order, self._dialect)
        query.define(self._aggregate.column, aggregate_sql(self._aggregate, argument, order, self._dialect, over))


def sort_keys(query: Query, keys: Sequence[tuple[Column, bool]], dialect: str) -> list[exp.Ordered]:
    """Qualified, since in ORDER BY a bare name means the SELECT's own output."""
    return [
        part
        for key, descending in keys
        for part in order_sql(query.read(key, qualified=True), key.type, descending, dialect)
    ]


def group_by(
    query: Query, keys: Sequence[Column], aggregates: Sequence[Operands] = (), partitioned: HashPartition | None = None
) -> None:
    if partitioned:
        query.close(materialize="to reduce a share of the keys at a time")
        kinds = {each.type.kind for operands in aggregates for each in operands.columns}
        bound = partitioned.bounded_by if kinds.isdisjoint(("text", "list", "record")) else None
        holistic = sum(aggregator_of(step).keeps_values for step in partitioned.node.aggregates)
        names = tuple(query.names[key] for key in keys)
        query.select.partitions = HashPartitions(
            query.select.source, names, holistic, bound.spec.name if bound else None
        )
    query.after_outputs()
    query.select.group = list({query.names[key]: query.read(key) for key in keys}.values())
    for aggregate in aggregates:
        aggregate.define()
    stores_later = query.put_off_store(query.select.reads)
    # An aggregate that nothing reads must not spare its argument the calls.
    query.select.forced += query.select.outputs if stores_later else ()
    reason = "to gather the groups of all shares" if partitioned else "so that every call is made" * stores_later
    query.close(materialize=reason)


def lower_reduce(context: Context, query: Query, node: Reduce, partitioned: HashPartition | None = None) -> None:
    for key in node.keys:
        lower_step(context, query, key)
    aggregates = [Operands(context, query, aggregate) for aggregate in node.aggregates]
    query.after_outputs()
    query.work_for(node.origin)
    codes, query.codes = query.codes, {}
    keys = [codes.get(key.column, key.column) for key in node.keys]
    group_by(query, keys, aggregates, partitioned)
    for text, code in codes.items():
        query.define(text, exp.cast(query.read(code), "text"))
    lower_steps(context, query, node, lower_step)


def lower_join(context: Context, left: Query, right: Query, node: Join) -> None:
    their_keys = [Scalars(context, right, node.origin).fenced(key, "key") for key in node.right_keys]
    rows = right.as_relation([*their_keys, *(theirs for _, theirs in node.added)])
    our_keys = [Scalars(context, left, node.origin).fenced(key, "key") for key in node.left_keys]
    join = OpenJoin(context, left, rows, node.origin)
    join.on(our_keys, their_keys, node.miss)
    join.add(node.added)
    if node.miss == "both":
        join.fill_keys(node.left_keys, their_keys)
    left.close()


def lower_union(context: Context, sides: Sequence[Query], node: Union) -> Query:
    plain = Names()
    names = {merged: plain.new(merged.name) for merged, _ in node.merged}
    selects: list[exp.Query] = []
    ctes: list[exp.CTE] = []
    depth = 1
    nesting: Counter[str] = Counter()
    for side, query in enumerate(sides):
        scalars = Scalars(context, query, node.origin)
        columns = [scalars.column(values[side], merged.name) for merged, values in node.merged]
        select = query.finish(columns, list(names.values()))
        if defined := select.args.pop("with_", None):
            ctes += defined.expressions
        selects.append(select)
        depth += query.depth
        nesting |= query.nesting_as(zip(columns, names.values(), strict=True))
    name = context.relations.new(node.origin.phase)
    ctes.append(cte(name, exp.union(*selects, distinct=False, copy=False)))
    is_delicate = any(query.is_delicate for query in sides)
    return context.query(Relation(name, names, tuple(ctes), depth, is_delicate, nesting))
