"""The base of connections to a SQL database, and the statements that all databases spell alike."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from foldc.model.formats import Columns
from foldc.model.types import TIMESTAMP, Type
from foldc.runtime.io.formats.parquet_schema import Stored, stored_field, stored_list
from foldc.runtime.io.pruning import Evaluator, Part
from foldc.runtime.io.tables.errors import failing_as
from foldc.runtime.io.tables.exact import Conversion

# The comment by which foldc knows a table that it has made.
MARK = "Made by foldc"
# How long a run waits for a lock, where nothing else would end the wait.
PATIENCE_SECONDS = 600


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class TableName(NamedTuple):
    """Its `str` is SQL."""

    # Empty until it is resolved, if the pipeline names none.
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}"


class DatabaseColumn(NamedTuple):
    name: str
    # Its type as the database spells it.
    label: str
    # The language's nearest type.
    type: Type
    # What decides how its values are stored: PostgreSQL's type below any domain or array, or SQLite's affinity.
    base: str
    # The most characters of a text, or the places of a decimal or of a timestamp's seconds. None if there is no limit.
    limit: int | None = None

    def stored_as(self, type: Type) -> Stored:
        scalar = Stored(self.name, type.item or type, "us" if TIMESTAMP in (type, type.item) else "")
        return (stored_list(self.name, scalar) if type.item else scalar)._replace(label=self.label)


class DatabaseRelation(NamedTuple):
    """A table or a view that exists."""

    name: TableName
    columns: Mapping[str, DatabaseColumn]
    is_made_by_foldc: bool
    # Whether a bulk load does to it all that an INSERT would.
    takes_bulk_loads: bool = True

    def schema(self, types: Mapping[str, Type]) -> list[Stored]:
        """Its columns, of which those in `types` count as having the type there."""
        return [column.stored_as(types.get(name, column.type)) for name, column in self.columns.items()]

    def holding(self, columns: Columns) -> dict[str, tuple[DatabaseColumn, Type]]:
        """For each of a pipeline's columns that it has, its own column and the pipeline's type."""
        schema = self.schema({})
        found = ((name, stored_field(schema, name), type) for name, type in columns)
        return {name: (self.columns[stored.name], type) for name, stored, type in found if stored}


class Database:
    """One connection, which is opened when it is needed. Its methods raise TableError."""

    @property
    def address(self) -> tuple[str, ...]:
        """What is equal for all connections to one database."""
        raise NotImplementedError

    @property
    def identity(self) -> tuple[str, ...]:
        """What is equal for connections that can stand in for each other."""
        return self.address

    def execute(self, statement: str) -> None:
        raise NotImplementedError

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        raise NotImplementedError

    def commit(self) -> None:
        """Does nothing outside a transaction."""
        raise NotImplementedError

    def close(self) -> None:
        """Rolls back any transaction."""
        raise NotImplementedError

    def resolved(self, name: str) -> TableName:
        """The table that a pipeline means, or would create."""
        raise NotImplementedError

    def compared(self, name: TableName) -> TableName:
        """What is equal for all spellings of a resolved name."""
        return name

    def relation(self, name: TableName) -> DatabaseRelation | None:
        raise NotImplementedError

    def tables_under(self, name: TableName) -> list[TableName]:
        """Those that hold the rows of a view, or of a table with partitions. It is called outside any transaction."""
        raise NotImplementedError

    def begin_snapshot(self, names: Sequence[TableName]) -> None:
        """Starts a transaction in which these tables stay as they are."""
        raise NotImplementedError

    def can_read(self, column: DatabaseColumn, type: Type) -> bool:
        """Whether a column may be declared so. Each value is checked as it is read."""
        raise NotImplementedError

    def condition(self, filter: Part, columns: Mapping[str, tuple[DatabaseColumn, Type]], evaluator: Evaluator) -> str:
        """SQL that is true of every row which a filter on these declared columns keeps."""
        return "TRUE"

    def batches(self, source: str, columns: Sequence[tuple[DatabaseColumn, Type]]) -> Generator[Any, None, None]:
        """Record batches of the columns of what follows FROM, each in the type beside it."""
        raise NotImplementedError

    def lock(self, name: TableName, *, changes_old_rows: bool) -> None:
        """Starts a transaction if there is none, and waits until no other run writes the table. It need not exist."""
        raise NotImplementedError

    def definition(self, name: str, type: Type) -> str | None:
        """Of a new column. None if the database has no such type."""
        raise NotImplementedError

    def create(self, name: TableName, definitions: str) -> None:
        """With the `MARK`."""
        raise NotImplementedError

    def can_write(self, column: DatabaseColumn, type: Type) -> bool:
        """Whether a column takes a type that is not of its own kind, beyond what all tables allow."""
        return False

    def encoder(self, column: DatabaseColumn, type: Type) -> Conversion:
        """Gives values as the column takes them."""
        raise NotImplementedError

    def refuse_cascades(self, name: TableName) -> None:
        """If deleting rows in order to replace them would change another table."""

    def refuse_unmatched_keys(self, relation: DatabaseRelation, keys: Columns) -> None:
        """If old rows hold these columns in a form that is not equal to the same value in a new row."""

    def insertion(self, table: TableName, columns: Iterable[str]) -> str:
        """An INSERT up to its rows."""
        return f"INSERT INTO {table} ({listed(columns)})"

    def insert(self, relation: DatabaseRelation, columns: Sequence[DatabaseColumn], batches: Iterable[Any]) -> None:
        """Adds record batches of encoded values."""
        raise NotImplementedError

    def staged(self, columns: Sequence[DatabaseColumn], batches: Iterable[Any]) -> str:
        """Puts such batches in a temporary table. Gives what follows FROM to read them, in the columns' own types."""
        raise NotImplementedError

    def differ(self, left: str, right: str) -> str:
        """The condition that two values differ at all, whatever their collation."""
        raise NotImplementedError

    def check_constraints(self) -> None:
        """Raises now what a commit would."""


class DatabaseTable(NamedTuple):
    """A table that a run names."""

    database: Database
    name: TableName
    label: str

    @property
    def identity(self) -> tuple[str, ...]:
        return (*self.database.address, *self.database.compared(self.name))

    def holders(self) -> set[tuple[str, ...]]:
        """Its own identity, and those of the tables under it."""
        with failing_as(f"cannot open {self.label}"):
            return {self._replace(name=name).identity for name in (self.name, *self.database.tables_under(self.name))}
