"""The entry point. Only the chosen command's module is imported, to keep start-up short."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword

from foldc import __version__
from foldc.model.errors import JobError, UsageError, message_of
from foldc.model.wording import without_passwords
from foldc.runtime.collector import tune_collector
from foldc.source import RECURSION_LIMIT, CompileError

COMMANDS = {
    "run": "compile a pipeline and run it",
    "explain": "show a pipeline's jobs before and after folding, and why",
    "diff": "show what a change to a pipeline does to its outputs",
    "compile": "write a pipeline as a standalone Python program",
    "verify": "check on your data that folding changes no result",
    "test": "run pipelines on small files, and compare their rows with those expected",
    "lint": "check pipelines without running them",
    "fmt": "lay out pipelines in the standard way",
    "init": "write a starting pipeline for a data file, folder or glob",
    "import": "turn SQL, or a dbt project, into a pipeline",
    "lsp": "serve errors, completion and hovers to an editor",
    "completion": "print the script that makes a shell complete this command",
}


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="foldc",
        description="Fold a pipeline of small map and reduce phases into the fewest jobs, and run it.",
        epilog="`foldc COMMAND --help` lists a command's options. Exit status: 0 success, 1 failure, 2 misuse.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"foldc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if list(argv[:1]) == [name]:
            module = import_module(f"{__package__}.{name}" + "_" * iskeyword(name))
            module.configure(command)
            command.set_defaults(command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from argcomplete import autocomplete

        # A shell is asking what may come next. This answers it, and exits.
        autocomplete(_parser(os.environ.get("COMP_LINE", "").split()[1:]), always_complete_options=False)
    argv = sys.argv[1:] if argv is None else argv
    sys.setrecursionlimit(max(RECURSION_LIMIT, sys.getrecursionlimit()))
    tune_collector(for_user_code=False)
    arguments = _parser(argv).parse_args(argv)
    # As for diff(1), the status 1 of a comparison means only that there is a difference.
    failure = 2 if getattr(arguments, "compares", False) else 1
    try:
        status: int = arguments.command(arguments)
        sys.stdout.flush()
    except CompileError as error:
        from rich.console import Console

        from foldc.tools.diagnostics import print_diagnostics

        print_diagnostics(error, Console(stderr=True))
        return failure
    except BrokenPipeError:
        # The reader has seen enough. Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0 if failure == 1 else failure
    except (JobError, UsageError, OSError) as error:
        print(f"error: {without_passwords(message_of(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else failure
    except KeyboardInterrupt:
        return 130
    return status
