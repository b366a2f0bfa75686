"""The `# noqa` comments of a file: the findings that they accept, and the parts of them that accept none."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from foldc.source import Diagnostic, Edit, Span
from foldc.syntax.suggestions import quoted
from foldc.syntax.tokens import tokenize
from foldc.tools.lint.config import is_named
from foldc.tools.lint.rule import Rule
from foldc.tools.lint.rules import RULES

_NOQA = re.compile(r"#\s*noqa\b(?:\s*:\s*(?P<codes>[\w-]*(?:[\s,]+[\w-]+)*))?", re.IGNORECASE)
_CODE = re.compile("[A-Za-z][0-9]+")


class Noqa(NamedTuple):
    # From its `#` to the end of the comment.
    span: Span
    # The codes and names of rules, without any words of explanation. None for a bare one.
    selectors: list[str] | None
    # Whether it holds nothing else, so that it can be rewritten.
    is_plain: bool

    def accepts(self, rule: Rule) -> bool:
        return self.selectors is None or any(_names(selector, rule) for selector in self.selectors)

    def unused_parts(self, needed: Collection[Rule], line: str) -> Iterator[Diagnostic]:
        """`needed` are the rules that have a finding on its line, or may have one."""
        used = [each for each in self.selectors or () if any(_names(each, rule) for rule in needed)]
        unused = [each for each in self.selectors or () if each not in used]
        if not unused and any(map(self.accepts, needed)):
            return
        if unknown := [each for each in unused if not any(_names(each, rule) for rule in RULES)]:
            yield Diagnostic(self.span, f"no rule {quoted(unknown)}", "write a whole code or name")
            return
        with_spaces = replace(self.span, column=len(line[: self.span.column - 1].rstrip()) + 1)
        edit = Edit(self.span, f"# noqa: {', '.join(used)}") if used else Edit(with_spaces, "")
        message = f"this line has no finding of {quoted(unused)}" if unused else "this `noqa` accepts no finding"
        hint = f"remove {quoted(unused)}" if used else "remove the `noqa`"
        yield Diagnostic(self.span, message, hint, (edit,) if self.is_plain else ())


def _names(selector: str, rule: Rule) -> bool:
    """The start of a code is not enough here, since it may be a word of the explanation."""
    return is_named(rule, selector) and (len(selector) >= len(rule.code) or selector == "ALL")


def noqas_in(text: str, file: str) -> dict[int, Noqa]:
    """By line."""
    found = {}
    for comment in tokenize(text, file)[1] if _NOQA.search(text) else ():
        if not (mark := _NOQA.search(comment.text)):
            continue
        words = re.findall(r"[\w-]+", mark["codes"] or "")
        selectors = words[:1] + [
            word for word in words[1:] if _CODE.fullmatch(word) or any(word == rule.name for rule in RULES)
        ]
        span = replace(comment.span, column=comment.span.column + mark.start())
        is_plain = selectors == words and not comment.text[mark.end() :].strip()
        found[span.line] = Noqa(span, None if mark["codes"] is None else selectors, is_plain)
    return found
