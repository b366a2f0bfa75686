"""Compares the rows of each output with those that DuckDB gives for its SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb
from sqlglot import exp
from sqlglot.errors import SqlglotError

from foldc.api.execution import collect_rows
from foldc.model.errors import JobError
from foldc.model.types import FLOAT, MAX_PRECISION, TEXT, Type
from foldc.model.wording import counted
from foldc.plan.nodes import Sink
from foldc.reference.interpreter import Record
from foldc.runtime.driver.options import RunOptions
from foldc.tools.datatest.difference import difference_lines
from foldc.tools.importer.checking.replay import Replay
from foldc.tools.importer.importing import Imported
from foldc.tools.importer.statements.outputs import Output
from foldc.tools.verify.comparison import Difference, compare_rows


class Finding(NamedTuple):
    agrees: bool
    lines: list[str]


def check(imported: Imported) -> Iterator[Finding]:
    """One for each output. Nothing is published, and assertions fail as in a run."""
    plan, catalog = imported.checked.plan, imported.script.catalog
    rows = collect_rows(plan, RunOptions())
    sinks = sorted(plan.sinks, key=lambda sink: sink.origin.span)
    with TemporaryDirectory(prefix="foldc-check-") as folder:
        replay = Replay(catalog, Path(folder).resolve())
        try:
            for output, sink in zip(imported.outputs, sinks, strict=True):
                replay.advance_to(output.position)
                yield _compared(replay, output, sink, rows[sink.spec.name])
        except (duckdb.Error, SqlglotError) as error:
            reason = str(error).partition("\n")[0]
            raise JobError(f"DuckDB cannot run the SQL, so the pipeline is not checked: {reason}") from None
        finally:
            replay.db.close()


def _compared(replay: Replay, output: Output, sink: Sink, actual: Sequence[Record]) -> Finding:
    difference = _difference(replay, replay.sql(output.query, output.text), sink, actual)
    if difference and sink.order and isinstance(output.query, exp.Query):
        # Where SQL leaves the order or the choice of rows open, the pipeline goes by its columns.
        ties = (exp.Ordered(this=exp.Literal.number(n + 1), nulls_first=False) for n in range(len(sink.columns)))
        difference = _difference(replay, replay.sql(output.query.order_by(*ties)), sink, actual) and difference
    if not difference:
        return Finding(True, [f"{output.write.path}: the same {counted(len(actual), 'row')} as in DuckDB"])
    lines = list(difference_lines(output.write.path, difference, len(actual) - len(difference.extra)))
    hint = ["hint: a CREATE TABLE with columns gives both sides the same types"] * bool(replay.notes)
    return Finding(False, [*lines, *dict.fromkeys(replay.notes), *hint])


def _difference(replay: Replay, sql: str, sink: Sink, actual: Sequence[Record]) -> Difference | None:
    """A column is compared as floats if either side has floats, and as text if the sides have no type in common."""
    result = replay.db.sql(sql + "\n")
    if len(result.types) != len(sink.columns):
        raise JobError(f"DuckDB gives {counted(len(result.types), 'column')}, and the pipeline {len(sink.columns)}")
    is_own = replay.dialect.name == "duckdb"
    types = [
        FLOAT
        if str(theirs) in ("FLOAT", "DOUBLE") and (ours.kind == "int" or (is_own and ours.kind == "decimal"))
        else ours
        for (_, ours), theirs in zip(sink.spec.columns, result.types, strict=True)
    ]
    # Python has no zones without a library.
    casts = (f"#{n}::TIMESTAMP" if "TIME ZONE" in str(type) else f"#{n}" for n, type in enumerate(result.types, 1))
    expected = result.select(", ".join(casts)).fetchall()
    expected, actual = ([tuple(map(_as, row, types)) for row in rows] for rows in (expected, actual))
    for index, values in enumerate(zip(*expected, *actual, strict=True)):
        types[index] = TEXT if len({type(value) for value in values if value is not None}) > 1 else types[index]
    expected, actual = ([tuple(map(_as, row, types)) for row in rows] for rows in (expected, actual))
    spec = sink.spec._replace(columns=tuple(zip(dict(sink.spec.columns), types, strict=True)))
    return compare_rows(replace(sink, spec=spec), expected, actual)


def _as(value: Any, type: Type) -> Any:
    """The same value, as a column of this type holds it, if one can."""
    match type.kind, value:
        case "text", _ if value is not None:
            return str(value)
        case "float", int() | Decimal():
            return float(value)
        case "decimal", float():  # Another dialect's exact division, which DuckDB does in floats.
            exact = Context(2 * MAX_PRECISION, ROUND_HALF_UP, traps=[])
            return exact.quantize(Decimal(repr(value)), Decimal(1).scaleb(-type.scale))
        case "decimal", int():
            return Decimal(value)
        case "int", Decimal() if value == int(value):
            return int(value)
        case "date", datetime() if value.time() == time():
            return value.date()
        case "timestamp", date() if not isinstance(value, datetime):
            return datetime.combine(value, time())
        case "list", list() | tuple() if type.item:
            return [_as(item, type.item) for item in value]
        case "record", dict():
            return {name: _as(each, field) for (name, field), each in zip(type.fields, value.values(), strict=False)}
    return value
