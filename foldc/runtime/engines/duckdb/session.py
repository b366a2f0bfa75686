"""Opens DuckDB for one run, and puts its failures into foldc's words."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from foldc.model.errors import JobError
from foldc.model.specs import Parameter, Pipeline
from foldc.model.text_values import format_value
from foldc.model.types import INT_MIN
from foldc.model.wording import shown_path
from foldc.runtime.driver.engine import RunContext
from foldc.runtime.driver.overflows import EngineOverflow
from foldc.runtime.engines.duckdb.sql_text import sql_name, sql_type
from foldc.runtime.machine import usable_memory

if TYPE_CHECKING:
    import duckdb

# DuckDB's own: the rows in a batch, the most that a value takes there, and the size of a row group.
_BATCH_ROWS = 2048
_VALUE_BYTES = 16
_BATCHES_IN_GROUP = 60


def variable_name(parameters: Sequence[Parameter], name: str) -> str:
    """What to pass to getvariable() for a param. DuckDB ignores case there, so names alike but for it are numbered."""
    alike = [param.name for param in parameters if param.name.lower() == name.lower()]
    return name if len(alike) == 1 else f"{name}`{alike.index(name) + 1}"


def default_memory() -> int:
    """Leaves room for what DuckDB does not count: Python, the scanner's blocks, and the workers."""
    usable = usable_memory()
    return max(min(usable * 4 // 5, usable - 300_000_000), usable // 2)


def fitted_to_width(pipeline: Pipeline, threads: int, memory: int) -> tuple[int, int]:
    """The threads and the rows in a Parquet row group that the memory allows, for the widest input or output.

    Each thread holds a few batches of all the columns, which cannot be spilled, and a row group.
    """
    widths = [len(end.columns) for end in pipeline.ends]
    # Spelling a value as JSON takes a few more.
    widths += [3 * len(output.columns) for output in pipeline.outputs if output.format.written_as == "line"]
    batch_bytes = _BATCH_ROWS * _VALUE_BYTES * max([1, *widths])
    threads = max(1, min(threads, memory // (4 * batch_bytes)))
    return threads, _BATCH_ROWS * max(1, min(_BATCHES_IN_GROUP, memory // (4 * threads * batch_bytes)))


def _connect(config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    """`duckdb.connect`, which leaves Python's lock free for long enough to import the rest of that package."""
    from _duckdb import connect

    importing = threading.Thread(target=__import__, args=["duckdb"], name="foldc import")
    importing.start()
    try:
        return connect(config=config)
    finally:
        importing.join()


def open_session(run: RunContext, threads: int, memory: int) -> duckdb.DuckDBPyConnection:
    options, parameters, values = run.options, run.pipeline.parameters, run.values
    config: dict[str, Any] = {
        "temp_directory": os.path.join(run.staging.scratch, "spill"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        # Statements whose order matters ask for it.
        "preserve_insertion_order": False,
        "threads": threads,
        "memory_limit": f"{memory}B",
    }
    db = _connect(config)
    db.execute(
        "SET TimeZone = 'UTC'; SET max_expression_depth = 1000000; SET python_enable_replacements = false; "
        f"SET enable_progress_bar = {not options.quiet}; SET enable_progress_bar_print = false"
    )
    for param in parameters:
        name = sql_name(variable_name(parameters, param.name))
        db.execute(
            f"SET VARIABLE {name} = CAST(? AS {sql_type(param.type)})", [format_value(values[param.name], param.type)]
        )
    return db


def engine_error() -> type[duckdb.Error]:
    """For an `except`, which asks only once something is raised. Nothing imports DuckDB before its first statement."""
    import duckdb

    return duckdb.Error


def _file_meant(message: str) -> str:
    """What to call the file that DuckDB names, since the user knows no staged file or part of a checkpoint."""
    if re.search(r'"/[^"]*/foldc-scratch-[^/]*/', message):
        return " temporary files (set TMPDIR to move them)"
    if staged := re.search(r'"(/[^"]*?)/\.([^/]*)\.foldc/', message):
        return f" {shown_path(f'{staged[1]}/{staged[2]}')}"
    kept = re.search(r'"(/[^"]*)/job-[0-9a-f]{32}/', message)
    return f" the checkpoint {shown_path(kept[1])}" if kept else ""


def _overflow(message: str) -> EngineOverflow | None:
    casts = "(Type|Casting value|Could not cast value|Failed to cast decimal value) .*(out of range|to DECIMAL|INT64)"
    if not re.match(f"Overflow (in|on) |{casts}", message):
        return None
    is_decimal = "INT64" not in message and re.search("DECIMAL|HUGEINT", message) is not None
    if found := re.search(r"\((-?\d+) ([-+*]) (-?\d+)\)", message):
        return EngineOverflow(is_decimal, found[2], (int(found[1]), int(found[3])))
    if not is_decimal and re.match("Overflow (on abs|in negation|in division)", message):
        # Only the least int has no opposite.
        return EngineOverflow(is_decimal, value=str(-INT_MIN))
    value = re.search(r'value "?(-?[\d.]+)', message)
    return EngineOverflow(is_decimal, value=value[1] if value else "")


def engine_failure(error: duckdb.Error, title: str) -> JobError:
    """Generated SQL raises `foldc: MESSAGE`; anything else is DuckDB's own, and is cut to its first line."""
    import duckdb

    if ours := re.match(r"(?:[A-Za-z ]+: )*?foldc: (.*)", str(error), re.DOTALL):
        return JobError(ours[1])
    line = re.sub("^[A-Za-z ]+ Error: ", "", str(error).partition("\n")[0]).rstrip("!")
    if overflow := _overflow(line):
        return overflow
    if full := re.search("No space left on device|Disk quota exceeded|File too large", line):
        line = f"cannot write{_file_meant(line)}: {full[0]}"
    elif isinstance(error, duckdb.OutOfMemoryException):
        line = f"out of memory ({line}); try a larger --memory or fewer --threads"
    return JobError(f"job {title}: {line}" if title else line)
