"""Keeps each finished job's results, under a key made of everything that they depend on."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.calls.sources import source_trees
from foldc.runtime.storage.manifest import folder_entries
from foldc.runtime.storage.workspace import Workspace

CHECKPOINT_VERSION = 1
CHECKPOINT_MANIFEST = "manifest.json"


def file_sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_state(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def copy_path(source: str, destination: str) -> None:
    if os.path.isdir(source):
        os.makedirs(destination, exist_ok=True)
        for name in os.listdir(source):
            copy_path(os.path.join(source, name), os.path.join(destination, name))
    else:
        shutil.copyfile(source, destination)


def _loaded_code() -> set[str]:
    """The files of the modules in this process, less Python's own, foldc's and the running program."""
    ignored = {*sys.stdlib_module_names, "foldc", __name__.partition(".")[0], "__main__"}
    files = {
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] not in ignored
    }
    return {file for file in files if isinstance(file, str) and os.path.isfile(file)}


class Entry(NamedTuple):
    """One job's place in the checkpoint."""

    folder: str
    key: str
    # The input and Python files whose contents are part of the key.
    sources: tuple[str, ...]
    calls_python: bool


class Checkpoint:
    """A checkpoint folder, held by one run at a time."""

    def __init__(self, folder: str, pipeline: str) -> None:
        self.folder = os.path.realpath(folder)
        self._pipeline = pipeline
        self._started = time.time_ns()
        self._used: set[str] = set()
        self._seen: dict[str, tuple[tuple[int, ...], str]] = {}
        try:
            self._workspace = Workspace(os.path.join(self.folder, ".foldc"))
        except BlockingIOError:
            raise JobError(f"another run is using the checkpoint folder {shown_path(self.folder)}") from None
        except OSError as error:
            raise JobError(f"cannot use {shown_path(self.folder)} for checkpoints: {error.strerror}") from None

    def digest(self, path: str) -> str:
        """The file's SHA-256 when this run first looked at it."""
        if path not in self._seen:
            self._seen[path] = _file_state(path), file_sha256(path)
        return self._seen[path][1]

    def entry(self, facts: object, inputs: Iterable[str], modules: Iterable[str]) -> Entry:
        """The place of a job that reads these files and calls these modules. `facts` is all else that it depends on."""
        code = sorted({path for module in modules for path in source_trees(module)})
        sources = (*inputs, *code)
        described = [CHECKPOINT_VERSION, facts, [(path, self.digest(path)) for path in sources]]
        key = hashlib.sha256(json.dumps(described, default=repr).encode()).hexdigest()
        folder = os.path.join(self.folder, f"job-{key[:32]}")
        self._used.add(folder)
        return Entry(folder, key, sources, bool(code))

    def _manifest(self, folder: str) -> dict[str, Any]:
        try:
            with open(os.path.join(folder, CHECKPOINT_MANIFEST), "rb") as file:
                manifest = json.load(file)
        except (OSError, ValueError):
            return {}
        return manifest if isinstance(manifest, dict) and manifest.get("writer") == "foldc" else {}

    def _contents(self, folder: str) -> dict[str, str]:
        files = [(path, entry.path) for path, entry in folder_entries(folder) if entry.is_file()]
        return {path: file_sha256(file) for path, file in files if path != CHECKPOINT_MANIFEST}

    def restore(self, entry: Entry) -> tuple[dict[str, int], dict[str, str]] | None:
        """What `save` was given and gave, if the entry is complete, undamaged and still right."""
        manifest = self._manifest(entry.folder)
        try:
            if (
                (manifest["version"], manifest["key"]) == (CHECKPOINT_VERSION, entry.key)
                and all(self.digest(path) == digest for path, digest in manifest["code"].items())
                and manifest["files"] == self._contents(entry.folder)
            ):
                return dict(manifest["rows"]), manifest["files"]
        except (OSError, LookupError, AttributeError, TypeError, ValueError):
            pass
        return None

    def begin(self, entry: Entry) -> None:
        """Gives the entry an empty folder to write in."""
        if os.path.lexists(entry.folder):
            shutil.rmtree(entry.folder)
        os.mkdir(entry.folder)

    def save(self, entry: Entry, title: str, rows: Mapping[str, int]) -> dict[str, str]:
        """Makes what is in the entry's folder usable by later runs, and gives the digest of each file."""
        files = self._contents(entry.folder)
        code: list[str] = []
        if entry.calls_python:
            # This covers installed packages, and imports that reading the source cannot find.
            code = sorted(_loaded_code().difference(entry.sources))
        manifest = {
            "writer": "foldc",
            "version": CHECKPOINT_VERSION,
            "pipeline": self._pipeline,
            "job": title,
            "key": entry.key,
            "rows": rows,
            "files": files,
            "code": {path: self.digest(path) for path in code},
        }
        # Of a file that changed under the run, nobody knows which contents the job saw.
        steady = all(os.path.exists(path) and _file_state(path) == self._seen[path][0] for path in entry.sources)
        if steady and all(os.stat(path).st_ctime_ns < self._started for path in code):
            with open(os.path.join(entry.folder, CHECKPOINT_MANIFEST), "w", encoding="utf-8") as file:
                file.write(json.dumps(manifest, indent=2) + "\n")
        return files

    def remove_unused(self) -> None:
        """After a run has succeeded: removes this pipeline's outdated entries, and unfinished ones."""
        for name in os.listdir(self.folder):
            folder = os.path.join(self.folder, name)
            unused = re.fullmatch("job-[0-9a-f]{32}", name) and folder not in self._used
            if unused and self._manifest(folder).get("pipeline", self._pipeline) == self._pipeline:
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._workspace.close()
