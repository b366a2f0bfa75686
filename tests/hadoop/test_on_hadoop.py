"""Real Apache Hadoop: its local job runner or, under scripts/with_minicluster.sh, HDFS and YARN."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hadoop.programs import (
    AWKWARD,
    assert_awkward_rows,
    assert_stops_cleanly,
    awkward_files,
    calling,
    compiled,
    counters,
    run,
    save,
)
from tests.needs import need
from tests.support import ALL_PASSES, ROOT, foldc, written_tables

SAMPLES = ROOT / "samples"
# Short runs never repay the optimizing compiler.
JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
ON_YARN = "HADOOP_CONF_DIR" in os.environ
# As a cluster might have them.
HARMFUL = [
    "-Dmapreduce.input.linerecordreader.line.maxlength=3",
    "-Dtextinputformat.record.delimiter=a",
    "-Dstream.non.zero.exit.is.failure=false",
    "-Dmapreduce.map.failures.maxpercent=100",
    "-Dstream.map.output.field.separator=1",
    "-Dmapreduce.output.textoutputformat.separator=,",
]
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
        ("telecom", (), 600, 1),
        ("telecom", ALL_PASSES, 600, 3),
        ("hoist_filters", (), 50, 2),
        ("sessions", (), 200, 1),
    ],
)
def test_a_sample_writes_its_expected_rows(jar, tmp_path, sample, disabled, split, jobs):
    program = compiled(SAMPLES / sample / "pipeline.fold", tmp_path, disabled)
    ended = submit(jar, program, f"--set=out={tmp_path / 'out'}", split=split)
    assert ended.returncode == 0, ended.stderr
    assert written_tables(tmp_path / "out") == written_tables(SAMPLES / sample / "expected")
    assert f"running on Hadoop, with {'YARN' if ON_YARN else 'its local'}" in ended.stderr
    assert len(re.findall(r"Job job_\w+ completed successfully", ended.stderr)) == jobs
    assert int(re.search(r"number of splits:(\d+)", ended.stderr)[1]) > 1
    assert "\tfoldc rows out\n" in ended.stderr


def test_tasks_get_a_shared_runtime(jar, tmp_path):
    options = ["--target=hadoop", "-o", tmp_path / "job.py", "--runtime", tmp_path / "a, #runtime"]
    assert foldc("compile", SAMPLES / "telecom/pipeline.fold", *options).returncode == 0
    ended = submit(jar, tmp_path / "job.py", f"--set=out={tmp_path / 'out'}", split=6000)
    assert ended.returncode == 0, ended.stderr
    assert written_tables(tmp_path / "out") == written_tables(SAMPLES / "telecom/expected")


def test_a_round_takes_the_files_of_the_one_before(jar, tmp_path):
    (tmp_path / "n.csv").write_text("n\n0\n1\n")
    loop = "repeat 2 until stable { map { set n = n // 2 } }"
    (tmp_path / "p.fold").write_text(f'read csv("n.csv") {{ n: int }} -> {loop} -> print')
    ended = submit(jar, compiled(tmp_path / "p.fold", tmp_path, ()))
    assert (ended.returncode, ended.stdout) == (0, "n\n0\n0\n"), ended.stderr


def test_the_report_does_not_depend_on_the_level_of_the_log(jar, tmp_path):
    (tmp_path / "quiet.properties").write_text(
        "log4j.rootLogger=WARN,err\nlog4j.appender.err=org.apache.log4j.ConsoleAppender\n"
        "log4j.appender.err.layout=org.apache.log4j.SimpleLayout\n"
    )
    text = """read csv("in.csv") { n: int } -> reduce by n { times = count() }
        -> reduce by times { numbers = count() } -> write csv("out.csv")"""
    program = compiled(save(tmp_path, text, {"in.csv": "n\n1\n1\n2\n3\n"}), tmp_path)
    quiet = {"JAVA_TOOL_OPTIONS": f"{JAVA['JAVA_TOOL_OPTIONS']} -Dlog4j.configuration=file:{tmp_path}/quiet.properties"}
    ended = run(program, f"--streaming-jar={jar}", *SMALL, f"--report={tmp_path / 'report.json'}", env=quiet)
    assert ended.returncode == 0 and "INFO" not in ended.stderr, ended.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["jobs"][0]["rows_handed_over"], report["outputs"][0]["rows"]) == (3, 2)


def test_awkward_files_and_keys_survive_splits_and_shuffles(jar, tmp_path):
    pipeline = save(tmp_path, AWKWARD, awkward_files())
    ended = submit(jar, compiled(pipeline, tmp_path), *HARMFUL, split=500)
    assert ended.returncode == 0, ended.stderr
    assert int(re.search(r"number of splits:(\d+)", ended.stderr)[1]) > 5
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
    ended = submit(jar, compiled(save(tmp_path, text, files), tmp_path), *HARMFUL)
    assert ended.returncode == 1
    assert message in ended.stderr.rpartition("error: ")[2]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_tasks_read_and_write_at_uris(jar, tmp_path):
    """HDFS on YARN. For the local job runner, a file system that is mounted on a local folder stands in."""
    lake = f"hdfs:///{tmp_path.name}" if ON_YARN else "viewfs://here/lake"
    mount = [f"-Dfs.viewfs.mounttable.here.link./lake=file://{tmp_path}"]
    notes = "".join(f'{n % 3},{n},"one\ntwo"\n' for n in range(90))
    first = f"""rows = read csv("in.csv", rejects = "{lake}/bad.csv") {{ day: int, n: int, note: text }}
        rows -> write csv("{lake}/days [1]", replace = "bins") bin by day
        rows -> write jsonl("{lake}/sorted.jsonl.gz") order by n desc limit 20"""
    program = compiled(save(tmp_path, first, {"in.csv": f"day,n,note\n{notes}x\n"}), tmp_path)
    ended = submit(jar, program, *mount, split=700)
    assert ended.returncode == 0 and ended.stderr.count("completed successfully") == 2, ended.stderr
    second = f"""top = read jsonl("{lake}/sorted.jsonl.gz") {{ n: int }} -> reduce {{ top = sum(n) }}
        bad = read csv("{lake}/bad.csv") {{ line: int }}
        read csv("{lake}/days [1]") {{ day: int from folder, n: int, note: text }} -> map {{ filter day > 0 }}
          -> reduce by day {{ total = sum(n) }} -> map {{ lookup top; lookup bad }} -> print order by day"""
    ended = submit(jar, compiled(save(tmp_path, second), tmp_path), *mount, split=1000)
    assert ended.stdout == "day,total,top,line\n1,1335,1590,182\n2,1365,1590,182\n", ended.stderr


def test_a_slow_task_is_heard_from(jar, tmp_path):
    """Only YARN kills a silent task."""
    seconds = 40 if ON_YARN else 1
    timeout = [f"-Dmapreduce.task.timeout={seconds * 500}", "-Dmapreduce.task.timeout.check-interval-ms=1000"]
    ended = submit(jar, calling(tmp_path, f"time.sleep({seconds})"), *timeout)
    assert ended.stdout == "n,m\n1,1\n", ended.stderr
    assert ON_YARN or "working > map" in ended.stderr or ": working" in ended.stderr


def test_a_node_with_an_old_python_is_named(jar, tmp_path):
    (tmp_path / "python").write_text(
        f"#!{sys.executable}\nimport runpy, sys\nsys.version_info = (3, 6)\nrunpy.run_path(sys.argv[1])\n"
    )
    (tmp_path / "python").chmod(0o755)
    ended = submit(jar, calling(tmp_path, "pass"), f"--task-python={tmp_path}/python")
    assert "is older than Python 3.11" in ended.stderr.rpartition("error: ")[2], ended.stderr


def test_a_stopped_run_kills_its_job(jar, tmp_path):
    assert_stops_cleanly(tmp_path, f"--streaming-jar={jar}")


def test_hadoop_home_gives_the_command_and_the_jar(jar, tmp_path):
    """The jars come without Hadoop's scripts, so `bin/hadoop` here starts the classes that the real one does."""
    home = tmp_path / "hadoop"
    (home / "share/hadoop/tools/lib").mkdir(parents=True)
    (home / "share/hadoop/tools/lib" / jar.name).symlink_to(jar)
    (home / "bin").mkdir()
    (home / "bin/hadoop").write_text(
        f'#!/bin/sh\nexec java -cp "${{HADOOP_CONF_DIR:-{home}}}:{jar.parent}/*:$HADOOP_CLASSPATH" "$@"\n'
    )
    (home / "bin/hadoop").chmod(0o755)
    program = compiled(SAMPLES / "word_count" / "pipeline.fold", tmp_path)
    ended = run(program, f"--set=out={tmp_path / 'out'}", env=JAVA | {"HADOOP_HOME": str(home)})
    assert ended.returncode == 0 and "running on Hadoop" in ended.stderr, ended.stderr
    assert written_tables(tmp_path / "out") == written_tables(SAMPLES / "word_count" / "expected")
