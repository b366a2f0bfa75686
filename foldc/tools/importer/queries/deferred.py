"""Columns that a term may read before any relation has them: the values of subqueries, windows and UNNEST.

A clause is translated to terms first. Once the rows that a term needs are there, `attach` adds the rest.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from foldc.model.types import BOOL
from foldc.plan.expressions import Column
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import TRUE, is_constant, negated, rejects_nulls
from foldc.tools.importer.queries.decorrelation import join_subquery, join_totals
from foldc.tools.importer.queries.properties import free_columns, main_table
from foldc.tools.importer.relations import Lookup, Miss, Reduce, Relation
from foldc.tools.importer.terms import SortTerm, Term, aggregate, call, columns_in, constant, new_column, reference
from foldc.tools.importer.writing.names import free_name


@dataclass(frozen=True)
class WindowCall:
    value: Term
    keys: tuple[Term, ...]
    order: tuple[SortTerm, ...]


@dataclass(frozen=True)
class Unnesting:
    items: Term
    item: Column
    position: Column | None
    keeps_empty: bool

    @property
    def columns(self) -> list[Column]:
        return [self.position, self.item] if self.position else [self.item]


@dataclass(frozen=True)
class Exists:
    """Whether a subquery has a row."""

    relation: Relation
    node: exp.Expr
    # True of an IN whose subquery is the same for all rows.
    is_plain: bool = False


@dataclass(frozen=True)
class OneRow:
    """The columns of a subquery with exactly one row. If it is correlated, it is a reduce without keys."""

    relation: Relation
    name: str
    node: exp.Expr
    # What must be true of that row, wherever the bool column `guard` is.
    check: Term | None = None
    guard: Term | None = None


Definition = Term | WindowCall | Unnesting | Exists | OneRow


def own_terms(definition: Definition) -> list[Term]:
    """Those that it computes from the rows of its SELECT."""
    match definition:
        case Term():
            return [definition]
        case WindowCall(value, keys, order):
            return [value, *keys, *(key.value for key in order)]
        case Unnesting():
            return [definition.items]
    return [definition.guard] if isinstance(definition, OneRow) and definition.guard else []


def _inputs(definition: Definition) -> list[Column]:
    outer = free_columns(definition.relation) if isinstance(definition, Exists | OneRow) else ()
    return [*outer, *columns_in(*own_terms(definition))]


class Deferred:
    """The deferred columns of one SELECT."""

    def __init__(self) -> None:
        self.definitions: dict[Column, Definition] = {}
        # The SQL's comments on conditions, until the step that tests each takes them.
        self._comments: dict[Term, list[str]] = {}
        # Terms that a full join has a column for.
        self.merged_keys: dict[Term, Term] = {}

    def define(self, column: Column, definition: Definition) -> Term:
        """Gives the column. Equal window calls share one."""
        if isinstance(definition, WindowCall):
            column = next((known for known, same in self.definitions.items() if same == definition), column)
        self.definitions[column] = definition
        return reference(column)

    def unused_name(self, wish: str) -> str:
        """One that no other deferred column has, so that both can be looked up without a rename."""
        return free_name((column.name for column in self.definitions), wish)

    def as_column(self, term: Term) -> Term:
        return term if term.column else self.define(new_column(algebra.name_for(term), term.type), term)

    def as_operand(self, term: Term) -> Term:
        """A value of this query as a subquery must see it: a column or a constant."""
        return term if is_constant(term) else self.as_column(term)

    def exists(self, definition: Exists) -> Term:
        return self.define(new_column(f"in_{main_table(definition.relation)}", BOOL), definition)

    def reached(self, *terms: Term) -> dict[Column, None]:
        """The columns that the terms read, even through deferred ones. Each comes after those that it needs."""

        def visit(columns: Iterable[Column]) -> Iterator[Column]:
            for column in columns:
                if column in self.definitions:
                    yield from visit(_inputs(self.definitions[column]))
                yield column

        return dict.fromkeys(visit(columns_in(*terms)))

    def needs(self, *terms: Term) -> set[Column]:
        """The columns that must be there before the terms can be attached."""
        return {column for column in self.reached(*terms) if column not in self.definitions}

    def used(self, *terms: Term) -> list[Definition]:
        return [self.definitions[column] for column in self.reached(*terms) if column in self.definitions]

    def attach(self, relation: Relation, *terms: Term) -> Relation:
        """With the deferred columns that the terms read."""
        return self._attach_all(relation, columns_in(*terms))

    def filter(self, relation: Relation, conditions: Sequence[Term]) -> Relation:
        for condition in conditions:
            comments = self.take_comments([condition])
            is_negated = condition.function == "not"
            tested = (negated(condition) if is_negated else condition).column
            if tested and isinstance(exists := self.definitions.get(tested), Exists):
                relation = self._attach_all(relation, _inputs(exists))
                miss: Miss = "anti" if is_negated else "semi"
                relation = join_subquery(relation, exists.relation, (), miss, exists.node, comments)
            else:
                relation = _dropping(self.attach(relation, condition), relation, condition)
                relation = algebra.commented(algebra.filtered(relation, [condition]), comments)
        return relation

    def explode(self, relation: Relation, unnesting: Unnesting) -> Relation:
        return _attached(self.attach(relation, unnesting.items), unnesting.item, unnesting)

    def note(self, conditions: Sequence[Term], comments: Sequence[str]) -> None:
        """Keeps comments for the first of these conditions."""
        self._comments.setdefault(conditions[0] if conditions else TRUE, []).extend(comments)

    def take_comments(self, conditions: Iterable[Term] | None = None) -> list[str]:
        """Those of these conditions, or else all that are left."""
        keys = list(self._comments if conditions is None else conditions)
        return [comment for condition in keys for comment in self._comments.pop(condition, ())]

    def _attach_all(self, relation: Relation, columns: Iterable[Column]) -> Relation:
        wanted = [column for column in columns if column in self.definitions]
        for column in wanted:
            if column in relation.columns:
                continue
            definition = self.definitions[column]
            if isinstance(definition, WindowCall):
                relation = self._attach_window(relation, definition, wanted)
            else:
                relation = _attached(self._attach_all(relation, _inputs(definition)), column, definition)
        return relation

    def _attach_window(self, relation: Relation, window: WindowCall, wanted: Sequence[Column]) -> Relation:
        """Computes all the wanted calls that have this one's keys and order."""
        calls = {
            column: other
            for column in wanted
            if isinstance(other := self.definitions[column], WindowCall)
            and (other.keys, other.order) == (window.keys, window.order)
            and column not in relation.columns
        }
        relation = self._attach_all(relation, [column for each in calls.values() for column in _inputs(each)])
        relation, keys = algebra.as_columns(relation, window.keys)
        return algebra.windowed(relation, keys, window.order, [(column, each.value) for column, each in calls.items()])


