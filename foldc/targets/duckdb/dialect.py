"""DuckDB's SQL, as far as the shape of a query depends on the engine."""

from sqlglot import exp

from foldc.plan.nodes import Plan
from foldc.runtime.engines.duckdb.session import variable_name
from foldc.targets.sql.layout import query_literal
from foldc.targets.sql.names import function
from foldc.targets.sql.statements import Dialect


def dialect_for(plan: Plan) -> Dialect:
    return Dialect(
        "duckdb",
        param=lambda param: function("getvariable", exp.Literal.string(variable_name(plan.parameters, param.name))),
        query_code=lambda query: query_literal(query, "duckdb"),
        run_type="DuckRun",
        imports=(
            "from foldc.runtime.engines.duckdb.engine import DuckBackend",
            "from foldc.runtime.engines.duckdb.run import DuckRun",
        ),
        explode="unnest",
        list_functions=("list_filter", "list_transform"),
        volatile=lambda: exp.GTE(this=function("current_query_id"), expression=exp.Literal.number(0)),
        row_id=lambda: exp.Window(this=function("row_number")),
        can_choose=True,
        sorts_range_joins=True,
        sorts_in_runs=True,
        calls_by_vector=True,
    )
