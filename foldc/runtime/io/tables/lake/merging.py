"""A copy-on-write merge: finds the data files that hold some of the keys, and reads their other rows."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pyarrow
import pyarrow.compute

from foldc.model.types import FLOAT, INT
from foldc.runtime.arrow.arrays import pyarrow_array
from foldc.runtime.io.formats.arrow_columns import has_old_value, stored_of_arrow
from foldc.runtime.io.formats.parquet import has_int96, open_parquet, without_rows
from foldc.runtime.io.formats.parquet_schema import Stored, old_calendar_kinds, old_calendar_value
from foldc.runtime.io.storage.files import InputFile
from foldc.runtime.io.storage.protocol import IMMUTABLE
from foldc.runtime.io.tables.errors import repeated_key
from foldc.runtime.io.tables.lake.casting import cast_batch
from foldc.runtime.io.tables.lake.mapping import field_for
from foldc.runtime.io.tables.lake.snapshot import Snapshot, SnapshotFile
from foldc.runtime.io.tables.lake.transaction import Layout
from foldc.runtime.io.tables.lake.values import declared_scalar

_BATCH_ROWS = 2**16
# Each batch of keys costs a new hash table of the merge's own.
_KEY_BATCH_ROWS = 2**21
_FILES_AT_ONCE = 4


class _Hits(NamedTuple):
    """The rows of a file that have one of the keys."""

    file: SnapshotFile
    # For each row that is not deleted, whether it is one.
    mask: Any
    # For each that is, the position of its key.
    positions: Any


class Merging:
    """`rows` is an Arrow table in the `layout`, with values only in the columns that are `given`.

    `keys` is one with the columns of the `key`: that of each row, and then those to delete.
    """

    def __init__(
        self, snapshot: Snapshot, layout: Layout, rows: Any, given: Collection[str], keys: Any, key: Collection[str]
    ) -> None:
        self._snapshot, self._layout, self._rows, self._given = snapshot, layout, rows, layout.of(given)
        _refuse_equal_keys(keys)

        def hits_in(file: SnapshotFile) -> _Hits | None:
            batches = self._old_batches(file, layout.of(key), _KEY_BATCH_ROWS)
            found = pyarrow.chunked_array([_positions(batch, keys) for batch in batches], "int32")
            return _Hits(file, found.is_valid(), found.drop_null()) if found.null_count < len(found) else None

        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            self._hits = list(filter(None, threads.map(hits_in, snapshot.files(snapshot.columns, ()))))
        self._positions = pyarrow.chunked_array(
            [part for hits in self._hits for part in hits.positions.chunks], "int32"
        )
        # For each old row that has one of the keys: whether it is replaced, and not deleted.
        self._is_replaced = pyarrow.compute.less(self._positions, pyarrow_array([len(rows)], INT)[0])
        # Those to be rewritten.
        self.files = [hits.file for hits in self._hits]

    def changes_nothing(self) -> bool:
        """Whether the table has each of the rows, once, and none of the keys to delete."""
        if not len(self._positions) == len(self._positions.unique()) == len(self._rows):
            return False
        if self._is_replaced.combine_chunks().false_count:
            return False
        rows, done = self._rows.select(self._given.schema.names).combine_chunks(), 0
        for batch, mask in self._masked(self._given):
            old = pyarrow.Table.from_batches([batch.filter(mask)])
            if not all(map(_are_same, old.columns, rows.take(self._positions.slice(done, len(old))).columns)):
                return False
            done += len(old)
        return True

    def kept_batches(self) -> Iterator[Any]:
        return (batch.filter(pyarrow.compute.invert(mask)) for batch, mask in self._masked(self._layout))

    def new_batches(self) -> list[Any]:
        """A row that replaces another keeps its values in the columns that are not given."""
        others = self._layout.of({column.name for column in self._layout.columns if column not in self._given.columns})
        if not (others.columns and self._hits):
            return list(self._rows.to_batches())
        old = pyarrow.Table.from_batches(batch.filter(mask) for batch, mask in self._masked(others))
        updated = self._rows.take(self._positions.filter(self._is_replaced))
        for field, column in zip(others.schema, old.filter(self._is_replaced).columns, strict=True):
            updated = updated.set_column(updated.schema.get_field_index(field.name), field, column)
        has_old = pyarrow.compute.is_in(pyarrow.arange(0, len(self._rows)), self._positions)
        return [*updated.to_batches(), *self._rows.filter(pyarrow.compute.invert(has_old)).to_batches()]

    def _masked(self, layout: Layout) -> Iterator[tuple[Any, Any]]:
        """The batches of the files to be rewritten, each with a mask of the rows that have one of the keys."""
        for hits in self._hits:
            done = 0
            for batch in self._old_batches(hits.file, layout, _BATCH_ROWS):
                yield batch, hits.mask.slice(done, len(batch)).combine_chunks()
                done += len(batch)

    def _old_batches(self, file: SnapshotFile, layout: Layout, batch_rows: int) -> Iterator[Any]:
        """The rows of a file that are not deleted, in their order."""
        (deleted,) = self._snapshot.deleted([file]) if file.deletes else [()]
        constants = {
            column.name: pyarrow_array([declared_scalar(file.values[column.name], column.type)], column.type)[0]
            for column in layout.columns
            if column.name in file.values and column.type
        }
        match = partial(_in_file, file.path)
        with open_parquet(InputFile(file.path, file.size, IMMUTABLE)) as parquet:
            held = match(parquet.schema_arrow, [column for column in layout.columns if column.name not in constants])
            names = [parquet.schema_arrow[index].name for index in held if index is not None]
            old_kinds = old_calendar_kinds(parquet.metadata.metadata or {}, has_int96(parquet.metadata))
            for stored in without_rows(parquet.iter_batches(batch_rows, columns=names), deleted):
                batch = cast_batch(stored, layout, match, constants)
                for (column, array), kind in product(zip(layout.columns, batch.columns, strict=True), old_kinds):
                    if column.type and has_old_value(array, column.type, kind):
                        raise old_calendar_value(file.path, column.name, kind)
                yield batch


def _are_same(old: Any, new: Any) -> bool:
    """For Arrow, no NaN equals another."""
    has_floats = "double" in str(old.type) or "float" in str(old.type)
    return bool(old.equals(new) or (has_floats and repr(old.to_pylist()) == repr(new.to_pylist())))


def _refuse_equal_keys(keys: Any) -> None:
    """Keys that differ for foldc may be equal in the table's types, as two spellings of a UUID are."""
    firsts = _positions(keys, keys)
    for key in keys.filter(pyarrow.compute.not_equal(firsts, pyarrow.arange(0, len(keys))))[:1].to_pylist():
        raise repeated_key(map(str, key.values()))


