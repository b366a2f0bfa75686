"""Resolves the use of a name to its declaration, across imports."""

import ast
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from foldc.check.scope import Function, Scope
from foldc.check.types import special_kind
from foldc.model.types import Type
from foldc.plan.expressions import Column
from foldc.source import Span
from foldc.syntax import tree
from foldc.tools.lsp.occurrences import Occurrence, holds
from foldc.tools.lsp.symbols import SymbolIndex


class Declaration(NamedTuple):
    # Of its name.
    span: Span
    # Its first line, and the comment above that or its docstring.
    heading: str
    documentation: str = ""
    definition: Any = None


def imported_path(statement: tree.Import) -> Path:
    return Path(statement.span.file).parent / statement.path.value


def library_of(symbols: SymbolIndex, statement: tree.Import) -> Scope | None:
    return symbols.scopes.get(os.path.realpath(imported_path(statement)))


def declared(symbols: SymbolIndex, scope: Scope, kind: str, name: str) -> Declaration | None:
    found = scope.tables[kind].get(name)
    if found is None:
        return None
    span = found.span
    for statement in scope.syntax.statements:
        if isinstance(statement, tree.Import) and holds(statement.span, (span.line, span.column)):
            if isinstance(found.definition, Function):
                return _python_function(imported_path(statement), found.definition.signature.definition)
            # Files that import each other are in error, and the name then has no meaning.
            library = library_of(symbols, statement) if found.definition else None
            return declared(symbols, library, kind, name) if library else None
    lines = scope.state.lines_of(span.file)[: span.line]
    comment = [*takewhile(lambda line: line.startswith("#"), reversed(lines[:-1]))]
    heading = re.sub(r"\s*\{\s*$", "", lines[-1].strip())
    return Declaration(span, heading, " ".join(line.lstrip("# ") for line in reversed(comment)), found.definition)


def _python_function(file: Path, definition: ast.FunctionDef | ast.AsyncFunctionDef) -> Declaration:
    words = "async def" if isinstance(definition, ast.AsyncFunctionDef) else "def"
    start = definition.col_offset + len(words) + 2
    span = Span(str(file), definition.lineno, start, definition.lineno, start + len(definition.name))
    result = f" -> {ast.unparse(definition.returns)}" if definition.returns else ""
    heading = f"{words} {definition.name}({ast.unparse(definition.args)}){result}"
    return Declaration(span, heading, (ast.get_docstring(definition) or "").split("\n\n")[0])


def stage_parameters(here: Occurrence, use: tree.Use) -> tuple[tree.Parameter, ...]:
    stage = here.scope.stages.get(use.name.text)
    return getattr(stage.definition.syntax, "parameters", ()) if stage and stage.definition else ()


def _kinds(here: Occurrence) -> Iterator[str]:
    """The tables in which this name is looked for."""
    match here.role:
        case "dataset" | "stage" | "function" | "type":
            yield here.role
        case "value":
            yield "param"
            # An argument, or the default of a parameter, may name a dataset or a stage.
            if isinstance(here.path[-2], tree.Argument | tree.Parameter):
                yield from ("dataset", "stage")
        case "imported" | "declared" | "phase":
            for kind, table in here.scope.tables.items():
                if any(holds(each.span, here.point) for each in table.values()):
                    yield kind


def _parameters_in_reach(here: Occurrence) -> tuple[tree.Parameter, ...]:
    """Those of a stage or a `fn` that this name could stand for."""
    if here.role == "argument":
        use = here.path[-3]
        return stage_parameters(here, use) if isinstance(use, tree.Use) else ()
    # A default is worked out where the stage is declared.
    if here.nearest(tree.Parameter):
        return ()
    kinds = set(_kinds(here))
    return tuple(each for each in here.parameters if kind_of(each) in kinds)


def kind_of(parameter: tree.Parameter) -> str:
    """The table that holds it."""
    special = special_kind(parameter.type)
    return special if special in ("dataset", "stage") else "param"


def declaration_at(here: Occurrence) -> Declaration | None:
    if here.name is None:
        return None
    name = here.name.text
    for parameter in _parameters_in_reach(here):
        if parameter.name.text == name:
            return Declaration(parameter.name.span, here.scope.state.text_of(parameter.span).partition("\n")[0])
    found = (declared(here.symbols, here.scope, kind, name) for kind in _kinds(here))
    return next(filter(None, found), None)


def columns_at(here: Occurrence) -> list[Column]:
    name = here.name
    if name is None or here.role != "value":
        return []
    return here.symbols.columns.get((name.span.line, name.span.column), [])


def types_of(symbols: SymbolIndex, value: tree.Expression) -> list[Type]:
    """For a column, and for a field or an item of one."""
    match value:
        case tree.Name(span=span):
            return [column.type for column in symbols.columns.get((span.line, span.column), ())]
        case tree.Member():
            records = types_of(symbols, value.record)
            return [type for record in records for name, type in record.fields if name == value.field.text]
        case tree.Operation(operator="index"):
            return [type.item for type in types_of(symbols, value.operands[0]) if type.item]
        case _:
            return []


def definitions_at(here: Occurrence) -> list[Span]:
    statement = here.nearest(tree.Import)
    if statement and here.path[-1] == statement.path:
        path = imported_path(statement)
        return [Span(str(path), 1, 1, 1, 1)] if here.symbols.exists(path) else []
    if spans := list(filter(None, map(here.symbols.definition, columns_at(here)))):
        return list(dict.fromkeys(spans))
    declaration = declaration_at(here)
    return [declaration.span] if declaration else []
