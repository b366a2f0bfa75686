"""Casts, with each dialect's rounding and what it makes of a bad value."""

from sqlglot import exp

from foldc.functions.limits import whole_digits
from foldc.model.text_values import DECIMAL_GRAMMAR, whole_match
from foldc.model.types import DATE, FLOAT, INT, MAX_PRECISION, NULL, TEXT, Type
from foldc.plan.expressions import Literal
from foldc.tools.importer.terms import Term, conversion, literal, null_of
from foldc.tools.importer.values.dialects import Dialect
from foldc.tools.importer.values.forms import Forms, refused
from foldc.tools.importer.values.reals import WIDEN_HINT, as_real
from foldc.tools.importer.values.site import BY_HAND, SqlSite
from foldc.tools.importer.values.sql_types import (
    INT_BITS,
    NUMERIC_SCALE,
    REAL,
    as_decimal,
    char_length,
    column_type,
    decimal_literal,
    declared,
    definite,
    is_decimal_literal,
    sql_type,
    type_sizes,
    typed,
)

# Text is read with so many places, and then rounded.
_READ_SCALE = 18
_FLOAT_TEXT = refused("this dialect writes floats in another way", "CAST it to a DECIMAL first")


def _duckdb_decimal_text(site: SqlSite, x: Term) -> Term:
    has_no_whole_digit = x.type.kind == "decimal" and not whole_digits(x.type)
    return site.fill(r"replace(text(x), '0.', '.')" if has_no_whole_digit else "text(x)", x=x)


def _postgres_decimal_text(site: SqlSite, x: Term) -> Term:
    if sql_type(x).precision == MAX_PRECISION and x.type.scale >= NUMERIC_SCALE:
        raise site.refusal("PostgreSQL chooses the places of each such NUMERIC", "round it to some places first")
    return site.fill("text(x)", x=x)


# Each is named for the kind that it gives. One with `try_` gives null for a bad value; those of numbers have none,
# since only their range can be wrong. A decimal is then brought to its size.
_CASTS = Forms(
    {
        "all": {
            "text(x: exact)": "text(x)",
            "text(x: bool)": "text(x)",
            "text(x: date)": "text(x)",
            "text(x: timestamp)": "timestamp_text(x)",
            "text(x: float)": _FLOAT_TEXT,
            "int(x: text)": "int(x)",
            "int(x: bool)": "int(x)",
            "try_int(x: text)": "try_int(x)",
            "float(x: exact)": "float(x)",
            "float(x: text)": "float(x)",
            "float(x: bool)": "float(int(x))",
            "try_float(x: text)": "try_float(x)",
            "decimal(x: bool)": "int(x)",
            "bool(x: number)": "x != 0",
            "bool(x: text)": "bool(x)",
            "try_bool(x: text)": "try_bool(x)",
            "date(x: timestamp)": "date(x)",
            "date(x: text)": "date_in(x)",
            "try_date(x: text)": "try_date_in(x)",
            "timestamp(x: date)": "timestamp(x)",
            "try_timestamp(x: text)": "try_timestamp_in(x)",
        },
        "standard": {
            "int(x: decimal)": "round(x)",
            "int(x: float)": "round_to_even(x)",
            "timestamp(x: text)": "timestamp(without_zone(x))",
        },
        "duckdb": {
            "text(x: float)": "text(x)",
            "text(x: decimal)": _duckdb_decimal_text,
            "try_int(x: text)": "try_rounded(ungrouped(x))",
            "try_float(x: text)": "try_double(ungrouped(x))",
            "try_bool(x: text)": "if x == trim(x) then try_bool(x) else null",
        },
        "postgres": {"text(x: decimal)": _postgres_decimal_text},
        "hiveql": {
            "try_float(x: text)": "try_float(without_suffix(x))",
            "int(x: number)": "int(x)",
            "timestamp(x: text)": "timestamp(x)",
        },
        "spark": {
            "int(x: timestamp)": "epoch_seconds(x)",
            "timestamp(x: int)": "from_epoch_seconds(x)",
        },
        "hive": {
            "text(x: bool)": "upper(text(x))",
            "text(x: float)": refused("Hive writes floats in another way", BY_HAND),
            "text(x: decimal)": refused("releases of Hive differ on the zeros at its end", BY_HAND),
            "try_int(x: text)": r"try_int(replace_regex(x, r'\.\d*$', ''))",
            "bool try_bool(x: text)": refused("releases of Hive differ on it", "compare the text with 'true'"),
        },
    }
)


def midnight_of(term: Term) -> Term | None:
    """The date of which a timestamp is the start, if it is written so."""
    return term.arguments[0] if term.function == "timestamp" and term.arguments[0].type == DATE else None


def written_number(term: Term) -> Term | None:
    """The number in a literal such as `'0.50'`."""
    if term.type == TEXT and isinstance(term.leaf, Literal) and whole_match(DECIMAL_GRAMMAR)(term.leaf.value):
        return decimal_literal(term.leaf.value)
    return None


