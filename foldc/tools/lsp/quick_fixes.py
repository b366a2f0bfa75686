"""Quick fixes: a diagnostic's edits, once the file has been checked with them."""

import re

from foldc.source import Diagnostic, Edit, Span
from foldc.tools.lsp.analysis import Analysis
from foldc.tools.lsp.edits import applied


def _spaced(edit: Edit, lines: list[str]) -> Edit:
    """A word that replaces a symbol, as in `a&&b`, must not run into its neighbours."""
    span, text = edit
    before, after = lines[span.line - 1][: span.column - 1], lines[span.end_line - 1][span.end_column - 1 :]
    if re.fullmatch(r"\w\w", before[-1:] + text[:1]):
        text = f" {text}"
    if re.fullmatch(r"\w\w", text[-1:] + after[:1]):
        text = f"{text} "
    return Edit(span, text)


def _overlap(one: Span, other: Span) -> bool:
    start = max((each.line, each.column) for each in (one, other))
    return one.file == other.file and all(start < (each.end_line, each.end_column) for each in (one, other))


def sure_edits(analysis: Analysis, diagnostic: Diagnostic) -> list[Edit]:
    """Empty if they would be wrong themselves, or change what is right elsewhere. Other errors may remain."""
    # What is wrong in a library for this pipeline may be right for another.
    if any(edit.span.file != str(analysis.path) for edit in diagnostic.fix):
        return []
    # Likewise, a stage's column may be missing in just one of its uses.
    columns = analysis.symbols(analysis.path).columns if analysis.errors else {}
    if len(diagnostic.fix) == 1 and (diagnostic.fix[0].span.line, diagnostic.fix[0].span.column) in columns:
        return []
    # An edit that removes the last line ends on the one after it.
    edits = [_spaced(edit, [*analysis.text.split("\n"), ""]) for edit in diagnostic.fix]
    texts, spans = applied(analysis.files.texts, edits)
    errors = (finding.diagnostic.span for finding in Analysis(analysis.path, texts).errors)
    is_wrong = any(not analysis.errors or _overlap(error, span) for error in errors for span in spans)
    return [] if is_wrong else edits
