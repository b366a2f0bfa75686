"""Where the checker gets its files, and whom it tells what it finds. The language server has a host of its own."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from foldc.syntax.parser import parse
from foldc.syntax.sources import read_source

if TYPE_CHECKING:
    from foldc.check.rows import Rows
    from foldc.check.scope import Scope
    from foldc.plan.expressions import Column
    from foldc.source import Span
    from foldc.syntax import tree


class Host:
    def exists(self, path: Path) -> bool:
        return os.path.isfile(path)

    def read(self, path: Path) -> str:
        return read_source(path)

    def parse(self, text: str, file: str) -> tree.File:
        return parse(text, file)

    def enters(self, path: Path, scope: Scope) -> None:
        """A file is about to be checked, which fills its scope."""

    def reaches(self, name: tree.Name, *rows: Rows) -> None:
        """A name is looked for among the columns of these rows."""

    def defines(self, column: Column, where: Span | Column) -> None:
        """A column is written out at this place, or takes its values from another."""
