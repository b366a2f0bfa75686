"""Reads what CREATE TABLE and CREATE VIEW declare: columns, partitions and the format of files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from foldc.model.types import Type
from foldc.tools.importer.refusals import Refusal, refuse_other_parts
from foldc.tools.importer.values import Dialect, column_type
from foldc.tools.init.guesses import can_name

# They decide how a table is stored or described, and none of its rows.
_IGNORED_PROPERTIES = (
    exp.SchemaCommentProperty,
    exp.ClusteredByProperty,
    exp.UnloggedProperty,
    exp.GlobalProperty,
    exp.OnCommitProperty,
)
# The rows of a script that succeeds obey them.
_IGNORED_CONSTRAINTS = (
    exp.CommentColumnConstraint,
    exp.NotNullColumnConstraint,
    exp.PrimaryKeyColumnConstraint,
    exp.UniqueColumnConstraint,
    exp.CheckColumnConstraint,
    exp.PrimaryKey,
    exp.ForeignKey,
    exp.Reference,
    exp.Constraint,
)


class DeclaredColumn(NamedTuple):
    name: str
    # None where a query gives it.
    type: Type | None = None
    sql_type: exp.DataType | None = None
    default: exp.Expr | None = None


@dataclass
class Declaration:
    # Those of the partitions are last.
    columns: list[DeclaredColumn] = field(default_factory=list)
    partitions: list[str] = field(default_factory=list)
    # In lower case, as after USING or STORED AS.
    format: str = ""
    # Of its files, under the names that Spark and DuckDB give them.
    options: dict[str, str] = field(default_factory=dict)
    location: str = ""
    is_temporary: bool = False
    is_external: bool = False
    is_materialized: bool = False
    # Whether it has STORED AS or ROW FORMAT.
    is_hive: bool = False


def option_text(node: exp.Expr | None) -> str:
    """An option with no value is true."""
    return "true" if node is None else str(node.this).lower() if isinstance(node, exp.Boolean) else node.name


def declaration_of(create: exp.Create, dialect: Dialect) -> Declaration:
    declaration = Declaration()
    if isinstance(create.this, exp.Schema):
        declaration.columns = list(_columns(create.this.expressions, dialect))
    for each in create.args["properties"].expressions if create.args.get("properties") else ():
        _add_property(declaration, each, dialect)
    if "path" in declaration.options:
        declaration.location = declaration.options.pop("path")
    declaration.is_external |= bool(declaration.location)
    positions = {name: position for position, name in enumerate(declaration.partitions, 1)}
    declaration.columns.sort(key=lambda column: positions.get(column.name, 0))
    return declaration


def _columns(nodes: Iterable[exp.Expr], dialect: Dialect) -> Iterable[DeclaredColumn]:
    for node in nodes:
        if isinstance(node, exp.ColumnDef) and not can_name(node.name):
            raise Refusal(node, "a pipeline cannot declare a column of this name", "give it a plainer one")
        if isinstance(node, exp.Identifier | exp.Column):
            yield DeclaredColumn(node.name)
        elif isinstance(node, exp.ColumnDef):
            default = exp.Anonymous(this="nextval") if node.kind and "SERIAL" in node.kind.this.name else None
            for constraint in node.constraints:
                if isinstance(constraint.kind, exp.DefaultColumnConstraint):
                    default = constraint.kind.this
                elif not isinstance(constraint.kind, _IGNORED_CONSTRAINTS):
                    raise Refusal(node, f"`{constraint.sql()}` is not supported", "declare the column without it")
            yield DeclaredColumn(node.name, column_type(node.kind, dialect) if node.kind else None, node.kind, default)
        elif not isinstance(node, _IGNORED_CONSTRAINTS):
            raise Refusal(node, f"`{node.sql()}` is not supported among columns", "list plain columns and their types")


def _add_property(declaration: Declaration, node: exp.Expr, dialect: Dialect) -> None:
    match node:
        case exp.TemporaryProperty():
            declaration.is_temporary = True
        case exp.ExternalProperty():
            declaration.is_external = True
        case exp.MaterializedProperty():
            declaration.is_materialized = True
        case exp.LocationProperty():
            declaration.location = node.name
        case exp.PartitionedByProperty(this=exp.Schema() | exp.Tuple()):
            spelt = {column.name.lower(): column.name for column in declaration.columns}
            for column in _columns(node.this.expressions, dialect):
                declaration.columns += [column] if column.type else []
                declaration.partitions.append(spelt.get(column.name.lower(), column.name))
        case exp.FileFormatProperty(this=exp.Var() | exp.Literal() | exp.Identifier()):
            declaration.format = node.name.lower()
            declaration.is_hive |= bool(node.args.get("hive_format"))
        case exp.RowFormatDelimitedProperty():
            refuse_other_parts(node, "fields", "lines", "null", "escaped", "collection_items", "map_keys")
            declaration.format, declaration.is_hive = declaration.format or "textfile", True
            for part, option in {"fields": "sep", "null": "nullvalue", "escaped": "escape"}.items():
                if value := node.args.get(part):
                    declaration.options[option] = value.name
        case exp.OptionsProperty():
            declaration.options |= {each.name.lower(): option_text(each.args["value"]) for each in node.expressions}
        case _ if type(node) is exp.Property:
            known = {"skip.header.line.count": "skip", "serialization.null.format": "nullvalue", "field.delim": "sep"}
            if node.name in known or node.name == "skip.footer.line.count":
                declaration.options[known.get(node.name, "footer")] = option_text(node.args["value"])
        case _ if not isinstance(node, _IGNORED_PROPERTIES) or node.args.get("delete"):
            shown = node.sql(dialect.sqlglot)
            raise Refusal(node, f"`{shown}` is not supported", "leave it out; a file's format is found from its data")
