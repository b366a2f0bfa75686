"""Lets workers call the program's own functions, though they have neither the program nor foldc."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

from foldc.runtime.carried import mounting_code
from foldc.runtime.engines.spark.failures import WORKER_FAILURE

_PACKAGE = __name__.partition(".")[0]


@cache
def _packed_runtime() -> bytes:
    return zlib.compress(mounting_code().encode(), 1)


@cache
def packed_program(module: str, function: str) -> bytes:
    """Compressed source that calls one of the runtime's functions. `module` is named from below the package."""
    return zlib.compress(f"{mounting_code()}\nfrom {_PACKAGE}.{module} import {function}\n{function}()".encode(), 1)


def shipped(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """A callable for Spark to pickle. On a worker it calls the function with these arguments, and then its own.

    The function and the arguments are pickled by the names of their modules, so a standalone program sends
    its runtime ahead of them, which each worker process mounts once. Embedded, it needs foldc on the workers.
    """
    package, mark, runtime = _PACKAGE, WORKER_FAILURE, _packed_runtime()
    pickled = pickle.dumps((function, arguments))
    loaded: list[Any] = []

    def call(*given: Any) -> Any:
        import json
        import pickle
        import sys
        import zlib

        if package not in sys.modules:
            exec(zlib.decompress(runtime), {})
        if not loaded:
            loaded.extend(pickle.loads(pickled))
        try:
            return loaded[0](*loaded[1], *given)
        except Exception as error:
            if type(error).__name__ != "JobError":
                raise
            raise RuntimeError(mark + json.dumps(str(error))) from None

    call.__annotations__ = {}  # Spark would take them for the kind of UDF.
    return call
