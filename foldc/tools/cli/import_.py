"""`foldc import`: turn SQL, or a dbt project, into a pipeline."""

import argparse
import shlex
import sys
from pathlib import Path

from foldc.api.compiling import Compilation
from foldc.model.errors import UsageError
from foldc.model.wording import counted, visible
from foldc.planner import FOLDED
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.parameters import parse_settings
from foldc.runtime.driver.terminal import tell
from foldc.targets import TARGETS
from foldc.tools.cli.new_files import check_encoding_name, refuse_existing, write_new
from foldc.tools.importer.dbt import import_project, is_project
from foldc.tools.importer.importing import Imported, import_sql
from foldc.tools.importer.tables.sources import Warehouse
from foldc.tools.importer.values import DIALECTS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE.sql", help="a script's files in order, or a dbt project's folder"
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder with a file or folder for each table")
    parser.add_argument(
        "--table", action="append", default=[], metavar="NAME=PATH", help="the file, folder or glob of one table"
    )
    parser.add_argument("--dialect", choices=DIALECTS, help="what the SQL is written for (default: duckdb)")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="where to write it, or - for stdout (default: FILE.fold beside the SQL)"
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="NAME",
        help="also write this table or view",
    )
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="the value of Hive's ${NAME}")
    parser.add_argument("--encoding", default="utf-8", help="the data's encoding (default: utf-8)")
    parser.add_argument(
        "--check", action="store_true", help="run the SQL in DuckDB and the pipeline, and show the rows that differ"
    )
    parser.epilog = "An existing file is never overwritten."


def _warehouse(arguments: argparse.Namespace) -> Warehouse:
    if arguments.data and not arguments.data.is_dir():
        raise UsageError(f"--data {arguments.data}: no such folder; --table NAME=PATH names one file")
    pairs = [given.partition("=") for given in arguments.table]
    if not all(name and path for name, _, path in pairs):
        raise UsageError("--table takes NAME=PATH")
    check_encoding_name(arguments.encoding)
    return Warehouse(arguments.data or Path(), {name: path for name, _, path in pairs}, arguments.encoding)


def _summary(imported: Imported) -> str:
    """The jobs are counted as `explain` does."""
    compilation = Compilation(imported.checked, RunOptions(), FOLDED)
    findings = compilation.explain(TARGETS[0], steps=False, analyze=False)
    before, after = len(findings.before.jobs), len(findings.after.jobs)
    return f"{counted(before, 'job')} as written, which fold{'s' * (before == 1)} to {after}"


def _imported(arguments: argparse.Namespace, output: Path) -> Imported:
    files, warehouse, keep = arguments.files, _warehouse(arguments), arguments.keep
    if len(files) == 1 and is_project(files[0]):
        return import_project(files[0], warehouse, arguments.dialect, output, keep=keep)
    variables = parse_settings(arguments.set)
    return import_sql(files, warehouse, arguments.dialect or "duckdb", output, variables=variables, keep=keep)


def _check(imported: Imported) -> int:
    from foldc.tools.importer.checking import check

    if (dialect := imported.script.dialect).name != "duckdb":
        tell(f"note: DuckDB runs a translation of the SQL, so a difference may be its own from {dialect.title}")
    status = 0
    for finding in check(imported):
        tell("\n".join(finding.lines))
        status |= not finding.agrees
    return status


def run(arguments: argparse.Namespace) -> int:
    last, to_stdout = arguments.files[-1], arguments.output == "-"
    output = Path(arguments.output or ("dbt.fold" if is_project(last) else last.parent / f"{last.stem}.fold"))
    imported = _imported(arguments, output)
    summary = _summary(imported)
    if to_stdout:
        sys.stdout.buffer.write(imported.text.encode())
        tell(summary)
    elif output.is_file() and output.read_bytes() == imported.text.encode():
        tell(f"{output} is up to date: {summary}")
    else:
        refuse_existing(output)
        write_new(output, imported.text)
        tell(f"wrote {output}: {summary}; run it with: foldc run {shlex.quote(str(output))}")
    for note in imported.script.notes:
        tell(f"note: {visible(note)}")
    return _check(imported) if arguments.check else 0
