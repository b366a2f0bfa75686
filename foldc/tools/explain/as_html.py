"""An explanation as one page, which has no script and loads nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from foldc.model.wording import visible
from foldc.tools.explain.drawing import draw
from foldc.tools.explain.explanation import Findings, NoteView, by_rule
from foldc.tools.explain.measurements import Cells, Finding, findings, summary_title, tables
from foldc.tools.explain.outline import counts_of
from foldc.tools.explain.plan_view import PlanView

_LEGEND = (
    'An <span class="file">orange</span> arrow is rows that one job hands to another, and a dashed one a lookup table.'
)


def render(explanation: Findings) -> str:
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>foldc explain {_text(explanation.pipeline)}</title>",
        _style(),
        '</head>\n<body class="foldc">',
        *_content(explanation),
        "</body>\n</html>\n",
    ]
    return "\n".join(lines)


def fragment(explanation: Findings) -> str:
    """For inside another page, whose styles it leaves alone."""
    return "\n".join(['<div class="foldc">', _style(), *_content(explanation), "</div>"])


def _style() -> str:
    return f"<style>\n{Path(__file__).with_name('page.css').read_text('utf-8')}</style>"


def _text(text: str) -> str:
    return escape(visible(text))


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))


def _content(explanation: Findings) -> Iterator[str]:
    analysis = explanation.analysis
    yield f"<h1>{_text(explanation.title)}</h1>"
    if analysis:
        found = (_finding(explanation, each) for each in findings(analysis))
        yield f"<h2>{summary_title(analysis)}</h2>\n{_table(found)}"
    yield f'<p>{_LEGEND}</p>\n<div class="plans">'
    yield _plan("Before", explanation.before, explanation.pipeline, {})
    yield _plan("After", explanation.after, explanation.pipeline, explanation.measured_rows)
    yield "</div>"
    for table in tables(analysis) if analysis else ():
        yield f"<h2>{table.title}</h2>\n{_numbers(table.headings, table.rows)}"
    for title, notes, _ in explanation.note_lists:
        yield f"<h2>{title}</h2>\n{_notes(explanation, notes) if notes else '<p>None.</p>'}"
    if explanation.idle:
        idle = (f'<td class="brief">{each.rule}</td><td>{_prose(each.reason)}</td>' for each in explanation.idle)
        yield f"<h2>Did not apply</h2>\n{_table(idle)}"
    for number, step in enumerate(explanation.steps or (), 1):
        yield f"<details>\n<summary>Step {number}: {step.rule}</summary>\n{_notes(explanation, step.rewrites)}"
        yield f"{_plan('Now', step.plan, explanation.pipeline, {})}\n</details>"


def _plan(name: str, plan: PlanView, file: str, rows: Mapping[int, int]) -> str:
    heading = f"{name}: {counts_of(plan)}"
    return f"<section>\n<h2>{heading}</h2>\n{draw(plan, file, heading, rows)}\n</section>"


def _notes(explanation: Findings, notes: Sequence[NoteView]) -> str:
    def cells(note: NoteView) -> str:
        hint = f'<div class="hint">Hint: {_prose(note.advice)}</div>' if note.advice else ""
        source = f"<small>{_text(explanation.location(note))}: {_text(note.source)}</small>"
        return f'<td class="brief">{note.rule}</td><td>{_prose(note.message)}{hint}{source}</td>'

    return _table(cells(note) for found in by_rule(notes).values() for note in found)


def _finding(explanation: Findings, finding: Finding) -> str:
    details = "".join(f"<small>{_text(each)}</small>" for each in finding.details)
    brief = "".join(f'<td class="brief">{_text(each)}</td>' for each in (finding.label, explanation.location(finding)))
    return f"{brief}<td>{_text(finding.text)}{details}</td>"


def _numbers(headings: Cells, rows: Iterable[Cells]) -> str:
    def cells(row: Cells, tag: str = "td") -> str:
        remark = f"<small>{_text(row.remark)}</small>" if row.remark else ""
        name = f'<td class="inner"><code>{_text(row.name)}</code>{remark}</td>' if row.is_step else None
        numbers = "".join(f'<{tag} class="number">{escape(number)}</{tag}>' for number in row.numbers)
        return (name or f"<{tag}>{_text(row.name)}{remark}</{tag}>") + numbers

    return _table([cells(headings, "th"), *map(cells, rows)])


def _table(rows: Iterable[str]) -> str:
    return '<div class="scroll"><table>\n' + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table></div>"
