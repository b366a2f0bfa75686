"""SQL's floats of 32 bits, which are floats of the language that are rounded wherever the engine would."""

from collections.abc import Sequence

from foldc.model.types import FLOAT
from foldc.tools.importer.terms import Term, conversion
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import REAL, is_decimal_literal, sql_type, typed

WIDEN_HINT = "CAST it to DOUBLE PRECISION first"

# The functions that take a REAL. These hand it on or test it.
_KEEPING = (
    *("==", "!=", "<", "<=", ">", ">=", "is_distinct", "is_not_distinct", "isnull", "isnotnull", "isnan", "isfinite"),
    *("if", "coalesce", "ifnull", "nvl", "nvl2", "nullif", "greatest", "least", "abs", "negate", "subscript"),
    *("count", "min", "max", "any_value", "first", "last", "first_value", "last_value", "lag", "lead"),
)
# These compute with 64 bits, unless the dialect rounds their result.
_WIDENING = (
    *("+", "-", "*", "/", "sum", "avg", "sqrt", "exp", "ln", "pow", "power", "floor", "ceil", "ceiling"),
    *("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop", "corr"),
)
_ROUNDING = {
    "duckdb": ("+", "-", "*", "/", "round", "floor", "ceil", "ceiling"),
    "postgres": ("+", "-", "*", "/"),
    "spark": ("+", "-", "*"),
    "hive": ("+", "-", "*"),
}


def as_real(site: SqlSite, term: Term) -> Term:
    """A number, rounded to 32 bits."""
    value = term if term.type == FLOAT and not is_decimal_literal(term) else conversion(term, FLOAT)
    return typed(site.fill("float32(x)", x=value), REAL)


def meet_as_reals(site: SqlSite, terms: Sequence[Term], *, in_choice: bool = False) -> bool:
    """Whether these numbers all become REALs. `in_choice` says that they meet as in CASE, and not in an operation."""
    types = {sql_type(term) for term in terms if term.type.kind != "null"}
    takes_exact = site.dialect.name in ("duckdb", "hive") or (in_choice and site.dialect.name == "postgres")
    return REAL in types and FLOAT not in types and (takes_exact or len(types) == 1)


def with_precision(site: SqlSite, name: str, arguments: Sequence[Term], result: Term) -> Term:
    """The result of a function, with as many bits as the dialect gives it."""
    if name in _KEEPING:
        return result
    if name in _ROUNDING[site.dialect.name] and meet_as_reals(site, arguments):
        return as_real(site, result)
    is_known = name in _WIDENING and (name, site.dialect.name) != ("sum", "postgres")
    if REAL in map(sql_type, arguments) and not is_known:
        raise site.refusal(f"a pipeline cannot follow {name} in floats of 32 bits", WIDEN_HINT)
    return typed(result, FLOAT) if sql_type(result) == REAL else result
