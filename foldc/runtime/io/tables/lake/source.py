"""The source of a snapshot: those of its Parquet files that a read needs, for the engine's own reader."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.io.formats.absent import absent_values
from foldc.runtime.io.formats.parquet import Parquet
from foldc.runtime.io.formats.parquet_schema import Stored, bad_value, matched_columns
from foldc.runtime.io.pruning import Part
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.files import InputFile, storage_of
from foldc.runtime.io.storage.names import is_uri
from foldc.runtime.io.storage.protocol import IMMUTABLE
from foldc.runtime.io.tables.lake.mapping import SnapshotMapping
from foldc.runtime.io.tables.lake.snapshot import Bounds, Snapshot, SnapshotFile
from foldc.runtime.io.tables.lake.values import declared_bounds, declared_scalar
from foldc.runtime.io.tables.protocol import BoundTable


def snapshot_source(spec: Input, table: BoundTable, snapshot: Snapshot) -> FileSource:
    """Checks the declared columns against the table's, and leaves out the files that the filter rules out."""
    matched = zip(spec.declared, matched_columns(spec, table.label, snapshot.columns), strict=True)
    columns = {name: column for (name, _), column in matched if column}
    filtered = set(_columns_in(spec.file_filter[1])) if spec.file_filter else set()
    bounded = {name: column for name, column in columns.items() if name in filtered}
    found = sorted(snapshot.files(list(columns.values()), list(bounded.values())), key=lambda file: file.path)
    values = {file.path: _declared_values(spec, columns, file.values, file.path) for file in found}
    files = list(_may_match(spec, table, found, values, bounded)) if spec.file_filter else found
    with_deletes = [file for file in files if file.deletes]
    defaults = _declared_values(spec, columns, snapshot.defaults(list(columns.values())), table.label)
    mapping = SnapshotMapping(
        columns,
        dict.fromkeys(columns) | defaults,
        {file.path: values[file.path] for file in files},
        dict(zip((file.path for file in with_deletes), snapshot.deleted(with_deletes), strict=True)),
    )
    of_columns = repr((columns, mapping.defaults))
    splits = [_split(file, mapping, of_columns, table) for file in files]
    return FileSource(spec._replace(format=Parquet(), mapping=mapping), splits, len(found) - len(files))


def _columns_in(part: Part) -> Iterator[str]:
    if part[0] == "column":
        yield part[1]
    elif part[0] not in ("param", "null", "value"):
        yield from (name for argument in part[-1] for name in _columns_in(argument))


def _declared_values(
    spec: Input, columns: Mapping[str, Stored], values: Mapping[str, Any], path: str
) -> dict[str, Any]:
    """From the table's names and types to the declared ones."""
    declared = {}
    for name, type in spec.declared if values else ():
        if name in columns and columns[name].name in values:
            try:
                declared[name] = declared_scalar(values[columns[name].name], type)
            except UnicodeError:
                raise bad_value(path, name, "text") from None
    return declared


def _may_match(
    spec: Input,
    table: BoundTable,
    files: Sequence[SnapshotFile],
    values: Mapping[str, Mapping[str, Any]],
    bounded: Mapping[str, Stored],
) -> Iterator[SnapshotFile]:
    from foldc.runtime.io.tables.lake.skipping import StatisticsEvaluator

    evaluator, types = StatisticsEvaluator(table.run.pipeline, table.run.values, table.run.base), dict(spec.declared)
    lacking = absent_values(spec, table.label, set(_columns_in(spec.file_filter[1])) - bounded.keys())
    for file in files:
        bounds = {
            name: declared_bounds(file.bounds.get(column.name, Bounds()), column, types[name])
            for name, column in bounded.items()
        }
        if evaluator.may_be(True, spec.file_filter[1], {**lacking, **bounds, **values[file.path]}):
            yield file


def _split(file: SnapshotFile, mapping: SnapshotMapping, of_columns: str, table: BoundTable) -> InputFile:
    digest = hashlib.sha256(repr((of_columns, file.size, mapping.partition_values[file.path])).encode())
    digest.update(bytes(mapping.deleted(file.path)))
    if is_uri(file.path):
        return InputFile(file.path, file.size, IMMUTABLE, table_digest=digest.hexdigest())
    if (entry := storage_of(file.path).entry(file.path)) is None:
        raise JobError(f"{table.label} lists the file {file.path}, which is gone; a vacuum may have removed it")
    return InputFile(file.path, entry.size, entry.version, table_digest=digest.hexdigest())