def cast(site: SqlSite, term: Term, type: Type, *, or_null: bool = False) -> Term:
    or_null |= site.dialect.is_lenient
    if term.type == NULL:
        return typed(null_of(type), declared(type))
    if type == DATE and (day := midnight_of(term)):
        return day
    if sql_type(term) == REAL and (type == TEXT or (type.kind == "decimal" and site.dialect.name != "spark")):
        raise site.refusal(f"{site.dialect.title} has its own way to find the digits of a float of 32 bits", WIDEN_HINT)
    if type.kind == "decimal":
        result = _to_decimal(site, term, type, or_null)
    elif type == FLOAT and is_decimal_literal(term):
        result = conversion(term, FLOAT)
    elif term.type == type:
        result = term
    else:
        result = _by_table(site, definite(term), type, or_null)
    if or_null and (bits := INT_BITS.get(declared(type))) and not _is_within(term, declared(type)):
        # Releases of Hive differ on an int or a float that does not fit.
        must_fit = site.dialect.is_lenient and sql_type(term).kind in ("int", "float")
        result = site.fill(f"int{bits}(x)" if must_fit else f"int{bits}_or_null(x)", x=result)
    if declared(type) != sql_type(term):
        result = _narrowed(site, result, type)
    if term.leaf and term.type == TEXT and isinstance(result.checked, Literal):
        result = literal(result.checked)
    return typed(result, declared(type))


def _narrowed(site: SqlSite, term: Term, type: Type) -> Term:
    """A float as a REAL, or a text as a CHAR, if that is what the type stands for."""
    if length := char_length(type):
        return typed(site.fill("unpadded(x, n)", x=term, n=length), declared(type))
    return as_real(site, term) if declared(type) == REAL else term


def as_declared(term: Term, written: exp.DataType | None, node: exp.Expr, dialect: Dialect) -> Term:
    """A column of a file, as the type in its CREATE TABLE holds it. Hive cuts text to its size as it reads."""
    site = SqlSite(node, dialect)
    if dialect.name == "hive" and term.type == TEXT and written and written.expressions:
        return cast_as(site, term, written)
    return _narrowed(site, term, term.type)


def _is_within(term: Term, type: Type) -> bool:
    """Whether a SQL int holds every value of the term's type."""
    own = sql_type(term)
    if own.kind == "int":
        return own.precision <= type.precision
    return own.kind == "bool" or (own.kind == "decimal" and whole_digits(own) < type.precision - 1)


def _by_table(site: SqlSite, term: Term, type: Type, or_null: bool) -> Term:
    names = [f"try_{type.kind}"] * or_null + [type.kind]
    for form in (form for name in names for form in _CASTS.named(name, site.dialect)):
        if form.takes([term]):
            return form.apply(site, [term])
    raise site.refusal(f"a pipeline cannot make {type} from {term.type} as {site.dialect.title} does")


def _to_decimal(site: SqlSite, term: Term, type: Type, or_null: bool) -> Term:
    if term.type == type:
        return term
    if term.type == TEXT:
        scale = max(type.scale, min(_READ_SCALE, MAX_PRECISION - whole_digits(type)))
        term = site.fill("ungrouped(x)", x=term) if or_null and site.dialect.name == "duckdb" else term
        term = site.fill("try_number(x, s)" if or_null else "decimal(x, 38, s)", x=term, s=scale)
    elif sql_type(term) == FLOAT and site.dialect.name == "duckdb":
        # DuckDB scales a float in binary, as `round` does.
        term = site.fill("round(x, s)", x=term, s=type.scale)
    elif sql_type(term) == FLOAT and site.dialect.name == "postgres":
        term = site.fill("fifteen_digits(x)", x=term)
    elif term.type.kind not in ("int", "float", "decimal"):
        term = _by_table(site, term, type, or_null)
    if or_null and (sql_type(term).kind == "float" or whole_digits(as_decimal(term)) >= whole_digits(type)):
        return site.fill("decimal_or_null(x, p, s)", x=definite(term), p=type.precision, s=type.scale)
    return conversion(term, type)


def cast_as(site: SqlSite, term: Term, node: exp.DataType, *, or_null: bool = False) -> Term:
    """A cast to a type as it is written, which may say more than the language's type does."""
    dialect, name = site.dialect, node.this.name
    type = column_type(node, dialect)
    if name == "TIMESTAMPTZ" and "standard" in dialect.families:
        raise site.refusal("a pipeline's timestamps have no zone", "use TIMESTAMP, in UTC")
    if name == "DECIMAL" and not node.expressions and dialect.name == "postgres":
        return _to_numeric(site, term, type)
    cuts_text = type == TEXT and dialect.name in ("postgres", "hive")
    if cuts_text and (length := char_length(type) or next(iter(type_sizes(node, dialect)), 0)):
        term = typed(site.fill("substring(x, 0, n)", x=cast(site, term, TEXT), n=length), TEXT)
    return cast(site, term, type, or_null=or_null)


def _to_numeric(site: SqlSite, term: Term, type: Type) -> Term:
    """PostgreSQL's NUMERIC keeps the places that an exact number has."""
    if sql_type(term).kind in ("int", "decimal"):
        return typed(term, as_decimal(term)) if term.type == INT else term
    # The language's own conversion fails for a text with more places.
    return written_number(term) or (conversion(term, type) if term.type == TEXT else cast(site, term, type))


def assigned(term: Term, node: exp.DataType, dialect: Dialect) -> Term:
    """The value that INSERT stores in a column of this type."""
    site = SqlSite(node, dialect)
    with site.refusing():
        if dialect.is_lenient:
            return cast_as(site, term, node)
        return cast(site, term, column_type(node, dialect))


def converted(term: Term, type: Type, node: exp.Expr, dialect: Dialect) -> Term:
    """The dialect's cast. A refusal points at `node`."""
    site = SqlSite(node, dialect)
    with site.refusing():
        return cast(site, term, type)
