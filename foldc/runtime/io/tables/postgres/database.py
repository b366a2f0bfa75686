"""The `Database` of PostgreSQL."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any

import pyarrow

from foldc.model.types import Type
from foldc.runtime.io.formats.rejects import shown_value
from foldc.runtime.io.pruning import Evaluator, Part
from foldc.runtime.io.tables.databases.database import (
    MARK,
    PATIENCE_SECONDS,
    Database,
    DatabaseColumn,
    DatabaseRelation,
    TableName,
    literal,
    quoted,
)
from foldc.runtime.io.tables.databases.values import bad_value, for_items, parsed
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.exact import Conversion
from foldc.runtime.io.tables.postgres import catalog, types
from foldc.runtime.io.tables.postgres.connection import Connection
from foldc.runtime.io.tables.postgres.filters import Conditions

# The first half of the keys of foldc's advisory locks: "fold" in ASCII.
_LOCK_CLASS = 0x666F6C64
# These keep a text's value, though not always its spelling.
_RESPELLING = ("uuid", "json", "jsonb", "inet", "cidr", "macaddr", "macaddr8")


class PostgresDatabase(Database):
    def __init__(self, variable: str | None) -> None:
        self._connection = Connection(variable)
        self._is_writing = False
        self._numbers = count(1)

    @property
    def address(self) -> tuple[str, ...]:
        return self.identity[:2]

    @cached_property
    def identity(self) -> tuple[str, ...]:
        facts = ("pg_postmaster_start_time()", "current_database()", "current_user", "current_setting('search_path')")
        return self.rows("SELECT " + ", ".join(f"{fact}::text" for fact in facts))[0]

    def execute(self, statement: str) -> None:
        self._connection.execute(statement)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        columns = ([column.to_pylist() for column in batch.columns] for batch in self._connection.batches(query))
        return [row for each in columns for row in zip(*each, strict=True)]

    def commit(self) -> None:
        if self._is_writing:
            self._is_writing = False
            self.execute("COMMIT")

    def close(self) -> None:
        self._is_writing = False
        self._connection.close()

    def resolved(self, name: str) -> TableName:
        found = catalog.parsed_name(name)
        if not (schema := found.schema or self.rows(catalog.schema_query(found.name))[0][0]):
            raise TableError("no schema of the search path exists, so name it as SCHEMA.TABLE")
        return found._replace(schema=schema)

    def relation(self, name: TableName) -> DatabaseRelation | None:
        for facts in self.rows(catalog.relation_query(name)):
            columns = {row[0]: types.column_of(*row) for row in self.rows(catalog.columns_query(name))}
            return DatabaseRelation(name, columns, *facts)
        return None

    def tables_under(self, name: TableName) -> list[TableName]:
        if not self.rows(catalog.lockable_query(name, "SELECT")):
            return []
        # A lock extends to just those tables.
        self.execute("BEGIN")
        self.execute(f"LOCK TABLE {name} IN ACCESS SHARE MODE")
        locked = self.rows(catalog.LOCKED_QUERY)
        self.execute("ROLLBACK")
        return list(map(TableName._make, locked))

    def begin_snapshot(self, names: Sequence[TableName]) -> None:
        lockable = [str(name) for name in names if self.rows(catalog.lockable_query(name, "SELECT"))]
        # It may queue behind a program that waits for this run's other connection, which the server sees as no cycle.
        limit = f"set_config('lock_timeout', '{PATIENCE_SECONDS}s', false)"
        self.execute(f"SELECT {limit} WHERE current_setting('lock_timeout') = '0'")
        self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # Before the first query takes the snapshot: a table that is truncated and filled after it would seem empty.
        if lockable:
            self.execute(f"LOCK TABLE {', '.join(lockable)} IN ACCESS SHARE MODE")

    def can_read(self, column: DatabaseColumn, type: Type) -> bool:
        return types.can_read(column, type)

    def condition(self, filter: Part, columns: Mapping[str, tuple[DatabaseColumn, Type]], evaluator: Evaluator) -> str:
        return Conditions(columns, evaluator).implied_by(filter)

    def batches(self, source: str, columns: Sequence[tuple[DatabaseColumn, Type]]) -> Generator[Any, None, None]:
        faults = [(column, *fault) for column, type in columns for fault in types.misread_when(column, type).items()]
        # A last column has the number of a row's first fault, and the value.
        cases = (f"WHEN {test} THEN '{n}:' || {quoted(each.name)}::text" for n, (each, test, _) in enumerate(faults))
        fault = f"CASE {' '.join(cases)} END" if faults else "NULL::text"
        values = [types.fetched_value(column, type) for column, type in columns]
        for batch in self._connection.batches(f"SELECT {', '.join([*values, fault])} FROM {source}"):
            *arrays, found = batch.columns
            if found.null_count < len(found):
                number, _, text = found.drop_null()[0].as_py().partition(":")
                column, _, reason = faults[int(number)]
                raise bad_value(column.name, text, reason)
            for index, (column, type) in enumerate(columns):
                if types.is_fetched_as_text(column, type):
                    arrays[index] = for_items(partial(parsed, column.name, type.item or type), arrays[index])
            names = [column.name for column, _ in columns]
            yield pyarrow.RecordBatch.from_arrays(arrays, names) if columns else batch.select([])

    def lock(self, name: TableName, *, changes_old_rows: bool) -> None:
        if not self._is_writing:
            # Each statement must see what was committed while this one waited.
            self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            self._is_writing = True
        for key in [str(name)] if self._has_schema(name) else [name.schema, str(name)]:
            self.execute(f"SELECT pg_advisory_xact_lock({_LOCK_CLASS}, hashtext({literal(key)}))")
        # This keeps out other programs' writes too, but no reader.
        if changes_old_rows and self.rows(catalog.lockable_query(name, "UPDATE, DELETE, TRUNCATE")):
            self.execute(f"LOCK TABLE {name} IN SHARE ROW EXCLUSIVE MODE")

    def _has_schema(self, name: TableName) -> bool:
        return bool(self.rows(f"SELECT 1 FROM pg_namespace WHERE nspname = {literal(name.schema)}"))

    def definition(self, name: str, type: Type) -> str | None:
        catalog.refuse_long_name(name)
        return (spelled := types.type_name(type)) and f"{quoted(name)} {spelled}"

    def create(self, name: TableName, definitions: str) -> None:
        if not self._has_schema(name):
            self.execute(f"CREATE SCHEMA {quoted(name.schema)}")
        self.execute(f"CREATE TABLE {name} ({definitions})")
        self.execute(f"COMMENT ON TABLE {name} IS '{MARK}'")

    def encoder(self, column: DatabaseColumn, type: Type) -> Conversion:
        return types.encoder(column)

    def refuse_cascades(self, name: TableName) -> None:
        for (other,) in self.rows(catalog.cascades_query(name)):
            if self.rows(f"SELECT 1 FROM {other} LIMIT 1"):
                raise TableError(
                    f"replacing its rows would delete or change those of {other}, by a foreign key; use `merge on`"
                )

    def insertion(self, table: TableName, columns: Iterable[str]) -> str:
        # An identity column takes the given values, as it does from COPY.
        return f"{super().insertion(table, columns)} OVERRIDING SYSTEM VALUE"

    def insert(self, relation: DatabaseRelation, columns: Sequence[DatabaseColumn], batches: Iterable[Any]) -> None:
        if relation.takes_bulk_loads and all(map(types.is_native, columns)):
            return self._connection.copy(relation.name, batches)
        names, staged = [column.name for column in columns], self.staged(columns, batches)
        self.execute(f"{self.insertion(relation.name, names)} SELECT * FROM {staged} AS given")

    def staged(self, columns: Sequence[DatabaseColumn], batches: Iterable[Any]) -> str:
        table = TableName("pg_temp", f"foldc_{next(self._numbers)}")
        definitions = ", ".join(f"{quoted(column.name)} {types.sent_type(column)}" for column in columns)
        self.execute(f"CREATE TABLE {table} ({definitions}) ON COMMIT DROP")
        self._connection.copy(table, batches)
        self.execute(f"ANALYZE {table}")
        for column in (column for column in columns if not types.is_native(column)):
            self._refuse_changed_texts(table, column)
        casts = (f"CAST({quoted(column.name)} AS {column.label}) AS {quoted(column.name)}" for column in columns)
        return f"(SELECT {', '.join(casts)} FROM {table})"

    def _refuse_changed_texts(self, table: TableName, column: DatabaseColumn) -> None:
        """The server's own casts round money and times, and cut names and bits."""
        given = quoted(column.name)
        stored = f"CAST({given} AS {column.label})::{types.sent_type(column)}"
        differs = f"{stored} IS NULL" if column.base in _RESPELLING else f"{stored} <> {given}"
        query = f"SELECT {given}::text, {stored}::text FROM {table} WHERE {given} IS NOT NULL AND {differs} LIMIT 1"
        try:
            changed = self.rows(query)
        except TableError as error:
            raise TableError(f"column `{column.name}`: {error}") from None
        for text, kept in changed:
            raise bad_value(column.name, text, f"would become {shown_value(kept)} as {column.label}; spell it that way")

    def differ(self, left: str, right: str) -> str:
        # This compares stored bytes, which is quick, and works for types that have no equality.
        return f"ROW({left})::record *<> ROW({right})::record"

    def check_constraints(self) -> None:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")
