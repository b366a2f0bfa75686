"""Formats of dates and times that have the wrong directives."""

import re
from collections.abc import Iterator
from functools import partial

from foldc.check.state import WrittenCall
from foldc.model.types import DATE
from foldc.plan.expressions import Literal
from foldc.source import Diagnostic, Edit
from foldc.syntax import tree
from foldc.syntax.suggestions import quoted
from foldc.tools.lint.rule import Subject, rule

_DIRECTIVE = re.compile("%[^%]|%%")
_OF_HOURS, _OF_MONTHS, _BESIDE_MONTHS = {"%H", "%I"}, {"%m", "%b", "%B"}, {"%Y", "%y", "%d"}
_OF_TIMES = {*_OF_HOURS, "%p", "%M", "%S", "%f"}
# Parts of the patterns that Java and SQL have.
_FOREIGN = re.compile("yy|mm|dd|hh", re.IGNORECASE)


def _corrected(format: str) -> str:
    """The format with `%M` and `%m` swapped wherever their neighbours show that the other is meant."""
    found = list(_DIRECTIVE.finditer(format))
    directives = ["", *(each[0] for each in found), ""]
    minutes, months, has_month = [], [], False
    for each, before, after in zip(found, directives, directives[2:], strict=False):
        is_after_hour = before in _OF_HOURS and (format[each.start() - 1] == ":" or after not in _BESIDE_MONTHS)
        is_minute = is_after_hour or after == "%S"
        if each[0] == "%m" and is_minute:
            minutes.append(each)
        elif each[0] == "%M" and not is_minute and not _BESIDE_MONTHS.isdisjoint((before, after)):
            months.append(each)
        else:
            has_month |= each[0] in _OF_MONTHS
    for each in minutes if has_month else minutes + months:
        format = format[: each.start()] + each[0].swapcase() + format[each.end() :]
    return format


def _mistakes(
    subject: Subject, written: tree.Expression, format: str, *, of_date: bool = False
) -> Iterator[Diagnostic]:
    """`of_date` says that a date is being formatted. Reading one may well drop a time."""
    span, directives = written.span, _DIRECTIVE.findall(format)
    if (corrected := _corrected(format)) != format:
        # Between spaces, it may be MySQL's `%M`, which is the month's name.
        is_sure = isinstance(written, tree.String) and not re.search(r"%d,? %M|%M,? %[dYy]", format)
        fix = (Edit(span, _corrected(subject.text_of(span))),) if is_sure else ()
        yield Diagnostic(span, "`%m` is the month, and `%M` the minute", f'write "{corrected}"', fix)
    elif of_date and (of_times := [each for each in directives if each in _OF_TIMES]):
        hint = "format a timestamp; for midnight, write `timestamp(...)` around the date"
        yield Diagnostic(span, f"a date has no time of day for {quoted(of_times)}", hint)
    elif "%I" in directives and "%M" in directives and "%p" not in directives:
        yield Diagnostic(span, "`%I` gives morning and evening the same hours", "write `%H`, or add `%p`")
    elif not directives and _FOREIGN.search(format):
        yield Diagnostic(span, "this format has no directive", 'write them with `%`, as in "%Y-%m-%d %H:%M:%S"')


def _in_call(subject: Subject, written: WrittenCall) -> Iterator[Diagnostic]:
    match written.call.arguments:
        case (value, Literal(str(format))):
            yield from _mistakes(subject, written.operands[1], format, of_date=value.type == DATE)


@rule("W010")
def wrong_time_format(subject: Subject) -> Iterator[Diagnostic]:
    """A format of a date or time has the wrong directives.

    It has minutes (`%M`) where the month (`%m`) belongs or the reverse, a time of day for a date, `%I` without `%p`, or
    a pattern such as `yyyy-MM-dd`. The `date_format` and `timestamp_format` of a `read` count too.

    ```fold
    read csv("orders.csv") { day: date } -> map { set day = format_time(day, "%Y-%M-%d") } -> print
    ```
    """
    functions = ("format_time", "date", "timestamp", "try_date", "try_timestamp")
    yield from subject.in_calls(functions, partial(_in_call, subject))
    for read in subject.written(tree.Read):
        for _, name, value in read.arguments:
            if name and name.text in ("date_format", "timestamp_format") and isinstance(value, tree.String):
                yield from _mistakes(subject, value, value.value)
