"""`foldc fmt`: one layout for a file's tokens. It changes only white space, semicolons and optional commas."""

from __future__ import annotations

import sys
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from foldc.source import RECURSION_LIMIT, CompileError, Diagnostic, Span
from foldc.syntax.context import OPERATORS
from foldc.syntax.format_layout import INDENT, Blank, Comment, Doc, Gap, grouped, laid_out
from foldc.syntax.parser import parse
from foldc.syntax.tokens import CLOSERS, OPENERS, normalized
from foldc.syntax.tree import File, Token

_MOST_ARROWS_ON_A_LINE = 2
_VALUE_ENDS = ("NAME", "NUMBER", "STRING", "TRUE", "FALSE", "NULL", "ROLLUP", "CUBE")


class _Bracket(NamedTuple):
    opener: Token
    items: list[_Item]
    closer: Token


_Item = Token | _Bracket


def _nested(tokens: Sequence[Token]) -> list[_Item]:
    stack: list[list[_Item]] = [[]]
    for token in tokens:
        if token.text in CLOSERS:
            opener, *items = stack.pop()
            stack[-1].append(_Bracket(_first(opener), items, token))
        elif token.text in OPENERS:
            stack.append([token])
        else:
            stack[-1].append(token)
    return stack[0]


def _first(item: _Item) -> Token:
    return item.opener if isinstance(item, _Bracket) else item


def _word(item: _Item) -> str:
    """The keyword, symbol or opening bracket, with `;` for any break; nothing for a name or a literal."""
    token = _first(item)
    return ";" if token.type == "BREAK" else "" if token.type in ("NAME", "NUMBER", "STRING") else token.text


def _ends_value(item: _Item) -> bool:
    return isinstance(item, _Bracket) or item.type in _VALUE_ENDS


def _between(items: list[_Item], *separators: str) -> list[list[_Item]]:
    parts: list[list[_Item]] = [[]]
    for item in items:
        if _word(item) in separators:
            parts.append([])
        else:
            parts[-1].append(item)
    return [part for part in parts if part]


def _cut(items: list[_Item], positions: list[int]) -> list[list[_Item]]:
    return [items[start:end] for start, end in zip([0, *positions], [*positions, len(items)], strict=True)]


def _joined(parts: list[list[Doc]], gap: Gap) -> list[Doc]:
    return [doc for part in parts for doc in (gap, *part)][1:]


def _filled(parts: list[list[Doc]]) -> list[Doc]:
    """As many parts on each line as fit."""
    return [*parts[0], *(doc for part in parts[1:] for doc in grouped([Gap(), *part]))]


def _with_commas(parts: list[list[Doc]]) -> list[list[Doc]]:
    for part in parts[:-1]:
        part.insert(len(part) - isinstance(part[-1], Comment), ",")
    return parts


def _break_points(items: list[_Item]) -> Iterator[list[int]]:
    """Where a long step or value may break, the best points first."""
    words = [_word(item) for item in items]
    yield [at for at, word in enumerate(words) if at and word in ("bin", "merge", "order") and words[0] != "window"]
    yield [at for at, word in enumerate(words) if at and word == "where" and isinstance(items[at - 1], _Bracket)]
    # The clauses of a comprehension. Any other `if` starts a value, and so follows none.
    yield [at for at, word in enumerate(words) if at and word in ("for", "if") and _ends_value(items[at - 1])]
    if "if" in words:
        yield [at for at, word in enumerate(words) if at and word == "else"]
        yield [at for at, word in enumerate(words) if at and word == "then"]
    yield [at for at, word in enumerate(words) if at and word == "or"]
    # The `and` after `between` joins no conditions.
    joints = [at for at, word in enumerate(words) if at and word in ("between", "and")]
    yield [at for last, at in pairwise([0, *joints]) if words[at] == "and" and words[last] != "between"]


