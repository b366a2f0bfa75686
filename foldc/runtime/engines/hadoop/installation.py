"""Finds Hadoop, and runs its commands."""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence

from foldc.model.errors import JobError, UsageError
from foldc.runtime.engines.hadoop.options import HadoopOptions

FS_SHELL = "org.apache.hadoop.fs.FsShell"
_LOGGING = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""


def find_streaming_jar(options: HadoopOptions) -> str | None:
    """None if the jobs are to run through pipes."""
    home = os.environ.get("HADOOP_HOME")
    if options.streaming_jar is not None:
        if not os.path.isfile(options.streaming_jar):
            raise UsageError(f"--streaming-jar {options.streaming_jar} is not a file")
        return os.path.abspath(options.streaming_jar)
    if options.pipes or not home:
        return None
    folder = os.path.abspath(os.path.join(home, "share", "hadoop", "tools", "lib"))
    if jars := sorted(glob.glob("hadoop-streaming*.jar", root_dir=folder)):
        return os.path.join(folder, jars[0])
    raise JobError(f"HADOOP_HOME is set, but {folder} has no hadoop-streaming jar; give --streaming-jar, or --pipes")


def java_command() -> str:
    home = os.environ.get("JAVA_HOME")
    return os.path.join(os.path.abspath(home), "bin", "java") if home else "java"


class Installation:
    """The `hadoop` command or, where there is none, Java with the jars that lie beside the streaming jar."""

    def __init__(self, jar: str, options: HadoopOptions, scratch: str) -> None:
        self._jar = jar
        self._options = options
        self._scratch = scratch
        home, settings = os.environ.get("HADOOP_HOME"), os.environ.get("HADOOP_CONF_DIR")
        launcher = shutil.which("hadoop", path=os.path.join(home, "bin") if home else None)
        self._launcher = launcher and os.path.abspath(launcher)
        self._settings = [os.path.abspath(settings)] if settings else []
        self._defaults = os.path.join(scratch, "defaults")
        os.mkdir(self._defaults)
        # Without these, the jars log no counters, and the file system's shell does not start.
        for name, text in (("log4j.properties", _LOGGING), ("core-site.xml", "<configuration/>")):
            with open(os.path.join(self._defaults, name), "w", encoding="utf-8") as file:
                file.write(text)

    def command(self, main_class: str) -> list[str]:
        if self._launcher:
            return [self._launcher, main_class]
        folders = [*self._settings, self._defaults, os.path.join(os.path.dirname(self._jar), "*")]
        return [java_command(), "-cp", os.pathsep.join(folders), main_class]

    def streaming_command(self) -> list[str]:
        if self._launcher:
            return [self._launcher, "jar", self._jar]
        return self.command("org.apache.hadoop.streaming.HadoopStreaming")

    def user_properties(self) -> Iterator[str]:
        for name, value in self._options.properties.items():
            yield from ("-D", f"{name}={value}")

    def run(self, main_class: str, arguments: Sequence[str], folder: str | None = None) -> bytes:
        """What the tool printed. Raises JobError if it fails."""
        command = [*self.command(main_class), *self.user_properties(), *arguments]
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder or self._scratch)
        if ended.returncode:
            log = ended.stderr.decode(errors="replace").splitlines()
            raise JobError(f"Hadoop's {main_class.rpartition('.')[2]} failed:\n{log_excerpt(log)}")
        return ended.stdout

    def file_system(self) -> str:
        """The URL of the default file system."""
        if "fs.defaultFS" in self._options.properties or not (self._launcher or self._settings):
            return self._options.properties.get("fs.defaultFS", "file:///")
        from xml.etree import ElementTree

        printed = self.run("org.apache.hadoop.conf.Configuration", [])
        settings = ElementTree.fromstring(printed[printed.find(b"<?xml") :])
        return settings.findtext("property[name='fs.defaultFS']/value", "file:///").strip()


def log_excerpt(log: Sequence[str]) -> str:
    """The lines of Hadoop's log that may say what went wrong."""
    lines = [line for line in log if line.strip() and not re.match(r"\t|SLF4J|log4j|.* INFO ", line)]
    return "\n".join(f"  {line}" for line in list(dict.fromkeys(lines))[-12:])
