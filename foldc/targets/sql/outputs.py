"""Outputs and lookup tables as SQL."""

from sqlglot import exp

from foldc.model.text_values import format_json
from foldc.model.types import INT, TEXT
from foldc.plan.describe import describe_origin
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.messages import shown_key
from foldc.plan.nodes import Sink, Table
from foldc.plan.operations import apply, is_present
from foldc.plan.steps import Aggregate
from foldc.planner.names import Names
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.shuffles import Operands, group_by
from foldc.targets.sql.statements import Refuse, WriteOutput
from foldc.targets.sql.steps import keep_where
from foldc.targets.sql.windows import row_limit, top_rows

# Engines write these as the language does.
_WRITTEN_NATIVELY = ("text", "int", "bool", "date")


def lower_sink(context: Context, query: Query, node: Sink) -> None:
    scalars = Scalars(context, query, node.origin)
    by_name = {name: column for (name, _), column in zip(node.spec.columns, node.columns, strict=True)}
    bins = [(f"bin_{name}", _as_text(by_name[name])) for name in node.spec.bins]
    plain = Names()
    values = {plain.new(name): value for name, value in [*_written(node, by_name), *bins]}
    if node.order:
        order = [(scalars.column(key.value, "sort_key"), key.descending) for key in node.order]
        ties = [(column, False) for column in dict.fromkeys(node.columns) if column not in dict(order)]
        top_rows(scalars, [*order, *ties], row_limit(scalars, node.limit) if node.limit else None)
        # Values are spelled after the sort, which then has only its keys to carry.
        query.close()
    columns = [scalars.column(value, name) for name, value in values.items()]
    query.put_off_store(query.names[column] for column in columns)
    select = query.finish(columns, list(values))
    sorts_texts = context.dialect.sorts_in_runs and any(key.value.type == TEXT for key in node.order)
    only_sorts = query.is_scanned and not select.find(exp.Join, exp.Group, exp.Window, exp.Limit)
    context.job.statements.append(WriteOutput(node.spec.name, select, sorts_texts and only_sorts))


def _written(node: Sink, columns: dict[str, Column]) -> list[tuple[str, Expression]]:
    if node.spec.format.written_as == "columns":
        return [(name, apply("positive zero", [Ref(column)])) for name, column in columns.items()]
    if node.spec.format.written_as == "fields":
        return [
            (name, Ref(column) if column.type.kind in _WRITTEN_NATIVELY else _as_text(column))
            for name, column in columns.items()
        ]
    if not node.spec.format.holds_json:
        return [("line", Ref(node.columns[0]))]
    parts: list[Expression] = [Literal("{", TEXT)]
    for name, column in columns.items():
        parts.append(Literal(f"{',' if len(parts) > 1 else ''}{format_json(name, TEXT)}:", TEXT))
        parts.append(apply("json", [Ref(column)]))
    return [("line", apply("line", [*parts, Literal("}", TEXT)]))]


def _as_text(column: Column) -> Expression:
    return Ref(column) if column.type == TEXT else apply("text", [Ref(column)])


def table_rows(context: Context, query: Query, node: Table, *, is_unique: bool) -> list[Column]:
    """Make the query give each different row of a table once, and return its key columns."""
    scalars = Scalars(context, query, node.origin)
    keys = [scalars.column(key, "key") for key in node.keys]
    for key in keys:
        keep_where(scalars, is_present(Ref(key)))
    if keys and not is_unique:
        group_by(query, [*keys, *node.columns])
    return keys


def check_table(context: Context, rows: Relation, keys: list[Column], node: Table) -> None:
    if keys and not node.columns:
        return
    query = context.query(rows)
    count = context.new_column("times", INT)
    group_by(query, keys, [Operands(context, query, Aggregate(node.origin, count, "count"))])
    scalars = Scalars(context, query, node.origin)
    keep_where(scalars, apply("!=", [Ref(count), Literal(1, INT)]))
    subject = f"{describe_origin(node.origin, 'dataset')}: the lookup table"
    if keys:
        parts = [Literal(f"{subject} holds ", TEXT), *shown_key(node.keys, keys)]
        ending = " more than once, with different values; use `join` to get a row for each"
    else:
        parts = [Literal(f"{subject} has ", TEXT), _as_text(count)]
        ending = " rows, but without `on` it must have exactly one"
    message = scalars.column(apply("concat", [*parts, Literal(ending, TEXT)]), "message")
    top_rows(scalars, [(message, False)], exp.Literal.number(1))
    select = query.finish([message], ["message"])
    context.job.statements.append(Refuse(select))
