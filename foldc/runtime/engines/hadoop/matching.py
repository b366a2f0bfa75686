"""A reduce-side join with a condition. The right rows of one key are held, and indexed if the condition is a range."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from foldc.model.errors import JobError

Fields = tuple[Any, ...]
# Gives the low and the high end of a row's span, as Python compares them, or None if one is null.
Ends = Callable[[Fields], tuple[Any, Any] | None]
# With no more rows than this, trying them all is faster.
_FEW_ROWS = 4


class SpanIndex:
    """Finds the spans that meet another, each in a number of steps that grows as the square of a logarithm."""

    def __init__(self, rows: Sequence[Fields], ends: Ends) -> None:
        # Rows whose ends cannot be computed. The condition decides whether that is a failure.
        self._unindexed: list[int] = []
        spans = []
        for position, row in enumerate(rows):
            try:
                spans += [(*span, position)] if (span := ends(row)) else []
            except JobError:
                self._unindexed.append(position)
        spans.sort(key=itemgetter(0))
        self._lows, self._highs, self._positions = ([span[part] for span in spans] for part in range(3))
        # For each span the last one before it that ends later, and a longer jump along that chain.
        self._later: list[int] = []
        self._jumps: list[int] = []
        chained: list[int] = []
        for number, high in enumerate(self._highs):
            while chained and self._highs[chained[-1]] <= high:
                chained.pop()
            depth = len(chained) + 1
            self._later.append(chained[-1] if chained else -1)
            self._jumps.append(chained[(depth & (depth - 1)) - 1] if depth & (depth - 1) else -1)
            chained.append(number)

    def meeting(self, low: Any, high: Any) -> Iterator[int]:
        yield from self._unindexed
        highs, number = self._highs, bisect_right(self._lows, high) - 1
        while number >= 0:
            if highs[number] >= low:
                yield self._positions[number]
                number -= 1
            elif (jump := self._jumps[number]) >= 0 and highs[jump] < low:
                number = jump
            else:
                number = self._later[number]


def matched_rows(
    rows: Iterable[Fields],
    keys: int,
    added: int,
    miss: str,
    holds: Callable[[Fields], Any],
    spans: tuple[Ends, Ends] | None = None,
    tries_all: bool = False,
) -> Iterator[Fields]:
    """A row is its keys, whether it is from the left, the left's values and then the right's `added` values.

    Right rows come first, and each row has nulls for the other side's values.
    `spans` are for a left and a right row. `tries_all` goes on after a match.
    """
    only_tests = miss in ("semi", "anti")
    for key, group in groupby(rows, itemgetter(slice(keys))):
        rights: list[Fields] = []
        matched: set[int] = set()
        index = None
        for row in group:
            if not row[keys]:
                rights.append(row)
                continue
            positions: Iterable[int] = () if None in key else range(len(rights))
            if spans and positions and len(rights) > _FEW_ROWS:
                index = index or SpanIndex(rights, spans[1])
                with suppress(JobError):
                    positions = index.meeting(*span) if (span := spans[0](row)) else ()
            cut, found = len(row) - added, False
            for position in positions:
                if holds(pair := row[:cut] + rights[position][cut:]):
                    found = True
                    if not only_tests:
                        matched.add(position)
                        yield pair
                    elif not tries_all:
                        break
            if found if miss == "semi" else not found and miss != "drop":
                yield row
        if miss == "both":
            yield from (row for position, row in enumerate(rights) if position not in matched)
