"""Finds the params that only choose files, and so have no bearing on what a chosen file gives."""

from collections.abc import Iterable, Iterator

from foldc.plan.dataflow import expressions_in, is_needed
from foldc.plan.expressions import Column, Comprehension, Expression, Param, columns_in, walk
from foldc.plan.nodes import Map, Node, Source
from foldc.plan.partition_pruning import encoded, folder_columns, from_folders
from foldc.plan.ranges import conjuncts
from foldc.plan.steps import Compute, Filter, expressions_of


def pruning_parameters(nodes: Iterable[Node]) -> set[str]:
    """Those that are used only in conditions that an input's file filter has too. Nodes come after their inputs."""
    # By node: the input that its rows come from through maps alone, and the columns that its folders decide.
    mapped: dict[int, tuple[Source, dict[Column, Expression]]] = {}
    used: list[Expression] = []
    needed: list[Expression] = []
    for node in nodes:
        used += expressions_in(node)
        if isinstance(node, Source) and node.spec.file_filter and node.spec.from_folder:
            mapped[node.id] = node, dict(folder_columns(node, node.spec.from_folder))
        if isinstance(node, Map) and node.inputs[0] in mapped:
            source, known = mapped[node.inputs[0]]
            mapped[node.id] = source, (known := dict(known))
            needed += _still_needed(node, source, known)
        else:
            needed += expressions_in(node)
    return _parameters_in(used) - _parameters_in(needed)


def _still_needed(node: Map, source: Source, known: dict[Column, Expression]) -> Iterator[Expression]:
    """What the map must compute for rows whose file has passed the file filter. Adds to `known`."""
    for step in node.steps:
        if isinstance(step, Compute) and (value := from_folders(step.value, known)) is not None:
            known[step.column] = value
    _, whole = source.spec.file_filter
    passed = whole[1] if whole[0] == "and" else (whole,)

    def has_passed(condition: Expression) -> bool:
        value = from_folders(condition, known)
        if value is None or any(isinstance(part, Comprehension) for part in walk(value)):
            return False
        return encoded(value) in passed

    wanted = dict.fromkeys(node.columns)
    for step in reversed(node.steps):
        parts = conjuncts(step.condition) if isinstance(step, Filter) else expressions_of(step)
        left = [part for part in parts if not (isinstance(step, Filter) and has_passed(part))]
        if is_needed(step, wanted):
            wanted |= columns_in(*left)
            yield from left


def _parameters_in(expressions: Iterable[Expression]) -> set[str]:
    return {part.name for part in walk(*expressions) if isinstance(part, Param)}
