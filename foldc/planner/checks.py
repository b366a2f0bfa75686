"""The part of a plan that its assertions need, for the driver to run after a failure.

    [map assert n > 0, map 10 / n]      becomes      [map assert n > 0]

It is planned without rules, so that no branch shares a job with another, and a step that fails takes only the
assertions after it along.
"""

from dataclasses import replace

from foldc.plan.dataflow import expressions_in
from foldc.plan.expressions import python_calls
from foldc.plan.loops import with_whole_loops
from foldc.plan.nodes import Plan, tables_of


def only_assertions(plan: Plan) -> Plan | None:
    """Leaves out those after an impure function, which must not see a row twice. None if none is left."""
    if not plan.assertions:
        return None
    impure: set[int] = set()
    for node in plan.nodes:
        calls = python_calls(*expressions_in(node))
        if impure.intersection((*node.inputs, *tables_of(node))) or not all(call.function.pure for call in calls):
            impure.add(node.id)
    sinks = {sink.id for sink in plan.assertions if sink.spec.assertion and sink.spec.assertion.word == "assert"}
    roots = (with_whole_loops(plan, [sink]) for sink in sinks)
    wanted = plan.upstream(*(id for ids in roots if impure.isdisjoint(ids) for id in ids))
    return replace(plan, nodes=tuple(node for node in plan.nodes if node.id in wanted)) if wanted else None
