"""The base of the formats of SQL databases. It decides which of a run's tables share a connection."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from foldc.model.specs import Input
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.sink import DataSink, Destination
from foldc.runtime.io.tables.errors import failing_as
from foldc.runtime.io.tables.protocol import BoundTable, TableFormat, TableRun

if TYPE_CHECKING:
    from foldc.runtime.io.tables.databases.database import Database, DatabaseTable
    from foldc.runtime.io.tables.databases.writes import Writes


class DatabaseFormat(TableFormat):
    # Its staged rows are read once, on this machine.
    codec = "uncompressed"

    def database_and_name(self, location: str) -> tuple[Hashable, str]:
        """What tells its database from others of this kind, and the table's name there."""
        raise NotImplementedError

    def connect(self, location: str) -> Database:
        raise NotImplementedError

    def identity(self, table: BoundTable) -> Hashable:
        return _in_database(table, "write").identity

    def table_columns(self, table: BoundTable) -> Sequence[Stored] | None:
        from foldc.runtime.io.tables.databases.source import natural_columns

        return natural_columns(_in_database(table, "read"))

    def open_source(self, spec: Input, table: BoundTable) -> FileSource | None:
        from foldc.runtime.io.tables.databases.source import begin_snapshots, database_source

        run = table.run
        run.shared("snapshots of databases", lambda: begin_snapshots(_in_databases(run.reads, "read"), _writes(run)))
        return database_source(spec, table, _in_database(table, "read"))

    def open_sink(self, destination: Destination, table: BoundTable) -> DataSink:
        from foldc.runtime.io.tables.databases.sink import DatabaseSink

        return DatabaseSink(destination, table, _writes(table.run))


def _writes(run: TableRun) -> Writes:
    from foldc.runtime.io.tables.databases.writes import Writes

    return run.shared("writes to databases", lambda: Writes(run.pipeline, _in_databases(run.writes, "write")))


def _in_databases(tables: Mapping[str, BoundTable], verb: str) -> dict[str, DatabaseTable]:
    return {name: _in_database(each, verb) for name, each in tables.items() if isinstance(each.format, DatabaseFormat)}


def _in_database(table: BoundTable, verb: str) -> DatabaseTable:
    """A run has one connection to a database for its reads, and one for its writes."""
    from foldc.runtime.io.tables.databases.database import DatabaseTable

    format, run, is_read = table.format, table.run, verb == "read"
    assert isinstance(format, DatabaseFormat)
    place, name = format.database_and_name(table.location)

    def find() -> DatabaseTable:
        named = run.shared((format.name, verb, place), lambda: format.connect(table.location), only_to_open=is_read)
        # Several places may lead to one database.
        database = run.shared((format.name, verb, named.identity), lambda: named)
        return DatabaseTable(database, database.resolved(name), table.label)

    with failing_as(f"cannot {verb} {table.label}"):
        return run.shared((format.name, verb, place, name), find)
