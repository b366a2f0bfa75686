"""Spans of source files, and the errors that point at them."""

from dataclasses import dataclass
from typing import NamedTuple

from foldc.model.errors import FoldcError

# The compiler recurses over expressions, whose depth the checker limits to fit within this.
RECURSION_LIMIT = 10_000


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """Lines and columns count from 1; the end column is the one after the last character."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Edit(NamedTuple):
    """Replaces a span with a text."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    span: Span
    message: str
    hint: str | None = None
    # The edits that do as the hint says, if there is one sure way.
    fix: tuple[Edit, ...] = ()

    def __str__(self) -> str:
        return f"{self.span}: {self.message}" + (f"; {self.hint}" if self.hint else "")


class CompileError(FoldcError):
    """Every error found in a pipeline, with the text of the files that they point into."""

    def __init__(self, diagnostics: list[Diagnostic], texts: dict[str, str]) -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics
        self.texts = texts
