"""Imports the modules that are bundled in a standalone program as text, each when it is first used.

They take a package name of their own, so that they never mix with an installed foldc or with another program's.
This module runs before any of them can be imported, so it needs only the standard library.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

OWN_PATH = "foldc/runtime/bundled.py"
# What `mount` imports.
OWN_IMPORT = "from foldc.runtime.io.storage.cache import private_cache_folder"


class BundleImporter:
    """A finder and loader. `files` holds the text of each file, by its path in foldc's source."""

    def __init__(self, package: str, files: Mapping[str, str], shared_file: str | None) -> None:
        self.package = package
        self.files = files
        self.shared_file = shared_file
        self.bytecode_folder = ""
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
        exec(self._code(path), vars(module))

    def _code(self, path: str) -> CodeType:
        """Compiling the runtime takes as long as a small job runs, and Python caches nothing of a script."""
        cached = self.bytecode_folder and os.path.join(self.bytecode_folder, path.replace("/", ".") + "c")
        try:
            with open(cached, "rb") as file:
                code: CodeType = marshal.loads(file.read())
                return code
        except (OSError, EOFError, ValueError):
            code = compile(self.files[path], path, "exec", dont_inherit=True)
        if cached:
            _keep(marshal.dumps(code), cached)
        return code

    def get_source(self, name: str) -> str | None:
        """For the lines of a traceback."""
        return self.files.get(self._path_of(name) or "")

    def get_data(self, path: str) -> bytes:
        return self.files[path].encode()


def _keep(data: bytes, path: str) -> None:
    """Other runs may be reading it, so it takes its name only when it is whole."""
    partial = f"{path}.{os.urandom(8).hex()}"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    except OSError:
        return


def mount(package: str, files: Mapping[str, str], shared_file: str | None = None) -> None:
    """The package's name must differ whenever its files do."""
    if package not in sys.modules:
        sys.meta_path.insert(0, finder := BundleImporter(package, files, shared_file))
        cache = __import__(f"{package}.runtime.io.storage.cache", fromlist=["*"]).private_cache_folder()
        if cache:
            finder.bytecode_folder = f"{cache}/{package}-{sys.implementation.cache_tag}-{sys.flags.optimize}"


def shared_runtime_file() -> str | None:
    """The file that these modules were read from, if the program does not hold them itself."""
    return getattr(__spec__.loader, "shared_file", None)


def mounting_code() -> str:
    """Source that gives another process the modules that this one has, under the same names.

    Empty where they come from an installed foldc, which the other process must then have too.
    """
    loader = __spec__.loader
    if not hasattr(loader, "files"):
        return ""
    return f"{loader.files[OWN_PATH]}\nmount({loader.package!r}, {loader.files!r})"  # type: ignore[union-attr]
