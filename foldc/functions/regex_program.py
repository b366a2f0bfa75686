"""Compiles a regex into the program that the scanner runs.

A run of one class is a single instruction, unless a character of the class could also start what follows. Only
then does the program fork, so the usual pattern for a log line has no forks, and is matched in one pass.
"""

from __future__ import annotations

import sys
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import assert_never

from foldc.functions.regex import longest_literal, parts_of, python_pattern
from foldc.functions.regex_syntax import (
    LAST_CASED,
    WORD,
    Alternation,
    Anchor,
    Characters,
    Part,
    Ranges,
    Repetition,
    complement,
    merged,
    parse_regex,
)
from foldc.model.pushdown import MOST_INSTRUCTIONS, Instruction, ScanRegex

# Maps each code point by itself, as `lower` does.
CaseMapping = Callable[[str], str]
Parts = tuple[Part, ...]

_ANY: Ranges = ((0, sys.maxunicode),)
_LINE_FEED: Ranges = ((10, 10),)
# With more, an engine's automaton is likely to be faster.
_MOST_FORKS = 24
# Choices that the next character does not decide. Each can cost another pass over the text.
_MOST_GUESSES = 4


class UnsuitableRegex(Exception):
    """Says why a regex is left to the engine."""


@cache
def compile_regex(pattern: str, groups: tuple[int, ...], mapping: CaseMapping | None = None) -> ScanRegex:
    """The program that captures these groups, which must ascend. Raises UnsuitableRegex.

    With a `mapping`, it finds in a text the places where the regex matches in the mapped text.
    """
    root, word = parse_regex(pattern).root, WORD
    if mapping:
        root, word = _before_mapping(root, mapping), _preimage(WORD, mapping)
    compiler = _Compiler(groups, word)
    is_anchored = _opening(root)[:1] == (Anchor("start"),)
    program = [*(() if is_anchored else compiler.search(root)), *compiler.part(root, ()), Instruction("accept")]
    if len(program) > MOST_INSTRUCTIONS or sum(each.operation == "fork" for each in program) > _MOST_FORKS:
        raise UnsuitableRegex("it is too large for the scanner")
    required = "" if is_anchored else longest_literal(_opening(root))
    python, degree = python_pattern(root, groups, word), 1 + compiler.guesses + (not is_anchored)
    return ScanRegex(python, len(groups), tuple(program), degree, required, _only_run(root, groups))


def _only_run(root: Alternation, groups: tuple[int, ...]) -> Instruction | None:
    match _opening(root):
        case [Repetition(Characters(ranges), least, None, False)] if least and all(
            _opening(part) for part in parts_of(root) if isinstance(part, Alternation) and part.number in groups
        ):
            return Instruction("skip", _on(ranges), least)
    return None


@cache
def _changes(mapping: CaseMapping) -> dict[int, int]:
    letters = "".join(map(chr, range(LAST_CASED + 1)))
    return {ord(old): ord(new) for old, new in zip(letters, mapping(letters), strict=True) if old != new}


@cache
def _preimage(ranges: Ranges, mapping: CaseMapping) -> Ranges:
    """The code points that the mapping turns into one of these."""
    changes = _changes(mapping)
    unchanged = _without(ranges, merged([(code, code) for code in changes]))
    edges = [edge for low, high in ranges for edge in (low, high + 1)]
    arriving = [(old, old) for old, new in changes.items() if bisect(edges, new) % 2]
    return merged([*unchanged, *arriving])


def _before_mapping(group: Alternation, mapping: CaseMapping) -> Alternation:
    def unmapped(part: Part) -> Part:
        if isinstance(part, Characters):
            return Characters(_preimage(part.ranges, mapping))
        if isinstance(part, Repetition):
            return replace(part, part=unmapped(part.part))
        return _before_mapping(part, mapping) if isinstance(part, Alternation) else part

    return replace(group, branches=tuple(tuple(map(unmapped, branch)) for branch in group.branches))


