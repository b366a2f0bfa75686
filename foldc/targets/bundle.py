"""Making a program standalone: its imports from foldc are replaced by the definitions that it reaches."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import foldc
from foldc.runtime.package_text import package_text
from foldc.targets.branches import without_branches
from foldc.targets.python_text import text_block

# Decorators from here register a function with the compiler, and mean nothing in a program.
_REGISTRY = "foldc.functions.definition"


@dataclass(frozen=True, order=True)
class _Import:
    module: str
    # Empty for a plain `import module`.
    name: str
    alias: str
    for_types_only: bool

    @property
    def is_ours(self) -> bool:
        return self.module.partition(".")[0] == foldc.__name__


@dataclass(frozen=True)
class _Definition:
    module: str
    line: int
    names: tuple[str, ...]
    text: str
    tree: ast.stmt

    @cached_property
    def uses(self) -> set[str]:
        return {part.id for part in ast.walk(self.tree) if isinstance(part, ast.Name)}


@dataclass
class _Module:
    imports: dict[str, list[_Import]] = field(default_factory=lambda: defaultdict(list))
    definitions: dict[str, list[_Definition]] = field(default_factory=lambda: defaultdict(list))


def bundle(imports: Iterable[str], own_names: Iterable[str] = (), unused: frozenset[str] = frozenset()) -> str:
    """The source that does the work of some import statements without foldc. Its annotations must not be evaluated.

    `own_names` are the program's top-level names, which the copied code must not also define.
    `unused` are the features whose branches are left out.
    """
    root = _Module()
    for statement in ast.parse("\n".join(imports)).body:
        _note_import(root, statement, for_types_only=False)
    copied: dict[_Definition, None] = {}
    outside: set[_Import] = set()
    pending = [(root, name) for name in root.imports]
    while pending:
        module, name = pending.pop()
        for imported in module.imports.get(name, ()):
            if imported.is_ours:
                pending.append((_module(imported.module, unused), imported.name))
            else:
                outside.add(imported)
        for definition in module.definitions.get(name, ()):
            if definition not in copied:
                copied[definition] = None
                pending += [(module, used) for used in definition.uses]
    _refuse_clashes(copied, outside, own_names)
    order = {name: place for place, name in enumerate(_import_order(root, unused, set()))}
    definitions = sorted(copied, key=lambda definition: (order[definition.module], definition.line))
    return _import_block(outside) + "".join(_spaced(definitions))


def _spaced(definitions: list[_Definition]) -> Iterator[str]:
    was_constant = False
    for definition in definitions:
        is_constant = "\n" not in definition.text
        yield ("" if was_constant and is_constant else "\n\n") + definition.text + "\n"
        was_constant = is_constant


@cache
def _module(name: str, unused: frozenset[str]) -> _Module:
    stem = Path(foldc.__file__).parent.parent.joinpath(*name.split("."))
    text = (stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")).read_text(encoding="utf-8")
    text = without_branches(text, unused)
    lines = text.split("\n")
    module = _Module()
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.If):
            for inner in statement.body:
                _note_import(module, inner, for_types_only=True)
        elif names := _defined_names(statement):
            definition = _definition(module, name, names, statement, lines)
            for defined in names:
                module.definitions[defined].append(definition)
        else:
            _note_import(module, statement, for_types_only=False)
    return module


def _note_import(module: _Module, statement: ast.stmt, *, for_types_only: bool) -> None:
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            bound = alias.asname or alias.name.partition(".")[0]
            module.imports[bound].append(_Import(alias.name, "", alias.asname or "", for_types_only))
    elif isinstance(statement, ast.ImportFrom):
        for alias in statement.names:
            imported = _Import(statement.module or "", alias.name, alias.asname or "", for_types_only)
            module.imports[alias.asname or alias.name].append(imported)


def _defined_names(statement: ast.stmt) -> tuple[str, ...]:
    match statement:
        case ast.FunctionDef() | ast.ClassDef():
            return (statement.name,)
        case ast.Assign() | ast.AnnAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            return tuple(part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
        case _:
            return ()


def _definition(module: _Module, name: str, names: tuple[str, ...], node: ast.stmt, lines: list[str]) -> _Definition:
    match node:
        case ast.Assign(value=ast.Call(func=ast.Name(package_text.__name__), args=files)):
            text = f"{names[0]} = {text_block(package_text(*map(ast.literal_eval, files)))}"
            return _Definition(name, node.lineno, names, text, ast.Pass())
    above = []
    start = node.lineno
    if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.decorator_list:
        start = node.decorator_list[0].lineno
        node.decorator_list = [decorator for decorator in node.decorator_list if not _registers(module, decorator)]
        above = [f"@{ast.unparse(decorator)}" for decorator in node.decorator_list]
    while start > 1 and lines[start - 2].startswith("#"):
        start -= 1
        above.insert(0, lines[start - 1])
    text = "\n".join([*above, *lines[node.lineno - 1 : node.end_lineno]])
    return _Definition(name, node.lineno, names, text, node)


def _registers(module: _Module, decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return isinstance(called, ast.Name) and any(
        imported.module == _REGISTRY for imported in module.imports.get(called.id, ())
    )


def _import_order(module: _Module, unused: frozenset[str], seen: set[str]) -> Iterator[str]:
    """Modules in the order that Python would finish importing them."""
    imports = [imported for group in module.imports.values() for imported in group if imported.is_ours]
    for imported in sorted(imports, key=lambda imported: (imported.for_types_only, imported.module)):
        if imported.module not in seen:
            seen.add(imported.module)
            yield from _import_order(_module(imported.module, unused), unused, seen)
            yield imported.module


def _refuse_clashes(copied: Iterable[_Definition], outside: set[_Import], own_names: Iterable[str]) -> None:
    owners: dict[str, set[str]] = defaultdict(set)
    for definition in copied:
        for name in definition.names:
            owners[name].add(definition.module)
    for imported in outside:
        package = imported.module.partition(".")[0]
        owners[imported.alias or imported.name or package].add(f"{package} {imported.name}")
    for name in own_names:
        owners[name].add("the program")
    if clashes := {name: sorted(modules) for name, modules in owners.items() if len(modules) > 1}:
        raise AssertionError(f"copied code defines a name twice: {clashes}")


def _import_block(imports: set[_Import]) -> str:
    needed = {(item.module, item.name, item.alias) for item in imports if not item.for_types_only}
    for_types = {(item.module, item.name, item.alias) for item in imports} - needed
    if for_types:
        needed.add(("typing", "TYPE_CHECKING", ""))
    standard = {item for item in needed if item[0].partition(".")[0] in sys.stdlib_module_names}
    blocks = [_import_lines(standard), _import_lines(needed - standard)]
    if for_types:
        blocks.append(["if TYPE_CHECKING:", *(f"    {line}" for line in _import_lines(for_types))])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _import_lines(imports: set[tuple[str, str, str]]) -> list[str]:
    plain = []
    by_module: dict[str, list[str]] = defaultdict(list)
    for module, name, alias in sorted(imports):
        renamed = f" as {alias}" if alias else ""
        if name:
            by_module[module].append(name + renamed)
        else:
            plain.append(f"import {module}{renamed}")
    return plain + [f"from {module} import {', '.join(names)}" for module, names in by_module.items()]
