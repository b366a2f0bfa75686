"""The `iceberg` format: an Iceberg table, in a catalog or by the path of a metadata file."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar

from foldc.model.errors import JobError
from foldc.model.formats import Templated, Validator, option
from foldc.model.types import INT, TEXT
from foldc.runtime.io.storage.sink import DataSink, Destination
from foldc.runtime.io.tables.lake.format import LakeFormat
from foldc.runtime.io.tables.lake.snapshot import Snapshot
from foldc.runtime.io.tables.protocol import BoundTable


class Iceberg(LakeFormat):
    name = "iceberg"
    instead_of_url = "leave a catalog's URL to PyIceberg's configuration, and a store's keys to the environment"
    libraries: ClassVar[Mapping[str, str]] = {"pyiceberg": "pyiceberg[pyiceberg-core,sql-sqlite]>=0.12,<0.13"}
    write_options: ClassVar[Mapping[str, Validator]] = {"catalog": Templated(TEXT)}

    catalog: str | None = option(None, Templated(TEXT))
    snapshot: int | None = option(None, Templated(INT))

    @classmethod
    def is_path(cls, location: str) -> bool:
        return "/" in location or location.endswith((".json", ".json.gz"))

    def identity(self, table: BoundTable) -> Hashable:
        from foldc.runtime.io.tables.iceberg.opening import catalog_name

        return catalog_name(self.catalog).lower(), table.location

    def open_snapshot(self, table: BoundTable) -> Snapshot | None:
        from foldc.runtime.io.tables.iceberg.opening import open_table, read_metadata
        from foldc.runtime.io.tables.iceberg.snapshot import IcebergSnapshot

        name = table.location
        if self.is_path(name):
            metadata = table.run.shared((self.name, name), lambda: read_metadata(name))
        else:
            opened = table.run.shared((self.name, self.identity(table)), lambda: open_table(name, self.catalog))
            metadata = opened.metadata if opened else None
        return IcebergSnapshot(table.label, metadata, self.snapshot) if metadata else None

    def open_sink(self, destination: Destination, table: BoundTable) -> DataSink:
        from foldc.runtime.io.tables.iceberg.opening import open_table
        from foldc.runtime.io.tables.iceberg.transaction import IcebergTransaction
        from foldc.runtime.io.tables.lake.sink import LakeSink

        name = table.location
        if self.is_path(name):
            raise JobError(f"cannot write {table.label}: Iceberg commits only through its catalog; give a table's name")
        was_read = table.run.has(key := (self.name, self.identity(table)))
        transaction = IcebergTransaction(
            name, self.catalog, table.run.shared(key, lambda: open_table(name, self.catalog))
        )
        return LakeSink(destination, table, transaction, was_read=was_read)
