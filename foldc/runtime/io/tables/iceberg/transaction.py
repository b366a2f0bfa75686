"""Commits to an Iceberg table: one snapshot, which PyIceberg makes of the files that are added and removed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any, Self

import pyarrow
from pyiceberg.catalog import Catalog
from pyiceberg.exceptions import CommitFailedException, TableAlreadyExistsError
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
    schema_to_pyarrow,
)
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionField, PartitionFieldValue, PartitionKey, PartitionSpec
from pyiceberg.schema import Schema, sanitize_column_names
from pyiceberg.table import CreateTableTransaction, Table, TableProperties
from pyiceberg.table.locations import load_location_provider
from pyiceberg.table.update import AssertTableUUID
from pyiceberg.transforms import IdentityTransform, VoidTransform
from pyiceberg.types import DoubleType, StructType

from foldc.model.formats import Columns
from foldc.model.types import record_type
from foldc.runtime.io.storage.bins import LONGEST_FILE_NAME
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.iceberg.file_io import StorageIO
from foldc.runtime.io.tables.iceberg.opening import iceberg_errors, open_catalog, open_table
from foldc.runtime.io.tables.iceberg.snapshot import IcebergSnapshot
from foldc.runtime.io.tables.iceberg.types import iceberg_type, table_columns
from foldc.runtime.io.tables.lake.data_files import bounded_columns
from foldc.runtime.io.tables.lake.snapshot import SnapshotFile
from foldc.runtime.io.tables.lake.transaction import MADE_BY_FOLDC, Layout, NewFile, Partition, Transaction
from foldc.runtime.io.tables.sink import Mode, OldTable

_FIRST_PARTITION_FIELD_ID = 1000


class IcebergTransaction(Transaction):
    def __init__(self, name: str, catalog: str | None, table: Table | None) -> None:
        self._name, self._catalog, self._table = name, catalog, table
        self._start = table.metadata_location if table else None

    def errors(self) -> AbstractContextManager[None]:
        return iceberg_errors(self._name, "write")

    def renewed(self) -> Self | None:
        latest = type(self)(self._name, self._catalog, open_table(self._name, self._catalog))
        return None if latest._start == self._start else latest

    def old_table(self, mode: Mode) -> OldTable | None:
        if (table := self._table) is None:
            return None
        if table.format_version > 2:
            raise TableError(f"it has format version {table.format_version}, and foldc writes versions 1 and 2")
        if "encryption.key-id" in table.properties:
            raise TableError("it uses encryption, which foldc cannot write")
        schema = table.schema()
        partitions = [
            name if isinstance(field.transform, IdentityTransform) else f"{field.transform}({name})"
            for field in table.spec().fields
            if not isinstance(field.transform, VoidTransform) and (name := schema.find_column_name(field.source_id))
        ]
        required = [field.name for field in schema.fields if field.required]
        return OldTable(table_columns(schema), MADE_BY_FOLDC in table.properties, required, partitions)

    def snapshot(self) -> IcebergSnapshot:
        assert self._table
        return IcebergSnapshot(self._name, self._table.metadata, None)

    def begin(self, columns: Columns, bins: Sequence[str], scratch: str) -> None:
        new = iceberg_type(record_type(*columns), count(1))
        assert isinstance(new, StructType)
        if (table := self._table) is None:
            self._changes: Any = self._creation(Schema(*new.fields), bins)
        else:
            self._changes = table.transaction()
            if columns:
                with self._changes.update_schema() as update:
                    for field in new.fields:
                        update.add_column((field.name,), field.field_type)
        self._metadata = metadata = self._changes.table_metadata
        # PyIceberg reads a double in a manifest as a float, and would write that back.
        if any(field.field_type == DoubleType() for field in metadata.specs_struct().fields):
            raise TableError("foldc cannot write a table that is partitioned by a double; bin by a decimal")
        self._file_schema = sanitize_column_names(metadata.schema())
        self._locations = load_location_provider(metadata.location, metadata.properties)
        codec = metadata.properties.get(TableProperties.PARQUET_COMPRESSION, "zstd").lower()
        self.layout = Layout(
            table_columns(metadata.schema(), metadata.name_mapping()),
            schema_to_pyarrow(self._file_schema),
            "none" if codec == "uncompressed" else codec,
        )

    def _creation(self, schema: Schema, bins: Sequence[str]) -> CreateTableTransaction:
        catalog, namespace = open_catalog(self._catalog), Catalog.namespace_from(self._name)
        try:
            catalog.create_namespace_if_not_exists(namespace)
        except Exception:  # Another run has just made it, or only others may make one.
            if not catalog.namespace_exists(namespace):
                raise
        ids = {field.name: field.field_id for field in schema.fields}
        fields = (
            PartitionField(ids[name], id, IdentityTransform(), name)
            for id, name in enumerate(bins, _FIRST_PARTITION_FIELD_ID)
        )
        return catalog.create_table_transaction(
            self._name, schema, partition_spec=PartitionSpec(*fields), properties={MADE_BY_FOLDC: "true"}
        )

    def partition_fields(self, batch: Any) -> list[Any]:
        schema, arrays = self._metadata.schema(), []
        for field in self._metadata.spec().fields:
            if isinstance(field.transform, VoidTransform):
                arrays.append(pyarrow.nulls(len(batch)))
                continue
            accessor = schema.accessor_for_field(field.source_id)
            source = batch[accessor.position]
            while accessor := accessor.inner:
                source = source.flatten()[accessor.position]
            arrays.append(field.transform.pyarrow_transform(schema.find_type(field.source_id))(source))
        return arrays

    def _key(self, partition: Partition) -> PartitionKey:
        spec = self._metadata.spec()
        values = [PartitionFieldValue(field, value) for field, value in zip(spec.fields, partition, strict=True)]
        return PartitionKey(values, spec, self._metadata.schema())

    def location_of(self, name: str, partition: Partition) -> str:
        key = self._key(partition)
        fits = partition and max(map(len, key.to_path().split("/"))) <= LONGEST_FILE_NAME
        return self._locations.new_data_location(name, key if fits else None)

    def prepare(self, mode: Mode, added: Sequence[NewFile], removed: Sequence[SnapshotFile]) -> list[str]:
        if not (added or removed):
            return []
        update = self._changes.update_snapshot()
        with update.overwrite() if removed else update.fast_append() as producer:
            # Makes it look for the removed files in every manifest.
            producer.delete_by_predicate(AlwaysTrue())
            for old in removed:
                producer.delete_data_file(old.entry)
            for file in self._data_files(added):
                producer.append_data_file(file)
        snapshot = self._changes.table_metadata.current_snapshot()
        manifests = (each for each in snapshot.manifests(StorageIO()) if each.added_snapshot_id == snapshot.snapshot_id)
        return [snapshot.manifest_list, *(manifest.manifest_path for manifest in manifests)]

    def _data_files(self, files: Sequence[NewFile]) -> Iterator[DataFile]:
        plan = compute_statistics_plan(self._file_schema, self._metadata.properties)
        ids = parquet_path_to_id_mapping(self._file_schema)
        for location, size, partition, footer in files:
            statistics = data_file_statistics_from_parquet_metadata(footer, plan, ids)
            for index in set(range(footer.num_columns)).difference(bounded_columns(footer)):
                statistics.column_aggregates.pop(ids[footer.schema.column(index).path], None)
            file = DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=location,
                file_format=FileFormat.PARQUET,
                partition=self._key(partition).partition,
                file_size_in_bytes=size,
                **statistics.to_serialized_dict(),
            )
            file.spec_id = self._metadata.default_spec_id
            yield file

    def commit(self) -> bool:
        changes, snapshot = self._changes, self._changes.table_metadata.current_snapshot()
        try:
            if self._table is None:
                changes.commit_transaction()
            else:
                # `commit_transaction` would try again by itself, even with rows computed from the old snapshot.
                same_table = AssertTableUUID(uuid=self._metadata.table_uuid)
                self._table._do_commit(changes._updates, (*changes._requirements, same_table))
        except (CommitFailedException, TableAlreadyExistsError):
            # A request whose answer was lost is refused when the catalog's client sends it again.
            latest = open_table(self._name, self._catalog)
            is_new = snapshot and snapshot.snapshot_id != self._metadata.current_snapshot_id
            return bool(is_new and latest and latest.snapshot_by_id(snapshot.snapshot_id))
        return True
