"""`foldc diff`: what a change to a pipeline does to its outputs."""

import argparse
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from foldc.check import Checked, check_file, check_text
from foldc.check.pipeline import UnknownSetting
from foldc.model.errors import UsageError
from foldc.planner import FOLDED
from foldc.runtime.driver.parameters import parse_settings
from foldc.tools.cli.options import add_target_option
from foldc.tools.diff.comparison import compare
from foldc.tools.diff.report import FORMATS
from foldc.tools.diff.revisions import check_revision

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
    parser.set_defaults(compares=True)
    parser.epilog = "It reads no data, and runs none of your Python. It exits 2 if a version does not compile."


def run(arguments: argparse.Namespace) -> int:
    settings, old_name = parse_settings(arguments.set), arguments.old.removesuffix(":")
    is_bare_revision = ":" not in old_name and not os.path.isfile(old_name)
    if is_bare_revision:
        old_name += f":{_split(arguments.new)[1]}"
    names = old_name, arguments.new
    with ExitStack() as stack:
        new = _version(arguments.new, settings, stack)
        old = _old_version(old_name, settings, stack, may_be_absent=is_bare_revision)
        diff = compare(old, new, names, arguments.target, FOLDED, _moved_folders(*names))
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


def _moved_folders(*names: str) -> list[str]:
    """The folder of each, if a file has moved in its repository. Two files on disk may be in two checkouts."""
    revisions, paths = zip(*map(_split, names), strict=True)
    folders = [os.path.relpath(Path(path).parent) for path in paths]
    return folders if any(revisions) and len(set(folders)) > 1 else [""] * len(names)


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
    copy = Path(stack.enter_context(TemporaryDirectory(prefix="foldc-diff-")))
    checked = check_revision(revision, Path(path), settings, copy)
    if not checked and not may_be_absent:
        raise UsageError(f"revision {revision} has no file {path}")
    return checked or check_text("", copy / "absent.fold")
