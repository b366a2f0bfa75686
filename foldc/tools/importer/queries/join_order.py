"""Puts the tables and conditions of a FROM and its WHERE in an order that is good to run.

The chain starts from the largest table, and takes next whichever join leaves the fewest rows. A filter stands next to
its table, unless it can fail: then it waits for the joins, which may keep it from the rows that it would fail on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from math import prod

from foldc.plan.expressions import Column
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import can_fail, conjuncts, implied, key_pair, reads_only
from foldc.tools.importer.queries.deferred import Deferred, Exists, OneRow
from foldc.tools.importer.queries.estimates import Estimator
from foldc.tools.importer.queries.properties import free_columns, has_one_row
from foldc.tools.importer.relations import Relation
from foldc.tools.importer.terms import Term

_RANGES = ("<", "<=", ">", ">=", "between")
# A text may be a category, and a join on one can multiply the rows, so it is not taken for a unique key.
_VALUES_OF_A_TEXT = 100


@dataclass(frozen=True)
class DependentJoin:
    """An outer, semi or lateral join, or an explode. It can come at any point after the columns that it needs."""

    needs: Collection[Column]
    columns: Sequence[Column]
    apply: Callable[[Relation], Relation]


@dataclass
class JoinGraph:
    """Tables that can be joined in any order, and the conditions that the result must meet."""

    tables: list[Relation] = field(default_factory=list)
    dependents: list[DependentJoin] = field(default_factory=list)
    conditions: list[Term] = field(default_factory=list)

    def extend(self, other: JoinGraph) -> None:
        self.tables += other.tables
        self.dependents += other.dependents
        self.conditions += other.conditions

    @property
    def columns(self) -> set[Column]:
        own = [table.columns for table in self.tables] + [tuple(each.columns) for each in self.dependents]
        return {column for columns in own for column in columns}


def order_joins(graph: JoinGraph, deferred: Deferred, estimator: Estimator) -> Relation:
    return _JoinOrder(graph, deferred, estimator).chain()


class _JoinOrder:
    def __init__(self, graph: JoinGraph, deferred: Deferred, estimator: Estimator) -> None:
        self._deferred = deferred
        self._size = estimator.size
        self._columns = graph.columns
        self._dependents = list(graph.dependents)
        self._needs = {condition: deferred.needs(condition) for condition in graph.conditions}
        # Those that no step tests yet.
        self._conditions = list(self._needs)
        self._tables = [self._with_own_filters(table) for table in graph.tables] or [algebra.one_row()]
        self._distinct = self._distinct_keys()

    def chain(self) -> Relation:
        rows = max(self._tables, key=lambda table: self._size(table).rows)
        self._tables.remove(rows)
        while self._tables or self._dependents:
            rows = self._next_join(rows)
            rows = self._deferred.filter(rows, self._take(self._early(rows.columns)))
        return self._deferred.filter(rows, sorted(self._conditions, key=can_fail))

    def _take(self, conditions: list[Term]) -> list[Term]:
        self._conditions = [each for each in self._conditions if each not in conditions]
        return conditions

    def _ready(self, columns: Collection[Column]) -> list[Term]:
        present = set(columns)
        return [each for each in self._conditions if self._needs[each] and self._needs[each] <= present]

    def _early(self, columns: Collection[Column]) -> list[Term]:
        """The conditions to test as soon as these columns are there."""
        return [each for each in self._ready(columns) if not can_fail(each) and not self._is_costly(each)]

    def _is_costly(self, condition: Term) -> bool:
        """Whether it has a subquery that depends on the row."""
        return any(
            (isinstance(each, Exists) and not each.is_plain)
            or (isinstance(each, OneRow) and free_columns(each.relation))
            for each in self._deferred.used(condition)
        )

    def _with_own_filters(self, table: Relation) -> Relation:
        def is_own(condition: Term) -> bool:
            return reads_only(condition, table.columns) and not can_fail(condition)

        own = self._take(self._early(table.columns))
        if len(self._columns) == len(table.columns):
            return self._deferred.filter(table, own)
        derived = [part for each in self._conditions if (found := implied(each, is_own)) for part in conjuncts(found)]
        return self._deferred.filter(table, list(dict.fromkeys(own + derived)))

    def _distinct_keys(self) -> dict[Column, float]:
        """How many values each column may have: no more than any table with a column that it must equal has rows."""
        counts = {column: self._size(table).unfiltered for table in self._tables for column in table.columns}
        texts = [column for column in counts if column.type.kind in ("text", "bool")]
        counts |= {column: min(counts[column], _VALUES_OF_A_TEXT) for column in texts}
        equal = [self._needs[each] & counts.keys() for each in self._conditions if each.function == "=="]
        for _ in self._tables:
            for columns in equal:
                counts |= dict.fromkeys(columns, min((counts[column] for column in columns), default=0))
        return counts

    def _keys(self, rows: Relation, table: Relation) -> list[Term]:
        return [each for each in self._conditions if key_pair(each, rows.columns, table.columns)]

    def _growth(self, rows: Relation, table: Relation) -> float:
        """The rows that the join is likely to give for each that it takes."""
        size = self._size(table)
        columns = {column for key in self._keys(rows, table) for column in self._needs[key] if column in table.columns}
        return size.rows / min(prod(self._distinct[column] for column in columns), size.unfiltered)

    def _next_join(self, rows: Relation) -> Relation:
        keyed = [table for table in self._tables if self._keys(rows, table) or has_one_row(table)]
        if not keyed:
            for dependent in self._dependents:
                if all(column in rows.columns for column in dependent.needs if column in self._columns):
                    self._dependents.remove(dependent)
                    return dependent.apply(rows)
        waiting = self._ready(rows.columns)
        related = [table for table in self._tables if self._ready((*rows.columns, *table.columns)) != waiting]
        table = min(keyed or related or self._tables, key=lambda table: self._growth(rows, table))
        self._tables.remove(table)
        if has_one_row(table):
            return algebra.looked_up(rows, table)
        conditions = self._take(self._join_conditions(rows, table))
        return algebra.joined(rows, table, conditions, "drop", comments=self._deferred.take_comments(conditions))

    def _join_conditions(self, rows: Relation, table: Relation) -> list[Term]:
        """The keys. Other conditions are filters after the join, unless they can spare it from trying every pair."""
        keys = self._keys(rows, table)
        ready = [each for each in self._ready((*rows.columns, *table.columns)) if not self._deferred.used(each)]
        is_last = not self._tables and not self._dependents and len(ready) == len(self._conditions)
        if keys and not is_last:
            ready = [each for each in ready if each in keys or not can_fail(each)]
        between = [each for each in ready if not self._needs[each] <= set(rows.columns)]
        between = [each for each in between if not self._needs[each] <= set(table.columns)]
        spares_pairs = any(each.function in _RANGES for each in between) if keys else bool(between)
        return ready if spares_pairs else keys
