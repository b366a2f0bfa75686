"""Finds the params and Python functions that a plan uses."""

from collections.abc import Iterable
from dataclasses import replace

from foldc.model.path_templates import params_in
from foldc.plan.dataflow import expressions_in
from foldc.plan.expressions import Param, PythonCall, walk
from foldc.plan.nodes import Plan, Sink, Source
from foldc.plan.partition_pruning import file_filter_parts


def with_only_what_it_uses(plan: Plan, kept_params: Iterable[str]) -> Plan:
    """The plan without the params and Python functions that it has no use for."""
    names = set(kept_params)
    if not plan.functions and all(param.name in names for param in plan.parameters):
        return plan
    parts = list(walk(*(expression for node in plan.nodes for expression in expressions_in(node))))
    ends = [node.spec for node in plan.nodes if isinstance(node, Source | Sink)]
    paths = [*(spec.path for spec in ends), *(source.spec.rejects or "" for source in plan.sources)]
    paths += [template for spec in ends for template in spec.format.templates.values()]
    # An input that is not read makes no param required.
    unread = {name for path in plan.unread_paths for name in params_in(path)}
    names.update(param.name for param in plan.parameters if param.name in unread and param.default is not None)
    names.update(part.name for part in parts if isinstance(part, Param))
    names.update(name for path in paths for name in params_in(path))
    names.update(name for (name,) in file_filter_parts(ends, "param"))
    functions = {part.function.name for part in parts if isinstance(part, PythonCall)}
    functions.update(name for name, _ in file_filter_parts(ends, "python"))
    return replace(
        plan,
        parameters=tuple(param for param in plan.parameters if param.name in names),
        functions=tuple(function for function in plan.functions if function.name in functions),
    )
