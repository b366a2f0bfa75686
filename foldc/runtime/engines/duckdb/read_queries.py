"""The queries that scan files of one shape. Each gives the declared columns as c0, c1, ... and `file_index`."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from pathlib import Path

from foldc.model.specs import Input
from foldc.runtime.engines.duckdb.read_files import TextShape
from foldc.runtime.engines.duckdb.read_values import checked_cast, checked_value
from foldc.runtime.engines.duckdb.sql_text import sql_name, sql_string
from foldc.runtime.formats.rows import declared_columns

# The text of the error that asks for a scan that looks at every field.
MAYBE_BLANK = "perhaps a blank row"


def scan_mark(number: int) -> str:
    """How the errors of a scan start. It also shows that scan's filter in a profile."""
    return f"unproven scan {number}: "


def _give_up(mark: str) -> str:
    return f"error('{mark}a row needs the exact reader')"


def _marked(truth: str, mark: str) -> str:
    """A truth value that the optimizer cannot see through, and that carries the mark."""
    return f"CASE WHEN random() < 2 THEN {truth} ELSE error('{mark}') END"


def scanned_files(paths: Sequence[Path]) -> str:
    """The first arguments of a read function, which take each path for one file and nothing more."""
    # No pattern matches a backslash, but DuckDB takes one that matches nothing for a plain path.
    patterns = (str(path) if "\\" in path.as_posix() else glob.escape(str(path)) for path in paths)
    return f"[{', '.join(map(sql_string, patterns))}], hive_partitioning = false"


def _read_csv_call(shape: TextShape, paths: Sequence[Path], columns: Sequence[str], options: str) -> str:
    """Outside strict mode, `new_line = '\\n'` ends a line at any CR or LF."""
    types = ", ".join(f"{name}: 'VARCHAR'" for name in columns)
    return (
        f"read_csv({scanned_files(paths)}, columns = {{{types}}}, auto_detect = false, header = false, "
        f"compression = 'none', strict_mode = {shape.strict}, new_line = '\\n', "
        f"buffer_size = {shape.buffer}, max_line_size = {shape.buffer // 4}, parallel = {shape.parallel}, {options})"
    )


def _checked_query(source: str, attempts: list[str], values: list[str], keep: str) -> str:
    """`keep` must name every value that can fail, or DuckDB would drop the unused ones unchecked.

    OFFSET 0 stops later filters from moving ahead of the checks, yet lets unused text columns go.
    """
    with_attempts = f"SELECT {', '.join(['*', *attempts])} FROM ({source})"
    named = ", ".join(f"{value} AS c{number}" for number, value in enumerate(values))
    return f"SELECT * FROM (SELECT *, {named} FROM ({with_attempts})) WHERE {keep} OFFSET 0"


def _typed_values(spec: Input, fields: list[str], formats: Sequence[str], give_up: str) -> tuple[list[str], list[str]]:
    """The attempts at the columns, and their values. A text column's value is its field."""
    attempts, values = [], []
    for number, ((_, type), field) in enumerate(zip(declared_columns(spec), fields, strict=True)):
        cast = checked_cast(spec, type, field, f"a{number}", formats[number] if formats else "")
        attempts += [f"{cast.attempt} AS a{number}"] if cast else []
        values.append(checked_value(spec, cast, field, give_up) if cast else field)
    return attempts, values


