"""Real Apache Hadoop: its local job runner or, under scripts/with_minicluster.sh, HDFS and YARN."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.hadoop.programs import (
    AWKWARD,
    assert_awkward_rows,
    assert_stops_cleanly,
    awkward_files,
    compiled,
    counters,
    run,
    save,
)
from tests.needs import need
from tests.support import ALL_PASSES, ROOT, written_tables

SAMPLES = ROOT / "samples"
# Short runs never repay the optimizing compiler.
JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
SMALL = ["--reducers=2", "--verbose", "-Dmapreduce.task.io.sort.mb=4"]


@pytest.fixture(scope="module")
def jar():
    need("java", "mvn")
    fetched = subprocess.run([ROOT / "scripts" / "fetch_hadoop.sh"], stdout=subprocess.PIPE, text=True, check=True)
    return Path(fetched.stdout.strip())


def submit(jar, program, *arguments, split=300):
    return run(program, f"--streaming-jar={jar}", f"--split-size={split / 1000}kB", *SMALL, *arguments, env=JAVA)


@pytest.mark.parametrize(
    ("sample", "disabled", "split", "jobs"),
    [
        ("telecom", (), 400, 1),
        ("telecom", ALL_PASSES, 600, 3),
        ("hoist_filters", (), 50, 2),
        ("word_count", (), 60, 1),
        ("sessions", (), 200, 1),
    ],
)
def test_a_sample_writes_its_expected_rows(jar, tmp_path, sample, disabled, split, jobs):
    program = compiled(SAMPLES / sample / "pipeline.fold", tmp_path, disabled)
    ended = submit(jar, program, f"--set=out={tmp_path / 'out'}", split=split)
    assert ended.returncode == 0, ended.stderr
    assert written_tables(tmp_path / "out") == written_tables(SAMPLES / sample / "expected")
    assert f"running on Hadoop, with {'hdfs:' if 'HADOOP_CONF_DIR' in os.environ else 'local'}" in ended.stderr
    assert len(re.findall(r"Job job_\w+ completed successfully", ended.stderr)) == jobs
    assert int(re.search(r"number of splits:(\d+)", ended.stderr)[1]) > 1
    assert "\tfoldc rows out\n" in ended.stderr


def test_awkward_files_and_keys_survive_splits_and_shuffles(jar, tmp_path):
    pipeline = save(tmp_path, AWKWARD, awkward_files())
    ended = submit(jar, compiled(pipeline, tmp_path))
    assert ended.returncode == 0, ended.stderr
    assert int(re.search(r"number of splits:(\d+)", ended.stderr)[1]) > len(awkward_files())
    assert_awkward_rows(pipeline)


def test_tables_modules_and_shipped_files_reach_the_tasks(jar, tmp_path):
    text = """import greet from "lib/greeting.py"
        param mark: text
        count = read lines("empty.txt") -> reduce { lines = count() }
        read lines("names.txt") -> map greeted { lookup count; set line = greet(line, mark) } -> print order by line"""
    files = {
        "lib/greeting.py": "from words import HELLO\n\ndef greet(name: str, mark: str) -> str:\n"
        "    print(name)\n    return f'{HELLO} {name}{mark}'\n",
        "lib/words.py": "import pathlib\nHELLO = (pathlib.Path(__file__).parent / 'hello.txt').read_text()\n",
        "lib/hello.txt": "hello",
        "names.txt": "bob\nann\n",
        "empty.txt": "",
    }
    program = compiled(save(tmp_path, text, files), tmp_path)
    ended = submit(jar, program, "--set=mark= '${x}'!", f"--ship={tmp_path / 'lib/hello.txt'}")
    assert ended.stdout == "line,lines\nhello ann '${x}'!,0\nhello bob '${x}'!,0\n", ended.stderr
    assert counters(ended.stderr)["greeted"] == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [("x", 'in.csv, line 152, column n: "x" is not an int'), ("0", "phase share (p.fold:1): division by zero")],
)
def test_a_failed_task_tells_the_driver_why(jar, tmp_path, row, message):
    text = 'read csv("in.csv") { n: int } -> reduce share by n { x = count() // n } -> write csv("out.csv")'
    files = {"in.csv": "n\r\n" + "1\r\n" * 150 + f"{row}\r\n", "out.csv": "old"}
    ended = submit(jar, compiled(save(tmp_path, text, files), tmp_path))
    assert ended.returncode == 1
    assert message in ended.stderr.rpartition("error: ")[2]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_stopped_run_kills_its_job(jar, tmp_path):
    assert_stops_cleanly(tmp_path, f"--streaming-jar={jar}")


def test_hadoop_home_gives_the_command_and_the_jar(jar, tmp_path):
    """The jars come without Hadoop's scripts, so `bin/hadoop` here starts the classes that the real one does."""
    home = tmp_path / "hadoop"
    (home / "share/hadoop/tools/lib").mkdir(parents=True)
    (home / "share/hadoop/tools/lib" / jar.name).symlink_to(jar)
    (home / "bin").mkdir()
    (home / "bin/hadoop").write_text(
        '#!/bin/sh\nmain=$1; shift\n[ "$main" = jar ] && main=org.apache.hadoop.util.RunJar\n'
        f'exec java -cp "${{HADOOP_CONF_DIR:-{home}}}:{jar.parent}/*" "$main" "$@"\n'
    )
    (home / "bin/hadoop").chmod(0o755)
    program = compiled(SAMPLES / "word_count" / "pipeline.fold", tmp_path)
    ended = run(program, f"--set=out={tmp_path / 'out'}", env=JAVA | {"HADOOP_HOME": str(home)})
    assert ended.returncode == 0 and "running on Hadoop" in ended.stderr, ended.stderr
    assert written_tables(tmp_path / "out") == written_tables(SAMPLES / "word_count" / "expected")
