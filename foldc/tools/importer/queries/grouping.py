"""Translates GROUP BY: its keys and sets of keys, and the terms that are computed from each group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Literal

from sqlglot import exp

from foldc.plan.expressions import Column
from foldc.syntax.limits import MAX_GROUPING_SETS
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import FALSE, TRUE, can_fail
from foldc.tools.importer.queries.deferred import Deferred, Unnesting, WindowCall
from foldc.tools.importer.queries.nodes import without_parentheses
from foldc.tools.importer.queries.scopes import ScopeField
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Assignment, Relation
from foldc.tools.importer.terms import (
    SortTerm,
    Term,
    aggregate,
    columns_in,
    is_aggregate,
    new_column,
    null_of,
    parts,
    reference,
)

KeySet = tuple[Term, ...]


class GroupKeys:
    """The keys of a GROUP BY, and the sets of them that it groups by."""

    def __init__(self, node: exp.Group | None, key: Callable[[exp.Expr], Term], implicit: Sequence[Term]) -> None:
        """`implicit` is what GROUP BY ALL stands for."""
        self._key = key
        self._runs: list[tuple[Literal["rollup", "cube"], KeySet]] = []
        choices = [[tuple(implicit)]] if node and node.args.get("all") and not node.expressions else []
        elements = _elements(node) if node else []
        choices += [self._sets(element) for element in elements]
        listed = [key for choice in choices for key in dict.fromkeys(key for keys in choice for key in keys)]
        # Hive lists the keys before GROUPING SETS, and one that is in no set is null.
        declared = list(map(key, node.expressions)) if node and node.args.get("grouping_sets") else []
        self.terms = list(dict.fromkeys([*declared, *listed]))
        self.sets = [{key for keys in chosen for key in keys} for chosen in _limited_product(choices, node)]
        in_runs = sum(len(choice) > 1 for choice in choices) == len(self._runs) and len(listed) == len(self.terms)
        is_plain = in_runs and not any(isinstance(element, exp.GroupingSets) for element in elements)
        # The rollups and cubes that give the sets, if a reduce can say them so.
        self.subtotals = self._runs if is_plain else []

    def _sets(self, node: exp.Expr) -> list[KeySet]:
        if isinstance(node, exp.GroupingSets):
            return [keys for element in node.expressions for keys in self._sets(element)]
        if not isinstance(node, exp.Rollup | exp.Cube):
            return [self._keys(node)]
        units = [self._keys(unit) for unit in node.expressions]
        if isinstance(node, exp.Cube) and 2 ** len(units) > MAX_GROUPING_SETS:
            raise _too_many_sets(node)
        flat = tuple(key for unit in units for key in unit)
        if len(set(flat)) == len(flat) and all(len(unit) == 1 for unit in units):
            self._runs.append(("rollup" if isinstance(node, exp.Rollup) else "cube", flat))
        sizes = range(len(units), -1, -1)
        if isinstance(node, exp.Rollup):
            return [sum(units[:size], ()) for size in sizes]
        return [sum(chosen, ()) for size in sizes for chosen in combinations(units, size)]

    def _keys(self, node: exp.Expr) -> KeySet:
        node = without_parentheses(node)
        return tuple(map(self._key, node.expressions if isinstance(node, exp.Tuple) else [node]))


def _elements(node: exp.Group) -> list[exp.Expr]:
    """With Hive's `WITH ROLLUP`, `WITH CUBE` and trailing `GROUPING SETS` in their standard forms."""
    refuse_other_parts(node, "expressions", "all", "rollup", "cube", "grouping_sets")
    trailing = [each for part in ("rollup", "cube", "grouping_sets") for each in node.args.get(part) or ()]
    if not trailing:
        return node.expressions
    if len(trailing) > 1:
        raise Refusal(node, "this mixes forms of subtotals", "list them all in one GROUPING SETS")
    if trailing[0].expressions:
        return trailing
    whole = type(trailing[0])()
    whole.args["expressions"] = node.expressions
    return [whole]


def _limited_product(choices: Sequence[Sequence[KeySet]], node: exp.Group | None) -> list[tuple[KeySet, ...]]:
    found = []
    for chosen in product(*choices):
        found.append(chosen)
        if node and len(found) > MAX_GROUPING_SETS:
            raise _too_many_sets(node)
    return found


def _too_many_sets(node: exp.Expr) -> Refusal:
    return Refusal(node, f"this groups by more than {MAX_GROUPING_SETS} sets of keys", "list those that are needed")


