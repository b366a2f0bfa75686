"""`--task`: the program as one mapper or reducer on standard input and output, for Hadoop or for a person."""

from __future__ import annotations

import os
import pickle
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import IO

from foldc.model.errors import JobError, UsageError
from foldc.model.specs import Input, Pipeline
from foldc.runtime.driver.engine import Workflow
from foldc.runtime.driver.jobs import single_jobs
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.parameters import bind_parameters
from foldc.runtime.driver.paths import Paths
from foldc.runtime.engines.hadoop.assignment import AssignedTask
from foldc.runtime.engines.hadoop.declarations import InputScan, StreamingJob
from foldc.runtime.engines.hadoop.files import Command, Files
from foldc.runtime.engines.hadoop.inputs import DriverInput
from foldc.runtime.engines.hadoop.installation import java_command
from foldc.runtime.engines.hadoop.records import RecordFormat, as_block, stored_blocks
from foldc.runtime.engines.hadoop.runner import COUNTER_GROUP, failure_saved
from foldc.runtime.engines.hadoop.running import TaskRunner
from foldc.runtime.engines.hadoop.streaming import TaskSetup
from foldc.runtime.engines.hadoop.tables import build_table
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.engines.hadoop.writers import Emit
from foldc.runtime.io.storage.files import InputFile, file_at


def run_task(workflow: Workflow, options: RunOptions) -> None:
    tasks = {
        f"{number}.{side}": (job.body, side)
        for number, job in enumerate(single_jobs([*workflow.jobs, *workflow.check_jobs]), 1)
        for side in (("map", "reduce") if job.body.reducer else ("map",))
    }
    if options.task not in tasks:
        raise UsageError(f"--task: invalid choice: {options.task!r} (choose from {', '.join(tasks)})")
    if options.task_setup:
        _run_for_hadoop(workflow.pipeline, *tasks[options.task], options.task_setup)
    else:
        _run_by_hand(workflow, *tasks[options.task], options)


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


def _beat(seconds: float) -> None:
    """Hadoop kills a task that it has not heard from for mapreduce.task.timeout."""
    while True:
        os.write(2, b"reporter:status:working\n")
        time.sleep(seconds)


def _in_container() -> Command:
    """Its environment has Hadoop's jars and the job's credentials, and job.xml has the job's settings."""
    jars = os.pathsep.join([".", os.environ.get("CLASSPATH", "")])
    options = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", jars]
    return Command([java_command(), *options, "Files", "-conf", "job.xml"], {})


def _property(name: str) -> str:
    return os.environ.get(name.replace(".", "_"), "")


def _run_for_hadoop(pipeline: Pipeline, job: StreamingJob, side: str, setup_path: str) -> None:
    """A task that Hadoop started. `setup_path` and all that it names came in the distributed cache."""
    timeout = int(_property("mapreduce.task.timeout") or 0) / 1000
    threading.Thread(target=_beat, args=(min(timeout / 5, 10) or 10,), daemon=True).start()
    with open(setup_path, "rb") as file:
        setup: TaskSetup = pickle.load(file)
    functions = tuple(each._replace(module=setup.modules[each.module]) for each in pipeline.functions)
    values = bind_parameters(pipeline, setup.settings)
    context = TaskContext(pipeline._replace(functions=functions, inputs=setup.inputs), values, os.getcwd(), os.getcwd())
    files = Files(lambda: setup.files_command or _in_container())
    name = f"{side}-{_property('mapreduce.task.partition')}"
    # Hadoop writes `file:/a` for a local folder.
    folder = _property("mapreduce.task.output.dir").removeprefix("file:")

    def work(stream: IO[bytes], emit: Emit) -> Mapping[str, int]:
        if side == "map":
            stream.read()
        task = AssignedTask(context, job, setup.assignment, files, emit, name)
        return task.perform(stream if side == "reduce" else None, folder, os.getcwd())

    with closing(files), failure_saved(files, f"{setup.failures}/{_property('mapreduce.task.attempt.id')}", "."):
        _on_standard_streams(work)


def _no_hadoop() -> Command:
    raise UsageError("a task that is run by hand reads only local files")


def _input_by_hand(spec: Input, files: Sequence[InputFile], scratch: str) -> DriverInput:
    return DriverInput(spec, files, Files(_no_hadoop), lambda _: False, scratch)


def _chosen_scan(job: StreamingJob, name: str | None) -> InputScan | None:
    """None if standard input holds the records of earlier jobs."""
    names = [scan.input for scan in job.scans]
    if name is None and (job.loads or len(names) == 1):
        return None if job.loads else job.scans[0]
    if name not in names:
        raise UsageError(f"--input must be one of {', '.join(names)}" if names else "this mapper reads only records")
    return job.scans[names.index(name)]


def _context_by_hand(workflow: Workflow, job: StreamingJob, options: RunOptions, scratch: str) -> TaskContext:
    pipeline, records = workflow.pipeline, options.task_records
    values = bind_parameters(pipeline, options.settings)
    context = TaskContext(pipeline, values, options.base, scratch)
    for table in (
        table for each in single_jobs(workflow.jobs) for table in each.body.builds if table.name in job.tables
    ):
        source = table.source
        if isinstance(source, InputScan):
            needed = pipeline._replace(inputs=(pipeline.input(source.input),))
            paths = Paths(needed, values, options)
            batches = _input_by_hand(paths.pipeline.inputs[0], paths.inputs[source.input], scratch).batches(source.kept)
        elif records:
            batches = map(RecordFormat(source).batch, stored_blocks((open(path, "rb") for path in records), source.tag))  # noqa: SIM115
        else:
            raise UsageError(f"{table.title} comes from an earlier job; give that job's output with --records")
        build_table(context, table, batches)
    return context


def _run_by_hand(workflow: Workflow, job: StreamingJob, side: str, options: RunOptions) -> None:
    """A task that builds its own tables. A mapper takes one whole file, header and all."""
    scan = _chosen_scan(job, options.task_input) if side == "map" else None

    def work(stream: IO[bytes], emit: Emit) -> Mapping[str, int]:
        with tempfile.TemporaryDirectory(prefix="foldc-task-") as scratch:
            runner = TaskRunner(_context_by_hand(workflow, job, options, scratch), job, emit)
            if scan is None:
                return runner.reduce(stream) if side == "reduce" else runner.map(runner.record_batches(stream))
            spec = workflow.pipeline.input(scan.input)
            path = os.path.join(tempfile.mkdtemp(dir=scratch), "stdin")
            with open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
            batches = _input_by_hand(spec, [file_at(path)], scratch).batches(scan.kept)
            try:
                return runner.map((scan.channel.name, batch) for batch in batches)
            except JobError as error:
                raise JobError(str(error).replace(path, "stdin")) from None

    _on_standard_streams(work)
