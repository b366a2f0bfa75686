"""Translates one SELECT: first its clauses to terms, and then those to relations, in the order that SQL runs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from foldc.plan.expressions import Column, Literal
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import is_constant
from foldc.tools.importer.queries.deferred import Deferred, Unnesting, WindowCall
from foldc.tools.importer.queries.expressions import Expressions, item_at
from foldc.tools.importer.queries.grouping import Grouping, GroupKeys
from foldc.tools.importer.queries.join_order import order_joins
from foldc.tools.importer.queries.nodes import comments_in
from foldc.tools.importer.queries.ordering import ORDER_PARTS, named_item, sort_clause, sort_keys, with_limit
from foldc.tools.importer.queries.properties import free_columns
from foldc.tools.importer.queries.scopes import Context, ScopeField, TranslatedQuery
from foldc.tools.importer.queries.select_list import translate_items
from foldc.tools.importer.queries.tables import FromClause
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Relation, Values
from foldc.tools.importer.terms import (
    SortTerm,
    Term,
    aggregate,
    call,
    columns_in,
    constant,
    is_window_call,
    new_column,
    parts,
    reference,
    substituted,
)
from foldc.tools.importer.values import settled

_PARTS = ("with_", "expressions", "distinct", "from_", "joins", "laterals", "where", "group", "having", "windows")
_BY_POSITION = ("row_number", "ntile", "previous", "next", "collect")


@dataclass(frozen=True)
class _Clauses:
    """The clauses that run after GROUP BY."""

    items: Sequence[ScopeField]
    having: Sequence[Term]
    qualify: Sequence[Term]
    distinct_on: Sequence[Term]
    order: Sequence[SortTerm]

    @property
    def output(self) -> list[Term]:
        """The terms that are computed for the rows that all the filters keep."""
        return [*(item.term for item in self.items), *self.distinct_on, *(key.value for key in self.order)]

    @property
    def terms(self) -> list[Term]:
        return [*self.having, *self.qualify, *self.output]

    def mapped(self, change: Callable[[Term], Term]) -> _Clauses:
        return _Clauses(
            [replace(item, term=change(item.term)) for item in self.items],
            list(map(change, self.having)),
            list(map(change, self.qualify)),
            list(map(change, self.distinct_on)),
            [key._replace(value=change(key.value)) for key in self.order],
        )


def translate_select(node: exp.Select, context: Context) -> TranslatedQuery:
    refuse_other_parts(node, *_PARTS, *ORDER_PARTS, "qualify", "hint")
    return with_limit(_Select(node, context).translate(), node, context)


class _Select:
    def __init__(self, node: exp.Select, context: Context) -> None:
        self._node = node
        self._context = context
        self._deferred = Deferred()
        self._tables = FromClause(context, self._deferred).translate(node)
        windows = {context.key(window.this): window for window in node.args.get("windows") or ()}
        self._columns = Expressions(context, self._deferred, self._tables.fields, windows=windows)
        if not node.expressions:
            raise Refusal(node, "a SELECT needs at least one column")
        self._items = translate_items(node.expressions, self._columns)
        self._with_aliases = replace(self._columns, aliases=self._items)
        # Those on the SELECT list, until a step that computes it takes them.
        self._comments = comments_in(*node.expressions)

    def translate(self) -> TranslatedQuery:
        node = self._node
        rows = self._rows()
        keys = self._group_keys()
        clauses = self._clauses(keys)
        # In DuckDB, a GROUP BY ALL that finds no key is as good as none.
        group = node.args.get("group")
        is_grouped = group and (keys.terms or group.expressions or not self._context.is_duckdb)
        if is_grouped or node.args.get("having") or self._columns.has_aggregate(*clauses.terms):
            rows, clauses = self._grouped(rows, keys, clauses)
        else:
            clauses = clauses.mapped(lambda term: substituted(term, self._deferred.merged_keys))
            clauses = self._in_order(clauses, self._tables.order)
        rows = self._deferred.filter(rows, clauses.having)
        if self._windows(clauses.output):
            rows = algebra.with_next_comments(rows, self._take_comments())
        rows = self._qualified(rows, clauses)
        return self._output(self._deferred.attach(rows, *clauses.output), clauses)

    def _take_comments(self) -> list[str]:
        comments, self._comments = self._comments, []
        return comments

    def _rows(self) -> Relation:
        """Those of FROM that WHERE keeps."""
        expressions = self._with_aliases if self._context.is_duckdb else self._columns
        where = self._node.args.get("where")
        conditions = expressions.conditions(where)
        expressions.per_row(conditions, where or self._node, "WHERE")
        self._tables.graph.conditions += conditions
        rows = order_joins(self._tables.graph, self._deferred, self._context.estimator)
        if not self._tables.graph.columns.isdisjoint(self._deferred.needs(*map(reference, free_columns(rows)))):
            problem = "a side of a full join cannot read the tables before it"
            raise Refusal(self._node.args["from_"], problem, "join those tables first, with CROSS JOIN")
        return rows

    def _group_keys(self) -> GroupKeys:
        def key(node: exp.Expr) -> Term:
            term = item_at(node, self._items) or self._with_aliases.value(node)
            self._columns.per_row([term], node, "GROUP BY")
            return settled(term)

        node = self._node.args.get("group")
        terms = [item.term for item in self._items] if node and node.args.get("all") else []
        implicit = [term for term in terms if self._deferred.needs(term) and not self._columns.has_aggregate(term)]
        self._columns.per_row(implicit, node or self._node, "GROUP BY ALL")
        return GroupKeys(node, key, implicit)

    def _clauses(self, keys: GroupKeys) -> _Clauses:
        node, context = self._node, self._context
        after_groups = replace(self._with_aliases, yields_to_alias=lambda column: column not in keys.terms)
        having = (self._columns if context.is_postgres else after_groups).conditions(node.args.get("having"))
        if context.dialect.name == "spark" and keys.terms and not all(keys.sets):
            # Spark gives no grand total for no rows.
            having.insert(0, call(">", aggregate("count"), constant(0)))
        qualify = self._with_aliases.conditions(node.args.get("qualify"))
        on = node.args["distinct"].args.get("on") if node.args.get("distinct") else None
        distinct_on = [
            named_item(key, self._items, context) or self._with_aliases.value(key)
            for key in (on.expressions if on else ())
        ]
        # Inside a sort key's expression, only Hive and Spark look at the SELECT list first.
        items_come_first = context.is_hive_or_spark
        order = sort_keys(node, self._items, replace(self._with_aliases, yields_to_alias=lambda _: items_come_first))
        return _Clauses(self._items, having, qualify, distinct_on, [key for key in order if not is_constant(key.value)])

    def _in_order(self, clauses: _Clauses, order: tuple[SortTerm, ...]) -> _Clauses:
        """With the order of the rows in FROM, wherever the SQL depends on an order and gives none."""
        for column, window in self._deferred.definitions.items():
            if isinstance(window, WindowCall) and not window.order and _goes_by_row(window.value):
                self._deferred.definitions[column] = replace(window, order=order)
        is_reduced = self._node.args.get("distinct") and not clauses.distinct_on
        return clauses if clauses.order or is_reduced else replace(clauses, order=order)

    def _grouped(self, rows: Relation, keys: GroupKeys, clauses: _Clauses) -> tuple[Relation, _Clauses]:
        grouping = Grouping(rows, self._tables.order, keys, clauses.items, self._deferred, self._node)
        grouping.compute_inside(clauses.items, is_filtered=bool(clauses.having or clauses.qualify))
        for condition in (*clauses.having, *clauses.qualify):
            self._deferred.note([grouping.over_groups(condition)], self._deferred.take_comments([condition]))
        clauses = clauses.mapped(grouping.over_groups)
        groups = grouping.reduce()
        needed = [*self._deferred.needs(*clauses.terms), *grouping.ungrouped()]
        self._refuse_any([column for column in needed if column in rows.columns and column not in groups.columns])
        return algebra.commented(groups, comments_in(self._node.args.get("group")) + self._take_comments()), clauses

    def _refuse_any(self, ungrouped: Sequence[Column]) -> None:
        for column in ungrouped:
            name = next((each.name for each in self._tables.fields if each.term.column == column), column.name)
            uses = (each for each in self._node.find_all(exp.Column) if each.name.lower() == name.lower())
            problem = f"`{name}` is neither a key of the GROUP BY nor inside an aggregate"
            raise Refusal(next(uses, self._node), problem, f"add it to the keys, or write min({name})")

    def _windows(self, terms: Sequence[Term]) -> list[Term]:
        """The columns of the window calls that the terms read."""
        definitions = self._deferred.definitions
        return [
            reference(each) for each in self._deferred.reached(*terms) if isinstance(definitions.get(each), WindowCall)
        ]

    def _qualified(self, rows: Relation, clauses: _Clauses) -> Relation:
        """With the values of all windows, which see the rows before QUALIFY drops any."""
        if clauses.qualify and (take := self._as_take(clauses)):
            window, count = take
            rows = self._deferred.attach(rows, *self._windows(clauses.output))
            rows = self._deferred.attach(rows, *window.keys, *(key.value for key in window.order))
            rows, keys = algebra.as_columns(rows, window.keys)
            first = algebra.first_rows(rows, keys, window.order, count)
            return algebra.commented(first, self._deferred.take_comments(clauses.qualify))
        if any(
            isinstance(each, Unnesting) for each in self._deferred.used(*clauses.qualify, *self._windows(clauses.terms))
        ):
            raise Refusal(self._node, "a window or QUALIFY cannot read an UNNEST of its own SELECT", "unnest in FROM")
        return self._deferred.filter(self._deferred.attach(rows, *self._windows(clauses.terms)), clauses.qualify)

    def _as_take(self, clauses: _Clauses) -> tuple[WindowCall, int] | None:
        """The window and count of a QUALIFY that only keeps the first rows of each key."""
        match clauses.qualify:
            case [Term("==" | "<=" as operator, (Term(leaf=Column() as rank), Term(leaf=Literal(int(count)))))]:
                window = self._deferred.definitions.get(rank)
                is_first = count == 1 or (operator == "<=" and count > 0)
                is_unused = rank not in self._deferred.reached(*clauses.output)
                if isinstance(window, WindowCall) and window.value == algebra.ROW_NUMBER and is_first and is_unused:
                    return window, count
        return None

    def _output(self, rows: Relation, clauses: _Clauses) -> TranslatedQuery:
        items = {new_column(item.name, settled(item.term).type): item.term for item in clauses.items}
        columns, terms = tuple(items), [settled(term) for term in items.values()]
        constants = {column: term for column, term in items.items() if self._can_change_type(term)}
        if isinstance(rows, Values) and all(map(is_constant, terms)):
            row = algebra.commented(Values((), columns, (tuple(terms),)), [*rows.comments, *self._comments])
            return TranslatedQuery(row, columns, constants=constants)
        outputs = {term: reference(column) for term, column in zip(terms, columns, strict=True) if columns_in(term)}
        order = [key._replace(value=substituted(key.value, outputs)) for key in clauses.order]
        hidden = [column for column in columns_in(*(key.value for key in order)) if column in rows.columns]
        rows, sources = self._distinct_values(rows, terms, clauses)
        if any(column not in rows.columns for column in hidden):
            raise Refusal(sort_clause(self._node) or self._node, "with DISTINCT, ORDER BY can only use the SELECT list")
        relation = algebra.projected(rows, (*sources, *hidden), (*columns, *hidden))
        return TranslatedQuery(relation, columns, tuple(order), constants=constants)

    def _can_change_type(self, term: Term) -> bool:
        """Only PostgreSQL lets a quoted literal leave its SELECT without a type."""
        return is_constant(term) and (term.type.kind != "text" or self._context.is_postgres)

    def _distinct_values(self, rows: Relation, terms: list[Term], clauses: _Clauses) -> tuple[Relation, list[Column]]:
        """A column for each item, in the rows that any DISTINCT keeps."""
        names = [item.name for item in clauses.items]
        if clauses.distinct_on:
            rows, keys = algebra.as_columns(rows, clauses.distinct_on)
            order = [key for key in clauses.order if key.value not in clauses.distinct_on]
            rows = algebra.first_rows(rows, keys, order, 1)
        rows = algebra.with_next_comments(rows, self._deferred.take_comments() + self._comments)
        if clauses.distinct_on or not self._node.args.get("distinct"):
            return algebra.as_columns(rows, terms, names)
        columns = {term: algebra.column_for(term, name, rows) for term, name in zip(terms, names, strict=True)}
        distinct = algebra.reduced(rows, [(column, term) for term, column in columns.items()])
        return distinct, [columns[term] for term in terms]


def _goes_by_row(value: Term) -> bool:
    """Whether a window call depends on the order of rows that tie."""
    calls = [part for part in parts(value) if is_window_call(part)]
    return any(each.function in _BY_POSITION or (each.clauses and each.clauses.frame) for each in calls)
