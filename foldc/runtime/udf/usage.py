"""Counts the calls of Python functions and their time, a batch at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal

from foldc.model.calls import CallSite

# `rows` reach a site, and a memo may spare them their `calls`. `seconds` pass on the clock, inside the calls.
Quantity = Literal["rows", "calls", "seconds"]
Amounts = Mapping[tuple[CallSite, Quantity], float]


class Usage:
    """That of one process. Any thread may add to it."""

    def __init__(self) -> None:
        self._amounts: dict[tuple[CallSite, Quantity], float] = {}
        self._lock = threading.Lock()

    def add(self, amounts: Amounts) -> None:
        with self._lock:
            for key, amount in amounts.items():
                self._amounts[key] = self._amounts.get(key, 0) + amount

    def take(self) -> Amounts:
        """What was added since it was last taken."""
        with self._lock:
            amounts, self._amounts = self._amounts, {}
        return amounts

    @contextmanager
    def timing(self, site: CallSite, calls: int, lock: AbstractContextManager[Any] | None = None) -> Iterator[None]:
        """For a block that makes these calls. Waiting for the lock is no part of their time."""
        with lock or nullcontext():
            started = time.perf_counter()
            yield
            self.add({(site, "calls"): calls, (site, "seconds"): time.perf_counter() - started})
