"""Comparisons, and the functions that choose among values."""

from collections.abc import Sequence

from foldc.model.types import BOOL, NULL, TEXT
from foldc.tools.importer.terms import Term, call, constant
from foldc.tools.importer.values.casts import cast
from foldc.tools.importer.values.coercion import alike, compared
from foldc.tools.importer.values.forms import FormTable, Meaning
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import definite, sql_type, typed


def as_condition(site: SqlSite, term: Term) -> Term:
    if term.type not in (BOOL, NULL) and not (site.dialect.name == "duckdb" and term.type != TEXT):
        raise site.refusal(f"a condition is a bool, not {definite(term).type}", "compare it with something")
    return term if term.type == BOOL else cast(site, term, BOOL)


def comparison(site: SqlSite, operator: str, *terms: Term) -> Term:
    if any(term.type.kind in ("list", "record") for term in terms) and site.dialect.name == "postgres":
        raise site.refusal("a pipeline compares the nulls inside them in another way", "compare their parts")
    return call(operator, *compared(site, terms, in_choice=operator == "in" and len(terms) > 2))


def _comparing(operator: str) -> Meaning:
    return lambda site, *terms: comparison(site, operator, *terms)


def chosen(site: SqlSite, tests: Sequence[Term], values: Sequence[Term]) -> Term:
    """The value of the first test that holds, or else the last value."""
    (*results, term), type = alike(site, values)
    for test, result in reversed(list(zip(tests, results, strict=True))):
        term = call("if", as_condition(site, test), result, term)
    return typed(term, type)


def _coalesce(site: SqlSite, *values: Term) -> Term:
    terms, type = alike(site, values)
    return typed(call("coalesce", *terms), type)


def _null_if(site: SqlSite, x: Term, unwanted: Term) -> Term:
    x = definite(x)
    is_plain = x.type != NULL and compared(site, [x, unwanted]) == [x, unwanted]
    if not (is_plain and (term := call("null_if", x, unwanted)).type == x.type):
        term = call("if", comparison(site, "==", x, unwanted), constant(None), x)
    return typed(term, sql_type(x))


def _extreme(strict: str, skipping: str = "") -> Meaning:
    """`skipping` is the fn that skips a null, if the dialect does."""

    def meaning(site: SqlSite, *values: Term) -> Term:
        terms, type = alike(site, values)
        terms = list(map(definite, terms)) if type.kind == "decimal" else terms
        if not skipping or len(terms) == 1:
            return typed(call(strict, *terms) if terms[1:] else terms[0], type)
        if len(terms) > 2:
            # Pairs of pairs would compute the first values very often.
            others = [call("coalesce", term, *terms[:index], *terms[index + 1 :]) for index, term in enumerate(terms)]
            return typed(call(strict, *others), type)
        return typed(site.fill(f"{skipping}(a, b)", a=terms[0], b=terms[1]), type)

    return meaning


TABLE: FormTable = {
    "all": {
        **{f"{sign}(a, b)": _comparing(sign) for sign in ("==", "!=", "<", "<=", ">", ">=")},
        "is_distinct(a, b)": _comparing("is distinct"),
        "is_not_distinct(a, b)": lambda site, a, b: call("not", comparison(site, "is distinct", a, b)),
        "if(test, a)": lambda site, test, a: chosen(site, [test], [a, constant(None)]),
        "if(test, a, b)": lambda site, test, a, b: chosen(site, [test], [a, b]),
        "coalesce ifnull nvl(*values)": _coalesce,
        "nullif(x, unwanted)": _null_if,
        "greatest(*values)": _extreme("greatest", "greater"),
        "least(*values)": _extreme("least", "lesser"),
    },
    "hiveql": {
        "isnull(x)": "x is null",
        "isnotnull(x)": "x is not null",
        "nvl2(x, a, b)": lambda site, x, a, b: chosen(site, [call("is null", x)], [b, a]),
    },
    "hive": {"greatest(*values)": _extreme("greatest"), "least(*values)": _extreme("least")},
}
