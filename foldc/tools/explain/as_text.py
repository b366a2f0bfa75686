"""An explanation for a terminal. Long lines wrap, except in the summary, which fits one screen."""

import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from rich.box import ROUNDED
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from foldc.model.wording import counted, visible
from foldc.tools.explain.explanation import Findings, NoteView, by_rule
from foldc.tools.explain.lanes import Rung, rungs
from foldc.tools.explain.measurements import Analysis, Cells, headlines, summary_title, tables
from foldc.tools.explain.outline import Box, OutlineLine, Tone, feeders, plan_title, ranges
from foldc.tools.explain.plan_view import PlanView
from foldc.tools.explain.summary import best_hint, dropped_jobs, savings, tally, written_jobs

# Where there is no terminal to ask.
DEFAULT_WIDTH = 120
_SIDE_BY_SIDE_FROM = 100
_WIDEST_BOX = 100
_NARROWEST_TEXT = 12
_GAP = 2
_LABEL_WIDTH = len("REDUCE ")
# With its other lines, the summary has at most 24.
_SUMMARY_ROWS = 13
_WIDEST_RANGES = 24
_NOTES_OF_A_RULE = 3
_ASCII_LANES = str.maketrans("●│─├┤┼╰╯┴", "*|-+++'''")

_PLAIN, _BOLD, _DIM = Style(), Style(bold=True), Style(dim=True)
_GREEN, _YELLOW, _CYAN = Style(color="green"), Style(color="yellow"), Style(color="cyan")
# The styles of an entry's label and of its text.
_TONES: dict[Tone, tuple[Style, Style]] = {
    "data": (_GREEN, _PLAIN),
    "stored": (_YELLOW, _YELLOW),
    "map": (_CYAN + _BOLD, _BOLD),
    "reduce": (Style(color="magenta", bold=True), _BOLD),
    "step": (_PLAIN, _PLAIN),
    "shuffle": (_DIM, Style(color="magenta")),
    "remark": (_PLAIN, _DIM),
}

