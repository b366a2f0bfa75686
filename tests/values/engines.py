"""Evaluates an expression in Python and in SQL, for comparing the two."""

import math
import os
from decimal import Decimal

import duckdb
import pyarrow
import pyarrow.parquet
from sqlglot import exp

from foldc.model.errors import JobError
from foldc.plan.calls import evaluate
from foldc.plan.expressions import Call, Literal, Ref
from foldc.runtime.arrow.types import arrow_type
from foldc.targets.sql.values import call_sql, literal_sql, to_sql

# Many more literals, rows and failures; it takes some minutes.
THOROUGH = bool(os.environ.get("FOLDC_THOROUGH"))
FAILS = "(fails)"
WHERE = "phase test (t.fold:1)"
# Libraries differ in the last digit of these.
APPROXIMATE = ("ln", "log10", "exp", "pow", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "stddev")


def in_python(expression, row):
    """The value for a row, which maps columns to values, or FAILS."""

    def value(part):
        if isinstance(part, Call):
            return evaluate(part, [value(argument) for argument in part.arguments])
        return row[part.column] if isinstance(part, Ref) else part.value

    try:
        return value(expression)
    except JobError:
        return FAILS


def tree_of(expression, dialect):
    if isinstance(expression, Ref):
        return exp.column(expression.column.name, quoted=True)
    if isinstance(expression, Literal):
        return literal_sql(expression, dialect)
    return call_sql(expression, [tree_of(argument, dialect) for argument in expression.arguments], dialect, WHERE)


def sql_of(expression, dialect):
    return to_sql(tree_of(expression, dialect), dialect)


def arrow_table(columns, rows):
    """The rows, numbered in a column `id`."""
    arrays = {
        column.name: pyarrow.array([row[place] for row in rows], arrow_type(column.type))
        for place, column in enumerate(columns)
    }
    return pyarrow.table({"id": pyarrow.array(range(len(rows)), pyarrow.int64()), **arrays})


def same(left, right, approximate=False):
    """Equal in value and in Python type; decimals in scale too."""
    if type(left) is not type(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict):
        return list(left) == list(right) and same(list(left.values()), list(right.values()))
    if isinstance(left, float):
        close = approximate and math.isclose(left, right, rel_tol=1e-12)
        return left == right or close or (math.isnan(left) and math.isnan(right))
    if isinstance(left, Decimal):
        return left == right and left.as_tuple().exponent == right.as_tuple().exponent
    return left == right


class DuckDb:
    dialect = "duckdb"
    failure = (duckdb.InvalidInputException, duckdb.OutOfRangeException, duckdb.ConversionException)

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})

    def query(self, sql, given):
        """The rows of a query on the Arrow table `given`."""
        self.connection.register("given", given)
        return self.connection.sql(sql).fetchall()


class Spark:
    dialect = "spark"

    def __init__(self, session, folder):
        from pyspark.errors import ArithmeticException, SparkRuntimeException

        self.failure = (ArithmeticException, SparkRuntimeException)
        self.session, self.folder, self.loaded = session, folder, []

    def query(self, sql, given):
        if not self.loaded or self.loaded[-1] is not given:
            # From a file, so that Spark runs its generated code instead of folding the rows while it plans.
            self.loaded.append(given)
            path = self.folder / f"{len(self.loaded)}.parquet"
            pyarrow.parquet.write_table(given, path)
            self.session.read.parquet(str(path)).createOrReplaceTempView("given")
        columns = self.session.sql(sql).toArrow().columns
        return list(zip(*(column.to_pylist() for column in columns), strict=True))
