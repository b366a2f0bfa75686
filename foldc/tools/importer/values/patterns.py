"""LIKE and regexes. The checker refuses a regex that is not in the syntax which all engines share."""

import re

from foldc.model.types import TEXT
from foldc.plan.expressions import Literal
from foldc.tools.importer.terms import Term, call, constant
from foldc.tools.importer.values.forms import FormTable, Meaning
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.templates import folded

_WILDCARDS = {"%": ".*", "_": "."}
# What a pattern with one run of plain text becomes, by whether `%` comes before it and after it.
_PLAIN_TESTS = {
    (False, False): "==",
    (False, True): "starts_with",
    (True, False): "ends_with",
    (True, True): "contains",
}
_SPECIAL = r"[\\.^$*+?()\[\]{}|&-]"
# An escape, a class, or one other character of a regex.
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", re.DOTALL)
_JAVA_DOT = r"[^\n\r\x85\p{Zl}\p{Zp}]"


def escaped(text: str) -> str:
    """A regex, or part of a class, for exactly this text."""
    return re.sub(_SPECIAL, r"\\\g<0>", text)


def _like(ignores_case: bool) -> Meaning:
    def meaning(site: SqlSite, s: Term, pattern: Term, escape: Term | None = None) -> Term:
        if not isinstance(pattern.checked, Literal):
            raise site.refusal("the pattern must be a constant", "to look for a value in a text, use position()")
        text = site.written(pattern, TEXT, "the pattern")
        mark = site.written(escape, TEXT, "the escape") if escape else "\\" * (site.dialect.name != "duckdb")
        pieces = re.findall(f"{re.escape(mark)}.|." if mark else ".", text, re.DOTALL)
        if mark in pieces:
            raise site.refusal("the pattern ends in its escape character", "double it")
        if ignores_case:
            s, pieces = call("lower", s), [piece.lower() for piece in pieces]
        return _like_test(s, pieces)

    return meaning


def _like_test(s: Term, pieces: list[str]) -> Term:
    """Each piece is a wildcard, a character, or an escape and a character."""
    opens, closes = pieces[:1] == ["%"], pieces[-1:] == ["%"]
    inner = pieces[opens : len(pieces) - closes]
    if not any(piece in _WILDCARDS for piece in inner):
        return call(_PLAIN_TESTS[opens, closes], s, constant("".join(piece[-1] for piece in inner)))
    regex = "".join(_WILDCARDS.get(piece) or escaped(piece[-1]) for piece in inner)
    return call("matches", s, constant("(?s)" + "^" * (not opens) + regex + "$" * (not closes)))


def _regex(site: SqlSite, pattern: Term, flags: str = "", *, finds_text: bool = False) -> str:
    """The dialect's regex as the language writes it. `finds_text` says that more matters than whether it matches."""
    regex: str = site.written(pattern, TEXT, "the regex")
    if set(flags) - set("ig"):
        raise site.refusal("only the flags i and g are understood")
    if site.dialect.name == "postgres":
        bare = re.sub(r"\\[^bB]", "", regex)
        if "\\" in bare or (finds_text and re.search(r"\||[*+?}]\?", bare)):
            raise site.refusal(r"PostgreSQL has its own rules for \b, | and lazy repeats")
        regex = f"(?s:{regex})" if "." in bare else regex
    elif "hiveql" in site.dialect.families:
        regex = _java_regex(site, regex)
    return f"(?i:{regex})" if "i" in flags else regex


def _java_regex(site: SqlSite, regex: str) -> str:
    """Java has more line ends than the line feed, and `.` matches none of them."""
    flags = "".join(re.findall(r"^\(\?[is]+\)", regex))
    if re.search(r"\(\?[a-z-]*[ms]", regex.removeprefix(flags)):
        raise site.refusal("Java has its own line ends for the flags m and s", "only a leading (?s) is understood")
    return regex if "s" in flags else _TOKEN.sub(lambda token: _JAVA_DOT if token[0] == "." else token[0], regex)


def _searched(site: SqlSite, s: Term, regex: str) -> Term:
    """The text to look for a regex in."""
    is_java = "hiveql" in site.dialect.families
    return site.fill("unterminated(s)", s=s) if is_java and "$" in _TOKEN.findall(regex) else s


def _flags(site: SqlSite, flags: Term | None) -> str:
    return site.written(flags, TEXT, "the flags") if flags else ""


