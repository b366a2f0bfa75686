"""Aggregates and window functions: stated values in Python, and the same values on each engine."""

import math
import random
from decimal import Decimal

import pytest
from sqlglot import exp

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.ordering import sort_key
from foldc.model.errors import JobError
from foldc.model.types import BOOL, FLOAT, INT, INT_MAX, INT_MIN, TEXT, decimal_type, list_type
from foldc.plan.calls import evaluate_aggregate, evaluate_window
from foldc.plan.expressions import Column, Ref, SortKey
from foldc.plan.operations import Mismatch, aggregate_type
from foldc.plan.steps import RANKS, Aggregate, Origin
from foldc.source import Span
from foldc.targets.sql.values import aggregate_sql, order_sql, to_sql
from tests.values.engines import arrow_table, same
from tests.values.samples import NESTED, RECORD, SCALARS, values_of

NAN, INF, MONEY = math.nan, math.inf, decimal_type(10, 2)
TYPES = [*SCALARS.values(), MONEY, decimal_type(2, 2), decimal_type(38, 10), *NESTED[3:]]
COLUMNS = [Column(number, f"c{number}", type) for number, type in enumerate(TYPES)]
GROUP = Column(-1, "g", INT)


def aggregate_of(name, column, order=(), result=None):
    result = Column(-2, "result", result or aggregate_type(name, column and column.type))
    origin, constants = Origin("totals", Span("p.fold", 3, 1, 3, 2)), {"quantile": (0.75,), "ntile": (4,)}.get(name, ())
    return Aggregate(origin, result, name, column and Ref(column), order, constants)


def sql_of(aggregate, dialect, window=None):
    order = [
        part
        for key in aggregate.order
        for part in order_sql(exp.column(key.value.column.name), key.value.type, key.descending, dialect)
    ]
    argument = aggregate.argument and exp.column(aggregate.argument.column.name)
    over = [lambda raw: exp.Window(this=raw, alias=exp.to_identifier(window))] if window else []
    return to_sql(aggregate_sql(aggregate, argument, order, dialect, *over), dialect)


STATED = [
    ("count", INT, [1, None, 1], 2),
    ("count", INT, [], 0),
    ("count_if", BOOL, [True, None, False, True], 2),
    ("count_if", BOOL, [], 0),
    ("count_distinct", FLOAT, [0.0, -0.0, NAN, float("nan"), None], 2),
    ("sum", INT, [INT_MAX, INT_MAX, INT_MIN, None], INT_MAX - 1),
    ("sum", INT, [None], None),
    ("sum", MONEY, [Decimal("0.10"), Decimal("0.20")], Decimal("0.30")),
    ("sum", FLOAT, [1e308, 1e308, -INF], -INF),
    ("sum", FLOAT, [INF, -INF], NAN),
    ("min", TEXT, ["😀", "\uffff", None], "\uffff"),
    ("max", FLOAT, [INF, NAN, 1.0], NAN),
    ("max", list_type(INT), [[1, 2], [1, None], [1], None], [1, None]),
    ("mean", INT, [INT_MAX, INT_MAX], 2.0**63),
    ("mean", INT, [], None),
    ("median", MONEY, [Decimal("0.25"), Decimal("0.50")], 0.375),
    ("median", INT, [5, None, 1, 2], 2.0),
    ("quantile", INT, [100, None, 300], 250.0),
    ("quantile", MONEY, [Decimal("0.10"), Decimal("0.20"), Decimal("0.70")], 0.45),
    ("stddev", INT, [1, 3, 5], 2.0),
    ("stddev", INT, [1], None),
    ("stddev", FLOAT, [1.0, INF], NAN),
    ("variance", INT, [1, 3, None, 5], 4.0),
    ("sum distinct", INT, [INT_MAX, INT_MAX, None, -1], INT_MAX - 1),
    ("sum distinct", FLOAT, [1e308, 1e308], 1e308),
    ("mean distinct", FLOAT, [0.0, -0.0, 3.0, 3.0], 1.5),
    ("collect", INT, [3, None, 1], [1, 3]),
    ("collect", INT, [], []),
]


