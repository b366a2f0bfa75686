"""SQL's types, and what a term remembers of them.

The language has one int, and its sums have 38 digits. But the places of a quotient in Spark depend on whether its
divisor is an INT or a BIGINT, and on the digits that Spark gives a sum. So a number's type also carries its SQL type.
So does that of a REAL or a CHAR.
"""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from sqlglot import exp

from foldc.functions.limits import whole_digits
from foldc.functions.site import holds
from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    MAX_PRECISION,
    NULL,
    TEXT,
    TIMESTAMP,
    Type,
    decimal_type,
    list_type,
    record_type,
)
from foldc.plan.coercion import decimal_digits_for, is_open, is_written_out, settled_type
from foldc.plan.expressions import Literal
from foldc.plan.operations import number_literal
from foldc.tools.importer.terms import Term, conversion, literal, null_of
from foldc.tools.importer.values.dialects import Dialect
from foldc.tools.importer.values.site import SqlSite

# The precision of a SQL int is that of the decimal which Spark makes of it.
TINYINT, SMALLINT, INTEGER, BIGINT = (Type("int", digits) for digits in (3, 5, 10, 20))
INT_BITS = {TINYINT: 8, SMALLINT: 16, INTEGER: 32}
# That of a REAL is in bits, and that of a CHAR is its length.
REAL = Type("float", 24)
# PostgreSQL's NUMERIC has as many places as each value needs. This many are kept.
NUMERIC_SCALE = 16

_SCALARS = {
    "TINYINT": TINYINT,
    **dict.fromkeys(("SMALLINT", "SMALLSERIAL"), SMALLINT),
    **dict.fromkeys(("INT", "SERIAL"), INTEGER),
    **dict.fromkeys(("BIGINT", "BIGSERIAL", "INT128"), BIGINT),
    "FLOAT": REAL,
    "DOUBLE": FLOAT,
    **dict.fromkeys(("TEXT", "VARCHAR", "NVARCHAR"), TEXT),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMPNTZ", "TIMESTAMPTZ", "TIMESTAMPLTZ", "DATETIME"), TIMESTAMP),
    "BOOLEAN": BOOL,
    "DATE": DATE,
}
_PLAIN_DECIMALS = {"standard": decimal_type(MAX_PRECISION, NUMERIC_SCALE), "hiveql": decimal_type(10, 0)}
_HINTS = {"MAP": "use an ARRAY of STRUCTs, or JSON in a VARCHAR"}


class AnnotatedType(Type):
    """A type of the language, with the SQL type that it stands for.

    It equals the plain type, so that columns, lists and the checker's rules carry it without knowing of it.
    """

    in_sql: Type

    def __new__(cls, type: Type, in_sql: Type) -> "AnnotatedType":
        self = tuple.__new__(cls, type)
        self.in_sql = in_sql
        return self


def annotated(in_sql: Type) -> Type:
    """The type of a column that is a SQL int, a REAL or a CHAR."""
    return AnnotatedType(Type(in_sql.kind), in_sql)


def typed(term: Term, in_sql: Type) -> Term:
    """The same term, known to have this type in SQL."""
    is_annotated = term.type.kind in ("int", "decimal") or term.type.kind == in_sql.kind in ("float", "text")
    return replace(term, type=AnnotatedType(term.type, in_sql)) if is_annotated else term


def declared(type: Type) -> Type:
    """The SQL type of a column. An int is a BIGINT unless the SQL has said otherwise."""
    if isinstance(type, AnnotatedType):
        return type.in_sql
    return BIGINT if type == INT else type


def char_length(type: Type) -> int:
    """The `n` of a CHAR(n), and otherwise 0."""
    return declared(type).precision if type == TEXT else 0


def is_decimal_literal(term: Term) -> bool:
    """Whether it is made of numbers like `0.5`, which are decimals in SQL and take the type beside them here."""
    return term.type == FLOAT and is_open(term.checked)


def sql_type(term: Term) -> Type:
    if is_decimal_literal(term):
        return written_digits(term)
    if isinstance(term.checked, Literal) and term.type == INT and not isinstance(term.type, AnnotatedType):
        return INTEGER if abs(term.checked.value or 0) < 2**31 else BIGINT
    return declared(term.type)


def written_digits(term: Term) -> Type:
    whole, scale = decimal_digits_for([term.checked])
    return decimal_type(whole + scale, scale)


def as_decimal(term: Term) -> Type:
    """The SQL type that a number has in arithmetic on decimals."""
    type = written_digits(term) if term.leaf and is_written_out(term.checked) else sql_type(term)
    return decimal_type(type.precision, type.scale)


def widest(types: Sequence[Type]) -> Type:
    """The SQL type that holds these ints and decimals. It may have more than 38 digits."""
    if all(type.kind == "int" for type in types):
        return max(types)
    scale = max(type.scale for type in types)
    return decimal_type(max(map(whole_digits, types)) + scale, scale)


def definite(term: Term) -> Term:
    """A number like `0.5` as the decimal that it is in SQL."""
    if not is_decimal_literal(term):
        return term
    digits = written_digits(term)
    precision = min(max(digits.precision, digits.scale + 1), MAX_PRECISION)
    return typed(conversion(term, decimal_type(precision, digits.scale)), digits)


def decimal_literal(digits: str) -> Term:
    """A number that is a decimal in SQL, even if it has no places."""
    term = literal(number_literal(f"{Decimal(number_literal(digits).value):f}"))
    return typed(term, written_digits(term))


def settled(term: Term) -> Term:
    """A null that nothing gives a type to is text."""
    if term.type == NULL:
        return null_of(TEXT)
    return replace(term, type=settled_type(term.type)) if holds(term.type, "null") else definite(term)


def type_sizes(node: exp.DataType, dialect: Dialect) -> list[int]:
    """The numbers in `DECIMAL(10, 2)` or `VARCHAR(20)`."""
    if not all(each.name.isdecimal() for each in node.expressions):
        raise SqlSite(node, dialect).refusal("its size must be a number", None)
    return [int(each.name) for each in node.expressions]


def column_type(node: exp.DataType, dialect: Dialect) -> Type:
    site, name = SqlSite(node, dialect), node.this.name
    if name == "ARRAY" and node.expressions:
        return list_type(column_type(node.expressions[0], dialect))
    if name == "STRUCT" and node.expressions and all(isinstance(each, exp.ColumnDef) for each in node.expressions):
        return record_type(*((each.name, column_type(each.kind, dialect)) for each in node.expressions))
    if name == "DECIMAL":
        if not (sizes := type_sizes(node, dialect)):
            return _PLAIN_DECIMALS[dialect.families[1]]
        precision, scale = (*sizes, 0)[:2]
        if not max(scale, 1) <= precision <= MAX_PRECISION:
            raise site.refusal(f"a decimal has 1 to {MAX_PRECISION} digits", "use fewer, or DOUBLE")
        return decimal_type(precision, scale)
    if name in ("CHAR", "NCHAR"):
        return annotated(Type("text", (*type_sizes(node, dialect), 1)[0]))
    if name not in _SCALARS:
        raise site.refusal("a pipeline has no such type", _HINTS.get(name, "use VARCHAR, BIGINT, DECIMAL or DOUBLE"))
    type = _SCALARS[name]
    if type == TIMESTAMP and type_sizes(node, dialect) not in ([], [6]):
        raise site.refusal("a timestamp has microseconds", "leave out its precision")
    if type.kind == "float" and (bits := type_sizes(node, dialect)):
        type = REAL if bits[0] <= REAL.precision else FLOAT
    return annotated(type) if type.precision else type
