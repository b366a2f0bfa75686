"""The sample of a change feed, on each kind of table that can merge."""

import re
from datetime import datetime

import pytest

import foldc
from foldc.model.errors import JobError
from foldc.runtime.driver.staging import Staging
from foldc.runtime.io.registry import READ_FORMATS
from foldc.tools.cli.main import main
from tests.databases.server import POSTGRES
from tests.needs import need
from tests.support import ROOT
from tests.tables.kinds import KINDS

SAMPLE = ROOT / "samples/change_feed"
CUSTOMERS = [(1, "Ann", "pro"), (3, "Cy", "pro")]
HISTORY = [
    (1, "free", datetime(2026, 3, 1, 9), datetime(2026, 3, 1, 12)),
    (1, "trial", datetime(2026, 3, 1, 12), datetime(2026, 3, 1, 17)),
    (1, "pro", datetime(2026, 3, 1, 17), None),
    (2, "free", datetime(2026, 3, 1, 10), datetime(2026, 3, 2, 8)),
    (2, None, datetime(2026, 3, 2, 8), None),
    (3, "pro", datetime(2026, 3, 2, 11), None),
]


@pytest.fixture(params=KINDS)
def tables(request, tmp_path, monkeypatch):
    need(*[POSTGRES] * (request.param == "postgres"), modules=list(READ_FORMATS[request.param].libraries))
    with KINDS[request.param](str(tmp_path / "lake"), str(tmp_path)) as tables:
        for name, value in tables.environment.items():
            monkeypatch.setenv(name, value)
        tables.reload_settings()
        yield tables


def in_tables(tables, text):
    def call(match):
        return tables.call(match[1], *filter(None, [match[2]]))

    return re.sub(r'delta\("\{lake\}/(\w+)"(?:, ([^)]*))?\)', call, text)


def committing_only(name):
    """As if the run were killed once that output had committed."""

    def commit_all(staging):
        staging.outputs[name].commit()
        raise JobError("killed")

    return commit_all


def test_a_night_can_be_run_again_whatever_was_committed(tables, monkeypatch):
    nightly = foldc.loads(in_tables(tables, (SAMPLE / "nightly.fold").read_text()), path=SAMPLE / "nightly.fold")
    for night, first in [("2026-03-01", "customers"), ("2026-03-02", "history")]:
        with monkeypatch.context() as patch, pytest.raises(JobError, match="killed"):
            patch.setattr(Staging, "_commit_all", committing_only(first))
            nightly.run({"night": night})
        nightly.run({"night": night})
    for night in ("2026-03-02", "2026-03-01", None):
        report = foldc.loads(in_tables(tables, (SAMPLE / "report.fold").read_text())).collect()
        customers, history = ([tuple(row.values()) for row in table.to_pylist()] for table in report.values())
        assert customers == CUSTOMERS
        assert [(id, *rest) for id, _, *rest in history] == HISTORY
        if night:
            nightly.run({"night": night})


def test_init_import_and_verify_read_what_it_wrote(tables, tmp_path, monkeypatch):
    foldc.loads(in_tables(tables, (SAMPLE / "nightly.fold").read_text()), path=SAMPLE / "nightly.fold").run()
    monkeypatch.chdir(tmp_path)
    assert main(["init", tables.call("customers")]) == 0
    assert "id: int, changed_at: timestamp, op: text, name: text, plan: text" in " ".join(
        (tmp_path / "customers.fold").read_text().split()
    )
    assert main(["verify", "customers.fold"]) == 0
    (tmp_path / "q.sql").write_text("SELECT plan, count(*) FROM people GROUP BY plan")
    assert main(["import", "q.sql", "--table", f"people={tables.call('customers')}", "--check"]) == 0


def test_the_guide_shows_the_sample():
    page = (ROOT / "docs/change-feed.md").read_text()
    assert all(file.read_text() in page for file in (*SAMPLE.glob("*.fold"), *SAMPLE.glob("feed/*")))
    assert main(["test", str(SAMPLE)]) == 0
