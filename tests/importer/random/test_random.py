"""Random queries give the rows that their dialect's own engine does, or are refused; and few are."""

import pytest

from tests.databases.server import POSTGRES, postgres_server
from tests.importer.random.corners import CORNERS
from tests.importer.random.engines import DuckDb, Postgres, Spark
from tests.importer.random.trials import Trials
from tests.needs import need

MOST_NOT_IMPORTED = 0.03
CORNERS_IN_A_QUERY = 9


def assert_sound(engine, folder, count):
    trials = Trials(engine, folder).run(range(count))
    assert not trials.notes["wrong"], "\n".join(trials.notes["wrong"])
    lost = trials.notes["refused"] + trials.notes["failed"]
    assert len(lost) <= count * MOST_NOT_IMPORTED, "\n".join(lost)
    assert trials.counts["agreed"] > count / 2, trials.counts
    corners = CORNERS[engine.dialect]
    for start in range(0, len(corners), CORNERS_IN_A_QUERY):
        items = [f"{each} AS v{index}" for index, each in enumerate(corners[start : start + CORNERS_IN_A_QUERY])]
        outcome, note = trials.trial(f"SELECT {', '.join(items)}", is_ordered=False, compiles=True)
        assert outcome == "agreed", note


def test_duckdb(tmp_path):
    assert_sound(DuckDb(), tmp_path, 240)


def test_postgres(tmp_path):
    need(POSTGRES, modules=["psycopg"])
    with postgres_server("fsync=off") as database:
        assert_sound(Postgres(database), tmp_path, 160)


def test_spark(spark, tmp_path):
    assert_sound(Spark(spark), tmp_path, 60)


@pytest.mark.parametrize(("sql", "other"), [("7 // 2", "7 / 2"), ("1.50", "1.5"), ("NULL", "''"), ("1", "true")])
def test_a_wrong_value_is_noticed(tmp_path, sql, other):
    engine = DuckDb()
    trials = Trials(engine, tmp_path).run([0])
    rows = engine.rows(f"SELECT {other}")
    engine.rows = lambda _: rows
    assert trials.trial(f"SELECT {sql} AS v", is_ordered=False, compiles=False)[0] == "wrong"
