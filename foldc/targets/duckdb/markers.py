"""Renames the columns of a profiled run's SQL, so that DuckDB's profile tells which line each operator is for.

The profile shows an operator's expressions, and the name under which a column was read survives the optimizer.

    SELECT a, b * 2 AS c FROM t WHERE a > 0

becomes

    SELECT * RENAME (m3 AS c) FROM (SELECT m1 AS a, m2 * 2 AS m3 FROM (SELECT * RENAME (a AS m1, b AS m2) FROM t) t
                                    WHERE m1 > 0)

Only names change, so the engine does the work of a plain run.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from sqlglot import exp

from foldc.plan.nodes import Node
from foldc.plan.steps import Origin
from foldc.source import Span
from foldc.targets.sql.layout import query_literal
from foldc.targets.sql.names import aliased, column, identifier

# Where a SELECT has a column. `value` is inside a computed column, and `result` is the name of one.
Clause = Literal["where", "joins", "group", "order", "value", "result", "statement"]
_MARK = "mark"


class ColumnUse(NamedTuple):
    # The node that was being lowered. An operator that computes several has the lines of later ones too.
    node: int
    span: Span
    clause: Clause


class Markers:
    """The new names in one program, and the uses that each stands for."""

    def __init__(self) -> None:
        # Random, so that no text of the user's is taken for one.
        self._prefix = f"m{os.urandom(4).hex()}_"
        self._lines: list[tuple[int, Span]] = []
        self._uses: dict[str, set[ColumnUse]] = {}
        # The old names of what each use reads, which are all that a scan shows.
        self.columns: dict[ColumnUse, set[str]] = defaultdict(set)

    def mark(self, tree: exp.Expression, node: Node, origin: Origin) -> None:
        # A number, since sqlglot makes deep copies of what a tree notes.
        tree.meta[_MARK] = len(self._lines)
        self._lines.append((node.id, origin.span))

    def uses_in(self, text: str) -> set[ColumnUse]:
        return {use for name in re.findall(f"{self._prefix}[0-9]+", text) for use in self._uses[name]}

    def comment_of(self, sql: str) -> str | None:
        """The marker that a statement has to itself, whatever table or file it writes."""
        found = re.search(rf"/\* ({self._prefix}[0-9]+) \*/", sql)
        return found[1] if found else None

    def node_of(self, sql: str) -> int | None:
        """The one that a statement was lowered for."""
        return next((use.node for use in self.uses_in(self.comment_of(sql) or "")), None)

    def is_marker(self, text: str) -> bool:
        return text in self._uses

    def query_code(self, query: exp.Expression) -> str:
        """As `Dialect.query_code`. A comment tells whose rows the statement gives."""
        comment = f"/* {self._new(self._uses_of([query], 'statement'))} */"
        root = exp.Paren(this=query.copy())
        for select in list(root.find_all(exp.Select)):
            self._rename_reads(select)
            self._rename_results(select)
        return f"{comment!r} + {query_literal(root.this.pop(), 'duckdb')}"

    def _new(self, uses: set[ColumnUse]) -> str:
        self._uses[name := f"{self._prefix}{len(self._uses)}"] = uses
        return name

    def _uses_of(self, trees: Iterable[exp.Expr], clause: Clause) -> set[ColumnUse]:
        lines = (self._lines[tree.meta[_MARK]] for tree in trees if _MARK in tree.meta)
        return {ColumnUse(node, span, clause) for node, span in lines}

    def _rename_reads(self, select: exp.Select) -> None:
        uses: dict[str, set[ColumnUse]] = defaultdict(set)
        reads = [(read, clause) for read, clause in _reads(select) if _MARK in read.meta]
        for read, clause in reads:
            (use,) = self._uses_of([read], clause)
            uses[read.name].add(use)
            self.columns[use].add(read.name.lower())
        if not uses:
            return
        names = {name: self._new(each) for name, each in uses.items()}
        source = select.args["from_"].this
        given = [each.unalias() for each in select.expressions]
        carried = [each for each in given if isinstance(each, exp.Column) and each.table in ("", source.name)]
        aliases = [each.alias_or_name for each in select.expressions]
        for read in (*carried, *(read for read, _ in reads)):
            read.set("this", identifier(names.get(read.name, read.name)))
        select.set("expressions", list(map(aliased, given, aliases)))
        source.replace(_renaming(names, source.copy()).subquery(identifier(source.name), copy=False))

    def _rename_results(self, select: exp.Select) -> None:
        names = {}
        for each in select.expressions if not select.args.get("group") else ():
            uses = self._uses_of(each.find_all(exp.Column), "result")
            if uses and isinstance(each, exp.Alias) and not isinstance(each.this, exp.Column):
                names[name := self._new(uses)] = each.alias
                each.set("alias", identifier(name))
        if names:
            outer = select.replace(_renaming(names, inner := exp.Subquery()))
            outer.set("with_", select.args.pop("with_", None))
            inner.set("this", select)


def _reads(select: exp.Select) -> Iterator[tuple[exp.Column, Clause]]:
    parts: dict[Clause, Iterable[exp.Expression | None]] = {
        "value": select.expressions,
        "joins": select.args.get("joins") or (),
        "where": [select.args.get("where")],
        "group": [select.args.get("group")],
        "order": [select.args.get("order")],
    }
    for clause, trees in parts.items():
        yield from ((read, clause) for tree in trees if tree for read in tree.find_all(exp.Column))


def _renaming(names: Mapping[str, str], source: exp.Expression) -> exp.Select:
    star = exp.Star(rename=[aliased(column(old), new) for old, new in names.items()])
    return exp.Select(expressions=[star], from_=exp.From(this=source))
