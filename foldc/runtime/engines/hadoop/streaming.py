"""Submits jobs to Hadoop Streaming.

All that a run makes is in one work folder. On a cluster that folder has a twin in the user's home there.
"""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress

from foldc.model.errors import JobError
from foldc.runtime.calls.binding import module_path
from foldc.runtime.calls.sources import source_trees
from foldc.runtime.engines.hadoop.engine import (
    JobResult,
    Submission,
    raise_failure,
    saved_failure,
    task_sizes,
    usable_cores,
)
from foldc.runtime.engines.hadoop.installation import FS_SHELL, Installation, log_excerpt
from foldc.runtime.engines.hadoop.options import HadoopOptions
from foldc.runtime.engines.hadoop.task import TaskContext
from foldc.runtime.formats.writing import compression_of

# The names that a task finds in its working directory.
CACHED_PROGRAM = "foldc_program.py"
CACHED_MODULES = "foldc-modules"
CACHED_SETUP = "foldc-job.json"
_LOG_LINES = 5000
_MINIMUM_SPLIT = "mapreduce.input.fileinputformat.split.minsize"


def local_runner_properties(scratch: str, cores: int) -> dict[str, object]:
    """Hadoop's local job runner uses one core, and looks once a second whether the job has ended, unless told."""
    return {
        "hadoop.tmp.dir": os.path.join(scratch, "hadoop"),
        "mapreduce.jobtracker.staging.root.dir": os.path.join(scratch, "staging"),
        "mapreduce.local.map.tasks.maximum": cores,
        "mapreduce.local.reduce.tasks.maximum": cores,
        # Its reducers share one heap.
        "mapreduce.reduce.shuffle.input.buffer.percent": f"{0.5 / cores:.4f}",
        "mapreduce.client.progressmonitor.pollinterval": 50,
        "mapreduce.client.completion.pollinterval": 50,
    }


def split_properties(size: int) -> dict[str, object]:
    """A split is the smaller of a block and a map's share of the input, but at least the minimum.

    The local job runner ignores the number of maps.
    """
    return {_MINIMUM_SPLIT: size, "mapreduce.job.maps": 10**9, "fs.local.block.size": size}


def logged_counter(log: list[str], name: str) -> int:
    return next((int(line.rpartition("=")[2]) for line in reversed(log) if line.startswith(f"\t\t{name}=")), 0)


