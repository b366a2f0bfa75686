"""Translates a regex for each engine, so that all of them find the same matches."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Literal, assert_never

from foldc.functions.regex_syntax import (
    WORD,
    Alternation,
    Anchor,
    Characters,
    Part,
    Ranges,
    Repetition,
    can_be_empty,
    children_of,
    complement,
    parse_regex,
)

Engine = Literal["python", "duckdb", "spark"]

_BOUNDARY_OF = "(?<={0})(?!{0})|(?<!{0})(?={0})".format
_BOUNDARY = _BOUNDARY_OF("[0-9A-Z_a-z]")
# Java 17's \b knows all letters, Python's \B fails on empty text, and each `$` has its own idea of a line's end.
_ANCHORS = {
    "start": {"python": "^", "duckdb": "^", "spark": "^"},
    "end": {"python": r"\Z", "duckdb": "$", "spark": r"\z"},
    "line start": {"python": "(?m:^)", "duckdb": "(?m:^)", "spark": r"(?:^|(?<=\n))"},
    "line end": {"python": "(?m:$)", "duckdb": "(?m:$)", "spark": r"(?=\n|\z)"},
    "boundary": {"python": r"(?a:\b)", "duckdb": r"\b", "spark": f"(?:{_BOUNDARY})"},
    "no boundary": {"python": r"(?!(?a:\b))", "duckdb": r"\B", "spark": f"(?!{_BOUNDARY})"},
}
# A shorter text is in most rows.
_MIN_LITERAL_LENGTH = 4
_MAX_JAVA_LEAF = 8
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}


def translate_pattern(pattern: str, engine: Engine, groups: Collection[int] | None = None) -> str:
    """The same regex for one engine, to be used with no flags.

    Groups lose their names. If `groups` is given, only those capture, numbered from 1 in their order in the pattern.
    """
    regex = parse_regex(pattern)
    capturing = range(1, regex.group_count + 1) if groups is None else groups
    return _RegexPrinter(engine, capturing).branches(regex.root)


def python_pattern(root: Alternation, groups: Collection[int], word: Ranges) -> str:
    """A tree as a regex in which just these groups capture, 0 too, and `\\b` takes `word` for a word's characters."""
    printer = _RegexPrinter("python", groups)
    if word != WORD:
        boundary = _BOUNDARY_OF(printer.characters(word))
        printer.anchors |= {"boundary": f"(?:{boundary})", "no boundary": f"(?!{boundary})"}
    return f"({printer.branches(root)})" if 0 in groups else printer.branches(root)


def always_participates(part: Part, number: int) -> bool:
    """Whether each match of `part` includes the group."""
    if isinstance(part, Alternation) and part.number == number:
        return True
    if (isinstance(part, Alternation) and len(part.branches) > 1) or (isinstance(part, Repetition) and part.least == 0):
        return False
    return any(always_participates(child, number) for child in children_of(part))


def required_literal(pattern: str) -> str:
    """The longest literal that every match contains, if testing for it first can save running the regex."""
    first, *others = parse_regex(pattern).root.branches
    longest = longest_literal(first)
    is_needless = len(longest) == len(first) or first[0] == Anchor("start")
    return "" if others or is_needless or len(longest) < _MIN_LITERAL_LENGTH else longest


def longest_literal(parts: Sequence[Part]) -> str:
    runs = ["".join(letters) for is_fixed, letters in groupby(map(_only_letter, parts), bool) if is_fixed]
    return max(runs, key=len, default="")


def _only_letter(part: Part) -> str:
    codes = {code for ends in part.ranges for code in ends} if isinstance(part, Characters) else set()
    return chr(min(codes)) if len(codes) == 1 and not 0xD800 <= min(codes) <= 0xDFFF else ""


def parts_of(part: Part) -> list[Part]:
    return [part, *(inner for child in children_of(part) for inner in parts_of(child))]


def group_can_be_empty(pattern: str, number: int) -> bool:
    parts = parts_of(parse_regex(pattern).root)
    return any(isinstance(part, Alternation) and part.number == number and can_be_empty(part) for part in parts)


def _character(code: int, special: str) -> str:
    letter = chr(code)
    if letter in special:
        return "\\" + letter
    return _ESCAPES.get(letter, rf"\x{code:02x}") if code < 256 and not letter.isprintable() else letter


def _class_items(ranges: Ranges) -> str:
    def end(code: int, outwards: int) -> str:
        # A surrogate cannot be written, and no text holds one.
        return _character(outwards if 0xD800 <= code <= 0xDFFF else code, r"\[]^-&~|")

    return "".join(
        end(low, 0xE000) + ("-" if high > low + 1 else "") + (end(high, 0xD7FF) if high > low else "")
        for low, high in ranges
    )


def _without_surrogates(ranges: Ranges) -> Ranges:
    return tuple((low, high) for low, high in ranges if low < 0xD800 or high > 0xDFFF)


def _java_class(ranges: Ranges) -> str:
    """A class as a search tree, with the way to ASCII short. Java tries a plain one's ranges one by one."""
    if len(ranges) <= _MAX_JAVA_LEAF:
        return f"[{_class_items(ranges)}]"
    ascii_count = sum(low < 128 for low, _ in ranges)
    middle = ascii_count if 0 < ascii_count < len(ranges) else len(ranges) // 2
    halves = ranges[:middle], ranges[middle:]
    return "[{}{}]".format(*(f"[{_class_items(((half[0][0], half[-1][1]),))}&&{_java_class(half)}]" for half in halves))


class _RegexPrinter:
    def __init__(self, engine: Engine, capturing: Collection[int]) -> None:
        self.engine = engine
        self.capturing = capturing
        self.anchors = {kind: spellings[engine] for kind, spellings in _ANCHORS.items()}

    def branches(self, group: Alternation) -> str:
        return "|".join("".join(map(self.write, branch)) for branch in group.branches)

    def write(self, part: Part, repeated: bool = False) -> str:
        match part:
            case Characters():
                return self.characters(part.ranges)
            case Anchor():
                return self.anchors[part.kind]
            case Alternation():
                if part.number and part.number in self.capturing:
                    return f"({self.branches(part)})"
                return f"(?:{self.branches(part)})" if repeated or len(part.branches) > 1 else self.branches(part)
            case Repetition():
                signs = {(0, None): "*", (1, None): "+", (0, 1): "?", (part.least, part.least): f"{{{part.least}}}"}
                count = signs.get((part.least, part.most), f"{{{part.least},{part.most or ''}}}")
                return self.repeated(part) + count + "?" * part.lazy
            case _:
                assert_never(part)

    def repeated(self, repeat: Repetition) -> str:
        body = self.write(repeat.part, repeated=True)
        captures = any(
            isinstance(part, Alternation) and part.number in self.capturing for part in parts_of(repeat.part)
        )
        # Java keeps what an abandoned pass through a loop captured, unless the loop has alternatives.
        return f"(?:{body}|(?!))" if self.engine == "spark" and captures and repeat.most != 1 else body

    def characters(self, ranges: Ranges) -> str:
        ranges, others = _without_surrogates(ranges), _without_surrogates(complement(ranges))
        if not others or not ranges:
            return r"[\s\S]" if ranges else r"[^\s\S]"
        if ranges[0][0] == ranges[-1][1]:
            return _character(ranges[0][0], r"\.^$*+?()[]{}|")
        if self.engine == "spark" and len(ranges) > _MAX_JAVA_LEAF:
            return _java_class(ranges)
        return f"[^{_class_items(others)}]" if others[-1][1] < ranges[-1][1] else f"[{_class_items(ranges)}]"
