"""What names mean at one place in a file, and looking them up with helpful errors."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Generic, NamedTuple, TypeVar

from foldc.check.draft import Draft
from foldc.check.rows import BROKEN, Rows, unknown_rows
from foldc.check.signatures import Signature
from foldc.model.specs import Parameter
from foldc.model.types import Type
from foldc.plan.expressions import Column, Ref, SortKey
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest

T = TypeVar("T")


class Declared(NamedTuple, Generic[T]):
    span: Span
    # None if the declaration had an error, or is a parameter of a stage that nothing uses.
    meaning: T | None


class Bound(NamedTuple):
    """A stage's argument. It is checked again at each use, since a `repeat` count needs the values of params."""

    value: tree.Expression
    scope: Scope
    type: Type


@dataclass
class Passed:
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
class Alias:
    syntax: tree.Alias
    scope: Scope
    # Empty until it is first used. Then it holds the type, or None after an error.
    resolved: tuple[Type | None, ...] = ()


class Fn(NamedTuple):
    syntax: tree.Fn
    scope: Scope


class Stage(NamedTuple):
    syntax: tree.Stage
    scope: Scope


class Choice(NamedTuple):
    """A `stage` param."""

    syntax: tree.Parameter
    scope: Scope


class Function(NamedTuple):
    module: str
    signature: Signature
    pure: bool


class Scope:
    def __init__(self, draft: Draft, syntax: tree.File, folder: PurePosixPath) -> None:
        self.draft = draft
        self.syntax = syntax
        # The file's folder, relative to the pipeline's.
        self.folder = folder
        self.values: MutableMapping[str, Declared[Parameter | Bound | Passed]] = {}
        self.datasets: MutableMapping[str, Declared[Rows]] = {}
        self.stages: MutableMapping[str, Declared[Stage | Choice]] = {}
        self.functions: dict[str, Declared[Function | Fn]] = {}
        self.types: dict[str, Declared[Alias]] = {}

    def inner(self) -> Scope:
        scope = copy(self)
        scope.values = ChainMap({}, self.values)
        scope.datasets = ChainMap({}, self.datasets)
        scope.stages = ChainMap({}, self.stages)
        return scope

    def declare(self, table: MutableMapping[str, Declared[T]], name: tree.Name, meaning: T | None) -> None:
        if earlier := table.get(name.text):
            message = f"`{name.text}` is already defined, on line {earlier.span.line}"
            self.draft.error(name.span, message, "give this one another name")
        else:
            table[name.text] = Declared(name.span, meaning)

    def use(self, declared: Declared[T]) -> T | None:
        self.draft.used.add(declared.span)
        return declared.meaning

    def missing(self, name: tree.Name, kind: str, hint: Callable[[], str | None]) -> None:
        if name.text not in self.syntax.unparsed_words:
            self.draft.error(name.span, f"no {kind} `{name.text}`", hint())

    def other_meaning(self, name: str) -> str | None:
        tables: dict[str, Mapping[str, object]] = {
            "param": self.values, "dataset": self.datasets, "stage": self.stages, "function": self.functions,
            "type": self.types,
        }  # fmt: skip
        return next((f"`{name}` is a {kind}" for kind, table in tables.items() if name in table), None)

    def dataset(self, name: tree.Name) -> Rows:
        if declared := self.datasets.get(name.text):
            rows = self.use(declared) or unknown_rows()
            if not self.draft.rehearsing:
                self.draft.guards.append(rows)
            return rows
        for statement in self.syntax.statements:
            if isinstance(statement, tree.Chain) and statement.name and statement.name.text == name.text:
                self.draft.error(
                    name.span,
                    f"dataset `{name.text}` is used before its definition, on line {statement.span.line}, is complete",
                    "define each dataset above the chains that use it",
                )
                return unknown_rows()
        self.missing(
            name, "dataset", lambda: self.other_meaning(name.text) or suggest(name.text, self.datasets, "datasets")
        )
        return unknown_rows()

    def column(self, rows: Rows, name: tree.Name, dataset: tree.Name | None = None) -> Column:
        """The column of this name or, after an error, a broken one that stands in for it."""
        self.draft.host.reaches(name, rows)
        if column := rows.get(name.text):
            return column
        if name.text in rows.absent:
            self.draft.error(name.span, *rows.absent[name.text])
        elif rows.complete:
            message = f"no column `{name.text}`" + (f" in `{dataset.text}`" if dataset else "")
            self.draft.error(name.span, message, suggest(name.text, rows.names, "columns"))
        return self.draft.column(name.text, BROKEN)

    def is_free(self, rows: Rows, name: str, span: Span, hint: str = "rename or drop one of them first") -> bool:
        """Whether a column of this name may be added."""
        existing = rows.alike(name)
        if existing and existing.name != name:
            self.draft.error(span, f"columns `{existing.name}` and `{name}` differ only by letter case", hint)
        elif existing:
            self.draft.error(span, f"there is already a column `{name}`", hint)
        return existing is None

    def add(self, rows: Rows, column: Column, span: Span) -> Column:
        if not self.is_free(rows, column.name, span, "choose another name") and not rows.get(column.name):
            rows.complete = False
        self.draft.host.defines(column, span)
        rows.put(column)
        return column

    def columns(self, rows: Rows, names: Sequence[tree.Name]) -> list[Column]:
        found: dict[str, Column] = {}
        for name in names:
            if name.text in found:
                self.draft.error(name.span, f"`{name.text}` is listed twice")
            found[name.text] = self.column(rows, name)
        return list(found.values())

    def sort_keys(self, rows: Rows, order: Sequence[tree.SortKey]) -> tuple[SortKey, ...]:
        keys = []
        for key in order:
            if isinstance(key.value, tree.Name):
                keys.append(SortKey(Ref(self.column(rows, key.value)), key.descending))
            else:
                self.draft.error(key.value.span, "`order by` takes columns", "compute this in a `map` first")
        return tuple(keys)
