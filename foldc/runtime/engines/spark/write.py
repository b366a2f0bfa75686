"""Stages an output with Spark's text and Parquet writers. Its CSV writer cannot give the same bytes."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from foldc.model.specs import Output
from foldc.model.types import Type
from foldc.runtime.engines.spark.part_files import (
    IS_FIRST_OF_TASK,
    POSITION_BITS,
    WrittenParts,
    with_row_ids,
    write_parts,
)
from foldc.runtime.engines.spark.session import OPEN_BINS, spark_setting
from foldc.runtime.engines.spark.sql_text import spark_name, spark_string
from foldc.runtime.engines.spark.storage import SparkFiles
from foldc.runtime.io.formats.streams import compression_of, create_text_file
from foldc.runtime.io.storage.bins import bin_token_sql, part_columns, parts_by_bin
from foldc.runtime.io.storage.names import is_uri
from foldc.runtime.io.storage.sink import DataSink
from foldc.runtime.io.storage.workspace import remove_path

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter

# Hadoop's own zstd codec needs a native library, which PySpark lacks.
TEXT_CODECS = {None: "none", "gzip": "gzip", "zstd": "org.apache.parquet.hadoop.codec.ZstandardCodec"}
_COPIED_BYTES = 1 << 20


def _csv_field_sql(column: str, type: Type, separator: str) -> str:
    text = f"CAST({column} AS STRING)"
    if type.kind not in ("text", "list", "record") and separator in ",;\t|":
        return f"coalesce({text}, '')"
    # These searches together are several times faster than one regex.
    has_mark = " OR ".join(f"contains({text}, {spark_string(mark)})" for mark in separator + '"\r\n#')
    quoted = f"""'"' || replace({text}, '"', '""') || '"'"""
    return f"IF({text} = '' OR {has_mark}, {quoted}, coalesce({text}, ''))"


def _line_sql(output: Output, columns: Sequence[str]) -> str:
    if output.format.written_as == "line":
        return columns[0]
    fields = (
        _csv_field_sql(
            output.format.written_text_sql(name) if type.kind == "text" else name, type, output.format.delimiter
        )
        for name, (_, type) in zip(columns, output.columns, strict=True)
    )
    line = f"concat_ws({spark_string(output.format.delimiter)}, {', '.join(fields)})"
    only_nulls = spark_string(output.format.line_writer(output.columns)([None] * len(columns))[:-1])
    return f"IF({' AND '.join(f'{name} IS NULL' for name in columns)}, {only_nulls}, {line})"


class OutputWriter:
    """Writes one output from a query that gives its columns (or its whole line), then the text of each bin."""

    def __init__(self, storage: SparkFiles, output: Output, rows: DataFrame, scratch: str) -> None:
        self._storage = storage
        self._scratch = scratch
        self._output = output
        self._header = output.format.header_line(output.columns)
        self._bins = [f"bin_{number}" for number in range(len(output.bins))]
        given = list(map(spark_name, rows.columns))
        columns = given[: len(given) - len(self._bins)]
        tokens = [
            bin_token_sql(text, f"octet_length({text})", f"sha2({text}, 256)") + f" AS {name}"
            for text, name in zip(given[len(columns) :], self._bins, strict=True)
        ]
        # What is written, from each name here to its name in the file.
        self._written = {"line": "line"}
        if output.format.written_as == "columns":
            kept = dict(part_columns(output))
            columns = [column for column, (name, _) in zip(columns, output.columns, strict=True) if name in kept]
            self._written = {f"value_{index}": name for index, name in enumerate(kept)}
        else:
            columns = [_line_sql(output, columns)]
        values = [f"{value} AS {name}" for value, name in zip(columns, self._written, strict=True)]
        self._rows = rows.selectExpr(*values, *tokens)

    def write(self, sink: DataSink) -> None:
        if self._output.format.is_printed:
            self._print(sink)
        elif sink.is_folder:
            self._write_folder(sink)
        elif self._output.format.written_as == "columns" or is_uri(sink.path) or compression_of(sink.path):
            self._write_in_one_task(sink)
        else:
            self._write_and_concatenate(sink)

    def _print(self, sink: DataSink) -> None:
        lines = self._rows.collect()
        sink.rows = len(lines)
        with create_text_file(sink.path) as file:
            file.write(self._header)
            file.writelines(f"{line}\n" for (line,) in lines)

    def _write_and_concatenate(self, sink: DataSink) -> None:
        """Copying the tasks' parts into one file costs less than a shuffle to one task."""
        folder, writer = _new_folder(sink), partial(self._writer, compression=None, adds_header=False)
        parts = write_parts(self._storage, self._rows, folder, writer)
        sink.rows = parts.rows
        with open(sink.path, "wb") as whole:
            whole.write(self._header.encode())
            for name in parts.filled:
                with open(f"{folder}/{name}", "rb") as part:
                    shutil.copyfileobj(part, whole, _COPIED_BYTES)
                os.remove(part.name)

    def _write_in_one_task(self, sink: DataSink) -> None:
        rows = self._rows.repartition(1)
        if self._output.ordered:
            rows = with_row_ids(self._rows).repartition(1).sortWithinPartitions("`foldc row id`").drop("foldc row id")
        folder, writer = _new_folder(sink), partial(self._writer, compression=compression_of(sink.path))
        parts = write_parts(self._storage, rows, folder, writer)
        sink.rows = parts.rows
        if self._header and not parts.rows:
            self._write_header_alone(sink)
        else:
            _take_single_part(self._storage, folder, parts, sink)

    def _write_header_alone(self, sink: DataSink) -> None:
        """Spark would end it as a line, which a byte order mark by itself is not."""
        local = (
            os.path.join(mkdtemp(dir=self._scratch), os.path.basename(sink.path)) if is_uri(sink.path) else sink.path
        )
        with create_text_file(local) as file:
            file.write(self._header)
        if local != sink.path:
            self._storage.upload(local, sink.path)

    def _write_folder(self, sink: DataSink) -> None:
        rows, folders, order = self._rows, self._bins, ["`foldc row id`"] * self._output.ordered
        if self._bins and self._header:
            # Only a window can tell the first row of a file. Each task's share of a bin stays a file of its own.
            folders, order = [*self._bins, "share"], ["position"]
            rows = rows.selectExpr("*", "monotonically_increasing_id() AS position")
            rows = rows.selectExpr("*", f"shiftright(position, {POSITION_BITS}) AS share")
            is_first = f"row_number() OVER (PARTITION BY {', '.join(folders)} ORDER BY position) = 1"
            rows = rows.selectExpr(f"{_after_header(self._header, is_first)} AS line", *folders, "position")

        def writer(numbered: DataFrame) -> DataFrameWriter:
            in_order = numbered.sortWithinPartitions(*folders, *order) if folders and order else numbered
            return self._writer(in_order, None, folders, adds_header=not folders)

        folder = _new_folder(sink)
        # With several bins open, Spark may sort the rows again, and by bin alone.
        with spark_setting(rows.sparkSession, OPEN_BINS, "0") if order else nullcontext():
            written = write_parts(self._storage, rows, folder, writer)
        for path in written.filled:
            _give_usual_mode(f"{folder}/{path}", sink)
        sink.rows = written.rows
        _start_afresh(sink)
        sink.add_parts(parts_by_bin(self._output, folder, sorted(written.filled, key=_share_of)))

    def _writer(
        self, numbered: DataFrame, compression: str | None, folders: Sequence[str] = (), adds_header: bool = True
    ) -> DataFrameWriter:
        # No column of a pipeline has a backquote in its name.
        keys = [f"`{number}" for number in range(len(folders))]
        named = [f"{folder} AS {spark_name(key)}" for folder, key in zip(folders, keys, strict=True)]
        if self._output.format.written_as == "columns":
            values = [f"{value} AS {spark_name(name)}" for value, name in self._written.items()]
            writer = numbered.selectExpr(*values, *named).write.format("parquet")
            return writer.option("compression", compression or "snappy").partitionBy(*keys)
        line = _after_header(self._header, IS_FIRST_OF_TASK) if adds_header else "line"
        writer = numbered.selectExpr(line, *named).write.format("text")
        return writer.option("compression", TEXT_CODECS[compression]).partitionBy(*keys)


