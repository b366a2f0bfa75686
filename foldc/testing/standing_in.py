"""Plans in which a case's files take the place of inputs and datasets."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from foldc.check import Checked
from foldc.model.specs import Input, Output
from foldc.plan.nodes import Node, Plan, Sink, Source, tables_of
from foldc.runtime.formats.json_values import field_parser
from foldc.runtime.formats.writing import write_file
from foldc.testing.cases import CaseError, refuse_unknown
from foldc.testing.fixtures import read_fixture


def stand_ins(checked: Checked, fixtures: Mapping[str, Path], folder: Path) -> dict[int, Source]:
    """A read for each fixture, by the node that it replaces. Their rows are saved in `folder`."""
    plan = checked.everything
    ids = checked.named | {source.spec.name: source.id for source in plan.sources}
    sources: dict[int, Source] = {}
    for name, fixture in fixtures.items():
        refuse_unknown(fixture, name, ids, "input, dataset or phase")
        if ids[name] in sources:
            raise CaseError(f"{fixture}: another file already stands in for the rows of `{name}`")
        sources[ids[name]] = _stand_in(plan.by_id[ids[name]], fixture, folder)
    return sources


def _stand_in(node: Node, fixture: Path, folder: Path) -> Source:
    columns = tuple((column.name, column.type) for column in node.columns)
    given = read_fixture(fixture, columns)
    file = folder / f"given-{node.id}.jsonl"
    # No input's own name starts with `_`.
    spec = Input(f"_given_{node.id}", "jsonl", str(file).replace("{", "{{").replace("}", "}}"), columns)
    absent: dict[str, object] = dict.fromkeys(name for name, _ in columns)
    for name, text in node.spec.defaults if isinstance(node, Source) else ():
        type = dict(columns)[name]
        absent[name] = text if text is None or type.kind == "text" else field_parser(spec, type)(text)
    names = [name for name, _ in given.columns]
    rows = ([*(absent | dict(zip(names, record, strict=True))).values()] for record in given.records)
    write_file(Output(spec.name, "jsonl", "", columns), str(file), rows)
    return Source(id=node.id, origin=node.origin, inputs=(), columns=node.columns, spec=spec, fields=node.columns)


def cut_down(plan: Plan, sources: Mapping[int, Source], outputs: Collection[str] | None = None) -> Plan:
    """What is left to run for these outputs, or for all that the plan does, once `sources` stand in."""
    if outputs is None:
        used = {id for node in plan.nodes for id in (*node.inputs, *tables_of(node))}
        wanted = {node.id for node in plan.nodes if node.id not in used}
    else:
        wanted = {node.id for node in plan.nodes if isinstance(node, Sink) and node.spec.name in outputs}
    nodes = [sources.get(node.id, node) for node in plan.nodes]
    for node in reversed(nodes):
        if node.id in wanted:
            wanted.update(node.inputs, tables_of(node))
    return replace(plan, nodes=tuple(node for node in nodes if node.id in wanted))