@pytest.mark.parametrize(("name", "type", "values", "expected"), STATED)
def test_stated_value(name, type, values, expected):
    assert same(evaluate_aggregate(aggregate_of(name, Column(0, "x", type)), values), expected)


def test_stated_values_on_engine(engine):
    columns = [Column(number, f"x{number}", type) for number, (_, type, _, _) in enumerate(STATED)]
    rows = [[values[row] if row < len(values) else None for _, _, values, _ in STATED] for row in range(5)]
    sql = (sql_of(aggregate_of(case[0], column), engine.dialect) for case, column in zip(STATED, columns, strict=True))
    query = "SELECT " + ", ".join(f"{each} AS r{number}" for number, each in enumerate(sql)) + " FROM given"
    given = arrow_table(columns, rows)
    (results,) = engine.query(query, given)
    assert [case for case, result in zip(STATED, results, strict=True) if not same(result, case[3])] == []
    over_nothing = {"count": 0, "count_if": 0, "count_distinct": 0, "collect": []}
    assert engine.query(query + " WHERE id < 0", given) == [tuple(over_nothing.get(name) for name, *_ in STATED)]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("previous", [1, None, 3], [None, 1, None]),
        ("next", [1, None, 3], [None, 3, None]),
        ("percent_rank", [[5], [5], [7]], [0, 0, 1]),
        ("cume_dist", [[5], [5], [7], [8]], [0.5, 0.5, 0.75, 1]),
        ("ntile", [0] * 6, [1, 1, 2, 2, 3, 4]),
        ("row_number", [0, 0], [1, 2]),
        ("rank", [[5], [5], [NAN], [float("nan")], [None]], [1, 1, 3, 3, 5]),
        ("dense_rank", [[5], [5], [7]], [1, 1, 2]),
        ("fill_forward", [None, 1, None, 3], [None, 1, 1, 3]),
        ("max", [1, 2], [2, 2]),
    ],
)
def test_stated_window_values(name, values, expected):
    argument = None if name in ("row_number", "ntile", *RANKS) else Column(0, "x", INT)
    assert evaluate_window(aggregate_of(name, argument), values) == expected


def test_a_total_that_does_not_fit_fails(engine):
    columns = [Column(0, "i", INT), Column(1, "f", FLOAT), Column(2, "d", decimal_type(38, 0))]
    rows = [(INT_MAX, 1e308, Decimal("9" * 38)), (1, 1e308, Decimal(1)), (0, 0.0, None)]
    given = arrow_table(columns, rows)
    for name, column in [*(("sum", column) for column in columns), ("mean", columns[1]), ("stddev", columns[1])]:
        aggregate = aggregate_of(name, column)
        with pytest.raises(JobError, match="overflow"):
            evaluate_aggregate(aggregate, [row[column.id] for row in rows])
        with pytest.raises(engine.failure):
            engine.query(f"SELECT {sql_of(aggregate, engine.dialect)} FROM given", given)


def test_a_partial_sum_of_ints_may_be_wider_than_an_int(engine):
    column = Column(0, "x", INT)
    aggregate = aggregate_of("sum", column, result=decimal_type(38, 0))
    given = arrow_table([column], [[INT_MIN]] * 3)
    assert same(evaluate_aggregate(aggregate, [INT_MIN] * 3), Decimal(3 * INT_MIN))
    assert engine.query(f"SELECT {sql_of(aggregate, engine.dialect)} FROM given", given) == [(3 * INT_MIN,)]


