"""An explanation as one page, which has no script and loads nothing."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from html import escape
from pathlib import Path
from zlib import crc32

from foldc.model.wording import counted, visible
from foldc.tools.explain.costs import Cost, line_costs, source_shares
from foldc.tools.explain.drawing import Tile, draw
from foldc.tools.explain.explanation import Findings, NoteView, by_rule
from foldc.tools.explain.lanes import Rung
from foldc.tools.explain.measurements import Cells, Headline, headlines, percent, summary_title, tables
from foldc.tools.explain.outline import Box, OutlineLine, feeders, numbered, plan_title
from foldc.tools.explain.plan_view import NodeView, PlanView, StepView, place_of
from foldc.tools.explain.summary import best_hint, dropped_jobs, savings, tally, written_jobs

_MAP_LEGEND = "An arrow is rows that one job hands to another, and a dashed one a lookup table."
_PLAN_LEGEND = (
    "A number leads to the source line, and a rule's name to its rewrite. "
    '<span class="moved">A marked step</span> was moved or rewritten.'
)
# The shares of the time at which each deeper colour begins.
_HEAT_FROM = (0.01, 0.05, 0.15, 0.4)


def render(explanation: Findings) -> str:
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>foldc explain {_text(explanation.pipeline)}</title>",
        _style(),
        '</head>\n<body class="foldc">',
        *_Page(explanation).content(),
        "</body>\n</html>\n",
    ]
    return "\n".join(lines)


def fragment(explanation: Findings) -> str:
    """For inside another page, whose styles it leaves alone."""
    return "\n".join(['<div class="foldc">', _style(), *_Page(explanation).content(), "</div>"])


def _style() -> str:
    return f"<style>\n{Path(__file__).with_name('page.css').read_text('utf-8')}</style>"


def _text(text: str) -> str:
    return escape(visible(text))


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))


class _Page:
    def __init__(self, explanation: Findings) -> None:
        self.explanation = explanation
        # A notebook may show several explanations, whose ids must differ.
        self.prefix = f"p{crc32(repr((explanation.title, explanation.sources, explanation.rewrites)).encode()):x}"
        self.files = {file: index for index, file in enumerate(explanation.sources)}
        self.rewrites: dict[tuple[str, int, int], list[NoteView]] = {}
        for note in explanation.rewrites:
            if explanation.full or note not in explanation.internal:
                self.rewrites.setdefault(place_of(note), []).append(note)
        self.rewrite_ids = {note: f"{self.prefix}-rewrite{number}" for number, note in enumerate(explanation.rewrites)}
        self.phases = {name: node for node in explanation.before.nodes().values() for name in node.phases}

    def content(self) -> Iterator[str]:
        explanation, analysis = self.explanation, self.explanation.analysis
        folded = explanation.outline(explanation.after)
        # Only DuckDB's plan is measured.
        costs = list(line_costs(analysis, folded)) if analysis and explanation.target == "duckdb" else None
        written = written_jobs(explanation.before, folded)
        yield f"<main>\n<h1>{_text(explanation.title)}</h1>"
        if analysis:
            yield f"<h2>{summary_title(analysis)}</h2>\n{_table(map(self._headline, headlines(analysis)))}"
        yield from self._summary(folded, written, costs)
        yield f"<h2>{plan_title('Folded', explanation.after)}</h2>\n<p>{_PLAN_LEGEND}</p>"
        for index, box in enumerate(folded):
            origin = f"from written {numbered('job', written[index])}" if written[index] else ""
            yield from self._box(box, origin, costs[index] if costs else None, f"{self.prefix}-job{index}")
        yield f"<h2>{plan_title('As written', explanation.before)}</h2>"
        yield from self._plan(explanation.before)
        for table in tables(analysis, explanation.measured_parts) if analysis else ():
            yield _closed(table.title, _numbers(table.headings, table.rows))
        yield from self._lists()
        yield "</main>\n<aside>"
        yield from self._sources()
        yield "</aside>"

    def _summary(self, boxes: list[Box], written: list[set[int]], costs: list[list[Cost]] | None) -> Iterator[str]:
        explanation, saved = self.explanation, savings(self.explanation)
        yield f"<h2>What folding does</h2>\n{_numbers(saved.headings, saved.rows)}\n<p>{tally(explanation)}.</p>"
        if dropped := dropped_jobs(explanation.before, written):
            yield f"<p>Not needed, or done by another: written {numbered('job', dropped)}.</p>"
        if (hint := best_hint(explanation)) and hint.advice:
            yield f'<p class="hint">Hint for {self._link(hint, explanation.location(hint))}: {_prose(hint.advice)}</p>'
        tiles = []
        for index, (box, sources) in enumerate(zip(boxes, feeders(boxes), strict=True)):
            share = sum(cost.share for cost in costs[index]) if costs else 0
            title = numbered("job", box.numbers) + f": {percent(share)}" * bool(costs)
            texts = [f"written {numbered('job', written[index])}"] * bool(written[index]) + [", ".join(box.names)]
            tiles.append(Tile(f"{self.prefix}-job{index}", _heat(share), title, texts, sources))
        yield f'<div class="overview">{draw(tiles, "The folded jobs")}</div>\n<p>{_MAP_LEGEND}</p>'
        if explanation.analysis:
            scale = (f'<span class="share {_heat(share)}">{share:.0%}+</span>' for share in _HEAT_FROM)
            yield f"<p>Share of the run's time: {' '.join(scale)}</p>"

    def _plan(self, plan: PlanView) -> Iterator[str]:
        for box in self.explanation.outline(plan):
            yield from self._box(box)

    def _box(self, box: Box, origin: str = "", costs: list[Cost] | None = None, id: str = "") -> Iterator[str]:
        yield f'<section class="job" id="{id}">' if id else '<section class="job">'
        yield f"<h3>{_text(box.title)} <small>{origin}</small></h3>"
        for line, cost in zip(box.lines, costs or [Cost()] * len(box.lines), strict=True):
            rewrites = self._rewrites_of(line)
            number = self._link(line.written, str(line.written.line)) if line.written else ""
            look = "moved" if rewrites and line.tone == "step" else ""
            yield (
                f'<div class="line {line.tone}"><span class="at">{number}</span>{_lanes(line.rung)}'
                f'<b>{_text(line.label)}</b><span class="what"><span class="{look}">{escape(line.text)}</span>'
                f"{self._tags(rewrites)}</span>{_cost(cost)}</div>"
            )
        yield "</section>"

    def _rewrites_of(self, line: OutlineLine) -> list[NoteView]:
        """A heading has those of all the phases that were merged into it."""
        merged = [self.phases[name] for node in line.nodes for name in node.phases if name in self.phases]
        places = [line.step] if line.step else [*line.nodes, *merged]
        return [note for place in dict.fromkeys(map(place_of, places)) for note in self.rewrites.get(place, ())]

    def _tags(self, rewrites: Sequence[NoteView]) -> str:
        """A link to the first rewrite of each rule."""
        return "".join(
            f' <a class="tag" href="#{self.rewrite_ids[first]}" title="{_text(first.message)}">{rule}</a>'
            for rule, (first, *_) in (by_rule(rewrites) if rewrites else {}).items()
        )

    def _link(self, written: NoteView | NodeView | StepView | Headline, text: str) -> str:
        return f'<a href="#{self._line_id(written.file, written.line)}">{_text(text)}</a>'

    def _line_id(self, file: str, line: int) -> str:
        return f"{self.prefix}-file{self.files[file]}-line{line}"

    def _lists(self) -> Iterator[str]:
        explanation = self.explanation
        (title, rewrites, _), *others = explanation.note_lists
        shown = [note for notes in self.rewrites.values() for note in notes]
        yield f"<h2>{title}</h2>\n{self._notes(shown, are_targets=True) if shown else '<p>None.</p>'}"
        if internal := [note for note in rewrites if not explanation.full and note in explanation.internal]:
            yield _closed(f"Rewrites inside phases ({len(internal):,})", self._notes(internal))
        for title, notes, _ in others:
            yield _closed(f"{title} ({len(notes):,})", self._notes(notes))
        if explanation.idle:
            idle = (f'<td class="brief">{each.rule}</td><td>{_prose(each.reason)}</td>' for each in explanation.idle)
            yield _closed("Did not apply", _table(idle))
        for number, step in enumerate(explanation.steps or (), 1):
            parts = [self._notes(step.rewrites), f"<h2>{plan_title('Now', step.plan)}</h2>", *self._plan(step.plan)]
            yield _closed(f"Step {number}: {step.rule}", "\n".join(parts))

    def _notes(self, notes: Sequence[NoteView], *, are_targets: bool = False) -> str:
        def cells(note: NoteView) -> str:
            hint = f'<div class="hint">Hint: {_prose(note.advice)}</div>' if note.advice else ""
            id = f' id="{self.rewrite_ids[note]}"' if are_targets else ""
            place = self._link(note, self.explanation.location(note))
            return f'<td class="brief">{note.rule}</td><td{id}>{place}: {_prose(note.message)}{hint}</td>'

        return _table(cells(note) for found in by_rule(dict.fromkeys(notes)).values() for note in found)

    def _headline(self, headline: Headline) -> str:
        details = "".join(f"<small>{_text(each)}</small>" for each in headline.details)
        place = self._link(headline, self.explanation.location(headline))
        return f'<td class="brief">{_text(headline.label)}</td><td>{place}: {_text(headline.text)}{details}</td>'

    def _sources(self) -> Iterator[str]:
        analysis = self.explanation.analysis
        shares = source_shares(analysis) if analysis else {}
        for file, lines in self.explanation.sources.items():
            yield f"<h2>{_text(file)}</h2>"
            for number, line in enumerate(lines, 1):
                yield (
                    f'<div class="line" id="{self._line_id(file, number)}"><span class="at">{number}</span>'
                    f'<span class="what">{_text(line.rstrip().expandtabs(2))}</span>'
                    f"{_cost(Cost(shares.get((file, number), 0)))}</div>"
                )


def _heat(share: float) -> str:
    return f"heat{bisect(_HEAT_FROM, share)}"


def _cost(cost: Cost) -> str:
    rows = "" if cost.rows_out is None else f"<small>{counted(cost.rows_out, 'row')}</small>"
    share = f'<span class="share {_heat(cost.share)}">{percent(cost.share)}</span>'
    return rows + share * (cost.share >= _HEAT_FROM[0])


@cache
def _lanes(rung: Rung) -> str:
    """Each letter becomes a cell with lines from its middle, which stretch when the text beside it wraps."""

    def cell(above: str, letter: str, below: str) -> str:
        parts = {"up": above != " ", "down": below != " ", "left": letter in "─┤┼╯┴", "right": letter in "─├┼╰┴"}
        looks = [name for name, is_drawn in parts.items() if is_drawn] + ["dot"] * (letter == "●")
        return f'<i class="{" ".join(looks)}"></i>'

    return "".join(map(cell, *rung))


def _closed(title: str, content: str) -> str:
    return f"<details>\n<summary>{title}</summary>\n{content}\n</details>"


def _numbers(headings: Cells, rows: Iterable[Cells]) -> str:
    def cells(row: Cells, tag: str = "td") -> str:
        remark = f"<small>{_text(row.remark)}</small>" if row.remark else ""
        name = f'<td class="inner"><code>{_text(row.name)}</code>{remark}</td>' if row.is_step else None
        numbers = "".join(f'<{tag} class="number">{escape(number)}</{tag}>' for number in row.numbers)
        return (name or f"<{tag}>{_text(row.name)}{remark}</{tag}>") + numbers

    return _table([cells(headings, "th"), *map(cells, rows)])


def _table(rows: Iterable[str]) -> str:
    return '<div class="scroll"><table>\n' + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table></div>"
