"""The wheel holds the built scanner, so an installed foldc needs no compiler."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest

from foldc.runtime.io.scan.library import INSTALLED_FOLDER, library_name
from tests.needs import need
from tests.support import ROOT, foldc

PIPELINE = 'read csv("in.csv") { n: int } -> reduce { total = sum(n) } -> print\n'


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    need(modules=["hatchling"])
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_a_wheel_is_for_its_platform_and_serves_runs_until_the_source_changes(wheel, tmp_path):
    assert wheel.name.endswith(f"_{platform.machine()}.whl") and "-py3-none-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    assert (site / INSTALLED_FOLDER / library_name(())).is_file()
    (tmp_path / "in.csv").write_text("n,name\n" + f"3,{'x' * 61}\n" * 2**16)
    (tmp_path / "p.fold").write_text(PIPELINE)
    # No compiler is within reach.
    (site / "sitecustomize.py").write_text("import sys\nsys.modules['ziglang'] = None\n")
    cache = tmp_path / "cache"
    environment = os.environ | {
        "PYTHONPATH": str(site),
        "PATH": "",
        "CC": "",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }

    def goes_without(**variables):
        run = foldc("run", "p.fold", cwd=tmp_path, env=environment | variables)
        assert run.stdout == f"total\n{3 * 2**16}\n", run.stderr
        return "the scanner cannot be built" in run.stderr

    assert not goes_without()
    assert not list(cache.glob("foldc/scanner-*"))
    assert goes_without(CC=shutil.which("false"))
    with open(site / "foldc/runtime/io/scan/native/bytes.c", "a") as source:
        source.write("// A change.\n")
    assert goes_without()
