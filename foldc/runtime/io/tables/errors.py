"""The error of code that does not know which table it works on, and the way to say which."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from foldc.model.errors import JobError


class TableError(JobError):
    """A refusal that is yet to say which table it is about."""


@contextmanager
def failing_as(subject: str) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise JobError(f"{subject}: {error}") from None
