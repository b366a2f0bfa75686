"""Decides how DuckDB can scan each text file, making a plain copy of one that it cannot take as it is."""

from __future__ import annotations

import codecs
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from foldc.model.specs import Input
from foldc.runtime.engines.duckdb.read_survey import (
    LONGEST_NATIVE_LINE,
    WIDEST_QUOTED_FILE,
    json_line_pattern,
    matches_throughout,
    quoted_record_pattern,
    safe_buffer_size,
    shares_start_well,
    survey_bytes,
)
from foldc.runtime.engines.duckdb.read_values import checked_cast, usual_time_format
from foldc.runtime.formats.csv_layout import CsvLayout, find_csv_layout
from foldc.runtime.formats.csv_records import CsvDialect
from foldc.runtime.formats.rows import declared_columns
from foldc.runtime.formats.text import decoded_text, input_lines, open_input_bytes, reading_errors
from foldc.runtime.formats.writing import compression_of


class TextShape(NamedTuple):
    """All that the SQL of a scan depends on. Files of one shape share a scan."""

    # Without its head lines, which DuckDB counts in its own way, as `skip`.
    layout: CsvLayout = CsvLayout("", 0, ())
    skip: int = 0
    quoted: bool = False
    # Whether DuckDB's strict mode, which is faster, can be trusted to refuse ragged rows.
    strict: bool = False
    # DuckDB guesses where records start when it splits a file, which quoted line breaks would mislead.
    parallel: bool = True
    buffer: int = 0
    # For each declared column, the date or timestamp format to try first.
    usual_formats: tuple[str, ...] = ()


class PlainText(NamedTuple):
    """An uncompressed UTF-8 file whose rows follow the text `head`."""

    file: Path
    # As far as the first lines tell it.
    shape: TextShape
    head: str = ""

    def rows_offset(self) -> int:
        return _bom_length(self.file) + len(self.head.encode(errors="surrogateescape"))


def suits_duckdb(spec: Input, file: Path) -> bool:
    """A pipe cannot be read twice, nor a list or record be checked in SQL."""
    marks = (spec.separator or "") + spec.quote
    if not file.is_file() or not marks.isascii() or "\0" in marks or spec.quote == " " or spec.decimal_mark not in ".,":
        return False
    columns = declared_columns(spec)
    if spec.format == "jsonl" and (
        spec.null or spec.decimal_mark != "." or any(name.lower() == "file_index" for name, _ in columns)
    ):
        return False
    return all(type.kind == "text" or checked_cast(spec, type, "field", "attempt", "") for _, type in columns)


def _write_plain_copy(spec: Input, file: Path, head_lines: int, copy: Path) -> None:
    """Writes the file's rows as uncompressed UTF-8, in which a byte that could not be decoded is still invalid."""
    with reading_errors(str(file)):
        text = decoded_text(open_input_bytes(file), spec.encoding)
    with text, open(copy, "w", encoding="utf-8", errors="surrogatepass", newline="") as plain:
        if spec.format != "csv":
            text.reconfigure(newline=None)
        with reading_errors(str(file)):
            chunk = text.readline().removeprefix("\ufeff")
            for _ in range(head_lines):
                chunk = text.readline()
        # DuckDB's CSV reader drops a byte order mark, which must not be one that belongs to the first row.
        plain.write("" if spec.format == "jsonl" else "\ufeff")
        while chunk:
            plain.write(chunk)
            with reading_errors(str(file)):
                chunk = text.read(2**20)


def _bom_length(file: Path) -> int:
    with open(file, "rb") as stream:
        return 3 if stream.read(3) == codecs.BOM_UTF8 else 0


def _is_plain(spec: Input, file: Path) -> bool:
    return not compression_of(str(file)) and codecs.lookup(spec.encoding).name == "utf-8"


def csv_start(spec: Input, file: Path) -> tuple[TextShape, int]:
    """The shape as far as the file's first lines tell it, and the number of lines before its rows."""
    layout, lines = find_csv_layout(spec, str(file), input_lines(file, spec.encoding))
    dialect = CsvDialect(layout.separator, spec.quote)
    records = [fields for _, _, fields in dialect.records(islice(lines, 20)) if fields and len(fields) == layout.width]
    formats = []
    for position, (_, type) in zip(layout.positions, declared_columns(spec), strict=True):
        examples = (dialect.unquote(fields[position]) for fields in records)
        example = next((text for text in examples if text[:1].isdigit()), "")
        formats.append(usual_time_format(type, example) if type.kind in ("date", "timestamp") else "")
    return TextShape(layout._replace(head_lines=0), usual_formats=tuple(formats)), layout.head_lines


