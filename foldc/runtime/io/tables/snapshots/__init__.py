"""Reads a table that is kept as Parquet files and a log of snapshots, whatever its format."""

from __future__ import annotations

from collections.abc import Sequence

from foldc.model.specs import Input
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.source import DataSource
from foldc.runtime.io.tables.protocol import Table, TableFormat
from foldc.runtime.io.tables.snapshots.protocol import Snapshot


class SnapshotFormat(TableFormat):
    has_statistics = True

    def open_snapshot(self, table: Table) -> Snapshot | None:
        """None if there is no such table. All reads of a run must see the table as it was at the first."""
        raise NotImplementedError

    def open_source(self, spec: Input, table: Table) -> DataSource | None:
        from foldc.runtime.io.tables.snapshots.source import snapshot_source

        snapshot = self.open_snapshot(table)
        return snapshot_source(spec, table, snapshot) if snapshot else None

    def stored_columns(self, table: Table) -> Sequence[Stored] | None:
        snapshot = self.open_snapshot(table)
        return snapshot.columns if snapshot else None
