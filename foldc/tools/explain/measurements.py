"""What `explain --analyze` measured in one run of the folded plan, as plain data, and its wording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from foldc.model.wording import counted
from foldc.tools.explain.compounds import Compound
from foldc.tools.explain.plan_view import Kind


@dataclass(frozen=True)
class MeasuredStep:
    text: str
    # The phase that it was written in.
    phase: str
    file: str
    line: int
    column: int
    # None where no operator of the engine tells.
    rows_in: int | None
    rows_out: int | None
    dropped: int | None
    # Its part of the run's time on the clock, and that as a share from 0 to 1.
    seconds: float
    share: float
    # Why the numbers are not those of this line alone, if they are not.
    remark: str | None


@dataclass(frozen=True)
class MeasuredPhase:
    """A node of the folded plan. Its time includes that of its steps."""

    # Its id in DuckDB's plan.
    node: int
    name: str
    kind: Kind
    file: str
    line: int
    # The sum over its inputs. That of a read includes the rejected rows.
    rows_in: int | None
    rows_out: int | None
    # None where rows are grouped, matched or multiplied, so that a difference is not a number of lost rows.
    dropped: int | None
    seconds: float
    share: float
    remark: str | None
    steps: tuple[MeasuredStep, ...]


@dataclass(frozen=True)
class MeasuredFunction:
    name: str
    file: str
    # Those that it was asked to compute.
    rows: int
    calls: int
    # Inside its calls, summed over all processes.
    seconds: float
    remark: str | None


@dataclass(frozen=True)
class Hotspot:
    """A step, or a phase less its steps."""

    node: int
    text: str
    file: str
    line: int
    seconds: float
    share: float
    # The names of those that it called.
    functions: tuple[str, ...]
    remark: str | None


@dataclass(frozen=True)
class WastefulJoin:
    node: int
    text: str
    file: str
    line: int
    rows_in: int
    rows_made: int
    # Those that are left after its condition, and the filters that follow it.
    rows_used: int | None


@dataclass(frozen=True)
class RunCost:
    seconds: float
    temporary_bytes: int


@dataclass(frozen=True)
class Analysis:
    phases: tuple[MeasuredPhase, ...]
    functions: tuple[MeasuredFunction, ...]
    costliest: tuple[Hotspot, ...]
    wasteful_joins: tuple[WastefulJoin, ...]
    after: RunCost


class Cells(NamedTuple):
    """One line of a table whose last columns are numbers."""

    name: str
    numbers: tuple[str, ...]
    is_step: bool = False
    remark: str | None = None


class Headline(NamedTuple):
    """One of the few things that the output opens with."""

    label: str
    file: str
    line: int
    text: str
    details: tuple[str, ...]


class NumberTable(NamedTuple):
    title: str
    headings: Cells
    rows: list[Cells]


def title_of_phase(kind: Kind, name: str) -> str:
    return name if name.startswith(f"{kind}@") else f"{kind} {name}"


def summary_title(analysis: Analysis) -> str:
    written = analysis.after.temporary_bytes
    between = f", and {counted(written, 'temporary byte')}" if written else ""
    return f"Where the time goes: one run on DuckDB took {analysis.after.seconds:.2f} s{between}"


def headlines(analysis: Analysis) -> Iterator[Headline]:
    for spot in analysis.costliest:
        called = (each for each in analysis.functions if each.name in spot.functions)
        details = [f"Python's {each.name}: {counted(each.calls, 'call')}, {each.seconds:.2f} s" for each in called]
        label = f"{percent(spot.share):>4} {spot.seconds:.2f} s"
        yield Headline(label, spot.file, spot.line, spot.text, (*details, *filter(None, [spot.remark])))
    for join in analysis.wasteful_joins:
        detail = f"makes {join.rows_made:,} rows from {join.rows_in:,}"
        if join.rows_used is not None and join.rows_used < join.rows_made:
            detail += f"; {join.rows_used:,} are used"
        yield Headline("wasteful", join.file, join.line, join.text, (detail,))


def tables(analysis: Analysis, parts: Mapping[int, Compound]) -> Iterator[NumberTable]:
    headings = Cells("line, phase", ("rows in", "rows out", "dropped", "time"))
    yield NumberTable("Rows and time, as the folded plan ran", headings, list(_phase_cells(analysis, parts)))
    if analysis.functions:
        rows = [
            Cells(each.name, (f"{each.rows:,}", f"{each.calls:,}", f"{each.seconds:.2f}"), remark=each.remark)
            for each in sorted(analysis.functions, key=lambda each: -each.seconds)
        ]
        yield NumberTable("Python functions", Cells("function", ("rows", "calls", "seconds")), rows)


def _phase_cells(analysis: Analysis, parts: Mapping[int, Compound]) -> Iterator[Cells]:
    groups: dict[int | Compound, list[MeasuredPhase]] = {}
    for phase in analysis.phases:
        groups.setdefault(parts.get(phase.node, phase.node), []).append(phase)
    for key, members in groups.items():
        phase = _as_one(key, members) if isinstance(key, Compound) else members[0]
        title = key.name if isinstance(key, Compound) else title_of_phase(phase.kind, phase.name)
        yield Cells(f"{phase.line} {title}", _numbers(phase), remark=phase.remark)
        for step in phase.steps:
            yield Cells(f"{step.line} {step.text}", _numbers(step), is_step=True, remark=step.remark)
    rest = 1 - sum(phase.share for phase in analysis.phases)
    yield Cells("starting, planning and publishing", ("", "", "", percent(rest)))


def _as_one(compound: Compound, parts: Sequence[MeasuredPhase]) -> MeasuredPhase:
    """It takes the rows of its first part and gives those of its last, except that an assertion changes none."""
    first, last = parts[0], parts[-1]
    rows_out, remark = (first.rows_in, last.remark) if last.kind == "assert" else (last.rows_out, None)
    whole = replace(first, line=compound.span.line, rows_out=rows_out, dropped=None, remark=remark, steps=())
    return replace(whole, share=sum(part.share for part in parts))


def _numbers(measured: MeasuredPhase | MeasuredStep) -> tuple[str, ...]:
    rows = ("?" if each is None else f"{each:,}" for each in (measured.rows_in, measured.rows_out))
    dropped = "" if measured.dropped is None else f"{measured.dropped:,}"
    # After an `explode`, more can be dropped than came in.
    if measured.dropped and measured.rows_in and measured.rows_in - measured.dropped == measured.rows_out:
        dropped += f" ({percent(measured.dropped / measured.rows_in)})"
    return *rows, dropped, percent(measured.share) if measured.share else ""


def percent(share: float) -> str:
    """Rounding must not suggest none, or all."""
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