def _random_groups():
    """Groups of rows, whose numbers add up without overflow and in any order to the same total."""
    rng = random.Random(7)
    pools = [values_of(type) for type in TYPES]
    pools[TYPES.index(INT)] = [None, 0, 1, -7, 2**40 + 1, -(2**53) - 1]
    pools[TYPES.index(FLOAT)] = [None, 0.0, -0.0, 0.5, -2.25, 1024.0] * 2 + [NAN, INF, -INF]
    pools[TYPES.index(decimal_type(38, 10))] = [None, Decimal("1e-10"), Decimal("-12345678901234567890.1234567891")]
    return [[[rng.choice(pool) for pool in pools] for _ in range(rng.randint(1, 6))] for _ in range(60)]


def _all_aggregates(in_window):
    for name, definition in AGGREGATORS.items():
        for column in [None, *COLUMNS] if not definition.internal and in_window >= definition.needs_window else ():
            try:
                yield aggregate_of(name, column)
            except Mismatch:
                continue
    floats, records = (COLUMNS[TYPES.index(type)] for type in (FLOAT, RECORD))
    yield aggregate_of("collect", COLUMNS[0], (SortKey(Ref(floats), True), SortKey(Ref(records))))
    yield aggregate_of("collect", records, (SortKey(Ref(COLUMNS[3])),))
    yield aggregate_of("collect", floats, (SortKey(Ref(COLUMNS[-1]), True),))


def _expected(aggregate, rows, evaluate):
    values = [row[aggregate.argument.column.id] if aggregate.argument else place for place, row in enumerate(rows)]
    return evaluate(aggregate, values, [[row[key.value.column.id] for key in aggregate.order] for row in rows])


@pytest.mark.parametrize("in_window", [False, True], ids=["reduce", "window"])
def test_engine_agrees(engine, in_window):
    groups, aggregates = _random_groups(), list(_all_aggregates(in_window))
    given = arrow_table([*COLUMNS, GROUP], [[*row, number] for number, rows in enumerate(groups) for row in rows])

    def window_of(aggregate):
        if aggregate.function == "fill_forward":
            return "running"
        return in_window and ("ordered" if AGGREGATORS[aggregate.function].needs_window else "whole")

    selected = ", ".join(
        f"{sql_of(each, engine.dialect, window_of(each))} AS r{n}" for n, each in enumerate(aggregates)
    )
    windows = (
        "WINDOW whole AS (PARTITION BY g), ordered AS (PARTITION BY g ORDER BY id), "
        "running AS (PARTITION BY g ORDER BY id ROWS UNBOUNDED PRECEDING) ORDER BY id"
    )
    results = engine.query(f"SELECT {selected} FROM given {windows if in_window else 'GROUP BY g ORDER BY g'}", given)
    faults = []
    for aggregate, found in zip(aggregates, zip(*results, strict=True), strict=True):
        if in_window:
            expected = [value for rows in groups for value in _expected(aggregate, rows, evaluate_window)]
        else:
            expected = [_expected(aggregate, rows, evaluate_aggregate) for rows in groups]
        pairs = zip(found, expected, strict=True)
        rounds = aggregate.function in ("stddev", "variance", "quantile")
        wrong = [pair for pair in pairs if not same(*pair, approximate=rounds)]
        faults += [f"{aggregate.function}({aggregate.argument.type}) gives {a!r}, not {b!r}" for a, b in wrong[:1]]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("descending", [False, True])
def test_engine_sorts_as_python_does(engine, descending):
    pools = [values_of(type) for type in TYPES]
    rows = [[pool[row % len(pool)] for pool in pools] for row in range(max(map(len, pools)))]
    keys = (order_sql(exp.column(c.name), c.type, descending, engine.dialect)[0] for c in COLUMNS)
    places = (f"row_number() OVER (ORDER BY {to_sql(key, engine.dialect)}, id) AS r{n}" for n, key in enumerate(keys))
    found = engine.query(f"SELECT {', '.join(places)} FROM given ORDER BY id", arrow_table(COLUMNS, rows))
    for column in COLUMNS:
        expected = sorted(range(len(rows)), key=lambda row, c=column: sort_key(rows[row][c.id], c.type, descending))
        assert [found[row][column.id] for row in expected] == list(range(1, len(rows) + 1)), column.type
