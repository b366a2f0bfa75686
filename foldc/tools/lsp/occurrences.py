"""The syntax at a point of a file, and the role of the name there."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar, get_args

from foldc.check.scope import Scope
from foldc.source import Span
from foldc.syntax import tree
from foldc.tools.lsp.symbols import Point, SymbolIndex

T = TypeVar("T")

# By the node and the field that hold a name. Any other name is a "value": a column or a param.
_ROLES: dict[tuple[type, str], str] = {
    **{(kind, "name"): "phase" for kind in get_args(tree.Phase)},
    **{(kind, "name"): "declared" for kind in get_args(tree.Statement)},
    (tree.Chain, "start"): "dataset",
    (tree.Use, "name"): "stage",
    (tree.TypeName, "name"): "type",
    (tree.Argument, "name"): "argument",
    (tree.Entry, "name"): "entry",
    (tree.Imported, "name"): "imported",
}
# These fields are named after their role, in any node.
_ROLE_FIELDS = ("dataset", "format", "miss", "function", "field", "unit", "type")


def holds(span: Span, point: Point) -> bool:
    return (span.line, span.column) <= point <= (span.end_line, span.end_column)


def file_and_line(span: Span) -> str:
    return f"{os.path.basename(span.file)}:{span.line}"


def _children(node: tuple[Any, ...]) -> Iterator[Any]:
    for part in node:
        if hasattr(part, "span"):
            yield part
        elif isinstance(part, tuple):
            yield from _children(part)


class Occurrence(NamedTuple):
    symbols: SymbolIndex
    scope: Scope
    point: Point
    # From the statement down to the smallest part that holds the point.
    path: list[Any]

    @classmethod
    def at(cls, symbols: SymbolIndex, point: Point, file: str = "") -> "Occurrence":
        """`file` is a real path, by default that of the index's own file."""
        scope = symbols.scopes[file or symbols.file]
        path: list[Any] = []
        parts: tuple[Any, ...] = scope.syntax.statements
        while around := [part for part in _children(parts) if holds(part.span, point)]:
            # Between two parts, the point belongs to the one that starts there.
            parts = max(around, key=lambda part: (part.span.line, part.span.column))
            path.append(parts)
        return cls(symbols, scope, point, path)

    @property
    def name(self) -> tree.Name | None:
        return self.path[-1] if self.path and isinstance(self.path[-1], tree.Name) else None

    def nearest(self, kind: type[T]) -> T | None:
        return next((part for part in reversed(self.path) if isinstance(part, kind)), None)

    @property
    def role(self) -> str | None:
        if self.name is None:
            return None
        parent = self.path[-2]
        field = next((field for field, part in zip(parent._fields, parent, strict=True) if part == self.name), "")
        return field if field in _ROLE_FIELDS else _ROLES.get((type(parent), field), "value")

    @property
    def parameters(self) -> tuple[tree.Parameter, ...]:
        """Those of the stage or function that it is in."""
        return getattr(self.path[0], "parameters", ()) if self.path else ()
