"""Runs a plan, as written or folded, in memory. It reads the plan's inputs and writes nothing."""

import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from foldc.model.errors import JobError, os_failure
from foldc.model.specs import Assertion, Pipeline
from foldc.plan.describe import describe_origin
from foldc.plan.expressions import declared_count
from foldc.plan.loops import Nesting, nesting_of
from foldc.plan.nodes import LoopEnd, LoopStart, Node, Plan, Sink, Source
from foldc.reference.evaluation import Evaluator, Row
from foldc.reference.failures import CheckFailed
from foldc.reference.keys import key_of
from foldc.reference.phases import Phases
from foldc.runtime.driver.assertions import CheckReport, failures_text, reports_of
from foldc.runtime.driver.loops import rounds_of, unstable_text
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.parameters import bind_parameters
from foldc.runtime.driver.paths import Paths
from foldc.runtime.io.formats.rows import read_rows
from foldc.runtime.io.source import DataSource
from foldc.runtime.udf.binding import bind
from foldc.runtime.udf.failures import hidden_params
from foldc.runtime.udf.modules import UserModules

Record = tuple[Any, ...]


@dataclass
class Result:
    # By the name of the output, with values in the order of its columns.
    outputs: dict[str, list[Record]] = field(default_factory=dict)
    checks: list[CheckReport] = field(default_factory=list)


class Interpreter:
    def __init__(self, plan: Plan, settings: Mapping[str, str] | None = None) -> None:
        """`settings` are as typed after `--set`."""
        self.plan = plan
        self.base = str(plan.file.parent)
        specs = tuple(source.spec for source in plan.sources)
        pipeline = Pipeline(plan.file.name, self.base, plan.parameters, specs, (), plan.functions, plan.compiled_in)
        self.parameters = bind_parameters(pipeline, settings or {})
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        self.paths = Paths(pipeline, self.parameters, RunOptions(self.base, settings or {}), stack=stack)

    def read(self, source: Source) -> Iterator[Record]:
        """The rows of an input, less those that `rejects` would take."""
        spec = self.paths.pipeline.input(source.spec.name)
        reject = None if spec.rejects is None else lambda _: None
        try:
            if source.spec.format.is_table:
                yield from _table_rows(self.paths.sources[spec.name])
            else:
                yield from read_rows(spec, self.paths.inputs[spec.name], reject)
        except JobError as error:
            raise CheckFailed(str(error)) from None
        except OSError as error:
            raise os_failure(error) from None

    def evaluator(self, kind: type[Evaluator] = Evaluator) -> Evaluator:
        """Each one imports the user's modules afresh."""
        modules, hidden = UserModules(), hidden_params(self.plan.parameters, self.parameters)
        functions = {
            function.name: bind(function, self.base, modules=modules, hidden=hidden) for function in self.plan.functions
        }
        return kind(self.parameters, functions)

    def run(self, phases: Phases | None = None) -> Result:
        """Raises JobError; foldc.reference.failures has the kinds."""
        phases = phases or Phases(self.evaluator())
        # Inputs come first, so that a bad row is the failure reported whatever else would go wrong.
        held: dict[int, list[Row]] = {
            source.id: [dict(zip(source.fields, record, strict=True)) for record in self.read(source)]
            for source in self.plan.sources
        }
        return _Run(self.plan, phases, self.parameters, held).result()


class _Run:
    """Takes the nodes in order, and all those of a loop where its end stands."""

    def __init__(self, plan: Plan, phases: Phases, parameters: Mapping[str, Any], held: dict[int, list[Row]]) -> None:
        self._plan = plan
        self._phases = phases
        self._parameters = parameters
        self._held = held
        self._nesting = nesting_of(plan)
        self._waiting = Counter(source for node in plan.nodes for source in node.inputs)
        self._outputs: dict[str, list[Record]] = {}
        self._findings: dict[Assertion, list[Record]] = {
            sink.spec.assertion: [] for sink in plan.assertions if sink.spec.assertion
        }

    def result(self) -> Result:
        self._run_nodes(())
        outputs = {sink.spec.name: self._outputs.get(sink.spec.name, []) for sink in self._plan.sinks}
        return Result(outputs, [check for each, found in self._findings.items() for check in reports_of(each, found)])

    def _run_nodes(self, loops: Nesting) -> None:
        for node in self._plan.nodes:
            if self._nesting[node.id] == loops:
                self._run_node(node)
            elif isinstance(node, LoopEnd) and self._nesting[node.id][:-1] == loops:
                self._run_loop(node)

    def _run_node(self, node: Node) -> None:
        held = self._held
        rows = held[node.id] = self._phases.run(node, [held[source] for source in node.inputs or (node.id,)])
        if isinstance(node, Sink):
            self._deliver(node, _records(node, rows))
        if not self._nesting[node.id]:  # A later round needs the same inputs again.
            self._waiting.subtract(node.inputs)
            for finished in (node.id, *node.inputs):
                if not self._waiting[finished]:
                    held.pop(finished, None)

    def _deliver(self, sink: Sink, records: list[Record]) -> None:
        """An output in a loop, which only a tool can add, has the rows of the first round."""
        if not (assertion := sink.spec.assertion):
            self._outputs.setdefault(sink.spec.name, records)
        elif refusal := failures_text(reports_of(assertion, records), "assert"):
            raise CheckFailed(refusal)
        else:
            self._findings[assertion] += records

    def _run_loop(self, end: LoopEnd) -> None:
        start = self._plan.by_id[end.start]
        assert isinstance(start, LoopStart)
        count, where = declared_count(start.rounds), describe_origin(start.origin, "loop")
        given = _records(start, self._held[start.id])
        for _ in range(rounds := rounds_of(where, count, self._parameters)):
            taken = given
            self._held[start.id] = [dict(zip(start.columns, record, strict=True)) for record in taken]
            self._run_nodes(self._nesting[end.id])
            given = _records(end, self._held[end.id])
            if start.until_stable and Counter(map(key_of, taken)) == Counter(map(key_of, given)):
                return
        if start.until_stable:
            raise CheckFailed(unstable_text(where, rounds))
        self._held[end.id] = [dict(zip(end.columns, record, strict=True)) for record in given]


def _table_rows(source: DataSource) -> Iterator[Record]:
    import pyarrow

    for split in source.splits:
        for batch in pyarrow.RecordBatchReader.from_stream(source.read(split)):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _records(node: Node, rows: Iterable[Row]) -> list[Record]:
    return [tuple(row[column] for column in node.columns) for row in rows]
