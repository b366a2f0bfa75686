"""The options that `run`, `compile`, `explain` and `verify` share."""

import argparse
from pathlib import Path
from typing import Any

from foldc.api.compiling import Compilation
from foldc.check import check_file
from foldc.model.errors import UsageError
from foldc.planner import AS_WRITTEN, RULE_NAMES, Folding
from foldc.runtime.collector import tune_collector
from foldc.runtime.driver.options import RunOptions, positive_count
from foldc.runtime.driver.parameters import parse_settings
from foldc.targets import TARGETS


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pipeline", type=Path, metavar="PIPELINE.fold")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="give a param its value")
    parser.add_argument("--no-fold", action="store_true", help="keep the jobs as written, handing over through files")
    parser.add_argument(
        "--disable",
        action="append",
        default=[],
        choices=RULE_NAMES,
        metavar="PASS",
        help=f"leave out a pass (repeatable): {', '.join(RULE_NAMES)}",
    )
    add_target_option(parser)


def add_target_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=TARGETS, default=TARGETS[0], help="the engine (default: %(default)s)")


def add_sample_option(parser: argparse.ArgumentParser, more_help: str = "") -> None:
    help = f"use the first N rows of each input, lookup tables aside{more_help}"
    parser.add_argument("--sample", type=positive_count, metavar="N", help=help)


def compilation_of(arguments: argparse.Namespace, **options: Any) -> Compilation:
    """`options` are further fields of RunOptions."""
    if not arguments.pipeline.exists() or arguments.pipeline.is_dir():
        raise UsageError(f"{arguments.pipeline}: {'is a folder' if arguments.pipeline.is_dir() else 'no such file'}")
    settings = parse_settings(arguments.set)
    folding = AS_WRITTEN if arguments.no_fold else Folding(arguments.disable)
    checked = check_file(arguments.pipeline, settings)
    tune_collector(for_user_code=bool(checked.everything.functions))
    return Compilation(checked, RunOptions(settings=settings, **options), folding)
