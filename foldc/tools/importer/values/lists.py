"""The functions of lists and records."""

from sqlglot import exp

from foldc.model.types import TEXT
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.terms import Term, call, constant, record
from foldc.tools.importer.values.coercion import alike
from foldc.tools.importer.values.forms import FormTable, refused
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import definite, settled


def _list(site: SqlSite, *items: Term) -> Term:
    terms, type = alike(site, items)
    return call("list", *(map(definite, terms) if type.kind == "decimal" else terms))


def _record(site: SqlSite, *names_and_values: Term) -> Term:
    names = [site.written(name, TEXT, "the name of a field") for name in names_and_values[::2]]
    are_usable = all(name and name.isprintable() for name in names) and len({*map(str.lower, names)}) == len(names)
    if len(names_and_values) % 2 or not are_usable:
        raise site.refusal("each field needs a value, and a name of its own", None)
    return record(dict(zip(names, map(settled, names_and_values[1::2]), strict=True)))


def field_of(node: exp.Expr, value: Term, name: str) -> Term:
    """SQL's names ignore case."""
    own = next((own for own, _ in value.type.fields if own.lower() == name.lower()), None)
    if own is None:
        raise Refusal(node, f"{value.type} has no field `{name}`")
    return call("field", value, constant(own))


def _subscript_field(site: SqlSite, value: Term, name: Term) -> Term:
    return field_of(site.node, value, site.written(name, TEXT, "the name of a field"))


TABLE: FormTable = {
    "all": {
        "array list_value(*items)": _list,
        "named_struct(*names_and_values)": _record,
        "array_to_string array_join(items: list, separator: text)": "join_text(items, separator)",
    },
    "standard": {
        "subscript list_extract(items: list, n: int)": "item_at(items, n)",
        "equals_any(x, items: list)": "is_among(x, items)",
        "cardinality(items: list) -> integer": "length(items)",
    },
    "duckdb": {
        "subscript(value: record, name: text)": _subscript_field,
        "array_to_string(items: list, separator: text)": "join_present(items, separator)",
        "len length array_length(items: list)": "length(items)",
        "list_contains array_contains list_has contains(items: list, x)": "contains(items, x)",
        "list_sort array_sort(items: list)": "sort(items)",
        "list_reverse array_reverse(items: list)": "reverse(items)",
    },
    "postgres": {"array_length(items: list, n: int) -> integer": "if n == 1 then null_if(length(items), 0) else null"},
    "hiveql": {
        "subscript(items: list, n: int)": "if n >= 0 then items[n] else null",
    },
    "spark": {
        "size cardinality array_size(items: list) -> integer": "length(items)",
        "element_at try_element_at(items: list, n: int)": "item_at(items, n)",
        "array_contains(items: list, x)": "if x is null then null else is_among(x, items)",
        "sequence(a: int, b: int)": "ints_through(a, b)",
        "sequence(a: timestamp, b: timestamp)": refused("a pipeline has only that of dates", "CAST both to DATE"),
        "sequence(a: date, b: date)": "days_through(a, b)",
        "array_distinct(items: list)": "distinct(items)",
        "array_sort(items: list)": "sort(items)",
        "sort_array(items: list)": "nulls_first(sort(items))",
        "reverse(items: list)": "reverse(items)",
    },
    "hive": {
        "size(items: list) -> integer": "coalesce(length(items), -1)",
        "array_contains(items: list, x)": "coalesce(contains(items, x), false)",
        "sort_array(items: list)": "nulls_first(sort(items))",
    },
}
