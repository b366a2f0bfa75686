"""A plan as boxes of lines to read from top to bottom, which the terminal and the HTML page both draw."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

from foldc.model.wording import counted, visible
from foldc.syntax.suggestions import listed
from foldc.tools.explain.compounds import Compound, parts_in
from foldc.tools.explain.lanes import Rung, is_chain, rungs
from foldc.tools.explain.plan_view import JobView, NodeView, OperatorView, PlanView, ReadView, StepView

Tone = Literal["data", "stored", "map", "reduce", "step", "shuffle", "remark"]

_LONGEST_SHAPE = len("[MAP / REDUCE MAP]")


class OutlineLine(NamedTuple):
    tone: Tone
    label: str
    # Safe to show: it has no control characters.
    text: str
    # A heading has the nodes that it stands for. A step has its own, and itself.
    nodes: tuple[NodeView, ...] = ()
    step: StepView | None = None
    rung: Rung = Rung()

    @property
    def written(self) -> NodeView | StepView | None:
        """What has its file, line and column."""
        return self.step or (self.nodes[-1] if self.nodes else None)


class Box(NamedTuple):
    """A job, or neighbouring jobs that share the work of one phase."""

    jobs: Sequence[JobView]
    title: str
    # Its phases, or else its inputs and outputs.
    names: list[str]
    lines: list[OutlineLine]

    @property
    def numbers(self) -> list[int]:
        return [job.number for job in self.jobs]


class _Entry(NamedTuple):
    """A read, a node or a compound in a box."""

    name: str
    # The ids of nodes.
    inputs: tuple[int, ...]
    lines: list[OutlineLine]


def counts_of(plan: PlanView) -> dict[str, int]:
    return {"job": len(plan.jobs), "shuffle": plan.shuffles, "materialization": plan.materializations}


def plan_title(name: str, plan: PlanView) -> str:
    return f"{name}: {', '.join(counted(count, noun) for noun, count in counts_of(plan).items())}"


def ranges(numbers: Iterable[int]) -> str:
    """As in `1-3, 7`."""
    runs = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    members = ([str(number) for _, number in run] for _, run in runs)
    return ", ".join("-".join(dict.fromkeys([run[0], run[-1]])) for run in members)


def numbered(noun: str, numbers: Iterable[int]) -> str:
    text = ranges(numbers)
    return f"{noun}{'s' * (not text.isdigit())} {text}"


def title_of(*jobs: JobView) -> str:
    """Only a short job without branches is told by its shape."""
    job, title = jobs[0], numbered("job", (job.number for job in jobs))
    positions = {node.id: index for index, node in enumerate(job.nodes)}
    inputs = [[positions[source] for source in node.inputs if source in positions] for node in job.nodes]
    if len(jobs) == 1 and len(job.shape) <= _LONGEST_SHAPE and is_chain(inputs):
        title += f" {job.shape}"
    return title + "".join(f" in each round of {loop}" for loop in reversed(job.loops))


def heading_of(node: NodeView) -> str:
    """A node's text, less a first word that its label or its name repeats."""
    word, _, rest = node.text.partition(" ")
    return rest if word in ("read", "write", "map", "reduce") or rest.startswith(f"{word}@") else node.text


def outline(plan: PlanView, compounds: Iterable[Compound]) -> list[Box]:
    """Each of the compounds is shown as it was written, if folding has left it in one piece."""
    return _Outliner(plan, compounds).boxes()


