"""Estimates the share of a text input's rows that pass a scan's predicates, from small splits all over it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from foldc.model.errors import JobError
from foldc.runtime.arrow.structures import release
from foldc.runtime.io.scan.library import NoScanner, scanner_library
from foldc.runtime.io.scan.pushdown import BoundPushdown
from foldc.runtime.io.splits.planning import Split, TaskFile, is_splittable
from foldc.runtime.io.splits.reading import SplitReader
from foldc.runtime.io.storage.files import InputFile

_SAMPLES = 16
_SAMPLE_BYTES = 2**15
# In sorted rows, all that pass may lie between two samples.
_LEAST_SHARE = 1 / (2 * _SAMPLES)


def _spread_splits(files: Sequence[InputFile]) -> Iterator[Split]:
    ends = list(accumulate(file.size for file in files))
    for number in range(_SAMPLES):
        offset = ends[-1] * (2 * number + 1) // (2 * _SAMPLES)
        index = bisect_right(ends, offset)
        file = files[index]
        start = offset - (ends[index] - file.size)
        end = start + _SAMPLE_BYTES
        yield Split(number, TaskFile(file.path, file.size, path=file.path), start, end if end < file.size else None)


def passing_share(pushdown: BoundPushdown, files: Sequence[InputFile], scratch: str) -> float:
    """For files that are not all empty. A group counts as one row. It is 1 where they cannot be sampled."""
    if not all(file.is_local and is_splittable(pushdown.spec, file.path) for file in files):
        return 1
    by_path, passed = {file.path: file for file in files}, 0
    try:
        library = scanner_library(may_build=True)
        reader = SplitReader(pushdown.spec, lambda file: by_path[file.path].open(), library, scratch)
        for batch in reader.arrow_batches(pushdown, list(_spread_splits(files))):
            passed += batch.length
            release(batch)
    except (JobError, NoScanner):  # The scan itself will report what matters.
        return 1
    rows = sum(result.rows for result in reader.results)
    return max(_LEAST_SHARE, passed / rows) if rows else 1
