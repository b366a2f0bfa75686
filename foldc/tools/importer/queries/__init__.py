"""Translates SQL's queries into relations. `values` does the same for the scalar expressions in them."""

from sqlglot import exp

from foldc.tools.importer import algebra
from foldc.tools.importer.queries.dispatch import translate
from foldc.tools.importer.queries.estimates import Estimator
from foldc.tools.importer.queries.scopes import Context
from foldc.tools.importer.relations import Query, Relation
from foldc.tools.importer.tables.catalog import Catalog
from foldc.tools.importer.values import Dialect

__all__ = ["limited", "translate_query"]


def translate_query(node: exp.Expr, catalog: Catalog, dialect: Dialect) -> Query:
    return translate(node, Context(catalog, dialect, Estimator(catalog), translate))


def limited(query: Query) -> Relation:
    """The rows and columns of a query, for a use other than an output."""
    rows = algebra.first_rows(query.relation, (), query.order, query.limit, query.offset)
    return algebra.projected(rows, query.columns, query.columns)
