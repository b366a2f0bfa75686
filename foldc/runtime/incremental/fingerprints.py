"""File fingerprints, which hash a path and a version, and the check that what was read is what they stand for."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable

from foldc.runtime.io.storage.files import InputFile, storage_of

# A file system's clock moves in ticks, and two writes in one tick leave the same version.
FINE_TICK_NS = 20 * 10**6
# For one that keeps only whole seconds, or only the even ones.
COARSE_TICK_NS = 2 * 10**9 + FINE_TICK_NS


def fingerprint_of(file: InputFile) -> str:
    return hashlib.sha256(os.fsencode(file.identity)).hexdigest()[:24]


def _end_of_tick(file: InputFile) -> int:
    """From when on a write is sure to change its version."""
    changed = int(file.version.rpartition("-")[2])
    return changed + (FINE_TICK_NS if changed % 10**9 else COARSE_TICK_NS)


def _has_its_version(file: InputFile) -> bool:
    try:
        entry = storage_of(file.path).entry(file.path)
    except OSError:
        return False
    return entry is not None and entry.version == file.version


class ChangeDetector:
    """Notices local files that change during a run. An object store gives the version that was listed or nothing."""

    def __init__(self) -> None:
        self._doubted: set[str] = set()

    def before_reading(self, files: Iterable[InputFile]) -> None:
        """Waits out the tick of a file that was just written, if that is short."""
        ends = {file.path: _end_of_tick(file) for file in files if file.is_local and file.version}
        now = time.time_ns()
        self._doubted.update(path for path, end in ends.items() if end > now + FINE_TICK_NS)
        if waits := [end - now for end in ends.values() if now < end <= now + FINE_TICK_NS]:
            time.sleep(max(waits) / 10**9)

    def after_reading(self, files: Iterable[InputFile]) -> None:
        self._doubted.update(file.path for file in files if file.is_local and not _has_its_version(file))

    def trusts(self, files: Iterable[InputFile]) -> bool:
        """Whether what this run made of them may be kept under their fingerprints."""
        return all(file.version and file.path not in self._doubted for file in files)
