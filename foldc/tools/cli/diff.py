"""`foldc diff`: what a change to a pipeline does to its outputs."""

import argparse
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from foldc.check import Checked, check_file, check_text
from foldc.check.pipeline import UnknownSetting
from foldc.model.errors import UsageError
from foldc.planner import FOLDED
from foldc.runtime.driver.parameters import parse_settings
from foldc.source import CompileError, Diagnostic
from foldc.tools.cli.options import add_target_option
from foldc.tools.diff.comparison import compare
from foldc.tools.diff.formats import FORMATS, Diff
from foldc.tools.diff.revisions import export

# By a line's first sign.
_STYLES = {"+": "bold green", "-": "bold red", "!": "yellow"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a file, REVISION:FILE, or a git revision of the file NEW")
    parser.add_argument("new", metavar="NEW", help="a file, or REVISION:FILE")
    parser.add_argument("--format", choices=FORMATS, default=FORMATS[0], help="how to show it (default: %(default)s)")
    parser.add_argument(
        "--fail-on",
        choices=("change", "schema", "never"),
        default="change",
        help="exit 1 if any result may change (the default), only if outputs or their columns do, or never",
    )
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="give a param its value")
    add_target_option(parser)
    parser.epilog = "It reads no data, and runs none of your Python."


def run(arguments: argparse.Namespace) -> int:
    settings, old_name = parse_settings(arguments.set), arguments.old.removesuffix(":")
    is_bare_revision = ":" not in old_name and not os.path.isfile(old_name)
    if is_bare_revision:
        old_name += f":{_split(arguments.new)[1]}"
    with ExitStack() as stack:
        new = _version(arguments.new, settings, stack)
        old = _old_version(old_name, settings, stack, may_be_absent=is_bare_revision)
        diff = Diff(**vars(compare(old, new, (old_name, arguments.new), arguments.target, FOLDED)))
    if arguments.format == "text":
        console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        for line in diff.text().splitlines():
            console.print(
                line.encode(console.encoding, "backslashreplace").decode(console.encoding), style=_STYLES.get(line[:1])
            )
    else:
        sys.stdout.buffer.write((diff.json() if arguments.format == "json" else diff.markdown()).encode())
    return int({"change": diff.has_changes, "schema": diff.has_schema_changes, "never": False}[arguments.fail_on])


def _split(name: str) -> tuple[str, str]:
    """The revision, which is empty for a file that is on disk, and the path."""
    revision, colon, path = name.partition(":")
    return (revision, path) if revision and colon and not os.path.exists(name) else ("", name)


def _old_version(name: str, settings: Mapping[str, str], stack: ExitStack, may_be_absent: bool) -> Checked:
    """It need not have all the params that are set."""
    try:
        return _version(name, settings, stack, may_be_absent)
    except UnknownSetting as unknown:
        known = {param: value for param, value in settings.items() if param != unknown.name}
        return _old_version(name, known, stack, may_be_absent)


def _version(name: str, settings: Mapping[str, str], stack: ExitStack, may_be_absent: bool = False) -> Checked:
    """A revision's files last until `stack` is left. A file that is absent from it has no outputs."""
    revision, path = _split(name)
    if not revision:
        return check_file(Path(path), settings)
    folder = stack.enter_context(TemporaryDirectory(prefix="foldc-diff-"))
    try:
        file = export(revision, Path(path), Path(folder))
    except UsageError as error:
        raise UsageError(f"`{revision}` is no file, nor a git revision that can be read: {error}") from None
    if not file.is_file():
        if not may_be_absent:
            raise UsageError(f"revision {revision} has no file {path}")
        return check_text("", file)
    try:
        return check_file(file, settings)
    except CompileError as error:
        raise _in_revision(error, f"{folder}/", f"{revision}:") from None


def _in_revision(error: CompileError, folder: str, prefix: str) -> CompileError:
    """The same errors, with files named as git names them."""

    def moved(each: Diagnostic) -> Diagnostic:
        span = replace(each.span, file=each.span.file.replace(folder, prefix))
        return Diagnostic(span, each.message.replace(folder, prefix), each.hint)

    texts = {file.replace(folder, prefix): text for file, text in error.texts.items()}
    return CompileError(list(map(moved, error.diagnostics)), texts)
