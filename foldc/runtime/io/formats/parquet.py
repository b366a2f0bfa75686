"""The `parquet` format, read and written with PyArrow."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, product
from typing import IO, Any

from foldc.model.errors import JobError
from foldc.model.formats import Columns
from foldc.model.specs import Input, Output
from foldc.runtime.arrow.types import arrow_schema
from foldc.runtime.io.formats.parquet_schema import (
    matched_columns,
    old_calendar_kinds,
    old_calendar_value,
)
from foldc.runtime.io.formats.rejects import Reject
from foldc.runtime.io.formats.rows import FileFormat, Row
from foldc.runtime.io.formats.streams import (
    StoredFile,
    compression_of,
    input_compression,
    open_input_bytes,
    reading_errors,
)
from foldc.runtime.io.storage.bins import part_columns

BATCH_ROWS = 8192
GROUP_ROWS = 65_536
# The key of a row in a scan is this times the index of its file, plus its position there.
ROW_KEYS_PER_FILE = 2**36


@contextmanager
def _parquet_errors(subject: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise JobError(f"cannot read {subject} as Parquet: {reason}") from None


@contextmanager
def open_parquet(file: StoredFile) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    # Writers name a Parquet file `.gz` or `.zst` for the compression inside it, too.
    with reading_errors(file.path), file.open() as stored:
        source = stored
        if input_compression(file.path) and stored.read(4) != b"PAR1":
            with open_input_bytes(file) as stream:
                source = pyarrow.BufferReader(stream.read())
        with _parquet_errors(file.path):
            yield pyarrow.parquet.ParquetFile(
                source,
                coerce_int96_timestamp_unit="us",
                buffer_size=2**20,
                pre_buffer=False,
                page_checksum_verification=True,
            )


def has_int96(metadata: Any) -> bool:
    """Whether the file has timestamps in their old form."""
    return any(metadata.schema.column(index).physical_type == "INT96" for index in range(metadata.num_columns))


def row_keys(positions: Iterable[Sequence[int]]) -> Iterator[array[int]]:
    """In batches, the keys of the rows at some positions in each file of a scan."""
    for index, of_file in enumerate(positions):
        first = index * ROW_KEYS_PER_FILE
        for start in range(0, len(of_file), GROUP_ROWS):
            yield array("q", map(first.__add__, of_file[start : start + GROUP_ROWS]))


def without_rows(batches: Iterable[Any], positions: Sequence[int]) -> Iterator[Any]:
    end = 0
    for batch in batches:
        start, end = end, end + len(batch)
        if gone := set(positions[bisect_left(positions, start) : bisect_left(positions, end)]):
            # A batch without columns would lose its length in a filter.
            kept = [position not in gone for position in range(start, end)]
            batch = batch.filter(kept) if batch.num_columns else batch.slice(len(gone))
        yield batch


def parquet_batches(spec: Input, file: StoredFile) -> Iterator[Any]:
    """The exact reader: a file's record batches, in the declared columns and types."""
    import pyarrow

    from foldc.runtime.io.formats.arrow_columns import declared_batches, has_old_value, stored_of_arrow

    with open_parquet(file) as parquet:
        columns = matched_columns(spec, file.path, [stored_of_arrow(field) for field in parquet.schema_arrow])
        names = [column.physical_name for column in columns if column]
        held = [declared for declared, column in zip(spec.declared, columns, strict=True) if column]
        old_kinds = old_calendar_kinds(parquet.metadata.metadata or {}, has_int96(parquet.metadata))
        try:
            batches = without_rows(parquet.iter_batches(BATCH_ROWS, columns=names), spec.deleted(file.path))
            for batch in declared_batches(spec, file.path, columns, batches):
                for (name, type), kind in product(held, old_kinds):
                    if has_old_value(batch[name], type, kind):
                        raise old_calendar_value(file.path, name, kind)
                yield batch
        except (pyarrow.ArrowException, OSError):
            # PyArrow's errors name no column, so each is read alone.
            for name in names:
                with _parquet_errors(f"{file.path}, column {name},"):
                    deque(parquet.iter_batches(BATCH_ROWS, columns=[name]), maxlen=0)
            raise


def write_batches(path: str, columns: Columns, batches: Iterable[Any]) -> int:
    """Writes record batches as one file, with the names of `columns`, and gives the number of rows."""
    import pyarrow.parquet

    schema, count = arrow_schema(columns), 0
    with pyarrow.parquet.ParquetWriter(path, schema, compression=compression_of(path) or "snappy") as writer:
        for batch in batches:
            writer.write_batch(batch.rename_columns(schema.names))
            count += len(batch)
    return count


class Parquet(FileFormat):
    name = "parquet"
    extension = ".parquet"
    is_columnar = True
    needs_arrow = True
    written_as = "columns"

    def rows(self, spec: Input, file: StoredFile, reject: Reject, unseen_keys: set[str]) -> Iterator[Row]:
        for batch in parquet_batches(spec, file):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def write(self, output: Output, path: str, rows: Iterable[Sequence[Any]]) -> int:
        import pyarrow

        from foldc.runtime.udf.values import without_negative_zero

        schema, remaining = arrow_schema(part_columns(output)), iter(rows)
        kept = [index for index, (name, _) in enumerate(output.columns) if name in schema.names]
        groups = iter(lambda: list(islice(remaining, GROUP_ROWS)), [])
        columns = ([without_negative_zero([row[index] for row in group]) for index in kept] for group in groups)
        batches = (pyarrow.record_batch(each, schema=schema) for each in columns)
        return write_batches(path, part_columns(output), batches)

    def count_rows(self, part: IO[bytes]) -> int:
        import pyarrow.parquet

        return int(pyarrow.parquet.read_metadata(part).num_rows)
