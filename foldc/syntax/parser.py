"""Parses a file one statement at a time, so that all of its syntax errors are found in one go."""

from itertools import islice
from typing import Any, cast

import lark

from foldc.source import Diagnostic
from foldc.syntax.context import LOOKAHEAD, breaks_line, is_keyword, opens_record, stands_apart, starts_statement
from foldc.syntax.errors import ParseError, too_deep
from foldc.syntax.grammar import grammar, terminal_names
from foldc.syntax.limits import MAX_ERRORS, MAX_NESTING, MAX_PHASES, MAX_SOURCE_BYTES, MAX_TOKENS
from foldc.syntax.mistakes import unexpected
from foldc.syntax.sources import too_large
from foldc.syntax.tokens import CLOSERS, END, OPENERS, WORD, just_after, normalized, token_texts, tokenize
from foldc.syntax.tree import File, Statement, Token

# What nests to the right, such as `not not ...`, is refused on the way down. No level takes more than five entries.
_DEEPEST_STACK = 8 * MAX_NESTING


class StatementParser:
    def __init__(self, tokens: list[Token], position: int) -> None:
        self.tokens = tokens
        self.position = position
        self.taken: list[Token] = []
        self.open: list[Token] = []
        self.parser: Any = grammar().parse_interactive("")

    def parse(self) -> Statement:
        while not self.taken or self.open or self.taken[-1].type != "BREAK":
            self.advance()
        return cast(Statement, self.parser.feed_eof())

    def ahead(self) -> list[Token]:
        return self.tokens[self.position : self.position + LOOKAHEAD]

    def advance(self) -> None:
        token = self.tokens[self.position]
        if token.type == END:
            self.feed(token if self.open else token._replace(type="BREAK"))
            return
        if token.starts_line and self.at_break():
            self.feed(Token("BREAK", "", just_after(self.taken[-1].span), False))
            return
        if token.type == WORD:
            is_reserved = token.text in terminal_names() and is_keyword(self.ahead(), self.parser.choices())
            token = Token(terminal_names()[token.text] if is_reserved else "NAME", *token[1:])
        elif token.text == "{" and opens_record(self.ahead(), self.parser.choices()):
            token = token._replace(type="RECORD_BRACE")
        is_spare_break = token.type == "BREAK" and self.taken[-1].type in ("BREAK", "LBRACE")
        if not is_spare_break:
            self.feed(token)
        self.position += 1

    def at_break(self) -> bool:
        if not self.taken or (self.open and self.open[-1].text != "{"):
            return False
        return breaks_line(self.taken, self.ahead(), self.parser.choices(), in_braces=bool(self.open))

    def feed(self, token: Token) -> None:
        try:
            self.parser.feed_token(token)
        except lark.UnexpectedToken:
            raise unexpected(token, self.taken, self.accepted(), self.open[-1] if self.open else None) from None
        self.taken.append(token)
        if token.text in OPENERS:
            self.open.append(token)
        elif token.text in CLOSERS:
            self.open.pop()
        if len(self.open) > MAX_NESTING or len(self.parser.parser_state.state_stack) > _DEEPEST_STACK:
            raise too_deep(token.span)

    def accepted(self) -> set[str]:
        """What could have come next. The parser that failed has already reduced past some of it."""
        again: Any = grammar().parse_interactive("")
        for token in self.taken:
            again.feed_token(token)
        return set(again.accepts())


def _next_statement(tokens: list[Token], start: int, failed: int) -> int:
    """Where to go on after the statement at `start` has failed at the token `failed`."""
    depth = 0
    for position in range(start, len(tokens)):
        token = tokens[position]
        if token.type == END:
            break
        if token.starts_line and position > start and position >= failed - 1:
            before, is_level = tokens[position - 1], token.span.column <= tokens[start].span.column
            if starts_statement(tokens[position : position + LOOKAHEAD]):
                # The brackets may be what is wrong, so a line at the margin counts whatever they say.
                if token.span.column == 1 or (depth <= 0 and (is_level or before.text != ",")):
                    break
            elif depth <= 0 and is_level and position > failed and stands_apart(before, token):
                break
        depth += (token.text in OPENERS) - (token.text in CLOSERS)
    return position


def _excess(text: str) -> str | None:
    """The limit on size that the text is past, found without the cost of parsing it."""
    if len(text.encode(errors="replace")) > MAX_SOURCE_BYTES:
        return f"{MAX_SOURCE_BYTES:,} bytes"
    if len(text) > 2 * MAX_PHASES:
        texts = list(islice(token_texts(text), MAX_TOKENS + 1))
        if len(texts) > MAX_TOKENS:
            return f"{MAX_TOKENS:,} tokens"
        if texts.count("->") > MAX_PHASES:
            return f"{MAX_PHASES:,} phases"
    return None


def parse(text: str, file: str) -> File:
    """Never raises: a statement with an error is left out, and the error is in `errors`."""
    text = normalized(text)
    if excess := _excess(text):
        return File((), (too_large(file, excess),), frozenset(), (), ())
    tokens, comments = tokenize(text, file)
    tokens += [tokens[-1]] * LOOKAHEAD
    statements: list[Statement] = []
    taken: list[tuple[Token, ...]] = []
    errors: list[Diagnostic] = []
    unparsed: set[str] = set()
    position = 0
    while tokens[position].type != END and len(errors) < MAX_ERRORS:
        if tokens[position].type == "BREAK":
            position += 1
            continue
        parser = StatementParser(tokens, position)
        try:
            statements.append(parser.parse())
            taken.append(tuple(parser.taken))
            position = parser.position
        except ParseError as error:
            errors.append(error.diagnostic)
            start, position = position, _next_statement(tokens, position, parser.position)
            unparsed.update(token.text.strip("`") for token in tokens[start:position] if token.type in (WORD, "NAME"))
    return File(tuple(statements), tuple(errors), frozenset(unparsed), tuple(taken), tuple(comments))
