"""Printing a statement's SQL for people: a clause to a line, and a column to a line only where they are long."""

from collections.abc import Iterator

from sqlglot import exp

from foldc.targets.python_text import text_block
from foldc.targets.sql.values import to_sql

_WIDTH = 116
_STEP = "    "


def query_literal(query: exp.Expression, dialect: str) -> str:
    """A Python literal that holds the query, for an argument of a call in a job's function."""
    return text_block("\n" + "".join(f"{line}\n" for line in _lines(query, dialect, _STEP * 2)) + _STEP)


def _lines(query: exp.Expression, dialect: str, indent: str) -> Iterator[str]:
    def sql(part: exp.Expression) -> str:
        return to_sql(part, dialect).strip()

    if not isinstance(query, exp.Query):
        yield indent + sql(query)
        return
    if isinstance(query, exp.Union):
        yield from _lines(query.this, dialect, indent)
        yield f"{indent}UNION ALL"
        yield from _lines(query.expression, dialect, indent)
        return
    if defined := query.args.get("with_"):
        for index, cte in enumerate(defined.expressions):
            yield f"{indent}{'), ' if index else 'WITH '}{sql(cte.args['alias'])} AS ("
            yield from _lines(cte.this, dialect, indent + _STEP)
        yield f"{indent})"
    hint = query.args.get("hint")
    opening = " ".join([f"{indent}SELECT", *(sql(part) for part in (hint, query.args.get("distinct")) if part)])
    columns = list(map(sql, query.expressions))
    if len(line := f"{opening} {', '.join(columns)}") <= _WIDTH:
        yield line
    else:
        yield opening
        yield ",\n".join(indent + _STEP + column for column in columns)
    clauses = [query.args.get("from_"), *(query.args.get("joins") or ())]
    clauses += [query.args.get(name) for name in ("where", "group", "order", "limit")]
    yield from (indent + sql(clause) for clause in clauses if clause)
