"""What is known of a relation without running it: the outer columns that it reads, and whether it has one row."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from foldc.plan.expressions import Column
from foldc.tools.importer.conditions import can_fail
from foldc.tools.importer.relations import (
    Assert,
    Compute,
    Explode,
    Filter,
    Join,
    Lookup,
    Named,
    Project,
    Read,
    Reduce,
    Relation,
    Values,
    Window,
    upstream,
)
from foldc.tools.importer.terms import Term, columns_in, reference, substituted

_free_columns: WeakKeyDictionary[Relation, dict[Column, None]] = WeakKeyDictionary()


def terms_of(relation: Relation) -> list[Term]:
    """Those that it computes itself."""
    match relation:
        case Values():
            return [term for row in relation.rows for term in row]
        case Assert():
            return list(relation.conditions)
        case Filter() | Join():
            return [relation.condition] if relation.condition else []
        case Compute():
            return [term for _, term in relation.values]
        case Explode():
            return [relation.items]
        case Reduce():
            return [term for _, term in (*relation.keys, *relation.results)]
        case Window():
            return [*(key.value for key in relation.order), *(term for _, term in relation.values)]
    return []


def free_columns(relation: Relation) -> dict[Column, None]:
    """The columns of enclosing queries that it reads, as an ordered set. With any, it is correlated."""
    if relation not in _free_columns:
        known = {column for each in (relation, *relation.inputs) for column in each.columns}
        free = [column for each in upstream(relation) for column in free_columns(each)]
        free += [column for column in columns_in(*terms_of(relation)) if column not in known]
        _free_columns[relation] = dict.fromkeys(free)
    return _free_columns[relation]


def leads_to(source: Relation, relation: Relation) -> bool:
    return relation is source or any(leads_to(source, each) for each in relation.inputs)


def can_fail_by_row(relation: Relation) -> bool:
    """Whether some outer rows could make a subquery fail."""
    if not free_columns(relation):
        return False
    return isinstance(relation, Assert) or can_fail(*terms_of(relation)) or any(map(can_fail_by_row, relation.inputs))


def main_table(relation: Relation) -> str:
    """The name of what its chain starts from."""
    if isinstance(relation, Read | Named):
        return relation.table if isinstance(relation, Read) else relation.name
    return main_table(relation.inputs[0]) if relation.inputs else "rows"


def has_one_row(relation: Relation) -> bool:
    match relation:
        case Values():
            return len(relation.rows) == 1
        case Reduce():
            return not relation.keys
        case Project() | Compute() | Named() | Assert() | Lookup(miss="null"):
            return has_one_row(relation.inputs[0])
    return False


def has_at_most_one_row(relation: Relation) -> bool:
    match relation:
        case Window(keys=(), take=0 | 1):
            return True
        case Project() | Compute() | Named() | Filter():
            return has_at_most_one_row(relation.inputs[0])
    return has_one_row(relation)


def traced(term: Term, relation: Relation) -> tuple[Term, Relation]:
    """The same value over the nearest relation below that does more than add or name columns."""
    while isinstance(relation, Project | Compute | Named):
        if isinstance(relation, Project):
            sources = zip(relation.columns, relation.sources, strict=True)
            term = substituted(term, {reference(column): reference(source) for column, source in sources})
        elif isinstance(relation, Compute):
            for column, value in reversed(relation.values):
                term = substituted(term, {reference(column): value})
        relation = relation.inputs[0]
    return term, relation
