"""Submits jobs to Hadoop Streaming.

All that a run makes is in one work folder. On a cluster, that is in the user's home there.
"""

from __future__ import annotations

import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.bundled import shared_runtime_file
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.engines.hadoop.assignment import Assignment
from foldc.runtime.engines.hadoop.declarations import StreamingJob
from foldc.runtime.engines.hadoop.files import Command, Files
from foldc.runtime.engines.hadoop.installation import Installation, log_excerpt
from foldc.runtime.engines.hadoop.properties import local_runner_properties, memory_properties, pinned_properties
from foldc.runtime.engines.hadoop.runner import JobRunner, raise_saved_failures
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.io.storage.names import URI_ROOT, is_uri
from foldc.runtime.machine import usable_cores
from foldc.runtime.udf.modules import module_path
from foldc.runtime.udf.sources import source_trees

# The names that a task finds in its working directory.
CACHED_PROGRAM = "foldc_program.py"
CACHED_STARTER = "foldc_start.py"
CACHED_MODULES = "foldc-modules"
CACHED_SETUP = "foldc-job"
_LOG_LINES = 5000
_KILL_WAIT_SECONDS = 60
_OLD_PYTHON = 86
# Any Python can read this, unlike the program. Hadoop tells the driver the status.
_STARTER = f"""\
import runpy, sys
if sys.version_info < (3, 11):
    sys.stderr.write("foldc needs Python 3.11 or later, not %s\\n" % sys.version.split()[0])
    sys.exit({_OLD_PYTHON})
runpy.run_path("{CACHED_PROGRAM}", run_name="__main__")
"""


class TaskSetup(NamedTuple):
    assignment: Assignment
    settings: Mapping[str, str]
    # With what only the driver knows of them.
    inputs: tuple[Input, ...]
    # Where each Python file is, in the working directory.
    modules: Mapping[str, str]
    # A folder for the reason of a failure.
    failures: str
    # For the local job runner. A container's own environment has Hadoop's jars and the job's credentials.
    files_command: Command | None


