"""The Hypothesis strategy for whole cases."""

from random import Random
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

from foldc.planner import RULE_NAMES
from tests.random.case import Case, Options
from tests.random.derived_motifs import DERIVED_MOTIFS
from tests.random.early_motifs import EARLY_MOTIFS
from tests.random.join_motifs import JOIN_MOTIFS
from tests.random.list_motifs import LIST_MOTIFS
from tests.random.loop_motifs import LOOP_MOTIFS
from tests.random.motifs import MOTIFS, start
from tests.random.reduce_motifs import REDUCE_MOTIFS
from tests.random.rewrite_motifs import REWRITE_MOTIFS
from tests.random.scan_motifs import SCAN_MOTIFS
from tests.random.script import Script
from tests.random.shuffle_motifs import SHUFFLE_MOTIFS
from tests.random.sorts import ANY_VALUES
from tests.random.top_n_motifs import TOP_N_MOTIFS

ALL_MOTIFS = (
    MOTIFS | JOIN_MOTIFS | EARLY_MOTIFS | SCAN_MOTIFS | SHUFFLE_MOTIFS | DERIVED_MOTIFS | TOP_N_MOTIFS | REWRITE_MOTIFS
)
ALL_MOTIFS |= REDUCE_MOTIFS
ALL_MOTIFS |= LOOP_MOTIFS
ALL_MOTIFS |= LIST_MOTIFS


@st.composite
def cases(draw, motifs=ALL_MOTIFS):
    """`motifs` has the weight of each way to lengthen a chain."""
    shape, any_values = draw(st.integers(0, 2**64)), draw(ANY_VALUES)
    # Hypothesis often repeats an example with one draw changed. Seeding the shape
    # with all the draws makes that a new pipeline, and not a costly near-duplicate.
    random = Random(repr((shape, any_values)))
    script = Script(random, any_values)
    for _ in range(script.weighted({0: 6, 1: 2, 2: 2})):
        script.add_parameter()
    for _ in range(script.weighted({1: 4, 2: 1})):
        chain = start(script)
        for _ in range(script.weighted({0: 0.2, 1: 5, 2: 4, 3: 1.5, 4: 0.4})):
            script.weighted(motifs)(chain)
        chain.write()
    return Case(script.text(), tuple(script.files), _options(script))


def _options(script):
    share_disabled = script.weighted({0: 5, 0.15: 2, 0.5: 2, 1: 0.7})
    disabled = tuple(name for name in RULE_NAMES if script.chance(share_disabled))
    return Options(
        script.settings,
        disabled,
        through_files=share_disabled == 1 or script.chance(0.08),
        as_if_large=script.chance(0.6),
        scanner=script.chance(0.8),
        table_bytes=script.random.choice([0, 2000, 2**20]),
        threads=script.weighted({1: 2, 3: 1}),
    )


def seeded_cases(count, seed_value, motifs=ALL_MOTIFS):
    """The same for the same seed. Hypothesis only draws them: shrink.py does the shrinking."""
    drawn = []

    @seed(seed_value)
    @settings(
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(cases(motifs))
    def draw(case):
        drawn.append(case)

    # Hypothesis also draws the constants of whichever modules have been imported, which would change the cases.
    with patch.multiple(providers, _get_local_constants=lambda: providers.GLOBAL_CONSTANTS, CONSTANTS_CACHE={}):
        draw()
    return drawn
