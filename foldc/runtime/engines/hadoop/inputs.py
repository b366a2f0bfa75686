"""The driver's side of reading: it makes inputs ready for mappers, and reads those that tables are made from."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from foldc.model.specs import Input, Pipeline
from foldc.runtime.engines.hadoop.declarations import Scan
from foldc.runtime.engines.hadoop.records import Batch, RecordFormat, as_block, open_records
from foldc.runtime.engines.hadoop.scanning import LineFile, input_text, kept_batch, scan_lines
from foldc.runtime.engines.hadoop.splitting import as_line_file, head_size, input_bytes
from foldc.runtime.engines.hadoop.writers import BATCH_ROWS, Emit, rejected_record
from foldc.runtime.formats.rejects import BadRow, Reject, refuse_row
from foldc.runtime.formats.rows import file_rows


class MapFile(NamedTuple):
    """A file for mappers, which holds the lines of an input or else records."""

    path: str
    lines: LineFile | None = None
    # The first split must be this long, to hold all of the header.
    head_size: int = 0
    # Only the first to read an input keeps its bad rows.
    keeps_rejects: bool = False


def file_batches(spec: Input, path: str, kept: Sequence[int], reject: Reject) -> Iterator[Batch]:
    if file := as_line_file(spec, path):
        with input_bytes(path) as stream:
            yield from scan_lines(spec, file, kept, input_text(stream, spec), True, reject)
    else:
        yield from _exact_batches(spec, path, kept, reject)


def _exact_batches(spec: Input, path: str, kept: Sequence[int], reject: Reject) -> Iterator[Batch]:
    rows = file_rows(spec, Path(path), reject)
    while some := list(islice(rows, BATCH_ROWS)):
        yield kept_batch(path, kept, len(some), list(zip(*some, strict=True)))


def rejecting(spec: Input, emit: Emit | None) -> Reject:
    """What to do with the bad rows of a file that is read from its start. Without `emit` they are only skipped."""

    def reject(row: BadRow) -> None:
        if spec.rejects is None:
            refuse_row(row)
        elif emit:
            emit([rejected_record(spec.name, 0, row)])

    return reject


class DriverInputs:
    def __init__(self, pipeline: Pipeline, files: Mapping[str, Sequence[str]], scratch: str, rejected: Emit) -> None:
        self._specs = {spec.name: spec for spec in pipeline.inputs}
        self._files = files
        self._scratch = scratch
        self._rejected = rejected
        self._unread = set(self._specs)
        self._prepared: dict[str, list[MapFile]] = {}

    def _first_reading(self, input: str) -> bool:
        is_first = input in self._unread
        self._unread.discard(input)
        return is_first

    def batches(self, input: str, kept: Sequence[int]) -> Iterator[Batch]:
        spec = self._specs[input]
        reject = rejecting(spec, self._rejected if self._first_reading(input) else None)
        for path in self._files[input]:
            yield from file_batches(spec, path, kept, reject)

    def check_unread(self, left_to_jobs: set[str]) -> None:
        for input in self._specs:
            if input in self._unread and input not in left_to_jobs:
                for _ in self.batches(input, ()):
                    pass

    def for_mappers(self, scan: Scan) -> list[MapFile]:
        is_first = self._first_reading(scan.input)
        if scan.input not in self._prepared:
            self._prepared[scan.input] = list(self._prepare(scan, is_first))
        return [file._replace(keeps_rejects=is_first) for file in self._prepared[scan.input]]

    def _prepare(self, scan: Scan, is_first: bool) -> Iterator[MapFile]:
        """Files that cannot be split at line ends are read here, into one file of records that can."""
        spec, whole = self._specs[scan.input], []
        for path in self._files[scan.input]:
            if file := as_line_file(spec, path):
                yield MapFile(path, file, head_size(spec, file))
            else:
                whole.append(path)
        if whole:
            converted = os.path.join(self._scratch, f"input-{scan.channel.tag}")
            format, reject = RecordFormat(scan.channel), rejecting(spec, self._rejected if is_first else None)
            with open_records(converted, "w") as records:
                for path in whole:
                    for _, rows in _exact_batches(spec, path, scan.kept, reject):
                        records.write(as_block(format.lines(list(rows))))
            yield MapFile(converted)