class _Outliner:
    def __init__(self, plan: PlanView, compounds: Iterable[Compound]) -> None:
        self.plan, self.nodes, self.parts = plan, plan.nodes(), parts_in(plan, compounds)
        self.wholes = {name: compound.name for compound in set(self.parts.values()) for name in compound.names}
        self.begun: set[Compound] = set()
        self.readers: dict[int, list[int]] = {}
        self.operators: dict[tuple[int, int], list[OperatorView]] = {}
        for job in plan.jobs:
            for read in job.reads:
                if read.job is not None:
                    self.readers.setdefault(read.node, []).append(job.number)
            for operator in job.operators:
                self.operators.setdefault((job.number, operator.node), []).append(operator)

    def boxes(self) -> list[Box]:
        groups: list[list[JobView]] = []
        inside: set[Compound] = set()
        for job in self.plan.jobs:
            own = {self.parts[node.id] for node in job.nodes if node.id in self.parts}
            if own.isdisjoint(inside) or job.loops != groups[-1][0].loops:
                groups.append([])
                inside = set()
            groups[-1].append(job)
            inside |= own
        return list(map(self._box, groups))

    def _box(self, jobs: list[JobView]) -> Box:
        tables = dict.fromkeys(read for job in jobs for read in job.reads if read.as_table)
        entries = self._entries(jobs)
        positions = {id: index for index, id in enumerate(entries)}
        drawn = rungs([{positions[source] for source in entry.inputs} for entry in entries.values()])
        blank = drawn[0].earlier if drawn else Rung()
        lines = [line._replace(rung=blank) for read in tables for line in self._read(read)]
        for index, entry in enumerate(entries.values()):
            is_plain = drawn or [positions[source] for source in entry.inputs] in ([], [index - 1])
            origin = [] if is_plain else [_remark(f"from {listed([entries[id].name for id in entry.inputs])}")]
            heading = next(place for place, line in enumerate(entry.lines) if line.tone != "shuffle")
            rung = drawn[index] if drawn else Rung()
            lines += [line._replace(rung=rung.earlier) for line in entry.lines[:heading]]
            lines.append(entry.lines[heading]._replace(rung=rung))
            lines += [line._replace(rung=rung.later) for line in (*origin, *entry.lines[heading + 1 :])]
        phases = [self.wholes.get(name, name) for job in jobs for name in job.phases]
        names = phases or [entry.name for entry in entries.values()]
        lines = [line._replace(text=visible(line.text)) for line in lines]
        return Box(jobs, title_of(*jobs), list(map(visible, dict.fromkeys(names))), lines)

    def _entries(self, jobs: list[JobView]) -> dict[int, _Entry]:
        """By the id of the node whose rows each gives. An input stands just above the first that takes it."""
        reads = {read.node: read for job in reversed(jobs) for read in job.reads if not read.as_table}
        job_of = {node.id: job.number for job in jobs for node in job.nodes}
        # The empty input of `rows` is one of its parts.
        hidden = {id for id, read in reads.items() if read.job is None and id in self.parts}
        groups: dict[int | Compound, list[NodeView]] = {}
        for node in (node for job in jobs for node in job.nodes if node.kind != "read"):
            key = self.parts.get(node.id, node.id)
            groups[key] = [*groups.pop(key, ()), node]
        entries: dict[int, _Entry] = {}
        for key, members in groups.items():
            last, inner = members[-1], hidden.union(node.id for node in members)
            inputs = tuple(dict.fromkeys(id for node in members for id in node.inputs if id not in inner))
            for id in inputs:
                if id not in entries:
                    shared = self._operators(job_of[id], self.nodes[id]) if id in job_of else ()
                    entries[id] = _Entry(self._name(id), (), [*self._read(reads[id]), *shared])
            lines = list(self._compound(key, members, job_of) if isinstance(key, Compound) else self._node(last))
            for node in members:
                # What a compound keeps for itself is only counted.
                if node is last or max(self.readers.get(node.id, [0])) > jobs[-1].number:
                    lines += self._operators(job_of[node.id], node)
            entries[last.id] = _Entry(self._name(last.id), inputs, lines)
        return entries

    def _name(self, id: int) -> str:
        return self.parts[id].name if id in self.parts else self.nodes[id].name

    def _read(self, read: ReadView) -> Iterator[OutlineLine]:
        label, node = "table" if read.as_table else "read", self.nodes[read.node]
        if read.job is None:
            yield OutlineLine("data", label, f"{read.name}: {heading_of(node)}", (node,))
            yield from (OutlineLine("step", "", step.text) for step in node.steps)
        else:
            names = dict.fromkeys([read.name] * read.as_table + [self._name(node.id)])
            yield OutlineLine("stored", label, f"{': '.join(names)}, from job {read.job}")

    def _node(self, node: NodeView) -> Iterator[OutlineLine]:
        if node.shuffles:
            word = "sort" if node.kind == "write" else "combine, shuffle" if node.combines else "shuffle"
            yield OutlineLine("shuffle", "", word)
        if node.shares_shuffle:
            yield OutlineLine("shuffle", "", "combine, the same shuffle" if node.combines else "the same shuffle")
        # A map may also hold the end of a compound, which is shown with that.
        phases = [name for name in node.phases if name not in self.wholes]
        steps = [step for step in node.steps if step.phase not in self.wholes or node.kind == "assert"]
        if steps and node.phases and node.phases[0] in self.wholes:
            node = replace(node, file=steps[0].file, line=steps[0].line)
        word, _, rest = node.text.partition(" ")
        if node.kind in ("write", "assert") or word == "repeat":
            yield OutlineLine("data", word, rest, (node,))
        else:
            text = " + ".join(phases) if node.kind == "map" and phases else heading_of(node)
            yield OutlineLine("reduce" if node.role == "REDUCE" else "map", node.role or "", text, (node,))
        if node.role == "REDUCE" and not (node.shuffles or node.shares_shuffle):
            yield _remark("needs no shuffle of its own")
        if node.restricted:
            yield _remark("only for the keys that are matched later")
        if node.kind == "map" and not node.steps and node.columns != self.nodes[node.inputs[0]].columns:
            yield _remark(f"hands on {', '.join(node.columns) or 'no column'}")
        yield from (OutlineLine("step", "", step.text, (node,), step) for step in steps)

    def _compound(self, compound: Compound, parts: list[NodeView], job_of: dict[int, int]) -> Iterator[OutlineLine]:
        # An assertion's last node lists its checks, which for a merge are not in the source.
        heading, *steps = self._node(parts[-1]) if parts[-1].kind == "assert" else _as_written(compound, parts[-1])
        yield heading._replace(nodes=(*parts[:-1], *heading.nodes))
        yield from () if compound in self.begun else steps
        operators = (each for node in parts[:-1] for each in self.operators.get((job_of[node.id], node.id), ()))
        counts = {
            "shuffle": sum(node.shuffles for node in parts),
            "materialization": sum(each.kind == "Materialize" for each in operators),
        }
        remarks = ["continued"] * (compound in self.begun)
        remarks += [counted(count, noun) for noun, count in counts.items() if count]
        yield from [_remark(", ".join(remarks))] if remarks else ()
        self.begun.add(compound)

    def _operators(self, job: int, node: NodeView) -> Iterator[OutlineLine]:
        name = self._name(node.id)
        consumers = numbered("job", self.readers[node.id]) if node.id in self.readers else "a check"
        for operator in self.operators.get((job, node.id), ()):
            if operator.kind == "Stream":
                yield OutlineLine("stored", "stream", f"{name}, into {consumers}")
            elif operator.kind == "Materialize":
                condition = ", if the data calls for it" * operator.conditional
                yield OutlineLine("stored", "store", f"{name}, {operator.detail or f'for {consumers}'}{condition}")
            elif operator.detail:
                yield _remark(operator.detail)


def _as_written(compound: Compound, last: NodeView) -> Iterator[OutlineLine]:
    span, ((_, first), *rest) = compound.span, compound.lines.items()
    word, _, text = first.partition(" ")
    yield OutlineLine("reduce", word, text, (replace(last, file=span.file, line=span.line, column=span.column),))
    for number, text in rest:
        yield OutlineLine("step", "", text, step=StepView(text, compound.name, span.file, number, 1))


def _remark(text: str) -> OutlineLine:
    return OutlineLine("remark", "", f"({text})")


def feeders(boxes: Sequence[Box]) -> list[dict[int, bool]]:
    """For each box, the indexes of those that hand it rows, and whether it only looks them up."""
    index_of = {job.number: index for index, box in enumerate(boxes) for job in box.jobs}
    found: list[dict[int, bool]] = [{} for _ in boxes]
    for index, box in enumerate(boxes):
        for read in (read for job in box.jobs for read in job.reads):
            if read.job is not None and (source := index_of[read.job]) != index:
                found[index][source] = found[index].get(source, True) and read.as_table
    return found
