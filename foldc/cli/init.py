"""`foldc init`: write a starting pipeline for a data file."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from foldc.model.errors import JobError, UsageError
from foldc.model.wording import counted
from foldc.runtime.formats.text import is_decoded
from foldc.runtime.storage.paths import refuse_url
from foldc.starter.pipeline import data_name, describe_file, pipeline_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA_FILE", help="a CSV, JSON Lines, Parquet or text file")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="where to write it, or - for stdout (default: DATA.fold beside the data)"
    )
    parser.add_argument("--encoding", default="utf-8", help="the data's encoding (default: utf-8)")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a CSV file has a header (default: yes, unless its first row holds numbers or dates)",
    )
    parser.epilog = "An existing file is never overwritten."


def run(arguments: argparse.Namespace) -> int:
    refuse_url(arguments.data)
    data = Path(arguments.data)
    if not data.is_file():
        raise JobError(f"{data} is not a file" + ("; give one of the files in it" if data.is_dir() else ""))
    try:
        b"a".decode(arguments.encoding, "ignore")
    except LookupError:
        raise UsageError(f"there is no text encoding called {arguments.encoding}") from None
    to_stdout = arguments.output == "-"
    output = Path(arguments.output or data.with_name(f"{data_name(data).stem}.fold"))
    if not to_stdout and os.path.lexists(output):
        raise JobError(f"{output} exists already; choose another name with -o")
    path = Path(os.path.relpath(data.parent.resolve() / data.name, output.parent.resolve())).as_posix()
    if not is_decoded(path):
        raise JobError("a pipeline cannot name a file whose path is not UTF-8")
    starter = describe_file(data, arguments.encoding, arguments.header)
    text = pipeline_text(starter, path).encode()
    if to_stdout:
        sys.stdout.buffer.write(text)
        return 0
    try:
        with open(output, "xb") as file:
            file.write(text)
    except OSError as error:
        raise JobError(f"cannot write {output}: {error.strerror}") from None
    columns = counted(len(starter.columns) or 1, "column")
    print(f"wrote {output} with {columns}; run it with: foldc run {shlex.quote(str(output))}", file=sys.stderr)
    for note in starter.notes:
        print(f"note: {note}", file=sys.stderr)
    return 0
