"""`foldc run`: compile a pipeline, and run the same program that `foldc compile` would write."""

import argparse
import runpy
import sys
from contextlib import closing
from pathlib import Path

from foldc.api.compiling import Compilation
from foldc.api.excerpts import printing, printing_outputs
from foldc.api.overrides import without_rejects_files
from foldc.model.errors import JobError, UsageError
from foldc.plan.nodes import Plan
from foldc.plan.usage import with_only_what_it_uses
from foldc.runtime.driver.failure_report import report_failure
from foldc.runtime.driver.options import FLAGS
from foldc.runtime.driver.terminal import tell
from foldc.runtime.io.storage.workspace import scratch_workspace
from foldc.source import CompileError
from foldc.targets import generate
from foldc.tools.cli.options import add_pipeline_options, add_sample_option, compilation_of

# Of each output, with --sample.
_ROWS_SHOWN = 5


def configure(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser)
    parser.add_argument("--show", metavar="NAME", help="print the rows of a dataset, phase or output; write nothing")
    add_sample_option(parser, "; print a few rows of each output, and write nothing")
    parser.add_argument("--limit", type=int, metavar="N", help="with --show or --sample, print only the first N rows")
    # These are passed on as they are given. The program checks their values.
    for target, flags in FLAGS.items():
        add = (parser.add_argument_group(f"options for {target}") if target else parser).add_argument
        for flag in flags:
            if flag.metavar:
                add(flag.name, dest=flag.name, action="append", metavar=flag.metavar, help=flag.help)
            else:
                add(flag.name, dest=flag.name, action="append_const", const=None, help=flag.help)


def run(arguments: argparse.Namespace) -> int:
    try:
        return _run(arguments)
    except (CompileError, JobError, UsageError) as error:
        # Once the program runs, it reports its own failures.
        if (reports := getattr(arguments, "--report")) and not _looking_option(arguments):
            report_failure(reports[-1], 0.0, "failed", str(error))
        raise


def _looking_option(arguments: argparse.Namespace) -> str | None:
    """The option, if any, by which the run only prints rows."""
    return "--show" if arguments.show is not None else "--sample" if arguments.sample else None


def _run(arguments: argparse.Namespace) -> int:
    options, looking = _program_options(arguments), _looking_option(arguments)
    if not looking and arguments.limit is not None:
        raise UsageError("--limit needs --show NAME or --sample N")
    for flag in ("--report", "--checkpoint") if looking else ():
        if getattr(arguments, flag):
            raise UsageError(f"{looking} writes nothing, so it takes no {flag}")
    compilation = compilation_of(arguments)
    with closing(scratch_workspace()) as folder:
        written = _printing_plan(compilation, arguments, folder.path) if looking else None
        plan = compilation.fold(written, arguments.target).plan
        base = str(arguments.pipeline.parent.resolve())
        has_checkpoint = bool(getattr(arguments, "--checkpoint"))
        program = generate(plan, arguments.target, compilation.folding, base=base, for_checkpoints=has_checkpoint)
        return _run_program(program.standalone(), options, folder.path)


def _printing_plan(compilation: Compilation, arguments: argparse.Namespace, folder: str) -> Plan:
    settings = compilation.options.settings
    if arguments.show is None:
        plan = printing_outputs(compilation.checked, _ROWS_SHOWN if arguments.limit is None else arguments.limit)
    else:
        plan = printing(compilation.checked, arguments.show, arguments.limit)
    if arguments.sample:
        from foldc.api.sampling import on_sample

        plan, notes = on_sample(plan, settings, arguments.sample, folder)
        for note in () if getattr(arguments, "--quiet") else notes:
            tell(note)
    return with_only_what_it_uses(without_rejects_files(plan), settings)


def _program_options(arguments: argparse.Namespace) -> list[str]:
    options = [f"--set={setting}" for setting in arguments.set]
    for target, flags in FLAGS.items():
        for flag in flags:
            for value in getattr(arguments, flag.name) or ():
                if target not in ("", arguments.target):
                    raise UsageError(f"{flag.name} needs --target {target}")
                options.append(flag.name if value is None else f"{flag.name}={value}")
    return options


def _run_program(text: str, options: list[str], folder: str) -> int:
    """From a real file, since a program may start workers on its own text or ship it to a cluster."""
    own_arguments, program = sys.argv, Path(folder, "foldc_job.py")
    try:
        program.write_bytes(text.encode())
    except OSError as error:
        raise JobError(f"cannot write {program} (set TMPDIR to move it): {error.strerror}") from None
    sys.argv = [str(program), *options]
    try:
        runpy.run_path(str(program), run_name="__main__")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    finally:
        sys.argv = own_arguments
    return 0
