"""The sink of a table whose rows are Parquet files that a log or a manifest names."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from tempfile import mkdtemp
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from foldc.model.errors import JobError
from foldc.model.types import Type
from foldc.runtime.io.formats.parquet_schema import Stored, stored_field
from foldc.runtime.io.storage.sink import Destination
from foldc.runtime.io.tables.errors import TableError, failing_as
from foldc.runtime.io.tables.lake.casting import cast_batch
from foldc.runtime.io.tables.lake.data_files import DataFiles, by_partition
from foldc.runtime.io.tables.lake.merging import Merging
from foldc.runtime.io.tables.lake.snapshot import SnapshotFile
from foldc.runtime.io.tables.lake.transaction import Transaction
from foldc.runtime.io.tables.lake.values import declared_scalar
from foldc.runtime.io.tables.protocol import BoundTable
from foldc.runtime.io.tables.sink import Bin, OldTable, TableSink

_ATTEMPTS = 10
# A merge rewrites whole files, so a larger part is cut up.
_LARGEST_PART_BYTES = 2**28


class LakeSink(TableSink):
    """It commits only on top of the version that it was prepared for.

    If another writer comes first, it is prepared again, unless the run has read the table: its rows may then be stale.
    """

    def __init__(
        self, destination: Destination, table: BoundTable, transaction: Transaction, *, was_read: bool
    ) -> None:
        super().__init__(destination, table)
        self._transaction = transaction
        self._was_read = was_read
        # Those of a transaction that surely has not committed.
        self._files: DataFiles | None = None
        self._has_changes = False

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with failing_as(f"cannot write {self.target}"), self._transaction.errors():
            yield

    def old_table(self) -> OldTable | None:
        with self._errors():
            return self._transaction.old_table(self.mode)

    def old_bins(self) -> Iterable[Bin]:
        for name in self.output.bins:
            column = stored_field(self._transaction.snapshot().columns, self.names[name])
            if column and not _spells_alike(column, dict(self.columns)[name]):
                raise TableError(f"its bins cannot be matched: `{name}` is {column.label} there, and not in the output")
        return set(map(self._bin_of, self._old_files()))

    def _old_files(self) -> list[SnapshotFile]:
        snapshot = self._transaction.snapshot()
        return list(snapshot.files(snapshot.columns, ()))

    def _bin_of(self, file: SnapshotFile) -> Bin:
        if not file.values.keys() >= {self.names[name] for name in self.output.bins}:
            raise TableError("it has files from before it was partitioned by these columns; rewrite those first")
        types = dict(self.columns)
        values = (declared_scalar(file.values[self.names[name]], types[name]) for name in self.output.bins)
        # Only the very same NaN is found in a set.
        return tuple(value if value == value else math.nan for value in values)

    def validate(self) -> None:
        with self._errors():
            if renewed := self._transaction.renewed():
                if self._was_read:
                    raise JobError(
                        f"another run or writer changed {self.target} after this run had read it, "
                        "so this one's rows were not written there; try again"
                    )
                self._transaction = renewed
                self.check_against(self.old_table())
            super().validate()

    def prepare(self) -> None:
        transaction, scratch = self._transaction, mkdtemp(dir=self.work)
        with self._errors():
            transaction.begin(self.added if self.old else self.columns, self.output.bins, scratch)
            self._files = files = DataFiles(transaction, scratch)
            removed = self._merge(files) if self.old and self.mode == "merge" else self._write(files)
            self._has_changes = bool(files.added or removed or self.added or not self.old)
            if self._has_changes:
                files.flush()
                files.locations += transaction.prepare(self.mode, files.added, removed)

    def _write(self, files: DataFiles) -> list[SnapshotFile]:
        """Writes all the new rows, and gives the files that they replace."""
        self._transaction.check(self._new_batches())
        if self._transaction.takes_staged_files and all(map(self._is_data_file, self.parts)):
            files.take((self._partition_of(part), part) for part in self.parts)
        else:
            files.write(self._new_batches())
        if self.mode == "append" or not self.old:
            return []
        replaced, old = set(self.replaced_bins), self._old_files()
        return old if self.mode == "replace all" else [file for file in old if self._bin_of(file) in replaced]

    def _is_data_file(self, part: str) -> bool:
        if self.old and len(self.old.partitions or ()) != len(self.output.bins):
            return False
        schema = self._transaction.layout.schema
        with pyarrow.OSFile(part) as file, suppress(pyarrow.ArrowTypeError, pyarrow.ArrowInvalid):
            # It may lack columns, or know that one has no nulls.
            unified = pyarrow.unify_schemas([schema, pyarrow.parquet.read_schema(file)])
            return bool(unified.equals(schema) and file.size() <= _LARGEST_PART_BYTES)
        return False

    def _partition_of(self, part: str) -> Bin:
        if not self.output.bins:
            return ()
        first = cast_batch(next(self.batches([part]))[:1], self._transaction.layout, _by_name)
        return next(by_partition(first, self._transaction.partition_fields(first)))[0]

    def _merge(self, files: DataFiles) -> list[SnapshotFile]:
        assert self.output.merge
        layout, key = self._transaction.layout, [self.names[name] for name in self.output.merge.keys]
        rows, key_layout = pyarrow.Table.from_batches(self._new_batches(), layout.schema), layout.of(key)
        deleted = (cast_batch(batch, key_layout, _by_name) for batch in self._staged(deleted=True))
        keys = pyarrow.Table.from_batches(
            [*rows.select(key_layout.schema.names).to_batches(), *deleted], key_layout.schema
        )
        merging = Merging(self._transaction.snapshot(), layout, rows, self.names.values(), keys, key)
        if merging.changes_nothing():
            return []
        self._transaction.check(new := merging.new_batches())
        files.write(chain(merging.kept_batches(), new))
        return merging.files

    def _staged(self, *, deleted: bool) -> Iterator[Any]:
        """The rows in which `delete when` is true, or the others."""
        if self.output.merge and self.output.merge.delete_column:
            for batch in self.batches():
                flags = batch.columns[-1] if deleted else pyarrow.compute.invert(batch.columns[-1])
                yield batch.remove_column(batch.num_columns - 1).filter(flags)
        elif not deleted:
            yield from self.batches()

    def _new_batches(self) -> Iterator[Any]:
        return (cast_batch(batch, self._transaction.layout, _by_name) for batch in self._staged(deleted=False))

    def commit(self) -> None:
        for attempt in range(_ATTEMPTS):
            if attempt:
                self.close()
                self.validate()
                self.prepare()
            # After an error the table may name the files, so they stay.
            files, self._files = self._files, None
            with self._errors():
                if not self._has_changes or self._transaction.commit():
                    return
            self._files = files
        raise JobError(f"another run or writer changed {self.target} during each of {_ATTEMPTS} attempts; try again")

    def settle(self) -> None:
        if self._has_changes:
            with suppress(JobError), self._errors():  # The rows are in, and a run that failed would be repeated.
                self._transaction.settle()

    def close(self) -> None:
        if self._files:
            self._files.remove()
            self._files = None


def _spells_alike(column: Stored, type: Type) -> bool:
    """Whether a value reads back from the column with the text that names its bin."""
    if column.type is None or column.form in ("uuid", "time") or column.label == "float":
        return False
    return (column.type.kind, column.type.scale) == (type.kind, type.scale)


def _by_name(fields: Sequence[Any], columns: Sequence[Stored]) -> list[int | None]:
    found = {stored_field(columns, field.name): index for index, field in enumerate(fields)}
    return [found.get(column) for column in columns]
