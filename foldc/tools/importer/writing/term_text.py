"""Writes terms, names and strings as the language spells them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from foldc.model.declarations import written_name
from foldc.model.types import FLOAT
from foldc.plan.expressions import Column, Literal
from foldc.plan.precedence import AND, ATOM, COMPARISON, IF, OPERATOR_FORMS, OR, SIGN, SUM
from foldc.tools.importer.terms import Clauses, SortTerm, Term
from foldc.tools.init.guesses import string_literal

# Words that would be read as the start of an expression.
_AMBIGUOUS_NAMES = ("true", "false", "null", "if", "not", "exists", "distinct")
# The tests that have a form of their own under `not`.
_NEGATED_FORMS = {
    "is null": "{} is not null",
    "is distinct": "{} is not distinct from {}",
    "between": "{} not between {} and {}",
}
# A number with more zeros than this beside its point is written with an exponent.
_MOST_ZEROS = 38


def name_text(name: str) -> str:
    return f"`{name}`" if name in _AMBIGUOUS_NAMES else written_name(name)


def string_text(text: str) -> str:
    """A text with backslashes, which is mostly a regex, is a raw string if it can be."""
    if "\\" in text and text.isprintable() and "'" not in text and not text.endswith("\\"):
        return f"r'{text}'"
    return string_literal(text)


def term_text(term: Term, names: Mapping[Column, str]) -> str:
    return _Writer(names).text(term)


def sort_text(key: SortTerm, names: Mapping[Column, str]) -> str:
    return _Writer(names).text(key.value, OR) + " desc" * key.descending + " nulls first" * key.nulls_first


def _literal_text(literal: Literal) -> str:
    match literal.value:
        case None:
            return "null"
        case str(text):
            return string_text(text)
        case Decimal() as number if abs(number.adjusted()) > _MOST_ZEROS:
            return f"{number:e}"
        case Decimal() as number if literal.type == FLOAT:
            return f"{number:f}" + ".0" * (int(number.as_tuple().exponent) >= 0)
    return str(literal.value).lower()


@dataclass
class _Writer:
    names: Mapping[Column, str]

    def text(self, term: Term, binding: int = IF) -> str:
        text, strength = self._with_strength(term)
        return f"({text})" if strength < binding else text

    def _listed(self, terms: Iterable[Term]) -> str:
        return ", ".join(map(self.text, terms))

    def _with_strength(self, term: Term) -> tuple[str, int]:
        if isinstance(term.leaf, Column):
            return name_text(self.names[term.leaf]), ATOM
        if term.leaf:
            text = _literal_text(term.leaf)
            return text, SIGN if text.startswith("-") else ATOM
        if term.clauses:
            return self._aggregate(term, term.clauses)
        match term.function, term.arguments:
            case "and" | "or", operands:
                strength = AND if term.function == "and" else OR
                return f" {term.function} ".join(self.text(each, strength) for each in operands), strength
            case "if", [test, then, otherwise]:
                return f"if {self.text(test, OR)} then {self.text(then, OR)} else {self.text(otherwise)}", IF
            case "not", [Term(test, operands)] if test in _NEGATED_FORMS:
                return _NEGATED_FORMS[test].format(*(self.text(each, SUM) for each in operands)), COMPARISON
            case "not", [Term("in", [value, *items])]:
                return f"{self.text(value, SUM)} not in [{self._listed(items)}]", COMPARISON
            case "in", [value, *items]:
                return f"{self.text(value, SUM)} in [{self._listed(items)}]", COMPARISON
            case "list", items:
                return f"[{self._listed(items)}]", ATOM
            case "record", entries:
                fields = zip(dict(term.type.fields), map(self.text, entries[1::2]), strict=True)
                return f"{{ {', '.join(f'{name_text(name)}: {value}' for name, value in fields)} }}", ATOM
            case "field", [record, Term(leaf=Literal(name))]:
                return f"{self.text(record, ATOM)}.{name_text(name)}", ATOM
            case operator, operands if operator in OPERATOR_FORMS:
                form, strength, bindings = OPERATOR_FORMS[operator]
                return form.format(*map(self.text, operands, bindings)), strength
        return f"{term.function}({self._listed(term.arguments)})", ATOM

    def _aggregate(self, term: Term, clauses: Clauses) -> tuple[str, int]:
        values = list(term.arguments)
        suffix = f" over {clauses.frame}" if clauses.frame else ""
        if clauses.has_condition:
            suffix += f" where {self.text(values.pop(), OR)}"
        count = len(values) - len(clauses.directions)
        inside = self._listed(values[:count])
        if clauses.distinct:
            inside = f"distinct ({inside})" if inside[0] in "-([{" else f"distinct {inside}"
        keys = [SortTerm(value, *way) for value, way in zip(values[count:], clauses.directions, strict=True)]
        if keys:
            inside += " order by " + ", ".join(sort_text(key, self.names) for key in keys)
        return f"{term.function}({inside}){suffix}", IF if suffix else ATOM
