"""Follows a plan as it is written from its inputs to its outputs, and derives each node's rows and columns."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, assert_never

from foldc.check import Checked
from foldc.model.formats import Empty
from foldc.model.specs import Assertion, Output
from foldc.plan.describe import describe_expression, describe_node, describe_step
from foldc.plan.expressions import Column, Ref, SortKey
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopEnd,
    LoopStart,
    Map,
    Node,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
)
from foldc.plan.steps import (
    Aggregate,
    Compute,
    Exists,
    Explode,
    Filter,
    Lookup,
    Origin,
    Parse,
    Step,
    Take,
    expressions_of,
)
from foldc.plan.uniqueness import is_unique_on
from foldc.tools.diff.derivations import Derivation, Edges, SourceLine, by_everything, by_formula, by_operands, reached
from foldc.tools.diff.values import ValueDeriver


class DerivedRows(NamedTuple):
    rows: Derivation
    columns: dict[Column, Derivation]

    def with_rows(self, operation: object, controls: Iterable[Derivation], line: SourceLine | None) -> "DerivedRows":
        return DerivedRows(Derivation(operation, (), [self.rows, *controls], line=line), self.columns)


class DerivedPlan:
    """The relation of each node of a pipeline, by its id, and all else that can stop its run or act outside it."""

    def __init__(self, checked: Checked, moved_folder: str = "") -> None:
        self.plan = checked.plan
        self.relations: dict[int, DerivedRows] = {}
        self.checks: list[Derivation] = []
        self._values = ValueDeriver(checked, moved_folder)
        assertions = filter(None, (sink.spec.assertion for sink in self.plan.assertions))
        self._assertion_phases = {each.phase for each in assertions}
        for node in self.plan.nodes:
            self.relations[node.id] = self._relation(node, *(self.relations[id] for id in node.inputs))
        self.checks += self._values.impure_calls

    @cached_property
    def formulas(self) -> set[bytes]:
        """Of all that the pipeline computes."""
        columns = (column for relation in self.relations.values() for column in relation.columns.values())
        return {each.formula for each in reached(columns)}

    def _relation(self, node: Node, *inputs: DerivedRows) -> DerivedRows:
        match node:
            case Source():
                return self._read(node)
            case Map():
                return self._after(node.steps, inputs[0])
            case Reduce():
                return self._reduce(node, inputs[0])
            case Window():
                return self._window(node, inputs[0])
            case Join() | ConditionalJoin():
                return self._join(node, *inputs)
            case Union():
                return self._union(node, inputs)
            case LoopStart():
                return self._loop_start(node, inputs[0])
            case LoopEnd():
                return self._loop_end(node, inputs[0])
            case Barrier():
                return inputs[0]
            case Table():
                return self._table(node, inputs[0])
            case Sink(spec=Output(assertion=Assertion() as assertion)):
                self.checks += self._checks(node, assertion)
                return inputs[0]
            case Sink():
                return self._sink(node, inputs[0])
            case _:
                assert_never(node)

    def _line(self, origin: Origin, text: str) -> SourceLine | None:
        """None for the steps that an assertion is lowered to."""
        return None if origin.part_of in self._assertion_phases else self._values.line(origin.span, text)

    def _heading(self, node: Node, more: str = "") -> SourceLine | None:
        """Without the phase's name, which may hold its line."""
        heading, _ = describe_node(replace(node, origin=replace(node.origin, phase="")), self.plan)
        return self._line(node.origin, " ".join(heading.split()) + more)

    def _read(self, node: Source) -> DerivedRows:
        spec, fields = node.spec, self._values.fields(node)
        if isinstance(spec.format, Empty):
            return DerivedRows(Derivation("no rows"), {})
        options = {**vars(spec.format), "rejects": spec.rejects, "max_rejects": spec.max_rejects}
        operation = (spec.format.name, spec.path, options, len(spec.file_columns) * spec.format.by_position)
        line = self._line(node.origin, f"read {spec.format.name} {spec.path}{_options(options)}")
        # Every declared column is checked. A bad value rejects its row, or else stops the run.
        declared = sorted(fields.values(), key=lambda field: field.digest)
        deciding = declared * (spec.rejects is not None)
        rows = Derivation(operation, (), [*self._values.location_of(node), *deciding], line=line)
        self.checks.append(Derivation("input", (), [rows, *declared]))
        return DerivedRows(rows, {column: Derivation("read", [field], (), [rows]) for column, field in fields.items()})

    def _after(self, steps: Sequence[Step], relation: DerivedRows, frame: Sequence[Derivation] = ()) -> DerivedRows:
        """`frame` has a window's keys and order."""
        relation = DerivedRows(relation.rows, dict(relation.columns))
        for step in steps:
            relation = self._step(step, relation, frame)
        return relation

    def _step(self, step: Step, relation: DerivedRows, frame: Sequence[Derivation]) -> DerivedRows:
        """Adds its columns to those of `relation`."""
        rows, columns = relation
        line = self._line(step.origin, describe_step(step, self.plan))
        if isinstance(step, Compute):
            columns[step.column] = self._values.of(step.value, columns, rows, line)
            return relation
        operands = self._values.all_of(expressions_of(step), columns, rows)
        match step:
            case Filter():
                return relation.with_rows("filter", operands, line)
            case Take():
                return relation.with_rows("take", [*operands, *frame], line)
            case Exists():
                return relation.with_rows(("exists", step.negated), [*operands, self.relations[step.table].rows], line)
            case Aggregate():
                columns[step.column] = _aggregated(step, operands, frame, rows, line)
                return relation
            case Explode():
                relation = relation.with_rows("explode", operands, line)
                columns[step.column] = Derivation("item", operands, (), [relation.rows], line=line)
                return relation
            case Lookup():
                table, operation = self.relations[step.table], "lookup"
                operands.append(table.rows)
                for ours, theirs in step.added:
                    columns[ours] = Derivation(operation, [table.columns[theirs]], operands, line=line)
            case Parse():
                operation = f"parse {step.pattern}"
                for column, group in step.groups:
                    columns[column] = Derivation((operation, group), operands, line=line)
            case _:
                assert_never(step)
        return relation if step.miss == "null" else relation.with_rows((operation, step.miss), operands, line)

    def _reduce(self, node: Reduce, before: DerivedRows) -> DerivedRows:
        heading = self._heading(node)
        columns = {key.column: self._values.of(key.value, before.columns, before.rows, heading) for key in node.keys}
        rows = before.with_rows("reduce", columns.values(), heading).rows
        for step in node.aggregates:
            operands = self._values.all_of(expressions_of(step), before.columns, before.rows)
            line = self._line(step.origin, describe_step(step))
            columns[step.column] = _aggregated(step, operands, (), rows, line)
        return self._after(node.results, DerivedRows(rows, columns))

    def _sorted_by(self, order: Sequence[SortKey], relation: DerivedRows) -> list[Derivation]:
        values = self._values.all_of((key.value for key in order), relation.columns, relation.rows)
        return [Derivation(("order", key.descending), [value]) for key, value in zip(order, values, strict=True)]

    def _window(self, node: Window, before: DerivedRows) -> DerivedRows:
        keys, ties = ([before.columns[column] for column in columns] for columns in (node.keys, node.ties))
        frame = Derivation(
            ("window", len(keys)), (), [*keys, *self._sorted_by(node.order, before)], line=self._heading(node)
        )
        names = ", ".join(describe_expression(Ref(column)) for column in node.ties)
        line = self._line(node.origin, f"break the window's ties by {names}") if ties else None
        return self._after(node.steps, before, [frame, Derivation("ties", (), (), ties, line=line)])

    def _join(self, node: Join | ConditionalJoin, left: DerivedRows, right: DerivedRows) -> DerivedRows:
        left_keys = self._values.all_of(node.left_keys, left.columns, left.rows)
        right_keys = self._values.all_of(node.right_keys, right.columns, right.rows)
        line = self._heading(node)
        pairs = Derivation("pairs", (), [left.rows, right.rows, *left_keys, *right_keys])
        added = {
            ours: Derivation("right", [right.columns[theirs]], (), [pairs], line=line) for ours, theirs in node.added
        }
        columns, controls, as_of = left.columns | added, [pairs], False
        if isinstance(node, ConditionalJoin):
            controls, as_of = [pairs, self._values.of(node.condition, columns, pairs)], node.as_of
        rows = Derivation(("join", node.miss, as_of), (), controls, line=line)
        if node.miss == "both":
            # A row with no left side has nulls there, and the right side's keys.
            filled = {
                key.column: [value]
                for key, value in zip(node.left_keys, right_keys, strict=True)
                if isinstance(key, Ref)
            }
            for column, value in left.columns.items():
                columns[column] = Derivation("left", [value, *filled.get(column, ())], (), [rows], line=line)
        return DerivedRows(rows, columns)

    def _union(self, node: Union, sides: Sequence[DerivedRows]) -> DerivedRows:
        line = self._heading(node)
        rows = Derivation("union", (), [side.rows for side in sides], line=line)
        columns = {}
        for column, values in node.merged:
            operands = [
                self._values.of(value, side.columns, side.rows) for value, side in zip(values, sides, strict=True)
            ]
            columns[column] = Derivation("union", operands, (), [rows], line=line)
        return DerivedRows(rows, columns)

    def _loop_start(self, node: LoopStart, before: DerivedRows) -> DerivedRows:
        """Its columns stand for those of any round. Two that start alike are told apart by their order."""
        rounds = self._values.of(node.rounds, {}, before.rows)
        rows = before.with_rows(("repeat", node.until_stable), [rounds], self._heading(node)).rows
        columns, alike = {}, Counter[bytes]()
        for ours, theirs in node.pairs:
            first = before.columns[theirs]
            alike[first.digest] += 1
            columns[ours] = Derivation(("carried", alike[first.digest]), [first], (), [rows])
        return DerivedRows(rows, columns)

    def _loop_end(self, node: LoopEnd, last: DerivedRows) -> DerivedRows:
        """A column depends on how each round computes it, and so on for each carried column that this reads."""
        start = self.relations[node.start]
        carried = list(start.columns.values())
        updates = {
            before: Derivation("next round", [before, last.columns[after]])
            for before, after in zip(carried, node.taken, strict=True)
        }

        def updates_behind(root: Derivation, edges: Edges) -> list[Derivation]:
            found = reached([root], lambda each: (*edges(each), *filter(None, [updates.get(each)])))
            return [updates[each] for each in found if each in updates]

        rows = Derivation("rounds", (), [start.rows, last.rows, *updates_behind(last.rows, by_everything)])
        # Any column can keep a loop from becoming stable, or fail an assertion in it.
        self.checks.append(Derivation("loop", (), [rows, *sorted(updates.values(), key=lambda each: each.digest)]))
        columns = {}
        for column, before in zip(node.columns, carried, strict=True):
            operands, controls, context = (
                updates_behind(before, by) for by in (by_operands, by_formula, by_everything)
            )
            columns[column] = Derivation("last round", operands, controls, [rows, *context])
        return DerivedRows(rows, columns)

    def _table(self, node: Table, before: DerivedRows) -> DerivedRows:
        keys = self._values.all_of(node.keys, before.columns, before.rows)
        table = before.with_rows("table", keys, self._line(node.origin, describe_node(node, self.plan)[0]))
        values = sorted((before.columns[column] for column in node.columns), key=lambda each: each.digest)
        self.checks.append(Derivation("unique keys", (), [table.rows, *values]))
        return table

    def _checks(self, node: Sink, assertion: Assertion) -> Iterator[Derivation]:
        # The rows that fail, before they are spelt out and counted.
        failures = self.relations[self.plan.by_id[node.inputs[0]].inputs[0]].rows
        for check in assertion.checks:
            line = self._values.line(replace(node.origin.span, line=check.line), f"{assertion.word} {check.text}")
            yield Derivation(assertion.word, (), [failures], line=line)

    def _sink(self, node: Sink, before: DerivedRows) -> DerivedRows:
        spec = node.spec
        controls = [*self._values.location_of(node), *self._sorted_by(node.order, before)]
        if node.limit:
            controls.append(self._values.of(node.limit, {}, before.rows))
            if not is_unique_on(self.plan.by_id, self.plan.by_id[node.inputs[0]], [key.value for key in node.order]):
                controls.append(Derivation("ties", (), (), [before.columns[column] for column in node.columns]))
        options: dict[str, object] = {"bin by": spec.bins, "replace": spec.replace, "append": spec.append or None}
        options |= {"add_columns": spec.add_columns or None, "merge on": spec.merge and spec.merge.keys}
        options |= {"delete when": spec.merge and spec.merge.delete_column}
        # A table's own options are in its heading.
        line = self._heading(node, _options(options if spec.format.is_table else vars(spec.format) | options))
        return before.with_rows(spec._replace(name="", columns=(), covers=()), controls, line)


def _aggregated(
    step: Aggregate,
    operands: Sequence[Derivation],
    frame: Sequence[Derivation],
    rows: Derivation,
    line: SourceLine | None,
) -> Derivation:
    """`operands` are its argument, if it has one, and then its sort keys."""
    directions, arguments = [key.descending for key in step.order], int(step.argument is not None)
    operation = (step.function, step.column.type, step.constants, step.frame, directions)
    return Derivation(operation, operands[:arguments], [*operands[arguments:], *frame], [rows], line=line)


def _options(options: dict[str, object]) -> str:
    def spelled(name: str, value: object) -> str:
        if isinstance(value, tuple):
            return f", {name} {', '.join(map(str, value))}"
        return f", {name} = {json.dumps(value, ensure_ascii=False, default=str)}"

    return "".join(spelled(name, value) for name, value in options.items() if value not in (None, ()))
