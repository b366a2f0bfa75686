"""`foldc test`: run pipelines on the small files of each case, and compare their rows with those expected."""

import argparse
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from foldc.model.wording import counted, visible
from foldc.runtime.collector import tune_collector
from foldc.tools.cli.options import add_target_option
from foldc.tools.datatest.cases import find_cases
from foldc.tools.datatest.junit import junit_report
from foldc.tools.datatest.running import CaseResult, run_case

_ROW_STYLES = {"  - ": "red", "  + ": "green"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="PATH", type=Path, nargs="*", help="cases, folders of cases, or pipelines (default: .)"
    )
    parser.add_argument("--update", action="store_true", help="rewrite what a case expects to what the pipeline gives")
    add_target_option(parser)
    parser.add_argument("--junit", metavar="FILE", type=Path, help="also write the results as JUnit XML")
    parser.epilog = (
        "A case is a folder. given/NAME.csv or .jsonl replaces an input or dataset, and expected/NAME.csv or "
        ".jsonl holds the rows of an output or dataset; or error.txt holds text from the error. "
        "The pipeline is the nearest .fold file. No real output is written."
    )


def _shown(result: CaseResult) -> Text:
    word, style = ("FAILED", "red") if result.problems else ("updated", "yellow") if result.updated else ("ok", "green")
    text = Text.assemble((f"{word:8}", f"bold {style}"), visible(str(result.folder)))
    for line in (*(f"wrote {file}" for file in result.updated), *result.problems):
        text.append(f"\n  {visible(line)}", _ROW_STYLES.get(line[:4]))
    return text


def run(arguments: argparse.Namespace) -> int:
    tune_collector(for_user_code=True)
    console, results = Console(), []
    for folder in find_cases(arguments.paths or [Path()]):
        results.append(run_case(folder, arguments.target, update=arguments.update))
        console.print(_shown(results[-1]), soft_wrap=True)
    if arguments.junit:
        arguments.junit.parent.mkdir(parents=True, exist_ok=True)
        arguments.junit.write_bytes(junit_report(results, arguments.target))
    failed = sum(bool(result.problems) for result in results)
    updated = sum(bool(result.updated) and not result.problems for result in results)
    counts = {"passed": len(results) - failed - updated, "updated": updated, "failed": failed}
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    print(f"{counted(len(results), 'case')}: {summary}", file=sys.stderr)
    return int(bool(failed))
