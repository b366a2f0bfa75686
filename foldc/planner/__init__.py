"""The planner: from a folded logical plan to the physical plan of one target.

Rules place the nodes and rewrite them for the engine, `jobs` groups them, and `operators` says how each job runs.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from foldc.passes import PASSES, Folded, fold
from foldc.passes.notes import Log
from foldc.plan.nodes import Plan
from foldc.planner.jobs import group_into_jobs
from foldc.planner.loops import with_loops_prepared
from foldc.planner.operators import with_operators
from foldc.planner.physical import PhysicalPlan
from foldc.planner.planning import Planning, Rule, Target
from foldc.planner.rules import JOB_RULES, RULES, SHARE_SCAN

# All that `--disable` takes.
RULE_NAMES = tuple(dict.fromkeys(each.name for group in (PASSES, RULES) for each in group))


class Folding(NamedTuple):
    """How far a pipeline is folded."""

    # Names of passes and rules.
    disabled: Collection[str] = ()
    # Whether jobs always hand over through files.
    through_files: bool = False


FOLDED, AS_WRITTEN = Folding(), Folding(RULE_NAMES, through_files=True)


def fold_for(plan: Plan, target: Target, folding: Folding = FOLDED) -> Folded:
    """Runs the passes, but for those that would only slow the target down."""
    if plan.functions:
        plan = replace(plan, can_skip_calls=target.can_skip_calls)
    return fold(plan, (*folding.disabled, *target.skipped_passes))


def rules_of(target: Target) -> tuple[Rule, ...]:
    """In the order in which they run, once each. Scans are shared last, when the branches are settled."""
    return tuple(sorted((*JOB_RULES, *target.rules, SHARE_SCAN), key=lambda rule: not rule.cuts_jobs))


def apply_rules(plan: Plan, rules: Iterable[Rule], disabled: Collection[str]) -> Planning:
    planning = Planning(plan)
    for rule in rules:
        if rule.name not in disabled:
            rule.apply(planning, Log(rule.name, planning.plan, planning.notes))
    return planning


def plan_jobs(plan: Plan, target: Target, folding: Folding = FOLDED) -> PhysicalPlan:
    planning = apply_rules(with_loops_prepared(plan), rules_of(target), folding.disabled)
    for rewrite in target.required:
        rewrite(planning, Log("", planning.plan))
    jobs = with_operators(group_into_jobs(planning), planning, target, through_files=folding.through_files)
    notes = tuple(dict.fromkeys(planning.notes))
    return PhysicalPlan(planning.plan, tuple(jobs), notes, tuple(planning.restricted))


class FoldingStep(NamedTuple):
    """What runs if folding stops after a pass or rule."""

    rule: str
    plan: Plan
    folding: Folding


def folding_steps(folded: Folded, target: Target, folding: Folding) -> Iterator[FoldingStep]:
    """Each run of a pass that changed the plan, and then each rule that fired."""
    rules = [rule.name for rule in rules_of(target)]
    for name, plan in folded.steps:
        yield FoldingStep(name, plan, folding._replace(disabled=rules))
    fired = {note.rule for note in plan_jobs(folded.plan, target, folding).notes if note.fired}
    for count, name in enumerate(rules, 1):
        if name in fired:
            yield FoldingStep(name, folded.plan, folding._replace(disabled=(*folding.disabled, *rules[count:])))
