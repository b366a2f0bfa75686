"""The `# noqa` comments of a file: the findings that they accept, and the parts of them that accept none."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from foldc.source import Diagnostic, Edit, Span
from foldc.syntax.suggestions import quoted
from foldc.syntax.tokens import tokenize
from foldc.tools.lint.rule import Rule, Subject, rule
from foldc.tools.lint.rules import budgets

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
        if self.selectors is None:
            return rule is not unused_noqa
        return any(_names(selector, [rule]) for selector in self.selectors)


def _names(selector: str, rules: Iterable[Rule]) -> bool:
    """Whether it names one of them. The start of a code is not enough, since it may be a word of the explanation."""
    return any(selector in ("ALL", each.name) or selector.upper() == each.code for each in rules)


def noqas_in(subject: Subject, file: str) -> dict[int, Noqa]:
    """By line."""
    found, text, names = {}, subject.checked.texts[file], {each.name for each in subject.rules}
    for comment in tokenize(text, file)[1] if _NOQA.search(text) else ():
        if not (mark := _NOQA.search(comment.text)):
            continue
        words = re.findall(r"[\w-]+", mark["codes"] or "")
        selectors = words[:1] + [word for word in words[1:] if _CODE.fullmatch(word) or word in names]
        span = replace(comment.span, column=comment.span.column + mark.start())
        is_plain = selectors == words and not comment.text[mark.end() :].strip()
        found[span.line] = Noqa(span, None if mark["codes"] is None else selectors, is_plain)
    return found


def _needed_for(subject: Subject, noqa: Noqa) -> Iterator[Rule]:
    """The rules that it accepts and that have a finding on its line, or may have one."""
    # Another command line may set the limit that it is there for.
    limits = {budgets.too_many_jobs: subject.max_jobs, budgets.too_many_shuffles: subject.max_shuffles}
    for accepted in filter(noqa.accepts, subject.rules):
        lines = {(each.span.file, each.span.line) for each in subject.found_by(accepted)}
        if (noqa.span.file, noqa.span.line) in lines or (noqa.selectors and limits.get(accepted, 0) is None):
            yield accepted


def _unused_part(subject: Subject, noqa: Noqa) -> Diagnostic | None:
    span, selectors, needed = noqa.span, noqa.selectors or [], list(_needed_for(subject, noqa))
    used = [each for each in selectors if _names(each, needed)]
    unused = [each for each in selectors if each not in used]
    if needed and not unused:
        return None
    if unknown := [each for each in unused if not _names(each, subject.rules)]:
        return Diagnostic(span, f"no rule {quoted(unknown)}", "write a whole code or name")
    before = subject.text_of(replace(span, column=1, end_column=span.column))
    with_spaces = replace(span, column=len(before.rstrip()) + 1)
    edit = Edit(span, f"# noqa: {', '.join(used)}") if used else Edit(with_spaces, "")
    message = f"this line has no finding of {quoted(unused)}" if unused else "this `noqa` accepts no finding"
    hint = f"remove {quoted(unused)}" if used else "remove the `noqa`"
    return Diagnostic(span, message, hint, (edit,) if noqa.is_plain else ())


@rule("U007")
def unused_noqa(subject: Subject) -> Iterator[Diagnostic]:
    """A `# noqa` accepts no finding.

    It would hide the next real one on its line. The rules that it names are tried even if they are ignored. Not
    reported: a limit that is not set, and a library or a file with a `stage` param, whose findings depend on its use.

    ```fold
    read csv("orders.csv") { amount: int } -> map { filter amount > 100 } -> print  # noqa: W001
    ```
    """
    for noqa in () if subject.offers_stages else noqas_in(subject, str(subject.plan.file)).values():
        if not noqa.accepts(unused_noqa) and (finding := _unused_part(subject, noqa)):
            yield finding
