"""Scans Parquet inputs, and the Parquet files into which the exact reader converts other ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from foldc.model.arrow_types import arrow_type
from foldc.model.specs import Input
from foldc.model.types import Type
from foldc.runtime.engines.duckdb.read_queries import scanned_files
from foldc.runtime.engines.duckdb.sql_text import sql_name, sql_type
from foldc.runtime.formats.parquet import open_parquet, parquet_fields, stored_of_arrow
from foldc.runtime.formats.rows import declared_columns
from foldc.runtime.formats.writing import compression_of

CONVERTED_GROUP_ROWS = 32_768
CONVERTED_GROUP_CHARACTERS = 2**24


class ParquetShape(NamedTuple):
    # The SQL of each declared column.
    values: tuple[str, ...]
    # DuckDB casts each file of a scan to the types of the first, so only files of the same types share one.
    stored_types: tuple[str, ...] = ()


def parquet_query(shape: ParquetShape, paths: Sequence[Path]) -> str:
    values = ", ".join(f"{value} AS c{number}" for number, value in enumerate(shape.values))
    # A file's statistics leave NaN out, and DuckDB would trust them.
    return f"SELECT {values}, file_index FROM read_parquet({scanned_files(paths)}, can_have_nan = true)"


def type_of_arrow(stored: Any) -> Type | None:
    import pyarrow

    return stored_of_arrow(pyarrow.field("", stored)).type


def _casts_exactly(stored: Any, declared: Type) -> bool:
    """Whether DuckDB's cast from an Arrow type that fits gives what the exact reader does."""
    type = type_of_arrow(stored)
    if type is None or type.kind == "null":
        return False
    if declared.item:
        return _casts_exactly(stored.value_type, declared.item)
    if declared.kind == "record":
        return [field.name for field in stored] == [name for name, _ in declared.fields] and all(
            _casts_exactly(field.type, of) for field, (_, of) in zip(stored, declared.fields, strict=True)
        )
    return declared.kind != "timestamp" or (stored.unit != "ns" and stored.tz is None)


def _parquet_value(field: Any, declared: Type) -> str | None:
    column, stored = sql_name(field.name), type_of_arrow(field.type)
    if stored and stored.kind == "null":
        return f"CAST(NULL AS {sql_type(declared)})"
    if _casts_exactly(field.type, declared):
        value = f"CAST({column} AS {sql_type(declared)})"
        # DuckDB answers `max` of a bare column from its statistics, where a possible NaN would be the maximum.
        if declared.kind == "float":
            return f"{value} + 0e0"
        return f"CASE WHEN current_query_id() >= 0 THEN {value} END" if declared.kind == "record" else value
    if declared.kind != "timestamp":
        return None
    if field.type.unit != "ns":
        return f"make_timestamp(epoch_us({column}))"
    # Nanoseconds are cut off, where DuckDB would round them.
    return f"make_timestamp(epoch_ns({column}) // 1000 - CAST(epoch_ns({column}) % 1000 < 0 AS BIGINT))"


def parquet_shape(spec: Input, file: Path) -> ParquetShape | None:
    """Checks the file's schema. None if only the exact reader can read the file."""
    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
    fields = parquet_fields(spec, file, schema)
    names = [name.lower() for name in [*schema.names, "file_index"]]
    values = [_parquet_value(field, type) for field, (_, type) in zip(fields, declared_columns(spec), strict=True)]
    if None in values or len(set(names)) < len(names) or compression_of(str(file)):
        return None
    return ParquetShape(tuple(filter(None, values)), tuple(str(field.type) for field in fields))


def _row_groups(rows: Iterable[tuple[Any, ...]], types: Sequence[Type]) -> Iterator[list[tuple[Any, ...]]]:
    """Groups that stay small in memory however long their fields are."""
    unbounded = [number for number, type in enumerate(types) if type.kind in ("text", "list", "record")]
    group, size = [], 0
    for row in rows:
        group.append(row)
        for number in unbounded:
            size += len(str(row[number]))
        if size > CONVERTED_GROUP_CHARACTERS or len(group) == CONVERTED_GROUP_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group


def convert_to_parquet(spec: Input, rows: Iterable[tuple[Any, ...]], target: Path) -> ParquetShape:
    import pyarrow
    import pyarrow.parquet

    types = [type for _, type in declared_columns(spec)]
    schema = pyarrow.schema([(f"v{number}", arrow_type(type)) for number, type in enumerate(types)])
    with open(target, "wb") as file, pyarrow.parquet.ParquetWriter(file, schema, write_statistics=False) as writer:
        for group in _row_groups(rows, types):
            writer.write_table(pyarrow.table([list(column) for column in zip(*group, strict=True)], schema=schema))
    return ParquetShape(tuple(schema.names))
