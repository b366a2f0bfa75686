"""Splits SQL text into statements, parses each, and points at their nodes."""

from __future__ import annotations

import codecs
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlglot import Dialect, ParseError, TokenError, exp
from sqlglot.tokenizer_core import Token, TokenType

from foldc.model.errors import UsageError
from foldc.source import CompileError, Diagnostic, Span
from foldc.tools.importer.refusals import Refusal

_BYTE_ORDER_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_VARIABLE = re.compile(r"\$\{(?:hiveconf:|hivevar:)?([^{}\s]+)\}")
_CLOSING = re.compile(r";[ \t]*(--[^\n]*)?")

# It warns of each statement that it leaves unparsed, which is then refused.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def read_sql(path: Path, dialect: Dialect) -> str:
    """From UTF-8 or UTF-16, with any kind of line end. Those inside quotes stay as they are."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    unmarked = "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else "utf-8-sig"
    encoding = _BYTE_ORDER_MARKS.get(data[:2], unmarked)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        whole = Statement(str(path), data.decode(encoding, "replace"))
        raise whole.error(len(before), 1, "this is neither UTF-8 nor UTF-16", "save the file as UTF-8") from None
    tokens = Statement(str(path), text).tokens(dialect) if "\r" in text else []
    quoted = {index for token in tokens if "\r" in token.text for index in range(token.start, token.end)}
    return re.sub("\r\n?", lambda end: end[0] if end.start() in quoted else "\n", text)


@dataclass(frozen=True)
class Statement:
    file: str
    # With the comments around it, and spaces for what is before it on its first line.
    text: str
    first_line: int = 1
    # Where its first token is in `text`.
    start: int = 0

    @property
    def code(self) -> str:
        return self.text[self.start :]

    @property
    def body(self) -> str:
        """The code without its semicolon."""
        return re.sub(_CLOSING.pattern + r"\Z", "", self.code)

    def error(self, offset: int, length: int, message: str, hint: str | None = None) -> CompileError:
        line = self.first_line + self.text.count("\n", 0, offset)
        column = offset - self.text.rfind("\n", 0, offset)
        diagnostic = Diagnostic(Span(self.file, line, column, line, column + length), message, hint)
        return CompileError([diagnostic], {self.file: "\n" * (self.first_line - 1) + self.text})

    def error_at_start(self, message: str, hint: str | None = None) -> CompileError:
        return self.error(self.start, len(self.code.split(None, 1)[0].rstrip(";")), message, hint)

    def error_for(self, refusal: Refusal) -> CompileError:
        """Only names, literals and calls know their positions, so it is at the nearest of those."""
        node: exp.Expr | None = refusal.node
        while node and node.parent:
            known = [(part.meta["start"], part.meta["end"]) for part in node.walk() if part.meta.get("end")]
            if known and min(known)[1] < len(self.text):
                start, end = min(known)
                return self.error(start, end - start + 1, refusal.message, refusal.hint)
            node = node.parent
        return self.error_at_start(refusal.message, refusal.hint)

    def tokens(self, dialect: Dialect) -> list[Token]:
        tokenizer = dialect.tokenizer()
        try:
            return tokenizer.tokenize(self.text)
        except TokenError:
            end = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
            offset = len(self.text) - len(self.text[end:].lstrip())
            raise self.error(offset, 1, "a quote or comment that starts here never ends, or is malformed") from None

    def with_variables(self, variables: Mapping[str, str], dialect: Dialect) -> Statement:
        """Hive and Spark put each `${name}` into the text before they parse it."""
        code = _VARIABLE.sub(lambda use: variables.get(use[1], use[0]), self.code)
        result = Statement(self.file, self.text[: self.start] + code, self.first_line, self.start)
        for use in _VARIABLE.finditer(result.text):
            if any(token.start <= use.start() <= token.end for token in result.tokens(dialect)):
                hint = f"give it one with --set {use[1]}=VALUE"
                raise result.error(use.start(), len(use[0]), f"the variable `{use[1]}` has no value", hint)
        return result

    def parse(self, dialect: Dialect, name: str) -> tuple[exp.Expr, tuple[str, ...]]:
        """Its tree, and the comments above it and after its end. `name` is the dialect's."""
        tokens = self.tokens(dialect)
        ends = [token for token in tokens if token is tokens[0] or token.token_type == TokenType.SEMICOLON]
        comments = tuple(comment for token in ends for comment in token.comments)
        for token in ends:
            token.comments = []
        hint = f"if the SQL is not written for {name}, choose another --dialect"
        try:
            node, *others = filter(None, dialect.parser().parse(tokens, self.text))
        except ParseError as error:
            raise self._syntax_error(error, tokens, hint) from None
        except (ValueError, IndexError, AttributeError, TypeError):  # As sqlglot fails on some broken statements.
            raise self.error_at_start("this statement cannot be parsed", hint) from None
        if others:
            raise self.error_at_start("this is more than one statement")
        return node, comments

    def _syntax_error(self, error: ParseError, tokens: list[Token], hint: str) -> CompileError:
        details = error.errors[0] if error.errors else {}
        position = (details.get("line"), details.get("col"))
        token = next((token for token in tokens if (token.line, token.col) == position), tokens[-1])
        expected = re.match(r"Expect(?:ing|ed) (.{1,40}?)(?: but got|\.?$)", details.get("description") or "")
        message = f"a syntax error at `{token.text}`" + (f": expected {expected[1]}" if expected else "")
        return self.error(token.start, token.end - token.start + 1, message, hint)


def statements_in(file: str, text: str, dialect: Dialect) -> Iterator[Statement]:
    start, first = 0, None
    tokens = Statement(file, text).tokens(dialect)
    for token in tokens:
        closing = _CLOSING.match(text, token.start) if token.token_type == TokenType.SEMICOLON else None
        first = first or (None if closing else token)
        if first and (closing or token is tokens[-1]):
            end, line_start = closing.end() if closing else len(text), text.rfind("\n", 0, start) + 1
            padded = " " * (start - line_start) + text[start:end]
            yield Statement(file, padded, text.count("\n", 0, start) + 1, first.start - line_start)
            start, first = end, None
        elif closing:
            start = closing.end()
