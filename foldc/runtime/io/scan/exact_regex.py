"""Matches a scan's regex in Python: with `re` where that is sure to be quick, and otherwise by running its program."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from foldc.model.pushdown import ScanRegex

# A bound on the ways of matching one text that `re` may have to try.
_MOST_TRIES = 10**8

Groups = tuple[str | None, ...]


def first_match(regex: ScanRegex, text: str) -> Groups | None:
    if len(text) ** regex.degree > _MOST_TRIES:
        return next(_Matcher(regex, text).matches(), None)
    found = re.search(regex.python, text)
    return found.groups() if found else None


def all_matches(regex: ScanRegex, text: str) -> list[str]:
    """The only group of each match, for a regex that cannot match the empty text."""
    if len(text) ** regex.degree > _MOST_TRIES:
        return [group or "" for (group,) in _Matcher(regex, text).matches()]
    return re.findall(regex.python, text)


@cache
def _run_of(characters: str) -> re.Pattern[str]:
    """Matches as many of an instruction's characters as there are."""
    ranges = zip(characters[::2], characters[1::2], strict=True)
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges)
    return re.compile(f"[{members}]*" if members else "")


class _Matcher:
    """Runs a program as native/regex.c does, in time that is linear in the length of the text."""

    def __init__(self, regex: ScanRegex, text: str) -> None:
        self._regex, self._text = regex, text
        # Each fork that has been taken, with the position.
        self._taken: set[tuple[int, int]] = set()
        # By instruction, the start and end of the last run that it skipped.
        self._runs: dict[int, tuple[int, int]] = {}

    def matches(self) -> Iterator[Groups]:
        end = 0
        while found := self._match_from(end):
            end, slots = found
            yield tuple(
                self._text[slots[slot] : slots[slot + 1]] if slot + 1 in slots else None
                for slot in range(0, 2 * self._regex.group_count, 2)
            )
            self._taken -= {(index, end) for index in range(len(self._regex.program))}

    def _match_from(self, start: int) -> tuple[int, dict[int, int]] | None:
        """The end of the first match, and the position in each slot that it saved."""
        pending: list[tuple[int, int, dict[int, int]]] = [(0, start, {})]
        while pending:
            index, at, slots = pending.pop()
            operation, _, first, second = self._regex.program[index]
            if operation == "accept":
                return at, slots
            if operation == "fork":
                if (index, at) not in self._taken:
                    self._taken.add((index, at))
                    pending += [(index + second, at, slots), (index + first, at, slots)]
            elif operation == "jump":
                pending.append((index + first, at, slots))
            elif operation == "save":
                pending.append((index + 1, at, slots | {first: at}))
            elif (after := self._after(index, at)) is not None:
                pending.append((index + 1, after, slots))
        return None

    def _after(self, index: int, at: int) -> int | None:
        """The position after an instruction that tests characters, if it holds."""
        operation, characters, first, second = self._regex.program[index]
        match operation:
            case "consume":
                return at + 1 if self._has(characters, at) else None
            case "consume_some":
                end = self._end_of_run(characters, at, at + second)
                return end if end - at >= first else None
            case "skip":
                start, end = self._runs.get(index, (0, -1))
                if not start <= at <= end:
                    _, end = self._runs[index] = at, self._end_of_run(characters, at, len(self._text))
                return end if end - at >= first else None
            case "at_start":
                holds = at == 0 or self._has(characters, at - 1)
            case "at_end":
                holds = at == len(self._text) or self._has(characters, at)
            case _:
                holds = (self._has(characters, at - 1) != self._has(characters, at)) == bool(first)
        return at if holds else None

    def _has(self, characters: str, at: int) -> bool:
        return at >= 0 and self._end_of_run(characters, at, at + 1) > at

    def _end_of_run(self, characters: str, start: int, limit: int) -> int:
        found = _run_of(characters).match(self._text, start, limit)
        assert found
        return found.end()
