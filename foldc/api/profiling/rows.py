"""The rows into and out of each line, from the operators that were charged to it.

DuckDB merges and reorders operators, and lets some skip rows. So a line has a count only if the operators up to some
point did all the work up to that line, and no other.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from foldc.api.profiling.lines import PlanLine, PlanLines
from foldc.api.profiling.shortcuts import Shortcuts, beneath
from foldc.plan.nodes import ConditionalJoin, Join, Node, Reduce, Source
from foldc.plan.steps import Aggregate
from foldc.planner.physical import PushdownSource
from foldc.runtime.engines.duckdb.profiling import Operator


class InAndOut(NamedTuple):
    # None if no operator tells.
    rows_in: int | None
    rows_out: int | None


class _Point(NamedTuple):
    """The rows at some point of the plan, and the operators that last changed them."""

    rows: int | None
    operators: frozenset[Operator]


class RowCounts:
    def __init__(
        self, lines: PlanLines, shortcuts: Shortcuts, input_rows: Mapping[str, int], stored_rows: Mapping[int, int]
    ) -> None:
        """Some rows are known without an operator: those of inputs by name, and those that nodes have stored."""
        self.of_lines: dict[PlanLine, InAndOut] = {}
        self.of_nodes: dict[int, InAndOut] = {}
        self._shortcuts = shortcuts
        points: dict[int, _Point] = {}
        for node in lines.plan.nodes:
            taken = [points[each] for each in node.inputs]
            rows = input_rows.get(node.spec.name) if isinstance(node, Source) else _sum(taken)
            point = _Point(rows, frozenset(operator for each in taken for operator in each.operators))
            for line in lines.of[node.id]:
                rows_in = rows if isinstance(node, Reduce) and line.has(Aggregate) else point.rows
                is_stored = node.id in stored_rows and line is lines.of[node.id][-1]
                point = _Point(stored_rows[node.id], frozenset()) if is_stored else self._after(line, point)
                self.of_lines[line] = InAndOut(rows_in, point.rows)
            points[node.id], self.of_nodes[node.id] = point, InAndOut(rows, point.rows)

    def _after(self, line: PlanLine, before: _Point) -> _Point:
        if not (_regroups(line.node, before) if line.is_heading else line.changes_rows):
            return before
        if not line.operators:
            # A reduce without keys gives a row even for none.
            return before._replace(rows=0 if before.rows == 0 and not line.is_heading else None)
        # The line may have run ahead of earlier ones, and may have been copied into each side of a union.
        overtaken = (each for each in before.operators if not beneath([each]).isdisjoint(line.operators))
        done = frozenset([*line.operators, *overtaken])
        last = done - beneath(done)
        return _Point(None if self._shortcuts.distort(last, line) else sum(each.rows for each in last), last)


def _sum(points: Iterable[_Point]) -> int | None:
    counts = [each.rows for each in points]
    return None if None in counts else sum(filter(None, counts))


def _regroups(node: Node, before: _Point) -> bool:
    """Whether only an operator can tell its rows, apart from what its steps do."""
    if isinstance(node, PushdownSource):
        pushdown = node.pushdown
        if pushdown.predicates or pushdown.groupings or pushdown.top or pushdown.derived:
            return True
    return before.rows is None if isinstance(node, Source) else isinstance(node, Reduce | Join | ConditionalJoin)
