"""The Hadoop target: a standard-library Python program that holds each job's mapper and reducer, and their driver."""

from collections.abc import Mapping

from foldc.model.errors import JobError
from foldc.model.specs import Pipeline
from foldc.plan.describe import describe_origin
from foldc.plan.expressions import Ref
from foldc.plan.nodes import Plan, Sink, Source, Table
from foldc.planner.physical import Broadcast, PhysicalPlan
from foldc.runtime.driver.jobs import Job
from foldc.runtime.engines.hadoop.declarations import InputScan, LookupTable, Routine, StreamingJob
from foldc.runtime.io.formats.streams import compression_of
from foldc.targets.hadoop.channels import Channels
from foldc.targets.hadoop.code import Scope, targets_code
from foldc.targets.hadoop.stages import Stages
from foldc.targets.hadoop.steps import row_code
from foldc.targets.hadoop.tasks import TaskWriter
from foldc.targets.loops import with_loops
from foldc.targets.program import JobsCode, Program

_IMPORTS = (
    "from foldc.runtime.engines.hadoop.declarations import Channel, Delivery, LookupTable, Routine, InputScan",
    "from foldc.runtime.engines.hadoop.declarations import StreamingJob",
    "from foldc.runtime.engines.hadoop.declarations import KeyField, Limit",
    "from foldc.runtime.engines.hadoop.backend import HadoopBackend",
    "from foldc.runtime.engines.hadoop.task import Task",
)


def job_code(plan: PhysicalPlan, prefix: str) -> JobsCode:
    _refuse_tables(plan.plan)
    writer = _ProgramWriter(plan.plan, prefix)
    declarations = [_declared(writer.job(Stages(job, writer.channels))) for job in plan.jobs]
    jobs = with_loops(plan, declarations, lambda node: writer.channels.materialized(node).name)
    return JobsCode(plan, writer.functions, jobs, (*_IMPORTS, *sorted(writer.imports)))


def _refuse_tables(plan: Plan) -> None:
    for node in plan.nodes:
        if isinstance(node, Source | Sink) and node.spec.format.is_table:
            raise JobError(
                f"{node.origin.span.file}:{node.origin.span.line}: the hadoop target cannot read or write "
                f"`{node.spec.format.name}`; use --target duckdb or --target spark"
            )


def _declared(body: StreamingJob) -> Job:
    scans = [*(table.source for table in body.builds if isinstance(table.source, InputScan)), *body.scans]
    built = [table.name for table in body.builds]
    return Job(
        body,
        body.title,
        inputs=tuple(dict.fromkeys(scan.input for scan in scans)),
        needs=(*(load.name for load in body.loads), *(name for name in body.tables if name not in built)),
        gives=(*(each.name for each in body.stores), *built),
        outputs=tuple(delivery.output for delivery in body.deliveries),
    )


def program(pipeline: Pipeline, code: Mapping[str, JobsCode]) -> Program:
    docstring = f"{pipeline.source} on Hadoop Streaming. --help lists the options."
    zones = ["tzdata"] * any("foldc.functions.zones" in line for line in code["jobs"].imports)
    return Program(docstring, (*_dependencies(pipeline), *zones), "HadoopBackend", pipeline, code)


def _dependencies(pipeline: Pipeline) -> tuple[str, ...]:
    """Only the driver needs them: it reads and writes these formats for the tasks."""
    paths = [spec.path for spec in pipeline.ends]
    paths += [param.default for param in pipeline.parameters if param.is_path and param.default]
    needs_arrow = any(spec.format.needs_arrow for spec in pipeline.ends) or "zstd" in map(compression_of, paths)
    return ("pyarrow>=27",) if needs_arrow else ()


class _ProgramWriter:
    def __init__(self, plan: Plan, prefix: str) -> None:
        self._prefix = prefix
        self.channels = Channels(plan)
        self.imports: set[str] = set()
        self.functions: list[str] = []

    def _scope(self, name: str) -> Scope:
        return Scope(f"{self._prefix}_{name}", self.imports, self.channels.whole)

    def _routine(self, scope: Scope, comment: str) -> Routine:
        text, routine = scope.finish(comment)
        self.functions.append(text)
        return routine

    def job(self, stages: Stages) -> StreamingJob:
        job, channels = stages.job, self.channels
        scope, reducer = self._scope(f"{job.number}_mapper"), None
        TaskWriter(scope, stages).write_mapper()
        mapper = self._routine(scope, f"Job {job.number}: {job.title}")
        if stages.shuffles:
            scope = self._scope(f"{job.number}_reducer")
            TaskWriter(scope, stages).write_reducer()
            reducer = self._routine(scope, f"Job {job.number}, after the shuffle")
        return StreamingJob(
            job.title,
            mapper,
            reducer,
            scans=tuple(channels.scan(node) for node in stages.inputs if isinstance(node, Source)),
            loads=tuple(channels.materialized(node) for node in stages.inputs if not isinstance(node, Source)),
            tables=tuple(map(channels.table_name, job.tables)),
            builds=tuple(self.table(each.node) for each in job.each(Broadcast)),
            shuffles=tuple(dict.fromkeys(layout.channel for layout in stages.layouts.values())),
            stores=tuple(map(channels.materialized, stages.materialized.values())),
            deliveries=tuple(channels.delivery(node) for node in job.nodes if isinstance(node, Sink)),
        )

    def table(self, table: Table) -> LookupTable:
        channels, name = self.channels, self.channels.table_name(table)
        source, scope = channels.plan.by_id[table.inputs[0]], self._scope(f"entries_of_{name}")
        flow = scope.main_flow().loop(f"for {targets_code(scope.variables(source.columns))} in task.rows():")
        values = list(map(Ref, table.columns))
        flow.block.line(f"yield {row_code(flow, table.keys)}, {row_code(flow, values)}", table.origin)
        return LookupTable(
            name,
            describe_origin(table.origin, "lookup table"),
            channels.scan(source) if isinstance(source, Source) else channels.materialized(source),
            tuple(key.type for key in table.keys),
            tuple(value.type for value in values),
            self._routine(scope, "The driver checks these, and sends them to the tasks in the distributed cache."),
        )
