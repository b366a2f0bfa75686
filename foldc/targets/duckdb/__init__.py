"""The DuckDB target: a Python program whose jobs run SQL."""

import hashlib
from typing import Any

from sqlglot import exp

from foldc import __version__
from foldc.model.specs import Pipeline
from foldc.passes.restrict_keys import with_keys_restricted
from foldc.plan.nodes import Plan
from foldc.runtime.engines.duckdb.jobs import Job
from foldc.runtime.engines.duckdb.session import variable_name
from foldc.targets.duckdb.scans import with_work_in_scans
from foldc.targets.program import DECLARATION_IMPORTS, Code, Program
from foldc.targets.sql.job_code import phase_comments, statement_lines
from foldc.targets.sql.layout import query_literal
from foldc.targets.sql.lowering import lower
from foldc.targets.sql.names import function
from foldc.targets.sql.statements import Define, Dialect, HandOver, Scan, SqlJob, Store, Write

_IMPORTS = (
    *DECLARATION_IMPORTS,
    "from foldc.runtime.engines.duckdb.jobs import Job",
    "from foldc.runtime.engines.duckdb.program import run_on_duckdb",
    "from foldc.runtime.engines.duckdb.run import DuckRun",
)


def generate(plan: Plan, pipeline: Pipeline) -> Program:
    dialect = Dialect(
        "duckdb",
        param=lambda param: function("getvariable", exp.Literal.string(variable_name(plan.parameters, param.name))),
        explode="unnest",
        has_enums=True,
        needs_portions=True,
        volatile=lambda: exp.GTE(this=function("current_query_id"), expression=exp.Literal.number(0)),
    )
    plan = with_keys_restricted(with_work_in_scans(plan))
    functions, declarations = [], []
    jobs = lower(plan, dialect, may_stream=not pipeline.through_files)
    for job in jobs:
        code = statement_lines(job, lambda query: query_literal(query, "duckdb"))
        functions.append(f"def job_{job.job.number}(run: DuckRun) -> None:\n{phase_comments(plan, job)}{code}")
        declarations.append(_declaration(job, code))
    docstring = f"{plan.file.name} on DuckDB. --help lists the options."
    return Program(
        docstring, _dependencies(pipeline), _imports(jobs), pipeline, functions, declarations, "run_on_duckdb"
    )


def _imports(jobs: list[SqlJob]) -> tuple[str, ...]:
    statements = [statement for job in jobs for statement in job.statements]
    imports = list(_IMPORTS)
    if any(isinstance(each, Scan) for each in statements):
        imports.append("from foldc.model.scan_work import ParamValue, ScanColumn, ScanTest, ScanTotal, ScanWork")
    if any(isinstance(each, Store) and each.portions for each in statements):
        imports.append("from foldc.runtime.engines.duckdb.portions import store_in_portions")
    return tuple(imports)


def _dependencies(pipeline: Pipeline) -> tuple[str, ...]:
    paths = [path for spec in pipeline.inputs for path in (spec.path, spec.rejects or "")]
    paths += [spec.path for spec in pipeline.outputs]
    may_be_remote = any("://" in path or path.startswith("{") for path in paths)
    stores = ("obstore>=0.12", "botocore", "fsspec") if may_be_remote else ()
    scanning = ("isal>=1.7", "ziglang>=0.14") if any(spec.format != "parquet" for spec in pipeline.inputs) else ()
    return ("duckdb>=2.0.1,<2.1", "pyarrow>=27", *scanning, *(["numpy"] if pipeline.functions else []), *stores)


def _declaration(job: SqlJob, code: str) -> Job:
    statements = job.statements
    body: Any = Code(f"job_{job.job.number}")
    return Job(
        body,
        job.job.title,
        hashlib.sha256(f"{__version__}\n{code}".encode()).hexdigest()[:32],
        inputs=tuple(job.inputs),
        parameters=tuple(job.parameters),
        functions=tuple(dict.fromkeys(each.function.name for each in statements if isinstance(each, Define))),
        needs=tuple(job.needs),
        gives=tuple(each.name for each in statements if isinstance(each, HandOver)),
        outputs=tuple(each.output for each in statements if isinstance(each, Write)),
    )
