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
        self._ctes = [each for each in profile.operators() if each.type == "CTE"]
        self._cut_short = {each for operator in profile.operators() for each in self._cut_short_by(operator)}
        # The lines that a later one may have filtered for, and those for which that one has no operator of its own.
        self._before_filter: set[PlanLine] = set()
        self._before_lost: set[PlanLine] = set()
        # A table drops the rows with null keys.
        for line in (each for each in lines.all if each.changes_rows or isinstance(each.node, Table)):
            others = stored - {line.node.id}
            in_one_query = lines.plan.upstream(line.node.id, stop=others) - others
            earlier = {each for each in lines.leading_to(line) - {line} if each.node.id in in_one_query}
            self._before_filter |= earlier
            self._before_lost |= earlier if line.changes_rows and not line.operators else set()

    def distort(self, operators: Set[Operator], line: PlanLine) -> bool:
        """Whether the rows of these operators may differ from those that the plan has after the line."""
        done = operators | beneath(operators)
        # The rows of a CTE come from its first child, to the scans beneath its second.
        ctes = (each.children for each in self._ctes if not done.isdisjoint(each.children[-1].walk()))
        done |= {each for children in ctes for each in children[0].walk()}
        others = {owner for each in done for owner in self._owners[each]} - self._lines.leading_to(line)
        return (
            any(each.changes_rows for each in others)
            or (line in self._before_lost and any(each.is_filter for each in done))
            or (line in self._before_filter and any(map(self._is_stray, done)))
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
            yield from _above(operator.children[0], _serves_top_n)
        elif operator.is_join and operator.text("Join Type") not in _OUTER_JOINS:
            yield from _above(operator.children[0], self.skips_rows)


def _is_narrowed(line: PlanLine) -> bool:
    """Whether it is an outer join that leaves out rows without a match, since a later line would drop them."""
    miss = line.node.miss if isinstance(line.node, Join | ConditionalJoin) else ""
    narrower = {"null": ("INNER",), "both": ("INNER", "LEFT", "RIGHT")}.get(miss, ())
    return any(each.text("Join Type") in narrower for each in line.operators)


def _serves_top_n(scan: Operator) -> bool:
    return "Dynamic Filter" in scan.text("Filters", "Dynamic Filters")


def beneath(operators: Iterable[Operator]) -> set[Operator]:
    return {each for operator in operators for child in operator.children for each in child.walk()}


def _above(operator: Operator, is_wanted: Callable[[Operator], bool]) -> list[Operator]:
    """The wanted scans beneath an operator, and all on the way to them. No way leads into a join's second side."""
    children = operator.children[:1] if operator.is_join else operator.children
    found = [each for child in children for each in _above(child, is_wanted)]
    return [*found, operator] if found or is_wanted(operator) else []
