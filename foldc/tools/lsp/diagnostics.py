"""Publishes errors and lint findings as the text changes."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from foldc.source import Diagnostic, Span
from foldc.syntax import tree
from foldc.tools.lint.linter import Finding
from foldc.tools.lint.rules.errors import compile_error
from foldc.tools.lsp.analysis import Analysis
from foldc.tools.lsp.declarations import imported_path
from foldc.tools.lsp.documents import Documents
from foldc.tools.lsp.formatting import formatted
from foldc.tools.lsp.occurrences import file_and_line
from foldc.tools.lsp.quick_fixes import sure_edits

T = TypeVar("T")

# In seconds: for the completion that follows a keystroke to go first; for lint, before errors go out without it;
# and for typing to have stopped, before the work of hovers and formatting is done ahead.
_HEAD_START, _PATIENCE, _PAUSE = 0.01, 0.1, 0.3


class Publisher:
    def __init__(self, server: LanguageServer, documents: Documents) -> None:
        self._server = server
        self._documents = documents
        self._worker = ThreadPoolExecutor(1)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._with_errors: set[str] = set()
        # By URI, for the latest text only.
        self._fixable: dict[str, list[tuple[Diagnostic, types.Diagnostic]]] = {}

    def in_background(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._worker, work)

    def refresh(self, uris: Iterable[str]) -> None:
        for uri in uris:
            self._cancel(uri)
            self._tasks[uri] = asyncio.create_task(self._diagnose(uri))
            self._tasks[uri].add_done_callback(self._report_failure)

    def _report_failure(self, task: "asyncio.Task[None]") -> None:
        """The editor would otherwise go on showing old errors, with no sign that they are old."""
        if not task.cancelled() and (error := task.exception()):
            message = f"foldc could not check this file: {error!r}"
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))

    def clear(self, uri: str) -> None:
        self._cancel(uri)
        self._with_errors.discard(uri)
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _cancel(self, uri: str) -> None:
        self._fixable.pop(uri, None)
        if task := self._tasks.pop(uri, None):
            task.cancel()

    async def _diagnose(self, uri: str) -> None:
        await asyncio.sleep(_HEAD_START)
        analysis = self._documents.analysis(uri)
        if analysis.errors:
            self._publish(uri, analysis, analysis.errors)
            return
        findings = self.in_background(analysis.lint)
        try:
            await asyncio.wait([findings], timeout=_PATIENCE)
            if not findings.done() and uri in self._with_errors:
                self._publish(uri, analysis, [])
            self._publish(uri, analysis, await findings)
        finally:
            findings.cancel()
        await asyncio.sleep(_PAUSE)
        await self.in_background(analysis.jobs)
        await self.in_background(lambda: formatted(analysis.text))

    def _publish(self, uri: str, analysis: Analysis, findings: list[Finding]) -> None:
        (self._with_errors.add if analysis.errors else self._with_errors.discard)(uri)
        lines = self._documents.lines(analysis.path)
        diagnostics = [self._diagnostic(analysis, finding, lines) for finding in findings]
        pairs = zip((finding.diagnostic for finding in findings), diagnostics, strict=True)
        self._fixable[uri] = [(ours, sent) for ours, sent in pairs if ours.fix]
        version = self._server.workspace.get_text_document(uri).version
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def quick_fixes(self, uri: str, selected: types.Range) -> list[types.CodeAction]:
        """For the diagnostics on the selected lines."""
        return [
            types.CodeAction(
                ours.hint or ours.message,
                types.CodeActionKind.QuickFix,
                diagnostics=[sent],
                is_preferred=True,
                edit=self._documents.workspace_edit(edits),
            )
            for ours, sent in self._fixable.get(uri, ())
            if sent.range.start.line <= selected.end.line and selected.start.line <= sent.range.end.line
            if (edits := sure_edits(self._documents.analysis(uri), ours))
        ]

    def _diagnostic(self, analysis: Analysis, finding: Finding, lines: list[str]) -> types.Diagnostic:
        rule, span, hint = finding.rule, finding.diagnostic.span, finding.diagnostic.hint
        message, related = finding.diagnostic.message + (f"\n{hint}" if hint else ""), None
        if span.file != str(analysis.path):
            related = [types.DiagnosticRelatedInformation(self._documents.location(span), finding.diagnostic.message)]
            message = f"{file_and_line(span)}: {message}"
            span = _import_of(analysis, span.file)
        return types.Diagnostic(
            self._documents.range(span, lines),
            message,
            severity=types.DiagnosticSeverity.Error if rule is compile_error else types.DiagnosticSeverity.Warning,
            code=rule.code,
            source="foldc",
            tags=[types.DiagnosticTag.Unnecessary] if rule.code.startswith("U") else None,
            related_information=related,
        )


def _import_of(analysis: Analysis, file: str) -> Span:
    """Where to show an error that lies in another file: at its import, or else at the first library's."""
    syntax = analysis.files.parse(analysis.text, str(analysis.path))
    imports = [each for each in syntax.statements if isinstance(each, tree.Import)]
    imports.sort(key=lambda each: (str(imported_path(each)) != file, not each.path.value.endswith(".fold")))
    return imports[0].path.span if imports else Span(str(analysis.path), 1, 1, 1, 1)
