"""Has Spark's own reader take the Parquet files that it reads as the exact reader does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from foldc.model.specs import Input
from foldc.runtime.engines.spark.failures import is_unreadable
from foldc.runtime.engines.spark.parquet_sql import declared_value, is_read_alike, value_faults
from foldc.runtime.engines.spark.sql_text import spark_literal, spark_name, spark_string
from foldc.runtime.engines.spark.storage import spark_path
from foldc.runtime.io.formats.absent import absent_values
from foldc.runtime.io.formats.arrow_columns import stored_of_arrow
from foldc.runtime.io.formats.parquet import ROW_KEYS_PER_FILE, has_int96, open_parquet, row_keys
from foldc.runtime.io.formats.parquet_schema import TIME_BOUNDS, Stored, matched_columns, old_calendar_kinds
from foldc.runtime.io.formats.streams import StoredFile, source_name

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Spark passes over these names in silence. Hadoop cannot name the checksum file of a local one with a colon.
_UNSEEN = re.compile(r"/[_.][^/]*\Z|\._COPYING_\Z|[\ud800-\udfff]|\A/.*:[^/]*\Z", re.DOTALL)
_MOST_BROADCAST_DELETES = 5_000_000


class _Shape(NamedTuple):
    """Files of one shape share a scan."""

    # What holds each column, if the file does.
    columns: tuple[Stored | None, ...]
    # The old form of timestamps, which Spark takes for another type.
    has_int96: bool
    has_deletes: bool


class ParquetFile(NamedTuple):
    path: str
    shape: _Shape
    # As SQL: the values of the columns that it does not hold, and the faults that its statistics do not rule out.
    absent: tuple[str, ...]
    faults: tuple[str, ...]


def _is_surely_in_range(metadata: Any, stored: Stored) -> bool:
    """Whether the column holds times, and its statistics put all of them in the years 1 to 9999."""
    paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    if not stored.type or stored.type.kind not in ("date", "timestamp") or stored.physical_name not in paths:
        return False
    least, greatest = TIME_BOUNDS.get(stored.form, (0, 0))
    column = paths.index(stored.physical_name)
    chunks = (metadata.row_group(group).column(column) for group in range(metadata.num_row_groups))
    return all(
        chunk.physical_type != "INT96"
        and chunk.statistics is not None
        and chunk.statistics.has_min_max
        and least <= chunk.statistics.min_raw <= chunk.statistics.max_raw <= greatest
        for chunk in chunks
    )


def parquet_file(spec: Input, file: StoredFile) -> ParquetFile | None:
    """None if the file is for the exact reader. Raises JobError for a schema that does not fit the declared columns."""
    with open_parquet(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    stored = matched_columns(spec, file.path, [stored_of_arrow(field) for field in schema])
    is_native = all(map(is_read_alike, filter(None, stored))) and len(set(schema.names)) == len(schema.names)
    if not is_native or _UNSEEN.search(file.path):
        return None
    stored += [None] * bool(spec.source)
    pairs = list(zip(spec.fields, stored, strict=True))
    values = absent_values(spec, file.path, (name for (name, _), held in pairs if not held))
    absent = (spark_literal(values.get(name, source_name(file.path)), type) for (name, type), held in pairs if not held)
    old = old_calendar_kinds(metadata.metadata or {}, has_int96(metadata))
    doubtful = [(held, type) for (_, type), held in pairs if held and (old or not _is_surely_in_range(metadata, held))]
    faults = (
        fault for held, type in doubtful for fault in value_faults(spark_name(held.physical_name), held, type, old)
    )
    shape = _Shape(tuple(stored), has_int96(metadata), bool(spec.deleted(file.path)))
    return ParquetFile(file.path, shape, tuple(absent), tuple(faults))


def _by_shape(files: Iterable[ParquetFile]) -> Iterable[list[ParquetFile]]:
    alike: dict[_Shape, list[ParquetFile]] = {}
    for file in files:
        alike.setdefault(file.shape, []).append(file)
    return alike.values()


def _stored_rows(spark: SparkSession, files: Sequence[ParquetFile]) -> DataFrame:
    # Each path is one file, whatever its name: no globs or `key=value` folders.
    reader = spark.read.options(__globPaths__=False, recursiveFileLookup=True)
    reader = reader.option("parquet.page.verify-checksum.enabled", True)
    return reader.parquet(*(spark_path(file.path) for file in files))


def parquet_rows(spark: SparkSession, spec: Input, files: Iterable[ParquetFile]) -> Iterator[DataFrame]:
    for alike in _by_shape(files):
        rows, absent = _stored_rows(spark, alike), iter(alike[0].absent)
        if alike[0].shape.has_deletes or any(file.absent != alike[0].absent for file in alike):
            rows = _with_absent_values(spark, rows, alike)
            absent = (_of_known_file(f"`foldc {index}`") for index in range(len(alike[0].absent)))
        if alike[0].shape.has_deletes:
            rows = _without_rows(spark, rows, [spec.deleted(file.path) for file in alike])
        values = [
            declared_value(spark_name(held.physical_name), held, type) if held else next(absent)
            for held, (_, type) in zip(alike[0].shape.columns, spec.fields, strict=True)
        ]
        names = (spark_name(name) for name, _ in spec.fields)
        yield rows.selectExpr(*(f"{value} AS {name}" for value, name in zip(values, names, strict=True)))


def _of_known_file(value: str) -> str:
    return f"IF(`foldc file` IS NULL, raise_error('foldc: Spark gives a Parquet file an unknown name'), {value})"


def _without_rows(spark: SparkSession, rows: DataFrame, positions: Sequence[Sequence[int]]) -> DataFrame:
    from pyspark.sql.functions import expr

    batches = spark.sparkContext.parallelize(list(row_keys(positions))).map(lambda keys: (list(keys),))
    deleted = spark.createDataFrame(batches, "keys ARRAY<BIGINT>").selectExpr("explode(keys) AS `foldc deleted`")
    # Spark cannot tell how many there are, and would shuffle the table.
    if sum(map(len, positions)) <= _MOST_BROADCAST_DELETES:
        deleted = deleted.hint("broadcast")
    key = _of_known_file(f"`foldc index` * {ROW_KEYS_PER_FILE} + `foldc position`")
    return rows.join(deleted, expr(f"{key} = `foldc deleted`"), "left_anti")


def _with_absent_values(spark: SparkSession, rows: DataFrame, files: Sequence[ParquetFile]) -> DataFrame:
    from pyspark.sql.functions import expr

    hadoop_path = getattr(spark._jvm, "org.apache.hadoop.fs.Path")
    # As Spark spells it.
    names = (hadoop_path(hadoop_path(spark_path(file.path)).toString()).toUri().toString() for file in files)
    values = ([spark_string(name), str(index), *files[index].absent] for index, name in enumerate(names))
    entries = (f"({', '.join(each)})" for each in values)
    columns = ", ".join(f"`foldc {name}`" for name in ["file", "index", *range(len(files[0].absent))])
    table = spark.sql(f"SELECT * FROM VALUES {', '.join(entries)} AS files({columns})").hint("broadcast")
    position = ["_metadata.row_index AS `foldc position`"] * files[0].shape.has_deletes
    named = rows.selectExpr("*", "_metadata.file_path AS `foldc path`", *position)
    return named.join(table, expr("`foldc path` = `foldc file`"), "left")


def unsound_files(spark: SparkSession, spec: Input, files: Iterable[ParquetFile], in_full: bool) -> list[ParquetFile]:
    """Those that hold a value that no type does or, if they are read `in_full`, on which Spark's reader fails."""

    def unsound_among(alike: Sequence[ParquetFile]) -> list[ParquetFile]:
        faults = " OR ".join(dict.fromkeys(fault for file in alike for fault in file.faults))
        try:
            if in_full:
                next(parquet_rows(spark, spec, alike)).write.format("noop").mode("append").save()
            if not faults or not _stored_rows(spark, alike).where(faults).count():
                return []
        except Exception as error:
            if not is_unreadable(error):
                raise
        half = len(alike) // 2
        return unsound_among(alike[:half]) + unsound_among(alike[half:]) if half else list(alike)

    suspects = (file for file in files if in_full or file.faults)
    return [file for alike in _by_shape(suspects) for file in unsound_among(alike)]
