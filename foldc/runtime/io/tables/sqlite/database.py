"""The `Database` of a SQLite file, through Python's own `sqlite3`."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow

from foldc.model.formats import Columns
from foldc.model.types import INT, TEXT, Type
from foldc.model.wording import visible
from foldc.runtime.io.tables.databases.database import (
    MARK,
    PATIENCE_SECONDS,
    Database,
    DatabaseColumn,
    DatabaseRelation,
    TableName,
    listed,
    literal,
    quoted,
)
from foldc.runtime.io.tables.databases.values import bad_value, encoded
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.exact import Conversion
from foldc.runtime.io.tables.sqlite import types
from foldc.runtime.io.tables.sqlite.draft import Draft, draft_of

_BATCH_ROWS = 4096
# SQLite waits for a lock where no signal is handled, so it waits many times.
_PAUSE_SECONDS = 0.2


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise TableError(visible(str(error))) from None


class SqliteDatabase(Database):
    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)
        self._connection: sqlite3.Connection | None = None
        self._draft: Draft | None = None
        self._numbers = count(1)

    @property
    def address(self) -> tuple[str, ...]:
        return (self._path,)

    def _connected(self) -> sqlite3.Connection:
        """A file that does not exist is read as an empty database."""
        if self._connection is None:
            # Not read-only, since a reader must take back what a killed writer has left.
            uri = f"{Path(self._path).as_uri()}?mode=rw" if os.path.exists(self._path) else ":memory:"
            uri = Path(self._draft.path).as_uri() if self._draft else uri
            self._connection = sqlite3.connect(uri, _PAUSE_SECONDS, isolation_level=None, uri=True)
        return self._connection

    def _cursor(self, statement: str) -> sqlite3.Cursor:
        deadline = time.monotonic() + PATIENCE_SECONDS
        with _translated():
            while True:
                try:
                    return self._connected().execute(statement)
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise

    def execute(self, statement: str) -> None:
        self._cursor(statement)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with _translated():
            return self._cursor(query).fetchall()

    @property
    def _is_in_transaction(self) -> bool:
        return self._connection is not None and self._connection.in_transaction

    def commit(self) -> None:
        if self._is_in_transaction:
            self.execute("COMMIT")
            if self._draft:
                self._draft.publish()
                self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        if self._draft:
            self._draft.close()
        self._connection = self._draft = None

    def resolved(self, name: str) -> TableName:
        return TableName("main", name)

    def compared(self, name: TableName) -> TableName:
        # SQLite ignores the case of ASCII letters only.
        return name._replace(name=name.name.encode().lower().decode())

    def relation(self, name: TableName) -> DatabaseRelation | None:
        named = f"type IN ('table', 'view') AND name = {literal(name.name)} COLLATE NOCASE"
        for (statement,) in self.rows(f"SELECT sql FROM main.sqlite_master WHERE {named}"):
            found = self.rows(
                f"SELECT name, type FROM pragma_table_xinfo({literal(name.name)}, 'main') WHERE hidden <> 1"
            )
            return DatabaseRelation(
                name, {row[0]: types.column_of(*row) for row in found}, f"/* {MARK} */" in statement
            )
        return None

    def tables_under(self, name: TableName) -> list[TableName]:
        found = []

        def note(action: int, table: str | None, *_: object) -> int:
            if action == sqlite3.SQLITE_READ and table:
                found.append(TableName("main", table))
            return sqlite3.SQLITE_OK

        if self.relation(name):
            self._connected().set_authorizer(note)
            self.rows(f"SELECT * FROM {name} LIMIT 0")
            self._connected().set_authorizer(None)
        return found

    def begin_snapshot(self, names: Sequence[TableName]) -> None:
        self.close()  # The file may have been made since.
        self.execute("BEGIN")

    def can_read(self, column: DatabaseColumn, type: Type) -> bool:
        return types.type_name(type) is not None

    def batches(self, source: str, columns: Sequence[tuple[DatabaseColumn, Type]]) -> Generator[Any, None, None]:
        names = [column.name for column, _ in columns]
        with _translated(), closing(self._cursor(f"SELECT {listed(names) or 'NULL'} FROM {source}")) as cursor:
            while rows := cursor.fetchmany(_BATCH_ROWS):
                pairs = zip(columns, zip(*rows, strict=True), strict=False)
                arrays = [types.array_of(column.name, type, values) for (column, type), values in pairs]
                yield pyarrow.record_batch(arrays or [pyarrow.nulls(len(rows))], names or [""])

    def lock(self, name: TableName, *, changes_old_rows: bool) -> None:
        if not self._is_in_transaction:
            self.close()
            self._draft = draft_of(self._path)
            self.execute("BEGIN IMMEDIATE")

    def definition(self, name: str, type: Type) -> str | None:
        return (spelled := types.type_name(type)) and f"{quoted(name)} {spelled}"

    def create(self, name: TableName, definitions: str) -> None:
        # SQLite keeps the statement's text.
        self.execute(f"CREATE TABLE {name} (/* {MARK} */ {definitions})")

    def can_write(self, column: DatabaseColumn, type: Type) -> bool:
        return types.can_write(column, type)

    def encoder(self, column: DatabaseColumn, type: Type) -> Conversion:
        return types.encoder(column, type)

    def refuse_unmatched_keys(self, relation: DatabaseRelation, keys: Columns) -> None:
        for name, type in keys:
            column = relation.columns[name]
            if (type, column.base) in ((INT, "INTEGER"), (TEXT, "TEXT")):
                continue
            with _translated(), closing(self._cursor(f"SELECT {quoted(name)} FROM {relation.name}")) as cursor:
                while values := [value for (value,) in cursor.fetchmany(_BATCH_ROWS)]:
                    written = encoded(column, type, types.encoder(column, type), types.array_of(name, type, values))
                    for value, own in zip(values, written.to_pylist(), strict=True):
                        if value != own:
                            reason = f"in an old row would match no new one, since foldc stores that {type} as {own!r}"
                            raise bad_value(name, str(value), reason)

    def insert(self, relation: DatabaseRelation, columns: Sequence[DatabaseColumn], batches: Iterable[Any]) -> None:
        self._insert(relation.name, [column.name for column in columns], batches)

    def _insert(self, table: TableName, names: Sequence[str], batches: Iterable[Any]) -> None:
        statement = f"{self.insertion(table, names)} VALUES ({', '.join('?' * len(names))})"
        for batch in batches:
            rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
            with _translated():
                self._connected().executemany(statement, rows)

    def staged(self, columns: Sequence[DatabaseColumn], batches: Iterable[Any]) -> str:
        table = TableName("temp", f"foldc_{next(self._numbers)}")
        self.execute(f"CREATE TABLE {table} ({', '.join(f'{quoted(each.name)} {each.base}' for each in columns)})")
        self._insert(table, [column.name for column in columns], batches)
        return str(table)

    def differ(self, left: str, right: str) -> str:
        return f"{left} IS NOT {right} COLLATE BINARY"
