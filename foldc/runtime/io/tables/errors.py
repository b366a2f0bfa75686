"""The error of code that does not know which table it works on, and the way to say which."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from foldc.model.errors import JobError
from foldc.runtime.io.formats.rejects import shown_value


class TableError(JobError):
    """A refusal that is yet to say which table it is about."""


@contextmanager
def failing_as(subject: str) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise JobError(f"{subject}: {error}") from None


def repeated_key(texts: Iterable[str]) -> TableError:
    return TableError(f"the key {', '.join(map(shown_value, texts))} comes twice, as the table compares its values")
