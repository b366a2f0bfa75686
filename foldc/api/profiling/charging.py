"""Charges DuckDB's operators, the scanner's time and Python's to the lines of the plan.

An operator belongs to the lines whose markers it shows. A few kinds show none, such as scans, and belong to the nearest
line before their consumer's that could have made them. Any other is a helper of its consumer, and gives only its time.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from foldc.api.profiling.lines import PlanLine, PlanLines
from foldc.model.calls import CallSite, sites_of
from foldc.plan.nodes import ConditionalJoin, Join, Reduce, Source, Window
from foldc.plan.steps import Exists, Explode, Filter, Lookup, Parse, Take
from foldc.planner.physical import Fuse, PhysicalPlan
from foldc.runtime.engines.duckdb.profiling import Operator, Profile, ProfiledStatement
from foldc.targets.duckdb.markers import Clause, Markers

_GROUPING = ("HASH_GROUP_BY", "PERFECT_HASH_GROUP_BY", "UNGROUPED_AGGREGATE", "PARTITIONED_AGGREGATE")
# These leave the rows as they are.
_COMPUTING = ("PROJECTION", "WINDOW", "STREAMING_WINDOW", "ORDER_BY")


def charge(physical: PhysicalPlan, markers: Markers, profile: Profile) -> PlanLines:
    charging = _Charging(physical, markers, profile)
    for statement in profile.statements:
        charging.add(statement)
    return charging.lines


class _Owners(NamedTuple):
    # In the order of the plan. The first is charged with the operator's time.
    lines: list[PlanLine]
    # Otherwise the operator only helps them.
    is_theirs: bool


class _Charging:
    def __init__(self, physical: PhysicalPlan, markers: Markers, profile: Profile) -> None:
        self.lines = PlanLines(physical.plan)
        self._markers, self._profile = markers, profile
        # By statement, the lines that it has had operators for.
        self._lines_of: dict[str | None, set[PlanLine]] = defaultdict(set)
        # By the first line of each fused run, all of them.
        self._fused: dict[PlanLine, list[PlanLine]] = {}
        for run in (run for job in physical.jobs for run in job.each(Fuse)):
            lines = [line for step in run.steps for line in self.lines.at(run.node.id, step.origin.span)]
            self._fused[lines[0]] = lines
        texts = (each.text() for each in profile.operators() if each.type != "PROJECTION")
        grouped = (line for each in profile.operators() if each.type in _GROUPING for line in self._marked(each))
        # The lines whose markers were not lost, as they are in a scan and in some of the engine's rewrites.
        self._seen = self._shown("\n".join(texts), "where", "joins") | set(grouped)
        # The other filters, and the names of the columns that they test.
        self._hidden = {
            line: names
            for use, names in markers.columns.items()
            for line in self.lines.at(use.node, use.span)
            if use.clause == "where" and line.has(Filter) and line not in self._seen
        }

    def _shown(self, text: str, *clauses: Clause) -> set[PlanLine]:
        uses = (use for use in self._markers.uses_in(text) if use.clause in clauses)
        lines = (line for use in uses for line in self.lines.at(use.node, use.span))
        return {each for line in lines for each in self._fused.get(line, [line])}

    def add(self, statement: ProfiledStatement) -> None:
        """Threads work side by side, so the statement's time is shared out in proportion to theirs."""
        owners: dict[Operator, _Owners] = {}
        if statement.root and (node := self._markers.node_of(statement.sql)) is not None:
            result = self.lines.heading(node)
            owners = dict(self._owners(statement.root, [result], result))
        # An INSERT takes another hash partition of the same rows.
        if not statement.sql.startswith("INSERT"):
            self._forget(statement, owners)
        _note_operators(owners)
        work: dict[PlanLine, float] = defaultdict(float)
        for task, seconds in statement.trips.items():
            self._move_trip(sites_of(task), seconds, owners, work)
        for operator, (lines, _) in owners.items():
            work[lines[0]] += operator.seconds
        for source in self.lines.plan.sources:
            # The engine's own time for such a scan is spent in waiting for the scanner.
            if seconds := statement.scans.pop(source.spec.name, 0.0):
                line = self.lines.heading(source.id)
                work[line] = max(work[line], seconds)
        scale = min(1.0, statement.seconds / (sum(work.values()) or 1.0))
        for line, seconds in work.items():
            line.seconds += seconds * scale

    def _forget(self, statement: ProfiledStatement, owners: Mapping[Operator, _Owners]) -> None:
        """Only a line's last run counts, even if it had an operator only in an earlier round of its loop."""
        lines = self._lines_of[self._markers.comment_of(statement.sql)]
        lines |= {line for owner in owners.values() if owner.is_theirs for line in owner.lines}
        for line in lines:
            line.operators = []

    def _move_trip(
        self, sites: Sequence[CallSite], seconds: float, owners: Mapping[Operator, _Owners], work: dict[PlanLine, float]
    ) -> None:
        """Moves a trip's time from its operator to the lines of its calls, in proportion to the time in each."""
        callers = {site: [line for line in self.lines.all if line.calls(site)] for site in sites}
        calling = {line for lines in callers.values() for line in lines}
        if not (owners and all(callers.values())):
            return
        holders = [each for each, (lines, _) in owners.items() if not calling.isdisjoint(lines)]
        holder = max(holders or owners, key=lambda each: each.seconds)
        holder.seconds = max(0.0, holder.seconds - seconds)
        spent = {site: self._profile.usage.get((site, "seconds")) or 1e-9 for site in sites}
        for site, lines in callers.items():
            line = next((each for each in lines if each in owners[holder].lines), lines[0])
            work[line] += seconds * spent[site] / sum(spent.values())

    def _owners(
        self, operator: Operator, consumer: list[PlanLine], result: PlanLine
    ) -> Iterator[tuple[Operator, _Owners]]:
        """For an operator and all beneath it. The statement gives the rows of `result`."""
        found = self._marked(operator) or self._unmarked(operator, consumer[-1])
        found |= self._hidden_filters(operator, consumer[-1]) & self.lines.leading_to(result)
        lines = sorted(found, key=lambda line: line.index) or consumer
        yield operator, _Owners(lines, bool(found))
        for child in operator.children:
            yield from self._owners(child, lines, result)

    def _marked(self, operator: Operator) -> set[PlanLine]:
        text = operator.text()
        if operator.type == "PROJECTION":
            # A bare name is a result, or is only handed on.
            computed = (each for each in operator.details.get("Projections", ()) if not self._markers.is_marker(each))
            return self._shown(text, "result") | self._shown("\n".join(computed), "value")
        if operator.type == "UNNEST" and operator.children[0].type in _GROUPING:
            # The first rows of each key, as an aggregate.
            return self._marked(operator.children[0])
        if operator.type in _GROUPING:
            return self._marked_grouping(operator)
        if operator.type == "FILTER":
            return self._shown(_condition(operator), "where") or self._shown(text, "joins")
        if operator.is_join:
            # A filter may become a condition of it. A key may only have kept the name that a filter gave it.
            tests = "\n".join(each for each in text.splitlines() if " = " not in each)
            return self._shown(text, "joins") | self._shown(tests, "where") or self._shown(text, "where")
        return self._shown(text, "value" if "WINDOW" in operator.type else "order")

    def _marked_grouping(self, operator: Operator) -> set[PlanLine]:
        """Its keys and arguments are named in the projection before it."""
        lines = self._shown(operator.children[0].text("Projections"), "group", "value")
        # For a small input, the engine finds the nearest match of a join by grouping its pairs.
        joins = self._shown(_beneath_projections(operator.children[0]).text("Conditions"), "joins")
        lines = lines or {line for line in joins if isinstance(line.node, ConditionalJoin) and line.node.as_of}
        if not operator.text("Aggregates"):
            # It may only find the distinct values, for a later one to count.
            lines = {line for line in lines if not (isinstance(line.node, Reduce) and line.node.aggregates)}
        return {self.lines.heading(line.node.id) for line in lines}

    def _unmarked(self, operator: Operator, consumer: PlanLine) -> set[PlanLine]:
        earlier = self.lines.leading_to(consumer)
        found = {line for line in earlier if self._has_file(operator, line)}
        if not found and not self._stored_by(operator) and (fits := _test_for(operator)):
            # An explode leaves no marker, even if a filter in its line does.
            found = set(filter(fits, earlier if operator.type == "UNNEST" else earlier - self._seen))
        if operator.type in _GROUPING:
            # Its reduce comes after the joins whose rows it takes.
            joins = self._shown("\n".join(each.text("Conditions") for each in operator.walk()), "joins")
            found = {line for line in found if joins <= self.lines.leading_to(line)}
        # Of those on two branches, either may be the one.
        return found - {each for line in found for each in self.lines.leading_to(line) if each is not line}

    def _has_file(self, scan: Operator, line: PlanLine) -> bool:
        file = self._profile.first_files.get(line.node.spec.name) if isinstance(line.node, Source) else None
        return file is not None and file in scan.text("Filename(s)")

    def _stored_by(self, scan: Operator) -> set[PlanLine]:
        """The heading of the node whose stored rows it reads, if it does."""
        stored = self._profile.read_by(scan)
        node = self._markers.node_of(stored.sql) if stored else None
        return set() if node is None else {self.lines.heading(node)}

    def _hidden_filters(self, operator: Operator, consumer: PlanLine) -> set[PlanLine]:
        """Those that a scan or a filter applies, by the names that it tests or the columns that it computes."""
        if not (condition := _condition(operator)):
            return set()
        computed = {column for line in self._shown(condition, "value") for column in line.defines}
        for line in self.lines.all if computed else ():
            computed |= line.defines if line.reads & computed else set()
        words = set(re.findall(r"\w+", condition.lower()))
        found = {line for line, names in self._hidden.items() if names <= words or line.reads & computed}
        # Another branch may have columns with the same names.
        scans = (each for each in operator.walk() if not each.children)
        origins = {line for scan in scans for line in self._stored_by(scan) or self._unmarked(scan, consumer)}
        return {line for line in found if not origins or origins & self.lines.leading_to(line)}


