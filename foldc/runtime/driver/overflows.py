"""An overflow that an engine has detected by itself, in foldc's words and with its phase.

Testing each operation in SQL would slow all arithmetic. So a job lists its operations, and the engine's message
tells which kind it was.
"""

from __future__ import annotations

from collections.abc import Iterable

from foldc.model.errors import JobError
from foldc.model.wording import int_overflow
from foldc.runtime.driver.jobs import Job

_EXACT = {"+": int.__add__, "-": int.__sub__, "*": int.__mul__}


class EngineOverflow(JobError):
    """The engine may tell the `operator`, and its `operands` or else the `value` that does not fit."""

    def __init__(
        self, is_decimal: bool, operator: str = "", operands: tuple[int, int] | None = None, value: str = ""
    ) -> None:
        if operands and not is_decimal:
            message = int_overflow(_EXACT[operator](*operands), operands[0], operator, operands[1])
        else:
            message = f"overflow: {value or 'a result'} does not fit {'its decimal type' if is_decimal else 'an int'}"
        super().__init__(message)
        self.kind = "decimal" if is_decimal else "int"
        self.operator = operator

    def located(self, job: Job, all_jobs: Iterable[Job]) -> JobError:
        """With each phase that could have caused it. A job also computes the streams that it needs."""
        sources = [*(other for other in all_jobs if other.streams and job.needs), job]
        operations = [each for source in sources for each in source.operations]
        of_kind = [each for each in operations if each[0] == self.kind] or operations
        likely = [each for each in of_kind if each[1] == self.operator] or of_kind
        where = " or ".join(dict.fromkeys(where for *_, where in likely))
        return JobError(f"{where or f'job {job.title}'}: {self}")
