"""Applies edits to copies of the files, so that they can be checked before the editor gets them."""

import os
from collections.abc import Iterable, Mapping
from itertools import accumulate, groupby
from pathlib import Path

from foldc.source import Edit, Span
from foldc.syntax.tokens import normalized
from foldc.tools.lsp.symbols import OpenFiles


def applied(texts: Mapping[str, str], edits: Iterable[Edit]) -> tuple[dict[str, str], list[Span]]:
    """The new texts by real path, and the span in them of what each edit put in, which has no line break."""
    edited, spans = dict(texts), []
    for file, in_file in groupby(sorted(edits), key=lambda edit: edit.span.file):
        old = normalized(OpenFiles(texts).read(Path(file)))
        line_starts = [0, *accumulate(len(line) + 1 for line in old.split("\n"))]
        new, copied = "", 0
        for span, text in in_file:
            new += old[copied : line_starts[span.line - 1] + span.column - 1]
            line, column = new.count("\n") + 1, len(new) - new.rfind("\n")
            spans.append(Span(file, line, column, line, column + len(text)))
            new, copied = new + text, line_starts[span.end_line - 1] + span.end_column - 1
        edited[os.path.realpath(file)] = new + old[copied:]
    return edited, spans
