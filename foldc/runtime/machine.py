"""The cores and memory that this process may use: the machine's, or less under a container's limits."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress


def usable_cores(root: str = "/") -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _control_groups(root, "cpu"):
        times = _numbers(folder, "cpu.max") or _numbers(folder, "cpu.cfs_quota_us") + _numbers(
            folder, "cpu.cfs_period_us"
        )
        # With no limit, only the period is a number.
        if len(times) == 2:
            cores = min(cores, math.ceil(times[0] / times[1]))
    return cores


def usable_memory(root: str = "/") -> int:
    """In bytes."""
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [limit for folder in _control_groups(root, "memory") for file in files for limit in _numbers(folder, file)]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])


def _control_groups(root: str, controller: str) -> Iterator[str]:
    """The folders of the process's group and of those above it, any of which may hold the limit."""
    for line in _text(os.path.join(root, "proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        # Version 2 has one tree, and names no controller.
        if not controllers or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            for depth in range(len(parts) + 1):
                yield os.path.join(root, "sys/fs/cgroup", controller if controllers else "", *parts[:depth])


def _numbers(folder: str, file: str) -> list[int]:
    """Leaves out `max` and -1, which stand for no limit."""
    return [int(word) for word in _text(os.path.join(folder, file)).split() if word.isdigit()]


def _text(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="surrogateescape") as file:
        return file.read()
    return ""
