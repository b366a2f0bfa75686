"""Prints a job's statements as a Python function, which takes the engine's `run`, and declares the job."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import assert_never

from sqlglot import exp

from foldc.model.calls import sites_of
from foldc.plan.describe import describe_node
from foldc.plan.nodes import Plan
from foldc.planner.physical import PhysicalPlan
from foldc.runtime.driver.jobs import Job
from foldc.targets.loops import with_loops
from foldc.targets.program import Code, JobsCode, python_literal
from foldc.targets.python_text import comment_text
from foldc.targets.sql.lowering import lower
from foldc.targets.sql.statements import (
    Choice,
    CreateScan,
    CreateTable,
    CreateUnrolled,
    CreateView,
    Define,
    Dialect,
    Drop,
    Enumerate,
    FitsInMemory,
    HandOver,
    HashPartitions,
    HasMostKeys,
    Refuse,
    SqlJob,
    Statement,
    Test,
    UnlessPassed,
    UnrolledStep,
    WriteOutput,
    flattened,
)
from foldc.targets.sql.values import operations_in

# Gives the Python literal for a query.
QueryPrinter = Callable[[exp.Expression], str]


def sql_job_code(plan: PhysicalPlan, dialect: Dialect, prefix: str) -> JobsCode:
    jobs = lower(plan, dialect)
    printed = [job_function(plan.plan, [job], dialect, f"{prefix}_{job.job.number}") for job in jobs]
    as_run = replace(plan, jobs=tuple(job.with_temporary_tables for job in jobs))
    declared = with_sql_loops(plan, jobs, [job for _, job in printed])
    return JobsCode(as_run, [text for text, _ in printed], declared, imports_of(jobs, dialect))


def with_sql_loops(plan: PhysicalPlan, jobs: Sequence[SqlJob], declared: Sequence[Job]) -> list[Job]:
    datasets = {id: name for job in jobs for id, name in job.datasets.items()}
    return with_loops(plan, declared, lambda node: datasets[node.id])


def job_function(plan: Plan, jobs: Sequence[SqlJob], dialect: Dialect, name: str) -> tuple[str, Job]:
    """A function that runs the jobs one after another, and its declaration."""
    codes = [_block(job.statements, dialect.query_code, "    ") for job in jobs]
    lines = "".join(_phase_comments(plan, job) + code for job, code in zip(jobs, codes, strict=True))
    statements = [statement for job in jobs for statement in flattened(job.statements)]
    queries = [each.query for each in statements if hasattr(each, "query")]
    sites = [site for each in statements if isinstance(each, Define) for site in sites_of(each.task)]
    return f"def {name}(run: {dialect.run_type}) -> None:\n{lines}", Job(
        Code(name),
        "; ".join(job.job.title for job in jobs),
        hashlib.sha256("".join(codes).encode()).hexdigest()[:32],
        inputs=tuple({name: None for job in jobs for name in job.inputs}),
        parameters=tuple({name: None for job in jobs for name in job.parameters}),
        functions=tuple(dict.fromkeys(site.function for site in sites)),
        needs=tuple({name: None for job in jobs for name in job.needs}),
        gives=tuple(each.name for each in statements if isinstance(each, HandOver)),
        streams=tuple(each.name for each in statements if isinstance(each, HandOver) and each.stream),
        outputs=tuple(each.output for each in statements if isinstance(each, WriteOutput)),
        operations=tuple(sorted({operation for query in queries for operation in operations_in(query)})),
    )


def imports_of(jobs: Sequence[SqlJob], dialect: Dialect) -> list[str]:
    statements = [statement for job in jobs for statement in flattened(job.statements)]
    imports = list(dialect.imports)
    if any(isinstance(each, CreateScan) for each in statements):
        imports += [
            "from foldc.model.pushdown import ParamValue, Pushdown, ScanAggregate, ScanColumn, ScanPredicate",
            "from foldc.model.pushdown import Instruction, ScanConversion, ScanFailure, ScanMatch, ScanRegex, ScanTopN",
        ]
    if any(isinstance(each, Define) for each in statements):
        imports.append("from foldc.model.calls import CallSite, CallStep, ComputeStep, FilterStep, FusedRun, ItemCalls")
    if any(isinstance(each, CreateTable) and each.partitions for each in statements):
        imports.append("from foldc.runtime.engines.duckdb.hash_partitions import materialize_by_hash")
    if any(isinstance(each, CreateUnrolled) for each in statements):
        imports.append("from foldc.runtime.engines.duckdb.unrolling import UnrolledLoop")
    return imports


def _phase_comments(plan: Plan, job: SqlJob) -> str:
    return "".join(f"    # {comment_text(describe_node(node, plan)[0])}\n" for node in job.job.nodes)


def _block(statements: Sequence[Statement], literal: QueryPrinter, indent: str) -> str:
    return "".join(f"{indent}{_call(each, literal, indent)}\n" for each in statements) or f"{indent}pass\n"


def _test(test: Test, literal: QueryPrinter) -> str:
    if isinstance(test, FitsInMemory):
        return f"run.fits_in_memory({test.input!r}, {test.row_bytes})"
    if isinstance(test, HasMostKeys):
        return f"run.has_most_keys({test.rows!r}, {test.inputs!r}, {test.probing!r})"
    return f"run.execute({literal(test)})[0][0]"


def _call(statement: Statement, literal: QueryPrinter, indent: str) -> str:
    match statement:
        case Define():
            return f"run.function({statement.name!r}, {python_literal(statement.task, 4)})"
        case Enumerate():
            return f"run.enumerate({statement.name!r}, {literal(statement.query)})"
        case CreateScan():
            return f"run.scan({statement.name!r}, {statement.input!r}, {python_literal(statement.pushdown, 4)})"
        case UnlessPassed(name, input):
            return f"run.unless_passed({name!r}, {input!r})"
        case CreateTable(partitions=HashPartitions(rows, keys, aggregates, _)):
            arguments = f"{statement.name!r}, {rows!r}, {keys!r}, {aggregates}, {literal(statement.query)}"
            return f"materialize_by_hash(run, {arguments})"
        case CreateTable():
            return f"run.materialize({statement.name!r}, {literal(statement.query)})"
        case HandOver():
            stream = ", stream=True" if statement.stream else ""
            return f"run.hand_over({statement.name!r}, {literal(statement.query)}{stream})"
        case Refuse():
            return f"run.refuse({literal(statement.query)})"
        case WriteOutput():
            in_runs = ", in_runs=True" if statement.only_sorts_texts else ""
            return f"run.write({statement.output!r}, {literal(statement.query)}{in_runs})"
        case CreateView():
            opening = f'CREATE OR REPLACE TEMP VIEW "{statement.name}" AS'
            return f"run.execute({opening!r} + {literal(statement.query)})"
        case CreateUnrolled(name, outer, inner, inner_columns, body):
            calls = (_unrolled_call(step, literal) for step in body)
            opening = f"loop = UnrolledLoop(run, {outer!r}, {inner!r}, {inner_columns!r})"
            return f"\n{indent}".join([opening, *calls, f"loop.view({name!r})"])
        case Choice():
            then, otherwise = (_block(arm, literal, f"{indent}    ") for arm in (statement.then, statement.otherwise))
            return f"if {_test(statement.test, literal)}:\n{then}{indent}else:\n{otherwise.rstrip()}"
        case Drop():
            return f"run.drop({statement.name!r})"
        case _:
            assert_never(statement)


def _unrolled_call(step: UnrolledStep, literal: QueryPrinter) -> str:
    arguments = (literal(each) if isinstance(each, exp.Expression) else repr(each) for each in step.arguments)
    return f"loop.{step.method}({', '.join(arguments)})"
