"""Runs a script's statements against the catalog."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from sqlglot import exp

from foldc.tools.importer import algebra
from foldc.tools.importer.queries import limited, translate_query
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.relations import Named, Query, Relation
from foldc.tools.importer.statements import inserts
from foldc.tools.importer.statements.outputs import Output, copy_output, query_output
from foldc.tools.importer.statements.settings import Settings
from foldc.tools.importer.tables import history
from foldc.tools.importer.tables.catalog import Catalog, CatalogEntry, file_read
from foldc.tools.importer.tables.declarations import Declaration, DeclaredColumn, declaration_of
from foldc.tools.importer.tables.history import TableName
from foldc.tools.importer.tables.sources import Warehouse
from foldc.tools.importer.terms import columns_in, reference, substituted
from foldc.tools.importer.values import Dialect

_WAYS_ROUND: dict[type, str] = {
    exp.Update: "make a new table with CREATE TABLE AS, and CASE for the values that change",
    exp.Delete: "make a new table of the rows that stay, with CREATE TABLE AS",
    exp.TruncateTable: "write DROP TABLE, and then its CREATE TABLE",
    exp.Merge: "make a new table with CREATE TABLE AS and a FULL JOIN",
    exp.Pivot: "group the rows, with an aggregate and a FILTER for each column",
    exp.Alter: "make a new table with CREATE TABLE AS",
}
_SUPPORTED = "a script may have queries, CREATE TABLE, CREATE VIEW, INSERT, COPY TO, DROP, USE and SET"


class Script:
    def __init__(self, warehouse: Warehouse, dialect: Dialect, variables: Mapping[str, str]) -> None:
        self.dialect = dialect
        self.catalog = Catalog(warehouse, dialect)
        self.settings = Settings(dialect.name in ("hive", "spark"), variables)
        # All that stand for a table or view.
        self.named: list[Relation] = []
        self.notes: list[str] = []
        # Those of its queries and COPY statements.
        self.outputs: list[Output] = []
        self._copied: set[str] = set()

    def run(self, node: exp.Expr, text: str, comments: tuple[str, ...]) -> None:
        match node:
            case exp.Select() if into := node.args.get("into"):
                query = node.copy()
                query.set("into", None)
                self.create(into.this, Declaration(is_temporary=bool(into.args.get("temporary"))), query, comments)
            case exp.Query() | exp.Values():
                write = query_output(self.query(node), comments)
                self.outputs.append(Output(write, node, len(self.catalog.history), text))
            case exp.Create(kind="TABLE" | "VIEW"):
                self._create(node, comments)
            case exp.Cache():
                if node.expression:
                    self.create(node.this, Declaration(is_temporary=True), node.expression, comments)
            case exp.Insert():
                self._insert(node, self.rows(_query_of(node)), comments)
            case exp.MultitableInserts():
                self._insert_several(node, comments)
            case exp.Copy():
                self._copy(node, comments)
            case exp.Drop(kind="TABLE" | "VIEW"):
                refuse_other_parts(node, "tables", "kind", "exists", "purge", "materialized", "restrict", "cascade")
                for table in node.args["tables"]:
                    self._drop(self.catalog.name_of(table))
            case exp.Use():
                self.catalog.schema = self.catalog.schema_named(node.this.name)
                self.catalog.history.append(history.Used(self.catalog.schema))
            case _:
                raise Refusal(node, "this kind of statement is not supported", _WAYS_ROUND.get(type(node), _SUPPORTED))

    def query(self, node: exp.Expr) -> Query:
        for table in node.find_all(exp.Table):
            if not (file := file_read(table, self.dialect)):
                continue
            if PurePosixPath(file.path).name in self._copied:
                raise Refusal(table, "the script itself writes this file", "keep its rows in a temporary table")
            if table.name and not table.alias:
                table.set("alias", exp.TableAlias(this=exp.to_identifier(file.stem, quoted=True)))
        return translate_query(node.copy(), self.catalog, self.dialect)

    def rows(self, node: exp.Expr) -> Relation:
        return limited(self.query(node))

    def _name(self, title: str, rows: Relation, comments: tuple[str, ...]) -> Relation:
        self.named.append(Named((rows,), rows.columns, title, comments=comments))
        return self.named[-1]

    def _drop(self, name: TableName) -> None:
        self.catalog.tables[name] = None
        self.catalog.history.append(history.Dropped(name))

    # CREATE

    def _create(self, node: exp.Create, comments: tuple[str, ...]) -> None:
        refuse_other_parts(node, "this", "kind", "replace", "exists", "expression", "properties", "with_")
        target, declaration = _target_of(node), declaration_of(node, self.dialect)
        name = self.catalog.name_of(target, is_temporary=declaration.is_temporary)
        old = self.catalog.tables.get(name)
        if old and (old.is_created or old.rows) and not node.args.get("replace"):
            if node.args.get("exists"):
                return
            raise Refusal(target, f"`{name}` exists already", "drop it first, or write CREATE OR REPLACE")
        if node.expression:
            is_view = node.kind == "VIEW" and not declaration.is_materialized
            self.create(target, declaration, _query_of(node), comments, is_view=is_view)
            return
        if not all(column.type for column in declaration.columns) or not (declaration.columns or declaration.format):
            raise Refusal(target, f"`{name}` needs columns with types, or a query")
        is_fresh = not declaration.is_external and bool(name in self.catalog.tables or node.args.get("replace"))
        self.catalog.tables[name] = CatalogEntry(declaration, is_created=True, is_fresh=is_fresh)
        self.catalog.history.append(history.Declared(name, declaration.columns))

    def create(
        self,
        target: exp.Table,
        declaration: Declaration,
        query: exp.Expr,
        comments: tuple[str, ...],
        *,
        is_view: bool = False,
    ) -> CatalogEntry:
        """Makes a table or view from a query."""
        name, schema = self.catalog.name_of(target, is_temporary=declaration.is_temporary), self.catalog.schema
        table = CatalogEntry(declaration, is_created=True, is_fresh=True, is_written=True)

        def translate() -> Relation:
            current, self.catalog.schema = self.catalog.schema, schema
            try:
                result = self.query(query)
            finally:
                self.catalog.schema = current
            rows = self._name(target.name, self._as_declared(target, limited(result), declaration), comments)
            if columns_in(*(key.value for key in result.order)).keys() <= set(result.columns):
                stored = dict(zip(map(reference, result.columns), map(reference, rows.columns), strict=True))
                self.catalog.orders[rows] = tuple(
                    key._replace(value=substituted(key.value, stored)) for key in result.order
                )
            return rows

        table.view = translate if is_view else None
        rows = table.rows = self.catalog.view_rows(target, table) if is_view else translate()
        self.catalog.tables[name] = table
        self.catalog.history.append(history.Defined(name, query, [column.name for column in rows.columns], is_view))
        return table

    def _as_declared(self, node: exp.Expr, rows: Relation, declaration: Declaration) -> Relation:
        """Under the names in the declaration, which may be fewer than the columns."""
        if any(column.type for column in declaration.columns) or len(declaration.columns) > len(rows.columns):
            raise Refusal(node, "these columns do not fit a query's", "create the table first, and then INSERT")
        names = [column.name for column in declaration.columns]
        names += [column.name for column in rows.columns[len(names) :]]
        if repeated := [name for name in names if [other.lower() for other in names].count(name.lower()) > 1]:
            raise Refusal(node, f"two of its columns are called `{repeated[0]}`", "give one another name with AS")
        partitions = [name.lower() for name in declaration.partitions]
        if partitions and partitions != [name.lower() for name in names[-len(partitions) :]]:
            raise Refusal(node, "the partition columns must be the query's last", "select them last, in their order")
        return inserts.partitioned(algebra.selected(rows, list(map(reference, rows.columns)), names), partitions)

    # INSERT

    def _insert_several(self, node: exp.MultitableInserts, comments: tuple[str, ...]) -> None:
        """Hive's `FROM t INSERT ... INSERT ...`, in which all see `t` as it was."""
        refuse_other_parts(node, "expressions", "source", "with_")
        parts = [part.copy() for part in node.expressions]
        for part in parts:
            if not isinstance(part, exp.Insert) or not isinstance(part.expression, exp.Select):
                raise Refusal(node, "this kind of INSERT is not supported", "write a statement for each table")
            source = node.args["source"].copy()
            part.expression.set("joins", source.args.pop("joins", None))
            part.expression.set("laterals", source.args.pop("laterals", None) or part.expression.args.get("laterals"))
            part.expression.set("from_", exp.From(this=source))
            part.set("with_", node.args.get("with_") and node.args["with_"].copy())
        for part, rows in [(part, self.rows(_query_of(part))) for part in parts]:
            self._insert(part, rows, comments if part is parts[0] else ())

    def _insert(self, node: exp.Insert, rows: Relation, comments: tuple[str, ...]) -> None:
        refuse_other_parts(node, "this", "expression", "overwrite", "by_name", "with_")
        target = _target_of(node)
        name, spec = self.catalog.name_of(target), inserts.partition_spec(target)
        table = self.catalog.tables.setdefault(name, CatalogEntry())
        if table is None or table.view:
            raise Refusal(target, f"`{name}` is a view, or has been dropped", "create a table of that name first")
        old = table.rows if table.is_fresh else self.catalog.rows_so_far(target, name, table)
        known = [column for column in table.declaration.columns if column.type] or _columns_of(old)
        columns = known or self._assumed_columns(node, name, rows, spec)
        table.declaration.partitions = partitions = table.declaration.partitions or list(spec)
        static = {column: value for column, value in spec.items() if value}
        filled, constants = inserts.filled_columns(node, rows, columns, spec)
        new = inserts.new_rows(target, rows, filled, constants, columns, self.dialect)
        new = inserts.partitioned(new, [name for name in partitions if name.lower() not in static])
        if not known:
            self.catalog.history.append(history.Declared(name, _columns_of(new)))
        replaced_by = self._replaced_by(table, partitions, static) if node.args.get("overwrite") else None
        if old and replaced_by != []:
            if table.has_files and not table.is_written:
                self.notes.append(f"`{name}` starts with the rows of its files, which are left as they are")
            if replaced_by and static.keys() >= set(replaced_by):
                old = inserts.without_partitions(old, static, columns, self.dialect)
            elif replaced_by:
                old = inserts.without_partitions_of(old, new, replaced_by)
            new = algebra.combined("union", old, new)
        table.rows, table.is_written, table.is_read = self._name(target.name, new, comments), True, False
        table.is_fresh |= replaced_by == []
        self.catalog.history.append(history.Inserted(name, _query_of(node), filled, constants, replaced_by))

    def _replaced_by(self, table: CatalogEntry, partitions: Sequence[str], static: Collection[str]) -> list[str]:
        """Hive replaces the partitions that get rows. Spark by default replaces all that the static values allow."""
        is_dynamic = (
            self.dialect.name == "hive" or table.declaration.is_hive or self.settings.overwrite_mode == "dynamic"
        )
        return [name.lower() for name in partitions] if is_dynamic else list(static)

    def _assumed_columns(
        self, node: exp.Insert, name: TableName, rows: Relation, spec: Mapping[str, exp.Expr | None]
    ) -> list[DeclaredColumn]:
        """For a table that only the metastore knows."""
        if not node.args.get("overwrite"):
            hint = f"add its CREATE TABLE, or name its files with --table {name}=PATH"
            raise Refusal(node.this, f"neither the columns nor the rows of `{name}` are known", hint)
        self.notes.append(f"`{name}` has no CREATE TABLE, so its columns have the names and types of its query's")
        own = rows.columns[: len(rows.columns) - sum(value is None for value in spec.values())]
        columns = [DeclaredColumn(each) for each in (*(column.name for column in own), *spec)]
        if len({column.name.lower() for column in columns}) < len(columns):
            raise Refusal(node.this, f"two columns of `{name}` would have one name", "add its CREATE TABLE")
        return columns

    # COPY

    def _copy(self, node: exp.Copy, comments: tuple[str, ...]) -> None:
        if node.args.get("kind"):
            raise Refusal(node, "COPY FROM is not supported", "remove it, and name the file with --table NAME=PATH")
        if isinstance(node.this, exp.Schema):
            query: exp.Expr = exp.select(*(exp.column(each.copy()) for each in node.this.expressions))
            query.set("from_", exp.From(this=node.this.this.copy()))
        else:
            query = node.this.this if isinstance(node.this, exp.Subquery) else exp.select("*").from_(node.this.copy())
        write = copy_output(node, query_output(self.query(query), comments), self.dialect.name)
        self.outputs.append(Output(write, query, len(self.catalog.history)))
        self._copied.add(PurePosixPath(node.args["files"][0].name).name)


def _target_of(node: exp.Create | exp.Insert) -> exp.Table:
    target = node.this.this if isinstance(node.this, exp.Schema) else node.this
    if not isinstance(target, exp.Table) or not isinstance(target.this, exp.Identifier):
        raise Refusal(node, "only a table can take these rows", "make the query the script's last, or name a table")
    return target


def _query_of(node: exp.Create | exp.Insert) -> exp.Expr:
    """With the WITH that stands before the statement."""
    if not node.expression:
        raise Refusal(node, "this statement needs a query or VALUES")
    query: exp.Expr = node.expression
    if ctes := node.args.get("with_"):
        query = exp.select("*").from_(exp.Subquery(this=query.copy())) if query.args.get("with_") else query.copy()
        query.set("with_", ctes.copy())
    return query


def _columns_of(rows: Relation | None) -> list[DeclaredColumn]:
    return [DeclaredColumn(column.name, column.type) for column in rows.columns] if rows else []
