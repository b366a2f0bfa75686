"""What the grammar leaves to context: whether a word is a keyword, and whether a line goes on.

Each function takes the tokens `ahead`, starting with the one in question, and some take the
terminals that the parser could accept next.
"""

from collections.abc import Container, Sequence

from foldc.syntax.grammar import terminal_names
from foldc.syntax.tokens import END, WORD
from foldc.syntax.tree import Token

LOOKAHEAD = 3
STEP_WORDS = frozenset({"filter", "set", "select", "drop", "rename", "lookup", "parse", "explode", "take"})
PHASE_WORDS = frozenset({"map", "reduce", "window", "join", "union", "repeat", "barrier", "write", "print"})
STATEMENT_WORDS = frozenset({"param", "import", "map", "chain", "read", "type", "fn"})
# These start a phase only before a body, so a stage may have such a name.
ASSERTION_WORDS = frozenset({"assert", "warn"})
# These start a phase only before a dataset's name.
SET_WORDS = frozenset({"intersect", "except"})
OPERATORS = frozenset({"+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">="})

_INFIX_WORDS = frozenset({"and", "or", "in", "is", "between", "then", "else", "asc", "desc"})
_TESTS = (("is", "null"), ("is", "not"), ("is", "distinct"), ("in", "["), ("not", "in"), ("not", "between"))
_CONTINUES_BEFORE = frozenset({"and", "or", "then", "else", "by", "on", "with", "from", "bin", "order", "limit"})
_CONTINUES_BEFORE |= {"offset", "where", "asof", "merge", "delete"}
_CONTINUES_AFTER = OPERATORS | {"->", "=", ":", ",", "{", "and", "or", "not", "in", "is", "between", "if", "then"}
_CONTINUES_AFTER |= {"else", "by", "on", "with", "where", "asof", "when"}


def _is_name(token: Token) -> bool:
    return token.type in (WORD, "NAME")


def _starts_value(token: Token) -> bool:
    if token.type == WORD:
        return token.text not in _INFIX_WORDS
    return token.type in ("NAME", "NUMBER", "STRING") or token.text in ("(", "[", "-")


def is_keyword(ahead: Sequence[Token], accepted: Container[str]) -> bool:
    word, following = ahead[0].text, ahead[1]
    if terminal_names().get(word) not in accepted:
        return False
    if "NAME" not in accepted or (word in PHASE_WORDS and "REDUCE" in accepted):
        return True
    if "NUMBER" in accepted and "AND" in accepted:
        return following.text != "after"  # Just after a frame's `before`, only the next size can be a name.
    match word:
        case "true" | "false" | "null":
            return following.text != "="
        case "not" | "if":
            return _starts_value(following)
        case "limit" | "offset":
            # A column of this name may be followed by the next clause.
            starts_clause = (
                following.text in ("order", "limit", "nulls") and not ahead[2].starts_line and ahead[2].type != "BREAK"
            )
            return _starts_value(following) and not following.starts_line and not starts_clause
        case "else":
            return _is_name(following) and following.text != "else"
        case "exists":
            return _is_name(following) and (ahead[2].text == "on" or following.text not in {*_INFIX_WORDS, "not"})
        case "order" | "bin":
            return following.text == "by"
        case "merge":
            return following.text == "on"
        case "delete":
            return following.text == "when"
        case "from":
            return following.type == "STRING"
        case "rows":
            return following.text == "["
        case "pure":
            return _is_name(following) and ahead[2].type != "STRING"
        case "assert" | "warn":
            return following.text == "{" or (_is_name(following) and not following.starts_line and ahead[2].text == "{")
        case "unique":
            return _is_name(following) and not following.starts_line and following.text not in {*_INFIX_WORDS, "not"}
        case "where" | "asof":
            # After `join NAME` or a comma, it may be the dataset or a key.
            ends_here = following.text in ("on", "where", "asof") or (following.starts_line and starts_step(ahead[1:]))
            return _starts_value(following) and not ends_here
        case "rollup" | "cube":
            return following.text == "("
        case "distinct":
            # Before a bracket or a sign, it is the function or a column.
            is_clause = (following.text, ahead[2].text) in (*_TESTS, ("order", "by"))
            starts_value = following.text == "{" or _starts_value(following)
            return starts_value and following.text not in ("(", "[", "-") and not is_clause
        case "by" | "on" | "before" | "after":
            return True
        case _:
            return (_is_name(following) or following.type == "STRING") and not following.starts_line


def opens_record(ahead: Sequence[Token], accepted: Container[str]) -> bool:
    """Whether a `{` starts a value. After a trailing comma, as in `order by a, {`, it may also start a body."""
    return "RECORD_BRACE" in accepted and ahead[2].text == ":"


def starts_statement(ahead: Sequence[Token]) -> bool:
    first, second = ahead[:2]
    if (first.text, second.text) == ("rows", "[") and first.span.column == 1:
        return True
    if first.text in STATEMENT_WORDS and _is_name(second) and not second.starts_line:
        return second.text not in _INFIX_WORDS
    return first.type == END or (_is_name(first) and second.text in ("=", "->"))


def stands_apart(before: Token, token: Token) -> bool:
    """Whether a line that starts with `token` has nothing to do with the line before."""
    return _is_name(token) and token.text not in _CONTINUES_BEFORE and before.text not in _CONTINUES_AFTER


def starts_step(ahead: Sequence[Token]) -> bool:
    return ahead[0].text in STEP_WORDS and not ahead[1].starts_line and _starts_value(ahead[1])


def _is_used_as_a_name(ahead: Sequence[Token], in_braces: bool) -> bool:
    """Whether a word that could go on with the line before starts a column, a result, a statement or a check."""
    word, following = ahead[0].text, ahead[1].text
    if following in (":", "=", "->") or (
        in_braces and word in ("order", "bin", "limit", "offset") and following != "by"
    ):
        return True
    if word == "where" and not _starts_value(ahead[1]):
        return True
    return in_braces and (following in OPERATORS - {"-"} or (following, ahead[2].text) in _TESTS)


def breaks_line(taken: Sequence[Token], ahead: Sequence[Token], accepted: Container[str], in_braces: bool) -> bool:
    """Whether the line end between the statement's tokens so far and those ahead ends a step or a statement."""
    last, first = taken[-1], ahead[0]
    if last.type == "BREAK" or first.text in ("->", "{", "}"):
        return False
    may_go_on = first.text in _CONTINUES_BEFORE and terminal_names()[first.text] in accepted
    if may_go_on and not _is_used_as_a_name(ahead, in_braces):
        return False
    if last.type == "NAME" or last.text not in _CONTINUES_AFTER:
        return True
    if "BREAK" not in accepted:
        return False
    if last.text != ",":
        return True  # The `>` that closes a list type.
    # A trailing comma, if what follows could not go on with the list.
    if in_braces:
        return starts_step(ahead)
    return starts_statement(ahead) and any(token.type in ("WRITE", "PRINT", "IMPORT") for token in reversed(taken))
