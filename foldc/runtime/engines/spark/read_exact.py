"""Runs the exact reader on the workers, a file to a task."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldc.model.arrow_types import arrow_type
from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.types import INT, TEXT, Type
from foldc.runtime.engines.spark.read_shapes import is_read_as_named
from foldc.runtime.engines.spark.shipping import shipped
from foldc.runtime.engines.spark.sql_text import spark_type
from foldc.runtime.engines.spark.storage import is_uri, spark_path
from foldc.runtime.formats.rejects import BadRow, RejectsFile, refuse_row
from foldc.runtime.formats.rows import declared_columns, file_rows
from foldc.runtime.formats.writing import compression_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameReader, SparkSession

EXACT_BATCH_ROWS = 4096
# The kinds of record in the result. For a line of the rejects file, `count` is its place; `text` is that line.
# Each file ends with one outcome: the `count` of rejected rows, and the `text` of a failure.
KIND_ROW, KIND_REJECT, KIND_OUTCOME = range(3)
_NOTE_COLUMNS = (("number", INT), ("kind", INT), ("count", INT), ("text", TEXT))


def file_reader(spark: SparkSession) -> DataFrameReader:
    """One that takes each path for one file, whatever its name: no globs, hidden files or `key=value` folders."""
    return spark.read.options(__globPaths__=False, recursiveFileLookup=True, ignoredPathSegmentRegex="^$")


def _exact_columns(spec: Input) -> list[tuple[str, Type]]:
    return [*_NOTE_COLUMNS, *((f"value_{place}", type) for place, (_, type) in enumerate(declared_columns(spec)))]


def _is_sent_by_line(spec: Input, file: str) -> bool:
    """Otherwise it is sent as one value, which Spark limits to 2 GB."""
    return spec.format != "parquet" and "\n".encode(spec.encoding) == b"\n" and is_read_as_named(file)


def _local_copy(spec: Input, file: str, pieces: Iterable[bytes], folder: str) -> str:
    by_line = _is_sent_by_line(spec, file)
    # Spark has decompressed what it sends by line, and dropped a byte order mark.
    copy = os.path.join(folder, "input" + ("" if by_line or not compression_of(file) else os.path.splitext(file)[1]))
    with open(copy, "wb") as stream:
        stream.writelines(piece + b"\n" * by_line for piece in pieces)
    return copy


def _file_records(spec: Input, number: int, file: str, pieces: Iterable[bytes]) -> Iterator[tuple[Any, ...]]:
    no_values = (None,) * len(declared_columns(spec))
    failure = None
    with tempfile.TemporaryDirectory(prefix="foldc-") as folder:
        path = _local_copy(spec, file, pieces, folder) if is_uri(file) else file
        with RejectsFile(os.path.join(folder, "rejects"), header=False) as rejects:

            def reject(row: BadRow) -> None:
                (refuse_row if spec.rejects is None else rejects.add)(row._replace(file=file))

            try:
                notes = (number, KIND_ROW, None, None)
                yield from (notes + row for row in file_rows(spec, Path(path), reject))
            except JobError as error:
                failure = str(error).replace(path, file).encode(errors="backslashreplace").decode()
        with open(os.path.join(folder, "rejects"), encoding="utf-8", newline="\n") as lines:
            yield from ((number, KIND_REJECT, place, line[:-1], *no_values) for place, line in enumerate(lines))
    yield (number, KIND_OUTCOME, rejects.count, failure, *no_values)


def read_on_worker(spec: Input, files: dict[int, str], batches: Iterator[Any]) -> Iterator[Any]:
    """Each file comes as a row with no content, and then, if it is at a URI, the pieces of its content in order."""
    import pyarrow

    schema = pyarrow.schema([(name, arrow_type(type)) for name, type in _exact_columns(spec)])
    pieces = (pair for batch in batches for pair in zip(batch[0].to_pylist(), batch[1].to_pylist(), strict=True))
    records = chain.from_iterable(
        _file_records(spec, number, files[number], (piece for _, piece in islice(group, 1, None)))
        for number, group in groupby(pieces, key=lambda pair: pair[0])
    )
    while batch := list(islice(records, EXACT_BATCH_ROWS)):
        yield pyarrow.record_batch(list(map(list, zip(*batch, strict=True))), schema=schema)


def _pieces_of(spark: SparkSession, spec: Input, number: int, file: str) -> DataFrame:
    """Python cannot reach the cluster's file systems, so Spark reads the bytes for it."""
    reader, order = file_reader(spark), "monotonically_increasing_id() AS place"
    if _is_sent_by_line(spec, file):
        lines = reader.text(spark_path(file), lineSep="\n")
        return lines.selectExpr(f"{number}L", "CAST(value AS BINARY)", "_metadata.file_block_start", order)
    return reader.format("binaryFile").load(spark_path(file)).selectExpr(f"{number}L", "content", "0L", order)


def exact_records(spark: SparkSession, spec: Input, files: dict[int, str]) -> DataFrame:
    """What the exact reader makes of some files, which are given by their numbers."""
    from pyspark.sql.udf import UserDefinedFunction
    from pyspark.util import PythonEvalType

    numbers: Sequence[str] = [f"{number}L" for number in files]
    pieces = spark.range(0, len(files), 1, len(files)).selectExpr(
        f"array({', '.join(numbers)})[id] AS number", "CAST(NULL AS BINARY) AS piece", "-1L AS block", "0L AS place"
    )
    if sent := [_pieces_of(spark, spec, number, file) for number, file in files.items() if is_uri(file)]:
        pieces = reduce(lambda first, second: first.union(second), sent, pieces)
        pieces = pieces.repartition(len(files), "number").sortWithinPartitions("number", "block", "place")
    schema = ", ".join(f"{name} {spark_type(type)}" for name, type in _exact_columns(spec))
    # This is `mapInArrow`, less its demand for pandas, which it does not use.
    reader = UserDefinedFunction(
        shipped(read_on_worker, spec, files), schema, evalType=PythonEvalType.SQL_MAP_ARROW_ITER_UDF
    )
    given: Any = pieces.select("number", "piece")
    mapped: DataFrame = type(given)(given._jdf.mapInArrow(reader("number", "piece")._jc, False, None), spark)
    return mapped