# Lines are laid out here, since rich's tables and panels take seconds for a thousand jobs.
StyledLine = list[Segment]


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

    def lines(self) -> Iterator[StyledLine]:
        explanation = self.explanation
        # The end of a long path says most.
        yield [Segment(_clipped(visible(explanation.title)[::-1], self.width)[::-1], _BOLD)]
        yield from self.measurements(explanation.analysis) if explanation.analysis else ()
        yield from self.section("What folding does") if explanation.analysis else ()
        folded = _Boxes(self, "Folded", explanation.after)
        yield from self.summary(folded.boxes)
        yield []
        yield from self.side_by_side(folded, _Boxes(self, "As written", explanation.before))
        for number, step in enumerate(explanation.steps or (), 1):
            yield from self.section(f"Step {number}: {step.rule}")
            yield from self.notes(step.rewrites, _GREEN)
            yield from _Boxes(self, "Now", step.plan).lines(self.width)
        for title, notes, saves in explanation.note_lists:
            yield from self.section(title)
            yield from self.note_list(notes, _GREEN if saves else _YELLOW) if notes else [[Segment("  none")]]
        if explanation.full and explanation.idle:
            yield from self.section("Did not apply")
            widest = max(len(each.rule) for each in explanation.idle)
            for each in explanation.idle:
                yield from self.hanging([Segment(f"  {each.rule:{widest}}  ")], each.reason, self.width, _DIM)

    def summary(self, boxes: list[Box]) -> Iterator[StyledLine]:
        explanation, saved = self.explanation, savings(self.explanation)
        yield from self.table(saved.headings, saved.rows)
        yield []
        yield from self.job_table(boxes)
        yield []
        disabled = sum(each.disabled for each in explanation.idle)
        words = tally(explanation) + f", {counted(disabled, 'rule')} disabled" * bool(disabled)
        yield self.clipped([Segment("  ")], words + ("" if explanation.full else "; --full lists them all"))
        if hint := best_hint(explanation):
            start = [Segment("  hint: ", _CYAN)]
            yield from islice(self.hanging(start, f"{explanation.location(hint)}: {hint.advice}", self.width), 2)

    def job_table(self, boxes: list[Box]) -> Iterator[StyledLine]:
        """If not all the boxes fit, it has those that took in the most written jobs."""
        written = written_jobs(self.explanation.before, boxes)
        dropped = dropped_jobs(self.explanation.before, written)
        room, shown = _SUMMARY_ROWS - bool(dropped), list(range(len(boxes)))
        if len(boxes) > room:
            shown = sorted(sorted(shown, key=lambda index: -len(written[index]))[: room - 1])
        drawn = (len(shown) == len(boxes) and rungs(feeders(boxes))) or [Rung()] * len(boxes)
        blank = drawn[0].above if drawn else ""
        rows: list[tuple[str, str, str, Sequence[str]]] = [(blank, "folded job", "written jobs", ["phases"])]
        for index in shown:
            box = boxes[index]
            rows.append((drawn[index].beside, ranges(box.numbers), _brief_ranges(written[index]), box.names))
        rows += [(blank, "none", _brief_ranges(dropped), ["not needed, or done by another"])] if dropped else []
        widths = [max(len(row[column]) for row in rows) for column in (1, 2)]
        for index, (lanes, folded, merged, names) in enumerate(rows):
            style = _PLAIN if index else _DIM
            cells = Segment(f"{folded:{widths[0]}}  {merged:{widths[1]}}  ", style)
            start = [Segment("  "), self.lanes(lanes), cells]
            yield self.clipped(start, _brief_names(names, self.width - Segment.get_line_length(start)), style)
        if left_out := len(self.explanation.after.jobs) - sum(len(boxes[index].jobs) for index in shown):
            yield self.clipped([Segment("  ")], f"and {counted(left_out, 'more folded job')}", _DIM)

    def lanes(self, drawing: str) -> Segment:
        return Segment(drawing if self.box is ROUNDED else drawing.translate(_ASCII_LANES), _CYAN)

    def clipped(self, start: StyledLine, text: str, style: Style = _PLAIN) -> StyledLine:
        line = [*start, Segment(_clipped(text, self.width - Segment.get_line_length(start)), style)]
        return Segment.adjust_line_length(line, self.width, pad=False)

    def measurements(self, analysis: Analysis) -> Iterator[StyledLine]:
        yield from self.section(summary_title(analysis))
        found = [(each, visible(self.explanation.location(each))) for each in headlines(analysis)]
        widest_label = max((len(each.label) for each, _ in found), default=0)
        for headline, location in found:
            start = [Segment(f"  {headline.label:>{widest_label}}  ", _YELLOW)]
            # The whole of a long step is in the table below.
            text = Text(f"{location}: {visible(headline.text)}")
            text.truncate(2 * (self.width - widest_label) - _NARROWEST_TEXT, overflow="ellipsis")
            yield from self.hanging(start, text.plain, self.width, _BOLD, indent=2)
            for detail in headline.details:
                yield from self.hanging([Segment(" " * (widest_label + 6))], detail, self.width)
        for table in tables(analysis, self.explanation.measured_parts):
            yield from self.section(table.title)
            yield from self.table(table.headings, table.rows)

    def section(self, title: str) -> Iterator[StyledLine]:
        yield []
        yield from self.hanging([], title, self.width, _BOLD)

    def hanging(
        self, start: StyledLine, text: str, width: int, style: Style = _PLAIN, indent: int = 0
    ) -> Iterator[StyledLine]:
        """`start`, then the text, wrapped so that later lines begin `indent` cells further right than it did."""
        text, used = visible(text), Segment.get_line_length(start)
        room = max(width - used, _NARROWEST_TEXT)
        if cell_len(text) <= room:
            yield [*start, Segment(text, style)]
            return
        for part in Text(text).wrap(self.console, room - indent, overflow="fold"):
            yield [*start, Segment(part.plain.rstrip(), style)]
            start = [Segment(" " * (used + indent))]

    def side_by_side(self, first: "_Boxes", second: "_Boxes") -> Iterator[StyledLine]:
        room = self.width - _GAP
        if self.width < _SIDE_BY_SIDE_FROM and first.width + second.width > room:
            yield from (*first.lines(self.width), [], *second.lines(self.width))
            return
        left = min(first.width, max(room // 2, room - second.width))
        for ours, theirs in zip_longest(first.lines(left), second.lines(room - left)):
            yield [*_padded(ours or [], left + _GAP), *theirs] if theirs else ours

    def note_list(self, notes: Sequence[NoteView], style: Style) -> Iterator[StyledLine]:
        """Unless all are asked for, it has the first few notes of each rule, and the first with each hint."""
        if self.explanation.full:
            yield from self.notes(notes, style)
            return
        shown = {note.advice: note for note in reversed(notes) if note.advice}
        plain = [note for note in notes if not note.advice and note not in self.explanation.internal]
        first = [note for found in by_rule(plain).values() for note in found[:_NOTES_OF_A_RULE]]
        yield from self.notes([*shown.values(), *first], style)
        if left_out := len(notes) - len(shown) - len(first):
            yield from self.hanging([Segment("  ")], f"{left_out:,} more with --full", self.width, _DIM)

    def notes(self, notes: Sequence[NoteView], style: Style) -> Iterator[StyledLine]:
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

    def table(self, headings: Cells, rows: Sequence[Cells]) -> Iterator[StyledLine]:
        everything = [headings, *rows]
        widths = [max(map(len, column)) + 2 for column in zip(*(row.numbers for row in everything), strict=True)]
        wanted = max(cell_len(visible(row.name)) + 2 + 2 * row.is_step for row in everything)
        room = min(wanted, max(self.width - sum(widths), _NARROWEST_TEXT + 4))
        for row in everything:
            style = _DIM if row is headings else _PLAIN
            start = [Segment("    " if row.is_step else "  ")]
            # A long name has the whole width, and its numbers go below it unless its last line leaves them room.
            *earlier, last = self.hanging(
                start, row.name, self.width, style if row.is_step else style + _BOLD, indent=2
            )
            if Segment.get_line_length(last) > room:
                earlier, last = [*earlier, last], []
            numbers = "".join(number.rjust(width) for number, width in zip(row.numbers, widths, strict=True))
            yield from (*earlier, [*_padded(last, room), Segment(numbers.rstrip(), style)])
            if row.remark:
                yield from self.hanging([Segment(" " * 6)], f"({row.remark})", self.width, _DIM)


class _Boxes:
    """A plan, with each job in a box."""

    def __init__(self, page: _Page, name: str, plan: PlanView) -> None:
        self.page = page
        self.heading = plan_title(name, plan)
        self.boxes = page.explanation.outline(plan)
        entries = [entry for box in self.boxes for entry in box.lines]
        self.digits = max((len(self._number(entry)) for entry in entries), default=0)
        inside = [Segment.get_line_length(self._start(each)) + cell_len(each.text) for each in entries]
        inside += [len(box.title) + 2 for box in self.boxes]
        # What it takes to wrap nothing.
        self.width = min(max(len(self.heading), max(inside, default=0) + 4), _WIDEST_BOX)

    def lines(self, room: int) -> Iterator[StyledLine]:
        frame = self.page.box
        yield from self.page.hanging([], self.heading, room, _BOLD)
        for box in self.boxes:
            indent = max(Segment.get_line_length(self._start(entry)) for entry in box.lines)
            inside = max(min(room, self.width) - 4, indent + _NARROWEST_TEXT)
            if len(box.title) <= inside - 2:
                yield self._rule(frame.top_left, Segment(box.title, _BOLD), frame.top_right, inside)
            else:
                yield [Segment(frame.get_top([inside + 2]), _DIM)]
                yield from self._framed(self.page.hanging([], box.title, inside, _BOLD), inside)
            for entry in box.lines:
                # Among branches, a shuffle belongs to just one.
                if entry.tone == "shuffle" and not entry.rung.beside:
                    words = Segment(entry.text, _TONES[entry.tone][1])
                    yield self._rule(frame.row_left, words, frame.row_right, inside)
                else:
                    yield from self._framed(self._entry(entry, inside), inside)
            yield [Segment(frame.get_bottom([inside + 2]), _DIM)]

    def _number(self, entry: OutlineLine) -> str:
        written = entry.written
        return str(written.line) if written and written.file == self.page.explanation.pipeline else ""

    def _start(self, entry: OutlineLine) -> StyledLine:
        label = f"{entry.label} ".ljust(_LABEL_WIDTH + 2 * (entry.tone == "step"))
        if entry.tone == "shuffle":
            label = f"{self.page.box.top * (_LABEL_WIDTH - 1)} "
        number = Segment(f"{self._number(entry):>{self.digits}} ", _DIM)
        return [number, self.page.lanes(entry.rung.beside), Segment(label, _TONES[entry.tone][0])]

    def _entry(self, entry: OutlineLine, inside: int) -> Iterator[StyledLine]:
        first, *rest = self.page.hanging(self._start(entry), entry.text, inside, _TONES[entry.tone][1], indent=2)
        yield first
        lanes = [Segment(" " * (self.digits + 1)), self.page.lanes(entry.rung.below)]
        for blank, words in rest:
            yield [*_padded(lanes, len(blank.text)), words]

    def _framed(self, lines: Iterable[StyledLine], inside: int) -> Iterator[StyledLine]:
        box = self.page.box
        for line in lines:
            yield [Segment(f"{box.mid_left} ", _DIM), *_padded(line, inside + 1), Segment(box.mid_right, _DIM)]

    def _rule(self, left: str, words: Segment, right: str, inside: int) -> StyledLine:
        dash = self.page.box.top
        return [
            Segment(f"{left}{dash} ", _DIM),
            words,
            Segment(f" {dash * (inside - len(words.text) - 1)}{right}", _DIM),
        ]


def _brief_ranges(numbers: Collection[int]) -> str:
    text = ranges(numbers) or "-"
    return text if len(text) <= _WIDEST_RANGES else f"{len(numbers):,} among {min(numbers)}-{max(numbers)}"


def _brief_names(names: Sequence[str], width: int) -> str:
    text = ", ".join(names)
    return (
        text if cell_len(text) <= width or len(names) < 3 else f"{len(names):,} phases, from {names[0]} to {names[-1]}"
    )


def _clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 3, 0)).rstrip() + "..."


def _padded(line: StyledLine, width: int) -> StyledLine:
    return [*line, Segment(" " * (width - Segment.get_line_length(line)))]
