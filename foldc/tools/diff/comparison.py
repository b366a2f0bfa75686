"""Compares two versions of a pipeline. The result is plain data, whose fields are those of `diff --format json`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from foldc.check import Checked
from foldc.plan.nodes import Plan, Sink
from foldc.planner import Folding, fold_for
from foldc.targets import physical_plan
from foldc.targets.capabilities import CAPABILITIES
from foldc.tools.diff.derivations import (
    Derivation,
    Line,
    by_everything,
    by_formula,
    by_operands,
    lines_of,
    reached,
)
from foldc.tools.diff.tracing import Trace


@dataclass(frozen=True)
class Edit:
    """The lines behind a change. There are none if the same steps stand in another order, or take other values."""

    removed: tuple[Line, ...] = ()
    added: tuple[Line, ...] = ()


@dataclass(frozen=True)
class ColumnChange:
    name: str
    status: Literal["added", "removed", "retyped", "recomputed"]
    old_type: str | None
    new_type: str | None
    # The input columns that its values are made of.
    old_input_columns: tuple[str, ...]
    new_input_columns: tuple[str, ...]
    edit: Edit


@dataclass(frozen=True)
class OutputChange:
    name: str
    # Its path as it is written, with a table's name.
    label: str
    status: Literal["added", "removed", "changed", "unchanged"]
    columns: tuple[ColumnChange, ...]
    # Whether the columns that both versions have stand in another order.
    reordered: bool = False
    # None unless its rows may change, and with them any aggregate.
    rows: Edit | None = None


@dataclass(frozen=True)
class Cost:
    jobs: int
    shuffles: int


@dataclass(frozen=True)
class Comparison:
    old: str
    new: str
    target: str
    outputs: tuple[OutputChange, ...]
    # A change in what can stop the run, or in calls that are not pure, beyond what the outputs show.
    checks: Edit | None
    old_cost: Cost
    new_cost: Cost
    # The params that shape the new plan. Their other values are not compared.
    compiled_in: dict[str, str]

    @property
    def has_changes(self) -> bool:
        """Whether a result may differ. Jobs and shuffles do not count."""
        return self.checks is not None or any(output.status != "unchanged" for output in self.outputs)

    @property
    def has_schema_changes(self) -> bool:
        """Whether an output or a column comes or goes, or a column changes its type or position."""
        columns = (column for output in self.outputs for column in output.columns)
        return any(output.reordered for output in self.outputs) or any(each.status != "recomputed" for each in columns)


def compare(old: Checked, new: Checked, labels: tuple[str, str], target: str, folding: Folding) -> Comparison:
    before, after = Trace(old), Trace(new)
    outputs = tuple(_output_change(before, after, *pair) for pair in _paired(old.plan.sinks, new.plan.sinks))
    costs = _cost(old.plan, target, folding), _cost(new.plan, target, folding)
    return Comparison(
        *labels, target, outputs, _checks_edit(before, after, outputs), *costs, dict(new.plan.compiled_in)
    )


def _cost(plan: Plan, target: str, folding: Folding) -> Cost:
    jobs = physical_plan(fold_for(plan, CAPABILITIES[target], folding).plan, target, folding).jobs
    return Cost(len(jobs), sum(len(job.shuffles) for job in jobs))


def _paired(old: Sequence[Sink], new: Sequence[Sink]) -> Iterator[tuple[Sink | None, Sink | None]]:
    """By their paths or, failing that, by their names."""
    left, matches = list(old), dict[int, Sink]()
    keys: list[Callable[[Sink], str]] = [lambda sink: sink.spec.label, lambda sink: sink.spec.name]
    for key in keys:
        for sink in (sink for sink in new if sink.id not in matches):
            if match := next((each for each in left if key(each) == key(sink)), None):
                matches[sink.id] = left.pop(left.index(match))
    yield from ((matches.get(sink.id), sink) for sink in new)
    yield from ((sink, None) for sink in left)


_Columns = dict[str, tuple[str, Derivation]]


def _columns(trace: Trace, sink: Sink | None) -> _Columns:
    """The type and the derivation of each, by name."""
    if sink is None:
        return {}
    return {column.name: (str(column.type), trace.relations[sink.id].columns[column]) for column in sink.columns}


def _output_change(before: Trace, after: Trace, old: Sink | None, new: Sink | None) -> OutputChange:
    rows = None
    if old and new and (was := before.relations[old.id].rows).digest != (now := after.relations[new.id].rows).digest:
        rows = _rows_edit(before, after, was, now)
    old_columns, new_columns = _columns(before, old), _columns(after, new)
    changes = (_column_change(name, old_columns, new_columns, rows is not None) for name in new_columns | old_columns)
    columns = tuple(filter(None, changes))
    if not (old and new):
        only = old or new
        assert only
        return OutputChange(only.spec.name, only.spec.label, "added" if new else "removed", columns)
    reordered = [name for name in old_columns if name in new_columns] != [
        name for name in new_columns if name in old_columns
    ]
    status: Literal["changed", "unchanged"] = "changed" if columns or reordered or rows else "unchanged"
    return OutputChange(new.spec.name, new.spec.label, status, columns, reordered, rows)


def _column_change(name: str, old: _Columns, new: _Columns, has_other_rows: bool) -> ColumnChange | None:
    if name not in old:
        type, value = new[name]
        lines = lines_of(reached([value], by_operands))
        return ColumnChange(name, "added", None, type, (), value.input_columns, Edit(added=lines))
    if name not in new:
        return ColumnChange(name, "removed", old[name][0], None, old[name][1].input_columns, (), Edit())
    (old_type, was), (new_type, now) = old[name], new[name]
    # The same formula over other rows is told once, for the whole output.
    if old_type == new_type and (was.formula == now.formula if has_other_rows else was.digest == now.digest):
        return None
    edges = by_formula if has_other_rows else by_everything
    edit = _edit(reached([was], edges), reached([now], edges))
    status: Literal["recomputed", "retyped"] = "recomputed" if old_type == new_type else "retyped"
    return ColumnChange(name, status, old_type, new_type, was.input_columns, now.input_columns, edit)


def _checks_edit(before: Trace, after: Trace, outputs: Sequence[OutputChange]) -> Edit | None:
    if Counter(each.digest for each in before.checks) == Counter(each.digest for each in after.checks):
        return None
    told = [edit for output in outputs for edit in (output.rows, *(each.edit for each in output.columns)) if edit]
    edit = _edit(reached(before.checks), reached(after.checks))
    removed = tuple(line for line in edit.removed if not any(line in each.removed for each in told))
    added = tuple(line for line in edit.added if not any(line in each.added for each in told))
    return Edit(removed, added) if removed or added or not told else None


def _rows_edit(before: Trace, after: Trace, was: Derivation, now: Derivation) -> Edit:
    """It leaves out how a value is computed, if the other version computes that too and only has no use for it here."""

    def behind(rows: Derivation, other: Trace) -> list[Derivation]:
        return [each for each in reached([rows]) if not each.is_value or each.formula not in other.formulas]

    return _edit(behind(was, after), behind(now, before))


def _edit(old: Iterable[Derivation], new: Iterable[Derivation]) -> Edit:
    was, now = list(old), list(new)
    return Edit(_own_lines(was, now), _own_lines(now, was))


def _own_lines(ours: Sequence[Derivation], theirs: Sequence[Derivation]) -> tuple[Line, ...]:
    """The lines that only one version has, less those that differ only by what they are given."""

    def unmatched(these: Sequence[Derivation], those: Sequence[Derivation]) -> list[tuple[Line, str]]:
        digests = {each.digest for each in those}
        return sorted({(each.line, each.operation) for each in these if each.line and each.digest not in digests})

    alike, found = Counter((line.text, operation) for line, operation in unmatched(theirs, ours)), []
    for line, operation in unmatched(ours, theirs):
        alike[line.text, operation] -= 1
        if alike[line.text, operation] < 0:
            found.append(line)
    return tuple(dict.fromkeys(found))
