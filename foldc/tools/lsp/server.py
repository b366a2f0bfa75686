"""The requests and notifications that the server answers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from foldc import __version__
from foldc.source import Span
from foldc.syntax import tree
from foldc.tools.lsp.analysis import Analysis
from foldc.tools.lsp.colours import KINDS, coloured
from foldc.tools.lsp.completion import Offer, marked, offers
from foldc.tools.lsp.declarations import columns_at, definitions_at
from foldc.tools.lsp.diagnostics import Publisher
from foldc.tools.lsp.documents import Documents
from foldc.tools.lsp.formatting import formatted
from foldc.tools.lsp.hover import about_jobs, about_name, phase_at
from foldc.tools.lsp.occurrences import Occurrence, holds
from foldc.tools.lsp.outline import Heading, outline
from foldc.tools.lsp.project import connected_files
from foldc.tools.lsp.references import NameIndex, References, name_at
from foldc.tools.lsp.renaming import Refusal, check_renamable, rename_edits
from foldc.tools.lsp.signatures import signatures_at
from foldc.tools.lsp.symbols import SymbolIndex


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls would apply a partial change to lines that also end at a form feed or U+2028.
        super().__init__("foldc", __version__, types.TextDocumentSyncKind.Full)
        self.documents = Documents(self)
        self.publisher = Publisher(self, self.documents)

    def occurrences(self, uri: str, position: types.Position) -> Iterator[tuple[Analysis, Occurrence]]:
        """An occurrence in its own file and, if that is in a stage, in each open pipeline that imports the file."""
        if uri not in self.documents.paths:
            return
        path, point = self.documents.paths[uri], self.documents.point(uri, position)
        own = self.documents.analysis(uri)
        yield own, (here := Occurrence.at(own.symbols(path), point))
        for importer in self.documents.importers(uri) if here.nearest(tree.Stage) else ():
            yield importer, Occurrence.at(importer.symbols(path), point)

    def occurrence(self, uri: str, position: types.Position) -> tuple[Analysis, Occurrence] | None:
        """The first that knows which column or job is meant."""
        occurrences = list(self.occurrences(uri, position))
        known = (each for each in occurrences if columns_at(each[1]) or (phase_at(each[1]) and _has_outputs(each[0])))
        return next(known, occurrences[0] if occurrences else None)

    def references(self, uri: str, position: types.Position) -> tuple[NameIndex, References] | None:
        if (path := self.documents.paths.get(uri)) is None:
            return None
        line, column = point = self.documents.point(uri, position)
        if (name := name_at(self.documents.lines(path)[line - 1], column)) is None:
            return None
        texts = self.documents.texts
        index = NameIndex(name, connected_files(path, self.documents.folders(uri), texts), texts)
        found = index.at(str(path), point)
        return found and (index, found)


def _has_outputs(analysis: Analysis) -> bool:
    return bool(analysis.checked and analysis.checked.plan.sinks)


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def changed(ls: Server, params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    ls.publisher.refresh(ls.documents.change(params.text_document.uri))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.publisher.clear(params.text_document.uri)
    ls.publisher.refresh(ls.documents.change(params.text_document.uri))


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def changed_on_disk(ls: Server, params: object) -> None:
    ls.publisher.refresh(ls.documents.forget())


@server.feature(types.INITIALIZED)
def watch_files(ls: Server, params: types.InitializedParams) -> None:
    workspace = ls.client_capabilities.workspace
    if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
        watchers = [types.FileSystemWatcher(f"**/{name}") for name in ("*.fold", "*.py", "pyproject.toml")]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        watching = types.Registration("imports", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([watching]))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[".", "(", "`"]))
def complete(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    uri = params.text_document.uri
    if (path := ls.documents.paths.get(uri)) is None:
        return []
    lines, (line, column) = ls.documents.lines(path), ls.documents.point(uri, params.position)
    if (cursor := marked(lines[line - 1], column)) is None:
        return []
    texts = ls.documents.texts | {os.path.realpath(path): "\n".join([*lines[: line - 1], cursor.line, *lines[line:]])}
    point = line, cursor.start + 1
    here = Occurrence.at(SymbolIndex(texts, path, path, only_line=line), point)
    if here.nearest(tree.Stage) and not any(here.symbols.at_cursor):
        # The columns that reach a library's stage are known only where it is used.
        uses = (Occurrence.at(SymbolIndex(texts, each.path, path), point) for each in ls.documents.importers(uri))
        here = next((each for each in uses if any(each.symbols.at_cursor)), here)
    replaced = ls.documents.range(Span(str(path), line, cursor.start, line, cursor.end), lines)
    is_quoted = lines[line - 1][cursor.start - 1 : column - 1].startswith("`")
    return [_item(offer, f"{rank:04}", replaced, is_quoted) for rank, offer in enumerate(offers(here))]


def _item(offer: Offer, rank: str, replaced: types.Range, is_quoted: bool) -> types.CompletionItem:
    return types.CompletionItem(
        offer.label,
        kind=offer.kind,
        detail=offer.detail or None,
        documentation=offer.documentation or None,
        sort_text=rank,
        filter_text=f"`{offer.label}`" if is_quoted else None,
        text_edit=types.TextEdit(replaced, offer.text),
    )


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    if (found := ls.occurrence(params.text_document.uri, params.position)) is None:
        return None
    analysis, here = found
    parts = about_name(here)
    if span := phase_at(here):
        if analysis.checked is None:
            parts.append("Its job is shown once the file has no errors.")
        else:
            parts.append(about_jobs(span, analysis.checked.plan, await ls.publisher.in_background(analysis.jobs)))
    text = "\n\n".join(filter(None, parts))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(ls: Server, params: types.DefinitionParams) -> list[types.Location]:
    found = ls.occurrence(params.text_document.uri, params.position)
    return list(map(ls.documents.location, definitions_at(found[1]))) if found else []


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def references(ls: Server, params: types.ReferenceParams) -> list[types.Location]:
    if (meant := ls.references(params.text_document.uri, params.position)) is None:
        return []
    found, wants_all = meant[1], params.context.include_declaration
    return [ls.documents.location(each.span) for each in found.spellings if wants_all or each not in found.definitions]


@contextmanager
def _renaming(ls: Server, uri: str, position: types.Position) -> Iterator[tuple[NameIndex, References]]:
    """Makes a refusal the request's error, which the editor shows."""
    try:
        if (meant := ls.references(uri, position)) is None:
            raise Refusal("there is no name here that a pipeline declares")
        yield meant
    except Refusal as refusal:
        raise JsonRpcException(f"Cannot rename: {refusal}", types.LSPErrorCodes.RequestFailed.value) from None


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(ls: Server, params: types.PrepareRenameParams) -> types.Range:
    uri = params.text_document.uri
    with _renaming(ls, uri, params.position) as (index, found):
        check_renamable(index, found)
    file, point = os.path.realpath(ls.documents.paths[uri]), ls.documents.point(uri, params.position)
    return ls.documents.range(next(span for span, _ in found.spellings if span.file == file and holds(span, point)))


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename(ls: Server, params: types.RenameParams) -> types.WorkspaceEdit:
    with _renaming(ls, params.text_document.uri, params.position) as (index, found):
        return ls.documents.workspace_edit(rename_edits(index, found, params.new_name))


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def document_symbols(ls: Server, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    if (path := ls.documents.paths.get(params.text_document.uri)) is None:
        return []
    symbols, lines = ls.documents.analysis(params.text_document.uri).symbols(path), ls.documents.lines(path)

    def symbol(heading: Heading) -> types.DocumentSymbol:
        whole, selection = (ls.documents.range(span, lines) for span in (heading.span, heading.selection))
        children = list(map(symbol, heading.children))
        return types.DocumentSymbol(heading.title, heading.kind, whole, selection, children=children)

    return list(map(symbol, outline(symbols.scopes[symbols.file])))


@server.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(["(", ","], ["="]))
def signature_help(ls: Server, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    uri, units = params.text_document.uri, ls.workspace.position_codec.client_num_units
    if (path := ls.documents.paths.get(uri)) is None:
        return None
    symbols, point = ls.documents.analysis(uri).symbols(path), ls.documents.point(uri, params.position)
    if not (found := signatures_at(symbols, ls.documents.lines(path), point)):
        return None
    signatures = []
    for label, documentation, spans, active in found:
        parameters = [types.ParameterInformation((units(label[:start]), units(label[:end]))) for start, end in spans]
        # An index past the last marks none, where a missing one would mark the first.
        current = len(spans) if active is None else active
        signatures.append(types.SignatureInformation(label, documentation or None, parameters, current))
    fitting = next((index for index, each in enumerate(found) if each.active is not None), 0)
    return types.SignatureHelp(signatures, fitting, signatures[fitting].active_parameter)


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def quick_fixes(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    return ls.publisher.quick_fixes(params.text_document.uri, params.range)


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def format_document(ls: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    """A file with syntax errors is left as it is."""
    if (path := ls.documents.paths.get(params.text_document.uri)) is None:
        return None
    lines = ls.documents.lines(path)
    if (text := formatted("\n".join(lines))) is None:
        return None
    whole = ls.documents.range(Span(str(path), 1, 1, len(lines), len(lines[-1]) + 1), lines)
    return [] if text.split("\n") == lines else [types.TextEdit(whole, text)]


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(KINDS, []))
def colour(ls: Server, params: types.SemanticTokensParams) -> types.SemanticTokens:
    path = ls.documents.paths.get(params.text_document.uri)
    lines = ls.documents.lines(path) if path else [""]
    units = ls.workspace.position_codec.client_num_units
    data, last_line, last_start = [], 0, 0
    for line, start, end, kind in coloured("\n".join(lines)):
        if not lines[line].isascii():
            start, end = units(lines[line][:start]), units(lines[line][:end])
        data += [line - last_line, start - last_start * (line == last_line), end - start, KINDS.index(kind), 0]
        last_line, last_start = line, start
    return types.SemanticTokens(data)
