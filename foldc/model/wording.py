"""Small pieces of messages."""

import os
import re
from contextlib import suppress

# The most characters of a value, or of a row, that a message shows.
LONGEST_SHOWN = 400
# After the user in a URL, where it is no port, or among the settings of a connection.
_PASSWORD = r"""(://[^/:@\s"]*:(?!\d+/))([^\s"]+(?=@))|((?:^|[?&"']|=\S+ +)password=)('[^']*'|[^\s&"=][^\s&"]*)"""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cut_short(text: str) -> str:
    return text[:LONGEST_SHOWN] + "..." * (len(text) > LONGEST_SHOWN)


def int_overflow(result: int, a: int, operator: str, b: int) -> str:
    return f"overflow: {result} does not fit an int, in {a} {operator} {b}"


def visible(text: str) -> str:
    """The text with control characters spelt out, so that none of it can act on a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def without_passwords(text: str) -> str:
    """With a star for each character of one, so that all else keeps its position."""
    return re.sub(_PASSWORD, lambda found: (found[1] or found[3]) + "*" * len(found[2] or found[4]), text)


def shown_path(path: str) -> str:
    """The path as a person in the working directory would type it."""
    with suppress(FileNotFoundError):  # The working directory may have been in an output that is now replaced.
        return path.removeprefix(os.path.join(os.getcwd(), "")) or "."
    return path
