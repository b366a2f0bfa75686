"""The plan behind `--show`: only what leads to one dataset, and a `print` of its rows."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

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
    if limit is not None and not 0 <= limit < _MOST_ROWS:
        raise UsageError(f"the limit must be a number of rows, not {limit}")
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


def _with_print(last: Node, limit: int | None, id: int) -> list[Node]:
    """What replaces the plan's last node."""
    columns = tuple((column.name, column.type) for column in last.columns)
    spec = Output("rows", Print(), "", columns, ordered=True)
    order = tuple(_own_order(last)) or (SortKey(Ref(last.columns[0])),)
    count = None if limit is None else Literal(limit, INT)
    sink = Sink(id=id, origin=last.origin, inputs=(last.id,), columns=last.columns, spec=spec, order=order, limit=count)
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