class _Formatter:
    def __init__(self, file: File) -> None:
        tokens = [token for statement in file.tokens for token in statement]
        self.occupied = {token.span.line for token in (*tokens, *file.comments)}
        # Comments hang on the tokens that are sure to be kept. None stands for the end of the file.
        kept = [
            token
            for before, token in zip([None, *tokens], tokens, strict=False)
            if _word(token) not in (",", ";") and not (token.text == "->" and before and before.text == "{")
        ]
        spans = [token.span for token in kept]
        self.above: dict[Span | None, list[Token]] = {}
        self.beside: dict[Span, Comment] = {}
        for comment in file.comments:
            position = bisect(spans, comment.span)
            following = spans[position] if position < len(spans) else None
            if position and spans[position - 1].line == comment.span.line:
                self.beside[spans[position - 1]] = Comment(comment.text.rstrip(), own_line=False)
            else:
                self.above.setdefault(following, []).append(comment)

    def blank_before(self, token: Token) -> list[Doc]:
        return [Blank()] if token.starts_line and token.span.line - 1 not in self.occupied else []

    def comments_above(self, span: Span | None) -> list[Doc]:
        docs: list[Doc] = []
        for comment in self.above.pop(span, ()):
            docs += [*self.blank_before(comment), Comment(comment.text.rstrip(), own_line=True)]
        return docs

    def token(self, token: Token) -> list[Doc]:
        beside = self.beside.get(token.span)
        return [*self.comments_above(token.span), token.text, *([beside] if beside else [])]

    def paragraphs(self, parts: list[list[_Item]], lay: Callable[[list[_Item]], list[Doc]]) -> list[list[Doc]]:
        """Parts that keep the empty lines between them."""
        laid = []
        for part in parts:
            first = _first(part[0])
            laid.append([*self.comments_above(first.span), *self.blank_before(first), *lay(part)])
        if laid and isinstance(laid[0][0], Blank):
            del laid[0][0]
        return laid

    def chain(self, items: list[_Item], indent: int = INDENT) -> list[Doc]:
        arrows = [position for position, item in enumerate(items) if _word(item) == "->"]
        phases = _joined([self.phase(part) for part in _cut(items, arrows)], Gap())
        return grouped(phases, indent=indent, must_break=len(arrows) > _MOST_ARROWS_ON_A_LINE) if arrows else phases

    def phase(self, items: list[_Item]) -> list[Doc]:
        """A heading and, if it has one, its body in braces."""
        body = items[-1]
        if not isinstance(body, _Bracket) or body.opener.type != "LBRACE":
            return self.listing(items)
        words = {_word(item) for item in items}
        heading = [*self.listing(items[:-1]), " "]
        if words & {"map", "window", "assert", "warn"}:
            steps = self.paragraphs(_between(body.items, ";"), self.listing)
            return heading + self.bracket(body, _joined(steps, Gap()), must_break=len(steps) > 1)
        if words & {"chain", "repeat"} and body.items:
            return heading + self.bracket(body, self.chain(body.items[_word(body.items[0]) == "->" :], indent=0))
        return heading + self.entries(body)

    def listing(self, items: list[_Item]) -> list[Doc]:
        """Items that may hold commas outside any bracket."""
        if items and (points := next(_break_points(items))):
            return grouped(_joined([self.listing(part) for part in _cut(items, points)], Gap()))
        parts = _between(items, ",")
        if len(parts) == 2 and _word(items[0]) == "explode":
            # The position stays beside the item's name.
            return [doc for part in _with_commas([self.value(part) for part in parts]) for doc in (" ", *part)][1:]
        # What follows a trailing comma belongs with what is before it.
        for position in range(len(parts) - 1, 0, -1):
            if _word(parts[position][0]) in ("else", "order", "limit", "from", "where", "asof", "delete"):
                parts[position - 1] += parts.pop(position)
        laid = _with_commas([self.value(part) for part in parts])
        if _word(items[0]) == "import":
            # An option that started a line would be read as a statement.
            for position in range(len(parts) - 1, 0, -1):
                if "=" in map(_word, parts[position][1:2]):
                    laid[position - 1] += [" ", *laid.pop(position)]
        if len(laid) < 2:
            return laid[0]
        return grouped(_joined(laid, Gap()) if _word(items[0]) == "set" else _filled(laid))

    def entries(self, bracket: _Bracket) -> list[Doc]:
        parts = _between(bracket.items, ",", ";")
        if bracket.opener.type == "RECORD_BRACE":
            # No type follows these colons.
            parts = [[name, _first(colon)._replace(type="ENTRY_COLON"), *value] for name, colon, *value in parts]
        if _word(bracket) == "{":
            laid = self.paragraphs(parts, self.value)
        else:
            if len(parts) > 1 and _word(parts[1][0]) == "order":
                parts[0] += parts.pop(1)
            laid = [self.value(part, indent=0) for part in parts]
        are_literals = _word(bracket) == "[" and all(len(part) <= 2 and _word(part[0]) != "{" for part in parts)
        laid = _with_commas(laid)
        inside = _filled(laid) if laid and are_literals else _joined(laid, Gap())
        return self.bracket(bracket, inside, comma=len(laid) > 1)

    def bracket(
        self, bracket: _Bracket, inside: list[Doc], *, comma: bool = False, must_break: bool = False
    ) -> list[Doc]:
        padding = " " if _word(bracket) == "{" and inside else ""
        opener, last_words = self.token(bracket.opener), self.comments_above(bracket.closer.span)
        if not inside and not last_words and not isinstance(opener[-1], Comment):
            return opener + self.token(bracket.closer)
        ending: list[Doc] = [Gap("", "," * comma), *last_words] if last_words else []
        ending.append(Gap(padding, "," * (comma and not last_words), closes=True))
        return grouped([*opener, Gap(padding), *inside, *ending, *self.token(bracket.closer)], must_break=must_break)

    def value(self, items: list[_Item], indent: int = INDENT) -> list[Doc]:
        for points in _break_points(items):
            if points:
                return grouped(_joined([self.value(part) for part in _cut(items, points)], Gap()), indent=indent)
        sums = [at + 1 for at in range(1, len(items)) if _word(items[at]) in ("+", "-") and _ends_value(items[at - 1])]
        terms = [self.run(part) for part in _cut(items, sums)]
        return grouped(_filled(terms), indent=indent) if sums else terms[0]

    def run(self, items: list[_Item]) -> list[Doc]:
        """Items that stay on one line, but for what is inside their brackets."""
        docs: list[Doc] = []
        in_type, attaches = False, True
        for position, item in enumerate(items):
            word, before = _word(item), items[position - 1] if position else None
            after_value = before is not None and _ends_value(before)
            in_type = _first(item).type == "COLON" or (in_type and word != "=")
            is_tight = word in (":", ".") or (word in ("(", "[") and after_value) or (in_type and word in OPERATORS)
            if not attaches and not is_tight:
                docs.append(" ")
            docs += self.entries(item) if isinstance(item, _Bracket) else self.token(item)
            attaches = word == "." or (word == "-" and not after_value) or (in_type and word == "<")
        return docs


def _meaning(node: Any) -> Any:
    """The syntax tree without its spans."""
    if isinstance(node, tuple):
        return type(node), [_meaning(part) for part in node if not isinstance(part, Span)]
    return node


def _essence(file: File) -> Any:
    return _meaning(file.statements), [comment.text.rstrip() for comment in file.comments], file.errors


def format_source(text: str, file: str) -> str:
    """Raises CompileError if the text has syntax errors."""
    parsed = parse(text, file)
    if parsed.errors:
        raise CompileError(list(parsed.errors), {file: normalized(text)})
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    formatter = _Formatter(parsed)
    statements = formatter.paragraphs([_nested(tokens[:-1]) for tokens in parsed.tokens], formatter.chain)
    formatted = laid_out([*_joined(statements, Gap()), Gap(), *formatter.comments_above(None)])
    # People run this over files that they have not committed, so the result is checked.
    if formatted != text and _essence(parse(formatted, file)) != _essence(parsed):
        message = "the usual layout would change what this file means, so it was left as it is"
        raise CompileError(
            [Diagnostic(Span(file, 1, 1, 1, 1), message, "put names that are keywords in backticks")], {}
        )
    return formatted
