"""The input columns and the lines behind a column of an output."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from foldc.check import Checked
from foldc.model.errors import UsageError
from foldc.model.wording import visible
from foldc.syntax.suggestions import suggest
from foldc.tools.diff.derivations import SourceLine, by_operands, input_columns, lines_of, reached
from foldc.tools.diff.nodes import DerivedPlan


@dataclass(frozen=True)
class Lineage:
    output: str
    column: str
    type: str
    # What its values are made of.
    input_columns: tuple[str, ...]
    lines: tuple[SourceLine, ...]
    # What else decides them, or the output's rows: filters, keys, orders and the like.
    indirect_input_columns: tuple[str, ...]
    indirect_lines: tuple[SourceLine, ...]


def lineage_of(checked: Checked, name: str) -> list[Lineage]:
    """`name` is `OUTPUT.COLUMN`, or just the column, for each output that has it."""
    derived, found = DerivedPlan(checked), []
    columns = [(sink, column) for sink in checked.plan.sinks for column in sink.columns]
    for sink, column in columns:
        if name in (column.name, f"{sink.spec.name}.{column.name}"):
            relation = derived.relations[sink.id]
            value = relation.columns[column]
            lines, everything = lines_of(reached([value], by_operands)), list(reached([value, relation.rows]))
            other_columns = tuple(each for each in input_columns(everything) if each not in value.input_columns)
            others = lines_of(each for each in everything if not each.input_column and each.line not in lines)
            found.append(
                Lineage(
                    sink.spec.name, column.name, str(column.type), value.input_columns, lines, other_columns, others
                )
            )
    if not found:
        names = dict.fromkeys(f"{sink.spec.name}." * ("." in name) + column.name for sink, column in columns)
        raise UsageError(f"no output has a column `{name}`; {suggest(name, names, 'columns') or 'there are none'}")
    return found


def lineage_json(lineages: Sequence[Lineage]) -> str:
    return json.dumps({"version": 1, "columns": list(map(asdict, lineages))}, indent=2) + "\n"


def lineage_text(lineages: Sequence[Lineage]) -> str:
    return "\n".join("".join(f"{visible(line)}\n" for line in _text_lines(each)) for each in lineages)


def _text_lines(lineage: Lineage) -> Iterator[str]:
    width = max(len(line.where) for line in (*lineage.lines, *lineage.indirect_lines))
    yield f"{lineage.output}.{lineage.column}: {lineage.type}"
    yield f"made of {', '.join(lineage.input_columns) or 'no input column'}"
    yield from (f"  {line.where:{width}}  {line.text}" for line in lineage.lines)
    yield f"decided also by {', '.join(lineage.indirect_input_columns) or 'no other input column'}"
    yield from (f"  {line.where:{width}}  {line.text}" for line in lineage.indirect_lines)
