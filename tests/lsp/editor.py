"""A client that talks to `foldc lsp` over its standard input and output, as an editor does."""

import asyncio
import sys
from pathlib import Path

from attrs import astuple
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path


def position_of(text, index):
    """In UTF-16 units, which is how a client counts unless it asks for another way."""
    lines = text[:index].split("\n")
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


class Editor:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("tests", "1")
        self.texts, self.versions, self.published, self.complaints = {}, {}, {}, []
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda it: self.published.update({it.uri: it}))
        self.client.feature(types.WINDOW_SHOW_MESSAGE)(lambda it: self.complaints.append(it.message))
        self.wait(self.client.start_io(sys.executable, "-m", "foldc", "lsp"))
        self.wait(self.client.initialize_async(types.InitializeParams(types.ClientCapabilities())))
        self.notify(self.client.initialized, types.InitializedParams())

    def wait(self, work):
        return self.loop.run_until_complete(asyncio.wait_for(work, 60))

    def notify(self, method, params):
        async def send():
            method(params)

        self.wait(send())

    def quit(self):
        self.wait(self.client.shutdown_async(None))
        self.notify(self.client.exit, None)
        self.wait(self.client.stop())
        self.loop.close()

    def write(self, file, text):
        """Opens or changes the file, and saves nothing. `|` marks the cursor, which is given back."""
        uri, cursor = file.as_uri(), position_of(text, text.find("|"))
        self.versions[uri] = self.versions.get(uri, 0) + 1
        self.published.pop(uri, None)
        was_open, self.texts[file] = file in self.texts, text.replace("|", "", 1)
        if was_open:
            document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
            change = types.TextDocumentContentChangeWholeDocument(self.texts[file])
            self.notify(self.client.text_document_did_change, types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(uri, "fold", self.versions[uri], self.texts[file])
            self.notify(self.client.text_document_did_open, types.DidOpenTextDocumentParams(item))
        return types.TextDocumentIdentifier(uri), cursor

    def close(self, file):
        del self.texts[file]
        document = types.TextDocumentIdentifier(file.as_uri())
        self.notify(self.client.text_document_did_close, types.DidCloseTextDocumentParams(document))

    def diagnostics(self, file, until=lambda found: True):
        """Waits for those of the file's latest text."""

        async def published():
            uri = file.as_uri()
            while not ((it := self.published.get(uri)) and it.version == self.versions[uri] and until(it.diagnostics)):
                await asyncio.sleep(0.002)
            return list(it.diagnostics)

        return self.wait(published())

    def completions(self, file, text):
        params = types.CompletionParams(*self.write(file, text))
        return sorted(self.wait(self.client.text_document_completion_async(params)), key=lambda item: item.sort_text)

    def hover(self, file, text):
        found = self.wait(self.client.text_document_hover_async(types.HoverParams(*self.write(file, text))))
        return found and found.contents.value

    def definitions(self, file, text):
        return self.wait(self.client.text_document_definition_async(types.DefinitionParams(*self.write(file, text))))

    def colours(self, file, text):
        params = types.SemanticTokensParams(self.write(file, text)[0])
        return list(self.wait(self.client.text_document_semantic_tokens_full_async(params)).data)

    def formatting(self, file, text):
        params = types.DocumentFormattingParams(self.write(file, text)[0], types.FormattingOptions(2, True))
        return self.wait(self.client.text_document_formatting_async(params))

    def references(self, file, text, declarations=True):
        params = types.ReferenceParams(types.ReferenceContext(declarations), *self.write(file, text))
        return self.wait(self.client.text_document_references_async(params))

    def edited(self, edit):
        """The new text of each file that a workspace edit changes."""
        texts = {}
        for uri, edits in edit.changes.items():
            file = Path(to_fs_path(uri))
            text = self.texts[file] if file in self.texts else file.read_text()
            indexes = {astuple(position_of(text, index)): index for index in range(len(text) + 1)}
            for each in sorted(edits, key=lambda each: each.range.start, reverse=True):
                start, end = indexes[astuple(each.range.start)], indexes[astuple(each.range.end)]
                text = text[:start] + each.new_text + text[end:]
            texts[file] = text
        return texts

    def renamed(self, file, text, name):
        document, position = self.write(file, text)
        self.wait(self.client.text_document_prepare_rename_async(types.PrepareRenameParams(document, position)))
        params = types.RenameParams(text_document=document, position=position, new_name=name)
        return self.edited(self.wait(self.client.text_document_rename_async(params)))

    def fixed(self, file, text):
        """The text after each quick fix that is offered for its first diagnostic."""
        document = self.write(file, text)[0]
        first = self.diagnostics(file, until=bool)[0]
        params = types.CodeActionParams(document, first.range, types.CodeActionContext([first]))
        return [self.edited(each.edit)[file] for each in self.wait(self.client.text_document_code_action_async(params))]

    def symbols(self, file, text):
        params = types.DocumentSymbolParams(self.write(file, text)[0])
        return self.wait(self.client.text_document_document_symbol_async(params))

    def signature(self, file, text):
        """The signature that fits, with its current parameter between angle quotes."""
        params = types.SignatureHelpParams(*self.write(file, text))
        if (found := self.wait(self.client.text_document_signature_help_async(params))) is None:
            return None
        signature = found.signatures[found.active_signature]
        if found.active_parameter >= len(signature.parameters):
            return signature.label
        label, (start, end) = signature.label, signature.parameters[found.active_parameter].label
        return f"{label[:start]}«{label[start:end]}»{label[end:]}"
