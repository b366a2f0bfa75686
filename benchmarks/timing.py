"""Timing whole processes against each other."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import duckdb

WORKLOADS = Path(__file__).parent / "workloads"
# CSV is compared line by line, so that each program must also spell its values alike.
READERS = {
    ".csv": "read_csv(?, columns = {line: 'TEXT'}, auto_detect = false, header = true, quote = '', delim = chr(1), "
    "hive_partitioning = false)",
    ".parquet": "read_parquet(?, hive_partitioning = false)",
}
# A process's peak memory starts at that of its parent, so a small one launches each command.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print([time.perf_counter() - started, used.ru_maxrss // 1000, used.ru_utime + used.ru_stime])
sys.exit(status != 0)
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: int
    cpu_seconds: float


def timed(command: list[str]) -> Timing:
    run = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *command], capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{run.stderr}")
    return Timing(*json.loads(run.stdout))


def compiled(pipeline: Path, program: Path, *options: str) -> list[str]:
    """The command that runs a pipeline's emitted program."""
    timed([sys.executable, "-m", "foldc", "compile", str(pipeline), "-o", str(program), *options])
    return [sys.executable, str(program)]


def race(commands: dict[str, list[str]], out: Path, runs: int, may_be_empty: bool = False) -> dict[str, Timing]:
    """The best of several runs of each command, taken in turns. All must write the same rows into `out`."""
    timings: dict[str, list[Timing]] = {name: [] for name in commands}
    digests = {}
    for _ in range(runs):
        for name, command in commands.items():
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            timings[name].append(timed(command))
            digests[name] = rows_digest(out, may_be_empty)
            if len(set(digests.values())) > 1:
                raise SystemExit(f"{name} wrote other rows than {next(iter(digests))}")
    return {name: min(found) for name, found in timings.items()}


def rows_digest(out: Path, may_be_empty: bool = False) -> str:
    """The count and a hash of the rows in each file or bin, whatever their order and parts."""
    totals: dict[Path, tuple[int, int]] = {}
    with duckdb.connect() as db:
        for file in (file for file in out.rglob("*") if file.suffix in READERS):
            query = f"SELECT count(), sum(hash(concat_ws(',', *COLUMNS(*)))) FROM {READERS[file.suffix]}"
            rows, hashed = db.execute(query, [str(file)]).fetchall()[0]
            if rows:
                place = (file if file.parent == out else file.parent).relative_to(out)
                before = totals.get(place, (0, 0))
                totals[place] = before[0] + rows, before[1] + hashed
    if not totals and not may_be_empty:
        raise SystemExit(f"no rows were written to {out}")
    return repr(sorted(totals.items()))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
