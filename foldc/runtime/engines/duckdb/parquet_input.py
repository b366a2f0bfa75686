"""Gives DuckDB the rows of a Parquet input.

DuckDB reads the schemas, which spares a job the import of PyArrow. A file that it cannot be trusted with, or that
does not fit, goes to the exact reader, which words the error or converts the file.
"""

from __future__ import annotations

import os
import re
import tempfile
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.types import MAX_PRECISION, TEXT
from foldc.runtime.engines.duckdb.field_ids import with_field_ids
from foldc.runtime.engines.duckdb.parquet_sql import (
    before_calendars_agree,
    declared_value,
    is_bounded_time,
    outside_years,
    stored_of_duckdb,
    value_by_file,
    value_faults,
)
from foldc.runtime.engines.duckdb.sql_text import parquet_scan, path_list, sql_name, sql_string, sql_type
from foldc.runtime.io.formats.absent import absent_values
from foldc.runtime.io.formats.parquet_schema import Stored, bad_value, matched_columns, old_calendar_kinds
from foldc.runtime.io.formats.streams import reading_errors, source_name
from foldc.runtime.io.formats.text import is_decoded
from foldc.runtime.io.source import DataSource
from foldc.runtime.io.storage.names import is_uri

# What is kept of each row of `parquet_schema`.
_ELEMENT = "name, type, repetition_type, num_children, converted_type, logical_type, precision, duckdb_type, field_id"


class _File(NamedTuple):
    path: str
    # What DuckDB opens: the file, a link to it, or a conversion.
    scanned: str
    # The positions of the rows to leave out.
    deleted: Sequence[int] = ()


# What holds each declared column. DuckDB casts each file of a scan to the types of the first, so only files of one
# shape share a scan.
_Shape = tuple[Stored | None, ...]


class _Scan(NamedTuple):
    shape: _Shape
    files: Sequence[_File]
    # What follows FROM.
    rows: str


def parquet_input_query(db: duckdb.DuckDBPyConnection, source: DataSource, scratch: Path | str) -> str:
    """Checks the files, and gives the SQL of their rows: the declared columns, then the source column."""
    spec, stored = source.spec, source.splits
    scannable = {file.path: _scannable_path(file.path, scratch) for file in stored if not is_uri(file.path)}
    if remote := [file for file in stored if not file.is_local and file.version]:
        from foldc.runtime.engines.duckdb.stored_files import scannable_uris

        with reading_errors(spec.path):
            scannable |= scannable_uris(db, remote)
    schemas = _schemas(db, list(scannable.values()), is_mapped=bool(spec.mapping))
    groups: dict[tuple[_Shape, bool], list[_File]] = {}
    for file in stored:
        scanned, shape, deleted = scannable.get(file.path, ""), None, spec.deleted(file.path)
        if scanned in schemas:
            with suppress(JobError):
                shape = tuple(matched_columns(spec, file.path, schemas[scanned]))
        if shape is None:
            from foldc.runtime.io.formats.parquet import write_batches

            # Under names that DuckDB keeps.
            columns = tuple((f"v{index}", type) for index, (_, type) in enumerate(spec.declared))
            write_batches(scanned := _spare_path(scratch), columns, source.read(file))
            shape, deleted = tuple(_described(db, scanned)), ()
        groups.setdefault((shape, bool(deleted)), []).append(_File(file.path, scanned, deleted))
    scans = [_Scan(shape, alike, _live_rows(db, alike, scratch)) for (shape, _), alike in groups.items()]
    for scan in scans:
        _check_values(db, source, scan)
    return " UNION ALL ".join(_scan_query(spec, scan) for scan in scans) or _no_rows(spec)


