"""What folding came to: which written jobs became which, and what that saves."""

from collections import Counter
from collections.abc import Iterator, Sequence

from foldc.model.wording import counted
from foldc.tools.explain.explanation import Findings, NoteView
from foldc.tools.explain.measurements import Cells, Table
from foldc.tools.explain.outline import Box, counts_of
from foldc.tools.explain.plan_view import JobView, PlanView


def savings(explanation: Findings) -> Table:
    before, after = counts_of(explanation.before), counts_of(explanation.after)
    counts = {noun: (before[noun], after[noun], before[noun] - after[noun]) for noun in before}
    rows = [Cells(f"{noun}s", tuple(f"{count:,}" for count in row)) for noun, row in counts.items()]
    return Table("", Cells("", ("as written", "folded", "saved")), rows)


def written_jobs(written: PlanView, folded: Sequence[Box]) -> list[set[int]]:
    """For each folded box, the numbers of the written jobs whose work it does."""
    numbers: dict[str | int, set[int]] = {}
    for job in written.jobs:
        for work in _work(job):
            numbers.setdefault(work, set()).add(job.number)
    works = ({work for job in box.jobs for work in _work(job)} for box in folded)
    return [{number for work in own for number in numbers.get(work, ())} for own in works]


def dropped_jobs(written: PlanView, kept: Sequence[set[int]]) -> set[int]:
    """Those that no output needs, or that repeat another."""
    return {job.number for job in written.jobs}.difference(*kept)


def _work(job: JobView) -> Iterator[str | int]:
    """The names of its phases. Outputs and the ends of loops have none, but keep their ids."""
    for node in job.nodes:
        if node.phases:
            yield from (*node.phases, *(step.phase for step in node.steps))
        elif node.kind != "read":
            yield node.id


def tally(explanation: Findings) -> str:
    return f"{counted(len(explanation.rewrites), 'rewrite')} made, {len(explanation.declined):,} declined"


def best_hint(explanation: Findings) -> NoteView | None:
    """A note with the advice that is given most often."""
    hints = [note for note in explanation.declined if note.advice]
    counts = Counter(note.advice for note in hints)
    return max(hints, key=lambda note: counts[note.advice], default=None)
