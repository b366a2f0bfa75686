"""DuckDB with its profiler on, for `explain --analyze`. No compiled program holds this."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from foldc.model.calls import PythonTask
from foldc.runtime.driver.engine import Handover, RunContext, Workflow
from foldc.runtime.driver.jobs import Job
from foldc.runtime.engines.duckdb.engine import DuckBackend, DuckEngine

if TYPE_CHECKING:
    import duckdb

    from foldc.runtime.udf.usage import Amounts


@dataclass(eq=False)
class Operator:
    """One of DuckDB's own, as it ran."""

    type: str
    # Its expressions, file names and the like, under DuckDB's headings.
    details: Mapping[str, list[str]]
    rows: int
    # The sum over the threads.
    seconds: float
    children: list[Operator]

    @property
    def is_join(self) -> bool:
        return self.type.endswith("JOIN") or self.type == "CROSS_PRODUCT"

    @property
    def is_filter(self) -> bool:
        """Whether it may have dropped rows of the data. A scan's optional filters are tested again above it."""
        if self.type == "FILTER":
            return self.rows < self.children[0].rows and self.children[0].type != "DUMMY_SCAN"
        conditions = self.details.get("Filters", ())
        return self.type == "EMPTY_RESULT" or any(not each.lstrip("(").startswith("optional:") for each in conditions)

    def text(self, *headings: str) -> str:
        """By default, of all its details."""
        return "\n".join(line for heading in headings or self.details for line in self.details.get(heading, ()))

    def walk(self) -> Iterator[Operator]:
        """Each after those that give it rows."""
        for child in self.children:
            yield from child.walk()
        yield self


@dataclass
class ProfiledStatement:
    sql: str
    seconds: float = 0.0
    root: Operator | None = None
    # By input, the CPU time of the scanner.
    scans: dict[str, float] = field(default_factory=dict)
    # The time for which each task held up the engine's threads.
    trips: dict[PythonTask, float] = field(default_factory=lambda: defaultdict(float))


@dataclass
class StoredRows:
    """Rows that were kept in a table or a file."""

    sql: str
    rows: int
    # What the last job that needed them found under their name, which each round of a loop gives to other rows.
    rows_taken: int = 0


@dataclass
class Profile:
    statements: list[ProfiledStatement] = field(default_factory=list)
    # By the table's name, or the file's path.
    stored: dict[str, StoredRows] = field(default_factory=dict)
    usage: Amounts = field(default_factory=dict)
    # By input: the good rows of text and Parquet, and the first file of any.
    input_rows: dict[str, int] = field(default_factory=dict)
    first_files: dict[str, str] = field(default_factory=dict)

    def read_by(self, scan: Operator) -> StoredRows | None:
        return self.stored.get(scan.text("Filename(s)") or scan.text("Table").rpartition(".")[2].strip('"'))

    def operators(self) -> Iterator[Operator]:
        return (each for statement in self.statements if statement.root for each in statement.root.walk())


def profiled(workflow: Workflow, profile: Profile) -> Workflow:
    """A workflow whose run fills the profile."""

    class ProfiledBackend(DuckBackend):
        def new_engine(self, run: RunContext) -> DuckEngine:
            return _ProfiledEngine(run, profile)

    return workflow._replace(backend=ProfiledBackend)  # type: ignore[type-abstract]  # It runs no tasks.


def _operator(found: Mapping[str, Any]) -> Operator:
    children = list(map(_operator, found.get("children", ())))
    details = {heading: [each] if isinstance(each, str) else each for heading, each in found["extra_info"].items()}
    # These two count no rows of their own.
    givers = {"UNION": children, "CTE": children[-1:]}.get(found["type"])
    rows = sum(child.rows for child in givers) if givers else found["intermediate_rows"]
    return Operator(found["type"], details, rows, found["timing"], children)


class _ProfiledEngine(DuckEngine):
    def __init__(self, run: RunContext, profile: Profile) -> None:
        super().__init__(run)
        self._profile = profile
        profile.first_files = {name: files[0].path for name, files in run.paths.inputs.items() if files}

    def _connect(self) -> duckdb.DuckDBPyConnection:
        db = super()._connect()
        db.execute("SET enable_profiling = no_output; SET profiling_coverage = 'ALL'")
        db.execute("SET tracked_metrics = ['operator.*']")
        return db

    def execute(self, sql: str, as_arrow: bool = False) -> Any:
        db = self.reader.db
        with self._measured(sql) as statement:
            result = super().execute(sql, as_arrow)
        statement.root = next(map(_operator, json.loads(db.get_profiling_information()).get("operator", ())), None)
        return result

    def materialize(self, name: str, sql: str) -> None:
        super().materialize(name, sql)
        self._profile.stored[name] = StoredRows(sql, self._datasets[name].rows)

    def _copy(self, sql: str, file: str) -> int:
        self._profile.stored[file] = StoredRows(sql, rows := super()._copy(sql, file))
        return rows

    def run_job(self, job: Job) -> Handover:
        for name in job.needs:
            if stored := self._profile.stored.get(name):
                stored.rows_taken = self._datasets[name].rows
        handed = super().run_job(job)
        self._profile.stored |= {name: self._profile.stored[file] for name, file in self._exports.items()}
        return handed

    def finish_inputs(self) -> None:
        with self._measured(""):
            super().finish_inputs()
        for name, source in self._run.paths.sources.items():
            if text := self.reader.texts.get(name):
                self._profile.input_rows[name] = text.accepted
            elif source.is_parquet:
                self._profile.input_rows[name] = self.count_rows(name)
        self._profile.usage = self._calls.pool.functions.usage.take() if self._calls else {}

    @contextmanager
    def _measured(self, sql: str) -> Iterator[ProfiledStatement]:
        trips: list[tuple[PythonTask, float]] = []
        if self._calls:
            self._calls.trips = trips
        before = {name: text.seconds for name, text in self.reader.texts.items()}
        started = time.perf_counter()
        yield (statement := ProfiledStatement(sql))
        statement.seconds = time.perf_counter() - started
        statement.scans = {name: self.reader.texts[name].seconds - seconds for name, seconds in before.items()}
        for task, seconds in trips:
            statement.trips[task] += seconds
        self._profile.statements.append(statement)