def _live_rows(db: duckdb.DuckDBPyConnection, files: Sequence[_File], scratch: Path | str) -> str:
    scan = parquet_scan(file.scanned for file in files)
    if not files[0].deleted:
        return scan
    from foldc.runtime.io.formats.parquet import ROW_KEYS_PER_FILE, row_keys

    # By way of text, which spares the import of PyArrow. From Parquet, DuckDB knows how many there are.
    path = _spare_path(scratch)
    with open(listed := f"{path}.txt", "w", encoding="ascii") as text:
        text.writelines("\n".join(map(str, keys)) + "\n" for keys in row_keys(file.deleted for file in files))
    options = "columns = {'`row': 'BIGINT'}, header = false, auto_detect = false, hive_partitioning = false"
    db.execute(f"COPY (FROM read_csv({path_list([listed])}, {options})) TO {sql_string(path)}")
    key = f'CAST("`file".file_index AS BIGINT) * {ROW_KEYS_PER_FILE} + "`file".file_row_number'
    return f'{scan} AS "`file" ANTI JOIN {parquet_scan([path])} AS "`deleted" ON {key} = "`deleted"."`row"'


def _spare_path(scratch: Path | str) -> str:
    return os.path.join(os.path.abspath(tempfile.mkdtemp(dir=scratch)), "input.parquet")


def _scannable_path(path: str, scratch: Path | str) -> str:
    """DuckDB's patterns cannot spell a backslash, nor its strings a name that is not UTF-8."""
    path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    if "\\" not in path and is_decoded(path):
        return path
    os.symlink(path, link := _spare_path(scratch))
    return link


def _described(db: duckdb.DuckDBPyConnection, path: str) -> list[Stored]:
    return [stored_of_duckdb(*column[:2]) for column in db.execute(f"FROM {parquet_scan([path])} LIMIT 0").description]


def _schemas(db: duckdb.DuckDBPyConnection, paths: Sequence[str], is_mapped: bool) -> dict[str, list[Stored]]:
    """The columns of each file that DuckDB sees as the exact reader does."""
    # DuckDB takes a wider decimal for a float, and renames a column that has another's name or its own `file_index`.
    own_names = ("file_index", "file_row_number") if is_mapped else ("file_index",)
    schemas: dict[str, list[Stored]] = {}
    try:
        for alike, parts in _by_schema(db, paths):
            if any((part["precision"] or 0) > MAX_PRECISION or part["name"].lower() in own_names for part in parts):
                continue
            names, physical = [part["name"] for part in parts], [part["type"] for part in parts]
            columns = _described(db, alike[0])
            columns = with_field_ids(columns, parts) if is_mapped else columns
            if all(column.name in names and _keeps_names(column, names) for column in columns):
                undecodable = _with_split_bytes(db, alike) if "FIXED_LEN_BYTE_ARRAY" in physical else set()
                schemas |= {path: columns for path in alike if path not in undecodable}
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error:
        half = len(paths) // 2
        return _schemas(db, paths[:half], is_mapped) | _schemas(db, paths[half:], is_mapped) if half else {}
    return schemas


def _by_schema(db: duckdb.DuckDBPyConnection, paths: Sequence[str]) -> list[tuple[Sequence[str], list[dict[str, Any]]]]:
    """The files that have each schema, and its elements in order."""
    elements = f"SELECT file_name, column_id, struct_pack({_ELEMENT}) AS part FROM parquet_schema({path_list(paths)})"
    if len(paths) < 2:
        # To plan the grouping takes several times as long as to read one footer.
        return [(paths, [part for *_, part in sorted(db.execute(elements).fetchall())])] if paths else []
    by_file = f"SELECT file_name, list(part ORDER BY column_id) AS parts FROM ({elements}) GROUP BY file_name"
    return db.execute(f"SELECT list(file_name), parts FROM ({by_file}) GROUP BY parts").fetchall()


def _with_split_bytes(db: duckdb.DuckDBPyConnection, paths: Sequence[str]) -> set[str]:
    """The files with an encoding that DuckDB lacks."""
    split = "type = 'FIXED_LEN_BYTE_ARRAY' AND 'BYTE_STREAM_SPLIT' IN encodings"
    found = db.execute(f"SELECT DISTINCT file_name FROM parquet_metadata({path_list(paths)}) WHERE {split}")
    return {path for (path,) in found.fetchall()}