def _comparable(column: Any) -> Any:
    """With the same bytes for equal values, since Arrow hashes those."""
    if not pyarrow.types.is_floating(column.type):
        return column.cast(getattr(column.type, "storage_type", column.type))
    zero, nan = pyarrow_array([0.0, math.nan], FLOAT)
    return pyarrow.compute.if_else(pyarrow.compute.is_nan(column), nan, pyarrow.compute.add(column, zero))


def _positions(keys: Any, among: Any) -> Any:
    """For each row of a batch, the position of the equal row in a table, or null."""
    compute, radix = pyarrow.compute, pyarrow_array([len(among)], INT)[0]
    (found, known), *others = zip(map(_comparable, keys.columns), map(_comparable, among.columns), strict=True)
    for column, known_column in others:
        # The positions of two values make one number, which stands for the pair.
        found, known = (
            compute.add(compute.multiply(compute.index_in(first, known), radix), compute.index_in(second, known_column))
            for first, second in ((found, column), (known, known_column))
        )
    return compute.index_in(found, known)


def _in_file(path: str, fields: Sequence[Any], columns: Sequence[Stored]) -> list[int | None]:
    if not (held := list(map(stored_of_arrow, fields))):
        return [None] * len(columns)
    return [held.index(found) if (found := field_for(column, held, path)) else None for column in columns]
