"""The dialects of SQL, and the parser of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlglot
from sqlglot import exp

# The calls that the translation of queries knows by their class in sqlglot's tree.
_CLASSED_CALLS = (
    *("COUNT", "SUM", "AVG", "MIN", "MAX", "GROUPING", "GROUPING_ID"),
    *("EXPLODE", "EXPLODE_OUTER", "POSEXPLODE", "POSEXPLODE_OUTER", "UNNEST", "INLINE"),
    *("GENERATE_SERIES", "RANGE", "READ_CSV", "READ_PARQUET"),
)
_CALLS_WITH_KEYWORDS = ("CAST", "TRY_CAST", "SUBSTRING", "TRIM", "POSITION", "STRING_AGG", "LISTAGG", "GROUP_CONCAT")


@dataclass(frozen=True)
class Dialect:
    """A dialect, with its default settings, in the zone UTC."""

    name: str
    # The release whose rules are followed.
    title: str
    # Where the meaning of a function is looked up: the first that has one decides. Spark and Hive share "hiveql".
    families: tuple[str, ...]
    # Whether text may stand for a value of any type, and the other way round. Otherwise only a literal may.
    converts_text: bool = False
    # Whether a bad cast and a division by zero give null, and not an error.
    is_lenient: bool = False
    # Whether arithmetic on decimals gives up places to stay within 38 digits.
    limits_digits: bool = False

    @cached_property
    def sqlglot(self) -> sqlglot.Dialect:
        """The dialect to parse with. It leaves calls as they are written, where sqlglot would rewrite them."""
        base: Any = type(sqlglot.Dialect.get_or_raise(self.name))
        parser = base.parser_class
        special = {name: parse for name, parse in parser.FUNCTION_PARSERS.items() if name in _CALLS_WITH_KEYWORDS}
        members: dict[str, Any] = {
            "FUNCTIONS": {name: build for name, build in parser.FUNCTIONS.items() if name in _CLASSED_CALLS},
            "FUNCTION_PARSERS": {**special, "EXTRACT": _parse_extract},
        }
        if self.name == "hive":
            # Its casts cut text to the size of a VARCHAR, which sqlglot would forget.
            members["_parse_types"] = sqlglot.Parser._parse_types
        plain = type(f"Plain{base.__name__}", (base,), {"Parser": type("Parser", (parser,), members)})
        dialect: sqlglot.Dialect = plain()
        return dialect


def _parse_extract(parser: sqlglot.Parser) -> exp.Expr:
    """`extract(year from x)` is `date_part('year', x)`."""
    unit = parser._parse_var_or_string(upper=True)
    if not (unit and parser._match_texts(("FROM", ","))):
        parser.raise_error("Expected a unit and FROM")
    arguments = [exp.Literal.string(unit.name if unit else ""), parser._parse_bitwise()]
    return parser.expression(exp.Anonymous(this="extract", expressions=arguments))


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("duckdb", "DuckDB 2", ("duckdb", "standard", "all")),
        Dialect("postgres", "PostgreSQL 15", ("postgres", "standard", "all")),
        Dialect("spark", "Spark 4 in ANSI mode", ("spark", "hiveql", "all"), converts_text=True, limits_digits=True),
        Dialect("hive", "Hive 3", ("hive", "hiveql", "all"), converts_text=True, is_lenient=True, limits_digits=True),
    )
}