def _matching(form: str = "{}", always: str = "") -> Meaning:
    def meaning(site: SqlSite, s: Term, pattern: Term, flags: Term | None = None) -> Term:
        regex = _regex(site, pattern, always + _flags(site, flags))
        return call("matches", _searched(site, s, regex), constant(form.format(regex)))

    return meaning


def _never_empty(site: SqlSite, regex: str) -> Term:
    """Engines differ on where an empty match is found after another."""
    if folded("matches", constant(""), constant(regex)) == constant(True) and not regex.startswith("^"):
        raise site.refusal("this regex can match no text, which engines treat differently", "use + in place of *")
    return constant(regex)


def _extracted(template: str, default_group: int) -> Meaning:
    def meaning(site: SqlSite, s: Term, pattern: Term, group: Term | None = None) -> Term:
        regex = _regex(site, pattern, finds_text=True)
        checked = _never_empty(site, regex) if template.startswith("extract_all") else regex
        return site.fill(template, s=_searched(site, s, regex), regex=checked, group=group or default_group)

    return meaning


def _replaced(site: SqlSite, s: Term, pattern: Term, replacement: Term, flags: Term | None = None) -> Term:
    letters, new = _flags(site, flags), site.written(replacement, TEXT, "the replacement")
    regex = _regex(site, pattern, letters, finds_text=True)
    if "hiveql" in site.dialect.families:
        # Java writes a group as `$1`, and a backslash makes any character plain.
        new = re.sub(
            r"\\(.)|\$(\d)", lambda found: f"\\{found[2]}" if found[2] else found[1].replace("\\", "\\\\"), new
        )
    elif "g" not in letters:
        # Only the first match, by taking all that comes before it as a group.
        shifted = re.sub(r"\\(.)", lambda found: f"\\{int(found[1]) + 2}" if found[1].isdigit() else found[0], new)
        return call("replace_regex", s, constant(f"^((?s:.*?))({regex})"), constant("\\1" + shifted))
    return call("replace_regex", _searched(site, s, regex), _never_empty(site, regex), constant(new))


def _split(site: SqlSite, s: Term, pattern: Term) -> Term:
    regex = _regex(site, pattern, finds_text=True)
    plain = re.sub(r"\\(\W)", r"\1", regex)
    if plain and regex in (escaped(plain), escaped(plain).replace(r"\-", "-").replace(r"\&", "&")):
        return call("split", s, constant(plain))
    separator = _never_empty(site, f"(?:{regex})" if regex.startswith("^") else regex)
    return call("split_regex", _searched(site, s, regex), separator)


_FIRST, _ALL = "extract_or_empty(s, regex, group)", "extract_all(s, regex, group)"

TABLE: FormTable = {
    "all": {
        "like(s: text, pattern: text)": _like(False),
        "like(s: text, pattern: text, escape: text)": _like(False),
        "ilike(s: text, pattern: text)": _like(True),
        "ilike(s: text, pattern: text, escape: text)": _like(True),
    },
    "standard": {
        "regexp_like(s: text, regex: text)": _matching(),
        "regexp_i_like(s: text, regex: text)": _matching(always="i"),
        "regexp_replace(s: text, regex: text, new: text)": _replaced,
        "regexp_replace(s: text, regex: text, new: text, flags: text)": _replaced,
        "regexp_split_to_array string_split_regex(s: text, regex: text)": _split,
    },
    "duckdb": {
        "regexp_matches(s: text, regex: text)": _matching(),
        "regexp_matches(s: text, regex: text, flags: text)": _matching(),
        "regexp_full_match(s: text, regex: text)": _matching("^(?:{})$"),
        "regexp_extract(s: text, regex: text)": _extracted(_FIRST, 0),
        "regexp_extract(s: text, regex: text, group: int)": _extracted(_FIRST, 0),
        "regexp_extract_all(s: text, regex: text)": _extracted(_ALL, 0),
    },
    "postgres": {
        "substring(s: text, regex: text)": _extracted("extract(s, regex)", 0),
    },
    "hiveql": {
        "regexp_like rlike regexp(s: text, regex: text)": _matching(),
        "regexp_replace(s: text, regex: text, new: text)": _replaced,
        "regexp_extract(s: text, regex: text)": _extracted(_FIRST, 1),
        "regexp_extract(s: text, regex: text, group: int)": _extracted(_FIRST, 1),
        "regexp_extract_all(s: text, regex: text)": _extracted(_ALL, 1),
        "regexp_extract_all(s: text, regex: text, group: int)": _extracted(_ALL, 1),
        "split(s: text, regex: text)": _split,
    },
}
