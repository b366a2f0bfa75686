"""Unicode's general categories, for `\\p{...}` in a regex.

Each engine knows another version of Unicode. So none is asked: all get the ranges that the compiler's Python has.
"""

from __future__ import annotations

import sys
from functools import cache
from itertools import chain, groupby

# Elsewhere a category starts only where a plane for private use does, or at its two noncharacters.
_POSSIBLE_STARTS = (range(0x40000), range(0xE0000, 0xE1000), (0xF0000, 0xFFFFE, 0x100000, 0x10FFFE))


@cache
def general_categories() -> dict[str, list[tuple[int, int]]]:
    """The ranges of code points in each category, such as `Lu`, and in each group of them, such as `L`."""
    from unicodedata import category

    runs = [(name, ord(next(run))) for name, run in groupby(map(chr, chain(*_POSSIBLE_STARTS)), category)]
    ends = [*(start - 1 for _, start in runs[1:]), sys.maxunicode]
    found: dict[str, list[tuple[int, int]]] = {}
    for (name, start), end in zip(runs, ends, strict=True):
        found.setdefault(name[0], []).append((start, end))
        found.setdefault(name, []).append((start, end))
    return found
