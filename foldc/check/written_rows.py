"""Checks `rows [...]`, a dataset that is written in place.

It needs no node of its own. A reduce without keys makes one row from an empty input, and that row explodes the records.
"""

from foldc.check.expressions import Expressions
from foldc.check.rows import Rows, unknown_rows
from foldc.check.scope import Scope
from foldc.check.steps import exploded_fields
from foldc.model.formats import Empty
from foldc.model.specs import Input
from foldc.model.types import INT
from foldc.plan.nodes import Map, Reduce, Source
from foldc.plan.steps import Aggregate, Origin
from foldc.syntax import tree


def check_rows(scope: Scope, written: tree.Rows) -> Rows:
    state, records = scope.state, Expressions(scope).settled(written.records)
    if records is None:
        return unknown_rows()
    record = records.type.item
    if not (record and record.fields):
        message = f"`rows` needs a list of records, not {records.type}"
        state.error(written.records.span, message, 'write `rows [{ k: "a", n: 1 }]`, say')
        return unknown_rows()
    rows = Rows()
    for name, type in record.fields:
        scope.add(rows, state.column(name, type), written.span)
    origin = state.origin(None, "rows", written.span)
    start = _one_row(scope, origin)
    steps = exploded_fields(origin, state.column("row", record), records, rows.columns)
    return state.add(Map, origin, (start.node,), rows, steps=tuple(steps), phases=(origin.phase,))


def _one_row(scope: Scope, whole: Origin) -> Rows:
    state = scope.state
    unused, count = state.column("unused", INT), state.column("count", INT)
    spec = Input(state.input_names.claim("_empty"), Empty(), "", ((unused.name, unused.type),))
    origin = state.part_of(whole, "no rows")
    source = state.add(Source, origin, (), Rows(0, [unused]), spec=spec, fields=(unused,))
    origin = state.part_of(whole, "one row")
    aggregates = (Aggregate(origin, count, "count"),)
    return state.add(Reduce, origin, (source.node,), Rows(0, [count]), keys=(), aggregates=aggregates)
