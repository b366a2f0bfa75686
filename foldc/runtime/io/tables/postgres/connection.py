"""A connection to PostgreSQL through ADBC, which a signal can interrupt and whose errors hold no secret."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, TypeVar

import adbc_driver_manager as adbc
import adbc_driver_postgresql
import pyarrow

from foldc.model.wording import visible
from foldc.runtime.io.background import in_background
from foldc.runtime.io.tables.databases.database import TableName
from foldc.runtime.io.tables.errors import TableError

Result = TypeVar("Result")

# Whatever the server, the role or the environment has set.
_SETTINGS = {
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
}
# libpq quotes the parts of a URL, and in a malformed one any part may be the password. So only these words are shown.
_REASONS = {
    "connection refused": "no server listens at that host and port",
    "no such file or directory": "no server listens at that socket",
    "could not translate host name": "the host's name is not known",
    "timeout expired": "the server did not answer in time",
    "authentication failed": "the user or the password is wrong",
    "no password supplied": "the server wants a password",
    "pg_hba.conf": "the server's pg_hba.conf does not admit this connection",
    "does not exist": "the database, the user or a file does not exist",
    "too many": "the server has too many connections",
    "the database system is": "the server is starting or stopping",
    "permission denied": "permission is denied",
    "invalid": "a setting is malformed; in a URL, write characters such as @, / and % as %40, %2F and %25",
    "ssl": "the two sides did not agree on SSL",
}
_BATCH_BYTES = 2**22
_CANCEL_SECONDS = 5


def _url_in(variable: str | None) -> str:
    if variable is None:
        return "postgresql://"
    if not variable.isidentifier():
        raise TableError("`connection` must be the name of an environment variable, which holds the URL")
    if not (url := os.environ.get(variable, "").strip()):
        raise TableError(f"the environment variable {variable}, which is to hold its URL, is not set")
    return url


def _message_of(error: Exception) -> str:
    """The server's own words, without the driver's around them."""
    text = str(error).partition("\nCONTEXT:")[0].partition("\nLINE ")[0].partition(". SQLSTATE:")[0]
    words = (text.partition("ERROR:  ")[2] or text.rpartition("[libpq] ")[2]).split()
    return visible(" ".join(words))


class Connection:
    """Each statement commits by itself, until one says BEGIN. After `close`, the next connects again."""

    def __init__(self, variable: str | None) -> None:
        self._variable = variable
        self._database: Any = None
        self._handle: Any = None
        self._latest: Future[Any] | None = None
        self._is_cancelled = False

    def execute(self, statement: str) -> None:
        with self._statement() as handle:
            handle.set_sql_query(statement)
            self._call(handle.execute_update)

    def batches(self, query: str) -> Iterator[Any]:
        with self._statement() as handle:
            handle.set_options(**{adbc_driver_postgresql.StatementOptions.BATCH_SIZE_HINT_BYTES.value: _BATCH_BYTES})
            handle.set_sql_query(query)
            stream, _ = self._call(handle.execute_query)
            reader = pyarrow.RecordBatchReader._import_from_c(stream.address)
            with self._closing(reader), self._cancelled_on_failure():
                # Each is fetched while the caller works on the one before.
                pending = self._start(lambda: next(reader, None))
                while (batch := self._outcome(pending)) is not None:
                    pending = self._start(lambda: next(reader, None))
                    yield batch

    def copy(self, table: TableName, batches: Iterable[Any]) -> None:
        """A binary COPY. Nothing is cast, so each array must have exactly the type of its column."""
        remaining, failures = iter(batches), []
        if (first := next(remaining, None)) is None:
            return

        def guarded(pool: Executor) -> Iterator[Any]:
            batch = first
            try:
                while batch is not None and not self._is_cancelled:
                    pending = pool.submit(next, remaining, None)
                    yield batch
                    batch = pending.result()
            except Exception as error:  # Arrow would make a text of it.
                failures.append(error)

        options = adbc.StatementOptions
        with ThreadPoolExecutor(1) as pool, self._statement() as handle:
            handle.set_options(
                **{
                    options.INGEST_TARGET_DB_SCHEMA.value: table.schema,
                    options.INGEST_TARGET_TABLE.value: table.name,
                    options.INGEST_MODE.value: adbc.INGEST_OPTION_MODE_APPEND,
                }
            )
            handle.bind_stream(pyarrow.RecordBatchReader.from_batches(first.schema, guarded(pool)))
            try:
                self._call(handle.execute_update)
            finally:
                if failures:
                    raise failures[0]

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle and not self._is_busy:
            handle.close()

    @property
    def _is_busy(self) -> bool:
        """Whether a thread is inside the driver, whose objects then must not be closed."""
        return self._latest is not None and not self._latest.done()

    def _connect(self) -> None:
        url = _url_in(self._variable)
        try:
            self._database = self._database or self._start(lambda: adbc_driver_postgresql.connect(url)).result()
            self._handle = self._start(lambda: adbc.AdbcConnection(self._database)).result()
        except (adbc.Error, ValueError) as error:
            reasons = (reason for words, reason in _REASONS.items() if words in str(error).lower())
            means = f"the URL in {self._variable}" if self._variable else "PGHOST, PGDATABASE and the like"
            reason = next(reasons, "libpq refuses the settings, or the server the connection")
            raise TableError(f"no connection by {means}: {reason}") from None
        self.execute("SELECT " + ", ".join(f"set_config('{name}', '{to}', false)" for name, to in _SETTINGS.items()))

    def _statement(self) -> AbstractContextManager[Any]:
        if self._handle is None:
            self._connect()
        return self._closing(adbc.AdbcStatement(self._handle))

    @contextmanager
    def _closing(self, resource: Any) -> Iterator[Any]:
        try:
            yield resource
        finally:
            if not self._is_busy:
                resource.close()

    def _call(self, call: Callable[[], Result]) -> Result:
        with self._cancelled_on_failure():
            return self._outcome(self._start(call))

    def _start(self, call: Callable[[], Result]) -> Future[Result]:
        """In a thread, since Python handles no signal while the main one is in the driver, perhaps for a lock."""
        self._latest = outcome = in_background(call, "foldc postgres")
        return outcome

    def _outcome(self, pending: Future[Result]) -> Result:
        try:
            return pending.result()
        except (adbc.Error, pyarrow.ArrowException, OSError) as error:
            raise TableError(_message_of(error)) from None

    @contextmanager
    def _cancelled_on_failure(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._latest and self._is_busy:
                self._is_cancelled = True
                with suppress(adbc.Error):
                    self._handle.cancel()
                wait([self._latest], _CANCEL_SECONDS)