def _condition(operator: Operator) -> str:
    """That of a filter or a scan. A test against a long list is a join that marks rows, and a filter on the mark."""
    if operator.type != "FILTER":
        return operator.text("Filters")
    return operator.text("Expression") + "".join(each.text("Conditions") for each in operator.children if _marks(each))


def _marks(operator: Operator) -> bool:
    return operator.text("Join Type") == "MARK"


def _beneath_projections(operator: Operator) -> Operator:
    return _beneath_projections(operator.children[0]) if operator.type == "PROJECTION" else operator


def _is_partial(operator: Operator) -> bool:
    """Whether it is a part of a reduce that the engine has moved ahead of a join."""
    return "EXPORT_STATE" in _beneath_projections(operator).text("Aggregates")


def _test_for(operator: Operator) -> Callable[[PlanLine], bool] | None:
    """Tells which lines could have made an operator."""
    if operator.type == "UNNEST":
        return lambda line: line.has(Explode)
    if operator.type in ("TOP_N", "LIMIT", "STREAMING_LIMIT"):
        return lambda line: line.has(Take) and isinstance(line.node, Window) and not line.node.keys
    if operator.type in _GROUPING and not _is_partial(operator):
        return lambda line: line.is_heading and isinstance(line.node, Reduce)
    if operator.type == "CROSS_PRODUCT" or (operator.text("Conditions") and not _marks(operator)):
        return lambda line: line.has(Lookup, Exists) or isinstance(line.node, Join | ConditionalJoin)
    if re.search("ARROW|PARQUET", operator.text("Function")):
        return partial(_has_columns, {name.lower() for name in operator.details.get("Projections", ()) if name})
    return None


