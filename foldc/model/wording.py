"""Small pieces of messages."""

import os
from contextlib import suppress


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown_path(path: str) -> str:
    """The path as a person in the working directory would type it."""
    with suppress(FileNotFoundError):  # The working directory may have been in an output that is now replaced.
        return path.removeprefix(os.path.join(os.getcwd(), "")) or "."
    return path