def _keeps_names(stored: Stored, names: Sequence[str]) -> bool:
    """Whether the fields of its records all have names from the file."""
    is_record = stored.label.startswith("STRUCT") and stored.label.endswith(")")
    return all((part.name in names or not is_record) and _keeps_names(part, names) for part in stored.parts)


def _check_values(db: duckdb.DuckDBPyConnection, source: DataSource, scan: _Scan) -> None:
    """Whether or not a job uses the column. Statistics, where a file has them, give the range of a time."""
    shape, files, rows = scan
    tests: list[tuple[str, Any, str]] = []
    for (name, type), stored in zip(source.spec.declared, shape, strict=True):
        column = sql_name(stored.physical_name) if stored else ""
        if stored and is_bounded_time(stored):
            tests.append((name, "time", outside_years(f"min({column})", f"max({column})", stored)))
            tests.append((name, "old", before_calendars_agree(f"min({column})", stored)))
        elif stored:
            tests += [(name, fault, f"bool_or({test})") for fault, test in value_faults(column, stored, type)]
    if not tests:
        return
    checks = ", ".join(test for _, _, test in tests)
    try:
        # Deleted rows count at first, since statistics answer only for whole files.
        results = db.execute(f"SELECT {checks} FROM {parquet_scan(file.scanned for file in files)}").fetchall()[0]
        faults = {fault for (_, fault, _), failed in zip(tests, results, strict=True) if failed}
        if "old" in faults:
            _check_calendars(db, source, files)
        if faults <= {"old"}:
            return
        tests = [test for test in tests if test[1] != "old"]
        checks = ", ".join(test for _, _, test in tests)
        by_file = db.execute(f"SELECT file_index, {checks} FROM {rows} GROUP BY 1 ORDER BY 1").fetchall()
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error:
        for file in source.splits:  # The exact reader names the file and the column.
            deque(source.read(file), maxlen=0)
        raise
    for index, *failed in by_file:
        if True in failed:
            raise bad_value(files[index].path, *tests[failed.index(True)][:2])


def _check_calendars(db: duckdb.DuckDBPyConnection, source: DataSource, files: Sequence[_File]) -> None:
    """Has the exact reader judge the files that may have Spark's old calendar."""
    found = f"parquet_kv_metadata({path_list([file.scanned for file in files])})"
    notes: dict[str, dict[bytes, bytes]] = {}
    for scanned, key, value in db.execute(f"SELECT file_name, key, value FROM {found}").fetchall():
        notes.setdefault(scanned, {})[key] = value
    suspects = {file.path for file in files if old_calendar_kinds(notes.get(file.scanned, {}), has_int96=True)}
    for file in source.splits:
        if file.path in suspects:
            deque(source.read(file), maxlen=0)


def name_parquet_damage(source: DataSource, error: duckdb.Error) -> None:
    """After a statement that scanned the files has failed, raises JobError if one of them is at fault."""
    is_of_reading = type(error) in (duckdb.Error, duckdb.InvalidInputException, duckdb.IOException)
    if is_of_reading and not re.search("foldc: |Could not write", str(error)):
        for file in source.splits:
            deque(source.read(file), maxlen=0)


def _scan_query(spec: Input, scan: _Scan) -> str:
    shape, files, rows = scan
    columns = list(zip(filter(None, spec.columns), shape, strict=True))
    lacking = [name for (name, _), stored in columns if stored is None]
    absent = [absent_values(spec, file.path, lacking) for file in files]
    values = {
        name: declared_value(sql_name(stored.physical_name), stored, type)
        if stored
        else value_by_file([of_file[name] for of_file in absent], type)
        for (name, type), stored in columns
    }
    if spec.source is not None:
        values[spec.source] = value_by_file([source_name(file.path) for file in files], TEXT)
    selected = ", ".join(f"{value} AS {sql_name(name)}" for name, value in values.items())
    return f"SELECT {selected} FROM {rows}"


def _no_rows(spec: Input) -> str:
    nulls = (f"CAST(NULL AS {sql_type(type)}) AS {sql_name(name)}" for name, type in spec.fields)
    return f"SELECT {', '.join(nulls)} LIMIT 0"
