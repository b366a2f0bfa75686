"""The `delta` format: a Delta Lake table, local or on a store."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from foldc.model.formats import Templated, option
from foldc.model.types import INT
from foldc.runtime.io.storage.sink import DataSink, Destination
from foldc.runtime.io.tables.lake.format import LakeFormat
from foldc.runtime.io.tables.lake.snapshot import Snapshot
from foldc.runtime.io.tables.protocol import BoundTable


class Delta(LakeFormat):
    name = "delta"
    libraries: ClassVar[Mapping[str, str]] = {"deltalake": "deltalake>=1.8,<2", "pyroaring": "pyroaring>=1"}

    version: int | None = option(None, Templated(INT))

    def open_snapshot(self, table: BoundTable) -> Snapshot | None:
        from foldc.runtime.io.tables.delta.opening import open_table
        from foldc.runtime.io.tables.delta.snapshot import DeltaSnapshot

        path = table.location
        opened = table.run.shared((self.name, path, self.version), lambda: open_table(path, self.version))
        return DeltaSnapshot(path, opened) if opened else None

    def open_sink(self, destination: Destination, table: BoundTable) -> DataSink:
        from foldc.runtime.io.tables.delta.opening import open_table
        from foldc.runtime.io.tables.delta.transaction import DeltaTransaction
        from foldc.runtime.io.tables.lake.sink import LakeSink

        path = table.location
        was_read = table.run.has(key := (self.name, path, None))
        transaction = DeltaTransaction(path, table.run.shared(key, lambda: open_table(path)))
        return LakeSink(destination, table, transaction, was_read=was_read)
