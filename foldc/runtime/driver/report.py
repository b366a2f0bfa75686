"""A run's report: the summary on standard error, and the JSON of `--report`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from foldc.model.wording import counted, shown_path
from foldc.runtime.driver.assertions import CheckReport

REPORT_VERSION = 1


class JobReport(NamedTuple):
    title: str
    seconds: float
    # Whether its results came from a checkpoint.
    skipped: bool = False
    rows_handed_over: int = 0
    # Counts only what went through files.
    bytes_handed_over: int = 0
    # For a job in a loop: the outermost one, and how often the job ran. The numbers above are then totals.
    loop: str | None = None
    rounds: int = 0


class WrittenReport(NamedTuple):
    # The name of the output, or of the input whose rows were rejected.
    name: str
    # Empty for what was printed.
    path: str
    rows: int
    # Bins that stay as an earlier run wrote them, since their partitions are unchanged. `rows` leaves theirs out.
    bins_unchanged: int = 0
    # Old bins whose files were read and gave no rows.
    bins_removed: int = 0


class InputReport(NamedTuple):
    name: str
    files_found: int
    files_read: int
    # Whether it has a predicate for partition pruning.
    is_chosen: bool = False
    # The columns that its folders hold and by which a filter would prune partitions, were they `from folder`.
    prunable: tuple[str, ...] = ()
    # The records of CSV that were skipped.
    blank_rows: int = 0
    repeated_headers: int = 0
    # The files that a checkpoint spared reading. None without one.
    files_reused: int | None = None
    # The paths of the files and folders that were left out for a leading `_`.
    passed_over: tuple[str, ...] = ()


class RunReport(NamedTuple):
    seconds: float
    jobs: tuple[JobReport, ...] = ()
    outputs: tuple[WrittenReport, ...] = ()
    rejects: tuple[WrittenReport, ...] = ()
    inputs: tuple[InputReport, ...] = ()
    checks: tuple[CheckReport, ...] = ()


def _skipped_line(input: InputReport) -> str:
    counts = {"blank row": input.blank_rows, "repeated header": input.repeated_headers}
    return f"skipped {' and '.join(counted(count, noun) for noun, count in counts.items() if count)} of {input.name}"


def _input_line(input: InputReport) -> str:
    line = f"read {input.files_read:,} of {counted(input.files_found, 'file')} of {input.name}"
    if input.files_reused is not None:
        line += f", and reused {input.files_reused:,}"
    if input.prunable:
        columns = " and ".join(f"`{column}`" for column in input.prunable)
        line += f"; declare {columns} `from folder`, and the filter will choose among them"
    return line


def _passed_over_line(input: InputReport) -> str:
    count, first = len(input.passed_over), shown_path(input.passed_over[0])
    return f"passed over {counted(count, 'name')} with a leading `_` in {input.name}: {first}{', ...' * (count > 1)}"


def _loop_lines(jobs: Sequence[JobReport]) -> list[str]:
    # A loop's last job is in no loop inside it.
    rounds = {job.loop: job.rounds for job in jobs if job.loop and not job.skipped}
    return [f"{loop} ran {counted(count, 'round')}" for loop, count in rounds.items()]


def _output_line(output: WrittenReport) -> str:
    if not output.path:
        return f"printed {counted(output.rows, 'row')}"
    unchanged = f", and left {counted(output.bins_unchanged, 'bin')} unchanged" if output.bins_unchanged else ""
    removed = f", and removed {counted(output.bins_removed, 'bin')} with no rows" if output.bins_removed else ""
    return f"wrote {counted(output.rows, 'row')} to {shown_path(output.path)}{unchanged}{removed}"


def summary_text(report: RunReport) -> str:
    told = (input for input in report.inputs if input.is_chosen or input.prunable or input.files_reused is not None)
    lines = list(map(_input_line, told))
    lines += (_passed_over_line(input) for input in report.inputs if input.passed_over)
    lines += _loop_lines(report.jobs)
    lines += map(_output_line, report.outputs)
    lines += [
        f"rejected {counted(rejects.rows, 'row')} of {rejects.name}"
        + (rejects.path and f" to {shown_path(rejects.path)}")
        for rejects in report.rejects
    ]
    lines += (_skipped_line(input) for input in report.inputs if input.blank_rows or input.repeated_headers)
    totals = [counted(len(report.jobs), "job")]
    if skipped := sum(job.skipped for job in report.jobs):
        totals[0] += f" ({skipped} skipped, from the checkpoint)"
    totals.append(counted(len(report.outputs), "output"))
    if report.checks:
        passed = sum(not check.failed for check in report.checks)
        totals.append(f"{passed:,} of {counted(len(report.checks), 'check')} passed")
    if between := sum(job.bytes_handed_over for job in report.jobs):
        totals.append(f"{counted(between, 'byte')} written between jobs")
    return "\n".join([*lines, f"{', '.join(totals)}, {report.seconds:.2f} s"])


def _input_json(input: InputReport) -> dict[str, object]:
    counts = {"files_found": input.files_found, "files_read": input.files_read, "files_reused": input.files_reused or 0}
    left_out = {
        "passed_over": len(input.passed_over),
        "blank_rows": input.blank_rows,
        "repeated_headers": input.repeated_headers,
    }
    return {"name": input.name, **counts, **{name: count for name, count in left_out.items() if count}}


def _job_json(job: JobReport) -> dict[str, object]:
    return {name: value for name, value in job._asdict().items() if job.loop or name not in ("loop", "rounds")}


def _written_json(written: WrittenReport) -> dict[str, object]:
    return {name: value for name, value in written._asdict().items() if value or not name.startswith("bins_")}


def report_json(report: RunReport, status: str = "succeeded", error: str | None = None) -> str:
    document = {
        "version": REPORT_VERSION,
        "status": status,
        "error": error,
        "seconds": report.seconds,
        "inputs": list(map(_input_json, report.inputs)),
        "jobs": list(map(_job_json, report.jobs)),
        "outputs": list(map(_written_json, report.outputs)),
        "rejects": list(map(_written_json, report.rejects)),
        "checks": [check._asdict() for check in report.checks],
    }
    return json.dumps(document, indent=2) + "\n"
