"""The log of a run whose standard error is no terminal."""

import re
import threading

import pytest

from foldc.api.execution import collect_rows
from foldc.check import check_text
from foldc.runtime.driver import log
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.progress import Progress

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d "


def test_a_short_run_logs_nothing(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(log, "HOLD_SECONDS", 600)
    plan = check_text("rows [{ a: 1 }] -> print", tmp_path / "p.fold").plan
    assert collect_rows(plan, RunOptions(quiet=False)) == {"print": [(1,)]}
    assert capfd.readouterr().err == ""


def test_a_long_run_logs_its_jobs_and_their_progress(monkeypatch):
    lines, has_progress = [], threading.Event()

    def tell(text):
        lines.extend(text.split("\n"))
        if "50%" in text:
            has_progress.set()

    monkeypatch.setattr(log, "tell", tell)
    monkeypatch.setattr(log, "HOLD_SECONDS", 0.01)
    monkeypatch.setattr(log, "SILENCE_SECONDS", (0.01, 0.01))
    progress = Progress(RunOptions(quiet=False))
    progress.start_job("job", 0, 2, "first")
    progress.end_job("finished")
    progress.start_job("job", 1, 2, "second\x1b")
    progress.start_round(3, "inner")
    while not has_progress.wait(0.01):
        progress.update(lambda: 0.5)
    progress.close()
    assert all(re.match(TIME, line) for line in lines)
    told = [re.sub(r"[\d.]+ s\b", "N s", line[20:]) for line in lines]
    assert [line for line in told if "so far" not in line] == [
        "job 1 of 2 started: first",
        "job 1 of 2 finished after N s",
        "job 2 of 2 started: second\\x1b",
        "job 2 of 2 stopped after N s",
    ]
    assert "job 2 of 2: N s so far, round 3, 50% of its present step" in told


@pytest.mark.parametrize("quiet", [True, False])
def test_quiet_silences_it(capfd, quiet):
    progress = Progress(RunOptions(quiet=quiet))
    progress.log_at_once()
    progress.start_job("job", 0, 1, "only")
    progress.close()
    assert (capfd.readouterr().err == "") == quiet
