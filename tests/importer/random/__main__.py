"""Compares many random queries with their engine: python -m tests.importer.random DIALECT FIRST_SEED SEEDS"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.databases.server import postgres_server
from tests.importer.random.engines import DuckDb, Postgres, Spark
from tests.importer.random.trials import Trials
from tests.spark.session import spark_session


def main(dialect, first, count):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        engines = {
            "duckdb": DuckDb,
            "postgres": lambda: Postgres(stack.enter_context(postgres_server("fsync=off"))),
            "spark": lambda: Spark(stack.enter_context(spark_session(folder / "spark"))),
        }
        trials = Trials(engines[dialect](), folder).run(range(int(first), int(first) + int(count)))
    for outcome, notes in trials.notes.items():
        for note in sorted(notes, key=len):
            print(f"{outcome}: {note}")
    print(", ".join(f"{number:,} {outcome}" for outcome, number in trials.counts.most_common()))
    return int(trials.counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
