"""The code that decides what one of the user's Python functions returns, read and never run."""

import ast
import os
from collections.abc import Iterable, Iterator
from copy import deepcopy
from hashlib import sha256
from typing import NamedTuple

from foldc.model.specs import PythonFunction
from foldc.runtime.udf.modules import module_path
from foldc.runtime.udf.sources import may_keep_state, source_trees

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# With any of these, code can reach a function or a docstring without naming it.
_REFLECTION = {
    "globals",
    "locals",
    "vars",
    "eval",
    "getattr",
    "modules",
    "inspect",
    "__dict__",
    "__doc__",
    "__globals__",
}
# And with these, it can run a file that no import names.
_LOADERS = {"sys.path", "addsitedir", "import_module", "spec_from_file_location", "__import__", "runpy", "exec"}


class Code(NamedTuple):
    """A function at the top of a file, or all the rest of that file."""

    path: str
    line: int
    text: str
    # Comments and layout leave it as it is.
    digest: str
    is_function: bool = False


def code_behind(function: PythonFunction, folder: str) -> Iterator[Code]:
    """Its module and those that it imports from that folder, less the functions that it cannot reach."""
    module = module_path(function, folder)
    trees = source_trees(module)
    statements = [statement for tree in trees.values() for statement in tree.body]
    names = _reached_names(function.attribute, statements)
    if not names.isdisjoint(_LOADERS):
        # A digest that equals no other, since what is loaded may have changed.
        yield Code(
            module, 1, "loads code through sys.path or importlib, which cannot be compared", os.urandom(16).hex()
        )
    is_reflective = not names.isdisjoint(_REFLECTION)
    # Another function could leave something for this one to find.
    keeps_all = is_reflective or (not function.pure and may_keep_state(module))
    for path, tree in sorted(trees.items()):
        used_at_top = {name for each in tree.body if not _plain_function(each) for name in _names_in(each)}
        functions, rest = [], list[ast.stmt]()
        for statement in tree.body:
            if not (name := _plain_function(statement)):
                rest.append(statement)
            elif keeps_all or name in names:
                functions.append(Code(path, statement.lineno, f"def {name}", _digest([statement], is_reflective), True))
                # A mark of where it stands among the statements that use or replace it.
                rest += [ast.Global([name])] * (not used_at_top.isdisjoint((name, "*")))
        yield from sorted(functions, key=lambda code: code.text)
        yield Code(path, 1, "imports, constants and other top-level code", _digest(rest, is_reflective))


def _plain_function(statement: ast.stmt) -> str | None:
    """The name of a function whose definition runs no code."""
    if isinstance(statement, _Function) and not statement.decorator_list:
        return None if any(isinstance(node, ast.Call) for node in ast.walk(statement.args)) else statement.name
    return None


def _reached_names(function: str, statements: list[ast.stmt]) -> set[str]:
    names, waiting = {function}, statements
    while found := {each for each in waiting if _plain_function(each) in (None, *names)}:
        names.update(name for statement in found for name in _names_in(statement))
        waiting = [each for each in waiting if each not in found]
    return names


def _names_in(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(ast.Name("sys"), "path"):
                yield "sys.path"
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                yield name


def _digest(statements: Iterable[ast.stmt], with_docstrings: bool) -> str:
    tree = ast.Module(deepcopy(list(statements)), [])
    for node in () if with_docstrings else ast.walk(tree):
        # A decorator or a base class may read one.
        is_plain = isinstance(node, _Function) and not node.decorator_list
        if isinstance(node, ast.Module | _Function) and (is_plain or node is tree) and ast.get_docstring(node):
            del node.body[0]
    return sha256(ast.dump(tree).encode()).hexdigest()