def csv_query(spec: Input, shape: TextShape, paths: Sequence[Path], mark: str, thorough: bool) -> str:
    """Unless `thorough`, reads only the fields that are needed, and fails with MAYBE_BLANK if those are empty."""
    shape = shape._replace(strict=shape.strict and not thorough)
    fields = [f"f{position}" for position in range(shape.layout.width)]
    declared = [fields[position] for position in shape.layout.positions]
    attempts, values = _typed_values(spec, declared, shape.usual_formats, _give_up(mark))
    typed = [number for number, value in enumerate(values) if value != declared[number]]
    probed = fields if thorough else [declared[number] for number in typed] or declared[:1] or fields[:1]
    blank = [f"c{number} IS NULL" for number in typed]
    if_blank = _marked("false", mark) if thorough else f"error('{mark}{MAYBE_BLANK}')"
    nulls = ", ".join(map(sql_string, dict.fromkeys(["", *spec.null])))
    options = f"delim = {sql_string(shape.layout.separator)}, skip = {shape.skip}, "
    refusal = ""
    if shape.quoted:
        # The survey has counted the fields.
        quote = sql_string(spec.quote)
        options += f"quote = {quote}, escape = {quote}, nullstr = [{nulls}], allow_quoted_nulls = false"
        blank += [f"{field} IS NULL" for field in probed]
        if thorough and spec.null:  # A row of null spellings looks like one of separators alone.
            if_blank = _give_up(mark)
    else:
        # DuckDB forgives extra fields that are null, so no field may be: none holds a line break.
        options += "quote = '', escape = '', nullstr = chr(10)"
        for number, field in enumerate(declared):
            if number not in typed:
                values[number] = f"CASE WHEN {field} NOT IN ({nulls}) THEN {field} END"
        blank += [f"{field} = ''" if shape.strict else f"coalesce({field}, '') = ''" for field in probed]
        if not shape.strict:
            options += ", null_padding = true"
            blank.append("spare IS NULL")
            refusal = f" WHEN {fields[-1]} IS NULL OR spare IS NOT NULL THEN {_give_up(mark)}"
            fields = [*fields, "spare"]
    keep = f"CASE WHEN {' AND '.join(blank)} THEN {if_blank}{refusal} ELSE true END"
    return _checked_query(
        f"SELECT *, file_index FROM {_read_csv_call(shape, paths, fields, options)}", attempts, values, keep
    )


def scanner_table(number: int) -> str:
    """The name under which a scan by the scanner is registered. No name in a pipeline has a backquote."""
    return f"`scan {number}"


def scanner_query(spec: Input, number: int) -> str:
    """The scanner gives a bool as a byte."""
    bools = [f"c{place}" for place, (_, type) in enumerate(declared_columns(spec)) if type.kind == "bool"]
    replaced = f" REPLACE ({', '.join(f'{name} <> 0 AS {name}' for name in bools)})" if bools else ""
    return f"SELECT *{replaced} FROM {sql_name(scanner_table(number))}"


def lines_query(shape: TextShape, paths: Sequence[Path]) -> str:
    """Nothing is left to check after the survey. LF as the separator lets DuckDB skip ahead the fastest."""
    options = "delim = chr(10), quote = '', escape = '', force_not_null = ['c0']"
    return f"SELECT c0, file_index FROM {_read_csv_call(shape, paths, ['c0'], options)}"


def jsonl_query(spec: Input, paths: Sequence[Path], mark: str) -> str:
    give_up = _give_up(mark)
    types, texts = [], []
    for number, (name, type) in enumerate(declared_columns(spec)):
        # DuckDB respells a number that it reads as text, which matters only where the spelling is kept or parsed.
        spelled = type.kind in ("text", "date", "timestamp")
        types.append(f"{sql_string(name)}: '{'JSON' if spelled else 'VARCHAR'}'")
        text = member = sql_name(name)
        if spelled:
            raw = f"CAST({member} AS VARCHAR)"
            text = (
                f"CASE WHEN starts_with({raw}, '\"') THEN {member} ->> '$' WHEN {member} IS NULL THEN NULL "
                f"WHEN regexp_full_match({raw}, '-?[1-9][0-9]{{0,17}}|true|false') THEN {raw} ELSE {give_up} END"
            )
        texts.append(f"{text} AS f{number}")
    source = (
        f"SELECT {', '.join(texts)}, file_index FROM read_json({scanned_files(paths)}, "
        f"columns = {{{', '.join(types)}}}, format = 'newline_delimited', records = true, "
        "compression = 'uncompressed', case_insensitive_keys = false)"
    )
    attempts, values = _typed_values(spec, [f"f{number}" for number in range(len(texts))], (), give_up)
    used = " AND ".join(f"c{number} IS NULL" for number in range(len(values)))
    return _checked_query(source, attempts, values, f"CASE WHEN {used} THEN {_marked('true', mark)} ELSE true END")
