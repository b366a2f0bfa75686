"""Reads the tables of a database, all in one snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.io.formats.parquet_schema import Stored, stored_field
from foldc.runtime.io.source import DataSource
from foldc.runtime.io.tables.databases.database import DatabaseTable, failing_as
from foldc.runtime.io.tables.databases.writes import Writes
from foldc.runtime.io.tables.protocol import Table
from foldc.runtime.io.tables.stream import fetched_source


def begin_snapshots(reads: Mapping[str, DatabaseTable], writes: Writes) -> None:
    """A run that reads a table which it writes takes its locks first, or it could undo another's write."""
    if {table.identity for table in reads.values()} & {table.identity for table in writes.tables.values()}:
        writes.lock()
    else:
        writes.rest()
    for database, table in {table.database: table for table in reads.values()}.items():
        with failing_as(f"cannot read {table.label}"):
            database.begin_snapshot(sorted({each.name for each in reads.values() if each.database is database}))


def natural_columns(table: DatabaseTable) -> list[Stored] | None:
    with failing_as(f"cannot read {table.label}"):
        relation = table.database.relation(table.name)
    return None if relation is None else [column.stored_as(column.type) for column in relation.columns.values()]


def database_source(spec: Input, table: Table, found: DatabaseTable) -> DataSource | None:
    database = found.database
    with failing_as(f"cannot read {table.label}"), ExitStack() as queries:
        if (relation := database.relation(found.name)) is None:
            return None
        schema = {name: column.stored_as(column.type) for name, column in relation.columns.items()}
        types = {}
        for name, type in spec.declared:
            if stored := stored_field(list(schema.values()), name):
                column = relation.columns[stored.name]
                if not database.can_read(column, type):
                    raise JobError(
                        f"cannot read {table.label}: column `{column.name}` is {column.label}, which {type} cannot "
                        f"hold; declare it as {column.type}"
                    )
                schema[column.name], types[column.name] = column.stored_as(type), type

        def fetch(names: Sequence[str]) -> Iterator[Any]:
            columns = [(relation.columns[name], types[name]) for name in names]
            return queries.enter_context(closing(database.batches(str(relation.name), columns)))

        return fetched_source(spec, table, list(schema.values()), fetch)
