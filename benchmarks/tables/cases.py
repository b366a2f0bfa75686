"""What the cases share: their form, their rows, and how they are timed."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks.data import MACROS
from benchmarks.timing import Timing, compiled, timed

COLUMNS = "{ id: int, customer: text, status: text, amount: decimal(12, 2), changed: timestamp }"


class Result(NamedTuple):
    title: str
    foldc: Timing
    # The same work without foldc, or without the table.
    other: Timing


# Takes an empty folder, the number of rows in a table, and the number of runs.
Case = Callable[[Path, int, int], list[Result]]


def write_orders(file: Path, rows: int, step: int = 1) -> Path:
    """Orders whose ids are `step` apart. Each step gives other values."""
    query = f"""SELECT i * {step} AS id, 'customer ' || skewed(i + {step}, 0, 100000) AS customer,
        one_of(i, 1, ['new', 'paid', 'sent', 'done']) AS status,
        (evenly(i, 2, 100000) / 100)::DECIMAL(12, 2) AS amount,
        TIMESTAMP '2026-01-01' + to_seconds(evenly(i, 3, 30000000)) AS changed FROM range({rows}) t(i)"""
    with duckdb.connect() as db:
        db.execute(MACROS)
        db.execute(f"COPY ({query}) TO ? (FORMAT parquet)", [str(file)])
    return file


def job(folder: Path, name: str, pipeline: str) -> list[str]:
    """The command that runs this text, compiled."""
    (folder / f"{name}.fold").write_text(pipeline)
    return compiled(folder / f"{name}.fold", folder / f"{name}_job.py")


def script(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.tables.{module}", *map(str, arguments)]


def compare(
    title: str, foldc: list[str], other: list[str], runs: int, reset: Callable[[], object], digest: Callable[[], object]
) -> Result:
    """The best of several runs of each command, taken in turns. Each follows `reset`, and must give one `digest`."""
    timings: tuple[list[Timing], list[Timing]] = ([], [])
    digests = set()
    for _ in range(runs):
        for command, found in zip((foldc, other), timings, strict=True):
            reset()
            found.append(timed(command))
            digests.add(digest())
    if len(digests) > 1:
        raise SystemExit(f"{title}: the two gave other rows")
    return Result(title, *map(min, timings))
