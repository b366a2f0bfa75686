"""A plan as SVG: a box for each input, job and output, and an arrow for each flow of rows."""

import textwrap
from collections.abc import Iterator, Mapping
from html import escape
from itertools import pairwise

from rich.cells import cell_len

from foldc.model.wording import visible
from foldc.tools.explain.layers import Slot, lay_out
from foldc.tools.explain.outline import OutlineLine, outlines, title_of
from foldc.tools.explain.plan_view import NodeView, PlanView

# In pixels, for the 12 px monospace font of the page's style sheet.
_CELL, _LINE, _PADDING, _MARGIN = 7.3, 17, 10, 12
_LABEL_CELLS = len("REDUCE ")
_WRAP_CELLS = {"job": 52, "end": 26}


class _Box:
    def __init__(self, look: str, title: str, entries: list[OutlineLine]) -> None:
        self.look = look
        # Each line's tone, indent in cells, label and text.
        self.lines = [("title", 0, "", line) for line in textwrap.wrap(visible(title), _WRAP_CELLS[look])]
        for entry in entries:
            indent = _LABEL_CELLS * (look == "job") + 2 * (entry.tone == "step")
            for number, line in enumerate(textwrap.wrap(entry.text, _WRAP_CELLS[look]) or [""]):
                self.lines.append((entry.tone, indent + 2 * bool(number), "" if number else entry.label, line))
        cells = max(indent + cell_len(text) for _, indent, _, text in self.lines)
        self.slot = Slot(cells * _CELL + 2 * _PADDING, len(self.lines) * _LINE + _PADDING + 2)

    def svg(self) -> Iterator[str]:
        slot = self.slot
        yield f'<g class="{self.look}" transform="translate({slot.x - slot.width / 2:.0f} {slot.y:.0f})">'
        yield f'<rect width="{slot.width:.0f}" height="{slot.height:.0f}" rx="8"/>'
        for number, (tone, indent, label, text) in enumerate(self.lines, 1):
            x, y = _PADDING + indent * _CELL, number * _LINE + 2
            if tone == "shuffle":
                end = x + (len(text) + 1) * _CELL
                yield f'<path class="shuffle" d="M0 {y - 4}H{x - _CELL:.0f}M{end:.0f} {y - 4}H{slot.width:.0f}"/>'
            if label:
                yield f'<text class="label {tone}" x="{_PADDING}" y="{y}">{label}</text>'
            yield f'<text class="{tone}" x="{x:.0f}" y="{y}">{escape(text)}</text>'
        yield "</g>"


def draw(plan: PlanView, file: str, description: str, rows: Mapping[int, int]) -> str:
    """`rows` has the measured rows out of each node, if any."""

    def end(node: NodeView) -> _Box:
        count = [OutlineLine("remark", "", f"rows: {rows[node.id]:,}")] if node.id in rows else []
        return _Box("end", node.name, [OutlineLine("data", "", visible(node.text)), *count])

    inputs = {node.id: end(node) for node in plan.inputs}
    boxes = list(inputs.values())
    jobs: dict[int, _Box] = {}
    # The look of the arrow between two boxes. Where rows flow as well as a table, it is that of the rows.
    edges: dict[tuple[Slot, Slot], str] = {}
    for job, entries in outlines(plan, file):
        box = jobs[job.number] = _Box("job", title_of(job), entries)
        boxes.append(box)
        for read in job.reads:
            start = inputs[read.node] if read.job is None else jobs[read.job]
            edges.setdefault(
                (start.slot, box.slot), ("flow" if read.job is None else "file") + " table" * read.as_table
            )
        for node in job.nodes:
            if node.kind == "write":
                boxes.append(end(node))
                edges[box.slot, boxes[-1].slot] = "flow"
    placement = lay_out([box.slot for box in boxes], list(edges))
    width, height = round(placement.width + 2 * _MARGIN), round(placement.height + 2 * _MARGIN)
    return "\n".join(
        [
            f'<svg width="{width}" height="{height}" viewBox="{-_MARGIN} {-_MARGIN} {width} {height}" '
            f'role="img" aria-label="{escape(description)}">',
            *map(_arrow, placement.routes, edges.values()),
            *(line for box in boxes for line in box.svg()),
            "</svg>",
        ]
    )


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
