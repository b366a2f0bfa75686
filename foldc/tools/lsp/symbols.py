"""The symbol index of a file as it stands in the editor, which the checker fills."""

import os
from collections.abc import Mapping
from pathlib import Path

from foldc.check.host import Host
from foldc.check.pipeline import check_scopes
from foldc.check.rows import Rows
from foldc.check.scope import Scope
from foldc.check.state import CheckState, MissingSetting
from foldc.plan.expressions import Column
from foldc.source import Span
from foldc.syntax import tree
from foldc.tools.lsp.parsing import exact_syntax, recovered_syntax
from foldc.tools.lsp.recovery import CURSOR, MADE_UP

# A line and a column, as in a span.
Point = tuple[int, int]


class OpenFiles(Host):
    """Reads a file from the editor if it is open there."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        # By real path.
        self.texts = texts
        self.imported: set[str] = set()

    def exists(self, path: Path) -> bool:
        self.imported.add(os.path.realpath(path))
        return os.path.realpath(path) in self.texts or super().exists(path)

    def read(self, path: Path) -> str:
        text = self.texts.get(os.path.realpath(path))
        return super().read(path) if text is None else text

    def parse(self, text: str, file: str) -> tree.File:
        return exact_syntax(text, file)


class SymbolIndex(OpenFiles):
    """Checks a pipeline after error recovery, and notes what the names in one of its files mean."""

    def __init__(
        self,
        texts: Mapping[str, str],
        pipeline: Path,
        file: Path,
        only_line: int = 0,
        choices: Mapping[str, str] | None = None,
    ) -> None:
        """With `only_line`, chains that cannot bear on that line are left out. `choices` set `stage` params."""
        super().__init__(texts)
        self._only_line = only_line
        self.file = os.path.realpath(file)
        # By real path.
        self.scopes: dict[str, Scope] = {}
        self.keywords: list[str] = []
        # The columns that each name stands for: more than one in a stage that is used more than once.
        self.columns: dict[Point, list[Column]] = {}
        # The columns in reach, for each time that the cursor was looked up.
        self.at_cursor: list[list[Column]] = []
        self._own_name = ""
        self._definitions: dict[tuple[int, str], Span | Column] = {}
        settings = dict(choices or {})
        while True:
            self.state = CheckState(settings, self)
            self.scopes = check_scopes(self.read(pipeline), pipeline, self.state)
            missing = self.state.usage_error
            if not isinstance(missing, MissingSetting) or missing.name in settings:
                break
            # A required param shapes the plan, so check again with a placeholder for it.
            settings[missing.name] = next(iter(missing.stages or ()), "1")
            self._forget()

    def _forget(self) -> None:
        for found in (self.columns, self.at_cursor, self._definitions):
            found.clear()

    def parse(self, text: str, file: str) -> tree.File:
        syntax, keywords = recovered_syntax(text, file)
        if os.path.realpath(file) == self.file:
            self._own_name, self.keywords = file, keywords
            return syntax._replace(statements=_bearing_on(self._only_line, syntax.statements))
        return syntax

    def on_reference(self, name: tree.Name, *rows: Rows) -> None:
        if name.text == CURSOR:
            columns = (column for each in rows for column in each.columns)
            self.at_cursor.append([column for column in columns if column.name not in (CURSOR, MADE_UP)])
        for each in rows:
            if column := each.get(name.text):
                self._note(name.span, column)
                break

    def on_definition(self, column: Column, where: Span | Column) -> None:
        self._definitions.setdefault((column.id, column.name), where)
        if isinstance(where, Span):
            self._note(where, column)

    def _note(self, span: Span, column: Column) -> None:
        if span.file == self._own_name:
            self.columns.setdefault((span.line, span.column), []).append(column)

    def definition(self, column: Column) -> Span | None:
        where = self._definitions.get((column.id, column.name))
        return self.definition(where) if isinstance(where, Column) else where


def _bearing_on(line: int, statements: tuple[tree.Statement, ...]) -> tuple[tree.Statement, ...]:
    """A chain sees only the datasets above it, while any chain may use a stage."""
    around = [each for each in statements if each.span.line <= line <= each.span.end_line]
    if not around or not all(isinstance(each, tree.Chain) for each in around):
        return statements
    return tuple(
        each
        for each in statements
        if not isinstance(each, tree.Chain) or (each.span.line <= line and (each.name or line <= each.span.end_line))
    )
