"""Kills runs that write a table, and races pairs of them. No row may be lost or doubled.

python -m tests.tables.faults [KIND ...] --kills 100 --races 20 [--store]
"""

import argparse
import multiprocessing
import os
import random
import runpy
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count, cycle, islice, permutations
from pathlib import Path
from typing import NamedTuple

import foldc
from tests.lake.stores import BUCKET, environment_for, s3_server
from tests.tables.kinds import KINDS

IDS, IDS_A_DAY = 600, 100
# The options of each kind of write, and what follows them. `update` reads the table that it replaces.
MODES = {
    "append": (["append = true"], ""),
    "all": (['replace = "all"'], ""),
    "bins": (['replace = "bins"'], "bin by day"),
    "merge": ([], "merge on id delete when id % 7 == run % 7"),
    "update": (['replace = "all"'], ""),
}
NEW_ROWS = """
param name: text
param number: int
param low: int
param high: int
fresh = read csv("in.csv") { id: int, day: int } -> map { filter id >= low and id < high; set run = number }
"""
# What a run that has lost a race says.
CONFLICT = "another run"


class Write(NamedTuple):
    mode: str
    number: int
    low: int
    high: int

    def applied_to(self, old):
        """The sorted rows after it. None stands for no table."""
        new = [(id, id // IDS_A_DAY, self.number) for id in range(self.low, self.high)]
        kept = old or []
        if self.mode == "all":
            kept = []
        elif self.mode == "bins":
            days = {day for _, day, _ in new}
            kept = [row for row in kept if row[1] not in days]
        elif self.mode == "merge":
            kept = [row for row in kept if not self.low <= row[0] < self.high]
            new = [row for row in new if row[0] % 7 != self.number % 7]
        return sorted(kept + new)


def _pipeline(tables, mode):
    options, clause = MODES[mode]
    rows = "fresh"
    if mode == "update":
        old = tables.call("{name}", 'missing = "empty"')
        rows = f"old = read {old} {{ id: int, day: int, run: int }}\nold -> union fresh"
    return f"{NEW_ROWS}{rows} -> write {tables.call('{name}', *options)} {clause}\n"


def _die_after_commit(steps):
    """Kills this process so many calls and returns after a table's commit. No clock could hit that short time."""
    left = None

    def watch(frame, event, _):
        nonlocal left
        if left is None:
            if event == "return" and frame.f_code.co_qualname in ("LakeSink.commit", "DatabaseSink.commit"):
                left = steps
        elif (left := left - 1) <= 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def _run_job(arguments, environment, reload_settings, messages, steps_to_live):
    os.environ.clear()
    os.environ.update(environment)
    reload_settings()
    os.dup2(os.open(messages, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    sys.argv = arguments
    if steps_to_live:
        _die_after_commit(steps_to_live)
    runpy.run_path(arguments[0], run_name="__main__")


class Trials:
    """Runs compiled jobs in forks of a process that has imported their libraries, which takes most of a run's time."""

    def __init__(self, tables, folder, seed=1, modes=tuple(MODES)):
        self._tables, self._folder, self._modes = tables, folder, modes
        self._chance, self._numbers = random.Random(seed), count(1)
        self._processes = multiprocessing.get_context("forkserver")
        (folder / "in.csv").write_text("id,day\n" + "".join(f"{id},{id // IDS_A_DAY}\n" for id in range(IDS)))
        for mode in modes:
            foldc.loads(_pipeline(tables, mode), path=folder / f"{mode}.fold").compile(output=folder / f"{mode}.py")

    def _new_write(self, mode):
        low = self._chance.randrange(IDS - 2 * IDS_A_DAY)
        return Write(mode, next(self._numbers), low, self._chance.randrange(low + IDS_A_DAY, IDS))

    def _start(self, name, write, steps_to_live=None):
        settings = {"name": name, "number": write.number, "low": write.low, "high": write.high}
        arguments = [f"{self._folder}/{write.mode}.py", "--quiet", *(f"--set={k}={v}" for k, v in settings.items())]
        environment = {**os.environ, **self._tables.environment, "TMPDIR": str(self._folder)}
        given = (arguments, environment, self._tables.reload_settings, self._messages(write), steps_to_live)
        process = self._processes.Process(target=_run_job, args=given)
        process.start()
        return process

    def _messages(self, write):
        return self._folder / f"{write.number}.txt"

    def _rows(self, name):
        rows = self._tables.rows(name)
        return None if rows is None else sorted((row["id"], row["day"], row["run"]) for row in rows)

    def _finish(self, name, mode):
        """Runs a write to its end, and gives how long it took."""
        old, write = self._rows(name), self._new_write(mode)
        process = self._start(name, write)
        started = time.monotonic()
        process.join()
        seconds = time.monotonic() - started
        assert process.exitcode == 0, self._messages(write).read_text()
        assert self._rows(name) == write.applied_to(old), f"wrong rows in {name} after {write}"
        return seconds

    def kill(self, times):
        """Gives how often the table was found old, and how often new."""
        outcomes = Counter()
        for index, mode in enumerate(self._modes):
            if share := len(range(index, times, len(self._modes))):
                outcomes += self._kill(mode, share)
        return outcomes

    def _kill(self, mode, times):
        name, outcomes = f"killed_{mode}", Counter()
        commit_at = 0.9 * self._finish(name, mode)
        while outcomes["old"] + outcomes["new"] < times:
            write, (moment,) = self._new_write(mode), self._chance.choices(("any", "near", "after"), (3, 4, 3))
            if self._chance.random() < 0.2:
                self._finish(name, mode)  # What the killed runs left must not be in the way.
                name = f"killed_{mode}_{write.number}"
            old = self._rows(name)
            if moment == "after":
                process = self._start(name, write, 2 ** self._chance.uniform(0, 11))
            else:
                process = self._start(name, write)
                time.sleep(
                    commit_at * (self._chance.uniform(0.95, 1.05) if moment == "near" else self._chance.random())
                )
                process.kill()
            process.join()
            assert process.exitcode <= 0, self._messages(write).read_text()
            found = self._rows(name)
            assert found in (old, write.applied_to(old)), f"a mix in {name} after {write} was killed"
            assert found != old or (process.exitcode and moment != "after"), f"{write} was lost"
            outcomes["not killed" if process.exitcode == 0 else "old" if found == old else "new"] += 1
            # Keeps those kills around the commit, however busy the machine is.
            if moment == "near":
                commit_at *= 1.05 if found == old else 0.95
        self._finish(name, mode)
        return outcomes

    def race(self, times):
        """Gives how often both runs committed, and how often one. Every other race is for a new table."""
        outcomes = Counter()
        for index, mode in enumerate(islice(cycle(self._modes), times)):
            name = f"raced_{index}"
            if index % 2:
                self._finish(name, mode)
            old, writes = self._rows(name), [self._new_write(mode), self._new_write(mode)]
            processes = [self._start(name, write) for write in writes]
            for process in processes:
                process.join()
            winners = [write for write, process in zip(writes, processes, strict=True) if process.exitcode == 0]
            for write in set(writes).difference(winners):
                assert CONFLICT in (message := self._messages(write).read_text()), message
            assert winners, f"neither of {writes} committed"
            serial = [_applied(order, old) for order in permutations(winners)]
            assert self._rows(name) in serial, f"{name} is not as after {winners}, in any order"
            outcomes["both committed" if len(winners) == 2 else "one was refused"] += 1
        return outcomes


def _applied(writes, rows):
    for write in writes:
        rows = write.applied_to(rows)
    return rows


def preload(*tables):
    """Takes effect only before the first trial of a process."""
    shared = ["foldc", "obstore", "duckdb", "pandas", "pyarrow.dataset", "pyarrow.parquet"]
    multiprocessing.set_forkserver_preload([*shared, *(module for each in tables for module in each.modules)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--races", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", action="store_true", help="on an S3 server on loopback, in place of the disk")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        root = folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if arguments.store:
            os.environ.update(environment_for(stack.enter_context(s3_server(folder))))
            root = f"s3://{BUCKET}"
        places = {}
        for kind in arguments.kinds:
            (folder / kind).mkdir()
            places[kind] = stack.enter_context(KINDS[kind](f"{root}/{kind}/tables", folder / kind))
        preload(*places.values())
        for kind, tables in places.items():
            started, trials = time.monotonic(), Trials(tables, folder / kind, arguments.seed)
            kills, races = dict(trials.kill(arguments.kills)), dict(trials.race(arguments.races))
            print(f"{kind}: kills {kills}, races {races}, in {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
