"""Lowers a recursive CTE to a `repeat`.

A round of SQL's recursion sees only the rows that the last one added, but a round of `repeat` must hand on all rows.
So each row carries `is_new`. A round splits a new row in two: one copy passes every step untouched and is old from
then on, and the other goes through the recursive SELECT. The rows are stable once none is new.
"""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from foldc.model.types import BOOL
from foldc.plan.expressions import Column
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import FALSE, TRUE, can_fail, connected, is_present, negated
from foldc.tools.importer.queries.properties import leads_to, terms_of
from foldc.tools.importer.queries.scopes import Context, TranslatedQuery
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Compute, Filter, Join, Lookup, Named, Project, Relation, Repeat
from foldc.tools.importer.terms import Term, aggregate, call, new_column, null_of, reference
from foldc.tools.importer.values import converted

_MOST_ROUNDS = 10_000


def translate_recursive(node: exp.CTE, context: Context) -> TranslatedQuery:
    name = context.key(node.args["alias"].this)
    union = node.this.unnest()
    uses = uses_of(name, union, context)
    if not isinstance(union, exp.Union) or uses != uses_of(name, union.expression, context) or len(uses) > 1:
        raise Refusal(node, "a recursive CTE must use itself once, in the last SELECT of a UNION")
    refuse_other_parts(union, "this", "expression", "distinct")
    anchor = context.translate(union.this)
    anchor = anchor.renamed(context.column_names(node, len(anchor.columns)))
    is_new = new_column("is_new", BOOL)
    taken = Relation((), (*map(algebra.copy_of, anchor.columns), is_new))
    inner = replace(context, ctes={**context.ctes, name: lambda: TranslatedQuery(taken, taken.columns[:-1])})
    step = inner.translate(union.expression)
    if len(step.columns) != len(anchor.columns):
        raise Refusal(union, "the two sides of this UNION differ in their number of columns")
    found = [
        converted(step.constants.get(column, reference(column)), old.type, union, context.dialect)
        for column, old in zip(step.columns, anchor.columns, strict=True)
    ]
    round = _Round(taken, node).rows(step.limited(), found)
    start = algebra.projected(anchor.relation, anchor.columns, anchor.columns)
    if union.args.get("distinct"):
        start = algebra.reduced(start, algebra.kept(start.columns))
        *columns, flag = round.columns
        # A row that was found before is not new.
        round = algebra.reduced(
            round, algebra.kept(columns), [(algebra.copy_of(flag), aggregate("min", reference(flag)))]
        )
    start = algebra.computed(start, [(algebra.copy_of(is_new), TRUE)])
    repeat = Repeat((start,), tuple(map(algebra.copy_of, taken.columns)), taken, round, _MOST_ROUNDS)
    return TranslatedQuery(repeat, repeat.columns[:-1])


def uses_of(name: str, query: exp.Expr, context: Context) -> list[int]:
    """The ids of the nodes that name this CTE."""
    tables = [table for table in query.find_all(exp.Table) if isinstance(table.this, exp.Identifier) and not table.db]
    return [id(table) for table in tables if context.key(table.this) == name]


class _Round:
    def __init__(self, taken: Relation, node: exp.CTE) -> None:
        self._taken = taken
        self._node = node
        self._old = taken.columns[:-1]
        self._flag = new_column("is_step", BOOL)
        self._is_step = reference(self._flag)

    def rows(self, step: Relation, found: list[Term]) -> Relation:
        """The old rows and those that `step` finds, with whether each is new."""
        values = [
            (algebra.copy_of(old), call("if", self._is_step, new, reference(old)))
            for old, new in zip(self._old, found, strict=True)
        ]
        sources = [*(column for column, _ in values), self._flag]
        relation = algebra.computed(self._with_old_rows(step), values)
        return algebra.projected(relation, sources, map(algebra.copy_of, self._taken.columns))

    def _with_old_rows(self, relation: Relation) -> Relation:
        if relation is self._taken:
            copies = call("if", reference(relation.columns[-1]), call("list", FALSE, TRUE), call("list", FALSE))
            return algebra.exploded(relation, copies, self._flag, None, False)
        is_join = isinstance(relation, Join) and relation.miss in ("drop", "null") and not relation.as_of
        is_step = is_join or isinstance(relation, Project | Named | Filter | Compute | Lookup)
        if not is_step or any(leads_to(self._taken, other) for other in relation.inputs[1:]):
            problem = (
                "a recursive SELECT can only filter the CTE's rows, compute from them and join other tables to them"
            )
            raise Refusal(self._node, problem, "write the loop by hand, with `repeat`")
        rows = self._with_old_rows(relation.inputs[0])
        match relation:
            case Project():
                carried = (*self._old, self._flag)
                return replace(
                    relation,
                    inputs=(rows,),
                    columns=(*relation.columns, *carried),
                    sources=(*relation.sources, *carried),
                )
            case Filter():
                return self._filtered(rows, relation.condition)
            case Compute():
                values = [
                    (column, self._only_in_step(term) if can_fail(term) else term) for column, term in relation.values
                ]
                return algebra.computed(rows, values)
            case Join():
                return self._joined(rows, relation)
            case Lookup():
                # A filter follows any lookup that drops its misses.
                return algebra.moved(replace(relation, miss="null"), rows)
        return rows

    def _only_in_step(self, term: Term) -> Term:
        return call("if", self._is_step, term, null_of(term.type))

    def _filtered(self, rows: Relation, condition: Term) -> Relation:
        return algebra.filtered(rows, [connected("or", [negated(self._is_step), condition])])

    def _joined(self, rows: Relation, join: Join) -> Relation:
        """As an outer join in which an old row matches nothing."""
        matched: Column = new_column("matched", BOOL)
        right = algebra.computed(join.inputs[1], [(matched, TRUE)])
        equal = [call("==", reference(mine), reference(theirs)) for mine, theirs in join.keys]
        rows = algebra.joined(rows, right, [*equal, self._is_step, *terms_of(join)], "null")
        return self._filtered(rows, is_present(reference(matched))) if join.miss == "drop" else rows
