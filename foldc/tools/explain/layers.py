"""Placing the boxes of a DAG in rows, with a lane between them for each edge that passes a row by."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

_ROW_GAP = 32
_BOX_GAP = 24
# A drawing of this width fits beside the source on a laptop's screen. Only lanes can make a row wider.
_WIDTH = 690


@dataclass(eq=False)
class Slot:
    width: float = 0
    height: float = 0
    # The middle of its top side.
    x: float = 0
    y: float = 0
    above: list["Slot"] = field(default_factory=list)
    below: list["Slot"] = field(default_factory=list)
    # Where its row ends, which is below its own end if a taller box stands beside it.
    floor: float = 0


@dataclass(frozen=True)
class Placement:
    width: float
    height: float
    # For each edge, its start, the lanes that it runs down, and its end.
    routes: list[list[Slot]]


def lay_out(boxes: Sequence[Slot], edges: Sequence[tuple[Slot, Slot]]) -> Placement:
    """Sets each box's position. An edge must come after those that lead to its start."""
    depth = _wrapped(_depths(boxes, edges), {end for _, end in edges})
    rows: list[list[Slot]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for box in boxes:
        rows[depth[box]].append(box)
    # Edges from one box share their lanes, so that a table which many jobs use takes just one.
    lanes: dict[Slot, list[Slot]] = defaultdict(list)
    routes = []
    for start, end in edges:
        own = lanes[start]
        for row in rows[depth[start] + len(own) + 1 : depth[end]]:
            own.append(Slot())
            row.append(own[-1])
            _link(own[-2] if len(own) > 1 else start, own[-1])
        routes.append([start, *own[: depth[end] - depth[start] - 1], end])
        _link(*routes[-1][-2:])
    width = max([_WIDTH, *(sum(slot.width + _BOX_GAP for slot in row) - _BOX_GAP for row in rows)])
    for upwards in (False, True, False):
        for row in reversed(rows) if upwards else rows:
            _align(row, upwards)
            _confine(row, width)
    return _framed(rows, routes)


def _link(upper: Slot, lower: Slot) -> None:
    upper.below.append(lower)
    lower.above.append(upper)


def _depths(boxes: Sequence[Slot], edges: Sequence[tuple[Slot, Slot]]) -> dict[Slot, int]:
    depth = dict.fromkeys(boxes, 0)
    for start, end in edges:
        depth[end] = max(depth[end], depth[start] + 1)
    # A box that nothing leads to stands just above the first that needs it.
    fed = {end for _, end in edges}
    lowest: dict[Slot, int] = {}
    for start, end in edges:
        if start not in fed:
            lowest[start] = min(lowest.get(start, depth[end]), depth[end] - 1)
    return depth | lowest


def _wrapped(depth: dict[Slot, int], fed: set[Slot]) -> dict[Slot, int]:
    """Breaks each row that is too wide into several. Boxes without inputs go last, to stay near what they feed."""
    wrapped: dict[Slot, int] = {}
    row, level, room = -1, -1, 0.0
    for box in sorted(depth, key=lambda box: (depth[box], box not in fed)):
        if depth[box] != level or box.width > room:
            row, level, room = row + 1, depth[box], _WIDTH
        wrapped[box] = row
        room -= box.width + _BOX_GAP
    return wrapped


def _confine(row: list[Slot], width: float) -> None:
    """Keeps a row within half the width of the middle, so that a long chain does not drift sideways."""
    edge = -width / 2
    for slot in row:
        slot.x = max(slot.x, edge + slot.width / 2)
        edge = slot.x + slot.width / 2 + _BOX_GAP
    edge = width / 2
    for slot in reversed(row):
        slot.x = min(slot.x, edge - slot.width / 2)
        edge = slot.x - slot.width / 2 - _BOX_GAP


def _align(row: list[Slot], upwards: bool) -> None:
    """Puts each slot as near to the middle of its neighbours in the next row as those beside it allow."""

    def wanted(slot: Slot) -> float:
        neighbours = slot.below if upwards else slot.above
        # A box lines up with boxes where it can, and leaves the bending to the lanes.
        neighbours = [each for each in neighbours if each.width and slot.width] or neighbours
        return fmean(each.x for each in neighbours) if neighbours else slot.x

    wishes = {slot: wanted(slot) for slot in row}
    row.sort(key=wishes.__getitem__)
    row[0].x = wishes[row[0]]
    for left, slot in pairwise(row):
        slot.x = max(wishes[slot], left.x + (left.width + slot.width) / 2 + _BOX_GAP)
    shift = fmean((wishes[slot] - slot.x for slot in row), [slot.width + 1 for slot in row])
    for slot in row:
        slot.x += shift


def _framed(rows: list[list[Slot]], routes: list[list[Slot]]) -> Placement:
    slots = [slot for row in rows for slot in row]
    left = min((slot.x - slot.width / 2 for slot in slots), default=0)
    top = 0.0
    for row in rows:
        floor = top + max(slot.height for slot in row)
        for slot in row:
            # A box that nothing leads to sits low in its row, near what it feeds.
            slot.x, slot.y, slot.floor = slot.x - left, top if slot.above else floor - slot.height, floor
        top = floor + _ROW_GAP
    return Placement(max((slot.x + slot.width / 2 for slot in slots), default=0), max(top - _ROW_GAP, 0), routes)
