"""Document symbols: a file's statements, with the phases of each chain and stage."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lsprotocol.types import SymbolKind as Kind

from foldc.check.scope import Scope
from foldc.source import Span
from foldc.syntax import tree
from foldc.tools.lsp.recovery import MADE_UP

_KINDS = {
    tree.Parameter: Kind.Constant,
    tree.Alias: Kind.Struct,
    tree.Fn: Kind.Function,
    tree.Stage: Kind.Method,
    tree.Chain: Kind.Module,
    tree.Import: Kind.Package,
    tree.Sink: Kind.File,
}
_LONGEST_TITLE = 60


class Heading(NamedTuple):
    title: str
    kind: Kind
    span: Span
    # Of its name, or else its start.
    selection: Span
    children: list["Heading"]


def _opening(scope: Scope, span: Span) -> str:
    """What is written before a body."""
    text = re.split(r"\s*\{\s|\{\}|\n", scope.state.text_of(span), maxsplit=1)[0]
    return text.strip()[:_LONGEST_TITLE] or "..."


def _headings(scope: Scope, parts: tuple[Any, ...]) -> Iterator[Heading]:
    for part in parts:
        span, name, sink = part.span, getattr(part, "name", None), getattr(part, "sink", None)
        # A `map` stage's one phase is the stage itself.
        phases = [each for each in getattr(part, "phases", ()) if each.span != span]
        children = list(_headings(scope, (*phases, sink) if sink else (*phases,)))
        if name and name.text != MADE_UP:
            title, selection = name.text.strip() or "...", name.span
        else:
            title, selection = _opening(scope, (sink or part).span), Span(span.file, *(span.line, span.column) * 2)
        yield Heading(title, _KINDS.get(type(part), Kind.Operator), span, selection, children)


def outline(scope: Scope) -> list[Heading]:
    return list(_headings(scope, scope.syntax.statements))
