"""Parsing and formatting a file in fragments give what they give for the whole."""

import random
import re

from foldc.syntax.format import format_source
from foldc.syntax.parser import parse
from foldc.tools.lsp import parsing
from foldc.tools.lsp.formatting import formatted
from foldc.tools.lsp.parsing import exact_syntax, recovered_syntax
from tests.support import ROOT

TEXTS = [file.read_text() for file in sorted(ROOT.glob("samples/*/*.fold"))]
TEXTS += re.findall(r"```fold.*\n((?s:.*?))```", (ROOT / "docs/language.md").read_text())
PUT_IN = ["\n", "\n", "\n", "\n  ", "\n# c\n", "\n\n# c\n\n", "", "(", "}", ";"]


def variants(chance, text):
    yield text
    yield re.sub("(?m)^ +", "", text)
    for _ in range(12):
        parts = re.split("( +)", text)
        parts[chance.randrange(len(parts))] = chance.choice(PUT_IN)
        yield "".join(parts)


def test_fragments_agree_with_the_whole():
    chance, valid = random.Random(1), 0
    for text in (variant for each in TEXTS for variant in variants(chance, each)):
        whole, fragments = parse(text, "f"), exact_syntax(text, "f")
        assert bool(fragments.errors) == bool(whole.errors), text
        if not whole.errors:
            valid += 1
            assert formatted(text) == format_source(text, "f")
            assert fragments.statements == recovered_syntax(text, "f")[0].statements == whole.statements, text
        else:
            ours, theirs = fragments.errors[0], whole.errors[0]
            # In the whole, a bracket that is left open may swallow the first words of the next fragment.
            is_cut_short = "needs its" in (ours.hint or "") and ours.span < theirs.span
            assert is_cut_short or (ours.span, ours.message) == (theirs.span, theirs.message)
            assert recovered_syntax(text, "f")[0].errors == ()
    assert valid > 2 * len(TEXTS)


def test_a_change_parses_one_fragment(monkeypatch):
    lines = ['x = read lines("a")', *(f"  -> map {{ set n{i} = {i} }}" for i in range(50)), "x -> print"]
    exact_syntax("\n".join(lines), "f")
    parsed = []
    monkeypatch.setattr(parsing, "parse", lambda text, file: parsed.append(text) or parse(text, file))
    text = "\n".join([*lines[:9], "  -> barrier", *lines[9:]])
    assert exact_syntax(text, "f").statements == parse(text, "f").statements
    assert parsed == ["_\n  -> barrier\n"]
