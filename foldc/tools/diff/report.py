"""The result of a comparison: as data, as text, as Markdown for a pull request, and as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Literal

from foldc.model.declarations import written_name
from foldc.model.wording import counted, visible
from foldc.tools.diff.derivations import SourceLine

# The first is the default.
FORMATS = ("text", "markdown", "json")
JSON_VERSION = 1
# Of each side of one change. JSON has them all.
_MOST_LINES = 8


@dataclass(frozen=True)
class ChangedLines:
    """The lines behind a change. There are none if the same steps stand in another order, or take other values."""

    removed: tuple[SourceLine, ...] = ()
    added: tuple[SourceLine, ...] = ()


@dataclass(frozen=True)
class ColumnChange:
    name: str
    status: Literal["added", "removed", "retyped", "recomputed"]
    old_type: str | None
    new_type: str | None
    # The input columns that its values are made of.
    old_input_columns: tuple[str, ...]
    new_input_columns: tuple[str, ...]
    edit: ChangedLines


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
    rows: ChangedLines | None = None


@dataclass(frozen=True)
class PlanSize:
    jobs: int
    shuffles: int


@dataclass(frozen=True)
class Diff:
    """What a change to a pipeline does to its outputs. Its fields are those of `diff --format json`."""

    old: str
    new: str
    target: str
    outputs: tuple[OutputChange, ...]
    # A change in what can stop the run, or in calls that are not pure, beyond what the outputs show.
    checks: ChangedLines | None
    old_cost: PlanSize
    new_cost: PlanSize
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

    def text(self) -> str:
        parts = [f"{self.old} -> {self.new}", _summary(self), "", *_body(self)]
        return "".join(f"{visible(line)}\n" for line in parts)

    def markdown(self) -> str:
        """All of the user's text is in one block of code, where a line's first sign gives it its colour."""
        body = "\n".join(map(visible, [f"{self.old} -> {self.new}", "", *_body(self)]))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        return f"**foldc diff: {_summary(self)}**\n\n{fence}diff\n{body}\n{fence}\n"

    def json(self) -> str:
        verdicts = {"has_changes": self.has_changes, "has_schema_changes": self.has_schema_changes}
        return json.dumps({"version": JSON_VERSION, **verdicts, **asdict(self)}, indent=2) + "\n"

    def __str__(self) -> str:
        return self.text()


def _summary(diff: Diff) -> str:
    outputs = Counter(output.status for output in diff.outputs)
    columns = Counter[str](
        each.status for output in diff.outputs if output.status != "removed" for each in output.columns
    )
    parts = [f"{counted(count, 'output')} {status}" for status in ("added", "removed") if (count := outputs[status])]
    verbs = {"added": "added", "removed": "removed", "retyped": "of another type", "recomputed": "computed differently"}
    parts += [f"{counted(columns[status], 'column')} {verb}" for status, verb in verbs.items() if columns[status]]
    if reordered := sum(output.reordered for output in diff.outputs):
        parts.append(f"columns reordered in {counted(reordered, 'output')}")
    if with_rows := sum(output.rows is not None for output in diff.outputs):
        parts.append(f"the rows of {counted(with_rows, 'output')} may change")
    return ", ".join(parts + ["checks changed"] * (diff.checks is not None)) or "no result changes"


def _body(diff: Diff) -> Iterator[str]:
    for output in diff.outputs:
        if output.status != "unchanged":
            yield from (*_output_lines(output), "")
    if diff.checks:
        yield "! checks changed: assertions, what inputs must hold, or calls that are not pure"
        yield from (*_edit_lines(diff.checks), "")
    if unchanged := [output.label for output in diff.outputs if output.status == "unchanged"]:
        yield f"{'unchanged, if the run succeeds' if diff.checks else 'unchanged'}: {', '.join(unchanged)}"
    old, new = diff.old_cost, diff.new_cost
    yield f"on {diff.target}: jobs {_from_to(old.jobs, new.jobs)}, shuffles {_from_to(old.shuffles, new.shuffles)}"
    if diff.compiled_in:
        settings = ", ".join(f"{name}={value}" for name, value in diff.compiled_in.items())
        yield f"compared with {settings}; --set compares another choice"


def _from_to(old: int, new: int) -> str:
    return str(new) if old == new else f"{old} -> {new}"


def _output_lines(output: OutputChange) -> Iterator[str]:
    title = f"output {output.label}"
    yield {"added": f"+ NEW {title}", "removed": f"- REMOVED {title}"}.get(output.status, title)
    for column in output.columns:
        name = written_name(column.name)
        if column.status == "added":
            lines = ", ".join(dict.fromkeys(line.where for line in column.edit.added))
            yield f"+ NEW COLUMN {name}: {column.new_type}, {_made_of(column.new_input_columns)} ({lines})"
        elif column.status == "removed":
            yield f"- REMOVED COLUMN {name}: {column.old_type}"
    changed = [column for column in output.columns if column.status in ("retyped", "recomputed")]
    for edit, columns in groupby(changed, lambda column: column.edit):
        yield from map(_changed_line, columns)
        yield from _edit_lines(edit)
    if output.reordered:
        yield "! its columns are in another order"
    if output.rows:
        yield "! its rows may change, and any value that is computed over them"
        yield from _edit_lines(output.rows)


def _made_of(input_columns: tuple[str, ...]) -> str:
    return f"from {', '.join(input_columns) or 'no input column'}"


def _changed_line(column: ColumnChange) -> str:
    how = (
        f"was {column.old_type}, is now {column.new_type}" if column.status == "retyped" else "is computed differently"
    )
    if column.new_input_columns != column.old_input_columns:
        how += f", now {_made_of(column.new_input_columns)}"
    return f"! {written_name(column.name)} {how}"


def _edit_lines(edit: ChangedLines) -> Iterator[str]:
    if edit == ChangedLines():
        yield "      the same steps stand in another order, or take other values"
    # The text of such a line does not show all of it, as with a Python function.
    both = {line.text for line in edit.removed} & {line.text for line in edit.added}
    groups = {
        "was": [line for line in edit.removed if line.text not in both],
        "now": [line for line in edit.added if line.text not in both],
        "changed": [line for line in edit.added if line.text in both],
    }
    for word, lines in groups.items():
        yield from (f"      {word} {line.where}  {line.text}" for line in lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            yield f"      and {counted(len(lines) - _MOST_LINES, 'more line')}"
