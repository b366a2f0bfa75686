"""`foldc compile`: write a pipeline as a standalone program."""

import argparse
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from foldc.api.compiling import write_generated
from foldc.model.errors import UsageError
from foldc.model.specs import source_digest
from foldc.model.wording import counted
from foldc.targets.bundle import SharedRuntime
from foldc.tools.cli.options import add_pipeline_options, compilation_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="where to write it, or - for stdout (default: PIPELINE_job.py beside it)"
    )
    parser.add_argument(
        "--runtime",
        metavar="DIR",
        type=Path,
        help="keep the runtime in DIR, once for all programs",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        dest="compares",
        help="write nothing; exit 1 unless the program and its runtime are up to date",
    )
    parser.epilog = "A value given with --set becomes that param's default in the program."


def run(arguments: argparse.Namespace) -> int:
    if arguments.output == "-" and (arguments.runtime or arguments.compares):
        raise UsageError("--runtime and --check need a program in a file, so they cannot go with -o -")
    if arguments.runtime and arguments.runtime.exists() and not arguments.runtime.is_dir():
        raise UsageError(f"--runtime {arguments.runtime} is not a folder")
    compilation = compilation_of(arguments)
    output = Path(arguments.output or arguments.pipeline.with_name(f"{arguments.pipeline.stem}_job.py"))
    home = output.resolve().parent
    program = compilation.program(arguments.target, home)
    if arguments.runtime:
        runtime, folder = SharedRuntime(), os.path.relpath(arguments.runtime.resolve(), home)
        # The runtime comes first, so that no program is ever without it.
        files = {arguments.runtime / runtime.file_name: runtime.text, output: program.sharing(runtime, folder)}
    else:
        files = {output: program.standalone()}

    if arguments.compares:
        return _check(files)
    if arguments.output == "-":
        sys.stdout.buffer.write(files[output].encode())
        return 0
    write_generated(files)
    jobs = counted(len(program.code["jobs"].plan.jobs), "job")
    sharing = "".join(f", on the runtime in {path}" for path in files if path != output)
    print(f"wrote {output}: {jobs} for {arguments.target}{sharing}", file=sys.stderr)
    return 0


def _check(files: Mapping[Path, str]) -> int:
    found = {path: source_digest(path.read_bytes()) for path in files if path.is_file()}
    stale = [path for path, text in files.items() if found.get(path) != source_digest(text.encode())]
    for path in files:
        print(f"{path} is {'up to date' if path not in stale else 'out of date' if path.exists() else 'missing'}")
    if stale:
        print("hint: run the same command without --check", file=sys.stderr)
    return int(bool(stale))
