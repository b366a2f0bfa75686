"""Runs a pipeline as written and as folded, and finds the pass to blame when they differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from foldc.api.overrides import collecting, with_inputs
from foldc.api.sampling import Tables, behind_tables, first_rows
from foldc.model.errors import JobError
from foldc.plan.nodes import Plan, Source
from foldc.plan.usage import with_only_what_it_uses
from foldc.planner import FOLDED, RULE_NAMES, Folding, fold_for, folding_steps
from foldc.reference.interpreter import Interpreter, Record
from foldc.targets.capabilities import CAPABILITIES
from foldc.tools.verify.comparison import Difference, compare_outputs
from foldc.tools.verify.standalone import standalone_rows


@dataclass(frozen=True)
class Disagreement:
    """How a program departed from the pipeline as written: it failed, or its rows differ."""

    failure: str | None = None
    differences: Sequence[Difference] = ()


@dataclass(frozen=True)
class Verification:
    # The rows of the pipeline as written, by output.
    expected: dict[str, list[Record]]
    # Of the fully folded program. None if it agrees.
    disagreement: Disagreement | None
    # The first pass after which the program disagrees. None if it does so before any pass.
    culprit: str | None
    # The names of the inputs that were cut short.
    sampled: list[str]


class _OnSamples(Interpreter):
    def __init__(self, plan: Plan, settings: Mapping[str, str], samples: Tables) -> None:
        super().__init__(plan, settings)
        self._samples = samples

    def read(self, source: Source) -> Iterator[Record]:
        return iter(self._samples[source.spec.name]) if source.spec.name in self._samples else super().read(source)


def verify(
    written: Plan, target: str, settings: Mapping[str, str], *, sample: int | None = None, folding: Folding = FOLDED
) -> Verification:
    """Raises JobError if the pipeline fails as written, since there is then nothing to compare with."""
    try:
        samples = {} if sample is None else first_rows(written, settings, sample, behind_tables(written))
        # Before the passes, which would otherwise merge a sample's read with another of the same files.
        plan = with_inputs(written, lambda spec: spec.in_memory() if spec.name in samples else spec)
        # The params that only say where to write are not needed.
        expected = _OnSamples(with_only_what_it_uses(collecting(plan), settings), settings, samples).run().outputs
    except JobError as error:
        raise JobError(f"the pipeline fails as written, so there is nothing to compare: {error}") from None

    def disagreement(plan: Plan, folding: Folding) -> Disagreement | None:
        try:
            actual = standalone_rows(plan, target, settings, samples, folding)
        except JobError as error:
            return Disagreement(failure=str(error))
        differences = compare_outputs(written, expected, actual)
        return Disagreement(differences=differences) if differences else None

    folded, culprit = fold_for(plan, CAPABILITIES[target], folding), None
    found = disagreement(folded.plan, folding)
    if found and not disagreement(plan, folding._replace(disabled=RULE_NAMES)):
        steps = folding_steps(folded, CAPABILITIES[target], folding)
        culprit = next((step.rule for step in steps if disagreement(step.plan, step.folding)), None)
    return Verification(expected, found, culprit, list(samples))
