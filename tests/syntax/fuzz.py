"""Random sources for the parser, the formatter, the checker and the linter.

A longer run than the tests make: python -m tests.syntax.fuzz COUNT [FIRST_SEED]
"""

import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from foldc.check import check_text
from foldc.model.errors import UsageError
from foldc.source import CompileError, Span
from foldc.syntax.format import format_source
from foldc.syntax.grammar import grammar, terminal_names
from foldc.syntax.parser import parse
from foldc.tools.diagnostics import render
from foldc.tools.lint.rule import Subject
from foldc.tools.lint.rules import RULES

ROOT = Path(__file__).parents[2]
PRELUDE = """
import pure f, g from "lib.py"
param p: int = 2
param m: stage = s
map s(q: float = 0.5) { filter a > q }
t = read csv("t.csv") { a: int, z: text }
r = read jsonl("r.jsonl") { a: int, b: text, c: decimal(10, 2), d: date, l: list<text>, x: { y: float } }
"""
LIBRARY = "def f(a: int, b: str = '') -> list[str]: ...\ndef g(c: Decimal | None) -> float: ...\n"
WORDS = """a a a b b c d l x y z r r r t t p q m s f g _ csv lines int text decimal list stage dataset drop null both
count sum collect previous rank split round coalesce date extract header source `by` é a_rather_long_column_name"""
NAMES = [*WORDS.split(), "`Unit Price`"]
NUMBERS = ["0", "1", "2", "38", "0.5", "1e308", "1e999999999", "9223372036854775808", "1_000", ".5", "9" * 60]
STRINGS = ['""', '"a"', "'#'", '"{p}/a.csv"', '"2026-03-01"', r"r'(?P<n>\d+)'", '"lib.py"', '"p.fold"', '"%Y"', '"{"']
NOISE = [*"\"'`\\#\0\t\r\n;,(){}[]<>=-\u2028\ufeff\x1b", "->", "r'", "\n\n", "\ud800"]
PIECES = re.compile(r"\s+|\w+|\"[^\"\n]*\"|->|.")


@cache
def productions():
    found = defaultdict(list)
    for rule in grammar().rules:
        found[rule.origin.name].append(rule.expansion)
    return found


def derived(chance, symbol, budget):
    """Tokens that the grammar derives from a symbol. Names may be keywords, so not all of them parse."""
    spellings = {name: text for text, name in terminal_names().items()} | {"RECORD_BRACE": "{"}
    tokens, pending = [], [symbol]
    while pending:
        name = pending.pop()
        if name in productions():
            choices = productions()[name]
            shortest = min(map(len, choices))
            is_operand = name in ("expression", "conjunction", "negation", "comparison", "sum", "product", "unary")
            if len(tokens) + len(pending) > budget or chance.random() < (0.85 if is_operand else 0.2):
                choices = [each for each in choices if len(each) == shortest]
            pending += [part.name for part in reversed(chance.choice(choices))]
        elif name == "NAME" and chance.random() < 0.05:
            tokens.append(chance.choice([word for word in terminal_names() if word.isalpha()]))
        else:
            pool = {"NAME": NAMES, "NUMBER": NUMBERS, "STRING": STRINGS, "BREAK": ["\n", ";"]}.get(name)
            tokens.append(chance.choice(pool) if pool else spellings[name])
    return tokens


def scattered(chance, tokens):
    """The tokens with line breaks and comments, mostly where a line may go on."""
    text, depth = "", 0
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        depth += (token in "([") - (token in ")]")
        may_break = depth or token in ("\n", ",", "+", "{", "=", "or") or following in ("->", "and", "else", "}", "")
        gaps = ["\n", "\n\n", " # beside\n", "\n# above\n", " #1\n\n  #2\n\n"]
        text += token + (chance.choice(gaps) if chance.random() < (0.2 if may_break else 0.002) else " ")
    return text


@cache
def examples():
    return [(path, path.read_text("utf-8")) for path in sorted(ROOT.glob("samples/*/*.fold"))]


def mutated(chance, text):
    pieces = PIECES.findall(text)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(pieces))
        pool = chance.choice([pieces, pieces, NAMES, NUMBERS, STRINGS, NOISE, list(terminal_names()), [""]])
        pieces[at] = chance.choice(["", pieces[at] + " "]) + chance.choice(pool)
    return "".join(pieces)


def source_for(seed, folder):
    chance = random.Random(seed)
    match seed % 4:
        case 0:
            path, text = chance.choice(examples())
            return path, mutated(chance, text)
        case 1:
            tokens = derived(chance, "statement", chance.choice([10, 40, 150]))
        case 2:
            tokens = ["r", "->", *derived(chance, "phase", chance.choice([8, 20, 80])), "->", "print"]
        case _:
            phase = chance.choice(["map { set v =", "map { filter", "reduce by a { v =", "window order by a { set v ="])
            tokens = [
                "r",
                "->",
                *phase.split(),
                *derived(chance, "expression", chance.choice([4, 9])),
                "}",
                "->",
                "print",
            ]
    return folder / "p.fold", PRELUDE + scattered(chance, tokens)


def without_spans(node):
    if not isinstance(node, tuple):
        return node
    return [type(node).__name__, *(without_spans(part) for part in node if not isinstance(part, Span))]


def try_seed(seed, folder):
    """How far the source got. Raises if anything but a clear error came of it."""
    path, text = source_for(seed, folder)
    parsed = parse(text, "p.fold")
    if not parsed.errors:
        formatted = format_source(text, "p.fold")
        again = parse(formatted, "p.fold")
        assert without_spans(again.statements) == without_spans(parsed.statements)
        assert [comment.text for comment in again.comments] == [comment.text.rstrip() for comment in parsed.comments]
        assert format_source(formatted, "p.fold") == formatted
    try:
        subject = Subject(check_text(text, path))
    except CompileError as error:
        for diagnostic in error.diagnostics:
            shown = render(diagnostic, error.texts[diagnostic.span.file]).plain
            assert "^" in shown and shown.replace("\n", "").isprintable()
        return "syntax error" if parsed.errors else "type error"
    except UsageError:
        return "needs a setting"
    assert subject.checked.named.keys() >= subject.checked.scope.datasets.keys()
    for rule in RULES:
        assert all(diagnostic.hint for diagnostic in rule.check(subject))
    return "valid"


def run_seeds(seeds, folder):
    (folder / "lib.py").write_text(LIBRARY)
    outcomes = Counter()
    for seed in seeds:
        try:
            outcomes[try_seed(seed, folder)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            print(f"seed {seed}: {error!r}\n{source_for(seed, folder)[1].removeprefix(PRELUDE)!r}")
    return outcomes


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    with tempfile.TemporaryDirectory() as scratch:
        totals = run_seeds(range(first, first + count), Path(scratch))
    print(dict(totals))
    sys.exit(bool(totals["failed"]))
