"""The outputs of queries, of COPY and of stored tables."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from sqlglot import exp

from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Query, Relation, Write
from foldc.tools.importer.tables.catalog import Catalog, CatalogEntry
from foldc.tools.importer.tables.declarations import option_text
from foldc.tools.importer.tables.history import TableName
from foldc.tools.importer.terms import SortTerm, columns_in, reference
from foldc.tools.importer.writing.names import free_name, plain_word

_FORMATS = {"csv": "csv", "tsv": "csv", "json": "jsonl", "jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}
_ALL_ROWS = 2**62
# They decide how a file is packed or replaced, and none of its rows.
_IGNORED_COPY_OPTIONS = ("compression", "codec", "row_group_size", "overwrite", "overwrite_or_ignore")


class Output(NamedTuple):
    """A write, and the SQL that gives its rows."""

    write: Write
    query: exp.Expr
    # How many events of the catalog's history come before it.
    position: int
    # The query as it was written, if it stands alone.
    text: str = ""


def all_outputs(catalog: Catalog, stated: Sequence[Output], tables: Sequence[TableName]) -> list[Output]:
    """Those that a script's statements gave and those of these tables, each with a path of its own.

    With none of either, the result is the last table or view.
    """
    if not stated and not tables:
        stated = [_final_rows(catalog, name) for name in list(catalog.written_tables())[-1:]]
    taken = [output.write.path.partition(".")[0] for output in stated]

    def claim(*stems: str) -> str:
        taken.append(free_name(taken, *map(plain_word, stems)))
        return taken[-1]

    queries = [output.write for output in stated if not output.write.path]
    stems = {write: "result" if write is queries[-1] else f"query_{number}" for number, write in enumerate(queries, 1)}
    named = {write: replace(write, path=f"{claim(stem)}.csv") for write, stem in stems.items()}
    outputs = [output._replace(write=named.get(output.write, output.write)) for output in stated]
    for name in tables:
        output, table = _final_rows(catalog, name), catalog.written_tables()[name]
        outputs.append(output._replace(write=_table_output(claim(name.name, str(name)), table, *output.write.inputs)))
    # A file that is copied to twice holds the later rows.
    return sorted({output.write.path: output for output in outputs}.values(), key=lambda output: output.position)


def _final_rows(catalog: Catalog, name: TableName) -> Output:
    query = exp.select("*").from_(name.node())
    rows = catalog.rows_of(query, name)
    write = query_output(Query(rows, rows.columns, catalog.orders.get(rows, ())), ())
    return Output(write, query, len(catalog.history))


def query_output(query: Query, comments: tuple[str, ...]) -> Write:
    """It has no path yet."""
    order = tuple(key for key in query.order if columns_in(key.value))
    limit = _ALL_ROWS if query.offset and query.limit is None else query.limit
    if limit is not None and not order:
        # SQL may keep any rows, but a pipeline keeps the same ones on each run.
        order = (SortTerm(reference(query.columns[0])),)
    return Write((query.relation,), query.columns, "", order=order, limit=limit, offset=query.offset, comments=comments)


def _table_output(stem: str, table: CatalogEntry, rows: Relation) -> Write:
    declaration = table.declaration
    format = _FORMATS.get(declaration.format, "csv" if declaration.format == "textfile" else "parquet")
    columns = {column.name.lower(): column for column in rows.columns}
    if not (bins := tuple(columns[name.lower()] for name in declaration.partitions)):
        return Write((rows,), rows.columns, f"{stem}.{format}", format)
    # Otherwise the output holds the whole table.
    adds_partitions = not (table.is_fresh or table.has_files)
    return Write((rows,), rows.columns, stem, format, {"replace": "bins" if adds_partitions else "all"}, bins)


def copy_output(copy: exp.Copy, write: Write, dialect: str) -> Write:
    """The file keeps its name, and goes into the folder of outputs."""
    refuse_other_parts(copy, "this", "files", "params", "credentials")
    file = [*copy.args.get("files", ()), copy][0]
    name = re.sub(r"[^\w.-]+", "_", PurePosixPath(file.name).name).strip(".")
    if not name or not file.is_string:
        raise Refusal(file, "COPY needs the name of a file", "write the query alone, for a result.csv")
    suffixes = [suffix[1:] for suffix in PurePosixPath(name).suffixes if suffix[1:] in _FORMATS]
    given = {"format": "text"} if dialect == "postgres" else {"format": [*suffixes, "csv"][0], "header": "true"}
    given |= {"delimiter": "\t"} if "tsv" in suffixes else {}
    bins: list[str] = []
    for parameter in copy.args.get("params") or ():
        option, value = parameter.name.lower(), parameter.expression
        if option == "csv":
            given |= {"format": "csv"} | ({value.name.lower(): "true"} if value else {})
        elif option == "partition_by" and value:
            names = [each.name.lower() for each in value.find_all(exp.Identifier, bfs=False)]
            bins = list(dict.fromkeys(names or [value.name.lower()]))
        elif option not in _IGNORED_COPY_OPTIONS:
            given["delimiter" if option in ("sep", "delim") else option] = option_text(value).replace("\\t", "\t")
    format = _FORMATS.get(given.pop("format").lower())
    has_header, separator = given.pop("header", "false").lower() in ("true", "1", "on"), given.pop("delimiter", ",")
    columns = {column.name.lower(): column for column in write.columns}
    if given or not format or len(separator) != 1 or not columns.keys() >= set(bins):
        hint = "it may have FORMAT csv, json or parquet, HEADER, DELIMITER, and PARTITION_BY some of its columns"
        raise Refusal(file, "this COPY has options that are not supported", hint)
    if bins and not columns_in(*(key.value for key in write.order)).keys() <= set(write.columns):
        raise Refusal(file, "partitions can be sorted only by their own columns", "select what the query orders by")
    options: dict[str, str | bool] = {"replace": "all"} if bins else {}
    if format == "csv":
        options |= ({} if has_header else {"header": False}) | ({} if separator == "," else {"separator": separator})
    path = name.replace(".", "_") if bins else name if "." in name else f"{name}.{format}"
    return replace(write, path=path, format=format, options=options, bins=tuple(columns[name] for name in bins))
