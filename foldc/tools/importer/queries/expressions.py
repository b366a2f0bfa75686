"""Translates the expressions of one SELECT, answering for all that `values` cannot know by itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from foldc.model.types import INT
from foldc.tools.importer.algebra import name_for
from foldc.tools.importer.conditions import conjuncts, is_constant
from foldc.tools.importer.queries.deferred import Deferred, Unnesting, WindowCall, own_terms
from foldc.tools.importer.queries.nodes import comments_in, own_comments, without_parentheses
from foldc.tools.importer.queries.scopes import Context, ScopeField, unknown_column
from foldc.tools.importer.queries.series import translate_series
from foldc.tools.importer.queries.subqueries import Subqueries
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.terms import SortTerm, Term, constant, is_aggregate, new_column, parts, reference
from foldc.tools.importer.values import (
    grouping_number,
    is_aggregate_call,
    translate_condition,
    translate_order,
    translate_value,
    translate_window,
)


@dataclass(frozen=True)
class Expressions:
    """The names that one clause sees. Its terms are over the columns of FROM, and may hold aggregates."""

    context: Context
    deferred: Deferred
    fields: Sequence[ScopeField]
    # The items of the SELECT list that the clause may name.
    aliases: Sequence[ScopeField] = ()
    # Whether an alias hides this column, outside of aggregates.
    yields_to_alias: Callable[[Term], bool] = lambda column: False
    windows: Mapping[str, exp.Window] = field(default_factory=dict)

    def value(self, node: exp.Expr) -> Term:
        return translate_value(node, self.context.dialect, self._resolve)

    def order(self, node: exp.Ordered, value: Term | None = None) -> SortTerm:
        """A sort key. `value` is given if it is an item of the SELECT list."""
        return translate_order(node, self.context.dialect, self._resolve if value is None else lambda _: value)

    def conditions(self, clause: exp.Expr | None, node: exp.Expr | None = None) -> list[Term]:
        """The conjuncts of a clause such as WHERE, or of `node` inside it."""
        if clause is None:
            return []
        found = []
        comments = own_comments(clause)
        pending = [node or clause.this]
        while pending:
            part = pending.pop()
            if isinstance(part, exp.Paren | exp.And):
                comments += own_comments(part)
                pending += reversed(list(part.iter_expressions()))
                continue
            terms = conjuncts(translate_condition(part, self.context.dialect, self._resolve))
            self.deferred.note(terms, comments + comments_in(part))
            comments = []
            found += terms
        return found

    def per_row(self, terms: Sequence[Term], node: exp.Expr, clause: str) -> None:
        """Refuses terms that need more than the row at hand."""
        if self.has_aggregate(*terms) or any(
            isinstance(each, WindowCall | Unnesting) for each in self.deferred.used(*terms)
        ):
            raise Refusal(node, f"{clause} cannot hold an aggregate, a window or UNNEST", "compute it in a subquery")

    def has_aggregate(self, *terms: Term) -> bool:
        hidden = [term for definition in self.deferred.used(*terms) for term in own_terms(definition)]
        return any(is_aggregate(part) or part.function == "grouping" for part in parts(*terms, *hidden))

    def inner_context(self) -> Context:
        """What a subquery in this clause sees."""

        def outer(node: exp.Column) -> Term | None:
            term = self._find(node)
            return self.context.outer(node) if term is None else self.deferred.as_operand(term)

        return replace(self.context, outer=outer)

    def unnesting(self, node: exp.Expr, names: Sequence[str] = (), keeps_empty: bool = False) -> Unnesting:
        """An `explode`, `posexplode` or their outer forms. `names` are for the position, if any, and the item."""
        refuse_other_parts(node, "this")
        has_position = isinstance(node, exp.Posexplode)
        defaults = ("pos", "col") if has_position else ("col" if self.context.is_hive_or_spark else "unnest",)
        if names and len(names) != len(defaults):
            raise Refusal(node, f"this gives {len(defaults)} columns, but {len(names)} are named")
        *position, item = names or defaults
        return self.unnested(node.this, item, "".join(position), keeps_empty or isinstance(node, exp.ExplodeOuter))

    def unnested(self, node: exp.Expr, item: str, position: str, keeps_empty: bool) -> Unnesting:
        items = translate_series(node, self.value) if isinstance(node, exp.GenerateSeries) else self.value(node)
        if items.type.item is None:
            raise Refusal(node, f"only a list can be unnested, and this is {items.type}")
        counter = new_column(position, INT) if position else None
        return Unnesting(items, new_column(item, items.type.item), counter, keeps_empty)

    def defer_unnesting(self, unnesting: Unnesting, node: exp.Expr) -> list[ScopeField]:
        """For one in the SELECT list."""
        if any(isinstance(each, Unnesting) for each in self.deferred.definitions.values()):
            raise Refusal(node, "a SELECT can unnest only one list", "unnest the positions, and index each list")
        self.deferred.definitions |= dict.fromkeys(unnesting.columns, unnesting)
        return [ScopeField(column.name, reference(column)) for column in unnesting.columns]

    def _resolve(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Column() if node.name.lower() == "grouping__id" and self.context.is_hive_or_spark:
                return self._grouping(node)
            case exp.Column() if not node.is_star:
                return self._column(node)
            case exp.Window():
                return self._window(node)
            case exp.Grouping() | exp.GroupingId():
                return self._grouping(node)
            case exp.Explode() if not isinstance(node, exp.Posexplode):
                return self.defer_unnesting(self.unnesting(node), node)[0].term
            case exp.ExplodingGenerateSeries():
                return self.defer_unnesting(self.unnested(node, "generate_series", "", False), node)[0].term
            case exp.GenerateSeries():
                return translate_series(node, self.value)
            case exp.Query() | exp.Predicate() | exp.Anonymous():
                return Subqueries(self.inner_context(), self.deferred, self.value).translate(node)
        return None

    def _column(self, node: exp.Column) -> Term:
        refuse_other_parts(node, "this", "table", "db", "catalog")
        if term := self._find(node):
            return term
        term = self.context.outer(node)
        if term is None:
            raise unknown_column(node, [*self.fields, *self.aliases])
        call = _enclosing_aggregate(node)
        if call and not any(self._find(each) for each in call.find_all(exp.Column)):
            raise Refusal(call, "this aggregate belongs to the outer query", "compute it there, in a subquery of FROM")
        return term

    def _find(self, node: exp.Column) -> Term | None:
        column = self.context.find(node, self.fields)
        aliases = [] if node.table else self.context.called(node.this, self.aliases)
        if aliases and (column is None or (self.yields_to_alias(column) and not _enclosing_aggregate(node))):
            return aliases[-1].term
        return column

    def _grouping(self, node: exp.Expr) -> Term:
        """Without arguments, it is of all the keys."""
        if node.expressions:
            return grouping_number([self.value(key) for key in node.expressions])
        select = node.parent_select
        group = select and select.args.get("group")
        if not group or node.find_ancestor(exp.Group) is group:
            raise Refusal(node, "this can only be computed from the groups of a GROUP BY")
        return grouping_number(list(dict.fromkeys(map(self.value, _keys_in(group)))))

    def _window(self, node: exp.Window) -> Term:
        node = self._spelled_out(node)
        value = translate_window(node, self.context.dialect, self._resolve)
        keys = [self.value(key) for key in node.args.get("partition_by") or ()]
        order = [self.order(key) for key in node.args["order"].expressions] if node.args.get("order") else []
        # The language takes no constant for a sort key, but a rank needs one even if all rows tie.
        varying = [key for key in order if not is_constant(key.value)]
        order = varying or [SortTerm(self.deferred.as_column(constant(0))) for _ in order[:1]]
        window = WindowCall(value, tuple(key for key in keys if not is_constant(key)), tuple(order))
        return self.deferred.define(new_column(name_for(value), value.type), window)

    def _spelled_out(self, node: exp.Window) -> exp.Window:
        """With the parts of the named window that it builds on."""
        unused = dict(self.windows)
        while name := node.args.get("alias"):
            base = unused.pop(self.context.key(name), None)
            if base is None:
                raise Refusal(name, f"there is no window named `{name.name}`")
            parent, node = node.parent, node.copy()
            node.parent = parent
            for part, inherited in base.copy().args.items():
                if part == "alias" or not node.args.get(part):
                    node.set(part, inherited)
            if not base.args.get("alias"):
                node.set("alias", None)
        return node


def _keys_in(node: exp.Expr) -> list[exp.Expr]:
    if not isinstance(node, exp.Group | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
        return [node]
    return [key for element in node.expressions or node.iter_expressions() for key in _keys_in(element)]


def _enclosing_aggregate(node: exp.Expr) -> exp.Expr | None:
    """The aggregate of a group that the node is an argument of, in its own query."""
    while node.parent and not isinstance(node.parent, exp.Query):
        node = node.parent
        is_call = is_aggregate_call(node) or isinstance(node, exp.Filter | exp.WithinGroup)
        if is_call and not isinstance(node, exp.Grouping):
            whole = node
            while isinstance(whole.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls) and whole.arg_key == "this":
                whole = whole.parent
            if not (isinstance(whole.parent, exp.Window) and whole.arg_key == "this"):
                return whole
    return None


def item_at(node: exp.Expr, items: Sequence[ScopeField]) -> Term | None:
    """The item of the SELECT list that a number in GROUP BY or ORDER BY stands for."""
    node = without_parentheses(node)
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= len(items):
        raise Refusal(node, f"the SELECT list has no item {node.name}")
    return items[int(node.name) - 1].term
