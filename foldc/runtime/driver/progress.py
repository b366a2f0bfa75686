"""Shows on standard error how far a run has come: as a bar on a terminal, and elsewhere as a log."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from foldc.runtime.driver.log import RunLog
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.terminal import terminal_text

BAR_WIDTH = 24


class Progress:
    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._started = time.monotonic()
        # The jobs that are done, their number, and the bar's text.
        self._job = (0, 1, "")
        self._shown = 0
        self.start_stage("opening the inputs and outputs")
        self._log = None if options.quiet or options.draws_progress else RunLog(self._status)

    def log_at_once(self) -> None:
        """For an engine that cannot be asked while it works, and so has no bar."""
        if not self._options.quiet:
            self._log = self._log or RunLog(self._status)
            self._log.release()

    def start_stage(self, name: str) -> None:
        """A stage is a job, or what the driver does before or after them."""
        self._stage, self._stage_started = name, time.monotonic()
        self._is_in_job, self._round, self._share = False, 0, -1.0

    def start_job(self, noun: str, index: int, count: int, title: str) -> None:
        self.start_stage(f"{noun} {index + 1} of {count}")
        self._job, self._is_in_job = (index, count, f"{self._stage}: {terminal_text(title)}"), True
        if self._log:
            self._log.write(f"{self._stage} started: {terminal_text(title)}")

    def start_round(self, number: int, title: str) -> None:
        """For a job of the loop that is under way."""
        index, count, _ = self._job
        self._job, self._round = (index, count, f"{self._stage}: round {number:,}, {terminal_text(title)}"), number

    def end_job(self, how: str) -> None:
        """Logs how the job under way has ended, if there is one."""
        if self._log and self._is_in_job:
            self._log.write(f"{self._stage} {how} after {time.monotonic() - self._stage_started:,.1f} s")
        self.start_stage("finishing")

    def close(self) -> None:
        self.end_job("stopped")
        if self._log:
            self._log.close()

    def _status(self) -> str:
        parts = [f"{time.monotonic() - self._stage_started:,.0f} s so far"]
        parts += [f"round {self._round:,}"] * (self._round > 0)
        parts += [f"{self._share:.0%} of its present step"] * (self._share > 0)
        return f"{self._stage}: {', '.join(parts)}"

    def update(self, share_of_statement: Callable[[], float]) -> None:
        if self._options.draws_progress:
            self._draw(share_of_statement())
        elif self._log and self._log.is_released:
            self._share = min(1.0, share_of_statement())

    def _draw(self, share: float) -> None:
        index, count, text = self._job
        done = min(1.0, (index + max(0.0, share)) / count)
        bar = ("#" * round(done * BAR_WIDTH)).ljust(BAR_WIDTH, "-")
        seconds = time.monotonic() - self._started
        line = f"{bar} {done:4.0%} {seconds:3.0f} s  {text.encode('ascii', 'replace').decode()}"
        with suppress(OSError):
            # A line that wraps could not be drawn over.
            line = line[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1].ljust(self._shown)
            self._shown = len(line)
            if not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
                line = f"\x1b[36m{line[:BAR_WIDTH]}\x1b[0m{line[BAR_WIDTH:]}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown:
            with suppress(OSError):
                print(f"\r{' ' * self._shown}\r", end="", file=sys.stderr, flush=True)
