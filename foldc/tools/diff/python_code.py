"""The code that decides what one of the user's Python functions returns, read and never run."""

import ast
import os
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial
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
    "attrgetter",
    "methodcaller",
}
# And with these, it can run a file that no import names.
_LOADERS = {
    "sys.path",
    "meta_path",
    "addsitedir",
    "import_module",
    "machinery",
    "spec_from_file_location",
    "__import__",
    "runpy",
    "exec",
}


class PythonCode(NamedTuple):
    """A function at the top of a file, or all the rest of that file."""

    path: str
    line: int
    text: str
    # Comments and layout leave it as it is.
    digest: str
    is_function: bool = False


def code_behind(function: PythonFunction, folder: str) -> Iterator[PythonCode]:
    """Its module and those that it imports from that folder, less the functions that it cannot reach."""
    module = module_path(function, folder)
    trees = source_trees(module)
    statements = [statement for tree in trees.values() for statement in tree.body]
    names = _reached_names(function.attribute, statements)
    if not names.isdisjoint(_LOADERS):
        # A digest that equals no other, since what is loaded may have changed.
        yield PythonCode(
            module, 1, "loads code through sys.path or importlib, which cannot be compared", os.urandom(16).hex()
        )
    is_reflective = not names.isdisjoint(_REFLECTION)
    # Another function could leave something for this one to find.
    keeps_all = is_reflective or (not function.pure and may_keep_state(module))
    for path, tree in sorted(trees.items()):
        used_at_top = {name for each in tree.body if not _plain_function(each) for name in _names_in(each)}
        functions, rest = [], list[ast.stmt]()
        digest = partial(_digest, os.path.relpath(path, os.path.dirname(module)), with_docstrings=is_reflective)
        for statement in tree.body:
            if not (name := _plain_function(statement)):
                rest.append(statement)
            elif keeps_all or name in names:
                functions.append(PythonCode(path, statement.lineno, f"def {name}", digest([statement]), True))
                # A mark of where it stands among the statements that use or replace it.
                rest += [ast.Global([name])] * (not used_at_top.isdisjoint((name, "*")))
        yield from sorted(functions, key=lambda code: code.text)
        yield PythonCode(path, 1, "imports, constants and other top-level code", digest(rest))


def _plain_function(statement: ast.stmt) -> str | None:
    """The name of a function whose definition runs no code, and that runs only where it is named."""
    if not isinstance(statement, _Function) or statement.decorator_list or statement.name.startswith("__"):
        return None
    defaults = filter(None, [*statement.args.defaults, *statement.args.kw_defaults])
    return statement.name if all(isinstance(each, ast.Constant) for each in defaults) else None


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
            case ast.ImportFrom(str(module), aliases):
                yield from (*module.split("."), *(f"{module}.{alias.name}" for alias in aliases))
            case ast.alias(name, renamed):
                yield from (*name.split("."), renamed or name)
            case ast.Name(name) | ast.Attribute(attr=name) | ast.FunctionDef(name) | ast.ClassDef(name):
                yield name


def _digest(file: str, statements: Iterable[ast.stmt], with_docstrings: bool) -> str:
    tree = ast.Module(deepcopy(list(statements)), [])
    for node in () if with_docstrings else ast.walk(tree):
        # A decorator or a base class may read one.
        is_plain = isinstance(node, _Function) and not node.decorator_list
        if isinstance(node, ast.Module | _Function) and (is_plain or node is tree) and ast.get_docstring(node):
            del node.body[0]
    return sha256(repr((file, ast.dump(tree))).encode()).hexdigest()
