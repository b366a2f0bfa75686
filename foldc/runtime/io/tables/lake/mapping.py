"""Finds a table's columns in its Parquet files, which may be older than a rename, or than the column itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foldc.model.errors import JobError
from foldc.model.formats import Columns
from foldc.model.types import DATE, NULL, TIMESTAMP
from foldc.runtime.io.formats.parquet_schema import Stored, fits_declared


@dataclass(frozen=True, eq=False)
class SnapshotMapping:
    """The `FileMapping` of one read. It holds nothing of a library's, since Spark may send it to its tasks."""

    # These go by the declared names, and have only the columns that the table has.
    columns: Mapping[str, Stored]
    defaults: Mapping[str, Any]
    # These go by the path of a file.
    partition_values: Mapping[str, Mapping[str, Any]]
    positions: Mapping[str, Sequence[int]]

    def columns_in_file(self, declared: Columns, path: str, schema: Sequence[Stored]) -> list[Stored | None]:
        stored: list[Stored | None] = []
        for name, type in declared:
            column = None if name in self.partition_values[path] else self.columns.get(name)
            found = column and field_for(column, schema, path)
            found = column and found and _as_in_table(found, column, path)
            if found and not fits_declared(found, type):
                raise JobError(f"{path}, column {name}: the file's {found.label} is not of the table's type")
            stored.append(found)
        return stored

    def absent_values(self, path: str) -> Mapping[str, Any]:
        return {**self.defaults, **self.partition_values[path]}

    def deleted(self, path: str) -> Sequence[int]:
        return self.positions.get(path, ())


def field_for(column: Stored, fields: Sequence[Stored], path: str) -> Stored | None:
    """Of the fields of a file, the one that holds a table's column."""
    if column.id is not None and any(field.id is not None for field in fields):
        return next((field for field in fields if field.id == column.id), None)
    if not column.file_names:
        raise JobError(f"{path} has no field ids, and its table has no name mapping for the column {column.name}")
    found = [field for field in fields if field.name in column.file_names]
    # Delta's names ignore case.
    if not found and column.id is None:
        found = [field for field in fields if field.name.casefold() == column.physical_name.casefold()]
    if len(found) > 1:
        raise JobError(f"{path} has column {column.name} more than once")
    return found[0] if found else None


def _as_in_table(stored: Stored, column: Stored, path: str) -> Stored:
    """A column of a file, with the table's names for it and its parts. Each keeps its own as its physical name."""
    stored = stored._replace(name=column.name, file_names=(stored.name,))
    if not (stored.parts and column.parts and stored.type and column.type and stored.type.kind == column.type.kind):
        return stored._replace(is_widened=(stored.type, column.type) == (DATE, TIMESTAMP))
    if column.form == "map":
        # Only its key and value may have fields with names.
        entry = stored.parts[0]
        members = (_as_in_table(*pair, path) for pair in zip(entry.parts, column.parts[0].parts, strict=False))
        parts = [entry._replace(parts=tuple(members))]
    elif column.type.item:
        parts = [_as_in_table(stored.parts[0], column.parts[0], path)]
    else:
        parts = _record_fields(stored.parts, column.parts, path)
    # Its label no longer spells its names.
    return stored._replace(parts=tuple(parts), label=column.label)


def _record_fields(stored: Sequence[Stored], columns: Sequence[Stored], path: str) -> list[Stored]:
    """The file's own keep their positions, without a name if the table has dropped them. Added ones follow."""
    found = {column: field_for(column, stored, path) for column in columns}
    kept = {field: _as_in_table(field, column, path) for column, field in found.items() if field}
    own = [kept.get(field, field._replace(name="", file_names=(field.name,))) for field in stored]
    return own + [Stored(column.name, NULL) for column, field in found.items() if not field]
