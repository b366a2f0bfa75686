"""Compiles C into a shared library: with the command in CC, or else `cc`, or else the ziglang package."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

_SOURCE, _OBJECT, _LIBRARY = "scanner.c", "scanner.o", "scanner.so"


def chosen_command() -> list[str]:
    """The words of CC. Empty unless it names a program that is here."""
    words = shlex.split(os.environ.get("CC", ""))
    return words if words and shutil.which(words[0]) else []


def _recipes(flags: Sequence[str]) -> Iterator[list[list[str]]]:
    """The commands for each compiler that is worth a try. A `cc` may lack its headers or its linker."""
    if chosen := chosen_command():
        yield [[*chosen, *flags, "-shared", _SOURCE, "-o", _LIBRARY]]
        return
    if shutil.which("cc"):
        yield [["cc", *flags, "-shared", _SOURCE, "-o", _LIBRARY]]
    if (package := importlib.util.find_spec("ziglang")) and package.origin:
        zig = os.path.join(os.path.dirname(package.origin), "zig")
        # Zig builds for this very processor by default, and a cache may be shared.
        compiling = [zig, "cc", "-mcpu=baseline", "-g0", *flags]
        if sys.platform == "linux":
            # Linking through `zig cc` would first build Zig's own libraries, which the scanner does not need.
            yield [[*compiling, "-c", _SOURCE, "-o", _OBJECT], [zig, "ld.lld", "-shared", _OBJECT, "-o", _LIBRARY]]
        else:
            yield [[*compiling, "-shared", _SOURCE, "-o", _LIBRARY]]


def _failure_of(command: list[str], folder: str) -> str | None:
    environment = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder}
    run = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    first_line = run.stderr.decode(errors="replace").strip().partition("\n")[0]
    return f"the C compiler failed: {first_line or f'status {run.returncode}'}" if run.returncode else None


def build_library(source: str, flags: Sequence[str], library: Path) -> None:
    """Raises OSError with the last reason."""
    failure: str | None = "there is no C compiler; install one, or the ziglang package"
    for commands in _recipes(flags):
        # Other runs may be building or loading it, so it takes its name only when it is whole.
        with tempfile.TemporaryDirectory(prefix="building-", dir=library.parent) as folder:
            Path(folder, _SOURCE).write_text(source, encoding="utf-8")
            failure = next(filter(None, (_failure_of(command, folder) for command in commands)), None)
            if not failure:
                ctypes.CDLL(os.path.join(folder, _LIBRARY))  # One that does not load must not be kept.
                with open(Path(folder, _LIBRARY), "rb") as built:
                    os.fsync(built.fileno())
                Path(folder, _LIBRARY).replace(library)
                return
    raise OSError(failure)
