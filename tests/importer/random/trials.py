"""Imports random queries, and compares the rows of each pipeline with those of the dialect's own engine."""

import math
import random
import traceback
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.io.formats.rows import read_rows
from foldc.source import CompileError
from foldc.tools.importer.importing import import_sql
from foldc.tools.importer.tables.sources import Warehouse
from tests.importer.random.queries import random_query
from tests.importer.random.tables import NAMES, declaration, random_tables, save
from tests.random.runners import as_read_back
from tests.support import interpret, run_pipeline

# Each set of tables serves this many seeds.
_SEEDS_FOR_TABLES = 20
# One pipeline in so many is also compiled for DuckDB.
_COMPILED_SHARE = 8


@dataclass
class Trials:
    engine: object
    folder: object
    counts: Counter = field(default_factory=Counter)
    # By outcome: the seed, SQL and detail of each trial that did not agree.
    notes: dict = field(default_factory=lambda: {"wrong": [], "refused": [], "failed": []})

    def run(self, seeds):
        loaded = None
        for seed in seeds:
            if loaded != seed // _SEEDS_FOR_TABLES:
                loaded = seed // _SEEDS_FOR_TABLES
                tables = random_tables(random.Random(loaded))
                save(self.folder, tables)
                self.engine.load(tables)
            sql, is_ordered = random_query(random.Random(seed), self.engine.dialect)
            try:
                outcome, detail = self.trial(sql, is_ordered, compiles=seed % _COMPILED_SHARE == 0)
            except Exception:
                outcome, detail = "wrong", traceback.format_exc(limit=-3)
            self.counts[outcome] += 1
            if outcome in self.notes:
                self.notes[outcome].append(f"seed {seed}: {sql}\n  {detail}")
        return self

    def trial(self, sql, is_ordered, *, compiles):
        dialect, file = self.engine.dialect, self.folder / "q.sql"
        if (expected := self.engine.rows(sql)) is None:
            return "invalid", ""
        file.write_text(";\n".join([*(declaration(name, dialect) for name in NAMES), sql]))
        try:
            imported = import_sql([file], Warehouse(self.folder, {}), dialect, self.folder / "p.fold")
        except CompileError as error:
            return "refused", error.diagnostics[0].message
        except JobError as error:
            return "wrong", error
        try:
            outputs = interpret(imported.checked.plan).outputs
        except JobError as error:
            return "failed", error
        (rows,), (written,) = outputs.values(), as_read_back(imported.checked.plan, outputs).values()
        if difference := _difference(rows, expected, is_ordered, is_typed=dialect != "postgres"):
            return "wrong", difference
        if compiles and (difference := _difference(self._compiled(imported), written, is_ordered, is_typed=True)):
            return "wrong", f"on DuckDB, {difference}"
        return "agreed" if rows else "empty", ""

    def _compiled(self, imported):
        (self.folder / "p.fold").write_text(imported.text)
        (output,) = run_pipeline(self.folder / "p.fold").outputs
        (spec,) = (sink.spec for sink in imported.checked.plan.sinks)
        return list(read_rows(Input(spec.name, spec.format, "", spec.columns), [Path(output.path)]))


def _difference(rows, expected, is_ordered, *, is_typed):
    """`is_typed` asks for floats where there are floats, and for the same places in decimals."""
    if not is_ordered:
        rows, expected = sorted(rows, key=_sort_key), sorted(expected, key=_sort_key)
    if len(rows) != len(expected):
        return f"{len(rows)} rows for {len(expected)}: {rows[:4]} for {expected[:4]}"
    for row, wanted in zip(rows, expected, strict=True):
        if len(row) != len(wanted) or not all(_same(a, b, is_typed) for a, b in zip(row, wanted, strict=True)):
            return f"{row} for {wanted}"
    return None


def _is_number(value):
    return type(value) in (int, float, Decimal)


def _sort_key(row):
    return [f"{round(float(value), 6) + 0.0:.8g}" if _is_number(value) else repr(value) for value in row]


def _same(a, b, is_typed):
    if not (_is_number(a) and _is_number(b)):
        return type(a) is type(b) and a == b
    if float not in (type(a), type(b)):
        return a == b and (not is_typed or Decimal(a).as_tuple().exponent == Decimal(b).as_tuple().exponent)
    are_close = math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-7) or (math.isnan(a) and math.isnan(b))
    return are_close and (not is_typed or type(a) is type(b))
