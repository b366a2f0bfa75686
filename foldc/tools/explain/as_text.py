"""An explanation for a terminal. Long lines wrap, and nothing is cut off."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.box import ROUNDED
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from foldc.model.wording import visible
from foldc.tools.explain.explanation import Findings, NoteView, by_rule
from foldc.tools.explain.measurements import Analysis, Cells, findings, summary_title, tables
from foldc.tools.explain.outline import OutlineLine, Tone, counts_of, outlines, title_of
from foldc.tools.explain.plan_view import PlanView

# Where there is no terminal to ask.
DEFAULT_WIDTH = 120
_SIDE_BY_SIDE_FROM = 100
_WIDEST_BOX = 100
_NARROWEST_TEXT = 12
_GAP = 2
_LABEL_WIDTH = len("REDUCE ")

_PLAIN, _BOLD, _DIM = Style(), Style(bold=True), Style(dim=True)
_GREEN, _YELLOW, _CYAN = Style(color="green"), Style(color="yellow"), Style(color="cyan")
# The styles of an entry's label and of its text.
_TONES: dict[Tone, tuple[Style, Style]] = {
    "data": (_GREEN, _PLAIN),
    "stored": (_YELLOW, _YELLOW),
    "map": (_CYAN + _BOLD, _BOLD),
    "reduce": (Style(color="magenta", bold=True), _BOLD),
    "step": (_PLAIN, _PLAIN),
    "shuffle": (_PLAIN, Style(color="magenta")),
    "remark": (_PLAIN, _DIM),
}

# Lines are laid out here, since rich's tables and panels take seconds for a thousand jobs.
Line = list[Segment]


def render(explanation: Findings, console: Console | None = None) -> str:
    """With a console, in its width and colours."""
    console = console or Console(file=io.StringIO(), width=DEFAULT_WIDTH, color_system=None, force_jupyter=False)
    lines = _Page(explanation, console).lines()
    with console.capture() as captured:
        console.print(Segments(segment for line in lines for segment in (*line, Segment.line())), crop=False)
    return captured.get()


class _Page:
    def __init__(self, explanation: Findings, console: Console) -> None:
        self.explanation = explanation
        self.console = console
        self.width = console.width
        self.box = ROUNDED.substitute(console.options)

    def lines(self) -> Iterator[Line]:
        explanation = self.explanation
        yield from self.hanging([], explanation.title, self.width, _BOLD)
        yield from self.measurements(explanation.analysis) if explanation.analysis else ()
        yield []
        yield from self.both_plans()
        for number, step in enumerate(explanation.steps or (), 1):
            yield from self.section(f"Step {number}: {step.rule}")
            yield from self.notes(step.rewrites, _GREEN)
            yield from _Boxes(self, "Now", step.plan).lines(self.width)
        for title, notes, saves in explanation.note_lists:
            yield from self.section(title)
            yield from self.notes(notes, _GREEN if saves else _YELLOW) if notes else [[Segment("  none")]]
        if explanation.idle:
            yield from self.section("Did not apply")
            widest = max(len(each.rule) for each in explanation.idle)
            for each in explanation.idle:
                yield from self.hanging([Segment(f"  {each.rule:{widest}}  ")], each.reason, self.width, _DIM)

    def measurements(self, analysis: Analysis) -> Iterator[Line]:
        yield from self.section(summary_title(analysis))
        found = [(each, visible(self.explanation.location(each))) for each in findings(analysis)]
        widest_label = max((len(each.label) for each, _ in found), default=0)
        for finding, location in found:
            start = [Segment(f"  {finding.label:>{widest_label}}  ", _YELLOW)]
            # The whole of a long step is in the table below.
            text = Text(f"{location}: {visible(finding.text)}")
            text.truncate(2 * (self.width - widest_label) - _NARROWEST_TEXT, overflow="ellipsis")
            yield from self.hanging(start, text.plain, self.width, _BOLD, indent=2)
            for detail in finding.details:
                yield from self.hanging([Segment(" " * (widest_label + 6))], detail, self.width)
        for table in tables(analysis):
            yield from self.section(table.title)
            yield from self.table(table.headings, table.rows)

    def section(self, title: str) -> Iterator[Line]:
        yield []
        yield from self.hanging([], title, self.width, _BOLD)

    def hanging(self, start: Line, text: str, width: int, style: Style = _PLAIN, indent: int = 0) -> Iterator[Line]:
        """`start`, then the text, wrapped so that later lines begin `indent` cells further right than it did."""
        text, used = visible(text), Segment.get_line_length(start)
        room = max(width - used, _NARROWEST_TEXT)
        if cell_len(text) <= room:
            yield [*start, Segment(text, style)]
            return
        for part in Text(text).wrap(self.console, room - indent, overflow="fold"):
            yield [*start, Segment(part.plain.rstrip(), style)]
            start = [Segment(" " * (used + indent))]

    def both_plans(self) -> Iterator[Line]:
        before, after = _Boxes(self, "Before", self.explanation.before), _Boxes(self, "After", self.explanation.after)
        room = self.width - _GAP
        if self.width < _SIDE_BY_SIDE_FROM and before.width + after.width > room:
            yield from (*before.lines(self.width), [], *after.lines(self.width))
            return
        left = min(before.width, max(room // 2, room - after.width))
        for ours, theirs in zip_longest(before.lines(left), after.lines(room - left)):
            yield [*_padded(ours or [], left + _GAP), *theirs] if theirs else ours

    def notes(self, notes: Sequence[NoteView], style: Style) -> Iterator[Line]:
        locations = {note: visible(self.explanation.location(note)) for note in notes}
        widest_rule = max((len(note.rule) for note in notes), default=0)
        widest_location = max(map(cell_len, locations.values()), default=0)
        # With little room, the rule and a long location each get a line of their own.
        is_roomy = widest_rule + widest_location < self.width // 3
        for rule, found in by_rule(notes).items():
            if not is_roomy:
                yield [Segment(f"  {rule}", style)]
            for note in found:
                if is_roomy:
                    start = [Segment(f"  {rule:{widest_rule}}  ", style)]
                    start += _padded([Segment(locations[note], _DIM)], widest_location + 2)
                    yield from self.hanging(start, note.message, self.width)
                else:
                    start = [Segment("    ")]
                    yield from self.hanging(start, f"{locations[note]}: {note.message}", self.width, indent=2)
                if note.advice:
                    start = [Segment(" " * Segment.get_line_length(start)), Segment("hint: ", _CYAN)]
                    yield from self.hanging(start, note.advice, self.width)

    def table(self, headings: Cells, rows: Sequence[Cells]) -> Iterator[Line]:
        everything = [headings, *rows]
        widths = [max(map(len, column)) + 2 for column in zip(*(row.numbers for row in everything), strict=True)]
        wanted = max(cell_len(visible(row.name)) + 2 + 2 * row.is_step for row in everything)
        room = min(wanted, max(self.width - sum(widths), _NARROWEST_TEXT + 4))
        for row in everything:
            style = _DIM if row is headings else _PLAIN
            start = [Segment("    " if row.is_step else "  ")]
            first, *rest = self.hanging(start, row.name, room, style if row.is_step else style + _BOLD, indent=2)
            numbers = "".join(number.rjust(width) for number, width in zip(row.numbers, widths, strict=True))
            yield from ([*_padded(first, room), Segment(numbers.rstrip(), style)], *rest)
            if row.remark:
                yield from self.hanging([Segment(" " * 6)], f"({row.remark})", self.width, _DIM)


class _Boxes:
    """A plan, with each job in a box."""

    def __init__(self, page: _Page, name: str, plan: PlanView) -> None:
        self.page = page
        self.heading = f"{name}: {counts_of(plan)}"
        self.jobs = [(title_of(job), entries) for job, entries in outlines(plan, page.explanation.pipeline)]
        entries = [entry for _, entries in self.jobs for entry in entries]
        self.digits = len(str(max((entry.line or 0 for entry in entries), default=0)))
        inside = [self.digits + 1 + _LABEL_WIDTH + cell_len(each.text) + 2 * (each.tone == "step") for each in entries]
        inside += [len(title) + 2 for title, _ in self.jobs]
        # What it takes to wrap nothing.
        self.width = min(max(len(self.heading), max(inside, default=0) + 4), _WIDEST_BOX)

    def lines(self, room: int) -> Iterator[Line]:
        box = self.page.box
        inside = max(min(room, self.width) - 4, self.digits + 1 + _LABEL_WIDTH + 2 + _NARROWEST_TEXT)
        yield from self.page.hanging([], self.heading, room, _BOLD)
        for title, entries in self.jobs:
            if len(title) <= inside - 2:
                yield self._rule(box.top_left, Segment(title, _BOLD), box.top_right, inside)
            else:
                yield [Segment(box.get_top([inside + 2]), _DIM)]
                yield from self._framed(self.page.hanging([], title, inside, _BOLD), inside)
            for entry in entries:
                if entry.tone == "shuffle":
                    yield self._rule(box.row_left, Segment(entry.text, _TONES[entry.tone][1]), box.row_right, inside)
                else:
                    yield from self._framed(self._entry(entry, inside), inside)
            yield [Segment(box.get_bottom([inside + 2]), _DIM)]

    def _entry(self, entry: OutlineLine, inside: int) -> Iterator[Line]:
        label_style, style = _TONES[entry.tone]
        label = entry.label.ljust(_LABEL_WIDTH + 2 * (entry.tone == "step"))
        start = [Segment(f"{entry.line or '':>{self.digits}} ", _DIM), Segment(label, label_style)]
        return self.page.hanging(start, entry.text, inside, style, indent=2)

    def _framed(self, lines: Iterable[Line], inside: int) -> Iterator[Line]:
        box = self.page.box
        for line in lines:
            yield [Segment(f"{box.mid_left} ", _DIM), *_padded(line, inside + 1), Segment(box.mid_right, _DIM)]

    def _rule(self, left: str, words: Segment, right: str, inside: int) -> Line:
        dash = self.page.box.top
        return [
            Segment(f"{left}{dash} ", _DIM),
            words,
            Segment(f" {dash * (inside - len(words.text) - 1)}{right}", _DIM),
        ]


def _padded(line: Line, width: int) -> Line:
    return [*line, Segment(" " * (width - Segment.get_line_length(line)))]
