"""Looks through a file's bytes for what DuckDB would let pass unseen, at many times the speed of parsing them."""

from __future__ import annotations

import codecs
import re
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# Small enough to stay in the processor's cache between the searches, large enough that threads seldom wait.
SURVEY_BLOCK = 2**19
SURVEY_STRETCH = 2**25
LONGEST_NATIVE_LINE = 2**20
CSV_BUFFER_BYTES = 2**23
# Beyond this many bytes, RE2 repays the time that it takes to import pyarrow.
LARGEST_FOR_RE = 2**22
# The most repeats that RE2 allows.
WIDEST_QUOTED_FILE = 1000


class ByteFacts(NamedTuple):
    # Whether it is UTF-8, with no line too long for DuckDB.
    readable: bool
    has_quote: bool = False
    has_carriage_return: bool = False


def map_in_threads(work: Callable[[Task], Outcome], tasks: Iterable[Task], threads: int) -> list[Outcome]:
    """Like `map`, drawing tasks only as they are needed, and raising the earliest task's exception."""
    numbered, lock = enumerate(tasks), threading.Lock()
    outcomes: dict[int, Outcome] = {}
    failures: dict[int, BaseException] = {}

    def serve() -> None:
        number = -1
        try:
            while not failures:
                with lock:
                    drawn = next(numbered, None)
                if drawn is None:
                    return
                number = drawn[0]
                outcomes[number] = work(drawn[1])
        except BaseException as error:
            failures[number] = error

    helpers = [threading.Thread(target=serve, daemon=True) for _ in range(threads - 1)]
    for helper in helpers:
        helper.start()
    serve()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[min(failures)]
    return [outcomes[number] for number in sorted(outcomes)]


def _is_utf8(block: bytearray, starts_text: bool, ends_text: bool) -> bool:
    """A character that the block cuts is judged with the block in which it starts."""
    skipped = 0
    while not starts_text and skipped < min(3, len(block)) and block[skipped] & 0xC0 == 0x80:
        skipped += 1
    try:
        codecs.utf_8_decode(memoryview(block)[skipped:], "strict", ends_text)
    except UnicodeDecodeError:
        return False
    return True


def survey_bytes(file: Path, start: int, quote: bytes, threads: int) -> ByteFacts:
    size = file.stat().st_size

    def survey_stretch(first: int) -> ByteFacts:
        block = bytearray(SURVEY_BLOCK + 4)
        has_quote, has_return, unbroken = False, False, 0
        with open(file, "rb", buffering=0) as stream:
            for position in range(first, min(size, first + SURVEY_STRETCH), SURVEY_BLOCK):
                stream.seek(position)
                del block[stream.readinto(block) :]
                has_quote = has_quote or (bool(quote) and quote in block)
                has_return = has_return or b"\r" in block
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + SURVEY_BLOCK
                valid = block.isascii() or _is_utf8(block, position == start, position + len(block) >= size)
                if not valid or unbroken >= LONGEST_NATIVE_LINE // 2:
                    return ByteFacts(False)
        return ByteFacts(True, has_quote, has_return)

    starts = range(start, size, SURVEY_STRETCH)
    facts = map_in_threads(survey_stretch, starts, min(threads, len(starts)))
    return ByteFacts(
        all(fact.readable for fact in facts),
        any(fact.has_quote for fact in facts),
        any(fact.has_carriage_return for fact in facts),
    )


