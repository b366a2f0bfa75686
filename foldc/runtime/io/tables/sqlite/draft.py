"""A new SQLite file is written beside its place, so that a run which fails or is killed leaves no file there.

Removing an empty file afterwards would lose the rows of any program that had opened it meanwhile.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from foldc.runtime.io.storage.local.disk import flush_to_disk
from foldc.runtime.io.storage.workspace import Workspace
from foldc.runtime.io.tables.databases.database import PATIENCE_SECONDS
from foldc.runtime.io.tables.errors import TableError

_PAUSE_SECONDS = 0.05


class Draft:
    """Only one run at a time has one for a file."""

    def __init__(self, target: str) -> None:
        folder, name = os.path.split(target)
        self._target = target
        self._workspace = Workspace(f"{folder}/.{name}.foldc")
        self._workspace.clear()
        self.path = f"{self._workspace.path}/new"

    def publish(self) -> None:
        if os.path.lexists(self._target):
            raise TableError("another program has made the file meanwhile; try again")
        # SQLite would apply the journal of a file that has been deleted.
        for ending in ("-journal", "-wal"):
            with suppress(FileNotFoundError):
                os.unlink(self._target + ending)
        os.rename(self.path, self._target)
        flush_to_disk([os.path.dirname(self._target)])

    def close(self) -> None:
        self._workspace.close()


def draft_of(target: str) -> Draft | None:
    """None if the file exists, perhaps after waiting for the run that makes it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not os.path.exists(target):
        with suppress(BlockingIOError):
            draft = Draft(target)
            if not os.path.exists(target):
                return draft
            draft.close()
        if time.monotonic() > deadline:
            raise TableError("another run is still making the file")
        time.sleep(_PAUSE_SECONDS)
    return None
