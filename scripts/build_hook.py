"""Hatchling's build hook, which puts the built scanner in the wheel, so that an installed foldc needs no compiler."""

import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

# These modules need only the standard library.
sys.path.insert(0, str(Path(__file__).parents[1]))
from foldc.runtime.io.scan.building import build_library
from foldc.runtime.io.scan.library import INSTALLED_FOLDER, WIDE_FLAGS, build_scanner, library_name

_HAS_SCANNER = sys.platform != "win32"


def _can_compile() -> bool:
    with TemporaryDirectory() as folder:
        try:
            build_library("#include <stdlib.h>\n", ["-fPIC"], Path(folder, "trial.so"))
        except OSError:
            return False
    return True


class ScannerHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """Zig unpacks to 400 MB, so it is fetched only for a machine that has no working compiler."""
        return ["ziglang>=0.14"] if _HAS_SCANNER and not _can_compile() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        if not _HAS_SCANNER:
            return
        # One build runs on any processor of the platform. A run takes the other if its processor has AVX2.
        has_wide_build = (sys.platform, platform.machine()) == ("linux", "x86_64")
        for flags in [(), WIDE_FLAGS] if has_wide_build else [()]:
            build_scanner(Path(self._folder.name, library_name(flags)), flags)
        build_data["force_include"][self._folder.name] = INSTALLED_FOLDER
        build_data["pure_python"] = False
        # It suits any Python, but may need this machine's C library, so it claims no manylinux or musllinux.
        own = next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))
        build_data["tag"] = f"py3-none-{own}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
