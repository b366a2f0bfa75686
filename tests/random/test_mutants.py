"""The random cases are worth running only if they notice an unsound pass."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from graphlib import CycleError
from pathlib import Path
from unittest.mock import patch

import pytest

from foldc.check import check_text
from foldc.passes import fold
from foldc.planner import RULE_NAMES, plan_jobs
from tests.passes.golden import WITH_EVERY_RULE
from tests.random.case import PIPELINE
from tests.random.generator import ALL_MOTIFS, seeded_cases
from tests.random.laws import Fault, check_case
from tests.random.mutants import MUTANTS
from tests.random.shrink import shrink
from tests.random.shuffle_motifs import few_reducers

# An invalid plan or a crash would be caught without any data, so those do not count here.
WRONG_RESULTS = ("the rows differ", "the program fails", "an impure function")
ONLY_FOR_CLUSTERS = ("reuse-shuffle", "combine", "top-n")


@cache
def batch(number, motif):
    return [(case, plan_of(case)) for case in seeded_cases(40, number, {motif: 1} if motif else ALL_MOTIFS)]


def plan_of(case):
    """With the notes of the passes too."""
    written = check_text(case.text, Path(__file__).with_name(PIPELINE), case.options.settings).plan
    folded = fold(written, case.options.disabled)
    physical = plan_jobs(folded.plan, WITH_EVERY_RULE, case.options.folding)
    return replace(physical, notes=folded.notes + physical.notes)


def cases_changed_by(mutant):
    for case, sound in (entry for number in range(50) for entry in batch(number, mutant.motif)):
        if any(note.rule == mutant.name for note in sound.notes):
            with mutant.in_effect(), suppress(CycleError):
                if plan_of(case).jobs == sound.jobs:
                    continue
            yield case


def wrong_result(case, target, mutant):
    try:
        with mutant.in_effect():
            check_case(case, target)
    except Fault as fault:
        return fault if fault.law.startswith(WRONG_RESULTS) else None
    return None


def first_catch(mutant):
    """The model is quick, so it goes first. DuckDB must then show the fault too, unless it ignores the pass."""
    for case in cases_changed_by(mutant):
        fault = wrong_result(case, "model", mutant)
        if fault and (mutant.name in ONLY_FOR_CLUSTERS or wrong_result(case, "duckdb", mutant)):
            return case, fault
    pytest.fail(f"no case noticed that {mutant.name} {mutant.mistake}")


def test_every_pass_has_a_mutant():
    assert {mutant.name for mutant in MUTANTS} == set(RULE_NAMES)


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: f"{mutant.name} {mutant.mistake}")
def test_an_unsound_pass_is_caught(mutant):
    case, _ = first_catch(mutant)
    assert check_case(case, "model").ending != "failed"


def test_a_failing_case_shrinks_to_a_few_lines_and_the_guilty_pass():
    (mutant,) = (each for each in MUTANTS if each.name == "combine")
    case, fault = first_catch(mutant)
    with mutant.in_effect():
        small, same = shrink(case, fault, "model")
    assert same.law == fault.law
    assert set(RULE_NAMES) - set(small.options.disabled) == {"combine"}
    assert len(small.text.splitlines()) < 15
    assert sum(len(file.rows) for file in small.files) < 10


@pytest.mark.parametrize("check", ["planning.is_bottleneck", "rules.reuse_shuffle.has_few_keys"])
def test_a_fold_that_costs_parallelism_is_caught(check):
    def laws_broken(case):
        try:
            check_case(case, "model")
        except Fault as fault:
            yield fault.law

    with patch(f"foldc.planner.{check}", return_value=False):
        laws = (law for case, _ in batch(0, few_reducers) for law in laws_broken(case))
        assert next(laws) == "folding costs parallelism"
