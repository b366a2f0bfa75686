"""`--task`: the program as one mapper or reducer on standard input and output, for Hadoop or for a person."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from foldc.model.errors import JobError, UsageError
from foldc.model.specs import Pipeline
from foldc.runtime.engines.hadoop.declarations import Scan, StreamingJob, Workflow
from foldc.runtime.engines.hadoop.engine import COUNTER_GROUP, failure_of
from foldc.runtime.engines.hadoop.inputs import DriverInputs, file_batches, rejecting
from foldc.runtime.engines.hadoop.installation import FS_SHELL, java_command
from foldc.runtime.engines.hadoop.records import RecordFormat, as_block, stored_blocks
from foldc.runtime.engines.hadoop.running import BadSplit, TaskFailure, TaskRunner
from foldc.runtime.engines.hadoop.scanning import LineFile
from foldc.runtime.engines.hadoop.tables import build_table
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.engines.hadoop.writers import Emit
from foldc.runtime.formats.csv_layout import CsvLayout
from foldc.runtime.program.options import RunOptions
from foldc.runtime.program.parameters import bind_parameters
from foldc.runtime.storage.paths import Paths


def task_names(workflow: Workflow) -> list[str]:
    sides = ((number, ("map", "reduce") if job.reducer else ("map",)) for number, job in enumerate(workflow.jobs, 1))
    return [f"{number}.{side}" for number, names in sides for side in names]


def _on_standard_streams(work: Callable[[IO[bytes], Emit], Mapping[str, int]]) -> None:
    """Keeps both streams from the user's Python functions, whose `print` would otherwise become a record."""
    with open(os.dup(0), "rb", 1 << 16) as stream, open(os.dup(1), "wb", 1 << 16) as output:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

        def emit(lines: list[str]) -> None:
            output.write(as_block(lines).encode(errors="surrogateescape"))

        counters = work(stream, emit)
    sys.stdout.flush()
    for phase, rows in counters.items():
        print(f"reporter:counter:{COUNTER_GROUP},{phase},{rows}", file=sys.stderr)


def run_hadoop_task(pipeline: Pipeline, workflow: Workflow, name: str, setup_path: str) -> None:
    """A task that Hadoop started. `setup_path` and all that it names came in the distributed cache."""
    with open(setup_path, encoding="utf-8") as file:
        setup = json.load(file)
    number, _, side = name.partition(".")
    functions = tuple(each._replace(module=setup["modules"][each.module]) for each in pipeline.functions)
    values = bind_parameters(pipeline, setup["settings"])
    context = TaskContext(pipeline._replace(functions=functions), values, os.getcwd(), setup["tables"])

    def work(stream: IO[bytes], emit: Emit) -> Mapping[str, int]:
        runner = TaskRunner(context, workflow.jobs[int(number) - 1], emit)
        if side == "reduce":
            return runner.reduce(stream)
        known = setup["files"].get(os.environ["mapreduce_map_input_file"].rpartition("/")[2])  # noqa: SIM112
        if known is None:
            return runner.map_records(stream)
        keeps_rejects, input, path, layout = known
        start = int(os.environ["mapreduce_map_input_start"])  # noqa: SIM112
        return runner.map_lines(LineFile(input, path, layout and CsvLayout(*layout)), start, stream, keeps_rejects)

    try:
        _on_standard_streams(work)
    except (JobError, BadSplit, OSError) as error:
        failure = failure_of(error)
        with suppress(OSError):
            _leave_failure(failure, number, setup)
        raise JobError(f"{failure.row.file}: {failure.row.reason}" if failure.row else failure.message) from None


def _leave_failure(failure: TaskFailure, number: str, setup: Mapping[str, Any]) -> None:
    """Hadoop tells the driver only that a task failed, so the reason goes into the work folder."""
    path = f"{setup['work']}/failure-{number}-{os.environ.get('mapreduce_task_attempt_id')}"  # noqa: SIM112
    if setup["is_local"]:
        with open(path, "w", encoding="utf-8") as file:
            json.dump(failure, file)
    else:
        # A container's environment has Hadoop's jars and the job's credentials, and job.xml has its settings.
        home = os.environ.get("mapreduce_job_working_dir", ".")  # noqa: SIM112
        settings = tempfile.mkdtemp(dir=".")
        shutil.copyfile("job.xml", os.path.join(settings, "core-site.xml"))
        jars = os.pathsep.join([settings, os.environ.get("CLASSPATH", "")])
        command = [java_command(), "-Xmx256m", "-cp", jars, FS_SHELL, "-put", "-", f"{home}/{path}"]
        subprocess.run(command, input=json.dumps(failure).encode(), check=False)


def _chosen_scan(job: StreamingJob, name: str | None) -> Scan | None:
    """None if standard input holds the records of earlier jobs."""
    names = [scan.input for scan in job.scans]
    if name is None and (job.loads or len(names) == 1):
        return None if job.loads else job.scans[0]
    if name not in names:
        raise UsageError(f"--input must be one of {', '.join(names)}" if names else "this mapper reads only records")
    return job.scans[names.index(name)]


def _context_by_hand(
    pipeline: Pipeline, workflow: Workflow, job: StreamingJob, options: RunOptions, records: Sequence[str], scratch: str
) -> TaskContext:
    values = bind_parameters(pipeline, options.settings)
    tables = {name: os.path.join(scratch, name) for name in job.tables}
    context = TaskContext(pipeline, values, options.base, tables)
    for table in (table for table in workflow.tables if table.name in tables):
        source = table.source
        if isinstance(source, Scan):
            needed = pipeline._replace(inputs=tuple(spec for spec in pipeline.inputs if spec.name == source.input))
            inputs = DriverInputs(needed, Paths(needed, values, options).inputs, scratch, lambda _: None)
            batches = inputs.batches(source.input, source.kept)
        elif records:
            batches = map(RecordFormat(source).batch, stored_blocks(records, source.tag))
        else:
            raise UsageError(f"{table.title} comes from an earlier job; give that job's output with --records")
        build_table(context, table, batches, tables[table.name])
    return context


def run_task_by_hand(
    pipeline: Pipeline, workflow: Workflow, name: str, options: RunOptions, input: str | None, records: Sequence[str]
) -> None:
    """A task that builds its own tables. A mapper takes one whole file, header and all."""
    number, _, side = name.partition(".")
    job = workflow.jobs[int(number) - 1]
    scan = _chosen_scan(job, input) if side == "map" else None

    def work(stream: IO[bytes], emit: Emit) -> Mapping[str, int]:
        with tempfile.TemporaryDirectory(prefix="foldc-task-") as scratch:
            runner = TaskRunner(_context_by_hand(pipeline, workflow, job, options, records, scratch), job, emit)
            if scan is None:
                return runner.reduce(stream) if side == "reduce" else runner.map_records(stream)
            spec = next(spec for spec in pipeline.inputs if spec.name == scan.input)
            path = os.path.join(tempfile.mkdtemp(dir=scratch), "stdin")
            with open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
            batches = file_batches(spec, path, scan.kept, rejecting(spec, runner.finished_in_mapper))
            try:
                return runner.map((scan.channel.name, batch) for batch in batches)
            except JobError as error:
                raise JobError(str(error).replace(path, "stdin")) from None

    _on_standard_streams(work)