def surveyed_csv(spec: Input, plain: PlainText, threads: int) -> TextShape | None:
    """Completes the file's shape."""
    file, shape, head = plain
    separator, width, quote = shape.layout.separator, shape.layout.width, spec.quote.encode()
    start = plain.rows_offset()
    facts = survey_bytes(file, start, quote, threads)
    if not facts.readable:
        return None
    buffer, parallel = safe_buffer_size(file)
    # DuckDB is told that lines end with LF, and then counts CR and LF as a line each.
    shape = shape._replace(skip=head.count("\n") + head.count("\r") - head.endswith("\r\n"), buffer=buffer)
    if not facts.has_quote:
        strict = width > 1 and not facts.has_carriage_return and "\r" not in head
        return shape._replace(
            strict=strict and shares_start_well(file, buffer, separator.encode(), width), parallel=parallel
        )
    for line_breaks in (False, True) if width <= WIDEST_QUOTED_FILE else ():
        if matches_throughout(
            file, start, quote, quoted_record_pattern(separator, spec.quote, width, line_breaks), threads
        ):
            return shape._replace(quoted=True, parallel=parallel and not line_breaks and width > 1)
    return None


def _can_skip_head(head: str, separator: str, quote: str) -> bool:
    """Whether DuckDB finds the end of these lines, whatever it makes of their quotes."""
    if head[-1:] not in "\r\n" or len(head) > LONGEST_NATIVE_LINE // 8:
        return False
    quoted = [piece for piece in re.split(f"[\r\n{re.escape(separator)}]", head) if quote and quote in piece]
    return all(piece.count(quote) == 2 and piece[0] == piece[-1] == quote for piece in quoted)


def plain_text(spec: Input, file: Path, copy: Path) -> PlainText:
    """The file itself if it will do, or else a copy of its rows."""
    shape, head_lines, head = TextShape(CsvLayout("", 1, (0,))), 0, ""
    with reading_errors(str(file)):
        in_place = _is_plain(spec, file) and not (spec.format == "jsonl" and _bom_length(file))
    if spec.format == "csv":
        shape, head_lines = csv_start(spec, file)
        head = "".join(islice(input_lines(file, spec.encoding), head_lines))
        in_place = in_place and _can_skip_head(head, shape.layout.separator, spec.quote)
    if in_place:
        return PlainText(file, shape, head)
    _write_plain_copy(spec, file, head_lines, copy)
    return PlainText(copy, shape)


def _surveyed_lines(spec: Input, file: Path, copy: Path, threads: int) -> tuple[TextShape | None, Path]:
    with reading_errors(str(file)):
        facts = survey_bytes(file, 0, b"", threads)
    # Blank lines are rows here, and DuckDB would see one in each CRLF. A copy has none.
    if facts.has_carriage_return:
        _write_plain_copy(spec, file, 0, copy)
        file, facts = copy, survey_bytes(copy, 0, b"", threads)
    if not facts.readable:
        return None, file
    buffer, parallel = safe_buffer_size(file)
    return TextShape(buffer=buffer, parallel=parallel), file


def _surveyed_jsonl(spec: Input, file: Path, threads: int) -> TextShape | None:
    pattern = json_line_pattern(short_numbers=any(type.kind == "decimal" for _, type in declared_columns(spec)))
    standard = survey_bytes(file, 0, b"", threads).readable and matches_throughout(file, 0, b"", pattern, threads)
    return TextShape() if standard else None


def surveyed_text(spec: Input, plain: PlainText, copy: Path, threads: int) -> tuple[TextShape | None, Path]:
    """How DuckDB's own readers can scan the rows, if they can be trusted to, and in which file."""
    if spec.format == "csv":
        return surveyed_csv(spec, plain, threads), plain.file
    if spec.format == "lines":
        return _surveyed_lines(spec, plain.file, copy, threads)
    if spec.format == "jsonl":
        return _surveyed_jsonl(spec, plain.file, threads), plain.file
    return None, plain.file
