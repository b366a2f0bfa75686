"""A job as lines to read from top to bottom, which the terminal and the HTML page both draw."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from foldc.model.wording import visible
from foldc.syntax.suggestions import listed
from foldc.tools.explain.plan_view import JobView, NodeView, OperatorView, PlanView, ReadView

Tone = Literal["data", "stored", "map", "reduce", "step", "shuffle", "remark"]


class OutlineLine(NamedTuple):
    tone: Tone
    label: str
    # Safe to show: it has no control characters.
    text: str
    # In the pipeline's own file.
    line: int | None = None


def counts_of(plan: PlanView) -> str:
    counts = {"job": len(plan.jobs), "shuffle": plan.shuffles, "materialization": plan.materializations}
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def title_of(job: JobView) -> str:
    return f"job {job.number} {job.shape}" + "".join(f" in {loop}" for loop in reversed(job.loops))


def heading_of(node: NodeView) -> str:
    """A node's text, less a first word that its label or its name repeats."""
    word, _, rest = node.text.partition(" ")
    return rest if word in ("read", "write", "map", "reduce") or rest.startswith(f"{word}@") else node.text


def outlines(plan: PlanView, file: str) -> list[tuple[JobView, list[OutlineLine]]]:
    nodes = plan.nodes()
    readers: dict[int, dict[str, None]] = {}
    for job in plan.jobs:
        for read in job.reads:
            if read.job is not None:
                readers.setdefault(read.node, {})[str(job.number)] = None
    return [
        (job, [entry._replace(text=visible(entry.text)) for entry in _entries(job, nodes, readers, file)])
        for job in plan.jobs
    ]


def _entries(
    job: JobView, nodes: Mapping[int, NodeView], readers: Mapping[int, Mapping[str, None]], file: str
) -> Iterator[OutlineLine]:
    yield from (entry for read in job.reads if read.as_table for entry in _read(read, nodes))
    unread = {read.node: read for read in job.reads if not read.as_table}
    operators: dict[int, list[OperatorView]] = {}
    for operator in job.operators:
        operators.setdefault(operator.node, []).append(operator)
    last = None
    for node in job.nodes:
        # Each input stands just above the first node that takes it.
        for source in (node.id,) if node.kind == "read" else node.inputs:
            if source in unread:
                yield from _read(unread.pop(source), nodes)
                last = source
        if node.kind != "read":
            names = _input_names(node, nodes)
            yield from _node(node, "" if node.inputs == (last,) else f"from {listed(names)}", file)
        if node.kind == "map" and not node.steps and node.columns != nodes[node.inputs[0]].columns:
            yield OutlineLine("remark", "", f"(hands on {', '.join(node.columns) or 'no column'})")
        last = node.id
        for operator in operators.get(node.id, ()):
            yield from _operator(operator, node.name, list(readers.get(node.id, ())))


def _operator(operator: OperatorView, name: str, later: list[str]) -> Iterator[OutlineLine]:
    """`later` has the numbers of the jobs that take the node's rows."""
    consumers = f"job{'s' * (len(later) > 1)} {listed(later)}" if later else "a check"
    if operator.kind == "Stream":
        yield OutlineLine("stored", "stream", f"{name}, into {consumers}")
    elif operator.kind == "Materialize":
        condition = ", if the data calls for it" * operator.conditional
        yield OutlineLine("stored", "store", f"{name}, {operator.detail or f'for {consumers}'}{condition}")
    elif operator.detail:
        yield OutlineLine("remark", "", f"({operator.detail})")


def _input_names(node: NodeView, nodes: Mapping[int, NodeView]) -> list[str]:
    """Parts of one phase, moved to both sides of a join, are told apart by the rows that they take."""
    inputs = [nodes[source] for source in node.inputs]
    is_ambiguous = len({each.name for each in inputs}) < len(set(node.inputs))
    return [
        f"{each.name} of {nodes[each.inputs[0]].name}" if is_ambiguous and each.inputs else each.name for each in inputs
    ]


def _read(read: ReadView, nodes: Mapping[int, NodeView]) -> Iterator[OutlineLine]:
    label, node = "table" if read.as_table else "read", nodes[read.node]
    if read.job is None:
        yield OutlineLine("data", label, f"{read.name}: {heading_of(node)}")
        yield from (OutlineLine("step", "", step.text) for step in node.steps)
    else:
        yield OutlineLine("stored", label, f"{': '.join(dict.fromkeys([read.name, node.name]))}, from job {read.job}")


def _node(node: NodeView, origin: str, file: str) -> Iterator[OutlineLine]:
    if node.shuffles:
        word = "sort" if node.kind == "write" else "combine, shuffle" if node.combines else "shuffle"
        yield OutlineLine("shuffle", "", word)
    if node.shares_shuffle:
        yield OutlineLine("shuffle", "", "combine, the same shuffle" if node.combines else "the same shuffle")
    line = node.line if node.file == file else None
    if node.kind in ("write", "assert"):
        word, _, rest = node.text.partition(" ")
        yield OutlineLine("data", word, rest, line)
    else:
        yield OutlineLine("reduce" if node.role == "REDUCE" else "map", node.role or "", heading_of(node), line)
    if origin:
        yield OutlineLine("remark", "", f"({origin})")
    if node.role == "REDUCE" and not (node.shuffles or node.shares_shuffle):
        yield OutlineLine("remark", "", "(needs no shuffle of its own)")
    if node.restricted:
        yield OutlineLine("remark", "", "(only for the keys that are matched later)")
    for step in node.steps:
        yield OutlineLine("step", "", step.text, step.line if step.file == file else None)
