"""The scanner is built when it pays, by whatever compiler there is, and a run without it says so."""

import os
import subprocess
import sys

import pytest

from foldc.runtime.io.scan.library import NoScanner, scanner_library
from tests.scan.installed import hide_installed_builds


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    hide_installed_builds(monkeypatch, tmp_path)
    return tmp_path / "foldc"


@pytest.mark.parametrize("command", ["false", "cc 'unclosed", "cc -E", """sh -c 'touch scanner.so; exit 1' cc"""])
def test_a_failed_build_has_a_reason(cache, monkeypatch, command):
    monkeypatch.setenv("CC", command)
    with pytest.raises(NoScanner, match=r"compiler failed|quotation|ELF|too short"):
        scanner_library()
    assert list(cache.glob("*")) == []


def test_a_cache_that_others_can_write_is_not_used(cache):
    cache.mkdir()
    cache.chmod(0o777)
    with pytest.raises(NoScanner, match="closed to other users"):
        scanner_library()


@pytest.mark.parametrize(
    ("rows", "environment", "is_built", "notes"),
    [(10, {}, False, 0), (2**16, {"PATH": "", "CC": ""}, True, 0), (2**16, {"CC": "false"}, False, 1)],
)
def test_a_standalone_job(cache, tmp_path, rows, environment, is_built, notes):
    (tmp_path / "in.csv").write_text("n,name\n" + f"3,{'x' * 61}\n" * rows)
    pipeline = 'rows = read csv("in.csv") { n: int }\nrows -> reduce { total = sum(n) } -> write csv("out.csv")\n'
    (tmp_path / "total.fold").write_text(pipeline)
    subprocess.run([sys.executable, "-m", "foldc", "compile", "total.fold"], cwd=tmp_path, check=True)
    command = [sys.executable, "total_job.py", "--quiet"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
    assert (tmp_path / "out.csv").read_text() == f"total\n{3 * rows}\n"
    assert len(list(cache.glob("scanner-*.so"))) == is_built
    assert run.stderr.count("\n") == run.stderr.count("the scanner cannot be built") == notes


def test_a_damaged_scanner_is_built_again(cache, tmp_path):
    code = "from foldc.runtime.io.scan.library import scanner_library; scanner_library()"
    subprocess.run([sys.executable, "-c", code], check=True)
    os.truncate(library := next(cache.glob("scanner-*.so")), 8192)
    subprocess.run([sys.executable, "-c", code], check=True)
    assert library.stat().st_size > 8192
