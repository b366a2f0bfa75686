"""Picks the format of some data files, and spells what was found as a pipeline."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from foldc.check.options import read_options
from foldc.model.declarations import written_name, written_type
from foldc.model.errors import JobError, UsageError
from foldc.model.formats import Format
from foldc.model.path_templates import literal_template
from foldc.model.specs import Input
from foldc.model.wording import shown_path
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.json import JsonLines
from foldc.runtime.io.formats.lines import Lines
from foldc.runtime.io.formats.parquet import Parquet
from foldc.runtime.io.formats.records import TextFormat
from foldc.runtime.io.formats.rejects import check_reject_count
from foldc.runtime.io.formats.streams import PARQUET_SIGNATURE, input_compression, reading_errors, signed_as
from foldc.runtime.io.storage.files import InputFile
from foldc.syntax.format import format_source
from foldc.tools.init.folders import declare_partitions
from foldc.tools.init.guesses import Starter, check_encoding, string_literal
from foldc.tools.init.nested import json_starter, parquet_starter
from foldc.tools.init.shapes import is_table
from foldc.tools.init.tables import csv_starter

_PARQUET_SUFFIXES = (".parquet", ".pq")


def data_name(path: str) -> PurePosixPath:
    """The file's name without the suffix of its compression."""
    file = PurePosixPath(path)
    return PurePosixPath(file.stem if input_compression(path) else file.name)


def _kind_of(file: InputFile, encoding: str) -> tuple[Format, bool]:
    """The format by the file's name and start, and whether it may yet turn out to hold plain lines."""
    with reading_errors(shown_path(file.path)), file.open() as stream:
        head = stream.read(10)
    signed, is_parquet = signed_as(head), head.startswith(PARQUET_SIGNATURE)
    suffix = data_name(file.path).suffix.lower()
    if is_parquet or suffix in _PARQUET_SUFFIXES:
        return Parquet(), False
    options = {
        "encoding": encoding,
        "compression": None if signed == input_compression(file.path) else signed or "none",
    }
    with Lines(**options).open_text(file) as text:
        start = text.read(4096).lstrip("\ufeff \t\r\n")
    # Which of the two kinds of JSON it is shows when all the files are read.
    is_json = re.match(r'\[\s*\{\s*"', start) or (suffix not in (".log", ".txt") and re.match(r'\{\s*"', start))
    if is_json or suffix in (".json", ".jsonl", ".ndjson"):
        return JsonLines(**options), False
    return Lines(**options) if suffix == ".log" else Csv(**options), suffix == ".txt"


def _starter(
    format: Format, may_be_lines: bool, files: Sequence[InputFile], header: bool | None, at: str | None
) -> Starter:
    if isinstance(format, JsonLines):
        return json_starter(format, files, at)
    if at is not None:
        raise UsageError(f"--at is for JSON, which {shown_path(files[0].path)} is not")
    if isinstance(format, Csv) and (not may_be_lines or header is not None or is_table(format, files[0])):
        return csv_starter(format, files, header)
    if not isinstance(format, TextFormat):
        return parquet_starter(files)
    for file in files:
        for number, line in enumerate(format.lines(file), 1):
            check_encoding(file.path, number, line, format.encoding)
    return Starter(Input("", Lines(**vars(format)), "", Lines().own_columns))


def describe_files(
    files: Sequence[InputFile],
    folder: str = "",
    encoding: str = "utf-8",
    header: bool | None = None,
    at: str | None = None,
) -> Starter:
    """`header` says whether CSV files have one, and `at` where JSON has its rows. None leaves either to the data.

    The `column=value` folders below `folder`, if it is given, become columns.
    """
    # Text files of no bytes say nothing about the format.
    files = [file for file in files if file.size or data_name(file.path).suffix.lower() in _PARQUET_SUFFIXES] or files
    kinds = {_kind_of(file, encoding): file for file in reversed(files)}
    if len(kinds) > 1:
        one, other, *_ = (shown_path(file.path) for file in kinds.values())
        raise JobError(f"{one} and {other} are not of one format; choose among them with a glob, such as '*.csv'")
    [(format, may_be_lines)] = kinds
    starter = _starter(format, may_be_lines, files, header, at)
    if not starter.spec.declared:
        raise JobError(f"{shown_path(files[0].path)} has no column that a pipeline could declare")
    if folder:
        declare_partitions(starter, folder, files)
    if starter.bad_rows:
        _set_bad_rows_aside(starter)
    return starter


def _set_bad_rows_aside(starter: Starter) -> None:
    starter.set(rejects="{out}/rejects.csv")
    rows = f"{starter.bad_rows:,}, the first on {starter.first_bad_row}"
    starter.notes.append(f"Rows that cannot be read ({rows}) go to the rejects file.")
    try:
        check_reject_count(starter.spec, starter.good_rows, starter.bad_rows, None)
    except JobError:
        starter.notes.append("They are most of the rows, so the run will fail until the options fit the file.")


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return string_literal(value) if isinstance(value, str) else str(value).lower()


def _declarations(spec: Input) -> Iterator[str]:
    for column in spec.columns:
        if column is None:
            yield "_"
        elif column not in spec.format.own_columns:
            name, type = column
            origin = " from folder" if name in spec.from_folder else " = null" if name in dict(spec.defaults) else ""
            written = "json" if name in spec.format.json_columns else written_type(type, (name,), spec.optional_fields)
            yield f"{written_name(name)}: {written}{origin}"


def _is_implied(format: Format, option: str) -> bool:
    """Whether the other options give it its value, as `escape = "postgres"` does for several."""
    others = {name: value for name, value in vars(format).items() if name != option}
    return option in vars(format) and type(format)(**others) == format


def read_text(spec: Input, path: str) -> str:
    """The `read` of these columns from `path`."""
    templates = {name: literal_template(text) for name, text in spec.format.templates.items()}
    given = {**vars(spec.format), **templates, "rejects": spec.rejects}
    arguments = [string_literal(literal_template(path))]
    options = [name for name in read_options(type(spec.format)) if given.get(name) is not None]
    arguments += [f"{name} = {_literal(given[name])}" for name in options if not _is_implied(spec.format, name)]
    fields = ", ".join(_declarations(spec))
    return f"read {spec.format.name}({', '.join(arguments)}) " + (f"{{ {fields} }}" if fields else "")


def pipeline_text(starter: Starter, path: str) -> str:
    """A pipeline that reads `path`, which is relative to it, and writes the rows again."""
    result = "result.csv" if Path(path).name != "result.csv" else "copy.csv"
    lines = [
        'param out: path = "out"',
        "",
        *(f"# {note}" for note in starter.notes),
        f"rows = {read_text(starter.spec, path)}",
        "",
        "# Add phases before the write, such as `-> map { filter ... }` or `-> reduce by ... { n = count() }`.",
        f'rows -> write csv("{{out}}/{result}")',
    ]
    return format_source("\n".join(lines) + "\n", "the new pipeline")
