"""Writes batches as the data files of a table, each with the rows of one partition."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import Any
from uuid import uuid4

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from foldc.runtime.io.storage.files import bucket_of
from foldc.runtime.io.storage.local.disk import flush_to_disk, share_file
from foldc.runtime.io.storage.names import without_file_scheme
from foldc.runtime.io.tables.lake.transaction import NewFile, Partition, Transaction

# The end of each file's name, by which what a killed run has left can be told from other data.
NAME_ENDING = ".foldc.parquet"
# As Arrow: the rows that wait for a file, in all partitions together.
_WAITING_BYTES = 96 * 2**20
_FILES_AT_ONCE = 2
_GROUP_ROWS = 2**18
# A column with more distinct values than fit gives up its dictionary, which is slow to build.
_DICTIONARY_BYTES = 2**17


class DataFiles:
    """The files that one transaction puts in a table's place. No reader finds them until it commits."""

    def __init__(self, transaction: Transaction, scratch: str) -> None:
        self._transaction, self._scratch = transaction, scratch
        self._name, self._numbers = uuid4(), count()
        self.added: list[NewFile] = []
        # All that `remove` would, which includes any file that is half written.
        self.locations: list[str] = []
        self._made_folders: list[str] = []

    def write(self, batches: Iterable[Any]) -> None:
        writing: deque[Future[NewFile]] = deque()
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            for partition, rows in self._files_of(batches):
                if len(writing) == _FILES_AT_ONCE:
                    self.added.append(writing.popleft().result())
                writing.append(threads.submit(self._write, partition, rows))
            self.added += (file.result() for file in writing)

    def take(self, parts: Iterable[tuple[Partition, str]]) -> None:
        """Adds local Parquet files as they are."""
        with ThreadPoolExecutor(8) as threads:
            self.added += threads.map(lambda part: self._put(*part), parts)

    def _files_of(self, batches: Iterable[Any]) -> Iterator[tuple[Partition, list[Any]]]:
        """When too many rows are waiting, the partition that has the most gets a file."""
        waiting: dict[Partition, list[Any]] = {}
        sizes: Counter[Partition] = Counter()
        for batch in filter(len, batches):
            row_bytes = batch.nbytes // len(batch) + 1
            for partition, rows in by_partition(batch, self._transaction.partition_fields(batch)):
                waiting.setdefault(partition, []).append(rows)
                sizes[partition] += row_bytes * len(rows)
            while sizes.total() > _WAITING_BYTES:
                ((largest, _),) = sizes.most_common(1)
                del sizes[largest]
                yield largest, waiting.pop(largest)
        yield from waiting.items()

    def _write(self, partition: Partition, batches: list[Any]) -> NewFile:
        path = os.path.join(self._scratch, uuid4().hex)
        pyarrow.parquet.write_table(
            pyarrow.Table.from_batches(batches),
            path,
            row_group_size=_GROUP_ROWS,
            compression=self._transaction.layout.compression,
            dictionary_pagesize_limit=_DICTIONARY_BYTES,
            store_decimal_as_integer=True,
            store_schema=False,
        )
        file = self._put(partition, path)
        os.unlink(path)
        return file

    def _put(self, partition: Partition, source: str) -> NewFile:
        name = f"part-{next(self._numbers):05}-{self._name}{NAME_ENDING}"
        self.locations.append(location := self._transaction.location_of(name, partition))
        if bucket := bucket_of(path := without_file_scheme(location)):
            bucket.put({path: source})
        else:
            self.make_folder(os.path.dirname(path))
            share_file(source, path)
        with open(source, "rb") as file:
            return NewFile(location, os.path.getsize(source), partition, pyarrow.parquet.read_metadata(file))

    def make_folder(self, path: str) -> None:
        if not os.path.lexists(path):
            self.make_folder(os.path.dirname(path))
            with suppress(FileExistsError):
                os.mkdir(path)
                self._made_folders.append(path)

    def flush(self) -> None:
        """A commit must not outlast the files that it names, if the machine fails."""
        paths = [path for path in map(without_file_scheme, self.locations) if os.path.isabs(path)]
        flush_to_disk([*paths, *{os.path.dirname(path) for path in (*paths, *self._made_folders)}])

    def remove(self) -> None:
        """What cannot be removed does no harm, and goes with the table's own upkeep."""
        for path in map(without_file_scheme, self.locations):
            with suppress(OSError):
                if bucket := bucket_of(path):
                    bucket.remove([path])
                else:
                    os.unlink(path)
        for folder in sorted(self._made_folders, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)


def by_partition(batch: Any, fields: list[Any]) -> Iterator[tuple[Partition, Any]]:
    """The rows of each partition, in their order. `fields` has an array for each partition field."""
    plain = [field.cast(getattr(field.type, "storage_type", field.type)) for field in fields]
    if all(len(field.unique()) == 1 for field in plain):
        yield tuple(field[0].as_py() for field in fields), batch
        return
    names = [str(index) for index in range(len(fields))]
    numbered = pyarrow.Table.from_arrays([*plain, pyarrow.arange(0, len(batch))], [*names, "row"])
    for rows in numbered.group_by(names, use_threads=False).aggregate([("row", "list")])["row_list"]:
        yield tuple(field[rows[0].as_py()].as_py() for field in fields), batch.take(rows.values)


def bounded_columns(footer: Any) -> dict[int, list[Any]]:
    """The statistics of each leaf column whose row groups all have a least and a greatest value, or only nulls.

    A writer leaves those out for a long text, so the others would be no bounds for the file.
    """
    groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
    found = {index: [group.column(index).statistics for group in groups] for index in range(footer.num_columns)}
    return {
        index: statistics
        for index, statistics in found.items()
        if all(each and each.has_null_count and (each.has_min_max or not each.num_values) for each in statistics)
    }
