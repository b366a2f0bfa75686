"""Runs the folded plan once under DuckDB's profiler, and words what was measured."""

from collections.abc import Iterator
from dataclasses import replace
from tempfile import TemporaryDirectory

from foldc.api.overrides import writing_in
from foldc.api.profiling.charging import charge
from foldc.api.profiling.lines import PlanLine
from foldc.api.profiling.rows import RowCounts
from foldc.api.profiling.shortcuts import Shortcuts
from foldc.model.wording import counted
from foldc.plan.dataflow import steps_of
from foldc.plan.describe import describe_step
from foldc.plan.expressions import python_calls
from foldc.plan.nodes import ConditionalJoin, Join, LoopStart, Map, Node, Plan, Sink, Source, Window, phases_of
from foldc.plan.steps import Explode, expressions_of
from foldc.plan.usage import with_only_what_it_uses
from foldc.planner import Folding, plan_jobs
from foldc.planner.physical import Materialize, PhysicalPlan
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.report import RunReport
from foldc.runtime.driver.run import execute
from foldc.runtime.engines.duckdb.profiling import Profile, profiled
from foldc.source import Span
from foldc.targets import duckdb
from foldc.targets.capabilities import CAPABILITIES
from foldc.targets.duckdb.dialect import dialect_for
from foldc.targets.duckdb.markers import Markers
from foldc.targets.program import pipeline_of
from foldc.targets.sql.job_code import sql_job_code
from foldc.tools.explain.measurements import (
    Analysis,
    Hotspot,
    MeasuredFunction,
    MeasuredPhase,
    MeasuredStep,
    RunCost,
    WastefulJoin,
    title_of_phase,
)
from foldc.tools.explain.plan_view import kind_of, name_of, view_of

_COSTLIEST = 3
# A join is wasteful if it makes so many times the rows that go in, or that are used, and enough to matter.
_WASTE_FACTOR = 10
_FEW_ROWS = 10_000


def analyze(written: Plan, folded: Plan, options: RunOptions, folding: Folding) -> Analysis:
    markers, profile = Markers(), Profile()
    with TemporaryDirectory(prefix="foldc-trial-") as folder:
        plan = with_only_what_it_uses(writing_in(folded, folder), options.settings)
        physical = plan_jobs(plan, CAPABILITIES["duckdb"], folding)
        dialect = replace(dialect_for(physical.plan), mark=markers.mark, query_code=markers.query_code)
        code = {"jobs": sql_job_code(physical, dialect, "job")}
        workflow = duckdb.program(pipeline_of(plan, ".", folding.through_files), code).load()
        report = execute(profiled(workflow, profile), options._replace(base=str(plan.file.parent)))
    return _Analyzer(written, physical, markers, profile, report).analysis()


def _stored_rows(physical: PhysicalPlan, markers: Markers, profile: Profile) -> dict[int, int]:
    """By node, for those that are handed over. That is the last thing that a node stores."""
    handed = {
        each.node.id: each.node for job in physical.jobs for each in job.handed_over if isinstance(each, Materialize)
    }
    last = {markers.node_of(stored.sql): stored for stored in profile.stored.values()}
    return {
        id: last[id].rows_taken if isinstance(node, LoopStart) else last[id].rows
        for id, node in handed.items()
        if id in last
    }


