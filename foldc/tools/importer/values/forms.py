"""Tables that say what SQL's functions and operators become.

A table has a part for each family of dialects. A key such as `length len(s: text) -> integer` gives the names of a
function and the kinds of its arguments, where `*rest: text` takes one or more. It may end in the SQL type of the
result: `integer`, or the argument whose type it has. The value is a template over the arguments, or a function that
takes the site and the arguments.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from foldc.model.types import NULL
from foldc.plan.expressions import Literal
from foldc.tools.importer.terms import Term
from foldc.tools.importer.values.dialects import Dialect
from foldc.tools.importer.values.site import SqlSite
from foldc.tools.importer.values.sql_types import INTEGER, definite, sql_type, typed

Meaning = str | Callable[..., Term]
FormTable = Mapping[str, Mapping[str, Meaning]]

# The kinds of argument that stand for several kinds of SQL type. Anything else is converted to the first.
KIND_GROUPS = {
    "number": ("float", "decimal", "int"),
    "exact": ("decimal", "int"),
    "time": ("timestamp", "date"),
}


class Form(NamedTuple):
    # The kind of each, by name. One that has no kind takes any.
    parameters: dict[str, str]
    is_variadic: bool
    result: str
    meaning: Meaning

    def kinds(self, count: int) -> list[str] | None:
        """The kinds of so many arguments, if it takes that many."""
        kinds = list(self.parameters.values())
        if self.is_variadic and count > len(kinds):
            return kinds + kinds[-1:] * (count - len(kinds))
        return kinds if count == len(kinds) else None

    def takes(self, arguments: Sequence[Term]) -> bool:
        kinds = self.kinds(len(arguments))
        return kinds is not None and all(map(is_of_kind, arguments, kinds))

    def apply(self, site: SqlSite, arguments: Sequence[Term]) -> Term:
        # A choice among literals would become a float.
        values = (each if isinstance(each.checked, Literal) else definite(each) for each in arguments)
        named = dict(zip(self.parameters, values, strict=False))
        term = site.fill(self.meaning, **named) if isinstance(self.meaning, str) else self.meaning(site, *arguments)
        if not self.result:
            return term
        return typed(term, sql_type(named[self.result]) if self.result in named else INTEGER)


def is_of_kind(term: Term, kind: str) -> bool:
    return not kind or (term.type != NULL and sql_type(term).kind in KIND_GROUPS.get(kind, (kind,)))


class Forms:
    def __init__(self, *tables: FormTable) -> None:
        self._by_name: dict[tuple[str, str], list[Form]] = defaultdict(list)
        for family, part in (each for table in tables for each in table.items()):
            for key, meaning in part.items():
                names, listed, result = re.split(r"\(|\)(?: -> )?", key)
                pairs = [each.lstrip("*").partition(": ") for each in listed.split(", ") if each]
                form = Form({name: kind for name, _, kind in pairs}, "*" in listed, result, meaning)
                for name in names.split():
                    self._by_name[family, name].append(form)
        self.names = {name for _, name in self._by_name}

    def named(self, name: str, dialect: Dialect) -> list[Form]:
        """The dialect's own come first."""
        return [form for family in dialect.families for form in self._by_name.get((family, name), ())]


def refused(reason: str, hint: str) -> Meaning:
    def refuse(site: SqlSite, *_: Term) -> Term:
        raise site.refusal(reason, hint)

    return refuse
