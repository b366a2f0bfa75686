"""What a script's statements did to its tables, for `--check` to do again in DuckDB."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from foldc.tools.importer.tables.declarations import Declaration, DeclaredColumn
from foldc.tools.importer.tables.sources import TableSource

# The schema of temporary tables and views. No SQL can name it.
TEMPORARY = "\0"


class TableName(NamedTuple):
    # Empty for the default one.
    schema: str
    name: str

    def __str__(self) -> str:
        return self.name if self.schema in ("", TEMPORARY) else f"{self.schema}.{self.name}"

    def node(self) -> exp.Table:
        """As DuckDB would name it."""
        schema = "temp" if self.schema == TEMPORARY else self.schema or "main"
        return exp.table_(exp.to_identifier(self.name, quoted=True), exp.to_identifier(schema, quoted=True))


class Used(NamedTuple):
    schema: str


class Loaded(NamedTuple):
    table: TableName
    source: TableSource
    declaration: Declaration


class Declared(NamedTuple):
    table: TableName
    columns: Sequence[DeclaredColumn]


class Defined(NamedTuple):
    """A table or view is made from a query. `names` are those of its columns."""

    table: TableName
    query: exp.Expr
    names: Sequence[str]
    is_view: bool


class Inserted(NamedTuple):
    table: TableName
    query: exp.Expr
    # The columns that the query fills, and the values of static partitions and of defaults.
    names: Sequence[str]
    constants: Mapping[str, exp.Expr]
    # An old row goes if it agrees on these columns with the constants, or else with a new row. None keeps all.
    replaced_by: Sequence[str] | None


class Dropped(NamedTuple):
    table: TableName


Event = Used | Loaded | Declared | Defined | Inserted | Dropped
