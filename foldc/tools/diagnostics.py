"""Renders errors with the source line that they point at."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from foldc.model.wording import visible, without_passwords
from foldc.source import CompileError, Diagnostic, Span
from foldc.syntax.limits import MAX_ERRORS

_WIDEST_EXCERPT = 160


def _excerpt(span: Span, line: str) -> tuple[str, str, str]:
    """What comes before the span on its first line, the span, and what comes after; a long line is cut."""
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line.rstrip())
    before, inside, after = line[:start], line[start:end], line[end:]
    if len(line) > _WIDEST_EXCERPT:
        part = _WIDEST_EXCERPT // 3
        before = "..." + before[-part:] if len(before) > part else before
        inside, after = (inside[:part], "...") if len(inside) > part else (inside, after)
        after = after[:part] + "..." if len(after) > part else after
    before, inside, after = (visible(part.replace("\t", "    ")) for part in (before, inside, after))
    return before, inside, after


def render(diagnostic: Diagnostic, source: str | None, label: str = "error", color: str = "red") -> Text:
    span = diagnostic.span
    text = Text.assemble((visible(f"{span}: "), "bold"), (f"{label}: ", f"bold {color}"), visible(diagnostic.message))
    gutter = " " * (len(str(span.line)) + 2)
    lines = source.split("\n", span.line) if source else []
    if span.line <= len(lines):
        before, inside, after = _excerpt(span, without_passwords(lines[span.line - 1]))
        text.append(f"\n {span.line} | ", "blue").append((before + inside + after).rstrip())
        text.append(f"\n{gutter}| ", "blue").append(" " * cell_len(before))
        text.append("^" * max(1, cell_len(inside)), f"bold {color}")
    if diagnostic.hint:
        text.append(f"\n{gutter}hint: ", "bold cyan").append(visible(diagnostic.hint))
    return text


def print_diagnostics(error: CompileError, console: Console) -> None:
    for position, diagnostic in enumerate(error.diagnostics):
        if position:
            console.print()
        console.print(render(diagnostic, error.texts.get(diagnostic.span.file)), soft_wrap=True)
    count = len(error.diagnostics)
    if count > 1:
        console.print(Text(f"\n{count} errors" + ("; there may be more" if count >= MAX_ERRORS else ""), "bold"))
