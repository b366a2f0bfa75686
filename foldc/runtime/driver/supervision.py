"""Keeps a run answering signals and showing progress while its engine works."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import closing

from foldc.runtime.driver.engine import Engine
from foldc.runtime.driver.progress import Progress


def supervise(engine: Engine, work: Callable[[Engine], None], progress: Progress) -> None:
    """Does the work, and then closes the engine. Work that blocks in native code gets a thread of its own."""
    if not engine.cancel_seconds:
        progress.log_at_once()
        with closing(engine):
            return work(engine)
    failures: list[BaseException] = []
    ended = threading.Event()
    is_open = threading.Lock()

    def work_and_close() -> None:
        try:
            work(engine)
        except BaseException as error:
            failures.append(error)
            engine.cancel()
        finally:
            is_open.acquire()  # For good: a closed engine can be neither asked nor cancelled.
            try:
                engine.close()
            finally:
                ended.set()

    def if_open(call: Callable[[], None]) -> None:
        if is_open.acquire(blocking=False):
            try:
                call()
            finally:
                is_open.release()

    try:
        threading.Thread(target=work_and_close, name="foldc jobs", daemon=True).start()
        while not ended.wait(0.2):
            if_open(lambda: progress.update(engine.progress))
    except BaseException:
        deadline = time.monotonic() + engine.cancel_seconds
        # Again and again, since a cancellation between two statements is lost.
        while not ended.is_set() and time.monotonic() < deadline:
            if_open(engine.cancel)
            ended.wait(0.02)
        raise
    finally:
        progress.clear()
    if failures:
        raise failures.pop()
