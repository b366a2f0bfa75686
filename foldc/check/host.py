"""The checker's hooks for loading files and observing names, which the language server overrides."""

import os
from pathlib import Path

from foldc.check.rows import Rows
from foldc.plan.expressions import Column
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.parser import parse
from foldc.syntax.sources import read_source


class Host:
    def exists(self, path: Path) -> bool:
        return os.path.isfile(path)

    def read(self, path: Path) -> str:
        return read_source(path)

    def parse(self, text: str, file: str) -> tree.File:
        return parse(text, file)

    def on_reference(self, name: tree.Name, *rows: Rows) -> None:
        """Called when a name is looked up among the columns of these rows."""

    def on_definition(self, column: Column, where: Span | Column) -> None:
        """Called when a column is defined at a span, or takes its values from another column."""

    def on_namesakes(self, column: Column, other: Column) -> None:
        """Called when a column replaces or is matched with another because they have the same name."""

    def on_template(self, written: tree.Expression, param: Span) -> None:
        """Called when a template uses the param that is declared at a span."""
