"""Finds the files of a table, and how to read them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from foldc.model.errors import JobError
from foldc.model.formats import Format
from foldc.model.specs import Input
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.csv_layout import SEPARATORS
from foldc.runtime.io.formats.parquet import Parquet, open_parquet
from foldc.runtime.io.formats.rejects import shown_value
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.tables.declarations import Declaration
from foldc.tools.importer.tables.declared_reads import (
    HIVE_SEPARATOR,
    declared_options,
    hive_text,
    with_declared_columns,
)
from foldc.tools.importer.values import INT_BITS, REAL, annotated
from foldc.tools.init.data import Data, find_data, path_from
from foldc.tools.init.guesses import Starter
from foldc.tools.init.pipeline import data_name, describe_files, read_text
from foldc.tools.init.stored_tables import FoundTable, describe_table, find_table

_NOT_DATA = (".sql", ".hql", ".fold", ".md", ".yml", ".yaml", ".py")
# For the order of joins, where the rows have not been counted.
_GUESSED_ROW_BYTES = 100
_GUESSED_ROWS = 1_000_000
# By their names in Arrow.
_NARROW_TYPES = {"float": REAL} | {f"int{bits}": type for type, bits in INT_BITS.items()}


class TableSource(NamedTuple):
    data: Data | FoundTable
    spec: Input
    # An estimate.
    rows: int
    notes: tuple[str, ...] = ()

    def text(self, folder: Path) -> str:
        """Its `read`, in a pipeline in that folder."""
        data = self.data
        return read_text(self.spec, path_from(folder, data) if isinstance(data, Data) else data.location_from(folder))

    def narrowed(self, names: Collection[str]) -> TableSource:
        """With these columns, and those that the reader needs to tell a row."""
        spec, kept = self.spec, set(names)
        if isinstance(spec.format, Csv):
            kept |= dict(spec.defaults).keys()
            numbered = {name: re.sub(r"_\d+$", "", name) for name, _ in spec.declared}
            twins = {stem for name, stem in numbered.items() if name != stem and stem in numbered}
            kept |= {name for name, stem in numbered.items() if stem in twins}
        if kept <= set(spec.from_folder) or spec.format.own_columns:
            kept.add(spec.declared[0][0])
        columns = [
            column if column and column[0] in kept else None
            for column in spec.columns
            if (column and column[0] in kept) or (spec.format.by_position and column in spec.file_columns)
        ]
        left_out = [shown_value(name) for name, _ in spec.declared if name not in kept]
        notes = (note for note in self.notes if not any(name in note for name in left_out))
        return self._replace(spec=spec._replace(columns=tuple(columns)), notes=tuple(notes))


class Warehouse:
    """The folder after `--data`, and the paths after `--table`."""

    def __init__(self, folder: Path | None, paths: Mapping[str, str], encoding: str = "utf-8") -> None:
        self.folder = folder
        self.paths = {name.lower(): path for name, path in paths.items()}
        self.encoding = encoding
        self._described: dict[tuple[str, bool | None], Starter] = {}

    def table_names(self) -> list[str]:
        return [*self.paths, *(name for name, _ in _entries(self.folder))]

    def path_of(self, node: exp.Expr, schema: str, name: str) -> str | None:
        """The path that is named after a table, with its schema if there is such a one."""
        full, name = f"{schema}.{name}".lower(), name.lower()
        if given := self.paths.get(full) or self.paths.get(name):
            return given
        folders = [path for each, path in _entries(self.folder) if schema and each == schema.lower()]
        for folder, wanted in [*((folder, name) for folder in folders), (self.folder, full), (self.folder, name)]:
            found = sorted(str(path) for each, path in _entries(folder) if each == wanted)
            if len(found) > 1:
                message = f"both {found[0]} and {found[1]} could be the table `{name}`"
                raise Refusal(node, message, f"choose one with --table {name}=PATH")
            if found:
                return found[0]
        return None

    def resolved(self, path: str) -> str:
        """A path in the SQL is taken from the working directory, or else from the folder."""
        start = re.split(r"[*?\[]", path)[0]
        is_here = os.path.exists(start if start == path else os.path.dirname(start) or ".")
        return path if is_here or "://" in path or not self.folder else str(self.folder / path)

    def source(self, node: exp.Expr, name: str, path: str, declaration: Declaration) -> TableSource:
        """`path` is anything that `init` takes."""
        try:
            data = find_table(path, default_table=name) or find_data(path)
            if isinstance(data, Data) and declaration.format == "textfile" and declaration.columns:
                return TableSource(data, hive_text(node, data.files, declaration, self.encoding), _guessed_rows(data))
            return self._source(node, path, data, declaration)
        except JobError as error:
            raise Refusal(node, str(error)) from None

    def _source(self, node: exp.Expr, path: str, data: Data | FoundTable, declaration: Declaration) -> TableSource:
        given = declaration.options.get("header")
        header = None if given is None else given.lower() in ("true", "1")
        if isinstance(data, FoundTable):
            starter = describe_table(data, header)
        elif (path, header) in self._described:
            starter = self._described[path, header]
        else:
            folder = "" if data.is_one_file else data.start
            starter = self._described[path, header] = describe_files(data.files, folder, self.encoding, header)
        # SQL sets no row aside.
        spec = starter.spec._replace(rejects=None)
        notes = [note for note in starter.notes if not re.search(r"\b(rejects|init)\b", note)]
        if starter.bad_rows:
            notes.append(f"The run will stop at {starter.first_bad_row}, unless `rejects` sets such rows aside.")
        rows = starter.good_rows or _guessed_rows(data, spec.format)
        if isinstance(data, Data) and isinstance(spec.format, Csv):
            if declaration.columns and spec.format.separator == HIVE_SEPARATOR:
                return TableSource(data, hive_text(node, data.files, declaration, self.encoding), rows)
            if _has_null_rows(data, spec.format, len(spec.file_columns)):
                spec = spec._replace(format=spec.format.replace(blank_rows="null"))
        if isinstance(data, Data) and isinstance(spec.format, Parquet):
            spec = _with_widths(spec, data)
        spec = spec._replace(format=spec.format.replace(**declared_options(node, declaration, spec)))
        if declaration.columns:
            spec, notes = with_declared_columns(node, spec, declaration), []
        return TableSource(data, spec, rows, tuple(notes))


def _has_null_rows(data: Data, format: Csv, width: int) -> bool:
    """To SQL, a line of empty fields is a row."""
    separators = [format.separator] if format.separator else SEPARATORS
    empty = {separator * (width - 1) for separator in separators}
    return any(line.rstrip("\r\n") in empty for file in data.files for line in format.lines(file))


def _with_widths(spec: Input, data: Data) -> Input:
    """With the SQL types of the numbers that Parquet stores in fewer than 64 bits."""
    with open_parquet(data.files[0]) as parquet:
        stored = {field.name: str(field.type) for field in parquet.schema_arrow}
    narrow = {name: annotated(_NARROW_TYPES[type]) for name, type in stored.items() if type in _NARROW_TYPES}
    columns = ((name, narrow[name] if narrow.get(name) == type else type) for name, type in spec.declared)
    return spec._replace(columns=tuple(columns))


def _guessed_rows(data: Data | FoundTable, format: Format | None = None) -> int:
    if isinstance(data, FoundTable):
        stored = Path(data.location).rglob("*.parquet") if data.format.is_path(data.location) else ()
        return sum(file.stat().st_size for file in stored) // _GUESSED_ROW_BYTES or _GUESSED_ROWS
    if not isinstance(format, Parquet):
        return sum(file.size for file in data.files) // _GUESSED_ROW_BYTES
    rows = 0
    for file in data.files:
        with open_parquet(file) as parquet:
            rows += parquet.metadata.num_rows
    return rows


def _entries(folder: Path | None) -> Iterator[tuple[str, Path]]:
    """What a folder holds, each with the name of the table or schema that it would be."""
    for path in folder.iterdir() if folder and folder.is_dir() else ():
        name = data_name(path.name)
        if path.is_dir():
            yield re.sub(r"\.(db|parquet|csv|json)$", "", path.name.lower()), path
        elif name.suffix.lower() not in _NOT_DATA:
            yield name.stem.lower(), path
