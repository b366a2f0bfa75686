"""Builds a typed plan node by node. It knows no syntax, so any front end can call it.

Expressions for the nodes come from `foldc.plan.operations`, which applies the typing rules.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from foldc.check.rows import Rows
from foldc.model.specs import Parameter, PythonFunction
from foldc.model.types import Type
from foldc.plan.covered_bins import with_covered_bins
from foldc.plan.dataflow import introduced_by, passes_columns_through
from foldc.plan.expressions import Column, Expression
from foldc.plan.loops import with_whole_loops, without_open_loops
from foldc.plan.nodes import Node, Plan, Table
from foldc.plan.partition_pruning import with_file_filters
from foldc.plan.steps import Origin
from foldc.plan.ties import with_ties
from foldc.plan.usage import with_only_what_it_uses


class UniqueNames:
    def __init__(self, joiner: str, key: Callable[[str], str] = str) -> None:
        self._joiner = joiner
        self._key = key
        self._uses: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name, key = wanted, self._key(wanted)
        while self._key(name) in self._uses:
            self._uses[key] += 1
            name = f"{wanted}{self._joiner}{self._uses[key]}"
        self._uses[self._key(name)] = 1
        return name


class PlanBuilder:
    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}
        self.parameters: dict[str, Parameter] = {}
        # The values of the params that shaped the plan.
        self.compiled_in: dict[str, str] = {}
        # Of the sources whose files no output may overwrite even if they are not read, by the id of each.
        self.declared_paths: dict[int, str] = {}
        self.phase_names = UniqueNames("#")
        self.input_names = UniqueNames("_", str.lower)
        self.output_names = UniqueNames("_", str.lower)
        self._function_names = UniqueNames("_", str.lower)
        self._functions: dict[PythonFunction, PythonFunction] = {}
        self._python_files: dict[str, bytes] = {}
        self._tables: dict[tuple[Any, ...], int] = {}
        self._node_ids = count(1)
        self._column_ids = count(1)

    def column(self, name: str, type: Type) -> Column:
        return Column(next(self._column_ids), name, type)

    def add(self, kind: Callable[..., Node], origin: Origin, inputs: tuple[int, ...], rows: Rows, **rest: Any) -> Rows:
        """Adds a node whose output columns are those of `rows`, and returns its output."""
        node = kind(id=next(self._node_ids), origin=origin, inputs=inputs, columns=rows.columns, **rest)
        self.nodes[node.id] = node
        return rows.copy(node.id)

    def add_part(self, kind: Callable[..., Node], origin: Origin, inputs: tuple[int, ...], **rest: Any) -> Node:
        """Adds a node that no phase can see the rows of. It hands on all the columns that it has."""
        node = kind(id=next(self._node_ids), origin=origin, inputs=inputs, columns=(), **rest)
        before = self.nodes.get(inputs[0]) if passes_columns_through(node) else None
        self.nodes[node.id] = replace(node, columns=(*(before.columns if before else ()), *introduced_by(node)))
        return self.nodes[node.id]

    def table(self, origin: Origin, input: int, keys: tuple[Expression, ...], values: tuple[Column, ...]) -> int:
        """The id of a lookup table, which is added unless an equal one exists."""
        if (identity := (input, keys, values)) not in self._tables:
            self._tables[identity] = self.add(Table, origin, (input,), Rows(0, values), keys=keys).node
        return self._tables[identity]

    def function(self, spec: PythonFunction, source: bytes) -> PythonFunction:
        """Registers a Python function and its file, and returns it under a name that is unique in the plan."""
        self._python_files[spec.module] = source
        if spec not in self._functions:
            self._functions[spec] = spec._replace(name=self._function_names.claim(spec.name))
        return self._functions[spec]

    def build(self, file: Path, roots: Iterable[int], keep_params: Iterable[str] = ()) -> Plan:
        """The plan of the roots and all that is upstream, with the params and functions that those nodes use."""
        return completed(self.outline(file, roots, keep_params))

    def outline(self, file: Path, roots: Iterable[int], keep_params: Iterable[str] = ()) -> Plan:
        """The same, with its nodes as they were added. A plan that is cut from it must be `completed`."""
        everything = Plan(file, tuple(self.nodes.values()))
        wanted = everything.upstream(*with_whole_loops(everything, roots))
        nodes = tuple(node for node in self.nodes.values() if node.id in wanted)
        parameters, functions = tuple(self.parameters.values()), tuple(self._functions.values())
        unread = tuple(path for id, path in self.declared_paths.items() if id not in wanted)
        sources = tuple(self._python_files.items())
        plan = Plan(file, nodes, parameters, functions, tuple(self.compiled_in.items()), unread, sources)
        return with_only_what_it_uses(plan, [*keep_params, *self.compiled_in])


def completed(plan: Plan) -> Plan:
    """Adds what follows from the plan as a whole: its windows' tie-breaks, file filters and covered bins."""
    return with_covered_bins(with_file_filters(with_ties(without_open_loops(plan))))
