"""Finds the columns of each relation that its consumers read, and what they would like to call them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter

from foldc.plan.expressions import Column
from foldc.tools.importer import relations
from foldc.tools.importer.relations import Assert, Assignment, Relation, Write, upstream
from foldc.tools.importer.terms import Term, columns_in

# Live columns, each with its preferred name.
Live = dict[Column, str]


def with_columns(live: Live, columns: Iterable[Column]) -> Live:
    return {column: column.name for column in columns} | live


def with_terms(live: Live, *terms: Term | None) -> Live:
    return with_columns(live, columns_in(*filter(None, terms)))


def live_assignments(values: Sequence[Assignment], live: Live) -> tuple[list[tuple[Column, Term, Live]], Live]:
    """The assignments that are needed, each with what is live after it, and what is live before the first."""
    needed = []
    for column, term in reversed(values):
        if column in live:
            needed.append((column, term, live))
            before = {other: name for other, name in live.items() if other != column}
            live = with_terms({term.column: live[column]} | before if term.column else before, term)
    return needed[::-1], live


def _in_order(sinks: Sequence[Relation]) -> list[Relation]:
    """All that lead to the sinks, each after its inputs."""
    graph, pending = {}, list(sinks)
    for relation in pending:
        if relation not in graph:
            graph[relation] = upstream(relation)
            pending += graph[relation]
    return list(TopologicalSorter(graph).static_order())


class Usage:
    def __init__(self, sinks: Sequence[Relation]) -> None:
        self.live: dict[Relation, Live] = defaultdict(dict)
        self.consumers: dict[Relation, list[Relation]] = defaultdict(list)
        self.relations = _in_order(sinks)
        for relation in reversed(self.relations):
            live = self.live[relation] = _handed_on(relation, self.live[relation])
            for source, read in zip(upstream(relation), _read_by(relation, live), strict=True):
                self.consumers[source].append(relation)
                self.live[source] = read | self.live[source]


def _handed_on(relation: Relation, wanted: Live) -> Live:
    """In the relation's order. Rows cannot be made without a column."""
    columns = [column for column in relation.columns if column in wanted]
    match relation:
        case Write() | relations.Repeat() | relations.SetOperation(word="intersect" | "except"):
            columns = list(relation.columns)
        case relations.Read() | relations.Values() | relations.SetOperation() | relations.Reduce(keys=()):
            columns = columns or list(relation.columns[:1])
        case relations.Named():
            wanted = {}
    return {column: wanted.get(column, column.name) for column in columns}


def _read_by(relation: Relation, live: Live) -> list[Live]:
    """For each input. It may list columns that the input lacks."""
    match relation:
        case relations.Project():
            pairs = zip(relation.columns[::-1], relation.sources[::-1], strict=True)
            return [{source: live[column] for column, source in pairs if column in live}]
        case relations.Filter():
            return [with_terms(live, relation.condition)]
        case relations.Compute():
            return [live_assignments(relation.values, live)[1]]
        case relations.Explode():
            return [with_terms(live, relation.items)]
        case relations.Join() | relations.Lookup():
            tested = with_terms({}, relation.condition) if isinstance(relation, relations.Join) else {}
            is_filter = relation.miss in ("semi", "anti")
            left = with_columns(tested | live, (key for key, _ in relation.keys))
            return [left, with_columns(tested if is_filter else tested | live, (key for _, key in relation.keys))]
        case relations.Reduce():
            before = live_assignments(relation.results, live)[1]
            return [with_terms(with_columns({}, before), *(term for _, term in relation.keys))]
        case relations.Window():
            before = live_assignments(relation.values, live)[1]
            return [with_terms(with_columns(before, relation.keys), *(key.value for key in relation.order))]
        case relations.SetOperation() | relations.Repeat():
            sides = (zip(relation.columns, side.columns, strict=True) for side in upstream(relation))
            return [{source: live[column] for column, source in side if column in live} for side in sides]
        case Write():
            return [with_terms(live, *(key.value for key in relation.order))]
        case Assert():
            keys = (*relation.unique, *(key for key, _ in relation.references))
            others = (with_columns({}, [key]) for _, key in relation.references)
            return [with_terms(with_columns(live, keys), *relation.conditions), *others]
    return [live for _ in relation.inputs]
