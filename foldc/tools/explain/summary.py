"""What folding came to: which written jobs became which, and what that saves."""

from collections import Counter
from collections.abc import Sequence

from foldc.model.wording import counted
from foldc.tools.explain.explanation import Findings, NoteView
from foldc.tools.explain.measurements import Cells, NumberTable
from foldc.tools.explain.outline import Box, counts_of
from foldc.tools.explain.plan_view import NodeView, PlanView


def savings(explanation: Findings) -> NumberTable:
    before, after = counts_of(explanation.before), counts_of(explanation.after)
    counts = {noun: (before[noun], after[noun], before[noun] - after[noun]) for noun in before}
    rows = [Cells(f"{noun}s", tuple(f"{count:,}" for count in row)) for noun, row in counts.items()]
    return NumberTable("", Cells("", ("as written", "folded", "saved")), rows)


def written_jobs(written: PlanView, folded: Sequence[Box]) -> list[set[int]]:
    """For each folded box, the numbers of the written jobs that it stands for.

    A job whose work was split goes to the box that has its reduce, or else its last phase.
    """
    nodes = [(index, node) for index, box in enumerate(folded) for job in box.jobs for node in job.nodes]
    # A phase whose steps have all moved is where they are.
    box_of: dict[str | int, int] = {step.phase: index for index, node in nodes for step in node.steps}
    box_of |= {work: index for index, node in nodes for work in _work(node)}
    numbers: list[set[int]] = [set() for _ in folded]
    for job in written.jobs:
        by_weight = sorted(job.nodes, key=lambda node: (node.role == "REDUCE", bool(node.phases)))
        if found := [box_of[work] for node in by_weight for work in _work(node) if work in box_of]:
            numbers[found[-1]].add(job.number)
    return numbers


def dropped_jobs(written: PlanView, kept: Sequence[set[int]]) -> set[int]:
    """Those that no output needs, or that repeat another."""
    return {job.number for job in written.jobs}.difference(*kept)


def _work(node: NodeView) -> Sequence[str | int]:
    """The names of its phases. Outputs and the ends of loops have none, but keep their ids."""
    return node.phases or [node.id] * (node.kind != "read")


def tally(explanation: Findings) -> str:
    return f"{counted(len(explanation.rewrites), 'rewrite')} made, {len(explanation.declined):,} declined"


def best_hint(explanation: Findings) -> NoteView | None:
    """A note with the advice that is given most often."""
    hints = [note for note in explanation.declined if note.advice]
    counts = Counter(note.advice for note in hints)
    return max(hints, key=lambda note: counts[note.advice], default=None)
