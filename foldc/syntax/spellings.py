"""Finds where a name is spelled within a span, so that an edit can replace just that."""

import re
from typing import NamedTuple

from foldc.model.path_templates import TEMPLATE_TOKEN
from foldc.source import Edit, Span
from foldc.syntax.tokens import tokenize
from foldc.syntax.tree import Token

_GROUP_NAME = re.compile(r"\(\?P?<(\w+)>")
_CONTENTS = re.compile(r"^r?.(.*).$")
# These read as something else at the start of an expression.
_RESERVED = ("true", "false", "null", "if", "not", "exists")


class Spelling(NamedTuple):
    span: Span
    is_in_string: bool = False

    def replaced_by(self, written: str) -> Edit:
        return Edit(self.span, without_backticks(written) if self.is_in_string else written)


def in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def without_backticks(written: str) -> str:
    return written[1:-1].replace("``", "`") if written[:1] == written[-1:] == "`" else written


def as_written(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else in_backticks(name)


def column_as_written(name: str) -> str:
    return in_backticks(name) if name in _RESERVED else as_written(name)


def _in_string(token: Token, name: str) -> list[Spelling]:
    """As a template's param, a pattern's group, or the whole string."""
    file, line, start = token.span.file, token.span.line, token.span.column
    matches = (match for pattern in (TEMPLATE_TOKEN, _GROUP_NAME, _CONTENTS) for match in pattern.finditer(token.text))
    spans = (Span(file, line, start + each.start(1), line, start + each.end(1)) for each in matches if each[1] == name)
    return [Spelling(span, is_in_string=True) for span in spans]


def spellings(name: str, span: Span, text: str) -> list[Spelling]:
    """`text` is that of the span."""
    found = []
    for token in tokenize("\n" * (span.line - 1) + " " * (span.column - 1) + text, span.file)[0]:
        if token.type == "STRING":
            found += _in_string(token, name)
        elif token.text in (name, in_backticks(name)):
            found.append(Spelling(token.span))
    return found
