"""The sink protocol: an output is staged while the jobs run, and then committed or aborted."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from foldc.model.specs import CoverKind, Output
from foldc.runtime.io.storage.bins import BinKey, BinValues, named_parts


class Destination(NamedTuple):
    # As `Storage.resolved` gives it. Empty for rows that outlive no run.
    path: str = ""
    # For a folder of parts, the output that fills it. None for one file.
    folder_of: Output | None = None
    # The bins that the files which the run reads stand for.
    covered: Mapping[BinValues, CoverKind] = {}


class DataSink:
    """Receives one output, rejects file or report. The driver calls its methods in the order in which they stand.

    This base keeps one file until the run ends, and commits nothing, which is all that a `print` needs.
    """

    # Where an engine writes the file, or where the folder's parts gather.
    path: str
    # A folder for what is written on the way to `path`.
    work: str
    can_roll_back = True
    # For a folder: old parts that stay as if this run had written them, by their paths in it.
    unchanged: Collection[str] = ()
    # The paths of the others that this run wrote, once it is validated.
    new_parts: Collection[str] = ()
    # How many old bins go because their files were read and gave no rows, once it is validated.
    bins_removed = 0

    def __init__(self, destination: Destination = Destination()) -> None:  # noqa: B008
        self.target, self._output, self._covered = destination
        self.is_folder = self._output is not None
        self.rows = 0

    def stage(self, scratch: str) -> None:
        """Refuses a destination that must not be replaced, before any work. `scratch` is a new local folder."""
        self._set_paths(scratch)
        os.mkdir(self.work)
        if self.is_folder:
            os.mkdir(self.path)

    def _set_paths(self, folder: str) -> None:
        self.work = f"{folder}/work"
        # A file keeps its last extension, by which writers choose to compress.
        self.path = f"{folder}/new{'' if self.is_folder else os.path.splitext(self.target)[1]}"

    def clear(self) -> None:
        """For a file: removes what has been written, so that it can be written again."""
        import shutil

        shutil.rmtree(self.work)
        os.mkdir(self.work)
        with suppress(FileNotFoundError):
            os.unlink(self.path)
        self.rows = 0

    def add_parts(self, parts: Mapping[BinKey, Sequence[str]]) -> None:
        """For a folder: takes all its finished parts from `work`."""
        assert self._output
        ignores_case = os.path.exists(os.path.join(os.path.dirname(self.work), "WORK"))
        named = named_parts(self._output, parts, ignores_case)
        for folder, pairs in groupby(named, lambda pair: os.path.dirname(pair[1])):
            files, paths = zip(*pairs, strict=True)
            for file, path in zip(self._make_bin(folder, files), paths, strict=True):
                os.rename(file, os.path.join(self.path, path))

    def _make_bin(self, folder: str, files: Sequence[str]) -> Sequence[str]:
        """Makes the bin's folder, from that of its files if they are alone there. Gives where the files are now."""
        path = os.path.join(self.path, folder)
        source = os.path.dirname(files[0])
        names = [os.path.relpath(file, source) for file in files]
        movable = folder and source.startswith(self.work + "/") and not any(n.startswith("part-") for n in names)
        # Making and removing thousands of folders is much slower than renaming them.
        if movable and len(os.listdir(source)) == len(names) and not any("/" in name for name in names):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.rename(source, path)
            return [os.path.join(path, name) for name in names]
        os.makedirs(path, exist_ok=True)
        return files

    def validate(self) -> None:
        """Once the jobs have run: decides which old rows stay, or refuses to delete them."""

    def prepare(self) -> None:
        """Does all that is slow or likely to fail, and leaves the destination as it was."""

    def commit(self) -> None:
        """Publishes, in one step."""

    def roll_back(self) -> None:
        """Takes back the commit, when that of another sink has failed."""

    def settle(self) -> None:
        """Once every sink has committed: makes that durable, and removes what it has replaced."""

    def close(self) -> None:
        """Aborts unless it has committed, and cleans up, however far the run came."""


class MemorySink(DataSink):
    """Takes no file. The engine sets `result` to an Arrow table, or else a list of rows."""

    result: Any = None

    def __init__(self, *, as_arrow: bool) -> None:
        super().__init__()
        self.as_arrow = as_arrow
