"""Hovers: describes the name under the pointer, as Markdown."""

import re
from collections.abc import Iterable, Sequence

from foldc.check.rows import ERROR_TYPE, Rows
from foldc.plan.dataflow import steps_of
from foldc.plan.nodes import Node, Plan, Sink, Source, Table, phases_of
from foldc.planner.physical import Job
from foldc.source import Span
from foldc.syntax import tree
from foldc.tools.lint.rule import encloses
from foldc.tools.lsp.builtins import builtin_functions
from foldc.tools.lsp.declarations import Declaration, columns_at, declaration_at, types_of
from foldc.tools.lsp.occurrences import Occurrence

_MOST_LISTED = 12


def _code(lines: Iterable[str], language: str = "fold") -> str:
    text = "\n".join(dict.fromkeys(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}" if text else ""


def _plain(text: str) -> str:
    """The user's own words, which Markdown must not take for links, images or tags."""
    return re.sub(r"[\\`*_\[\]<>!&#|~]", r"\\\g<0>", text)


def _declared(declaration: Declaration) -> list[str]:
    is_python = declaration.span.file.endswith(".py")
    lines = [declaration.heading]
    if isinstance(declaration.definition, Rows):
        columns = (
            f"  {each.name}: {'?' if each.type == ERROR_TYPE else each.type}" for each in declaration.definition.columns
        )
        lines = [f"{declaration.definition.name} {{", *columns, "}"]
    return [_code(lines, "python" if is_python else "fold"), _plain(declaration.documentation)]


def about_name(here: Occurrence) -> list[str]:
    if here.name is None:
        return []
    name = here.name.text
    if here.role == "field":
        return [_code(f"{name}: {type}" for type in types_of(here.symbols, here.path[-2]))]
    if columns := columns_at(here):
        return [_code(f"{name}: {column.type}" for column in columns if column.type != ERROR_TYPE)]
    if declaration := declaration_at(here):
        return _declared(declaration)
    if here.role == "function" and (function := builtin_functions().get(name)):
        return [_code(function.signatures), function.documentation]
    return []


def phase_at(here: Occurrence) -> Span | None:
    """Where the phases are written whose first word or name is under the pointer."""
    if here.role in ("stage", "declared") and (declaration := declaration_at(here)):
        stage = getattr(declaration.definition, "syntax", None)
        return stage.span if isinstance(stage, tree.Stage) else None
    if here.role in ("phase", "format"):
        span: Span = here.path[-2].span
        return span
    if here.path and isinstance(here.path[-1], tree.Phase | tree.Read | tree.Rows | tree.Sink):
        span = here.path[-1].span
        word = re.split(r"\W", here.scope.state.text_of(span), maxsplit=1)[0]
        return span if here.point <= (span.line, span.column + len(word)) else None
    return None


def _runs(job: Job, written: Node) -> bool:
    if isinstance(written, Source | Sink):
        is_operand = any(operator.node.id == written.id for operator in job.operators)
        return is_operand or any(written.id in table.inputs for table in job.tables)
    phase = written.origin.phase
    return any(
        phase in phases_of(node) or any(step.origin.phase == phase for step in steps_of(node)) for node in job.nodes
    )


def about_jobs(span: Span, written: Plan, jobs: Sequence[Job]) -> str:
    nodes = [node for node in written.nodes if not isinstance(node, Table) and encloses(span, node.origin.span)]
    running = [job for job in jobs if any(_runs(job, node) for node in nodes)]
    if not running:
        return "In no job: no output needs it."
    lines = [f"In job {job.number} of {len(jobs)}, once folded: {_plain(_shortened(job.title))}" for job in running]
    more = [f"And in {len(lines) - _MOST_LISTED} more."] * (len(lines) > _MOST_LISTED)
    return "\n\n".join([*lines[:_MOST_LISTED], *more])


def _shortened(title: str) -> str:
    return title if len(title) <= 200 else f"{title[:200]}..."
