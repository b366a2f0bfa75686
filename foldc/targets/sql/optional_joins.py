"""A semi-join that only saves work, and that a job skips if it would drop few rows."""

from foldc.plan.dataflow import needed_before
from foldc.plan.nodes import Map, Plan, Source
from foldc.targets.sql.expressions import Context
from foldc.targets.sql.query import Query
from foldc.targets.sql.statements import Choice, CreateView, HasMostKeys
from foldc.targets.sql.steps import lower_step


def inputs_of(plan: Plan, id: int) -> tuple[str, ...]:
    """The names of the inputs that a node's rows come from."""
    nodes = (plan.by_id[each] for each in sorted(plan.upstream(id, through_tables=False)))
    return tuple(node.spec.name for node in nodes if isinstance(node, Source))


def lower_optional_exists(context: Context, query: Query, node: Map, is_needless: HasMostKeys) -> Query:
    """The map's last step, of which the query has had all the others."""
    statements, name = context.job.statements, context.relations.new(f"{node.origin.phase}_keyed")
    rows = query.as_relation(list(needed_before(node.steps[-1:], node.columns)))
    whole, _ = context.query(rows).finish_as(name, node.columns)
    start, probing = len(statements), context.query(rows)
    lower_step(context, probing, node.steps[-1])
    restricted, result = probing.finish_as(name, node.columns)
    statements[start:] = [
        Choice(is_needless, [CreateView(name, whole)], [*statements[start:], CreateView(name, restricted)])
    ]
    return context.query(result)
