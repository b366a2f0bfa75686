"""Applies what the SQL declares of a table's files to the `read` of them: options, and columns with their types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from foldc.model.specs import Input
from foldc.model.types import TEXT
from foldc.model.wording import counted, shown_path
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.storage.files import InputFile
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.tables.declarations import Declaration

HIVE_SEPARATOR = "\x01"
_CSV_OPTIONS = {
    **dict.fromkeys(["sep", "delim", "delimiter"], "separator"),
    **dict.fromkeys(["nullvalue", "nullstr"], "null"),
    **{name: name for name in ("quote", "escape", "footer")},
}
# What they ask for is found from the data.
_DETECTED = ("header", "inferschema", "auto_detect", "hive_partitioning", "union_by_name", "compression", "sample_size")


def declared_options(node: exp.Expr, declaration: Declaration, spec: Input) -> dict[str, Any]:
    """Those that the SQL gives, as the pipeline spells them."""
    options: dict[str, Any] = {}
    for name, value in declaration.options.items():
        if name in _CSV_OPTIONS and isinstance(spec.format, Csv):
            option = _CSV_OPTIONS[name]
            given = (value,) if option == "null" else int(value) if option == "footer" and value.isdigit() else value
            options[option] = "\t" if given == "\\t" else given
        elif name not in _DETECTED:
            raise Refusal(node, f"the option `{name}` is not supported", "leave it out, and edit the pipeline's `read`")
    # To DuckDB and Spark, that is a doubled quote.
    return options | ({"escape": None} if options.get("escape") == '"' else {})


def _columns_of(declaration: Declaration, spec: Input) -> Input:
    columns = tuple((column.name, column.type or TEXT) for column in declaration.columns)
    return spec._replace(columns=columns, from_folder=tuple(declaration.partitions), defaults=())


def hive_text(node: exp.Expr, files: Sequence[InputFile], declaration: Declaration, encoding: str) -> Input:
    r"""PostgreSQL's text format is Hive's too, but for escapes: no quotes, `\N` for null, and empty texts."""
    options = declaration.options
    if any(column.type and column.type.kind in ("list", "record") for column in declaration.columns):
        raise Refusal(node, "Hive's text for arrays and structs cannot be read", "store the table as Parquet or JSON")
    counts = {name: int(options[name]) for name in ("skip", "footer") if options.get(name, "").isdigit()}
    null = options.get("nullvalue", "\\N")
    format = Csv(header=False, separator=options.get("sep", HIVE_SEPARATOR), encoding=encoding, **counts)
    if null == "" and "escape" not in options:
        format = format.replace(quote="")
    else:
        for file in () if options.get("escape") == "\\" else files:
            if any("\\" in line.replace("\\N", "") for line in format.lines(file)):
                message = f"{shown_path(file.path)} has backslashes, which would be read as escapes"
                raise Refusal(node, message, "add NULL DEFINED AS '' if its empty fields are nulls")
        format = format.replace(escape="postgres", null=() if null == "\\N" else (null,))
    return _columns_of(declaration, Input("", format, "", ()))


def with_declared_columns(node: exp.Expr, found: Input, declaration: Declaration) -> Input:
    """They are matched by name, or else in CSV by position."""
    held = {name.casefold(): name for name, _ in found.declared}
    lacking = [column.name for column in declaration.columns if column.name.casefold() not in held]
    spec = _columns_of(declaration, found)
    spelt = {column.name: held.get(column.name.casefold(), column.name) for column in declaration.columns}
    from_folder = tuple(name for name in spelt if spelt[name] in found.from_folder)
    spec = spec._replace(from_folder=from_folder)
    if spec.format.holds_json:
        columns = tuple((spelt[name], type) for name, type in spec.declared)
        defaults = (*found.defaults, *((name, None) for name in lacking))
        return found._replace(columns=columns, defaults=defaults, format=found.format.replace(json_columns=()))
    if not lacking:
        return spec._replace(defaults=tuple((name, None) for name in spelt if spelt[name] in dict(found.defaults)))
    own, theirs = ([column[0].casefold() for column in filter(None, each.file_columns)] for each in (spec, found))
    is_misplaced = any(name in theirs and theirs.index(name) != index for index, name in enumerate(own))
    if not isinstance(spec.format, Csv) or len(own) != len(theirs) or is_misplaced:
        hint = f"it has {counted(len(theirs), 'column')}: {', '.join(theirs)}"
        raise Refusal(node, f"the table's data has no column `{lacking[0]}`", hint)
    # A first row of texts alone is taken for a header for want of evidence.
    is_evident = "header" in declaration.options or {*own} & {*theirs} or any(type != TEXT for _, type in spec.declared)
    return spec._replace(format=spec.format.replace(header=False, skip=int(bool(spec.format.header and is_evident))))
