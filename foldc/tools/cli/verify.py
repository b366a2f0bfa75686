"""`foldc verify`: run a pipeline as written and as folded, and compare the rows."""

import argparse
import sys

from foldc.tools.cli.options import add_pipeline_options, add_sample_option, compilation_of
from foldc.tools.verify.report import result_lines, warnings_about
from foldc.tools.verify.verification import verify


def configure(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser)
    add_sample_option(parser)


def run(arguments: argparse.Namespace) -> int:
    compilation = compilation_of(arguments)
    written = compilation.checked.plan
    for warning in warnings_about(written):
        print(warning, file=sys.stderr)
    settings, folding = compilation.options.settings, compilation.folding
    result = verify(written, arguments.target, settings, sample=arguments.sample, folding=folding)
    print("\n".join(result_lines(written, result, arguments.target, arguments.sample)))
    return 1 if result.disagreement else 0