def _share_of(path: str) -> int:
    names = path.split("/")
    share = names[-2].partition("=")[2] if len(names) > 1 else ""
    return int(share) if share.isdigit() else 0


def _after_header(header: str, is_first: str) -> str:
    return f"IF({is_first}, {spark_string(header)} || line, line)" if header else "line"


def _new_folder(sink: DataSink) -> str:
    """Each attempt has its own, since the tasks of a failed one take a while to die."""
    return f"{sink.work}/{os.urandom(4).hex()}"


def _start_afresh(sink: DataSink) -> None:
    """A statement may run again after it has succeeded, if a file then turns out to have been split wrongly."""
    if not is_uri(sink.path):
        remove_path(sink.path)
        os.mkdir(sink.path)


def _give_usual_mode(part: str, sink: DataSink) -> None:
    """Hadoop ignores the umask."""
    if not is_uri(part):
        os.chmod(part, os.stat(sink.work).st_mode & 0o666)


def _take_single_part(storage: SparkFiles, folder: str, parts: WrittenParts, sink: DataSink) -> None:
    (part,) = (f"{folder}/{name}" for name in parts.filled or parts.empty)
    _give_usual_mode(part, sink)
    if is_uri(part):
        storage.remove_tree(sink.path)
        storage.put({sink.path: part})
    else:
        os.replace(part, sink.path)
