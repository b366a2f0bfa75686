"""The two inputs of a join with a condition, and joining one query to another."""

from collections.abc import Sequence
from copy import copy

from foldc.model.types import INT
from foldc.plan.expressions import Column, Expression, Ref, columns_in
from foldc.plan.nodes import ConditionalJoin
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.joins import OpenJoin
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.statements import CreateTable, CreateView


class Side:
    """One input, which can be opened only once unless it is materialized."""

    def __init__(
        self,
        context: Context,
        node: ConditionalJoin,
        query: Query,
        keys: Sequence[Expression],
        columns: Sequence[Column],
    ) -> None:
        self._context, self._node, self._query = context, node, query
        self._stored: Relation | None = None
        self.keys = [Scalars(context, query, node.origin).fenced(key, "key") for key in keys]
        self.columns = list(dict.fromkeys([*columns, *self.keys]))
        self.number = context.new_column("row_number", INT)

    def store(self, *, numbered: bool = False, as_view: bool = False) -> None:
        if self._stored:
            return
        if numbered:
            self._query.after_outputs()
            self._query.define(self.number, self._context.dialect.row_id())
            self.columns.append(self.number)
        name = self._context.relations.new(f"{self._node.origin.phase}_side")
        select, rows = self._query.finish_as(name, self.columns)
        job = self._context.job
        cause = job.temporary("for one side of the join, which is read more than once")
        job.statements.append(CreateView(name, select) if as_view else CreateTable(name, select, cause))
        self._stored = Relation(name, rows.names)

    def open(self) -> Query:
        return self._context.query(self._stored) if self._stored else self._query

    def twice(self) -> tuple["Side", "Side"]:
        """For two ways to go on, of which only one will run."""
        sides = copy(self), copy(self)
        rows = self._stored or self._query.as_relation(self.columns)
        for side in sides:
            side.columns, side._query = list(self.columns), self._context.query(rows)
        return sides


def sides_of(context: Context, left: Query, right: Query, node: ConditionalJoin) -> tuple[Side, Side]:
    added = dict(node.added)
    # In a join of a dataset with itself, the right columns would have the ids of the left ones.
    right.names |= {ours: right.names[theirs] for ours, theirs in added.items()}
    right_keys = [Ref(context.new_column("key", key.type)) for key in node.right_keys]
    for own, key in zip(right_keys, node.right_keys, strict=True):
        Scalars(context, right, node.origin).define(own.column, key)
    carried = [each for each in (*node.columns, *columns_in(node.condition)) if each not in added]
    ours = Side(context, node, left, node.left_keys, carried)
    theirs = Side(context, node, right, right_keys, list(added))
    return ours, theirs


def join_queries(
    context: Context,
    node: ConditionalJoin,
    left: Query,
    right: Query,
    our_keys: Sequence[Column],
    their_keys: Sequence[Column],
    taken: Sequence[Column],
    miss: str = "drop",
    tests: Sequence[Expression] = (),
) -> Query:
    """Join `right` to `left`, which gains the `taken` columns."""
    tested = [each for each in columns_in(*tests) if each not in left.names]
    rows = right.as_relation([*their_keys, *taken, *tested])
    join = OpenJoin(context, left, rows, node.origin)
    clause = join.on(our_keys, their_keys, miss, tests)
    if tests and node.as_of:
        clause.set("method", "ASOF")
    join.add(zip(taken, taken, strict=True))
    left.close()
    return left
