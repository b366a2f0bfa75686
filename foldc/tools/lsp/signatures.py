"""Signature help: what the call around the cursor takes, and which of that is being written."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from foldc.check.options import read_options, write_options
from foldc.runtime.io.registry import READ_FORMATS, WRITE_FORMATS
from foldc.syntax import tree
from foldc.syntax.tokens import CLOSERS, OPENERS, WORD, tokenize
from foldc.tools.lsp.builtins import builtin_functions
from foldc.tools.lsp.declarations import declaration_at
from foldc.tools.lsp.fragments import is_large
from foldc.tools.lsp.occurrences import Occurrence
from foldc.tools.lsp.symbols import Point, SymbolIndex


class Signature(NamedTuple):
    label: str
    documentation: str
    # Where each parameter starts and ends in the label.
    parameters: list[tuple[int, int]]
    # The index of the one being written, if the signature has it.
    active: int | None


class _Bracket(NamedTuple):
    before: tree.Token
    opener: tree.Token
    # The tokens of each argument so far, less what is inside their own brackets.
    arguments: list[list[tree.Token]]


def _open_calls(tokens: Sequence[tree.Token]) -> Iterator[_Bracket]:
    """The round brackets after a name that are open after these tokens, from the innermost."""
    opened: list[_Bracket] = []
    for before, token in pairwise(tokens):
        if token.text in OPENERS:
            opened.append(_Bracket(before, token, [[]]))
        elif token.text in CLOSERS:
            del opened[-1:]
        elif opened and token.text == ",":
            opened[-1].arguments.append([])
        elif opened:
            opened[-1].arguments[-1].append(token)
    return (each for each in reversed(opened) if each.opener.text == "(" and each.before.type in (WORD, "NAME"))


def _parameters(label: str) -> list[tuple[int, int]]:
    found, depth, start = [], 0, None
    for token in tokenize(label, "")[0]:
        depth -= token.text in CLOSERS
        if start is not None and (not depth or (depth == 1 and token.text == ",")):
            found.append((start, token.span.column - 1))
            start = None
        elif start is None and depth:
            start = token.span.column - 1
        if not depth and token.text in CLOSERS:
            break
        depth += token.text in OPENERS
    # Python's marks between kinds of parameters.
    return [(start, end) for start, end in found if label[start:end] not in ("/", "*")]


def _labels(here: Occurrence, name: str) -> tuple[list[str], str]:
    """The signatures of what is called, and its documentation."""
    if here.role == "format":
        is_read = isinstance(here.path[-2], tree.Read)
        formats, options = (READ_FORMATS, read_options) if is_read else (WRITE_FORMATS, write_options)
        if format := formats.get(name):
            names = ["PATH" if format.is_path("") else "NAME", *(f"{option} =" for option in options(format))]
            return [f"{'read' if is_read else 'write'} {name}({', '.join(names)})"], ""
    elif here.role in ("function", "stage") and (declaration := declaration_at(here)):
        syntax = getattr(declaration.definition, "syntax", None)
        if isinstance(syntax, tree.Fn | tree.Stage):
            written = (" ".join(here.scope.state.text_of(each.span).split()) for each in syntax.parameters)
            return [f"{name}({', '.join(written)})"], declaration.documentation
        return [declaration.heading] * declaration.span.file.endswith(".py"), declaration.documentation
    elif here.role == "function" and (function := builtin_functions().get(name)):
        return function
    return [], ""


def _active(parameters: list[str], arguments: list[list[tree.Token]], takes_names: bool) -> int | None:
    words = [token.text for token in arguments[-1]]
    if takes_names and words[1:2] == ["="]:
        names = [each.replace("=", ":").partition(":")[0].strip() for each in parameters]
        return names.index(words[0]) if words[0] in names else None
    if len(arguments) <= len(parameters):
        return None if parameters[len(arguments) - 1].endswith("=") else len(arguments) - 1
    return len(parameters) - 1 if parameters and parameters[-1].endswith("...") else None


def signatures_at(symbols: SymbolIndex, lines: list[str], point: Point) -> list[Signature]:
    line, column = point
    text = "\n".join([*lines[: line - 1], lines[line - 1][: column - 1]])
    if is_large(text):
        return []
    # Brackets that earlier statements left open are no concern of this one.
    starts = [(each.span.line, each.span.column) for each in symbols.scopes[symbols.file].syntax.statements]
    first = max((start for start in starts if start <= point), default=point)
    tokens = [token for token in tokenize(text, "")[0][:-1] if (token.span.line, token.span.column) >= first]
    for call in _open_calls(tokens):
        here = Occurrence.at(symbols, (call.before.span.line, call.before.span.column))
        labels, documentation = _labels(here, here.name.text) if here.name else ([], "")
        found = []
        for label in labels:
            parameters = _parameters(label)
            active = _active([label[start:end] for start, end in parameters], call.arguments, here.role != "function")
            found.append(Signature(label, documentation, parameters, active))
        if found:
            return found
    return []
