"""The rows into and out of each line, from the operators that were charged to it.

DuckDB merges and reorders operators, and lets some skip rows. So a line has a count only if the operators up to some
point did all the work up to that line, and no other.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from foldc.api.profiling.lines import PlanLine, PlanLines
from foldc.plan.nodes import ConditionalJoin, Join, Node, Reduce, Source, Table
from foldc.plan.steps import Aggregate
from foldc.planner.physical import PushdownSource
from foldc.runtime.engines.duckdb.profiling import Operator, Profile

# These keep every row of their first side, so they give its scan no filter.
_OUTER_JOINS = ("LEFT", "FULL", "MARK", "ANTI", "SINGLE")


class InAndOut(NamedTuple):
    # None if no operator tells.
    rows_in: int | None
    rows_out: int | None


class _Point(NamedTuple):
    """The rows at some point of the plan, and the operators that last changed them."""

    rows: int | None
    operators: frozenset[Operator]


class RowCounts:
    def __init__(self, lines: PlanLines, profile: Profile, stored_rows: Mapping[int, int]) -> None:
        """Some rows are known without an operator: those of inputs, and by node those that were stored."""
        self.of_lines: dict[PlanLine, InAndOut] = {}
        self.of_nodes: dict[int, InAndOut] = {}
        self._lines, self._profile = lines, profile
        self._owners: dict[Operator, set[PlanLine]] = {}
        for line in lines.all:
            for operator in line.operators:
                self._owners.setdefault(operator, set()).add(line)
        self._cut_short = {each for operator in profile.operators() for each in self._cut_short_by(operator)}
        # The lines that may drop rows, and have no operator. A table drops those with null keys.
        self._unplaced = [
            each for each in lines.all if (each.changes_rows or isinstance(each.node, Table)) and not each.operators
        ]
        points: dict[int, _Point] = {}
        for node in lines.plan.nodes:
            taken = [points[each] for each in node.inputs]
            rows = profile.input_rows.get(node.spec.name) if isinstance(node, Source) else _sum(taken)
            point = _Point(rows, frozenset(operator for each in taken for operator in each.operators))
            for line in lines.of[node.id]:
                rows_in = rows if isinstance(node, Reduce) and line.has(Aggregate) else point.rows
                point = self._after(line, point)
                self.of_lines[line] = InAndOut(rows_in, point.rows)
            if node.id in stored_rows:
                point = _Point(stored_rows[node.id], frozenset())
                self.of_lines[line] = self.of_lines[line]._replace(rows_out=point.rows)
            points[node.id], self.of_nodes[node.id] = point, InAndOut(rows, point.rows)

    def _after(self, line: PlanLine, before: _Point) -> _Point:
        if not (_regroups(line.node, before) if line.is_heading else line.changes_rows):
            return before
        if not line.operators:
            # A reduce without keys gives a row even for none.
            return before._replace(rows=0 if before.rows == 0 and not line.is_heading else None)
        # The line may have run ahead of earlier ones. There are several if it was copied into each side of a union.
        done = {
            *line.operators,
            *(each for each in before.operators if not _beneath([each]).isdisjoint(line.operators)),
        }
        last = frozenset(done - _beneath(done))
        return _Point(sum(each.rows for each in last) if self._end_with(last, line) else None, last)

    def _end_with(self, operators: frozenset[Operator], line: PlanLine) -> bool:
        """Whether their rows are just those that the plan has after the line."""
        done, earlier = operators | _beneath(operators), self._lines.leading_to(line)
        if not operators.isdisjoint(self._cut_short) or self._are_copies(operators) or _is_narrowed(line):
            return False
        if any(owner.changes_rows and owner not in earlier for each in done for owner in self._owners.get(each, ())):
            return False
        # A stray filter may be that of a later line.
        return not (
            any(map(self._is_stray, done)) and any(line in self._lines.leading_to(each) for each in self._unplaced)
        )

    def _are_copies(self, operators: frozenset[Operator]) -> bool:
        """The engine may compute a window by joining its rows to their own aggregates."""
        joins = (each for each in self._profile.operators() if each.is_join)
        return len(operators) > 1 and any(all(operators & set(side.walk()) for side in each.children) for each in joins)

    def _is_stray(self, operator: Operator) -> bool:
        """Whether it filters rows for no line that is known."""
        return operator.is_filter and not any(each.changes_rows for each in self._owners.get(operator, ()))

    def skips_rows(self, scan: Operator) -> bool:
        """Whether a later join or top-N told it, as they ran, which rows to leave out, and there may have been some."""
        if not (scan.text("Dynamic Filters") or _serves_top_n(scan)):
            return False
        if stored := self._profile.read_by(scan):
            return scan.rows != stored.rows
        sources = (each.node for each in self._owners.get(scan, ()) if isinstance(each.node, Source))
        return all(scan.rows != self._profile.input_rows.get(source.spec.name) for source in sources)

    def _cut_short_by(self, operator: Operator) -> Iterator[Operator]:
        """The operators beneath it that left out rows for which it had no use."""
        if operator.type.endswith("LIMIT") or (operator.is_join and not operator.children[-1].rows):
            yield from operator.children[0].walk()
        elif operator.type == "TOP_N":
            yield from _above(operator.children[0], _serves_top_n, through_builds=False)
        elif operator.is_join:
            if operator.text("Join Type") not in _OUTER_JOINS:
                yield from _above(operator.children[0], self.skips_rows, through_builds=False)
            # The range of one side's keys may become a filter in the other's scan.
            for side in operator.children:
                yield from _above(side, lambda each: not each.children and self._is_stray(each), through_builds=True)


def _is_narrowed(line: PlanLine) -> bool:
    """Whether it is an outer join that leaves out rows without a match, since a later line would drop them."""
    miss = line.node.miss if isinstance(line.node, Join | ConditionalJoin) else ""
    narrower = {"null": ("INNER",), "both": ("INNER", "LEFT", "RIGHT")}.get(miss, ())
    return any(each.text("Join Type") in narrower for each in line.operators)


def _serves_top_n(scan: Operator) -> bool:
    return "Dynamic Filter" in scan.text("Filters", "Dynamic Filters")


def _sum(points: Iterable[_Point]) -> int | None:
    counts = [each.rows for each in points]
    return None if None in counts else sum(filter(None, counts))


def _beneath(operators: Iterable[Operator]) -> set[Operator]:
    return {each for operator in operators for child in operator.children for each in child.walk()}


def _regroups(node: Node, before: _Point) -> bool:
    """Whether only an operator can tell its rows, apart from what its steps do."""
    if isinstance(node, PushdownSource):
        pushdown = node.pushdown
        if pushdown.predicates or pushdown.groupings or pushdown.top or pushdown.derived:
            return True
    return before.rows is None if isinstance(node, Source) else isinstance(node, Reduce | Join | ConditionalJoin)


def _above(operator: Operator, is_wanted: Callable[[Operator], bool], *, through_builds: bool) -> list[Operator]:
    """The wanted operators at or beneath one, and those on the way to them. A join's second side is its build side."""
    children = operator.children[:1] if operator.is_join and not through_builds else operator.children
    found = [each for child in children for each in _above(child, is_wanted, through_builds=through_builds)]
    return [*found, operator] if found or is_wanted(operator) else []
