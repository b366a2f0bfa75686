"""Does in DuckDB what a script did, with no access to anything but one temporary folder."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from foldc.api.execution import execute
from foldc.check import check_text
from foldc.model.types import Type
from foldc.model.wording import visible
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.engines.duckdb.sql_text import parquet_scan, sql_name, sql_string, sql_type
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.parquet import Parquet
from foldc.runtime.io.storage.names import is_uri
from foldc.tools.importer.tables import history
from foldc.tools.importer.tables.catalog import Catalog, file_read
from foldc.tools.importer.tables.history import TEMPORARY, TableName
from foldc.tools.importer.tables.sources import TableSource
from foldc.tools.importer.values import REAL, declared
from foldc.tools.init.data import Data

_NEW_ROWS = 'temp."new rows"'
_NO_EXTENSIONS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


class Replay:
    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self.folder = catalog, folder
        self.dialect = catalog.dialect
        self.db = duckdb.connect(folder / "check.duckdb", config=_NO_EXTENSIONS)
        self.db.execute(
            f"SET TimeZone = 'UTC'; SET python_enable_replacements = false; SET enable_progress_bar = false; "
            f"SET allowed_directories = [{sql_string(str(folder))}]; SET enable_external_access = false"
        )
        # In a script that changes no table, views of the files serve.
        self._has_changes = any(isinstance(event, history.Inserted | history.Declared) for event in catalog.history)
        self._kinds: dict[TableName, str] = {}
        self._position = 0
        # On the columns to which DuckDB has given other types than the pipeline.
        self.notes: list[str] = []

    def advance_to(self, position: int) -> None:
        """Applies the events of the history up to that one."""
        for event in self.catalog.history[self._position : position]:
            self._apply(event)
        self._position = position

    def _apply(self, event: history.Event) -> None:
        match event:
            case history.Used():
                self.db.execute(f"CREATE SCHEMA IF NOT EXISTS {_schema(event.schema)}; USE {_schema(event.schema)}")
            case history.Loaded():
                rows = f"FROM {parquet_scan([self._as_parquet(event)])}"
                if event.table in self._kinds:
                    self.db.execute(f"INSERT INTO {_sql(event.table)} BY NAME {rows}")
                else:
                    self._create(event.table, "TABLE" if self._has_changes else "VIEW", f"AS {rows}")
            case history.Declared():
                columns = [f"{sql_name(each.name)} {_column_type(each.type)}" for each in event.columns if each.type]
                if columns:
                    self._create(event.table, "TABLE", f"({', '.join(columns)})")
            case history.Defined():
                definition = f"({_listed(event.names)}) AS {self.sql(event.query)}"
                self._create(event.table, "VIEW" if event.is_view else "TABLE", definition)
            case history.Inserted():
                self._insert(event)
            case history.Dropped():
                self._drop(event.table)

    def sql(self, node: exp.Expr, text: str = "") -> str:
        """A query or a value for DuckDB. `text`, which is how it was written, is kept if DuckDB can run that."""
        renamed = node.transform(self._with_own_table)
        text = text if text and renamed == node else renamed.sql(self.dialect.sqlglot)
        return text if self.dialect.name == "duckdb" else sqlglot.transpile(text, self.dialect.name, "duckdb")[0]

    def _with_own_table(self, node: exp.Expr) -> exp.Expr:
        """Files are read from their copies, and there is only one database."""
        if isinstance(node, exp.Column) and node.args.get("catalog"):
            node.set("catalog", None)
        if isinstance(node, exp.Table) and (node.db or file_read(node, self.dialect)):
            own = self.catalog.name_of(node).node()
            for part in ("this", "db", "catalog"):
                node.set(part, own.args.get(part))
        return node

    def _as_parquet(self, loaded: history.Loaded) -> str:
        """A copy of a table. DuckDB reads and types the files of its own SQL, as it would for the user."""
        source, path = loaded.source, self.folder / f"input_{len(list(self.folder.glob('input_*')))}.parquet"
        if self.dialect.name == "duckdb" and (scan := _own_scan(loaded)):
            with duckdb.connect(config=_NO_EXTENSIONS) as db:
                rows = db.sql(scan)
                rows.write_parquet(str(path))
                self.notes += _type_notes(source, dict(zip(rows.columns, map(str, rows.types), strict=True)))
        else:
            text = f'{source.text(self.folder)} -> write parquet("{path.name}")'
            execute(check_text(text, self.folder / "copy.fold").plan, RunOptions())
        return str(path)

    def _create(self, name: TableName, kind: str, definition: str) -> None:
        if self._kinds.get(name, kind) != kind:
            # The new one may be made from the old.
            self.db.execute(f"CREATE OR REPLACE TEMP TABLE {_NEW_ROWS} {definition}")
            self._drop(name)
            kind, definition = "TABLE", f"AS FROM {_NEW_ROWS}"
        if name.schema != TEMPORARY:
            self.db.execute(f"CREATE SCHEMA IF NOT EXISTS {_schema(name.schema)}")
        self.db.execute(f"CREATE OR REPLACE {'TEMP ' * (name.schema == TEMPORARY)}{kind} {_sql(name)} {definition}")
        self._kinds[name] = kind

    def _drop(self, name: TableName) -> None:
        if kind := self._kinds.pop(name, None):
            self.db.execute(f"DROP {kind} {_sql(name)}")

    def _insert(self, insert: history.Inserted) -> None:
        table, constants = _sql(insert.table), {name: self.sql(value) for name, value in insert.constants.items()}
        values = ", ".join(["*", *constants.values()])
        self.db.execute(f"CREATE OR REPLACE TEMP TABLE {_NEW_ROWS} AS FROM {table} LIMIT 0")
        names = _listed([*insert.names, *constants])
        self.db.execute(f"INSERT INTO {_NEW_ROWS} ({names}) SELECT {values} FROM ({self.sql(insert.query)}\n)")
        if insert.replaced_by is not None:
            is_static = constants.keys() >= set(insert.replaced_by)
            tests = [
                f"old.{sql_name(name)} IS NOT DISTINCT FROM {constants[name] if is_static else f'new.{sql_name(name)}'}"
                for name in insert.replaced_by
            ]
            test = " AND ".join(["true", *tests])
            test = test if is_static else f"EXISTS (FROM {_NEW_ROWS} AS new WHERE {test})"
            self.db.execute(f"DELETE FROM {table} AS old WHERE {test}")
        self.db.execute(f"INSERT INTO {table} FROM {_NEW_ROWS}")


def _own_scan(loaded: history.Loaded) -> str | None:
    """The query of a table's local CSV or Parquet files, unless CREATE TABLE gives its types."""
    data, format = loaded.source.data, loaded.source.spec.format
    if loaded.declaration.columns or not isinstance(data, Data) or is_uri(data.start):
        return None
    if not (isinstance(format, Parquet) or (isinstance(format, Csv) and format.encoding == "utf-8")):
        return None
    paths = ", ".join(sql_string(glob.escape(file.path)) for file in data.files)
    given = {"union_by_name": str(len(data.files) > 1)} | loaded.declaration.options
    options = "".join(f", {sql_name(name)} = {sql_string(value)}" for name, value in given.items())
    return f"FROM read_{'csv' if isinstance(format, Csv) else 'parquet'}([{paths}]{options})"


def _type_notes(source: TableSource, theirs: Mapping[str, str]) -> Iterator[str]:
    for name, type in source.spec.declared if isinstance(source.spec.format, Csv) else ():
        if name in theirs and theirs[name] != sql_type(type):
            yield f"note: DuckDB reads `{visible(name)}` as {theirs[name]}, and the pipeline as {type}"


def _column_type(type: Type) -> str:
    return "FLOAT" if declared(type) == REAL else sql_type(type)


def _schema(name: str) -> str:
    return sql_name(name or "main")


def _sql(name: TableName) -> str:
    return name.node().sql("duckdb")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(sql_name, names))
