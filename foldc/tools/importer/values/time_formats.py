"""Each dialect's formats of dates and times, as the language's directives."""

import re
from typing import NamedTuple

from foldc.model.types import TEXT
from foldc.tools.importer.terms import Term, constant
from foldc.tools.importer.values.site import SqlSite


class _Notation(NamedTuple):
    # Matches one field, or in its group a run of quoted text. All else is plain text.
    token: str
    fields: dict[str, str]
    # Fields that mean the same only when they are read, and only when they are written.
    read: dict[str, str]
    written: dict[str, str]


def _fields(listed: str) -> dict[str, str]:
    return {field: f"%{directive}" for field, directive in (each.split("=") for each in listed.split())}


_JAVA = _Notation(
    r"'([^']+)'|y+|M+|d+|D+|E+|H+|h+|m+|s+|S+|[A-Za-z'\[\]{}#]",
    _fields("yyyy=Y MM=m MMM=b MMMM=B dd=d HH=H hh=I a=p mm=M ss=S SSSSSS=f"),
    _fields("M=m d=d H=H h=I SSS=f"),
    _fields("yy=y DDD=j E=a EE=a EEE=a EEEE=A"),
)
_NOTATIONS = {
    "duckdb": _Notation(
        r"()%-?.?",
        {f"%{letter}": f"%{letter}" for letter in "YymbBdaAHIpMS%"},
        _fields("%-m=m %-d=d %-H=H"),
        _fields("%j=j %f=f"),
    ),
    "postgres": _Notation(
        r'"([^"]*)"|(?i:FMMonth|FMDay|Month|Mon|Day|Dy|Y+|MM|MI|D+|HH24|HH12|HH|SS+|US|AM|PM|[a-z"\\])',
        _fields("YYYY=Y yyyy=Y MM=m mm=m Mon=b DD=d dd=d HH24=H hh24=H HH12=I HH=I AM=p PM=p MI=M mi=M SS=S ss=S US=f"),
        _fields("Month=B MON=b"),
        _fields("YY=y FMMonth=B FMDay=A Dy=a DDD=j"),
    ),
    "spark": _JAVA,
    "hive": _JAVA,
}


def time_format(site: SqlSite, term: Term, *, is_read: bool) -> Term:
    text, notation = site.written(term, TEXT, "the format"), _NOTATIONS[site.dialect.name]
    fields = notation.fields | (notation.read if is_read else notation.written)

    def translated(found: re.Match[str]) -> str:
        if found[0] in fields:
            return fields[found[0]]
        if found[1] or (found[0] == "%" and "%%" not in fields):
            return (found[1] or found[0]).replace("%", "%%")
        known = " ".join(fields)
        raise site.refusal(f"the format has {found[0]}, which a pipeline cannot follow", f"use only these: {known}")

    format = re.sub(notation.token + "|%", translated, text)
    if is_read and not re.search("%[Yy]", format):
        raise site.refusal("a format without a year gives another year in a pipeline", "add one to the text")
    return constant(format)
