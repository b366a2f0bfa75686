"""Imports the modules that a standalone program carries as text, each when it is first used.

They take a package name of their own, so that they never mix with an installed foldc or with another program's.
This module runs before any of them can be imported, so it needs only the standard library.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType

OWN_PATH = "foldc/runtime/carried.py"


class CarriedFiles:
    """A finder and loader. `files` holds the text of each file, by its path in foldc's source."""

    def __init__(self, package: str, files: Mapping[str, str]) -> None:
        self.package = package
        self.files = files
        self._builtins = {**vars(builtins), "__import__": self._import}

    def _import(self, name: str, *arguments: object) -> ModuleType:
        top, dot, rest = name.partition(".")
        return builtins.__import__(self.package + dot + rest if top == "foldc" else name, *arguments)  # type: ignore[arg-type]

    def _path_of(self, name: str) -> str | None:
        top, *inner = name.split(".")
        stem = "/".join(["foldc", *inner])
        paths = (f"{stem}.py", f"{stem}/__init__.py") if top == self.package else ()
        return next((path for path in paths if path in self.files), None)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (file := self._path_of(name)):
            return None
        spec = ModuleSpec(name, self, origin=file, is_package=file.endswith("/__init__.py"))  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        vars(module)["__builtins__"] = self._builtins
        exec(compile(self.files[path], path, "exec", dont_inherit=True), vars(module))

    def get_source(self, name: str) -> str | None:
        """For the lines of a traceback."""
        return self.files.get(self._path_of(name) or "")

    def get_data(self, path: str) -> bytes:
        return self.files[path].encode()


def mount(package: str, files: Mapping[str, str]) -> None:
    if package not in sys.modules:
        sys.meta_path.insert(0, CarriedFiles(package, files))
        __import__(package)


def mounting_code() -> str:
    """Source that gives another process the modules that this one has, under the same names.

    Empty where they come from an installed foldc, which the other process must then have too.
    """
    loader = __spec__.loader
    if not hasattr(loader, "files"):
        return ""
    return f"{loader.files[OWN_PATH]}\nmount({loader.package!r}, {loader.files!r})"  # type: ignore[union-attr]
