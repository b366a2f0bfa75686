"""`explain --analyze`: one run that counts rows, one of the folded plan, and one of the plan as written."""

from collections.abc import Iterator, Mapping
from tempfile import TemporaryDirectory

from foldc.api.counting import Counting, counting
from foldc.api.execution import collect_rows, execute
from foldc.api.overrides import with_sources, writing_in
from foldc.model.errors import JobError
from foldc.plan.describe import describe_step
from foldc.plan.nodes import Map, Node, Plan, Sink, Source, Table, Window
from foldc.plan.steps import Explode
from foldc.planner import AS_WRITTEN, RULE_NAMES, Folding
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.report import RunReport
from foldc.tools.explain.measurements import Analysis, PhaseRows, RunCost, StepRows
from foldc.tools.explain.plan_view import kind_of, name_of


def analyze(written: Plan, folded: Plan, options: RunOptions, folding: Folding) -> Analysis:
    # Counting comes first, so that neither timed run pays for cold caches.
    written = with_sources(written, options.sources)
    counter = counting(written)
    counted = collect_rows(counter.plan, options, Folding(RULE_NAMES))
    # Nothing is counted in a loop that runs no round.
    counts = {int(node): rows[0][0] if rows else 0 for node, rows in counted.items()}
    after = _timed(folded, options, folding)
    try:
        before = _timed(written, options, AS_WRITTEN)
    except JobError as error:
        raise JobError(f"{error}\n  The folded plan succeeds, but --analyze must also run it as written.") from None
    phases = (_phase(written, node, counter, counts, before) for node in written.nodes if not isinstance(node, Table))
    return Analysis(tuple(phases), _cost(before), _cost(after))


def _timed(plan: Plan, options: RunOptions, folding: Folding) -> RunReport:
    with TemporaryDirectory(prefix="foldc-trial-") as folder:
        return execute(writing_in(plan, folder), options, folding)


def _cost(report: RunReport) -> RunCost:
    return RunCost(report.seconds, sum(job.bytes_handed_over for job in report.jobs))


def _phase(plan: Plan, node: Node, counter: Counting, counts: Mapping[int, int], report: RunReport) -> PhaseRows:
    rows_in = sum(counts[counter.rows_after[source]] for source in node.inputs)
    steps = tuple(_steps(plan, node, counter, counts, rows_in))
    if isinstance(node, Sink) and node.spec.assertion:
        rows_out = sum(check.failed for check in report.checks if check.phase == node.spec.assertion.phase)
    elif isinstance(node, Sink):
        rows_out = next(output.rows for output in report.outputs if output.name == node.spec.name)
    else:
        rows_out = counts[counter.rows_after[node.id]]
    dropped = None
    if isinstance(node, Source):
        dropped = next((rejects.rows for rejects in report.rejects if rejects.name == node.spec.name), None)
        rows_in = rows_out + (dropped or 0)
    elif isinstance(node, Sink) and node.limit:
        dropped = rows_in - rows_out
    elif isinstance(node, Map | Window) and any(step.dropped is not None for step in steps):
        dropped = sum(step.dropped or 0 for step in steps)
    span = node.origin.span
    return PhaseRows(node.id, name_of(node), kind_of(node), span.file, span.line, rows_in, rows_out, dropped, steps)


def _steps(plan: Plan, node: Node, counter: Counting, counts: Mapping[int, int], rows: int) -> Iterator[StepRows]:
    for step, counted in counter.steps.get(node.id, ()):
        left, span = counts[counted], step.origin.span
        dropped = None if isinstance(step, Explode) else rows - left
        yield StepRows(describe_step(step, plan), span.file, span.line, rows, left, dropped)
        rows = left
