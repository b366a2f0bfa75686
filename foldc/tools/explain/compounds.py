"""What is lowered to several nodes: `rows`, rollups, set operations, assertions, merges and `until stable`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from foldc.plan.nodes import Changes, Plan
from foldc.source import Span
from foldc.tools.explain.plan_view import NodeView, PlanView, Written, name_of, place_of


@dataclass(frozen=True, eq=False)
class Compound:
    span: Span
    name: str
    # Those of its nodes, and of the phases that their steps belong to.
    names: frozenset[str]
    # The text that was written for it, by line.
    lines: Mapping[int, str]

    def holds(self, written: Written) -> bool:
        span, (file, line, column) = self.span, place_of(written)
        return file == span.file and (span.line, span.column) <= (line, column) < (span.end_line, span.end_column)


def compounds_of(written: Plan, lines: Mapping[str, Sequence[str]]) -> Iterator[Compound]:
    names: dict[str, set[str]] = {}
    for node in written.nodes:
        if whole := node.origin.part_of:
            names.setdefault(whole, {whole}).update((node.origin.phase, name_of(node)))
    for name, span in {node.origin.phase: node.origin.span for node in written.nodes}.items():
        if name in names:
            yield Compound(span, name, frozenset(names[name]), _text(span, lines[span.file]))
    for origin in (node.origin for node in written.nodes if isinstance(node, Changes)):
        # The loop's body is no part of it.
        span = replace(origin.span, end_line=origin.span.line, end_column=origin.span.column + 1)
        text = "until stable: the loop ends if a round changes no row"
        yield Compound(span, origin.phase, frozenset([origin.phase]), {span.line: text})


def _text(span: Span, lines: Sequence[str]) -> dict[int, str]:
    own = list(lines[span.line - 1 : span.end_line])
    own[-1] = own[-1][: span.end_column - 1]
    own[0] = own[0][span.column - 1 :]
    if own[0].endswith("{") and own[-1].strip() == "}":
        own = [own[0].removesuffix("{"), *own[1:-1]]
    return {number: text for number, line in enumerate(own, span.line) if (text := line.strip()) and text[0] != "#"}


def parts_in(plan: PlanView, compounds: Iterable[Compound]) -> dict[int, Compound]:
    """The nodes that do nothing but a compound's work, by id.

    A compound is left out if folding has put other work between its parts, or lets another branch take rows from one.
    """
    by_name = {name: compound for compound in compounds for name in compound.names}

    def compound_of(node: NodeView) -> Compound | None:
        names = {*node.phases, *(step.phase for step in node.steps)}
        compound = by_name.get(node.name)
        # An input or an output may have the name of a phase.
        is_namesake = compound and node.kind in ("read", "write") and not compound.holds(node)
        return compound if compound and names <= compound.names and not is_namesake else None

    nodes = plan.nodes().values()
    parts = {node.id: compound for node in nodes if (compound := compound_of(node))}
    last = {compound: id for id, compound in parts.items()}
    opened = {
        parts[source]
        for node in nodes
        for source in (*node.inputs, *node.tables)
        if source in parts and source != last[parts[source]] and parts.get(node.id) is not parts[source]
    }
    return {id: compound for id, compound in parts.items() if compound not in opened}
