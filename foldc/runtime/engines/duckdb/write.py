"""Writes an output to its sink: in memory, or with DuckDB's own COPY."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from foldc.model.specs import Output
from foldc.runtime.engines.duckdb.sql_text import sql_name, sql_string
from foldc.runtime.io.formats.csv import marked_column
from foldc.runtime.io.formats.streams import compression_of, create_text_file
from foldc.runtime.io.formats.text import BYTE_ORDER_MARK
from foldc.runtime.io.storage.bins import BinKey, bin_token_sql, part_columns, parts_by_bin
from foldc.runtime.io.storage.sink import DataSink, MemorySink

Execute = Callable[..., Any]

# A Parquet column whose values repeat less than this gains little from a dictionary, which is slow to build.
_ROWS_FOR_AN_ENTRY = 16


def _copy_options(output: Output, path: str, group_rows: int) -> str:
    format, compression = output.format, compression_of(path)
    if format.written_as == "columns":
        sizes = f"ROW_GROUP_SIZE {group_rows}, DICTIONARY_SIZE_LIMIT {group_rows // _ROWS_FOR_AN_ENTRY}"
        return f"FORMAT parquet, COMPRESSION {compression or format.codec}, {sizes}"
    layout = f"DELIMITER {sql_string(format.delimiter)}" if format.written_as == "fields" else "QUOTE '', ESCAPE ''"
    head = format.header_line(output.columns)
    header = f"HEADER {bool(head)}"
    if head.startswith(BYTE_ORDER_MARK):
        header = f"HEADER false, PREFIX {sql_string(head)}, SUFFIX '\n'"
    return f"FORMAT csv, {header}, {layout}, COMPRESSION {compression or 'none'}"


def _copy_to_file(execute: Execute, output: Output, query: str, path: str, options: str) -> int:
    options += f", PRESERVE_ORDER {output.ordered}, USE_TMP_FILE false"
    rows = int(execute(f"COPY ({query}) TO {sql_string(path)} ({options})")[0][0])
    if not rows and (head := output.format.header_line(output.columns)).startswith(BYTE_ORDER_MARK):
        # The suffix, which ends the last row, would be a blank line.
        with create_text_file(path) as file:
            file.write(head)
    return rows


def _bin_token(output: Output, name: str, text: str) -> str:
    # DuckDB sorts the rows by it, which is far quicker for a value of a fixed size.
    if output.format.written_as != "line" and dict(output.columns)[name].kind in ("int", "date", "bool"):
        return f"result.{sql_name(name)}"
    return bin_token_sql(text, f"strlen({text})", f"sha256({text})")


def _write_bins(
    execute: Execute, output: Output, sink: DataSink, names: str, source: str, bins: list[str], options: str
) -> None:
    """One pass on all cores. DuckDB keeps at most 100 files open."""
    folder = os.path.join(sink.work, "bins")
    tokens = ", ".join(f"{_bin_token(output, name, bin)} AS {bin}" for name, bin in zip(output.bins, bins, strict=True))
    options += f", PARTITION_BY ({', '.join(bins)}), RETURN_FILES"
    copied = execute(f"COPY (SELECT {names}, {tokens} FROM {source}) TO {sql_string(folder)} ({options})")
    sink.rows, files = copied[0]
    sink.add_parts(parts_by_bin(output, folder, sorted(os.path.relpath(file, folder) for file in files)))


def _write_bins_one_by_one(
    execute: Execute, output: Output, sink: DataSink, names: str, source: str, bins: list[str], options: str
) -> None:
    """Materializes the rows bin by bin, each in the order of the query, and copies each range."""
    table, position, keys = '"foldc ordered bins"', '"`position"', ", ".join(bins)
    execute(
        f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT * REPLACE (row_number() OVER () AS {position}) FROM "
        f"(SELECT * FROM (SELECT *, row_number() OVER () AS {position} FROM {source}) ORDER BY {keys}, {position})"
    )
    parts: dict[BinKey, list[str]] = {}
    for first, last, *key in execute(f"SELECT min({position}), max({position}), {keys} FROM {table} GROUP BY {keys}"):
        part = os.path.join(sink.work, str(first))
        rows = f"SELECT {names} FROM {table} WHERE {position} BETWEEN {first} AND {last}"
        sink.rows += _copy_to_file(execute, output, rows, part, options)
        parts[tuple(key)] = [part]
    execute(f"DROP TABLE {table}")
    sink.add_parts(parts)


def _written_values(output: Output, columns: list[str]) -> list[str]:
    if output.format.written_as == "line":
        return columns
    if output.format.written_as == "columns":
        return [sql_name(name) for name, _ in part_columns(output)]
    values = {
        column: output.format.written_text_sql(column) if type.kind == "text" else column
        for column, (_, type) in zip(columns, output.columns, strict=True)
    }
    marked = columns[marked_column(output.columns)]
    others = " AND ".join(f"{column} IS NULL" for column in columns if column != marked) or "true"
    values[marked] = f"coalesce(CAST({values[marked]} AS VARCHAR), CASE WHEN {others} THEN '' END)"
    return [column if value == column else f"{value} AS {column}" for column, value in values.items()]


def write_query(execute: Execute, output: Output, sink: DataSink, sql: str, group_rows: int) -> None:
    """`sql` gives the output's columns (or its whole line) and then the text of each bin column."""
    if isinstance(sink, MemorySink):
        sink.result = execute(sql, as_arrow=sink.as_arrow)
        sink.rows = len(sink.result)
        return
    columns = ["line"] if output.format.written_as == "line" else [sql_name(name) for name, _ in output.columns]
    # No column of a pipeline has a backquote in its name.
    bins = [f'"`{number}"' for number in range(len(output.bins))]
    names = ", ".join(_written_values(output, columns))
    source = f"(\n{sql}\n) AS result({', '.join(columns + bins)})"
    options = _copy_options(output, "" if sink.is_folder else sink.path, group_rows)
    if not sink.is_folder:
        sink.rows = _copy_to_file(execute, output, f"SELECT {names} FROM {source}", sink.path, options)
    elif bins:
        # A partitioned COPY loses the order of its query, and takes a backslash in its path for a slash.
        one_by_one = output.ordered or "\\" in sink.work
        (_write_bins_one_by_one if one_by_one else _write_bins)(execute, output, sink, names, source, bins, options)
    else:
        part = os.path.join(sink.work, "part")
        sink.rows = _copy_to_file(execute, output, f"SELECT {names} FROM {source}", part, options)
        sink.add_parts({(): [part]} if sink.rows else {})