class _Analyzer:
    def __init__(
        self, written: Plan, physical: PhysicalPlan, markers: Markers, profile: Profile, report: RunReport
    ) -> None:
        self._inlined = _inlined_steps(written, physical.plan)
        self._plan, self._usage, self._report = physical.plan, profile.usage, report
        self._lines = charge(physical, markers, profile)
        stored_rows = _stored_rows(physical, markers, profile)
        self._shortcuts = Shortcuts(self._lines, profile, stored_rows.keys())
        self._rows = RowCounts(self._lines, self._shortcuts, profile.input_rows, stored_rows)
        self._stored = {each.node.id for job in physical.jobs for each in job.each(Materialize)}
        self._views = view_of(physical).nodes()

    def analysis(self) -> Analysis:
        report, by_cost = self._report, sorted(self._lines.all, key=lambda line: -line.seconds)
        return Analysis(
            phases=tuple(map(self._phase, self._plan.nodes)),
            functions=tuple(self._functions()),
            costliest=tuple(self._hotspot(line) for line in by_cost[:_COSTLIEST] if line.seconds),
            wasteful_joins=tuple(sorted(self._wasteful_joins(), key=lambda join: -join.rows_made)),
            after=RunCost(report.seconds, sum(job.bytes_handed_over for job in report.jobs)),
        )

    def _phase(self, node: Node) -> MeasuredPhase:
        heading, *others = lines = self._lines.of[node.id]
        (rows_in, rows_out), report, dropped = self._rows.of_nodes[node.id], self._report, None
        steps = tuple(map(self._step, others))
        if isinstance(node, Source):
            dropped = next((rejects.rows for rejects in report.rejects if rejects.name == node.spec.name), None)
            rows_in = rows_out if rows_in is None else rows_in + (dropped or 0)
        elif isinstance(node, Sink) and not node.spec.assertion:
            rows_out = next(output.rows for output in report.outputs if output.name == node.spec.name)
            dropped = rows_in - rows_out if node.limit and rows_in is not None else None
        elif any(line.has(Explode) for line in others):
            counts = [step.dropped for line, step in zip(others, steps, strict=True) if _may_drop(line)]
            dropped = None if None in counts else sum(filter(None, counts)) or None
        elif any(line.changes_rows for line in others):
            dropped = None if rows_in is None or rows_out is None else rows_in - rows_out
        span, seconds = node.origin.span, sum(line.seconds for line in lines)
        place = node.id, _name(node), kind_of(node), span.file, span.line
        return MeasuredPhase(*place, rows_in, rows_out, dropped, *self._time(seconds), self._remark(heading), steps)

    def _step(self, line: PlanLine) -> MeasuredStep:
        (rows_in, rows_out), span = self._rows.of_lines[line], line.origin.span
        dropped = rows_in - rows_out if _may_drop(line) and rows_in is not None and rows_out is not None else None
        place = self._text(line), line.origin.phase, span.file, span.line, span.column
        return MeasuredStep(*place, rows_in, rows_out, dropped, *self._time(line.seconds), self._remark(line))

    def _text(self, line: PlanLine) -> str:
        text = self._inlined.get(line.origin.span)
        return text or "; ".join(describe_step(step, self._plan) for step in line.steps)

    def _time(self, seconds: float) -> tuple[float, float]:
        return seconds, seconds / self._report.seconds

    def _remark(self, line: PlanLine) -> str | None:
        """What keeps its numbers from being those of the line alone."""
        remarks = [step.text for step in self._views[line.node.id].steps] if isinstance(line.node, Source) else []
        if isinstance(line.node, Sink) and (assertion := line.node.spec.assertion):
            failed = sum(check.failed for check in self._report.checks if check.phase == assertion.phase)
            remarks += [counted(failed, "failure")] * bool(failed)
        if line.is_heading and line.node.id in self._stored:
            remarks.append("includes storing its rows")
        if any(map(self._shortcuts.skips_rows, line.operators)):
            remarks.append("DuckDB skips rows that a later line would drop")
        if partners := sorted({each.origin.span.line for each in line.partners} - {line.origin.span.line}):
            remarks.append(f"shares an operator with line{'s' * (len(partners) > 1)} {', '.join(map(str, partners))}")
        elif line.partners:
            remarks.append("shares an operator with others of its line")
        if line.changes_rows and not line.operators:
            remarks.append("DuckDB merged it with other work")
        return "; ".join(remarks) or None

    def _title(self, node: Node) -> str:
        title = title_of_phase(kind_of(node), _name(node))
        sides = " and ".join(name_of(self._plan.by_id[each]) for each in node.inputs)
        return f"{title}, of {sides}" if isinstance(node, Join | ConditionalJoin) else title

    def _hotspot(self, line: PlanLine) -> Hotspot:
        node, span = line.node, line.origin.span
        text = self._title(node) if line.is_heading else f"{line.origin.phase}: {self._text(line)}"
        names = {site.function for site, _ in self._usage if line.calls(site)}
        called = tuple(each.attribute for each in self._plan.functions if each.name in names)
        return Hotspot(node.id, text, span.file, span.line, *self._time(line.seconds), called, self._remark(line))

    def _functions(self) -> Iterator[MeasuredFunction]:
        for function in self._plan.functions:
            totals = {"rows": 0.0, "calls": 0.0, "seconds": 0.0}
            for (site, quantity), amount in self._usage.items():
                totals[quantity] += amount if site.function == function.name else 0
            rows, calls = int(totals["rows"]), int(totals["calls"])
            remarks = {
                "inlined: called only for rows in doubt": function.inlined_from,
                "each call takes a batch": function.arrays,
                f"a memo spared {counted(rows - calls, 'call')}": calls < rows and not function.arrays,
                f"up to {function.concurrency} calls at once": function.concurrency > 1,
            }
            remark = "; ".join(text for text, applies in remarks.items() if applies) or None
            yield MeasuredFunction(function.attribute, function.module, rows, calls, totals["seconds"], remark)

    def _wasteful_joins(self) -> Iterator[WastefulJoin]:
        for node in (each for each in self._plan.nodes if isinstance(each, Join | ConditionalJoin)):
            joins = [each for each in self._lines.heading(node.id).operators if each.is_join]
            # What DuckDB did counts here, whether or not it is what the plan has.
            made, rows_in = sum(each.rows for each in joins), sum(side.rows for each in joins for side in each.children)
            used, span = self._rows_used(node), node.origin.span
            if made >= _FEW_ROWS and any(rows is not None and made >= _WASTE_FACTOR * rows for rows in (rows_in, used)):
                yield WastefulJoin(node.id, self._title(node), span.file, span.line, rows_in, made, used)

    def _rows_used(self, node: Node) -> int | None:
        """Those that are left after the maps and windows that alone take a node's rows."""
        rows = self._rows.of_nodes[node.id].rows_out
        while len(later := self._plan.consumers[node.id]) == 1 and isinstance(later[0], Map | Window):
            node = later[0]
            rows = rows if (left := self._rows.of_nodes[node.id].rows_out) is None else left
        return rows


def _may_drop(line: PlanLine) -> bool:
    return line.changes_rows and not line.has(Explode)


def _inlined_steps(written: Plan, folded: Plan) -> dict[Span, str]:
    """The text of those that call an inlined function, which says more than their translation does."""
    called = {function.name for function in folded.functions if not function.inlined_from}
    return {
        step.origin.span: describe_step(step, written)
        for node in written.nodes
        for step in steps_of(node)
        if any(call.function.name not in called for call in python_calls(*expressions_of(step)))
    }


def _name(node: Node) -> str:
    return " + ".join(phases_of(node)) if isinstance(node, Map) else name_of(node)
