"""Compares two versions of a pipeline."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from foldc.check import Checked
from foldc.plan.nodes import Plan, Sink
from foldc.planner import Folding, fold_for
from foldc.targets import physical_plan
from foldc.targets.capabilities import CAPABILITIES
from foldc.tools.diff.derivations import (
    Derivation,
    SourceLine,
    by_everything,
    by_formula,
    by_operands,
    lines_of,
    reached,
)
from foldc.tools.diff.nodes import DerivedPlan
from foldc.tools.diff.report import ChangedLines, ColumnChange, Diff, OutputChange, PlanSize


def compare(
    old: Checked,
    new: Checked,
    labels: tuple[str, str],
    target: str,
    folding: Folding,
    folders: Sequence[str] = ("", ""),
) -> Diff:
    """`folders` are those of the two versions if the file has moved, so that its relative paths name other data."""
    before, after = map(DerivedPlan, (old, new), folders)
    outputs = tuple(_output_change(before, after, *pair) for pair in _paired(old.plan.sinks, new.plan.sinks))
    checks = _checks_edit(before, after, outputs)
    sizes = _size(old.plan, target, folding), _size(new.plan, target, folding)
    return Diff(*labels, target, outputs, checks, *sizes, dict(new.plan.compiled_in))


def _size(plan: Plan, target: str, folding: Folding) -> PlanSize:
    jobs = physical_plan(fold_for(plan, CAPABILITIES[target], folding).plan, target, folding).jobs
    return PlanSize(len(jobs), sum(len(job.shuffles) for job in jobs))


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


def _columns(derived: DerivedPlan, sink: Sink | None) -> _Columns:
    """The type and the derivation of each, by name."""
    if sink is None:
        return {}
    return {column.name: (str(column.type), derived.relations[sink.id].columns[column]) for column in sink.columns}


def _output_change(before: DerivedPlan, after: DerivedPlan, old: Sink | None, new: Sink | None) -> OutputChange:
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
        return ColumnChange(name, "added", None, type, (), value.input_columns, ChangedLines(added=lines))
    if name not in new:
        return ColumnChange(name, "removed", old[name][0], None, old[name][1].input_columns, (), ChangedLines())
    (old_type, was), (new_type, now) = old[name], new[name]
    # The same formula over other rows is told once, for the whole output.
    if old_type == new_type and (was.formula == now.formula if has_other_rows else was.digest == now.digest):
        return None
    edges = by_formula if has_other_rows else by_everything
    edit = _edit(reached([was], edges), reached([now], edges))
    status: Literal["recomputed", "retyped"] = "recomputed" if old_type == new_type else "retyped"
    return ColumnChange(name, status, old_type, new_type, was.input_columns, now.input_columns, edit)


def _checks_edit(before: DerivedPlan, after: DerivedPlan, outputs: Sequence[OutputChange]) -> ChangedLines | None:
    if Counter(each.digest for each in before.checks) == Counter(each.digest for each in after.checks):
        return None
    told = [edit for output in outputs for edit in (output.rows, *(each.edit for each in output.columns)) if edit]
    edit = _edit(reached(before.checks), reached(after.checks))
    removed = tuple(line for line in edit.removed if not any(line in each.removed for each in told))
    added = tuple(line for line in edit.added if not any(line in each.added for each in told))
    return ChangedLines(removed, added) if removed or added or not told else None


def _rows_edit(before: DerivedPlan, after: DerivedPlan, was: Derivation, now: Derivation) -> ChangedLines:
    """It leaves out how a value is computed, if the other version computes that too and only has no use for it here."""

    def behind(rows: Derivation, other: DerivedPlan) -> list[Derivation]:
        return [each for each in reached([rows]) if not each.is_value or each.formula not in other.formulas]

    return _edit(behind(was, after), behind(now, before))


def _edit(old: Iterable[Derivation], new: Iterable[Derivation]) -> ChangedLines:
    was, now = list(old), list(new)
    return ChangedLines(_own_lines(was, now), _own_lines(now, was))


def _own_lines(ours: Sequence[Derivation], theirs: Sequence[Derivation]) -> tuple[SourceLine, ...]:
    """The lines that only one version has, less those that differ only by what they are given."""

    def unmatched(these: Sequence[Derivation], those: Sequence[Derivation]) -> list[tuple[SourceLine, str]]:
        digests = {each.digest for each in those}
        return sorted({(each.line, each.operation) for each in these if each.line and each.digest not in digests})

    alike, found = Counter((line.text, operation) for line, operation in unmatched(theirs, ours)), []
    for line, operation in unmatched(ours, theirs):
        alike[line.text, operation] -= 1
        if alike[line.text, operation] < 0:
            found.append(line)
    return tuple(dict.fromkeys(found))
