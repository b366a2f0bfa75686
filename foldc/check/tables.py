"""Checks what a write to a table says of the old rows, and lowers `merge on` to an assertion and a map."""

from collections.abc import Mapping
from typing import Any

from foldc.check.assertions import assert_merge_keys
from foldc.check.expressions import Expressions
from foldc.check.options import option_span
from foldc.check.rows import Rows
from foldc.check.scope import Scope
from foldc.functions.site import is_nested
from foldc.model.formats import Format
from foldc.model.specs import Merge
from foldc.model.types import BOOL
from foldc.plan.expressions import Literal, columns_in
from foldc.plan.nodes import Map
from foldc.plan.operations import apply
from foldc.plan.steps import Compute
from foldc.runtime.io.tables.protocol import TableFormat
from foldc.syntax import tree


def check_table_write(
    scope: Scope, rows: Rows, sink: tree.Sink, format: Format, options: Mapping[str, Any]
) -> tuple[Rows, Merge | None]:
    state = scope.state
    if not isinstance(format, TableFormat):
        if sink.merge and format.has_path:
            hint = "write to `delta`, `iceberg`, `postgres` or `sqlite`"
            state.error(sink.merge.span, f"`merge on` needs a table, and `{format.name}` writes files", hint)
        return rows, None
    given = {name: option_span(sink.arguments, name) for name in ("replace", "append") if options.get(name)}
    given |= {"merge on": sink.merge.span} if sink.merge else {}
    if len(given) > 1:
        first, second, *_ = given
        state.error(given[second], f"`{first}` and `{second}` both say what becomes of the old rows", "keep one")
    if options.get("replace") == "bins" and not sink.bins:
        state.error(given["replace"], '`replace = "bins"` needs `bin by`', 'for all the rows, write replace = "all"')
    given |= {"bin by": sink.bins[0].span} if sink.bins else {}
    for clause in (clause for clause in given if clause in format.refused_clauses):
        state.error(given[clause], f"`{format.name}` has no `{clause}`", format.refused_clauses[clause])
    return _check_merge(scope, rows, sink, sink.merge) if sink.merge else (rows, None)


def _check_merge(scope: Scope, rows: Rows, sink: tree.Sink, merge: tree.Merge) -> tuple[Rows, Merge]:
    state, keys = scope.state, scope.columns(rows, merge.keys)
    for name, key in zip(merge.keys, keys, strict=False):
        if is_nested(key.type):
            state.error(name.span, f"`{key.name}` is {key.type}, which cannot be the key of a merge")
    if sink.order:
        hint = "to keep one row for each key, use `window by KEY order by ... { take 1 }` first"
        state.error(sink.order[0].span, "a merge takes its rows in no order", hint)
    assert_merge_keys(scope, rows, merge, keys)
    spec = Merge(tuple(key.name for key in keys))
    if not (merge.deletion and (condition := Expressions(scope, rows).of_type(merge.deletion, BOOL, "`delete when`"))):
        return rows, spec
    flag_name = "_delete"
    while rows.get_any_case(flag_name):
        flag_name += "_"
    origin, flag = state.origin(None, "delete when", merge.deletion.span), state.column(flag_name, BOOL)
    step, flagged = Compute(origin, flag, apply("coalesce", [condition, Literal(False, BOOL)])), rows.copy()
    flagged.put(flag)
    read = tuple(column.name for column in columns_in(condition) if column not in keys)
    flagged = state.add(Map, origin, (rows.node,), flagged, steps=(step,), phases=(origin.phase,))
    return flagged, spec._replace(delete_column=flag_name, condition_columns=read)
