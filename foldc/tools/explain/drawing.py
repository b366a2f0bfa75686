"""A map of a plan as SVG: a linked box for each job, and an arrow for each flow of rows between jobs."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len

from foldc.tools.explain.layers import Slot, lay_out

# In pixels, for the 12 px monospace font of the page's style sheet.
_CELL, _LINE, _PADDING, _MARGIN = 7.3, 17, 10, 4
_WIDEST_TEXT = 24
# On a narrow screen a drawing shrinks this far, and then scrolls.
_LEAST_SCALE = 0.7


class Tile(NamedTuple):
    link: str
    # Its class in the style sheet.
    look: str
    title: str
    texts: Sequence[str]
    # The indexes of the earlier tiles that hand it rows, and whether it only looks them up.
    feeders: dict[int, bool]

    @property
    def lines(self) -> list[str]:
        wrapped = (textwrap.wrap(text, _WIDEST_TEXT, max_lines=3, placeholder=" ...") for text in self.texts)
        return [self.title, *(line for lines in wrapped for line in lines)]


def draw(tiles: Sequence[Tile], description: str) -> str:
    slots = [
        Slot(max(map(cell_len, lines)) * _CELL + 2 * _PADDING, len(lines) * _LINE + _PADDING + 2)
        for lines in (tile.lines for tile in tiles)
    ]
    edges = {
        (slots[source], slot): "table" if as_table else "flow"
        for tile, slot in zip(tiles, slots, strict=True)
        for source, as_table in tile.feeders.items()
    }
    placement = lay_out(slots, list(edges))
    width, height = round(placement.width + 2 * _MARGIN), round(placement.height + 2 * _MARGIN)
    return "\n".join(
        [
            f'<svg width="{width}" height="{height}" viewBox="{-_MARGIN} {-_MARGIN} {width} {height}" '
            f'style="min-width: {width * _LEAST_SCALE:.0f}px" role="group" aria-label="{escape(description)}">',
            *map(_arrow, placement.routes, edges.values()),
            *(line for tile, slot in zip(tiles, slots, strict=True) for line in _tile(tile, slot)),
            "</svg>",
        ]
    )


def _tile(tile: Tile, slot: Slot) -> Iterator[str]:
    corner = f"{slot.x - slot.width / 2:.0f} {slot.y:.0f}"
    yield f'<a href="#{tile.link}" class="{tile.look}" transform="translate({corner})">'
    yield f'<rect width="{slot.width:.0f}" height="{slot.height:.0f}" rx="8"/>'
    for number, text in enumerate(tile.lines, 1):
        yield f'<text x="{_PADDING}" y="{number * _LINE + 2}">{escape(text)}</text>'
    yield "</a>"


def _arrow(route: list[Slot], look: str) -> str:
    start, end = route[0], route[-1]
    # Arrows into one box arrive side by side, in the order in which they come.
    arrivals = sorted(end.above, key=lambda slot: slot.x)
    tip = end.x + (arrivals.index(route[-2]) - (len(arrivals) - 1) / 2) * min(32, end.width / (len(arrivals) + 1))
    path = [f"M{start.x:.0f} {start.y + start.height:.0f}"]
    for upper, lower in pairwise(route):
        x, y = (tip, end.y - 8) if lower is end else (lower.x, lower.y)
        middle = (upper.floor + y) / 2
        if abs(x - upper.x) >= 1:
            path.append(f"V{upper.floor:.0f}C{upper.x:.0f} {middle:.0f} {x:.0f} {middle:.0f} {x:.0f} {y:.0f}")
    head = f"M{tip - 4:.0f} {end.y - 8:.0f}h8l-4 8z"
    return f'<g class="{look}"><path d="{"".join(path)}V{end.y - 8:.0f}"/><path class="head" d="{head}"/></g>'
