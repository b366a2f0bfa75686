"""The log of a run whose standard error is no terminal."""

import os
import re
import threading

import pytest

from foldc.api.execution import collect_rows
from foldc.check import check_text
from foldc.model.errors import UsageError
from foldc.runtime.driver import log
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.progress import Progress
from tests.support import foldc

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d "


def test_a_short_run_logs_nothing(tmp_path, capfd):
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
    monkeypatch.setenv("FOLDC_LOG_AFTER", "0.01")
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


def test_it_holds_no_value_of_a_param_and_no_escape(tmp_path):
    (tmp_path / "a-hunter2.txt").write_text("x\n")
    chain = 'read lines("a-{key}.txt") -> map { filter line != key } -> write csv("\x1b[2J{key}.csv")'
    (tmp_path / "p.fold").write_text(f"param key: text\n{chain}")
    run = foldc("run", tmp_path / "p.fold", "--set=key=hunter2", env=os.environ | {"FOLDC_LOG_AFTER": "0"})
    logged = "\n".join(re.findall(f"^{TIME}.*", run.stderr, re.MULTILINE))
    assert "job 1 of 1 finished" in logged and "hunter2" not in logged and "\x1b" not in run.stderr


def test_a_wait_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("FOLDC_LOG_AFTER", "soon")
    with pytest.raises(UsageError, match="FOLDC_LOG_AFTER must be a number of seconds"):
        Progress(RunOptions(quiet=False))


@pytest.mark.parametrize("quiet", [True, False])
def test_quiet_silences_it(capfd, quiet):
    progress = Progress(RunOptions(quiet=quiet))
    progress.log_at_once()
    progress.start_job("job", 0, 1, "only")
    progress.close()
    assert (capfd.readouterr().err == "") == quiet
