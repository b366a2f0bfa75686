"""Every built-in gives the same value on Spark as in Python, and fails on the same rows.

A query costs far more than a row here, so many calls share one query, each over its own columns.
"""

import random
from itertools import cycle, islice

import pyarrow
import pyarrow.parquet
import pytest

from foldc.plan.expressions import Column, Ref, columns_in, substitute
from foldc.runtime.arrow.types import arrow_type
from tests.values.engines import APPROXIMATE, FAILS, THOROUGH, in_python, same, sql_of
from tests.values.samples import BUILTINS, calls_of, rows_for

BATCHES = 60 if THOROUGH else 6


class Case:
    def __init__(self, number, name, call):
        columns = [Column(old.id, f"case{number}_{old.name}", old.type) for old in columns_in(call)]
        self.call = substitute(call, dict(zip(columns, map(Ref, columns), strict=True)))
        self.name, self.columns, self.sql = name, columns, sql_of(self.call, "spark")
        rows = rows_for(name, columns, 800 if THOROUGH else 200)
        results = [(row, in_python(self.call, dict(zip(columns, row, strict=True)))) for row in rows]
        self.good = [(row, value) for row, value in results if value is not FAILS]
        self.bad = [row for row, value in results if value is FAILS]


@pytest.fixture(scope="module")
def calls():
    rng, found = random.Random(0), []
    for name in BUILTINS:
        each = calls_of(name, literals_per_column=6 if THOROUGH else 1)
        found += [(name, call) for call in (each if THOROUGH else rng.sample(each, min(len(each), 7)))]
    return found


def load(spark, path, cases, rows_of):
    """Each case's rows in its own columns, repeated to one length. A null could make a call fail."""
    length = max(len(rows_of(case)) for case in cases)
    arrays = {"id": pyarrow.array(range(length), pyarrow.int64())}
    for case in cases:
        for place, column in enumerate(case.columns):
            values = [row[place] if row else None for row in islice(cycle(rows_of(case) or [None]), length)]
            arrays[column.name] = pyarrow.array(values, arrow_type(column.type))
    pyarrow.parquet.write_table(pyarrow.table(arrays), path)
    return spark.read.parquet(str(path))


def faults_in(given, cases):
    from pyspark.errors import PySparkException

    try:
        result = given.selectExpr(*(f"{case.sql} AS result{place}" for place, case in enumerate(cases))).toArrow()
    except PySparkException as error:
        if len(cases) == 1:
            yield f"{cases[0].sql} fails: {str(error)[:200]}"
        else:
            yield from faults_in(given, cases[: len(cases) // 2])
            yield from faults_in(given, cases[len(cases) // 2 :])
        return
    for case, column in zip(cases, result.columns, strict=True):
        if not pyarrow.types.is_nested(column.type) and column.type != arrow_type(case.call.type):
            yield f"{case.sql} is {column.type}, not {case.call.type}"
        for (row, expected), value in zip(case.good, column.to_pylist(), strict=False):
            if not same(value, expected, case.name in APPROXIMATE):
                yield f"{case.sql} on {row} gives {value!r}, not {expected!r}"
                break


@pytest.mark.parametrize("batch", range(BATCHES))
def test_values(spark, tmp_path, calls, batch):
    cases = [Case(number, name, call) for number, (name, call) in enumerate(calls[batch::BATCHES])]
    given = load(spark, tmp_path / "given.parquet", cases, lambda case: [row for row, _ in case.good])
    faults = [" ".join(fault.split()) for fault in faults_in(given, cases)]
    assert not faults, "\n".join(faults)


def test_failures(spark, tmp_path, calls):
    from pyspark.errors import ArithmeticException, SparkRuntimeException

    rng = random.Random(0)
    cases = [Case(number, name, call) for number, (name, call) in enumerate(calls) if call.function.can_fail]
    cases = [case for case in cases if case.bad]
    if not THOROUGH:
        cases = list({(case.call.function.name, case.call.function.python): case for case in cases}.values())
    for case in cases:
        case.bad = rng.sample(case.bad, min(len(case.bad), 3 if THOROUGH else 1))
    given, faults = load(spark, tmp_path / "given.parquet", cases, lambda case: case.bad), []
    for case in cases:
        for place, row in enumerate(case.bad):
            try:
                value = given.where(f"id = {place}").selectExpr(f"CAST({case.sql} AS STRING)").collect()
            except (ArithmeticException, SparkRuntimeException):
                continue
            faults.append(f"{' '.join(case.sql.split())} on {row} gives {value[0][0]} and does not fail")
    assert not faults, "\n".join(faults)
