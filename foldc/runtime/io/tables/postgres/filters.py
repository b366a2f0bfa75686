"""Turns a read's filter into a condition for its query, which every row passes that the filter would keep.

    filter id > least and lower(kind) == "a"      # "id" > 100
    filter id > least or lower(kind) == "a"       # TRUE

The job still applies the whole filter. That is in the form of `foldc.runtime.io.pruning`.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from foldc.model.errors import JobError
from foldc.model.pushdown import MIRRORED
from foldc.model.text_values import format_value
from foldc.model.types import TEXT, Type
from foldc.runtime.io.pruning import Evaluator, Part
from foldc.runtime.io.tables.databases.database import DatabaseColumn, literal, quoted

_ORDERINGS = {"is_less": "<", "is_at_most": "<=", "is_greater": ">", "is_at_least": ">="}
# The server orders these as the language does. Texts follow a collation, and a float may have been converted.
_ORDERED_KINDS = ("int", "decimal", "date", "timestamp")


class Conditions:
    """`columns` has the table's column and the declared type, by each declared name."""

    def __init__(self, columns: Mapping[str, tuple[DatabaseColumn, Type]], evaluator: Evaluator) -> None:
        self._columns = columns
        self._evaluator = evaluator

    def implied_by(self, part: Part) -> str:
        match part:
            case "and" | "or" as word, operands:
                return "(" + f" {word.upper()} ".join(map(self.implied_by, operands)) + ")"
            case "call", _, function, _, _, arguments:
                # The former is for an operand that varies by row. It is for the job to report the latter.
                with suppress(KeyError, JobError):
                    return self._comparison(function, arguments)
        return "TRUE"

    def _comparison(self, function: str, arguments: tuple[Part, ...]) -> str:
        operator = _ORDERINGS.get(function, "=" if function == "is_equal" else "")
        if operator and arguments[1][0] == "column":
            operator, arguments = MIRRORED.get(operator, operator), arguments[::-1]
        if not (operator or function in ("is_among", "is_between")) or arguments[0][0] != "column":
            return "TRUE"
        (column, type), others = self._columns[arguments[0][1]], arguments[1:]
        name, values = quoted(column.name) + "::text" * (type == TEXT), [self._constant(each, type) for each in others]
        if operator == "=" or function == "is_among":
            return f"{name} IN ({', '.join(values)})" if values and type.kind != "float" else "TRUE"
        if type.kind not in _ORDERED_KINDS:
            return "TRUE"
        return f"{name} {operator} {values[0]}" if operator else f"{name} BETWEEN {values[0]} AND {values[1]}"

    def _constant(self, part: Part, type: Type) -> str:
        value = self._evaluator.value(part, {})
        # No text of the server's has a NUL.
        if value is None or "\0" in str(value):
            return "NULL"
        # A decimal keeps its own scale. Without quotes, a number need not fit its column.
        if type.kind in ("int", "decimal"):
            return f"{value:f}" if type.kind == "decimal" else str(value)
        return literal(format_value(value, type))
