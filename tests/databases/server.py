"""A real PostgreSQL server on loopback, and an environment that leads libpq there and nowhere else."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from tests.lake.stores import free_port

USER, PASSWORD = "tester", "dummy-pass-phrase"
# Debian keeps the server's programs off the PATH.
POSTGRES = shutil.which("postgres") or max(glob("/usr/lib/postgresql/*/bin/postgres"), default="postgres")


def lead_libpq_nowhere():
    """Replaces this process's PG* variables with ones under which a connection finds no server, default or other."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    os.environ.update(PGHOST="/nonexistent", PGPASSFILE="/nonexistent", PGGSSENCMODE="disable", PGSSLMODE="disable")


class Database(NamedTuple):
    port: int
    name: str = "postgres"

    @property
    def url(self):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{self.name}"

    @property
    def environment(self):
        """With PGHOSTADDR, libpq looks up no host that a malformed URL seems to name."""
        address = {"PGHOST": "127.0.0.1", "PGHOSTADDR": "127.0.0.1", "PGPORT": str(self.port)}
        return address | {"PGDATABASE": self.name, "PGUSER": USER, "PGPASSWORD": PASSWORD}

    def connect(self, **options):
        import psycopg

        return psycopg.connect(self.url, hostaddr="127.0.0.1", **options)

    def sql(self, statements):
        """Runs and commits them. Gives the rows of a query."""
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else None

    def create_another(self):
        name = f"d{uuid4().hex}"
        self.sql(f"CREATE DATABASE {name}")
        return self._replace(name=name)


@contextmanager
def postgres_server(*settings):
    """Gives its first database. Each setting is like `fsync=off`."""
    lead_libpq_nowhere()
    programs, database = Path(shutil.which(POSTGRES)).resolve().parent, Database(free_port())
    with tempfile.TemporaryDirectory(prefix="foldc-postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        process = {"cwd": folder, "stdout": subprocess.DEVNULL, "env": {"LC_ALL": "C"}}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            process |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, f"{folder}/password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        login = [f"--username={USER}", "--pwfile=password", "--auth=password"]
        subprocess.run([programs / "initdb", "data", *login, "--encoding=UTF8", "--no-sync"], check=True, **process)
        address = ["listen_addresses=127.0.0.1", f"port={database.port}", "unix_socket_directories="]
        command = [programs / "postgres", "-D", "data", *(f"--{each}" for each in (*address, *settings))]
        log = Path(folder, "log")
        with log.open("w") as messages, subprocess.Popen(command, stderr=messages, **process) as server:
            try:
                # Its own log shows that the port is this server's.
                while "ready to accept connections" not in log.read_text():
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.02)
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)
