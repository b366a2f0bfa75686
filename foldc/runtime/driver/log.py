"""The log of a run on standard error: each job's start and end, and now and then what is under way."""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Callable

from foldc.model.errors import UsageError
from foldc.runtime.driver.terminal import tell

# The longest silence is a fifth of the time so far, within these bounds.
SILENCE_SECONDS = (10.0, 60.0)


def _hold_seconds() -> float:
    """A run that ends sooner logs nothing: its summary says it all."""
    text = os.environ.get("FOLDC_LOG_AFTER") or "5"
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text):
        raise UsageError(f"FOLDC_LOG_AFTER must be a number of seconds below a million, not {text!r}")
    return float(text)


class RunLog:
    """Any thread may use it. `status` says what is under way."""

    def __init__(self, status: Callable[[], str]) -> None:
        self._status = status
        self._started = self._written = time.monotonic()
        self._held: list[str] = []
        self.is_released = False
        self._lock = threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._break_silences, args=[_hold_seconds()], name="foldc log", daemon=True).start()

    def write(self, message: str) -> None:
        with self._lock:
            self._written = time.monotonic()
            self._held.append(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}")
            if self.is_released:
                self.release()

    def release(self) -> None:
        """Shows the lines that were held back, and from now on each as it comes."""
        with self._lock:
            self.is_released = True
            if self._held and not self._closed.is_set():
                tell("\n".join(self._held))
            self._held.clear()

    def close(self) -> None:
        with self._lock:
            self._closed.set()

    def _break_silences(self, hold_seconds: float) -> None:
        if self._closed.wait(hold_seconds):
            return
        if self._written == self._started:
            self.write(self._status())
        self.release()
        shortest, longest = SILENCE_SECONDS
        while not self._closed.wait(shortest / 10):
            now = time.monotonic()
            if now - self._written >= min(max(shortest, (now - self._started) / 5), longest):
                self.write(self._status())
