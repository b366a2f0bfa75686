"""The one way in for a table that gives a stream of Arrow batches, and no files.

The used columns are fetched once, before any job, into a temporary Parquet file. Every engine reads that as often as it
likes, so a run sees one snapshot, holds one batch at a time, and keeps no query open while its jobs run.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from tempfile import gettempdir, mkdtemp
from typing import Any, cast

from foldc.model.specs import Input
from foldc.runtime.arrow.types import arrow_schema
from foldc.runtime.io.formats.arrow_columns import declared_batches
from foldc.runtime.io.formats.parquet import Parquet
from foldc.runtime.io.formats.parquet_schema import Stored, matched_columns
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.files import InputFile, file_at
from foldc.runtime.io.storage.workspace import scratch_workspace
from foldc.runtime.io.tables.protocol import BoundTable

# Takes the table's names of some columns, perhaps none, and gives record batches that have at least those.
Fetch = Callable[[Sequence[str]], Iterable[Any]]

_GROUP_ROWS = 2**17
_GROUP_BYTES = 2**25


class _FetchedFile(InputFile):
    """Its path is new in every run, so a checkpoint knows it by its bytes."""

    @cached_property
    def identity(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(cast(Any, stream), "sha256").hexdigest()


def fetched_source(spec: Input, table: BoundTable, schema: Sequence[Stored], fetch: Fetch) -> FileSource:
    """Checks all the declared columns against the table's `schema`, and fetches those that are used."""
    # No part of a label is a folder that gives a column's value.
    spec = spec._replace(base=table.label)
    stored = dict(zip(spec.declared, matched_columns(spec, table.label, schema), strict=True))
    # A file needs a column.
    used = {column: held for column, held in stored.items() if column[0] not in spec.unused}
    used = used or dict([next(iter(stored.items()))])
    batches = fetch([held.name for held in used.values() if held])
    declared = declared_batches(spec._replace(columns=tuple(used)), table.label, list(used.values()), batches)
    folder = mkdtemp(dir=table.run.shared("scratch", scratch_workspace).path)
    _write_parquet(path := os.path.join(folder, "rows.parquet"), arrow_schema(used), declared)
    nulls = tuple((name, None) for name, type in spec.declared if (name, type) not in used)
    # The folders of TMPDIR give no values either.
    of_file = Input(spec.name, Parquet(), spec.path, spec.declared, defaults=nulls, base=gettempdir())
    return FileSource(of_file, [_FetchedFile(*file_at(path))])


def _write_parquet(path: str, schema: Any, batches: Iterable[Any]) -> None:
    import pyarrow.parquet

    group: list[Any] = []
    rows = size = 0
    with pyarrow.parquet.ParquetWriter(path, schema, compression="none", use_dictionary=False) as writer:
        for batch in batches:
            group.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(group))
                group, rows, size = [], 0, 0
        if rows:
            writer.write_table(pyarrow.Table.from_batches(group))
