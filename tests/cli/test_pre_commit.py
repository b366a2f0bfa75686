"""The hooks install from a clone into an environment of their own, which also tries foldc's packaging."""

import os
import shutil
import subprocess
import sys

from tests.needs import need
from tests.support import ROOT


def commit_all(folder):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()


def test_the_hooks(tmp_path, monkeypatch):
    need("git")
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "PYTHONPATH"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    # Compiling the dependencies' bytecode would take most of the time.
    monkeypatch.setenv("PIP_COMPILE", "false")
    clone, project = tmp_path / "foldc", tmp_path / "project"
    for name in ("foldc", "grammar", "scripts"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, clone)
    project.mkdir()
    (project / ".pre-commit-config.yaml").write_text(
        f"repos:\n- repo: {clone}\n  rev: '{commit_all(clone)}'\n  hooks: [{{id: foldc-fmt}}, {{id: foldc-lint}}]\n"
    )
    pipeline = project / "p.fold"
    pipeline.write_text('read csv("a.csv"){n:int}->map{filter m>0}->print')
    commit_all(project)

    def run_hooks():
        command = [sys.executable, "-m", "pre_commit", "run", "--all-files"]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)

    failed = run_hooks()
    assert (failed.returncode, "no column `m`" in failed.stdout) == (1, True), failed.stdout
    assert "map { filter m > 0 }" in pipeline.read_text()
    pipeline.write_text(pipeline.read_text().replace("m > 0", "n > 0"))
    passed = run_hooks()
    assert (passed.returncode, passed.stdout.count("Passed")) == (0, 2), passed.stdout
    shutil.rmtree(tmp_path / "hooks")
