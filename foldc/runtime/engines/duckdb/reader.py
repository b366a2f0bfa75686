"""Opens sources as DuckDB views, whose rows are exactly those of the exact readers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from operator import length_hint
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from foldc.model.pushdown import Pushdown
from foldc.model.types import Type
from foldc.runtime.driver.terminal import tell
from foldc.runtime.engines.duckdb.session import engine_error
from foldc.runtime.engines.duckdb.sql_text import create_view, sql_name, sql_string, sql_type
from foldc.runtime.io.source import DataSource
from foldc.runtime.io.storage.files import InputFile

if TYPE_CHECKING:
    import duckdb

    from foldc.runtime.io.scan.text_input import ArrowScan, Rejects, TextInput

# Below this size, it does not matter on which side of a join an input stands.
SMALL_INPUT_BYTES = 2**20
# Below this, the wrong side costs less than finding out how many rows a filter keeps.
_WORTH_SAMPLING_BYTES = 2**24


def _no_rows(fields: Sequence[tuple[str, Type]], estimate: int) -> str:
    """A query that gives nothing, though DuckDB's optimizer expects `estimate` rows of it.

    DuckDB cannot tell the size of a stream, and would as soon build a join on the larger side.
    """
    # With nulls or other constants here, a filter would let it see that no row can pass.
    values = ", ".join(f"CAST(error('no row') AS {sql_type(type)})" for _, type in fields)
    return f"SELECT {values} FROM range({estimate}) SEMI JOIN (SELECT 1 WHERE current_query_id() IS NULL) ON true"


class Reader:
    def __init__(
        self, connect: Callable[[], duckdb.DuckDBPyConnection], threads: int, scratch: str, memory: int | None = None
    ) -> None:
        self._connect = connect
        self._db: duckdb.DuckDBPyConnection | None = None
        # By name, the inputs that scans can read.
        self.texts: dict[str, TextInput] = {}
        self._parquets: list[DataSource] = []
        self._threads = threads
        self._scratch = scratch
        self._memory = memory
        self._numbers = count()
        self._has_told = False
        self._views: set[str] = set()
        self._streams: list[str] = []
        self._scans: list[ArrowScan] = []
        # By the name of its view, each scan that DuckDB has yet to be told of.
        self._waiting: dict[str, ArrowScan] = {}
        self._started: ArrowScan | None = None

    @property
    def db(self) -> duckdb.DuckDBPyConnection:
        """It has every view that has been asked for."""
        if self._db is None:
            # Loading DuckDB takes one core a tenth of a second, in which the others can read.
            pushed = [scan for view, scan in self._waiting.items() if view not in self.texts]
            if pushed and self._threads > 1 and not self._started:
                self._started = max(pushed, key=lambda scan: scan.input.size)
                self._started.start()
            self._db = self._connect()
        waiting, self._waiting = self._waiting, {}
        for view, scan in waiting.items():
            self._offer(view, scan)
        return self._db

    def _tell_of_no_scanner(self, reason: str) -> None:
        if not self._has_told:
            self._has_told = True
            tell(f"note: large inputs are read far more slowly, since the scanner cannot be built: {reason}")

    def open(self, source: DataSource, rejects: Rejects = None) -> None:
        """Creates a view, named as the input, with all of its columns."""
        spec = source.spec
        if spec.format.is_scanned:
            from foldc.runtime.io.scan.pushdown import all_columns
            from foldc.runtime.io.scan.text_input import Resources, TextInput

            resources = Resources(self._threads, self._scratch, self._memory, self._tell_of_no_scanner)
            self.texts[spec.name] = TextInput(spec, source.splits, rejects, resources)
            self.scan(spec.name, spec.name, all_columns(spec), {})
        elif source.is_parquet:
            db = self.db  # First, since connecting overlaps the import of DuckDB.
            from foldc.runtime.engines.duckdb.parquet_input import parquet_input_query

            self._parquets.append(source)
            self._create_view(spec.name, parquet_input_query(db, source, self._scratch))
        else:
            self._create_view(spec.name, " UNION ALL ".join(self._split_query(source, each) for each in source.splits))

    def _split_query(self, source: DataSource, split: InputFile) -> str:
        spec, stream = source.spec, source.read(split)
        # Given PyArrow's own table, DuckDB would have PyArrow filter it, which compares NaN in another way.
        name = self._register(SimpleNamespace(__arrow_c_stream__=stream.__arrow_c_stream__))
        added = "" if spec.source is None else f", {sql_string(split.path)} AS {sql_name(spec.source)}"
        return f"SELECT *{added} FROM {name} UNION ALL {_no_rows(spec.fields, length_hint(stream))}"

    def scan(self, view: str, input_name: str, pushdown: Pushdown, parameters: Mapping[str, Any]) -> None:
        """Creates a view of what the pushdown gives on an open input. Each query on it reads the input anew."""
        from foldc.runtime.io.scan.pushdown import all_columns
        from foldc.runtime.io.scan.text_input import ArrowScan

        input = self.texts[input_name]
        if not (pushdown.columns or pushdown.aggregates):  # DuckDB has no rows without columns.
            pushdown = pushdown._replace(columns=all_columns(input.spec).columns[:1])
        self._waiting[view] = ArrowScan(input, pushdown, parameters)

    def likely_rows(self, input_name: str) -> float:
        """From the size of text, or from Parquet's footers. Infinite for an input that is neither, or is not open."""
        if text := self.texts.get(input_name):
            return text.size and text.likely_rows
        if any(source.spec.name == input_name for source in self._parquets):
            return int(self.execute(f"SELECT count(*) FROM {sql_name(input_name)}")[0][0])
        return math.inf

    def _register(self, stream: object) -> str:
        """Gives the SQL name of an Arrow stream."""
        # No name in a pipeline has a backquote.
        self.db.register(name := f"`scan {next(self._numbers)}", stream)
        self._streams.append(name)
        return sql_name(name)

    def _offer(self, view: str, scan: ArrowScan) -> None:
        self._scans.append(scan)
        query = f"SELECT * FROM {self._register(scan)}"
        if scan.input.size >= SMALL_INPUT_BYTES:
            rows = round(scan.input.likely_rows * self._share_of(scan))
            query += f" UNION ALL {_no_rows(scan.pushdown.fields, rows)}"
        self._create_view(view, query)

    def _share_of(self, scan: ArrowScan) -> float:
        """The likely share of its input's rows that a scan gives, where that may decide which side a join builds on."""
        input, pushdown = scan.input, scan.pushdown
        sizes = [other.size for other in self.texts.values() if other is not input]
        sizes += [sum(file.size for file in source.splits) for source in self._parquets]
        is_large = min(input.size, max(sizes, default=0)) >= _WORTH_SAMPLING_BYTES
        if not (is_large and pushdown.predicates) or (pushdown.groupings and not pushdown.is_joined) or pushdown.top:
            return 1
        from foldc.runtime.io.splits.sampling import passing_share

        return passing_share(pushdown, input.files, self._scratch)

    def _create_view(self, name: str, query: str) -> None:
        self.db.execute(create_view(name, query))
        self._views.add(name)

    def execute(self, sql: str, as_arrow: bool = False) -> Any:
        """Runs a statement that may scan the views. Gives its rows as tuples, or as an Arrow table."""
        try:
            return self.db.sql(sql).to_arrow_table(2**16) if as_arrow else self.db.execute(sql).fetchall()
        except engine_error() as error:
            for input in self.texts.values():
                if input.failure:
                    raise input.failure from None
            for source in self._parquets:
                from foldc.runtime.engines.duckdb.parquet_input import name_parquet_damage

                name_parquet_damage(source, error)
            raise

    def finish(self) -> dict[str, int]:
        """Checks whatever no statement has scanned to its end, and gives each input's number of rejected rows."""
        self._end_started_scan()
        for input in self.texts.values():
            input.check()
        return {name: input.rejected for name, input in self.texts.items()}

    def close_inputs(self) -> None:
        """So that they can be opened on other files."""
        self._end_started_scan()
        self._waiting.clear()
        while self._views:
            self.db.execute(f"DROP VIEW {sql_name(self._views.pop())}")
        while self._streams:
            self.db.unregister(self._streams.pop())
        while self._scans:
            self._scans.pop().close()
        self.texts, self._parquets = {}, []

    def progress(self) -> float:
        """How much of the statement under way is done, from 0 to 1, or a negative number. Any thread may ask."""
        shares = [share for input in list(self.texts.values()) if (share := input.progress()) is not None]
        return min(shares) if shares else self._db.query_progress() / 100 if self._db else -1.0

    def stop(self) -> None:
        for input in list(self.texts.values()):
            input.stop()
        if self._db:
            self._db.interrupt()

    def _end_started_scan(self) -> None:
        if self._started:
            self._started.abandon()

    def close(self) -> None:
        self._end_started_scan()
        if self._db:
            self._db.close()
        for scan in self._scans:
            scan.close()
