"""SQL's implicit conversions, which bring values that meet to one type."""

from collections.abc import Sequence
from functools import partial

from sqlglot import exp

from foldc.functions.limits import whole_digits
from foldc.model.types import BOOL, DATE, FLOAT, INT, MAX_PRECISION, NULL, TEXT, TIMESTAMP, Type, decimal_type
from foldc.plan.coercion import common_type, convert, is_written_out, settled_type
from foldc.plan.expressions import Literal
from foldc.tools.importer.terms import Term, conversion, null_of
from foldc.tools.importer.values.casts import cast, midnight_of, written_number
from foldc.tools.importer.values.dialects import Dialect
from foldc.tools.importer.values.forms import KIND_GROUPS, Forms, is_of_kind
from foldc.tools.importer.values.reals import as_real, meet_as_reals, with_precision
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import (
    REAL,
    char_length,
    definite,
    is_decimal_literal,
    sql_type,
    typed,
    widest,
)

_PLAIN_TYPES: dict[str, Type] = {type.kind: type for type in (TEXT, INT, FLOAT, BOOL, DATE, TIMESTAMP)}
# The conversions of an argument that every dialect makes. A function of dates also takes the date of a timestamp.
_IMPLICIT = {("int", "float"), ("decimal", "float"), ("date", "timestamp"), ("timestamp", "date")}


def _text_beside(site: SqlSite, text: Term, type: Type) -> Term:
    """Text that meets a value of another type."""
    if type.kind not in KIND_GROUPS["number"]:
        return cast(site, text, type)
    if site.dialect.converts_text:
        return cast(site, text, INT if type == INT and not site.dialect.is_lenient else FLOAT)
    if type.kind == "decimal" and site.dialect.name == "postgres" and (number := written_number(text)):
        return number
    return cast(site, text, type)


def _breadth(type: Type) -> tuple[bool, bool, int]:
    return type in (FLOAT, TIMESTAMP), type.kind == "decimal", type.scale


def _mixable(site: SqlSite, terms: Sequence[Term], *, in_choice: bool = False) -> list[Term]:
    """The terms, in types that the language mixes as SQL does."""
    if TEXT in (term.type for term in terms):
        others = [definite(term).type for term in terms if term.type not in (TEXT, NULL)]
        if type := max(others, key=_breadth, default=None):
            terms = [_text_beside(site, term, type) if term.type == TEXT else term for term in terms]
    if meet_as_reals(site, terms, in_choice=in_choice):
        return [as_real(site, term) if sql_type(term).kind in KIND_GROUPS["exact"] else term for term in terms]
    kinds = {sql_type(term).kind for term in terms}
    if "float" in kinds:
        return [conversion(term, FLOAT) if term.type.kind == "decimal" else term for term in terms]
    if "timestamp" in kinds:
        return [conversion(term, TIMESTAMP) if term.type == DATE else term for term in terms]
    return list(terms)


def operands(site: SqlSite, terms: Sequence[Term], *, in_choice: bool = False) -> list[Term]:
    """The terms for an operation that gives a value. Beside an int, `0.5` would be a float."""
    terms = _mixable(site, terms, in_choice=in_choice)
    has_float = any(sql_type(term).kind == "float" for term in terms)
    has_int = any(term.type == INT and not is_written_out(term.checked) for term in terms)
    return list(map(definite, terms)) if has_int and not has_float else terms


def compared(site: SqlSite, terms: Sequence[Term], *, in_choice: bool = False) -> list[Term]:
    """The terms for a comparison. Dates stay dates if they can, and a constant one is written as text."""
    if {term.type for term in terms} == {DATE, TIMESTAMP}:
        terms = [midnight_of(term) or term for term in terms]
    texts = [term.leaf.value for term in terms if isinstance(term.leaf, Literal) and term.type == TEXT]
    if any(char_length(term.type) for term in terms) and any(text.endswith(" ") for text in texts):
        raise site.refusal("beside a CHAR, the spaces at the end of a text do not count", "leave them out")
    terms = _mixable(site, terms, in_choice=in_choice)
    if isinstance(terms[0].checked, Literal):
        return terms
    return [_as_text(term) for term in terms]


