"""Everything that `explain` says, as plain data. Each format is a view of this, and JSON is nearly all of it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from foldc.check import Checked
from foldc.passes import PASSES, Folded, Note
from foldc.planner import AS_WRITTEN, RULE_NAMES, Folding, folding_steps, plan_jobs, rules_of
from foldc.planner.incremental import rerun_notes
from foldc.planner.planning import Target
from foldc.targets import physical_plan
from foldc.targets.capabilities import CAPABILITIES
from foldc.tools.explain.compounds import Compound, compounds_of, parts_in
from foldc.tools.explain.measurements import Analysis, Headline
from foldc.tools.explain.outline import Box, outline
from foldc.tools.explain.plan_view import PlanView, view_of

_LONGEST_SOURCE = 200


@dataclass(frozen=True)
class NoteView:
    rule: str
    message: str
    advice: str | None
    file: str
    line: int
    column: int
    # The text of that line.
    source: str


@dataclass(frozen=True)
class IdleRule:
    """A rule that neither made nor declined a rewrite."""

    rule: str
    disabled: bool
    reason: str


@dataclass(frozen=True)
class PassView:
    rule: str
    rewrites: tuple[NoteView, ...]
    plan: PlanView


@dataclass(frozen=True)
class Findings:
    pipeline: str
    target: str
    before: PlanView
    after: PlanView
    rewrites: tuple[NoteView, ...]
    declined: tuple[NoteView, ...]
    idle: tuple[IdleRule, ...]
    # With a checkpoint: what a rerun can reuse, and what stops the rest.
    reused: tuple[NoteView, ...] = ()
    not_reused: tuple[NoteView, ...] = ()
    # These two are None unless they were asked for.
    steps: tuple[PassView, ...] | None = None
    analysis: Analysis | None = None
    # The rest serves the text and the page, and is not in the JSON. The lines of each file:
    sources: Mapping[str, list[str]] = field(default_factory=dict)
    compounds: tuple[Compound, ...] = ()
    # The notes that only tell how a compound was lowered.
    internal: frozenset[NoteView] = frozenset()
    # Whether to show every note and rule, and the parts of compounds.
    full: bool = False

    def outline(self, plan: PlanView) -> list[Box]:
        return outline(plan, () if self.full else self.compounds)

    @property
    def measured_rows(self) -> dict[int, int]:
        """The rows out of each node of `after`, as far as they are known. Only DuckDB's plan is measured."""
        phases = self.analysis.phases if self.analysis and self.target == "duckdb" else ()
        return {phase.node: phase.rows_out for phase in phases if phase.rows_out is not None}

    @property
    def measured_parts(self) -> dict[int, Compound]:
        """By id, the measured nodes that are shown as the one phase that they were lowered from."""
        return parts_in(self.after, self.compounds) if self.target == "duckdb" and not self.full else {}

    @property
    def title(self) -> str:
        return f"{self.pipeline} on {self.target}"

    @property
    def note_lists(self) -> list[tuple[str, tuple[NoteView, ...], bool]]:
        """Each list to show: its title, its notes, and whether they tell of savings. The first may be empty."""
        others = [
            ("Declined", self.declined, False),
            ("Reused by a rerun with --checkpoint", self.reused, True),
            ("Not reused by a rerun", self.not_reused, False),
        ]
        return [("Rewrites", self.rewrites, True), *(each for each in others if each[1])]

    def location(self, note: NoteView | Headline) -> str:
        return f"line {note.line}" if note.file == self.pipeline else f"{note.file}:{note.line}"


def explain(
    checked: Checked,
    folded: Folded,
    target: str,
    folding: Folding,
    *,
    steps: bool = False,
    analysis: Analysis | None = None,
) -> Findings:
    lines = {file: text.split("\n") for file, text in checked.texts.items()}
    physical = physical_plan(folded.plan, target, folding)
    notes = (*folded.notes, *physical.notes)
    rewrites = tuple(_note(note, lines) for note in notes if note.fired)
    has_reruns = CAPABILITIES[target].has_checkpoints and not folding.through_files
    reruns = rerun_notes(folded.plan, physical, folding) if has_reruns else []
    written = plan_jobs(checked.plan, Target("MapReduce"), AS_WRITTEN)
    compounds = tuple(compounds_of(written.plan, lines))
    declined = tuple(_note(note, lines) for note in notes if not note.fired)
    return Findings(
        pipeline=str(checked.plan.file),
        target=target,
        before=view_of(written),
        after=view_of(physical),
        rewrites=rewrites,
        declined=declined,
        idle=tuple(_idle({note.rule for note in notes} | {rule for rule, _ in folded.steps}, target, folding)),
        reused=tuple(_note(note, lines) for note in reruns if note.fired),
        not_reused=tuple(_note(note, lines) for note in reruns if not note.fired),
        steps=tuple(_steps(folded, target, folding, rewrites)) if steps else None,
        analysis=analysis,
        sources=lines,
        compounds=compounds,
        internal=frozenset(_internal([*rewrites, *declined], compounds)),
    )


def _internal(notes: Iterable[NoteView], compounds: Iterable[Compound]) -> Iterator[NoteView]:
    by_line: dict[int, list[Compound]] = {}
    for compound in compounds:
        for line in compound.lines:
            by_line.setdefault(line, []).append(compound)
    for note in notes:
        near = by_line.get(note.line, ())
        if not note.advice and any(each.holds(note) for each in near):
            yield note


def _idle(active: Collection[str], target: str, folding: Folding) -> Iterator[IdleRule]:
    needs = {rule.name: rule.needs for rule in rules_of(CAPABILITIES[target])} | {
        each.name: each.needs for each in PASSES
    }
    for name in RULE_NAMES:
        if name in folding.disabled:
            yield IdleRule(name, True, "disabled")
        elif name in CAPABILITIES[target].skipped_passes:
            yield IdleRule(name, False, f"would slow {target} down")
        elif name not in needs:
            others = [each.name for each in CAPABILITIES.values() if any(rule.name == name for rule in each.rules)]
            yield IdleRule(name, False, f"is only for {' and '.join(others)}")
        elif name not in active:
            yield IdleRule(name, False, f"needs {needs[name]}")


def _note(note: Note, lines: Mapping[str, list[str]]) -> NoteView:
    span = note.span
    source = lines[span.file][span.line - 1].strip()
    if len(source) > _LONGEST_SOURCE:
        source = f"{source[:_LONGEST_SOURCE]}..."
    return NoteView(note.rule, note.message, note.advice, span.file, span.line, span.column, source)


def _steps(folded: Folded, target: str, folding: Folding, rewrites: tuple[NoteView, ...]) -> Iterator[PassView]:
    """Consecutive runs of one pass count as one."""
    pending = [tuple(notes) for _, notes in groupby(rewrites, lambda note: note.rule)][::-1]
    for rule, runs in groupby(folding_steps(folded, CAPABILITIES[target], folding), lambda step: step.rule):
        notes = pending.pop() if pending and pending[-1][0].rule == rule else ()
        *_, last = runs
        yield PassView(rule, notes, view_of(physical_plan(last.plan, target, last.folding)))


def by_rule(notes: Collection[NoteView]) -> dict[str, list[NoteView]]:
    """In the order of the passes and rules, and then of the source."""
    groups: dict[str, list[NoteView]] = {name: [] for name in RULE_NAMES}
    for note in sorted(notes, key=lambda note: (note.file, note.line)):
        groups.setdefault(note.rule, []).append(note)
    return {rule: found for rule, found in groups.items() if found}
