"""Loops over the rows of a small table, written out as one query with those rows as constants."""

from __future__ import annotations

from collections.abc import Sequence

from foldc.runtime.engines.duckdb.run import DuckRun
from foldc.runtime.engines.duckdb.sql_text import create_view, sql_name, sql_string


class UnrolledLoop:
    """Adds columns to the `outer` rows. Every name in it is the compiler's own, and needs no quotes."""

    def __init__(self, run: DuckRun, outer: str, inner: str, inner_columns: Sequence[str]) -> None:
        self._run, self._inner, self._inner_columns = run, inner, inner_columns
        self._query = f"FROM {sql_name(outer)}"
        # A variable keeps each value's type, and is a constant to the engine.
        run.execute(f"SET VARIABLE {sql_name(inner)} = (SELECT list(each) FROM {sql_name(inner)} AS each)")
        rows = f"getvariable({sql_string(inner)})"
        literals = "".join(f", {_literal_sql(f'each.{name}')}" for name in inner_columns)
        found = run.execute(f"SELECT number{literals} FROM unnest({rows}) WITH ORDINALITY AS numbered(each, number)")
        self._count = len(found)
        # For each column that differs among the inner rows, its SQL for each of them.
        self._copies = {
            name: [row[index] or f"{rows}[{row[0]}].{name}" for row in found]
            for index, name in enumerate(inner_columns, 1)
        }

    def for_each_row(self, name: str, reads: Sequence[str], sql: str) -> None:
        """Computes an expression once for each inner row."""
        macro = sql_name(f"{self._inner} {name}")
        self._run.execute(f"CREATE OR REPLACE TEMP MACRO {macro}({', '.join(reads)}) AS {sql}")
        self._copies[name] = [f"{name}_row{row}" for row in range(self._count)]
        calls = []
        for row, copy in enumerate(self._copies[name]):
            arguments = (self._copies[read][row] if read in self._copies else read for read in reads)
            calls.append(f"{macro}({', '.join(arguments)}) AS {copy}")
        self._select(", ".join(calls))

    def aggregate(self, name: str, function: str, column: str) -> None:
        """Computes the `min`, `max` or `sum` of a column over the inner rows."""
        opening, separator = {"min": ("least", ", "), "max": ("greatest", ", "), "sum": ("", " + ")}[function]
        self._select(f"{opening}({separator.join(self._copies[column])}) AS {name}")

    def choose(self, name: str, column: str, key: str, best: str) -> None:
        """Computes the least value of a column among the inner rows whose key equals `best`."""
        values = self._copies[column]
        cases = [f"WHEN {each} = {best} THEN {value}" for each, value in zip(self._copies[key], values, strict=True)]
        if column in self._inner_columns:
            # Constants can be tried in order, and the first match ends the search.
            ((order,),) = self._run.execute(f"SELECT list_grade_up([{', '.join(values)}], 'ASC', 'NULLS LAST')")
            self._select(f"CASE {' '.join(cases[row - 1] for row in order)} END AS {name}")
        else:
            self._select(f"least({', '.join(f'CASE {case} END' for case in cases)}) AS {name}")

    def view(self, name: str) -> None:
        self._run.execute(create_view(name, self._query))

    def _select(self, added: str) -> None:
        self._query = f"SELECT *, {added} FROM ({self._query})"


def _literal_sql(value: str) -> str:
    """Gives a number as a literal, which is quicker to bind than a part of a variable, and otherwise null."""
    literal = f"format('CAST(''{{}}'' AS {{}})', CAST({value} AS VARCHAR), typeof({value}))"
    return f"CASE WHEN typeof({value}) IN ('BIGINT', 'DOUBLE') THEN {literal} END"
