"""The command line that every emitted program shares: options, params, signals, exit status and the summary."""

from __future__ import annotations

import argparse
import atexit
import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from foldc.model.errors import JobError, UsageError
from foldc.model.specs import Pipeline
from foldc.model.text_values import parse_value
from foldc.runtime.program.terminal import terminal_text
from foldc.runtime.storage.workspace import close_open_workspaces

REPORT_VERSION = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class RunOptions(NamedTuple):
    # The pipeline's folder.
    base: str = "."
    # Each value as it would be typed after `--set name=`.
    settings: Mapping[str, str] = {}
    threads: int | None = None
    # In bytes.
    memory: int | None = None
    checkpoint: str | None = None
    report: str | None = None
    progress: bool = False
    # Arrow tables that stand in for inputs, by the input's name.
    tables: Mapping[str, Any] = {}
    # A folder that takes every output, `print` and rejects file in place of its own path.
    redirect: str | None = None


class JobReport(NamedTuple):
    title: str
    seconds: float
    # Whether its results came from a checkpoint.
    skipped: bool = False
    rows_handed_over: int = 0
    # Counts only what went through files.
    bytes_handed_over: int = 0


class WrittenReport(NamedTuple):
    # The name of the output, or of the input whose rows were rejected.
    name: str
    # Empty for what was printed.
    path: str
    rows: int


class RunReport(NamedTuple):
    seconds: float
    jobs: tuple[JobReport, ...]
    outputs: tuple[WrittenReport, ...]
    rejects: tuple[WrittenReport, ...]


def argument_parser(pipeline: Pipeline) -> argparse.ArgumentParser:
    """A parser with the options that programs take on every target."""
    params = [
        f"  {param.name}: {'path' if param.is_path else param.type}"
        + (" (required)" if param.default is None else f" = {param.default}")
        for param in pipeline.parameters
    ]
    parser = argparse.ArgumentParser(
        description=f"Run {pipeline.source}.".replace("%(prog)", "%%(prog)"),
        epilog="\n".join(["params:", *params]) if params else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="give a param its value")
    parser.add_argument("--base", metavar="DIR", help="the folder that paths in the pipeline are relative to")
    parser.add_argument("--quiet", action="store_true", help="show no progress or summary")
    parser.add_argument("--report", metavar="FILE", help="write the run's counts and times as JSON")
    return parser


def positive_count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,6}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999")
    return int(text)


def byte_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([kmgt])(ib|b)?", text.lower())
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size like 500MB or 2GiB")
    return int(float(match[1]) * (1024 if match[3] == "ib" else 1000) ** ("kmgt".index(match[2]) + 1))


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise UsageError(f"--set takes NAME=VALUE, not {pair!r}")
        settings[name] = value
    return settings


def common_options(pipeline: Pipeline, program: str, arguments: argparse.Namespace) -> RunOptions:
    """What `argument_parser` read; a target adds its own options with `_replace`."""
    if arguments.base is not None and not os.path.isdir(arguments.base):
        raise UsageError(f"--base {arguments.base} is not a folder")
    return RunOptions(
        base=arguments.base or os.path.join(os.path.dirname(os.path.realpath(program)), pipeline.base),
        settings=parse_settings(arguments.set),
        report=arguments.report,
        progress=not arguments.quiet and sys.stderr.isatty(),
    )


def _unknown_parameter(name: str, known: Sequence[str]) -> UsageError:
    import difflib

    close = [other for other in known if other.lower() == name.lower()] or difflib.get_close_matches(name, known, 1)
    listing = f"its params are {', '.join(known)}" if known else "it has none"
    return UsageError(f"the pipeline has no param `{name}`; " + (f"did you mean `{close[0]}`?" if close else listing))


