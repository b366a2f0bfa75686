"""Copies a CSV file without its bad rows, so that a few of them do not cost DuckDB the rest.

Only rows that fail a quick pattern go through the exact reader. The pattern may let a bad row by,
since the copy is scanned with all the usual checks.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from foldc.model.specs import Input
from foldc.model.text_values import time_format_grammar
from foldc.model.types import Type
from foldc.runtime.engines.duckdb.read_survey import WIDEST_QUOTED_FILE, block_matcher, byte_pattern
from foldc.runtime.formats.csv_layout import CsvLayout, find_csv_layout
from foldc.runtime.formats.csv_records import line_count
from foldc.runtime.formats.csv_rows import CsvRowReader
from foldc.runtime.formats.rejects import Reject
from foldc.runtime.formats.rows import declared_columns
from foldc.runtime.formats.text import input_lines, is_decoded

SIFTED_BLOCK_LINES = 256
LIKELY_DAY = r"[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30))"
LIKELY_CLOCK = r"[ T](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?(?:Z|[+-]0[0-9]:?[03]0)?"


def _likely_value(spec: Input, type: Type) -> str:
    mark = byte_pattern(spec.decimal_mark)
    if type.kind in ("date", "timestamp"):
        format = spec.time_format(type)
        if format and format.isascii():
            return f"(?i:{time_format_grammar(format)[0]})"
        return LIKELY_DAY + (LIKELY_CLOCK if type.kind == "timestamp" else "")
    if type.kind == "decimal":
        whole = f"[0-9]{{1,{type.precision - type.scale}}}" if type.precision > type.scale else "0"
        return f"-?{whole}" + (f"(?:{mark}[0-9]{{1,{type.scale}}})?" if type.scale else "")
    if type.kind == "bool":
        return "(?i:true|false|yes|no|[tfyn01])"
    return "-?[0-9]{1,18}" + (f"(?:{mark}[0-9]+)?" if type.kind == "float" else "")


def _likely_row(spec: Input, layout: CsvLayout) -> str:
    """Matches only a whole record on one line, with its ending."""
    s, q = byte_pattern(layout.separator), byte_pattern(spec.quote or "\n")
    quoted = rf"{q}[^{q}\r\n]*+{q}(?:{q}[^{q}\r\n]*+{q})*+|" if spec.quote else ""
    fields = [rf"(?:{quoted}[^{q}{s}\r\n]*+)"] * layout.width
    nulls = "".join(f"|{word}" for word in spec.null if re.fullmatch("[A-Za-z0-9/-]+", word))
    for position, (_, type) in zip(layout.positions, declared_columns(spec), strict=True):
        if type.kind != "text":
            value = f"(?:{_likely_value(spec, type)}{nulls})?"
            fields[position] = f"(?:{value}|{q}{value}{q})" if spec.quote else value
    return s.join(fields) + r"(?:\r\n?|\n)"


def can_sift(spec: Input) -> bool:
    """A format with a quote or line break in it could make the pattern misjudge where a record ends."""
    formats = (spec.date_format or "") + (spec.timestamp_format or "")
    return spec.quote in ("", '"', "'") and not re.search("[\"'\r\n]", formats)


def sift_csv(spec: Input, file: Path, reject: Reject, copy: Path) -> bool:
    """Writes the rows after the header that are not known to be bad or blank. False if that would be all of them."""
    layout, lines = find_csv_layout(spec, str(file), input_lines(file, spec.encoding))
    if layout.width > WIDEST_QUOTED_FILE:
        return False
    reader, row = CsvRowReader(spec, layout), _likely_row(spec, layout)
    block_is_likely, line_is_likely = block_matcher(f"(?:{row})*+", large=True), re.compile(row).fullmatch
    pending: deque[str] = deque()

    def ahead() -> Iterator[str]:
        yield from pending
        for line in lines:
            pending.append(line)
            yield line

    number, dropped = layout.head_lines + 1, False
    with open(copy, "w", encoding="utf-8", newline="") as kept:
        kept.write("\ufeff")
        while block := list(islice(lines, SIFTED_BLOCK_LINES)):
            text = "".join(block)
            if is_decoded(text) and block_is_likely(text.encode()):
                kept.write(text)
                number += len(block)
                continue
            pending.extend(block)
            while pending:
                if line_is_likely(pending[0]) and is_decoded(pending[0]):
                    kept.write(pending.popleft())
                    number += 1
                    continue
                _, text, _ = next(reader.dialect.records(ahead()))
                record = [pending.popleft() for _ in range(line_count(text))]
                if list(reader.rows(str(file), record, reject, number)):
                    kept.writelines(record)
                else:
                    dropped = True
                number += len(record)
    return dropped