def _as_text(term: Term) -> Term:
    is_written = term.function in ("date", "timestamp") and isinstance(term.checked, Literal)
    return term.arguments[0] if is_written and len(term.arguments) == 1 and term.arguments[0].type == TEXT else term


def _text_if_any(site: SqlSite, terms: Sequence[Term]) -> Sequence[Term]:
    return [cast(site, term, TEXT) for term in terms] if TEXT in (term.type for term in terms) else terms


def alike(site: SqlSite, terms: Sequence[Term]) -> tuple[list[Term], Type]:
    """The terms of which one is chosen, as by CASE, and their SQL type."""
    terms = operands(site, _text_if_any(site, terms) if site.dialect.name == "hive" else terms, in_choice=True)
    types = [sql_type(term) for term in terms if term.type != NULL]
    if any(type.kind == "float" for type in types):
        return terms, REAL if set(types) == {REAL} else FLOAT
    if not types or any(type.kind not in KIND_GROUPS["exact"] for type in types):
        return terms, next(iter(types), NULL)
    type = widest(types)
    if type.precision > MAX_PRECISION and site.dialect.name != "postgres":
        # The places give way to the whole digits.
        deciding = [each for each in types if each.kind == "decimal" or site.dialect.limits_digits]
        scale = min(type.scale, max(MAX_PRECISION - max(map(whole_digits, deciding)), 0))
        type = decimal_type(MAX_PRECISION, scale)
        terms = [conversion(term, type) if sql_type(term).scale > scale else term for term in terms]
    return terms, type


def common(terms: Sequence[Term], dialect: Dialect, node: exp.Expr) -> list[Term]:
    """The terms in the one type that a set operation gives them. A refusal points at `node`."""
    site = SqlSite(node, dialect)
    with site.refusing():
        terms, in_sql = alike(site, _text_if_any(site, terms) if dialect.name == "duckdb" else terms)
        if in_sql.kind == "decimal":
            terms = list(map(definite, terms))
        type = common_type([term.checked for term in terms])
        return [typed(_widened(term, type), in_sql) for term in terms]


def _widened(term: Term, type: Type) -> Term:
    if term.type == NULL:
        return null_of(type)
    convert(term.checked, settled_type(type))
    is_right = term.type == type and not is_decimal_literal(term)
    return term if is_right or type.kind in ("list", "record") else conversion(term, type)


def comparable(terms: Sequence[Term], dialect: Dialect, node: exp.Expr) -> list[Term]:
    """The terms, converted as far as `==` needs."""
    site = SqlSite(node, dialect)
    with site.refusing():
        terms = _mixable(site, terms)
        site.fill("a == b", a=terms[0], b=terms[-1])
        return terms


def _as_kind(site: SqlSite, term: Term, kind: str) -> Term | None:
    """An argument, converted to the kind that a function takes if the dialect would."""
    if is_of_kind(term, kind):
        return term
    if not (type := _PLAIN_TYPES.get(KIND_GROUPS.get(kind, (kind,))[0])):
        return None
    pair, is_loose = (sql_type(term).kind, type.kind), site.dialect.converts_text
    if term.type == NULL or pair in _IMPLICIT or (term.type == TEXT and isinstance(term.leaf, Literal)):
        return cast(site, term, type)
    return cast(site, term, type) if is_loose and "text" in pair else None


def apply_form(site: SqlSite, forms: Forms, name: str, arguments: Sequence[Term]) -> Term:
    """A call, by the first form that takes the arguments as they are, or else once they are converted."""
    candidates = forms.named(name, site.dialect)
    if not candidates:
        raise site.refusal(f"the function {name} of {site.dialect.title} has no translation")
    if exact := next((form for form in candidates if form.takes(arguments)), None):
        return with_precision(site, name, arguments, exact.apply(site, arguments))
    for form in candidates:
        if (kinds := form.kinds(len(arguments))) is not None:
            given = list(filter(None, map(partial(_as_kind, site), arguments, kinds)))
            if len(given) == len(arguments):
                return with_precision(site, name, given, form.apply(site, given))
    types = ", ".join(str(definite(term).type) for term in arguments)
    raise site.refusal(f"{name}({types}) has no translation")
