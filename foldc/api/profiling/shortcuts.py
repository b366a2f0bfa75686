"""Finds where DuckDB took a shortcut, so that an operator gave other rows than the plan has at its line."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set

from foldc.api.profiling.lines import PlanLine, PlanLines
from foldc.plan.nodes import ConditionalJoin, Join, Source, Table
from foldc.runtime.engines.duckdb.profiling import Operator, Profile

# These keep every row of their first side, so they give its scan no filter.
_OUTER_JOINS = ("LEFT", "FULL", "MARK", "ANTI", "SINGLE")


class Shortcuts:
    def __init__(self, lines: PlanLines, profile: Profile, stored: Set[int]) -> None:
        """`stored` has the ids of the nodes whose rows are sure to be materialized."""
        self._lines, self._profile = lines, profile
        self._owners: dict[Operator, set[PlanLine]] = defaultdict(set)
        for line in lines.all:
            for operator in line.operators:
                self._owners[operator].add(line)
        self._cut_short = {each for operator in profile.operators() for each in self._cut_short_by(operator)}
        # The lines into whose filters a later one may have gone, since no operator was found for it.
        lost = (line for line in lines.all if line.changes_rows and not line.operators)
        self._before_lost = {each for line in lost for each in self._in_one_query(line, stored)}
        # A table drops the rows with null keys, and the engine may do that earlier.
        tables = (line for line in lines.all if isinstance(line.node, Table))
        self._before_table = {each for line in tables for each in self._in_one_query(line, stored)}

    def _in_one_query(self, line: PlanLine, stored: Set[int]) -> Iterator[PlanLine]:
        """The lines that lead to one, after the rows were last stored."""
        others = stored - {line.node.id}
        nodes = self._lines.plan.upstream(line.node.id, stop=others) - others
        return (each for each in self._lines.leading_to(line) if each.node.id in nodes)

    def distort(self, operators: Set[Operator], line: PlanLine) -> bool:
        """Whether the rows of these operators may differ from those that the plan has after the line."""
        done = operators | beneath(operators)
        others = {owner for each in done for owner in self._owners[each]} - self._lines.leading_to(line)
        return (
            any(each.changes_rows for each in others)
            or (line in self._before_lost and any(each.is_filter for each in done))
            or (line in self._before_table and any(map(self._is_stray, done)))
            or not operators.isdisjoint(self._cut_short)
            or self._are_copies(operators)
            or _is_narrowed(line)
        )

    def skips_rows(self, scan: Operator) -> bool:
        """Whether a later join or top-N told it, as they ran, which rows to leave out, and there may have been some."""
        if not (scan.text("Dynamic Filters") or _serves_top_n(scan)):
            return False
        if stored := self._profile.read_by(scan):
            return scan.rows != stored.rows
        sources = (each.node for each in self._owners[scan] if isinstance(each.node, Source))
        return all(scan.rows != self._profile.input_rows.get(source.spec.name) for source in sources)

    def _is_stray(self, operator: Operator) -> bool:
        """Whether it filters rows for no line that is known."""
        return operator.is_filter and not any(each.changes_rows for each in self._owners[operator])

    def _are_copies(self, operators: Set[Operator]) -> bool:
        """The engine may compute a window by joining its rows to their own aggregates."""
        joins = (each for each in self._profile.operators() if each.is_join)
        return len(operators) > 1 and any(all(operators & set(side.walk()) for side in each.children) for each in joins)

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


def beneath(operators: Iterable[Operator]) -> set[Operator]:
    return {each for operator in operators for child in operator.children for each in child.walk()}


def _above(operator: Operator, is_wanted: Callable[[Operator], bool], *, through_builds: bool) -> list[Operator]:
    """The wanted operators at or beneath one, and those on the way to them. A join's second side is its build side."""
    children = operator.children[:1] if operator.is_join and not through_builds else operator.children
    found = [each for child in children for each in _above(child, is_wanted, through_builds=through_builds)]
    return [*found, operator] if found or is_wanted(operator) else []
