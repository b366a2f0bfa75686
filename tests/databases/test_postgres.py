"""Connections, names, privileges, foreign keys and locks."""

import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from foldc.model.errors import JobError, UsageError
from foldc.runtime.io.tables.databases.writes import Writes
from tests.databases.running import failure, given, run
from tests.databases.server import PASSWORD, USER
from tests.support import foldc

READ = 'read postgres("t", connection = "SHOP") { id: int } -> print'


@pytest.fixture
def rows(tmp_path):
    return f"rows = {given(tmp_path, {'id': 'int'}, (1,))}\n"


def wait_until_blocked(postgres, count=1):
    deadline = time.monotonic() + 60
    while postgres.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") != [(count,)]:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_no_test_reaches_a_default_server(server, show):
    assert "no server listens at that socket" in failure(show, 'read postgres("t") { id: int } -> print')


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://{user}:hush@127.0.0.1:{port}/postgres",
        "postgresql://{user}:hu%zzhush@127.0.0.1:{port}/postgres",
        "postgresql://{user}:hu@hush@127.0.0.1:{port}/postgres",
        "postgresql://{user}:hush/hush@127.0.0.1:{port}/postgres",
        "postgresql://{user}:hush@[127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:{port}/postgres?password=a&hush=hush",
        "postgresql://127.0.0.1:{port}/hush",
        "postgresql:/{user}:hush@127.0.0.1:{port}/postgres",
        "host=127.0.0.1 port={port} password=a hush",
        "host=127.0.0.1 port={port} password=\udcffhush",
    ],
)
def test_no_part_of_a_url_is_shown(postgres, show, monkeypatch, capfd, url):
    monkeypatch.setenv("SHOP", url.format(user=USER, port=postgres.database.port))
    with pytest.raises(JobError, match="cannot read t: no connection by the URL in SHOP: ") as raised:
        show(READ)
    assert "hush" not in "".join([*traceback.format_exception(raised.value), *capfd.readouterr()])


def test_a_url_stays_in_its_variable(postgres, tmp_path, monkeypatch, show):
    assert "SHOP, which is to hold its URL, is not set" in failure(show, READ)
    postgres.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    monkeypatch.setenv("SHOP", postgres.database.url)
    monkeypatch.delenv("PGPASSWORD")
    (tmp_path / "p.fold").write_text(READ)
    ran = foldc("run", "p.fold", "--report", "report.json", cwd=tmp_path)
    job = foldc("compile", "p.fold", "-o", "job.py", cwd=tmp_path)
    assert (ran.stdout, job.returncode) == ("id\n1\n", 0)
    assert PASSWORD not in ran.stderr + (tmp_path / "report.json").read_text() + (tmp_path / "job.py").read_text()


@pytest.mark.parametrize("arguments", ['"t", connection = "{}"', '"{}"'])
def test_a_url_in_the_pipeline_does_not_compile(server, tmp_path, arguments):
    (tmp_path / "p.fold").write_text(f"read postgres({arguments.format(server.url)}) {{ id: int }} -> print")
    compiled = foldc("compile", "p.fold", "-o", "job.py", cwd=tmp_path)
    assert "environment variable" in compiled.stderr and not (tmp_path / "job.py").exists()


@pytest.mark.parametrize("call", ['postgres("{place}")', 'sqlite("{place}", table = "t")'])
def test_a_url_in_a_param_is_refused_and_not_shown(server, tmp_path, call):
    with pytest.raises(UsageError, match="takes no URL") as raised:
        run(tmp_path, f"param place: text\nread {call} {{ id: int }} -> print", settings={"place": server.url})
    assert PASSWORD not in str(raised.value)


def test_tables_of_other_sorts(postgres, tmp_path, rows):
    postgres.sql(
        """CREATE TABLE split (id int) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF split DEFAULT;
        CREATE TABLE numbered (id int GENERATED ALWAYS AS IDENTITY (START 50));
        CREATE TABLE below (id int); CREATE VIEW above AS SELECT id FROM below"""
    )
    names = ("split", "numbered", "above")
    for write in ('postgres("{}", replace = "all")', 'postgres("{}") merge on id'):
        run(tmp_path, rows + "".join(f"rows -> write {write.format(name)}\n" for name in names))
        assert list(map(postgres.rows, names)) == [[{"id": 1}]] * 3


def test_schemas_and_names(postgres, tmp_path, rows, monkeypatch):
    run(tmp_path, rows + """rows -> write postgres('other."A.b"')\nrows -> write postgres("other.t")""")
    assert postgres.rows('other."A.b"') == [{"id": 1}]
    assert "would cut the name" in failure(run, tmp_path, rows + f'rows -> write postgres("{"é" * 32}")')
    monkeypatch.setenv("PGOPTIONS", "-c search_path=public,other")
    run(tmp_path, rows + 'rows -> write postgres("t", append = true)')
    assert (len(postgres.rows("other.t")), postgres.rows("public.t")) == (2, None)
    monkeypatch.setenv("SHOP", postgres.database.url)
    twice = 'rows -> write postgres("t")\nrows -> write postgres("other.t", connection = "SHOP")'
    assert "both write" in failure(run, tmp_path, rows + twice)


