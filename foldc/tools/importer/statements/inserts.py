"""INSERT: casts a query's columns to a table's, and combines them with the rows that it keeps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from foldc.model.types import TEXT
from foldc.model.wording import counted
from foldc.tools.importer import algebra
from foldc.tools.importer.conditions import connected, is_same
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Join, Relation
from foldc.tools.importer.tables.declarations import DeclaredColumn
from foldc.tools.importer.terms import Term, call, constant, reference
from foldc.tools.importer.values import Dialect, assigned, converted, settled, translate_value


def partition_spec(target: exp.Table) -> dict[str, exp.Expr | None]:
    """The columns after PARTITION, in lower case, each with its value if it is static."""
    parts = target.args["partition"].expressions if target.args.get("partition") else ()
    pairs = ((part.this, part.expression) if isinstance(part, exp.EQ) else (part, None) for part in parts)
    return {column.name.lower(): value for column, value in pairs}


def filled_columns(
    insert: exp.Insert, rows: Relation, columns: Sequence[DeclaredColumn], spec: Mapping[str, exp.Expr | None]
) -> tuple[list[str], dict[str, exp.Expr]]:
    """The names that the query's columns go to, and the values of static partitions and of defaults."""
    static = {name: value for name, value in spec.items() if value}
    if insert.args.get("by_name"):
        filled = [column.name for column in rows.columns]
    elif isinstance(insert.this, exp.Schema):
        filled = [each.name for each in insert.this.expressions]
        filled += [name for name in spec if name not in (*static, *map(str.lower, filled))]
    else:
        filled = [column.name for column in columns if column.name.lower() not in static]
    left_out = (column for column in columns if column.name.lower() not in map(str.lower, filled))
    return filled, {column.name.lower(): column.default for column in left_out if column.default} | static


def _no_column(node: exp.Expr) -> Term | None:
    if isinstance(node, exp.Column):
        raise Refusal(node, "only a constant can stand here")
    return None


def _stored_value(value: Term | exp.Expr, column: DeclaredColumn, node: exp.Expr, dialect: Dialect) -> Term:
    """A term or a constant, as the column would hold it."""
    term = value if isinstance(value, Term) else translate_value(value, dialect, _no_column)
    if column.sql_type:
        return assigned(term, column.sql_type, dialect)
    return converted(term, column.type, node, dialect) if column.type else settled(term)


def new_rows(
    node: exp.Expr,
    rows: Relation,
    filled: Sequence[str],
    constants: Mapping[str, exp.Expr],
    columns: Sequence[DeclaredColumn],
    dialect: Dialect,
) -> Relation:
    """`rows` as rows of a table with these columns. `filled` has the name that each of theirs goes to."""
    if len(filled) != len(rows.columns):
        message = f"the query gives {counted(len(rows.columns), 'column')}, but {len(filled)} are to be filled"
        raise Refusal(node, message, f"they are {', '.join(filled)}")
    given: dict[str, Term | exp.Expr] = {**constants}
    given |= {name.lower(): reference(column) for name, column in zip(filled, rows.columns, strict=True)}
    if unknown := given.keys() - {column.name.lower() for column in columns}:
        raise Refusal(node, f"the table has no column `{min(unknown)}`")
    terms = [_stored_value(given.get(column.name.lower(), exp.null()), column, node, dialect) for column in columns]
    return algebra.selected(rows, terms, [column.name for column in columns])


def partitioned(rows: Relation, partitions: Sequence[str]) -> Relation:
    """An empty text names the partition of null, and is read back as that."""
    terms = []
    for column in rows.columns:
        is_folder = column.type == TEXT and column.name.lower() in map(str.lower, partitions)
        terms.append(call("null_if", reference(column), constant("")) if is_folder else reference(column))
    return algebra.selected(rows, terms, [column.name for column in rows.columns]) if partitions else rows


def without_partitions(
    old: Relation, static: Mapping[str, exp.Expr], columns: Sequence[DeclaredColumn], dialect: Dialect
) -> Relation:
    """The rows of the partitions that do not have all these values."""
    tests = [
        call("is distinct", reference(column), _stored_value(value, declared, value, dialect))
        for column, declared in zip(old.columns, columns, strict=True)
        if (value := static.get(declared.name.lower()))
    ]
    return algebra.filtered(old, [connected("or", tests)])


def without_partitions_of(old: Relation, new: Relation, names: Sequence[str]) -> Relation:
    """The rows of the partitions in which `new` has none. Null names a partition too."""
    pairs = [pair for pair in zip(old.columns, new.columns, strict=True) if pair[0].name.lower() in names]
    keys = [(algebra.copy_of(theirs, f"new_{theirs.name}"), reference(theirs)) for _, theirs in pairs]
    tests = [is_same(reference(mine), reference(key)) for (mine, _), (key, _) in zip(pairs, keys, strict=True)]
    return Join((old, algebra.reduced(new, keys)), old.columns, (), "anti", connected("and", tests))
