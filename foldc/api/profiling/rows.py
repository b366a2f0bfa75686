"""The rows into and out of each line, from the operators that were charged to it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from foldc.api.profiling.lines import Line, Lines
from foldc.plan.nodes import ConditionalJoin, Join, Node, Reduce, Source, Table
from foldc.plan.steps import Aggregate, Exists, Explode, Filter, Lookup, Parse, Step, Take
from foldc.planner.physical import PushdownSource
from foldc.runtime.engines.duckdb.profiling import Operator


class Flow(NamedTuple):
    """The rows at some point of the plan."""

    # None if no operator tells.
    rows: int | None
    # Those that last changed them.
    operators: tuple[Operator, ...] = ()


class LineRows(NamedTuple):
    rows_in: int | None
    rows_out: int | None
    # Whether the engine ran it ahead of a line that the plan has before it.
    is_moved: bool = False


def changes_rows(step: Step) -> bool:
    if isinstance(step, Lookup | Parse):
        return step.miss == "drop"
    return isinstance(step, Filter | Exists | Explode | Take)


class Rows:
    def __init__(self, lines: Lines, input_rows: Mapping[str, int], stored_rows: Mapping[int, int]) -> None:
        """Some rows are known without an operator: those of inputs by name, and those that nodes have stored."""
        self.of_lines: dict[Line, LineRows] = {}
        self.of_nodes: dict[int, LineRows] = {}
        flows: dict[int, Flow] = {}
        for node in lines.plan.nodes:
            taken = [flows[each] for each in node.inputs]
            rows = input_rows.get(node.spec.name) if isinstance(node, Source) else _sum(each.rows for each in taken)
            flow = Flow(rows, tuple(operator for each in taken for operator in each.operators))
            for line in lines.of[node.id]:
                is_grouped = isinstance(node, Reduce) and line.has(Aggregate)
                self.of_lines[line], flow = (LineRows(rows, flow.rows), flow) if is_grouped else _through(line, flow)
            flows[node.id] = flow = flow._replace(rows=stored_rows.get(node.id, flow.rows))
            self.of_nodes[node.id] = LineRows(rows, flow.rows)


def _sum(counts: Iterable[int | None]) -> int | None:
    counts = list(counts)
    return None if None in counts else sum(filter(None, counts))


def _beneath(operators: Iterable[Operator]) -> set[Operator]:
    return {each for operator in operators for child in operator.children for each in child.walk()}


def _through(line: Line, before: Flow) -> tuple[LineRows, Flow]:
    keeps_rows = not (_regroups(line.node) if line.is_heading else any(map(changes_rows, line.steps)))
    if keeps_rows and (before.rows is not None or isinstance(line.node, Table) or not line.operators):
        return LineRows(before.rows, before.rows), before
    if not line.operators:
        # A reduce without keys gives a row even for none.
        left = 0 if before.rows == 0 and not line.is_heading else None
        return LineRows(before.rows, left), before._replace(rows=left)
    # The engine copies a filter into each side of a union.
    inner = _beneath(line.operators[-1])
    last = tuple(each for each in line.operators[-1] if each not in inner)
    is_moved = not _beneath(before.operators).isdisjoint(last)
    rows_in = None if line.is_heading else _sum(_rows_into(each, line, before) for each in last)
    rows = LineRows(
        before.rows if rows_in is None and not is_moved else rows_in, sum(each.rows for each in last), is_moved
    )
    if is_moved and line.is_heading:
        # Of joins that the engine has reordered, the one that ran last gives the rows of them all.
        later = tuple(each for each in before.operators if not _beneath([each]).isdisjoint(last))
        return rows, Flow(later[0].rows, later)
    return rows, before if is_moved else Flow(rows.rows_out, last)


def _rows_into(operator: Operator, line: Line, before: Flow) -> int | None:
    """Of a join, those of the side that is not the table."""
    if operator.type == "FILTER":
        # A condition may be split over several, and a scan may apply a part of it.
        first = next(each for each in operator.walk() if each in line.operators[-1])
        return first.children[0].rows if first.type == "FILTER" else None
    if not line.has(Lookup, Exists):
        return None
    sides = (child for child in operator.children if not set(before.operators).isdisjoint(child.walk()))
    return next((side.rows for side in sides), None)


def _regroups(node: Node) -> bool:
    """Whether it gives other rows than it takes, apart from what its steps do."""
    if isinstance(node, PushdownSource):
        return bool(node.pushdown.predicates or node.pushdown.groupings or node.pushdown.top or node.pushdown.derived)
    return isinstance(node, Reduce | Join | ConditionalJoin)
