"""The base of table formats, and what the driver gives their hooks."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

from foldc.model.errors import JobError, UsageError
from foldc.model.formats import Conflict, Format, Templated, one_of, option
from foldc.model.specs import Input, Pipeline
from foldc.model.types import INT
from foldc.model.wording import shown_path, without_passwords
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.protocol import Storage
from foldc.runtime.io.storage.sink import DataSink, Destination

if TYPE_CHECKING:
    from foldc.runtime.io.formats.parquet_schema import Stored

Resource = TypeVar("Resource")


class TableRun:
    """What all the table sources and sinks of one run share. It is closed after them."""

    def __init__(
        self, pipeline: Pipeline, values: Mapping[str, Any], base: str, storage_of: Callable[[str], Storage]
    ) -> None:
        self.pipeline = pipeline
        # Of the params.
        self.values = values
        # The pipeline's folder.
        self.base = base
        self.storage_of = storage_of
        # By the names of their inputs, and of their outputs.
        self.reads: Mapping[str, BoundTable] = {}
        self.writes: Mapping[str, BoundTable] = {}
        self._resources: dict[Hashable, Any] = {}
        self._stack = ExitStack()
        # Is closed as soon as every source is open.
        self.opening = self._stack.enter_context(ExitStack())

    def shared(self, key: Hashable, make: Callable[[], Resource], *, only_to_open: bool = False) -> Resource:
        """One resource for each key, such as a snapshot or a connection. Its `close`, if any, is called at the end.

        One that serves `only_to_open` sources is closed before any sink is staged, which its locks would block.
        """
        if key not in self._resources:
            self._resources[key] = make()
            if close := getattr(self._resources[key], "close", None):
                (self.opening if only_to_open else self._stack).callback(close)
        resource: Resource = self._resources[key]
        return resource

    def has(self, key: Hashable) -> bool:
        return key in self._resources

    def close(self) -> None:
        self._stack.close()


class BoundTable(NamedTuple):
    """One table, as a read or a write of a run names it."""

    # With the values of params in its options.
    format: TableFormat
    # The first argument. A path is resolved, and has no glob.
    location: str
    run: TableRun

    @property
    def label(self) -> str:
        """What messages and reports call it."""
        return self.format.label(self.location)


class TableFormat(Format):
    """A kind of table. Its `name` is also that of the extra which installs its `libraries`.

    Its module is imported whenever a pipeline is checked, so the hooks import all else.
    """

    has_path = False
    is_table = True
    # Engines stage its rows as Parquet, and read them as that.
    extension = ".parquet"
    is_columnar = True
    needs_arrow = True
    written_as = "columns"
    # Whether its first argument may be the URI of a store, and what to do in place of any other URL.
    may_be_on_store: ClassVar[bool] = True
    instead_of_url: ClassVar[str] = "leave a store's keys to the environment"
    # Those of `append`, `merge on` and `bin by` that a write cannot have, each with a hint.
    refused_clauses: ClassVar[Mapping[str, str]] = {}

    missing: str = option("fail", one_of("fail", "empty"))

    def url_refusal(self, location: str) -> Conflict | None:
        """If a URL or a password stands in a name or an option, from where it would reach jobs and messages."""
        for name, text in ((None, location), *self.templates.items()):
            may_be_url = name is None and self.may_be_on_store
            if without_passwords(text) != text or ("://" in text and not may_be_url):
                subject = f"`{name}` of `{self.name}`" if name else f"`{self.name}`"
                refused = "password" if may_be_url else "URL or password"
                return Conflict(f"{subject} takes no {refused}", self.instead_of_url, name)
        return None

    def bound(self, filled: Callable[[str], str]) -> Self:
        """With the values of params in its options. `filled` gives the text of a template."""
        validators = {**self.write_options, **self.read_options}
        values: dict[str, Any] = {}
        for name, template in self.templates.items():
            validate = validators[name]
            assert isinstance(validate, Templated)
            values[name] = int(filled(template)) if validate.type == INT else filled(template)
            try:
                validate(values[name])
            except ValueError:
                raise UsageError(
                    f"`{name}` of `{self.name}` cannot be {values[name]!r}, which {template} gives"
                ) from None
        return self.replace(**values)

    def open_source(self, spec: Input, table: BoundTable) -> FileSource | None:
        """One snapshot, or None if there is no such table. The source's own `spec` replaces this one in the run."""
        raise NotImplementedError

    def open_sink(self, destination: Destination, table: BoundTable) -> DataSink:
        """A `TableSink`, which is yet to be staged."""
        raise NotImplementedError

    def table_columns(self, table: BoundTable) -> Sequence[Stored] | None:
        """For `foldc init`. None if there is no such table."""
        raise NotImplementedError

    def identity(self, table: BoundTable) -> Hashable:
        """What is equal for two writes of this kind if they name one table."""
        return table.location

    def label(self, location: str) -> str:
        """It holds no secret."""
        return shown_path(location) if self.is_path(location) else location

    def table_name(self, location: str) -> str:
        """What an input or output is named after. The location is still a template."""
        last = location.rstrip("/").rpartition("/")[2]
        return last.partition(".")[0] if self.is_path(location) else last.rpartition(".")[2]

    @classmethod
    def require_libraries(cls) -> None:
        import shlex
        from importlib.util import find_spec

        if lacking := [requirement for module, requirement in cls.libraries.items() if not find_spec(module)]:
            # An environment that uv has made has no pip.
            python = sys.executable
            install = [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "-p", python]
            raise JobError(
                f"`{cls.name}` needs the libraries of the extra foldc[{cls.name}]; install them with\n"
                f"  {shlex.join([*install, *dict.fromkeys(lacking)])}"
            )
