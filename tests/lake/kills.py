"""Kills a run that replaces some bins of a Parquet lake, at spread moments, and checks what foldc then reads.

python -m tests.lake.kills --count 100 [--store]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pyarrow.parquet

import foldc
from tests.lake.folders import listed
from tests.lake.stores import LocalPlace, StorePlace, environment_for, s3_server

DAYS, ROWS_A_DAY = 30, 100
PIPELINE = """
param lake: path
param version: int
param since: int
read csv("in.csv") { day: int } -> map { filter day >= since; set run = version }
  -> write parquet("{lake}/o", replace = "bins") bin by day
"""


def versions_in(place):
    """The number of rows for each day and the run that wrote them."""
    found = Counter()
    for file in listed(place):
        with file.open() as stream:
            runs = pyarrow.parquet.ParquetFile(stream).read(use_threads=False)["run"].to_pylist()
        found.update((int(dict(file.partitions)["day"]), run) for run in runs)
    return found


def kill_runs(folder, place, count, seed=1):
    """Gives how often the lake was found old, and how often new."""
    (folder / "in.csv").write_text("day\n" + "".join(f"{day}\n" * ROWS_A_DAY for day in range(DAYS)))
    foldc.loads(PIPELINE, path=folder / "p.fold").compile(output=folder / "p_job.py")

    def start(version, since):
        settings = [f"--set=lake={place.path}", f"--set=version={version}", f"--set=since={since}"]
        command = [sys.executable, folder / "p_job.py", "--quiet", *settings]
        return subprocess.Popen(command, env={**os.environ, "TMPDIR": str(folder)})

    started = time.monotonic()
    assert start(0, 0).wait() == 0
    seconds, chance, outcomes, old = time.monotonic() - started, random.Random(seed), Counter(), versions_in(place)
    while outcomes["old"] + outcomes["new"] < count:
        version = outcomes.total() + 1
        since = chance.randrange(DAYS - 1)
        new = {(day, version if day >= since else run): rows for (day, run), rows in old.items()}
        with start(version, since) as run:
            time.sleep(seconds * chance.uniform(0.6, 1.1))
            run.kill()
        found = versions_in(place)
        assert found in (old, new), f"a mix after kill {version}"
        outcomes["not killed" if run.returncode == 0 else "old" if found == old else "new"] += 1
        # Keeps the kills around the moment of publishing, however busy the machine is.
        seconds *= 1.05 if found == old else 0.93
        old = found
    assert start(0, DAYS - 1).wait() == 0
    assert len(place.files()) == len(listed(place)) + 1, "a killed run's files outlived the next run"
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--store", action="store_true", help="on an S3 server on loopback, in place of the disk")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        place = LocalPlace(folder / "lake")
        if arguments.store:
            port = stack.enter_context(s3_server(folder))
            os.environ.update(environment_for(port))
            place = StorePlace(port, "kills")
        print(dict(kill_runs(folder, place, arguments.count)))
