"""Parses the regexes that RE2, Java and Python have in common, and refuses all others.

Flags are resolved here, so that the tree says only which code points and positions match.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from functools import cache
from typing import NoReturn, assert_never

from foldc.functions.regex_categories import general_categories

# Sorted, disjoint, inclusive ranges of code points.
Ranges = tuple[tuple[int, int], ...]

# RE2's limit, which also holds for the product of nested counts.
MAX_REPEATS = 1000
_MAX_NESTING = 50
# RE2 writes out each repeat of a class, in limited memory. `\p{L}` has about 650 ranges.
_MAX_RANGES = 170_000
LAST_CASED = 0x1E943
WORD: Ranges = ((48, 57), (65, 90), (95, 95), (97, 122))
_CLASSES: dict[str, Ranges] = {
    "d": ((48, 57),),
    "w": WORD,
    "s": ((9, 13), (32, 32)),
}
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


@dataclass(frozen=True, slots=True)
class Characters:
    ranges: Ranges


@dataclass(frozen=True, slots=True)
class Anchor:
    # "start", "end", "line start", "line end", "boundary" or "no boundary".
    kind: str


@dataclass(frozen=True, slots=True)
class Alternation:
    """Alternatives, each a sequence. Number 0 is the whole pattern, and None does not capture."""

    branches: tuple[tuple[Part, ...], ...]
    number: int | None


@dataclass(frozen=True, slots=True)
class Repetition:
    part: Part
    least: int
    most: int | None
    lazy: bool


Part = Characters | Anchor | Alternation | Repetition


@dataclass(frozen=True, slots=True)
class Regex:
    root: Alternation
    group_count: int
    names: tuple[tuple[str, int], ...]


def merged(ranges: list[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(high, result[-1][1]))
        else:
            result.append((low, high))
    return tuple(result)


def complement(ranges: Ranges) -> Ranges:
    starts, ends = [0, *(high + 1 for _, high in ranges)], [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)


def can_be_empty(part: Part) -> bool:
    match part:
        case Characters():
            return False
        case Anchor():
            return True
        case Alternation():
            return any(all(map(can_be_empty, branch)) for branch in part.branches)
        case Repetition():
            return part.least == 0 or can_be_empty(part.part)
        case _:
            assert_never(part)


def children_of(part: Part) -> list[Part]:
    if isinstance(part, Alternation):
        return [child for branch in part.branches for child in branch]
    return [part.part] if isinstance(part, Repetition) else []


def _repeats(part: Part) -> int:
    own = max(part.most or part.least, 1) if isinstance(part, Repetition) else 1
    return own * max(map(_repeats, children_of(part)), default=1)


def _range_count(part: Part) -> int:
    if isinstance(part, Characters):
        return len(part.ranges)
    copies = max(part.most or part.least, 1) if isinstance(part, Repetition) else 1
    return copies * sum(map(_range_count, children_of(part)))


def _in_any_case(low: int, high: int) -> list[tuple[int, int]]:
    letters = map(chr, range(low, min(high, LAST_CASED) + 1))
    forms = {form for letter in letters for form in (letter.lower(), letter.upper()) if len(form) == 1}
    return [(low, high), *((ord(form), ord(form)) for form in forms)]


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self.group_count = 0
        self.depth = 0
        self.names: dict[str, int] = {}

    def take(self, token: str) -> re.Match[str] | None:
        found = re.compile(token, re.DOTALL).match(self.pattern, self.position)
        if found:
            self.position = found.end()
        return found

    def refuse(self, problem: str) -> NoReturn:
        raise ValueError(f"the regex {problem} (at character {self.position})")

    def whole(self) -> Regex:
        flags = self.take(r"\(\?([ims]+)\)")
        root = self.group(0, set(flags[1] if flags else ""))
        if self.take(r"\)"):
            self.refuse("has a ) with no ( before it")
        if _range_count(root) > _MAX_RANGES:
            self.refuse("repeats a large class too often for RE2; use + or *, and test the `length`")
        return Regex(root, self.group_count, tuple(self.names.items()))

    def group(self, number: int | None, flags: set[str]) -> Alternation:
        branches: list[list[Part]] = [[]]
        while self.position < len(self.pattern) and self.pattern[self.position] != ")":
            if self.take(r"\|"):
                branches.append([])
            else:
                branches[-1].append(self.repeated(self.atom(flags)))
        return Alternation(tuple(map(tuple, branches)), number)

    def repeated(self, part: Part) -> Part:
        found = self.take(r"(?:([*+?])|\{([0-9]{1,9})(,?)([0-9]{0,9})\})(\??)")
        if not found:
            return part
        if found[1]:
            least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}[found[1]]
        else:
            least, most = int(found[2]), int(found[4]) if found[4] else None if found[3] else int(found[2])
        repeat = Repetition(part, least, most, lazy=bool(found[5]))
        if isinstance(part, Anchor):
            self.refuse("repeats a position, not a character")
        if most is not None and most < least:
            self.refuse(f"has {found[0]}, whose counts are the wrong way round")
        if _repeats(repeat) > MAX_REPEATS:
            self.refuse(f"counts to more than {MAX_REPEATS}")
        if can_be_empty(part) and (most is None or most > 1):
            self.refuse("repeats something that can match no text, which each engine does in its own way")
        return repeat

    def atom(self, flags: set[str]) -> Part:
        if self.take(r"\("):
            return self.bracketed(flags)
        if self.take(r"\["):
            return self.character_class(flags)
        if self.take(r"\."):
            return Characters(complement(() if "s" in flags else ((10, 10),)))
        if found := self.take(r"[$^]"):
            return Anchor(("line " if "m" in flags else "") + ("start" if found[0] == "^" else "end"))
        if found := self.take(r"\\([AzbB])"):
            return Anchor({"A": "start", "z": "end", "b": "boundary", "B": "no boundary"}[found[1]])
        if found := self.take(r"[*+?{]"):
            self.refuse(f"has a {found[0]} that repeats nothing; write \\{found[0]} for the character itself")
        if (named := self.named_class(flags)) is not None:
            return Characters(named)
        return Characters(merged(self.cased(*[self.character()] * 2, flags=flags)))

    def bracketed(self, flags: set[str]) -> Alternation:
        number = None
        if scoped := self.take(r"\?([ims]*)(?:-([ims]+))?:"):
            flags = (flags | set(scoped[1])) - set(scoped[2] or "")
        else:
            number = self.group_count = self.group_count + 1
            if named := self.take(r"\?P<([A-Za-z_][A-Za-z0-9_]*)>"):
                if self.names.setdefault(named[1], number) != number:
                    self.refuse(f"has two groups named {named[1]}")
            elif self.take(r"\?<?[=!]"):
                self.refuse("looks ahead or behind, which RE2 cannot do")
            elif self.take(r"\?P?<"):
                self.refuse("must name a group as (?P<name>...), with letters, digits and _")
            elif self.take(r"\?"):
                self.refuse("may follow (? only with :, P<name>, or the flags i, m and s at the start or before a :")
        self.depth += 1
        if self.depth > _MAX_NESTING:
            self.refuse(f"nests more than {_MAX_NESTING} groups")
        group = self.group(number, flags)
        self.depth -= 1
        if not self.take(r"\)"):
            self.refuse("has a ( that is never closed")
        return group

    def character_class(self, flags: set[str]) -> Characters:
        negated = self.take(r"\^")
        ranges: list[tuple[int, int]] = []
        while not (ranges and self.take(r"\]")):
            if self.position == len(self.pattern):
                self.refuse("has a [ that is never closed")
            if found := self.take(r"\[|&&"):
                self.refuse(f"has {found[0]} inside [...], which each engine reads in its own way; put \\ before it")
            if (named := self.named_class(flags)) is not None:
                ranges += named
                continue
            low = self.character()
            high = self.character() if self.take(r"-(?=[^\]])") else low
            if high < low:
                self.refuse("has a range that runs backwards")
            ranges += self.cased(low, high, flags=flags)
        return Characters(complement(merged(ranges)) if negated else merged(ranges))

    def cased(self, low: int, high: int, *, flags: set[str]) -> list[tuple[int, int]]:
        return _in_any_case(low, high) if "i" in flags else [(low, high)]

    def named_class(self, flags: set[str]) -> Ranges | None:
        if found := self.take(r"\\([dwsDWS])"):
            ranges = _CLASSES[found[1].lower()]
        elif found := self.take(r"\\([pP])(?:\{([^}]*)\}|([A-Za-z]?))"):
            if not (category := general_categories().get(found[2] or found[3])):
                self.refuse(rf"has {found[0]}, which is no general category such as \p{{L}}, \p{{Lu}} or \p{{N}}")
            ranges = merged([each for low, high in category for each in self.cased(low, high, flags=flags)])
        else:
            return None
        return ranges if found[1].islower() else complement(ranges)

    def character(self) -> int:
        if found := self.take(r"\\x([0-9A-Fa-f]{2})"):
            return int(found[1], 16)
        if found := self.take(r"\\([afnrtv])"):
            return ord(_CONTROLS[found[1]])
        if found := self.take(r"\\([ -/:-@\[-`{-~])|([^\\])"):
            return ord(found[1] or found[2])
        found = self.take(r"\\.")
        self.refuse(f"has {found[0]}, which RE2, Java and Python do not share" if found else "ends with a lone \\")


@cache
def parse_regex(pattern: str) -> Regex:
    """Raises ValueError for a regex that the engines do not share."""
    return _Parser(pattern).whole()
