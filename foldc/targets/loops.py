"""Gathers the declared jobs of each loop into one job, which the driver runs round by round."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from foldc.plan.describe import describe_origin
from foldc.plan.expressions import declared_count
from foldc.plan.loops import loop_ends
from foldc.plan.nodes import Changes, Node
from foldc.planner import physical
from foldc.planner.physical import PhysicalPlan
from foldc.runtime.driver.jobs import Job, Loop


def with_loops(plan: PhysicalPlan, declared: Sequence[Job], dataset_of: Callable[[Node], str]) -> list[Job]:
    """`declared` has one for each of the plan's jobs. `dataset_of` names the rows that a node hands over."""
    ends = loop_ends(plan.plan)

    def gathered(jobs: Iterable[tuple[physical.Job, Job]], depth: int) -> list[Job]:
        found: list[Job] = []
        for start, run in groupby(jobs, lambda pair: next(iter(pair[0].loops[depth:]), None)):
            members = list(run)
            if start is None:
                found += (job for _, job in members)
                continue
            own = (node for job, _ in members if job.loops[-1] == start for node in job.nodes)
            changes = next((dataset_of(node) for node in own if isinstance(node, Changes)), None)
            datasets = dataset_of(start), dataset_of(ends[start.id]), changes
            where = describe_origin(start.origin, "loop")
            loop = Loop(where, declared_count(start.rounds), *datasets, tuple(gathered(members, depth + 1)))
            found.append(_as_one_job(start.origin.phase, loop))
        return found

    return gathered(zip(plan.jobs, declared, strict=True), 0)


def _as_one_job(title: str, loop: Loop) -> Job:
    def all_of(field: str) -> tuple[str, ...]:
        return tuple({name: None for job in loop.jobs for name in getattr(job, field)})

    facts = [loop.rounds, *(job.fingerprint for job in loop.jobs)]
    return Job(
        loop,
        title,
        hashlib.sha256(repr(facts).encode()).hexdigest()[:32],
        parameters=(*all_of("parameters"), *([loop.rounds] if isinstance(loop.rounds, str) else [])),
        functions=all_of("functions"),
        needs=tuple(name for name in all_of("needs") if name not in all_of("gives")),
        gives=(loop.end,),
        outputs=all_of("outputs"),
    )
