"""The catalog: what each table's name stands for at one point of a script."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from foldc.syntax.suggestions import suggest
from foldc.tools.importer import algebra
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Read, Relation, Values
from foldc.tools.importer.tables.declarations import Declaration, option_text
from foldc.tools.importer.tables.history import TEMPORARY, Event, Loaded, TableName
from foldc.tools.importer.tables.sources import TableSource, Warehouse
from foldc.tools.importer.terms import SortTerm, new_column, null_of, reference
from foldc.tools.importer.values import Dialect, as_declared
from foldc.tools.init.pipeline import data_name

_DEFAULT_SCHEMAS = {"duckdb": "main", "postgres": "public", "spark": "default", "hive": "default"}
_TEMPORARY_SCHEMAS = {"duckdb": "temp", "postgres": "pg_temp", "spark": "global_temp"}
_READER = re.compile(r"read_(csv|json|ndjson)(_auto)?|read_parquet|parquet_scan", re.IGNORECASE)
_FILE_NAME = re.compile(r".+\.(csv|tsv|parquet|json|jsonl|ndjson)(\.gz|\.zst)?", re.IGNORECASE)


@dataclass(eq=False)
class CatalogEntry:
    """A table or view."""

    declaration: Declaration = field(default_factory=Declaration)
    # None until it is first read or written.
    rows: Relation | None = None
    # Only of a view: gives its rows again, when the tables in `inputs` no longer have those that they had.
    view: Callable[[], Relation] | None = None
    inputs: dict[TableName, Relation] = field(default_factory=dict)
    is_created: bool = False
    # Whether the script has made sure that it holds no rows from before.
    is_fresh: bool = False
    has_files: bool = False
    is_written: bool = False
    # Whether a statement has read it since it was last written.
    is_read: bool = False


class FileRead(NamedTuple):
    path: str
    options: dict[str, str]

    @property
    def stem(self) -> str:
        return data_name(re.split(r"/?[*?\[]", self.path)[0]).stem or "files"


def file_read(table: exp.Table, dialect: Dialect) -> FileRead | None:
    """If the table is `read_csv('f')`, `'f.parquet'` or Spark's parquet.`f`."""
    call = table.this
    if isinstance(call, exp.Identifier):
        is_duckdbs = dialect.name == "duckdb" and not table.db and _FILE_NAME.fullmatch(table.name)
        is_sparks = dialect.name == "spark" and table.db.lower() in ("parquet", "json") and call.quoted
        return FileRead(table.name, {}) if is_duckdbs or is_sparks else None
    if not isinstance(call, exp.Func):
        return None
    if not _READER.fullmatch(call.name if isinstance(call, exp.Anonymous) else call.sql_name()):
        return None
    path, *arguments = list(call.iter_expressions()) or [call]
    if not path.is_string:
        raise Refusal(table, "the path must be one string", "a glob such as 'logs/*.csv' names several files")
    for argument in arguments:
        if not isinstance(argument.expression, exp.Literal | exp.Boolean):
            raise Refusal(argument, "this option is not supported", "CREATE TABLE can give the columns' types")
    return FileRead(path.name, {each.this.name.lower(): option_text(each.expression) for each in arguments})


