"""The base of the formats that keep a table as Parquet files and a log of snapshots."""

from __future__ import annotations

from collections.abc import Sequence

from foldc.model.specs import Input
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.tables.lake.snapshot import Snapshot
from foldc.runtime.io.tables.protocol import BoundTable, TableFormat


class LakeFormat(TableFormat):
    pruned_by = "statistics"

    def open_snapshot(self, table: BoundTable) -> Snapshot | None:
        """None if there is no such table. All reads of a run must see the table as it was at the first."""
        raise NotImplementedError

    def open_source(self, spec: Input, table: BoundTable) -> FileSource | None:
        from foldc.runtime.io.tables.lake.source import snapshot_source

        snapshot = self.open_snapshot(table)
        return snapshot_source(spec, table, snapshot) if snapshot else None

    def table_columns(self, table: BoundTable) -> Sequence[Stored] | None:
        snapshot = self.open_snapshot(table)
        return snapshot.columns if snapshot else None
