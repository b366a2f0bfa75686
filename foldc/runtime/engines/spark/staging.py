"""Stages outputs at URIs, and puts them in place through Hadoop's FileSystem API, together with the local ones."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.runtime.engines.spark.storage import HadoopStorage
from foldc.runtime.storage.bins import LongValue, placed_parts
from foldc.runtime.storage.files import Destination
from foldc.runtime.storage.manifest import manifest_text, refuse_foreign_entries
from foldc.runtime.storage.names import MANIFEST_NAME
from foldc.runtime.storage.staged import Staged

# In characters, which take up to four bytes of a name's 255.
LONGEST_STAGED_NAME = 50


class StagedAtUri(Staged):
    """Hadoop has no lock that dies with its holder, so each run works in a folder of its own."""

    def __init__(self, destination: Destination, storage: HadoopStorage) -> None:
        self.target, self.is_folder = destination
        self.rows = 0
        self._storage = storage
        parent, _, name = self.target.rpartition("/")
        if not name:
            raise JobError(f"output {self.target} is the root of a file system; write to a folder inside it")
        digest = hashlib.sha256(name.encode()).hexdigest()[:32]
        beside = f"{parent}/.{name if len(name) <= LONGEST_STAGED_NAME else digest}.foldc"
        self._folder = f"{beside}-{os.urandom(8).hex()}"
        self._aside = f"{beside}-old"
        self.work = f"{self._folder}/work"
        self.path = f"{self._folder}/new{'' if self.is_folder else os.path.splitext(name)[1]}"

    def start(self) -> None:
        self._restore_aside()
        self.check()
        self._storage.make_folder(self.path if self.is_folder else self.work)

    def _restore_aside(self) -> None:
        if self._storage.entry(self._aside) and not self._storage.entry(self.target):
            self._storage.rename(self._aside, self.target)

    def check(self) -> None:
        entry = self._storage.entry(self.target)
        if entry and (entry.kind == "folder") != self.is_folder:
            ours, theirs = ("a folder of parts", "a file") if self.is_folder else ("one file", "a folder")
            raise JobError(f"output {self.target} is to be {ours}, but {theirs} has that name")
        if entry and entry.kind == "folder":
            self._refuse_foreign_entries(self.target)

    def _refuse_foreign_entries(self, folder: str) -> None:
        manifest = None
        if (entry := self._storage.entry(f"{folder}/{MANIFEST_NAME}")) and entry.kind == "file":
            with self._storage.open_shared(f"{folder}/{MANIFEST_NAME}") as file:
                manifest = file.read()
        refuse_foreign_entries(
            self.target, manifest, ((each.name, each.kind == "folder") for each in self._storage.walk(folder))
        )

    def add_parts(self, output: Output, parts: Mapping[tuple[str | LongValue | None, ...], Sequence[str]]) -> None:
        ignores_case = self._storage.entry(f"{self._folder}/NEW") is not None
        for file, path in placed_parts(output, parts, ignores_case):
            self._storage.make_folder(f"{self.path}/{path}".rpartition("/")[0])
            self._storage.rename(file, f"{self.path}/{path}")

    def write_manifest(self, output: Output) -> None:
        files = [(entry.name, entry.size) for entry in self._storage.walk(self.path) if entry.kind == "file"]
        self._storage.write(f"{self.path}/{MANIFEST_NAME}", manifest_text(output, self.rows, files).encode())

    def prepare(self) -> None:
        self.check()
        if self._storage.entry(self.target):
            self._storage.copy_permissions(self.target, self.path)

    def swap(self) -> None:
        storage = self._storage
        if not storage.entry(self.target):
            storage.rename(self.path, self.target)
        elif not storage.entry(self.path):
            storage.rename(self.target, self.path)
        else:
            # Killed between the first two renames, a run leaves the old output where the next one restores it.
            storage.remove(self._aside)
            storage.rename(self.target, self._aside)
            storage.rename(self.path, self.target)
            storage.rename(self._aside, self.path)

    def refuse_late_files(self) -> None:
        if self.is_folder and self._storage.entry(self.path):
            self._refuse_foreign_entries(self.path)

    def close(self) -> None:
        with suppress(JobError):  # What stays is hidden from readers, and must not hide why the run failed.
            self._restore_aside()
            self._storage.remove(self._folder)
