"""Several reduces of the same rows as one pass over them, with nothing materialized but the groups."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.model.types import INT
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Reduce
from foldc.plan.operations import apply
from foldc.plan.partial import TwoStages, merged_from_one, split_aggregates
from foldc.plan.steps import Aggregate
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.names import function
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.shuffles import Operands, lower_reduce
from foldc.targets.sql.statements import CreateTable
from foldc.targets.sql.steps import keep_where, lower_step, lower_steps


def lower_grouping_sets(context: Context, query: Query, reduces: Sequence[Reduce]) -> dict[int, Query]:
    """A query for each reduce, by its id. One whose keys are among another's is merged from that one's groups."""
    keys: dict[Expression, Column] = {}
    for key in (key for node in reduces for key in node.keys if key.value not in keys):
        keys[key.value] = Scalars(context, query, key.origin).column(key.value, key.column.name)
    # Two columns may be one under SQL's name.
    by_name = {query.names[column]: column for column in keys.values()}
    keys = {value: by_name[query.names[column]] for value, column in keys.items()}
    wanted = {node.id: frozenset(keys[key.value] for key in node.keys) for node in reduces}
    sets = [each for each in dict.fromkeys(wanted.values()) if not any(each < other for other in wanted.values())]

    splits = {n.id: split_aggregates(n.aggregates, context.new_column, may_be_empty=not n.keys) for n in reduces}
    partials = {_identity(partial): partial for split in splits.values() for partial in split.partial}
    # In the order in which the sets first name them, which is how Spark numbers them.
    ordered = list(dict.fromkeys(key for each in sets for key in by_name.values() if key in each))
    rows, marker = _store_groups(context, query, ordered, sets, list(partials.values()))

    queries = {}
    for node in reduces:
        context.job.node = node
        grouping = next(each for each in sets if wanted[node.id] <= each)
        branch = queries[node.id] = context.query(rows)
        if marker:
            number = Literal(_set_number(grouping, ordered), INT)
            keep_where(Scalars(context, branch, node.origin), apply("==", [Ref(marker), number]))
        for partial in splits[node.id].partial:
            branch.names[partial.column] = rows.names[partials[_identity(partial)].column]
        own = replace(node, keys=tuple(replace(key, value=Ref(keys[key.value])) for key in node.keys))
        _finish(context, branch, own, splits[node.id], needs_merging=grouping != wanted[node.id])
    return queries


def _identity(aggregate: Aggregate) -> tuple[str, Expression | None]:
    return aggregate.function, aggregate.argument


def _set_number(grouping: frozenset[Column], keys: list[Column]) -> int:
    """What `grouping_id` gives: a bit for each key that the set lacks, the first key's highest."""
    return sum(1 << index for index, key in enumerate(reversed(keys)) if key not in grouping)


def _store_groups(
    context: Context, query: Query, keys: list[Column], sets: list[frozenset[Column]], partials: list[Aggregate]
) -> tuple[Relation, Column | None]:
    operands = [Operands(context, query, partial) for partial in partials]
    query.after_outputs()
    query.select.group = [query.read(key) for key in keys]
    marker = None
    if len(sets) > 1:
        tuples = [exp.Tuple(expressions=[query.read(key) for key in keys if key in each]) for each in sets]
        query.select.group = [exp.GroupingSets(expressions=tuples)]
        marker = context.new_column("key_set", INT)
        query.define(marker, function("grouping_id", *map(query.read, keys)))
    for operand in operands:
        operand.define()
    query.close()
    name = context.relations.new("groups")
    select, rows = query.finish_as(name, [*keys, *filter(None, [marker]), *(each.column for each in partials)])
    context.job.statements.append(CreateTable(name, select, context.job.temporary("as the groups of all its reduces")))
    return Relation(name, rows.names), marker


def _finish(context: Context, query: Query, node: Reduce, split: TwoStages, *, needs_merging: bool) -> None:
    results = (*split.finishing, *node.results)
    if needs_merging:
        lower_reduce(context, query, replace(node, aggregates=tuple(split.merging), results=results))
        return
    for step in (*node.keys, *map(merged_from_one, split.merging)):
        lower_step(context, query, step)
    lower_steps(context, query, replace(node, results=results), lower_step)