def safe_buffer_size(file: Path) -> tuple[int, bool]:
    """A size for DuckDB's CSV buffers, and whether it may then scan the file in parallel.

    It loses a last line without an ending if a buffer ends inside it. In parallel, it reads a row twice (and
    mostly notices) if a buffer ends between two line breaks, as a CRLF is to it.
    """
    size = file.stat().st_size
    if size < CSV_BUFFER_BYTES:
        return CSV_BUFFER_BYTES, True
    with open(file, "rb", buffering=0) as stream:

        def read_at(position: int, length: int) -> bytes:
            stream.seek(position)
            return stream.read(length)

        tail = read_at(max(0, size - LONGEST_NATIVE_LINE), LONGEST_NATIVE_LINE)
        unended = len(tail) - 1 - max(tail.rfind(b"\n"), tail.rfind(b"\r"))
        # DuckDB divides a buffer by 16, and misplaces rows if that leaves a remainder.
        sizes = range(CSV_BUFFER_BYTES, 4 * CSV_BUFFER_BYTES, 16 * (CSV_BUFFER_BYTES // 4096 + 1))
        usable = [buffer for buffer in sizes if not unended or size % buffer > unended]
        for buffer in usable:
            if all(read_at(end - 1, 2).strip(b"\r\n") for end in range(buffer, size, buffer)):
                return buffer, True
    return usable[0], False


def shares_start_well(file: Path, buffer: int, separator: bytes, width: int) -> bool:
    """Whether the first rows in each thread's share of an unquoted file have all their fields and no more.

    In strict mode, DuckDB takes a ragged row there for a sign of having started in the wrong place, and skips it.
    """
    with open(file, "rb") as stream:
        for start in range(buffer // 4, file.stat().st_size, buffer // 4):
            stream.seek(start - 1)
            stream.readline()
            rows = islice((line for line in stream if line != b"\n"), 3)
            if any(row.count(separator) != width - 1 for row in rows):
                return False
    return True


def record_blocks(file: Path, start: int, quote: bytes) -> Iterator[bytes]:
    """Blocks that end with a line break outside quotes, unless a record is too long for that."""
    with open(file, "rb") as stream:
        stream.seek(start)
        while block := stream.read(4 * SURVEY_BLOCK):
            parts, is_open, extra = [block], bool(quote) and block.count(quote) % 2 == 1, 0
            while extra < LONGEST_NATIVE_LINE and (line := stream.readline(LONGEST_NATIVE_LINE)):
                parts.append(line)
                extra += len(line)
                is_open ^= bool(quote) and line.count(quote) % 2 == 1
                if not is_open:
                    break
            yield b"".join(parts) if parts[-1].endswith(b"\n") else b"".join([*parts, b"\n"])


def block_matcher(pattern: str, large: bool) -> Callable[[bytes], bool]:
    if not large:
        match = re.compile(pattern.encode()).fullmatch
        return lambda block: match(block) is not None
    import pyarrow
    import pyarrow.compute

    # RE2 never backtracks, and has no syntax for saying so.
    options = pyarrow.compute.MatchSubstringOptions(r"\A" + pattern.replace("*+", "*") + r"\z")

    def matches(block: bytes) -> bool:
        offsets = pyarrow.py_buffer(array("q", [0, len(block)]))
        blocks = pyarrow.Array.from_buffers(pyarrow.large_binary(), 1, [None, offsets, pyarrow.py_buffer(block)])
        return bool(pyarrow.compute.match_substring_regex(blocks, options=options)[0].as_py())

    return matches


def matches_throughout(file: Path, start: int, quote: bytes, record: str, threads: int) -> bool:
    """Whether the file is a run of records that match the pattern, line break included."""
    large = file.stat().st_size > LARGEST_FOR_RE
    matches = block_matcher(f"(?:{record})*+", large)
    misses: list[bool] = []

    def check(block: bytes) -> None:
        if not matches(block):
            misses.append(True)

    map_in_threads(check, takewhile(lambda _: not misses, record_blocks(file, start, quote)), threads if large else 1)
    return not misses


def byte_pattern(letter: str) -> str:
    return f"\\x{ord(letter):02x}"


def quoted_record_pattern(separator: str, quote: str, width: int, line_breaks: bool) -> str:
    """A CSV record whose quotes are all in place, or a blank line."""
    s, q = byte_pattern(separator), byte_pattern(quote)
    inside = f"[^{q}]*+" if line_breaks else rf"[^{q}\r\n]*+"
    field = rf"(?:{q}{inside}{q}(?:{q}{inside}{q})*+|[^{q}{s}\r\n]*+)"
    return rf"(?:{field}(?:{s}{field}){{{width - 1}}})?[\r\n]"


def json_line_pattern(short_numbers: bool) -> str:
    """Rules out what DuckDB takes for JSON beyond the standard: trailing commas, and words such as `nan`.

    DuckDB passes fractions through a float, which keeps all the digits only of short numbers.
    """
    string = r'"[^"\\\r\n]*+(?:\\[^\r\n][^"\\\r\n]*+)*+"'
    scalar = "(?:-?[0-9]" + ("[0-9.]{0,14}" if short_numbers else "[0-9.eE+-]*+") + "|true|false|null)"
    token = rf"{string}|[ \t{{}}\]]|[:,][ \t]*+(?:{scalar}|{string}|\{{|\[[ \t\[]*+{scalar}?)"
    return rf"[ \t]*+(?:\{{(?:{token})*+)?\r?\n"
