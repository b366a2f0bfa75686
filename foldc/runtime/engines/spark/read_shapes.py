"""Looks at the start of each input file, to decide how Spark can scan it, if it can at all."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, tee
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.engines.spark.read_queries import USUAL_TIMES
from foldc.runtime.engines.spark.storage import Storage, is_uri
from foldc.runtime.formats.csv_layout import CsvLayout, find_csv_layout, is_blank_row
from foldc.runtime.formats.csv_records import CsvDialect
from foldc.runtime.formats.json_rows import json_line_object
from foldc.runtime.formats.parquet import parquet_fields
from foldc.runtime.formats.rejects import RowFault
from foldc.runtime.formats.rows import declared_columns
from foldc.runtime.formats.text import decoded_text, reading_errors, without_bom
from foldc.runtime.formats.writing import compression_of

SAMPLED_LINES = 200


class ScanShape(NamedTuple):
    """All that a scan depends on. Files of one shape share a scan."""

    layout: CsvLayout = CsvLayout("", 0, ())
    # The title lines and the header, less those that would be skipped as blank rows.
    head: tuple[str, ...] = ()
    # For Parquet, the Arrow field of each declared column.
    stored: tuple[Any, ...] = ()


class FileStart(NamedTuple):
    # None if the file is for the exact reader.
    shape: ScanShape | None
    # Whether its first rows hold times in other forms than ISO's, which slow a scan down.
    has_odd_times: bool = False


def is_read_as_named(file: str) -> bool:
    """Whether Spark finds a file of this name, and decompresses it just when the exact reader would."""
    name = file.rpartition("/")[2]
    hidden = re.search(r"^_(common_)?metadata|\._COPYING_$|[\ud800-\udfff]", name) or re.search("[\ud800-\udfff]", file)
    other_codec = re.search(r"(?i:\.(bz2|deflate|lz4|lzo|snappy|gzip|zstd))$", name) or name.lower() in (".gz", ".zst")
    # Hadoop cannot name the checksum file of a local file with a colon.
    return not (hidden or other_codec or (":" in name and not is_uri(file)))


def _open_stored(storage: Storage, file: str) -> IO[bytes]:
    return storage.open(file) if is_uri(file) else open(file, "rb")


@contextmanager
def _first_lines(storage: Storage, spec: Input, file: str) -> Iterator[Iterator[str]]:
    with reading_errors(file), _open_stored(storage, file) as stored:
        stream = stored
        if compression := compression_of(file):
            import pyarrow

            if not stored.read(1):
                raise EOFError
            stored.seek(0)
            stream = io.BufferedReader(pyarrow.CompressedInputStream(stored, compression))
        yield without_bom(decoded_text(stream, spec.encoding))


def _are_odd_times(spec: Input, rows: Sequence[Sequence[Any]]) -> bool:
    for place, (_, type) in enumerate(declared_columns(spec)):
        if type.kind in USUAL_TIMES:
            texts = {row[place] for row in rows if isinstance(row[place], str)} - {"", *spec.null}
            if spec.time_format(type) or not all(re.fullmatch(USUAL_TIMES[type.kind], text) for text in texts):
                return True
    return False


def _csv_file_start(spec: Input, file: str, lines: Iterator[str]) -> FileStart:
    lines, again = tee(lines)
    layout, rest = find_csv_layout(spec, file, lines)
    above = (line.rstrip("\r\n") for line in islice(again, layout.head_lines))
    head = tuple(text for text in above if not is_blank_row(text, layout.separator, layout.width))
    dialect = CsvDialect(layout.separator, spec.quote)
    records = [dialect.split(line.rstrip("\r\n")) for line in islice(rest, SAMPLED_LINES)]
    if None in records or re.search("[\ud800-\udfff]", "".join(head)):
        return FileStart(None)
    whole = [fields for fields in records if fields and len(fields) == layout.width]
    rows = [[dialect.unquote(fields[position]) for position in layout.positions] for fields in whole]
    return FileStart(ScanShape(layout._replace(head_lines=0), head), _are_odd_times(spec, rows))


def _jsonl_file_start(spec: Input, lines: Iterator[str]) -> FileStart:
    try:
        objects = [dict(json_line_object(line)) for line in islice(lines, SAMPLED_LINES) if line.strip()]
    except RowFault:
        return FileStart(None)
    rows = [[members.get(name) for name, _ in declared_columns(spec)] for members in objects]
    return FileStart(ScanShape(), has_odd_times=_are_odd_times(spec, rows))


def _spark_reads_alike(stored: Any, is_nested: bool = False) -> bool:
    from pyarrow import types

    if types.is_dictionary(stored):
        return _spark_reads_alike(stored.value_type, is_nested)
    if types.is_struct(stored):
        return all(_spark_reads_alike(field.type, True) for field in stored)
    if types.is_nested(stored):
        return hasattr(stored, "value_type") and _spark_reads_alike(stored.value_type, True)
    return not (types.is_float16(stored) or (is_nested and types.is_timestamp(stored) and stored.unit == "ns"))


def _parquet_file_start(storage: Storage, spec: Input, file: str) -> FileStart:
    import pyarrow
    import pyarrow.parquet

    with reading_errors(file), _open_stored(storage, file) as stored:
        try:
            schema = pyarrow.parquet.ParquetFile(stored, coerce_int96_timestamp_unit="us").schema_arrow
        except (pyarrow.ArrowException, UnicodeError):
            return FileStart(None)
    fields = parquet_fields(spec, cast(Path, file), schema)
    is_native = all(_spark_reads_alike(field.type) for field in fields) and len(set(schema.names)) == len(schema.names)
    return FileStart(ScanShape(stored=tuple(fields)) if is_native else None)


def _suits_spark(spec: Input) -> bool:
    if any(type.kind in ("list", "record") for _, type in declared_columns(spec)):
        return False
    is_plain_json = spec.format != "jsonl" or spec.decimal_mark == "."
    return is_plain_json and codecs.lookup(spec.encoding).name == "utf-8"


def file_start(storage: Storage, spec: Input, file: str) -> FileStart:
    """Raises JobError for a header or schema that does not fit the declared columns."""
    if not is_read_as_named(file):
        return FileStart(None)
    if spec.format == "parquet":
        return _parquet_file_start(storage, spec, file)
    if not _suits_spark(spec):
        return FileStart(None)
    try:
        with _first_lines(storage, spec, file) as lines:
            if spec.format == "csv":
                return _csv_file_start(spec, file, lines)
            if spec.format == "jsonl":
                return _jsonl_file_start(spec, lines)
            return FileStart(ScanShape())
    except JobError:
        if compression_of(file):
            return FileStart(None)  # The exact reader has its own words for a damaged file.
        raise
