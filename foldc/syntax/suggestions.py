"""Wording that the parser's and the checker's messages share."""

from collections.abc import Iterable, Sequence

from foldc.hints import did_you_mean

_MOST_LISTED = 12


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)


def quoted(names: Iterable[str], conjunction: str = "and") -> str:
    return listed([f"`{name}`" for name in names], conjunction)


def suggest(word: str, choices: Iterable[str], plural: str) -> str | None:
    """The nearest choice, or else all of them, with those that hold the word first."""
    names = sorted(choices, key=lambda name: word.lower() not in name.lower())
    return did_you_mean(word, names) or (f"the {plural} are {quoted(names)}" if names else None)
