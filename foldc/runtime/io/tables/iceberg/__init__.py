"""The `iceberg` format: an Iceberg table, in a catalog or by the path of a metadata file."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar

from foldc.model.formats import Templated, Validator, option
from foldc.model.types import INT, TEXT
from foldc.runtime.io.tables.protocol import Table
from foldc.runtime.io.tables.snapshots import SnapshotFormat
from foldc.runtime.io.tables.snapshots.protocol import Snapshot


class Iceberg(SnapshotFormat):
    name = "iceberg"
    libraries: ClassVar[Mapping[str, str]] = {"pyiceberg": "pyiceberg[sql-sqlite]>=0.12,<0.13"}
    write_options: ClassVar[Mapping[str, Validator]] = {"catalog": Templated(TEXT)}

    catalog: str | None = option(None, Templated(TEXT))
    snapshot: int | None = option(None, Templated(INT))

    @classmethod
    def is_path(cls, location: str) -> bool:
        return "/" in location or location.endswith((".json", ".json.gz"))

    def identity(self, location: str) -> Hashable:
        return self.catalog, location

    def open_snapshot(self, table: Table) -> Snapshot | None:
        from foldc.runtime.io.tables.iceberg.opening import open_table, read_metadata
        from foldc.runtime.io.tables.iceberg.snapshot import IcebergSnapshot

        name = table.location
        if self.is_path(name):
            metadata = table.run.shared((self.name, name), lambda: read_metadata(name))
        else:
            opened = table.run.shared((self.name, self.catalog, name), lambda: open_table(name, self.catalog))
            metadata = opened.metadata if opened else None
        return IcebergSnapshot(table.label, metadata, self.snapshot) if metadata else None
