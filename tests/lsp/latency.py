"""Times `foldc lsp` from a client, on pipelines of 500 lines: `python -m tests.lsp.latency`."""

import asyncio
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from lsprotocol import types

from tests.lsp.editor import Editor, position_of

ROUNDS = 5
READ = 'read csv("orders.csv") { id: int, day: date, shop: text, item: text, quantity: int, price: decimal(10, 2) }'
REPORT = """
orders{n} = {read}
  -> map clean{n} {{
    filter quantity > 0 and item is not null
    set value = quantity * price, name = lower(trim(item))
  }}
  -> map add_city{n} {{ lookup shops on shop else null }}

orders{n}
  -> reduce totals{n} by city, name {{
    n = count(),
    revenue = sum(value),
  }}
  -> map notable{n} {{ filter n >= 3 }}
  -> write csv("out/{n}.csv") order by revenue desc
"""
PIPELINES = {
    "33 reports": 'shops = read csv("shops.csv") { shop: text, city: text }\n'
    + "".join(REPORT.format(n=n, read=READ) for n in range(33)),
    "one chain": READ
    + "".join(f"\n  -> map clean{n} {{\n    filter quantity > {n}\n    set id = id + 1\n  }}" for n in range(125))
    + "\n  -> print\n",
}


def measure(editor, file, text):
    times = defaultdict(list)

    @contextmanager
    def timing(name):
        start = time.perf_counter()
        yield
        times[name].append(time.perf_counter() - start)

    def ask(method, params, text, word):
        document = types.TextDocumentIdentifier(file.as_uri())
        assert editor.wait(method(params(document, position_of(text, text.rindex(word)))))

    editor.write(file, text)
    editor.diagnostics(file)
    for round in range(1, ROUNDS + 1):
        # A new line near the top moves all that follows it, which is the worst that a keystroke can do.
        valid = text.replace("    filter", "    filter id > 0\n" * round + "    filter", 1)
        with timing("completion"):
            assert editor.completions(file, valid.replace("id > 0", "i|", 1))
        editor.diagnostics(file)
        with timing("errors"):
            editor.write(file, valid.replace("id > 0", "id >", 1))
            assert editor.diagnostics(file)
        with timing("errors gone"):
            editor.write(file, valid)
            editor.diagnostics(file)
        with timing("hover on a column"):
            ask(editor.client.text_document_hover_async, types.HoverParams, valid, "quantity")
        with timing("definition"):
            ask(editor.client.text_document_definition_async, types.DefinitionParams, valid, "quantity")
        editor.wait(asyncio.sleep(1))
        with timing("hover on a phase, after a second's pause"):
            ask(editor.client.text_document_hover_async, types.HoverParams, valid, "clean")
        with timing("formatting"):
            editor.formatting(file, valid)
    editor.close(file)
    return times


if __name__ == "__main__":
    editor = Editor()
    with TemporaryDirectory() as folder:
        for name, text in PIPELINES.items():
            print(f"{name}, {text.count(chr(10))} lines: median and worst of {ROUNDS}, in ms")
            for request, seconds in measure(editor, Path(folder, f"{name}.fold"), text).items():
                print(f"  {request}: {median(seconds) * 1000:.0f}, {max(seconds) * 1000:.0f}")
    editor.quit()
