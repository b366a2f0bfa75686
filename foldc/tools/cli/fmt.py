"""Give pipelines one layout."""

import argparse
import sys
from pathlib import Path

from rich.console import Console

from foldc.model.wording import counted, visible
from foldc.runtime.io.storage.local.disk import replacing
from foldc.source import CompileError
from foldc.syntax.format import format_source
from foldc.syntax.sources import find_sources, read_source
from foldc.tools.diagnostics import print_diagnostics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="*", help="files or folders (default: .)")
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file would change")


def _overwrite(path: Path, text: str) -> None:
    path.open("r+b").close()  # Renaming alone would get past a read-only file.
    with replacing(path) as new:
        new.write_bytes(text.encode())


def run(arguments: argparse.Namespace) -> int:
    files = find_sources(arguments.paths or [Path()])
    changed = failed = 0
    for path in files:
        try:
            text = read_source(path)
            formatted = format_source(text, str(path))
            if formatted != text:
                if not arguments.check:
                    _overwrite(path, formatted)
                changed += 1
                print("would format" if arguments.check else "formatted", visible(str(path)))
        except CompileError as error:
            failed += 1
            print_diagnostics(error, Console(stderr=True))
        except OSError as error:
            failed += 1
            print(visible(f"error: {path}: {error.strerror}"), file=sys.stderr)
    outcome = "would change" if arguments.check else "changed"
    errors = f", {failed} with errors" if failed else ""
    print(f"{counted(len(files), 'file')}: {changed} {outcome}{errors}", file=sys.stderr)
    return int(bool(failed or (changed and arguments.check)))
