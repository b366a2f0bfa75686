"""The scanner's shared library: installed with foldc, built once on each machine, or sent by a driver to its tasks."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import re
import sys
import threading
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from foldc.runtime.arrow.structures import ARROW_ABI
from foldc.runtime.c_header import Header
from foldc.runtime.io.storage.cache import private_cache_folder
from foldc.runtime.package_text import package_text

# The constants and structures of native/scanner.h.
C = Header(package_text(__file__, "native/scanner.h"))
# The exact reader gets through less than this sooner than the scanner is built.
WORTH_BUILDING_BYTES = 2**21
# Each may use those before it.
_SOURCE_FILES = (
    "bytes numbers times chunk json json_documents json_records csv_records csv arrow "
    "regex projection pieces groups derived top_n holistic batches scanner"
)
_WIDE_FEATURES = ("avx2", "bmi1", "bmi2", "popcnt")
WIDE_FLAGS = tuple(f"-m{feature.removesuffix('1')}" for feature in _WIDE_FEATURES)
# The folder of builds that foldc's wheel installs. It lies beside the package, where an editable install has it too.
INSTALLED_FOLDER = "foldc_scanner"
_BUILDING = threading.Lock()
_load = cache(C.load)


class NoScanner(Exception):
    """Says why this machine has no scanner."""


@cache
def _source() -> str:
    files = package_text(__file__, *(f"native/{name}.c" for name in _SOURCE_FILES.split()))
    return ARROW_ABI.text + C.text + files


@cache
def _processor_flags() -> tuple[str, ...]:
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
        features = re.search(r"^flags.*", file.read(4096), re.MULTILINE)
        if features and set(features[0].split()).issuperset(_WIDE_FEATURES):
            return WIDE_FLAGS
    return ()


def _platform() -> str:
    return f"{sys.platform}-{os.uname().machine}"


def _checksum(library: Path) -> bytes:
    return b"%08x" % zlib.crc32(library.read_bytes())


def _is_whole(library: Path) -> bool:
    """Loading one that is cut short or damaged would kill the process."""
    try:
        return library.with_suffix(".crc").read_bytes() == _checksum(library)
    except FileNotFoundError:
        return False


def library_name(processor_flags: tuple[str, ...], compiler: str = "") -> str:
    """The file name of a build. It holds a hash of the source, so that no other version's is ever loaded."""
    recipe = os.fsencode(f"{compiler} {processor_flags} {_source()}")
    return f"scanner-{zlib.crc32(recipe):08x}{len(recipe):x}-{_platform()}.so"


def build_scanner(path: Path, processor_flags: tuple[str, ...]) -> None:
    """Writes the library, and its checksum beside it. Raises OSError."""
    from foldc.runtime.io.scan.building import build_library

    build_library(_source(), ["-O2", "-fPIC", *processor_flags], path)
    path.with_suffix(".crc").write_bytes(_checksum(path))


def _chosen_compiler() -> str:
    """The command in CC, if there is such a program."""
    if not (command := os.environ.get("CC", "").strip()):
        return ""
    from foldc.runtime.io.scan.building import chosen_command

    return command if chosen_command() else ""


def _installed_library(name: str) -> ctypes.CDLL | None:
    spec = importlib.util.find_spec(INSTALLED_FOLDER)
    for folder in (spec and spec.submodule_search_locations) or ():
        with suppress(OSError):  # It may be for another C library.
            if _is_whole(path := Path(folder, name)):
                return _load(str(path))
    return None


def _cached_library(name: str, may_build: bool) -> ctypes.CDLL:
    folder = private_cache_folder()
    if folder is None:
        raise NoScanner("foldc has no cache folder that is closed to other users")
    with _BUILDING:
        if not _is_whole(path := folder / name):
            if not may_build:
                raise NoScanner("it has not been built")
            build_scanner(path, _processor_flags())
    return _load(str(path))


def scanner_library(may_build: bool = True) -> ctypes.CDLL:
    """This machine's own: the one installed with foldc, or else one in the cache folder. Raises NoScanner."""
    try:
        name = library_name(_processor_flags(), _chosen_compiler())
        return _installed_library(name) or _cached_library(name, may_build)
    except (OSError, ValueError) as error:
        raise NoScanner(str(error)) from None


class ShippedLibrary(NamedTuple):
    """The driver's build, for tasks on other machines, which then need no compiler."""

    # Whether there is so much input that a task should build its own, if it cannot use this one.
    is_needed: bool
    # Empty if the driver has none.
    code: bytes = b""
    platform: str = ""
    processor_flags: tuple[str, ...] = ()

    @staticmethod
    def for_size(input_bytes: int) -> ShippedLibrary:
        is_needed = input_bytes >= WORTH_BUILDING_BYTES
        try:
            code = Path(scanner_library(may_build=is_needed)._name).read_bytes()
        except NoScanner:
            return ShippedLibrary(is_needed)
        return ShippedLibrary(is_needed, code, _platform(), _processor_flags())

    def load(self, scratch: str) -> ctypes.CDLL:
        """Falls back on this machine's own. Raises NoScanner."""
        if not self.code:
            problem = "the driver could not build it"
        elif self.platform != _platform():
            problem = f"the driver's build is for {self.platform}, not {_platform()}"
        elif not set(self.processor_flags) <= set(_processor_flags()):
            problem = "the driver's build needs a processor with AVX2"
        else:
            try:
                return _SHIPPED.get(self.code) or _SHIPPED.setdefault(self.code, _load_copy(self.code, scratch))
            except OSError as error:
                problem = f"the driver's build does not load ({error})"
        try:
            return scanner_library(may_build=self.is_needed)
        except NoScanner as reason:
            raise NoScanner(f"{problem}, and it cannot be built here: {reason}") from None


# By their code, since a worker's process serves many tasks.
_SHIPPED: dict[bytes, ctypes.CDLL] = {}


def _load_copy(code: bytes, scratch: str) -> ctypes.CDLL:
    """A task may have no cache folder."""
    import tempfile

    with tempfile.NamedTemporaryFile(dir=scratch, suffix=".so") as file:
        file.write(code)
        file.flush()
        return C.load(file.name)
