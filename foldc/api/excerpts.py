"""The plans behind `--show` and `--sample`, which print rows and write nothing."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, takewhile

from foldc.check import Checked
from foldc.check.builder import completed
from foldc.model.errors import UsageError
from foldc.model.specs import Output
from foldc.model.types import INT
from foldc.plan.expressions import Literal, Ref, SortKey, columns_in
from foldc.plan.nodes import Node, Plan, Sink, Window
from foldc.plan.orders import ascending
from foldc.plan.steps import Take
from foldc.runtime.io.formats.csv import Print
from foldc.syntax.suggestions import suggest

_MOST_ROWS = 2**62


def printing(checked: Checked, name: str, limit: int | None = None) -> Plan:
    """A plan that only prints the rows of a dataset, phase or output, in an order that every run repeats."""
    outputs = {sink.spec.name: sink.id for sink in checked.plan.sinks}
    if (id := (outputs | checked.named).get(name)) is None:
        hint = suggest(name, {**checked.named, **outputs}, "names")
        raise UsageError(f"no dataset, phase or output `{name}`" + (f"; {hint}" if hint else ""))
    wanted = checked.everything.upstream(id)
    nodes = [node for node in checked.everything.nodes if node.id in wanted]
    if not nodes[-1].columns:
        raise UsageError(f"`{name}` has no columns to show")
    nodes[-1:] = _with_print(nodes[-1], limit, max(checked.everything.by_id) + 1)
    return completed(replace(checked.everything, nodes=tuple(nodes)))


def printing_outputs(checked: Checked, limit: int) -> Plan:
    """The whole pipeline, with a `print` of each output's first rows in place of that output."""
    ids, nodes = count(max(checked.everything.by_id, default=0) + 1), []
    for node in (node for node in checked.everything.nodes if node.id in checked.plan.by_id):
        if isinstance(node, Sink) and not node.spec.assertion:
            nodes += _with_print(node, limit, next(ids), node.spec.name, f"==> {node.spec.label} <==")
        else:
            nodes.append(node)
    return completed(replace(checked.everything, nodes=tuple(nodes)))


def _with_print(last: Node, limit: int | None, id: int, name: str = "rows", title: str = "") -> list[Node]:
    """What replaces the last node of a chain."""
    if limit is not None and not 0 <= limit < _MOST_ROWS:
        raise UsageError(f"the limit must be a number of rows, not {limit}")
    columns = tuple((column.name, column.type) for column in last.columns)
    spec = Output(name, Print(), "", columns, ordered=True, title=title)
    order = tuple(_own_order(last)) or (SortKey(Ref(last.columns[0])),)
    most = None if limit is None else Literal(limit, INT)
    sink = Sink(id=id, origin=last.origin, inputs=(last.id,), columns=last.columns, spec=spec, order=order, limit=most)
    if not isinstance(last, Sink):
        return [last, sink]
    if last.limit is None:
        return [replace(sink, inputs=last.inputs)]
    # An output's own limit may be a param, so it cannot be compared with the one asked for.
    steps, order = (Take(last.origin, last.limit),), (*order, *ascending(last.columns))
    kept = tuple(columns_in(*(key.value for key in order)))
    top = Window(id=last.id, origin=last.origin, inputs=last.inputs, columns=kept, keys=(), order=order, steps=steps)
    return [top, sink]


def _own_order(node: Node) -> Iterable[SortKey]:
    if isinstance(node, Sink):
        return node.order
    if not isinstance(node, Window):
        return ()
    keys = (*ascending(node.keys), *node.order)
    return takewhile(lambda key: columns_in(key.value).keys() <= set(node.columns), keys)
