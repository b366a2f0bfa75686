"""The jobs that a run with a checkpoint takes: a second way to the same outputs, in which subplans run by partition."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path

from foldc.functions.definition import Builtin
from foldc.model.partitions import Partitioning
from foldc.model.specs import Input, Output
from foldc.plan.expressions import Column
from foldc.plan.nodes import Plan, Sink
from foldc.planner import Folding
from foldc.planner.incremental import plan_stages
from foldc.planner.incremental.pruning import pruning_parameters
from foldc.planner.incremental.stages import Stage
from foldc.runtime.driver.jobs import Job
from foldc.targets.capabilities import DUCKDB
from foldc.targets.duckdb.dialect import dialect_for
from foldc.targets.program import JobsCode, Program
from foldc.targets.sql.job_code import imports_of, job_function, with_sql_loops
from foldc.targets.sql.lowering import lower
from foldc.targets.sql.statements import HandOver, SqlJob, WriteOutput

# What has no bearing on the rows.
_IGNORED_FIELDS = ("origin", "phases")


def with_reruns(program: Program, plan: Plan, folding: Folding) -> Program:
    program = replace(program, pipeline=program.pipeline._replace(compiler=_compiler_digest()))
    full, dialect = program.code["jobs"].plan, dialect_for(plan)
    functions: list[str] = []
    declarations: list[Job] = []
    imports = ["from foldc.model.partitions import Partitioning"]
    for stage, physical in () if folding.through_files else plan_stages(plan, full, DUCKDB, folding):
        jobs = lower(physical, dialect)
        for job in jobs:
            _hand_over_datasets(job, stage)
        imports += imports_of(jobs, dialect)
        declared = []
        for together in [[job] for job in jobs] if stage.is_last else [jobs]:
            function, job_declared = job_function(physical.plan, together, dialect, f"rerun_job_{len(functions) + 1}")
            functions.append(function)
            declared.append(job_declared)
        # Only the last stage can have a loop.
        declarations += with_sql_loops(physical, jobs, declared) if stage.is_last else [_as_one_job(declared[0], stage)]
    code = {"incremental_jobs": JobsCode(full, functions, declarations, imports)} if functions else {}
    return replace(program, code={**program.code, **code})


def _hand_over_datasets(job: SqlJob, stage: Stage) -> None:
    nodes = (node for node in job.job.nodes if not (isinstance(node, Sink) and node.spec.name in stage.datasets))
    job.job = replace(job.job, nodes=tuple(nodes))
    job.statements = [
        HandOver(each.output, each.query) if isinstance(each, WriteOutput) and each.output in stage.datasets else each
        for each in job.statements
    ]
    job.needs |= {name: None for name in job.inputs if name in stage.datasets}
    job.inputs = {name: None for name in job.inputs if name not in stage.datasets}


def _as_one_job(job: Job, stage: Stage) -> Job:
    job = job._replace(
        fingerprint=_fingerprint(stage.plan),
        needs=tuple(name for name in job.needs if name in stage.datasets),
        gives=tuple(name for name in job.gives if name in stage.datasets),
        streams=(),
    )
    if (subplan := stage.subplan) is None:
        return job
    bins = {sink.spec.name: subplan.bins[sink.id] for sink in stage.plan.sinks if sink.id in subplan.bins}
    inputs = tuple(source.spec.name for source in subplan.sources)
    ordered = tuple(bins[name] for name in job.outputs)
    pruning = tuple(sorted(pruning_parameters(stage.plan.nodes)))
    by = Partitioning(inputs, subplan.partitions, stage.follows, ordered, subplan.must_shrink, pruning)
    return job._replace(partitioning=by)


def _fingerprint(plan: Plan) -> str:
    """Of what it computes. Unlike its SQL, this stays when lines move, or other parts of the pipeline change."""
    positions = {node.id: position for position, node in enumerate(plan.nodes)}
    columns: dict[Column, int] = {}

    def parts(value: object, field: str = "") -> Iterator[object]:
        if isinstance(value, Column):
            yield columns.setdefault(value, len(columns)), value.type
        elif isinstance(value, Builtin):
            yield value.name, value.signature
        elif isinstance(value, Input):  # The options of an input or output are in a job's key anyway.
            yield value.format.name, value.path
        elif isinstance(value, Output):
            yield value.path
        elif is_dataclass(value):
            yield type(value).__name__
            for each in fields(value):
                yield from () if each.name in _IGNORED_FIELDS else parts(getattr(value, each.name), each.name)
        elif type(value) is tuple:
            yield len(value)
            yield from (part for item in value for part in parts(item, field))
        else:
            yield positions[value] if field in ("id", "inputs", "table") and isinstance(value, int) else value

    return hashlib.sha256(repr(list(parts(plan.nodes))).encode()).hexdigest()[:32]


@cache
def _compiler_digest() -> str:
    """Of foldc's source, since its version does not tell apart the states between releases."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for file in sorted(file for pattern in ("*.py", "*.c", "*.h") for file in root.rglob(pattern)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
