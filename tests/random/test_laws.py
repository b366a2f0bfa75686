"""Seeded random cases. `python -m tests.random` runs many more."""

from collections import Counter
from itertools import islice

import pytest

from foldc.planner import RULE_NAMES
from tests.random.generator import ALL_MOTIFS, seeded_cases
from tests.random.motifs import parse_then_filter
from tests.random.mutants import MUTANTS
from tests.random.shrink import assert_lawful

# For a pass that seldom fires, and whose mutants name no motif.
_FIRING = {"prefilter": {parse_then_filter: 1}}


@pytest.mark.parametrize("seed", range(6))
def test_folded_programs_give_the_rows_of_the_reference(seed):
    endings = Counter(assert_lawful(case, "duckdb").ending for case in seeded_cases(50, seed))
    assert endings["rows"] > endings.total() / 2


def test_standalone_programs_do_too():
    endings = Counter(assert_lawful(case, "duckdb-standalone").ending for case in seeded_cases(6, 6))
    assert endings["rows"]


def test_folded_plans_survive_being_split_into_tasks():
    assert {assert_lawful(case, "model").ending for case in seeded_cases(200, 7)} == {"rows", "no rows", "failed"}


@pytest.mark.parametrize("name", RULE_NAMES)
def test_every_pass_fires_in_lawful_cases_that_give_rows(name):
    motifs = {mutant.motif: 1 for mutant in MUTANTS if mutant.name == name and mutant.motif}
    cases = (case for seed in range(20) for case in seeded_cases(25, seed, motifs or _FIRING.get(name, ALL_MOTIFS)))
    outcomes = (assert_lawful(case, "model") for case in cases)
    fired = (outcome for outcome in outcomes if outcome.ending == "rows" and name in outcome.fired)
    assert len(list(islice(fired, 8))) == 8


def test_a_seed_always_gives_the_same_cases():
    assert list(map(str, seeded_cases(20, 1))) == list(map(str, seeded_cases(20, 1)))
    assert len({case.text for case in seeded_cases(20, 1) + seeded_cases(20, 2)}) > 35