class Grouping:
    """Rewrites terms over the rows of FROM as terms over the groups, and then builds the reduce that they need."""

    def __init__(
        self,
        rows: Relation,
        order: Sequence[SortTerm],
        keys: GroupKeys,
        items: Sequence[ScopeField],
        deferred: Deferred,
        node: exp.Select,
    ) -> None:
        """`order` is that which the rows have from a subquery."""
        self._rows = rows
        self._order = order
        self._sets = keys.sets
        self._subtotals = keys.subtotals
        self._deferred = deferred
        self._node = node
        self._names = {item.term: item.name for item in reversed(items)}
        self._keys = {term: algebra.column_for(term, self._name(term), rows) for term in keys.terms}
        self._results: dict[Term, Column] = {}
        # Each result's term, with the keys' columns for the keys.
        self._values: list[Assignment] = []
        self._rewritten: set[Column] = set()

    @property
    def _is_one_reduce(self) -> bool:
        return self._sets == [set(self._keys)] or bool(self._subtotals)

    def compute_inside(self, items: Sequence[ScopeField], is_filtered: bool) -> None:
        """Makes whole items results of the reduce, unless one could fail for a group that a filter will drop."""
        for item in items:
            outside = list(_outside_aggregates(item.term))
            is_deferred = any(part.column in self._deferred.definitions for part in outside)
            may_fail = is_filtered and not is_aggregate(item.term) and can_fail(item.term)
            if self._is_one_reduce and any(map(_is_result, outside)) and not is_deferred and not may_fail:
                self._result(item.term)

    def over_groups(self, term: Term) -> Term:
        if term in self._keys and (columns_in(term) or term in self._names):
            return reference(self._keys[term])
        return self._rewrite(term, self._lifted)

    def reduce(self) -> Relation:
        inputs = [*self._keys, *(part for part in parts(*self._results) if is_aggregate(part))]
        rows = self._deferred.attach(self._rows, *inputs)
        keys = [(column, term) for term, column in self._keys.items()]
        if not self._is_one_reduce:
            union = algebra.combined("union", *(self._reduce_by(rows, keys) for keys in self._sets))
            return algebra.projected(union, union.columns, (*self._keys.values(), *self._results.values()))
        subtotals = tuple((word, tuple(self._keys[key] for key in run)) for word, run in self._subtotals)
        if not keys and not self._values:
            return algebra.one_row()
        return replace(algebra.reduced(rows, keys, self._values), subtotals=subtotals)

    def ungrouped(self) -> list[Column]:
        """The columns that its results read outside of aggregates."""
        return [part.column for _, term in self._values for part in _outside_aggregates(term) if part.column]

    def _name(self, term: Term) -> str:
        return self._names.get(term) or algebra.name_for(term)

    def _rewrite(self, term: Term, replacement: Callable[[Term], Term | None]) -> Term:
        if term in self._keys and columns_in(term):
            return reference(self._keys[term])
        if found := replacement(term):
            return found
        if not term.arguments:
            return term
        return replace(term, arguments=tuple(self._rewrite(argument, replacement) for argument in term.arguments))

    def _lifted(self, term: Term) -> Term | None:
        """The column that holds a part after the reduce, if one does."""
        if term in self._results or _is_result(term):
            return self._result(term)
        if term.column in self._deferred.definitions:
            self._rewrite_definition(term.column)
        return None

    def _result(self, term: Term) -> Term:
        if term.function == "grouping" and all(self._grouped_key(term) in keys for keys in self._sets):
            return FALSE
        if term not in self._results:
            self._results[term] = new_column(self._name(term), term.type)
            self._values.append((self._results[term], self._rewrite(term, self._inside_reduce)))
        return reference(self._results[term])

    def _inside_reduce(self, term: Term) -> Term | None:
        if term.function == "grouping" and all(self._grouped_key(term) in keys for keys in self._sets):
            return FALSE
        if term.function == "grouping":
            return replace(term, arguments=(reference(self._keys[self._grouped_key(term)]),))
        if is_aggregate(term) and any(isinstance(each, WindowCall | Unnesting) for each in self._deferred.used(term)):
            raise Refusal(self._node, "an aggregate cannot hold a window or UNNEST", "compute it in a subquery")
        if term.function == "collect" and term.clauses and not (term.clauses.directions or term.clauses.distinct):
            value, *where = term.arguments
            return aggregate("collect", value, order=self._order, where=next(iter(where), None))
        return term if is_aggregate(term) else None

    def _grouped_key(self, grouping: Term) -> Term:
        if grouping.arguments[0] not in self._keys:
            raise Refusal(self._node.find(exp.Grouping) or self._node, "GROUPING takes only keys of the GROUP BY")
        return grouping.arguments[0]

    def _rewrite_definition(self, column: Column) -> None:
        """Makes a deferred column one that is computed from the groups."""
        if column in self._rewritten:
            return
        self._rewritten.add(column)
        definitions = self._deferred.definitions
        match definitions[column]:
            case Term() as term:
                definitions[column] = self.over_groups(term)
            case WindowCall(value, keys, order):
                order = tuple(key._replace(value=self.over_groups(key.value)) for key in order)
                definitions[column] = WindowCall(self.over_groups(value), tuple(map(self.over_groups, keys)), order)
            case Unnesting() as unnesting:
                definitions[column] = replace(unnesting, items=self.over_groups(unnesting.items))
            case _:
                for inner in self._deferred.reached(reference(column)):
                    self._lifted(reference(inner))

    def _reduce_by(self, rows: Relation, chosen: set[Term]) -> Relation:
        """The groups of one set of keys, with null for the others."""
        keys = [(column, term) for term, column in self._keys.items() if term in chosen]
        results = [(column, term) for column, term in self._values if is_aggregate(term)]
        fixed = [(column, null_of(term.type)) for term, column in self._keys.items() if term not in chosen]
        flags = {term: column for term, column in self._results.items() if term.function == "grouping"}
        fixed += [(column, FALSE if term.arguments[0] in chosen else TRUE) for term, column in flags.items()]
        groups = algebra.reduced(rows, keys, results) if keys or results else algebra.one_row()
        columns = (*self._keys.values(), *self._results.values())
        return algebra.projected(algebra.computed(groups, fixed), columns, map(algebra.copy_of, columns))


def _is_result(term: Term) -> bool:
    """Whether only a reduce can compute it."""
    return is_aggregate(term) or term.function == "grouping"


def _outside_aggregates(term: Term) -> list[Term]:
    inner = () if _is_result(term) else term.arguments
    return [term, *(part for argument in inner for part in _outside_aggregates(argument))]
