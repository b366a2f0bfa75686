"""Matches what `--analyze` measured to the lines of the folded plan's outline and of the source."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from foldc.tools.explain.measurements import Analysis
from foldc.tools.explain.outline import Box
from foldc.tools.explain.plan_view import place_of


class Cost(NamedTuple):
    # Of the run's time. A heading's leaves out those of the steps that are shown under it.
    share: float = 0
    rows_out: int | None = None


def source_shares(analysis: Analysis) -> dict[tuple[str, int], float]:
    """By file and line."""
    shares: dict[tuple[str, int], float] = defaultdict(float)
    for phase in analysis.phases:
        shares[phase.file, phase.line] += phase.share - sum(step.share for step in phase.steps)
        for step in phase.steps:
            shares[step.file, step.line] += step.share
    return shares


def line_costs(analysis: Analysis, boxes: list[Box]) -> Iterator[list[Cost]]:
    """For each line of each box. Nothing is charged twice, so an input's time goes to the first job that reads it."""
    phases = {phase.node: phase for phase in analysis.phases}
    # A lookup's table has no line of its own.
    tables = {(phase.file, phase.line): phase.share for phase in analysis.phases if phase.kind == "table"}
    for box in boxes:
        own = {node.id: phases.pop(node.id) for line in box.lines for node in line.nodes if node.id in phases}
        steps = {(id, place_of(step)): step for id, phase in own.items() for step in phase.steps}
        left = {id: phase.share for id, phase in own.items()}
        costs = [Cost()] * len(box.lines)
        # From the bottom, so that a heading gets what its steps have left.
        for index, line in reversed(list(enumerate(box.lines))):
            ids = [node.id for node in line.nodes if node.id in left]
            if ids and not line.step:
                rows = None if line.nodes[-1].kind == "assert" else own[ids[-1]].rows_out
                costs[index] = Cost(sum(map(left.pop, ids)), rows)
            # What was written as one step is measured as one, however many lines it has become.
            elif ids and line.step and (step := steps.pop((ids[0], place_of(line.step)), None)):
                left[ids[0]] -= step.share
                share = step.share + tables.pop((step.file, step.line), 0)
                costs[index] = Cost(share, step.rows_out if step.dropped else None)
        yield costs
