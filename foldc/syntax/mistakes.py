"""Syntax errors' messages and hints, for when the parser meets a token that it cannot take."""

from collections.abc import Sequence

from foldc.hints import Replacement, did_you_mean
from foldc.source import Edit
from foldc.syntax.context import ASSERTION_WORDS, OPERATORS, PHASE_WORDS, SET_WORDS, STATEMENT_WORDS, STEP_WORDS
from foldc.syntax.errors import ParseError
from foldc.syntax.foreign import CONVERSION, function_hint, keyword_hint, phase_hint, special_call_hint
from foldc.syntax.grammar import terminal_names
from foldc.syntax.suggestions import listed, quoted
from foldc.syntax.tokens import CLOSERS, END, OPENERS, STRAY
from foldc.syntax.tree import Token

_RESPELLED = {"&&": "and", "!": "not", "<>": "!=", "===": "==", "|>": "->", "=>": "->"}
_FOREIGN = _RESPELLED | {
    "&": "and", "|": "->", "^": "pow(a, b)", "?": "if c then a else b", "~": "matches(text, regex)",
    "“": '"', "”": '"', "‘": "'", "’": "'",
}  # fmt: skip
_MISPLACED = {
    "all": "`union` keeps all rows, so write `union DATASET`",
    "distinct": "for distinct rows, write `reduce by COLUMN, COLUMN { }`",
    "not": "put `not` and its value in parentheses",
    "exists": "`exists` takes a filter of its own: `filter exists DATASET on KEY`",
}
_FORMS = {
    word: f"the form is `{form}`"
    for word, form in {
        "param": "param NAME: TYPE = DEFAULT",
        "import": 'import NAME from "FILE"',
        "from": 'import NAME from "FILE"',
        "read": 'read csv("PATH") { COLUMN: TYPE, ... }',
        "write": 'write csv("PATH") bin by COLUMN order by COLUMN limit N',
        "print": "print order by COLUMN limit N",
        "nulls": "order by VALUE desc nulls first",
        "offset": "order by VALUE limit N offset N",
        "merge": "merge on KEY, ... delete when CONDITION",
        "type": "type NAME = { COLUMN: TYPE, ... }",
        "fn": "fn NAME(PARAMETER: TYPE) = VALUE",
        "assert": "assert { CONDITION; unique COLUMN; exists DATASET on KEY }",
        "warn": "warn { CONDITION; unique COLUMN; exists DATASET on KEY }",
        "asof": "join DATASET on KEY asof MINE >= THEIRS else null",
        "over": "sum(VALUE) over N rows`, or `sum(VALUE) over N before N after",
        "chain": "chain NAME(PARAMETER: TYPE) { PHASE -> PHASE }",
        "map": "map { STEP; STEP }",
        "reduce": "reduce by KEY { NAME = AGGREGATE, ... }",
        "window": "window by KEY order by COLUMN { STEP; STEP }",
        "join": "join DATASET on KEY, MINE = THEIRS else drop",
        "union": "union DATASET",
        "intersect": "intersect DATASET",
        "except": "except DATASET",
        "rollup": "reduce by KEY, rollup(KEY, NAME = VALUE) { ... }",
        "cube": "reduce by KEY, cube(KEY, NAME = VALUE) { ... }",
        "distinct": "sum(distinct VALUE)`, or `A is distinct from B",
        "repeat": "repeat N [until stable] { PHASE -> PHASE }",
        "filter": "filter CONDITION and CONDITION",
        "exists": "filter exists DATASET on KEY",
        "set": "set NAME = VALUE, NAME = VALUE",
        "select": "select COLUMN, COLUMN",
        "drop": "drop COLUMN, COLUMN",
        "rename": "rename NEW = OLD",
        "lookup": "lookup DATASET on KEY, MINE = THEIRS else drop",
        "parse": "parse COLUMN with r'REGEX' else drop",
        "explode": "explode NAME = LIST",
        "for": "[VALUE for NAME in LIST if CONDITION]",
        "rows": "rows [{ COLUMN: VALUE, ... }, ...]",
        "take": "take N",
    }.items()
}
_OPERATOR_WORDS = OPERATORS | {"and", "or", "not", "in", "is", "between", ".", "["}
_VALUE_WORDS = {"(", "[", "-", "not", "if", "true", "false", "null", "exists"}
_KINDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a string", "BREAK": "the end of the line"}


