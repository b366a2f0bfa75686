"""Builds the scanner with the machine's C compiler, once, and loads it."""

from __future__ import annotations

import ctypes
import hashlib
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from foldc.runtime.package_text import package_text
from foldc.runtime.storage.cache import private_cache_folder

SCANNER_SOURCE = package_text(__file__, "values.c", "fields.c", "columns.c", "stream.c")
SCANNER_FLAGS = "-O2 -shared -fPIC -pthread"


def _build_scanner(command: str, library: Path) -> None:
    import shlex
    import subprocess

    # Other runs may be building or loading it, so it takes its name only when it is whole.
    with tempfile.TemporaryDirectory(prefix="building-", dir=library.parent) as folder:
        built = Path(folder, library.name)
        arguments = [*shlex.split(command), "-x", "c", "-", "-o", str(built)]
        if subprocess.run(arguments, input=SCANNER_SOURCE.encode(), capture_output=True).returncode:
            return
        with open(built, "rb") as stream:
            os.fsync(stream.fileno())
        built.replace(library)


@cache
def scanner_library() -> ctypes.CDLL | None:
    """None on a machine that cannot build, keep or load it."""
    folder = private_cache_folder()
    if folder is None:
        return None
    command = f"{os.environ.get('CC') or 'cc'} {SCANNER_FLAGS}"
    version = hashlib.sha256(os.fsencode(command + SCANNER_SOURCE)).hexdigest()[:16]
    path = folder / f"scanner-{version}-{sys.platform}-{os.uname().machine}.so"
    try:
        if not path.exists():
            _build_scanner(command, path)
        library = ctypes.PyDLL(str(path))
    except (OSError, ValueError):
        return None
    library.stream_capsule.restype = ctypes.py_object
    return library
