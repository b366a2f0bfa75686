"""Joins with a condition as SQL.

The matching pairs are found first: those with equal keys, less those that a range rules out, filtered by the condition
as any rows are. Rows with no match are then found by their numbers. Plain comparisons can be left to the engine.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from foldc.model.types import BOOL, INT
from foldc.plan.expressions import Call, Expression, Literal, Ref, can_fail
from foldc.plan.nodes import ConditionalJoin, Union
from foldc.plan.operations import apply
from foldc.plan.ranges import Range, conjuncts, ranges_of, side_of
from foldc.plan.steps import Aggregate
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.join_sides import Side, join_queries, sides_of
from foldc.targets.sql.names import function
from foldc.targets.sql.query import Query
from foldc.targets.sql.range_buckets import Line, is_point, line_for
from foldc.targets.sql.shuffles import Operands, group_by, lower_union
from foldc.targets.sql.statements import Choice, CreateView
from foldc.targets.sql.steps import keep_where

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "between")
# With no more right rows than this for any key, trying each pair is faster than looking for a range's buckets.
_FEW_ROWS = 64


def lower_conditional_join(context: Context, left: Query, right: Query, node: ConditionalJoin) -> Query:
    return _Joiner(context, node, *sides_of(context, left, right, node)).joined()


class _Joiner:
    def __init__(self, context: Context, node: ConditionalJoin, ours: Side, theirs: Side) -> None:
        self.context, self.node, self.ours, self.theirs = context, node, ours, theirs
        self.join = partial(join_queries, context, node)
        self.added = [column for column, _ in node.added]
        # The operands of the first test are computed for every pair of rows with equal keys.
        first = conjuncts(node.condition)[0]
        self.unguarded = first.arguments if isinstance(first, Call) else ()

    def scalars(self, query: Query) -> Scalars:
        return Scalars(self.context, query, self.node.origin)

    def joined(self) -> Query:
        lines = ((each, line_for(self.context, self.node, each, self.unguarded)) for each in ranges_of(self.node))
        ranged, line = next(((each, line) for each, line in lines if line), (None, None))
        if ranged and line and self.node.left_keys and self.context.dialect.can_choose:
            return self._as_the_keys_suggest(ranged, line)
        return self._joined(ranged, line)

    def _as_the_keys_suggest(self, ranged: Range, line: Line) -> Query:
        """Whether the keys alone leave few pairs shows only when the job runs."""
        context, node, statements = self.context, self.node, self.context.job.statements
        self.theirs.store(numbered=node.miss == "both")
        ways = [_Joiner(context, node, *sides) for sides in zip(self.ours.twice(), self.theirs.twice(), strict=True)]
        sizes, rows, most = self.theirs.open(), context.new_column("rows", INT), context.new_column("most", INT)
        group_by(sizes, self.theirs.keys, [Operands(context, sizes, Aggregate(node.origin, rows, "count"))])
        group_by(sizes, [], [Operands(context, sizes, Aggregate(node.origin, most, "max", Ref(rows)))])
        are_few = self.scalars(sizes).column(apply("<=", [Ref(most), Literal(_FEW_ROWS, INT)]), "are_few")
        test = sizes.finish([are_few], ["are_few"])
        name, start, arms, results = context.relations.new(node.origin.phase), len(statements), [], []
        for way, buckets in zip(ways, (None, line), strict=True):
            select, result = way._joined(ranged, buckets).finish_as(name, node.columns)
            arms.append([*statements[start:], CreateView(name, select)])
            del statements[start:]
            results.append(result)
        statements.append(Choice(test, *arms))
        return context.query(replace(results[0], is_delicate=any(result.is_delicate for result in results)))

    def _joined(self, ranged: Range | None, line: Line | None) -> Query:
        node, ours, theirs = self.node, self.ours, self.theirs
        if not line and all(map(self._is_plain, conjuncts(node.condition))):
            return self._by_the_engine()
        if node.miss != "drop":
            ours.store(numbered=True)
        if node.miss == "both":
            theirs.store(numbered=True)
        if ranged and line:
            pairs = self._in_range(ranged, line)
        else:
            pairs = self.join(ours.open(), theirs.open(), ours.keys, theirs.keys, theirs.columns)
        keep_where(self.scalars(pairs), node.condition)
        if node.miss == "drop":
            return pairs
        found = {"null": self.added, "both": [theirs.number]}.get(node.miss, [])
        rows = self.join(
            ours.open(), pairs, [ours.number], [ours.number], found, "null" if node.miss == "both" else node.miss
        )
        if node.miss != "both":
            return rows
        self.join(rows, theirs.open(), [theirs.number], [theirs.number], [*self.added, *theirs.keys], "both")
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
            if test != Literal(True, BOOL)
        ]
        taken = [] if node.miss in ("semi", "anti") else [*self.added, *self.theirs.keys]
        self.join(left, right, self.ours.keys, self.theirs.keys, taken, node.miss, tests)
        return self._with_keys_of_both(left) if node.miss == "both" else left

    def _with_keys_of_both(self, rows: Query) -> Query:
        pairs = zip(self.node.left_keys, self.theirs.keys, strict=True)
        for key, other in {key.column: other for key, other in pairs if isinstance(key, Ref)}.items():
            rows.ready(key, other)
            rows.define(key, function("coalesce", rows.read(key), rows.read(other)))
        return rows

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
        """The pairs in which one side starts in a bucket of the other's span. Of spans that start together, one half
        takes the pair and the other, `only_later`, leaves it."""
        sides = [(self.ours, ranged.left), (self.theirs, ranged.right)]
        (pointed, point), (spanned, span) = sides if left_starts else reversed(sides)
        spanned.store()

        def opened(side: Side, ends: Sequence[Expression]) -> Query:
            query, other = side.open(), self.theirs if side is self.ours else self.ours
            if any(map(line.computes, ends)):
                # What can fail is computed only for rows that are in some pair.
                self.join(query, other.open(), side.keys, other.keys, (), "semi")
                query.is_delicate = True
            return query

        widths, every_width = line.widths(opened(spanned, span), span)
        spans, points = opened(spanned, span), opened(pointed, point)
        span_bucket, span_start = line.buckets_of_span(spans, span)
        self.join(points, widths, (), (), [every_width])
        point_bucket, point_start = line.buckets_of_start(points, point, every_width)
        (left, our_bucket), (right, their_bucket) = [(points, point_bucket), (spans, span_bucket)][
            :: 1 if left_starts else -1
        ]
        taken = [*self.theirs.columns, span_start if left_starts else point_start]
        self.join(left, right, [*self.ours.keys, *our_bucket], [*self.theirs.keys, *their_bucket], taken)
        if only_later is not None:
            keep_where(self.scalars(left), apply(">" if only_later else ">=", [Ref(point_start), Ref(span_start)]))
        return left
