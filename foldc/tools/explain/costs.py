"""Matches what `--analyze` measured to the lines of the folded plan's outline and of the source."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from foldc.tools.explain.measurements import Analysis
from foldc.tools.explain.outline import Box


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
        steps = {id: list(phase.steps) for id, phase in own.items()}
        costs = [Cost()] * len(box.lines)
        # From the bottom, so that a heading gets what its steps have left.
        for index, line in reversed(list(enumerate(box.lines))):
            measured = [own[node.id] for node in line.nodes if node.id in own]
            if measured and line.step:
                left, place = steps[measured[0].node], (line.step.file, line.step.line)
                # What was written as one step is measured as one, under the texts of all its lines.
                found = (each for each in reversed(left) if (each.file, each.line) == place)
                if step := next((each for each in found if each.text.endswith(line.step.text)), None):
                    left.remove(step)
                    costs[index] = Cost(step.share + tables.pop(place, 0), step.rows_out if step.dropped else None)
            elif measured:
                shown = (step for phase in measured for step in phase.steps if step not in steps[phase.node])
                share = sum(phase.share for phase in measured) - sum(step.share for step in shown)
                costs[index] = Cost(share, None if line.nodes[-1].kind == "assert" else measured[-1].rows_out)
                own = {id: phase for id, phase in own.items() if phase not in measured}
        yield costs
