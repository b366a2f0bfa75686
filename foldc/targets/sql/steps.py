"""The steps of a map phase as SQL."""

from collections.abc import Callable, Sequence
from typing import assert_never

from sqlglot import exp

from foldc.model.types import BOOL, TEXT
from foldc.plan.dataflow import needed_before, row_steps
from foldc.plan.expressions import Column, Expression, Ref, can_fail, columns_in
from foldc.plan.messages import group_ending, miss_message
from foldc.plan.nodes import Map, Reduce
from foldc.plan.steps import Compute, Exists, Explode, Filter, Lookup, MapStep, Parse
from foldc.planner.physical import Fuse
from foldc.targets.sql.expressions import Context, Scalars, case, is_not_null
from foldc.targets.sql.joins import OpenJoin
from foldc.targets.sql.names import function, identifier
from foldc.targets.sql.query import Query
from foldc.targets.sql.values import fail_sql, parse_sql


def lower_steps(
    context: Context,
    query: Query,
    node: Map | Reduce,
    lower: Callable[[Context, Query, MapStep], None],
    *,
    leaves_last: bool = False,
) -> None:
    """The steps of a map or the results of a reduce. `lower` takes each that is in no fused run."""
    steps, position = row_steps(node), 0
    runs = {id(each.steps[0]): each.steps for each in context.job.job.each(Fuse) if each.node is node}
    query.group = group_ending(node) if isinstance(node, Reduce) else None
    while position < len(steps) - leaves_last:
        if run := runs.get(id(steps[position])):
            from foldc.targets.sql.fused_runs import lower_fused_run

            lower_fused_run(context, query, run, needed_before(steps[position + len(run) :], node.columns))
        else:
            lower(context, query, steps[position])
        position += len(run) if run else 1
    query.group = None


def lower_step(context: Context, query: Query, step: MapStep) -> None:
    scalars = Scalars(context, query, step.origin)
    match step:
        case Filter():
            keep_where(scalars, step.condition)
        case Compute():
            scalars.define(step.column, step.value)
        case Lookup() | Exists():
            _probe(scalars, step)
        case Parse():
            _parse(scalars, step)
        case Explode():
            # Spark derives a filter from it, which leaves out the empty lists.
            items = scalars.fenced(step.items, "items")
            query.after_outputs()
            query.define(step.column, function(context.dialect.explode, query.read(items)), forced=True)
            query.close()
        case _:
            assert_never(step)


def keep_where(scalars: Scalars, condition: Expression) -> None:
    query, columns = scalars.query, columns_in(condition)
    if query.is_scanned and any(query.names[each] in query.computed_from_texts for each in columns):
        # An engine would move the condition ahead of those columns, with a copy of their work.
        condition = Ref(scalars.fence(scalars.sql(condition), BOOL, "keep"))
    elif query.needs_fence(*columns) or can_fail(condition):
        condition = Ref(scalars.fenced(condition, "keep"))
    query.after_outputs()
    test = scalars.sql(condition)
    query.select.where.append(test)


def _probe(scalars: Scalars, step: Lookup | Exists) -> None:
    context, query = scalars.context, scalars.query
    rows, their_keys = context.tables[step.table]
    keys = [scalars.fenced(key, "key") for key in step.keys]
    join = OpenJoin(context, query, rows, scalars.origin)
    if context.dialect.hints_broadcast:
        query.select.hint = exp.Hint(expressions=[function("BROADCAST", identifier(rows.name))])
    if isinstance(step, Exists):
        join.on(keys, their_keys, "anti" if step.negated else "semi")
        query.close()
        return
    join.on(keys, their_keys, "null" if step.miss != "drop" and keys else "drop")
    join.add(step.added)
    if step.miss != "fail" or not keys:
        query.close()
        return
    found = context.new_column("found", BOOL)
    query.define(found, is_not_null(join.theirs(their_keys[0])))
    query.close()
    _fail_unless(scalars, found, step, keys)


def _parse(scalars: Scalars, step: Parse) -> None:
    context, query = scalars.context, scalars.query
    text = scalars.column(step.text, "text")
    query.ready(text)
    groups = [number for _, number in step.groups]
    search, matched, fields = parse_sql(
        query.read(text), step.pattern, groups, context.dialect.name, keeps_misses=step.miss == "null"
    )
    # Fenced, or the engine would run the regex again for each condition on it. Its type is the dialect's own.
    match = scalars.fence(search, TEXT, "match")
    query.close()
    if step.miss == "drop":
        query.select.where.append(matched(query.read(match)))
    elif step.miss == "fail":
        found = context.new_column("found", BOOL)
        query.define(found, matched(query.read(match)))
        _fail_unless(scalars, found, step, [text])
    for (ours, _), value in zip(step.groups, fields(query.read(match)), strict=True):
        query.define(ours, value)


def _fail_unless(scalars: Scalars, found: Column, step: Lookup | Parse, values: Sequence[Column]) -> None:
    """The check is a filter, since an engine skips a column that nothing reads."""
    query = scalars.query
    query.after_outputs()
    failure = fail_sql(scalars.sql(miss_message(step, values, f"{scalars.where}: ")), scalars.context.dialect.name)
    checked = scalars.fence(case(query.read(found), exp.true(), failure), BOOL, "checked")
    query.close()
    query.select.where.append(query.read(checked))
    query.is_delicate = True
