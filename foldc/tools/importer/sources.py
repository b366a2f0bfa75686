"""Finds the files of a table, and how to read them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sqlglot import exp

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.types import TEXT
from foldc.model.wording import counted, shown_path
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.parquet import Parquet, open_parquet
from foldc.runtime.io.formats.rejects import shown_value
from foldc.tools.importer.declarations import Declaration
from foldc.tools.importer.refusals import Refusal
from foldc.tools.init.data import Data, find_data
from foldc.tools.init.guesses import Starter
from foldc.tools.init.pipeline import data_name, describe_files

_NOT_DATA = (".sql", ".hql", ".fold", ".md", ".yml", ".yaml", ".py")
_CSV_OPTIONS = {
    **dict.fromkeys(["sep", "delim", "delimiter"], "separator"),
    **dict.fromkeys(["nullvalue", "nullstr"], "null"),
    **{name: name for name in ("quote", "escape", "footer")},
}
# What they ask for is found from the data.
_DETECTED = ("header", "inferschema", "auto_detect", "hive_partitioning", "union_by_name", "compression", "sample_size")
_GUESSED_ROW_BYTES = 100


class Source(NamedTuple):
    data: Data
    spec: Input
    # An estimate.
    rows: int
    notes: tuple[str, ...] = ()

    def narrowed(self, names: Collection[str]) -> Source:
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
        self._described: dict[tuple[str, bool | None], tuple[Data, Starter]] = {}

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

    def source(self, node: exp.Expr, path: str, declaration: Declaration) -> Source:
        try:
            return self._source(node, path, declaration)
        except JobError as error:
            raise Refusal(node, str(error)) from None

    def _source(self, node: exp.Expr, path: str, declaration: Declaration) -> Source:
        if declaration.format == "textfile" and declaration.columns:
            return _hive_text(node, find_data(path), declaration, self.encoding)
        header = declaration.options.get("header")
        data, starter = self._describe(path, None if header is None else header.lower() in ("true", "1"))
        spec = starter.spec._replace(rejects=None)
        notes = [note for note in starter.notes if "rejects" not in note and "init" not in note]
        if starter.bad_rows:
            notes.append(f"The run will stop at {starter.first_bad_row}, unless `rejects` sets such rows aside.")
        if declaration.columns and isinstance(spec.format, Csv) and spec.format.separator == "\x01":
            return _hive_text(node, data, declaration, self.encoding)
        spec = spec._replace(format=spec.format.replace(**_read_options(node, declaration, spec)))
        if declaration.columns:
            spec, notes = _with_declared_columns(node, spec, declaration, path), []
        rows = starter.good_rows
        for file in data.files if isinstance(spec.format, Parquet) else ():
            with open_parquet(file) as parquet:
                rows += parquet.metadata.num_rows
        return Source(data, spec, rows, tuple(notes))

    def _describe(self, path: str, header: bool | None) -> tuple[Data, Starter]:
        if (path, header) not in self._described:
            data = find_data(path)
            folder = "" if data.is_one_file else data.start
            self._described[path, header] = data, describe_files(data.files, folder, self.encoding, header)
        return self._described[path, header]


def _entries(folder: Path | None) -> Iterator[tuple[str, Path]]:
    """What a folder holds, each with the name of the table or schema that it would be."""
    for path in folder.iterdir() if folder and folder.is_dir() else ():
        name = data_name(path.name)
        if path.is_dir():
            yield re.sub(r"\.(db|parquet|csv|json)$", "", path.name.lower()), path
        elif name.suffix.lower() not in _NOT_DATA:
            yield name.stem.lower(), path


def _read_options(node: exp.Expr, declaration: Declaration, spec: Input) -> dict[str, Any]:
    """Those that the SQL gives, as the pipeline spells them."""
    options: dict[str, Any] = {}
    for name, value in declaration.options.items():
        if name in _CSV_OPTIONS and isinstance(spec.format, Csv):
            option = _CSV_OPTIONS[name]
            given = (value,) if option == "null" else int(value) if option == "footer" and value.isdigit() else value
            options[option] = "\t" if given == "\\t" else given
        elif name not in _DETECTED:
            raise Refusal(node, f"the option `{name}` is not supported", "leave it out, and edit the pipeline's `read`")
    # To DuckDB and Spark, that is a doubled quote.
    return options | ({"escape": None} if options.get("escape") == '"' else {})


def _columns_of(declaration: Declaration, spec: Input) -> Input:
    columns = tuple((column.name, column.type or TEXT) for column in declaration.columns)
    return spec._replace(columns=columns, from_folder=tuple(declaration.partitions), defaults=())


def _hive_text(node: exp.Expr, data: Data, declaration: Declaration, encoding: str) -> Source:
    r"""PostgreSQL's text format is Hive's too, but for escapes: no quotes, `\N` for null, and empty texts."""
    options = declaration.options
    if any(column.type and column.type.kind in ("list", "record") for column in declaration.columns):
        raise Refusal(node, "Hive's text for arrays and structs cannot be read", "store the table as Parquet or JSON")
    counts = {name: int(options[name]) for name in ("skip", "footer") if options.get(name, "").isdigit()}
    null = options.get("nullvalue", "\\N")
    format = Csv(header=False, separator=options.get("sep", "\x01"), encoding=encoding, **counts)
    if null == "" and "escape" not in options:
        format = format.replace(quote="")
    else:
        for file in () if options.get("escape") == "\\" else data.files:
            if any("\\" in line.replace("\\N", "") for line in format.lines(file)):
                message = f"{shown_path(file.path)} has backslashes, which would be read as escapes"
                raise Refusal(node, message, "add NULL DEFINED AS '' if its empty fields are nulls")
        format = format.replace(escape="postgres", null=() if null == "\\N" else (null,))
    rows = sum(file.size for file in data.files) // _GUESSED_ROW_BYTES
    return Source(data, _columns_of(declaration, Input("", format, "", ())), rows)


def _with_declared_columns(node: exp.Expr, found: Input, declaration: Declaration, path: str) -> Input:
    """They are matched by name, or else in CSV by position."""
    held = {name.casefold(): name for name, _ in found.declared}
    lacking = [column.name for column in declaration.columns if column.name.casefold() not in held]
    spec = _columns_of(declaration, found)
    spelt = {column.name: held.get(column.name.casefold(), column.name) for column in declaration.columns}
    from_folder = tuple(name for name in spelt if spelt[name] in found.from_folder)
    spec = spec._replace(from_folder=from_folder)
    if not lacking and isinstance(spec.format, Csv | Parquet):
        return spec._replace(defaults=tuple((name, None) for name in spelt if spelt[name] in dict(found.defaults)))
    if not isinstance(spec.format, Csv | Parquet):
        columns = tuple((spelt[name], type) for name, type in spec.declared)
        defaults = (*found.defaults, *((name, None) for name in lacking))
        return found._replace(columns=columns, defaults=defaults, format=found.format.replace(json_columns=()))
    own, theirs = ([column[0].casefold() for column in filter(None, each.file_columns)] for each in (spec, found))
    is_misplaced = any(name in theirs and theirs.index(name) != index for index, name in enumerate(own))
    if isinstance(spec.format, Parquet) or len(own) != len(theirs) or is_misplaced:
        hint = f"it has {counted(len(theirs), 'column')}: {', '.join(theirs)}"
        raise Refusal(node, f"{path} has no column `{lacking[0]}`", hint)
    # A first row of texts alone is taken for a header for want of evidence.
    is_evident = "header" in declaration.options or {*own} & {*theirs} or any(type != TEXT for _, type in spec.declared)
    return spec._replace(format=spec.format.replace(header=False, skip=int(bool(spec.format.header and is_evident))))
