"""Keeps a program able to stop while a store does not answer."""

from __future__ import annotations

import errno
import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from foldc.runtime.io.background import in_background

T = TypeVar("T")
Item = TypeVar("Item")

# For each request of the cleaning up after a signal.
LAST_WAIT_SECONDS = 2.0


class Waiter:
    """Python runs signal handlers in the main thread, and not while that is inside a library's call."""

    def __init__(self) -> None:
        self._seconds = math.inf

    def result_of(self, call: Callable[[], T]) -> T:
        if threading.current_thread() is not threading.main_thread():
            return call()
        outcome = in_background(call, "foldc store")
        try:
            # A signal that another thread takes does not end a wait, so each is short.
            deadline = time.monotonic() + self._seconds
            while not outcome.done() and time.monotonic() < deadline:
                wait([outcome], 0.1)
        except BaseException:
            self._seconds = LAST_WAIT_SECONDS
            raise
        if not outcome.done():
            raise OSError(errno.ETIMEDOUT, "the store stopped answering")
        return outcome.result()


def concurrently(call: Callable[[Item], T], items: Iterable[Item], at_once: int) -> list[T]:
    """The results in order. A failure or a signal does not wait for the calls that are under way."""
    threads = ThreadPoolExecutor(at_once, "foldc store")
    try:
        return list(threads.map(call, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
