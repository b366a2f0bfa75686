"""`compile --runtime` and `compile --check`, for jobs that are kept in a repository."""

import os
import shutil
import subprocess
import sys

import pytest

from foldc.targets import TARGETS
from foldc.targets.bundle import SharedRuntime, bundled_files
from tests.support import ROOT, foldc

COMPILE = ("compile", "pipelines/p.fold", "-o", "jobs/p.py", "--runtime", "runtime")


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project" / "pipelines").mkdir(parents=True)
    (folder / "a.txt").write_text("word\n")
    (folder / "p.fold").write_text('read lines("a.txt") -> print\n')
    return folder.parent


def run(job):
    environment = os.environ | {"HADOOP_HOME": ""}
    return subprocess.run([sys.executable, job], cwd="/", env=environment, capture_output=True, text=True)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_small_jobs_share_one_runtime_wherever_they_are_moved(project, tmp_path):
    for target in TARGETS:
        assert foldc(*COMPILE, "--target", target, "-o", f"jobs/on_{target}.py", cwd=project).returncode == 0
        assert (project / f"jobs/on_{target}.py").read_text().count("\n") < 200
    assert len(list((project / "runtime").iterdir())) == 1
    moved = project.rename(tmp_path / "moved")
    (tmp_path / "link.py").symlink_to(moved / "jobs/on_duckdb.py")
    for job in (tmp_path / "link.py", moved / "jobs/on_hadoop.py"):
        assert run(job).stdout == "line\nword\n"


def test_the_file_gives_back_every_module_that_a_program_may_need(tmp_path):
    (tmp_path / (runtime := SharedRuntime()).file_name).write_text(runtime.text, encoding="utf-8")
    exec(runtime.reading_code("."), names := {"__file__": str(tmp_path / "job.py")})
    needed = bundled_files(["from foldc.runtime.engines.spark.engine import SparkBackend"])
    assert needed.keys() <= names["_FILES"].keys()
    for path, text in names["_FILES"].items():
        assert path == "foldc/__init__.py" or text == (ROOT / path).read_text(encoding="utf-8")


def test_worker_processes_get_the_runtime(project):
    slow = "import os, time\n\ndef f(line: str) -> int:\n    end = time.process_time() + 0.0001\n"
    slow += "    while time.process_time() < end:\n        pass\n    return os.getpid()\n"
    (project / "pipelines/f.py").write_text(slow)
    (project / "pipelines/a.txt").write_text("".join(f"{n}\n" for n in range(12_000)))
    chain = 'read lines("a.txt") -> map { set pid = f(line) } -> reduce by pid {} -> print'
    (project / "pipelines/p.fold").write_text(f'import pure f from "f.py"\n{chain}\n')
    foldc(*COMPILE, cwd=project)
    finished = subprocess.run([sys.executable, project / "jobs/p.py", "--threads=2"], capture_output=True, text=True)
    assert len(finished.stdout.split()[1:]) > 1, finished.stderr


def test_a_job_says_what_is_wrong_with_its_runtime_and_compiling_mends_it(project):
    foldc(*COMPILE, cwd=project)
    [runtime] = (project / "runtime").iterdir()
    for damage, cause in [
        (lambda: runtime.write_text(runtime.read_text() + "#"), "it is another version's, or has been edited"),
        (runtime.unlink, "No such file or directory"),
    ]:
        damage()
        failed = run(project / "jobs/p.py")
        assert failed.returncode == 1
        assert failed.stderr.startswith(f"error: cannot use this program's runtime, {runtime}: {cause}\nhint: ")
        assert foldc(*COMPILE, "--check", cwd=project).returncode == 1
        foldc(*COMPILE, cwd=project)
        assert run(project / "jobs/p.py").returncode == 0


def test_a_checkout_with_crlf_runs_and_is_up_to_date(project):
    (project / "pipelines/f.py").write_text("def f(line: str) -> int:\n    return len(line)\n")
    chain = 'read lines("a.txt") -> map { set n = f(line) } -> print'
    (project / "pipelines/p.fold").write_text(f'import f from "f.py"\n{chain}\n')
    foldc(*COMPILE, cwd=project)
    for file, content in contents(project).items():
        (project / file).write_bytes(content.replace(b"\n", b"\r\n"))
    finished = run(project / "jobs/p.py")
    assert finished.stdout == "line,n\nword,4\n" and "has changed" not in finished.stderr
    assert foldc(*COMPILE, "--check", cwd=project).returncode == 0


def test_another_version_leaves_this_one_s_jobs_working(project, tmp_path):
    foldc(*COMPILE, cwd=project)
    for name in ("foldc", "grammar"):
        shutil.copytree(ROOT / name, tmp_path / "newer" / name)
    with open(tmp_path / "newer/foldc/runtime/machine.py", "a") as module:
        module.write("# A change.\n")
    newer = {"cwd": project, "env": os.environ | {"PYTHONPATH": str(tmp_path / "newer")}}
    assert foldc(*COMPILE, "-o", "jobs/newer.py", **newer).returncode == 0
    assert len(list((project / "runtime").iterdir())) == 2
    assert run(project / "jobs/p.py").stdout == run(project / "jobs/newer.py").stdout == "line\nword\n"
    assert foldc(*COMPILE, "--check", **newer).returncode == 1


@pytest.mark.parametrize("path", ["jobs/p.py", f"runtime/{SharedRuntime().file_name}", "runtime"])
def test_nothing_is_written_if_a_file_of_the_user_s_is_in_the_way(project, path):
    (project / path).parent.mkdir(exist_ok=True)
    (project / path).write_text("mine\n")
    before, refused = contents(project), foldc(*COMPILE, cwd=project)
    assert refused.returncode and path in refused.stderr and "Traceback" not in refused.stderr
    assert contents(project) == before


def test_check_tells_a_missing_a_fresh_and_a_stale_job_and_writes_nothing(project):
    def checked():
        before, result = contents(project), foldc("compile", "pipelines/p.fold", "--check", cwd=project)
        assert contents(project) == before
        return result.returncode, result.stdout

    assert checked() == (1, "pipelines/p_job.py is missing\n")
    foldc("compile", "pipelines/p.fold", cwd=project)
    assert checked() == (0, "pipelines/p_job.py is up to date\n")
    (project / "pipelines/p.fold").write_text('read lines("b.txt") -> print\n')
    assert checked() == (1, "pipelines/p_job.py is out of date\n")
    assert foldc("compile", "pipelines/p.fold", "--check", "-o", "-", cwd=project).returncode == 2
    (project / "pipelines/p.fold").write_text("nothing -> print\n")
    assert checked() == (2, "")


@pytest.mark.parametrize("target", TARGETS)
def test_a_job_is_up_to_date_in_another_checkout(tmp_path, target):
    shutil.copytree(ROOT / "samples/shop", first := tmp_path / "first")
    options = ("compile", "--target", target, "--runtime")
    foldc(*options, "runtime", "pipeline.fold", cwd=first, env=os.environ | {"PYTHONHASHSEED": "1"})
    second = first.rename(tmp_path / "second")
    elsewhere = {"cwd": "/", "env": os.environ | {"PYTHONHASHSEED": "2", "TZ": "Asia/Tokyo", "LC_ALL": "C"}}
    assert foldc(*options, second / "runtime", second / "pipeline.fold", "--check", **elsewhere).returncode == 0
