"""Joins with a condition as SQL.

The matching pairs are found first: those with equal keys, less those that a range rules out, filtered by the condition
as any rows are. Rows with no match are then found by their numbers. Plain comparisons can be left to the engine.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.model.types import INT
from foldc.plan.expressions import Call, Column, Expression, Ref, can_fail, columns_in
from foldc.plan.nodes import ConditionalJoin, Union
from foldc.plan.operations import apply
from foldc.plan.ranges import Range, conjuncts, ranges_of, side_of
from foldc.targets.sql.cells import Line, is_point, line_for
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.names import column, function, table
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.shuffles import lower_union
from foldc.targets.sql.statements import Store
from foldc.targets.sql.steps import keep_where
from foldc.targets.sql.values import call_sql, operand

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "between")
_KINDS = {
    "drop": {}, "null": {"side": "LEFT"}, "both": {"side": "FULL"}, "semi": {"kind": "SEMI"}, "anti": {"kind": "ANTI"},
}  # fmt: skip


class _Side:
    """One input, which can be opened only once unless it is stored."""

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

    def store(self, *, numbered: bool = False) -> None:
        if self._stored:
            return
        if numbered:
            self._query.after_outputs()
            is_spark = self._context.dialect.name == "spark"
            number = function("monotonically_increasing_id") if is_spark else exp.Window(this=function("row_number"))
            self._query.define(self.number, number)
            self.columns.append(self.number)
        name = self._context.relations.new(f"{self._node.origin.phase}_side")
        select, rows = self._query.finish_as(name, self.columns)
        self._context.job.statements.append(Store(name, select))
        self._stored = Relation(name, rows.names)

    def open(self) -> Query:
        return self._context.query(self._stored) if self._stored else self._query


def lower_conditional_join(context: Context, left: Query, right: Query, node: ConditionalJoin) -> Query:
    added = dict(node.added)
    # In a join of a dataset with itself, the right columns would have the ids of the left ones.
    right.names |= {ours: right.names[theirs] for ours, theirs in added.items()}
    right_keys = [Ref(context.new_column("key", key.type)) for key in node.right_keys]
    for own, key in zip(right_keys, node.right_keys, strict=True):
        Scalars(context, right, node.origin).define(own.column, key)
    carried = [each for each in (*node.columns, *columns_in(node.condition)) if each not in added]
    ours = _Side(context, node, left, node.left_keys, carried)
    theirs = _Side(context, node, right, right_keys, list(added))
    return _Joiner(context, node, ours, theirs).joined()


class _Joiner:
    def __init__(self, context: Context, node: ConditionalJoin, ours: _Side, theirs: _Side) -> None:
        self.context, self.node, self.ours, self.theirs = context, node, ours, theirs
        self.added = [column for column, _ in node.added]
        # The operands of the first test are computed for every pair of rows with equal keys.
        first = conjuncts(node.condition)[0]
        self.unguarded = first.arguments if isinstance(first, Call) else ()

    def scalars(self, query: Query) -> Scalars:
        return Scalars(self.context, query, self.node.origin)

    def joined(self) -> Query:
        node, ours, theirs = self.node, self.ours, self.theirs
        lines = ((each, line_for(self.context, node, each, self.unguarded)) for each in ranges_of(node))
        ranged, line = next(((each, line) for each, line in lines if line), (None, None))
        if not line and all(map(self._is_plain, conjuncts(node.condition))):
            return self._by_the_engine()
        if node.miss != "drop":
            ours.store(numbered=True)
        if node.miss == "both":
            theirs.store(numbered=True)
        if ranged and line:
            pairs = self._in_range(ranged, line)
        else:
            pairs = self._join(ours.open(), theirs.open(), ours.keys, theirs.keys, theirs.columns)
        keep_where(self.scalars(pairs), node.condition)
        if node.miss == "drop":
            return pairs
        found = {"null": self.added, "both": [theirs.number]}.get(node.miss, [])
        rows = self._join(
            ours.open(), pairs, [ours.number], [ours.number], found, "null" if node.miss == "both" else node.miss
        )
        if node.miss != "both":
            return rows
        self._join(rows, theirs.open(), [theirs.number], [theirs.number], [*self.added, *theirs.keys], "both")
        return self._with_keys_of_both(rows)

    def _is_plain(self, test: Expression) -> bool:
        is_comparison = isinstance(test, Call) and test.function.name in _COMPARISONS
        parts = test.arguments if isinstance(test, Call) and is_comparison else (test,)
        return not can_fail(test) and all(side_of(part, self.node) != "both" for part in parts)

    def _by_the_engine(self) -> Query:
        node, left, right = self.node, self.ours.open(), self.theirs.open()

        def as_column(part: Expression) -> Ref:
            return Ref(self.scalars(right if side_of(part, node) == "right" else left).fenced(part, "operand"))

        tests = [
            replace(test, arguments=tuple(map(as_column, test.arguments)))
            if isinstance(test, Call) and side_of(test, node) == "both"
            else as_column(test)
            for test in conjuncts(node.condition)
        ]
        taken = [] if node.miss in ("semi", "anti") else [*self.added, *self.theirs.keys]
        self._join(left, right, self.ours.keys, self.theirs.keys, taken, node.miss, tests)
        return self._with_keys_of_both(left) if node.miss == "both" else left

    def _with_keys_of_both(self, rows: Query) -> Query:
        pairs = zip(self.node.left_keys, self.theirs.keys, strict=True)
        for key, other in {key.column: other for key, other in pairs if isinstance(key, Ref)}.items():
            rows.ready(key, other)
            rows.define(key, function("coalesce", rows.read(key), rows.read(other)))
        return rows

    def _join(
        self,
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
        left.attach(rows)
        left.label, alias = self.node.origin.phase, self.context.relations.new("other")

        def sql(part: Expression) -> exp.Expression:
            if isinstance(part, Call):
                return operand(call_sql(part, list(map(sql, part.arguments)), self.context.dialect.name, ""))
            assert isinstance(part, Ref)
            return (
                column(rows.names[part.column], alias)
                if part.column in tested
                else left.read(part.column, qualified=True)
            )

        equal = [
            exp.EQ(this=left.read(key, qualified=True), expression=column(rows.names[other], alias))
            for key, other in zip(our_keys, their_keys, strict=True)
        ]
        condition = exp.and_(*equal, *map(sql, tests), copy=False) if equal or tests else exp.true()
        left.select.join = exp.Join(this=table(rows.name, alias), on=condition, **_KINDS[miss])
        for each in taken:
            left.define(each, column(rows.names[each], alias))
        left.close()
        return left

    def _in_range(self, ranged: Range, line: Line) -> Query:
        """Two spans meet if one starts inside the other. A point has no inside."""
        sides = [(self.ours, ranged.left), (self.theirs, ranged.right)]
        if any(line.computes(end) for _, span in sides for end in span):
            for side, _ in sides:
                side.store()
        if is_point(ranged.left, line) or is_point(ranged.right, line):
            return self._starting_inside(ranged, line, left_starts=is_point(ranged.left, line), only_later=None)
        for side, _ in sides:
            side.store()
        halves = [self._starting_inside(ranged, line, left_starts=each, only_later=not each) for each in (True, False)]
        columns = (*self.ours.columns, *self.theirs.columns)
        merged = tuple((each, (Ref(each), Ref(each))) for each in columns)
        return lower_union(
            self.context, halves, Union(id=0, origin=self.node.origin, inputs=(), columns=columns, merged=merged)
        )

    def _starting_inside(self, ranged: Range, line: Line, *, left_starts: bool, only_later: bool | None) -> Query:
        """The pairs in which one side starts in a cell of the other's span. Of spans that start together, one half
        takes the pair and the other, `only_later`, leaves it."""
        sides = [(self.ours, ranged.left), (self.theirs, ranged.right)]
        (pointed, point), (spanned, span) = sides if left_starts else reversed(sides)
        spanned.store()

        def opened(side: _Side, ends: Sequence[Expression]) -> Query:
            query, other = side.open(), self.theirs if side is self.ours else self.ours
            if any(map(line.computes, ends)):
                # What can fail is computed only for rows that are in some pair.
                self._join(query, other.open(), side.keys, other.keys, (), "semi")
                query.is_delicate = True
            return query

        widths, every_width = line.widths(opened(spanned, span), span)
        spans, points = opened(spanned, span), opened(pointed, point)
        span_cell, span_start = line.cells_of_span(spans, span)
        self._join(points, widths, (), (), [every_width])
        point_cell, point_start = line.cells_of_start(points, point, every_width)
        (left, our_cell), (right, their_cell) = [(points, point_cell), (spans, span_cell)][:: 1 if left_starts else -1]
        taken = [*self.theirs.columns, span_start if left_starts else point_start]
        self._join(left, right, [*self.ours.keys, *our_cell], [*self.theirs.keys, *their_cell], taken)
        if only_later is not None:
            keep_where(self.scalars(left), apply(">" if only_later else ">=", [Ref(point_start), Ref(span_start)]))
        return left
