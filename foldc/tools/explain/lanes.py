"""Draws a DAG beside a list of its nodes, with a lane for each branch, as `git log --graph` does.

●      orders
├─●    a branch that ends here
│ ●    refunds
●─╯    a join of orders and refunds
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

_MOST_LANES = 8
# By whether the lane goes on below, and whether a line leaves it to the left and to the right.
_JUNCTIONS = {
    (True, False, True): "├",
    (True, True, False): "┤",
    (True, True, True): "┼",
    (False, False, True): "╰",
    (False, True, False): "╯",
    (False, True, True): "┴",
}


class Rung(NamedTuple):
    """The drawing beside one line, and the lanes that pass just above and below it. All are equally wide."""

    above: str = ""
    beside: str = ""
    below: str = ""

    @property
    def earlier(self) -> "Rung":
        """For a line of text that comes just before this one."""
        return Rung(self.above, self.above, self.above)

    @property
    def later(self) -> "Rung":
        return Rung(self.below, self.below, self.below)


def is_chain(inputs: Sequence[Collection[int]]) -> bool:
    return all(list(sources) == [index] for index, sources in enumerate(inputs[1:]))


def rungs(inputs: Sequence[Collection[int]]) -> list[Rung] | None:
    """`inputs` has for each node the indexes of the earlier ones that it takes. None if there are too many lanes."""
    if is_chain(inputs):
        return [Rung()] * len(inputs)
    last_consumer = {source: index for index, sources in enumerate(inputs) for source in sources}
    # The node whose rows run down each lane.
    lanes: dict[int, int] = {}
    drawn, width = [], 0
    for index, sources in enumerate(inputs):
        above, taken = set(lanes), [lane for lane, node in lanes.items() if node in sources]
        lanes = {lane: node for lane, node in lanes.items() if last_consumer[node] > index}
        free = [lane for lane in range(_MOST_LANES) if lane not in lanes]
        if not free:
            return None
        own = next((lane for lane in free if lane in taken), free[0])
        if index in last_consumer:
            lanes[own] = index
        drawn.append((_passing(above), _meeting(own, taken, lanes), _passing(lanes)))
        width = max(width, 2 * own + 2)
    return [Rung(*(text[:width] for text in texts)) for texts in drawn]


def _passing(lanes: Collection[int]) -> str:
    return "".join("│ " if lane in lanes else "  " for lane in range(_MOST_LANES))


def _meeting(own: int, taken: Collection[int], below: Collection[int]) -> str:
    first, last = min([own, *taken]), max([own, *taken])
    letters = list(_passing(below))
    letters[2 * first : 2 * last] = "".join(letters[2 * first : 2 * last]).replace(" ", "─")
    for lane in set(taken) - {own}:
        letters[2 * lane] = _JUNCTIONS[lane in below, lane > first, lane < last]
    letters[2 * own] = "●"
    return "".join(letters)
