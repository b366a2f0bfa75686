"""Finds the name that a mistyped one was meant to be."""

import re
from collections.abc import Iterable

_LONGEST_COMPARED = 64
# A word of this length may have two slips. In a shorter one, that mostly makes another word.
_LONG_WORD = 8
# So does another first letter in a word shorter than this, as in `now` and `pow`.
_SHORT_WORD = 5


def bare_name(name: str) -> str:
    """Without what styles of naming differ in: letter case, and the marks between words."""
    return re.sub(r"[-_ ]", "", name.lower())


def _is_within(edits: int, one: str, other: str) -> bool:
    """An edit adds, drops or changes a character, or swaps two neighbours."""
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    if not (one and other and edits):
        return len(one + other) <= edits
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:]), (one[1:2] + one[0] + one[2:], other)]
    return any(_is_within(edits - 1, *rest) for rest in rests)


def nearest_name(word: str, choices: Iterable[str]) -> str | None:
    """The first of the other names that are nearest in spelling, if a slip of the fingers could explain it."""
    typed = bare_name(word[:_LONGEST_COMPARED])
    names = {choice: bare_name(choice[:_LONGEST_COMPARED]) for choice in choices if choice != word}
    if len(typed) < _SHORT_WORD:
        names = {choice: name for choice, name in names.items() if name[:1] == typed[:1] or {*name} == {*typed}}
    allowed = range(3 if len(typed) >= _LONG_WORD else 2)
    return next((choice for edits in allowed for choice in names if _is_within(edits, typed, names[choice])), None)