class StreamingEngine:
    def __init__(
        self,
        context: TaskContext,
        options: HadoopOptions,
        scratch: str,
        jar: str,
        program: str,
        settings: Mapping[str, str],
    ) -> None:
        # Hadoop takes the paths of cached files for URIs, lists and globs, with no way to escape all three.
        if odd := re.search("[^A-Za-z0-9_./+~@=-]", os.path.realpath(scratch)):
            raise JobError(f"Hadoop cannot use {os.path.dirname(scratch)}, whose path has {odd[0]!r}; set TMPDIR")
        self._context = context
        self._options = options
        self._scratch = scratch
        self._settings = settings
        self._hadoop = Installation(jar, options, scratch)
        file_system = self._hadoop.file_system()
        self._is_local = file_system.startswith("file:")
        self.description = f"on Hadoop, with {'local files' if self._is_local else file_system}"
        self._work = os.path.join(scratch, f"foldc-work-{os.urandom(8).hex()}")
        # How Hadoop's commands name the work folder.
        self._place = self._work if self._is_local else os.path.basename(self._work)
        self._has_twin = False
        self._linked: set[str] = set()
        os.mkdir(self._work)
        shutil.copyfile(program, os.path.join(scratch, CACHED_PROGRAM))
        self._modules = self._pack_modules()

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

    def _fs(self, *arguments: str) -> None:
        self._hadoop.run(FS_SHELL, ["-D", "fs.permissions.umask-mode=077", *arguments])

    def _upload(self, folder: str) -> None:
        if not self._has_twin:
            self._has_twin = True
            self._fs("-mkdir", "-p", self._place)
        self._fs("-put", "-d", f"{self._place}/{folder}", self._place)

    def _link_inputs(self, submission: Submission) -> tuple[list[str], dict[str, object]]:
        """Gives files plain names, since Hadoop takes some for globs or hides them, and decompresses by extension.

        The result is the folders that hold them, and what a mapper must know of each name.
        """
        import hashlib

        digest = hashlib.sha256(repr([file[:2] for file in submission.files]).encode()).hexdigest()
        folder = f"input-{digest[:16]}"
        names = [f"file-{n}{'.gz' if compression_of(file.path) else ''}" for n, file in enumerate(submission.files)]
        if names and folder not in self._linked:
            self._linked.add(folder)
            os.mkdir(os.path.join(self._work, folder))
            for name, file in zip(names, submission.files, strict=True):
                os.symlink(file.path, os.path.join(self._work, folder, name))
            if not self._is_local:
                self._upload(folder)
        known = zip(names, submission.files, strict=True)
        return [folder] * bool(names), {name: [file.keeps_rejects, *file.lines] for name, file in known if file.lines}

    def _properties(self, submission: Submission) -> dict[str, object]:
        job, pipeline = submission.job, self._context.pipeline
        split, reducers = task_sizes(submission, self._options, usable_cores() if self._is_local else None)
        properties = local_runner_properties(self._scratch, usable_cores()) if self._is_local else {}
        properties |= split_properties(split) if split else {}
        properties["mapreduce.job.name"] = f"{pipeline.source}, job {submission.number}: {job.title}"[:200]
        properties |= {"mapreduce.job.reduces": reducers, "stream.tmpdir": self._scratch}
        if not all(function.pure for function in pipeline.functions):
            properties |= {"mapreduce.map.speculative": "false", "mapreduce.reduce.speculative": "false"}
        properties |= self._options.properties
        # The rows depend on the rest.
        if heads := [file.head_size for file in submission.files]:
            given = str(properties.get(_MINIMUM_SPLIT, "1"))
            properties[_MINIMUM_SPLIT] = max(int(given) if given.isdecimal() else 1, *heads)
        if not job.reducer or str(properties["mapreduce.job.reduces"]).strip() == "0":
            properties["mapreduce.job.reduces"] = reducers
        properties["mapreduce.output.fileoutputformat.compress"] = "false"
        if job.reducer:
            properties["stream.num.map.output.key.fields"] = job.key_fields
            properties["mapreduce.partition.keypartitioner.options"] = f"-k1,{job.partition_fields}"
        return properties

    def _arguments(self, submission: Submission, inputs: list[str]) -> Iterator[str]:
        """For a working directory inside the scratch folder."""
        number, job = submission.number, submission.job
        for name, value in self._properties(submission).items():
            yield from ("-D", f"{name}={value}")
        tables = [os.path.basename(self._context.tables[name]) for name in job.tables]
        yield from ("-files", ",".join(f"../{name}" for name in (CACHED_PROGRAM, CACHED_SETUP, *tables)))
        if self._modules:
            yield from ("-archives", f"../{CACHED_MODULES}.zip#{CACHED_MODULES}")
        place = f"../{os.path.basename(self._work)}" if self._is_local else self._place
        for folder in (*inputs, *(f"job-{earlier}" for earlier in submission.earlier)):
            yield from ("-input", f"{place}/{folder}")
        yield from ("-output", f"{place}/job-{number}")
        python = self._options.task_python or (f'"{sys.executable}"' if self._is_local else "python3")
        task = f"{python} {CACHED_PROGRAM} --task-setup {CACHED_SETUP} --task {number}"
        yield from ("-mapper", f"{task}.map")
        if job.reducer:
            yield from ("-reducer", f"{task}.reduce")
            if job.key_fields > job.partition_fields:
                yield from ("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner")

    def run(self, submission: Submission) -> JobResult:
        inputs, files = self._link_inputs(submission)
        setup = {
            "settings": self._settings,
            "modules": self._modules,
            "tables": {name: os.path.basename(self._context.tables[name]) for name in submission.job.tables},
            "files": files,
            "work": self._place,
            "is_local": self._is_local,
        }
        with open(os.path.join(self._scratch, CACHED_SETUP), "w", encoding="utf-8") as file:
            json.dump(setup, file)
        # The local job runner links the distributed cache into its working directory.
        folder = os.path.join(self._scratch, f"run-{submission.number}")
        os.mkdir(folder)
        status, log = self._submit([*self._hadoop.streaming_command(), *self._arguments(submission, inputs)], folder)
        if status:
            self._explain_failure(submission.number, log)
        records = logged_counter(log, "Reduce output records" if submission.job.reducer else "Map output records")
        return JobResult(records, logged_counter(log, "Bytes Written"))

    def _submit(self, command: list[str], folder: str) -> tuple[int, list[str]]:
        log: deque[str] = deque(maxlen=_LOG_LINES)
        job = None
        with subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        ) as client:
            assert client.stdout is not None
            try:
                for line in client.stdout:
                    log.append(line.rstrip("\n"))
                    job = job or re.search(r"\bjob_\d+_\d+", line)
                    if self._options.verbose:
                        print(log[-1], file=sys.stderr)
            except BaseException:
                # The group holds the tasks of the local job runner.
                os.killpg(client.pid, signal.SIGKILL)
                # A job on a cluster outlives its client.
                if job:
                    with suppress(JobError):
                        self._hadoop.run("org.apache.hadoop.mapred.JobClient", ["-kill", job[0]])
                raise
        return client.returncode, list(log)

    def _explain_failure(self, number: int, log: list[str]) -> None:
        if not self._is_local:
            with suppress(JobError):  # No task left a reason.
                self._fs("-get", f"{self._place}/failure-{number}-*", self._place)
        if saved := sorted(glob.glob(f"failure-{number}-*", root_dir=self._work)):
            raise_failure(saved_failure(os.path.join(self._work, name)) for name in saved)
        raise JobError(f"Hadoop could not run job {number} (--verbose shows its whole log):\n{log_excerpt(log)}")

    def output_files(self, number: int) -> list[str]:
        folder = os.path.join(self._work, f"job-{number}")
        if not os.path.isdir(folder):
            self._fs("-get", f"{self._place}/job-{number}", self._place)
        return [os.path.join(folder, name) for name in sorted(glob.glob("part-*", root_dir=folder))]

    def close(self) -> None:
        if self._has_twin:
            try:
                self._fs("-rm", "-r", "-f", "-skipTrash", self._place)
            except JobError:
                print(f"warning: could not remove {self._place} from your home on the cluster", file=sys.stderr)
