"""Spares DuckDB the copy of its rows that a `median` or `quantile` needs only if they may not fit in memory."""

from collections.abc import Container, Iterator

from sqlglot import exp

from foldc.targets.sql.names import function, table
from foldc.targets.sql.query import cte, with_ctes
from foldc.targets.sql.statements import End, Otherwise, Statement, Store, When

# More than such an aggregate holds for a row, even if each row has a key of its own.
_MOST_BYTES_FOR_A_ROW = 400


def with_direct_reduces(statements: list[Statement], counted: Container[str]) -> Iterator[Statement]:
    """`counted` are the inputs whose rows can be counted without reading them."""
    place = 0
    while place < len(statements):
        match statements[place : place + 2]:
            case [Store(name, query) as rows, Store(_, exp.Select() as grouping, portions) as groups] if (
                portions
                and portions.rows == name
                and portions.holds_numbers
                and (source := _only_table(query)) in counted
            ):
                room = function(
                    "parse_formatted_bytes", function("current_setting", exp.Literal.string("memory_limit"))
                )
                most = exp.Count(this=exp.Star()) * (_MOST_BYTES_FOR_A_ROW * portions.aggregates)
                direct = Store(groups.name, with_ctes([cte(name, query.copy())], grouping.copy()))
                yield from (
                    When(exp.select(most < room).from_(table(source))),
                    direct,
                    Otherwise(),
                    rows,
                    groups,
                    End(),
                )
                place += 2
            case _:
                yield statements[place]
                place += 1


def _only_table(query: exp.Expression) -> str:
    """The table that a query takes its rows from, if it can only drop some of them."""
    tables = {each.name for each in query.find_all(exp.Table)} - {each.alias for each in query.find_all(exp.CTE)}
    may_grow = query.find(exp.Join, exp.Union) or any(each.name == "unnest" for each in query.find_all(exp.Anonymous))
    return tables.pop() if len(tables) == 1 and not may_grow else ""
