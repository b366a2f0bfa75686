"""Input overrides: the plans in which a case's files replace inputs and datasets."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from foldc.check import Checked
from foldc.check.builder import completed
from foldc.model.formats import InMemory
from foldc.model.specs import Input
from foldc.plan.loops import with_whole_loops
from foldc.plan.nodes import Node, Plan, Sink, Source
from foldc.reference.interpreter import Record
from foldc.runtime.io.formats.absent import absent_values
from foldc.tools.datatest.cases import CaseError, refuse_unknown
from foldc.tools.datatest.fixtures import read_fixture


class Overrides:
    def __init__(self, checked: Checked, fixtures: Mapping[str, Path]) -> None:
        self._checked = checked
        # A read for each fixture, by the node that it replaces.
        self.sources: dict[int, Source] = {}
        # The rows of each of those, by its name.
        self.tables: dict[str, list[Record]] = {}
        # The assertions that are part of a dataset which is replaced.
        self._replaced: set[object] = set()
        inputs = {source.spec.name: source.id for source in checked.everything.sources}
        ids = checked.named | inputs
        for name, fixture in fixtures.items():
            refuse_unknown(fixture, name, ids, "input, dataset or phase")
            if ids[name] in self.sources:
                raise CaseError(f"{fixture}: another file already gives the rows of `{name}`")
            self._override(checked.everything.by_id[ids[name]], fixture)
            if name not in inputs and (dataset := checked.scope.datasets.get(name)) and dataset.definition:
                self._replaced.update(dataset.definition.assertions)
        self._are_all_inputs = self.sources.keys() <= {*inputs.values()}

    def _override(self, node: Node, fixture: Path) -> None:
        columns = tuple((column.name, column.type) for column in node.columns)
        # No input's own name starts with `_`.
        spec = Input(name := f"_given_{node.id}", InMemory(), name, columns)
        self.sources[node.id] = Source(
            id=node.id, origin=node.origin, inputs=(), columns=node.columns, spec=spec, fields=node.columns
        )
        defaults = dict.fromkeys(dict(columns)) | dict(node.spec.defaults if isinstance(node, Source) else ())
        absent = absent_values(spec._replace(defaults=tuple(defaults.items())), "", defaults)
        given = read_fixture(fixture, columns)
        rows = (absent | dict(zip(dict(given.columns), record, strict=True)) for record in given.records)
        self.tables[spec.name] = [tuple(row.values()) for row in rows]

    def plan_for(self, sinks: Collection[Sink], *, whole: bool, nodes: Iterable[Node] = ()) -> Plan:
        """What is left to run for these sinks. `nodes` add to those of the pipeline, or replace them."""
        checked = self._checked
        by_id = checked.everything.by_id | {node.id: node for node in nodes} | self.sources
        plan = replace(checked.everything, nodes=tuple(by_id.values()))
        wanted = plan.upstream(*(sink.id for sink in sinks))
        at_hand = wanted | self.sources.keys()
        for sink in checked.plan.assertions:
            if sink.spec.assertion and sink.id not in self._replaced:
                needed = plan.upstream(*with_whole_loops(plan, [sink.id]))
                needs_more = any(isinstance(by_id[id], Source) for id in needed - at_hand)
                is_on_the_way = checked.named.get(sink.spec.assertion.phase) in at_hand
                if (whole and self._are_all_inputs) or ((whole or is_on_the_way) and not needs_more):
                    wanted |= needed
        return completed(replace(plan, nodes=tuple(node for node in plan.nodes if node.id in wanted)))
