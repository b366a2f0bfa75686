"""Picks the format of a data file, and spells what was found as a pipeline."""

from __future__ import annotations

import re
from pathlib import Path

from foldc.model.errors import JobError
from foldc.model.types import (
    Type,
    record_type,
)
from foldc.runtime.formats.text import input_lines
from foldc.runtime.formats.writing import compression_of
from foldc.starter.guesses import Starter, check_encoding, string_literal
from foldc.starter.nested import jsonl_starter, parquet_starter
from foldc.starter.tables import csv_starter, is_table
from foldc.syntax.format import format_source

FORMATS = {".parquet": "parquet", ".pq": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


def data_name(file: Path) -> Path:
    """The file's name without the suffix of its compression."""
    return Path(file.stem if compression_of(str(file)) else file.name)


def describe_file(file: Path, encoding: str = "utf-8", header: bool | None = None) -> Starter:
    """`header` says whether a CSV file has one; None leaves it to the look of the first row."""
    suffix = data_name(file).suffix.lower()
    format = FORMATS.get(suffix, "csv")
    if format == "parquet":
        starter = parquet_starter(file)
    elif format == "jsonl":
        starter = jsonl_starter(file, encoding)
    elif suffix == ".log" or (suffix == ".txt" and header is None and not is_table(file, encoding)):
        starter = Starter("lines")
        for number, line in enumerate(input_lines(file, encoding), 1):
            check_encoding(file, number, line, encoding)
    else:
        starter = csv_starter(file, encoding, header)
    if starter.format != "lines" and not starter.columns:
        raise JobError(f"{file} has no column that a pipeline could declare")
    if encoding != "utf-8" and starter.format != "parquet":
        starter.options["encoding"] = string_literal(encoding)
    if starter.bad_lines:
        starter.options["rejects"] = string_literal("{out}/rejects.csv")
        starter.notes.append(
            f"Rows that cannot be read ({starter.bad_lines}, the first on line {starter.first_bad_line}) "
            "go to the rejects file."
        )
    return starter


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) else "`" + name.replace("`", "``") + "`"


def _type_text(type: Type) -> str:
    if type.kind == "record":
        return "{ " + ", ".join(f"{_name(name)}: {_type_text(of)}" for name, of in type.fields) + " }"
    return f"list<{_type_text(type.item)}>" if type.item else str(type)


def pipeline_text(starter: Starter, path: str) -> str:
    """A pipeline that reads `path`, which is relative to it, and writes the rows again."""
    template = path.replace("{", "{{").replace("}", "}}")
    arguments = ", ".join([string_literal(template), *(f"{name} = {value}" for name, value in starter.options.items())])
    fields = _type_text(record_type(*starter.columns)) if starter.columns else ""
    result = "result.csv" if Path(path).name != "result.csv" else "copy.csv"
    lines = [
        'param out: path = "out"',
        "",
        *(f"# {note}" for note in starter.notes),
        f"rows = read {starter.format}({arguments}) {fields}",
        "",
        "# Add phases before the write, such as `-> map { filter ... }` or `-> reduce by ... { n = count() }`.",
        f'rows -> write csv("{{out}}/{result}")',
    ]
    return format_source("\n".join(lines) + "\n", "the new pipeline")