def _describe_expected(accepted: set[str], words: set[str]) -> str:
    kinds = [description for kind, description in _KINDS.items() if kind in accepted]
    groups = []
    if {"NAME", "NUMBER"} <= accepted:
        groups, words, kinds = ["a value"], words - _VALUE_WORDS - {"order", "unique", "distinct"}, kinds[3:]
    elif "+" in words or ("and" in words and "or" in words):
        groups, words = ["an operator"], words - _OPERATOR_WORDS - {"(", "for", "over", "where"}
    elif "filter" in words:
        return "a step"
    elif "reduce" in words:
        return "a phase or a stage"
    elif "param" in words:
        return "a statement"
    return listed([*groups, *(f"`{word}`" for word in sorted(words)), *kinds], "or")


def _describe(token: Token) -> str:
    if token.type == END:
        return "the end of the file"
    if not token.text:
        return "the end of the line"
    return "a string" if token.type == "STRING" else f"`{token.text.strip('`')[:40]}`"


def _stray(token: Token) -> ParseError:
    text = token.text
    if text[0] == "`":
        return ParseError(token.span, "this name is empty or has no closing backtick")
    if text[0] in "r\"'":
        return ParseError(token.span, "this string has no closing quote", r"write `\n` for a line break")
    shown = f"`{text}`" if text.isprintable() else f"character U+{ord(text):04X}"
    hint = f"write `{_FOREIGN[text]}`" if text in _FOREIGN else "a name in backticks may hold any character"
    if text == "||":
        hint = "join texts with `concat(a, b)`, and conditions with `or`"
    fix = (Edit(token.span, _RESPELLED[text]),) if text in _RESPELLED else ()
    return ParseError(token.span, f"unexpected {shown}", hint, fix)


def _needs_arrow(word: str) -> str:
    return Replacement.of(word, f"-> {word}", "put `->` before each phase")


def _misread_word(taken: Sequence[Token]) -> str | None:
    """A hint for when the word before was taken for a name, but was meant as a keyword."""
    last = taken[-1]
    if last.type != "NAME":
        return None
    if len(taken) == 1:
        if last.text in PHASE_WORDS:
            return _needs_arrow(last.text)
        if last.text.lower() in STEP_WORDS:
            return f"a step goes inside a phase: `-> map {{ {last.text.lower()} ... }}`"
        return _FORMS.get(last.text) or keyword_hint(last.text) or did_you_mean(last.text, STATEMENT_WORDS)
    if taken[-2].text == "->":
        if last.text in STEP_WORDS:
            return f"a step goes inside a phase: `-> map {{ {last.text} ... }}`"
        if last.text in ("order", "bin", "merge", "limit", "offset"):
            return f"`{last.text}` follows an output, with no `->` before it"
        return phase_hint(last.text) or did_you_mean(last.text, PHASE_WORDS | ASSERTION_WORDS | SET_WORDS)
    if (taken[-2].text, last.text) == ("repeat", "until"):
        return "give the most rounds that it may take: `repeat 100 until stable { ... }`"
    if last.starts_line and last.text in STEP_WORDS:
        return "the line before this one is unfinished"
    return _MISPLACED.get(last.text) or keyword_hint(last.text)


def _in_keys(taken: Sequence[Token]) -> bool:
    return next((each.text for each in reversed(taken) if each.type != "NAME" and each.text not in ",="), "") == "on"