class StreamingRunner(JobRunner):
    shares_packages = False

    def __init__(
        self, context: TaskContext, options: RunOptions, hadoop: Installation, files: Files, paths: Iterable[str]
    ) -> None:
        """`paths` are those on Hadoop's file systems that tasks may use."""
        assert options.program is not None
        self._context = context
        self._options = options
        self._inputs = context.pipeline.inputs
        self._hadoop = hadoop
        self._files = files
        self._roots = sorted({root[0] for root in map(URI_ROOT.match, paths) if root})
        self._scratch = hadoop.scratch
        self._is_local = hadoop.settings.get("mapreduce.framework.name", "local") == "local"
        self.cores = usable_cores() if self._is_local else None
        self.description = f"on Hadoop, with {'its local job runner' if self._is_local else 'YARN'}"
        self._program_files = {CACHED_PROGRAM: options.program}
        if runtime := shared_runtime_file():
            self._program_files[os.path.basename(runtime)] = runtime
        for name, path in self._program_files.items():
            shutil.copyfile(path, os.path.join(self._scratch, name))
        with open(os.path.join(self._scratch, CACHED_STARTER), "w", encoding="utf-8") as file:
            file.write(_STARTER)
        self._modules = self._pack_modules()
        self._work = self._scratch
        if not self._is_local:
            # Without a file system of its own, a cluster has the user's home on every node.
            is_shared = hadoop.settings.get("fs.defaultFS", "file:").startswith("file:")
            home = f"file://{os.path.expanduser('~')}" if is_shared else "."
            self._work = files.remote.qualified(f"{home}/foldc-work-{os.urandom(8).hex()}")
            files.remote.make_folder(self._work, "700")

    def _pack_modules(self) -> dict[str, str]:
        """Zips the user's Python files under their whole paths, so that they lie to each other as they do here."""
        import zipfile

        paths = {each.module: module_path(each, self._context.base) for each in self._context.pipeline.functions}
        files = {file for path in paths.values() for file in source_trees(path)}
        files.update(map(os.path.realpath, self._options.shipped))
        with zipfile.ZipFile(os.path.join(self._scratch, f"{CACHED_MODULES}.zip"), "w", strict_timestamps=False) as zip:
            for file in sorted(files):
                zip.write(file)
        return {module: CACHED_MODULES + path for module, path in paths.items()}

    def shared(self, path: str) -> str:
        if self._is_local:
            return path
        # Hadoop cannot spell every local name.
        os.symlink(path, link := os.path.join(self._scratch, name := f"input-{os.urandom(8).hex()}"))
        self._files.remote.upload(link, f"{self._work}/{name}")
        return f"{self._work}/{name}"

    def _properties(self, job: StreamingJob, assignment: Assignment) -> dict[str, object]:
        pipeline = self._context.pipeline
        if self.cores:
            properties = local_runner_properties(self._scratch, self.cores, self._hadoop.settings)
        else:
            properties = memory_properties(self._hadoop.settings)
            # The job gets a token for each, where the cluster asks for them.
            properties["mapreduce.job.hdfs-servers"] = ",".join([*self._roots, self._work])
        purpose = {"run": "", "survey": " (checking its input)", "finish": " (writing an output)"}[assignment.purpose]
        properties["mapreduce.job.name"] = f"{pipeline.source}, job {assignment.number}{purpose}: {job.title}"[:200]
        properties |= {"stream.tmpdir": self._scratch, **dict(self._options.properties)}
        return properties | pinned_properties(job, assignment, all(function.pure for function in pipeline.functions))

    def _arguments(self, job: StreamingJob, assignment: Assignment, folder: str) -> Iterator[str]:
        """For a working directory inside the scratch folder."""
        for name, value in self._properties(job, assignment).items():
            yield from ("-D", f"{name}={value}")
        cached = [os.path.join(self._scratch, name) for name in (*self._program_files, CACHED_STARTER, CACHED_SETUP)]
        cached += map(self._context.table_file, job.tables)
        yield from ("-files", ",".join(cached if self._is_local else [*cached, self._hadoop.compiled("Files")]))
        if self._modules:
            yield from ("-archives", f"../{CACHED_MODULES}.zip#{CACHED_MODULES}")
        # One line for each map task, which reads its splits itself.
        uri = folder if is_uri(folder) else f"file://{folder}"
        yield from ("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat", "-input", f"{uri}-tasks")
        yield from ("-output", uri)
        python = self._options.task_python or (f'"{sys.executable}"' if self._is_local else "python3")
        task = f"{python} {CACHED_STARTER} --task-setup {CACHED_SETUP} --task {assignment.number}"
        yield from ("-mapper", f"{task}.map")
        if assignment.reducers:
            yield from ("-reducer", f"{task}.reduce")
            by_whole_key = job.key_fields == job.partition_fields
            yield from (
                "-partitioner",
                f"org.apache.hadoop.mapred.lib.{'Hash' if by_whole_key else 'KeyFieldBased'}Partitioner",
            )

    def run(self, job: StreamingJob, assignment: Assignment) -> str:
        run = os.urandom(8).hex()
        folder = f"{self._work}/job-{run}"
        command = self._hadoop.files_command() if self._is_local and self._roots else None
        with open(os.path.join(self._scratch, CACHED_SETUP), "wb") as file:
            setup = TaskSetup(
                assignment, self._options.settings, self._inputs, self._modules, f"{folder}-failures", command
            )
            pickle.dump(setup, file)
        # The local job runner links the distributed cache into its working directory.
        os.mkdir(here := os.path.join(self._scratch, f"run-{run}"))
        with open(tasks := os.path.join(here, "tasks"), "w", encoding="utf-8") as lines:
            lines.write("task\n" * len(assignment.maps))
        self._files.move(tasks, f"{folder}-tasks")
        words, variables = self._hadoop.streaming_command(self._is_local)
        status, log = self._submit(Command([*words, *self._arguments(job, assignment, folder)], variables), here)
        if status:
            raise_saved_failures(self._files, setup.failures)
            raise self._failure(assignment.number, log)
        return folder

    def _submit(self, command: Command, folder: str) -> tuple[int, list[str]]:
        log: deque[str] = deque(maxlen=_LOG_LINES)
        with subprocess.Popen(
            command.words,
            cwd=folder,
            env=os.environ | command.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        ) as client:
            assert client.stdout is not None
            try:
                for line in client.stdout:
                    log.append(line.rstrip("\n"))
                    if self._options.verbose:
                        print(log[-1], file=sys.stderr)
                client.wait()
            except BaseException:
                # On a cluster, the end of its input makes the client kill the job. Else its group holds the tasks.
                with suppress(subprocess.TimeoutExpired):
                    client.communicate(timeout=0 if self._is_local else _KILL_WAIT_SECONDS)
                with suppress(ProcessLookupError):
                    os.killpg(client.pid, signal.SIGKILL)
                raise
        return client.returncode, list(log)

    def _failure(self, number: int, log: list[str]) -> JobError:
        python, text = self._options.task_python or "python3", "\n".join(log)
        if re.search(rf"subprocess failed with code {_OLD_PYTHON}\b", text):
            return JobError(f"a node's `{python}` is older than Python 3.11; name a newer one with --task-python")
        if "Cannot run program" in text:
            return JobError(f"a node cannot start `{python}`; name its Python 3.11 or later with --task-python")
        return JobError(f"Hadoop could not run job {number} (--verbose shows its whole log):\n{log_excerpt(log)}")

    def close(self) -> None:
        if is_uri(self._work):
            try:
                self._files.remote.remove_tree(self._work)
            except OSError:
                print(f"warning: could not remove {self._work}", file=sys.stderr)
