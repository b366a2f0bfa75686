"""The DuckDB target: a Python program whose jobs run SQL."""

from foldc.model.specs import Pipeline
from foldc.plan.nodes import Plan
from foldc.targets.duckdb.jobs import imports_of, lowered, written
from foldc.targets.program import DECLARATION_IMPORTS, Program

_IMPORTS = (
    *DECLARATION_IMPORTS,
    "from foldc.runtime.engines.duckdb.jobs import Job",
    "from foldc.runtime.engines.duckdb.program import run_on_duckdb",
    "from foldc.runtime.engines.duckdb.run import DuckRun",
)


def generate(plan: Plan, pipeline: Pipeline) -> Program:
    plan, jobs = lowered(plan, may_stream=not pipeline.through_files)
    made = [written(plan, [job], f"job_{job.job.number}") for job in jobs]
    functions, declarations = [function for function, _ in made], [declared for _, declared in made]
    docstring = f"{plan.file.name} on DuckDB. --help lists the options."
    imports = (*_IMPORTS, *imports_of(jobs))
    return Program(docstring, _dependencies(pipeline), imports, pipeline, functions, declarations, "run_on_duckdb")


def _dependencies(pipeline: Pipeline) -> tuple[str, ...]:
    paths = [path for spec in pipeline.inputs for path in (spec.path, spec.rejects or "")]
    paths += [spec.path for spec in pipeline.outputs]
    may_be_remote = any("://" in path or path.startswith("{") for path in paths)
    stores = ("obstore>=0.12", "botocore", "fsspec") if may_be_remote else ()
    scanning = ("isal>=1.7", "ziglang>=0.14") if any(spec.format != "parquet" for spec in pipeline.inputs) else ()
    return ("duckdb>=2.0.1,<2.1", "pyarrow>=27", *scanning, *(["numpy"] if pipeline.functions else []), *stores)
