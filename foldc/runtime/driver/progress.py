"""Shows on standard error how far a run has come: as a bar on a terminal, or as a line for each job."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.terminal import tell, terminal_text

BAR_WIDTH = 24


class Progress:
    def __init__(self, options: RunOptions) -> None:
        # For an engine that cannot be asked while it works.
        self.logs_jobs = False
        self._options = options
        self._started = time.monotonic()
        self._job = (0, 1, "")
        self._shown = 0

    def start_job(self, noun: str, index: int, count: int, title: str) -> None:
        self._job = (index, count, text := f"{noun} {index + 1} of {count}: {terminal_text(title)}")
        if self.logs_jobs and not self._options.quiet:
            tell(text)

    def start_round(self, number: int, title: str) -> None:
        """For a job of the loop that is under way."""
        index, count, _ = self._job
        self.start_job("job", index, count, f"round {number:,}, {title}")

    def draw(self, share_of_statement: Callable[[], float]) -> None:
        if not self._options.draws_progress:
            return
        index, count, text = self._job
        done = min(1.0, (index + max(0.0, share_of_statement())) / count)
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
