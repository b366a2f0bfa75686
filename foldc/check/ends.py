"""The two ends of a chain: reads and outputs."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from foldc.check.columns import DeclaredColumns
from foldc.check.expressions import Expressions
from foldc.check.lines import as_lines
from foldc.check.options import (
    COLUMN_OPTIONS,
    check_arguments,
    option_span,
    read_options,
    refuse_conflicts,
    write_options,
)
from foldc.check.orders import check_offset, check_order
from foldc.check.rows import Rows
from foldc.check.scope import Scope
from foldc.check.tables import check_table_write
from foldc.check.templates import identifier, stem_of
from foldc.model.formats import Format
from foldc.model.specs import Input, Output
from foldc.model.types import TEXT
from foldc.plan.nodes import Map, Sink, Source
from foldc.plan.steps import Origin
from foldc.runtime.io.formats.csv import Csv, Print
from foldc.runtime.io.formats.lines import Lines
from foldc.runtime.io.registry import READ_FORMATS, WRITE_FORMATS
from foldc.runtime.io.tables.protocol import TableFormat
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest


def _format_named(scope: Scope, name: tree.Name, formats: Mapping[str, type[Format]]) -> type[Format] | None:
    if name.text not in formats:
        scope.state.error(name.span, f"no format `{name.text}`", suggest(name.text, formats, "formats"))
    return formats.get(name.text)


def _own(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}


def _stem(format: Format, path: str) -> str:
    return identifier(format.table_name(path)) if isinstance(format, TableFormat) else stem_of(path)


def _input_name(scope: Scope, chain: tree.Chain, stem: str) -> str:
    """The dataset's name if the dataset is just this read, and otherwise the file's."""
    own = identifier(chain.name.text) if chain.name else ""
    if own and not (chain.phases and stem):
        return own
    is_taken = stem.lower() != own.lower() and stem.lower() in scope.state.dataset_names
    return f"{stem}_file" if is_taken else stem or "input"


def check_read(scope: Scope, read: tree.Read, chain: tree.Chain) -> Rows:
    state, rows = scope.state, Rows()
    # The columns of an unknown format are checked as leniently as any format would.
    format: Format = Csv(header=False)
    options: dict[str, Any] = {"source": None}
    path = ""
    if known := _format_named(scope, read.format, READ_FORMATS):
        path, options = check_arguments(scope, read, known, read_options(known))
        format = known(**_own(options, known.read_options))
    declared = DeclaredColumns(scope, read, rows, format)
    if known:
        declared.require_some()
    refuse_conflicts(scope, read.arguments, format.conflicts(options, [column.type for column in rows.columns]))
    if "max_rejects" in options and "rejects" not in options:
        hint = 'name the file that takes the bad rows: rejects = "PATH"'
        state.error(read.arguments[-1].span, "`max_rejects` needs `rejects`", hint)
    if options.get("source_path"):
        declared.add_from_path(options["source_path"], option_span(read.arguments, "source_path"))
    if options.get("source"):
        scope.add(rows, state.column(options["source"], TEXT), option_span(read.arguments, "source"))
    rows.complete &= all(options.get(name, "") is not None for name in COLUMN_OPTIONS)
    name = state.input_names.claim(_input_name(scope, chain, _stem(format, path)))
    spec = declared.into(Input(name, format, path, (), **_own(options, Input._fields)))
    # A phase that the user named keeps its name, whatever the inputs are called.
    phase = state.phase_names.claim(f"read {name}" if name in state.written_names else name)
    source = state.add(Source, Origin(phase, read.span), (), rows, spec=spec, fields=rows.columns)
    state.named[phase] = source.node
    return source


def _bins(scope: Scope, rows: Rows, sink: tree.Sink, format: Format, path: str) -> Rows:
    state, span = scope.state, sink.bins[0].span
    for name, column in zip(sink.bins, scope.columns(rows, sink.bins), strict=False):
        if column.type.kind in ("list", "record"):
            state.error(name.span, f"`{column.name}` is {column.type}, which cannot name a folder")
    if sink.format is None:
        state.error(span, "`print` has no bins", "use `order by`")
    elif format.has_path and os.path.splitext(path)[1]:
        hint = "drop the extension, or end the path with /"
        state.error(span, "a path with an extension is one file, which cannot hold bins", hint)
    origin = Origin(state.phase_names.claim("bin by " + ", ".join(name.text for name in sink.bins)), sink.span)
    return state.add(Map, origin, (rows.node,), rows, steps=(), phases=(origin.phase,))


def check_sink(scope: Scope, rows: Rows, sink: tree.Sink) -> None:
    state = scope.state
    format: Format = Print()
    options: dict[str, Any] = {}
    path = ""
    if sink.format and (known := _format_named(scope, sink.format, WRITE_FORMATS)):
        path, options = check_arguments(scope, sink, known, write_options(known))
        format = known(**_own(options, known.write_options))
        refuse_conflicts(scope, sink.arguments, known.conflicts(options, ()))
    if rows.complete and not rows.columns:
        state.error(sink.span, "no column is left to write")
    rows, merge = check_table_write(scope, rows, sink, format, options)
    if sink.bins:
        rows = _bins(scope, rows, sink, format, path)
    elif not format.is_table:
        for option in (option for option in ("replace", "add_columns") if option in options):
            state.error(
                option_span(sink.arguments, option), f"`{option}` needs `bin by`", "a rerun replaces this output"
            )
    rows, order = check_order(scope, rows, sink.order, rows.left_out)
    limit = sink.limit and Expressions(scope).row_count(sink.limit, "limit")
    if sink.limit and not sink.order:
        state.error(sink.limit.span, "`limit` needs `order by`", "without an order, each run could keep other rows")
    if sink.offset and not sink.limit:
        hint = "to keep all the later rows, use a window with `filter row_number() > N`"
        state.error(sink.offset.span, "`offset` needs `limit`", hint)
    name = state.output_names.claim((_stem(format, path) or "output") if sink.format else "print")
    if isinstance(format, Lines):
        rows, order = as_lines(scope, rows, sink, order, name)
    if sink.offset and limit:
        rows = check_offset(scope, rows, order, limit, sink.offset)
    columns = tuple((column.name, column.type) for column in rows.columns)
    bins = tuple(name.text for name in sink.bins)
    spec = Output(name, format, path, columns, bins, bool(order), merge=merge, **_own(options, Output._fields))
    origin = Origin(state.phase_names.claim(f"write {name}" if sink.format else "print"), sink.span)
    state.add(Sink, origin, (rows.node,), rows, spec=spec, order=order, limit=limit)