def test_a_role_that_may_only_insert(postgres, tmp_path, rows, monkeypatch):
    postgres.sql(
        "CREATE TABLE t (id int); CREATE ROLE loader; GRANT USAGE ON SCHEMA public TO loader;"
        "GRANT INSERT ON t TO loader"
    )
    run(tmp_path, rows + 'rows -> write postgres("t", replace = "all")')
    monkeypatch.setenv("PGOPTIONS", "-c role=loader")
    run(tmp_path, rows + 'rows -> write postgres("t", append = true)')
    assert "permission denied" in failure(run, tmp_path, rows + 'rows -> write postgres("t", replace = "all")')
    monkeypatch.delenv("PGOPTIONS")
    assert postgres.sql("SELECT id FROM t") == [(1,), (1,)]


def test_foreign_keys(postgres, tmp_path, rows):
    postgres.sql(
        "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE);"
        "INSERT INTO parent VALUES (7); INSERT INTO child VALUES (7)"
    )
    parent, child = (f'rows -> write postgres("{name}", replace = "all")\n' for name in ("parent", "child"))
    assert "would delete or change those of child" in failure(run, tmp_path, rows + parent)
    run(tmp_path, rows + parent + child)
    assert postgres.rows("parent") == postgres.rows("child") == [{"id": 1}]


def test_a_deferred_constraint_fails_before_any_commit(postgres, sqlite, tmp_path, rows):
    postgres.sql("CREATE TABLE t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (1)")
    writes = f'rows -> write {sqlite.call("t")}\nrows -> write postgres("t", append = true)'
    assert "Key (id)=(1) already exists" in failure(run, tmp_path, rows + writes)
    assert sqlite.rows("t") is None


def test_a_merge_that_is_run_again_writes_no_row(postgres, tmp_path):
    postgres.sql("CREATE TABLE t (id int, body json, amount numeric(6, 2), note text)")
    rows = given(tmp_path, {"id": "int", "body": "text", "amount": "int", "note": "text"}, (1, "{}", 5, "ab" * 9000))
    versions = []
    for _ in range(2):
        run(tmp_path, f'{rows} -> write postgres("t") merge on id')
        versions += postgres.sql("SELECT xmin::text FROM t")
    assert versions[0] == versions[1]


def test_a_read_waits_for_a_table_that_is_truncated_and_filled(postgres, show):
    postgres.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    with ThreadPoolExecutor() as pool:
        with postgres.database.connect() as other:
            other.execute("TRUNCATE t; INSERT INTO t VALUES (2)")
            reading = pool.submit(show, 'read postgres("t") { id: int } -> print')
            wait_until_blocked(postgres)
        assert reading.result() == ["2"]


def test_a_merge_sees_what_another_program_commits_while_it_waits(postgres, tmp_path, rows):
    postgres.sql("CREATE TABLE t (id int)")
    with ThreadPoolExecutor() as pool:
        with postgres.database.connect() as other:
            other.execute("INSERT INTO t VALUES (1)")
            merging = pool.submit(run, tmp_path, rows + 'rows -> write postgres("t") merge on id')
            wait_until_blocked(postgres)
        merging.result()
    assert postgres.rows("t") == [{"id": 1}]


def test_a_signal_ends_the_wait_for_a_lock(postgres, tmp_path, rows):
    postgres.sql("CREATE TABLE t (id int)")
    (tmp_path / "p.fold").write_text(rows + 'rows -> write postgres("t") merge on id')
    with postgres.database.connect() as other:
        other.execute("LOCK TABLE t IN SHARE MODE")
        with subprocess.Popen([sys.executable, "-m", "foldc", "run", tmp_path / "p.fold"], stderr=-1) as job:
            wait_until_blocked(postgres)
            job.send_signal(signal.SIGTERM)
            assert b"Traceback" not in job.communicate(timeout=60)[1]
        wait_until_blocked(postgres, 0)
    assert postgres.rows("t") == []


def test_two_connections_may_not_write_one_database(postgres, tmp_path, rows, monkeypatch):
    """Each would create the schema, and so the second would wait for the first."""
    monkeypatch.setenv("SHOP", f"{postgres.database.url}?options=-csearch_path%3Dother")
    writes = 'rows -> write postgres("other.a")\nrows -> write postgres("other.b", connection = "SHOP")'
    assert "cannot share a transaction" in failure(run, tmp_path, rows + writes)


def test_a_read_gives_up_behind_a_program_that_waits_for_the_runs_own_write(postgres, tmp_path, monkeypatch):
    postgres.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    lock = Writes.lock
    with ThreadPoolExecutor() as pool:

        def lock_and_be_awaited(writes):
            lock(writes)
            pool.submit(postgres.sql, "ALTER TABLE t ADD note text")
            wait_until_blocked(postgres)

        monkeypatch.setattr(Writes, "lock", lock_and_be_awaited)
        monkeypatch.setattr("foldc.runtime.io.tables.postgres.database.PATIENCE_SECONDS", 0.1)
        text = 'read postgres("t") { id: int } -> write postgres("t") merge on id'
        assert "lock timeout" in failure(run, tmp_path, text)
    assert postgres.rows("t") == [{"id": 1, "note": None}]
