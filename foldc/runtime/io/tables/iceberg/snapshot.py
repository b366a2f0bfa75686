"""One snapshot of an Iceberg table, as its manifests describe it."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, cast

from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestEntry
from pyiceberg.schema import Schema
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import NestedField, PrimitiveType
from pyiceberg.utils.concurrent import ExecutorFactory

from foldc.model.errors import JobError
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.storage.names import without_file_scheme
from foldc.runtime.io.tables.iceberg.deletes import PartitionDeletes
from foldc.runtime.io.tables.iceberg.file_io import StorageIO
from foldc.runtime.io.tables.iceberg.opening import iceberg_errors
from foldc.runtime.io.tables.iceberg.types import python_value, table_columns
from foldc.runtime.io.tables.lake.snapshot import Bounds, SnapshotFile


class IcebergSnapshot:
    def __init__(self, label: str, metadata: TableMetadata, id: int | None) -> None:
        """Without an id it is the current one, with today's columns. Any other has the columns of its time."""
        self._label = label
        self._metadata = metadata
        self._snapshot = metadata.current_snapshot() if id is None else metadata.snapshot_by_id(id)
        self._schema: Schema = metadata.schema()
        if id is not None:
            if self._snapshot is None:
                raise JobError(f"the Iceberg table {label} has no snapshot {id}; it may have expired")
            if self._snapshot.schema_id is not None:
                self._schema = metadata.schema_by_id(self._snapshot.schema_id) or self._schema
        with iceberg_errors(label):
            self.columns = table_columns(self._schema, metadata.name_mapping())

    def _refusal(self, feature: str, advice: str = "") -> JobError:
        return JobError(f"the Iceberg table {self._label} has {feature}, which foldc cannot read{advice}")

    def _field(self, column: Stored) -> NestedField:
        assert column.id is not None
        return self._schema.find_field(column.id)

    def defaults(self, columns: Sequence[Stored]) -> Mapping[str, Any]:
        for part in (part for column in columns for part in _parts_of(column) if part.id is not None):
            if self._field(part).initial_default is not None:
                raise self._refusal(f"an initial default for the nested field {part.name}")
        return {column.name: python_value(self._field(column).initial_default, column) for column in columns}

    @cached_property
    def _entries(self) -> list[ManifestEntry]:
        io = StorageIO()
        manifests = self._snapshot.manifests(io) if self._snapshot else []
        found = ExecutorFactory.get_or_create().map(lambda manifest: manifest.fetch_manifest_entry(io), manifests)
        entries = [entry for of_manifest in found for entry in of_manifest]
        for file in (entry.data_file for entry in entries):
            if file.content == DataFileContent.EQUALITY_DELETES:
                raise self._refusal("equality deletes", "; compact it first, as Spark's rewrite_data_files does")
            if file.file_format not in (FileFormat.PARQUET, FileFormat.PUFFIN):
                raise self._refusal(f"{file.file_format.name} files")
            if file.key_metadata:
                raise self._refusal("encrypted files")
        return entries

    def files(self, columns: Sequence[Stored], bounded: Sequence[Stored]) -> Iterator[SnapshotFile]:
        with iceberg_errors(self._label):
            deletes: dict[Hashable, PartitionDeletes] = defaultdict(PartitionDeletes)
            data: list[ManifestEntry] = []
            for entry in self._entries:
                is_data = entry.data_file.content == DataFileContent.DATA
                (data if is_data else deletes[_partition_key(entry.data_file)].entries).append(entry)
            identities = {id: self._identities(id, columns) for id in self._metadata.specs()}
            for entry in data:
                file = entry.data_file
                of_partition = deletes.get(_partition_key(file))
                yield SnapshotFile(
                    without_file_scheme(file.file_path),
                    file.file_size_in_bytes,
                    {each.name: python_value(file.partition[index], each) for index, each in identities[file.spec_id]},
                    {column.name: self._bounds(file, column) for column in bounded},
                    of_partition and partial(of_partition.positions, entry),
                    file,
                )

    def _identities(self, spec_id: int, columns: Sequence[Stored]) -> list[tuple[int, Stored]]:
        """The columns whose own values are in a file's partition, each with its index there."""
        fields = enumerate(self._metadata.specs()[spec_id].fields)
        indexes = {field.source_id: index for index, field in fields if isinstance(field.transform, IdentityTransform)}
        found = [(indexes[column.id], column) for column in columns if column.id in indexes]
        # PyIceberg rounds a double in a manifest. The files hold it too, unless they were made for another table.
        doubles = [column.name for _, column in found if column.label == "double"]
        if doubles and self._metadata.name_mapping():
            raise self._refusal(f"imported files and partitions by the double {doubles[0]}")
        return [(index, column) for index, column in found if column.name not in doubles]

    def _bounds(self, file: DataFile, column: Stored) -> Bounds:
        assert column.id is not None
        nulls = (file.null_value_counts or {}).get(column.id)
        bounds = Bounds(may_be_null=nulls != 0, is_all_null=nulls == file.record_count)
        ends = [(of_file or {}).get(column.id) for of_file in (file.lower_bounds, file.upper_bounds)]
        # An end may be missing, or be too short for a column that has been widened since.
        with suppress(struct.error, ValueError, OverflowError):
            type = cast(PrimitiveType, self._field(column).field_type)
            least, greatest = (python_value(from_bytes(type, end), column) for end in ends if end is not None)
            return bounds._replace(least=least, greatest=greatest)
        return bounds

    def deleted(self, files: Sequence[SnapshotFile]) -> Iterable[Sequence[int]]:
        with iceberg_errors(self._label):
            return [file.deletes() for file in files]


def _partition_key(file: DataFile) -> Hashable:
    """As text, in which a NaN equals itself."""
    return file.spec_id, repr(file.partition)


def _parts_of(column: Stored) -> Iterator[Stored]:
    for part in column.parts:
        yield part
        yield from _parts_of(part)
