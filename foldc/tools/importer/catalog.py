"""The catalog: what each table's name stands for at one point of a script."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot import Dialect, exp

from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Read, Relation
from foldc.tools.importer.sources import Source, Warehouse
from foldc.tools.importer.terms import new_column

_DEFAULT_SCHEMAS = ("main", "default", "public", "temp", "pg_temp")


class TableName(NamedTuple):
    # Empty for the default one.
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


class Catalog:
    def __init__(self, warehouse: Warehouse, dialect: str) -> None:
        self.warehouse = warehouse
        self.schema = ""
        self.tables: dict[TableName, Relation] = {}
        self.sources: dict[Read, Source] = {}
        self._dialect = Dialect.get_or_raise(dialect)

    def name_of(self, table: exp.Table) -> TableName:
        if not isinstance(table.this, exp.Identifier):
            raise Refusal(table, "this is not a table's name", "store its rows in a file, and name that")
        *qualifiers, name = (self._dialect.normalize_identifier(part.copy()).name for part in table.parts)
        schema = qualifiers[-1] if qualifiers else self.schema
        return TableName("" if schema in _DEFAULT_SCHEMAS else schema, name)

    def relation(self, table: exp.Table) -> Relation:
        """The rows of a table, view or file. Each use gets the same columns, and the alias is left to the caller."""
        name = self.name_of(table)
        if name not in self.tables:
            self.tables[name] = self.read(name.name, self.warehouse.source(table, name.schema, name.name))
        return self.tables[name]

    def read(self, name: str, source: Source) -> Read:
        read = Read((), tuple(new_column(*column) for column in source.spec.declared), name)
        self.sources[read] = source
        return read

    def rows(self, read: Read) -> int:
        """An estimate."""
        return self.sources[read].rows
