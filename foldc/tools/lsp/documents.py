"""The files that are open in the editor, and positions in them as the editor counts."""

import os
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from foldc.source import Edit, Span
from foldc.syntax.tokens import normalized
from foldc.tools.lsp.analysis import Analysis
from foldc.tools.lsp.symbols import Point


class Documents:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        # By URI.
        self.paths: dict[str, Path] = {}
        self._analyses: dict[str, Analysis] = {}
        # By real path. It is replaced at each change, since an analysis may still be at work on the old one.
        self.texts: dict[str, str] = {}

    def change(self, uri: str) -> list[str]:
        """Takes a file's new text, or that it is closed. Gives the open files that this affects, itself first."""
        documents = self._server.workspace.text_documents.values()
        path = self.paths.get(uri)
        self.paths = {each.uri: Path(each.path).absolute() for each in documents}
        self.texts = {os.path.realpath(each.path): normalized(each.source) for each in documents}
        path = self.paths.get(uri, path)
        stale = [other for other, analysis in self._analyses.items() if path and analysis.depends_on(path)]
        for other in (uri, *stale):
            self._analyses.pop(other, None)
        return [other for other in dict.fromkeys([uri, *stale]) if other in self.paths]

    def forget(self) -> list[str]:
        """For when files on disk have changed. Gives every open file."""
        self._analyses.clear()
        return list(self.paths)

    def analysis(self, uri: str) -> Analysis:
        if uri not in self._analyses:
            self._analyses[uri] = Analysis(self.paths[uri], self.texts)
        return self._analyses[uri]

    def importers(self, uri: str) -> list[Analysis]:
        """The other open files whose checking comes as far as this one."""
        path, others = self.paths[uri], (self.analysis(other) for other in self.paths if other != uri)
        return [
            each for each in others if each.depends_on(path) and os.path.realpath(path) in each.symbols(path).scopes
        ]

    def lines(self, file: str | Path) -> list[str]:
        text = self.texts.get(os.path.realpath(file))
        if text is None:
            text = normalized(Path(file).read_text("utf-8", "replace")) if os.path.isfile(file) else ""
        return text.split("\n")

    def point(self, uri: str, position: types.Position) -> Point:
        lines = self.lines(self.paths[uri])
        codec = self._server.workspace.position_codec
        line = min(position.line, len(lines) - 1)
        character = min(position.character, codec.client_num_units(lines[line]))
        return line + 1, codec.position_from_client_units(lines, types.Position(line, character)).character + 1

    def range(self, span: Span, lines: list[str] | None = None) -> types.Range:
        """`lines` are those of the span's file, for a caller that has many spans in it."""
        known = lines or self.lines(span.file)
        units = self._server.workspace.position_codec.client_num_units

        def position(line: int, column: int) -> types.Position:
            line = min(line, len(known))
            return types.Position(line - 1, units(known[line - 1][: column - 1]))

        return types.Range(position(span.line, span.column), position(span.end_line, span.end_column))

    def location(self, span: Span) -> types.Location:
        real = os.path.realpath(span.file)
        uris = (uri for uri, path in self.paths.items() if os.path.realpath(path) == real)
        return types.Location(next(uris, Path(real).as_uri()), self.range(span))

    def workspace_edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for span, text in edits:
            location = self.location(span)
            changes.setdefault(location.uri, []).append(types.TextEdit(location.range, text))
        return types.WorkspaceEdit(changes)

    def folders(self, uri: str) -> list[Path]:
        """Where to look for the files that import one: the workspace's folders, or its own if it is outside."""
        workspace, path = self._server.workspace, Path(os.path.realpath(self.paths[uri]))
        given = [workspace.root_path, *map(to_fs_path, workspace.folders)]
        roots = [Path(os.path.realpath(each)) for each in given if each]
        return roots if any(map(path.is_relative_to, roots)) else [path.parent]
