"""Errors that end the parsing of a statement."""

from foldc.source import Diagnostic, Edit, Span
from foldc.syntax.limits import MAX_NESTING


class ParseError(Exception):
    def __init__(self, span: Span, message: str, hint: str | None = None, fix: tuple[Edit, ...] = ()) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(span, message, hint, fix)


def too_deep(span: Span) -> ParseError:
    hint = "compute a part of it in a step of its own"
    return ParseError(span, f"this is nested deeper than the limit of {MAX_NESTING} levels", hint)
