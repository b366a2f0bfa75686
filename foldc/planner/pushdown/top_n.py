"""Top-N pushdown: a scan keeps only the first rows of each key.

Its keys are the columns that decide the consumer's keys, and whether a row gets that far. Its order is as much of the
consumer's as is made of its own columns, and rows that tie on that are all kept.
"""

from itertools import takewhile

from foldc.model.pushdown import SCAN_PRECISION, ParamValue, ScanTopN
from foldc.plan.dataflow import needed_before
from foldc.plan.expressions import Expression, Literal, Param, Ref, columns_in, impure_call
from foldc.plan.nodes import Map, Node, Plan
from foldc.plan.orders import as_written
from foldc.plan.steps import MapStep, expressions_of
from foldc.plan.top_n import top_n_of
from foldc.planner.physical import PushdownSource


def scan_top_n(plan: Plan, scan: PushdownSource) -> tuple[Node, ScanTopN] | None:
    """The node that takes all of the scan's rows and needs only the first few, and what the scan can do for it."""
    node: Node = scan
    steps: list[MapStep] = []
    while (node is scan or isinstance(node, Map)) and len(plan.consumers[node.id]) == 1:
        steps += node.steps if isinstance(node, Map) else ()
        (node,) = plan.consumers[node.id]
    top = top_n_of(plan, node)
    if not top or impure_call(*(value for step in steps for value in expressions_of(step))):
        return None
    if any(each.type.kind in ("list", "record") or each.type.precision > SCAN_PRECISION for each in scan.fields):
        return None
    names: dict[Expression, str] = {Ref(column): name for column, name in scan.names.items()}
    keys = tuple(names[Ref(column)] for column in needed_before(steps, columns_in(*top.keys), skip_unused=True))
    own = list(takewhile(lambda key: key.value in names, as_written(top.order)))
    # A column's second key, such as a tie-break, orders nothing.
    firsts = [key for index, key in enumerate(own) if all(key.value != other.value for other in own[:index])]
    order = tuple((names[key.value], key.descending) for key in firsts)
    nulls_first = tuple(names[key.value] for key in firsts if key.nulls_first)
    rows, skipped = (*map(_scan_value, top.terms), 0)[:2]
    return (node, ScanTopN(keys, order, rows, skipped, nulls_first)) if order else None


def _scan_value(term: Expression) -> int | ParamValue:
    assert isinstance(term, Literal | Param)
    return ParamValue(term.name) if isinstance(term, Param) else int(term.value)
