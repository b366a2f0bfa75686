"""`foldc explain`: a pipeline's jobs before and after folding, and the reasons."""

import argparse
import io
import os
import signal
import sys
from dataclasses import replace

from foldc.check import Checked
from foldc.model.errors import UsageError
from foldc.runtime.driver.options import byte_size, positive_count
from foldc.tools.cli.options import add_pipeline_options, compilation_of
from foldc.tools.explain.explanation import Findings
from foldc.tools.explain.formats import FORMATS, render


def configure(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser)
    parser.add_argument("--format", choices=FORMATS, default=FORMATS[0], help="how to show it (default: %(default)s)")
    parser.add_argument("--full", action="store_true", help="show every note and rule, and what phases are lowered to")
    parser.add_argument("--steps", action="store_true", help="also show the plan after each pass")
    parser.add_argument(
        "--analyze",
        action="store_true",
        help="run once on the data, writing no output, and show where the rows and the time go",
    )
    parser.add_argument(
        "--lineage", metavar="COLUMN", help="show the input columns and lines behind an output's column"
    )
    group = parser.add_argument_group("options for --analyze")
    group.add_argument("--threads", type=positive_count, metavar="N", help="use N cores (default: all)")
    group.add_argument("--memory", type=byte_size, metavar="SIZE", help="spill to disk beyond SIZE, such as 500MB")
    parser.epilog = "Without --analyze it reads no data, needs no required params, and runs none of your Python."


def run(arguments: argparse.Namespace) -> int:
    compilation = compilation_of(arguments, threads=arguments.threads, memory=arguments.memory, quiet=False)
    if arguments.lineage is not None:
        return _show_lineage(compilation.checked, arguments)
    # Stopped as by Ctrl-C, an analysis removes its temporary files.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        explanation = compilation.explain(arguments.target, steps=arguments.steps, analyze=arguments.analyze)
    finally:
        signal.signal(signal.SIGTERM, before)
    explanation = replace(explanation, full=arguments.full)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if arguments.format == "text" else "utf-8", errors="backslashreplace")
    sys.stdout.write(
        _for_terminal(explanation) if arguments.format == "text" else render(explanation, arguments.format)
    )
    return 0


def _show_lineage(checked: Checked, arguments: argparse.Namespace) -> int:
    from foldc.tools.diff.lineage import lineage_json, lineage_of, lineage_text

    if arguments.analyze or arguments.steps or arguments.format not in ("text", "json"):
        raise UsageError("--lineage is shown alone, as text or json")
    text = (lineage_json if arguments.format == "json" else lineage_text)(lineage_of(checked, arguments.lineage))
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
    return 0


def _for_terminal(explanation: Findings) -> str:
    from rich.console import Console

    from foldc.tools.explain import as_text

    has_width = "COLUMNS" in os.environ or any(map(os.isatty, range(3)))
    return as_text.render(
        explanation,
        Console(
            width=None if has_width else as_text.DEFAULT_WIDTH, color_system=None if os.getenv("NO_COLOR") else "auto"
        ),
    )
