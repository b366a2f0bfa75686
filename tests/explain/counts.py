"""Compares the rows that `--analyze` measures with the reference interpreter's, for each phase and line.

`python -m tests.explain.counts COUNT SEED` does so for many random pipelines.
"""

import os
import sys
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import foldc
from foldc.check import check_file
from foldc.plan.nodes import Map, Window
from foldc.planner import RULE_NAMES, Folding, apply_rules, fold_for, rules_of, with_loops_prepared
from foldc.reference.interpreter import Interpreter
from foldc.reference.phases import Phases
from foldc.targets.capabilities import CAPABILITIES
from tests.random.case import PIPELINE
from tests.random.generator import seeded_cases


class Compared(NamedTuple):
    place: str
    # Each is the rows in and out.
    measured: tuple
    true: tuple


class Counting(Phases):
    def __init__(self, evaluator):
        super().__init__(evaluator)
        # By node, its own rows and then those of each line.
        self.counts = {}

    def run(self, node, inputs):
        rows, rows_in = super().run(node, inputs), sum(map(len, inputs))
        spans = [step.origin.span for step in node.steps] if isinstance(node, Map | Window) else []
        ends = {span: count for count, span in enumerate(spans, 1)}
        # A line whose steps have moved apart has no one place to count at.
        counts = ends.values() if len(list(groupby(spans))) == len(ends) else ()
        after = [len(list(self._rows(replace(node, steps=node.steps[:count]), inputs))) for count in counts]
        self.counts[node.id] = [(rows_in, len(rows)), *pairwise([rows_in, *after])]
        return rows


def compared_counts(file, settings, *, fold):
    """The interpreter cannot run what is pushed into a scan, so that rule is off."""
    disabled = ("fold-scan",) if fold else RULE_NAMES
    options = {"disable": disabled} if fold else {"fold": False}
    phases = foldc.load(file, settings, threads=1, **options).explain(analyze=True).analysis.phases
    target = CAPABILITIES["duckdb"]
    folded = fold_for(check_file(file, settings).plan, target, Folding(disabled)).plan
    interpreter = Interpreter(apply_rules(with_loops_prepared(folded), rules_of(target), disabled).plan, settings)
    interpreter.run(counting := Counting(interpreter.evaluator()))
    return [
        Compared(f"{file}:{line.line}", (None if phase.kind == "read" else line.rows_in, line.rows_out), true)
        for phase in phases
        # The interpreter counts a table's distinct keys, and the rows into a loop only once.
        if phase.kind not in ("table", "repeat")
        for line, true in zip((phase, *phase.steps), counting.counts.get(phase.node, ()), strict=False)
    ]


def counts_of_case(case, folder, *, fold):
    case.save(folder := Path(mkdtemp(dir=folder)))
    try:
        return compared_counts(folder / PIPELINE, case.options.settings, fold=fold)
    except foldc.JobError:
        return []


def wrong(counts):
    return [each for each in counts if any(a not in (None, b) for a, b in zip(each.measured, each.true, strict=True))]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["FOLDC_CALL_LOG"] = f"{scratch}/calls.log"
        every = []
        for case in seeded_cases(int(sys.argv[1]), int(sys.argv[2])):
            every += (found := [each for fold in (True, False) for each in counts_of_case(case, scratch, fold=fold)])
            if wrong(found):
                print(case.text, *wrong(found), sep="\n", flush=True)
    unknown = sum(each.measured[1] is None for each in every)
    print(f"{len(every):,} phases and lines: {unknown:,} unknown, {len(wrong(every)):,} wrong")
    sys.exit(bool(wrong(every)))
