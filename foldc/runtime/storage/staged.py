"""Stages an output beside its destination, and swaps it into place."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby

from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.model.wording import shown_path
from foldc.runtime.storage.bins import LongValue, placed_parts
from foldc.runtime.storage.files import Destination
from foldc.runtime.storage.manifest import folder_entries, manifest_text, refuse_foreign_files
from foldc.runtime.storage.names import MANIFEST_NAME
from foldc.runtime.storage.workspace import LOCK_NAME, Workspace


def exchange_paths(first: str, second: str) -> bool:
    """Swaps two paths in one step. False where the system or file system cannot."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    at_working_directory, swap = -100, 2
    one, other = os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(at_working_directory, one, at_working_directory, other, swap)
    elif sys.platform == "darwin":
        failed = libc.renamex_np(one, other, swap)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code), second)
    return not failed


def _flush_to_disk(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _flush_all_to_disk(path: str) -> None:
    entries = folder_entries(path) if os.path.isdir(path) else ()
    paths = [*(entry.path for _, entry in entries if entry.is_file()), path]
    if len(paths) < 10:
        for each in paths:
            _flush_to_disk(each)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(32) as threads:  # Flushes that wait together share one write of the journal.
        list(threads.map(_flush_to_disk, paths))


class Staged:
    """A file or folder being written at `path`, on its destination's file system and under a lock for it."""

    def __init__(self, destination: Destination) -> None:
        self.target, self.is_folder = destination
        self.rows = 0
        parent, name = os.path.split(self.target)
        self._refuse_wrong_kind()
        # A name of any legal length must leave room for the marks around it.
        short = name if len(os.fsencode(name)) < 240 else hashlib.sha256(os.fsencode(name)).hexdigest()
        try:
            self._workspace = Workspace(os.path.join(parent, f".{short}.foldc"))
        except BlockingIOError:
            raise JobError(f"another run is writing {shown_path(self.target)}; try again when it has ended") from None
        except OSError as error:
            raise JobError(f"cannot write {shown_path(self.target)}: {error.strerror}") from None
        self._aside = os.path.join(self._workspace.path, "old")
        # For what is written on the way to `path`.
        self.work = os.path.join(self._workspace.path, "work")
        # A file keeps its last extension, by which writers choose to compress.
        self.path = os.path.join(self._workspace.path, "new" + ("" if self.is_folder else os.path.splitext(name)[1]))

    def start(self) -> None:
        self._restore_aside()
        self._workspace.clear()
        self.check()
        os.mkdir(self.work)
        if self.is_folder:
            os.mkdir(self.path)

    def _restore_aside(self) -> None:
        if os.path.isdir(self._aside) and not os.path.lexists(self.target):
            os.rename(self._aside, self.target)

    def _refuse_wrong_kind(self) -> None:
        if not os.path.lexists(self.target):
            return
        name = shown_path(self.target)
        if self.is_folder and not os.path.isdir(self.target):
            raise JobError(f"output {name} has no extension, so it is a folder of parts, but a file has that name")
        if not self.is_folder and not os.path.isfile(self.target):
            hint = "; an output whose path ends with / is a folder" if os.path.isdir(self.target) else ""
            raise JobError(f"{name} is to be one file, but something else has that name{hint}")
        if os.path.ismount(self.target) or self.target == os.getcwd():
            what = "the working directory" if self.target == os.getcwd() else "a mount point"
            raise JobError(f"output {self.target} is {what}, which cannot be replaced; write to a folder inside it")

    def check(self) -> None:
        self._refuse_wrong_kind()
        if self.is_folder and os.path.exists(self.target):
            refuse_foreign_files(shown_path(self.target), self.target)

    def add_parts(self, output: Output, parts: Mapping[tuple[str | LongValue | None, ...], Sequence[str]]) -> None:
        """Moves all finished parts from `work` into the folder. A key is the text of each bin column, or `()`."""
        ignores_case = os.path.exists(os.path.join(self._workspace.path, LOCK_NAME.upper()))
        placed = placed_parts(output, parts, ignores_case)
        for folder, pairs in groupby(placed, lambda pair: os.path.dirname(pair[1])):
            files, paths = zip(*pairs, strict=True)
            for file, path in zip(self._make_bin(folder, files), paths, strict=True):
                os.rename(file, os.path.join(self.path, path))

    def _make_bin(self, folder: str, files: Sequence[str]) -> Sequence[str]:
        """Makes the bin's folder, from that of its files if they are alone there. Gives where the files are now."""
        place = os.path.join(self.path, folder)
        source = os.path.dirname(files[0])
        names = [os.path.relpath(file, source) for file in files]
        movable = folder and source.startswith(self.work + "/") and not any(n.startswith("part-") for n in names)
        # Making and removing thousands of folders is much slower than renaming them.
        if movable and len(os.listdir(source)) == len(names) and not any("/" in name for name in names):
            os.makedirs(os.path.dirname(place), exist_ok=True)
            os.rename(source, place)
            return [os.path.join(place, name) for name in names]
        os.makedirs(place, exist_ok=True)
        return files

    def write_manifest(self, output: Output) -> None:
        files = [(path, entry.stat().st_size) for path, entry in folder_entries(self.path) if entry.is_file()]
        with open(os.path.join(self.path, MANIFEST_NAME), "w", encoding="utf-8") as file:
            file.write(manifest_text(output, self.rows, files))

    def prepare(self) -> None:
        self.check()
        if os.path.exists(self.target):
            # The old data is about to go, so the new must not live in memory alone, nor be open to more people.
            _flush_all_to_disk(self.path)
            with suppress(PermissionError):
                os.chown(self.path, -1, os.stat(self.target).st_gid)
            shutil.copymode(self.target, self.path)

    def swap(self) -> None:
        """Puts what is staged in place and what was in place at `path`, so that a second call undoes the first."""
        if not os.path.lexists(self.target):
            os.rename(self.path, self.target)
        elif not os.path.lexists(self.path):
            os.rename(self.target, self.path)
        elif not exchange_paths(self.path, self.target):
            if self.is_folder:
                # Killed between the two renames, a run leaves the old folder where the next one restores it.
                os.rename(self.target, self._aside)
            else:
                try:
                    os.link(self.target, self._aside)
                except OSError:
                    shutil.copy2(self.target, self._aside)
            os.replace(self.path, self.target)
            os.rename(self._aside, self.path)

    def refuse_late_files(self) -> None:
        """After the swap nobody can add to the old folder, so only this check is final."""
        if os.path.isdir(self.path):
            refuse_foreign_files(shown_path(self.target), self.path)

    def close(self) -> None:
        self._restore_aside()
        self._workspace.close()


class Printed:
    """The rows of a `print`, kept as CSV at `path` until the run has succeeded."""

    is_folder = False
    target = ""

    def __init__(self, path: str) -> None:
        self.path = path
        self.rows = 0
