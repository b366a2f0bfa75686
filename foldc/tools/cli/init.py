"""`foldc init`: write a starting pipeline for some data files or a table."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from foldc.check.templates import identifier
from foldc.model.errors import UsageError
from foldc.model.wording import counted, shown_path
from foldc.runtime.driver.terminal import tell
from foldc.runtime.io.formats.json import Json
from foldc.runtime.io.storage.names import is_uri
from foldc.tools.cli.new_files import check_encoding_name, refuse_existing, write_new
from foldc.tools.init.data import Data, find_data, path_from
from foldc.tools.init.pipeline import data_name, describe_files, pipeline_text
from foldc.tools.init.stored_tables import FoundTable, describe_table, find_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, JSON, Parquet or text file, a folder of such files, or a glob in quotes; a workbook, a SQLite "
        """file or a Delta table; or any table as a read names it, such as 'postgres("sales.orders")'""",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="where to write it, or - for stdout (default: DATA.fold beside the data)"
    )
    parser.add_argument("--encoding", default="utf-8", help="the data's encoding (default: utf-8)")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether CSV or a sheet has a header (default: yes, unless its first row looks like those below it)",
    )
    parser.add_argument(
        "--at", metavar="PATH", help="the path to the rows in each JSON document, or '' for none (default: found)"
    )
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook (default: its only one)")
    parser.add_argument("--table", metavar="NAME", help="the table of a SQLite file")
    parser.epilog = "An existing file is never overwritten."


def _default_output(data: Data | FoundTable) -> Path:
    """Never inside a folder that the pipeline reads whole."""
    if isinstance(data, FoundTable):
        return Path(f"{identifier(data.format.table_name(data.location)) or 'data'}.fold")
    if data.glob and data.start == os.getcwd():
        return Path("data.fold")
    name = data_name(data.start).stem if data.is_one_file else os.path.basename(data.start.rstrip("/"))
    return Path("" if is_uri(data.start) else shown_path(os.path.dirname(data.start) + "/"), f"{name or 'data'}.fold")


def run(arguments: argparse.Namespace) -> int:
    data = find_table(arguments.data, sheet=arguments.sheet, table=arguments.table) or find_data(arguments.data)
    check_encoding_name(arguments.encoding)
    try:
        Json.read_options["at"](arguments.at or "")
    except ValueError as error:
        raise UsageError(f"--at {error}") from None
    to_stdout = arguments.output == "-"
    output = Path(arguments.output or _default_output(data))
    if not to_stdout:
        refuse_existing(output)
    if isinstance(data, FoundTable):
        path, starter = data.location_from(output.parent), describe_table(data, arguments.header)
    else:
        path, folder = path_from(output.parent, data), "" if data.is_one_file else data.start
        starter = describe_files(data.files, folder, arguments.encoding, arguments.header, arguments.at)
    text = pipeline_text(starter, path)
    if to_stdout:
        sys.stdout.buffer.write(text.encode())
        return 0
    write_new(output, text)
    columns = counted(len(starter.spec.declared) or 1, "column")
    tell(f"wrote {output} with {columns}; run it with: foldc run {shlex.quote(str(output))}")
    for note in starter.notes:
        tell(f"note: {note}")
    return 0
