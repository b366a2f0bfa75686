"""Golden plans. `python -m tests.passes.golden` rewrites the expected half of every case; review the diff.

golden/PASS.txt holds cases that follow data/prelude.fold. A case is a heading, a pipeline, a line
of dashes, and the plan after that pass or rule (and any others that the heading names after `with`).
"""

import re
from pathlib import Path
from typing import NamedTuple

from foldc.check import check_text
from foldc.model.pushdown import ScanRegex
from foldc.model.types import Type
from foldc.plan.describe import describe_node
from foldc.plan.nodes import Sink
from foldc.planner import RULE_NAMES, Folding
from foldc.planner.physical import PartialAggregate, PartialTopN, PushdownSource, Shuffle
from foldc.planner.planning import Target
from foldc.planner.rules import (
    AGGREGATE_IN_SCANS,
    COMBINE,
    FOLD_SCAN,
    FUSE_CALLS,
    RESTRICT_KEYS,
    SEMI_JOIN_SETS,
    TOP_N,
    UNROLL_JOINS,
)
from tests.passes.validation import fold_validly, plan_validly

HERE = Path(__file__).parent
PRELUDE = (HERE / "data/prelude.fold").read_text()
CASE = re.compile(r"^== (fires|declines)(?: with ([^:]+))?: (.*?)\n(.*?)(?:^----\n(.*?))?\n*(?=^== |\Z)", re.M | re.S)
WITH_EVERY_RULE = Target(
    "any",
    rules=(COMBINE, TOP_N, SEMI_JOIN_SETS, RESTRICT_KEYS, UNROLL_JOINS, AGGREGATE_IN_SCANS, FOLD_SCAN, FUSE_CALLS),
)


class Case(NamedTuple):
    rule: str
    verdict: str
    companions: str
    title: str
    pipeline: str
    expected: str

    def written(self):
        return check_text(PRELUDE + self.pipeline, HERE / "data/case.fold").plan

    def planned(self):
        """The folded plan, the physical plan, and the notes of the case's own rule."""
        disabled = set(RULE_NAMES) - {self.rule, *self.companions.split(", ")}
        folded = fold_validly(self.written(), disabled)
        physical = plan_validly(folded.plan, WITH_EVERY_RULE, Folding(disabled))
        return folded.plan, physical, [note for note in (*folded.notes, *physical.notes) if note.rule == self.rule]

    def actual(self):
        _, physical, notes = self.planned()
        remarks = (f"{'+' if note.fired else '-'} {note.message}" for note in notes)
        return "\n".join([*scan_lines(physical.plan), *plan_lines(physical), *remarks])


def brief(part):
    return part.python if isinstance(part, ScanRegex) else str(part) if isinstance(part, Type) else part


def scan_lines(plan):
    for source in plan.sources:
        if isinstance(source, PushdownSource):
            pushdown = source.pushdown
            yield f"scan {source.spec.name}"
            for part in (
                *pushdown.derived,
                *pushdown.columns,
                *pushdown.predicates,
                *pushdown.aggregates,
                *pushdown.watched,
            ):
                yield f"  {type(part).__name__}{tuple(map(brief, filter(None, part)))}"
            yield from (f"  group by {', '.join(keys) or 'nothing'}" for keys in pushdown.groupings)
            yield from [f"  {pushdown.top}"] if pushdown.top else ()


def plan_lines(physical):
    plan = physical.plan
    for job in physical.jobs:
        yield f"job {job.number}"
        partial = [each.node for each in job.each(PartialAggregate | PartialTopN)]
        # A further input of a shuffle gets two slashes.
        marks = {given.node: "// " for each in job.each(Shuffle) for given in each.inputs}
        marks |= {each.node.id: "/ " for each in job.each(Shuffle)}
        for node in job.nodes:
            heading, steps = describe_node(node, plan)
            columns = "" if isinstance(node, Sink) else f" -> ({', '.join(column.name for column in node.columns)})"
            combined = " [combined]" if node in partial else ""
            yield f"  {marks.get(node.id, '')}{heading}{combined}{columns}"
            yield from (f"      {step}" for step in steps)


def cases_in(file):
    return [Case(file.stem, *match.groups("")) for match in CASE.finditer(file.read_text())]


FILES = sorted(HERE.glob("golden/*.txt"))

if __name__ == "__main__":
    for file in FILES:
        file.write_text(
            "\n".join(
                f"== {case.verdict}{' with ' * bool(case.companions)}{case.companions}: {case.title}\n"
                f"{case.pipeline.rstrip()}\n----\n{case.actual()}\n"
                for case in cases_in(file)
            )
        )
