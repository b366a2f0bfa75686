"""Templates: expressions of the language, in which names stand for terms.

They may call the fns of `library/`, of which each family of dialects has a file. What literals decide is left out:
with `fn ratio(a, b) = if b == 0 then ... else a / b`, the template `ratio(x, 100)` gives `x / 100`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from foldc.check.aggregates import OVER_ROWS
from foldc.functions.site import item_of
from foldc.model.types import BOOL, INT, NULL, TEXT, list_type
from foldc.plan.expressions import Literal, Ref
from foldc.plan.operations import number_literal
from foldc.syntax import tree
from foldc.syntax.parser import parse
from foldc.tools.importer.terms import Term, aggregate, call, constant, literal, new_column, null_of, record, reference
from foldc.tools.importer.values.dialects import Dialect

# Builds the call of an aggregate from its name and operands.
Aggregating = Callable[..., Term]


class _Fn(NamedTuple):
    syntax: tree.Fn
    # With its comment.
    text: str
    # The names in its body, some of which are other fns.
    words: tuple[str, ...]


def _parsed_fn(text: str) -> _Fn:
    file = parse(text, "template")
    (statement,) = file.statements
    assert isinstance(statement, tree.Fn)
    return _Fn(statement, text.strip(), tuple(token.text for token in file.tokens[0][2:]))


@cache
def _library(dialect: Dialect) -> dict[str, _Fn]:
    """A blank line ends each fn of a file."""
    paths = [files(__package__) / "library" / f"{family}.fold" for family in reversed(dialect.families)]
    texts = [text for path in paths for text in path.read_text("utf-8").split("\n\n")]
    return {fn.syntax.name.text: fn for fn in map(_parsed_fn, texts)}


@cache
def _definitions(name: str, dialect: Dialect) -> tuple[str, ...]:
    library = _library(dialect)
    called = [word for word in library[name].words if word in library]
    return (*(text for word in called for text in _definitions(word, dialect)), library[name].text)


@cache
def _parsed(template: str) -> tree.Expression:
    return _parsed_fn(f"fn template() = {template}").syntax.value


def fill(template: str, dialect: Dialect, terms: Mapping[str, Term], aggregating: Aggregating = aggregate) -> Term:
    return _Filler(dialect, terms, aggregating).term(_parsed(template))


def folded(function: str, *arguments: Term) -> Term:
    """A call, less the parts that literals make needless."""
    if function in ("and", "or"):
        decisive, neutral = constant(function == "or"), constant(function == "and")
        arguments = tuple(each for each in arguments if each != neutral) or (neutral,)
        if decisive in arguments or len(arguments) == 1:
            return decisive if decisive in arguments else arguments[0]
    term = call(function, *arguments)
    return literal(term.checked) if isinstance(term.checked, Literal) and term.type in (BOOL, INT, TEXT) else term


@dataclass
class _Filler:
    dialect: Dialect
    terms: Mapping[str, Term]
    aggregating: Aggregating

    def term(self, written: tree.Expression) -> Term:
        match written:
            case tree.Name():
                return self.terms[written.text]
            case tree.Number():
                return literal(number_literal(written.text))
            case tree.String() | tree.Constant():
                return constant(written.value)
            case tree.Operation(operator="in", operands=[value, tree.Operation(operands=items)]):
                return folded("in", *map(self.term, (value, *items)))
            case tree.Operation():
                return self._chosen(written) or folded(written.operator, *map(self.term, written.operands))
            case tree.Call():
                return self._call(written.function.text, *map(self.term, written.arguments))
            case tree.Record():
                return record({entry.name.text: self.term(entry.value) for entry in written.entries})
            case tree.Member():
                return call("field", self.term(written.record), constant(written.field.text))
            case tree.Comprehension():
                return self._comprehension(written)

    def _chosen(self, written: tree.Expression) -> Term | None:
        """The side of an `if` that literals choose."""
        if not (isinstance(written, tree.Operation) and written.operator == "if"):
            return None
        test, then, otherwise = written.operands
        known = self.term(test).checked
        if not isinstance(known, Literal):
            return None
        chosen = self.term(then if known.value else otherwise)
        return null_of(self.term(otherwise if known.value else then).type) if chosen.type == NULL else chosen

    def _call(self, name: str, *arguments: Term) -> Term:
        if name in OVER_ROWS:
            return self.aggregating(name, *arguments)
        if not (fn := _library(self.dialect).get(name)):
            return folded(name, *arguments)
        names = [parameter.name.text for parameter in fn.syntax.parameters]
        body = replace(self, terms=dict(zip(names, arguments, strict=True)))
        if "for" not in fn.words and (chosen := body._chosen(fn.syntax.value)):
            return chosen
        value = body.term(fn.syntax.value)
        if value.leaf:
            return value
        return Term(name, arguments, None, value.checked, value.type, definitions=_definitions(name, self.dialect))

    def _comprehension(self, written: tree.Comprehension) -> Term:
        """Only its type is kept. It stands only in a fn, where its variable cannot hide a column."""
        item = new_column(written.item.text, item_of(self.term(written.items).type))
        value = replace(self, terms={**self.terms, item.name: reference(item)}).term(written.value)
        result = new_column("items", list_type(value.type))
        return Term("for", (), None, Ref(result), result.type)
