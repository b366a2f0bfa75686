"""Cuts files into splits, and packs those into tasks."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from foldc.model.specs import Input
from foldc.runtime.io.formats.records import text_format
from foldc.runtime.io.scan.sizes import file_compression


class TaskFile(NamedTuple):
    """A file that tasks read: one of an input, or else one of an earlier job's records."""

    # Where tasks find it, which may be a copy.
    location: str
    size: int
    # The input's name, and the file's own path.
    input: str | None = None
    path: str = ""
    # The likely number of bytes that each stored byte gives.
    expansion: int = 1
    # For records of one channel alone: the tag that they are read under, whatever they were written with.
    tag: str | None = None


class Split(NamedTuple):
    """A byte range of a file, for one task. scan/ranges.py says which records it has."""

    id: int
    file: TaskFile
    start: int = 0
    # None for the last of its file.
    end: int | None = None

    @property
    def weight(self) -> int:
        """An estimate of its size once it is decompressed."""
        return ((self.end or self.file.size) - self.start) * self.file.expansion


def is_splittable(spec: Input, path: str) -> bool:
    # A task cannot tell how many lines come before its split.
    if not spec.format.has_lines or spec.format.line_number or file_compression(spec, path):
        return False
    # In these the bytes of LF and CR always end a line, and a line can be decoded without those before it.
    return bool(re.fullmatch(r"utf-8|ascii|iso8859-\d+|cp125\d", codecs.lookup(text_format(spec).encoding).name))


def file_splits(file: TaskFile, size: int, ids: Iterator[int]) -> list[Split]:
    """Equal splits of at most `size` bytes."""
    count = max(1, -(-file.size // size))
    starts = [file.size * index // count for index in range(count)]
    return [Split(next(ids), file, start, end) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def pack_splits(splits: Sequence[Split], size: int, opening_cost: int = 1) -> list[list[Split]]:
    """The splits of each task, in order and about `size` bytes. There is always one task, which may have none."""
    tasks: list[list[Split]] = [[]]
    taken = 0
    for split in splits:
        if taken and taken + split.weight // 2 >= size:
            tasks.append([])
            taken = 0
        tasks[-1].append(split)
        taken += split.weight + opening_cost
    return tasks
