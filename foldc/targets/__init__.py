"""Targets print a physical plan as a standalone program. Each is a package here, and a value in `capabilities`.

It has `job_code(plan, prefix)`, whose functions' names start with the prefix, and `program(pipeline, code)`.
"""

from dataclasses import replace
from importlib import import_module

from foldc.model.errors import JobError
from foldc.plan.nodes import Plan
from foldc.planner import AS_WRITTEN, FOLDED, Folding, plan_jobs
from foldc.planner.checks import only_assertions
from foldc.planner.physical import PhysicalPlan
from foldc.targets.capabilities import CAPABILITIES
from foldc.targets.line_table import LineTable, may_imitate_placeholder
from foldc.targets.program import JobsCode, Program, pipeline_of

# The first is the default.
TARGETS = tuple(CAPABILITIES)


def generate(
    plan: Plan,
    target: str = TARGETS[0],
    folding: Folding = FOLDED,
    *,
    base: str = ".",
    for_checkpoints: bool = False,
    lines: LineTable | None = None,
) -> Program:
    """`base` is the pipeline's folder, as seen from the folder that the program will be in.

    A program that may be given a checkpoint must be made `for_checkpoints`, which takes longer. Its line numbers then
    stand in a table, so that no job's fingerprint depends on them. `lines` is another program's table, to share.
    """
    if not plan.sinks and not plan.assertions:
        raise JobError(f"{plan.file} has no output; end a chain with `write` or `print`")
    lines = lines or LineTable()
    if for_checkpoints:
        if may_imitate_placeholder(plan, base):
            lines.reserve(generate(plan, target, folding, base=base).body)
        plan = lines.with_placeholders(plan)
    code = {"jobs": _jobs_code(plan, target, folding)}
    if checks := only_assertions(plan):
        code["check_jobs"] = _jobs_code(checks, target, folding._replace(disabled=AS_WRITTEN.disabled), "check_job")
    pipeline = pipeline_of(plan, base, folding.through_files)
    program: Program = replace(import_module(f"{__name__}.{target}").program(pipeline, code), lines=lines)
    if for_checkpoints and CAPABILITIES[target].has_checkpoints:
        from foldc.targets.duckdb.reruns import with_reruns

        return with_reruns(program, plan, folding)
    return program


def physical_plan(plan: Plan, target: str, folding: Folding) -> PhysicalPlan:
    """The plan that `generate` would print."""
    return _jobs_code(plan, target, folding).plan if plan.nodes else PhysicalPlan(plan, ())


def _jobs_code(plan: Plan, target: str, folding: Folding, prefix: str = "job") -> JobsCode:
    # Imported by name, so that a command pays only for the target that it uses.
    code: JobsCode = import_module(f"{__name__}.{target}").job_code(
        plan_jobs(plan, CAPABILITIES[target], folding), prefix
    )
    return code
