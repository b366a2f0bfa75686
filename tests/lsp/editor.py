"""A client that talks to `foldc lsp` over its standard input and output, as an editor does."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient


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
