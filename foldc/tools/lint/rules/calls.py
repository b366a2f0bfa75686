"""Calls whose arguments are well typed, but cannot be what was meant."""

import re
from collections.abc import Iterator

from foldc.check.state import WrittenCall
from foldc.functions.catalog import BUILTINS
from foldc.functions.regex_syntax import parse_regex
from foldc.model.errors import JobError
from foldc.model.types import BOOL, TEXT
from foldc.plan.calls import evaluate
from foldc.plan.dataflow import steps_of
from foldc.plan.expressions import And, Call, Expression, If, Literal, Or, Ref, arguments_of
from foldc.plan.steps import Aggregate
from foldc.source import Diagnostic, Edit
from foldc.syntax import tree
from foldc.tools.lint.rule import Subject, in_every_use, is_spelled_out, rule
from foldc.tools.lint.values import Producer

# The functions that give a bool without testing anything, so that it matters whether that is null.
_BOOL_VALUES = ("try_bool", "bool", "null_if", "index", "field")
_DIVISIONS = ("/", "//", "%", "divide")
# For each function of plain text, the one that takes a regex.
_WITH_REGEX = {
    "split": "split_regex",
    "replace": "replace_regex",
    "find": "extract",
    **dict.fromkeys(("contains", "starts_with", "ends_with"), "matches"),
}
_REGEX_SIGNS = re.compile(
    r"""
    (?<![\\:]) \\[sdwSDW] (?![A-Za-z_0-9])       # A class, and not the start of a folder's name.
    | \\p\{ | \(\?[i:P]
    | \[ [^\]]* (a-z|A-Z|0-9) [^\]]* \]
    | \[\^ [^\]]+ \] [+*] | \[ [^\]\w]+ \] [+*]
    | \w \.[*+]\?? \w
    | ^\^ \w\w | ^\^ .+ \$$
    """,
    re.VERBOSE,
)
# Other functions may well look for these, to undo an escape.
_REGEX_SEPARATORS = re.compile(r"\\[.|t]|\[[^\]\w]{2,}\]")


def _is_condition(producer: Producer) -> bool:
    if isinstance(producer, And | Or):
        # `count(x or null)` does count the true ones.
        return Literal(None, BOOL) not in producer.arguments
    return isinstance(producer, Call) and producer.type == BOOL and producer.function.name not in _BOOL_VALUES


def _counted_conditions(subject: Subject, call: tree.Call, argument: Expression) -> Iterator[Diagnostic]:
    argument = arguments_of(argument)[1] if call.condition and isinstance(argument, If) else argument
    # Any other form may give null on purpose.
    definition = subject.definitions.value_of(argument.column) if isinstance(argument, Ref) else argument
    if definition and _is_condition(definition):
        fix = (Edit(call.function.span, "count_if"),)
        yield Diagnostic(call.span, "`count` counts the rows where this is false too", "write `count_if`", fix)
    elif isinstance(definition, If) and all(
        isinstance(each, Literal) and each.value is not None for each in definition.arguments[1:]
    ):
        yield Diagnostic(call.span, "`count` counts both sides of this `if`", "give `count_if` the condition")


@rule("W008")
def count_of_condition(subject: Subject) -> Iterator[Diagnostic]:
    """`count` is given a condition.

    It counts the values that are not null, false ones included, and likewise both sides of `if ... then 1 else 0`.

    ```fold
    read csv("orders.csv") { amount: int } -> reduce { large = count(amount > 100) } -> print
    ```
    """
    calls = {call.span: call for call in subject.written(tree.Call) if call.function.text == "count"}
    steps = (step for node in subject.plan.nodes for step in steps_of(node)) if calls else ()
    return in_every_use(
        (call.span, _counted_conditions(subject, call, step.argument))
        for step in steps
        if isinstance(step, Aggregate) and step.function == "count" and step.argument
        if (call := calls.get(step.origin.span)) and call.arguments
    )


def _failure(written: WrittenCall) -> Iterator[Diagnostic]:
    call, span = written.call, written.written.span
    if not call.function.can_fail:
        return
    # An argument of a stage or `fn` may have a guard that tests it.
    literals = {
        position: argument.value
        for position, argument in enumerate(call.arguments)
        if isinstance(argument, Literal) and is_spelled_out(written.operands[position])
    }
    if call.function.name in _DIVISIONS and literals.get(1) == 0:
        yield Diagnostic(span, "this divides by zero, which fails the run", "correct the divisor")
        return
    if call.function.name == "bucket":
        literals[0] = ""  # Whether it fails does not depend on the text.
    if len(literals) == len(call.arguments):
        try:
            evaluate(call, [value for _, value in sorted(literals.items())])
        except JobError as error:
            yield Diagnostic(span, f"this fails the run: {error}", "correct it; to refuse some rows, use `assert`")


@rule("W009")
def always_fails(subject: Subject) -> Iterator[Diagnostic]:
    """An operation fails for every row that reaches it.

    It divides by a literal zero, or has literals that it cannot take, as in `sqrt(-1)`, `date("2026-02-30")` and
    `bucket(id, 0)`.

    ```fold
    read csv("orders.csv") { amount: int } -> map { set share = amount / 0 } -> print
    ```
    """
    return subject.in_calls(BUILTINS, _failure)


def _is_regex(text: str, function: str) -> bool:
    if not (_REGEX_SIGNS.search(text) or (function == "split" and _REGEX_SEPARATORS.fullmatch(text))):
        return False
    try:
        parse_regex(text)
    except ValueError:
        return False
    return True


def _regexes(written: WrittenCall) -> Iterator[Diagnostic]:
    name, (text, pattern, *rest) = written.call.function.name, written.call.arguments
    if text.type != TEXT or not isinstance(pattern, Literal) or not _is_regex(pattern.value or "", name):
        return
    assert isinstance(written.written, tree.Call)
    # The others would need an anchor, or give another result. `replace_regex` reads a backslash in its new text.
    is_sure = name in ("split", "replace", "contains") and all(map(is_spelled_out, written.operands[1:]))
    is_sure &= all(isinstance(new, Literal) and new.value is not None and "\\" not in new.value for new in rest)
    fix = (Edit(written.written.function.span, _WITH_REGEX[name]),) if is_sure else ()
    message = f"this looks like a regex, but `{name}` takes it as plain text"
    yield Diagnostic(written.operands[1].span, message, f"use `{_WITH_REGEX[name]}`", fix)


@rule("W011")
def regex_as_text(subject: Subject) -> Iterator[Diagnostic]:
    """A regex is given to a function of plain text.

    `split`, `replace`, `contains`, `starts_with`, `ends_with` and `find` look for just those characters. Only clear
    signs of a regex count, such as `\\s`, `[0-9]` and `a.*b`; a lone `.` or `|` is none.

    ```fold
    read lines("notes.txt") -> map { explode word = split(line, r'\\s+') } -> print
    ```
    """
    return subject.in_calls(_WITH_REGEX, _regexes)