class Catalog:
    def __init__(self, warehouse: Warehouse, dialect: Dialect) -> None:
        self.warehouse = warehouse
        self.dialect = dialect
        self.schema = ""
        # None is one that was dropped.
        self.tables: dict[TableName, CatalogEntry | None] = {}
        self.sources: dict[Read, TableSource] = {}
        # Of the tables and views whose query has one. Engines keep it, and a LIMIT may rely on that.
        self.orders: dict[Relation, tuple[SortTerm, ...]] = {}
        self.history: list[Event] = []
        self._owners: dict[str, TableName] = {}
        # The views that are being translated, innermost last.
        self._views: list[CatalogEntry] = []

    def schema_named(self, name: str) -> str:
        special = {_DEFAULT_SCHEMAS[self.dialect.name]: "", _TEMPORARY_SCHEMAS.get(self.dialect.name): TEMPORARY}
        return special.get(name.lower(), name.lower())

    def name_of(self, table: exp.Table, *, is_temporary: bool | None = None) -> TableName:
        """A temporary table hides another of its name, unless `is_temporary` says which is meant."""
        if file_read(table, self.dialect):
            return TableName(TEMPORARY, table.this.sql())
        if not isinstance(table.this, exp.Identifier):
            raise Refusal(table, "this function is not supported as a table", "store its rows in a file, and name that")
        name = self.dialect.sqlglot.normalize_identifier(table.this.copy()).name
        if table.db:
            return TableName(self.schema_named(table.db), name)
        if is_temporary is None:
            is_temporary = self.tables.get(TableName(TEMPORARY, name)) is not None
        return TableName(TEMPORARY if is_temporary else self.schema, name)

    def relation(self, table: exp.Table) -> Relation:
        """The rows of a table, view or file. Each use gets the same columns, and the alias is left to the caller."""
        name = self.name_of(table)
        if name not in self.tables and (file := file_read(table, self.dialect)):
            found = self.tables[name] = CatalogEntry(Declaration(options=file.options))
            found.rows = self._read(table, name, found, self.warehouse.resolved(file.path), file.stem)
        rows = self.rows_of(table, name)
        if self._views:
            self._views[-1].inputs[name] = rows
        return rows

    def written_tables(self) -> dict[TableName, CatalogEntry]:
        """The tables and views that statements have given rows, and not dropped."""
        return {name: table for name, table in self.tables.items() if table and table.is_written}

    def rows(self, read: Read) -> int:
        """An estimate."""
        return self.sources[read].rows

    def view_rows(self, node: exp.Expr, view: CatalogEntry) -> Relation:
        """A view is translated again if a table that it reads has changed."""
        assert view.view
        if view in self._views:
            raise Refusal(node, "this view is defined by itself", "give the new one another name")
        self._views.append(view)
        try:
            if not view.rows or any(self.rows_of(node, name) is not rows for name, rows in view.inputs.items()):
                view.inputs = {}
                view.rows = view.view()
        finally:
            self._views.pop()
        return view.rows

    def rows_so_far(self, node: exp.Expr, name: TableName, table: CatalogEntry) -> Relation | None:
        """What it was given, or else its files, if it has any."""
        if table.rows is None and not (table.declaration.is_temporary and not table.declaration.location):
            location = table.declaration.location.removeprefix("file://")
            path = self.warehouse.path_of(node, name.schema.strip(TEMPORARY), name.name)
            path = path or (
                self.warehouse.resolved(location) if location and not location.startswith("hdfs:") else None
            )
            if path and (owner := self._owners.setdefault(path, name)) != name and owner.schema and name.schema:
                message = f"{path} would be both `{owner}` and `{name}`"
                raise Refusal(node, message, f"name the files of each, as with --table {name}=PATH")
            table.rows = self._read(node, name, table, path, name.name) if path else None
        return table.rows

    def rows_of(self, node: exp.Expr, name: TableName) -> Relation:
        if (table := self.tables.setdefault(name, CatalogEntry())) is None:
            raise Refusal(node, f"`{name}` has been dropped")
        table.is_read = True
        if rows := self.view_rows(node, table) if table.view else self.rows_so_far(node, name, table):
            return rows
        if table.declaration.is_temporary:
            return no_rows(table.declaration)
        made = [each.name for each, held in self.tables.items() if held and held.rows]
        hint = suggest(name.name, [*self.warehouse.table_names(), *made], "tables") or "name its folder with --data"
        raise Refusal(node, f"there is no data for the table `{name}`", f"{hint}; --table {name}=PATH names any file")

    def _read(self, node: exp.Expr, name: TableName, table: CatalogEntry, path: str, title: str) -> Relation:
        source = self.warehouse.source(node, name.name, path, table.declaration)
        read = Read((), tuple(new_column(*column) for column in source.spec.declared), title)
        self.sources[read], table.has_files = source, True
        self.history.append(Loaded(name, source, table.declaration))
        if not table.declaration.columns:
            return read
        written = {each.name.casefold(): each.sql_type for each in table.declaration.columns}
        values = [
            as_declared(reference(each), written.get(each.name.casefold()), node, self.dialect) for each in read.columns
        ]
        return algebra.selected(read, values, [column.name for column in read.columns])


def no_rows(declaration: Declaration) -> Relation:
    columns = tuple(new_column(column.name, column.type) for column in declaration.columns if column.type)
    nulls = Values((), columns, (tuple(null_of(column.type) for column in columns),))
    return algebra.first_rows(nulls, (), (), 0)
