"""An explanation's plans as nodes and edges, for the diagram languages."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from foldc.model.wording import visible
from foldc.tools.explain.explanation import Findings
from foldc.tools.explain.outline import heading_of, plan_title, title_of
from foldc.tools.explain.plan_view import NodeView, PlanView

Look = Literal["data", "map", "reduce"]
FILLS: dict[Look, str] = {"data": "#e3f4e5", "map": "#e1f0fb", "reduce": "#f3e5f7"}
_LINE_WIDTH = 56


class Vertex(NamedTuple):
    id: str
    look: Look
    lines: list[str]


class Edge(NamedTuple):
    start: str
    end: str
    # Empty for rows that stream within a job, or come straight from an input.
    label: str


class Group(NamedTuple):
    id: str
    title: str
    vertices: list[Vertex]


class Graph(NamedTuple):
    id: str
    title: str
    inputs: list[Vertex]
    jobs: list[Group]
    edges: list[Edge]


def graphs_of(explanation: Findings) -> Iterator[Graph]:
    yield _graph("before", "As written", explanation.before, {})
    for number, step in enumerate(explanation.steps or (), 1):
        yield _graph(f"step{number}", f"Step {number}, {step.rule}", step.plan, {})
    yield _graph("after", "Folded", explanation.after, explanation.measured_rows)


def _graph(id: str, name: str, plan: PlanView, rows: Mapping[int, int]) -> Graph:
    def vertex(node: NodeView) -> Vertex:
        heading = f"{node.role} {heading_of(node)}" if node.role else node.text
        texts = [heading, *(step.text for step in node.steps)]
        texts += [f"rows out: {rows[node.id]:,}"] if node.id in rows else []
        lines = [line for text in texts for line in textwrap.wrap(visible(text), _LINE_WIDTH)]
        look: Look = "data" if node.role is None else "reduce" if node.role == "REDUCE" else "map"
        return Vertex(f"{id}_{node.id}", look, lines)

    jobs, edges = [], []
    for job in plan.jobs:
        members = [node for node in job.nodes if node.kind != "read"]
        jobs.append(Group(f"{id}_job{job.number}", title_of(job), list(map(vertex, members))))
        handed = {(read.node, read.as_table): read.streamed for read in job.reads if read.job is not None}
        in_reducers = {node.id for node in members if node.side == "reduce"}
        for node in members:
            for source, as_table in (*((each, False) for each in node.inputs), *((each, True) for each in node.tables)):
                streamed = handed.get((source, as_table))
                is_shuffled = node.shuffles or (node.shares_shuffle and source not in in_reducers)
                words = {"file": streamed is False, "stream": streamed, "table": as_table, "shuffle": is_shuffled}
                label = ", ".join(word for word, applies in words.items() if applies)
                edges.append(Edge(f"{id}_{source}", f"{id}_{node.id}", label))
    return Graph(id, plan_title(name, plan), list(map(vertex, plan.inputs)), jobs, edges)
