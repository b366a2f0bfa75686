"""The results of `assert` and `warn` phases, from the findings that a run has written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Assertion
from foldc.model.wording import counted
from foldc.runtime.io.storage.sink import DataSink

MOST_EXAMPLES = 5


class CheckReport(NamedTuple):
    # `assert` or `warn`.
    kind: str
    phase: str
    check: str
    file: str
    line: int
    # How many rows failed it or, for `unique`, how many keys are repeated.
    failed: int
    unit: str
    examples: tuple[str, ...]


class AssertionFailed(JobError):
    """A check of an `assert` failed."""

    def __init__(self, checks: Sequence[CheckReport]) -> None:
        super().__init__(failures_text(checks, "assert"))
        self.checks = tuple(checks)


def reports_of(assertion: Assertion, findings: Iterable[Sequence[Any]]) -> list[CheckReport]:
    """One for each check, whether or not it failed."""
    counts = [0] * len(assertion.checks)
    examples: list[set[str]] = [set() for _ in assertion.checks]
    for index, failed, *rows in findings:
        counts[int(index)] += int(failed)
        examples[int(index)].update(rows)
    word, phase, file, checks = assertion
    return [
        CheckReport(word, phase, check.text, file, check.line, failed, check.noun, tuple(sorted(rows)[:MOST_EXAMPLES]))
        for check, failed, rows in zip(checks, counts, examples, strict=True)
    ]


def read_findings(sink: DataSink) -> list[list[str]]:
    """A file that is not complete, or not even begun, has no `rows` yet."""
    if not sink.rows:
        return []
    import csv

    with open(sink.path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def write_findings(sink: DataSink, findings: Sequence[Sequence[str]]) -> None:
    import csv

    with open(sink.path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["findings"], *findings])
    sink.rows = len(findings)


def refuse_failures(checks: Sequence[CheckReport]) -> None:
    if any(check.failed and check.kind == "assert" for check in checks):
        raise AssertionFailed(checks) from None


def failures_text(reports: Iterable[CheckReport], kind: str) -> str:
    """The failed checks of all the phases of a kind. Empty if there are none."""
    lines = []
    for phase, checks in groupby(
        (each for each in reports if each.failed and each.kind == kind), lambda each: each.phase
    ):
        failed = list(checks)
        opening = "warning: " * (kind == "warn")
        lines.append(f"{opening}{counted(len(failed), 'check')} of `{phase}` failed")
        for each in failed:
            count = counted(each.failed, "row" if each.unit == "row" else "repeated key")
            lines.append(
                f"  {each.file}:{each.line}: {each.check}: {count}{', such as' * (each.failed > len(each.examples))}"
            )
            lines += [f"    {row}" for row in each.examples]
    return "\n".join(lines)