def bind_parameters(pipeline: Pipeline, settings: Mapping[str, str]) -> dict[str, Any]:
    """The typed value of every param. That of a path is its text as given."""
    fixed = dict(pipeline.compiled_in)
    known = [*(param.name for param in pipeline.parameters), *fixed]
    for name in settings:
        if name not in known:
            raise _unknown_parameter(name, known)
    values = {}
    missing = []
    for param in pipeline.parameters:
        text = settings.get(param.name, param.default)
        if text is None:
            missing.append(f"--set {param.name}=<{'path' if param.is_path else param.type}>")
            continue
        try:
            text.encode()
            values[param.name] = parse_value(text, param.type)
        except UnicodeError:
            raise UsageError(f"param `{param.name}`: {text!r} is not UTF-8 text") from None
        except ValueError as error:
            # The advice after the semicolon is about options of `read`.
            raise UsageError(f'param `{param.name}`: "{text}" {str(error).partition(";")[0]}') from None
    for name, compiled in fixed.items():
        given = settings.get(name, compiled)
        if given != compiled:
            raise UsageError(f"`{name}` was compiled in as {compiled}; compile again with --set {name}={given}")
    if missing:
        raise UsageError(f"{pipeline.source} needs {' '.join(missing)}")
    return values


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown_path(path: str) -> str:
    """The path as a person in the working directory would type it."""
    with suppress(FileNotFoundError):  # The working directory may have been in an output that is now replaced.
        return path.removeprefix(os.path.join(os.getcwd(), "")) or "."
    return path


def summary_text(report: RunReport) -> str:
    lines = [
        f"wrote {counted(output.rows, 'row')} to {shown_path(output.path)}"
        if output.path
        else f"printed {counted(output.rows, 'row')}"
        for output in report.outputs
    ]
    lines += [
        f"rejected {counted(rejects.rows, 'row')} of {rejects.name} to {shown_path(rejects.path)}"
        for rejects in report.rejects
    ]
    totals = [counted(len(report.jobs), "job")]
    if skipped := sum(job.skipped for job in report.jobs):
        totals[0] += f" ({skipped} skipped, from the checkpoint)"
    totals.append(counted(len(report.outputs), "output"))
    if between := sum(job.bytes_handed_over for job in report.jobs):
        totals.append(f"{counted(between, 'byte')} written between jobs")
    return "\n".join([*lines, f"{', '.join(totals)}, {report.seconds:.2f} s"])


def report_json(report: RunReport) -> str:
    document = {
        "version": REPORT_VERSION,
        "seconds": report.seconds,
        "jobs": [job._asdict() for job in report.jobs],
        "outputs": [output._asdict() for output in report.outputs],
        "rejects": [rejects._asdict() for rejects in report.rejects],
    }
    return json.dumps(document, indent=2) + "\n"


def os_failure(error: OSError) -> JobError:
    reason = error.strerror or str(error)
    return JobError(f"{shown_path(error.filename)}: {reason}" if isinstance(error.filename, str) else reason)


class Stopped(BaseException):
    """Raised in the main thread by a signal that asks the program to end."""


@contextmanager
def _stop_signals_handled(handler: Callable[[int, Any], None]) -> Iterator[None]:
    # Only the main thread runs handlers. A signal that is ignored, as under nohup, stays so.
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {n: signal.signal(n, handler) for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def stop_signals_deferred() -> Iterator[None]:
    """Lets a short step, such as putting outputs in place, run to its end."""
    received: list[int] = []
    try:
        with _stop_signals_handled(lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


def _tell(message: str) -> None:
    with suppress(OSError):  # A terminal that has gone, or a full log, does not change how the run ended.
        print("\n".join(map(terminal_text, message.split("\n"))), file=sys.stderr, flush=True)


def _end_by_signal(number: int) -> None:
    """Tells a shell that the program was stopped, and does not wait for engine threads that may be stuck."""
    close_open_workspaces()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container outlives its own signal.


def run_program(work: Callable[[], RunReport], quiet: bool) -> int:
    """Runs `work` as the whole of a program, shows how it ended, and gives the exit status.

    A stop signal unwinds `work`, and later the callers, so that all clean up; the process then ends by that signal.
    """
    received: list[int] = []

    def stop(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1:  # A second Ctrl-C must not cut the cleaning short.
            raise Stopped

    # Ctrl-C while Python is ending, after the work, would show a traceback.
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with _stop_signals_handled(stop):
            report = work()
            if not quiet:
                _tell(summary_text(report))
    except BaseException as error:
        if received:  # Whatever a library has made of Stopped on its way here.
            atexit.register(_end_by_signal, received[0])
            _tell(f"stopped by {signal.Signals(received[0]).name}")
            return 128 + received[0]
        if not isinstance(error, JobError | UsageError | OSError):
            raise
        _tell(f"error: {os_failure(error) if isinstance(error, OSError) else error}")
        return 2 if isinstance(error, UsageError) else 1
    return 0