def _foreign_syntax(token: Token, taken: Sequence[Token], words: set[str], opener: Token | None) -> str | None:
    """A hint for what would be right in another language."""
    text, last = token.text, taken[-1].text if taken else ""
    if text == "=" and "==" in words:
        is_named = opener and opener.text == "(" and len(taken) > 2 and taken[-2].text == ","
        advice = "write `==` to compare"
        return f"{advice}; a function's arguments have no names" if is_named else Replacement.of(text, "==", advice)
    if text in OPERATORS and "=" in words and _in_keys(taken):
        if text == "==":
            return Replacement.of(text, "=", "a key is written `MINE = THEIRS`")
        return "keys are equal; other conditions go after `where`"
    if text == "==" and "=" in words:
        return Replacement.of(text, "=", "write `=` to give a name")
    if text == "{" and "null" in words and last not in ("repeat", "by", ","):
        return "a record is written `{ NAME: VALUE, ... }`"
    if text == "for" and "]" in words and any(each.type == "FOR" for each in taken):
        return "a comprehension has one `for`; put one inside another, or `explode` twice"
    if text == "*" and last in ("(", "*"):
        if last == "*":
            return "write `pow(a, b)` for a power"
        advice = "write `count()` to count rows"
        return Replacement.of(text, "", advice) if taken[-2].text == "count" else advice
    if text in ("//", "/", "-") and not taken:
        return "comments start with `#`"
    if text in OPERATORS and token.starts_line:
        return "to continue a line, put the operator at the end of the line before"
    if text in ("<", "<=", ">", ">=", "==", "!=") and "and" in words:
        return "join two comparisons with `and`, or use `between`"
    if text == "," and opener and opener.text == "(" and taken[taken.index(opener) - 1].text == "in":
        return "a list goes in square brackets: `in [a, b]`"
    if text.lower() == "filter" and "where" in words and last == ")":
        return "an aggregate's condition is written `sum(x) where CONDITION`"
    if text == "over" and any(each.type == "WHERE" for each in taken):
        return "`over` goes first: `sum(x) over N rows where CONDITION`"
    if text in STEP_WORDS and opener and opener.text == "{" and not token.starts_line:
        return "steps end at a new line or `;`"
    if text in PHASE_WORDS and "->" in words:
        return _needs_arrow(text)
    if text == "if" and "+" in words:
        return "write `if c then a else b`"
    if text == "(" and last == "over":
        return "keys and their order go in the phase: `window by KEY order by COLUMN { ... }`"
    if text == "(" and len(taken) > 1 and taken[-2].text == ".":
        # Another name alone would not make a call of it.
        return str(function_hint(last) or "") or f"values have no methods; write `{last}(x)`"
    if text == ":" and "+" in words:
        return "use `substring` or `slice`" if opener and opener.text == "[" else CONVERSION
    if token.type == "STRING" and last.lower() in ("date", "timestamp"):
        return f"write `{last.lower()}({text})`"
    if text.lower() in ("as", "from") and opener and (hint := special_call_hint(taken[taken.index(opener) - 1].text)):
        return hint
    return keyword_hint(text)


def _usual_form(taken: Sequence[Token]) -> str | None:
    """How the innermost construct that is still under way is written."""
    depth = 0
    for token in reversed(taken):
        if token.text in CLOSERS or token.text in OPENERS:
            depth = depth + 1 if token.text in CLOSERS else max(depth - 1, 0)
        elif not depth and token.type != "NAME" and token.text in _FORMS:
            return _FORMS[token.text]
    return None


def _hint(token: Token, taken: Sequence[Token], words: set[str], opener: Token | None) -> str | None:
    text = token.text
    if hint := (_misread_word(taken) if taken else None) or _foreign_syntax(token, taken, words, opener):
        return hint
    if text.isidentifier() and len(text) > 1 and (hint := did_you_mean(text, sorted(words))):
        return hint
    at_margin = token.starts_line and token.span.column == 1
    if opener and text != OPENERS[opener.text] and (token.type == END or text in CLOSERS or at_margin):
        return f"the `{opener.text}` on line {opener.span.line} needs its `{OPENERS[opener.text]}`"
    if text in CLOSERS and not opener:
        return "no bracket is open here"
    if "filter" in words:
        return f"the steps are {quoted(sorted(STEP_WORDS))}"
    if "else" in words and "+" in words and not words & {"then", ")", "}", "->"}:
        return "an `if` needs an `else`, even `else null`"
    if taken and taken[-1].type == token.type == "NAME" and ":" not in words and not token.starts_line:
        return "a comma may be missing, or backticks around a name with spaces"
    return _usual_form(taken)


def unexpected(token: Token, taken: Sequence[Token], accepted: set[str], opener: Token | None) -> ParseError:
    """`taken` are the statement's tokens so far, and `opener` is the innermost bracket that is still open."""
    if token.type == STRAY:
        return _stray(token)
    words = {text for text, terminal in terminal_names().items() if terminal in accepted}
    message = f"expected {_describe_expected(accepted, words)}, found {_describe(token)}"
    hint = _hint(token, taken, words, opener)
    if not isinstance(hint, Replacement):
        return ParseError(token.span, message, hint)
    meant = [each for each in (*taken[-1:], token) if each.text == hint.old]
    return ParseError(token.span, message, str(hint), tuple(Edit(each.span, hint.new) for each in meant[:1]))