def _without(ranges: Ranges, others: Ranges) -> Ranges:
    return complement(merged([*complement(ranges), *others]))


def _overlap(ranges: Ranges, others: Ranges) -> bool:
    return _without(ranges, others) != ranges


def _opening(part: Part) -> Parts:
    """The part as a sequence, with the groups that have no alternatives opened."""
    if isinstance(part, Alternation) and len(part.branches) == 1:
        return tuple(inner for each in part.branches[0] for inner in _opening(each))
    return (part,)


def _always_matches(parts: Parts) -> bool:
    return all(
        any(map(_always_matches, part.branches))
        if isinstance(part, Alternation)
        else isinstance(part, Repetition) and not part.least
        for part in parts
    )


def _on(ranges: Ranges) -> str:
    return "".join(chr(low) + chr(high) for low, high in ranges)


class _Compiler:
    """Each method gives the instructions for a part. `rest` is all that has to match after it."""

    def __init__(self, groups: Sequence[int], word: Ranges) -> None:
        self._groups = groups
        self._word = word
        self.guesses = 0

    def search(self, root: Alternation) -> list[Instruction]:
        """Tries what follows at each character that can start it."""
        passing = [Instruction("consume", _on(_ANY))]
        parts = _opening(root)
        is_bounded = parts[:1] == (Anchor("boundary"),)
        match parts[is_bounded:]:
            # If there is no match from the start of a run, there is none from inside it.
            case (Repetition(Characters(ranges), least, None), *_) if not is_bounded or (
                least and not _without(ranges, self._word)
            ):
                passing.insert(0, Instruction("skip", _on(ranges)))
        return self._scanning(complement(self._first((root,))), passing, lazy=True)

    def part(
        self, part: Part, rest: Parts, *, is_optional: bool = False, is_repeated: bool = False
    ) -> list[Instruction]:
        match part:
            case Characters(ranges):
                return [Instruction("consume", _on(ranges))]
            case Anchor("boundary" | "no boundary" as kind):
                return [Instruction("at_boundary", _on(self._word), int(kind == "boundary"))]
            case Anchor(kind):
                breaks = _on(_LINE_FEED if kind.startswith("line") else ())
                return [Instruction("at_start" if kind.endswith("start") else "at_end", breaks)]
            case Alternation(branches, number):
                code = self._alternatives(branches, rest, is_optional or len(branches) > 1, is_repeated)
                if number is None or number not in self._groups:
                    return code
                slot = 2 * self._groups.index(number)
                start, end = (Instruction("save", "", each, int(is_optional)) for each in (slot, slot + 1))
                return [start, *code, end]
            case Repetition(Characters(ranges)):
                return self._run(part, ranges, rest, is_repeated)
            case Repetition():
                return self._repetition(part, rest, is_repeated)
            case _:
                assert_never(part)

    def _alternatives(
        self, branches: Sequence[Parts], rest: Parts, is_optional: bool, is_repeated: bool
    ) -> list[Instruction]:
        firsts = [self._first((*branch, *rest)) for branch in branches] if len(branches) > 1 else []
        if any(_overlap(first, other) for index, first in enumerate(firsts) for other in firsts[:index]):
            self._guess(is_repeated)
        code: list[Instruction] = []
        for later, branch in enumerate(reversed(branches)):
            own = [
                instruction
                for index, part in enumerate(branch, 1)
                for instruction in self.part(
                    part, (*branch[index:], *rest), is_optional=is_optional, is_repeated=is_repeated
                )
            ]
            if later:
                own = [Instruction("fork", "", 1, len(own) + 2), *own, Instruction("jump", "", len(code) + 1)]
            code = own + code
        return code

    def _run(self, run: Repetition, ranges: Ranges, rest: Parts, is_repeated: bool) -> list[Instruction]:
        """A repetition of one class."""
        following = self._first(rest, after_word=run.least > 0 and not _without(ranges, self._word))
        takes_all = (_always_matches(rest) and not run.lazy) or not _overlap(ranges, following)
        if run.most is not None and (takes_all or run.least == run.most):
            return [Instruction("consume_some", _on(ranges), run.least, run.most)]
        if run.most is not None:
            return self._repetition(run, rest, is_repeated)
        if takes_all and run.least <= 1:
            return [Instruction("skip", _on(ranges), run.least)]
        needed = [Instruction("consume_some", _on(ranges), run.least, run.least)] * (run.least > 0)
        if takes_all:
            return [*needed, Instruction("skip", _on(ranges))]
        self._guess(is_repeated)
        return needed + self._scanning(_without(ranges, following), [Instruction("consume", _on(ranges))], run.lazy)

    def _scanning(self, skipped: Ranges, passing: list[Instruction], lazy: bool) -> list[Instruction]:
        """A loop that skips some characters, and at each other one either ends or goes on by `passing`."""
        back = Instruction("jump", "", -len(passing) - 2)
        return [Instruction("skip", _on(skipped)), _fork(len(passing) + 2, lazy), *passing, back]

    def _repetition(self, repeat: Repetition, rest: Parts, is_repeated: bool) -> list[Instruction]:
        is_open = repeat.least != repeat.most and (repeat.lazy or not _always_matches(rest))
        if is_open and _overlap(self._first((repeat.part, *rest)), self._first(rest)):
            self._guess(is_repeated)
        loops = repeat.most != 1
        # Another pass may have to follow, or just be able to.
        again: list[Part] = [replace(repeat, least=0), *[_UNDECIDED] * (repeat.least > 1)] if loops else []
        body = self.part(repeat.part, (*again, *rest), is_optional=True, is_repeated=is_repeated or loops)
        if len(body) * (repeat.most or repeat.least) > MOST_INSTRUCTIONS:
            raise UnsuitableRegex("it is too large for the scanner")
        further: list[Instruction] = []
        if repeat.most is None:
            further = [_fork(len(body) + 2, repeat.lazy), *body, Instruction("jump", "", -len(body) - 1)]
        for _ in range((repeat.most or 0) - repeat.least):
            further = [_fork(len(body) + len(further) + 1, repeat.lazy), *body, *further]
        return body * repeat.least + further

    def _guess(self, is_repeated: bool) -> None:
        self.guesses += 1
        if is_repeated or self.guesses > _MOST_GUESSES:
            raise UnsuitableRegex("it may have to try too many ways of matching a text")

    def _first(self, parts: Parts, after_word: bool = False) -> Ranges:
        """At least the characters that can come next where the parts match."""
        ranges, may_pass = self._leading(parts, after_word)
        return _ANY if may_pass else merged(ranges)

    def _leading(self, parts: Parts, after_word: bool) -> tuple[list[tuple[int, int]], bool]:
        """The characters that the parts can start with, and whether they can leave the next one open."""
        found: list[tuple[int, int]] = []
        for part in parts:
            match part:
                case Characters(ranges):
                    return [*found, *ranges], False
                case Anchor("end" | "line end" as kind):
                    return [*found, *(_LINE_FEED if kind == "line end" else ())], False
                case Anchor("boundary") if after_word:
                    return [*found, *complement(self._word)], False
                case Alternation() | Repetition():
                    branches = part.branches if isinstance(part, Alternation) else ((part.part,),)
                    inner = [self._leading(branch, after_word) for branch in branches]
                    found += [each for ranges, _ in inner for each in ranges]
                    is_optional = isinstance(part, Repetition) and not part.least
                    if not is_optional and not any(may_pass for _, may_pass in inner):
                        return found, False
        return found, True


# Stands for a condition that takes no character, and may or may not hold.
_UNDECIDED = Anchor("no boundary")


def _fork(to_end: int, lazy: bool) -> Instruction:
    """Chooses between one more pass, which follows it, and the end of a repetition."""
    return Instruction("fork", "", to_end, 1) if lazy else Instruction("fork", "", 1, to_end)
