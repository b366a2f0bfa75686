"""Reads the tables of a database, all in one snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from foldc.model.specs import Input
from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.pruning import Evaluator
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.tables.databases.database import DatabaseTable
from foldc.runtime.io.tables.databases.writes import Writes
from foldc.runtime.io.tables.errors import TableError, failing_as
from foldc.runtime.io.tables.protocol import BoundTable
from foldc.runtime.io.tables.stream import fetched_source


def begin_snapshots(reads: Mapping[str, DatabaseTable], writes: Writes) -> None:
    """A run that reads a table which it writes takes its locks first, or it could undo another's write."""
    written = {holder for table in writes.tables.values() for holder in table.holders()}
    if written and any(table.holders() & written for table in reads.values()):
        writes.lock()
    else:
        writes.rest()
    for database, table in {table.database: table for table in reads.values()}.items():
        with failing_as(f"cannot read {table.label}"):
            database.begin_snapshot(sorted({each.name for each in reads.values() if each.database is database}))


def natural_columns(table: DatabaseTable) -> list[Stored] | None:
    with failing_as(f"cannot read {table.label}"):
        relation = table.database.relation(table.name)
    return None if relation is None else relation.schema({})


def database_source(spec: Input, table: BoundTable, found: DatabaseTable) -> FileSource | None:
    database, run = found.database, table.run
    with failing_as(f"cannot read {table.label}"), ExitStack() as queries:
        if (relation := database.relation(found.name)) is None:
            return None
        declared = relation.holding(spec.declared)
        for column, type in declared.values():
            if not database.can_read(column, type):
                raise TableError(
                    f"column `{column.name}` is {column.label}, which {type} cannot hold; declare it as {column.type}"
                )
        source, types = str(relation.name), {column.name: type for column, type in declared.values()}
        if spec.file_filter:
            evaluator = Evaluator(run.pipeline, run.values, run.base)
            source += f" WHERE {database.condition(spec.file_filter[1], declared, evaluator)}"

        def fetch(names: Sequence[str]) -> Iterator[Any]:
            columns = [(relation.columns[name], types[name]) for name in names]
            return queries.enter_context(closing(database.batches(source, columns)))

        return fetched_source(spec, table, relation.schema(types), fetch)
