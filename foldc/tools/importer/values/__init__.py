"""Translates SQL's expressions and types into terms that mean what they do in the dialect.

`translator` walks the tree. What each function becomes is in the tables of `numbers`, `texts`, `patterns`, `times`,
`lists`, `conditions` and `aggregates`, mostly as a template in the language itself.
A long form is a `fn` in `library/`.
"""

from foldc.tools.importer.values.aggregates import is_aggregate_call
from foldc.tools.importer.values.casts import as_declared, assigned, converted
from foldc.tools.importer.values.coercion import common, comparable
from foldc.tools.importer.values.dialects import DIALECTS, Dialect
from foldc.tools.importer.values.lists import field_of
from foldc.tools.importer.values.sql_types import INT_BITS, REAL, annotated, column_type, declared, settled
from foldc.tools.importer.values.translator import (
    grouping_number,
    translate_condition,
    translate_order,
    translate_value,
    translate_window,
)

__all__ = [
    "DIALECTS",
    "INT_BITS",
    "REAL",
    "Dialect",
    "annotated",
    "as_declared",
    "assigned",
    "column_type",
    "common",
    "comparable",
    "converted",
    "declared",
    "field_of",
    "grouping_number",
    "is_aggregate_call",
    "settled",
    "translate_condition",
    "translate_order",
    "translate_value",
    "translate_window",
]
