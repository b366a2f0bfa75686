"""Translates a FROM clause into a graph of joins, and the fields that the rest of its query can name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.tools.importer import algebra
from foldc.tools.importer.queries.deferred import Deferred, Unnesting
from foldc.tools.importer.queries.expressions import Expressions
from foldc.tools.importer.queries.join_order import JoinGraph
from foldc.tools.importer.queries.joins import Joins, Tables
from foldc.tools.importer.queries.nodes import comments_in, own_comments
from foldc.tools.importer.queries.properties import free_columns
from foldc.tools.importer.queries.scopes import Context, ScopeField, TranslatedQuery
from foldc.tools.importer.queries.series import as_series
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.terms import call, constant, reference

# What `FromClause` reads for every kind of table, and hints, which change no rows.
_TABLE_PARTS = ("this", "alias", "joins", "laterals", "hints")


class FromClause:
    def __init__(self, context: Context, deferred: Deferred) -> None:
        self._context = context
        self._deferred = deferred
        self._joins = Joins(context, deferred)

    def translate(self, select: exp.Select) -> Tables:
        clause = select.args.get("from_")
        first = self._table(clause.this, []) if clause else Tables(JoinGraph([algebra.one_row()]))
        return self._followed(first.commented(own_comments(select, clause)), select, [])

    def _expressions(self, fields: Sequence[ScopeField]) -> Expressions:
        return Expressions(self._context, self._deferred, fields)

    def _followed(self, first: Tables, node: exp.Expr, before: list[ScopeField]) -> Tables:
        """With the joins and lateral views that hang on `node`. `before` is what a lateral one sees besides."""
        listed, current = Tables(), first
        views = list(node.args.get("laterals") or ())
        for join in node.args.get("joins") or ():
            # sqlglot keeps the two in separate lists.
            while views and _start(views[0]) < _start(join):
                current.extend(self._table(views.pop(0), [*before, *listed.fields, *current.fields]))
            refuse_other_parts(join, "this", "on", "using", "side", "kind", "method", "hint")
            right = self._table(join.this, [*before, *listed.fields, *current.fields])
            if any(part for name, part in join.args.items() if name != "this"):
                current = self._joins.join(current, right, join, [*before, *listed.fields])
            else:
                # A comma binds more loosely than any JOIN.
                listed.extend(current)
                current = right.commented(own_comments(join))
        listed.extend(current)
        for view in views:
            listed.extend(self._table(view, [*before, *listed.fields]))
        return listed

    def _table(self, node: exp.Expr, before: list[ScopeField]) -> Tables:
        source = node.this if isinstance(node, exp.Lateral | exp.Table) else node
        source = as_series(source) or source
        if isinstance(source, exp.Unnest | exp.Explode | exp.GenerateSeries):
            tables = self._unnest(node, source, before)
        elif isinstance(node, exp.Table):
            refuse_other_parts(node, *_TABLE_PARTS, "db", "catalog", "only")
            tables = self._named_table(node)
        elif isinstance(node, exp.Subquery) and _is_join(node.this):
            refuse_other_parts(node, *_TABLE_PARTS)
            tables = self._table(node.this, before)
            if node.alias:
                shown = [each for each in tables.fields if not each.is_hidden]
                tables.fields = self._aliased(shown, node, "")
        elif isinstance(source, exp.Subquery | exp.Values):
            tables = self._subquery(node, source, before)
        else:
            raise Refusal(node, "this is not supported as a table", "store its rows in a file, and name that")
        return self._followed(tables, node, before)

    def _named_table(self, node: exp.Table) -> Tables:
        is_name = isinstance(node.this, exp.Identifier)
        name = self._context.key(node.this) if is_name else ""
        if cte := None if node.db else self._context.ctes.get(name):
            result = cte()
        else:
            relation = self._context.catalog.relation(node)
            result = TranslatedQuery(relation, relation.columns, self._context.catalog.orders.get(relation, ()))
        tables = self._use(result, node, name, comments_in(node.this, node.args.get("alias")) + own_comments(node))
        if node.db and not node.alias:
            tables.fields = [replace(each, schema=self._context.key(node.args["db"])) for each in tables.fields]
        return tables

    def _subquery(self, node: exp.Expr, source: exp.Subquery | exp.Values, before: list[ScopeField]) -> Tables:
        if isinstance(node, exp.Lateral):
            refuse_other_parts(node, "this", "alias")
        is_lateral = isinstance(node, exp.Lateral) or self._context.is_duckdb
        context = self._expressions(before).inner_context() if is_lateral else self._context
        if isinstance(source, exp.Subquery):
            refuse_other_parts(source, *_TABLE_PARTS)
            result = context.translate(source.this).commented(own_comments(source))
        else:
            result = context.translate(source)
        aliased = node if node.args.get("alias") else source
        if aliased.alias:
            result = result.named(aliased.alias, self._context.column_names(aliased, len(result.columns)))
        tables = self._use(result, aliased, "", comments_in(aliased.args.get("alias")))
        (relation,) = tables.graph.tables
        outer = [reference(column) for column in free_columns(relation)]
        if self._deferred.needs(*outer).isdisjoint(self._deferred.needs(*(each.term for each in before))):
            return tables
        return self._joins.lateral(relation, tables.fields, node)

    def _use(self, result: TranslatedQuery, node: exp.Expr, name: str, comments: Sequence[str]) -> Tables:
        """One use of a table or query, with columns of its own."""
        use = result.renamed(self._context.column_names(node, len(result.columns)), node.alias).commented(comments)
        fields = [ScopeField(column.name, use.value_of(column)) for column in use.columns]
        return Tables(JoinGraph([use.relation]), self._aliased(fields, node, name), use.order)

    def _aliased(self, fields: Sequence[ScopeField], node: exp.Expr, table: str) -> list[ScopeField]:
        alias = node.args.get("alias")
        names = self._context.column_names(node, len(fields))
        names += [each.name for each in fields[len(names) :]]
        if self._context.is_duckdb:
            repeats = [[name.lower() for name in names[:index]].count(name.lower()) for index, name in enumerate(names)]
            names = [f"{name}_{count}" if count else name for name, count in zip(names, repeats, strict=True)]
        table = self._context.key(alias.this) if alias and alias.this else table
        return [ScopeField(name, each.term, table) for name, each in zip(names, fields, strict=True)]

    def _unnest(self, node: exp.Expr, source: exp.Expr, before: list[ScopeField]) -> Tables:
        expressions = self._expressions(before)
        aliased = node if node.args.get("alias") else source
        if node is not source:
            refuse_other_parts(node, *_TABLE_PARTS, "view", "outer", "ordinality")
        names = self._context.column_names(aliased, 2)
        if isinstance(source, exp.Explode):
            unnesting = expressions.unnesting(source, names, bool(node.args.get("outer")))
            fields = [ScopeField(column.name, reference(column)) for column in unnesting.columns]
        else:
            unnesting, fields = self._counted_items(node, source, names or [aliased.alias], expressions)
        expressions.per_row([unnesting.items], node, "FROM")
        return self._joins.lateral(unnesting, self._aliased(fields, aliased, ""), node)

    def _counted_items(
        self, node: exp.Expr, source: exp.Expr, names: Sequence[str], expressions: Expressions
    ) -> tuple[Unnesting, list[ScopeField]]:
        """An UNNEST or a series, with its ordinality if that is asked for."""
        items, default = source, "range" if source.args.get("is_end_exclusive") else "generate_series"
        if self._context.is_hive_or_spark:
            names = self._context.column_names(node, 1) or ["id"]
        if isinstance(source, exp.Unnest):
            refuse_other_parts(source, "expressions", "alias", "offset")
            if len(source.expressions) != 1:
                raise Refusal(source, "UNNEST can take only one list", "unnest the positions, and index each list")
            items, default = source.expressions[0], "unnest"
        ordinality = source.args.get("offset") or node.args.get("ordinality")
        unnesting = expressions.unnested(items, names[0] or default, "position" if ordinality else "", False)
        fields = [ScopeField(unnesting.item.name, reference(unnesting.item))]
        if unnesting.position:
            name = self._context.name(ordinality) if isinstance(ordinality, exp.Expr) else "ordinality"
            fields.append(ScopeField(name, call("+", reference(unnesting.position), constant(1))))
        return unnesting, fields


def _is_join(node: exp.Expr) -> bool:
    """Whether parentheses around it group tables, and hold no query."""
    return isinstance(node, exp.Table) or (
        isinstance(node, exp.Subquery | exp.Values) and bool(node.args.get("joins") or node.alias)
    )


def _start(node: exp.Expr) -> int:
    """Where its first name is in the text."""
    return min((int(name.meta.get("start", 0)) for name in node.find_all(exp.Identifier)), default=0)