def _dropping(attached: Relation, rows: Relation, condition: Term) -> Relation:
    """With `else drop` on a new lookup, if the condition that follows would drop its misses anyway."""
    if isinstance(attached, Lookup) and attached.keys and attached is not rows:
        added = set(attached.columns) - set(attached.inputs[0].columns)
        return replace(attached, miss="drop") if rejects_nulls(condition, added) else attached
    return attached


def _attached(relation: Relation, column: Column, definition: Term | Unnesting | Exists | OneRow) -> Relation:
    match definition:
        case Term():
            return algebra.computed(relation, [(column, definition)])
        case Unnesting(items, item, position, keeps_empty):
            return algebra.exploded(relation, items, item, position, keeps_empty)
        case Exists(inner, node):
            found = call(">", aggregate("count"), constant(0))
            totals = algebra.reduced(inner, (), [(column, found)])
            return join_totals(relation, totals, f"{main_table(inner)}_matches", node)
        case OneRow(inner, name, node, check, guard):
            if isinstance(inner, Reduce) and any(each in relation.columns for each in free_columns(inner)):
                relation = join_totals(relation, inner, name, node)
            elif check and not guard:
                return algebra.looked_up(relation, algebra.named(algebra.asserted(inner, check), name))
            else:
                relation = algebra.looked_up(relation, algebra.named(inner, name))
            if check:
                return algebra.asserted(relation, call("or", negated(guard), check) if guard else check)
            return relation