def _note_operators(owners: Mapping[Operator, _Owners]) -> None:
    found: dict[PlanLine, list[Operator]] = defaultdict(list)
    for operator, (lines, is_theirs) in owners.items():
        for line in lines if is_theirs else ():
            line.partners.update(
                each for each in lines if each.origin.span != line.origin.span or each.node is not line.node
            )
            # The engine may give each aggregate an operator, and each has all the groups.
            is_repeated = operator.type in _GROUPING and any(each.type in _GROUPING for each in found[line])
            found[line] += [operator] if _tells_rows(operator, line, lines) and not is_repeated else []
    for line, operators in found.items():
        line.operators += operators


def _has_columns(names: set[str], line: PlanLine) -> bool:
    return isinstance(line.node, Source) and names <= {name.lower() for name in line.node.names.values()}


def _tells_rows(operator: Operator, line: PlanLine, owners: Sequence[PlanLine]) -> bool:
    """Whether the operator's rows are the line's, and not perhaps those of another that has it too."""
    if operator.type in _COMPUTING or _marks(operator):
        return False
    if operator.is_join and any(map(_is_partial, operator.children)):
        return False
    if operator.type in _GROUPING and isinstance(line.node, ConditionalJoin) and not line.node.as_of:
        # It only measures a side.
        return False
    if operator.type in _GROUPING and isinstance(line.node, Reduce):
        # Coarser groups are made from those of a shared pass, unless the engine gives each set of keys an operator.
        is_one_pass = all(each.node.inputs == line.node.inputs for each in owners)
        is_split = _beneath_projections(operator.children[0]).type == "CTE_SCAN"
        is_finest = len(line.node.keys) >= len(operator.details.get("Groups", ()))
        return len(owners) == 1 or (is_one_pass and is_finest and not is_split)
    if _condition(operator) or operator.is_join:
        return line.is_heading or line.has(Filter, Lookup, Exists, Parse, Take)
    return len({each.node.id for each in owners}) == 1
