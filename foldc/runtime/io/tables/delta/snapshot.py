"""One version of a Delta table, as its log describes it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.tables.delta.opening import delta_errors, file_path
from foldc.runtime.io.tables.delta.types import EXACT_DIGITS, table_columns
from foldc.runtime.io.tables.lake.snapshot import Bounds, SnapshotFile

if TYPE_CHECKING:
    from deltalake import DeltaTable

_READER_VERSION = 3
# No type holds a variant, so a read fails only if it declares such a column.
_READER_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantType",
}
_LAST_CHARACTER = chr(0x10FFFF)
_VECTORS_AT_ONCE = 16


class DeltaSnapshot:
    def __init__(self, path: str, table: DeltaTable) -> None:
        self._path = path
        self._table = table
        with delta_errors(path):
            protocol = table.protocol()
            features = protocol.reader_features or ()
            unknown = [name for name in features if name.removesuffix("-preview") not in _READER_FEATURES]
            if unknown or protocol.min_reader_version > _READER_VERSION:
                needed = f"the feature {', '.join(unknown)}" if unknown else f"version {protocol.min_reader_version}"
                raise JobError(f"the Delta table {shown_path(path)} needs a reader with {needed}, which foldc lacks")
            self.columns = table_columns(table)
        self._may_have_vectors = "deletionVectors" in features

    def defaults(self, columns: Sequence[Stored]) -> Mapping[str, Any]:
        """Delta's defaults are only for writers."""
        return {}

    @cached_property
    def _actions(self) -> Any:
        return self._table.get_add_actions()

    def _values(self, name: str, field: str | None = None) -> list[Any]:
        """A column of the add actions, or a field of one. Raises KeyError if they have none of that name."""
        from arro3.core import struct_field

        if name not in self._actions.column_names:
            raise KeyError(name)
        column = self._actions.column(name)
        if field is None:
            return list(column.to_pylist())
        index = {each.name: index for index, each in enumerate(column.type.fields)}[field]
        return [value for chunk in column.chunks for value in struct_field(chunk, index).to_pylist()]

    def files(self, columns: Sequence[Stored], bounded: Sequence[Stored]) -> Iterator[SnapshotFile]:
        with delta_errors(self._path):
            if not (urls := self._values("path")):
                return
            partitioned = {name.casefold(): name for name in self._table.metadata().partition_columns}
            spellings = {column.name: partitioned.get(column.name.casefold()) for column in columns}
            values = {name: self._values("partition", spelled) for name, spelled in spellings.items() if spelled}
            bounds = {column.name: self._bounds(column) for column in bounded if column.name not in values}
            vectors = self._values("deletion_vector") if self._may_have_vectors else [None] * len(urls)
            for index, (url, size, vector) in enumerate(zip(urls, self._values("size_bytes"), vectors, strict=True)):
                yield SnapshotFile(
                    file_path(self._path, url),
                    size,
                    # The protocol takes an empty text for a null.
                    {name: None if each[index] in ("", b"") else each[index] for name, each in values.items()},
                    {name: each[index] for name, each in bounds.items()},
                    vector,
                    url,
                )

    def _bounds(self, column: Stored) -> list[Bounds]:
        try:
            least, greatest, nulls = (self._values(name, column.physical_name) for name in ("min", "max", "null_count"))
            if column.type and column.type.precision > EXACT_DIGITS:
                least = greatest = [None] * len(nulls)
            return [
                Bounds(low, _uncut(high), may_be_null=count != 0, is_all_null=count is not None and count == rows)
                for low, high, count, rows in zip(least, greatest, nulls, self._values("num_records"), strict=True)
            ]
        except (KeyError, ValueError, OverflowError):  # The log has none, or Python has no such date.
            return [Bounds()] * int(self._actions.num_rows)

    def deleted(self, files: Sequence[SnapshotFile]) -> Iterable[Sequence[int]]:
        if not files:
            return ()
        from foldc.runtime.io.storage.stores.waiting import concurrently
        from foldc.runtime.io.tables.delta.deletion_vectors import deleted_positions

        with delta_errors(self._path):
            descriptors = [file.deletes for file in files]
            return concurrently(partial(deleted_positions, self._path), descriptors, _VECTORS_AT_ONCE)


def _uncut(greatest: Any) -> Any:
    """Writers cut a timestamp to milliseconds, and a text to a prefix, which some end with a high character."""
    if isinstance(greatest, datetime):
        return greatest + timedelta(microseconds=999)
    if isinstance(greatest, str):
        return greatest.rstrip(f"\x7f\ufffd{_LAST_CHARACTER}") + _LAST_CHARACTER
    return greatest
