"""What names stand for inside a query: the columns of its FROM, the CTEs above it, and the queries around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from foldc.model.spelling import nearest_name
from foldc.model.types import NULL
from foldc.plan.expressions import Column
from foldc.tools.importer import algebra
from foldc.tools.importer.queries.estimates import Estimator
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Query, Relation
from foldc.tools.importer.tables.catalog import Catalog
from foldc.tools.importer.terms import Term, columns_in, reference
from foldc.tools.importer.values import Dialect, field_of


@dataclass(frozen=True)
class TranslatedQuery(Query):
    """A query, with what only the query around it needs to know."""

    # The columns that are a bare NULL or another constant, whose type can still give way to another.
    constants: Mapping[Column, Term] = field(default_factory=dict)

    def value_of(self, column: Column) -> Term:
        """A column of bare NULLs has a type only for want of one."""
        term = self.constants.get(column)
        return term if term and term.type == NULL else reference(column)

    def limited(self) -> Relation:
        """Its rows, for a use other than an output."""
        return algebra.first_rows(self.relation, (), self.order, self.limit, self.offset)

    def renamed(self, names: Sequence[str], alias: str = "") -> TranslatedQuery:
        """With new ids, and these names for its first columns."""
        wishes = (*names, *(column.name for column in self.columns[len(names) :]))
        copies = {column: algebra.copy_of(column, name) for column, name in zip(self.columns, wishes, strict=True)}
        columns = tuple(copies.values())
        copies |= {key: algebra.copy_of(key) for key in self.sort_columns() if key not in copies}
        order = tuple(key._replace(value=algebra.with_columns(key.value, copies)) for key in self.order)
        constants = {copies[column]: term for column, term in self.constants.items()}
        relation = algebra.projected(self.limited(), copies, copies.values(), alias)
        return TranslatedQuery(relation, columns, order, constants=constants)

    def named(self, name: str, column_names: Sequence[str]) -> TranslatedQuery:
        result = self.renamed(column_names)
        return replace(result, relation=algebra.named(result.relation, name))

    def sort_columns(self) -> list[Column]:
        return [column for column in columns_in(*(key.value for key in self.order)) if column in self.relation.columns]

    def commented(self, comments: Sequence[str]) -> TranslatedQuery:
        return replace(self, relation=algebra.commented(self.relation, comments))


@dataclass(frozen=True)
class ScopeField:
    """A column as the SQL sees it."""

    name: str
    term: Term
    table: str = ""
    schema: str = ""
    # True of each side's column in a USING, which only a qualified name reaches.
    is_hidden: bool = False


@dataclass(frozen=True)
class Context:
    """All that a query sees from outside itself."""

    catalog: Catalog
    dialect: Dialect
    estimator: Estimator
    translator: Callable[[exp.Expr, Context], TranslatedQuery]
    # By name. Each is translated when it is first used.
    ctes: Mapping[str, Callable[[], TranslatedQuery]] = field(default_factory=dict)
    outer: Callable[[exp.Column], Term | None] = lambda node: None

    def translate(self, node: exp.Expr) -> TranslatedQuery:
        return self.translator(node, self)

    @property
    def is_postgres(self) -> bool:
        return self.dialect.name == "postgres"

    @property
    def is_duckdb(self) -> bool:
        return self.dialect.name == "duckdb"

    @property
    def is_hive_or_spark(self) -> bool:
        return self.dialect.name in ("hive", "spark")

    def name(self, identifier: exp.Expr) -> str:
        """What an identifier calls the thing that it defines."""
        return identifier.name.lower() if self.is_postgres and not identifier.args.get("quoted") else identifier.name

    def key(self, identifier: exp.Expr) -> str:
        """A text that all the spellings of a name share."""
        return self.name(identifier) if self.is_postgres else identifier.name.lower()

    def column_names(self, node: exp.Expr, most: int) -> list[str]:
        """Those in an alias such as `t(a, b)`."""
        alias = node.args.get("alias")
        columns = alias.columns if alias else []
        if len(columns) > most or not all(isinstance(column, exp.Identifier) for column in columns):
            raise Refusal(alias or node, f"this must be a list of no more than {most} names")
        return [self.name(column) for column in columns]

    def called(self, identifier: exp.Expr, fields: Iterable[ScopeField]) -> list[ScopeField]:
        """The fields of this name. A file's header has no quotes, so even in PostgreSQL case only breaks ties."""
        found = [each for each in fields if each.name.lower() == identifier.name.lower()]
        exact = [each for each in found if each.name == self.name(identifier)]
        return exact if exact and self.is_postgres else found

    def qualified(self, qualifiers: Sequence[exp.Expr], fields: Iterable[ScopeField]) -> list[ScopeField]:
        """The fields that `schema.table.*`, `table.*` or `*` stands for."""
        if not qualifiers:
            return [each for each in fields if not each.is_hidden]
        *schemas, table = map(self.key, qualifiers)
        return [each for each in fields if each.table == table and (not schemas or each.schema in ("", schemas[-1]))]

    def find(self, node: exp.Column, fields: Sequence[ScopeField]) -> Term | None:
        """The value of a name such as `a`, `t.a` or `t.a.field`."""
        names = node.parts
        for index in reversed(range(len(names))):
            found = self.called(names[index], self.qualified(names[:index], fields))
            if len({each.term for each in found}) > 1:
                raise Refusal(node, f"`{names[index].name}` could be more than one column", "put its table before it")
            if found:
                term = found[0].term
                for name in names[index + 1 :]:
                    if term.type.kind != "record":
                        return None
                    term = field_of(node, term, name.name)
                return term
        return None


def unknown_column(node: exp.Expr, fields: Sequence[ScopeField]) -> Refusal:
    near = nearest_name(node.name, [each.name for each in fields])
    name = ".".join(part.name for part in node.parts) if isinstance(node, exp.Column) else node.name
    hint = f"did you mean `{near}`?" if near and near != node.name else None
    return Refusal(node, f"there is no column named `{name}`", hint)
