"""Translates UNION, INTERSECT, EXCEPT and VALUES, whose columns each take one type from several values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sqlglot import exp

from foldc.model.types import NULL
from foldc.tools.importer import algebra
from foldc.tools.importer.queries.deferred import Deferred
from foldc.tools.importer.queries.expressions import Expressions
from foldc.tools.importer.queries.nodes import comments_in, own_comments
from foldc.tools.importer.queries.ordering import ORDER_PARTS, reordered
from foldc.tools.importer.queries.scopes import Context, TranslatedQuery
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Relation, Values
from foldc.tools.importer.terms import Term, new_column, null_of, reference, substituted
from foldc.tools.importer.values import common, settled


def translate_set_operation(node: exp.SetOperation, context: Context) -> TranslatedQuery:
    refuse_other_parts(node, "with_", "this", "expression", "distinct", "by_name", *ORDER_PARTS)
    is_distinct = bool(node.args.get("distinct"))
    sides = _aligned([context.translate(side) for side in _sides(node)], node, context)
    if isinstance(node, exp.Union):
        relation = algebra.combined("union", *sides)
        relation = algebra.reduced(relation, algebra.kept(relation.columns)) if is_distinct else relation
    else:
        word: Literal["intersect", "except"] = "intersect" if isinstance(node, exp.Intersect) else "except"
        # For ALL, the copies of a row are numbered, so that each is matched once.
        marked = sides if is_distinct else [algebra.numbered(side, side.columns, ())[0] for side in sides]
        relation = algebra.combined(word, *marked)
    result = TranslatedQuery(relation, relation.columns[: len(sides[0].columns)]).commented(own_comments(node))
    return reordered(result, node, context)


def _sides(node: exp.SetOperation) -> list[exp.Expr]:
    """All those of a run of unions, so that a NULL in the first two can take its type from the third."""
    sides = [node.expression]
    while _continues(node, node.this):
        node = node.this
        sides.append(node.expression)
    return [node.this, *reversed(sides)]


def _continues(node: exp.SetOperation, inner: exp.Expr) -> bool:
    if not (isinstance(node, exp.Union) and isinstance(inner, exp.Union)) or inner.comments:
        return False
    has_more = any(
        part for name, part in inner.args.items() if name not in ("this", "expression", "distinct", "by_name")
    )
    return not has_more and all(
        bool(node.args.get(part)) == bool(inner.args.get(part)) for part in ("distinct", "by_name")
    )


def _aligned(sides: Sequence[TranslatedQuery], node: exp.Expr, context: Context) -> list[Relation]:
    """Each side's rows, with the same names and types in the same order."""
    values = [[side.constants.get(column, reference(column)) for column in side.columns] for side in sides]
    names = [column.name for column in sides[0].columns]
    if node.args.get("by_name"):
        names, values = _by_name(sides, values, node)
    relations: list[Relation] = []
    for side, terms in zip(sides, _in_common_types(values, node, context), strict=True):
        rows = side.limited()
        if isinstance(rows, Values):
            columns = tuple(new_column(name, term.type) for name, term in zip(names, terms, strict=True))
            cells = [dict(zip(map(reference, rows.columns), row, strict=True)) for row in rows.rows]
            written = tuple(tuple(substituted(term, row) for term in terms) for row in cells)
            relations.append(replace(rows, columns=columns, rows=written))
        else:
            relations.append(algebra.selected(rows, terms, names))
    return relations


def _by_name(
    sides: Sequence[TranslatedQuery], values: Sequence[Sequence[Term]], node: exp.Expr
) -> tuple[list[str], list[list[Term]]]:
    names: dict[str, str] = {}
    tables = []
    for side, terms in zip(sides, values, strict=True):
        tables.append({column.name.lower(): term for column, term in zip(side.columns, terms, strict=True)})
        if len(tables[-1]) < len(terms):
            raise Refusal(node, "a side of this UNION BY NAME has two columns of one name", "rename one")
        for column in side.columns:
            names.setdefault(column.name.lower(), column.name)
    return list(names.values()), [[table.get(name, null_of(NULL)) for name in names] for table in tables]


def _in_common_types(rows: Sequence[Sequence[Term]], node: exp.Expr, context: Context) -> list[list[Term]]:
    widths = sorted({len(row) for row in rows})
    if len(widths) > 1:
        raise Refusal(node, f"the parts of this differ in their number of columns: {widths[0]} and {widths[-1]}")
    columns = [common(column, context.dialect, node) for column in zip(*rows, strict=True)]
    return [[settled(term) for term in row] for row in zip(*columns, strict=True)]


def translate_values(node: exp.Values, context: Context) -> TranslatedQuery:
    refuse_other_parts(node, "expressions", "alias", "joins", *ORDER_PARTS)
    expressions = Expressions(context, Deferred(), ())
    written = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    values = [[expressions.value(value) for value in row] for row in written]
    if expressions.deferred.definitions or not all(values):
        raise Refusal(node, "each row of VALUES must be a list of plain values", "write a UNION ALL of SELECTs")
    expressions.per_row([term for row in values for term in row], node, "VALUES")
    rows = _in_common_types(values, node, context)
    prefix, first = "column" if context.is_postgres else "col", 0 if context.is_duckdb else 1
    columns = tuple(new_column(f"{prefix}{index}", term.type) for index, term in enumerate(rows[0], first))
    result = TranslatedQuery(Values((), columns, tuple(map(tuple, rows))), columns)
    return reordered(result.commented(comments_in(node)), node, context)
