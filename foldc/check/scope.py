"""Symbol tables, and name lookup with helpful errors."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Generic, NamedTuple, TypeVar

from foldc.check.rows import ERROR_TYPE, Rows, unknown_rows
from foldc.check.signatures import Signature
from foldc.check.state import CheckState
from foldc.model.specs import Parameter
from foldc.model.types import Type
from foldc.plan.expressions import Column
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest

T = TypeVar("T")


class Symbol(NamedTuple, Generic[T]):
    span: Span
    # None if the declaration had an error, or is a parameter of a stage that nothing uses.
    definition: T | None


class StageArgument(NamedTuple):
    """A stage's argument. It is checked again at each use, since a constant needs the values of params."""

    value: tree.Expression
    scope: Scope
    type: Type


@dataclass
class FnArgument:
    """The argument of a `fn`. It is checked at each use, which may be inside an aggregate."""

    value: tree.Expression
    scope: Scope
    # None takes any type.
    type: Type | None
    # The fns whose bodies it is written in.
    inside: tuple[tree.Fn, ...]
    uses: int = 0
    is_impure: bool = False


@dataclass
class AliasDefinition:
    syntax: tree.Alias
    scope: Scope
    # Empty until it is first used. Then it holds the type, or None after an error.
    resolved: tuple[Type | None, ...] = ()


class FnDefinition(NamedTuple):
    syntax: tree.Fn
    scope: Scope


class StageDefinition(NamedTuple):
    syntax: tree.Stage
    scope: Scope


class StageParam(NamedTuple):
    """A `stage` param."""

    syntax: tree.Parameter
    scope: Scope


class Function(NamedTuple):
    module: str
    signature: Signature
    pure: bool
    concurrency: int = 1
    retries: int = 0


class Scope:
    def __init__(self, state: CheckState, syntax: tree.File, folder: PurePosixPath) -> None:
        self.state = state
        self.syntax = syntax
        # The file's folder, relative to the pipeline's.
        self.folder = folder
        self.values: MutableMapping[str, Symbol[Parameter | StageArgument | FnArgument]] = {}
        self.datasets: MutableMapping[str, Symbol[Rows]] = {}
        self.stages: MutableMapping[str, Symbol[StageDefinition | StageParam]] = {}
        self.functions: dict[str, Symbol[Function | FnDefinition]] = {}
        self.types: dict[str, Symbol[AliasDefinition]] = {}
        # The variables of the comprehensions around this point. They hide any column or param.
        self.items = Rows()

    def inner(self) -> Scope:
        scope = copy(self)
        scope.values = ChainMap({}, self.values)
        scope.datasets = ChainMap({}, self.datasets)
        scope.stages = ChainMap({}, self.stages)
        return scope

    def with_item(self, item: Column) -> Scope:
        scope = copy(self)
        scope.items = self.items.copy()
        scope.items.put(item)
        return scope

    def declare(self, table: MutableMapping[str, Symbol[T]], name: tree.Name, definition: T | None) -> None:
        if earlier := table.get(name.text):
            message = f"`{name.text}` is already defined, on line {earlier.span.line}"
            self.state.error(name.span, message, "give this one another name")
        else:
            table[name.text] = Symbol(name.span, definition)

    def use(self, declared: Symbol[T]) -> T | None:
        self.state.used.add(declared.span)
        return declared.definition

    def missing(self, name: tree.Name, kind: str, hint: Callable[[], str | None]) -> None:
        if name.text not in self.syntax.unparsed_words:
            self.state.error(name.span, f"no {kind} `{name.text}`", hint())

    @property
    def tables(self) -> dict[str, MutableMapping[str, Symbol[Any]]]:
        """The symbol tables, by the kind of thing that they name."""
        kinds = ("param", "dataset", "stage", "function", "type")
        return dict(zip(kinds, (self.values, self.datasets, self.stages, self.functions, self.types), strict=True))

    def other_kind(self, name: str) -> str | None:
        return next((f"`{name}` is a {kind}" for kind, table in self.tables.items() if name in table), None)

    def dataset(self, name: tree.Name) -> Rows:
        if declared := self.datasets.get(name.text):
            rows = self.use(declared) or unknown_rows()
            if not self.state.is_dry_run:
                self.state.assertions.append(rows)
            return rows
        for statement in self.syntax.statements:
            if isinstance(statement, tree.Chain) and statement.name and statement.name.text == name.text:
                self.state.error(
                    name.span,
                    f"dataset `{name.text}` is used before its definition, on line {statement.span.line}, is complete",
                    "define each dataset above the chains that use it",
                )
                return unknown_rows()
        self.missing(
            name, "dataset", lambda: self.other_kind(name.text) or suggest(name.text, self.datasets, "datasets")
        )
        return unknown_rows()

    def column(self, rows: Rows, name: tree.Name, dataset: tree.Name | None = None) -> Column:
        """The column of this name or, after an error, a placeholder of the error type."""
        self.state.host.on_reference(name, rows)
        if column := rows.get(name.text):
            return column
        if name.text in rows.absent:
            self.state.error(name.span, *rows.absent[name.text])
        elif rows.complete:
            message = f"no column `{name.text}`" + (f" in `{dataset.text}`" if dataset else "")
            self.state.error(name.span, message, suggest(name.text, rows.names, "columns"))
        return self.state.column(name.text, ERROR_TYPE)

    def is_free(self, rows: Rows, name: str, span: Span, hint: str = "rename or drop one of them first") -> bool:
        """Whether a column of this name may be added."""
        existing = rows.get_any_case(name)
        if existing and existing.name != name:
            self.state.error(span, f"columns `{existing.name}` and `{name}` differ only by letter case", hint)
        elif existing:
            self.state.error(span, f"there is already a column `{name}`", hint)
        return existing is None

    def add(self, rows: Rows, column: Column, span: Span) -> Column:
        if not self.is_free(rows, column.name, span, "choose another name") and not rows.get(column.name):
            rows.complete = False
        self.state.host.on_definition(column, span)
        rows.put(column)
        return column

    def columns(self, rows: Rows, names: Sequence[tree.Name]) -> list[Column]:
        found: dict[str, Column] = {}
        for name in names:
            if name.text in found:
                self.state.error(name.span, f"`{name.text}` is listed twice")
            found[name.text] = self.column(rows, name)
        return list(found.values())
